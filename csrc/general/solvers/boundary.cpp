#include "boundary.hpp"

#include "leads.hpp"

namespace majofast::general {
namespace {

// A normal lead holds only electrons, so its holes need the opposite energy too.
bool needs_opposite(const Lead& lead, const Job& job) { return !lead.is_paired && job.energy != 0; }

CheckedModes modes_of(const Model& model, const Lead& lead, std::span<const Job> jobs) {
  std::vector<LeadAtEnergy> wanted;
  const int m = lead.size;
  for (const Job& job : jobs) {
    const auto* blocks =
        reinterpret_cast<const Number*>(lead.blocks.values + job.point * lead.blocks.per_point);
    const auto block = [&](int number) {
      return Matrix(
          m, m, [&](int r, int c) { return blocks[(number * m + r) * m + c] / model.chain.unit; });
    };
    const Number energy = Number(job.energy, job.broadening) / model.chain.unit;
    wanted.push_back({block(0), block(1), energy});
    if (needs_opposite(lead, job)) wanted.push_back({block(0), block(1), -std::conj(energy)});
  }
  return {*model.kernels, std::move(wanted)};
}

// A hole's contact is an electron's at minus the energy, conjugated.
void add_normal(Boundary& boundary, const Contact& electrons, const Contact& opposite) {
  const int half = boundary.sigma.rows() / 2, m = electrons.sigma.rows();
  for (int r = 0; r < m; ++r) {
    for (int c = 0; c < m; ++c) {
      boundary.sigma[r][c] = electrons.sigma[r][c];
      boundary.coupling[r][c] = electrons.coupling[r][c];
      boundary.sigma[half + r][half + c] = -std::conj(opposite.sigma[r][c]);
      boundary.coupling[half + r][half + c] = std::conj(opposite.coupling[r][c]);
    }
  }
  boundary.terms = boundary.sigma;
  boundary.channels[0] = electrons.channels, boundary.channels[1] = opposite.channels;
}

void add_paired(Boundary& boundary, const Contact& contact) {
  const int half = boundary.sigma.rows() / 2, m = contact.sigma.rows() / 2;
  const Matrix terms = contact.bond * contact.outer.transposed();
  const auto place = [&](int i) { return i < m ? i : half + i - m; };
  for (int r = 0; r < 2 * m; ++r) {
    for (int c = 0; c < 2 * m; ++c) {
      boundary.solutions[place(r)][place(c)] = contact.inner[c][r];
      boundary.terms[place(r)][place(c)] = terms[r][c];
      boundary.sigma[place(r)][place(c)] = contact.sigma[r][c];
      boundary.coupling[place(r)][place(c)] = contact.coupling[r][c];
    }
  }
  boundary.channels[0] = contact.channels;
}

}  // namespace

std::vector<Boundaries> boundaries_at(const Model& model, std::span<const Job> jobs) {
  const Boundary wall(model.chain.block);
  std::vector<Boundaries> result(jobs.size(), {wall, wall});
  std::optional<CheckedModes> modes;
  for (int end = 0; end < 2; ++end) {
    if (!model.leads[end]) continue;
    const Lead& lead = *model.leads[end];
    if (!modes || lead.blocks.values != model.leads[0]->blocks.values)
      modes.emplace(modes_of(model, lead, jobs));
    for (Index k = 0, solved = 0; k < std::ssize(jobs); ++k) {
      const Contact own = modes->contact(solved++, end);
      const Contact opposite = needs_opposite(lead, jobs[k]) ? modes->contact(solved++, end) : own;
      Boundary& boundary = result[k][end];
      boundary.is_valid = own.is_valid && opposite.is_valid;
      if (!boundary.is_valid) continue;
      lead.is_paired ? add_paired(boundary, own) : add_normal(boundary, own, opposite);
    }
  }
  return result;
}

}  // namespace majofast::general
