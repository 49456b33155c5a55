// The Green's function between a wire's two ends, with any self-energies on them.
#pragma once

#include "model.hpp"

namespace majofast::general {

class Ends {
 public:
  Ends(const Model& model, const Checkpoint& checkpoint)
      : model_(model),
        space_(model, checkpoint),
        sigmas_(2 * model.block_doubles()),
        green_(4 * model.block_doubles()) {
    std::fill_n(sigmas_.data(), 2 * model.block_doubles(), 0.0);
  }

  // In the kernels' units. Entries that are never set are 0.
  void set_sigma(int lane, int end, int row, int column, Number value) {
    double* entry = sigmas_.data() + offset(lane, end, row, column);
    entry[0] = value.real(), entry[model_.kernels->width] = value.imag();
  }

  void solve(const Lanes& lanes) {
    model_.kernels->green_at_ends(model_.chain, lanes, *space_, sigmas_.data(), green_.data(),
                                  exponents_);
  }

  // A block of (H + Σ - z)⁻¹ is this, times 2^exponent.
  Matrix green(int lane, int to, int from) const {
    return Matrix(model_.chain.block, model_.chain.block, [&](int row, int column) {
      const double* entry = green_.data() + offset(lane, 2 * from + to, row, column);
      return Number(entry[0], entry[model_.kernels->width]);
    });
  }
  double exponent(int lane, int to, int from) const {
    return to == from ? 0 : exponents_[from][lane];
  }

  const Workspace& workspace() const { return *space_; }
  const double* sigmas() const { return sigmas_.data(); }

 private:
  Index offset(int lane, int number, int row, int column) const {
    const Index size = model_.chain.block;
    return ((number * size + row) * size + column) * 2 * model_.kernels->width + lane;
  }

  const Model& model_;
  ThreadSpace space_;
  Scratch sigmas_, green_;
  double exponents_[2][kMaxWidth] = {};
};

}  // namespace majofast::general
