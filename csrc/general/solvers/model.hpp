// The wires and points of one call to the general engine, and the threads' way through them.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "general/kernels/interface.hpp"
#include "matrix.hpp"
#include "solvers/model.hpp"
#include "solvers/tasks.hpp"

namespace majofast::general {

struct Point {
  double position;       // along its curve, ascending
  double pairing_scale;  // at zero energy
  double parent_gap;     // infinite without a parent
};

// What one lane solves.
struct Job {
  Index wire, point;
  double energy = 0;
  double broadening = 0;  // the energy's imaginary part, which the leads and barriers feel too
};

// Owns the index arrays of an `Operator`.
class OperatorStorage {
 public:
  explicit OperatorStorage(int block) : block_(block), slot_at_(block * block, -1) {}

  // `places` are row × block + column of the entries.
  void add(bool is_pairing, bool is_real, Table weights, Table factors, Table entries,
           std::span<const int> places);
  Operator finish();

 private:
  int block_, slot_count_ = 0;
  std::vector<int> slot_at_, starts_[2];
  std::vector<Link> links_[2];
  std::vector<Term> terms_;
  std::vector<std::vector<int>> slots_;
};

// A lead over the points: its block, and then H[j, j+1]. These hold its electrons, and after them
// their holes only if it is a superconductor.
struct Lead {
  Table blocks;
  int size;
  bool is_paired;
};

// The factor on a job's pairing, and what a parent adds to its energy for each meV of |δ|
struct Coefficients {
  Number pairing, dressing;
};

struct Model {
  const Kernels* kernels;
  Chain chain;  // its hopping has one bond more, which would close the ring
  Index wires;
  std::span<const Point> points;
  std::optional<Lead> leads[2];

  Index curves() const { return wires * std::ssize(points); }
  Job job(Index curve, Number energy = 0) const {
    return {curve / std::ssize(points), curve % std::ssize(points), energy.real(), energy.imag()};
  }

  Coefficients coefficients(const Job& job, double dissipation = 0) const;
  // The lanes beyond the jobs repeat the last one.
  Lanes lanes(std::span<const Job> jobs, double dissipation = 0) const;
  // One block of one job, in the kernels' units
  Matrix block(const Operator& source, const Job& job, const Coefficients& factors,
               Index site) const;
  // All that is subtracted from one entry of the diagonal, in the kernels' units
  Number energy(const Job& job, const Coefficients& factors, double dissipation, Index site,
                int orbital) const;
  bool absorbs(const Job& job, double dissipation) const {
    return dissipation > 0 || std::abs(job.energy) >= points[job.point].parent_gap;
  }
  // Doubles in one dense block of complex lanes
  Index block_doubles() const { return 2 * chain.block * chain.block * kernels->width; }
};

// Between Majorana operators, two for each electron, a block of H is iA with A real. Calls
// `take(row, column, entry of A, size of the terms in it)`.
template <class Take>
void for_each_majorana_pair(const Matrix& h, Take take) {
  const int half = h.rows() / 2;
  for (int r = 0; r < half; ++r) {
    for (int c = 0; c < half; ++c) {
      const Number sum = h[r][c] + h[r][half + c], difference = h[r][c] - h[r][half + c];
      const double parts[] = {sum.imag(), difference.real(), -sum.real(), difference.imag()};
      double size = 0;
      for (const double part : parts) size = std::max(size, std::abs(part));
      for (int k = 0; k < 4; ++k) take(2 * r + k / 2, 2 * c + k % 2, parts[k], size);
    }
  }
}

// What a thread needs to call the kernels.
class ThreadSpace {
 public:
  ThreadSpace(const Model& model, const Checkpoint& checkpoint);
  const Workspace& operator*() const { return workspace_; }

 private:
  Scratch memory_;
  Workspace workspace_;
};

// `make_action(checkpoint)` gives each thread its `action(jobs, index of the first)`. Jobs count
// through wires, points and energies, and come `at_once` at a time.
template <class Energy, class MakeAction>
void for_each_run(const Execution& execution, const Model& model, std::span<const Energy> energies,
                  Index at_once, MakeAction make_action) {
  const Index per_curve = std::ssize(energies), size = model.curves() * per_curve;
  run_tasks(execution, (size + at_once - 1) / at_once, [&](const Checkpoint& checkpoint) {
    const auto action =
        std::make_shared<decltype(make_action(checkpoint))>(make_action(checkpoint));
    return [&, action](Index task) {
      const Index first = task * at_once, count = std::min(at_once, size - first);
      Job jobs[kMaxWidth];
      for (Index i = 0; i < count; ++i) {
        jobs[i] = model.job((first + i) / per_curve, energies[(first + i) % per_curve]);
      }
      (*action)(std::span<const Job>(jobs, count), first);
    };
  });
}

constexpr double kZero = 0;
constexpr std::span<const double> kZeroEnergy(&kZero, 1);

}  // namespace majofast::general
