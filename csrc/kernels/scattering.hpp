// The recursion behind the conductance. With holes as plain conjugates, τz (H + Σ - E) has hopping
// -1 and the on-site blocks [[h - E, Δ iσy], [Δ iσy, h + E]]; a lead adds diag(Σ(E), Σ(-E)*).
#pragma once

#include "complex.hpp"
#include "frame.hpp"

namespace majofast::MAJOFAST_ISA {

// Rows of a column: electron and hole on this site, on the site behind, and on the last site.
using ScatteringColumn = Complex[12];

struct Lead {
  Complex self_energy[2][2][2];  // [electron or hole][row][column], multiplied by τz
  Vec width[2][2][2];            // Γ = i (Σ - Σ†), which is real

  Lead(const double* electron, const double* hole, Index stride) {
    for (int row = 0; row < 2; ++row) {
      for (int c = 0; c < 2; ++c) {
        const Index at = 2 * (row + c) * stride;
        self_energy[0][row][c] = {load(electron + at), load(electron + at + stride)};
        self_energy[1][row][c] = {load(hole + at), -load(hole + at + stride)};
        width[0][row][c] = -2 * self_energy[0][row][c].im;
        width[1][row][c] = 2 * self_energy[1][row][c].im;
      }
    }
  }
};

struct NambuSite {
  Block<Vec> electron, hole;
  Vec pairing, dissipation;
};

// One part, real or imaginary, of a Nambu spinor.
struct Nambu {
  Spinor electron, hole;
};

MAJOFAST_INLINE Spinor spin_flipped(Spinor x) { return {x.down, -x.up}; }  // iσy x

MAJOFAST_INLINE Nambu step(const NambuSite& site, const Nambu& here, const Nambu& behind) {
  const Spinor electron = plus_product(-behind.electron, site.pairing, spin_flipped(here.hole));
  const Spinor hole = plus_product(-behind.hole, site.pairing, spin_flipped(here.electron));
  return {plus_product(electron, site.electron, here.electron),
          plus_product(hole, site.hole, here.hole)};
}

MAJOFAST_INLINE Nambu plus_tau_z(const Nambu& c, Vec a, const Nambu& x) {
  return {plus_product(c.electron, a, x.electron), plus_product(c.hole, -a, x.hole)};
}

template <bool kLossy>
MAJOFAST_INLINE void carry_column(ScatteringColumn& column, const NambuSite* sites, Index count) {
  const auto part = [&](int row, Vec Complex::* which) {
    return Nambu{{column[row].*which, column[row + 1].*which},
                 {column[row + 2].*which, column[row + 3].*which}};
  };
  const auto put = [&](int row, const Nambu& re, const Nambu& im) {
    column[row] = {re.electron.up, im.electron.up};
    column[row + 1] = {re.electron.down, im.electron.down};
    column[row + 2] = {re.hole.up, im.hole.up};
    column[row + 3] = {re.hole.down, im.hole.down};
  };
  Nambu re = part(0, &Complex::re), re_behind = part(4, &Complex::re);
  Nambu im = part(0, &Complex::im), im_behind = part(4, &Complex::im);
  for (Index j = count - 1; j >= 0; --j) {
    if constexpr (kLossy) {
      re_behind = plus_tau_z(re_behind, -sites[j].dissipation, im);
      im_behind = plus_tau_z(im_behind, sites[j].dissipation, re);
    }
    const Nambu re_ahead = step(sites[j], re, re_behind), im_ahead = step(sites[j], im, im_behind);
    re_behind = re, im_behind = im;
    re = re_ahead, im = im_ahead;
  }
  put(0, re, im);
  put(4, re_behind, im_behind);
}

inline void carry_to_first_site(const Chain& chain, const Scattering& point,
                                ScatteringColumn (&columns)[4]) {
  const FieldLanes field = field_lanes(point.fields, 0);
  const Vec energy = load(point.energy);
  const double spread = largest(abs(field.zeeman) + abs(energy)) + point.dissipation;
  for (Index end = chain.size; end > 0;) {
    const Index begin = stretch_begin(chain, end, spread);
    NambuSite sites[kLongestStretch];
    for (Index j = begin; j < end; ++j) {
      const Block<Vec> h = site_block(chain.sites[j], {field.zeeman, Vec{}});
      const bool lossy = point.lossy_begin <= j && j < point.lossy_end;
      sites[j - begin] = {{h.m00 - energy, h.m01, h.m01, h.m11 - energy},
                          {h.m00 + energy, h.m01, h.m01, h.m11 + energy},
                          field.pairing_scale * chain.sites[j].pairing,
                          splat(lossy ? point.dissipation : 0)};
    }
    for (auto& column : columns) {
      point.dissipation > 0 ? carry_column<true>(column, sites, end - begin)
                            : carry_column<false>(column, sites, end - begin);
    }
    orthonormalise<8>(columns);
    end = begin;
  }
}

using Green = Complex[4][4];

// Tr(Γ_out G Γ_in G†) on the 2 × 2 block of G from species `in` to species `out`
inline Vec transmission(const Lead& to, const Lead& from, const Green& green, int out, int in) {
  Vec total = {};
  for (int row = 0; row < 2; ++row) {
    for (int c = 0; c < 2; ++c) {
      Complex left = {}, right = {};
      for (int k = 0; k < 2; ++k) {
        left = left + to.width[out][row][k] * green[2 * out + k][2 * in + c];
        right = right + from.width[in][k][c] * green[2 * out + row][2 * in + k];
      }
      total = plus_dot(total, left.re, right.re, left.im, right.im);
    }
  }
  return total;
}

inline void scatter(const Chain& chain, const Scattering& point, double* conductances) {
  const Lead near(point.near_electron, point.near_hole, point.stride);
  const Lead far(point.far_electron, point.far_hole, point.stride);

  ScatteringColumn columns[4] = {};
  for (int c = 0; c < 4; ++c) {
    const int species = c / 2;
    columns[c][c].re = columns[c][8 + c].re = splat(1);
    for (int row = 0; row < 2; ++row) {
      columns[c][4 + 2 * species + row] = -far.self_energy[species][row][c % 2];
    }
    turn_to_last_site(chain, columns[c], 8);
  }
  carry_to_first_site(chain, point, columns);

  // The first rows become the source at site 0 that each solution needs. Once they are unitary,
  // their adjoint is their inverse.
  for (auto& column : columns) {
    for (int row = 0; row < 4; ++row) {
      for (int k = 0; k < 2; ++k) {
        column[row] = mul_add(near.self_energy[row / 2][row % 2][k], column[4 + row / 2 * 2 + k],
                              column[row]);
      }
    }
  }
  orthonormalise<4>(columns);
  orthonormalise<4>(columns);
  Green local = {}, across = {};  // -G τz from site 0, to site 0 and to the last site
  for (int row = 0; row < 4; ++row) {
    for (int source = 0; source < 4; ++source) {
      for (const auto& column : columns) {
        const Complex inverse = conjugate(column[source]);
        local[row][source] = mul_add(column[4 + row], inverse, local[row][source]);
        across[row][source] = mul_add(column[8 + row], inverse, across[row][source]);
      }
    }
  }

  // A hole at +energy is an electron at -energy. The open channels cancel against the direct term
  // of r = 1 - i Γ^½ G Γ^½, which leaves -2 Im Tr(Γ G).
  for (int in = 0; in < 2; ++in) {
    Vec trace = {};
    for (int row = 0; row < 2; ++row) {
      for (int c = 0; c < 2; ++c)
        trace += near.width[in][row][c] * local[2 * in + c][2 * in + row].im;
    }
    store(conductances + 2 * in * point.stride, (in ? -2.0 : 2.0) * trace -
                                                    transmission(near, near, local, in, in) +
                                                    transmission(near, near, local, 1 - in, in));
    store(conductances + (2 * in + 1) * point.stride,
          transmission(far, near, across, 1 - in, in) - transmission(far, near, across, in, in));
  }
}

}  // namespace majofast::MAJOFAST_ISA
