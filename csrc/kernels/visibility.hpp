// TV = det(H + Σ_L† + Σ_R) / det(H + Σ_L + Σ_R). At zero energy a lead with electron self-energy
// Λ - iΓ turns the BdG equation into the real system
//   (A + Λ) v + Γ u = 0,   (Aᵀ + Λ) u - Γ v = 0.
// Only v is carried: Aᵀ holds nothing new. Four solutions v, with values P and sources
// B = (A + Λ) v at an end, give that end the form K = Pᵀ Γ P + Bᵀ Γ⁻¹ B, and
//   TV = det(K_R - K_L) / det(K_R + K_L).
#pragma once

#include "leads.hpp"
#include "zero_energy.hpp"

namespace majofast::MAJOFAST_ISA {

// Gauss-Jordan elimination with each column's largest entry as its pivot. Gram-Schmidt would mix
// the two ends in a column, and round away the exponentially small parts that tell whether a
// Majorana couples more to its lead or to its partner. This leaves each column almost at one end.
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

// One end's share of det(K_R ± K_L) det Γ_L det Γ_R, which stays finite when a channel closes.
struct OpenEnd {
  Vec rows[4][4];   // (P, B) of one eigenvector of Γ and then of the other, as [row][column]
  Vec weights[16];  // of each subset of those rows

  // `values` and `sources` are rows of the columns.
  OpenEnd(const SelfEnergy& lead, const ZeroModes& columns, int values, int sources) {
    const auto& [m00, m01, m11] = lead.sigma;
    const Block<Vec> shift = {m00.re, m01.re, m01.re, m11.re};
    const Vec a = -m00.im, b = -m01.im, d = -m11.im, half = 0.5 * (a - d);
    const Vec spread = sqrt(dot(half, half, b, b)), larger = 0.5 * (a + d) + spread;
    const Vec smaller = lead.channels > 1 ? max(larger - 2 * spread, Vec{}) : Vec{};
    const Vec longer = spread > 0 ? abs(half) + spread : splat(1);
    const Vec scale = reciprocal(sqrt(dot(longer, longer, b, b)));
    const Spinor open = scale * (Spinor{half > 0 ? longer : b, half > 0 ? b : longer});
    const Spinor axes[] = {open, {-open.down, open.up}};
    for (int c = 0; c < 4; ++c) {
      const Spinor value = {columns[c][values], columns[c][values + 1]};
      const Spinor source =
          plus_product({columns[c][sources], columns[c][sources + 1]}, shift, value);
      for (int k = 0; k < 2; ++k)
        rows[2 * k][c] = dot(axes[k], value), rows[2 * k + 1][c] = dot(axes[k], source);
    }
    const Vec first[] = {larger, larger * larger, splat(1), larger};
    const Vec second[] = {smaller, smaller * smaller, splat(1), smaller};
    for (int subset = 0; subset < 16; ++subset)
      weights[subset] = first[subset % 4] * second[subset / 4];
  }
};

// By Cauchy and Binet, each determinant is a sum of squared minors, over the ways to choose four of
// the ends' eight rows. An odd number from the left end gives the minus sign.
inline Vec determinant_ratio(const OpenEnd& left, const OpenEnd& right) {
  Vec pairs[8][8][2];  // 2 × 2 minors, of the first two columns and of the last two
  MAJOFAST_UNROLL for (int j = 1; j < 8; ++j) {
    MAJOFAST_UNROLL for (int i = 0; i < j; ++i) {
      const Vec *x = (i < 4 ? left : right).rows[i % 4], *y = (j < 4 ? left : right).rows[j % 4];
      for (int c = 0; c < 4; c += 2) pairs[i][j][c / 2] = dot(x[c], y[c + 1], -x[c + 1], y[c]);
    }
  }
  const auto both = [&](int a, int b, int c, int d) {
    return dot(pairs[a][b][0], pairs[c][d][1], pairs[c][d][0], pairs[a][b][1]);
  };
  Vec sums[2] = {};
  for (int d = 3; d < 8; ++d) {
    for (int c = 2; c < d; ++c) {
      for (int b = 1; b < c; ++b) {
        for (int a = 0; a < b; ++a) {
          const Vec minor = both(a, b, c, d) - both(a, c, b, d) + both(a, d, b, c);
          const int subset = 1 << a | 1 << b | 1 << c | 1 << d;
          Vec& sum = sums[__builtin_parity(subset % 16)];
          sum = mul_add(left.weights[subset % 16] * right.weights[subset / 16], minor * minor, sum);
        }
      }
    }
  }
  return (sums[0] - sums[1]) / (sums[0] + sums[1]);
}

inline void visibility(const Chain& chain, const Lanes& lanes, double* result) {
  // In place of u, a column keeps what it began with: v on the last site and on the one behind.
  ZeroModes columns = {};
  for (int c = 0; c < 4; ++c) {
    const int row = c / 2 * 4 + c % 2;
    columns[c][row] = splat(1);
    turn(Turn::to_last(lanes), columns[c], 8);
    columns[c][row + 2] = splat(1);
  }
  carry_zero_modes<false>(chain, lanes, columns, [&](Mask chosen) {
    in_lanes(chosen, columns, [&] { reduce_columns(columns); });
  });
  const auto [left, right] = LeadPair(lanes, 0);
  const Vec ratio = determinant_ratio({left, columns, 4, 0}, {right, columns, 2, 6});
  const Mask both_open = (left.channels > 0) & (right.channels > 0);
  store(result, both_open ? ratio : splat(__builtin_nan("")));
}

}  // namespace majofast::MAJOFAST_ISA
