// A normal lead's retarded self-energy, from its two outgoing waves.
//
// With y = 1 - cos k and d = 2ty - filling, a wave solves d² = Vz² + 4s² y (2 - y). Every small
// quantity below comes from a product of roots, so crossings and band edges keep their digits.
#pragma once

#include "complex.hpp"

namespace majofast::MAJOFAST_ISA {

// Of a lead on the right, for electrons.
struct SelfEnergy {
  Symmetric<Complex> sigma;
  Vec channels;

  MAJOFAST_INLINE SelfEnergy on_the_left() const {
    return {{sigma.m11, sigma.m01, sigma.m00}, channels};
  }
};

struct Wave {
  Complex step;      // ψ_j+1 / ψ_j
  Complex up, down;  // its spin
  Mask is_open;

  // `backwards` says that, if it travels, it moves against its wave number.
  MAJOFAST_INLINE Wave(Complex y, Complex d, Mask backwards, Vec s, Vec zeeman) {
    const Complex cos = Complex{splat(1)} - y;
    Complex sin = sqrt(y * (Complex{splat(2)} - y));
    const Vec decay = (sin * conjugate(cos)).im;
    sin = choose(decay == 0 ? backwards : decay < 0, -sin, sin);
    is_open = (y.im == 0) & (y.re > 0) & (y.re < 2);
    step = reciprocal(cos - times_i(sin));
    const Complex flip = (2 * s) * times_i(sin), field = {zeeman};
    const Mask first_row = flip.re <= 0;  // the larger of the two equations for the spin
    up = choose(first_row, field - flip, -d);
    down = choose(first_row, -d, field + flip);
    const Vec scale = reciprocal(abs(up.re) + abs(up.im) + abs(down.re) + abs(down.im));
    up = scale * up, down = scale * down;
  }
};

// `filling` is the lead's μ plus the energy, or NaN where there is no lead.
inline SelfEnergy lead_self_energy(Turn bond, Vec filling, Vec zeeman) {
  const Vec t = bond.cos, s = bond.sin, zero = {};
  const Mask upper_half = filling > 2 * t;  // which mirrors the lower one
  const Vec f = upper_half ? 4 * t - filling : filling;

  const Vec middle = t * f + 2 * s * s, rashba = s * s * f * (4 * t - f), vz2 = zeeman * zeeman;
  Vec discriminant = rashba + 4 * s * s * s * s + vz2;
  // Two decaying waves merge where it vanishes, spins and all. Σ is smooth there, so step aside.
  const Mask is_merging = (middle <= 0) & (abs(discriminant) < 1e-11 * vz2);
  discriminant = is_merging ? 1e-11 * vz2 : discriminant;
  const Complex spread = sqrt(Complex{discriminant});
  const Complex outer_y = splat(0.5) * (Complex{middle} + choose(middle < 0, -spread, spread));
  const Complex inner_y = (0.25 * (f - zeeman) * (f + zeeman)) * reciprocal(outer_y);
  const Complex upper_d = Complex{s * s * (2 * t - f)} + t * spread;
  const Complex lower_d = -(rashba + t * t * vz2) * reciprocal(upper_d);
  const Wave a(choose(middle < 0, inner_y, outer_y), upper_d, Mask{}, s, zeeman);
  const Wave b(choose(middle < 0, outer_y, inner_y), lower_d, lower_d.re > 0, s, zeeman);

  // Σ = (-t - s iσy) F, where F has these waves as eigenvectors.
  const Complex mixing = (a.step - b.step) * reciprocal(a.up * b.down - a.down * b.up);
  const Complex f00 = b.step + mixing * a.up * b.down, f01 = -(mixing * a.up * b.up);
  const Complex f10 = mixing * a.down * b.down, f11 = b.step - mixing * a.down * b.up;
  Symmetric<Complex> sigma = {-t * f00 - s * f10, -t * f01 - s * f11, s * f01 - t * f11};
  // The bottom of a Rashba band carries nothing.
  Vec channels = discriminant == 0 ? zero : -as_numbers(a.is_open + b.is_open);

  // With no field the spin can be gauged away, and bands that cross do not repel.
  const Vec y = 0.5 * (f + 2 * s * s / (1 + t));
  const Wave free({y}, {splat(1)}, Mask{}, zero, zero);
  const Mask no_field = zeeman < 1e-100;
  sigma = {choose(no_field, -free.step, sigma.m00), choose(no_field, {}, sigma.m01),
           choose(no_field, -free.step, sigma.m11)};
  channels = no_field ? -2 * as_numbers(free.is_open) : channels;

  const Mask exists = filling == filling;
  const auto entry = [&](Complex lower, Complex mirrored) {
    const Complex value = choose(exists, choose(upper_half, conjugate(mirrored), lower), {});
    return Complex{value.re, channels > 0 ? value.im : zero};
  };
  return {{entry(sigma.m00, -sigma.m11), entry(sigma.m01, sigma.m01), entry(sigma.m11, -sigma.m00)},
          channels};
}

// The leads at both ends, at the lanes' energy times `sign`.
struct LeadPair {
  SelfEnergy left, right;

  LeadPair(const Lanes& lanes, double sign) {
    const Vec energy = sign * load(lanes.energy);
    const Vec left_mu = load(lanes.left_mu), right_mu = load(lanes.right_mu);
    left = right = as_on_the_right(lanes, 1, right_mu + energy);
    if (any(left_mu != right_mu) || !lanes.material[0]->has_like_leads) {
      left = as_on_the_right(lanes, 0, left_mu + energy);
    }
    left = left.on_the_left();
  }

  static SelfEnergy as_on_the_right(const Lanes& lanes, int end, Vec filling) {
    const auto own = [&](auto read) {
      return of_materials(lanes,
                          [&](const Material& material) { return read(material.leads[end]); });
    };
    const Turn bond =
        Turn::of(lanes, [&](const Material& material) { return material.leads[end].bond.turn; });
    const Vec per_mev = reciprocal(own([](const LeadMaterial& lead) { return lead.bond.size; }));
    const Vec weight = own([](const LeadMaterial& lead) { return lead.weight; });
    const double field = lanes.material[0]->leads[end].field;
    auto [sigma, channels] = lead_self_energy(bond, filling * per_mev,
                                              __builtin_fabs(field) * load(lanes.zeeman) * per_mev);
    if (field < 0) sigma = {sigma.m11, -sigma.m01, sigma.m00};  // turned around σy
    return {{weight * sigma.m00, weight * sigma.m01, weight * sigma.m11}, channels};
  }
};

inline void self_energy(const Lanes& lanes, double* entries, double* channels) {
  const SelfEnergy lead = LeadPair(lanes, 1).right;
  const Vec per_mev = load(lanes.per_mev);
  const Complex sigma[] = {lead.sigma.m00, lead.sigma.m01, lead.sigma.m11};
  for (const Complex& entry : sigma) {
    store(entries, entry.re / per_mev), entries += kWidth;
    store(entries, entry.im / per_mev), entries += kWidth;
  }
  store(channels, lead.channels);
}

}  // namespace majofast::MAJOFAST_ISA
