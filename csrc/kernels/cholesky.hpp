// Block LDLᵀ of AᵀA - shift². By Sylvester's law its negative pivots count the levels below the
// shift; when there are none it is a Cholesky factorisation, and stable.
#pragma once

#include "double_double.hpp"
#include "factor.hpp"

namespace majofast::MAJOFAST_ISA {

// What the rows of A up to j leave on sites j and j + 1 once the earlier sites are eliminated.
// The diagonal blocks already hold the -shift² and the 1 that the next row brings.
template <class Number>
struct Schur {
  Symmetric<Number> pivot;
  Block<Number> minus_coupling;
  Symmetric<Number> next;
};

template <class Number>
MAJOFAST_INLINE Block<Number> widened(const Block<Vec>& a) {
  return {a.m00, a.m01, a.m10, a.m11};
}

// NaN, which follows an exactly singular pivot, counts as negative.
MAJOFAST_INLINE Vec negative_eigenvalues(Vec first_entry, Vec determinant) {
  return determinant > 0 ? (first_entry > 0 ? Vec{} : splat(2)) : splat(1);
}

// K with KᵀK = pivot⁻¹, from q = 1 / (pivot₀₀ · determinant)
MAJOFAST_INLINE Lower inverse_root(const Symmetric<Vec>& pivot, Vec determinant, Vec q) {
  const Vec root = sqrt(q);
  return {sqrt(q * determinant), -pivot.m01 * root, pivot.m00 * root};
}

template <class Number, bool kStore>
void eliminate(const Chain& chain, Fields fields, const double* shift, double* below,
               double* factor) {
  const Index last = chain.size - 1;
  Schur<Number> schur[kGroup];
  Number diagonal[kGroup];
  Vec negatives[kGroup] = {};

  for (int g = 0; g < kGroup; ++g) {
    const Number s = load(shift + g * kWidth), zero = Vec{};
    const Number edge = mul_sub_from<Number>(s, s, splat(1));
    diagonal[g] = mul_sub_from<Number>(s, s, splat(2));
    const auto d = widened<Number>(site_block(chain.sites[0], field_lanes(fields, g)));
    schur[g] = {plus_gram<Number>({edge, zero, edge}, d, d), transposed(d),
                {diagonal[g], zero, diagonal[g]}};
  }

  for (Index j = 0; j < last; ++j) {
    for (int g = 0; g < kGroup; ++g) {
      const Symmetric<Number> pivot = schur[g].pivot;
      const auto d = widened<Number>(site_block(chain.sites[j + 1], field_lanes(fields, g)));
      const Number det = determinant(pivot);
      negatives[g] += negative_eigenvalues(leading(pivot.m00), leading(det));

      Number minus_inverse_det;
      if constexpr (kStore) {
        const Vec q = reciprocal(pivot.m00 * det);
        minus_inverse_det = -q * pivot.m00;
        factor_row(factor, chain.size, g, j).k = inverse_root(pivot, det, q);
      } else {
        minus_inverse_det = reciprocal(-det);
      }
      const Symmetric<Number> minus_inverse = scaled_adjugate(pivot, minus_inverse_det);
      const Block<Number> minus_coupling = schur[g].minus_coupling + d;
      const Block<Number> u = minus_inverse * minus_coupling;
      if constexpr (kStore) factor_row(factor, chain.size, g, j).u = u;

      schur[g] = {plus_gram(plus_gram(schur[g].next, d, d), minus_coupling, u), transposed(d + u),
                  {diagonal[g] + minus_inverse.m00, minus_inverse.m01,
                   diagonal[g] + minus_inverse.m11}};
    }
  }

  for (int g = 0; g < kGroup; ++g) {
    const Number one = splat(1);  // no row follows the last site
    const Symmetric<Number> pivot = {schur[g].pivot.m00 - one, schur[g].pivot.m01,
                                     schur[g].pivot.m11 - one};
    const Number det = determinant(pivot);
    store(below + g * kWidth,
          negatives[g] + negative_eigenvalues(leading(pivot.m00), leading(det)));
    if constexpr (kStore) {
      factor_row(factor, chain.size, g, last) = {
          inverse_root(pivot, det, reciprocal(pivot.m00 * det)), Block<Vec>{}};
    }
  }
}

template <class Number>
void count(const Chain& chain, Fields fields, const double* shift, double* below) {
  eliminate<Number, false>(chain, fields, shift, below, nullptr);
}

}  // namespace majofast::MAJOFAST_ISA
