// majofast._core. Defaults and friendly errors live in Python; the checks here only keep memory
// safe.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "solvers/closed_wire.hpp"
#include "solvers/dispatch.hpp"
#include "solvers/open_wire.hpp"

namespace py = pybind11;
using namespace majofast;

namespace {

using Array = py::array_t<double, py::array::c_style | py::array::forcecast>;

void require(bool holds, const char* what) {
  if (!holds) throw py::value_error(what);
}

bool is_bounded(const Array& array) {
  return std::all_of(array.data(), array.data() + array.size(),
                     [](double value) { return std::abs(value) < 1e20; });
}

// Keeps the arrays alive that `view` points into.
struct OwnedWires {
  Array onsite, pairing;
  Wires view;

  OwnedWires(double hopping, double spin_orbit, Array onsite_energies, Array pairing_profile)
      : onsite(std::move(onsite_energies)), pairing(std::move(pairing_profile)) {
    require(onsite.ndim() == 2 && onsite.shape(1) == pairing.size() && pairing.size() > 0,
            "onsite must be (wires, sites) and pairing (sites,)");
    view = {hopping, spin_orbit, onsite.data(), pairing.data(), onsite.shape(0), onsite.shape(1)};
    require(hopping > 1e-10 && view.unit() < 1e20 && is_bounded(onsite) && is_bounded(pairing),
            "energies must be finite and the hopping positive");
  }
};

FieldGrid field_grid(const Array& zeeman, const Array& pairing_scale) {
  require(zeeman.size() == pairing_scale.size() && is_bounded(zeeman) && is_bounded(pairing_scale),
          "one finite pairing scale is needed per finite field");
  return {zeeman.data(), pairing_scale.data(), zeeman.size()};
}

const double* self_energy(const Array& array, Index points) {
  require(array.size() == 6 * points && points % kMaxWidth == 0,
          "a self-energy must be (6, points), with a multiple of LANES points");
  return array.data();
}

// Runs `solve(execution, output)` without the GIL, and lets Python's signal handlers stop it.
template <class Solve>
Array compute(const std::string& instruction_set, int threads, std::vector<Index> shape,
              Solve solve) {
  const Execution execution = {kernels_named(instruction_set), threads, [] {
                                 const py::gil_scoped_acquire gil;
                                 if (PyErr_CheckSignals() != 0) throw py::error_already_set();
                               }};
  Array result(shape);
  double* output = result.mutable_data();
  {
    const py::gil_scoped_release no_gil;
    solve(execution, output);
  }
  return result;
}

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const Kernels* kernels : usable_kernels()) names.emplace_back(kernels->name);
  return names;
}

Array band(const OwnedWires& wires, double zeeman) {
  require(wires.view.count == 1, "the band is that of one wire");
  Array result({Index{kBands}, 4 * wires.view.sites});
  assemble_band(wires.view, zeeman, result.mutable_data());
  return result;
}

py::tuple levels(const OwnedWires& wires, const Array& zeeman, const Array& pairing_scale,
                 int count, const std::string& instruction_set, int threads) {
  require(count >= 1 && count <= 2 * wires.view.sites, "a wire has 2 levels a site");
  const FieldGrid fields = field_grid(zeeman, pairing_scale);
  Operations done;
  const Array result = compute(instruction_set, threads, {wires.view.count, fields.count, count},
                               [&](const Execution& execution, double* output) {
                                 done = lowest_levels(execution, wires.view, fields, count, output);
                               });
  using namespace py::literals;
  return py::make_tuple(
      result, py::dict("factorisations"_a = done.factorisations, "passes"_a = done.passes,
                       "certificates"_a = done.certificates, "bisected"_a = done.bisected));
}

Array parity(const OwnedWires& wires, const Array& zeeman, const Array& pairing_scale,
             const std::string& instruction_set, int threads) {
  const FieldGrid fields = field_grid(zeeman, pairing_scale);
  return compute(instruction_set, threads, {wires.view.count, fields.count},
                 [&](const Execution& execution, double* output) {
                   fermion_parity(execution, wires.view, fields, output);
                 });
}

Array zero_modes(const OwnedWires& wires, const Array& zeeman, const Array& pairing_scale,
                 const Array& left_lead, const Array& right_lead,
                 const std::string& instruction_set, int threads) {
  const FieldGrid fields = field_grid(zeeman, pairing_scale);
  const double* left = self_energy(left_lead, fields.count);
  const double* right = self_energy(right_lead, fields.count);
  return compute(instruction_set, threads, {wires.view.count, 2, 4, 4, fields.count},
                 [&](const Execution& execution, double* output) {
                   visibility_factors(execution, wires.view, fields, left, right, output);
                 });
}

Array scatter(const OwnedWires& wires, const Array& zeeman, const Array& pairing_scale,
              const Array& energy, const std::array<Array, 4>& leads, double dissipation,
              std::pair<Index, Index> lossy_sites, const std::string& instruction_set,
              int threads) {
  const FieldGrid fields = field_grid(zeeman, pairing_scale);
  require(energy.size() == fields.count, "one energy is needed per field");
  const Scattering points = {{fields.zeeman, fields.pairing_scale},
                             energy.data(),
                             self_energy(leads[0], fields.count),
                             self_energy(leads[1], fields.count),
                             self_energy(leads[2], fields.count),
                             self_energy(leads[3], fields.count),
                             fields.count,
                             dissipation,
                             lossy_sites.first,
                             lossy_sites.second};
  return compute(instruction_set, threads, {wires.view.count, 4, fields.count},
                 [&](const Execution& execution, double* output) {
                   conductances(execution, wires.view, points, output);
                 });
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  module.attr("VERSION") = MAJOFAST_VERSION;
  module.attr("INTERFACE") = 1;  // raise it with any change here, and in wire/compiled.py
  module.attr("LANES") = kMaxWidth;
  py::class_<OwnedWires>(module, "Wires").def(py::init<double, double, Array, Array>());
  module.def("instruction_sets", instruction_sets);
  module.def("band", band);
  module.def("levels", levels);
  module.def("parity", parity);
  module.def("zero_modes", zero_modes);
  module.def("scatter", scatter);
}
