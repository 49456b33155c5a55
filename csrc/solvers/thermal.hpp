// The conductances averaged with -f'(E - bias).
//
// Resonances make them spiky, but the scattering amplitudes are rational in the energy to high
// accuracy. So the wire is solved at a few nodes in each panel of energies, a fit finds the poles
// between them, and only that fit is resolved on a fine grid.
#pragma once

#include "amplitude_weights.hpp"
#include "model.hpp"
#include "tasks.hpp"

namespace majofast {

// An engine's scattering amplitudes along curves of energy: one for each wire and point.
struct AmplitudeSource {
  // Writes a row for each of up to kPanelNodes energies, and leaves its padding alone.
  using Solver = std::function<void(Index curve, std::span<const double> energies, double* rows)>;

  const AmplitudeWeights& formula;
  Index curves;
  double dissipation;
  std::function<double(Index curve)> parent_gap;
  std::function<Solver(const Checkpoint&)> make_solver;  // for one thread
};

// `biases` ascend. The result is [curves][biases][4]. Returns the energies solved in all.
Index thermal_average(const Execution& execution, const AmplitudeSource& source,
                      std::span<const double> biases, double thermal_energy, double* result);

// The same for single-band wires
Index thermal_conductances(const Execution& execution, const Wires& wires, Points points,
                           std::span<const double> biases, double thermal_energy,
                           double dissipation, double* result);

}  // namespace majofast
