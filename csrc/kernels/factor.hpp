// AᵀA - shift² = Lᵀ P L, as both factorisations store it. P holds the 2 × 2 pivots. The hopping is
// -1, so block row j of L is [1, U, W] with W = P⁻¹, and seven numbers a site are enough.
//
// The last site's weights can be as large as 1/level², so there they are stored as square roots.
// Each vector of lanes has its own array, to keep a solve inside L2.
#pragma once

#include "blocks.hpp"

namespace majofast::MAJOFAST_ISA {

// Vectors of one call. Cholesky steps take turns between them, to hide their division.
constexpr int kGroup = 2;
constexpr int kBatch = kGroup * kWidth;
static_assert(kBatch <= kMaxBatch && kWidth <= kMaxWidth);

struct FactorRow {
  Factored<Vec> w;
  Block<Vec> u;
};
static_assert(sizeof(FactorRow) == kFactorEntries * sizeof(Vec));

MAJOFAST_INLINE FactorRow& factor_row(double* factor, Index sites, int vector, Index site) {
  return reinterpret_cast<FactorRow*>(factor)[vector * sites + site];
}

}  // namespace majofast::MAJOFAST_ISA
