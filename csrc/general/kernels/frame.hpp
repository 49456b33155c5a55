// All solutions that obey the boundary at one end, carried along the wire as the columns of a
// frame.
//
// As in kernels/frame.hpp, no Green's function of a part of the wire is formed, since that diverges
// behind a Majorana. Only the columns' span matters, so they are orthonormalised as they grow.
#pragma once

#include "columns.hpp"

namespace majofast::MAJOFAST_ISA::slices {

class Frame {
 public:
  // With `keeps_start`, the frame also knows each solution on the site where it began, and has
  // the `probe`.
  Frame(Blocks& blocks, Arena& arena, bool keeps_start)
      : blocks_(blocks),
        size_(blocks.size),
        area_(size_ * size_),
        rows_(keeps_start ? 3 * size_ + 1 : 2 * size_),
        state_(arena.take<Complex>(rows_ * size_)),
        residual_(arena.take<Complex>(area_)),
        spare_(arena.take<Complex>(11 * area_)) {}

  // The solutions on this site, and the term that the sites behind add to its equation. Together
  // they are the two blocks of `state`.
  Complex* state() const { return state_; }
  Complex* here() const { return state_; }
  Complex* behind() const { return state_ + area_; }
  // On the first site, divided by 2^exponent
  Complex* at_start() const { return state_ + 2 * area_; }
  Vec exponent() const { return as_numbers(exponent_); }
  // One row: a random sum of each solution over the sites behind. It is large if a solution has
  // decayed on its way here, as it does behind a trapped state.
  Complex* probe() const { return state_ + 3 * area_; }
  // The largest square that the probe has had, in an orthonormal frame
  Vec trapped() const { return trapped_; }
  // Free between steps
  Complex* spare() const { return spare_; }

  void start(const Complex* boundary) {
    copy(boundary, 2 * area_, state_);
    if (rows_ > 2 * size_) {
      copy(boundary, area_, at_start());
      for (int c = 0; c < size_; ++c) probe()[c] = {splat(c == 0)};
    }
    exponent_ = Mask{}, trapped_ = Vec{};
  }

  // What is left of site j's equation without the sites ahead
  const Complex* residual(Index j) {
    const Complex *energies = blocks_.energies(j), *own = here(), *rest = behind();
    Complex* sums = residual_;
    const int size = size_;
    multiply<false>(blocks_.onsite(j), own, size, [=](int row, int column, Complex entry) {
      const int i = row * size + column;
      sums[i] = mul_add(-energies[row], own[i], entry + rest[i]);
    });
    return sums;
  }

  // From site j to the next one in its direction
  template <bool kLeftwards>
  void step(Index j) {
    const Index bond = j - kLeftwards;
    const int size = size_;
    residual(j);
    const SparseBlock& hopping = blocks_.hopping(bond);
    Complex *own = here(), *rest = behind();
    multiply<!kLeftwards>(hopping, own, size, [=](int row, int column, Complex entry) {
      rest[row * size + column] = entry;
    });

    const Mask is_regular = blocks_.has_inverse(bond);
    Vec largest = {};
    if (any(is_regular)) {
      multiply<kLeftwards>(blocks_.inverse(bond), residual_, size,
                           [&largest, own, size](int row, int column, Complex entry) {
                             own[row * size + column] = -entry;
                             largest = max(largest, larger_size(entry.re, entry.im));
                           });
    }
    if (any(~is_regular)) cross_singular_bond<kLeftwards>(hopping, ~is_regular);
    // Lanes that are halfway to the limit meet at a few sites, where one pass serves them all.
    const double limit = j % (kLongestStretch / 2) == 0 ? kHalfway : kHalfway * kHalfway;
    const Mask is_due = j % kLongestStretch == 0 ? kAllLanes : (largest > limit) | ~is_regular;
    if (any(is_due)) rebase(j, is_due);
  }

 private:
  // The weakest direction loses the square of the growth in accuracy, at worst.
  static constexpr double kHalfway = 12;
  static constexpr int kLongestStretch = 16;

  // The pairs (combination of the columns, next site) that solve this site's equation are the null
  // space of [residual, hopping].
  template <bool kLeftwards>
  void cross_singular_bond(const SparseBlock& hopping, Mask chosen) {
    const Dense wide = {spare_, size_ + rows_, 2 * size_};
    for (int i = 0; i < wide.rows * wide.columns; ++i) spare_[i] = {};
    for (int r = 0; r < size_; ++r) {
      copy(residual_ + r * size_, size_, wide[r]);
      wide[size_ + r][size_ + r] = {splat(1)};
    }
    for (int r = size_; r < rows_; ++r) copy(state_ + r * size_, size_, wide[size_ + r]);
    for_each_entry<kLeftwards>(hopping, size_, [&](int row, int column, Complex entry) {
      wide[row][size_ + column] = entry;
    });
    triangulate(wide, size_);
    // If the equations lack rank, a solution ends here altogether, and the probe would miss it.
    for (int r = 0; r < size_; ++r) {
      trapped_ = max(trapped_, chosen ? reciprocal(squared_size(wide[r][r])) : Vec{});
    }
    for (int r = 0; r < rows_; ++r) {
      for (int c = 0; c < size_; ++c) {
        Complex& entry = state_[r * size_ + c];
        entry = choose(chosen, wide[size_ + r][size_ + c], entry);
      }
    }
  }

  void rebase(Index j, Mask chosen) {
    const int count = rows_ * size_;
    const bool is_partial = any(~chosen);
    if (is_partial) copy(state_, count, spare_);
    orthonormalise({state_, rows_, size_}, 2 * size_, residual_);
    if (rows_ > 2 * size_) rescale_start(chosen), feed_probe(j, chosen);
    for (int i = 0; is_partial && i < count; ++i) state_[i] = choose(chosen, state_[i], spare_[i]);
  }

  void rescale_start(Mask chosen) {
    Complex* start = at_start();
    Vec largest = splat(1e-200);
    for (int i = 0; i < area_; ++i) largest = max(largest, larger_size(start[i].re, start[i].im));
    const Mask shift = exponent_of(largest);
    for (int i = 0; i < area_; ++i) start[i] = inverse_power(shift) * start[i];
    exponent_ += shift & chosen;
  }

  void feed_probe(Index j, Mask chosen) {
    Vec square = {};
    auto bits = static_cast<unsigned long long>(j + 1);
    for (Complex* entry = probe(); entry < probe() + size_; ++entry) {
      square += squared_size(*entry);
      bits = (bits ^ bits >> 29) * 0x9E3779B97F4A7C15;
      entry->re += 0x1p-15 * static_cast<short>(bits >> 48);
      entry->im += 0x1p-15 * static_cast<short>(bits >> 32);
    }
    trapped_ = chosen ? max(trapped_, square) : trapped_;
  }

  Blocks& blocks_;
  const int size_, area_, rows_;
  Complex *const state_, *const residual_, *const spare_;
  Mask exponent_ = {};
  Vec trapped_ = {};
};

}  // namespace majofast::MAJOFAST_ISA::slices
