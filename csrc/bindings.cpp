// majofast._core. Defaults and friendly errors live in Python; the checks here only keep memory
// safe.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "solvers/closed_wire.hpp"
#include "solvers/dispatch.hpp"
#include "solvers/open_wire.hpp"
#include "solvers/scatterer.hpp"
#include "solvers/states.hpp"
#include "solvers/thermal.hpp"

namespace py = pybind11;
using namespace majofast;

namespace {

using Array = py::array_t<double, py::array::c_style | py::array::forcecast>;

void require(bool holds, const char* what) {
  if (!holds) throw py::value_error(what);
}

std::span<const double> values(const Array& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

// Wires, the points to solve them at, and how. It keeps the arrays alive that those point into.
class Call {
 public:
  Call(double hopping, double spin_orbit, bool has_parent, std::pair<Index, Index> barriers,
       const Array& pairing, Array potentials, Array points, const std::string& instruction_set,
       int threads, const py::function& report)
      : potentials_(checked(std::move(potentials), pairing.size())),
        points_(checked(std::move(points), sizeof(Point) / sizeof(double))),
        wires_({hopping, spin_orbit, has_parent, barriers.first, barriers.second}, values(pairing),
               potentials_.data(), potentials_.shape(0)),
        execution_{kernels_named(instruction_set), threads, [report](double share) {
                     const py::gil_scoped_acquire gil;
                     if (PyErr_CheckSignals() != 0) throw py::error_already_set();
                     report(share);
                   }} {
    require(threads > 0, "threads must be positive");
  }

  // An empty result over (wires, points, ...)
  Array result(std::vector<Index> shape = {}) const {
    shape.insert(shape.begin(), {wires_.count(), points_.shape(0)});
    return Array(shape);
  }

  // Runs a solver without the GIL, and lets Python's signal handlers stop it.
  template <class Solver, class... Arguments>
  auto run(Solver solver, Arguments... arguments) const {
    const Points points(reinterpret_cast<const Point*>(points_.data()), points_.shape(0));
    const py::gil_scoped_release no_gil;
    return solver(execution_, wires_, points, arguments...);
  }

  // The same, for a solver whose last argument is its one result.
  template <class Solver, class... Arguments>
  Array solve(std::vector<Index> shape, Solver solver, Arguments... arguments) const {
    Array output = result(std::move(shape));
    run(solver, arguments..., output.mutable_data());
    return output;
  }

  Index sites() const { return wires_.sites(); }

 private:
  static Array checked(Array table, Index columns) {
    require(table.ndim() == 2 && table.shape(1) == columns && columns > 0,
            "potentials must be (wires, sites), pairing (sites,) and points (points, 6)");
    return table;
  }

  Array potentials_, points_;
  Wires wires_;
  Execution execution_;
};

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const Kernels* kernels : usable_kernels()) names.emplace_back(kernels->name);
  return names;
}

py::tuple levels(const Call& call, Index curve_length, int count) {
  require(count >= 1 && count <= 2 * call.sites(), "a wire has 2 levels a site");
  Array result = call.result({count});
  require(curve_length > 0 && result.shape(1) % curve_length == 0, "the curves must be whole");
  const Operations done = call.run(lowest_levels, curve_length, count, result.mutable_data());
  using namespace py::literals;
  return py::make_tuple(
      result, py::dict("counts"_a = done.counts, "precise_counts"_a = done.precise_counts,
                       "factorisations"_a = done.factorisations, "passes"_a = done.passes));
}

py::tuple states(const Call& call, const Array& levels) {
  require(levels.ndim() == 3, "levels must be (wires, points, levels)");
  const Index count = levels.shape(2);
  Array wavefunctions = call.result({count, call.sites(), 4});
  Array weights = call.result({count, 2, call.sites()});
  require(weights.size() == 2 * call.sites() * levels.size(), "the levels belong to another call");
  call.run(eigenstates, static_cast<int>(count), levels.data(), wavefunctions.mutable_data(),
           weights.mutable_data());
  return py::make_tuple(wavefunctions, weights);
}

py::tuple thermal(const Call& call, const Array& biases, double thermal_energy,
                  double dissipation) {
  require(thermal_energy > 0, "the temperature must be positive");
  Array result = call.result({biases.size(), 4});
  const Index energies = call.run(thermal_conductances, values(biases), thermal_energy, dissipation,
                                  result.mutable_data());
  return py::make_tuple(result, energies);
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  module.attr("VERSION") = MAJOFAST_VERSION;
  module.attr("INTERFACE") = 2;  // raise it with any change here, and in wire/compiled.py
  module.def("instruction_sets", instruction_sets);
  py::class_<Call>(module, "Call")
      .def(py::init<double, double, bool, std::pair<Index, Index>, const Array&, Array, Array,
                    const std::string&, int, const py::function&>())
      .def("levels", levels)
      .def("states", states)
      .def("parity", [](const Call& call) { return call.solve({}, fermion_parity); })
      .def("ring_invariant", [](const Call& call) { return call.solve({}, ring_invariant); })
      .def("slowest_decay", [](const Call& call) { return call.solve({}, slowest_decay); })
      .def("self_energy",
           [](const Call& call) { return call.solve({kLeadEntries}, lead_self_energy); })
      .def("visibility", [](const Call& call) { return call.solve({}, visibility); })
      .def("scattering_summary",
           [](const Call& call, double dissipation) {
             return call.solve({kSummaryEntries}, scattering_summary, dissipation);
           })
      .def("conductances",
           [](const Call& call, const Array& energies, double dissipation) {
             return call.solve({energies.size(), kConductances}, conductances, values(energies),
                               dissipation);
           })
      .def("thermal_conductances", thermal)
      .def("local_density", [](const Call& call, const Array& energies, double dissipation) {
        return call.solve({energies.size(), 2, call.sites()}, local_density, values(energies),
                          dissipation);
      });
}
