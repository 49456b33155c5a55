// Wave functions of known levels, by inverse iteration.
#pragma once

#include "model.hpp"
#include "tasks.hpp"

namespace majofast {

// `levels` is [wires][points][count]. `wavefunctions` adds [sites][4] to that, in the basis of the
// Hamiltonian, and `weights` adds [2][sites], for the two Majoranas. A level at the parent's gap is
// no state, and gets NaN.
void eigenstates(const Execution& execution, const Wires& wires, Points points, int count,
                 const double* levels, double* wavefunctions, double* weights);

}  // namespace majofast
