// Any level by bisection on the inertia count: slow, but it cannot skip one or fail to converge.
#pragma once

#include <vector>

#include "accuracy.hpp"
#include "tasks.hpp"

namespace majofast {

struct Bracket {
  double zeeman, pairing_scale;
  int level;            // 0 is the lowest
  double lower, upper;  // a guess to start from; it need not hold

  double middle() const { return (lower + upper) / 2; }
};

// Narrows each bracket to the tolerance, or until it lies below the precise floor. Double precision
// steers, and both ends are then proved in double-double.
void bisect(const Kernels& kernels, const Chain& chain, const Accuracy& accuracy,
            const Checkpoint& checkpoint, std::vector<Bracket>& brackets);

}  // namespace majofast
