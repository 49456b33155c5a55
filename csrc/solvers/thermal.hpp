// The conductances averaged with -f'(E - bias).
//
// Resonances make them spiky, but the scattering amplitudes are rational in the energy to high
// accuracy. So the wire is solved at a few nodes in each panel of energies, a fit finds the poles
// between them, and only that fit is resolved on a fine grid.
#pragma once

#include "model.hpp"
#include "tasks.hpp"

namespace majofast {

// `biases` ascend. The result is [wires][points][biases][4]. Returns the energies solved in all.
Index thermal_conductances(const Execution& execution, const Wires& wires, Points points,
                           std::span<const double> biases, double thermal_energy,
                           double dissipation, double* result);

}  // namespace majofast
