// Rational functions with one denominator q. It is the polynomial that leaves the products of q
// and the samples with the smallest high Chebyshev terms: its roots cancel their poles.
#pragma once

#include "complex.hpp"

namespace majofast::MAJOFAST_ISA {

// More equations for each function than q has unknowns, so that a small misfit is no accident.
constexpr int kDroppedTerms = kPanelNodes - kNumeratorTerms;
static_assert(kDroppedTerms > kPoles);

// Terms of q that gain less than this stay near zero, and so put no false poles near the panel.
constexpr double kRidge = 1e-9;

MAJOFAST_INLINE Vec lane_sum(Vec a) {
  double sum = 0;
  for (int lane = 0; lane < kWidth; ++lane) sum += a[lane];
  return splat(sum);
}

// Rows of `count` complex numbers, as in RationalFit::values. Here the lanes run along a row.
struct Rows {
  double* numbers;
  int count;

  MAJOFAST_INLINE Complex get(int row, int at) const {
    return {load(numbers + 2 * row * count + at), load(numbers + (2 * row + 1) * count + at)};
  }
  MAJOFAST_INLINE void set(int row, int at, Complex value) const {
    store(numbers + 2 * row * count + at, value.re);
    store(numbers + (2 * row + 1) * count + at, value.im);
  }
};

// Term k of T_l times a series. At the nodes T_n vanishes and T_2n-k is -T_k. Term 0 is doubled.
MAJOFAST_INLINE Complex product_term(const Complex* series, int l, int k) {
  const Complex below = series[k > l ? k - l : l - k];
  const int above = k + l;
  if (above == kPanelNodes) return splat(0.5) * below;
  return splat(0.5) *
         (above < kPanelNodes ? below + series[above] : below - series[2 * kPanelNodes - above]);
}

// The q = 1 + Σ q_l T_l that minimises |columns · q|² + |kRidge q|², by modified Gram-Schmidt.
// Each column has `size` vectors, the last kPoles of which are free for the ridge.
inline double least_squares(Complex* columns, int size, Complex (&q)[kPoles + 1]) {
  const auto product = [&](int a, int b) {
    Complex even = {}, odd = {};
    const Complex *x = columns + a * size, *y = columns + b * size;
    for (int i = 0; i + 1 < size; i += 2) {
      even = mul_add(conjugate(x[i]), y[i], even);
      odd = mul_add(conjugate(x[i + 1]), y[i + 1], odd);
    }
    if (size % 2) even = mul_add(conjugate(x[size - 1]), y[size - 1], even);
    return Complex{lane_sum(even.re + odd.re), lane_sum(even.im + odd.im)};
  };
  for (int l = 0; l <= kPoles; ++l) {
    for (int k = 1; k <= kPoles; ++k) columns[(l + 1) * size - k] = {Vec{k == l ? kRidge : 0}};
  }
  Complex overlaps[kPoles + 1][kPoles + 1];
  for (int l = kPoles; l > 0; --l) {
    const Vec weight = reciprocal(product(l, l).re);
    for (int k = 0; k < l; ++k) {
      const Complex overlap = overlaps[l][k] = weight * product(l, k);
      for (int i = 0; i < size; ++i) {
        columns[k * size + i] = mul_sub_from(overlap, columns[l * size + i], columns[k * size + i]);
      }
    }
  }
  for (int l = 0; l <= kPoles; ++l) {
    q[l] = {splat(l == 0)};
    for (int k = 0; k < l; ++k) q[l] = mul_sub_from(overlaps[l][k], q[k], q[l]);
  }
  return sqrt(product(0, 0).re)[0];
}

inline void fit_rational(const double* chebyshev, RationalFit& fit) {
  const Rows values = {fit.values, fit.count};
  auto* columns = reinterpret_cast<Complex*>(fit.scratch);
  const int size = kDroppedTerms * (fit.count / kWidth) + kPoles;
  for (int at = 0; at < fit.count; at += kWidth) {
    Complex series[kPanelNodes];
    for (int k = 0; k < kPanelNodes; k += 4) {
      Complex sums[4] = {};
      for (int node = 0; node < kPanelNodes; ++node) {
        MAJOFAST_UNROLL for (int i = 0; i < 4; ++i) {
          sums[i] = mul_add(splat(chebyshev[(k + i) * kPanelNodes + node]), values.get(node, at),
                            sums[i]);
        }
      }
      for (int i = 0; i < 4; ++i) series[k + i] = splat(2.0 / kPanelNodes) * sums[i];
    }
    for (int k = 0; k < kPanelNodes; ++k) values.set(k, at, series[k]);
    for (int l = 0; l <= kPoles; ++l) {
      Complex* rows = columns + l * size + at / kWidth * kDroppedTerms;
      for (int k = 0; k < kDroppedTerms; ++k)
        rows[k] = product_term(series, l, kNumeratorTerms + k);
    }
  }

  Complex q[kPoles + 1];
  fit.misfit = least_squares(columns, size, q);
  for (int l = 0; l <= kPoles; ++l)
    fit.denominator[l][0] = q[l].re[0], fit.denominator[l][1] = q[l].im[0];
  for (int at = 0; at < fit.count; at += kWidth) {
    Complex series[kPanelNodes];
    for (int k = 0; k < kPanelNodes; ++k) series[k] = values.get(k, at);
    for (int k = 0; k < kNumeratorTerms; ++k) {
      Complex sum = {};
      for (int l = 0; l <= kPoles; ++l) sum = mul_add(q[l], product_term(series, l, k), sum);
      values.set(k, at, splat(k ? 1 : 0.5) * sum);
    }
  }
}

inline void sum_numerators(const RationalFit& fit, const double (*weights)[kConductances],
                           const double* points, double (*sums)[kMaxWidth]) {
  for (int first = 0; first < kMaxWidth; first += kWidth) {
    const Vec x = load(points + first);
    Vec basis[kNumeratorTerms] = {splat(1), x}, totals[kConductances] = {};
    for (int k = 2; k < kNumeratorTerms; ++k)
      basis[k] = mul_add(x + x, basis[k - 1], -basis[k - 2]);
    for (int f = 0; f < fit.count; f += 4) {
      Complex numerators[4] = {};
      for (int k = 0; k < kNumeratorTerms; ++k) {
        const double* re = fit.values + 2 * k * fit.count + f;
        MAJOFAST_UNROLL for (int i = 0; i < 4; ++i) {
          numerators[i] =
              mul_add(basis[k], {splat(re[i]), splat(re[fit.count + i])}, numerators[i]);
        }
      }
      MAJOFAST_UNROLL for (int i = 0; i < 4; ++i) {
        MAJOFAST_UNROLL for (int k = 0; k < kConductances; ++k) {
          totals[k] = mul_add(splat(weights[f + i][k]), squared_size(numerators[i]), totals[k]);
        }
      }
    }
    for (int k = 0; k < kConductances; ++k) store(sums[k] + first, totals[k]);
  }
}

}  // namespace majofast::MAJOFAST_ISA
