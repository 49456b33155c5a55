// The order in which a curve's points are solved, and each one's prediction from earlier ones.
#pragma once

#include <span>
#include <vector>

#include "bracket.hpp"

namespace majofast {

// Evenly spread anchors come first. Each midpoint then leans on the coarser points around it.
struct CurveOrder {
  explicit CurveOrder(int points);

  std::vector<std::vector<int>> neighbours;  // ascending; none for an anchor
  std::vector<std::vector<int>> dependants;
};

struct Sample {
  double position, level;
};

constexpr int kNeighboursPerSide = 4;

// `samples` ascend and lie on both sides of `position`.
Guess predict(double position, std::span<const Sample> samples);

}  // namespace majofast
