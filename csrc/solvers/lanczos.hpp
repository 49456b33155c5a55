// The lowest level by shift-invert Lanczos about zero, on an orthogonal factorisation. It needs no
// guess, and keeps the digits of levels that are too small to square.
#pragma once

#include "bracket.hpp"
#include "model.hpp"
#include "tasks.hpp"

namespace majofast {

struct RitzValue {
  enum Outcome { kRunning, kConverged, kRough, kFailed } outcome;
  Guess guess;  // the true level lies at most `rounding` above it
  double rounding;
};

class LanczosSolver {
 public:
  LanczosSolver(const Kernels& kernels, const Wires& wires, const Checkpoint& checkpoint);

  // One vector of jobs. A level above its floor is left rough, for counts to finish. Returns the
  // number of passes.
  int solve(std::span<const Job> jobs, const double* floors, RitzValue* results);

 private:
  const Kernels& kernels_;
  const Wires& wires_;
  const Checkpoint& checkpoint_;
  std::vector<double> start_;
  Scratch factor_, vectors_;
  LanczosRun run_;
};

}  // namespace majofast
