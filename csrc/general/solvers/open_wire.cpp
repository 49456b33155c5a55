// Wires between leads.
#include "solvers/open_wire.hpp"

#include <cmath>

#include "scatterer.hpp"
#include "solvers.hpp"
#include "solvers/thermal.hpp"

namespace majofast::general {
namespace {

// Writes `formula(S)` for each job. `make_formula` serves one thread.
template <class Value, class MakeFormula>
void scatter_all(const Execution& execution, const Model& model, std::span<const double> energies,
                 double dissipation, Value* result, MakeFormula make_formula) {
  for_each_run(execution, model, energies, model.kernels->width, [&](const Checkpoint& checkpoint) {
    return [&, scatterer = Scatterer(model, dissipation, checkpoint), formula = make_formula()](
               std::span<const Job> jobs, Index first) mutable {
      scatterer.solve(jobs);
      for (int lane = 0; lane < std::ssize(jobs); ++lane) {
        const auto values = scatterer.results(jobs[lane], lane, std::ref(formula));
        std::ranges::copy(values, result + (first + lane) * values.size());
      }
    };
  });
}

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

std::vector<Number> as_one_matrix(const Scattering& s) {
  const int n = s.blocks[0].rows();
  std::vector<Number> entries;
  for (int r = 0; r < 2 * n; ++r) {
    for (int from = 0; from < 2; ++from) {
      const Number* row = s.blocks[r / n * 2 + from][r % n];
      entries.insert(entries.end(), row, row + n);
    }
  }
  return entries;
}

}  // namespace

void lead_terms(const Execution& execution, const Model& model, std::span<const double> energies,
                Number* sigmas, double* channels) {
  const Index area = model.chain.block * model.chain.block;
  Model one_wire = model;
  one_wire.wires = 1;
  for_each_run(execution, one_wire, energies, model.kernels->width, [&](const Checkpoint&) {
    return [&](std::span<const Job> jobs, Index first) {
      Index row = 2 * first;
      for (const Boundaries& ends : boundaries_at(model, jobs)) {
        for (const Boundary& end : ends) {
          for (Index i = 0; i < area; ++i)
            sigmas[row * area + i] = model.chain.unit * end.sigma[0][i];
          for (int k = 0; k < 2; ++k)
            channels[2 * row + k] = end.is_valid ? end.channels[k] : std::nan("");
          ++row;
        }
      }
    };
  });
}

void scattering_summary(const Execution& execution, const Model& model, double dissipation,
                        double* result) {
  scatter_all(execution, model, kZeroEnergy, dissipation, result, [] { return &summary; });
}

void scattering_matrices(const Execution& execution, const Model& model,
                         std::span<const double> energies, double dissipation, Number* result) {
  scatter_all(execution, model, energies, dissipation, result, [] { return &as_one_matrix; });
}

void conductances(const Execution& execution, const Model& model, std::span<const double> energies,
                  double dissipation, double* result) {
  const AmplitudeWeights formula = conductance_formula(model.chain.block);
  scatter_all(execution, model, energies, dissipation, result, [&] {
    return [&, row = std::vector<double>(2 * formula.count())](const Scattering& s) mutable {
      write(s, formula, row.data());
      return formula(row.data());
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
          const auto s = scatterer->checked(jobs[lane], lane, kMostLeakInAverage);
          if (!s) throw FailedCheck();
          write(*s, formula, rows + 2 * (first + lane) * formula.count());
        }
      }
    };
  };
  const auto parent_gap = [&](Index curve) {
    return model.points[model.job(curve).point].parent_gap;
  };
  return thermal_average(execution, {formula, model.curves(), dissipation, parent_gap, make_solver},
                         biases, thermal_energy, result);
}

Index thermal_average_of(const Execution& execution, int block, double parent_gap,
                         double dissipation, const std::function<const Number*(double)>& scatter,
                         std::span<const double> biases, double thermal_energy, double* result) {
  const AmplitudeWeights formula = conductance_formula(block);
  const auto solve = [&](Index, std::span<const double> energies, double* row) {
    for (const double energy : energies) {
      const Number* s = scatter(energy);
      for (int i = 0; i < 4 * block * block; ++i) {
        row[i] = s[i].real(), row[formula.count() + i] = s[i].imag();
      }
      row += 2 * formula.count();
    }
  };
  const AmplitudeSource source = {formula, 1, dissipation, [&](Index) { return parent_gap; },
                                  [&](const Checkpoint&) { return solve; }};
  return thermal_average(execution, source, biases, thermal_energy, result);
}

void local_density(const Execution& execution, const Model& model, std::span<const double> energies,
                   double dissipation, double* result) {
  const Index width = model.kernels->width, sites = model.chain.sites;
  const auto stretch = static_cast<Index>(std::sqrt(sites)) + 1;
  for_each_run(execution, model, energies, width, [&](const Checkpoint& checkpoint) {
    return [&, scatterer = Scatterer(model, dissipation, checkpoint),
            frames = Scratch(2 * stretch * kFrameBlocks * model.block_doubles()),
            density = Scratch(2 * sites * width)](std::span<const Job> jobs, Index first) mutable {
      Ends& ends = scatterer.ends();
      ends.attach_leads(jobs);
      model.kernels->local_density(model.chain, model.lanes(jobs, dissipation), ends.workspace(),
                                   ends.blocks(), stretch, frames.data(), density.data());
      for (Index row = 0; row < 2 * std::ssize(jobs); ++row) {
        const double* values = density.data() + row % 2 * width + row / 2;
        const bool is_valid = ends.has_valid_leads(static_cast<int>(row / 2));
        for (Index j = 0; j < sites; ++j) {
          result[(2 * first + row) * sites + j] = is_valid ? values[2 * width * j] : std::nan("");
        }
      }
      const auto is_zero = [](const Job& job) { return job.energy < kAsGoodAsZero; };
      const bool is_broadened = dissipation > 1e3 * model.chain.unit / Scatterer::kSwamped;
      if (is_broadened || std::ranges::none_of(jobs, is_zero)) return;
      scatterer.solve(jobs);
      for (int lane = 0; lane < std::ssize(jobs); ++lane) {
        if (!scatterer.is_swamped(jobs[lane], lane)) continue;
        std::fill_n(result + 2 * (first + lane) * sites, 2 * sites, kInfinity);
      }
    };
  });
}

}  // namespace majofast::general
