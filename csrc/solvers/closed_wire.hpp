// Levels and parity of closed wires. Fields are ascending, distinct and in meV.
#pragma once

#include "lowest_level.hpp"

namespace majofast {

// The lowest `levels` levels in meV, [wires][fields][levels].
Operations lowest_levels(const Execution& execution, const Wires& wires, FieldGrid fields,
                         int levels, double* result);

// The sign of det A, [wires][fields].
void fermion_parity(const Execution& execution, const Wires& wires, FieldGrid fields,
                    double* result);

}  // namespace majofast
