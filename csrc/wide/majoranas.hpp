// Between Majorana operators a Hamiltonian is iA, with A real and antisymmetric. Its factors then
// take a quarter of the work.
#pragma once

#include "factors.hpp"

namespace majofast::wide {

// An electron is (γ + iγ') / √2. Its γ takes its place, and its γ' that of its hole. A column may
// name a row several times, and those entries add up.
class MajoranaMatrix {
 public:
  template <class T>
  MajoranaMatrix(Sparse<T> hamiltonian, int block) {
    const auto& [pattern, entries] = hamiltonian;
    const int half = block / 2;
    rows_.reserve(2 * pattern.rows.size()), entries_.reserve(2 * pattern.rows.size());
    for (int column = 0; column < pattern.size(); ++column) {
      const bool is_primed = column % block >= half;
      const int electron = column - (is_primed ? half : 0);
      for (int k = pattern.starts[electron]; k < pattern.starts[electron + 1]; ++k) {
        const bool is_hole = pattern.rows[k] % block >= half;
        const int row = pattern.rows[k] - (is_hole ? half : 0);
        // The entry of h, or of Δ, in the electron's row
        const Complex entry = is_hole ? -conjugate(entries[k]) : entries[k];
        const Complex pair = !is_primed ? Complex(entry.imag(), -entry.real())
                             : is_hole  ? -entry
                                        : entry;
        add(row, pair.real()), add(row + half, pair.imag());
      }
      starts_.push_back(static_cast<int>(rows_.size()));
    }
  }

  Sparse<double> sparse() const { return {{starts_, rows_}, entries_.data()}; }

 private:
  void add(int row, double entry) {
    if (entry != 0) rows_.push_back(row), entries_.push_back(entry);
  }

  std::vector<int> starts_ = {0}, rows_;
  std::vector<double> entries_;
};

}  // namespace majofast::wide
