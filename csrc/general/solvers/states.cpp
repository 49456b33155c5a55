// Wave functions by inverse iteration, with a banded LU factorisation that pivots by rows.
#include <cmath>
#include <limits>

#include "solvers.hpp"

namespace majofast::general {
namespace {

constexpr int kIterations = 5;
// In meV. Closer levels are kept apart by orthogonalising, and so are a level and its negative.
constexpr double kClose = 1e-7;
// In units of the hopping. Off the real axis, levels that rounding cannot part grow alike.
constexpr double kOffAxis = 1e-13;

using State = std::span<Number>;

class BandedFactors {
 public:
  BandedFactors(const Model& model, const Job& job, const Checkpoint& checkpoint)
      : size_(model.chain.sites * model.chain.block),
        reach_(2 * model.chain.block - 1),
        entries_(size_ * (3 * reach_ + 1)),
        pivots_(size_) {
    fill(model, job);
    for (Index k = 0; k < size_; ++k) {
      if (k % 64 == 0) checkpoint();
      const Index rows_end = std::min(size_, k + reach_ + 1);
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
      for (Index r = k + 1; r < rows_end; ++r) {
        Number* row = &at(r, k);
        const Number ratio = row[0] *= top[0];
        if (ratio == 0.0) continue;
        for (Index c = 1; c < used; ++c) row[c] -= ratio * top[c];
      }
    }
  }

  void solve(State x) {
    for (Index k = 0; k < size_; ++k) {
      std::swap(x[k], x[pivots_[k]]);
      for (Index r = k + 1; r < std::min(size_, k + reach_ + 1); ++r) x[r] -= at(r, k) * x[k];
    }
    for (Index k = size_ - 1; k >= 0; --k) {
      Number sum = x[k];
      for (Index c = k + 1; c < std::min(size_, k + 2 * reach_ + 1); ++c) sum -= at(k, c) * x[c];
      x[k] = sum * at(k, k);
    }
  }

 private:
  Number& at(Index r, Index c) { return entries_[r * (3 * reach_ + 1) + reach_ + c - r]; }

  void fill(const Model& model, const Job& job) {
    const Chain& chain = model.chain;
    const Coefficients factors = model.coefficients(job);
    const int n = chain.block;
    for (Index j = 0; j < chain.sites; ++j) {
      const Matrix onsite = model.block(chain.onsite, job, factors, j);
      const Matrix bond = model.block(chain.hopping, job, factors, j);
      const double energy = job.energy + chain.couplings[j] * factors.dressing.real();
      for (int r = 0; r < n; ++r) {
        for (int c = 0; c < n; ++c) {
          at(j * n + r, j * n + c) = onsite[r][c];
          if (j + 1 == chain.sites) continue;
          at(j * n + r, (j + 1) * n + c) = bond[r][c];
          at((j + 1) * n + c, j * n + r) = std::conj(bond[r][c]);
        }
        at(j * n + r, j * n + r) -= Number(energy / chain.unit, kOffAxis);
      }
    }
  }

  Index size_, reach_;
  std::vector<Number> entries_;  // the diagonal ends up inverted
  std::vector<Index> pivots_;
};

Number overlap(State a, State b) {
  Number sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += std::conj(a[i]) * b[i];
  return sum;
}

void normalise(State x) {
  const double scale = 1 / std::sqrt(overlap(x, x).real());
  for (Number& entry : x) entry *= scale;
}

void project_out(State unit, State x) {
  const Number part = overlap(unit, x);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] -= part * unit[i];
}

// The state at minus the energy
std::vector<Number> partner_of(State x, int block) {
  std::vector<Number> partner(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    partner[i] = std::conj(x[i - i % block + (i + block / 2) % block]);
  }
  return partner;
}

// Makes a mix of a state and its partner into one fermion, of two orthonormal Majoranas.
void make_fermion(State x, int block) {
  std::vector<Number> first = partner_of(x, block), second(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) second[i] = x[i] - first[i], first[i] += x[i];
  normalise(first);
  project_out(first, second);
  normalise(second);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = (first[i] + second[i]) * std::sqrt(0.5);
}

}  // namespace

void eigenstates(const Execution& execution, const Model& model, int levels, const double* energies,
                 Number* result) {
  const int block = model.chain.block;
  const Index size = model.chain.sites * block;
  run_tasks(execution, model.curves(), [&](const Checkpoint& checkpoint) {
    return [&](Index curve) {
      const double* own = energies + curve * levels;
      const auto state = [&](int k) { return State(result + (curve * levels + k) * size, size); };
      for (int level = 0; level < levels; ++level) {
        const Job job = model.job(curve, own[level]);
        const State x = state(level);
        if (!(job.energy < model.points[job.point].parent_gap)) {
          std::ranges::fill(x, std::numeric_limits<double>::quiet_NaN());
          continue;
        }
        const std::vector<double> start = start_vector(2 * size, level);
        for (Index i = 0; i < size; ++i) x[i] = {start[2 * i], start[2 * i + 1]};
        BandedFactors factors(model, job, checkpoint);
        for (int iteration = 0; iteration < kIterations; ++iteration) {
          factors.solve(x);
          for (int k = level - 1; k >= 0 && job.energy - own[k] < kClose; --k) {
            project_out(state(k), x);
            if (own[k] > kClose) continue;
            std::vector<Number> partner = partner_of(state(k), block);
            project_out(partner, x);
          }
          job.energy < kClose ? make_fermion(x, block) : normalise(x);
        }
      }
    };
  });
}

}  // namespace majofast::general
