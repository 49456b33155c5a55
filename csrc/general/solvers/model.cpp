#include "model.hpp"

#include <cmath>

namespace majofast::general {

void OperatorStorage::add(Coefficient coefficient, Table factors, Table entries,
                          std::span<const int> places) {
  std::vector<int>& slots = slots_.emplace_back();
  for (const int place : places) {
    if (slot_at_[place] < 0) slot_at_[place] = slot_count_++;
    slots.push_back(slot_at_[place]);
  }
  terms_.push_back({coefficient, factors, entries, slots.data(), static_cast<int>(slots.size())});
}

Operator OperatorStorage::finish() {
  Pattern patterns[2];
  for (int by_columns = 0; by_columns < 2; ++by_columns) {
    std::vector<Link>& links = links_[by_columns];
    starts_[by_columns] = {0};
    for (int line = 0; line < block_; ++line) {
      for (int k = 0; k < block_; ++k) {
        const int slot = slot_at_[by_columns ? k * block_ + line : line * block_ + k];
        if (slot >= 0) links.push_back({slot, k});
      }
      starts_[by_columns].push_back(static_cast<int>(links.size()));
    }
    patterns[by_columns] = {starts_[by_columns].data(), links.data()};
  }
  const bool is_uniform = std::ranges::none_of(
      terms_, [](const Term& term) { return term.factors.per_site || term.entries.per_site; });
  return {terms_.data(), static_cast<int>(terms_.size()), slot_count_, patterns[0], patterns[1],
          is_uniform};
}

Coefficients Model::coefficients(const Job& job, double dissipation) const {
  const Point& point = points[job.point];
  Coefficients result = {{1, point.zeeman, point.mu, point.pairing_scale}, 0};
  const double gap = point.parent_gap;
  if (gap == 0) {
    result.dressing = {0, 1};
  } else if (std::isfinite(gap)) {
    // Two roots pick the side of the cut just above the real axis. At the gap itself the results
    // have a finite limit, so the energy counts as one rounding below it.
    const double distance = job.energy == gap && dissipation == 0 ? 2e-16 * gap : gap - job.energy;
    const Number z = {job.energy, dissipation};
    const Number root = std::sqrt(Number(distance, -dissipation)) * std::sqrt(gap + z);
    result.values[kPairing] = gap / root, result.dressing = z / root;
  }
  return result;
}

Lanes Model::lanes(std::span<const Job> jobs, double dissipation) const {
  Lanes result;
  result.dissipation = dissipation;
  for (int lane = 0; lane < kernels->width; ++lane) {
    const Job& job = jobs[std::min<Index>(lane, std::ssize(jobs) - 1)];
    const Coefficients factors = coefficients(job, dissipation);
    result.wire[lane] = job.wire, result.point[lane] = job.point, result.energy[lane] = job.energy;
    for (int k = 0; k < kCoefficients; ++k) {
      result.coefficients[k][0][lane] = factors.values[k].real();
      result.coefficients[k][1][lane] = factors.values[k].imag();
    }
    result.dressing[0][lane] = factors.dressing.real();
    result.dressing[1][lane] = factors.dressing.imag();
  }
  return result;
}

Matrix Model::block(const Operator& source, const Job& job, const Coefficients& factors,
                    Index site) const {
  const auto row = [&](const Table& table) {
    return table.values + job.wire * table.per_wire + job.point * table.per_point +
           site * table.per_site;
  };
  std::vector<Number> slots(source.slots);
  for (const Term& term : std::span(source.terms, source.term_count)) {
    const Number factor = *row(term.factors) / chain.unit * factors.values[term.coefficient];
    const auto* entries = reinterpret_cast<const Number*>(row(term.entries));
    for (int i = 0; i < term.size; ++i) slots[term.slots[i]] += factor * entries[i];
  }
  Matrix result(chain.block, chain.block);
  for (int r = 0; r < chain.block; ++r) {
    for (int i = source.rows.starts[r]; i < source.rows.starts[r + 1]; ++i) {
      result[r][source.rows.links[i].column] = slots[source.rows.links[i].slot];
    }
  }
  return result;
}

ThreadSpace::ThreadSpace(const Model& model, const Checkpoint& checkpoint)
    : memory_(kWorkBlocks * model.block_doubles()),
      workspace_{memory_.data(),
                 [](const void* context) { (*static_cast<const Checkpoint*>(context))(); },
                 &checkpoint} {}

}  // namespace majofast::general
