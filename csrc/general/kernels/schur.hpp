// Schur forms by the QR algorithm. A lane that has converged waits through rotations by zero, which
// change no bit of it.
#pragma once

#include "columns.hpp"

namespace majofast::MAJOFAST_ISA::slices {

// The unitary [[c, s], [-s*, c]]
struct Rotation {
  Vec c;
  Complex s;

  // In the chosen lanes, it clears b from the column (a, b).
  MAJOFAST_INLINE static Rotation clearing(Complex a, Complex b, Mask chosen) {
    const Vec size = sqrt(squared_size(a)),
              scale = reciprocal(sqrt(squared_size(a) + squared_size(b)));
    const Complex phase = choose(size > 1e-145, reciprocal(size) * a, {splat(1)});
    chosen &= squared_size(b) > kTinySquare;
    return {chosen ? size * scale : splat(1), choose(chosen, scale * (phase * conjugate(b)), {})};
  }

  MAJOFAST_INLINE void apply(Complex& upper, Complex& lower) const {
    const Complex a = upper, b = lower;
    upper = mul_add(s, b, c * a), lower = mul_add(-conjugate(s), a, c * b);
  }

  MAJOFAST_INLINE void on_rows(Dense matrix, int first_row, int first_column) const {
    Complex *upper = matrix[first_row], *lower = matrix[first_row + 1];
    for (int k = first_column; k < matrix.columns; ++k) apply(upper[k], lower[k]);
  }

  // Its adjoint, from the right
  MAJOFAST_INLINE void on_columns(Dense matrix, int first_column, int rows) const {
    const Rotation mirrored = {c, conjugate(s)};
    for (int k = 0; k < rows; ++k)
      mirrored.apply(matrix[k][first_column], matrix[k][first_column + 1]);
  }
};

inline void to_hessenberg_form(Dense matrix) {
  for (int c = 0; c + 2 < matrix.rows; ++c) {
    for (int r = matrix.rows - 1; r > c + 1; --r) {
      const Rotation turn = Rotation::clearing(matrix[r - 1][c], matrix[r][c], kAllLanes);
      if (any(squared_size(turn.s) > 0)) {
        turn.on_rows(matrix, r - 1, c), turn.on_columns(matrix, r - 1, matrix.rows);
      }
      matrix[r][c] = {};
    }
  }
}

// The eigenvalue of the 2 × 2 block that ends at `last` which is nearer to its last entry
inline Complex wilkinson_shift(Dense m, int last) {
  const Complex half = splat(0.5) * (m[last - 1][last - 1] - m[last][last]);
  const Complex product = m[last - 1][last] * m[last][last - 1];
  const Complex root = sqrt(mul_add(half, half, product));
  const Complex sum = half + choose((conjugate(half) * root).re < 0, -root, root);
  return m[last][last] - choose(squared_size(sum) > kTinySquare, product * reciprocal(sum), {});
}

// From M - shift = QR to RQ + shift, on the rows up to `last`
inline void qr_step(Dense matrix, int last, Complex shift, Mask chosen) {
  shift = choose(chosen, shift, {});
  for (int p = 0; p <= last; ++p) matrix[p][p] = matrix[p][p] - shift;
  // A rotation's columns wait until the next one has found its rows.
  Rotation waiting = {};
  for (int p = 0; p < last; ++p) {
    const Rotation turn = Rotation::clearing(matrix[p][p], matrix[p + 1][p], chosen);
    turn.on_rows(matrix, p, p);
    matrix[p + 1][p] = choose(chosen, {}, matrix[p + 1][p]);
    if (p > 0) waiting.on_columns(matrix, p - 1, p + 1);
    waiting = turn;
  }
  waiting.on_columns(matrix, last - 1, last + 1);
  for (int p = 0; p <= last; ++p) matrix[p][p] = matrix[p][p] + shift;
}

inline void schur(int size, double* entries) {
  constexpr int kMostSteps = 1000;
  const Dense matrix = {reinterpret_cast<Complex*>(entries), size, 2 * size};
  Vec negligible = {};
  for (int r = 0; r < size; ++r) {
    for (int c = 0; c < size; ++c) {
      negligible += 1e-32 * squared_size(matrix[r][c]);
      matrix[r][size + c] = {splat(r == c)};
    }
  }
  to_hessenberg_form(matrix);
  for (int last = size - 1; last > 0; --last) {
    Complex& below = matrix[last][last - 1];
    Mask is_open = squared_size(below) > negligible;
    for (int steps = 1; steps <= kMostSteps && any(is_open); ++steps) {
      // An odd shift now and then breaks the cycles that symmetric spectra can cause.
      const Complex odd = matrix[last][last] + Complex{0.75 * sqrt(squared_size(below))};
      qr_step(matrix, last, steps % 10 ? wilkinson_shift(matrix, last) : odd, is_open);
      is_open &= squared_size(below) > negligible;
    }
    below = {};
    matrix[last][last] = choose(is_open, {splat(__builtin_nan(""))}, matrix[last][last]);
  }
}

}  // namespace majofast::MAJOFAST_ISA::slices
