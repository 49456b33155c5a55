#include "level_solver.hpp"

namespace majofast {
namespace {

constexpr int kMostLanczosRuns = 6;
constexpr Index kLongWire = 4000;     // sites; in a shorter one, aiming costs more than it saves
constexpr double kUsualGrowth = 200;  // one count in a hundred exceeds it past a negative pivot

double position(const Point& point, const Point& first) { return point.position - first.position; }

template <class Item>
int take(std::deque<Item>& queue, int most, Item* taken) {
  const int count = static_cast<int>(std::min<Index>(most, std::ssize(queue)));
  std::copy_n(queue.begin(), count, taken);
  queue.erase(queue.begin(), queue.begin() + count);
  return count;
}

}  // namespace

Operations LevelSolver::solve(std::span<const Curve> curves) {
  operations_ = {};
  searches_.clear();
  searches_.reserve(curves.size() * (curves.empty() ? 0 : curves[0].points.size() + 1));
  for (const Curve& curve : curves) add(curve);
  std::vector<Search*> anchors;
  for (Search& search : searches_) {
    if (search.waiting == 0) anchors.push_back(&search);
  }
  for (Search* search : anchors) start(*search);

  // The fullest queue goes first, which leaves the others time to fill their lanes.
  for (;;) {
    const auto fullest =
        std::ranges::max_element(counting_, {}, [](auto& queue) { return queue.size(); });
    if (fullest->empty() && iterating_.empty()) return operations_;
    checkpoint_();
    if (kGroup * iterating_.size() > fullest->size()) {
      run_lanczos();
    } else {
      run_counts(static_cast<Precision>(fullest - counting_));
    }
  }
}

void LevelSolver::add(const Curve& curve) {
  const int size = static_cast<int>(curve.points.size());
  const CurveOrder& order = orders_.try_emplace(size, size).first->second;
  if (curve.wire != ranged_wire_)
    range_ = std::ranges::minmax(wires_.potential(ranged_wire_ = curve.wire));
  const auto [lowest, highest] = range_;
  for (int i = 0; i < size; ++i) {
    const Point& point = curve.points[i];
    const double unit = wires_.material(point).unit, drift = wires_.material(point).drift;
    const double flat = point.onsite - 2 * unit, offset = std::max(flat + highest, -flat - lowest);
    const Resolution resolution = {unit * drift * drift, drift * offset + 2 * unit * (drift - 1),
                                   drift * point.zeeman, drift * wires_.largest_pairing(point),
                                   point.parent_gap};
    const int waiting = static_cast<int>(order.neighbours[i].size());
    const Precision precision = resolution.cheapest();
    searches_.push_back(
        {&curve, &order, i, waiting, resolution, precision, resolution.floor(precision)});
  }
}

void LevelSolver::start(Search& search) {
  const int level = search.curve->level;
  if (search.ceiling() == 0) return finish(search, 0);
  const std::vector<int>& neighbours = search.order->neighbours[search.index];
  if (neighbours.empty()) {
    if (level == 0) return by_lanczos(search, 0);
    // A guess at the level spacing, which the search corrects as it needs.
    const double guess =
        level * wires_.material(search.point()).unit / static_cast<double>(wires_.sites());
    return by_counts(search, search.precision, {guess, guess}, search.ceiling());
  }

  Sample samples[2 * kNeighboursPerSide];
  const Point& first = search.curve->points[0];
  for (std::size_t k = 0; k < neighbours.size(); ++k) {
    const Search& other = (&search)[neighbours[k] - search.index];
    samples[k] = {position(other.point(), first), other.level > 0 ? other.level : 0};
    if (neighbours[k] < search.index) search.aim = Aim(level, other.aim.slope());
  }
  const Guess guess = predict(position(search.point(), first), {samples, neighbours.size()});
  if (guess.level > search.floor) {
    by_counts(search, search.precision, guess, search.ceiling());
  } else if (level == 0) {
    by_lanczos(search, guess.level);
  } else {
    by_counts(search, guess.margin > guess.level ? search.precision : kDoubleDouble, guess,
              search.ceiling());
  }
}

void LevelSolver::by_counts(Search& search, Precision precision, Guess guess, double upper) {
  search.precision = precision;
  search.certificate = 0;
  search.aim = Aim(search.curve->level, search.aim.slope());
  if (precision == kDoubleDouble) search.floor = search.resolution.floor(precision);
  search.bracket = Bracket(search.curve->level, guess, upper, !wires_.chain().has_parent);
  counting_[precision].push_back(&search);
}

void LevelSolver::by_lanczos(Search& search, double guess) {
  if (search.lanczos_runs++ == kMostLanczosRuns || guess > search.ceiling() / 2) {
    return by_counts(search, kDoubleDouble, {guess, guess / 2}, search.ceiling());
  }
  search.level = guess;
  iterating_.push_back(&search);
}

void LevelSolver::finish(Search& search, double level) {
  search.curve->results[search.index * search.curve->stride] = search.level = level;
  for (const int index : search.order->dependants[search.index]) {
    Search& dependant = (&search)[index - search.index];
    if (--dependant.waiting == 0) start(dependant);
  }
}

// Of a count, to first order. Double-double's matters only below its floor.
double LevelSolver::blur(const Search& search, double energy) {
  if (search.precision == kDoubleDouble) return 0;
  return search.resolution.square_error(search.precision, energy) /
         (2 * std::max(energy, search.floor / 2));
}

void LevelSolver::run_counts(Precision precision) {
  Search* batch[kMaxBatch];
  Job jobs[kMaxBatch];
  const int size = take(counting_[precision], kGroup * kernels_.width, batch);
  const int vectors = (size + kernels_.width - 1) / kernels_.width;
  for (int lane = 0; lane < size; ++lane) {
    const Search& search = *batch[lane];
    const double highest = search.ceiling() * (1 - 4 * kEpsilon);
    const double expected = blur(search, std::min(search.bracket.guess().level, highest));
    const auto aim = search.bracket.is_stuck() ? std::nullopt : search.aim.energy();
    const double probe = std::min(
        std::max(aim.value_or(search.bracket.probe(expected)), 0.99 * search.floor), highest);
    jobs[lane] = {search.curve->wire, &search.point(),
                  search.certificate > 0 ? search.certificate : probe};
  }
  Counts counts;
  kernels_.count[precision](wires_.chain(), wires_.lanes({jobs, jobs + size}), vectors, counts);
  (precision == kDoubleDouble ? operations_.precise_counts : operations_.counts) +=
      vectors * kernels_.width;

  for (int lane = size - 1; lane >= 0; --lane) {
    const double energy = jobs[lane].energy, growth = counts.growth[lane];
    take_count(*batch[lane],
               {energy, counts.below[lane], counts.mantissa[lane], counts.exponent[lane],
                blur(*batch[lane], energy), growth < 1e30 ? growth : 1e30});
  }
}

void LevelSolver::take_count(Search& search, const Count& count) {
  if (search.certificate > 0) return take_certificate(search, count);
  Bracket& bracket = search.bracket;
  bracket.record(count);
  if (wires_.sites() > kLongWire) search.aim.record(count);
  const double level = bracket.guess().level;
  const bool is_lowest = search.curve->level == 0;
  if (bracket.is_closed()) {
    return finish(search, bracket.upper() < search.ceiling() ? level : search.ceiling());
  }
  const bool is_small = count.energy < search.floor && count.below > search.curve->level;
  if (search.precision == kDoubleDouble) {
    // A higher level down there is known only to be that small.
    if (is_small) return finish(search, is_lowest ? std::nan("") : 0);
  } else {
    const bool is_blurred = bracket.blur() > kMostBlur * tolerance(count.energy) &&
                            !search.aim.energy() &&
                            std::abs(level - count.energy) < 16 * bracket.blur();
    if (is_lowest && (is_small || (is_blurred && level < 2 * search.floor)))
      return by_lanczos(search, level);
    if (is_small || is_blurred || bracket.is_stuck()) {
      return by_counts(search, kDoubleDouble, {level, is_small ? level / 2 : bracket.blur() / 16},
                       bracket.upper());
    }
  }
  counting_[search.precision].push_front(&search);  // others may be waiting for it
}

// Below the Ritz value it must find no level, and above it just that one.
void LevelSolver::take_certificate(Search& search, const Count& count) {
  if (search.certificate > search.level) {
    const double clear_up_to = count.energy - count.blur * count.growth;
    if (count.below == 1 && clear_up_to > (1 + kClearance) * search.level)
      return finish(search, search.level);
    search.may_be_clear = false;
    return by_lanczos(search, search.level);
  }
  if (count.below == 0) return finish(search, search.level);
  const Guess missed = {search.certificate, search.level - search.certificate};
  by_counts(search, kDoubleDouble, missed, search.ceiling());
}

void LevelSolver::run_lanczos() {
  if (!lanczos_) lanczos_.emplace(kernels_, wires_, checkpoint_);
  Search* batch[kMaxWidth];
  Job jobs[kMaxWidth];
  Demand demands[kMaxWidth];
  const int size = take(iterating_, kernels_.width, batch);
  for (int lane = 0; lane < size; ++lane) {
    const Search& search = *batch[lane];
    jobs[lane] = {search.curve->wire, &search.point(), search.level};
    // With a parent, a count would see a wire that is dressed at another energy.
    const bool can_count = search.may_be_clear && search.ceiling() == kInfinity;
    demands[lane] = {
        2 * search.floor,
        can_count ? std::sqrt(kUsualGrowth * search.resolution.square_error(search.precision, 0))
                  : kInfinity};
  }
  RitzValue values[kMaxWidth];
  operations_.passes += kernels_.width * lanczos_->solve({jobs, jobs + size}, demands, values);
  operations_.factorisations += kernels_.width;
  for (int lane = 0; lane < size; ++lane) take_ritz_value(*batch[lane], values[lane]);
}

void LevelSolver::take_ritz_value(Search& search, const RitzValue& ritz) {
  const Resolution& resolution = search.resolution;
  const double level = ritz.guess.level, gap = search.ceiling();
  if (ritz.outcome == RitzValue::kFailed) {
    const double guess = level > 0 ? level : 0;
    return by_counts(search, kDoubleDouble, {guess, guess / 2}, gap);
  }
  if (ritz.outcome == RitzValue::kRough || level > 2 * search.floor) {
    if (gap == kInfinity)
      return by_counts(search, search.precision, ritz.guess, level + ritz.rounding);
    // The Ritz value belongs to a wire that was dressed at another energy.
    const double guess = level * gap / std::hypot(level, gap);
    return by_counts(search, search.precision, {guess, ritz.guess.margin + (level - guess) / 4},
                     gap);
  }
  if (ritz.rounding > tolerance(level) / 2) {
    return by_counts(search, kDoubleDouble, {level, ritz.rounding}, gap);
  }
  if (gap < kInfinity) {
    // Up to half the gap, this bounds the effect of having dressed the wire at another energy.
    const double change = std::abs(level - search.level) * (level + search.level) / (gap * gap);
    const bool is_consistent =
        level < gap / 2 && 1.2 * resolution.pairing * change <= tolerance(level) / 2;
    if (!is_consistent) return by_lanczos(search, level);
  }
  const double error = resolution.square_error(search.precision, level);
  search.level = level;
  search.certificate =
      ritz.outcome == RitzValue::kConvergedIfClear
          ? std::hypot((1 + kClearance) * level, std::sqrt(kUsualGrowth * error))
          : std::min(level - tolerance(level), std::sqrt(std::max(level * level - error, 0.0)));
  if (search.certificate <= 0) return finish(search, level);
  counting_[search.precision].push_front(&search);
}

}  // namespace majofast
