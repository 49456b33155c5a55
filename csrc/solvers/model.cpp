#include "model.hpp"

#include <algorithm>
#include <cmath>

namespace majofast {

double Wires::unit() const { return std::hypot(hopping, spin_orbit); }

ChainBuffer::ChainBuffer(const Wires& wires) : wires_(wires), sites_(wires.sites) {
  const double unit = wires.unit();
  const double step_cos = wires.hopping / unit, step_sin = wires.spin_orbit / unit;
  // Turning step by step errs by a rounding in each bond; cos(jθ) would err by j roundings.
  double cos = 1, sin = 0;
  for (Index j = 0; j < wires.sites; ++j) {
    sites_[j] = {0, wires.pairing[j] / unit, cos * cos - sin * sin, 2 * sin * cos};
    chain_ = {sites_.data(), wires.sites, cos, sin};
    const double to_unit_length = 1.5 - 0.5 * (cos * cos + sin * sin);
    const double turned_cos = cos * step_cos - sin * step_sin;
    sin = (sin * step_cos + cos * step_sin) * to_unit_length;
    cos = turned_cos * to_unit_length;
  }
}

const Chain& ChainBuffer::load(Index wire) {
  if (wire != loaded_) {
    const double unit = wires_.unit();
    const double* onsite = wires_.onsite + wire * wires_.sites;
    for (Index j = 0; j < wires_.sites; ++j) sites_[j].onsite = onsite[j] / unit;
    loaded_ = wire;
  }
  return chain_;
}

void Lanes::fill_from(int lane, double field, double scale, double energy) {
  std::fill(zeeman + lane, zeeman + kMaxBatch, field);
  std::fill(pairing_scale + lane, pairing_scale + kMaxBatch, scale);
  std::fill(shift + lane, shift + kMaxBatch, energy);
}

void assemble_band(const Wires& wires, double zeeman, double* band) {
  const Index order = 4 * wires.sites;
  std::fill(band, band + kBands * order, 0.0);
  const auto set = [&](Index row, Index column, double value) {
    if (column < order) band[(kBands - 1 + row - column) * order + column] = value;
  };
  for (Index j = 0; j < wires.sites; ++j) {
    for (const Index hole : {0, 1}) {
      const double tau_z = hole ? -1 : 1;
      const Index up = 4 * j + 2 * hole, down = up + 1;
      for (const Index spin : {up, down}) {
        set(spin, spin, tau_z * wires.onsite[j]);
        set(spin, spin + 4, -tau_z * wires.hopping);
        if (!hole) set(spin, spin + 2, wires.pairing[j]);
      }
      set(up, down, zeeman);
      set(up, down + 4, -tau_z * wires.spin_orbit);
      set(down, up + 4, tau_z * wires.spin_orbit);
    }
  }
}

}  // namespace majofast
