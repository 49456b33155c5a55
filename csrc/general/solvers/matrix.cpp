#include "matrix.hpp"

#include <algorithm>

#include "solvers/memory.hpp"

namespace majofast::general {
namespace {

constexpr double kSquaredRounding = 1e-32;

// The unitary [[c, s], [-s*, c*]] on two rows, and its adjoint on two columns.
struct Rotation {
  Number c = 1, s = 0;

  // Takes the column (a, b) to (length, 0).
  static Rotation aligning(Number a, Number b) {
    const double total = square(a) + square(b);
    if (!(total > 1e-290)) return {};
    const double scale = 1 / std::sqrt(total);
    return {std::conj(a) * scale, std::conj(b) * scale};
  }

  void on_rows(Matrix& m, int p, int q, int first_column) const {
    Number *upper = m[p], *lower = m[q];
    for (int k = first_column; k < m.columns(); ++k) {
      const Number a = upper[k], b = lower[k];
      upper[k] = c * a + s * b, lower[k] = std::conj(c) * b - std::conj(s) * a;
    }
  }

  void on_columns(Matrix& m, int p, int q, int rows) const {
    for (int k = 0; k < rows; ++k) {
      const Number a = m[k][p], b = m[k][q];
      m[k][p] = std::conj(c) * a + std::conj(s) * b, m[k][q] = c * b - s * a;
    }
  }
};

// Leaves `a` upper triangular, and returns its determinant.
Number eliminate(Matrix& a, Matrix& b) {
  const int size = a.rows();
  Number product = 1;
  for (int k = 0; k < size; ++k) {
    int best = k;
    for (int r = k + 1; r < size; ++r) best = square(a[r][k]) > square(a[best][k]) ? r : best;
    if (best != k) {
      std::swap_ranges(a[k], a[k] + size, a[best]);
      std::swap_ranges(b[k], b[k] + b.columns(), b[best]);
      product = -product;
    }
    product *= a[k][k];
    if (square(a[k][k]) == 0) continue;
    const Number inverse = inverse_of(a[k][k]);
    for (int r = k + 1; r < size; ++r) {
      const Number ratio = a[r][k] * inverse;
      if (ratio == 0.0) continue;
      for (int c = k + 1; c < size; ++c) a[r][c] -= ratio * a[k][c];
      for (int c = 0; c < b.columns(); ++c) b[r][c] -= ratio * b[k][c];
    }
  }
  return product;
}

double squared_norm(const Matrix& m) {
  double sum = 0;
  for (int i = 0; i < m.rows() * m.columns(); ++i) sum += square(m[0][i]);
  return sum;
}

}  // namespace

Matrix Matrix::adjoint() const {
  return Matrix(columns_, rows_, [&](int r, int c) { return std::conj((*this)[c][r]); });
}

Matrix Matrix::transposed() const {
  return Matrix(columns_, rows_, [&](int r, int c) { return (*this)[c][r]; });
}

Matrix operator*(const Matrix& a, const Matrix& b) {
  Matrix product(a.rows(), b.columns());
  for (int r = 0; r < a.rows(); ++r) {
    for (int k = 0; k < a.columns(); ++k) {
      const Number factor = a[r][k];
      if (factor == 0.0) continue;
      for (int c = 0; c < b.columns(); ++c) product[r][c] += factor * b[k][c];
    }
  }
  return product;
}

Matrix solve(Matrix a, Matrix b) {
  eliminate(a, b);
  for (int k = a.rows() - 1; k >= 0; --k) {
    const Number inverse = inverse_of(a[k][k]);
    for (int c = 0; c < b.columns(); ++c) b[k][c] *= inverse;
    for (int r = 0; r < k; ++r) {
      for (int c = 0; c < b.columns(); ++c) b[r][c] -= a[r][k] * b[k][c];
    }
  }
  return b;
}

Number determinant(Matrix a) {
  Matrix nothing(a.rows(), 0);
  return eliminate(a, nothing);
}

Eigenpairs::Eigenpairs(Matrix m) : values(m.rows()), vectors(Matrix::identity(m.rows())) {
  const int size = m.rows();
  const double negligible = kSquaredRounding * squared_norm(m);
  for (bool turned = true; turned;) {
    turned = false;
    for (int p = 0; p < size; ++p) {
      for (int q = p + 1; q < size; ++q) {
        if (!(square(m[p][q]) > negligible)) continue;
        const double half = (m[p][p].real() - m[q][q].real()) / 2;
        const double spread = std::sqrt(half * half + square(m[p][q]));
        const auto turn =
            Rotation::aligning(half + std::copysign(spread, half), std::conj(m[p][q]));
        turn.on_rows(m, p, q, 0);
        turn.on_columns(m, p, q, size);
        turn.on_columns(vectors, p, q, size);
        m[p][q] = m[q][p] = 0, turned = true;
      }
    }
  }
  for (int i = 0; i < size; ++i) values[i] = m[i][i].real();
}

std::vector<Schur> schur_forms(const Kernels& preferred, std::span<const Matrix> matrices) {
  if (matrices.empty()) return {};
  // Many lanes of a large matrix would outgrow the cache.
  const int size = matrices[0].rows();
  const Kernels& kernels = size > 64 ? baseline::general_kernels : preferred;
  const Index width = kernels.width, count = std::ssize(matrices);
  const Scratch rows(4 * width * size * size);
  std::vector<Schur> forms;
  forms.reserve(count);
  for (Index first = 0; first < count; first += width) {
    const auto at = [&](Index lane, int r, int c) {
      return rows.data() + 2 * width * (2 * size * r + c) + lane;
    };
    for (Index lane = 0; lane < width; ++lane) {
      const Matrix& own = matrices[std::min(first + lane, count - 1)];
      for (int r = 0; r < size; ++r) {
        for (int c = 0; c < size; ++c)
          at(lane, r, c)[0] = own[r][c].real(), at(lane, r, c)[width] = own[r][c].imag();
      }
    }
    kernels.schur(size, rows.data());
    for (Index lane = 0; lane < std::min(width, count - first); ++lane) {
      const auto entry = [&](int r, int c) {
        return Number(at(lane, r, c)[0], at(lane, r, c)[width]);
      };
      forms.push_back({Matrix(size, size, entry), Matrix(size, size, [&](int r, int c) {
                         return std::conj(entry(c, size + r));
                       })});
    }
  }
  return forms;
}

void Schur::move_first(const std::vector<char>& chosen) {
  Matrix& m = triangle;
  for (int i = 0, placed = 0; i < m.rows(); ++i) {
    if (!chosen[i]) continue;
    for (int p = i - 1; p >= placed; --p) {
      const auto turn = Rotation::aligning(m[p][p + 1], m[p + 1][p + 1] - m[p][p]);
      turn.on_rows(m, p, p + 1, p);
      turn.on_columns(m, p, p + 1, p + 2);
      turn.on_columns(basis, p, p + 1, m.rows());
      m[p + 1][p] = 0;
    }
    ++placed;
  }
}

}  // namespace majofast::general
