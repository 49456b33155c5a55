// Complex numbers and columns of them, one per lane.
#pragma once

#include "blocks.hpp"

namespace majofast::MAJOFAST_ISA {

struct Complex {
  Vec re, im;
};

MAJOFAST_INLINE Complex operator-(Complex a) { return {-a.re, -a.im}; }
MAJOFAST_INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
MAJOFAST_INLINE Complex operator*(Vec a, Complex b) { return {a * b.re, a * b.im}; }
MAJOFAST_INLINE Complex conjugate(Complex a) { return {a.re, -a.im}; }

MAJOFAST_INLINE Complex mul_add(Complex a, Complex b, Complex c) {
  return {plus_dot(c.re, a.re, b.re, -a.im, b.im), plus_dot(c.im, a.re, b.im, a.im, b.re)};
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
template <int kMeasured, int kRows>
void orthonormalise(Complex (&columns)[4][kRows]) {
  MAJOFAST_UNROLL for (int c = 0; c < 4; ++c) {
    const Vec weight = reciprocal(inner_product<kMeasured>(columns[c], columns[c]).re);
    MAJOFAST_UNROLL for (int later = c + 1; later < 4; ++later) {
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
