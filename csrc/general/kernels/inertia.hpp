// Counts the eigenvalues below an energy by Sylvester's law: they are the negative pivots of the
// block factorisation D_j = H_jj - E - T† D_j-1⁻¹ T.
//
// Lanes cannot pivot, so the error is the rounding of the largest pivot, which is reported. Behind
// a Majorana that grows as 1/E, and the solver then counts again in double-double precision.
#pragma once

#include "kernels/double_double.hpp"
#include "sparse.hpp"

namespace majofast::MAJOFAST_ISA::slices {

struct PreciseComplex {
  DoubleDouble re, im;
};

MAJOFAST_INLINE PreciseComplex conjugate(PreciseComplex a) { return {a.re, -a.im}; }
MAJOFAST_INLINE PreciseComplex operator-(PreciseComplex a) { return {-a.re, -a.im}; }
MAJOFAST_INLINE PreciseComplex operator*(DoubleDouble a, PreciseComplex b) {
  return {a * b.re, a * b.im};
}
MAJOFAST_INLINE PreciseComplex mul_add(PreciseComplex a, PreciseComplex b, PreciseComplex c) {
  return {c.re + (a.re * b.re - a.im * b.im), c.im + (a.re * b.im + a.im * b.re)};
}
MAJOFAST_INLINE PreciseComplex mul_add(Complex a, PreciseComplex b, PreciseComplex c) {
  return mul_add(PreciseComplex{a.re, a.im}, b, c);
}

struct Pivots {
  Mask negative = {}, exponent = {};
  Vec mantissa = splat(1), largest = {};

  MAJOFAST_INLINE void record(Vec pivot) {
    negative += sign_bit(pivot);
    largest = larger_size(largest, pivot);
    mantissa *= pivot;
    const Mask shift = exponent_of(mantissa);
    mantissa *= inverse_power(shift), exponent += shift;
  }
};

// Gauss-Jordan sweeps turn the lower triangle of a Hermitian block into that of minus its inverse.
template <class Number>
MAJOFAST_INLINE void sweep(Number* block, int size, Number* pivot_row, Pivots& pivots) {
  using Real = decltype(block->re);
  for (int k = 0; k < size; ++k) {
    Real pivot = block[k * size + k].re;
    pivot = pivot + Real(leading(pivot) == 0 ? splat(1e-60) : Vec{});
    pivots.record(leading(pivot));
    const Real inverse = reciprocal(pivot);
    for (int i = 0; i < k; ++i) pivot_row[i] = block[k * size + i];
    for (int i = k; i < size; ++i) pivot_row[i] = conjugate(block[i * size + k]);
    for (int i = 0; i < size; ++i) {
      if (i == k) continue;
      Number* row = block + i * size;
      const Number ratio = inverse * conjugate(pivot_row[i]), minus_ratio = -ratio;
      for (int c = 0; c <= i; ++c) row[c] = mul_add(minus_ratio, pivot_row[c], row[c]);
      if (i > k) {
        row[k] = ratio;
      } else {
        block[k * size + i] = conjugate(ratio);
      }
    }
    block[k * size + k] = {-inverse, Vec{}};
  }
}

template <class Number>
void count(const general::Chain& chain, const general::Lanes& lanes, const general::Workspace& work,
           general::Inertia& result) {
  using Real = decltype(Number::re);
  Arena arena(work.memory);
  Blocks blocks(chain, lanes, work, arena);
  const int size = chain.block;
  Number *block = arena.take<Number>(size * size), *half = arena.take<Number>(size * size);
  for (int i = 0; i < size * size; ++i) block[i] = {};
  Pivots pivots;
  for (Index j = 0;; ++j) {
    for_each_entry<false>(chain.onsite, blocks.onsite(j), size,
                          [&](int row, int column, Complex entry) {
                            Number& sum = block[row * size + column];
                            if (column <= row)
                              sum = {sum.re + Real(entry.re), sum.im + Real(entry.im)};
                          });
    const Real energy = blocks.energy(j).re;
    for (int i = 0; i < size * size; i += size + 1) block[i].re = block[i].re - energy;
    sweep(block, size, half, pivots);
    if (j + 1 == chain.sites) break;

    for (int row = 1; row < size; ++row) {
      for (int c = 0; c < row; ++c) block[c * size + row] = conjugate(block[row * size + c]);
    }
    const Complex* hopping = blocks.hopping(j);
    multiply<true>(chain.hopping, hopping, block, size, [&](int row, int column, Number entry) {
      half[column * size + row] = conjugate(entry);
    });
    multiply<true>(chain.hopping, hopping, half, size,
                   [&](int row, int column, Number entry) { block[row * size + column] = entry; });
  }
  store(result.negative, as_numbers(pivots.negative));
  store(result.mantissa, pivots.mantissa);
  store(result.exponent, as_numbers(pivots.exponent));
  store(result.growth, pivots.largest);
}

}  // namespace majofast::MAJOFAST_ISA::slices
