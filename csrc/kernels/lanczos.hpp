// Shift-invert Lanczos in Golub and Kahan's form. With R from orthogonal.hpp, passes alternate
// between R⁻ᵀ and R⁻¹:  c[m] x[m+1] = solve(x[m]) - c[m-1] x[m-1]. Every triangular solve then
// improves the Ritz value, only two vectors are kept, and the numbers grow as 1/level instead of
// 1/level². Results of R⁻ᵀ are kept without the square roots of the pivots' weights, and those of
// R⁻¹ without the roots of Z. Both then enter the norms.
#pragma once

#include "factor.hpp"
#include "wire.hpp"

namespace majofast::MAJOFAST_ISA {

// Solves start from this norm, so that squares stay finite for |R⁻¹| from 1e-24 to 1e283.
constexpr double kInputNorm = 0x1p-430;

// The tail of a pass: subtracts the older Lanczos vector, overwrites it, and sums the norm.
struct Update {
  Spinor* vector;
  Vec minus_weight;
  Spinor squares = {};

  MAJOFAST_INLINE Spinor put(Index j, Spinor x) {
    return vector[j] = plus_product(x, minus_weight, vector[j]);
  }

  MAJOFAST_INLINE void measure(Spinor x, Spinor weighted) {
    squares = {mul_add(x.up, weighted.up, squares.up),
               mul_add(x.down, weighted.down, squares.down)};
  }

  MAJOFAST_INLINE Vec coupling() const { return sqrt(squares.up + squares.down) / kInputNorm; }
};

template <bool kDressed>
Vec solve_forward(const Wire& wire, const FactorRow* rows, Index last, const Spinor* input,
                  Vec scale, Update update) {
  Spinor w = (scale * wire.weight<kDressed>(0)) * input[0], from_far = {};
  for (Index j = 0; j < last; ++j) {
    const auto& [m, d0, d1] = rows[j].w;
    const Vec z = wire.weight<kDressed>(j + 1);
    const Spinor y = sheared(m, w);
    // The nearest site joins last: the recursion then waits on two operations a site.
    w = plus_product(plus_product(-from_far, scale * z, input[j + 1]), -transposed(rows[j].u), w);
    from_far = sheared_back(m, rows_scaled(d0, d1, y));
    const Spinor next = update.put(j, y);
    update.measure(next, z * rows_scaled(d0, d1, next));
  }
  const auto& [m, root0, root1] = rows[last].w;
  const Spinor next = update.put(last, rows_scaled(root0, root1, sheared(m, w)));
  update.measure(next, next);
  return update.coupling();
}

template <bool kDressed>
Vec solve_backward(const Wire& wire, const FactorRow* rows, Index last, const Spinor* input,
                   Vec scale, Update update) {
  const auto& [last_m, root0, root1] = rows[last].w;
  Spinor near = sheared_back(last_m, rows_scaled(root0, root1, scale * input[last])), far = {};
  for (Index j = last;; --j) {
    const Vec z = wire.weight<kDressed>(j);
    const Spinor next = update.put(j, near);
    update.measure(next, z * next);
    if (j == 0) return update.coupling();
    const auto& [m, d0, d1] = rows[j - 1].w;
    const Spinor y = plus_product(-sheared(m, far), scale * z, input[j - 1]);
    far = near;
    near = plus_product(sheared_back(m, rows_scaled(d0, d1, y)), -rows[j - 1].u, near);
  }
}

// The largest eigenvalue of the tridiagonal matrix with zero diagonal and these couplings, by
// Laguerre's method from an upper bound. Working relative to the bound keeps the polynomial finite.
inline Vec largest_eigenvalue(const double (*couplings)[kMaxWidth], int count, Vec bound) {
  const Vec unit = reciprocal(bound);
  const double degree = count + 1;
  Vec x = splat(1);
  Mask moving = kAllLanes;
  for (int iteration = 0; iteration < 40 && any(moving); ++iteration) {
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
    x = moving ? x - step : x;
    moving &= step >= 1e-14;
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

template <bool kDressed>
void take_pass(const Chain& chain, const Lanes& lanes, LanczosRun& run) {
  const Wire wire = Wire::at_energy(chain, lanes);
  const int m = run.passes++;
  const Index sites = chain.size;
  const auto* rows = reinterpret_cast<const FactorRow*>(run.factor);
  auto* left = reinterpret_cast<Spinor*>(run.vectors);
  Spinor* right = left + sites;

  // A stored vector has the norm kInputNorm times the coupling that made it.
  Vec scale = splat(kInputNorm), weight = {};
  if (m == 0) {
    for (Index j = 0; j < sites; ++j) {
      left[j] = Spinor{};
      right[j] = {splat(run.start[2 * j]), splat(run.start[2 * j + 1])};
      if constexpr (kDressed) right[j] = reciprocal(sqrt(wire.weight<true>(j))) * right[j];
    }
  } else {
    const Vec previous = load(run.couplings[m - 1]);
    scale = reciprocal(previous);
    weight = m == 1 ? previous * kInputNorm : previous / load(run.couplings[m - 2]);
  }
  const Vec coupling =
      m % 2 ? solve_backward<kDressed>(wire, rows, sites - 1, left, scale, {right, -weight})
            : solve_forward<kDressed>(wire, rows, sites - 1, right, scale, {left, -weight});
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

inline void lanczos_pass(const Chain& chain, const Lanes& lanes, LanczosRun& run) {
  is_dressed(chain) ? take_pass<true>(chain, lanes, run) : take_pass<false>(chain, lanes, run);
}

}  // namespace majofast::MAJOFAST_ISA
