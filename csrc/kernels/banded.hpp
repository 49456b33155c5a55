// Inverse iteration on (A v - E Z u, Aᵀ u - E Z v), by banded elimination with row pivoting. In
// this order the hopping lies four places from the diagonal. Each lane picks its own pivots.
#pragma once

#include "wire.hpp"

namespace majofast::MAJOFAST_ISA {

constexpr int kReach = 4, kBandRow = 2 * kReach + 1;
static_assert(4 * kBandRow == kBandEntries);

// A row from the column being eliminated onwards, then its right-hand side.
using Row = Vec[kBandRow + 1];

// The halves are scaled apart, so that the iteration need not tell +E from -E.
inline void normalise_halves(Index sites, Spinor (*state)[2]) {
  for (int half = 0; half < 2; ++half) {
    Vec squares = {};
    for (Index j = 0; j < sites; ++j) squares += dot(state[j][half], state[j][half]);
    const Vec scale = reciprocal(sqrt(squares));
    for (Index j = 0; j < sites; ++j) state[j][half] = scale * state[j][half];
  }
}

// Eliminates the first column of five rows. The pivot's row goes to `upper`, with the inverse pivot
// first, and the other four move up and one place to the left.
MAJOFAST_INLINE void eliminate_column(Row (&rows)[kReach + 1], Vec* upper, Vec& right_side) {
  Row pivot;
  MAJOFAST_UNROLL for (int k = 0; k <= kBandRow; ++k) pivot[k] = rows[0][k];
  MAJOFAST_UNROLL for (int r = 1; r <= kReach; ++r) {
    const Mask larger = abs(rows[r][0]) > abs(pivot[0]);
    MAJOFAST_UNROLL for (int k = 0; k <= kBandRow; ++k) {
      const Vec entry = rows[r][k];
      rows[r - 1][k] = larger ? pivot[k] : entry;
      pivot[k] = larger ? entry : pivot[k];
    }
  }
  pivot[0] = reciprocal(abs(pivot[0]) > 1e-30 ? pivot[0] : splat(1e-30));
  MAJOFAST_UNROLL for (int r = 0; r < kReach; ++r) {
    const Vec factor = rows[r][0] * pivot[0];
    MAJOFAST_UNROLL for (int k = 1; k < kBandRow; ++k) {
      rows[r][k - 1] = mul_sub_from(factor, pivot[k], rows[r][k]);
    }
    rows[r][kBandRow - 1] = Vec{};
    rows[r][kBandRow] = mul_sub_from(factor, pivot[kBandRow], rows[r][kBandRow]);
  }
  MAJOFAST_UNROLL for (int k = 0; k < kBandRow; ++k) upper[k] = pivot[k];
  right_side = pivot[kBandRow];
}

template <bool kDressed>
void solve_banded(const Chain& chain, const Lanes& lanes, Vec* state, Vec* band) {
  const Wire wire = Wire::at_energy(chain, lanes);
  // Staying clear of an exact degeneracy amplifies all of its states alike.
  const Vec energy = mul_add(load(lanes.energy), wire.per_mev, splat(2e-15));
  const Index sites = chain.size, order = 4 * sites;
  Row rows[kReach + 1] = {};
  for (Index j = 0; j <= sites; ++j) {
    Vec block[4][4] = {}, sources[4] = {};
    if (j < sites) {
      const Block<Vec> d = wire.block<kDressed>(j);
      block[0][0] = block[2][2] = d.m00, block[0][1] = block[3][2] = d.m01;
      block[1][0] = block[2][3] = d.m10, block[1][1] = block[3][3] = d.m11;
      for (int r = 0; r < 4; ++r) {
        block[r][r ^ 2] = -energy * wire.weight<kDressed>(j);
        sources[r] = state[4 * j + (r ^ 2)];
      }
    }
    for (int r = 0; r < 4; ++r) {
      // The first site's rows only fill the window, whose first column is then that site's.
      Row& row = rows[j == 0 ? r : kReach];
      const int own = j == 0 ? 0 : kReach - r;
      for (Vec& entry : row) entry = Vec{};
      if (0 < j && j < sites) row[0] = splat(-1);
      for (int c = 0; c < 4; ++c) row[own + c] = block[r][c];
      if (j + 1 < sites) row[own + r + kReach] = splat(-1);
      row[kBandRow] = sources[r];
      const Index column = 4 * (j - 1) + r;
      if (j > 0) eliminate_column(rows, band + column * kBandRow, state[column]);
    }
  }
  for (Index i = order - 1; i >= 0; --i) {
    const Vec* upper = band + i * kBandRow;
    Vec sum = state[i];
    for (Index k = order - i < kBandRow ? order - i - 1 : kBandRow - 1; k > 0; --k) {
      sum = mul_sub_from(upper[k], state[i + k], sum);
    }
    state[i] = sum * upper[0];
  }
}

inline void iterate_inverse(const Chain& chain, const Lanes& lanes, double* state, double* band) {
  normalise_halves(chain.size, reinterpret_cast<Spinor(*)[2]>(state));
  const auto solve = is_dressed(chain) ? solve_banded<true> : solve_banded<false>;
  solve(chain, lanes, reinterpret_cast<Vec*>(state), reinterpret_cast<Vec*>(band));
}

}  // namespace majofast::MAJOFAST_ISA
