// Predicts a level from the fields around it. A shift only steers: a bad one costs time, not truth.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

namespace majofast {

struct Sample {
  double zeeman, level;
};

struct Prediction {
  double level, margin;  // the shift is level - margin
};

// The parabola through a, b and c; or the line through a and b where there is no c.
inline double interpolate(double zeeman, Sample a, Sample b, std::optional<Sample> c) {
  const auto slope = [](Sample from, Sample to) {
    return (to.level - from.level) / (to.zeeman - from.zeeman);
  };
  const double bend = c ? (slope(b, *c) - slope(a, b)) / (c->zeeman - a.zeeman) : 0;
  return a.level + (zeeman - a.zeeman) * (slope(a, b) + (zeeman - b.zeeman) * bend);
}

// The parabolas that lean left and right agree where the curve is smooth, and part at a crossing.
inline Prediction predict(double zeeman, std::optional<Sample> far_left, Sample left, Sample right,
                          std::optional<Sample> far_right) {
  const double from_left = interpolate(zeeman, left, right, far_left);
  const double from_right = interpolate(zeeman, left, right, far_right);
  return {(from_left + from_right) / 2, std::abs(from_left - from_right)};
}

}  // namespace majofast
