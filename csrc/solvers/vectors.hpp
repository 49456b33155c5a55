// Work that needs one kernel call for each vector of lanes, over all wires and points.
#pragma once

#include <algorithm>

#include "model.hpp"
#include "tasks.hpp"

namespace majofast {

// Jobs count through wires, points and energies, with the energies running fastest.
struct JobGrid {
  const Wires& wires;
  Points points;
  std::span<const double> energies = kZeroEnergy;

  Index size() const { return wires.count() * std::ssize(points) * std::ssize(energies); }

  Job operator[](Index index) const {
    const Index curve = index / std::ssize(energies);
    return {curve / std::ssize(points), &points[curve % std::ssize(points)],
            energies[index % std::ssize(energies)]};
  }

  static constexpr double kZeroEnergy[] = {0};
};

// `make_action(checkpoint)` gives each thread its `action(jobs, index of the first)`, which then
// gets `at_once` consecutive jobs at a time.
template <class MakeAction>
void for_each_run(const Execution& execution, const JobGrid& grid, Index at_once,
                  MakeAction make_action) {
  // Long enough that two threads seldom write to the same cache line.
  const Index per_task = std::max<Index>(at_once, grid.wires.sites() < 10'000 ? 32 : 0);
  const Index size = grid.size();
  run_tasks(execution, (size + per_task - 1) / per_task, [&](const Checkpoint& checkpoint) {
    const auto action =
        std::make_shared<decltype(make_action(checkpoint))>(make_action(checkpoint));
    return [&, action, jobs = std::vector<Job>()](Index task) mutable {
      const Index end = std::min((task + 1) * per_task, size);
      for (Index first = task * per_task; first < end; first += at_once) {
        jobs.clear();
        for (Index i = first; i < std::min(first + at_once, end); ++i) jobs.push_back(grid[i]);
        (*action)(std::span<const Job>(jobs), first);
      }
    };
  });
}

}  // namespace majofast
