#include "states.hpp"

#include <cmath>

#include "vectors.hpp"

namespace majofast {
namespace {

constexpr int kIterations = 2;  // each gains the level's error over the level spacing
// Levels this close, in meV, have their states made orthogonal. With a parent that is right only
// for equal ones.
constexpr double kClose = 1e-3, kEqual = 2e-9;

// (v, u) on every site, in the sites' own frames.
using State = std::vector<double>;

double half_product(const State& a, const State& b, std::size_t half, const double* scales) {
  double sum = 0;
  for (std::size_t i = 2 * half; i < a.size(); i += 4) {
    sum += scales[i / 4] * (a[i] * b[i] + a[i + 1] * b[i + 1]);
  }
  return sum;
}

void orthonormalise(State& state, const std::vector<State>& earlier, const double* scales) {
  for (const std::size_t half : {0, 1}) {
    for (int repeat = 0; repeat < 2; ++repeat) {
      for (const State& other : earlier) {
        const double overlap = half_product(state, other, half, scales);
        for (std::size_t i = 2 * half; i < state.size(); i += 4) {
          state[i] -= overlap * other[i], state[i + 1] -= overlap * other[i + 1];
        }
      }
    }
    const double scale = 1 / std::sqrt(half_product(state, state, half, scales));
    for (std::size_t i = 2 * half; i < state.size(); i += 4)
      state[i] *= scale, state[i + 1] *= scale;
  }
}

// The factors on the unit halves v and u that make them a normalised state at +E: they weigh the
// same in Z, and uᵀ A v is positive.
std::pair<double, double> mixture(const Wires& wires, const Job& job, const State& state) {
  const Point& point = *job.point;
  const Material& material = wires.material(point);
  const double share = job.energy / point.parent_gap, unit = material.unit;
  const double pairing_scale = point.pairing_scale * wires.pairing_weight(point) * unit /
                               std::sqrt((1 - share) * (1 + share));
  const double dressing = pairing_scale / point.parent_gap;
  const auto potential = wires.potential(job.wire);
  double level = 0, v_weight = 1, u_weight = 1;
  for (Index j = 0; j < wires.sites(); ++j) {
    const double scale = material.scales[j], pairing = scale * wires.chain().pairing[j];
    const double cos = material.helix[2 * j], sin = material.helix[2 * j + 1];
    const double *v = &state[4 * j], *u = v + 2;
    level +=
        scale * (point.onsite + potential[j]) * (u[0] * v[0] + u[1] * v[1]) +
        point.zeeman * (sin * (u[0] * v[0] - u[1] * v[1]) + cos * (u[0] * v[1] + u[1] * v[0])) +
        pairing * pairing_scale * (u[0] * v[1] - u[1] * v[0]);
    if (j > 0) level -= unit * (u[0] * v[-4] + u[1] * v[-3] + u[-4] * v[0] + u[-3] * v[1]);
    v_weight += dressing * std::abs(pairing) * (v[0] * v[0] + v[1] * v[1]);
    u_weight += dressing * std::abs(pairing) * (u[0] * u[0] + u[1] * u[1]);
  }
  const double total = (v_weight + u_weight) / 2;
  return {std::sqrt(u_weight / total), std::copysign(std::sqrt(v_weight / total), level)};
}

// The electron is (v + u) / 2 and the hole iσy (v - u) / 2.
void write_state(const Wires& wires, const Job& job, const State& state, double* wavefunction,
                 double* weights) {
  const Index sites = wires.sites();
  const auto [of_v, of_u] = mixture(wires, job, state);
  const double* scales = wires.material(*job.point).scales;
  Angle frame;
  for (Index j = 0; j < sites; frame = turned(frame, wires.bond(*job.point, j++).turn)) {
    const double *v = &state[4 * j], *u = v + 2;
    const double parts[] = {of_v * v[0] + of_u * u[0], of_v * v[1] + of_u * u[1],
                            of_v * v[1] - of_u * u[1], of_u * u[0] - of_v * v[0]};
    const double half = std::sqrt(scales[j]) / 2, cos = half * frame.cos, sin = half * frame.sin;
    for (const int k : {0, 2}) {
      wavefunction[4 * j + k] = cos * parts[k] - sin * parts[k + 1];
      wavefunction[4 * j + k + 1] = cos * parts[k + 1] + sin * parts[k];
    }
    weights[j] = scales[j] * (v[0] * v[0] + v[1] * v[1]);
    weights[sites + j] = scales[j] * (u[0] * u[0] + u[1] * u[1]);
  }
}

class StateSolver {
 public:
  StateSolver(const Kernels& kernels, const Wires& wires, const Checkpoint& checkpoint)
      : kernels_(kernels),
        wires_(wires),
        checkpoint_(checkpoint),
        order_(4 * wires.sites()),
        lanes_(order_ * kernels.width),
        band_(wires.sites() * kBandEntries * kernels.width) {}

  // The states of one level for a vector of jobs. `close` holds each job's earlier states that the
  // new one must be orthogonal to, and gains it.
  void solve(std::span<const Job> jobs, int level, std::vector<State>* close) {
    const int width = kernels_.width;
    const State start = start_vector(order_, level);
    for (Index i = 0; i < order_; ++i) std::fill_n(lanes_.data() + i * width, width, start[i]);
    const Lanes lanes = wires_.lanes(jobs);
    for (int iteration = 1; iteration <= kIterations; ++iteration) {
      checkpoint_();
      kernels_.iterate_inverse(wires_.chain(), lanes, lanes_.data(), band_.data());
      for (std::size_t lane = 0; lane < jobs.size(); ++lane) {
        if (iteration < kIterations && close[lane].empty()) continue;
        State state(order_);
        for (Index i = 0; i < order_; ++i) state[i] = lanes_.data()[i * width + lane];
        orthonormalise(state, close[lane], wires_.material(*jobs[lane].point).scales);
        if (iteration == kIterations) {
          close[lane].push_back(std::move(state));
        } else {
          for (Index i = 0; i < order_; ++i) lanes_.data()[i * width + lane] = state[i];
        }
      }
    }
  }

 private:
  const Kernels& kernels_;
  const Wires& wires_;
  const Checkpoint& checkpoint_;
  Index order_;
  Scratch lanes_, band_;
};

}  // namespace

void eigenstates(const Execution& execution, const Wires& wires, Points points, int count,
                 const double* levels, double* wavefunctions, double* weights) {
  const Index sites = wires.sites();
  const double reach = wires.chain().has_parent ? kEqual : kClose;
  for_each_run(execution, {wires, points}, execution.kernels.width,
               [&](const Checkpoint& checkpoint) {
                 return [&, solver = StateSolver(execution.kernels, wires, checkpoint)](
                            std::span<const Job> given, Index first) mutable {
                   std::vector<Job> jobs(given.begin(), given.end());
                   std::vector<State> close[kMaxWidth];
                   for (int level = 0; level < count; ++level) {
                     for (Index lane = 0; lane < std::ssize(jobs); ++lane) {
                       const double energy = levels[(first + lane) * count + level];
                       if (energy - jobs[lane].energy > reach) close[lane].clear();
                       jobs[lane].energy = energy;
                     }
                     solver.solve(jobs, level, close);
                     for (Index lane = 0; lane < std::ssize(jobs); ++lane) {
                       const Index state = (first + lane) * count + level;
                       write_state(wires, jobs[lane], close[lane].back(),
                                   wavefunctions + 4 * sites * state, weights + 2 * sites * state);
                     }
                   }
                 };
               });
}

}  // namespace majofast
