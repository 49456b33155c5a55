// H + Σ - z of one wire as a banded LU factorisation that pivots by rows. It is slower than the
// frames, but shares no step with them, and reaches every site.
#pragma once

#include "boundary.hpp"

namespace majofast::general {

class BandedFactors {
 public:
  // `off_axis` is a loss on every orbital that the parent does not feel, in the kernels' units.
  BandedFactors(const Model& model, const Job& job, double dissipation, const Boundaries& ends,
                const Checkpoint& checkpoint, double off_axis = 0);

  // Turns sources into the response, over [sites][block].
  void solve(std::span<Number> x) const;
  // The blocks of the inverse between these sites, as one matrix
  Matrix green(std::span<const Index> sites) const;

 private:
  Index place(Index r, Index c) const { return r * (3 * reach_ + 1) + reach_ + c - r; }
  Number& at(Index r, Index c) { return entries_[place(r, c)]; }
  Number at(Index r, Index c) const { return entries_[place(r, c)]; }
  void fill(const Model& model, const Job& job, double dissipation, double off_axis);

  const Boundaries& ends_;
  int block_;
  Index size_, reach_;
  std::vector<Number> entries_;  // the diagonal ends up inverted
  std::vector<Index> pivots_;
  std::vector<Index> rows_ends_, columns_ends_;  // beyond which each step has only zeros
};

}  // namespace majofast::general
