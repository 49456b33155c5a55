// The lowest level by shift-invert Lanczos about zero, on an orthogonal factorisation. It needs no
// guess, and keeps the digits of levels that are too small to square.
#pragma once

#include "bracket.hpp"
#include "model.hpp"
#include "tasks.hpp"

namespace majofast {

// By Temple's inequality, a Ritz value errs by its squared residual over the distance to the next
// level. If that lies this much higher, half as many passes will do.
constexpr double kClearance = 0.02;

// What a lane's level is wanted for. Above `floor` it is left rough, for counts to finish. Above
// `countable`, a count can show that it has the clearance.
struct Demand {
  double floor, countable;
};

struct RitzValue {
  enum Outcome { kRunning, kConverged, kConvergedIfClear, kRough, kFailed } outcome;
  Guess guess;  // the true level lies at most `rounding` above it
  double rounding;
};

class LanczosSolver {
 public:
  LanczosSolver(const Kernels& kernels, const Wires& wires, const Checkpoint& checkpoint);

  // One vector of jobs. Returns the number of passes.
  int solve(std::span<const Job> jobs, const Demand* demands, RitzValue* results);

 private:
  const Kernels& kernels_;
  const Wires& wires_;
  const Checkpoint& checkpoint_;
  std::vector<double> start_;
  Scratch factor_, vectors_;
  LanczosRun run_;
};

}  // namespace majofast
