// At zero energy the BdG equation falls apart into A v = 0 and Aᵀ u = 0, which are real.
#pragma once

#include "frame.hpp"
#include "wire.hpp"

namespace majofast::MAJOFAST_ISA {

// Rows of a column: v and u on this site, then v and u on the site behind.
using ZeroModes = Vec[4][8];

// Enough independent sums to hide their latency, as far as the registers allow.
constexpr int kColumnsAtOnce = kWidth == 8 ? 4 : 2;

template <bool kTransposed>
MAJOFAST_INLINE void carry_sector(Vec (*columns)[8], const Block<Vec>* blocks, int begin, int end) {
  constexpr int kRow = kTransposed ? 2 : 0;
  struct {
    Spinor column[kColumnsAtOnce];
  } here, behind;
  MAJOFAST_UNROLL for (int c = 0; c < kColumnsAtOnce; ++c) {
    here.column[c] = {columns[c][kRow], columns[c][kRow + 1]};
    behind.column[c] = {columns[c][kRow + 4], columns[c][kRow + 5]};
  }
  leapfrog(begin, end, here, behind, [&](int slot, const auto& from, auto& to) {
    const auto& [m00, m01, m10, m11] = blocks[slot];
    const Block<Vec> d = {m00, kTransposed ? m10 : m01, kTransposed ? m01 : m10, m11};
    MAJOFAST_UNROLL for (int c = 0; c < kColumnsAtOnce; ++c) {
      to.column[c] = plus_product(-to.column[c], d, from.column[c]);
    }
  });
  MAJOFAST_UNROLL for (int c = 0; c < kColumnsAtOnce; ++c) {
    columns[c][kRow] = here.column[c].up, columns[c][kRow + 1] = here.column[c].down;
    columns[c][kRow + 4] = behind.column[c].up, columns[c][kRow + 5] = behind.column[c].down;
  }
}

// Takes the columns from the last site to beyond the first.
template <class Rebase>
void carry_zero_modes(const Chain& chain, const Lanes& lanes, ZeroModes& columns, Rebase rebase) {
  Block<Vec> blocks[kBlockSites];
  const Wire wire(chain, lanes);
  const auto prepare = [&blocks, wire](int slot, Index j) {
    const Vec onsite = wire.onsite(j);
    blocks[slot] = wire.block(j, onsite);
    return onsite;
  };
  const auto carry = [&](int begin, int end) {
    for (int c = 0; c < 4; c += kColumnsAtOnce) {
      carry_sector<false>(columns + c, blocks, begin, end);
      carry_sector<true>(columns + c, blocks, begin, end);
    }
  };
  walk<8>(chain.size, wire.zeeman + wire.largest_pairing, prepare, carry, rebase);
}

}  // namespace majofast::MAJOFAST_ISA
