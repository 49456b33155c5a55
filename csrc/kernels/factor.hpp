// The banded upper triangular R with RᵀR = AᵀA - shift², as both factorisations store it.
//
// The hopping is -1, so with K = R[j,j]⁻ᵀ the second off-diagonal R[j,j+2] is K itself, and block
// row j is K⁻ᵀ [1, U, KᵀK]. Each vector of lanes has its own array, to keep a solve inside L2.
#pragma once

#include "blocks.hpp"

namespace majofast::MAJOFAST_ISA {

// Vectors that a factorisation works on at once. More hide more latency, but spill registers.
constexpr int kGroup = 4;
constexpr int kBatch = kGroup * kWidth;
static_assert(kBatch <= kMaxBatch && kWidth <= kMaxWidth);

struct FactorRow {
  Lower k;
  Block<Vec> u;
};
static_assert(sizeof(FactorRow) == kFactorEntries * sizeof(Vec));

MAJOFAST_INLINE FactorRow& factor_row(double* factor, Index sites, int vector, Index site) {
  return reinterpret_cast<FactorRow*>(factor)[vector * sites + site];
}

}  // namespace majofast::MAJOFAST_ISA
