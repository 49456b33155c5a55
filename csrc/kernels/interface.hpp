// What the solvers ask of the SIMD kernels. Only plain data crosses this boundary: a template or
// inline function compiled for AVX could otherwise become the copy that an older CPU runs.
//
// Kernels work in units of T = sqrt(t² + s²), in the frame where site j is rotated by
// exp(-i j θ σy), θ = atan(s/t). There the chiral block A is block tridiagonal, with hopping -1 and
//   D_j = onsite_j + Vz (cos_j σx + sin_j σz) + pairing_j iσy.
// If the bonds differ in T, each site's wave function is divided by the w_j that makes them all -1
// again. D_j and the energy then carry that site's scale, w_j².
// A SIMD lane holds any wire at any field and energy. Its result never depends on the other lanes.
#pragma once

#include <cstddef>

namespace majofast {

using Index = std::ptrdiff_t;

constexpr int kMaxWidth = 8;
constexpr int kGroup = 3;  // the most vectors of one count; they take turns to hide their divisions
constexpr int kMaxBatch = kGroup * kMaxWidth;
constexpr int kMaxPasses = 400;
constexpr int kBlockSites = 64;

// Scratch memory, in numbers per lane.
constexpr int kFactorEntries = 7;  // per site, see factor.hpp
constexpr int kVectorEntries = 4;  // per site: two spinors
constexpr int kBandEntries = 36;   // per site, see banded.hpp
constexpr int kFrameEntries = 64;  // per block of sites and per site of a block: local_density.hpp
constexpr int kMarkEntries = 258;  // per site and one more, at most: slopes.hpp

// What the wires of a call share.
struct Chain {
  const double* pairing;  // on each site, in the unit of `Lanes::pairing_weight`
  Index size;
  double largest_pairing;
  bool has_parent, has_scales, has_both_signs;  // the last, of the pairing
  Index lossy_begin, lossy_end;                 // the sites between the barriers
};

struct Angle {
  double cos = 1, sin = 0;
};

struct Bond {
  double size;  // T, in meV
  Angle turn;   // θ, which makes it (t, s) / T
};

struct LeadMaterial {
  Bond bond;
  double field;   // the factor on the Zeeman energy
  double weight;  // turns its self-energy from its own unit into that of the end site
};

// What follows from a point's t and s
struct Material {
  double unit;           // T
  const double* helix;   // for each site j, the field's strength times the cosine and sine of 2jθ
  const double* scales;  // for each site
  double drift;          // the most that a scale differs from 1, as a factor
  Angle last;            // the frame's rotation at the last site
  Bond closing;          // of a ring, as a multiple of the other bonds
  LeadMaterial leads[2];
  bool has_like_leads;
};

// What differs between lanes, in meV.
struct Lanes {
  const double* potential[kMaxBatch];
  const Material* material[kMaxBatch];
  const double *helix[kMaxBatch], *scales[kMaxBatch];  // the material's
  double per_mev[kMaxBatch];                           // 1 / T
  double onsite[kMaxBatch];                            // 2t - μ
  double zeeman[kMaxBatch];
  double pairing_weight[kMaxBatch];  // turns the chain's pairing into δ / T
  double pairing_scale[kMaxBatch], parent_gap[kMaxBatch];
  double left_mu[kMaxBatch], right_mu[kMaxBatch];  // NaN where there is no lead
  double energy[kMaxBatch];                        // not negative
};

// Of the levels against `Lanes::energy`.
struct Counts {
  double below[kMaxBatch];
  double mantissa[kMaxBatch], exponent[kMaxBatch];  // det(H - energy), up to a constant factor
  double growth[kMaxBatch];                         // the largest inverse pivot
};

// The ways to count; see inertia.hpp.
enum Precision { kDifferences, kValues, kDoubleDouble, kPrecisions };

// One vector of lanes in a Golub-Kahan-Lanczos run on the inverse of a triangular factor R.
struct LanczosRun {
  double* factor;
  const double* start;  // two entries a site, shared by the lanes, of unit norm
  double* vectors;
  int passes;
  double couplings[kMaxPasses][kMaxWidth];
  double ritz[kMaxWidth];      // lower bound on |R⁻¹|
  double residual[kMaxWidth];  // of the previous pass's Ritz pair, relative to its value
};

// Of the zero-energy transfer matrix around the ring and its second and third compounds: the trace,
// as mantissa · 2^exponent, and log₂ of the spectral radius.
struct Transfer {
  double mantissa[3][kMaxWidth], exponent[3][kMaxWidth], log_radius[3][kMaxWidth];
};

// The symmetric scattering matrix over (left, right) × (electron, hole) × spin: its upper triangle,
// row by row. A closed channel reflects with amplitude 1.
constexpr int kChannels = 8, kAmplitudes = kChannels * (kChannels + 1) / 2;
struct Amplitudes {
  double re[kAmplitudes][kMaxWidth], im[kAmplitudes][kMaxWidth];
};

// Functions of the energy that share their poles, on a panel from -1 to 1, as polynomials over one
// denominator. `values` is [kPanelNodes][real, imaginary][count], with `count` a multiple of
// kMaxWidth: first their samples at the Chebyshev nodes, and after the fit the numerators'
// Chebyshev coefficients.
constexpr int kPanelNodes = 32, kPoles = 11, kNumeratorTerms = kPanelNodes - kPoles - 2;
struct RationalFit {
  int count;
  double* values;
  double* scratch;  // (kPoles + 1) times the size of `values`
  double denominator[kPoles + 1][2];
  double misfit;  // the norm of the numerators' dropped terms
};

// g_ll, g_lr, g_rl and g_rr at +energy, and then at -energy.
constexpr int kConductances = 8;

struct Kernels {
  const char* name;
  int width;  // lanes of one vector

  // These take up to kGroup vectors of lanes, and all others one.
  void (*count[kPrecisions])(const Chain&, const Lanes&, int vectors, Counts&);

  // The sign of det A
  void (*parity)(const Chain&, const Lanes&, double* sign);
  // The first pass also factorises A = QR. A parent dresses A at the lanes' energy.
  void (*lanczos_pass)(const Chain&, const Lanes&, LanczosRun&);
  // One step of inverse iteration on `state`, which holds (v, u) as [sites][4][width].
  void (*iterate_inverse)(const Chain&, const Lanes&, double* state, double* band);
  void (*transfer)(const Chain&, const Lanes&, bool with_radii, Transfer&);

  // The right lead's, as [00, 01, 11][real, imaginary][width] in meV, and its open channels.
  void (*self_energy)(const Lanes&, double* entries, double* channels);
  void (*visibility)(const Chain&, const Lanes&, double* visibility);
  // `absorbs` says that the dissipation or the parent makes the wire's equation complex.
  void (*scatter)(const Chain&, const Lanes&, double dissipation, bool absorbs, Amplitudes&);
  // The same, with the conductances' derivatives by each site's potential, per meV. A lane's `rows`
  // get those at +energy and at -energy as [4][sites], unless they are null. `scratch` holds the
  // marks, and kConductances for each site.
  void (*scatter_with_slopes)(const Chain&, const Lanes&, double dissipation, bool absorbs,
                              Amplitudes&, double* scratch, double* const (*rows)[2]);
  // At +energy and at -energy, as [sites][2][width], per meV.
  void (*local_density)(const Chain&, const Lanes&, double dissipation, double* frames,
                        double* density);

  // `chebyshev` holds T_k at the nodes, as [k][node].
  void (*fit_rational)(const double* chebyshev, RationalFit&);
  // Σ weights[function][k] |numerator|² at kMaxWidth points, as [k][point].
  void (*sum_numerators)(const RationalFit&, const double (*weights)[kConductances],
                         const double* points, double (*sums)[kMaxWidth]);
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
