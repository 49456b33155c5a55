#include "aim.hpp"

#include <numbers>

namespace majofast {
namespace {

// The parabola takes over once the factor changes by less than e to this power.
constexpr double kGentle = 0.3;
// No step exceeds the spread of the nearest counts by more than this factor.
constexpr double kLongestStep = 3;

}  // namespace

void Aim::record(const Count& count) {
  const double here = count.energy * count.energy;
  const double logarithm = std::log(std::abs(count.mantissa)) + std::numbers::ln2 * count.exponent;
  const bool rises = count.below <= index_;
  is_hunting_ &= rises == rises_, rises_ = rises;
  samples_.push_back({here, logarithm, count.below});
  energy_.reset();
  if (samples_.size() < 2) return;

  const auto index = static_cast<double>(index_);
  Sample lower = {0, 0, index}, upper = {kInfinity, 0, index + 1};
  for (const Sample& sample : samples_) {
    if (sample.below <= index && sample.square > lower.square) lower = sample;
    if (sample.below > index && sample.square < upper.square) upper = sample;
  }
  // Only counts with no other level between them and the bracket fit the formula.
  const auto is_apart = [&](const Sample& sample) {
    return sample.below != lower.below && sample.below != upper.below;
  };
  std::ranges::sort(samples_, {}, [&](const Sample& sample) {
    return std::pair(is_apart(sample), std::abs(sample.square - here));
  });
  const bool has_three = samples_.size() > 2 && !is_apart(samples_[2]);
  const double spread = std::abs(samples_[1 + has_three].square - here);
  // Most searches end before they need a slope of their own.
  if (samples_.size() < 4 && std::abs(slope_) * spread < kGentle) return;

  const double room = rises ? upper.square - here : here - lower.square;
  if (!(room > 0 && spread > 0)) return;
  const double side = rises ? 1 : -1, reach = std::min(room, kLongestStep * spread);
  const double order = upper.below - lower.below;
  const bool fits = has_three && order < 3;
  const auto root = fits ? root_between(here, here + side * reach, order) : std::nullopt;
  const double distance = root ? std::abs(*root - here) : kInfinity;
  // Roots count while their steps keep shrinking. Then steps widen, until one passes the level.
  is_hunting_ |= root && distance > step_ / 2;
  const bool is_taken = root && !is_hunting_;
  const double next = is_taken ? *root : here + side * std::min(room / 2, reach);
  step_ = is_taken ? distance : kInfinity;
  if (fits) slope_ = slope_between(0, 2, root.value_or(next), order);
  const bool is_found = std::min(distance, room / 2) < 2 * count.energy * tolerance(count.energy);
  if (std::abs(slope_) * spread > kGentle && !is_found) energy_ = std::sqrt(next);
}

// The level² at which the three nearest counts agree on the slope
std::optional<double> Aim::root_between(double from, double to, double order) const {
  const auto place = [&](double odds) { return from + (to - from) / (1 + 1 / odds); };
  const auto sign = [&](double odds) {
    return slope_between(0, 1, place(odds), order) > slope_between(0, 2, place(odds), order);
  };
  double low = 1e-9, high = 1e7;
  const bool at_low = sign(low);
  if (at_low == sign(high)) return {};
  for (int step = 0; step < 18; ++step) {
    const double middle = std::sqrt(low * high);
    (sign(middle) == at_low ? low : high) = middle;
  }
  return place(low);
}

double Aim::slope_between(int first, int second, double root, double order) const {
  const Sample &a = samples_[first], &b = samples_[second];
  const double own = order * std::log(std::abs((a.square - root) / (b.square - root)));
  return (a.logarithm - b.logarithm - own) / (b.square - a.square);
}

}  // namespace majofast
