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
// Of the wire closed by its last bond
void ring_parity(const Execution& execution, const Model& model, double* result);
void ring_invariant(const Execution& execution, const Model& model, double* result);
void slowest_decay(const Execution& execution, const Model& model, double* result);

// [energies][sites × block][sites × block], per meV, at energies on or above the real axis
void greens_function(const Execution& execution, const Model& model,
                     std::span<const Number> energies, double dissipation,
                     std::span<const Index> sites, Number* result);

// The same from one end to every site: [energies][source][orbital][sites]
void green_from_end(const Execution& execution, const Model& model,
                    std::span<const Number> energies, double dissipation, int end, Number* result);

// Of Re Σ weights[b][a] G[a][b] between two of the `ends`, by each site's potential. `weights` is
// [energies][to][from][b][a], and the result [energies][to][from][b an electron or a hole][sites].
// `transposed` is the model of Hᵀ.
void green_slopes(const Execution& execution, const Model& model, const Model* transposed,
                  std::span<const double> energies, double dissipation, std::span<const int> ends,
                  const Number* weights, double* result);

// Over [points][energies][end] alone: the leads' self-energies in meV as [block][block], and their
// open channels as [electrons, holes].
void lead_terms(const Execution& execution, const Model& model, std::span<const double> energies,
                Number* sigmas, double* channels);

// A result that failed its checks is NaN. At zero energy, one that rounding would decide is
// infinite. [energies][end × block][end × block]
void scattering_matrices(const Execution& execution, const Model& model,
                         std::span<const double> energies, double dissipation, Number* result);
void scattering_summary(const Execution& execution, const Model& model, double dissipation,
                        double* result);
void conductances(const Execution& execution, const Model& model, std::span<const double> energies,
                  double dissipation, double* result);
Index thermal_conductances(const Execution& execution, const Model& model,
                           std::span<const double> biases, double thermal_energy,
                           double dissipation, double* result);
void local_density(const Execution& execution, const Model& model, std::span<const double> energies,
                   double dissipation, double* result);

// For one curve of another engine. `scatter(energy)` gives S over (to, from, block, block).
Index thermal_average_of(const Execution& execution, int block, double parent_gap,
                         double dissipation, const std::function<const Number*(double)>& scatter,
                         std::span<const double> biases, double thermal_energy, double* result);

}  // namespace majofast::general
