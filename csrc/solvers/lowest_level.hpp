// The lowest level along a curve of fields, by certified shift-invert Lanczos.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "accuracy.hpp"
#include "model.hpp"
#include "tasks.hpp"

namespace majofast {

// Work in lanes, used or idle, that crossed the wire once.
struct Operations {
  Index factorisations = 0, passes = 0, certificates = 0;
  Index bisected = 0;  // points that took the safe route
};

// Memory for the factors of one batch, aligned to cache lines and left uninitialised.
class Scratch {
 public:
  explicit Scratch(Index doubles) : lines_(new Line[doubles / 8 + 1]) {}
  double* data() const { return lines_[0].values; }

 private:
  struct alignas(64) Line {
    double values[8];
  };
  std::unique_ptr<Line[]> lines_;
};

class LowestLevelSolver {
 public:
  LowestLevelSolver(const Kernels& kernels, Index sites, const Checkpoint& checkpoint);

  // `fields` are ascending and in units of T, as are the levels. NaN marks a level that no route
  // could resolve.
  void solve(const Chain& chain, const Accuracy& accuracy, FieldGrid fields, double* levels);

  Operations operations;

 private:
  enum class Stage { kUnseen, kOrthogonal, kShifted, kConverged, kCertified, kStuck };

  struct Point {
    double zeeman, pairing_scale;
    Stage stage = Stage::kUnseen;
    double estimate = 0;
    double shift = 0, margin = 0;
    double lower = 0, upper = kInfinity;  // proved by inertia counts and Ritz values
    int attempts = 0;
  };

  void aim_from_neighbours(Index index, Index stride);
  void aim(Point& point, double level, double margin) const;
  void iterate(std::span<Point* const> lanes, const double* factor);
  void bisect_stuck_points();
  int lanes_of(Stage stage) const {
    return stage == Stage::kOrthogonal ? kernels_.width : kernels_.batch;
  }

  // These work on all points of one stage, and say whether there were any.
  template <class Action>
  bool in_batches(Stage stage, Action action);
  bool attempt(Stage stage);
  bool certify();

  const Kernels& kernels_;
  const Checkpoint& checkpoint_;
  std::vector<double> start_;
  Scratch factors_, vectors_;
  std::unique_ptr<LanczosRun> run_;
  std::vector<Point> points_;
  const Chain* chain_ = nullptr;
  const Accuracy* accuracy_ = nullptr;
};

}  // namespace majofast
