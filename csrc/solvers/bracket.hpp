// Closes in on one level with counts. Both ends of the bracket are proved, so no level is skipped,
// and a bad guess costs time but not truth.
#pragma once

#include "accuracy.hpp"

namespace majofast {

struct Count {
  double energy;
  double below;               // levels
  double mantissa, exponent;  // of the determinant
  double blur;                // how far rounding may have moved a level, if no pivot was small
  double growth;              // the factor by which small pivots raised that
};

struct Guess {
  double level, margin;
};

class Bracket {
 public:
  Bracket() = default;
  // `index` is 0 for the lowest level. It is known to lie below `upper`. `is_polynomial` says that
  // the determinant is one in E², as without a parent.
  Bracket(int index, Guess guess, double upper, bool is_polynomial);

  // Where to count next, if that count will be blurred by `blur` or more.
  double probe(double blur) const;
  void record(const Count& count);

  // Whether both ends lie within the tolerance of the estimate.
  bool is_closed() const;
  // Whether interpolation has had its chance, and only halving is left.
  bool is_stuck() const { return counts_ > 80; }
  Guess guess() const { return {estimate_, step_}; }
  double upper() const { return upper_; }
  // Of the latest count's statement about this level
  double blur() const { return blur_; }

 private:
  void use_convexity(int k);
  double interpolate() const;
  double search();

  int index_ = 0, counts_ = 0;
  bool is_convex_ = false;
  double lower_ = 0, upper_ = kInfinity, blur_ = 0;
  int below_lower_ = -1, below_upper_ = -1;  // -1 until that end has been counted
  double estimate_ = 0, step_ = 0, older_step_ = kInfinity;
  // The latest count, and the two nearest to it: their E² less its own, and their determinants over
  // its own.
  Count nearest_[3] = {};
  double squares_[3] = {}, ratios_[3] = {};
};

}  // namespace majofast
