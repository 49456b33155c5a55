// Certified levels along curves. Each point's route depends on its own curve alone, so curves can
// share the lanes in any way and still give the same bits.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "aim.hpp"
#include "lanczos.hpp"
#include "prediction.hpp"

namespace majofast {

// Work in lanes, used or idle, that crossed the wire once.
struct Operations {
  Index counts = 0, precise_counts = 0, factorisations = 0, passes = 0;
};

// One level of one wire, at points that ascend in the field or in the chemical potential.
struct Curve {
  Index wire;
  Points points;
  int level;        // 0 is the lowest
  double* results;  // NaN marks a lowest level that no route could resolve
  Index stride;
};

class LevelSolver {
 public:
  LevelSolver(const Kernels& kernels, const Wires& wires, const Checkpoint& checkpoint)
      : kernels_(kernels), wires_(wires), checkpoint_(checkpoint) {}

  Operations solve(std::span<const Curve> curves);

 private:
  struct Search {
    const Curve* curve;
    const CurveOrder* order;
    int index, waiting;  // on its curve; for neighbours
    Resolution resolution;
    Precision precision;
    double floor;  // of that precision
    Bracket bracket = {};
    double level = 0;  // the result, or the energy at which Lanczos dresses the wire
    int lanczos_runs = 0;
    double certificate = 0;    // the energy at which a count confirms a level from Lanczos
    bool may_be_clear = true;  // of the next level
    Aim aim = {};

    const Point& point() const { return curve->points[index]; }
    double ceiling() const { return resolution.parent_gap; }
  };

  void add(const Curve& curve);
  void start(Search& search);
  void by_counts(Search& search, Precision precision, Guess guess, double upper);
  void by_lanczos(Search& search, double guess);
  void finish(Search& search, double level);

  static double blur(const Search& search, double energy);
  void run_counts(Precision precision);
  void take_count(Search& search, const Count& count);
  void take_certificate(Search& search, const Count& count);
  void run_lanczos();
  void take_ritz_value(Search& search, const RitzValue& ritz);

  const Kernels& kernels_;
  const Wires& wires_;
  const Checkpoint& checkpoint_;
  std::optional<LanczosSolver> lanczos_;
  std::map<int, CurveOrder> orders_;
  std::vector<Search> searches_;
  std::deque<Search*> counting_[kPrecisions], iterating_;
  Operations operations_;
  Index ranged_wire_ = -1;
  std::ranges::minmax_result<double> range_ = {};  // of that wire's potential
};

}  // namespace majofast
