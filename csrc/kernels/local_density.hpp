// The Green's function on every site, from the solutions L and R that leave through either end:
//   G_jj = L_j W⁻¹ R_jᵀ,  with the Wronskian  W = R_jᵀ τz L_j+1 - R_j+1ᵀ τz L_j  up to its sign.
#pragma once

#include "nambu.hpp"

namespace majofast::MAJOFAST_ISA {

struct Frame {
  Complex columns[4][8];

  void pass(const NambuSite& site) {
    for (auto& column : columns) carry_column<true>(column, &site, 0, 1);
    orthonormalise<8>(columns);
  }
};
static_assert(sizeof(Frame) == kFrameEntries * sizeof(Vec));

// -Im tr G over the electrons and over the holes of a site. `left` has passed it and `right` has
// reached it, so both hold that site and the next.
inline Spinor spectral_weights(const Frame& left, const Frame& right) {
  Complex system[4][8];  // W, and beneath it L_j
  for (int c = 0; c < 4; ++c) {
    const Complex* l = left.columns[c];
    for (int k = 0; k < 4; ++k) {
      const Complex* r = right.columns[k];
      Complex sum = {};
      for (int row = 0; row < 4; ++row) {  // τz swaps even and odd
        sum = mul_sub_from(r[4 + row], l[4 + (row ^ 2)], mul_add(r[row], l[row ^ 2], sum));
      }
      system[c][k] = sum;
      system[c][4 + k] = l[4 + k];
    }
  }
  // Once W is unitary, its adjoint is its inverse.
  orthonormalise<4>(system);
  orthonormalise<4>(system);
  Vec weights[2] = {};
  for (auto& column : system) {
    Complex partner[4] = {};
    for (int k = 0; k < 4; ++k) {
      for (int row = 0; row < 4; ++row) {
        partner[row] = mul_add(conjugate(column[k]), right.columns[k][row], partner[row]);
      }
    }
    swap_basis(partner), swap_basis(column + 4);
    for (int row = 0; row < 4; ++row) weights[row / 2] += (column[4 + row] * partner[row]).im;
  }
  return {weights[0], weights[1]};
}

inline void local_density(const Chain& chain, const Lanes& lanes, double dissipation,
                          double* frames, double* density) {
  const auto leads = NambuLeads::of(lanes);
  const NambuWire wire(chain, lanes, dissipation);
  Frame left, right;
  for (int c = 0; c < 4; ++c) {
    leads.left.start_column(c, {splat(1), Vec{}}, left.columns[c]);
    leads.right.start_column(c, Turn::to_last(lanes), right.columns[c]);
  }

  // Keeping `left` only at the start of each block, and walking the block again, saves memory.
  auto* starts = reinterpret_cast<Frame*>(frames);
  for (Index j = 0; j < chain.size; ++j) {
    if (j % kBlockSites == 0) starts[j / kBlockSites] = left;
    left.pass(wire.site(j));
  }
  Frame* passed = starts + (chain.size + kBlockSites - 1) / kBlockSites;
  const Vec scale = load(lanes.per_mev) / 3.14159265358979324;
  for (Index end = chain.size; end > 0;) {
    const Index begin = (end - 1) / kBlockSites * kBlockSites;
    left = starts[begin / kBlockSites];
    for (Index j = begin; j < end; ++j) left.pass(wire.site(j)), passed[j - begin] = left;
    for (; end > begin; --end) {
      const Spinor weights = spectral_weights(passed[end - 1 - begin], right);
      store(density + (2 * end - 2) * kWidth, scale * weights.up);
      store(density + (2 * end - 1) * kWidth, scale * weights.down);
      right.pass(wire.site(end - 1));
    }
  }
}

}  // namespace majofast::MAJOFAST_ISA
