#include "factors.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <new>

#include "solvers/memory.hpp"

namespace majofast::wide {
namespace {

constexpr int kPanel = 16;  // orbitals in a block of D
static_assert(kPanel <= kMostInverted);

template <class T>
void copy(View<T> from, View<T> to) {
  for (int c = 0; c < from.columns; ++c) std::copy_n(&from(0, c), from.rows, &to(0, c));
}

// Within a factor of √2
template <class T>
double largest(View<T> a) {
  constexpr int kParts = sizeof(T) / sizeof(double);
  double found[2] = {};
  for (int c = 0; c < a.columns; ++c) {
    const auto* parts = reinterpret_cast<const double*>(&a(0, c));
    for (int k = 0; k < a.rows * kParts; k += kParts) {
      found[0] = std::max(found[0], std::abs(parts[k]));
      found[1] = std::max(found[1], std::abs(parts[k + kParts - 1]));
    }
  }
  return std::max(found[0], found[1]);
}

// c -= sign a b†, on and below the diagonal of c. Some entries above it change too.
template <class T>
void subtract_lower(int sign, View<T> a, View<T> b, View<T> c) {
  if (c.columns <= 40) return multiply(-sign, a, kPlain, b, kAdjoint, 1, c);
  const int half = (c.columns / 2 + 7) / 8 * 8, rest = c.rows - half, inner = a.columns;
  const View<T> upper = b.part(0, 0, half, inner);
  subtract_lower(sign, a.part(0, 0, half, inner), upper, c.part(0, 0, half, half));
  multiply(-sign, a.rows_from(half), kPlain, upper, kAdjoint, 1, c.part(half, 0, rest, half));
  subtract_lower(sign, a.rows_from(half), b.rows_from(half),
                 c.part(half, half, rest, c.columns - half));
}

template <class T>
int pfaffian_sign(View<T> skew) {
  const int size = skew.rows;
  double a[kPanel][kPanel];
  for (int r = 0; r < size; ++r) {
    for (int c = 0; c < size; ++c) a[r][c] = std::real(skew(r, c));
  }
  int sign = 1;
  for (int k = 0; k < size; k += 2) {
    const auto size_of = [](double entry) { return std::abs(entry); };
    const auto partner = std::ranges::max_element(a[k] + k + 1, a[k] + size, {}, size_of) - a[k];
    if (partner != k + 1) {
      std::swap(a[k + 1], a[partner]), sign = -sign;
      for (int r = k; r < size; ++r) std::swap(a[r][k + 1], a[r][partner]);
    }
    if (a[k][k + 1] < 0) sign = -sign;
    for (int r = k + 2; r < size; ++r) {
      const double u = a[k][r] / a[k][k + 1], v = a[k + 1][r] / a[k][k + 1];
      for (int c = k + 2; c < size; ++c) a[r][c] += v * a[k][c] - u * a[k + 1][c];
    }
  }
  return sign;
}

// Notes where each position of a front lies within it.
void number_within(const Front& front, std::vector<int>& local) {
  for (int k = 0; k < front.pivots; ++k) local[front.first + k] = k;
  for (int k = front.pivots; k < front.size(); ++k) local[front.boundary[k - front.pivots]] = k;
}

int last_panel(const Front& front) { return (front.pivots - 1) / kPanel * kPanel; }

}  // namespace

template <class T>
auto Factors<T>::allocate(Index count) -> Memory {
  const std::size_t bytes = (count + 1) * sizeof(T);
  Memory memory(static_cast<T*>(std::malloc(bytes)), &std::free);
  if (!memory) throw std::bad_alloc();
  prefer_huge_pages(memory.get(), bytes);
  return memory;
}

template <class T>
View<T> Factors<T>::columns(int front, int side) const {
  const Front& own = dissection_->fronts[front];
  T* data = memory_.get() + offsets_[front] + Index{side} * own.size() * own.pivots;
  return {data, own.size(), own.pivots, own.size()};
}

template <class T>
Factors<T>::Factors(std::shared_ptr<const Dissection> order, std::span<const Sparse<T>> sides,
                    Options options, T* remainder)
    : dissection_(std::move(order)), sides_(static_cast<int>(sides.size())) {
  const Dissection& dissection = *dissection_;
  const std::vector<Front>& fronts = dissection.fronts;
  Index total = 0;
  for (const Front& front : fronts) {
    offsets_.push_back(options.keeps ? total : 0);
    total = std::max(total, offsets_.back() + Index{sides_} * front.size() * front.pivots);
  }
  memory_ = allocate(total);

  const auto for_each_entry = [&](int side, int position, auto take) {
    const auto& [pattern, entries] = sides[side];
    const int orbital = dissection.orbital_at[position];
    for (int k = pattern.starts[orbital]; k < pattern.starts[orbital + 1]; ++k) {
      const int row = dissection.position_of[pattern.rows[k]];
      if (row >= position) take(row, entries[k]);
    }
    take(position, -options.shift);
  };
  const auto add_to_remainder = [&](int side, int row, int column, T entry) {
    const auto at = [&](Index r, Index c) -> T& {
      r -= dissection.eliminated, c -= dissection.eliminated;
      return remainder[3 * dissection.block * r + c -
                       (r / dissection.block - 1) * dissection.block];
    };
    if (side == 0) at(row, column) += entry;
    if (side == sides_ - 1 && row != column)
      at(column, row) += options.is_skew ? -entry : conjugate(entry);
  };

  std::vector<Memory> pending;  // each front, until its parent has taken over its boundary
  const auto work_of = [&](int number, int side) {
    const int size = fronts[number].size();
    return View<T>{pending[number].get() + Index{side} * size * size, size, size, size};
  };
  const auto hand_over = [&](int number, auto take_column) {
    const Front& front = fronts[number];
    for (int side = 0; side < sides_; ++side) {
      for (int c = front.pivots; c < front.size(); ++c) {
        take_column(side, c - front.pivots, &work_of(number, side)(front.pivots, c));
      }
    }
    pending[number].reset();
  };

  std::vector<int> local(dissection.orbital_at.size()), places;
  for (int number = 0; number < std::ssize(fronts); ++number) {
    const Front& front = fronts[number];
    const Index count = Index{sides_} * front.size() * front.size();
    std::fill_n(pending.emplace_back(allocate(count)).get(), count, T{});
    const View<T> work[] = {work_of(number, 0), work_of(number, sides_ - 1)};
    number_within(front, local);
    for (int side = 0; side < sides_; ++side) {
      for (int c = 0; c < front.pivots; ++c) {
        for_each_entry(side, front.first + c,
                       [&](int row, T entry) { work[side](local[row], c) += entry; });
      }
    }
    for (const int child : front.children) {
      places.clear();
      for (const int position : fronts[child].boundary) places.push_back(local[position]);
      hand_over(child, [&](int side, int c, const T* from) {
        T* to = &work[side](0, places[c]);
        for (std::size_t r = c; r < places.size(); ++r) to[places[r]] += from[r];
      });
    }
    if (!eliminate(number, {work, work + sides_}, options.is_skew)) {
      growth = std::numeric_limits<double>::infinity();
      return;
    }
    if (!std::ranges::binary_search(dissection.roots, number)) continue;
    hand_over(number, [&](int side, int c, const T* from) {
      for (std::size_t r = c; r < front.boundary.size(); ++r) {
        add_to_remainder(side, front.boundary[r], front.boundary[c], from[r]);
      }
    });
  }
  for (int side = 0; side < sides_; ++side) {
    for (int c = dissection.eliminated; c < std::ssize(local); ++c) {
      for_each_entry(side, c, [&](int row, T entry) { add_to_remainder(side, row, c, entry); });
    }
  }
  is_whole_ = options.keeps;
}

template <class T>
bool Factors<T>::eliminate(int front, std::span<const View<T>> work, bool is_skew) {
  const int sign = is_skew ? -1 : 1;
  const int size = work[0].rows, pivots = dissection_->fronts[front].pivots;
  for (int k = 0; k < pivots; k += kPanel) {
    const int width = std::min(kPanel, pivots - k), next = k + width, below = size - next;
    const View<T> inverse = columns(front, 0).part(k, k, width, width);
    for (int c = 0; c < width; ++c) {
      for (int r = c; r < width; ++r) {
        inverse(c, r) = T(sign) * conjugate(work.back()(k + r, k + c));
        inverse(r, c) = work[0](k + r, k + c);
      }
      if (is_skew) inverse(c, c) = 0;
    }
    if (is_skew) parity *= pfaffian_sign(inverse);
    const int found = sides_ == 1 && !is_skew ? invert_hermitian(inverse) : invert(inverse);
    if (found < 0 || !std::isfinite(std::abs(inverse(0, 0)))) return false;
    negatives += found;
    growth = std::max(growth, largest(inverse));
    for (int side = 0; side < sides_; ++side) {
      const View<T> factor = columns(front, side).part(next, k, below, width);
      const View<T> entries = work[side].part(next, k, below, width);
      multiply(1, entries, kPlain, inverse, side ? kAdjoint : kPlain, 0, factor);
      growth = std::max(growth, largest(factor) * largest(entries));
      subtract_lower(sign, factor, work[sides_ - 1 - side].part(next, k, pivots - next, width),
                     work[side].part(next, next, below, pivots - next));
    }
  }
  for (int side = 0, rest = size - pivots; side < sides_; ++side) {
    subtract_lower(sign, columns(front, side).rows_from(pivots),
                   work[sides_ - 1 - side].part(pivots, 0, rest, pivots),
                   work[side].part(pivots, pivots, rest, rest));
  }
  return true;
}

template <class T>
void Factors<T>::solve(View<T> x, bool from_kept) const {
  const std::vector<Front>& fronts = dissection_->fronts;
  std::vector<T> room, spare(kPanel * x.columns);
  // Runs `step` on a dense copy of the front's rows, and writes back so many of them.
  const auto on_front = [&](const Front& front, int written, auto step) {
    room.resize(std::max(room.size(), std::size_t(front.size()) * x.columns));
    const View<T> own = {room.data(), front.size(), x.columns, front.size()};
    const auto for_each_row = [&](int rows, auto take) {
      const int* orbital_at = dissection_->orbital_at.data();
      for (int c = 0; c < x.columns; ++c) {
        for (int r = 0; r < front.pivots; ++r) take(own(r, c), x(orbital_at[front.first + r], c));
        for (int r = front.pivots; r < rows; ++r) {
          take(own(r, c), x(orbital_at[front.boundary[r - front.pivots]], c));
        }
      }
    };
    for_each_row(front.size(), [](T& inside, T outside) { inside = outside; });
    step(own);
    for_each_row(written, [](T inside, T& outside) { outside = inside; });
  };

  for (int number = 0; number < std::ssize(fronts) && !from_kept; ++number) {
    const View<T> lower = columns(number, 0);
    on_front(fronts[number], lower.rows, [&](View<T> own) {
      for (int k = 0; k < lower.columns; k += kPanel) {
        const int width = std::min(kPanel, lower.columns - k), next = k + width;
        const View<T> before = {spare.data(), width, x.columns, width};
        const View<T> here = own.part(k, 0, width, x.columns);
        copy(here, before);
        multiply(1, lower.part(k, k, width, width), kPlain, before, kPlain, 0, here);
        multiply(-1, lower.part(next, k, lower.rows - next, width), kPlain, before, kPlain, 1,
                 own.rows_from(next));
      }
    });
  }
  for (int number = static_cast<int>(fronts.size()) - 1; number >= 0; --number) {
    const View<T> upper = columns(number, sides_ - 1);
    on_front(fronts[number], upper.columns, [&](View<T> own) {
      for (int k = last_panel(fronts[number]); k >= 0; k -= kPanel) {
        const int width = std::min(kPanel, upper.columns - k), next = k + width;
        multiply(-1, upper.part(next, k, upper.rows - next, width), kAdjoint, own.rows_from(next),
                 kPlain, 1, own.part(k, 0, width, x.columns));
      }
    });
  }
}

// From the last front to the first, each extends the inverse from its boundary to its pivots.
template <class T>
void Factors<T>::inverse_diagonal(T* result) const {
  const std::vector<Front>& fronts = dissection_->fronts;
  std::vector<std::vector<T>> pending(fronts.size());
  const auto inverse_on = [&](int number) {
    const int size = fronts[number].size();
    pending[number].resize(Index{size} * size);
    return View<T>{pending[number].data(), size, size, size};
  };
  std::vector<int> local(dissection_->orbital_at.size());
  for (int number = static_cast<int>(fronts.size()) - 1; number >= 0; --number) {
    const Front& front = fronts[number];
    const View<T> g = inverse_on(number);
    for (int k = last_panel(front); k >= 0; k -= kPanel) {
      const int width = std::min(kPanel, front.pivots - k), next = k + width, rest = g.rows - next;
      const View<T> lower = columns(number, 0).part(next, k, rest, width);
      const View<T> upper = columns(number, sides_ - 1).part(next, k, rest, width);
      const View<T> later = g.part(next, next, rest, rest), below = g.part(next, k, rest, width);
      multiply(-1, later, kPlain, lower, kPlain, 0, below);
      multiply(-1, upper, kAdjoint, later, kPlain, 0, g.part(k, next, width, rest));
      copy(columns(number, 0).part(k, k, width, width), g.part(k, k, width, width));
      multiply(-1, upper, kAdjoint, below, kPlain, 1, g.part(k, k, width, width));
    }
    for (int k = 0; k < front.pivots; ++k)
      result[dissection_->orbital_at[front.first + k]] = g(k, k);
    number_within(front, local);
    for (const int child : front.children) {
      const auto& [first, pivots, boundary, children] = fronts[child];
      const View<T> own = inverse_on(child);
      for (int c = pivots; c < own.rows; ++c) {
        const T* from = &g(0, local[boundary[c - pivots]]);
        for (int r = pivots; r < own.rows; ++r) own(r, c) = from[local[boundary[r - pivots]]];
      }
    }
    pending[number] = std::vector<T>();
  }
}

template class Factors<double>;
template class Factors<Complex>;

}  // namespace majofast::wide
