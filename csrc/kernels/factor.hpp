// Aᵀ Z⁻¹ A = Lᵀ P L, as the orthogonal factorisation stores it. P holds the 2 × 2 pivots. The
// hopping is -1, so block row j of L is [1, U, W] with Z_j+1 W = P⁻¹, and seven numbers a site are
// enough.
//
// The last site's weights can be as large as 1/level², so there they are stored as square roots.
#pragma once

#include "blocks.hpp"

namespace majofast::MAJOFAST_ISA {

struct FactorRow {
  Factored<Vec> w;
  Block<Vec> u;
};
static_assert(sizeof(FactorRow) == kFactorEntries * sizeof(Vec));

}  // namespace majofast::MAJOFAST_ISA
