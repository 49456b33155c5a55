#include "lowest_level.hpp"

#include <cstdint>

#include "bisection.hpp"
#include "shifts.hpp"

namespace majofast {
namespace {

// These steer the work and never the result. They minimise it over the paper's range.
constexpr int kPassesPerShift = 16;  // after these, a closer shift is cheaper than more passes
constexpr double kMarginFactor = 4;  // a wasted factorisation costs more than a looser shift
constexpr double kRetreat = 8;       // by how much the margin grows when a shift overshoots
constexpr int kMaxAttempts = 24;

// Fixed pseudo-random numbers: a start with a symmetry could miss the lowest state for good.
std::vector<double> start_vector(Index sites) {
  std::vector<double> start(2 * sites);
  std::uint64_t state = 1;
  double squares = 0;
  for (double& entry : start) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    entry = static_cast<double>(static_cast<std::int64_t>(state)) * 0x1p-63;
    squares += entry * entry;
  }
  const double scale = 1 / std::sqrt(squares);
  for (double& entry : start) entry *= scale;
  return start;
}

double level_from(double shift, double inverse_norm) {
  const double distance = 1 / inverse_norm;
  return shift > 0 ? std::sqrt(shift * shift + distance * distance) : distance;
}

}  // namespace

LowestLevelSolver::LowestLevelSolver(const Kernels& kernels, Index sites,
                                     const Checkpoint& checkpoint)
    : kernels_(kernels),
      checkpoint_(checkpoint),
      start_(start_vector(sites)),
      factors_(sites * kFactorEntries * kernels.batch),
      vectors_(sites * kVectorEntries * kernels.width),
      run_(new LanczosRun) {
  run_->sites = sites;
  run_->start = start_.data();
  run_->vectors = vectors_.data();
}

void LowestLevelSolver::solve(const Chain& chain, const Accuracy& accuracy, FieldGrid fields,
                              double* levels) {
  chain_ = &chain;
  accuracy_ = &accuracy;
  points_.clear();
  for (Index i = 0; i < fields.count; ++i) {
    points_.push_back({fields.zeeman[i], fields.pairing_scale[i]});
  }

  // One batch of evenly spread fields starts from nothing. Midpoints then lean on their neighbours.
  Index stride = 1;
  while (stride * kernels_.batch < fields.count) stride *= 2;
  for (Index i = 0; i < fields.count; i += stride) points_[i].stage = Stage::kOrthogonal;
  for (;;) {
    attempt(Stage::kShifted);
    attempt(Stage::kOrthogonal);
    if ((stride /= 2) == 0) break;
    for (Index i = stride; i < fields.count; i += 2 * stride) aim_from_neighbours(i, stride);
  }
  do {
    while (attempt(Stage::kShifted) || attempt(Stage::kOrthogonal)) {
    }
  } while (certify());
  bisect_stuck_points();

  for (Index i = 0; i < fields.count; ++i) levels[i] = points_[i].estimate;
}

void LowestLevelSolver::aim_from_neighbours(Index index, Index stride) {
  const auto sample = [&](Index steps) -> std::optional<Sample> {
    const Index i = index + steps * stride;
    if (i < 0 || i >= std::ssize(points_)) return std::nullopt;
    return Sample{points_[i].zeeman, points_[i].estimate};
  };
  Point& point = points_[index];
  const Sample left = *sample(-1);
  Prediction guess = {left.level, point.zeeman - left.zeeman};  // as |dE/dVz| <= 1
  if (const auto right = sample(1)) {
    guess = predict(point.zeeman, sample(-3), left, *right, sample(3));
  } else if (const auto before = sample(-3)) {
    guess = predict(point.zeeman, sample(-5), *before, left, std::nullopt);
  }
  const double sure = left.level - (point.zeeman - left.zeeman);
  aim(point, guess.level, std::min(kMarginFactor * guess.margin, std::abs(guess.level - sure)));
}

void LowestLevelSolver::aim(Point& point, double level, double margin) const {
  point.estimate = std::max(level, 0.0);
  point.margin = std::max(margin, 100 * accuracy_->tolerance(point.estimate));
  point.shift = std::max(point.lower, level - point.margin);
  point.stage = level > accuracy_->squaring_floor() ? Stage::kShifted : Stage::kOrthogonal;
  if (++point.attempts > kMaxAttempts) point.stage = Stage::kStuck;
}

template <class Action>
bool LowestLevelSolver::in_batches(Stage stage, Action action) {
  std::vector<Point*> chosen;
  for (Point& point : points_) {
    if (point.stage == stage) chosen.push_back(&point);
  }
  for (std::span<Point* const> rest = chosen; !rest.empty();) {
    const auto batch = rest.first(std::min<Index>(lanes_of(stage), std::ssize(rest)));
    rest = rest.subspan(batch.size());
    Lanes lanes;
    for (int lane = 0; Point* point : batch) {
      if (stage == Stage::kOrthogonal) point->shift = 0;
      lanes.fill_from(lane++, point->zeeman, point->pairing_scale, point->shift);
    }
    checkpoint_();
    action(batch, lanes);
  }
  return !chosen.empty();
}

bool LowestLevelSolver::attempt(Stage stage) {
  return in_batches(stage, [&](std::span<Point* const> batch, const Lanes& lanes) {
    double outcome[kMaxBatch];
    if (stage == Stage::kShifted) {
      kernels_.factor_shifted(*chain_, lanes.fields(), lanes.shift, outcome, factors_.data());
    } else {
      kernels_.factor_orthogonal(*chain_, lanes.fields(), outcome, factors_.data());
    }
    operations.factorisations += lanes_of(stage);

    Point* factored[kMaxBatch] = {};
    for (int lane = 0; lane < std::ssize(batch); ++lane) {
      Point& point = *batch[lane];
      if (stage == Stage::kShifted && outcome[lane] > 0) {  // the shift overshot
        point.upper = std::min(point.upper, point.shift);
        aim(point, point.shift, kRetreat * point.margin);
      } else {
        point.lower = std::max(point.lower, point.shift);
        factored[lane] = &point;
      }
    }
    for (int first = 0; first < std::ssize(batch); first += kernels_.width) {
      iterate(std::span(factored + first, kernels_.width),
              factors_.data() + first * chain_->size * kFactorEntries);
    }
  });
}

// Runs Lanczos on one vector of lanes until each has converged or has a better shift to try.
void LowestLevelSolver::iterate(std::span<Point* const> lanes, const double* factor) {
  const Accuracy& accuracy = *accuracy_;
  const double floor = accuracy.squaring_floor();
  Point* running[kMaxWidth] = {};
  double last_gain[kMaxWidth] = {};
  std::copy(lanes.begin(), lanes.end(), running);
  run_->factor = factor;
  run_->passes = 0;

  while (std::any_of(running, running + kMaxWidth, [](Point* point) { return point; })) {
    if (run_->passes % 8 == 7) checkpoint_();
    kernels_.lanczos_pass(*run_);
    operations.passes += kernels_.width;
    const int passes = run_->passes;

    for (int lane = 0; lane < kernels_.width; ++lane) {
      if (!running[lane]) continue;
      Point& point = *running[lane];
      const double ritz = run_->ritz[lane], residual = run_->residual[lane];
      const bool overflowed = !(run_->couplings[passes - 1][lane] < kInfinity);
      const double level = overflowed ? point.shift : level_from(point.shift, ritz);
      const double gain = passes > 1 ? point.estimate - level : kInfinity;
      const double tolerance = accuracy.tolerance(level);
      point.estimate = level;

      bool settled;
      if (level > floor) {
        // The certificate will judge, so it pays to stop early, on the gains' geometric tail.
        const bool tail_is_small =
            passes > 2 && gain * gain < tolerance / 5 * (last_gain[lane] - gain);
        settled = (tail_is_small || residual < 1e-13 || level - point.lower < tolerance) &&
                  level < point.upper + tolerance;
      } else {
        // Counts are too coarse here. Only a small residual shows that no close pair is unresolved.
        settled = overflowed || residual * level <= tolerance / 10;
      }
      last_gain[lane] = gain;

      if (point.stage == Stage::kShifted && level <= floor) {
        point.stage = Stage::kOrthogonal;
      } else if (settled) {
        point.stage = Stage::kConverged;
      } else if (level > floor && (passes >= kPassesPerShift || residual < 1e-13)) {
        point.upper = std::min(point.upper, level);
        aim(point, point.upper, level - level_from(point.shift, ritz * (1 + residual / 2)));
      } else if (passes == kMaxPasses || std::isnan(level)) {
        point.stage = Stage::kStuck;
      } else {
        continue;
      }
      running[lane] = nullptr;
    }
  }
}

// A Ritz value bounds the level from above. No negative pivot just below it bounds it from below.
bool LowestLevelSolver::certify() {
  for (Point& point : points_) {
    if (point.stage != Stage::kConverged) continue;
    const double level = point.estimate, within_tolerance = level - accuracy_->tolerance(level);
    const double resolved = std::sqrt(std::max(0.0, level * level - accuracy_->square_error()));
    point.shift = std::min(within_tolerance, resolved);
    if (point.shift <= point.lower) point.stage = Stage::kCertified;
  }
  return in_batches(Stage::kConverged, [&](std::span<Point* const> batch, const Lanes& lanes) {
    double below[kMaxBatch];
    kernels_.count(*chain_, lanes.fields(), lanes.shift, below);
    operations.certificates += kernels_.batch;
    for (int lane = 0; Point* point : batch) {
      if (below[lane++] == 0) {
        point->stage = Stage::kCertified;
        continue;
      }
      point->upper = point->shift;
      aim(*point, point->upper, point->margin / kRetreat);
      if (point->stage == Stage::kOrthogonal) point->stage = Stage::kStuck;
    }
  });
}

void LowestLevelSolver::bisect_stuck_points() {
  std::vector<Bracket> brackets;
  for (const Point& point : points_) {
    if (point.stage != Stage::kStuck) continue;
    const double above = point.estimate > 0 ? point.estimate : 0;
    brackets.push_back(
        {point.zeeman, point.pairing_scale, 0, 0, above + accuracy_->precise_floor()});
  }
  bisect(kernels_, *chain_, *accuracy_, checkpoint_, brackets);
  operations.bisected += std::ssize(brackets);

  auto bracket = brackets.begin();
  for (Point& point : points_) {
    if (point.stage != Stage::kStuck) continue;
    point.estimate = bracket->upper > accuracy_->precise_floor() ? bracket->middle() : std::nan("");
    ++bracket;
  }
}

}  // namespace majofast
