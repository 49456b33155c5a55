// How well a level must be known and how well each method can know it, in units of T.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace majofast {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

class Accuracy {
 public:
  // On-site energies are left out of the norm: rounding errors weigh with the wave function, which
  // is small wherever they are large.
  Accuracy(double unit, double largest_zeeman_plus_pairing)
      : absolute_(5e-10 / unit), norm_(4 + 2 * largest_zeeman_plus_pairing) {}

  // Half of what is promised: 1e-9 meV, and 1e-6 of a level below 1e-3 meV.
  double tolerance(double level) const {
    return std::max(std::min(absolute_, 5e-7 * level), 16 * kEpsilon * level);
  }

  // How far rounding can move level² in AᵀA.
  double square_error() const { return 2 * kEpsilon * norm_ * norm_; }

  // The smallest level that AᵀA gives within the tolerance.
  double squaring_floor() const {
    return std::max(square_error() / (2 * absolute_), std::sqrt(square_error() / 1e-6));
  }

  // The same in double-double arithmetic.
  double precise_floor() const { return std::sqrt(square_error() * kEpsilon / 1e-6); }

 private:
  double absolute_, norm_;
};

}  // namespace majofast
