// A = QR by Givens rotations, for levels too small to square.
//
// No pivot can vanish before the last site: each rotation meets the hopping's 1. The second pending
// row is only ever changed in proportion to its own size, so a Majorana that makes it exponentially
// small leaves it, and the level, accurate relative to that size.
#pragma once

#include "factor.hpp"

namespace majofast::MAJOFAST_ISA {

// The two rows not yet in R, over the four columns of sites j and j + 1.
struct PendingRows {
  Vec first[4], second[4];
};

struct Rotation {
  Vec cos, sin;

  MAJOFAST_INLINE void apply(Vec& pivot, Vec& other) const {
    const Vec turned = dot(cos, pivot, sin, other);
    other = mul_sub_from(sin, pivot, cos * other);
    pivot = turned;
  }

  MAJOFAST_INLINE void apply_to_empty_pivot(Vec& pivot, Vec& other) const {
    pivot = sin * other;
    other = cos * other;
  }

  MAJOFAST_INLINE void apply_to_empty_other(Vec& pivot, Vec& other) const {
    other = -sin * pivot;
    pivot = cos * pivot;
  }
};

// The two rotations that take the column (1, a, b) to (r, 0, 0).
struct ColumnRotations {
  Rotation first, second;

  MAJOFAST_INLINE ColumnRotations(Vec a, Vec b) {
    const Vec first_square = mul_add(a, a, splat(1));
    const Vec first_norm = sqrt(first_square), norm = sqrt(mul_add(b, b, first_square));
    const Vec both = reciprocal(first_norm * norm);
    const Vec over_first_norm = both * norm, over_norm = both * first_norm;
    first = {over_first_norm, a * over_first_norm};
    second = {first_norm * over_norm, b * over_norm};
  }

  MAJOFAST_INLINE void apply(Vec& pivot, Vec& a, Vec& b) const {
    first.apply(pivot, a);
    second.apply(pivot, b);
  }

  // For a column that only the pivot row's hopping fills.
  MAJOFAST_INLINE void apply_to_hopping(Vec& pivot, Vec& a, Vec& b) const {
    pivot = first.cos;
    a = -first.sin;
    second.apply_to_empty_other(pivot, b);
  }
};

// Takes in the next row of -A, [1, -D, 1], and gives out a row of R.
MAJOFAST_INLINE FactorRow absorb(PendingRows& rows, const Block<Vec>& d) {
  Vec a1 = rows.first[1], a2 = rows.first[2], a3 = rows.first[3], a4, a5;
  Vec b1 = rows.second[1], b2 = rows.second[2], b3 = rows.second[3], b4, b5;
  Block<Vec> coupling = -d;
  Lower k;

  const ColumnRotations up(rows.first[0], rows.second[0]);
  Vec within_site;
  up.first.apply_to_empty_pivot(within_site, a1);
  up.second.apply(within_site, b1);
  const ColumnRotations down(a1, b1);

  up.apply(coupling.m00, a2, b2);
  up.apply(coupling.m01, a3, b3);
  up.apply_to_hopping(k.m00, a4, b4);

  down.apply(coupling.m10, a2, b2);
  down.apply(coupling.m11, a3, b3);
  down.first.apply_to_empty_pivot(k.m10, a4);
  down.second.apply(k.m10, b4);
  down.apply_to_hopping(k.m11, a5, b5);

  rows = {{a2, a3, a4, a5}, {b2, b3, b4, b5}};
  return {k, transposed_product(k, coupling)};
}

// The last pivots may be far below the square root of the smallest double.
MAJOFAST_INLINE FactorRow close_rows(const PendingRows& rows, Vec& sign) {
  const Vec tiny = splat(1e-300);
  const Vec a = abs(rows.first[0]) > tiny ? rows.first[0] : tiny, b = rows.second[0];
  const Vec scale = max(abs(a), abs(b));
  const Vec norm = scale * sqrt(dot(a / scale, a / scale, b / scale, b / scale));
  Vec off_diagonal = rows.first[1], last = rows.second[1];
  Rotation{a / norm, b / norm}.apply(off_diagonal, last);
  sign = last < 0 ? splat(-1) : splat(1);
  last = abs(last) > tiny ? last : tiny;
  return {{1.0 / norm, -off_diagonal / norm / last, 1.0 / last}, Block<Vec>{}};
}

inline void factor_orthogonal(const Chain& chain, Fields fields, double* sign, double* factor) {
  const Index last = chain.size - 1;
  PendingRows rows[kGroup];
  for (int g = 0; g < kGroup; ++g) {
    const Block<Vec> d = site_block(chain.sites[0], field_lanes(fields, g));
    rows[g] = {{d.m00, d.m01, splat(-1), Vec{}}, {d.m10, d.m11, Vec{}, splat(-1)}};
  }
  for (Index j = 0; j < last; ++j) {
    for (int g = 0; g < kGroup; ++g) {
      factor_row(factor, chain.size, g, j) =
          absorb(rows[g], site_block(chain.sites[j + 1], field_lanes(fields, g)));
    }
  }
  // Rows were moved and negated in pairs, and all other pivots are positive.
  for (int g = 0; g < kGroup; ++g) {
    Vec last_sign;
    factor_row(factor, chain.size, g, last) = close_rows(rows[g], last_sign);
    store(sign + g * kWidth, last_sign);
  }
}

}  // namespace majofast::MAJOFAST_ISA
