#include "closed_wire.hpp"

#include <mutex>
#include <numbers>

#include "vectors.hpp"

namespace majofast {
namespace {

// Blocks of a curve are solved apart. They never depend on the threads, so neither do the results.
constexpr Index kPointsPerBlock = 128;
// Enough to keep the lanes full while some points wait for their neighbours.
constexpr Index kPointsPerTask = 1024;

template <class Result>
void from_transfer(const Execution& execution, const Wires& wires, Points points, bool with_radii,
                   double* results, Result result) {
  for_each_run(execution, {wires, points}, execution.kernels.width, [&](const Checkpoint&) {
    return [&](std::span<const Job> jobs, Index first) {
      Transfer transfer;
      execution.kernels.transfer(wires.chain(), wires.lanes(jobs), with_radii, transfer);
      for (Index lane = 0; lane < std::ssize(jobs); ++lane)
        results[first + lane] = result(transfer, lane);
    };
  });
}

}  // namespace

Operations lowest_levels(const Execution& execution, const Wires& wires, Points points,
                         Index curve_length, int levels, double* result) {
  const Index size = std::ssize(points);
  if (size == 0 || wires.count() == 0) return {};
  const Index per_curve = (curve_length + kPointsPerBlock - 1) / kPointsPerBlock;
  const Index blocks = wires.count() * (size / curve_length) * per_curve * levels;
  const auto block = [&](Index number) -> Curve {
    const int level = static_cast<int>(number % levels);
    const Index curve = number / levels / per_curve, part = number / levels % per_curve;
    const Index begin = curve * curve_length + part * curve_length / per_curve;
    const Index end = curve * curve_length + (part + 1) * curve_length / per_curve;
    return {begin / size, points.subspan(begin % size, end - begin), level,
            result + begin * levels + level, levels};
  };

  // Within a round, the threads take blocks in turn: the cost changes slowly along a curve.
  const Index threads = std::min<Index>(execution.threads, blocks);
  const Index per_round = threads * std::max<Index>(kPointsPerTask * per_curve / curve_length, 1);
  Operations total;
  std::mutex total_mutex;
  const Index rounds = (blocks + per_round - 1) / per_round;
  run_tasks(execution, rounds * threads, [&](const Checkpoint& checkpoint) {
    return [&, solver = std::make_shared<LevelSolver>(execution.kernels, wires, checkpoint)](
               Index task) {
      const Index begin = task / threads * per_round, end = std::min(begin + per_round, blocks);
      std::vector<Curve> curves;
      for (Index number = begin + task % threads; number < end; number += threads) {
        curves.push_back(block(number));
      }
      const Operations done = solver->solve(curves);
      const std::lock_guard lock(total_mutex);
      total.counts += done.counts;
      total.precise_counts += done.precise_counts;
      total.factorisations += done.factorisations;
      total.passes += done.passes;
    };
  });

  // Degenerate levels must still ascend.
  for (Index i = 0; i < wires.count() * size * levels; ++i) {
    if (i % levels > 0) result[i] = std::max(result[i], result[i - 1]);
  }
  return total;
}

void fermion_parity(const Execution& execution, const Wires& wires, Points points, double* result) {
  for_each_run(execution, {wires, points}, execution.kernels.width, [&](const Checkpoint&) {
    return [&](std::span<const Job> jobs, Index first) {
      double sign[kMaxWidth];
      execution.kernels.parity(wires.chain(), wires.lanes(jobs), sign);
      std::copy_n(sign, jobs.size(), result + first);
    };
  });
}

// With e_k the traces of M's compounds, the two rings' determinants are 2 + e₂ ∓ (e₁ + e₃).
void ring_invariant(const Execution& execution, const Wires& wires, Points points, double* result) {
  from_transfer(execution, wires, points, false, result, [](const Transfer& ring, Index lane) {
    const double largest =
        std::max({ring.exponent[0][lane], ring.exponent[1][lane], ring.exponent[2][lane]});
    const auto trace = [&](int k) {
      return ring.mantissa[k][lane] * std::exp2(ring.exponent[k][lane] - largest);
    };
    return std::abs(trace(0) + trace(2)) > std::abs(trace(1) + std::exp2(1 - largest)) ? -1 : 1;
  });
}

// The radius of compound k is the product of M's k largest eigenvalues, and that of all four is 1.
void slowest_decay(const Execution& execution, const Wires& wires, Points points, double* result) {
  from_transfer(execution, wires, points, true, result, [&](const Transfer& ring, Index lane) {
    const double one = ring.log_radius[0][lane], two = ring.log_radius[1][lane],
                 three = ring.log_radius[2][lane];
    const double slowest = std::min({one, std::abs(two - one), std::abs(three - two), three});
    return slowest * std::numbers::ln2 / static_cast<double>(wires.sites());
  });
}

}  // namespace majofast
