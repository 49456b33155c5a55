// Solutions carried along the wire as four columns of (ψ_j, ψ_j+1).
//
// The Green's-function recursion would form ψ_j+1 ψ_j⁻¹, which grows exponentially once the part
// behind holds a Majorana. Only the columns' span matters, so they are kept orthonormal instead.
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
MAJOFAST_INLINE Vec conjugate(Vec a) { return a; }
MAJOFAST_INLINE Vec real_part(Complex a) { return a.re; }
MAJOFAST_INLINE Vec real_part(Vec a) { return a; }

MAJOFAST_INLINE Complex mul_add(Complex a, Complex b, Complex c) {
  return {plus_dot(c.re, a.re, b.re, -a.im, b.im), plus_dot(c.im, a.re, b.im, a.im, b.re)};
}

template <int kRows, class Number>
MAJOFAST_INLINE Number inner_product(const Number* a, const Number* b) {
  Number even = {}, odd = {};
  MAJOFAST_UNROLL for (int row = 0; row < kRows; row += 2) {
    even = mul_add(conjugate(a[row]), b[row], even);
    odd = mul_add(conjugate(a[row + 1]), b[row + 1], odd);
  }
  return even + odd;
}

// Modified Gram-Schmidt on the first kMeasured rows; the other rows follow the same operations.
template <int kMeasured, class Number, int kRows>
void orthonormalise(Number (&columns)[4][kRows]) {
  MAJOFAST_UNROLL for (int c = 0; c < 4; ++c) {
    const Vec weight = reciprocal(real_part(inner_product<kMeasured>(columns[c], columns[c])));
    MAJOFAST_UNROLL for (int later = c + 1; later < 4; ++later) {
      const Number overlap = weight * inner_product<kMeasured>(columns[c], columns[later]);
      MAJOFAST_UNROLL for (int row = 0; row < kRows; ++row) {
        columns[later][row] = mul_sub_from(overlap, columns[c][row], columns[later][row]);
      }
    }
    const Vec scale = sqrt(weight);
    MAJOFAST_UNROLL for (int row = 0; row < kRows; ++row) columns[c][row] = scale * columns[c][row];
  }
}

// Takes rows given in the laboratory's spin frame to the frame of the last site.
template <class Number>
MAJOFAST_INLINE void turn_to_last_site(const Chain& chain, Number* rows, int count) {
  const Vec cos = splat(chain.last_cos), sin = splat(chain.last_sin);
  for (int row = 0; row < count; row += 2) {
    const Number up = rows[row], down = rows[row + 1];
    rows[row] = cos * up + sin * down;
    rows[row + 1] = cos * down + -(sin * up);
  }
}

constexpr int kLongestStretch = 32;

// The first site of the stretch that ends before `end` and over which the columns grow by no more
// than about e⁴. `spread` bounds what the lanes add to a site's energy; a site with |D| = 2 + y
// multiplies a solution by at most exp(sqrt(y)).
inline Index stretch_begin(const Chain& chain, Index end, double spread) {
  double growth = 0;
  Index begin = end;
  do {
    const Site& site = chain.sites[--begin];
    const double excess = __builtin_fabs(site.onsite) + __builtin_fabs(site.pairing) + spread - 2;
    growth += static_cast<double>(__builtin_sqrtf(static_cast<float>(excess > 0 ? excess : 0)));
  } while (begin > 0 && end - begin < kLongestStretch && growth < 4);
  return begin;
}

}  // namespace majofast::MAJOFAST_ISA
