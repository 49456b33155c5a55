// Column operations on dense matrices of lanes, stored by rows. None needs a pivot search. They are
// chosen by the first rows, and the other rows follow.
#pragma once

#include "sparse.hpp"

namespace majofast::MAJOFAST_ISA::slices {

struct Dense {
  Complex* entries;
  int rows, columns;

  MAJOFAST_INLINE Complex* operator[](int row) const { return entries + row * columns; }
};

// Keeps a matrix that is singular to the last bit from turning into NaN.
constexpr double kTinySquare = 1e-280;

// Modified Gram-Schmidt on the first `measured` rows. `overlaps` holds a row.
inline void orthonormalise(Dense matrix, int measured, Complex* overlaps) {
  const int size = matrix.columns;
  for (int c = 0; c < size; ++c) {
    in_strips<kStrip<Complex>>(c, size, [&]<int kCount>(int first) {
      Complex sums[kCount];
      for (int r = 0; r < measured; ++r) {
        const Complex* row = matrix[r];
        MAJOFAST_UNROLL for (int k = 0; k < kCount; ++k) sums[k] =
            mul_add(conjugate(row[c]), row[first + k], sums[k]);
      }
      copy(sums, kCount, overlaps + first);
    });
    const Vec scale = reciprocal(sqrt(overlaps[c].re + kTinySquare));
    for (int r = 0; r < matrix.rows; ++r) matrix[r][c] = scale * matrix[r][c];
    in_strips<kStrip<Complex>>(c + 1, size, [&]<int kCount>(int first) {
      Complex shares[kCount];
      MAJOFAST_UNROLL for (int k = 0; k < kCount; ++k) shares[k] = -scale * overlaps[first + k];
      for (int r = 0; r < matrix.rows; ++r) {
        Complex *row = matrix[r], unit = row[c];
        MAJOFAST_UNROLL for (int k = 0; k < kCount; ++k) row[first + k] =
            mul_add(unit, shares[k], row[first + k]);
      }
    });
  }
}

// Householder reflections make the first `count` rows lower triangular. What lies right of their
// diagonal is then zero in meaning, but not in memory.
inline void triangulate(Dense matrix, int count) {
  for (int c = 0; c < count; ++c) {
    Complex* mirror = matrix[c];
    Vec square = splat(kTinySquare);
    for (int k = c; k < matrix.columns; ++k) square += squared_size(mirror[k]);
    const Vec length = sqrt(square), head = sqrt(squared_size(mirror[c]));
    const Complex diagonal = choose(head > 1e-145, (length / head) * mirror[c], {length});
    mirror[c] = mirror[c] + diagonal;
    const Vec weight = -reciprocal(length * (length + head));
    for (int r = c + 1; r < matrix.rows; ++r) {
      Complex *row = matrix[r], even = {}, odd = {};
      int k = c;
      for (; k + 1 < matrix.columns; k += 2) {
        even = mul_add(row[k], conjugate(mirror[k]), even);
        odd = mul_add(row[k + 1], conjugate(mirror[k + 1]), odd);
      }
      if (k < matrix.columns) even = mul_add(row[k], conjugate(mirror[k]), even);
      const Complex overlap = weight * (even + odd);
      for (k = c; k < matrix.columns; ++k) row[k] = mul_add(overlap, mirror[k], row[k]);
    }
    mirror[c] = -diagonal;
  }
}

// Multiplies the rows below the top square by that square's inverse, in the columns from `first`.
inline void divide_by_top(Dense matrix, int first = 0) {
  const int size = matrix.columns;
  triangulate(matrix, size);
  for (int c = size - 1; c >= first; --c) {
    const Complex *top = matrix[c], inverse = reciprocal(top[c]);
    for (int r = size; r < matrix.rows; ++r) {
      Complex* row = matrix[r];
      const Complex value = row[c] = row[c] * inverse;
      for (int k = first; k < c; ++k) row[k] = mul_add(-value, top[k], row[k]);
    }
  }
}

}  // namespace majofast::MAJOFAST_ISA::slices
