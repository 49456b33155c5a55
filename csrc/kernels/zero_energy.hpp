// At zero energy the BdG equation falls apart into A v = 0 and Aᵀ u = 0, which are real.
#pragma once

#include "frame.hpp"
#include "wire.hpp"

namespace majofast::MAJOFAST_ISA {

// Rows of a column: v and u on this site, then v and u on the site behind.
using ZeroModes = Vec[4][8];

// Enough independent sums to hide their latency, as far as the registers allow.
constexpr int kColumnsAtOnce = kWidth == 8 ? 4 : 2;

template <bool kTransposed, class Blocks>
MAJOFAST_INLINE void carry_sector(Vec (*columns)[8], Blocks block_at, int begin, int end) {
  constexpr int kRow = kTransposed ? 2 : 0;
  struct {
    Spinor column[kColumnsAtOnce];
  } here, behind;
  MAJOFAST_UNROLL for (int c = 0; c < kColumnsAtOnce; ++c) {
    here.column[c] = {columns[c][kRow], columns[c][kRow + 1]};
    behind.column[c] = {columns[c][kRow + 4], columns[c][kRow + 5]};
  }
  leapfrog(begin, end, here, behind, [&](int slot, const auto& from, auto& to) {
    const auto [m00, m01, m10, m11] = block_at(slot);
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

// Takes the columns from the last site to beyond the first. The rows of u may stay behind.
template <bool kWithU, bool kScaled = false, class Rebase>
void carry_zero_modes(const Chain& chain, const Lanes& lanes, ZeroModes& columns, Rebase rebase) {
  if constexpr (!kScaled) {
    if (chain.has_scales) return carry_zero_modes<kWithU, true>(chain, lanes, columns, rebase);
  }
  Vec onsite[kBlockSites];  // making a block anew is cheaper than storing it
  Index first = 0;          // the site in slot 0
  const Wire wire(chain, lanes);
  const auto prepare = [&onsite, &first, wire](int slot, Index j) {
    first = j + slot;
    return onsite[slot] = wire.onsite<kScaled>(j);
  };
  const auto carry = [&](int begin, int end) {
    const auto blocks = [&onsite, first, wire](int slot) {
      return wire.block<kScaled>(first - slot, onsite[slot]);
    };
    for (int c = 0; c < 4; c += kColumnsAtOnce) {
      carry_sector<false>(columns + c, blocks, begin, end);
      if constexpr (kWithU) carry_sector<true>(columns + c, blocks, begin, end);
    }
  };
  walk<8>(chain.size, (wire.zeeman + wire.largest_pairing) * wire.drift, prepare, carry,
          [&](Mask chosen, Vec) { rebase(chosen); });
}

}  // namespace majofast::MAJOFAST_ISA
