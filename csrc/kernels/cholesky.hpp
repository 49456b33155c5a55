// Block LDLᵀ of AᵀA - shift². By Sylvester's law its negative pivots count the levels below the
// shift; when there are none it is a Cholesky factorisation, and stable.
#pragma once

#include "double_double.hpp"
#include "factor.hpp"

namespace majofast::MAJOFAST_ISA {

// A pivot P, with its one division started.
template <class Number>
struct Pivot {
  Number p00, p01, determinant, quotient;

  Pivot() = default;
  MAJOFAST_INLINE explicit Pivot(const Symmetric<Number>& p)
      : p00(p.m00),
        p01(p.m01),
        determinant(mul_sub_from(p01, p01, p00 * p.m11)),
        quotient(reciprocal(p00 * determinant)) {}

  MAJOFAST_INLINE Factored<Number> inverse() const {
    const Number d0 = quotient * determinant;
    return {-p01 * d0, d0, quotient * (p00 * p00)};
  }

  // NaN, which follows an exactly singular pivot, counts as negative.
  MAJOFAST_INLINE Mask minus_negative_eigenvalues() const {
    return ~(leading(p00) > 0) + ~(leading(p00 * determinant) > 0);
  }
};

// What the rows of A up to j leave on sites j and j + 1 once the earlier sites are eliminated.
// The diagonal blocks already hold the -shift², and the 1 that the next row brings.
template <class Number>
struct Schur {
  Pivot<Number> pivot;
  Block<Number> minus_coupling;
  Symmetric<Number> next;
};

template <class Number>
MAJOFAST_INLINE Block<Number> widened(const Block<Vec>& a) {
  return {a.m00, a.m01, a.m10, a.m11};
}

// Takes in the next row of A, [-1, D, -1], and eliminates a site. The last row has no successor.
template <bool kLastRow, class Number>
MAJOFAST_INLINE FactorRow eliminate_site(Schur<Number>& schur, const Block<Number>& d,
                                         Number diagonal) {
  const auto [m, d0, d1] = schur.pivot.inverse();
  const Block<Number> minus_coupling = sheared(m, schur.minus_coupling + d);
  const Block<Number> weighted = rows_scaled(-d0, -d1, minus_coupling);
  Symmetric<Number> pivot = plus_gram(plus_gram(schur.next, d, d), minus_coupling, weighted);
  if constexpr (kLastRow) pivot = {pivot.m00 - splat(1), pivot.m01, pivot.m11 - splat(1)};
  const Block<Number> u = sheared_back(m, weighted);
  const Number minus_w01 = -m * d1;
  schur = {Pivot(pivot),
           transposed(d + u),
           {mul_add(m, minus_w01, diagonal - d0), minus_w01, diagonal - d1}};
  return {{leading(m), leading(d0), leading(d1)},
          {leading(u.m00), leading(u.m01), leading(u.m10), leading(u.m11)}};
}

template <class Number, bool kStore>
void eliminate(const Chain& chain, Fields fields, const double* shift, double* below,
               double* factor) {
  const Index sites = chain.size, last = sites - 1;
  Schur<Number> schur[kGroup];
  Number diagonal[kGroup];
  FieldLanes field[kGroup];
  Mask minus_negatives[kGroup];

  for (int g = 0; g < kGroup; ++g) {
    const Number s = load(shift + g * kWidth), zero = Vec{};
    const Number edge = mul_sub_from<Number>(s, s, splat(last > 0 ? 1 : 0));
    diagonal[g] = mul_sub_from<Number>(s, s, splat(2));
    field[g] = field_lanes(fields, g);
    const auto d = widened<Number>(site_block(chain.sites[0], field[g]));
    schur[g] = {Pivot(plus_gram<Number>({edge, zero, edge}, d, d)),
                transposed(d),
                {diagonal[g], zero, diagonal[g]}};
    minus_negatives[g] = Mask{};
  }

  const auto step = [&]<bool kLastRow>(Index j) {
    const Site* site = chain.sites + j + 1;
    for (int g = 0; g < kGroup; ++g) {
      minus_negatives[g] += schur[g].pivot.minus_negative_eigenvalues();
      const FactorRow row = eliminate_site<kLastRow>(
          schur[g], widened<Number>(site_block(*site, field[g])), diagonal[g]);
      if constexpr (kStore) factor_row(factor, sites, g, j) = row;
    }
  };
  for (Index j = 0; j < last - 1; ++j) step.template operator()<false>(j);
  if (last > 0) step.template operator()<true>(last - 1);

  for (int g = 0; g < kGroup; ++g) {
    const Mask negatives = -(minus_negatives[g] + schur[g].pivot.minus_negative_eigenvalues());
    store(below + g * kWidth, __builtin_convertvector(negatives, Vec));
    if constexpr (kStore) {
      const auto [m, d0, d1] = schur[g].pivot.inverse();
      factor_row(factor, sites, g, last).w = {m, sqrt(d0), sqrt(d1)};
    }
  }
}

template <class Number>
void count(const Chain& chain, Fields fields, const double* shift, double* below) {
  eliminate<Number, false>(chain, fields, shift, below, nullptr);
}

}  // namespace majofast::MAJOFAST_ISA
