#include "thermal.hpp"

#include <atomic>
#include <cmath>
#include <numbers>
#include <numeric>

#include "scatterer.hpp"
#include "vectors.hpp"

namespace majofast {
namespace {

// Energies in this file are in units of kT.
constexpr double kWindow = 16;  // the thermal kernel's weight beyond it is 2e-7
constexpr double kFirstPanel = 24, kWidestPanel = 36;
// The kernel is smooth over this, and the numerators over a quarter of their panel.
constexpr double kWidestRule = 4.5;
constexpr double kNarrowestRule = 1e-8;
constexpr double kTolerance = 1e-5;  // of a panel's ∫ |error of the amplitudes| dE
// What lies this near a parent's gap is not resolved: it holds a quarter of this weight at most.
constexpr double kLeastBlur = 1e-4;
constexpr double kSteepest = 1e-3;  // ratio of the distances of a panel's ends from that gap

constexpr double kGaussNodes[kMaxWidth] = {
    -0.9602898564975363, -0.7966664774136267, -0.5255324099163290, -0.1834346424956498,
    0.1834346424956498,  0.5255324099163290,  0.7966664774136267,  0.9602898564975363};
constexpr double kGaussWeights[kMaxWidth] = {
    0.1012285362903763, 0.2223810344533745, 0.3137066458778873, 0.3626837833783620,
    0.3626837833783620, 0.3137066458778873, 0.2223810344533745, 0.1012285362903763};

// T_k at a panel's nodes, as [k][node]. So row 1 holds the nodes.
const auto kChebyshev = [] {
  std::array<double, kPanelNodes * kPanelNodes> table;
  for (int i = 0; i < kPanelNodes * kPanelNodes; ++i) {
    table[i] =
        std::cos(std::numbers::pi * (i / kPanelNodes) * (i % kPanelNodes + 0.5) / kPanelNodes);
  }
  return table;
}();

struct Octet {
  double re[kMaxWidth], im[kMaxWidth];
};

// With no pole inside this ellipse around [-1, 1], the Gauss rule errs by under 1e-6.
constexpr Octet kEllipse = {{1.5, 1.06, 0, -1.06, -1.5, -1.06, 0, 1.06},
                            {0, 0.79, 1.12, 0.79, 0, -0.79, -1.12, -0.79}};

struct Interval {
  double middle, half;

  double at(double x) const { return middle + half * x; }
  Interval part(int side) const { return {at(0.5 * side), half / 2}; }
};

// The energy as a function of the variable in which panels are fitted. Resonances pile up towards a
// parent's gap, so on either side of one that variable is -ln(distance + blur).
struct Scale {
  double gap = 0, blur = 0;
  int side = 0;  // -1 below the gap and 1 above it, or 0 for the energy itself

  double variable(double energy) const {
    return side ? -std::log(std::abs(energy - gap) + blur) : energy;
  }
  double energy(double variable) const {
    return side ? gap + side * (std::exp(-variable) - blur) : variable;
  }
  double slope(double variable) const { return side ? std::exp(-variable) : 1; }
  // The step from `variable` that spans at most this range of energies
  double step(double variable, double range) const {
    return side ? -std::log(std::max(1 - range / slope(variable), kSteepest)) : range;
  }
};

struct Panel {
  Scale scale;
  Interval span;

  double energy(double x) const { return scale.energy(span.at(x)); }
  double slope(double x) const { return span.half * scale.slope(span.at(x)); }
};

// The ranges of |E| that the windows around the biases reach, as pairs of ends.
std::vector<double> reached_energies(std::span<const double> biases) {
  std::vector<double> sizes, ends;
  for (const double bias : biases) sizes.push_back(std::abs(bias));
  std::ranges::sort(sizes);
  for (const double size : sizes) {
    if (ends.empty() || size - kWindow > ends.back())
      ends.insert(ends.end(), {std::max(size - kWindow, 0.0), 0});
    ends.back() = size + kWindow;
  }
  return ends;
}

// A Gauss rule on part of a panel, in the panel's own variable.
struct Rule {
  double points[kMaxWidth], weights[kMaxWidth];
  double inverse_squares[kMaxWidth];  // 1 / |q|²
  double width, doubt;                // `doubt` is its part of the estimated error
  bool is_narrow;                     // beside the distance between the nodes
};

class ThermalAverage {
 public:
  ThermalAverage(const Kernels& kernels, const AmplitudeSource& source,
                 const Checkpoint& checkpoint, std::span<const double> biases,
                 double thermal_energy)
      : kernels_(kernels),
        source_(source),
        formula_(source.formula),
        solver_(source.make_solver(checkpoint)),
        biases_(biases),
        thermal_energy_(thermal_energy),
        ends_(reached_energies(biases)),
        values_(2 * kPanelNodes * formula_.count()),
        scratch_((kPoles + 1) * 2 * kPanelNodes * formula_.count()),
        fit_{formula_.count(), values_.data(), scratch_.data(), {}, 0} {}

  // Returns the number of energies solved.
  Index solve(Index curve, double* result) {
    std::fill_n(result, 4 * biases_.size(), 0.0);
    const double gap = source_.parent_gap(curve) / thermal_energy_;
    energies_ = 0;
    for (std::size_t i = 0; i < ends_.size(); i += 2) {
      const double begin = ends_[i], end = ends_[i + 1], cut = std::clamp(gap, begin, end);
      const auto scale = [&](int side) {
        return std::abs(gap - cut) < kWindow
                   ? Scale{gap, std::max(source_.dissipation / thermal_energy_, kLeastBlur), side}
                   : Scale{};
      };
      cover(curve, scale(-1), begin, cut, result);
      cover(curve, scale(1), cut, end, result);
    }
    return energies_;
  }

 private:
  // Panel after panel. A fit's error grows like the 20th power of its width, and each panel aims
  // at a tenth of the tolerance.
  void cover(Index curve, Scale scale, double low, double high, double* result) {
    const auto [begin, end] = std::minmax({scale.variable(low), scale.variable(high)});
    for (double left = end - begin, width = scale.step(begin, kFirstPanel); left > 0;) {
      width = left / std::ceil(left / std::min(width, scale.step(end - left, kWidestPanel)));
      const Panel panel = {scale, {end - left + width / 2, width / 2}};
      const bool is_at_gap = scale.side && scale.slope(end - left) < 2 * kLeastBlur;
      allowed_ = is_at_gap ? kLeastBlur : kTolerance;
      if (fit(curve, panel)) {
        integrate(panel, result);
        left -= width;
        width *= is_at_gap ? 2 : std::min(2.0, std::pow(kTolerance / 10 / error_, 1.0 / 20));
      } else {
        width *= 0.6;
      }
    }
  }

  // Whether the fit is good enough. If so, `rules_` resolve it.
  bool fit(Index curve, const Panel& panel) {
    double energies[kPanelNodes];
    for (int node = 0; node < kPanelNodes; ++node) {
      energies[node] = thermal_energy_ * panel.energy(kChebyshev[kPanelNodes + node]);
    }
    solve_at(curve, energies, fit_.values);
    kernels_.fit_rational(kChebyshev.data(), fit_);
    rules_.clear();
    error_ = 0;
    resolve(panel, {0, 1});
    return !(error_ > allowed_) && !(error_between_nodes(curve, panel) > allowed_);
  }

  // A few poles can mimic a band edge at every node, and still be wrong near the edge. So where
  // poles come closer than the nodes are, the wire is solved again and compared.
  double error_between_nodes(Index curve, const Panel& panel) {
    const auto narrow_end =
        std::partition(rules_.begin(), rules_.end(), std::mem_fn(&Rule::is_narrow));
    const Index count = std::min<Index>(narrow_end - rules_.begin(), kMaxWidth);
    if (count == 0) return 0;
    std::ranges::partial_sort(rules_.begin(), rules_.begin() + count, narrow_end, std::greater(),
                              &Rule::doubt);

    Rule checks = {};
    double energies[kMaxWidth];
    for (Index k = 0; k < count; ++k) {
      const Rule& rule = rules_[k];
      const Index i = std::ranges::max_element(rule.inverse_squares) - rule.inverse_squares;
      checks.points[k] = rule.points[i], checks.inverse_squares[k] = rule.inverse_squares[i];
      energies[k] = thermal_energy_ * panel.energy(rule.points[i]);
    }
    double fitted[kMaxWidth][kConductances], errors[kMaxWidth] = {};
    evaluate(checks, fitted);
    solve_at(curve, {energies, energies + count}, fit_.scratch);
    for (Index k = 0; k < count; ++k) {
      const auto exact = formula_(fit_.scratch + 2 * k * fit_.count);
      for (int i = 0; i < kConductances; ++i) {
        errors[k] = std::max(errors[k], std::abs(exact[i] - fitted[k][i]) * rules_[k].width);
      }
    }
    return std::accumulate(errors, errors + count, 0.0);
  }

  void solve_at(Index curve, std::span<const double> energies, double* rows) {
    std::fill_n(rows, 2 * energies.size() * fit_.count, 0.0);
    solver_(curve, energies, rows);
    energies_ += std::ssize(energies);
  }

  // The fitted conductances at a rule's points.
  void evaluate(const Rule& rule, double (*values)[kConductances]) const {
    double sums[kConductances][kMaxWidth];
    const auto* weights =
        reinterpret_cast<const double (*)[kConductances]>(formula_.weights.data());
    kernels_.sum_numerators(fit_, weights, rule.points, sums);
    const double most = 2 * formula_.channels;
    for (int i = 0; i < kMaxWidth; ++i) {
      for (int k = 0; k < kConductances; ++k) {
        const double value = formula_.constant(k) + sums[k][i] * rule.inverse_squares[i];
        values[i][k] = std::min(std::max(value, -most), most);
      }
    }
  }

  // Halves a part of the panel until no pole is near it.
  void resolve(const Panel& panel, Interval part) {
    if (error_ > allowed_) return;
    const double width = 2 * part.half * panel.slope(part.at(-1));
    if (width > kWidestRule || part.half > 0.25 ||
        (width > kNarrowestRule && has_pole_near(part))) {
      resolve(panel, part.part(-1)), resolve(panel, part.part(1));
      return;
    }
    Rule& rule = rules_.emplace_back();
    Octet points = {};
    for (int i = 0; i < kMaxWidth; ++i) points.re[i] = rule.points[i] = part.at(kGaussNodes[i]);
    const auto [re, im] = denominator(points);
    for (int i = 0; i < kMaxWidth; ++i) {
      rule.weights[i] = part.half * panel.slope(rule.points[i]) * kGaussWeights[i];
      rule.inverse_squares[i] = 1 / (re[i] * re[i] + im[i] * im[i] + 1e-300);
      rule.doubt +=
          rule.weights[i] * std::min(fit_.misfit * std::sqrt(rule.inverse_squares[i]), 1.0);
    }
    rule.width = width, rule.is_narrow = part.half < 1.0 / 12;
    error_ += rule.doubt;
  }

  // Around a root, q's phase turns fully. With several, eight points can miss half of a turn, so
  // they must all lie within 45° of their mean.
  bool has_pole_near(Interval part) const {
    Octet points = kEllipse;
    for (int i = 0; i < kMaxWidth; ++i)
      points.re[i] = part.at(points.re[i]), points.im[i] *= part.half;
    const auto [re, im] = denominator(points);
    const double mean_re = std::accumulate(re, re + kMaxWidth, 0.0);
    const double mean_im = std::accumulate(im, im + kMaxWidth, 0.0);
    for (int i = 0; i < kMaxWidth; ++i) {
      const double along = re[i] * mean_re + im[i] * mean_im,
                   across = im[i] * mean_re - re[i] * mean_im;
      if (along <= std::abs(across)) return true;
    }
    return false;
  }

  // By Clenshaw's recurrence
  Octet denominator(const Octet& x) const {
    Octet sum = {}, older = {};
    for (int l = kPoles; l >= 0; --l) {
      const double factor = l ? 2 : 1;
      for (int i = 0; i < kMaxWidth; ++i) {
        const double re = factor * (x.re[i] * sum.re[i] - x.im[i] * sum.im[i]) - older.re[i];
        const double im = factor * (x.re[i] * sum.im[i] + x.im[i] * sum.re[i]) - older.im[i];
        older.re[i] = sum.re[i], sum.re[i] = fit_.denominator[l][0] + re;
        older.im[i] = sum.im[i], sum.im[i] = fit_.denominator[l][1] + im;
      }
    }
    return sum;
  }

  void integrate(const Panel& panel, double* result) {
    const double first_energy = panel.energy(-1), last_energy = panel.energy(1);
    const Interval energies = {(first_energy + last_energy) / 2,
                               std::abs(last_energy - first_energy) / 2};
    // -f'(E - bias) = a / (1 + a)², where a is e^(E - middle) times a factor for each bias.
    struct Window {
      double factor;
      int first_conductance;
      double* sums;
    };
    std::vector<Window> windows;
    for (const int sign : {1, -1}) {
      const double middle = sign * energies.middle, reach = energies.half + kWindow;
      auto bias = std::ranges::lower_bound(biases_, middle - reach);
      for (; bias != biases_.end() && *bias <= middle + reach; ++bias) {
        windows.push_back({std::exp(sign * (middle - *bias)), sign > 0 ? 0 : 4,
                           result + 4 * (bias - biases_.begin())});
      }
    }
    for (const Rule& rule : rules_) {
      double values[kMaxWidth][kConductances], rise[kMaxWidth];
      evaluate(rule, values);
      for (int i = 0; i < kMaxWidth; ++i)
        rise[i] = std::exp(panel.scale.side ? panel.energy(rule.points[i]) - energies.middle
                                            : panel.span.half * rule.points[i]);
      for (const auto& [factor, first, total] : windows) {
        double kernel[kMaxWidth], sum[4] = {};
        for (int i = 0; i < kMaxWidth; ++i) {
          const double a = factor * rise[i];
          kernel[i] = rule.weights[i] * a / ((1 + a) * (1 + a));
        }
        for (int i = 0; i < kMaxWidth; ++i) {
          for (int k = 0; k < 4; ++k) sum[k] += kernel[i] * values[i][first + k];
        }
        for (int k = 0; k < 4; ++k) total[k] += sum[k];
      }
    }
  }

  const Kernels& kernels_;
  const AmplitudeSource& source_;
  const AmplitudeWeights& formula_;
  AmplitudeSource::Solver solver_;
  std::span<const double> biases_;
  double thermal_energy_, error_ = 0, allowed_ = 0;
  Index energies_ = 0;
  std::vector<double> ends_;
  Scratch values_, scratch_;
  RationalFit fit_;
  std::vector<Rule> rules_;
};

}  // namespace

Index thermal_average(const Execution& execution, const AmplitudeSource& source,
                      std::span<const double> biases, double thermal_energy, double* result) {
  if (biases.empty()) return 0;
  // Below this the window is lost in the rounding of the bias.
  thermal_energy =
      std::max({thermal_energy, -1e-13 * biases.front(), 1e-13 * biases.back(), 1e-200});
  std::vector<double> scaled;
  for (const double bias : biases) scaled.push_back(bias / thermal_energy);
  std::atomic<Index> energies{0};
  run_tasks(execution, source.curves, [&](const Checkpoint& checkpoint) {
    return [&, average = std::make_shared<ThermalAverage>(execution.kernels, source, checkpoint,
                                                          scaled, thermal_energy)](Index curve) {
      energies += average->solve(curve, result + 4 * curve * std::ssize(biases));
    };
  });
  return energies;
}

Index thermal_conductances(const Execution& execution, const Wires& wires, Points points,
                           std::span<const double> biases, double thermal_energy,
                           double dissipation, double* result) {
  AmplitudeWeights formula(kAmplitudes, 2);
  for (int i = 0; i < kAmplitudes; ++i) {
    formula.weights[i] = std::to_array(kConductanceFormula.weights[i]);
  }
  const JobGrid grid = {wires, points};
  const auto make_solver = [&](const Checkpoint& checkpoint) -> AmplitudeSource::Solver {
    const Scatterer scatterer = {execution.kernels, wires, dissipation, checkpoint};
    return [&, scatterer](Index curve, std::span<const double> energies, double* rows) {
      const Job job = grid[curve];
      Job jobs[kPanelNodes];
      for (Index i = 0; i < std::ssize(energies); ++i) jobs[i] = {job.wire, job.point, energies[i]};
      scatterer.solve({jobs, energies.size()}, [&](Index node, const ScatteringMatrix& matrix) {
        if (!matrix.conserves_current(kMostLeakInAverage)) throw FailedCheck();
        double* re = rows + 2 * node * kPaddedAmplitudes;
        for (int k = 0; k < kAmplitudes; ++k) {
          re[k] = matrix[k].real(), re[kPaddedAmplitudes + k] = matrix[k].imag();
        }
      });
    };
  };
  const auto parent_gap = [&](Index curve) { return grid[curve].point->parent_gap; };
  return thermal_average(execution, {formula, grid.size(), dissipation, parent_gap, make_solver},
                         biases, thermal_energy, result);
}

}  // namespace majofast
