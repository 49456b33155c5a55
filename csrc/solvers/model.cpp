#include "model.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace majofast {

Wires::Wires(const Settings& settings, std::span<const double> pairing, const double* potentials,
             Index count)
    : potentials_(potentials),
      count_(count),
      unit_(std::hypot(settings.hopping, settings.spin_orbit)),
      sites_(pairing.size()),
      turns_(pairing.size()) {
  const Index size = std::ssize(pairing);
  const Turn step = {settings.hopping / unit_, settings.spin_orbit / unit_};
  // Turning step by step errs by a rounding in each bond; cos(jθ) would err by j roundings.
  double cos = 1, sin = 0;
  for (Index j = 0; j < size; ++j) {
    largest_pairing_ = std::max(largest_pairing_, std::abs(pairing[j]));
    sites_[j] = {pairing[j] / unit_, cos * cos - sin * sin, 2 * sin * cos};
    turns_[j] = {cos, sin};
    const double to_unit_length = 1.5 - 0.5 * (cos * cos + sin * sin);
    const double turned_cos = cos * step.cos - sin * step.sin;
    sin = (sin * step.cos + cos * step.sin) * to_unit_length;
    cos = turned_cos * to_unit_length;
  }
  chain_ = {sites_.data(),
            size,
            1 / unit_,
            step,
            turns_.back(),
            largest_pairing_ / unit_,
            settings.has_parent,
            settings.left_barrier,
            size - settings.right_barrier};
}

std::span<const double> Wires::potential(Index wire) const {
  return {potentials_ + wire * sites(), sites_.size()};
}

Lanes Wires::lanes(std::span<const Job> jobs) const {
  Lanes lanes;
  for (std::size_t lane = 0; lane < kMaxBatch; ++lane) {
    const auto& [wire, point, energy] = jobs[std::min(lane, jobs.size() - 1)];
    lanes.potential[lane] = potential(wire).data();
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
