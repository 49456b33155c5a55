// Complex numbers and columns of them, one per lane.
#pragma once

#include "blocks.hpp"

namespace majofast::MAJOFAST_ISA {

struct Complex {
  Vec re = {}, im = {};
};

MAJOFAST_INLINE Complex operator-(Complex a) { return {-a.re, -a.im}; }
MAJOFAST_INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
MAJOFAST_INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
MAJOFAST_INLINE Complex operator*(Vec a, Complex b) { return {a * b.re, a * b.im}; }
MAJOFAST_INLINE Complex conjugate(Complex a) { return {a.re, -a.im}; }
MAJOFAST_INLINE Complex times_i(Complex a) { return {-a.im, a.re}; }
MAJOFAST_INLINE Vec squared_size(Complex a) { return dot(a.re, a.re, a.im, a.im); }
MAJOFAST_INLINE Complex reciprocal(Complex a) { return reciprocal(squared_size(a)) * conjugate(a); }

MAJOFAST_INLINE Complex operator*(Complex a, Complex b) {
  return {dot(a.re, b.re, -a.im, b.im), dot(a.re, b.im, a.im, b.re)};
}

MAJOFAST_INLINE Complex mul_add(Complex a, Complex b, Complex c) {
  return {plus_dot(c.re, a.re, b.re, -a.im, b.im), plus_dot(c.im, a.re, b.im, a.im, b.re)};
}

MAJOFAST_INLINE Complex mul_add(Vec a, Complex b, Complex c) {
  return {mul_add(a, b.re, c.re), mul_add(a, b.im, c.im)};
}

MAJOFAST_INLINE Complex choose(Mask first, Complex a, Complex b) {
  return {first ? a.re : b.re, first ? a.im : b.im};
}

// The root with Re ≥ 0. That of a negative number has Im > 0.
MAJOFAST_INLINE Complex sqrt(Complex a) {
  const Vec size = a.im == 0 ? abs(a.re) : sqrt(squared_size(a));
  const Vec larger = sqrt(0.5 * (size + abs(a.re)));
  const Vec smaller = larger > 0 ? 0.5 * abs(a.im) / larger : Vec{};
  const Complex root = choose(a.re >= 0, {larger, smaller}, {smaller, larger});
  return {root.re, a.im < 0 ? -root.im : root.im};
}

template <int kRows>
MAJOFAST_INLINE Complex inner_product(const Complex* a, const Complex* b) {
  Complex even = {}, odd = {};
  MAJOFAST_UNROLL for (int row = 0; row < kRows; row += 2) {
    even = mul_add(conjugate(a[row]), b[row], even);
    odd = mul_add(conjugate(a[row + 1]), b[row + 1], odd);
  }
  return even + odd;
}

// Modified Gram-Schmidt on the first kMeasured rows; the other rows follow the same operations.
// Four columns become orthonormal, and any others orthogonal to them.
template <int kMeasured, int kColumns, int kRows>
void orthonormalise(Complex (&columns)[kColumns][kRows]) {
  for (int c = 0; c < 4; ++c) {
    const Vec weight = reciprocal(inner_product<kMeasured>(columns[c], columns[c]).re);
    for (int later = c + 1; later < kColumns; ++later) {
      const Complex overlap = weight * inner_product<kMeasured>(columns[c], columns[later]);
      MAJOFAST_UNROLL for (int row = 0; row < kRows; ++row) {
        columns[later][row] = mul_sub_from(overlap, columns[c][row], columns[later][row]);
      }
    }
    const Vec scale = sqrt(weight);
    MAJOFAST_UNROLL for (int row = 0; row < kRows; ++row) columns[c][row] = scale * columns[c][row];
  }
}

}  // namespace majofast::MAJOFAST_ISA
