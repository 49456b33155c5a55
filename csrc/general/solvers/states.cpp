// Wave functions by inverse iteration.
#include <cmath>
#include <limits>

#include "banded.hpp"
#include "solvers.hpp"

namespace majofast::general {
namespace {

constexpr int kIterations = 5;
// If a step changes a state by under 3e-7, the error that is left is about the square of that.
constexpr double kSettled = 1 - 1e-13;
// In meV. Closer levels are kept apart by orthogonalising, and so are a level and its negative.
constexpr double kClose = 1e-7;
// In units of the hopping. Off the real axis, levels that rounding cannot part grow alike.
constexpr double kOffAxis = 1e-13;

using State = std::span<Number>;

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
std::vector<Number> partner_of(State x, const Chain& chain) {
  const int block = chain.block;
  std::vector<Number> partner(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    partner[i] = std::conj(x[i - i % block + (i + block / 2) % block]);
    if (chain.is_singlet && static_cast<int>(i % block) < block / 2) partner[i] = -partner[i];
  }
  return partner;
}

// Makes a mix of a state and its partner into one fermion, of two orthonormal Majoranas.
void make_fermion(State x, const Chain& chain) {
  std::vector<Number> first = partner_of(x, chain), second(x.size());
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
  const Boundaries walls = {Boundary(block), Boundary(block)};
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
        const BandedFactors factors(model, job, 0, walls, checkpoint, kOffAxis);
        for (int iteration = 0; iteration < kIterations; ++iteration) {
          std::vector<Number> before(x.begin(), x.end());
          factors.solve(x);
          for (int k = level - 1; k >= 0 && job.energy - own[k] < kClose; --k) {
            project_out(state(k), x);
            if (own[k] > kClose) continue;
            std::vector<Number> partner = partner_of(state(k), model.chain);
            project_out(partner, x);
          }
          job.energy < kClose && !model.chain.is_singlet ? make_fermion(x, model.chain)
                                                         : normalise(x);
          if (square(overlap(before, x)) > kSettled) break;
        }
      }
    };
  });
}

}  // namespace majofast::general
