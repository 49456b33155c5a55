// Runs the baseline solvers without Python, so that test_other_processors.py can run them on other
// processors. A request is a count and that many doubles, and so is its answer.
#include <cstdio>
#include <vector>

#include "solvers/closed_wire.hpp"
#include "solvers/open_wire.hpp"

using namespace majofast;

namespace {

std::vector<double> answer(const double* next) {
  const auto take = [&](Index count) { return (next += count) - count; };
  const auto integer = [&] { return static_cast<Index>(*take(1)); };
  const Execution execution = {baseline::kernels, 2, [] {}};

  const Index job = integer(), count = integer(), sites = integer(), points = integer();
  const Wires wires = {*take(1), *take(1), take(count * sites), take(sites), count, sites};
  const FieldGrid fields = {take(points), take(points), points};
  std::vector<double> result;
  const auto output = [&](Index per_point) {
    result.resize(count * points * per_point);
    return result.data();
  };
  if (job == 0) {
    const Index levels = integer();
    lowest_levels(execution, wires, fields, static_cast<int>(levels), output(levels));
  } else if (job == 1) {
    visibility_factors(execution, wires, fields, next, next + 6 * points, output(32));
  } else {
    const Scattering scattering = {{fields.zeeman, fields.pairing_scale},
                                   take(points),
                                   take(6 * points),
                                   take(6 * points),
                                   take(6 * points),
                                   take(6 * points),
                                   points,
                                   *take(1),
                                   integer(),
                                   integer()};
    conductances(execution, wires, scattering, output(4));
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
