#include "bisection.hpp"

#include <optional>

#include "model.hpp"

namespace majofast {
namespace {

// Proves each end of a bracket, moving it outwards in growing steps if it fails, and then halves.
class Search {
 public:
  explicit Search(Bracket& bracket)
      : bracket_(bracket), lower_holds_(bracket.lower <= 0), step_(bracket.upper - bracket.lower) {}

  const Bracket& bracket() const { return bracket_; }

  template <class IsNarrow>
  std::optional<double> probe(IsNarrow is_narrow) const {
    if (!upper_holds_) return bracket_.upper;
    if (!lower_holds_) return bracket_.lower;
    if (is_narrow(bracket_)) return std::nullopt;
    return bracket_.middle();
  }

  void record(double probe, bool level_is_below) {
    if (level_is_below) {
      bracket_.upper = probe;
      if (upper_holds_ && !lower_holds_) {
        bracket_.lower = std::max(0.0, probe - (step_ *= 4));
        lower_holds_ = bracket_.lower == 0;
      }
      upper_holds_ = true;
    } else {
      bracket_.lower = probe;
      if (!upper_holds_) bracket_.upper = probe + (step_ *= 4);
      lower_holds_ = true;
    }
  }

 private:
  Bracket& bracket_;
  bool lower_holds_, upper_holds_ = false;
  double step_;
};

template <class IsNarrow>
void narrow(decltype(Kernels::count) count, int batch, const Chain& chain,
            const Checkpoint& checkpoint, std::vector<Bracket>& brackets, IsNarrow is_narrow) {
  std::vector<Search> searches(brackets.begin(), brackets.end());
  std::vector<Search*> running;
  for (auto waiting = searches.begin();;) {
    std::erase_if(running, [&](const Search* search) { return !search->probe(is_narrow); });
    while (std::ssize(running) < batch && waiting != searches.end()) running.push_back(&*waiting++);
    if (running.empty()) return;

    Lanes lanes;
    double below[kMaxBatch];
    for (int lane = 0; const Search* search : running) {
      lanes.fill_from(lane++, search->bracket().zeeman, search->bracket().pairing_scale,
                      *search->probe(is_narrow));
    }
    checkpoint();
    count(chain, lanes.fields(), lanes.shift, below);
    for (int lane = 0; Search* search : running) {
      search->record(lanes.shift[lane], below[lane] > search->bracket().level);
      ++lane;
    }
  }
}

}  // namespace

void bisect(const Kernels& kernels, const Chain& chain, const Accuracy& accuracy,
            const Checkpoint& checkpoint, std::vector<Bracket>& brackets) {
  const auto within_tolerance = [&](const Bracket& bracket) {
    return bracket.upper - bracket.lower <= accuracy.tolerance(bracket.upper);
  };
  narrow(kernels.count, kernels.batch, chain, checkpoint, brackets, [&](const Bracket& bracket) {
    const double square_width = (bracket.upper - bracket.lower) * (bracket.upper + bracket.lower);
    return within_tolerance(bracket) || square_width <= accuracy.square_error();
  });
  narrow(kernels.count_precisely, kernels.batch, chain, checkpoint, brackets,
         [&](const Bracket& bracket) {
           return within_tolerance(bracket) || bracket.upper <= accuracy.precise_floor();
         });
}

}  // namespace majofast
