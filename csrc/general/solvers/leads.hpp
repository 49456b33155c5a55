// A normal lead's retarded self-energy, from its modes ψ_j = λ^j ψ.
//
// Decaying modes enter only through the space that they span, so they may merge, and the hopping
// may be singular. Travelling modes of one wave number are taken from the Hermitian H(k), and told
// apart by their velocity. At a band edge one of them stands still, and serves both directions.
#pragma once

#include <span>

#include "matrix.hpp"

namespace majofast::general {

// What a lead adds to the orbitals of the site next to it.
struct Contact {
  Matrix sigma;
  Matrix coupling;  // the Hermitian root of Γ = i (Σ - Σ†)
  // The outgoing modes as rows: on that site and on the lead's next, and the bond between the two
  Matrix inner, outer, bond;
  int channels = 0;
  bool is_valid = false;  // the modes have the right number, directions and currents
};

class LeadModes {
 public:
  // `hopping` is H[j, j+1], with entries of order 1. `pole` may be any point that is no λ: the
  // pencil (A, B) is solved as (A - pole B)⁻¹ B, where λ = ∞ is harmless.
  LeadModes(Matrix onsite, Matrix hopping, Number energy, Number pole, Schur pencil);

  // `end` is 0 for a lead on the left, and 1 for one on the right.
  Contact contact(int end) const;

 private:
  struct Wave {
    Number step;  // λ
    double velocity;
    Matrix amplitudes;
  };

  void classify(std::span<int> modes, double blur);
  double add_waves(Number step, int count, double spread, double blur);

  Matrix onsite_, hopping_;  // less the energy's real part
  double broadening_;
  Number pole_;
  Schur schur_;
  std::vector<char> decays_[2];  // into the lead on each side
  std::vector<Wave> waves_;      // by ascending velocity
};

struct LeadAtEnergy {
  Matrix onsite, hopping;
  Number energy;
};

// Of several leads of one size. Modes that fail their checks with one pole are solved again with
// the next.
class CheckedModes {
 public:
  CheckedModes(const Kernels& kernels, std::vector<LeadAtEnergy> leads);

  Contact contact(Index lead, int end) const;

 private:
  std::vector<LeadModes> solved(std::span<const LeadAtEnergy> leads, Number pole) const;

  const Kernels& kernels_;
  std::vector<LeadAtEnergy> leads_;
  std::vector<LeadModes> modes_;
};

}  // namespace majofast::general
