// TV = det(H + Σ_L† + Σ_R) / det(H + Σ_L + Σ_R). At zero energy a lead with electron self-energy
// Λ - iΓ turns the BdG equation into the real system
//   (A + Λ) v + Γ u = 0,   (Aᵀ + Λ) u - Γ v = 0.
// Working from the right lead leftwards cancels all but the determinants' last 4 × 4 factors.
#pragma once

#include "leads.hpp"
#include "zero_energy.hpp"

namespace majofast::MAJOFAST_ISA {

// Gauss-Jordan elimination with each column's largest entry as its pivot. Gram-Schmidt would mix v
// and u in a column, and round away the exponentially small parts that tell whether a Majorana
// couples more to its lead or to its partner. This leaves each column almost purely one of the two.
inline void reduce_columns(ZeroModes& columns) {
  MAJOFAST_UNROLL for (int c = 0; c < 4; ++c) {
    Vec size[8];
    MAJOFAST_UNROLL for (int row = 0; row < 8; ++row) size[row] = abs(columns[c][row]);
    Vec pivot_row[4][8];
    MAJOFAST_UNROLL for (int half = 4; half > 0; half /= 2) {
      MAJOFAST_UNROLL for (int row = 0; row < half; ++row) {
        const Mask keep = size[row] > size[row + half];
        size[row] = max(size[row], size[row + half]);
        MAJOFAST_UNROLL for (int k = 0; k < 4; ++k) {
          const Vec* from = half == 4 ? columns[k] : pivot_row[k];
          pivot_row[k][row] = keep ? from[row] : from[row + half];
        }
      }
    }
    const Vec scale = reciprocal(pivot_row[c][0]);
    MAJOFAST_UNROLL for (int row = 0; row < 8; ++row) {
      const Vec entry = columns[c][row] *= scale;
      MAJOFAST_UNROLL for (int k = 0; k < 4; ++k) {
        if (k != c) columns[k][row] = mul_sub_from(pivot_row[k][0], entry, columns[k][row]);
      }
    }
  }
}

// Λ and Γ of a lead
struct RealLead {
  Block<Vec> shift, width;

  explicit RealLead(const Symmetric<Complex>& sigma)
      : shift{sigma.m00.re, sigma.m01.re, sigma.m01.re, sigma.m11.re},
        width{-sigma.m00.im, -sigma.m01.im, -sigma.m01.im, -sigma.m11.im} {}

  // Adds [[Λ, sign Γ], [-sign Γ, Λ]] `site` to `sum`; both are (v, u).
  void add_to(Vec* sum, const Vec* site, double sign) const {
    const Spinor v = {site[0], site[1]}, u = {site[2], site[3]};
    const Spinor on_v =
        plus_product(plus_product({sum[0], sum[1]}, shift, v), width, splat(sign) * u);
    const Spinor on_u =
        plus_product(plus_product({sum[2], sum[3]}, shift, u), width, splat(-sign) * v);
    sum[0] = on_v.up, sum[1] = on_v.down, sum[2] = on_u.up, sum[3] = on_u.down;
  }
};

// Laplace's expansion along the first two columns
inline Vec determinant(const Vec (&m)[4][4]) {
  const auto minor = [&](int c, int i, int j) {
    return m[c][i] * m[c + 1][j] - m[c][j] * m[c + 1][i];
  };
  const auto pair = [&](int a, int b, int c, int d) {
    return minor(0, a, b) * minor(2, c, d) + minor(0, c, d) * minor(2, a, b);
  };
  return pair(0, 1, 2, 3) + pair(0, 2, 3, 1) + pair(0, 3, 1, 2);
}

inline void visibility(const Chain& chain, const Lanes& lanes, double* result) {
  const LeadPair leads(chain, lanes, 0);
  const RealLead left(leads.left.sigma), right(leads.right.sigma);
  ZeroModes columns = {};
  for (int c = 0; c < 4; ++c) {
    columns[c][c] = splat(-1);
    right.add_to(columns[c] + 4, columns[c], 1);
    columns[c][c] = splat(1);
    turn(chain.last, columns[c], 8);
  }
  carry_zero_modes(chain, lanes, columns, [&](Mask chosen) {
    in_lanes(chosen, columns, [&] { reduce_columns(columns); });
  });

  const auto closed_with = [&](double sign) {
    Vec sources[4][4];
    for (int c = 0; c < 4; ++c) {
      for (int row = 0; row < 4; ++row) sources[c][row] = columns[c][row];
      left.add_to(sources[c], columns[c] + 4, sign);
    }
    return determinant(sources);
  };
  const Mask conducts = (leads.left.channels > 0) & (leads.right.channels > 0);
  store(result, conducts ? closed_with(-1) / closed_with(1) : splat(__builtin_nan("")));
}

}  // namespace majofast::MAJOFAST_ISA
