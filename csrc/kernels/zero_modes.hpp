// The recursion behind the visibility. At zero energy a lead with electron self-energy Λ - iΓ turns
// the BdG equation into the real system
//   (A + Λ) v + Γ u = 0,   (Aᵀ + Λ) u - Γ v = 0,
// so inside the wire v and u travel independently.
#pragma once

#include "frame.hpp"

namespace majofast::MAJOFAST_ISA {

// Rows of a column: v and u on this site, then v and u on the site behind.
MAJOFAST_INLINE void carry_column(Vec (&column)[8], const Block<Vec>* blocks, Index count) {
  Spinor v = {column[0], column[1]}, u = {column[2], column[3]};
  Spinor v_behind = {column[4], column[5]}, u_behind = {column[6], column[7]};
  for (Index j = count - 1; j >= 0; --j) {
    const Spinor v_ahead = plus_product(-v_behind, blocks[j], v);
    const Spinor u_ahead = plus_product(-u_behind, transposed(blocks[j]), u);
    v_behind = v, u_behind = u;
    v = v_ahead, u = u_ahead;
  }
  const Spinor parts[] = {v, u, v_behind, u_behind};
  for (int part = 0; part < 4; ++part) {
    column[2 * part] = parts[part].up;
    column[2 * part + 1] = parts[part].down;
  }
}

// Gauss-Jordan elimination with each column's largest entry as its pivot. Gram-Schmidt would mix v
// and u in a column, and round away the exponentially small parts that tell whether a Majorana
// couples more to its lead or to its partner. This leaves each column almost purely one of the two.
inline void reduce_columns(Vec (&columns)[4][8]) {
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

  RealLead(const double* self_energy, Index stride) {
    const auto row = [&](int index) { return load(self_energy + index * stride); };
    shift = {row(0), row(2), row(2), row(4)};
    width = {-row(1), -row(3), -row(3), -row(5)};
  }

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

inline void carry_zero_modes(const Chain& chain, Fields fields, const double* left_self_energy,
                             const double* right_self_energy, Index stride, double* factors) {
  const FieldLanes field = field_lanes(fields, 0);
  const RealLead left(left_self_energy, stride), right(right_self_energy, stride);
  Vec columns[4][8] = {};
  for (int c = 0; c < 4; ++c) {
    columns[c][c] = splat(-1);
    right.add_to(columns[c] + 4, columns[c], 1);
    columns[c][c] = splat(1);
  }
  for (auto& column : columns) turn_to_last_site(chain, column, 8);

  const double spread = largest(abs(field.zeeman));
  for (Index end = chain.size; end > 0;) {
    const Index begin = stretch_begin(chain, end, spread);
    Block<Vec> blocks[kLongestStretch];
    for (Index j = begin; j < end; ++j) blocks[j - begin] = site_block(chain.sites[j], field);
    for (auto& column : columns) carry_column(column, blocks, end - begin);
    reduce_columns(columns);
    end = begin;
  }

  for (int sign = -1; sign <= 1; sign += 2) {
    for (const auto& column : columns) {
      Vec source[4] = {column[0], column[1], column[2], column[3]};
      left.add_to(source, column + 4, sign);
      for (const Vec& entry : source) store(factors, entry), factors += stride;
    }
  }
}

}  // namespace majofast::MAJOFAST_ISA
