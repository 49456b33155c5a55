// Wires between leads. Energies are in meV. A self-energy is [6][points], in the layout that
// kernels/interface.hpp describes and in units of T; the points are a multiple of kMaxWidth.
#pragma once

#include "model.hpp"
#include "tasks.hpp"

namespace majofast {

// See Kernels::carry_zero_modes. The result is [wires][2][4][4][fields].
void visibility_factors(const Execution& execution, const Wires& wires, FieldGrid fields,
                        const double* left_self_energy, const double* right_self_energy,
                        double* result);

// See Kernels::scatter; `points` is in meV here. The result is [wires][4][points].
void conductances(const Execution& execution, const Wires& wires, const Scattering& points,
                  double* result);

}  // namespace majofast
