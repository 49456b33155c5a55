// A normal lead's retarded self-energy, from its modes ψ_j = λ^j ψ.
//
// Decaying modes enter only through the space that they span, so they may merge, and the hopping
// may be singular. Travelling modes of one wave number are taken from the Hermitian H(k), and told
// apart by their velocity. At a band edge one of them stands still, and serves both directions.
#pragma once

#include <span>

#include "matrix.hpp"

namespace majofast::general {

// What a lead adds to the electrons of the site next to it.
struct Contact {
  Matrix sigma;
  Matrix coupling;  // the Hermitian root of Γ = i (Σ - Σ†)
  int channels = 0;
};

class LeadModes {
 public:
  // `hopping` is H[j, j+1], with entries of order 1.
  LeadModes(Matrix onsite, Matrix hopping, double energy);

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

  Matrix onsite_, hopping_;  // less the energy
  Schur schur_;
  std::vector<char> decays_[2];  // into the lead on each side
  std::vector<Wave> waves_;      // by ascending velocity
};

}  // namespace majofast::general
