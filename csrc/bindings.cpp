// majofast._core. Defaults and friendly errors live in Python; the checks here only keep memory
// safe.
#include "wide/bindings.hpp"

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <list>

#include "general/solvers/solvers.hpp"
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
using Complexes = py::array_t<general::Number, py::array::c_style | py::array::forcecast>;

void require(bool holds, const char* what) {
  if (!holds) throw py::value_error(what);
}

std::span<const double> values(const Array& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

Execution execution_with(const std::string& instruction_set, int threads, py::object report) {
  require(threads > 0, "threads must be positive");
  return {kernels_named(instruction_set), threads, [report](double share) {
            const py::gil_scoped_acquire gil;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
            if (!report.is_none()) report(share);
          }};
}

// Wires, the points to solve them at, and how. It keeps the arrays alive that those point into.
class Call {
 public:
  Call(bool has_parent, std::pair<Index, Index> barriers, std::array<Array, 3> profiles,
       Array potentials, Array points, const std::string& instruction_set, int threads,
       const py::object& report)
      : profiles_(std::move(profiles)),
        potentials_(checked(std::move(potentials), profiles_[0].size())),
        points_(checked(std::move(points), sizeof(Point) / sizeof(double))),
        wires_({has_parent, barriers.first, barriers.second}, checked(profiles_),
               potentials_.data(), potentials_.shape(0), this->points()),
        execution_(execution_with(instruction_set, threads, report)) {}

  // An empty result over (wires, points, ...)
  Array result(std::vector<Index> shape = {}) const {
    shape.insert(shape.begin(), {wires_.count(), points_.shape(0)});
    return Array(shape);
  }

  // Runs a solver without the GIL, and lets Python's signal handlers stop it.
  template <class Solver, class... Arguments>
  auto run(Solver solver, Arguments... arguments) const {
    const py::gil_scoped_release no_gil;
    return solver(execution_, wires_, points(), arguments...);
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
  Points points() const {
    return {reinterpret_cast<const Point*>(points_.data()),
            static_cast<std::size_t>(points_.shape(0))};
  }

  static Array checked(Array table, Index columns) {
    require(table.ndim() == 2 && table.shape(1) == columns && columns > 0,
            "potentials must be (wires, sites), pairing (sites,) and points (points, 10)");
    return table;
  }

  static Profiles checked(const std::array<Array, 3>& profiles) {
    const auto& [pairing, field, spin_orbit] = profiles;
    require((field.size() == 0 || field.size() == pairing.size()) &&
                (spin_orbit.size() == 0 || spin_orbit.size() == pairing.size() + 2),
            "a profile does not fit");
    return {values(pairing), values(field), values(spin_orbit)};
  }

  std::array<Array, 3> profiles_;
  Array potentials_, points_;
  Wires wires_;
  Execution execution_;
};

// The same for the general engine. engines/general.py describes the arguments.
class GeneralCall {
 public:
  using Places = py::array_t<int, py::array::c_style | py::array::forcecast>;
  using Terms = std::vector<std::tuple<bool, Array, Array, Complexes, Places>>;
  using Leads = std::array<std::optional<std::pair<Complexes, bool>>, 2>;

  GeneralCall(Index sites, int block, bool is_singlet, double unit, const Terms& onsite,
              const Terms& hopping, const Terms& inverse, const Array& has_inverse,
              const Array& couplings, const Array& electrons, std::pair<Index, Index> barriers,
              const Leads& leads, Index wires, const Array& points,
              const std::string& instruction_set, int threads, const py::object& report)
      : arrays_{points}, execution_(execution_with(instruction_set, threads, report)) {
    require(block > 0 && block <= 4096 && block % 2 == 0 && sites > 0 && wires >= 0 &&
                points.ndim() == 2 && points.shape(1) == 3,
            "the block must be even, and points (points, 3)");
    model_.kernels = &general_kernels_like(execution_.kernels);
    model_.wires = wires;
    model_.points = {reinterpret_cast<const general::Point*>(points.data()),
                     static_cast<std::size_t>(points.shape(0))};
    general::Chain& chain = model_.chain;
    chain.sites = sites, chain.block = block, chain.is_singlet = is_singlet, chain.unit = unit;
    chain.couplings = table(couplings, block / 2);
    chain.lossy_begin = barriers.first, chain.lossy_end = chain.sites - barriers.second;
    chain.onsite = read(onsite), chain.hopping = read(hopping), chain.inverse = read(inverse);
    chain.has_inverse = table(has_inverse, 1), chain.electrons = table(electrons, 1);
    for (int end = 0; end < 2; ++end) {
      if (!leads[end]) continue;
      const auto& [blocks, is_paired] = *leads[end];
      const int size = static_cast<int>(blocks.shape(blocks.ndim() - 1));
      require(size > 0 && (is_paired ? size % 2 == 0 && size <= block : 2 * size <= block),
              "a lead must fit the block");
      model_.leads[end] = {table(blocks, 2 * size * size), size, is_paired};
    }
  }

  template <class Values = Array>
  Values result(std::vector<Index> shape = {}) const {
    shape.insert(shape.begin(), {model_.wires, std::ssize(model_.points)});
    return Values(shape);
  }

  template <class Solver, class... Arguments>
  auto run(Solver solver, Arguments... arguments) const {
    const py::gil_scoped_release no_gil;
    return solver(execution_, model_, arguments...);
  }

  template <class Solver, class... Arguments>
  Array solve(std::vector<Index> shape, Solver solver, Arguments... arguments) const {
    Array output = result(std::move(shape));
    run(solver, arguments..., output.mutable_data());
    return output;
  }

  Index sites() const { return model_.chain.sites; }
  const general::Model& model() const { return model_; }
  Index block() const { return model_.chain.block; }
  Index points() const { return std::ssize(model_.points); }

 private:
  // Over (wires, points, sites), any of which may have length 1, with `entries` for each.
  general::Table table(const py::array& array, Index entries) {
    require(array.ndim() >= 3, "a table must be (wires, points, sites, ...)");
    const Index lengths[] = {model_.wires, points(), sites()};
    Index strides[3], stride = entries * array.itemsize() / sizeof(double);
    for (int axis = 2; axis >= 0; --axis) {
      require(array.shape(axis) == 1 || array.shape(axis) == lengths[axis], "a table does not fit");
      strides[axis] = array.shape(axis) == 1 ? 0 : stride;
      stride *= array.shape(axis);
    }
    require(array.nbytes() == stride * Index{sizeof(double)}, "a table has other entries");
    arrays_.push_back(array);
    return {static_cast<const double*>(array.data()), strides[0], strides[1], strides[2]};
  }

  general::Operator read(const Terms& terms) {
    auto& storage = operators_.emplace_back(model_.chain.block);
    for (const auto& [is_pairing, weights, factors, entries, places] : terms) {
      const std::span<const int> own(places.data(), places.size());
      const auto fits = [&](int place) { return 0 <= place && place < block() * block(); };
      require(std::ranges::all_of(own, fits), "a term does not fit");
      const bool is_real =
          std::ranges::none_of(std::span(entries.data(), entries.size()),
                               [](general::Number entry) { return entry.imag() != 0; });
      storage.add(is_pairing, is_real, table(weights, 1), table(factors, 1),
                  table(entries, places.size()), own);
    }
    return storage.finish();
  }

  std::vector<py::array> arrays_;
  std::list<general::OperatorStorage> operators_;
  general::Model model_ = {};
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

Array site_slopes(const Call& call, const Array& energies, double dissipation,
                  const GeneralCall::Places& places) {
  require(places.size() == 2 * energies.size(), "places must be (energies, 2)");
  int rows = 0;
  for (const int place : std::span(places.data(), places.size())) rows = std::max(rows, place + 1);
  return call.solve({rows, 4, call.sites()}, conductance_slopes, values(energies), dissipation,
                    places.data(), Index{rows});
}

py::tuple general_levels(const GeneralCall& call, Index curve_length, int count) {
  require(count >= 1 && 2 * count <= call.block() * call.sites(), "the wire has fewer levels");
  require(curve_length > 0 && call.points() % curve_length == 0, "the curves must be whole");
  Array result = call.result({count});
  const auto taken = call.run(general::lowest_levels, curve_length, count, result.mutable_data());
  using namespace py::literals;
  return py::make_tuple(result,
                        py::dict("counts"_a = taken.plain, "precise_counts"_a = taken.precise));
}

Complexes general_states(const GeneralCall& call, const Array& levels) {
  require(levels.ndim() == 3, "levels must be (wires, points, levels)");
  auto result = call.result<Complexes>({levels.shape(2), call.sites(), call.block()});
  require(result.size() == call.sites() * call.block() * levels.size(),
          "the levels belong to another call");
  call.run(general::eigenstates, static_cast<int>(levels.shape(2)), levels.data(),
           result.mutable_data());
  return result;
}

Complexes greens_function(const GeneralCall& call, const Complexes& energies, double dissipation,
                          const std::vector<Index>& sites) {
  const auto fits = [&](Index site) { return 0 <= site && site < call.sites(); };
  require(std::ranges::all_of(sites, fits), "a site lies outside the wire");
  const Index size = std::ssize(sites) * call.block();
  auto result = call.result<Complexes>({energies.size(), size, size});
  call.run(general::greens_function, std::span(energies.data(), energies.size()), dissipation,
           std::span(sites), result.mutable_data());
  return result;
}

Complexes green_from_end(const GeneralCall& call, const Complexes& energies, double dissipation,
                         bool is_right) {
  auto result = call.result<Complexes>({energies.size(), call.block(), call.block(), call.sites()});
  call.run(general::green_from_end, std::span(energies.data(), energies.size()), dissipation,
           int{is_right}, result.mutable_data());
  return result;
}

Array green_slopes(const GeneralCall& call, const GeneralCall& transposed, const Array& energies,
                   double dissipation, const std::vector<int>& ends, const Complexes& weights) {
  const Index count = std::ssize(ends);
  Array result = call.result({energies.size(), count, count, 2, call.sites()});
  require(std::ranges::all_of(ends, [](int end) { return end == 0 || end == 1; }) &&
              transposed.sites() == call.sites() && transposed.block() == call.block() &&
              transposed.points() == call.points() &&
              transposed.model().wires == call.model().wires &&
              2 * call.sites() * weights.size() == result.size() * call.block() * call.block(),
          "the ends, the weights or the transposed wires belong to another call");
  call.run(general::green_slopes, &transposed.model(), values(energies), dissipation,
           std::span(ends), weights.data(), result.mutable_data());
  return result;
}

Complexes scattering_matrices(const GeneralCall& call, const Array& energies, double dissipation) {
  auto result = call.result<Complexes>({energies.size(), 2 * call.block(), 2 * call.block()});
  call.run(general::scattering_matrices, values(energies), dissipation, result.mutable_data());
  return result;
}

py::tuple lead_terms(const GeneralCall& call, const Array& energies) {
  Complexes sigmas({call.points(), energies.size(), Index{2}, call.block(), call.block()});
  Array channels({call.points(), energies.size(), Index{2}, Index{2}});
  call.run(general::lead_terms, values(energies), sigmas.mutable_data(), channels.mutable_data());
  return py::make_tuple(sigmas, channels);
}

// The methods in which the two engines' calls are alike
template <class AnyCall>
void define_shared(py::class_<AnyCall>& type, auto parity, auto ring, auto decay, auto summary,
                   auto at_energies, auto thermal, auto density) {
  type.def("parity", [=](const AnyCall& call) { return call.solve({}, parity); })
      .def("ring_invariant", [=](const AnyCall& call) { return call.solve({}, ring); })
      .def("slowest_decay", [=](const AnyCall& call) { return call.solve({}, decay); })
      .def("scattering_summary",
           [=](const AnyCall& call, double dissipation) {
             return call.solve({kSummaryEntries}, summary, dissipation);
           })
      .def("conductances",
           [=](const AnyCall& call, const Array& energies, double dissipation) {
             return call.solve({energies.size(), kConductances}, at_energies, values(energies),
                               dissipation);
           })
      .def(
          "thermal_conductances",
          [=](const AnyCall& call, const Array& biases, double thermal_energy, double dissipation) {
            require(thermal_energy > 0, "the temperature must be positive");
            Array result = call.result({biases.size(), 4});
            const Index energies = call.run(thermal, values(biases), thermal_energy, dissipation,
                                            result.mutable_data());
            return py::make_tuple(result, energies);
          })
      .def("local_density", [=](const AnyCall& call, const Array& energies, double dissipation) {
        return call.solve({energies.size(), 2, call.sites()}, density, values(energies),
                          dissipation);
      });
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  module.attr("VERSION") = MAJOFAST_VERSION;
  module.attr("INTERFACE") = 8;  // raise it with any change here, and in engines/compiled.py
  py::register_exception<FailedCheck>(module, "FailedCheck");
  module.def("instruction_sets", instruction_sets);
  wide::define_bindings(module);

  py::class_<Call> call(module, "Call");
  call.def(py::init<bool, std::pair<Index, Index>, std::array<Array, 3>, Array, Array,
                    const std::string&, int, const py::object&>())
      .def("levels", levels)
      .def("states", states)
      .def("conductance_slopes", site_slopes)
      .def("self_energy",
           [](const Call& self) { return self.solve({kLeadEntries}, lead_self_energy); })
      .def("visibility", [](const Call& self) { return self.solve({}, visibility); });
  define_shared(call, fermion_parity, ring_invariant, slowest_decay, scattering_summary,
                conductances, thermal_conductances, local_density);

  using Terms = const GeneralCall::Terms&;
  py::class_<GeneralCall> general_call(module, "GeneralCall");
  general_call
      .def(py::init<Index, int, bool, double, Terms, Terms, Terms, const Array&, const Array&,
                    const Array&, std::pair<Index, Index>, const GeneralCall::Leads&, Index,
                    const Array&, const std::string&, int, const py::object&>())
      .def("levels", general_levels)
      .def("states", general_states)
      .def("ring_parity",
           [](const GeneralCall& self) { return self.solve({}, general::ring_parity); })
      .def("greens_function", greens_function)
      .def("green_from_end", green_from_end)
      .def("green_slopes", green_slopes)
      .def("scattering_matrices", scattering_matrices)
      .def("lead_terms", lead_terms);
  define_shared(general_call, general::fermion_parity, general::ring_invariant,
                general::slowest_decay, general::scattering_summary, general::conductances,
                general::thermal_conductances, general::local_density);
}
