#include "prediction.hpp"

namespace majofast {
namespace {

constexpr int kAnchorStride = 16;

}  // namespace

CurveOrder::CurveOrder(int points) : neighbours(points), dependants(points) {
  const int last = points - 1;
  for (int stride = kAnchorStride / 2; stride > 0; stride /= 2) {
    for (int i = stride; i < last; i += 2 * stride) {
      for (int k = 1 - 2 * kNeighboursPerSide; k < 2 * kNeighboursPerSide; k += 2) {
        const int other = std::min(i + k * stride, last);
        if (other < 0) continue;
        neighbours[i].push_back(other);
        dependants[other].push_back(i);
        if (other == last) break;
      }
    }
  }
}

// Newton's interpolation of level², which stays smooth where a level crosses zero. The stencil
// grows towards its smoother side, and so keeps clear of the kink where two levels cross.
Guess predict(double position, std::span<const Sample> samples) {
  const int count = static_cast<int>(samples.size());
  double differences[2 * kNeighboursPerSide][2 * kNeighboursPerSide] = {};  // [order][first sample]
  int first = 0;
  for (int i = 0; i < count; ++i) {
    differences[0][i] = samples[i].level * samples[i].level;
    if (i + 1 < count && samples[i].position <= position) first = i;
  }
  for (int order = 1; order < count; ++order) {
    for (int i = 0; i + order < count; ++i) {
      differences[order][i] = (differences[order - 1][i + 1] - differences[order - 1][i]) /
                              (samples[i + order].position - samples[i].position);
    }
  }

  const Sample &left = samples[first], &right = samples[first + 1];
  double square = differences[0][first] + differences[1][first] * (position - left.position);
  double product = (position - left.position) * (position - right.position);
  double last_term = kInfinity, best = square, doubt = kInfinity;
  for (int order = 2; order < count; ++order) {
    const bool leftwards =
        first + order == count || (first > 0 && std::abs(differences[order][first - 1]) <
                                                    std::abs(differences[order][first]));
    if (leftwards) --first;
    const double term = differences[order][first] * product;
    product *= position - samples[leftwards ? first : first + order].position;
    square += term;
    // One small term can be an accident.
    const double error = std::abs(term) + (order > 2 ? 0.1 * last_term : 0);
    if (error < doubt) best = square, doubt = error;
    last_term = std::abs(term);
  }
  const double level = std::sqrt(std::max(best, 0.0));
  const double margin = std::sqrt(level * level + doubt) - level;
  // A level moves no faster than the field or the chemical potential.
  const double most = (right.position - left.position) / 2;
  if (!std::isfinite(level)) return {left.level, most};
  return {level, margin < most ? margin : most};
}

}  // namespace majofast
