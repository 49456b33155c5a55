// The smallest Lyapunov exponent, from the factors λ by which solutions change around the ring.
//
// With ψ = a on the first site, λ b on the last, and C the closing bond, the ends see the sources
// s = (Σ a - C† b, λ (Σ b - C a)), and (a, λ b) = G s. Here Σ = -i keeps G finite at a Majorana.
// That is an eigenvalue problem in λ, which is scaled by the size of G from end to end.
#include <cmath>
#include <numbers>
#include <tuple>

#include "ends.hpp"
#include "solvers.hpp"

namespace majofast::general {
namespace {

constexpr Number kSigma = {0, -1}, kPole = {-0.3183, 0.4142};

// Its eigenvalues are 1 / (λ / scale - kPole). With it comes the scale's logarithm.
std::pair<Matrix, double> resolved_pencil(const Ends& ends, int lane, const Matrix& closing) {
  const int n = closing.rows();
  const Matrix left(n, 2 * n, [&](int r, int c) {
    return c < n ? kSigma * static_cast<double>(r == c) : -std::conj(closing[c - n][r]);
  });
  const Matrix right(n, 2 * n, [&](int r, int c) {
    return c < n ? -closing[r][c] : kSigma * static_cast<double>(r == c - n);
  });
  const Matrix ll = ends.green(lane, 0, 0) * left, lr = ends.green(lane, 0, 1) * right;
  const Matrix rl = ends.green(lane, 1, 0) * left, rr = ends.green(lane, 1, 1) * right;
  double largest = 1e-300;
  for (int i = 0; i < 2 * n * n; ++i) largest = std::max(largest, size_of(rl[0][i]));
  const double exponent = ends.exponent(lane, 1, 0);
  const double round_trip = largest * std::exp2(exponent + ends.exponent(lane, 0, 1));

  const Matrix b(2 * n, 2 * n, [&](int r, int c) {
    return r < n ? round_trip * lr[r][c] : static_cast<double>(r == c) - rr[r - n][c];
  });
  const Matrix shifted(2 * n, 2 * n, [&](int r, int c) {
    const Number a = r < n ? static_cast<double>(r == c) - ll[r][c] : rl[r - n][c] / largest;
    return a - kPole * b[r][c];
  });
  return {solve(shifted, b), std::log(largest) + exponent * std::numbers::ln2};
}

// |λ| / scale of the solution that decays most slowly
double slowest_factor(const Schur& schur) {
  const int n = schur.triangle.rows() / 2;
  std::vector<double> sizes;
  for (int i = 0; i < 2 * n; ++i) {
    const Number value = schur.triangle[i][i];
    const double size = size_of(1.0 + kPole * value) / size_of(value);
    if (std::isnan(size)) return size;
    sizes.push_back(size);
  }
  std::ranges::sort(sizes);
  return sizes[n - 1];
}

}  // namespace

void slowest_decay(const Execution& execution, const Model& model, double* result) {
  const Chain& chain = model.chain;
  const int width = model.kernels->width;
  for_each_run(execution, model, kZeroEnergy, width, [&](const Checkpoint& checkpoint) {
    Ends absorbing(model, checkpoint);
    Boundary sink(chain.block);
    for (int i = 0; i < chain.block; ++i) sink.terms[i][i] = sink.sigma[i][i] = kSigma;
    const auto sinks = std::make_shared<const Boundaries>(Boundaries{sink, sink});
    for (int lane = 0; lane < width; ++lane) absorbing.set_boundaries(lane, sinks);
    return [&, ends = std::move(absorbing)](std::span<const Job> jobs, Index first) mutable {
      Lanes lanes = model.lanes(jobs);
      std::ranges::fill(lanes.dressing[1], 0.0);  // a normal parent counts as none
      ends.solve(lanes);
      std::vector<Matrix> pencils(jobs.size());
      double log_scales[kMaxWidth];
      for (int lane = 0; lane < std::ssize(jobs); ++lane) {
        const Job& job = jobs[lane];
        const Matrix closing =
            model.block(chain.hopping, job, model.coefficients(job), chain.sites - 1);
        std::tie(pencils[lane], log_scales[lane]) = resolved_pencil(ends, lane, closing);
      }
      for (int lane = 0; const Schur& form : schur_forms(*model.kernels, pencils)) {
        const double logarithm = std::log(slowest_factor(form)) + log_scales[lane];
        result[first + lane++] = -logarithm / static_cast<double>(chain.sites);
      }
    };
  });
}

}  // namespace majofast::general
