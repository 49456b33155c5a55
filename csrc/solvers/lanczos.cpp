#include "lanczos.hpp"

namespace majofast {
namespace {

// After these, counts are cheaper than more passes. This steers the work and never the result.
constexpr int kPassesForAGuess = 8;

}  // namespace

LanczosSolver::LanczosSolver(const Kernels& kernels, const Wires& wires,
                             const Checkpoint& checkpoint)
    : kernels_(kernels),
      wires_(wires),
      checkpoint_(checkpoint),
      start_(start_vector(2 * wires.sites())),
      factor_(wires.sites() * kFactorEntries * kernels.width),
      vectors_(wires.sites() * kVectorEntries * kernels.width) {
  run_.factor = factor_.data();
  run_.start = start_.data();
  run_.vectors = vectors_.data();
}

int LanczosSolver::solve(std::span<const Job> jobs, const Demand* demands, RitzValue* results) {
  const Lanes lanes = wires_.lanes(jobs);
  std::fill_n(results, jobs.size(), RitzValue{RitzValue::kRunning, {kInfinity, kInfinity}, 0});
  double weakest[kMaxWidth];  // coupling that a vector was divided by, relative to the Ritz value
  std::fill_n(weakest, kMaxWidth, 0.1);
  run_.passes = 0;

  for (std::size_t running = jobs.size(); running > 0;) {
    if (run_.passes % 8 == 7) checkpoint_();
    kernels_.lanczos_pass(wires_.chain(), lanes, run_);
    for (std::size_t lane = 0; lane < jobs.size(); ++lane) {
      auto& [outcome, guess, rounding] = results[lane];
      if (outcome != RitzValue::kRunning) continue;
      const bool overflowed = !(run_.couplings[run_.passes - 1][lane] < kInfinity);
      const double level =
          overflowed ? 0 : wires_.material(*jobs[lane].point).unit / run_.ritz[lane];
      const double residual = run_.residual[lane], gain = guess.level - level;
      guess = {level, std::min(gain, residual * level)};
      rounding = 8 * kEpsilon * level / weakest[lane];
      weakest[lane] =
          std::min(weakest[lane], run_.couplings[run_.passes - 1][lane] / run_.ritz[lane]);

      // Only a small residual shows that no close pair is unresolved, where counts are too coarse.
      if (overflowed || residual * level <= tolerance(level) / 10) {
        outcome = RitzValue::kConverged, guess.margin = 0;
      } else if (level > demands[lane].countable &&
                 residual * residual * level <= kClearance * tolerance(level) / 4) {
        outcome = RitzValue::kConvergedIfClear,
        guess.margin = std::min(guess.margin, tolerance(level));
      } else if (run_.passes == kMaxPasses || std::isnan(level)) {
        outcome = RitzValue::kFailed;
      } else if (level - guess.margin > demands[lane].floor &&
                 (run_.passes >= kPassesForAGuess || gain < tolerance(level))) {
        outcome = RitzValue::kRough;
      } else {
        continue;
      }
      --running;
    }
  }
  return run_.passes;
}

}  // namespace majofast
