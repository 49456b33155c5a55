// Small dense complex matrices, one at a time, for the leads and the ends of a wire.
#pragma once

#include <complex>
#include <span>
#include <vector>

#include "general/kernels/interface.hpp"

namespace majofast::general {

using Number = std::complex<double>;

// The library's own guard against overflow, which costs more than the algebra at these sizes.
inline double square(Number a) { return a.real() * a.real() + a.imag() * a.imag(); }
inline double size_of(Number a) { return std::sqrt(square(a)); }
inline Number inverse_of(Number a) { return std::conj(a) * (1 / square(a)); }

class Matrix {
 public:
  Matrix() = default;
  Matrix(int rows, int columns) : rows_(rows), columns_(columns), entries_(rows * columns) {}

  // From `entry(row, column)`
  template <class Entry>
  Matrix(int rows, int columns, Entry entry) : Matrix(rows, columns) {
    for (int r = 0; r < rows; ++r) {
      for (int c = 0; c < columns; ++c) (*this)[r][c] = entry(r, c);
    }
  }

  static Matrix identity(int size) {
    return Matrix(size, size, [](int r, int c) { return r == c; });
  }

  int rows() const { return rows_; }
  int columns() const { return columns_; }
  Number* operator[](int row) { return entries_.data() + row * columns_; }
  const Number* operator[](int row) const { return entries_.data() + row * columns_; }
  bool operator==(const Matrix&) const = default;

  Matrix adjoint() const;
  Matrix transposed() const;

 private:
  int rows_ = 0, columns_ = 0;
  std::vector<Number> entries_;
};

Matrix operator*(const Matrix& a, const Matrix& b);

// a⁻¹ b, by elimination with row pivots
Matrix solve(Matrix a, Matrix b);
Number determinant(Matrix a);

// Of a Hermitian matrix, by Jacobi's rotations. The vectors are columns, in no order.
struct Eigenpairs {
  explicit Eigenpairs(Matrix hermitian);

  std::vector<double> values;
  Matrix vectors;
};

// matrix = basis · triangle · basis†
struct Schur {
  // Moves the chosen diagonal entries first, so that as many columns of `basis` span their space.
  void move_first(const std::vector<char>& chosen);

  Matrix triangle, basis;
};

// Of matrices of one size, which share the kernels' lanes
std::vector<Schur> schur_forms(const Kernels& kernels, std::span<const Matrix> matrices);

}  // namespace majofast::general
