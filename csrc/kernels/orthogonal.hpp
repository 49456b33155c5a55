// A = QR without forming AᵀA, for levels too small to square.
//
// The two rows of QᵀA that are not yet in R are solutions of the wire's equation from its left end,
// orthonormal in the sum over all sites so far, with weights Z. So the factorisation is the
// transfer recursion with one Gram-Schmidt step a site. No pivot can vanish before the last site,
// and the second solution only ever changes in proportion to its own size: a Majorana that makes it
// exponentially small leaves it, and the level, accurate relative to that size.
#pragma once

#include "factor.hpp"
#include "wire.hpp"

namespace majofast::MAJOFAST_ISA {

// The row is (here, -behind) / sqrt(squares) on sites j and j + 1.
struct PendingRow {
  Spinor here, behind;
  Vec squares = splat(1), weight = splat(1);  // weight = 1 / squares

  MAJOFAST_INLINE void advance(const Block<Vec>& d, Vec new_squares, Vec new_weight) {
    *this = {plus_product(-behind, transposed(d), here), here, new_squares, new_weight};
  }

  MAJOFAST_INLINE void normalise() {
    // A row about to underflow means a level of 0 either way, but it still holds the parity.
    const Vec size = max(max(abs(here.up), abs(here.down)), max(abs(behind.up), abs(behind.down)));
    const Vec scale = sqrt(weight) * (size < 1e-294 ? splat(1e5) : splat(1));
    *this = {scale * here, scale * behind};
  }
};

// Takes in the next row of A, [-1, D, -1] / sqrt(z), and gives out a row of the factor.
MAJOFAST_INLINE FactorRow absorb(PendingRow& a, PendingRow& b, const Block<Vec>& d, Vec z) {
  const Spinor a_up = (z * a.weight * a.here.up) * a.here;
  const Spinor b_up = (z * b.weight * b.here.up) * b.here;
  const Vec p00 = (1 + a_up.up) + b_up.up, d0 = reciprocal(p00), m = -(a_up.down + b_up.down) * d0;
  const Vec old_volume = a.squares * b.squares;

  const Vec a_squares = plus_dot(a.squares, z * a.here, a.here), a_weight = reciprocal(a_squares);
  const Vec overlap = dot(z * a.here, b.here) * a_weight;
  b.here = plus_product(b.here, -overlap, a.here);
  b.behind = plus_product(b.behind, -overlap, a.behind);
  const Vec b_squares =
      plus_dot(mul_add(overlap * a.squares, overlap, b.squares), z * b.here, b.here);
  a.advance(d, a_squares, a_weight);
  b.advance(d, b_squares, reciprocal(b_squares));

  const Block<Vec> u = plus_outer(-d, (z * a.weight) * a.behind, a.here);
  return {{m, d0, (p00 * old_volume * a.weight) * b.weight},
          plus_outer(u, (z * b.weight) * b.behind, b.here)};
}

// The last pivots may be far below the square root of the smallest double.
MAJOFAST_INLINE Factored<Vec> close_rows(Spinor a, Spinor b, Vec& sign) {
  const Vec tiny = splat(1e-300);
  a.up = abs(a.up) > tiny ? a.up : tiny;
  const Vec scale = max(abs(a.up), abs(b.up));
  const Spinor column = {a.up / scale, b.up / scale};
  const Vec length = sqrt(dot(column, column)), first = scale * length;
  const Vec off_diagonal = dot(column, {a.down, b.down}) / length;
  const Vec second = dot(column, {b.down, -a.down}) / length;
  sign = second < 0 ? splat(-1) : splat(1);
  return {-off_diagonal / first, reciprocal(first), reciprocal(max(abs(second), tiny))};
}

// Few enough that the largest allowed energy cannot overflow the product of the squares.
constexpr Index kSitesPerNormalisation = 4;

// Hands each row but the last to `take(site, row)`, and returns the last one's weights.
template <bool kDressed, class Take>
MAJOFAST_INLINE Factored<Vec> factor_wire(const Wire& wire, Index last, Vec& sign, Take take) {
  const Block<Vec> d = wire.block<kDressed>(0);
  const Vec z = wire.weight<kDressed>(0), one = splat(1);
  PendingRow a = {{d.m00, d.m01}, {one, Vec{}}, z, reciprocal(z)};
  PendingRow b = {{d.m10, d.m11}, {Vec{}, one}, z, reciprocal(z)};
  Index j = 0;
  do {
    const Index end = last - j > kSitesPerNormalisation ? j + kSitesPerNormalisation : last;
    for (; j < end; ++j)
      take(j, absorb(a, b, wire.block<kDressed>(j + 1), wire.weight<kDressed>(j + 1)));
    a.normalise();
    b.normalise();
  } while (j < last);
  // No step has changed the sign of the determinant.
  return close_rows(a.here, b.here, sign);
}

inline void parity(const Chain& chain, const Lanes& lanes, double* result) {
  const auto nothing = [](Index, const FactorRow&) {};
  const Wire wire(chain, lanes);
  Vec sign;
  chain.has_scales ? factor_wire<true>(wire, chain.size - 1, sign, nothing)
                   : factor_wire<false>(wire, chain.size - 1, sign, nothing);
  store(result, sign);
}

}  // namespace majofast::MAJOFAST_ISA
