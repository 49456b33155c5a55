// The tight-binding wires of one call, and the points at which they are solved. Energies are in
// meV.
#pragma once

#include <cmath>
#include <memory>
#include <span>
#include <vector>

#include "kernels/interface.hpp"
#include "memory.hpp"

namespace majofast {

struct Point {
  double zeeman;  // not negative
  double onsite;  // 2t - μ
  double pairing_scale;
  double parent_gap;
  double left_mu, right_mu;    // NaN where there is no lead
  double hopping, spin_orbit;  // t and s
  double pairing_weight;       // a factor on the wires' pairing, not negative
  double position;             // along its curve, ascending
};

using Points = std::span<const Point>;

// What one lane solves.
struct Job {
  Index wire;
  const Point* point;
  double energy = 0;
};

// Turning step by step errs by a rounding in each bond; cos(jθ) would err by j roundings.
inline Angle turned(Angle frame, Angle step) {
  const auto [cos, sin] = frame;
  const double to_unit_length = 1.5 - 0.5 * (cos * cos + sin * sin);
  return {(cos * step.cos - sin * step.sin) * to_unit_length,
          (sin * step.cos + cos * step.sin) * to_unit_length};
}

// Factors along the wire. Only the first is never empty.
struct Profiles {
  std::span<const double> pairing;     // of each site
  std::span<const double> field;       // of each site, and at most 1 in size
  std::span<const double> spin_orbit;  // of each bond around the ring, and then of the two leads
};

// Wires that differ only in their potential, at the points of one call. They own neither,
// nor the profiles.
class Wires {
 public:
  struct Settings {
    bool has_parent;
    Index left_barrier, right_barrier;  // sites
  };

  Wires(const Settings& settings, const Profiles& profiles, const double* potentials, Index count,
        Points points);
  Wires(const Wires&) = delete;

  const Chain& chain() const { return chain_; }
  Index count() const { return count_; }
  Index sites() const { return chain_.size; }
  std::span<const double> potential(Index wire) const;
  const Material& material(const Point& point) const {
    return materials_[material_numbers_[&point - first_point_]];
  }
  // In the order of `Profiles::spin_orbit`
  Bond bond(const Point& point, Index number) const {
    return chain_.has_scales ? bond_of(point, profiles_.spin_orbit[number])
                             : material(point).leads[0].bond;
  }
  // Turns a density on each site, or a derivative by its potential, into that of the real wire.
  void unscale(const Point& point, double* values) const;
  double largest_pairing(const Point& point) const {
    return chain_.largest_pairing * point.pairing_weight;
  }
  // Turns the chain's pairing into δ / T.
  double pairing_weight(const Point& point) const {
    return point.pairing_weight / material(point).unit;
  }

  // The lanes beyond the jobs repeat the last one, so that they stay finite.
  Lanes lanes(std::span<const Job> jobs) const;

 private:
  static Bond bond_of(const Point& point, double spin_orbit_factor);
  std::vector<const Point*> number_materials(Points points);
  void scale_sites(const Point& point, Material& material, double* scales) const;
  void wind_helices(std::span<const Point* const> points);

  Profiles profiles_;
  const double* potentials_;
  Index count_;
  const Point* first_point_;
  std::vector<Index> material_numbers_;  // of the points
  std::vector<Material> materials_;
  std::unique_ptr<double[]> helices_;
  std::vector<double> scales_;
  Chain chain_;
};

// Fixed pseudo-random numbers of unit norm: a start with a symmetry could miss a state for good.
std::vector<double> start_vector(Index size, unsigned seed = 0);

}  // namespace majofast
