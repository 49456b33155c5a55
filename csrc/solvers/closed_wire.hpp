// Wires with no leads. Results are [wires][points][...], with energies in meV.
#pragma once

#include "level_solver.hpp"

namespace majofast {

// The lowest `levels` levels. The points form curves of `curve_length`, along which the field or
// the chemical potential ascends.
Operations lowest_levels(const Execution& execution, const Wires& wires, Points points,
                         Index curve_length, int levels, double* result);

// The sign of det A.
void fermion_parity(const Execution& execution, const Wires& wires, Points points, double* result);

// The product of the parities of the periodic and the antiperiodic ring.
void ring_invariant(const Execution& execution, const Wires& wires, Points points, double* result);

// The smallest Lyapunov exponent at zero energy, per site.
void slowest_decay(const Execution& execution, const Wires& wires, Points points, double* result);

}  // namespace majofast
