#include "closed_wire.hpp"

#include <mutex>

#include "bisection.hpp"

namespace majofast {
namespace {

// A task is one block of a curve. Blocks never depend on the threads, so neither do the results.
constexpr Index kFieldsPerBlock = 128;

class LevelWorker {
 public:
  LevelWorker(const Kernels& kernels, const Wires& wires, const Checkpoint& checkpoint)
      : kernels_(kernels),
        checkpoint_(checkpoint),
        unit_(wires.unit()),
        chains_(wires),
        solver_(kernels, wires.sites, checkpoint) {
    for (Index j = 0; j < wires.sites; ++j)
      pairing_ = std::max(pairing_, std::abs(wires.pairing[j]));
  }

  Operations solve(Index wire, FieldGrid block, int levels, double* result) {
    const Chain& chain = chains_.load(wire);
    std::vector<double> zeeman(block.count), lowest(block.count);
    for (Index i = 0; i < block.count; ++i) zeeman[i] = block.zeeman[i] / unit_;
    const Accuracy accuracy(unit_, zeeman.back() + pairing_ / unit_);
    solver_.operations = {};
    solver_.solve(chain, accuracy, {zeeman.data(), block.pairing_scale, block.count},
                  lowest.data());

    std::vector<Bracket> brackets;
    for (Index i = 0; i < block.count; ++i) {
      const double from = lowest[i] > 0 ? lowest[i] : 0;
      for (int level = 1; level < levels; ++level) {
        // A guess at the level spacing, which the search widens as it needs.
        const double reach = level * 1.0 / static_cast<double>(chain.size);
        brackets.push_back({zeeman[i], block.pairing_scale[i], level, from, from + reach});
      }
    }
    bisect(kernels_, chain, accuracy, checkpoint_, brackets);

    auto bracket = brackets.begin();
    for (Index i = 0; i < block.count; ++i) {
      double level = lowest[i];
      *result++ = level * unit_;
      for (int k = 1; k < levels; ++k, ++bracket) {
        // Degenerate levels must still ascend. One below the floor is known only to be that small.
        level = std::max(level, bracket->upper > accuracy.precise_floor() ? bracket->middle() : 0);
        *result++ = level * unit_;
      }
    }
    return solver_.operations;
  }

 private:
  const Kernels& kernels_;
  const Checkpoint& checkpoint_;
  double unit_, pairing_ = 0;
  ChainBuffer chains_;
  LowestLevelSolver solver_;
};

}  // namespace

Operations lowest_levels(const Execution& execution, const Wires& wires, FieldGrid fields,
                         int levels, double* result) {
  const Index blocks = (fields.count + kFieldsPerBlock - 1) / kFieldsPerBlock;
  Operations total;
  std::mutex total_mutex;
  run_tasks(execution, wires.count * blocks, [&](const Checkpoint& checkpoint) -> Worker {
    return [&, worker = std::make_shared<LevelWorker>(execution.kernels, wires, checkpoint)](
               Index task) {
      const Index wire = task / blocks, first = task % blocks * kFieldsPerBlock;
      const FieldGrid block = {fields.zeeman + first, fields.pairing_scale + first,
                               std::min(kFieldsPerBlock, fields.count - first)};
      const Operations done =
          worker->solve(wire, block, levels, result + (wire * fields.count + first) * levels);
      const std::lock_guard lock(total_mutex);
      total.factorisations += done.factorisations;
      total.passes += done.passes;
      total.certificates += done.certificates;
      total.bisected += done.bisected;
    };
  });
  return total;
}

void fermion_parity(const Execution& execution, const Wires& wires, FieldGrid fields,
                    double* result) {
  const int batch = execution.kernels.width;
  const Index batches = (fields.count + batch - 1) / batch;
  run_tasks(execution, wires.count * batches, [&](const Checkpoint&) -> Worker {
    return [&, chains = std::make_shared<ChainBuffer>(wires),
            factors = std::make_shared<Scratch>(wires.sites * kFactorEntries * batch)](Index task) {
      const Index wire = task / batches, first = task % batches * batch;
      const int used = static_cast<int>(std::min<Index>(batch, fields.count - first));
      Lanes lanes;
      for (int lane = 0; lane < used; ++lane) {
        lanes.fill_from(lane, fields.zeeman[first + lane] / wires.unit(),
                        fields.pairing_scale[first + lane]);
      }
      double sign[kMaxBatch];
      execution.kernels.factor_orthogonal(chains->load(wire), lanes.fields(), sign,
                                          factors->data());
      std::copy_n(sign, used, result + wire * fields.count + first);
    };
  });
}

}  // namespace majofast
