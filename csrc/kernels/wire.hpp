// One vector of lanes as the kernels read it, site by site and in units of T.
#pragma once

#include "blocks.hpp"

namespace majofast::MAJOFAST_ISA {

// Whether the sites have weights Z
MAJOFAST_INLINE bool is_dressed(const Chain& chain) { return chain.has_parent || chain.has_scales; }

// A method's `kDressed` may be false only for a chain that is not.
struct Wire {
  const double* pairing;
  const double *const *potential, *const *helix, *const *scales;
  bool has_scales, several_potentials = false, several_materials = false;
  Vec per_mev, flat, zeeman, pairing_scale, largest_pairing;
  Vec dressing = {}, drift = splat(1);
  double origin = 0;  // from which the on-site energies count

  Wire() = default;
  MAJOFAST_INLINE Wire(const Chain& chain, const Lanes& lanes, int first = 0)
      : pairing(chain.pairing),
        potential(lanes.potential + first),
        helix(lanes.helix + first),
        scales(lanes.scales + first),
        has_scales(chain.has_scales),
        per_mev(load(lanes.per_mev + first)),
        flat(load(lanes.onsite + first) * per_mev),
        zeeman(load(lanes.zeeman + first) * per_mev),
        pairing_scale(load(lanes.pairing_scale + first) * load(lanes.pairing_weight + first)),
        largest_pairing(chain.largest_pairing * load(lanes.pairing_weight + first)) {
    for (int lane = 1; lane < kWidth; ++lane) {
      several_potentials |= potential[lane] != potential[0];
      several_materials |= helix[lane] != helix[0];
    }
    if (has_scales)
      drift = of_materials(lanes, [](const Material& own) { return own.drift; }, first);
  }

  // Below its gap, a parent's self-energy strengthens the pairing and gives each site a weight:
  // the levels are singular values of Z^-½ A Z^-½, with A and Z taken at the level itself.
  MAJOFAST_INLINE static Wire at_energy(const Chain& chain, const Lanes& lanes, int first = 0) {
    Wire wire(chain, lanes, first);
    if (chain.has_parent) {
      const Vec gap = load(lanes.parent_gap + first), energy = load(lanes.energy + first);
      const Vec inverse_root = reciprocal(sqrt((gap - energy) * (gap + energy)));
      const Vec weight = load(lanes.pairing_weight + first);
      wire.pairing_scale = gap * inverse_root * weight;
      wire.dressing = inverse_root / wire.per_mev * weight;
    }
    return wire;
  }

  MAJOFAST_INLINE void count_from(double energy) { origin = energy, flat -= energy; }

  MAJOFAST_INLINE Vec scale(Index j) const {
    return several_materials ? gather(scales, j) : splat(scales[0][j]);
  }

  template <bool kDressed = true, class Number>
  MAJOFAST_INLINE Number scaled(Index j, Number value) const {
    if (!kDressed || !has_scales) [[likely]]
      return value;
    return scale(j) * value;
  }

  // Z_j
  template <bool kDressed>
  MAJOFAST_INLINE Vec weight(Index j) const {
    if constexpr (!kDressed) return splat(1);
    return scaled(j, mul_add(dressing, splat(__builtin_fabs(pairing[j])), splat(1)));
  }

  template <bool kDressed = true>
  MAJOFAST_INLINE Vec onsite(Index j) const {
    Vec own = splat(potential[0][j]);
    if (several_potentials) [[unlikely]]
      own = gather(potential, j);
    own = mul_add(own, per_mev, flat);
    if (!kDressed || !has_scales) [[likely]]
      return own;
    return mul_add(own, scale(j), origin * (scale(j) - 1));
  }

  // The field's direction in the frame of site j, times its strength there
  MAJOFAST_INLINE Turn direction(Index j) const {
    if (!several_materials) [[likely]]
      return {splat(helix[0][2 * j]), splat(helix[0][2 * j + 1])};
    Turn turn;
    gather_pairs(helix, 2 * j, turn.cos, turn.sin);
    return turn;
  }

  // D_j of interface.hpp
  template <bool kDressed>
  MAJOFAST_INLINE Block<Vec> block(Index j) const {
    return block<kDressed>(j, onsite<kDressed>(j));
  }
  template <bool kDressed>
  MAJOFAST_INLINE Block<Vec> block(Index j, Vec diagonal) const {
    const auto [cos, sin] = direction(j);
    const Vec paired = scaled<kDressed>(j, pairing_scale * pairing[j]);
    return {mul_add(zeeman, sin, diagonal), mul_add(zeeman, cos, paired),
            mul_add(zeeman, cos, -paired), mul_sub_from(zeeman, sin, diagonal)};
  }
};

}  // namespace majofast::MAJOFAST_ISA
