// The tight-binding wire in meV, and its translation into the kernels' units and frame.
#pragma once

#include <vector>

#include "kernels/interface.hpp"

namespace majofast {

// Wires that differ only in their on-site energies.
struct Wires {
  double hopping, spin_orbit;  // t and s
  const double* onsite;        // 2t - μ + V, [count][sites]
  const double* pairing;       // [sites]
  Index count, sites;

  double unit() const;  // T
};

// Fields in meV, and the factor, at most 1, by which each weakens the pairing.
struct FieldGrid {
  const double* zeeman;
  const double* pairing_scale;
  Index count;
};

// Holds one of the wires at a time as the kernels read it.
class ChainBuffer {
 public:
  explicit ChainBuffer(const Wires& wires);
  const Chain& load(Index wire);

 private:
  const Wires& wires_;
  std::vector<Site> sites_;
  Chain chain_;
  Index loaded_ = -1;
};

// The lanes of one kernel call. Unused lanes repeat the last one, so that they stay finite.
struct Lanes {
  double zeeman[kMaxBatch], pairing_scale[kMaxBatch], shift[kMaxBatch];

  void fill_from(int lane, double field, double scale, double energy = 0);
  Fields fields() const { return {zeeman, pairing_scale}; }
};

constexpr int kBands = 6;

// H of the first wire in LAPACK's upper symmetric band storage, [kBands][4 * sites].
void assemble_band(const Wires& wires, double zeeman, double* band);

}  // namespace majofast
