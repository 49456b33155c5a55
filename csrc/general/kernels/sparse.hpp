// The sparse blocks of one vector of lanes, site by site, and their products with dense ones.
#pragma once

#include "interface.hpp"
#include "kernels/complex.hpp"

namespace majofast::MAJOFAST_ISA::slices {

// Hands out a workspace's memory.
class Arena {
 public:
  explicit Arena(double* memory) : next_(reinterpret_cast<char*>(memory)) {}

  template <class Item>
  Item* take(Index count) {
    Item* taken = reinterpret_cast<Item*>(next_);
    next_ += (count * sizeof(Item) + sizeof(Vec) - 1) / sizeof(Vec) * sizeof(Vec);
    return taken;
  }

 private:
  char* next_;
};

template <class Item>
MAJOFAST_INLINE void copy(const Item* from, Index count, Item* to) {
  for (Index i = 0; i < count; ++i) to[i] = from[i];
}

// One sparse block. Most entries of most models are real or imaginary, which halves their products.
struct SparseBlock {
  enum Parts : char { kReal = 1, kImaginary = 2 };

  const general::Operator& shape;
  Complex* slots;  // with a zero before the first
  char* parts;     // that each slot may have

  MAJOFAST_INLINE Complex operator[](int place) const { return slots[shape.slot_at[place]]; }
};

// The blocks of the lanes' wires. They are assembled when asked for, and valid until the next time.
class Blocks {
 public:
  const general::Chain& chain;
  const int size;

  Blocks(const general::Chain& model, const general::Lanes& lanes, const general::Workspace& work,
         Arena& arena)
      : chain(model),
        size(model.block),
        lanes_(lanes),
        work_(work),
        several_wires_(differ(lanes.wire)),
        several_points_(differ(lanes.point)),
        onsite_(prepared(model.onsite, 1 / model.unit, arena)),
        hopping_(prepared(model.hopping, 1 / model.unit, arena)),
        inverse_(prepared(model.inverse, model.unit, arena)),
        energies_(arena.take<Complex>(size)) {}

  MAJOFAST_INLINE const SparseBlock& onsite(Index j) {
    if ((effort_ += Index{size} * size * size) > kEffortBetweenPauses) {
      effort_ = 0;
      work_.pause(work_.context);
    }
    return assembled(onsite_, j);
  }
  MAJOFAST_INLINE const SparseBlock& hopping(Index j) { return assembled(hopping_, j); }
  MAJOFAST_INLINE const SparseBlock& inverse(Index j) { return assembled(inverse_, j); }
  Mask has_inverse(Index j) const { return read(chain.has_inverse, j, 0) != 0; }

  // All that is subtracted from each entry of the diagonal: the energy, the loss and a parent's
  // part.
  MAJOFAST_INLINE const Complex* energies(Index j) {
    const bool is_lossy = chain.lossy_begin <= j && j < chain.lossy_end;
    if (is_lossy == energies_are_lossy_ && !chain.couplings.per_site) return energies_;
    energies_are_lossy_ = is_lossy;
    const Complex bare = {load(lanes_.energy[0]),
                          load(lanes_.energy[1]) + (is_lossy ? lanes_.dissipation : 0)};
    const Complex dressing = {load(lanes_.dressing[0]), load(lanes_.dressing[1])};
    const Vec scale = splat(1 / chain.unit);
    for (int i = 0, half = size / 2; i < half; ++i) {
      energies_[i] = energies_[half + i] =
          scale * mul_add(read(chain.couplings, j, i), dressing, bare);
    }
    return energies_;
  }

 private:
  static constexpr Index kEffortBetweenPauses = 1 << 21;

  struct Assembly {
    SparseBlock block;
    Complex* even_part;  // the sum of the terms that are the same on all sites
    Complex* weights;    // of the terms
    int* uneven;         // the numbers of the other terms
    int uneven_count = 0;
  };

  static bool differ(const Index* numbers) {
    for (int lane = 1; lane < kWidth; ++lane) {
      if (numbers[lane] != numbers[0]) return true;
    }
    return false;
  }

  Assembly prepared(const general::Operator& source, double scale, Arena& arena) const {
    Assembly own = {
        {source, arena.take<Complex>(source.slots + 1) + 1, arena.take<char>(source.slots)},
        arena.take<Complex>(source.slots),
        arena.take<Complex>(source.term_count),
        arena.take<int>(source.term_count)};
    const auto& [shape, slots, parts] = own.block;
    const Complex pairing = {load(lanes_.pairing[0]), load(lanes_.pairing[1])};
    slots[-1] = {};
    for (int i = 0; i < source.slots; ++i) slots[i] = {}, parts[i] = 0;
    for (int t = 0; t < source.term_count; ++t) {
      const general::Term& term = source.terms[t];
      const Vec weight = scale * read(term.weights, 0, 0);
      own.weights[t] = term.is_pairing ? weight * pairing : Complex{weight};
      if (!term.factors.per_site && !term.entries.per_site) {
        add(term, own.weights[t], 0, slots);
        continue;
      }
      own.uneven[own.uneven_count++] = t;
      const bool is_real = term.is_real && !any(own.weights[t].im != 0);
      for (int i = 0; i < term.size; ++i)
        parts[term.slots[i]] |= SparseBlock::kReal | (is_real ? 0 : SparseBlock::kImaginary);
    }
    for (int i = 0; i < source.slots; ++i) {
      if (any(slots[i].re != 0)) parts[i] |= SparseBlock::kReal;
      if (any(slots[i].im != 0)) parts[i] |= SparseBlock::kImaginary;
    }
    copy(slots, source.slots, own.even_part);
    return own;
  }

  MAJOFAST_INLINE bool is_shared(const general::Table& table) const {
    return !(several_wires_ && table.per_wire) && !(several_points_ && table.per_point);
  }

  MAJOFAST_INLINE const double* row(const general::Table& table, int lane, Index j) const {
    return table.values + lanes_.wire[lane] * table.per_wire +
           lanes_.point[lane] * table.per_point + j * table.per_site;
  }

  MAJOFAST_INLINE Vec read(const general::Table& table, Index j, int offset) const {
    Vec value = splat(row(table, 0, j)[offset]);
    if (is_shared(table)) return value;
    MAJOFAST_UNROLL for (int lane = 1; lane < kWidth; ++lane) {
      value[lane] = row(table, lane, j)[offset];
    }
    return value;
  }

  MAJOFAST_INLINE const SparseBlock& assembled(const Assembly& own, Index j) const {
    const auto& [shape, slots, parts] = own.block;
    for (int k = 0; k < own.uneven_count; ++k) {
      const general::Term& term = shape.terms[own.uneven[k]];
      for (int i = 0; i < term.size; ++i) slots[term.slots[i]] = own.even_part[term.slots[i]];
    }
    for (int k = 0; k < own.uneven_count; ++k)
      add(shape.terms[own.uneven[k]], own.weights[own.uneven[k]], j, slots);
    return own.block;
  }

  MAJOFAST_INLINE void add(const general::Term term, Complex weight, Index j,
                           Complex* slots) const {
    const Complex factor = read(term.factors, j, 0) * weight;
    const double* shared = is_shared(term.entries) ? row(term.entries, 0, j) : nullptr;
    for (int i = 0; i < term.size; ++i) {
      const Complex entry =
          shared ? Complex{splat(shared[2 * i]), splat(shared[2 * i + 1])}
                 : Complex{read(term.entries, j, 2 * i), read(term.entries, j, 2 * i + 1)};
      Complex& slot = slots[term.slots[i]];
      slot = mul_add(factor, entry, slot);
    }
  }

  const general::Lanes& lanes_;
  const general::Workspace& work_;
  const bool several_wires_, several_points_;
  const Assembly onsite_, hopping_, inverse_;
  Complex* energies_;
  int energies_are_lossy_ = -1;  // until they are first asked for
  Index effort_ = 0;
};

// Calls `work<kCount>(first)` for strips that cover the columns from `begin` to `end`.
template <int kWidest, class Work>
MAJOFAST_INLINE void in_strips(int begin, int end, Work work) {
  for (; begin + kWidest <= end; begin += kWidest) work.template operator()<kWidest>(begin);
  if constexpr (kWidest > 1) in_strips<kWidest / 2>(begin, end, work);
}

// As many columns as the registers can sum
template <class Number>
constexpr int kStrip = sizeof(Number) == sizeof(Complex) ? 4 : 2;

// Calls `finish(row, column, entry)` for a sparse block, or its adjoint, times a dense one.
template <bool kAdjoint, class Number, class Finish>
MAJOFAST_INLINE void multiply(const SparseBlock block, const Number* dense, int size,
                              Finish finish) {
  const general::Pattern pattern = kAdjoint ? block.shape.columns : block.shape.rows;
  in_strips<kStrip<Number>>(0, size, [&]<int kColumns>(int first) __attribute__((always_inline)) {
    const general::Link* link = pattern.links;
    for (int row = 0; row < size; ++row) {
      Number sums[kColumns];
      MAJOFAST_UNROLL for (Number& sum : sums) sum = {};
      for (const general::Link* end = pattern.links + pattern.starts[row + 1]; link < end; ++link) {
        const Complex* entry = block.slots + link->slot;
        const char parts = block.parts[link->slot];
        const Number* from = dense + link->column * size + first;
        if (parts & SparseBlock::kReal) {
          MAJOFAST_UNROLL for (int k = 0; k < kColumns; ++k) sums[k] =
              mul_add(entry->re, from[k], sums[k]);
        }
        if (parts & SparseBlock::kImaginary) {
          const Vec factor = kAdjoint ? -entry->im : entry->im;
          MAJOFAST_UNROLL for (int k = 0; k < kColumns; ++k) sums[k] =
              mul_add(factor, times_i(from[k]), sums[k]);
        }
      }
      MAJOFAST_UNROLL for (int k = 0; k < kColumns; ++k) finish(row, first + k, sums[k]);
    }
  });
}

// Calls `take(row, column, entry)` for each entry of a sparse block, or of its adjoint.
template <bool kAdjoint, class Take>
MAJOFAST_INLINE void for_each_entry(const SparseBlock block, int size, Take take) {
  const general::Pattern pattern = kAdjoint ? block.shape.columns : block.shape.rows;
  for (int row = 0; row < size; ++row) {
    for (int i = pattern.starts[row], end = pattern.starts[row + 1]; i < end; ++i) {
      const auto [slot, column] = pattern.links[i];
      take(row, column, kAdjoint ? conjugate(block.slots[slot]) : block.slots[slot]);
    }
  }
}

}  // namespace majofast::MAJOFAST_ISA::slices
