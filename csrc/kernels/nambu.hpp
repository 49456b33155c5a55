// The wire's equation at any energy z. τz (H + Σ - z) has hopping -1. In the eigenbasis of τx, with
// even and odd = (electron ± hole) / √2, a site's block is
//   [[onsite, Vz σ + Σ_odd - z], [Vz σ + Σ_even - z, onsite]].
// A fixed pairing has Σ_even = Δ = -Σ_odd. A parent has δζ and -δ/ζ, with ζ² = (Δp - z) / (Δp + z):
// only one of them diverges at its gap, so nothing cancels there.
#pragma once

#include "frame.hpp"
#include "leads.hpp"
#include "wire.hpp"

namespace majofast::MAJOFAST_ISA {

struct NambuSite {
  Vec onsite, flip;
  Spinor on_even, on_odd;  // the real diagonals
  Vec even_loss, odd_loss;
};

class NambuWire {
 public:
  NambuWire(const Chain& chain, const Lanes& lanes, double dissipation)
      : wire_(chain, lanes),
        energy_(load(lanes.energy) * wire_.per_mev),
        dissipation_(dissipation * wire_.per_mev),
        largest_pairing_(chain.largest_pairing),
        has_both_signs_(chain.has_both_signs),
        lossy_begin_(chain.lossy_begin),
        lossy_end_(chain.lossy_end),
        with_pairing_{wire_.pairing_scale},
        against_pairing_{-wire_.pairing_scale} {
    if (!chain.has_parent) return;
    const Vec gap = load(lanes.parent_gap), energy = load(lanes.energy), loss = splat(dissipation);
    const Complex ratio = Complex{gap - energy, -loss} * reciprocal(Complex{gap + energy, loss});
    const Complex root = sqrt(choose(gap > 0, ratio, {splat(-1)}));
    // At the gap itself, this is the limit to within rounding.
    const Complex zeta = {squared_size(root) > 0 ? root.re : splat(1e-15), -abs(root.im)};
    const Vec weight = load(lanes.pairing_weight);
    with_pairing_ = weight * zeta, against_pairing_ = weight * -reciprocal(zeta);
  }

  MAJOFAST_INLINE NambuSite site(Index j) const {
    const double pairing = wire_.pairing[j];
    const auto [cos, sin] = wire_.direction(j);
    const Vec size = splat(__builtin_fabs(pairing)), tilt = wire_.zeeman * sin;
    const Complex minus_z = {-energy_, lossy_begin_ <= j && j < lossy_end_ ? -dissipation_ : Vec{}};
    const auto diagonal = [&](bool is_against) {
      return wire_.scaled(j, mul_add(size, is_against ? against_pairing_ : with_pairing_, minus_z));
    };
    const Complex even = diagonal(pairing < 0), odd = diagonal(!(pairing < 0));
    return {wire_.onsite(j),
            wire_.zeeman * cos,
            {even.re + tilt, even.re - tilt},
            {odd.re + tilt, odd.re - tilt},
            even.im,
            odd.im};
  }

  // A bound on what field, pairing and energy add to the norm of a site's block. Near a parent's
  // gap one corner of the block is huge, but solutions grow only with the geometric mean of both.
  MAJOFAST_INLINE Vec spread() const {
    const Vec larger = corner(against_pairing_), mean = sqrt(larger * corner(with_pairing_));
    return has_both_signs_ ? larger : max(mean, larger / 32);
  }
  // The logarithm of the factor by which a solution's two halves then differ for good
  MAJOFAST_INLINE Vec imbalance() const {
    return rough_log((corner(against_pairing_) + 1e-9) / (spread() + 1e-9)) - rough_log(splat(1));
  }

 private:
  MAJOFAST_INLINE Vec corner(Complex pairing) const {
    return wire_.drift * mul_add(abs(pairing.re) + abs(pairing.im), splat(largest_pairing_),
                                 wire_.zeeman + energy_ + dissipation_);
  }

  Wire wire_;
  Vec energy_, dissipation_;
  double largest_pairing_;
  bool has_both_signs_;
  Index lossy_begin_, lossy_end_;
  Complex with_pairing_, against_pairing_;
};

// A real column, or one part of a complex one.
struct Nambu {
  Spinor even, odd;
};

MAJOFAST_INLINE Nambu step(const NambuSite& site, const Nambu& here, const Nambu& behind) {
  const Block<Vec> on_even = {site.on_even.up, site.flip, site.flip, site.on_even.down};
  const Block<Vec> on_odd = {site.on_odd.up, site.flip, site.flip, site.on_odd.down};
  return {plus_product(plus_product(-behind.even, site.onsite, here.even), on_odd, here.odd),
          plus_product(plus_product(-behind.odd, site.onsite, here.odd), on_even, here.even)};
}

// c + sign · (the imaginary part of the site's block) x
MAJOFAST_INLINE Nambu plus_loss(const Nambu& c, double sign, const NambuSite& site,
                                const Nambu& x) {
  return {plus_product(c.even, sign * site.odd_loss, x.odd),
          plus_product(c.odd, sign * site.even_loss, x.even)};
}

// Four complex rows. Without loss, the real and the imaginary part are two independent columns.
struct NambuParts {
  Nambu re, im;

  MAJOFAST_INLINE static NambuParts of(const Complex* x) {
    return {{{x[0].re, x[1].re}, {x[2].re, x[3].re}}, {{x[0].im, x[1].im}, {x[2].im, x[3].im}}};
  }

  MAJOFAST_INLINE void put(Complex* x) const {
    x[0] = {re.even.up, im.even.up}, x[1] = {re.even.down, im.even.down};
    x[2] = {re.odd.up, im.odd.up}, x[3] = {re.odd.down, im.odd.down};
  }

  // Turns the site behind `from` into the one ahead.
  template <bool kAbsorbs>
  MAJOFAST_INLINE void step_from(const NambuSite& site, const NambuParts& from) {
    if constexpr (kAbsorbs) {
      *this = {plus_loss(re, 1, site, from.im), plus_loss(im, -1, site, from.re)};
    }
    *this = {step(site, from.re, re), step(site, from.im, im)};
  }
};

// Takes the first eight rows of a column, this site's and those of the site behind, through the
// slots.
template <bool kAbsorbs>
MAJOFAST_INLINE void carry_column(Complex* rows, const NambuSite* sites, int begin, int end) {
  NambuParts here = NambuParts::of(rows), behind = NambuParts::of(rows + 4);
  leapfrog(begin, end, here, behind, [&](int slot, const NambuParts& from, NambuParts& to) {
    to.step_from<kAbsorbs>(sites[slot], from);
  });
  here.put(rows), behind.put(rows + 4);
}

// Between (electron, hole) and (even, odd), either way
MAJOFAST_INLINE void swap_basis(Complex* rows) {
  const Vec norm = splat(0.70710678118654752);
  for (int spin = 0; spin < 2; ++spin) {
    const Complex first = rows[spin], second = rows[2 + spin];
    rows[spin] = norm * (first + second), rows[2 + spin] = norm * (first - second);
  }
}

// A lead's τz Σ over (electron, hole). A hole at +E is an electron at -E, reversed in time.
struct NambuLead {
  SelfEnergy blocks[2];

  NambuLead(const SelfEnergy& at_energy, const SelfEnergy& at_opposite) {
    const Symmetric<Complex>& sigma = at_opposite.sigma;
    blocks[0] = at_energy;
    blocks[1] = {{conjugate(sigma.m11), -conjugate(sigma.m01), conjugate(sigma.m00)},
                 at_opposite.channels};
  }

  // sum += τz Σ site
  MAJOFAST_INLINE void add_to(Complex* sum, const Complex* site) const {
    for (int row = 0; row < 4; row += 2) {
      const Symmetric<Complex>& sigma = blocks[row / 2].sigma;
      sum[row] = plus_dot(sum[row], sigma.m00, site[row], sigma.m01, site[row + 1]);
      sum[row + 1] = plus_dot(sum[row + 1], sigma.m01, site[row], sigma.m11, site[row + 1]);
    }
  }

  // The eight rows of the solution that has unit vector c on the end site, as the walk takes them
  void start_column(int c, Turn frame, Complex* rows) const {
    for (int row = 0; row < 8; ++row) rows[row] = {splat(-(row == c))};
    add_to(rows + 4, rows);
    rows[c].re = splat(1);
    swap_basis(rows), swap_basis(rows + 4), turn(frame, rows, 8);
  }
};

struct NambuLeads {
  NambuLead left, right;

  static NambuLeads of(const Lanes& lanes) {
    const LeadPair above(lanes, 1), below(lanes, -1);
    return {{above.left, below.left}, {above.right, below.right}};
  }
};

}  // namespace majofast::MAJOFAST_ISA
