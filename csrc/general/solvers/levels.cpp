// Levels by counts alone: each is predicted from its neighbours, and then bracketed.
#include <atomic>
#include <deque>
#include <map>

#include "solvers.hpp"
#include "solvers/aim.hpp"
#include "solvers/prediction.hpp"

namespace majofast::general {
namespace {

// Pieces of a curve are solved apart. They never depend on the threads, so neither do the results.
constexpr Index kPointsPerPiece = 128;
// Enough to keep the lanes full while some points wait for their neighbours.
constexpr Index kPointsPerTask = 512;
// In units of the hopping: no count resolves a level below the first, and none in double precision
// one below the second.
constexpr double kFloor = 0x1p-45, kPlainFloor = 0x1p-27;

// Pivots pass this so often that repeating their stretches would cost more than a precise count.
constexpr double kCommonGrowth = 300;

struct Piece {
  Index first_curve;  // as `Model::job` counts
  int points, level;
};

class LevelSolver {
 public:
  LevelSolver(const Model& model, const Checkpoint& checkpoint, int levels, double* result)
      : model_(model),
        checkpoint_(checkpoint),
        space_(model, checkpoint),
        levels_(levels),
        result_(result) {}

  CountsTaken solve(std::span<const Piece> pieces) {
    taken_ = {};
    searches_.clear();
    for (const Piece& piece : pieces) {
      const CurveOrder& order = orders_.try_emplace(piece.points, piece.points).first->second;
      for (int i = 0; i < piece.points; ++i) {
        searches_.push_back({&order, piece.first_curve + i, i, piece.level,
                             static_cast<int>(order.neighbours[i].size())});
      }
    }
    for (Search& search : searches_) {
      if (search.order->neighbours[search.index].empty()) start(search);
    }
    while (!queues_[0].empty() || !queues_[1].empty()) {
      checkpoint_();
      // Precise counts are dear, so they wait for a full vector.
      count(queues_[0].empty() || std::ssize(queues_[1]) >= model_.kernels->width);
    }
    return taken_;
  }

 private:
  struct Search {
    const CurveOrder* order;
    Index curve;
    int index, level, waiting;
    double blur = 0;  // of the latest count
    Bracket bracket = {};
    Aim aim = {};
  };

  const Point& point(const Search& search) const {
    return model_.points[model_.job(search.curve).point];
  }
  double position(const Search& search) const { return point(search).position; }
  double& result(const Search& search) const {
    return result_[search.curve * levels_ + search.level];
  }

  void start(Search& search) {
    const double ceiling = point(search).parent_gap, unit = model_.chain.unit;
    if (ceiling <= kFloor * unit) return finish(search, ceiling);
    const std::vector<int>& neighbours = search.order->neighbours[search.index];
    // A guess at the level spacing, which the search corrects as it needs.
    const double spacing = unit / static_cast<double>(model_.chain.sites * model_.chain.block);
    Guess guess = {(search.level + 1) * spacing, (search.level + 1) * spacing};
    double slope = 0;
    if (!neighbours.empty()) {
      Sample samples[2 * kNeighboursPerSide];
      for (std::size_t k = 0; k < neighbours.size(); ++k) {
        const Search& other = (&search)[neighbours[k] - search.index];
        samples[k] = {position(other), result(other)};
      }
      const std::span<const Sample> known(samples, neighbours.size());
      const auto after = std::ranges::upper_bound(known, position(search), {}, &Sample::position);
      const int nearest = neighbours[std::max<Index>(after - known.begin() - 1, 0)];
      slope = (&search)[nearest - search.index].aim.slope();
      // Between two levels below the floor, one count there will most likely do.
      const bool is_hidden =
          after != known.begin() && after != known.end() && after[-1].level + after->level == 0;
      guess = is_hidden ? Guess{0, 0} : predict(position(search), known);
    }
    search.aim = Aim(search.level, slope);
    enqueue(search, guess.level + guess.margin < kPlainFloor * unit, guess, ceiling);
  }

  void enqueue(Search& search, bool precise, Guess guess, double upper) {
    search.bracket = Bracket(search.level, guess, upper, point(search).parent_gap == kInfinity);
    search.aim = Aim(search.level, search.aim.slope());
    search.blur = 0;
    queues_[precise].push_back(&search);
  }

  void finish(Search& search, double level) {
    result(search) = level;
    for (const int index : search.order->dependants[search.index]) {
      Search& dependant = (&search)[index - search.index];
      if (--dependant.waiting == 0) start(dependant);
    }
  }

  void count(bool precise) {
    std::deque<Search*>& queue = queues_[precise];
    const int size = static_cast<int>(std::min<Index>(model_.kernels->width, std::ssize(queue)));
    const double unit = model_.chain.unit, floor = (precise ? kFloor : kPlainFloor) * unit;
    Search* batch[kMaxWidth];
    Job jobs[kMaxWidth];
    for (int lane = 0; lane < size; ++lane) {
      const Search& search = *(batch[lane] = queue.front());
      queue.pop_front();
      const auto aim = search.bracket.is_stuck() ? std::nullopt : search.aim.energy();
      const double probe = std::max(aim.value_or(search.bracket.probe(search.blur)), floor);
      const double highest = point(search).parent_gap * (1 - 4 * kEpsilon);
      jobs[lane] = model_.job(search.curve, std::min(probe, highest));
    }
    Lanes lanes = model_.lanes({jobs, jobs + size});
    for (int lane = 0; lane < model_.kernels->width; ++lane) {
      const double most = kMostBlur * tolerance(lanes.energy[0][lane]) / (2 * kEpsilon * unit) - 5;
      lanes.most_growth[lane] = most > kCommonGrowth ? most : kInfinity;
    }
    Inertia inertia;
    model_.kernels->count[precise](model_.chain, lanes, *space_, inertia);
    taken_.repeated_sites += model_.kernels->width * inertia.repeated_sites;
    (precise ? taken_.precise : taken_.plain) += model_.kernels->width;

    const auto holes = static_cast<double>(model_.chain.sites * model_.chain.block / 2);
    for (int lane = size - 1; lane >= 0; --lane) {
      const double energy = jobs[lane].energy;
      // Precise pivots leave only the rounding of the energy and of their product.
      const double blur = precise ? std::min(1e-13 * energy, tolerance(energy) / 8)
                                  : 2 * kEpsilon * unit * (4 + inertia.growth[lane]);
      take(*batch[lane], precise, energy <= floor,
           {energy, std::max(inertia.negative[lane] - holes, 0.0), inertia.mantissa[lane],
            inertia.exponent[lane], blur < 1e30 ? blur : 1e30, 1});
    }
  }

  void take(Search& search, bool precise, bool at_floor, const Count& count) {
    Bracket& bracket = search.bracket;
    bracket.record(count);
    search.aim.record(count);
    search.blur = count.blur;
    const double level = bracket.guess().level, ceiling = point(search).parent_gap;
    const bool is_small = at_floor && count.below > search.level;
    if (precise && is_small) return finish(search, 0);
    if (bracket.is_closed()) return finish(search, bracket.upper() < ceiling ? level : ceiling);
    const bool is_blurred = count.blur > kMostBlur * tolerance(count.energy) &&
                            !search.aim.energy() &&
                            std::abs(level - count.energy) < 16 * count.blur;
    if (!precise && (is_small || is_blurred || bracket.is_stuck())) {
      const double margin = is_small ? count.energy / 2 : std::min(count.blur, level) / 16;
      return enqueue(search, true, {level, margin}, bracket.upper());
    }
    queues_[precise].push_front(&search);  // others may be waiting for it
  }

  const Model& model_;
  const Checkpoint& checkpoint_;
  ThreadSpace space_;
  int levels_;
  double* result_;
  CountsTaken taken_;
  std::map<int, CurveOrder> orders_;
  std::vector<Search> searches_;
  std::deque<Search*> queues_[2];  // for plain and for precise counts
};

}  // namespace

CountsTaken lowest_levels(const Execution& execution, const Model& model, Index curve_length,
                          int levels, double* result) {
  if (model.curves() == 0) return {};
  const Index per_curve = (curve_length + kPointsPerPiece - 1) / kPointsPerPiece;
  const Index pieces = model.curves() / curve_length * per_curve * levels;
  const Index per_task = std::clamp<Index>(kPointsPerTask * per_curve / curve_length, 1,
                                           (pieces + execution.threads - 1) / execution.threads);
  std::atomic<Index> plain{0}, precise{0}, repeated_sites{0};
  run_tasks(execution, (pieces + per_task - 1) / per_task, [&](const Checkpoint& checkpoint) {
    return
        [&, solver = std::make_shared<LevelSolver>(model, checkpoint, levels, result)](Index task) {
          std::vector<Piece> own;
          for (Index i = task * per_task; i < std::min((task + 1) * per_task, pieces); ++i) {
            const Index curve = i / levels / per_curve, part = i / levels % per_curve;
            const Index begin = part * curve_length / per_curve;
            own.push_back({curve * curve_length + begin,
                           static_cast<int>((part + 1) * curve_length / per_curve - begin),
                           static_cast<int>(i % levels)});
          }
          const CountsTaken taken = solver->solve(own);
          plain += taken.plain, precise += taken.precise, repeated_sites += taken.repeated_sites;
        };
  });

  // Degenerate levels must still ascend.
  for (Index i = 0; i < model.curves() * levels; ++i) {
    if (i % levels > 0) result[i] = std::max(result[i], result[i - 1]);
  }
  // Repeated stretches count as their share of a precise count.
  return {plain, precise + repeated_sites / model.chain.sites};
}

}  // namespace majofast::general
