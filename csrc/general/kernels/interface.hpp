// What the general solvers ask of their SIMD kernels; see kernels/interface.hpp for the rules.
//
// H is block tridiagonal, with one block for each site along the wire. A block holds its electrons
// and then their holes, so each has the form [[h, Δ], [-Δ*, -h*]], or with +Δ* in a singlet model
// that leaves out the spin. Energies are in meV here, and in units of `Chain::unit` inside the
// kernels.
#pragma once

#include "kernels/interface.hpp"

namespace majofast::general {

// An array over (wires, points, sites, ...). Along an axis that it ignores, the stride is 0.
struct Table {
  const double* values;
  Index per_wire, per_point, per_site;
};

// A part of each block: real weight × real factor × complex entries. The weight is the same on
// all sites.
struct Term {
  bool is_pairing;  // which a field weakens, and a parent makes depend on the energy
  bool is_real;
  Table weights, factors, entries;
  const int* slots;  // of the entries
  int size;
};

struct Link {
  int slot, column;
};

// The entries of row i are links[starts[i]] up to links[starts[i + 1]].
struct Pattern {
  const int* starts;
  const Link* links;
};

// A sparse block for each site. Its entries are numbered slots.
struct Operator {
  const Term* terms;
  int term_count, slots;
  Pattern rows, columns;
  const int* slot_at;  // of each entry by rows, or -1
};

struct Chain {
  Index sites;
  int block;
  double unit;  // a power of two near the hopping
  Operator onsite;
  Operator hopping, inverse;  // H[j, j+1], and its inverse where it has a good one
  Table has_inverse;
  bool is_singlet;
  Table couplings;               // |δ| of each of a site's electrons to a parent
  Table electrons;               // how many of a site's are real; any others only fill the block
  Index lossy_begin, lossy_end;  // the sites between the barriers
};

struct Lanes {
  Index wire[kMaxWidth], point[kMaxWidth];
  double pairing[2][kMaxWidth];  // its factor, as real and imaginary part
  double energy[2][kMaxWidth];
  double dressing[2][kMaxWidth];  // a parent adds this, times |δ|, to the energy
  double dissipation;
  double most_growth[kMaxWidth];  // a count takes larger pivots in double-double precision
};

// A thread's memory, and a call to make now and then, which throws if the work must stop.
struct Workspace {
  double* memory;
  void (*pause)(const void* context);
  const void* context;
};

// A workspace holds so many blocks of complex lanes, and three real ones for each term.
// `local_density` needs more.
constexpr int kWorkBlocks = 25, kFrameBlocks = 2;

// What lies beyond an end is three blocks: the solutions that it allows on the end site, the term
// that it adds to that site's equation for each of them, and their ratio, the self-energy. Only the
// ratio can diverge, as it does at the Majorana of a superconducting lead.
constexpr int kBoundaryBlocks = 3;

struct Inertia {
  double negative[kMaxWidth];                       // eigenvalues of H - energy
  double mantissa[kMaxWidth], exponent[kMaxWidth];  // of its determinant
  double growth[kMaxWidth];  // the largest pivot, as far as it blurs the count
  Index repeated_sites;      // in double-double precision
};

// What else the way to one end has found
struct Sweep {
  double exponent[kMaxWidth];
  // About 1 over the distance from the energy to the nearest resonance, its width included. It
  // multiplies the rounding of the Green's function, and is NaN after an overflow.
  double trapped[kMaxWidth];
};

// The blocks below are [row][column][real, imaginary][width], in units of `Chain::unit`.
struct Kernels {
  int width;

  // In double precision up to `most_growth`, and wholly in double-double
  void (*count[2])(const Chain&, const Lanes&, const Workspace&, Inertia&);

  // `boundaries` are those of the first and the last site. `green` gets (H + Σ - z)⁻¹ as
  // [source's end][observed end]. Its blocks between different ends lack a factor 2^exponent.
  void (*green_at_ends)(const Chain&, const Lanes&, const Workspace&, const double* boundaries,
                        double* green, Sweep* sweeps);

  // (H + Σ - z)⁻¹ from one end to every site, as a block for each. `scratch` holds as many.
  void (*green_from_end)(const Chain&, const Lanes&, const Workspace&, const double* boundaries,
                         int end, double* scratch, double* green);

  // The diagonal of Re (rows weights)ᵀ τz columns on each site, summed over its electrons and over
  // its holes, as [2][sites][width]. `weights` is one block, and the others have one for each site.
  void (*weigh_charges)(const Chain&, const double* rows, const double* weights,
                        const double* columns, const Workspace&, double* slopes);

  // Of electrons and of holes, as [sites][2][width], per meV. `frames` holds one for each stretch
  // of sites and one for each site of a stretch.
  void (*local_density)(const Chain&, const Lanes&, const Workspace&, const double* boundaries,
                        Index stretch, double* frames, double* density);

  // Turns the rows [M, anything] into [T, Q†], where M = Q T Q† and T is upper triangular. A lane
  // that does not converge gets NaN on the diagonal.
  void (*schur)(int size, double* rows);
};

}  // namespace majofast::general

namespace majofast::baseline {
extern const general::Kernels general_kernels;
}
namespace majofast::avx2 {
extern const general::Kernels general_kernels;
}
namespace majofast::avx512 {
extern const general::Kernels general_kernels;
}
