#include "bracket.hpp"

#include <bit>
#include <cstdint>

namespace majofast {
namespace {

constexpr double kWidening = 4;  // of the steps that look for a missing end

double power_of_two(double exponent) {
  return std::bit_cast<double>(static_cast<std::int64_t>(std::clamp(exponent, -500.0, 500.0) + 1023)
                               << 52);
}

}  // namespace

Bracket::Bracket(int index, Guess guess, double upper, bool is_polynomial)
    : index_(index),
      is_convex_(is_polynomial && index == 0),
      upper_(upper),
      estimate_(std::min(guess.level, upper)),
      step_(guess.margin) {}

double Bracket::probe(double blur) const {
  const double reach = tolerance(estimate_);
  // Once the estimate is right, a count on either side of it ends the search.
  double offset = std::max(reach - std::max(blur, blur_), (1 - kMostBlur) * reach) / 2;
  const bool needs_lower = estimate_ - lower_ > reach, needs_upper = upper_ - estimate_ > reach;
  bool go_below = needs_lower && (!needs_upper || !counts_ || nearest_[0].below > index_);
  if (is_convex_ && counts_ > 1 && needs_lower && needs_upper) {
    // Two counts below the level and one above can end it too, and from much further away.
    go_below = below_upper_ > 0;
    if (below_lower_ == 0)
      offset = std::max(offset, std::min(std::sqrt(step_ * reach) / 6, step_ / 4));
  }
  if (is_convex_ && counts_ == 0 && step_ > reach) offset = std::min(step_ / 2, estimate_ / 4);
  return go_below ? estimate_ - offset : estimate_ + offset;
}

bool Bracket::is_closed() const {
  return std::max(estimate_ - lower_, upper_ - estimate_) <= tolerance(estimate_);
}

void Bracket::record(const Count& count) {
  // Up to its first negative pivot, a count is a Cholesky factorisation, and nothing grows.
  blur_ = count.blur * (index_ > 0 && count.below > 0 ? count.growth : 1);
  if (count.below > index_) {
    if (count.energy + blur_ < upper_)
      upper_ = count.energy + blur_, below_upper_ = static_cast<int>(count.below);
  } else if (count.energy - blur_ > lower_) {
    lower_ = count.energy - blur_, below_lower_ = static_cast<int>(count.below);
  }

  const auto distance = [&](int k) { return std::abs(nearest_[k].energy - count.energy); };
  if (counts_ < 3 || distance(1) < distance(2)) nearest_[2] = nearest_[1];
  nearest_[1] = nearest_[0], nearest_[0] = count;
  ++counts_;
  for (int k = 1; k < std::min(counts_, 3); ++k) {
    const Count& other = nearest_[k];
    squares_[k] = (other.energy - count.energy) * (other.energy + count.energy);
    ratios_[k] = other.mantissa / count.mantissa * power_of_two(other.exponent - count.exponent);
    if (is_convex_) use_convexity(k);
  }

  const double reach = tolerance(count.energy);
  double next = counts_ > 1 && !is_stuck() ? interpolate() : std::nan("");
  // As in Brent's method, interpolation counts only while its steps keep shrinking.
  const bool is_inside = lower_ - reach <= next && next <= upper_ + reach;
  if (is_inside && std::abs(next - count.energy) < older_step_ / 2) {
    older_step_ = counts_ > 2 ? step_ : kInfinity;
  } else {
    next = search();
    older_step_ = kInfinity;
  }
  estimate_ = std::min(std::max(next, lower_), upper_);
  step_ = std::abs(estimate_ - count.energy);
}

// Below the second level the determinant is (level² - E²) times a positive, falling function. So
// the line through two counts below the lowest level has its root below that, and the line through
// one on either side has it above.
void Bracket::use_convexity(int k) {
  const Count &latest = nearest_[0], &other = nearest_[k];
  const double share = 1 / (1 - ratios_[k]),
               root = latest.energy * latest.energy + share * squares_[k];
  const auto error = [](const Count& count) {
    return 2 * count.energy * count.blur * (count.below > 0 ? count.growth : 1);
  };
  const double slack = std::abs(1 - share) * error(latest) + std::abs(share) * error(other) +
                       4 * kEpsilon * latest.energy * latest.energy;
  if (latest.below + other.below == 1 && ratios_[k] < 0) {
    upper_ = std::min(upper_, std::sqrt(root + slack));
  } else if (latest.below + other.below == 0 && -1 < share && share < 2) {
    lower_ = std::max(lower_, std::sqrt(root - slack));
  }
}

// The next estimate when the determinants say nothing: halve the bracket, or look for its end.
double Bracket::search() {
  const Count& count = nearest_[0];
  const double reach = tolerance(count.energy), middle = (lower_ + upper_) / 2;
  const double step = std::max(step_, reach) * (counts_ > 1 ? kWidening : 1);
  if (count.below > index_) {
    return below_lower_ < 0 ? std::max(count.energy - step, middle / kWidening) : middle;
  }
  if (counts_ == 1 && std::min(step_, upper_ - count.energy) <= reach) return estimate_;
  return below_upper_ < 0 ? count.energy + step : middle;
}

// A root of the line or parabola in E² through the nearest determinants; the latest count says
// which. A parabola is right for two levels, however close. NaN if the level is none of them.
double Bracket::interpolate() const {
  const Count& latest = nearest_[0];
  const double side = latest.below > index_ ? -1 : 1;
  const double levels_between = side < 0 ? latest.below - index_ - 1 : index_ - latest.below;
  const bool is_crowded = below_lower_ >= 0 && below_upper_ - below_lower_ > 2;
  if (is_crowded || levels_between > (counts_ > 2 ? 1 : 0)) return std::nan("");

  const auto slope = [&](int k) { return (ratios_[k] - 1) / squares_[k]; };
  const double bend = counts_ > 2 ? (slope(2) - slope(1)) / (squares_[2] - squares_[1]) : 0;
  const double tilt = side * (slope(1) - bend * squares_[1]);
  // 1 + tilt x + bend x² = 0, with x counted towards the level
  const double root = std::sqrt(std::max(tilt * tilt - 4 * bend, 0.0));
  const double x = root > 0 ? 2 / ((levels_between > 0 ? -root : root) - tilt) : -tilt / (2 * bend);
  if (!(x >= 0)) return std::nan("");
  return std::sqrt(std::max(latest.energy * latest.energy + side * x, 0.0));
}

}  // namespace majofast
