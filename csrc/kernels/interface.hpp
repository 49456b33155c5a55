// What the solvers ask of the SIMD kernels. Only plain data crosses this boundary: a template or
// inline function compiled for AVX could otherwise become the copy that an older CPU runs.
//
// Energies are in units of T = sqrt(t² + s²), in the frame where site j is rotated by
// exp(-i j θ σy), θ = atan(s/t). There the chiral block A is block tridiagonal, with hopping -1 and
//   D_j = onsite_j + Vz (cos_j σx + sin_j σz) + pairing_j iσy.
// One SIMD lane holds one field. Every `const double*` of lanes has `Kernels::batch` entries.
#pragma once

#include <cstddef>

namespace majofast {

using Index = std::ptrdiff_t;

constexpr int kMaxBatch = 16;
constexpr int kMaxWidth = 8;
constexpr int kMaxPasses = 400;
constexpr int kFactorEntries = 7;  // per site and lane, see factor.hpp
constexpr int kVectorEntries = 4;  // per site and lane: two Lanczos spinors

struct Site {
  double onsite, pairing, cos, sin;
};

struct Chain {
  const Site* sites;
  Index size;
  double last_cos, last_sin;  // the frame's rotation at the last site
};

struct Fields {
  const double* zeeman;
  const double* pairing_scale;
};

// One vector of lanes in a Golub-Kahan-Lanczos run on the inverse of a triangular factor R.
struct LanczosRun {
  Index sites;
  const double* factor;
  const double* start;  // two entries a site, shared by the lanes, of unit norm
  double* vectors;
  int passes;
  double couplings[kMaxPasses][kMaxWidth];
  double ritz[kMaxWidth];      // lower bound on |R⁻¹|
  double residual[kMaxWidth];  // of the previous pass's Ritz pair, relative to its value
};

// Points at which a lead's wave meets the wire. Self-energies are the entries 00, 01, 11 of the
// electron block as real and imaginary parts, each a run of `stride` numbers.
struct Scattering {
  Fields fields;
  const double* energy;
  const double* near_electron;  // lead at site 0, at +energy
  const double* near_hole;      // the same lead at -energy
  const double* far_electron;
  const double* far_hole;
  Index stride;
  double dissipation;
  Index lossy_begin, lossy_end;
};

struct Kernels {
  const char* name;
  int width;  // lanes of one vector
  int batch;  // lanes of one call: several vectors, to hide the latency of division

  // How many singular values of A lie below `shift`, in double and in double-double precision.
  void (*count)(const Chain&, Fields, const double* shift, double* below);
  void (*count_precisely)(const Chain&, Fields, const double* shift, double* below);
  // RᵀR = AᵀA - shift², valid in the lanes where `below` is 0.
  void (*factor_shifted)(const Chain&, Fields, const double* shift, double* below, double* factor);

  // The rest work on `width` lanes. The last two write runs of `stride` numbers.
  // A = QR, and the sign of det A.
  void (*factor_orthogonal)(const Chain&, Fields, double* sign, double* factor);
  void (*lanczos_pass)(LanczosRun&);
  // The last 4 × 4 factors of det(H + Σ_L† + Σ_R) and of det(H + Σ_L + Σ_R); the others cancel.
  void (*carry_zero_modes)(const Chain&, Fields, const double* left_self_energy,
                           const double* right_self_energy, Index stride, double* factors);
  // Conductances into the near and the far lead from the near one, at +energy and at -energy.
  void (*scatter)(const Chain&, const Scattering&, double* conductances);
};

namespace baseline {
extern const Kernels kernels;
}
namespace avx2 {
extern const Kernels kernels;
}
namespace avx512 {
extern const Kernels kernels;
}

}  // namespace majofast
