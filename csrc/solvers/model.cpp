#include "model.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>

namespace majofast {

Wires::Wires(const Settings& settings, const Profiles& profiles, const double* potentials,
             Index count, Points points)
    : profiles_(profiles), potentials_(potentials), count_(count), first_point_(points.data()) {
  const Index size = std::ssize(profiles.pairing);
  chain_ = {profiles.pairing.data(),
            size,
            0,
            settings.has_parent,
            !profiles.spin_orbit.empty(),
            false,
            settings.left_barrier,
            size - settings.right_barrier};
  const std::vector<const Point*> examples = number_materials(points);
  scales_.assign(size * (chain_.has_scales ? examples.size() : 1), 1);
  for (std::size_t k = 0; k < examples.size(); ++k) {
    const Bond plain = bond_of(*examples[k], 1);
    Material& material =
        materials_.emplace_back(Material{plain.size,
                                         nullptr,
                                         scales_.data(),
                                         1,
                                         {},
                                         {1, plain.turn},
                                         {{plain, 1, 1}, {plain, 1, 1}},
                                         profiles.field.empty() && !chain_.has_scales});
    if (chain_.has_scales) scale_sites(*examples[k], material, &scales_[k * size]);
    if (!profiles.field.empty()) {
      material.leads[0].field = profiles.field.front(),
      material.leads[1].field = profiles.field.back();
    }
  }
  wind_helices(examples);

  const auto [least, most] = std::ranges::minmax(profiles.pairing);
  chain_.largest_pairing = std::max(-least, most), chain_.has_both_signs = least < 0 && most > 0;
}

Bond Wires::bond_of(const Point& point, double spin_orbit_factor) {
  const double spin_orbit = point.spin_orbit * spin_orbit_factor;
  const double size = std::hypot(point.hopping, spin_orbit);
  return {size, {point.hopping / size, spin_orbit / size}};
}

// Returns one point of each.
std::vector<const Point*> Wires::number_materials(Points points) {
  std::vector<const Point*> examples;
  std::map<std::pair<double, double>, Index> known;
  auto latest = known.end();
  material_numbers_.reserve(points.size());
  for (const Point& point : points) {
    const std::pair key(point.hopping, point.spin_orbit);
    if (latest == known.end() || latest->first != key) {
      latest = known.try_emplace(key, std::ssize(known)).first;
    }
    if (known.size() > examples.size()) examples.push_back(&point);
    material_numbers_.push_back(latest->second);
  }
  return examples;
}

// w_j T_j w_j+1 = T. With this first scale, the others follow a smooth profile without a zigzag.
void Wires::scale_sites(const Point& point, Material& material, double* scales) const {
  const Index last = sites() - 1;
  for (Index j = 0; j <= last; ++j) {
    const double ratio = material.unit / bond(point, std::max<Index>(j - 1, 0)).size;
    scales[j] = j == 0 ? ratio : ratio * ratio / scales[j - 1];
    material.drift = std::max({material.drift, scales[j], 1 / scales[j]});
  }
  material.scales = scales;
  material.closing = bond(point, last);
  material.closing.size *= std::sqrt(scales[0] * scales[last]) / material.unit;
  for (const int end : {0, 1}) {
    LeadMaterial& lead = material.leads[end];
    lead.bond = bond(point, sites() + end);
    lead.weight = scales[end * last] * lead.bond.size / material.unit;
  }
}

void Wires::wind_helices(std::span<const Point* const> points) {
  // Several at a time, because each step has to wait for the one before.
  constexpr Index kTogether = 8;
  const Index count = std::ssize(points), size = sites();
  helices_.reset(new double[2 * size * count]);
  for (Index first = 0; first < count; first += kTogether) {
    const Index end = std::min(first + kTogether, count);
    Angle frames[kTogether];
    for (Index j = 0; j < size; ++j) {
      const double field = profiles_.field.empty() ? 1 : profiles_.field[j];
      for (Index k = first; k < end; ++k) {
        Angle& frame = frames[k - first];
        if (j > 0) frame = turned(frame, bond(*points[k], j - 1).turn);
        const double strength = field * materials_[k].scales[j];
        double* entry = &helices_[2 * (k * size + j)];
        entry[0] = strength * (frame.cos * frame.cos - frame.sin * frame.sin);
        entry[1] = strength * (2 * frame.sin * frame.cos);
      }
    }
    for (Index k = first; k < end; ++k) {
      materials_[k].last = frames[k - first], materials_[k].helix = &helices_[2 * k * size];
    }
  }
}

void Wires::unscale(const Point& point, double* values) const {
  for (Index j = 0; chain_.has_scales && j < sites(); ++j) values[j] *= material(point).scales[j];
}

std::span<const double> Wires::potential(Index wire) const {
  return {potentials_ + wire * sites(), profiles_.pairing.size()};
}

Lanes Wires::lanes(std::span<const Job> jobs) const {
  Lanes lanes;
  const std::size_t vectors = (jobs.size() + kMaxWidth - 1) / kMaxWidth;
  for (std::size_t lane = 0; lane < vectors * kMaxWidth; ++lane) {
    const auto& [wire, point, energy] = jobs[std::min(lane, jobs.size() - 1)];
    lanes.potential[lane] = potential(wire).data();
    const Material& own = material(*point);
    lanes.material[lane] = &own, lanes.helix[lane] = own.helix, lanes.scales[lane] = own.scales;
    lanes.per_mev[lane] = 1 / own.unit;
    lanes.pairing_weight[lane] = pairing_weight(*point);
    lanes.onsite[lane] = point->onsite;
    lanes.zeeman[lane] = point->zeeman;
    lanes.pairing_scale[lane] = point->pairing_scale;
    lanes.parent_gap[lane] = point->parent_gap;
    lanes.left_mu[lane] = point->left_mu;
    lanes.right_mu[lane] = point->right_mu;
    lanes.energy[lane] = energy;
  }
  return lanes;
}

std::vector<double> start_vector(Index size, unsigned seed) {
  std::vector<double> start(size);
  std::uint64_t state = 1 + seed * 0x9E3779B97F4A7C15u;
  double squares = 0;
  for (double& entry : start) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    entry = static_cast<double>(static_cast<std::int64_t>(state)) * 0x1p-63;
    squares += entry * entry;
  }
  const double scale = 1 / std::sqrt(squares);
  for (double& entry : start) entry *= scale;
  return start;
}

}  // namespace majofast
