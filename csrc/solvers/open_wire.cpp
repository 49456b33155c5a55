#include "open_wire.hpp"

#include <algorithm>
#include <memory>

namespace majofast {
namespace {

// Long enough that two threads seldom write to the same cache line.
constexpr Index kPointsPerTask = 16 * kMaxWidth;

// Calls `action(chain, wire, first point)` for every vector of lanes.
template <class Action>
void for_each_vector(const Execution& execution, const Wires& wires, Index points, Action action) {
  const Index per_wire = (points + kPointsPerTask - 1) / kPointsPerTask;
  run_tasks(execution, wires.count * per_wire, [&](const Checkpoint& checkpoint) -> Worker {
    return [&, chains = std::make_shared<ChainBuffer>(wires)](Index task) {
      const Index wire = task / per_wire, begin = task % per_wire * kPointsPerTask;
      const Index end = std::min(begin + kPointsPerTask, points);
      for (Index first = begin; first < end; first += execution.kernels.width) {
        checkpoint();
        action(chains->load(wire), wire, first);
      }
    };
  });
}

std::vector<double> in_units(const double* energies, Index count, double unit) {
  std::vector<double> scaled(energies, energies + count);
  for (double& energy : scaled) energy /= unit;
  return scaled;
}

}  // namespace

void visibility_factors(const Execution& execution, const Wires& wires, FieldGrid fields,
                        const double* left_self_energy, const double* right_self_energy,
                        double* result) {
  const auto zeeman = in_units(fields.zeeman, fields.count, wires.unit());
  for_each_vector(execution, wires, fields.count, [&](const Chain& chain, Index wire, Index first) {
    execution.kernels.carry_zero_modes(chain, {&zeeman[first], fields.pairing_scale + first},
                                       left_self_energy + first, right_self_energy + first,
                                       fields.count, result + 32 * wire * fields.count + first);
  });
}

void conductances(const Execution& execution, const Wires& wires, const Scattering& points,
                  double* result) {
  const Index count = points.stride;
  const auto zeeman = in_units(points.fields.zeeman, count, wires.unit());
  const auto energy = in_units(points.energy, count, wires.unit());
  const double dissipation = points.dissipation / wires.unit();
  for_each_vector(execution, wires, count, [&](const Chain& chain, Index wire, Index first) {
    const Scattering lanes = {{&zeeman[first], points.fields.pairing_scale + first},
                              &energy[first],
                              points.near_electron + first,
                              points.near_hole + first,
                              points.far_electron + first,
                              points.far_hole + first,
                              count,
                              dissipation,
                              points.lossy_begin,
                              points.lossy_end};
    execution.kernels.scatter(chain, lanes, result + 4 * wire * count + first);
  });
}

}  // namespace majofast
