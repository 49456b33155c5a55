#include "open_wire.hpp"

#include "scatterer.hpp"
#include "vectors.hpp"

namespace majofast {
namespace {

bool passes_checks(const Job& job, const ScatteringMatrix& matrix) {
  return matrix.conserves_current() &&
         (job.energy >= kAsGoodAsZero || matrix.is_consistent_at_zero());
}

// Jobs with and without loss need vectors of their own, so a parent's are sorted in long runs.
Index jobs_at_once(const Execution& execution, const Wires& wires) {
  return wires.chain().has_parent ? 32 * kMaxWidth : execution.kernels.width;
}

// Calls `write(matrix, that job's results)`, or leaves NaN there if the matrix fails a check.
template <class Write>
void scatter_all(const Execution& execution, const JobGrid& grid, double dissipation,
                 double* results, Index per_job, Write write) {
  const Index at_once = jobs_at_once(execution, grid.wires);
  for_each_run(execution, grid, at_once, [&](const Checkpoint& checkpoint) {
    const Scatterer scatterer = {execution.kernels, grid.wires, dissipation, checkpoint};
    return [=](std::span<const Job> jobs, Index first) {
      scatterer.solve(jobs, [&](Index number, const ScatteringMatrix& matrix) {
        double* own = results + (first + number) * per_job;
        if (passes_checks(jobs[number], matrix)) {
          write(matrix, own);
        } else {
          std::fill_n(own, per_job, std::nan(""));
        }
      });
    };
  });
}

}  // namespace

void lead_self_energy(const Execution& execution, const Wires& wires, Points points,
                      double* result) {
  const int width = execution.kernels.width;
  for_each_run(execution, {wires, points}, width, [&](const Checkpoint&) {
    return [&](std::span<const Job> jobs, Index first) {
      double rows[kLeadEntries * kMaxWidth];
      execution.kernels.self_energy(wires.lanes(jobs), rows, rows + 6 * width);
      for (Index i = 0; i < kLeadEntries * std::ssize(jobs); ++i) {
        result[kLeadEntries * first + i] = rows[i % kLeadEntries * width + i / kLeadEntries];
      }
    };
  });
}

void visibility(const Execution& execution, const Wires& wires, Points points, double* result) {
  for_each_run(execution, {wires, points}, execution.kernels.width, [&](const Checkpoint&) {
    return [&](std::span<const Job> jobs, Index first) {
      double values[kMaxWidth];
      execution.kernels.visibility(wires.chain(), wires.lanes(jobs), values);
      for (Index lane = 0; lane < std::ssize(jobs); ++lane) {
        result[first + lane] = std::clamp(values[lane], -1.0, 1.0);
      }
    };
  });
}

void scattering_summary(const Execution& execution, const Wires& wires, Points points,
                        double dissipation, double* result) {
  scatter_all(execution, {wires, points}, dissipation, result, kSummaryEntries,
              [](const ScatteringMatrix& matrix, double* summary) {
                summary[0] = matrix.reflection_determinant(0);
                summary[1] = matrix.reflection_determinant(1);
                summary[2] = matrix.transmission();
              });
}

void conductances(const Execution& execution, const Wires& wires, Points points,
                  std::span<const double> energies, double dissipation, double* result) {
  scatter_all(execution, {wires, points, energies}, dissipation, result, kConductances,
              [](const ScatteringMatrix& matrix, double* values) {
                std::ranges::copy(matrix.conductances(), values);
              });
}

void conductance_slopes(const Execution& execution, const Wires& wires, Points points,
                        std::span<const double> energies, double dissipation, const int* places,
                        Index rows, double* result) {
  const Kernels& kernels = execution.kernels;
  const Index sites = wires.sites(), per_curve = std::ssize(energies);
  const Index memory = (kMarkEntries + kConductances) * (sites + 1) * kernels.width;
  const auto row = [&](Index job, int sign) {
    const int place = places[job % per_curve * 2 + sign];
    return place < 0 ? nullptr : result + (job / per_curve * rows + place) * 4 * sites;
  };
  const Index at_once = jobs_at_once(execution, wires);
  for_each_run(execution, {wires, points, energies}, at_once, [&](const Checkpoint& checkpoint) {
    return [&, scratch = Scratch(memory)](std::span<const Job> jobs, Index first) {
      const auto kernel = [&](const Lanes& lanes, bool absorbs, std::span<const Index> numbers,
                              Amplitudes& amplitudes) {
        double* own[kMaxWidth][2] = {};
        for (int i = 0; i < 2 * std::ssize(numbers); ++i)
          own[i / 2][i % 2] = row(first + numbers[i / 2], i % 2);
        kernels.scatter_with_slopes(wires.chain(), lanes, dissipation, absorbs, amplitudes,
                                    scratch.data(), own);
      };
      const Scatterer scatterer = {kernels, wires, dissipation, checkpoint, kernel};
      scatterer.solve(jobs, [&](Index number, const ScatteringMatrix& matrix) {
        const bool is_sound = passes_checks(jobs[number], matrix);
        for (int sign = 0; sign < 2; ++sign) {
          double* own = row(first + number, sign);
          if (!own) continue;
          if (!is_sound) std::fill_n(own, 4 * sites, std::nan(""));
          for (int k = 0; k < 4; ++k) wires.unscale(*jobs[number].point, own + k * sites);
        }
      });
    };
  });
}

void local_density(const Execution& execution, const Wires& wires, Points points,
                   std::span<const double> energies, double dissipation, double* result) {
  const Index width = execution.kernels.width, sites = wires.sites();
  const Index frames = sites / kBlockSites + 1 + kBlockSites;
  for_each_run(execution, {wires, points, energies}, width, [&](const Checkpoint&) {
    return [&, scratch = Scratch(frames * kFrameEntries * width),
            density = Scratch(2 * sites * width)](std::span<const Job> jobs, Index first) {
      execution.kernels.local_density(wires.chain(), wires.lanes(jobs), dissipation, scratch.data(),
                                      density.data());
      for (Index row = 0; row < 2 * std::ssize(jobs); ++row) {
        const double* values = density.data() + row % 2 * width + row / 2;
        double* own = result + (2 * first + row) * sites;
        for (Index j = 0; j < sites; ++j) own[j] = values[2 * width * j];
        wires.unscale(*jobs[row / 2].point, own);
      }
    };
  });
}

}  // namespace majofast
