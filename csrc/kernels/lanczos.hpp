// Shift-invert Lanczos on (RᵀR)⁻¹ in Golub and Kahan's form: passes alternate between R⁻ᵀ and R⁻¹,
//   c[m] x[m+1] = solve(x[m]) - c[m-1] x[m-1].
// Every triangular solve then improves the Ritz value, only two vectors are kept, and the numbers
// grow as 1/E instead of 1/E².
#pragma once

#include "factor.hpp"

namespace majofast::MAJOFAST_ISA {

// Solves start from this norm, so that squares stay finite for |R⁻¹| from 1e-24 to 1e283.
constexpr double kInputNorm = 0x1p-430;

// The fused tail of a pass: subtracts the older Lanczos vector, overwrites it, and sums the norm.
struct Update {
  Spinor* vector;
  Vec minus_weight;
  Spinor squares = {};

  template <bool kSubtract>
  MAJOFAST_INLINE void put(Index j, Spinor x) {
    if constexpr (kSubtract) x = plus_product(x, minus_weight, vector[j]);
    vector[j] = x;
    squares = {mul_add(x.up, x.up, squares.up), mul_add(x.down, x.down, squares.down)};
  }

  MAJOFAST_INLINE Vec coupling() const { return sqrt(squares.up + squares.down) / kInputNorm; }
};

template <bool kSubtract, class Input>
MAJOFAST_INLINE Vec solve_forward(const FactorRow* rows, Index sites, Input input, Vec scale,
                                  Update update) {
  Spinor from_near = {}, from_far = {}, to_far = {};
  for (Index j = 0; j < sites; ++j) {
    // Each term joins as early as it is known: the recursion then waits on two operations a site.
    Spinor w = plus_product(-from_far, scale, input(j));
    if (j > 0) w = plus_product(w, -transposed(rows[j - 1].u), from_near);
    const Spinor y = rows[j].k * w;
    update.put<kSubtract>(j, y);
    from_near = w;
    from_far = to_far;
    to_far = transposed_product(rows[j].k, y);
  }
  return update.coupling();
}

template <bool kSubtract, class Input>
MAJOFAST_INLINE Vec solve_backward(const FactorRow* rows, Index sites, Input input, Vec scale,
                                   Update update) {
  Spinor near = {}, far = {};
  for (Index j = sites - 1; j >= 0; --j) {
    const Spinor y = plus_product(-(rows[j].k * far), scale, input(j));
    far = near;
    near = plus_product(transposed_product(rows[j].k, y), -rows[j].u, near);
    update.put<kSubtract>(j, near);
  }
  return update.coupling();
}

// The largest eigenvalue of the tridiagonal matrix with zero diagonal and these couplings, by
// Laguerre's method from an upper bound. Working relative to the bound keeps the polynomial finite.
inline Vec largest_eigenvalue(const double (*couplings)[kMaxWidth], int count, Vec bound) {
  const Vec unit = reciprocal(bound);
  const double degree = count + 1;
  Vec x = splat(1);
  for (int iteration = 0; iteration < 40; ++iteration) {
    Vec p = x, slope = splat(1), bend = {}, p_old = splat(1), slope_old = {}, bend_old = {};
    for (int m = 0; m < count; ++m) {
      const Vec c = load(couplings[m]) * unit, square = c * c;
      const Vec p_new = mul_sub_from(square, p_old, x * p);
      const Vec slope_new = mul_add(x, slope, mul_sub_from(square, slope_old, p));
      const Vec bend_new = mul_add(x, bend, mul_sub_from(square, bend_old, slope + slope));
      p_old = p, slope_old = slope, bend_old = bend;
      p = p_new, slope = slope_new, bend = bend_new;
    }
    const Vec newton = p / slope;
    const Vec spread = (degree - 1) * (degree - 1 - degree * newton * bend / slope);
    const Vec step = newton > 0 ? degree * newton / (1 + sqrt(max(spread, Vec{}))) : Vec{};
    x -= step;
    if (largest(step) < 1e-10) break;
  }
  return x * bound;
}

// |residual| / value of the Ritz pair before the last coupling. The eigenvector is built from its
// last entry, the direction in which it grows.
inline Vec relative_residual(const double (*couplings)[kMaxWidth], int count, Vec value) {
  const Vec unit = reciprocal(value);
  Vec entry = splat(1), pull = {}, squares = splat(1);
  for (int m = count - 2; m >= 0; --m) {
    const Vec c = load(couplings[m]) * unit;
    const Vec earlier = (entry - pull) * reciprocal(c);
    pull = c * entry;
    entry = earlier;
    squares = mul_add(entry, entry, squares);
  }
  return load(couplings[count - 1]) * unit / sqrt(squares);
}

inline void lanczos_pass(LanczosRun& run) {
  const int m = run.passes++;
  const Index sites = run.sites;
  const auto* rows = reinterpret_cast<const FactorRow*>(run.factor);
  auto* left = reinterpret_cast<Spinor*>(run.vectors);
  Spinor* right = left + sites;
  const double* start = run.start;
  const auto from_start = [start](Index j) {
    return Spinor{splat(start[2 * j]), splat(start[2 * j + 1])};
  };

  // A stored vector has the norm kInputNorm times the coupling that made it.
  Vec coupling;
  if (m == 0) {
    coupling = solve_forward<false>(rows, sites, [&](Index j) { return right[j] = from_start(j); },
                                    splat(kInputNorm), {left, Vec{}});
  } else {
    const Vec previous = load(run.couplings[m - 1]), scale = reciprocal(previous);
    const Vec weight = m == 1 ? previous * kInputNorm : previous / load(run.couplings[m - 2]);
    coupling = m % 2 ? solve_backward<true>(rows, sites, [left](Index j) { return left[j]; }, scale,
                                            {right, -weight})
                     : solve_forward<true>(rows, sites, [right](Index j) { return right[j]; },
                                           scale, {left, -weight});
  }
  store(run.couplings[m], coupling);

  if (m == 0) {
    store(run.ritz, coupling);
    store(run.residual, splat(1));
    return;
  }
  const Vec ritz = load(run.ritz), ratio = coupling / ritz;
  const Vec bound = ritz * sqrt(mul_add(ratio, ratio, splat(1)));
  store(run.residual, relative_residual(run.couplings, m + 1, ritz));
  store(run.ritz, m == 1 ? bound : largest_eigenvalue(run.couplings, m + 1, bound));
}

}  // namespace majofast::MAJOFAST_ISA
