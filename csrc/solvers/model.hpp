// The tight-binding wires of one call, and the points at which they are solved. Energies are in
// meV.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernels/interface.hpp"

namespace majofast {

struct Point {
  double zeeman;  // not negative
  double onsite;  // 2t - μ
  double pairing_scale;
  double parent_gap;
  double left_mu, right_mu;  // NaN where there is no lead
};

using Points = std::span<const Point>;

// What one lane solves.
struct Job {
  Index wire;
  const Point* point;
  double energy = 0;
};

// Wires that differ only in their potential, which they do not own.
class Wires {
 public:
  struct Settings {
    double hopping, spin_orbit;  // t and s
    bool has_parent;
    Index left_barrier, right_barrier;  // sites
  };

  Wires(const Settings& settings, std::span<const double> pairing, const double* potentials,
        Index count);
  Wires(const Wires&) = delete;

  const Chain& chain() const { return chain_; }
  Index count() const { return count_; }
  Index sites() const { return chain_.size; }
  double unit() const { return unit_; }  // T
  double largest_pairing() const { return largest_pairing_; }
  std::span<const double> potential(Index wire) const;
  // From the laboratory's spin frame to that of a site
  Turn turn(Index site) const { return turns_[site]; }

  // The lanes beyond the jobs repeat the last one, so that they stay finite.
  Lanes lanes(std::span<const Job> jobs) const;

 private:
  const double* potentials_;
  Index count_;
  double unit_, largest_pairing_ = 0;
  std::vector<Site> sites_;
  std::vector<Turn> turns_;
  Chain chain_;
};

// Memory for a kernel, aligned to cache lines and left uninitialised.
class Scratch {
 public:
  explicit Scratch(Index doubles) : lines_(new Line[doubles / 8 + 1]) {}
  double* data() const { return reinterpret_cast<double*>(lines_.get()); }

 private:
  struct alignas(64) Line {
    double values[8];
  };
  std::unique_ptr<Line[]> lines_;
};

// Fixed pseudo-random numbers of unit norm: a start with a symmetry could miss a state for good.
std::vector<double> start_vector(Index size, unsigned seed = 0);

}  // namespace majofast
