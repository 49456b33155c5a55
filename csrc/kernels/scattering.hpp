// The scattering matrix S = 1 - i Γ^½ G Γ^½, from one walk along the wire.
#pragma once

#include "nambu.hpp"

namespace majofast::MAJOFAST_ISA {

// Four solutions that leave through the right lead, and four with a unit source on the last site.
// Rows: this site, the site behind, and the last site as (electron, hole).
template <int kRows>
using Solutions = Complex[8][kRows];

// What a walk tells of its way, for slopes.hpp. The plain one keeps nothing.
struct NoTrail {
  static constexpr int kRows = 12;

  void advance(int /*sites*/) {}
  void mark(Mask /*re-based*/, Solutions<kRows>&) {}
};

// Less than at zero energy, since a narrow resonance magnifies errors.
constexpr int kMostGrowth = 7;

MAJOFAST_INLINE auto filling(NambuSite* slots, const NambuWire& wire) {
  return [slots, wire](int slot, Index j) {
    NambuSite site = wire.site(j);  // if it were const, GCC would store it twice
    slots[slot] = site;
    return site.onsite;
  };
}

template <int kRows>
void carry_absorbing(const Chain& chain, const NambuWire& wire, Solutions<kRows>& columns,
                     auto& trail) {
  NambuSite sites[kBlockSites];
  walk<kMostGrowth>(
      chain.size, wire.spread(), filling(sites, wire),
      [&](int begin, int end) {
        for (auto& column : columns) carry_column<true>(column, sites, begin, end);
        trail.advance(end - begin);
      },
      [&](Mask chosen, Vec) {
        in_lanes(chosen, columns, [&] { orthonormalise<8>(columns); });
        trail.mark(chosen, columns);
      });
}

// A stretch without loss has a real transfer matrix, which takes half the work of the solutions.
struct Stretch {
  Complex pairs[4][8];  // its columns, two by two

  void reset() {
    for (int c = 0; c < 4; ++c) {
      for (int row = 0; row < 8; ++row)
        pairs[c][row] = {splat(row == 2 * c), splat(row == 2 * c + 1)};
    }
  }

  // The logarithm of its largest entry, rounded up. It is often far below the walk's bound.
  MAJOFAST_INLINE Vec growth() const {
    Vec largest[4] = {};
    for (int row = 0; row < 8; ++row) {
      MAJOFAST_UNROLL for (int c = 0; c < 4; ++c) {
        largest[c] = max(largest[c], larger_size(pairs[c][row].re, pairs[c][row].im));
      }
    }
    return rough_log(max(max(largest[0], largest[1]), max(largest[2], largest[3])));
  }

  MAJOFAST_INLINE void apply(Complex* rows) const {
    Complex sum[8] = {};
    for (int c = 0; c < 4; ++c) {
      MAJOFAST_UNROLL for (int row = 0; row < 8; ++row) {
        sum[row] = mul_add(pairs[c][row].re, rows[2 * c], sum[row]);
        sum[row] = mul_add(pairs[c][row].im, rows[2 * c + 1], sum[row]);
      }
    }
    for (int row = 0; row < 8; ++row) rows[row] = sum[row];
  }
};

template <int kRows>
void carry_lossless(const Chain& chain, const NambuWire& wire, Solutions<kRows>& columns,
                    auto& trail) {
  NambuSite sites[kBlockSites];
  Stretch stretch;
  stretch.reset();
  const Vec limit = kMostGrowth + wire.imbalance();
  walk<kMostGrowth>(
      chain.size, wire.spread(), filling(sites, wire),
      [&](int begin, int end) {
        for (auto& pair : stretch.pairs) carry_column<false>(pair, sites, begin, end);
        trail.advance(end - begin);
      },
      [&](Mask chosen, Vec ahead) {
        chosen &= stretch.growth() + ahead > limit;
        if (!any(chosen)) return;
        in_lanes(chosen, columns, [&] {
          for (auto& column : columns) stretch.apply(column);
          orthonormalise<8>(columns);
        });
        in_lanes(chosen, stretch, [&] { stretch.reset(); });
        trail.mark(chosen, columns);
      });
}

// Γ^½ for electrons or holes, where Γ = i (Σ - Σ†) is real
inline Symmetric<Vec> root_of_width(const NambuLead& lead, int species) {
  const auto& [sigma, channels] = lead.blocks[species];
  const double factor = species ? 2 : -2;
  const Vec a = factor * sigma.m00.im, b = factor * sigma.m01.im, d = factor * sigma.m11.im;
  // A closed channel's rounding error would enter as its root.
  const Vec root_det = channels > 1 ? sqrt(max(a * d - b * b, Vec{})) : Vec{};
  const Vec squared_trace = a + d + 2 * root_det;
  const Vec scale = squared_trace > 0 ? reciprocal(sqrt(squared_trace)) : Vec{};
  return {scale * (a + root_det), scale * b, scale * (d + root_det)};
}

// The solutions for a unit source on each orbital of the two end sites.
template <int kRows>
struct Responses {
  // As [source][row]: -G τz on both end sites, and then any further rows of the solutions
  Complex green[kChannels][kRows - 4];
  Symmetric<Vec> roots[4];

  MAJOFAST_INLINE Responses(const Chain& chain, const Lanes& lanes, const NambuWire& wire,
                            bool absorbs, auto& trail) {
    const auto [left, right] = NambuLeads::of(lanes);
    Solutions<kRows> columns = {};
    for (int c = 0; c < 4; ++c) {
      right.start_column(c, Turn::to_last(lanes), columns[c]);
      columns[c][8 + c].re = splat(1);
      for (int row = 0; row < 4; ++row) columns[4 + c][4 + row] = columns[c][row];
    }
    trail.mark(kAllLanes, columns);
    absorbs ? carry_absorbing(chain, wire, columns, trail)
            : carry_lossless(chain, wire, columns, trail);

    // The first rows become the source on site 0 that each solution needs. Once the first four are
    // unitary, their adjoint is their inverse, and the other four need none.
    for (auto& column : columns) {
      swap_basis(column), swap_basis(column + 4);
      left.add_to(column, column + 4);
    }
    orthonormalise<4>(columns);
    orthonormalise<4>(columns);
    for (int source = 0; source < 4; ++source) {
      for (int row = 0; row < kRows - 4; ++row) {
        Complex sum = {};
        for (int c = 0; c < 4; ++c)
          sum = mul_add(columns[c][4 + row], conjugate(columns[c][source]), sum);
        green[source][row] = sum;
        green[4 + source][row] = columns[4 + source][4 + row];
      }
    }
    for (int species = 0; species < 2; ++species) {
      roots[species] = root_of_width(left, species);
      roots[2 + species] = root_of_width(right, species);
    }
  }

  MAJOFAST_INLINE Complex with_root(int channel, Complex up, Complex down) const {
    const auto& [m00, m01, m11] = roots[channel / 2];
    return channel % 2 ? mul_add(m01, up, m11 * down) : mul_add(m00, up, m01 * down);
  }

  MAJOFAST_INLINE void store_amplitudes(Amplitudes& amplitudes) const {
    for (int in = 0, k = 0; in < kChannels; ++in) {
      Complex response[kChannels];
      for (int row = in & ~1; row < kChannels; ++row) {
        response[row] = with_root(in, green[in & ~1][row], green[in | 1][row]);
      }
      for (int out = in; out < kChannels; ++out, ++k) {
        const Complex wave = times_i(with_root(out, response[out & ~1], response[out | 1]));
        const Complex amplitude = Complex{splat(in == out)} + (in & 2 ? -wave : wave);
        store(amplitudes.re[k], amplitude.re), store(amplitudes.im[k], amplitude.im);
      }
    }
  }
};

inline void scatter(const Chain& chain, const Lanes& lanes, double dissipation, bool absorbs,
                    Amplitudes& amplitudes) {
  NoTrail trail;
  const NambuWire wire(chain, lanes, dissipation);
  Responses<NoTrail::kRows>(chain, lanes, wire, absorbs, trail).store_amplitudes(amplitudes);
}

}  // namespace majofast::MAJOFAST_ISA
