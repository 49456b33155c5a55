#include "leads.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

namespace majofast::general {
namespace {

// Rounding splits a band edge's double λ by the root of the precision.
constexpr double kUnitCircle = 1e-7;
constexpr double kRounding = 2e-14;  // of a band's energy
// The current that a closed channel may seem to carry, or a wave the wrong way.
constexpr double kStrayCurrent = 1e-5;
constexpr Number kPoles[] = {{-0.3183, 0.4142}, {0.5772, -0.2718}, {0.1414, 1.618}};

Matrix less_energy(Matrix onsite, Number energy) {
  for (int i = 0; i < onsite.rows(); ++i) onsite[i][i] -= energy;
  return onsite;
}

// On (ψ_j, ψ_j+1), A = [[0, 1], [-V†, -h]] and B = [[1, 0], [0, V]].
Matrix resolved_pencil(const Matrix& h, const Matrix& v, Number pole) {
  const int m = h.rows();
  Matrix shifted(2 * m, 2 * m), b(2 * m, 2 * m);
  for (int r = 0; r < m; ++r) {
    b[r][r] = shifted[r][m + r] = 1, shifted[r][r] = -pole;
    for (int c = 0; c < m; ++c) {
      b[m + r][m + c] = v[r][c];
      shifted[m + r][c] = -std::conj(v[c][r]);
      shifted[m + r][m + c] = -h[r][c] - pole * v[r][c];
    }
  }
  return solve(std::move(shifted), std::move(b));
}

template <class Key>
std::vector<int> ascending(int count, Key key) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, key);
  return order;
}

// Of a matrix that lacks one in rank. With complete pivoting the vanishing pivot comes last, and is
// never divided by, so it may be as small as it likes.
Matrix null_vector(Matrix a) {
  const int m = a.rows();
  std::vector<int> columns(m);
  std::iota(columns.begin(), columns.end(), 0);
  for (int k = 0; k + 1 < m; ++k) {
    int row = k, column = k;
    double largest = 0;
    for (int r = k; r < m; ++r) {
      for (int c = k; c < m; ++c) {
        if (square(a[r][c]) > largest) largest = square(a[r][c]), row = r, column = c;
      }
    }
    if (row != k) std::swap_ranges(a[k], a[k] + m, a[row]);
    for (int r = 0; r < m; ++r) std::swap(a[r][k], a[r][column]);
    std::swap(columns[k], columns[column]);
    const Number inverse = inverse_of(a[k][k]);
    for (int c = k + 1; c < m; ++c) a[k][c] *= inverse;
    for (int r = k + 1; r < m; ++r) {
      const Number ratio = a[r][k];
      if (ratio == 0.0) continue;
      for (int c = k + 1; c < m; ++c) a[r][c] -= ratio * a[k][c];
    }
  }
  Matrix vector(m, 1);
  vector[columns[m - 1]][0] = 1;
  double sum = 1;
  for (int k = m - 2; k >= 0; --k) {
    Number& entry = vector[columns[k]][0];
    for (int c = k + 1; c < m; ++c) entry -= a[k][c] * vector[columns[c]][0];
    sum += square(entry);
  }
  for (int r = 0; r < m; ++r) vector[r][0] /= std::sqrt(sum);
  return vector;
}

// Only so many eigenvalues of Γ may be more than rounding, and those must be positive.
std::optional<Matrix> root_of_width(const Matrix& sigma, int channels) {
  const int m = sigma.rows();
  if (channels == 0) return Matrix(m, m);
  const Eigenpairs width(Matrix(
      m, m, [&](int r, int c) { return Number(0, 1) * (sigma[r][c] - std::conj(sigma[c][r])); }));
  const auto order = ascending(m, [&](int i) { return -width.values[i]; });
  const double stray = kStrayCurrent * std::max(1.0, width.values[order[0]]);
  for (int k = 0; k < m; ++k) {
    const double value = width.values[order[k]];
    if (!(k < channels ? value > -stray : std::abs(value) < stray)) return {};
  }
  Matrix root(m, m);
  for (int k = 0; k < channels; ++k) {
    const int i = order[k];
    const double size = std::sqrt(std::max(width.values[i], 0.0));
    for (int r = 0; r < m; ++r) {
      const Number scaled = size * width.vectors[r][i];
      for (int c = 0; c < m; ++c) root[r][c] += scaled * std::conj(width.vectors[c][i]);
    }
  }
  return root;
}

}  // namespace

LeadModes::LeadModes(Matrix onsite, Matrix hopping, Number energy, Number pole, Schur pencil)
    : onsite_(less_energy(std::move(onsite), energy.real())),
      hopping_(std::move(hopping)),
      broadening_(energy.imag()),
      pole_(pole),
      schur_(std::move(pencil)) {
  const int size = 2 * onsite_.rows();
  decays_[0].resize(size), decays_[1].resize(size);
  std::vector<int> all(size);
  std::iota(all.begin(), all.end(), 0);
  classify(all, kUnitCircle);
  // A wave that could not be found leaves too few, which makes each contact invalid.
  if (std::ranges::any_of(waves_, [](const Wave& wave) { return std::isnan(wave.velocity); })) {
    waves_.clear();
  }
  std::ranges::sort(waves_, {}, &Wave::velocity);
}

// Sorts these eigenvalues into decaying modes and waves, taking λ to be known within `blur`.
void LeadModes::classify(std::span<int> modes, double blur) {
  const auto step = [&](int i) { return pole_ + inverse_of(schur_.triangle[i][i]); };
  const auto last = std::partition(modes.begin(), modes.end(), [&](int i) {
    const Number below = schur_.triangle[i][i], above = 1.0 + pole_ * below;  // λ = above / below
    decays_[0][i] = square(above) > (1 + 2 * blur) * square(below);
    decays_[1][i] = square(above) < (1 - 2 * blur) * square(below);
    return !decays_[0][i] && !decays_[1][i];
  });
  for (auto begin = modes.begin(); begin != last;) {
    auto end = begin + 1;
    double spread = 0;
    Number sum = 0;
    for (auto member = begin; member != end; ++member) {
      const Number own = step(*member);
      end =
          std::partition(end, last, [&](int i) { return square(step(i) - own) < 9 * blur * blur; });
      spread = std::max(spread, size_of(own - step(*begin))), sum += own;
    }
    const double sharper =
        add_waves(sum / size_of(sum), static_cast<int>(end - begin), spread, blur);
    if (sharper < blur) classify({begin, end}, sharper);
    begin = end;
  }
}

// `count` eigenvalues lie within `spread` of `step`. A band edge has two of them, but one wave.
// Around a small gap between two bands the λ are sharper than `blur`: then it adds none, and says
// how sharp.
double LeadModes::add_waves(Number step, int count, double spread, double blur) {
  const int m = onsite_.rows();
  const auto forward = [&](int r, int c) { return step * hopping_[r][c]; };
  const auto slope = [&](int r, int c) {  // dH/dk
    return Number(0, 1) * (forward(r, c) - std::conj(forward(c, r)));
  };
  Matrix bloch(
      m, m, [&](int r, int c) { return onsite_[r][c] + forward(r, c) + std::conj(forward(c, r)); });
  if (count == 1) {
    Matrix wave = null_vector(std::move(bloch));
    Number velocity = 0;
    for (int r = 0; r < m; ++r) {
      for (int c = 0; c < m; ++c) velocity += std::conj(wave[r][0]) * slope(r, c) * wave[c][0];
    }
    waves_.push_back({step, velocity.real(), std::move(wave)});
    return blur;
  }

  const Eigenpairs bands(std::move(bloch));
  const auto miss = [&](int band) { return std::abs(bands.values[band]); };
  if (std::isnan(std::accumulate(bands.values.begin(), bands.values.end(), 0.0))) return blur;
  const auto order = ascending(m, miss);
  const Matrix slopes(m, m, slope), pushed = slopes * bands.vectors;
  const auto reaches_zero = [&](int band) {
    double speed = 0;
    for (int r = 0; r < m; ++r) speed += size_of(pushed[r][band]);
    return miss(band) < 4 * (spread * (speed + 4 * spread) + miss(order[0])) + kRounding;
  };
  int found = 1;
  while (found < std::min(count, m) && reaches_zero(order[found])) ++found;
  const bool misses_edge = found < count && miss(order[0]) > kRounding;
  if (misses_edge && spread > 0 && spread < 3 * blur) return spread / 4;
  const Matrix space(m, found, [&](int r, int c) { return bands.vectors[r][order[c]]; });
  const Eigenpairs speeds(space.adjoint() * slopes * space);

  double gap = 0, slowest = 1;
  for (int a = 0; a < found; ++a) {
    slowest = std::min(slowest, std::abs(speeds.values[a]));
    for (int b = 0; b < a; ++b) {
      Number mixing = 0;
      for (int k = 0; k < found; ++k) {
        mixing += std::conj(speeds.vectors[k][a]) * bands.values[order[k]] * speeds.vectors[k][b];
      }
      if (speeds.values[a] * speeds.values[b] < 0) gap = std::max(gap, size_of(mixing));
    }
  }
  const double sharper = kUnitCircle * std::sqrt(gap) / slowest;
  if (gap > kRounding && sharper < blur / 2) return sharper;
  const Matrix waves = space * speeds.vectors;
  for (int k = 0; k < found; ++k) {
    waves_.push_back(
        {step, speeds.values[k], Matrix(m, 1, [&](int r, int) { return waves[r][k]; })});
  }
  return blur;
}

Contact LeadModes::contact(int end) const {
  const int m = onsite_.rows(), decaying = static_cast<int>(std::ranges::count(decays_[end], 1));
  // As many modes leave as a cell has orbitals, and all other waves come in. A flat band has none.
  const int leaving = m - decaying, waves = static_cast<int>(waves_.size());
  if (leaving < 0 || leaving > waves) return {};
  for (int k = 0; k < waves; ++k) {
    const double outwards = end ? waves_[waves - 1 - k].velocity : -waves_[k].velocity;
    if ((k < leaving ? -outwards : outwards) > kStrayCurrent) return {};
  }
  // Row k holds mode k on the lead's first site, or on the site before that.
  Matrix inner(m, m), outer(m, m);
  if (decaying > 0) {
    Schur sorted = schur_;
    sorted.move_first(decays_[end]);
    for (int k = 0; k < decaying; ++k) {
      for (int i = 0; i < m; ++i) {
        inner[k][i] = sorted.basis[(1 - end) * m + i][k],
        outer[k][i] = sorted.basis[end * m + i][k];
      }
    }
  }
  int channels = 0;
  for (int k = 0; k < leaving; ++k) {
    const Wave& wave = waves_[end ? waves_.size() - 1 - k : k];
    channels += std::abs(wave.velocity) > kUnitCircle;
    for (int i = 0; i < m; ++i) {
      inner[decaying + k][i] = wave.amplitudes[i][0];
      outer[decaying + k][i] = wave.amplitudes[i][0] * (end ? wave.step : std::conj(wave.step));
    }
  }
  Matrix outwards = end ? hopping_ : hopping_.adjoint();
  Matrix sigma = outwards * solve(inner, outer).transposed();
  // Off the real axis no current is conserved.
  auto coupling = root_of_width(sigma, broadening_ > 0 ? 0 : channels);
  if (!coupling) return {};
  return {std::move(sigma),
          std::move(*coupling),
          std::move(inner),
          std::move(outer),
          std::move(outwards),
          channels,
          true};
}

CheckedModes::CheckedModes(const Kernels& kernels, std::vector<LeadAtEnergy> leads)
    : kernels_(kernels), leads_(std::move(leads)), modes_(solved(leads_, kPoles[0])) {}

std::vector<LeadModes> CheckedModes::solved(std::span<const LeadAtEnergy> leads,
                                            Number pole) const {
  std::vector<Matrix> pencils;
  for (const auto& [onsite, hopping, energy] : leads) {
    pencils.push_back(resolved_pencil(less_energy(onsite, energy), hopping, pole));
  }
  std::vector<LeadModes> modes;
  modes.reserve(leads.size());
  for (Schur& form : schur_forms(kernels_, pencils)) {
    const auto& [onsite, hopping, energy] = leads[modes.size()];
    modes.emplace_back(onsite, hopping, energy, pole, std::move(form));
  }
  return modes;
}

Contact CheckedModes::contact(Index lead, int end) const {
  Contact found = modes_[lead].contact(end);
  for (const Number pole : std::span(kPoles).subspan(1)) {
    if (!found.is_valid) found = solved({&leads_[lead], 1}, pole)[0].contact(end);
  }
  return found;
}

}  // namespace majofast::general
