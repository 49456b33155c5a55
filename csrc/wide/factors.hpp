// A sparse matrix as L D U, one dense front at a time, with a few orbitals in each block of D.
//
// Rows are exchanged only within such a block, so a caller must look at `growth`. The matrix has
// two sides: its own lower triangle, and that of its adjoint. A Hermitian one needs only the first.
#pragma once

#include <cstdlib>
#include <memory>

#include "dissection.hpp"
#include "lapack.hpp"

namespace majofast::wide {

template <class T>
struct Sparse {
  Pattern pattern;
  const T* entries;
};

template <class T>
class Factors {
 public:
  struct Options {
    double shift;  // is subtracted from the diagonal
    bool keeps;    // the factors, which `solve` and `inverse_diagonal` need
    bool is_skew;  // real and antisymmetric, with one side
  };

  // Adds to `remainder` what is left on the kept slices. It is over (slices, block, 3 block): each
  // row has its entries in the slice before, in its own, and in the one after.
  Factors(std::shared_ptr<const Dissection> order, std::span<const Sparse<T>> sides,
          Options options, T* remainder);

  // Turns a right side into the solution, or with `from_kept`, continues a solution that is known
  // on the kept slices. Each column of `x` is over the orbitals.
  void solve(View<T> x, bool from_kept) const;
  // With no kept slices
  void inverse_diagonal(T* result) const;

  int size() const { return static_cast<int>(dissection_->orbital_at.size()); }
  bool is_whole() const { return is_whole_; }

  // The largest entry of D⁻¹, or of a product that was subtracted. It is infinite if D is singular.
  double growth = 0;
  int negatives = 0;  // eigenvalues of a Hermitian D
  int parity = 1;     // the sign of the Pfaffian of a skew D

 private:
  using Memory = std::unique_ptr<T, decltype(&std::free)>;

  static Memory allocate(Index count);
  // The columns of L, or of U†, with D⁻¹ in the diagonal blocks of the first
  View<T> columns(int front, int side) const;
  bool eliminate(int front, std::span<const View<T>> work, bool is_skew);

  std::shared_ptr<const Dissection> dissection_;
  int sides_;
  bool is_whole_ = false;
  std::vector<Index> offsets_;
  Memory memory_ = {nullptr, &std::free};
};

}  // namespace majofast::wide
