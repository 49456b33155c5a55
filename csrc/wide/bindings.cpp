// The parts of the wide engine that are compiled. The checks here only keep memory safe.
#include "bindings.hpp"

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include "general/solvers/leads.hpp"
#include "general/solvers/solvers.hpp"
#include "majoranas.hpp"
#include "solvers/dispatch.hpp"

namespace py = pybind11;

namespace majofast::wide {
namespace {

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

void require(bool holds, const char* what) {
  if (!holds) throw py::value_error(what);
}

template <class T>
std::span<const T> span_of(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

// A block-tridiagonal matrix in the order of its elimination. It keeps its arrays alive.
template <class T>
class Ordered {
 public:
  // `entries` are by columns. Unless it is Hermitian, those of its adjoint follow.
  Ordered(Array<int> starts, Array<int> rows, std::vector<Array<T>> entries, int block,
          int together, const std::vector<int>& kept)
      : starts_(std::move(starts)), rows_(std::move(rows)), entries_(std::move(entries)) {
    const Pattern pattern = {span_of(starts_), span_of(rows_)};
    require(together > 0 && block > 0 && block % (2 * together) == 0, "a block has whole sites");
    require(pattern.size() > 0 && pattern.size() % block == 0, "a matrix has whole blocks");
    require(pattern.starts[0] == 0 && pattern.starts.back() == rows_.size() &&
                std::ranges::is_sorted(pattern.starts),
            "the columns follow each other");
    require(std::ranges::all_of(pattern.rows, [&](int r) { return 0 <= r && r < pattern.size(); }),
            "the rows lie within the matrix");
    for (std::size_t k = 0; k < kept.size(); ++k) {
      require((k ? kept[k - 1] : -1) < kept[k] && kept[k] < pattern.size() / block,
              "the kept slices ascend");
    }
    require(entries_.size() == 1 || entries_.size() == 2, "a matrix has one side or two");
    for (const Array<T>& own : entries_) {
      require(own.size() == rows_.size(), "each side has the same pattern");
      sides_.push_back({pattern, own.data()});
    }
    const py::gil_scoped_release released;
    dissection_ = std::make_shared<const Dissection>(pattern, block, together, kept);
  }

  py::tuple factor(double shift, bool keeps) const {
    return with_remainder<T>(
        [&](T* out) { return Factors<T>(dissection_, sides_, {shift, keeps, false}, out); });
  }

  // Of a Hamiltonian with its spin, at zero energy
  py::tuple factor_majoranas(bool keeps) const {
    return with_remainder<double>([&](double* out) {
      const MajoranaMatrix matrix(sides_[0], dissection_->block);
      const Sparse<double> side = matrix.sparse();
      return Factors<double>(dissection_, {&side, 1}, {0, keeps, true}, out);
    });
  }

  Index size() const { return starts_.size() - 1; }

 private:
  template <class Entry>
  py::tuple with_remainder(auto factorise) const {
    const Index block = dissection_->block, slices = (size() - dissection_->eliminated) / block;
    Array<Entry> remainder({slices, block, 3 * block});
    Entry* out = remainder.mutable_data();
    std::fill_n(out, remainder.size(), Entry{});
    std::optional<py::gil_scoped_release> released(std::in_place);
    Factors<Entry> factors = factorise(out);
    released.reset();
    return py::make_tuple(std::move(factors), remainder);
  }

  Array<int> starts_, rows_;
  std::vector<Array<T>> entries_;
  std::vector<Sparse<T>> sides_;
  std::shared_ptr<const Dissection> dissection_;
};

template <class T>
void define_factors(py::module_& module, const std::string& prefix) {
  py::class_<Ordered<T>>(module, (prefix + "Matrix").c_str())
      .def(py::init<Array<int>, Array<int>, std::vector<Array<T>>, int, int,
                    const std::vector<int>&>())
      .def("factor", &Ordered<T>::factor)
      .def("factor_majoranas", &Ordered<T>::factor_majoranas);
  py::class_<Factors<T>>(module, (prefix + "Factors").c_str())
      .def_readonly("growth", &Factors<T>::growth)
      .def_readonly("negatives", &Factors<T>::negatives)
      .def_readonly("parity", &Factors<T>::parity)
      .def("solve",
           [](const Factors<T>& self, const Array<T>& given, bool from_kept) {
             require(self.is_whole() && given.ndim() == 2 && given.shape(1) == self.size(),
                     "whole factors solve for rows of their size");
             Array<T> x({given.shape(0), given.shape(1)}, given.data());
             const View<T> view = {x.mutable_data(), self.size(), static_cast<int>(x.shape(0)),
                                   self.size()};
             {
               const py::gil_scoped_release released;
               self.solve(view, from_kept);
             }
             return x;
           })
      .def("inverse_diagonal", [](const Factors<T>& self) {
        require(self.is_whole(), "only whole factors have an inverse");
        Array<T> diagonal(self.size());
        T* out = diagonal.mutable_data();
        {
          const py::gil_scoped_release released;
          self.inverse_diagonal(out);
        }
        return diagonal;
      });
}

// For a lead on the left and one on the right: Σ, the outgoing modes on two cells, and the
// channels.
py::list lead_contacts(const Array<Complex>& blocks, Complex energy) {
  require(blocks.ndim() == 3 && blocks.shape(0) == 2 && blocks.shape(1) == blocks.shape(2),
          "a lead is its cell and its bond");
  const int m = static_cast<int>(blocks.shape(1));
  const auto block = [&](int number) {
    return general::Matrix(m, m, [&](int r, int c) { return *blocks.data(number, r, c); });
  };
  std::optional<py::gil_scoped_release> released(std::in_place);
  const general::CheckedModes modes(baseline::general_kernels, {{block(0), block(1), energy}});
  const general::Contact ends[] = {modes.contact(0, 0), modes.contact(0, 1)};
  released.reset();
  py::list contacts;
  for (const general::Contact& contact : ends) {
    const auto array = [&](const general::Matrix& own) { return Array<Complex>({m, m}, own[0]); };
    if (!contact.is_valid) return py::list();
    contacts.append(py::make_tuple(array(contact.sigma), array(contact.inner), array(contact.outer),
                                   contact.channels));
  }
  return contacts;
}

// The conductances over (biases, 4), and the number of energies that `scatter` was asked for.
py::tuple thermal_average(const py::function& scatter, int block, double parent_gap,
                          double dissipation, const Array<double>& biases, double thermal_energy,
                          const std::string& instruction_set) {
  require(block > 0 && thermal_energy > 0 && std::ranges::is_sorted(span_of(biases)),
          "a thermal average needs a block, a temperature and ascending biases");
  Array<double> result({biases.size(), Index{4}});
  double* out = result.mutable_data();
  std::vector<Complex> latest;
  const auto amplitudes = [&](double energy) {
    const py::gil_scoped_acquire gil;
    const auto s = scatter(energy).cast<Array<Complex>>();
    require(s.size() == 4 * block * block, "S joins two blocks");
    latest.assign(s.data(), s.data() + s.size());
    return latest.data();
  };
  const Execution execution = {kernels_named(instruction_set), 1, [](double) {}};
  std::optional<py::gil_scoped_release> released(std::in_place);
  const Index energies = general::thermal_average_of(
      execution, block, parent_gap, dissipation, amplitudes, span_of(biases), thermal_energy, out);
  released.reset();
  return py::make_tuple(result, energies);
}

}  // namespace

void define_bindings(py::module_& module) {
  module.def("link_lapack", [] {
    link_lapack([](const char* part, const char* name) {
      const py::object routines =
          py::module_::import(("scipy.linalg." + std::string(part)).c_str());
      return routines.attr("__pyx_capi__")[name].cast<py::capsule>().get_pointer();
    });
  });
  define_factors<double>(module, "Real");
  define_factors<Complex>(module, "Complex");
  module.def("thermal_average", thermal_average);
  module.def("lead_contacts", lead_contacts);
}

}  // namespace majofast::wide
