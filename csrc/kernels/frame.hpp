// Solutions carried along the wire as four columns of (ψ_j, ψ_j+1).
//
// The Green's-function recursion would form ψ_j+1 ψ_j⁻¹, which grows exponentially once the part
// behind holds a Majorana. Only the columns' span matters, so they are re-based now and then.
#pragma once

#include "blocks.hpp"

namespace majofast::MAJOFAST_ISA {

// Takes rows given in the laboratory's spin frame to the frame of the last site.
template <class Number>
MAJOFAST_INLINE void turn_to_last_site(const Chain& chain, Number* rows, int count) {
  const Vec cos = splat(chain.last_cos), sin = splat(chain.last_sin);
  for (int row = 0; row < count; row += 2) {
    const Number up = rows[row], down = rows[row + 1];
    rows[row] = cos * up + sin * down;
    rows[row + 1] = cos * down + -(sin * up);
  }
}

constexpr int kLongestStretch = 32;

// The first site of the stretch that ends before `end` and over which the columns grow by no more
// than about e⁴. `spread` bounds what the lanes add to a site's energy; a site with |D| = 2 + y
// multiplies a solution by at most exp(sqrt(y)).
inline Index stretch_begin(const Chain& chain, Index end, double spread) {
  double growth = 0;
  Index begin = end;
  do {
    const Site& site = chain.sites[--begin];
    const double excess = __builtin_fabs(site.onsite) + __builtin_fabs(site.pairing) + spread - 2;
    growth += static_cast<double>(__builtin_sqrtf(static_cast<float>(excess > 0 ? excess : 0)));
  } while (begin > 0 && end - begin < kLongestStretch && growth < 4);
  return begin;
}

}  // namespace majofast::MAJOFAST_ISA
