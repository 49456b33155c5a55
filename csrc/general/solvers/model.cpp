#include "model.hpp"

#include <cmath>

namespace majofast::general {
namespace {

const double* row_of(const Table& table, const Job& job, Index site) {
  return table.values + job.wire * table.per_wire + job.point * table.per_point +
         site * table.per_site;
}

}  // namespace

void OperatorStorage::add(bool is_pairing, bool is_real, Table weights, Table factors,
                          Table entries, std::span<const int> places) {
  std::vector<int>& slots = slots_.emplace_back();
  for (const int place : places) {
    if (slot_at_[place] < 0) slot_at_[place] = slot_count_++;
    slots.push_back(slot_at_[place]);
  }
  terms_.push_back({is_pairing, is_real, weights, factors, entries, slots.data(),
                    static_cast<int>(slots.size())});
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
  return {terms_.data(),  static_cast<int>(terms_.size()), slot_count_, patterns[0], patterns[1],
          slot_at_.data()};
}

Coefficients Model::coefficients(const Job& job, double dissipation) const {
  const Point& point = points[job.point];
  Coefficients result = {point.pairing_scale, 0};
  const double gap = point.parent_gap;
  if (gap == 0) {
    result.dressing = {0, 1};
  } else if (std::isfinite(gap)) {
    // Two roots pick the side of the cut just above the real axis. At the gap itself the results
    // have a finite limit, so the energy counts as one rounding below it.
    const Number z = {job.energy, dissipation + job.broadening};
    const auto off_edge = [&](double distance) {
      return distance == 0 && z.imag() == 0 ? 2e-16 * gap : distance;
    };
    const Number root = std::sqrt(Number(off_edge(gap - job.energy), -z.imag())) *
                        std::sqrt(Number(off_edge(gap + job.energy), z.imag()));
    result.pairing = gap / root, result.dressing = z / root;
  }
  return result;
}

Lanes Model::lanes(std::span<const Job> jobs, double dissipation) const {
  Lanes result;
  result.dissipation = dissipation;
  for (int lane = 0; lane < kernels->width; ++lane) {
    const Job& job = jobs[std::min<Index>(lane, std::ssize(jobs) - 1)];
    const Coefficients factors = coefficients(job, dissipation);
    result.wire[lane] = job.wire, result.point[lane] = job.point;
    result.energy[0][lane] = job.energy, result.energy[1][lane] = job.broadening;
    result.pairing[0][lane] = factors.pairing.real();
    result.pairing[1][lane] = factors.pairing.imag();
    result.dressing[0][lane] = factors.dressing.real();
    result.dressing[1][lane] = factors.dressing.imag();
  }
  return result;
}

Matrix Model::block(const Operator& source, const Job& job, const Coefficients& factors,
                    Index site) const {
  const auto row = [&](const Table& table) { return row_of(table, job, site); };
  std::vector<Number> slots(source.slots);
  for (const Term& term : std::span(source.terms, source.term_count)) {
    const Number weight = *row(term.weights) * (term.is_pairing ? factors.pairing : 1.0);
    const Number factor = *row(term.factors) / chain.unit * weight;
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

Number Model::energy(const Job& job, const Coefficients& factors, double dissipation, Index site,
                     int orbital) const {
  const bool is_lossy = chain.lossy_begin <= site && site < chain.lossy_end;
  const Number bare = {job.energy, job.broadening + (is_lossy ? dissipation : 0)};
  const double coupling = row_of(chain.couplings, job, site)[orbital % (chain.block / 2)];
  return (bare + coupling * factors.dressing) / chain.unit;
}

ThreadSpace::ThreadSpace(const Model& model, const Checkpoint& checkpoint)
    : memory_(kWorkBlocks * model.block_doubles() +
              3 * model.kernels->width *
                  (model.chain.onsite.term_count + model.chain.hopping.term_count +
                   model.chain.inverse.term_count)),
      workspace_{memory_.data(),
                 [](const void* context) { (*static_cast<const Checkpoint*>(context))(); },
                 &checkpoint} {}

}  // namespace majofast::general
