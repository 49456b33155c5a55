// Counts the eigenvalues below an energy by Sylvester's law: they are the negative pivots of the
// block factorisation D_j = H_jj - E - T† D_j-1⁻¹ T.
//
// Lanes cannot pivot, so the error is the rounding of the largest pivot, which is reported. Behind
// a Majorana that grows as 1/E, and then needs double-double precision.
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
MAJOFAST_INLINE PreciseComplex mul_add(Vec a, PreciseComplex b, PreciseComplex c) {
  return {c.re + a * b.re, c.im + a * b.im};
}
MAJOFAST_INLINE PreciseComplex times_i(PreciseComplex a) { return {-a.im, a.re}; }

template <class Vector>
MAJOFAST_INLINE Vector blend(Mask first, Vector a, Vector b) {
  return (Vector)((first & (Mask)a) | (~first & (Mask)b));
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

  MAJOFAST_INLINE void take_from(const Pivots& other, Mask chosen) {
    *this = {blend(chosen, other.negative, negative), blend(chosen, other.exponent, exponent),
             blend(chosen, other.mantissa, mantissa), blend(chosen, other.largest, largest)};
  }
};

// Calls `work(i)` for each i below `end`. If the block's size is known, no loop remains.
template <int kSize, class Work>
MAJOFAST_INLINE void for_each_below(int end, Work work) {
  if constexpr (kSize == 0) {
    for (int i = 0; i < end; ++i) work(i);
  } else {
    MAJOFAST_UNROLL for (int i = 0; i < kSize; ++i) {
      if (i < end) work(i);
    }
  }
}

// Gauss-Jordan sweeps turn the lower triangle of a Hermitian block into that of minus its inverse.
template <int kSize, class Number>
MAJOFAST_INLINE void sweep(Number* __restrict block, int size, Number* __restrict pivot_row,
                           Pivots& pivots) {
  using Real = decltype(block->re);
  const auto lower = [=](int r, int c) {
    return r >= c ? block[r * size + c] : conjugate(block[c * size + r]);
  };
  for_each_below<kSize>(size, [&](int k) {
    const Real pivot = block[k * size + k].re + Real(splat(1e-60));
    pivots.record(leading(pivot));
    const Real inverse = reciprocal(pivot);
    for_each_below<kSize>(size, [&](int i) { pivot_row[i] = lower(k, i); });
    for_each_below<kSize>(size, [&](int i) {
      if (i == k) return;
      Number* row = block + i * size;
      const Number ratio = inverse * conjugate(pivot_row[i]), minus_ratio = -ratio;
      for_each_below<kSize>(i + 1,
                            [&](int c) { row[c] = mul_add(minus_ratio, pivot_row[c], row[c]); });
      if (i > k) {
        row[k] = ratio;
      } else {
        block[k * size + i] = conjugate(ratio);
      }
    });
    block[k * size + k] = {-inverse, Vec{}};
  });
}

// Takes `block`, the term that the sites behind add to D_j, from site `begin` to site `end`.
// The smallest common block is known to the compiler, which then sweeps it in registers.
template <class Number, int kSize = 0>
[[gnu::flatten, gnu::noinline]] void factorise(Blocks& blocks, Index begin, Index end,
                                               Number* block, Number* half, Pivots& total) {
  using Real = decltype(Number::re);
  const general::Chain& chain = blocks.chain;
  if constexpr (kSize == 0 && sizeof(Number) == sizeof(Complex)) {
    if (chain.block == 4) return factorise<Number, 4>(blocks, begin, end, block, half, total);
  }
  const int size = kSize ? kSize : chain.block;
  Pivots pivots = total;
  for (Index j = begin; j < end; ++j) {
    Number registers[kSize * kSize + kSize + 1];
    Number *pivot = kSize ? registers : block,
           *pivot_row = kSize ? registers + kSize * kSize : half;
    const SparseBlock onsite = blocks.onsite(j);
    const Complex* energies = blocks.energies(j);
    for_each_below<kSize>(size, [&](int r) {
      for_each_below<kSize>(r + 1, [&](int c) {
        const int i = r * size + c;
        pivot[i] = {block[i].re + Real(onsite[i].re), block[i].im + Real(onsite[i].im)};
      });
      pivot[r * size + r].re = pivot[r * size + r].re - Real(energies[r].re);
    });
    sweep<kSize>(pivot, size, pivot_row, pivots);
    if (j + 1 == chain.sites) break;

    for_each_below<kSize>(size, [&](int r) {
      block[r * size + r] = {pivot[r * size + r].re, Vec{}};
      for_each_below<kSize>(r, [&](int c) {
        block[c * size + r] = conjugate(block[r * size + c] = pivot[r * size + c]);
      });
    });
    const SparseBlock& hopping = blocks.hopping(j);
    multiply<true>(hopping, block, size, [&](int row, int column, Number entry) {
      half[column * size + row] = conjugate(entry);
    });
    multiply<true>(hopping, half, size,
                   [&](int row, int column, Number entry) { block[row * size + column] = entry; });
  }
  total = pivots;
}

inline void report(const Pivots& pivots, general::Inertia& result) {
  store(result.negative, as_numbers(pivots.negative));
  store(result.mantissa, pivots.mantissa);
  store(result.exponent, as_numbers(pivots.exponent));
  store(result.growth, pivots.largest);
}

inline void count_precisely(const general::Chain& chain, const general::Lanes& lanes,
                            const general::Workspace& work, general::Inertia& result) {
  Arena arena(work.memory);
  Blocks blocks(chain, lanes, work, arena);
  const int area = chain.block * chain.block;
  auto *block = arena.take<PreciseComplex>(area), *half = arena.take<PreciseComplex>(area);
  for (int i = 0; i < area; ++i) block[i] = {};
  Pivots pivots;
  factorise(blocks, 0, chain.sites, block, half, pivots);
  report(pivots, result);
  result.repeated_sites = 0;
}

// A long wire has large pivots somewhere by chance. Only their stretches are repeated precisely.
inline void count(const general::Chain& chain, const general::Lanes& lanes,
                  const general::Workspace& work, general::Inertia& result) {
  constexpr Index kStretch = 32;
  Arena arena(work.memory);
  Blocks blocks(chain, lanes, work, arena);
  const int area = chain.block * chain.block;
  auto *block = arena.take<Complex>(area), *half = arena.take<Complex>(area);
  auto *precise = arena.take<PreciseComplex>(area), *spare = arena.take<PreciseComplex>(area);
  for (int i = 0; i < area; ++i) block[i] = {}, precise[i] = {};
  Pivots pivots;
  result.repeated_sites = 0;
  for (Index begin = 0; begin < chain.sites; begin += kStretch) {
    const Index end = begin + kStretch < chain.sites ? begin + kStretch : chain.sites;
    Pivots again = pivots;
    factorise(blocks, begin, end, block, half, pivots);
    Vec largest = pivots.largest;
    for (int i = 0; end < chain.sites && i < area; ++i) {  // the next stretch's first pivots
      largest = max(largest, larger_size(block[i].re, block[i].im));
    }
    // GCC 12 crashes on a comparison here, with SSE2.
    const Mask is_blurred = -sign_bit(load(lanes.most_growth) - largest);
    if (any(is_blurred)) {
      const Vec before = again.largest;
      factorise(blocks, begin, end, precise, spare, again);
      result.repeated_sites += end - begin;
      again.largest = max(before, 0x1p-48 * again.largest);
      pivots.take_from(again, is_blurred);
    }
    for (int i = 0; i < area; ++i) {
      auto& [re, im] = precise[i];
      block[i] = {blend(is_blurred, re.high, block[i].re), blend(is_blurred, im.high, block[i].im)};
      re = {block[i].re, blend(is_blurred, re.low, Vec{})};
      im = {block[i].im, blend(is_blurred, im.low, Vec{})};
    }
  }
  report(pivots, result);
}

}  // namespace majofast::MAJOFAST_ISA::slices
