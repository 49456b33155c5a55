// The general engine's observables. Each means what its namesake in solvers/ does, and results are
// [wires][points][...].
#pragma once

#include "model.hpp"

namespace majofast::general {

struct CountsTaken {
  Index plain = 0, precise = 0, repeated_sites = 0;
};

// [levels]. The points form ascending curves of `curve_length`.
CountsTaken lowest_levels(const Execution& execution, const Model& model, Index curve_length,
                          int levels, double* result);

// [levels][sites][block], at the `energies` that `lowest_levels` found
void eigenstates(const Execution& execution, const Model& model, int levels, const double* energies,
                 Number* result);

void fermion_parity(const Execution& execution, const Model& model, double* result);
void ring_invariant(const Execution& execution, const Model& model, double* result);
void slowest_decay(const Execution& execution, const Model& model, double* result);

// The open electron channels of the two leads at zero energy, over the points alone
void open_channels(const Execution& execution, const Model& model, double* result);

// At zero energy, a result that rounding would decide is infinite.
void scattering_summary(const Execution& execution, const Model& model, double dissipation,
                        double* result);
void conductances(const Execution& execution, const Model& model, std::span<const double> energies,
                  double dissipation, double* result);
Index thermal_conductances(const Execution& execution, const Model& model,
                           std::span<const double> biases, double thermal_energy,
                           double dissipation, double* result);
void local_density(const Execution& execution, const Model& model, std::span<const double> energies,
                   double dissipation, double* result);

}  // namespace majofast::general
