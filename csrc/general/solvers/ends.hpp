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

  Matrix sigma(int lane, int end) const { return read(sigmas_, lane, end); }

  void solve(const Lanes& lanes) {
    model_.kernels->green_at_ends(model_.chain, lanes, *space_, sigmas_.data(), green_.data(),
                                  sweeps_);
  }

  // A block of (H + Σ - z)⁻¹ is this, times 2^exponent.
  Matrix green(int lane, int to, int from) const { return read(green_, lane, 2 * from + to); }
  double exponent(int lane, int to, int from) const {
    return to == from ? 0 : sweeps_[from].exponent[lane];
  }
  double trapped(int lane, int from) const { return sweeps_[from].trapped[lane]; }

  const Workspace& workspace() const { return *space_; }
  const double* sigmas() const { return sigmas_.data(); }

 private:
  Index offset(int lane, int number, int row, int column) const {
    const Index size = model_.chain.block;
    return ((number * size + row) * size + column) * 2 * model_.kernels->width + lane;
  }

  Matrix read(const Scratch& blocks, int lane, int number) const {
    return Matrix(model_.chain.block, model_.chain.block, [&](int row, int column) {
      const double* entry = blocks.data() + offset(lane, number, row, column);
      return Number(entry[0], entry[model_.kernels->width]);
    });
  }

  const Model& model_;
  ThreadSpace space_;
  Scratch sigmas_, green_;
  Sweep sweeps_[2] = {};
};

}  // namespace majofast::general
