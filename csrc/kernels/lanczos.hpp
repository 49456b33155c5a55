// Shift-invert Lanczos in Golub and Kahan's form. With R from orthogonal.hpp, passes alternate
// between R⁻ᵀ and R⁻¹:  c[m] x[m+1] = solve(x[m]) - c[m-1] x[m-1]. Every triangular solve then
// improves the Ritz value, only two vectors are kept, and the numbers grow as 1/level instead of
// 1/level². Results of R⁻ᵀ are kept without the square roots of the pivots' weights, and those of
// R⁻¹ without the roots of Z. Both then enter the norms.
#pragma once

#include "orthogonal.hpp"

namespace majofast::MAJOFAST_ISA {

// Solves start from this norm, so that squares stay finite for |R⁻¹| from 1e-24 to 1e283.
constexpr double kInputNorm = 0x1p-430;

// The tail of a pass: subtracts the Lanczos vector `older(site)`, stores the new one, and sums its
// norm.
template <class Older>
struct Update {
  Spinor* vector;
  Older older;
  Vec minus_weight;
  Spinor squares = {};

  Update(Spinor* into, Older before, Vec factor)
      : vector(into), older(before), minus_weight(factor) {}

  MAJOFAST_INLINE Spinor put(Index j, Spinor x) {
    return vector[j] = plus_product(x, minus_weight, older(j));
  }

  MAJOFAST_INLINE void measure(Spinor x, Spinor weighted) {
    squares = {mul_add(x.up, weighted.up, squares.up),
               mul_add(x.down, weighted.down, squares.down)};
  }

  MAJOFAST_INLINE Vec coupling() const { return sqrt(squares.up + squares.down) / kInputNorm; }
};

// `for_each_row(take)` works like `factor_wire`.
template <bool kDressed, class Older>
MAJOFAST_INLINE Vec solve_forward(const Wire& wire, Index last, auto for_each_row, auto input,
                                  Vec scale, Update<Older> update) {
  Spinor w = (scale * wire.weight<kDressed>(0)) * input(0), from_far = {};
  const auto [last_m, root0, root1] = for_each_row([&](Index j, const FactorRow& row) {
    const auto& [m, d0, d1] = row.w;
    const Vec z = wire.weight<kDressed>(j + 1);
    const Spinor y = sheared(m, w);
    // The nearest site joins last: the recursion then waits on two operations a site.
    w = plus_product(plus_product(-from_far, scale * z, input(j + 1)), -transposed(row.u), w);
    from_far = sheared_back(m, rows_scaled(d0, d1, y));
    const Spinor next = update.put(j, y);
    update.measure(next, z * rows_scaled(d0, d1, next));
  });
  const Spinor next = update.put(last, rows_scaled(root0, root1, sheared(last_m, w)));
  update.measure(next, next);
  return update.coupling();
}

template <bool kDressed, class Older>
MAJOFAST_INLINE Vec solve_backward(const Wire& wire, const FactorRow* rows, Index last,
                                   const Spinor* input, Vec scale, Update<Older> update) {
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

// A stored vector has the norm kInputNorm times the coupling that made it. The start is not stored.
template <bool kDressed>
[[gnu::flatten]] Vec next_coupling(const Chain& chain, const Lanes& lanes, const LanczosRun& run) {
  const Wire wire = Wire::at_energy(chain, lanes);
  const Index last = chain.size - 1;
  auto* rows = reinterpret_cast<FactorRow*>(run.factor);
  Spinor *left = reinterpret_cast<Spinor*>(run.vectors), *right = left + chain.size;
  const auto stored = [](const Spinor* vector) { return [vector](Index j) { return vector[j]; }; };
  const auto start = [&wire, entries = run.start](Index j) {
    const Spinor x = {splat(entries[2 * j]), splat(entries[2 * j + 1])};
    return kDressed ? reciprocal(sqrt(wire.weight<true>(j))) * x : x;
  };
  const int m = run.passes;
  if (m == 0) {
    const auto factorise = [&](auto take) {
      Vec sign;
      return rows[last].w = factor_wire<kDressed>(
                 wire, last, sign,
                 [&](Index j, const FactorRow& row) { rows[j] = row, take(j, row); });
    };
    const auto nothing = [](Index) { return Spinor{}; };
    return solve_forward<kDressed>(wire, last, factorise, start, splat(kInputNorm),
                                   Update{left, nothing, Vec{}});
  }
  const Vec previous = load(run.couplings[m - 1]), scale = reciprocal(previous);
  if (m == 1) {
    return solve_backward<kDressed>(wire, rows, last, left, scale,
                                    Update{right, start, -previous * kInputNorm});
  }
  const Vec weight = previous / load(run.couplings[m - 2]);
  if (m % 2)
    return solve_backward<kDressed>(wire, rows, last, left, scale,
                                    Update{right, stored(right), -weight});
  const auto read = [&](auto take) {
    for (Index j = 0; j < last; ++j) take(j, rows[j]);
    return rows[last].w;
  };
  return solve_forward<kDressed>(wire, last, read, stored(right), scale,
                                 Update{left, stored(left), -weight});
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

inline void lanczos_pass(const Chain& chain, const Lanes& lanes, LanczosRun& run) {
  const Vec coupling = is_dressed(chain) ? next_coupling<true>(chain, lanes, run)
                                         : next_coupling<false>(chain, lanes, run);
  const int m = run.passes++;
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
