// Wires between leads. The scattering matrix is S = 1 + i √Γ (H + Σ - z)⁻¹ √Γ, over the orbitals of
// the two end sites. A closed channel reflects with amplitude 1, so no channel needs counting.
#include "solvers/open_wire.hpp"

#include <cmath>

#include "ends.hpp"
#include "leads.hpp"
#include "solvers.hpp"
#include "solvers/thermal.hpp"

namespace majofast::general {
namespace {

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
      : model_(model), dissipation_(dissipation), ends_(model, checkpoint) {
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

  // A block of S
  Matrix amplitudes(int lane, int to, int from) const {
    const Matrix s = couplings_[lane][to] * ends_.green(lane, to, from) * couplings_[lane][from];
    const Number factor = {0, std::exp2(ends_.exponent(lane, to, from))};
    return Matrix(s.rows(), s.rows(), [&](int r, int c) {
      return factor * s[r][c] + static_cast<double>(to == from && r == c);
    });
  }

  // All of S, by blocks, as a row of `AmplitudeSource`
  void write(int lane, const AmplitudeWeights& formula, double* row) const {
    const int area = model_.chain.block * model_.chain.block;
    for (int k = 0; k < 4; ++k) {
      const Matrix s = amplitudes(lane, k / 2, k % 2);
      for (int i = 0; i < area; ++i) {
        row[k * area + i] = s[0][i].real(), row[formula.count() + k * area + i] = s[0][i].imag();
      }
    }
  }

 private:
  const Model& model_;
  double dissipation_;
  Ends ends_;
  Job known_ = {0, -1};
  std::array<Contact, 2> contacts_[2];  // at the known job's energy, and at its negative
  Matrix couplings_[kMaxWidth][2];
};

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
        double* summary = result + (first + lane) * kSummaryEntries;
        for (int end = 0; end < 2; ++end) {
          const double value = determinant(scatterer.amplitudes(lane, end, end)).real();
          summary[end] = std::clamp(value, -1.0, 1.0);
        }
        const Matrix through = scatterer.amplitudes(lane, 0, 1);
        summary[2] = 0;
        for (int i = 0; i < through.rows() * through.rows(); ++i)
          summary[2] += square(through[0][i]);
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
      for (int lane = 0; lane < std::ssize(jobs); ++lane) {
        scatterer.write(lane, formula, row.data());
        std::ranges::copy(formula(row.data()), result + (first + lane) * kConductances);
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
          scatterer->write(lane, formula, rows + 2 * (first + lane) * formula.count());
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
    };
  });
}

}  // namespace majofast::general
