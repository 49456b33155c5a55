// Where to count next in a long wire.
//
// `Bracket` aims with a parabola through determinants. But the other levels multiply these by a
// factor like exp(-slope E²), whose slope grows with the length. So while that factor matters, the
// aim is the root of (level² - E²) exp(a - slope E²). It proves nothing, and so can only cost time.
#pragma once

#include <optional>
#include <vector>

#include "bracket.hpp"

namespace majofast {

class Aim {
 public:
  Aim() = default;
  // `index` is 0 for the lowest level, and `slope` that of a neighbouring point.
  Aim(int index, double slope) : index_(index), slope_(slope) {}

  void record(const Count& count);
  // None where the parabola will do.
  std::optional<double> energy() const { return energy_; }
  double slope() const { return slope_; }

 private:
  struct Sample {
    double square, logarithm, below;  // E², and ln |determinant|
  };

  std::optional<double> root_between(double from, double to, double order) const;
  double slope_between(int first, int second, double root, double order) const;

  int index_ = 0;
  double slope_ = 0, step_ = kInfinity;  // in E², to the latest root
  bool rises_ = false, is_hunting_ = false;
  std::optional<double> energy_;
  std::vector<Sample> samples_;
};

}  // namespace majofast
