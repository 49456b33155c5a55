// What lies beyond the two ends of a wire at one energy, for electrons and holes.
#pragma once

#include <array>

#include "model.hpp"

namespace majofast::general {

// Blocks of the end site, in the kernels' units. kernels/interface.hpp explains the first three.
struct Boundary {
  // A wall
  explicit Boundary(int block)
      : solutions(Matrix::identity(block)), terms(block, block), sigma(terms), coupling(terms) {}

  Matrix solutions, terms, sigma;
  Matrix coupling;  // the Hermitian root of Γ = i (Σ - Σ†)
  int channels[2] =
      {};  // open ones, of electrons and of holes. A superconductor's all count first.
  bool is_valid = true;

  bool is_open() const { return channels[0] + channels[1] > 0; }
};

using Boundaries = std::array<Boundary, 2>;

std::vector<Boundaries> boundaries_at(const Model& model, std::span<const Job> jobs);

}  // namespace majofast::general
