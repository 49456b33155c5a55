// The Green's function between a wire's two ends, for a vector of lanes.
#pragma once

#include <utility>

#include "boundary.hpp"

namespace majofast::general {

class Ends {
 public:
  Ends(const Model& model, const Checkpoint& checkpoint)
      : model_(model),
        space_(model, checkpoint),
        blocks_(2 * kBoundaryBlocks * model.block_doubles()),
        green_(4 * model.block_doubles()) {
    const Boundary wall(model.chain.block);
    const auto walls = std::make_shared<const Boundaries>(Boundaries{wall, wall});
    for (int lane = 0; lane < model.kernels->width; ++lane) set_boundaries(lane, walls);
  }

  void set_boundaries(int lane, std::shared_ptr<const Boundaries> ends) {
    for (int end = 0; end < 2; ++end) {
      const Boundary& own = (*ends)[end];
      int number = end * kBoundaryBlocks;
      for (const Matrix* block : {&own.solutions, &own.terms, &own.sigma})
        write(*block, lane, number++);
    }
    boundaries_[lane] = std::move(ends);
  }

  // Puts the model's leads on the jobs' lanes.
  void attach_leads(std::span<const Job> jobs) {
    if (!model_.leads[0] && !model_.leads[1]) return;
    // Wires that differ only in their potential share their leads.
    std::vector<Job> fresh;
    bool is_fresh[kMaxWidth];
    for (int lane = 0; lane < std::ssize(jobs); ++lane) {
      const Job &job = jobs[lane], before = std::exchange(latest_job_, job);
      is_fresh[lane] = job.point != before.point || job.energy != before.energy ||
                       job.broadening != before.broadening;
      if (is_fresh[lane]) fresh.push_back(job);
    }
    std::vector<Boundaries> solved = boundaries_at(model_, fresh);
    for (int lane = 0, next = 0; lane < std::ssize(jobs); ++lane) {
      if (is_fresh[lane]) latest_ = std::make_shared<const Boundaries>(std::move(solved[next++]));
      if (boundaries_[lane] != latest_) set_boundaries(lane, latest_);
    }
  }

  const Boundaries& boundaries(int lane) const { return *boundaries_[lane]; }
  bool has_valid_leads(int lane) const {
    return boundaries(lane)[0].is_valid && boundaries(lane)[1].is_valid;
  }

  void solve(const Lanes& lanes) {
    model_.kernels->green_at_ends(model_.chain, lanes, *space_, blocks_.data(), green_.data(),
                                  sweeps_);
  }

  // A block of (H + Σ - z)⁻¹ is this, times 2^exponent.
  Matrix green(int lane, int to, int from) const {
    return Matrix(model_.chain.block, model_.chain.block, [&](int row, int column) {
      const double* entry = green_.data() + offset(lane, 2 * from + to, row, column);
      return Number(entry[0], entry[model_.kernels->width]);
    });
  }
  double exponent(int lane, int to, int from) const {
    return to == from ? 0 : sweeps_[from].exponent[lane];
  }
  double trapped(int lane, int from) const { return sweeps_[from].trapped[lane]; }

  const Workspace& workspace() const { return *space_; }
  // The boundaries, as the kernels take them
  const double* blocks() const { return blocks_.data(); }

 private:
  Index offset(int lane, int number, int row, int column) const {
    const Index size = model_.chain.block;
    return ((number * size + row) * size + column) * 2 * model_.kernels->width + lane;
  }

  void write(const Matrix& block, int lane, int number) {
    const int width = model_.kernels->width;
    double* entry = blocks_.data() + offset(lane, number, 0, 0);
    for (int i = 0; i < block.rows() * block.rows(); ++i, entry += 2 * width) {
      entry[0] = block[0][i].real(), entry[width] = block[0][i].imag();
    }
  }

  const Model& model_;
  ThreadSpace space_;
  Scratch blocks_, green_;
  Sweep sweeps_[2] = {};
  std::shared_ptr<const Boundaries> boundaries_[kMaxWidth], latest_;
  Job latest_job_ = {-1, -1};
};

}  // namespace majofast::general
