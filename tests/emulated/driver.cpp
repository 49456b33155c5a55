// Runs the baseline solvers without Python, so that test_other_processors.py can run them on other
// processors. A request is a count and that many doubles, and so is its answer.
#include <cstdio>
#include <vector>

#include "solvers/closed_wire.hpp"
#include "solvers/open_wire.hpp"
#include "solvers/thermal.hpp"

using namespace majofast;

namespace {

std::vector<double> answer(const double* next) {
  const auto number = [&] { return *next++; };
  const auto integer = [&] { return static_cast<Index>(number()); };
  const auto array = [&] {
    const std::size_t size = integer();
    return std::span((next += size) - size, size);
  };
  const Execution execution = {baseline::kernels, 2, [](double) {}};

  const Index job = integer();
  const Wires::Settings settings = {number() != 0, integer(), integer()};
  const Profiles profiles = {array(), array(), array()};
  const auto potentials = array(), table = array();
  const Points points(reinterpret_cast<const Point*>(table.data()),
                      table.size_bytes() / sizeof(Point));
  const Wires wires(settings, profiles, potentials.data(),
                    potentials.size() / profiles.pairing.size(), points);
  std::vector<double> result;
  const auto output = [&](Index per_point) {
    result.resize(wires.count() * points.size() * per_point);
    return result.data();
  };
  if (job == 0) {
    const Index curve_length = integer(), levels = integer();
    lowest_levels(execution, wires, points, curve_length, static_cast<int>(levels), output(levels));
  } else if (job == 1) {
    visibility(execution, wires, points, output(1));
  } else if (job == 2) {
    ring_invariant(execution, wires, points, output(1));
  } else if (const auto energies = array(); job == 3) {
    conductances(execution, wires, points, energies, number(), output(8 * energies.size()));
  } else if (job == 4) {
    local_density(execution, wires, points, energies, number(),
                  output(2 * energies.size() * wires.sites()));
  } else {
    const double thermal_energy = number();
    thermal_conductances(execution, wires, points, energies, thermal_energy, number(),
                         output(4 * energies.size()));
  }
  return result;
}

}  // namespace

int main() {
  for (double count; std::fread(&count, sizeof count, 1, stdin) == 1;) {
    std::vector<double> request(static_cast<std::size_t>(count));
    if (std::fread(request.data(), sizeof count, request.size(), stdin) != request.size()) return 1;
    const std::vector<double> result = answer(request.data());
    count = static_cast<double>(result.size());
    std::fwrite(&count, sizeof count, 1, stdout);
    std::fwrite(result.data(), sizeof count, result.size(), stdout);
    std::fflush(stdout);
  }
}
