#include "banded.hpp"

namespace majofast::general {

BandedFactors::BandedFactors(const Model& model, const Job& job, double dissipation,
                             const Boundaries& ends, const Checkpoint& checkpoint, double off_axis)
    : ends_(ends),
      block_(model.chain.block),
      size_(model.chain.sites * block_),
      reach_(2 * block_ - 1),
      entries_(size_ * (3 * reach_ + 1)),
      pivots_(size_),
      rows_ends_(size_),
      columns_ends_(size_) {
  fill(model, job, dissipation, off_axis);
  for (Index k = 0; k < size_; ++k) {
    if (k % 64 == 0) checkpoint();
    Index& rows_end = rows_ends_[k] = std::min(size_, k + reach_ + 1);
    while (rows_end > k + 1 && at(rows_end - 1, k) == 0.0) --rows_end;
    const Index columns = std::min(size_ - k, 2 * reach_ + 1);
    Index& best = pivots_[k] = k;
    for (Index r = k + 1; r < rows_end; ++r) {
      if (square(at(r, k)) > square(at(best, k))) best = r;
    }
    Number* top = &at(k, k);
    if (best != k) std::swap_ranges(top, top + columns, &at(best, k));
    top[0] = inverse_of(top[0]);
    Index used = columns;
    while (used > 1 && top[used - 1] == 0.0) --used;
    columns_ends_[k] = k + used;
    for (Index r = k + 1; r < rows_end; ++r) {
      Number* row = &at(r, k);
      const Number ratio = row[0] *= top[0];
      if (ratio == 0.0) continue;
      for (Index c = 1; c < used; ++c) row[c] -= ratio * top[c];
    }
  }
}

// The unknowns of an end site are the amplitudes of its boundary's solutions.
void BandedFactors::fill(const Model& model, const Job& job, double dissipation, double off_axis) {
  const Chain& chain = model.chain;
  const Coefficients factors = model.coefficients(job, dissipation);
  const Index last = chain.sites - 1;
  const auto add = [&](Index row, Index column, const Matrix& block) {
    for (int r = 0; r < block_; ++r) {
      for (int c = 0; c < block_; ++c) at(row * block_ + r, column * block_ + c) += block[r][c];
    }
  };
  const auto add_times_solutions = [&](Index row, Index column, const Matrix& block) {
    const bool is_end = column == 0 || column == last;
    is_end ? add(row, column, block * ends_[column > 0].solutions) : add(row, column, block);
  };
  for (Index j = 0; j <= last; ++j) {
    Matrix onsite = model.block(chain.onsite, job, factors, j);
    for (int i = 0; i < block_; ++i) {
      onsite[i][i] -= model.energy(job, factors, dissipation, j, i) + Number(0, off_axis);
    }
    add_times_solutions(j, j, onsite);
    if (j == last) break;
    const Matrix bond = model.block(chain.hopping, job, factors, j);
    add_times_solutions(j, j + 1, bond);
    add_times_solutions(j + 1, j, bond.adjoint());
  }
  add(0, 0, ends_[0].terms);
  add(last, last, last > 0 ? ends_[1].terms : ends_[1].sigma * ends_[0].solutions);
}

void BandedFactors::solve(std::span<Number> x) const {
  for (Index k = 0; k < size_; ++k) {
    std::swap(x[k], x[pivots_[k]]);
    const Number source = x[k];
    for (Index r = k + 1; r < rows_ends_[k]; ++r) x[r] -= at(r, k) * source;
  }
  for (Index k = size_ - 1; k >= 0; --k) {
    Number sum = x[k];
    for (Index c = columns_ends_[k] - 1; c > k; --c) sum -= at(k, c) * x[c];
    x[k] = sum * at(k, k);
  }
  for (int end = 0; end < (size_ > block_ ? 2 : 1); ++end) {
    Number* site = &x[end * (size_ - block_)];
    const Matrix values =
        ends_[end].solutions * Matrix(block_, 1, [&](int r, int) { return site[r]; });
    std::copy_n(values[0], block_, site);
  }
}

Matrix BandedFactors::green(std::span<const Index> sites) const {
  const int count = static_cast<int>(sites.size()) * block_;
  const auto orbital = [&](int i) { return sites[i / block_] * block_ + i % block_; };
  Matrix result(count, count);
  std::vector<Number> x(size_);
  for (int c = 0; c < count; ++c) {
    std::ranges::fill(x, 0);
    x[orbital(c)] = 1;
    solve(x);
    for (int r = 0; r < count; ++r) result[r][c] = x[orbital(r)];
  }
  return result;
}

}  // namespace majofast::general
