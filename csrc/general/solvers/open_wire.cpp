// Wires between leads. The scattering matrix is S = 1 + i √Γ (H + Σ - z)⁻¹ √Γ, over the orbitals of
// the two end sites. A closed channel reflects with amplitude 1, so no channel needs counting.
#include "solvers/open_wire.hpp"

#include <cmath>

#include "ends.hpp"
#include "leads.hpp"
#include "solvers.hpp"
#include "solvers/accuracy.hpp"
#include "solvers/thermal.hpp"
#include "zero_energy.hpp"

namespace majofast::general {
namespace {

// In meV. It is what a grid such as linspace(-1, 1, n) may leave of zero.
constexpr double kAsGoodAsZero = 1e-14;
// Values of `Sweep::trapped` at which rounding nears 1e-8 of a result, and 1e-3.
constexpr double kBlurred = 1e6, kSwamped = 1e11;
// Rounding decides a result that moves by more than the second if H changes by the first.
constexpr double kNudge = 4 * kEpsilon, kMostDoubt = 1e-3;

// Both leads' contacts for electrons. That of a missing lead is empty.
std::array<Contact, 2> contacts_at(const Model& model, Index point, double energy) {
  std::array<Contact, 2> contacts;
  std::optional<LeadModes> modes;
  std::span<const Number> solved;
  for (int end = 0; end < 2; ++end) {
    if (!model.leads[end]) continue;
    const auto [table, m] = *model.leads[end];
    const std::span blocks(reinterpret_cast<const Number*>(table.values + point * table.per_point),
                           2 * m * m);
    const auto block = [&, size = m](int number) {
      return Matrix(size, size, [&](int r, int c) {
        return blocks[(number * size + r) * size + c] / model.chain.unit;
      });
    };
    if (!std::ranges::equal(blocks, solved)) {
      modes.emplace(block(0), block(1), energy / model.chain.unit);
    }
    solved = blocks;
    contacts[end] = modes->contact(end);
  }
  return contacts;
}

class Scatterer {
 public:
  Scatterer(const Model& model, double dissipation, const Checkpoint& checkpoint)
      : model_(model),
        dissipation_(dissipation),
        checkpoint_(checkpoint),
        ends_(model, checkpoint) {
    for (auto& lane : couplings_) {
      for (Matrix& coupling : lane) coupling = Matrix(model.chain.block, model.chain.block);
    }
  }

  // Puts the leads on a vector of jobs. A hole's are an electron's at minus the energy, conjugated.
  const Ends& attach(std::span<const Job> jobs) {
    for (int lane = 0; lane < std::ssize(jobs); ++lane) {
      const Job& job = jobs[lane];
      if (job.point != known_.point || job.energy != known_.energy) {
        contacts_[0] = contacts_at(model_, job.point, job.energy);
        contacts_[1] = job.energy == 0 ? contacts_[0] : contacts_at(model_, job.point, -job.energy);
        known_ = job;
      }
      for (int k = 0; k < 4; ++k) {
        const int is_hole = k / 2, end = k % 2, first = is_hole * model_.chain.block / 2;
        const auto& [sigma, coupling, channels] = contacts_[is_hole][end];
        for (int r = 0; r < sigma.rows(); ++r) {
          for (int c = 0; c < sigma.rows(); ++c) {
            ends_.set_sigma(lane, end, first + r, first + c,
                            is_hole ? -std::conj(sigma[r][c]) : sigma[r][c]);
            couplings_[lane][end][first + r][first + c] =
                is_hole ? std::conj(coupling[r][c]) : coupling[r][c];
          }
        }
      }
    }
    return ends_;
  }

  void solve(std::span<const Job> jobs) {
    attach(jobs);
    ends_.solve(model_.lanes(jobs, dissipation_));
  }

  Scattering scattering(int lane) const {
    Scattering result;
    for (int k = 0; k < 4; ++k) {
      const int to = k / 2, from = k % 2;
      Matrix s = couplings_[lane][to] * ends_.green(lane, to, from) * couplings_[lane][from];
      const Number factor = {0, std::exp2(ends_.exponent(lane, to, from))};
      for (int i = 0; i < s.rows() * s.rows(); ++i) s[0][i] *= factor;
      for (int i = 0; to == from && i < s.rows(); ++i) s[i][i] += 1;
      result.blocks[k] = std::move(s);
    }
    return result;
  }

  // Whether a state at zero energy is so well trapped that it magnifies rounding beyond `limit`.
  bool traps(const Job& job, int lane, double limit) const {
    const auto exceeds = [&](int end) {
      return model_.leads[end] && !(ends_.trapped(lane, end) < limit);
    };
    return job.energy < kAsGoodAsZero && (exceeds(0) || exceeds(1));
  }

  // The array `formula(S)`. An entry is infinite if rounding decides it.
  template <class Formula>
  auto results(const Job& job, int lane, Formula formula) const {
    if (!traps(job, lane, kBlurred)) return formula(scattering(lane));
    const std::array<EndTerms, 2> terms = {
        {{ends_.sigma(lane, 0), couplings_[lane][0]}, {ends_.sigma(lane, 1), couplings_[lane][1]}}};
    if (std::isnan(terms[0].sigma[0][0].real() + terms[1].sigma[0][0].real())) {
      return formula(scattering(lane));  // a lead has no modes
    }
    const auto with_nudge = [&](double nudge) {
      return formula(scattering_at_zero(model_, job, dissipation_, terms, nudge, checkpoint_));
    };
    auto values = with_nudge(0);
    if (!traps(job, lane, kSwamped)) return values;
    const auto others = with_nudge(kNudge);
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (!(std::abs(values[k] - others[k]) < kMostDoubt)) values[k] = kInfinity;
    }
    return values;
  }

 private:
  const Model& model_;
  double dissipation_;
  const Checkpoint& checkpoint_;
  Ends ends_;
  Job known_ = {0, -1};
  std::array<Contact, 2> contacts_[2];  // at the known job's energy, and at its negative
  Matrix couplings_[kMaxWidth][2];
};

// All of S, by blocks, as a row of `AmplitudeSource`
void write(const Scattering& s, const AmplitudeWeights& formula, double* row) {
  for (const Matrix& block : s.blocks) {
    for (int i = 0; i < block.rows() * block.rows(); ++i, ++row) {
      row[0] = block[0][i].real(), row[formula.count()] = block[0][i].imag();
    }
  }
}

std::array<double, kSummaryEntries> summary(const Scattering& s) {
  const auto visibility = [&](const Matrix& reflection) {
    return s.has_hidden_mode ? kInfinity : std::clamp(determinant(reflection).real(), -1.0, 1.0);
  };
  const Matrix& through = s.blocks[1];
  double heat = 0;
  for (int i = 0; i < through.rows() * through.rows(); ++i) heat += square(through[0][i]);
  return {visibility(s.blocks[0]), visibility(s.blocks[3]), heat};
}

// A hole at +energy is an electron at -energy.
AmplitudeWeights conductance_formula(int block) {
  const int area = block * block, half = block / 2;
  AmplitudeWeights formula(4 * area, half);
  for (int i = 0; i < 4 * area; ++i) {
    const int out = i % area / block / half, in = i % block / half;
    formula.weights[i][4 * in + i / area] = out == in ? -1 : 1;
  }
  return formula;
}

}  // namespace

void open_channels(const Execution& execution, const Model& model, double* result) {
  run_tasks(execution, std::ssize(model.points), [&](const Checkpoint&) {
    return [&](Index point) {
      const auto contacts = contacts_at(model, point, 0);
      for (int end = 0; end < 2; ++end) result[2 * point + end] = contacts[end].channels;
    };
  });
}

void scattering_summary(const Execution& execution, const Model& model, double dissipation,
                        double* result) {
  const int width = model.kernels->width;
  for_each_run(execution, model, kZeroEnergy, width, [&](const Checkpoint& checkpoint) {
    return [&, scatterer = Scatterer(model, dissipation, checkpoint)](std::span<const Job> jobs,
                                                                      Index first) mutable {
      scatterer.solve(jobs);
      for (int lane = 0; lane < std::ssize(jobs); ++lane) {
        std::ranges::copy(scatterer.results(jobs[lane], lane, summary),
                          result + (first + lane) * kSummaryEntries);
      }
    };
  });
}

void conductances(const Execution& execution, const Model& model, std::span<const double> energies,
                  double dissipation, double* result) {
  const AmplitudeWeights formula = conductance_formula(model.chain.block);
  for_each_run(execution, model, energies, model.kernels->width, [&](const Checkpoint& checkpoint) {
    return [&, scatterer = Scatterer(model, dissipation, checkpoint),
            row = std::vector<double>(2 * formula.count())](std::span<const Job> jobs,
                                                            Index first) mutable {
      scatterer.solve(jobs);
      const auto matrix = [&](const Scattering& s) {
        write(s, formula, row.data());
        return formula(row.data());
      };
      for (int lane = 0; lane < std::ssize(jobs); ++lane) {
        std::ranges::copy(scatterer.results(jobs[lane], lane, matrix),
                          result + (first + lane) * kConductances);
      }
    };
  });
}

Index thermal_conductances(const Execution& execution, const Model& model,
                           std::span<const double> biases, double thermal_energy,
                           double dissipation, double* result) {
  const AmplitudeWeights formula = conductance_formula(model.chain.block);
  const auto make_solver = [&](const Checkpoint& checkpoint) -> AmplitudeSource::Solver {
    return [&, scatterer = std::make_shared<Scatterer>(model, dissipation, checkpoint)](
               Index curve, std::span<const double> energies, double* rows) {
      const Index width = model.kernels->width;
      for (Index first = 0; first < std::ssize(energies); first += width) {
        checkpoint();
        const Index count = std::min(width, std::ssize(energies) - first);
        Job jobs[kMaxWidth];
        for (int lane = 0; lane < count; ++lane)
          jobs[lane] = model.job(curve, energies[first + lane]);
        scatterer->solve({jobs, jobs + count});
        for (int lane = 0; lane < count; ++lane) {
          write(scatterer->scattering(lane), formula, rows + 2 * (first + lane) * formula.count());
        }
      }
    };
  };
  const auto parent_gap = [&](Index curve) {
    return model.points[model.job(curve).point].parent_gap;
  };
  return thermal_average(execution, {formula, model.curves(), parent_gap, make_solver}, biases,
                         thermal_energy, result);
}

void local_density(const Execution& execution, const Model& model, std::span<const double> energies,
                   double dissipation, double* result) {
  const Index width = model.kernels->width, sites = model.chain.sites;
  const auto stretch = static_cast<Index>(std::sqrt(sites)) + 1;
  for_each_run(execution, model, energies, width, [&](const Checkpoint& checkpoint) {
    return [&, scatterer = Scatterer(model, dissipation, checkpoint),
            frames = Scratch(2 * stretch * kFrameBlocks * model.block_doubles()),
            density = Scratch(2 * sites * width)](std::span<const Job> jobs, Index first) mutable {
      const Ends& ends = scatterer.attach(jobs);
      model.kernels->local_density(model.chain, model.lanes(jobs, dissipation), ends.workspace(),
                                   ends.sigmas(), stretch, frames.data(), density.data());
      for (Index row = 0; row < 2 * std::ssize(jobs); ++row) {
        const double* values = density.data() + row % 2 * width + row / 2;
        for (Index j = 0; j < sites; ++j) {
          result[(2 * first + row) * sites + j] = values[2 * width * j];
        }
      }
      const auto is_zero = [](const Job& job) { return job.energy < kAsGoodAsZero; };
      const bool is_broadened = dissipation > 1e3 * model.chain.unit / kSwamped;
      if (is_broadened || std::ranges::none_of(jobs, is_zero)) return;
      scatterer.solve(jobs);
      for (int lane = 0; lane < std::ssize(jobs); ++lane) {
        if (!scatterer.traps(jobs[lane], lane, kSwamped)) continue;
        std::fill_n(result + 2 * (first + lane) * sites, 2 * sites, kInfinity);
      }
    };
  });
}

}  // namespace majofast::general
