// Each kernel's arithmetic rate beside this core's measured peak: `make peak`.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include "kernels/kernels.cpp"
#include "solvers/lowest_level.hpp"

using namespace majofast;
using namespace majofast::MAJOFAST_ISA;

template <class Call>
double best_seconds(Call call) {
  std::chrono::duration<double> best{1e9};
  for (int repeat = 0; repeat < 200; ++repeat) {
    const auto began = std::chrono::steady_clock::now();
    call();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - began);
  }
  return best.count();
}

// Twelve independent chains of multiply-adds keep both of a core's units busy.
double peak_flops() {
  constexpr int kSteps = 100000, kChains = 12;
  volatile double opaque = 0.5;
  const double seconds = best_seconds([&] {
    Vec chains[kChains], half = splat(opaque);
    for (Vec& chain : chains) chain = splat(opaque);
    for (int step = 0; step < kSteps; ++step) {
      MAJOFAST_UNROLL for (Vec& chain : chains) chain = mul_add(chain, half, half);
    }
    for (const Vec& chain : chains) opaque = largest(chain) / 2;
  });
  return 2.0 * kSteps * kChains * kWidth / seconds;
}

int main() {
  constexpr Index kSites = 780;
  std::mt19937 generator;
  std::normal_distribution<double> normal;
  std::vector<Site> sites(kSites);
  std::vector<double> start(2 * kSites), lead(6 * kMaxWidth, -0.5), out(32 * kMaxWidth);
  for (int j = 0; j < kSites; ++j) {
    sites[j] = {1.95 + 0.08 * normal(generator), 0.008, std::cos(0.2 * j), std::sin(0.2 * j)};
  }
  for (double& entry : start) entry = normal(generator) / std::sqrt(2.0 * kSites);
  const Chain chain = {sites.data(), kSites, 1, 0};
  const std::vector<double> zeeman(kBatch, 0.02), ones(kBatch, 1), zeros(kBatch, 0);
  const Fields fields = {zeeman.data(), ones.data()};
  const Scratch factor(kSites * kFactorEntries * kBatch), vectors(kSites * kVectorEntries * kWidth);
  static LanczosRun run = {kSites, factor.data(), start.data(), vectors.data(), 0, {}, {}, {}};
  const double* sigma = lead.data();
  const Scattering point = {fields, zeros.data(), sigma, sigma, sigma, sigma, kMaxWidth, 0, 0, 0};

  const double peak = peak_flops();
  std::printf("peak: %.1f Gflop/s on %d lanes\n", peak / 1e9, kWidth);
  // `flops` is counted from the source, per site and lane, without the re-basing of frames.
  const auto report = [&](const char* name, int flops, int lanes, auto call) {
    const double each = best_seconds(call) / static_cast<double>(kSites * lanes);
    std::printf("%-16s %5.2f ns per site and lane, %3d flops, %2.0f%% of peak\n", name, each * 1e9,
                flops, 100 * flops / each / peak);
  };
  report("inertia count", 67, kBatch, [&] { kernels.count(chain, fields, &zeros[0], &out[0]); });
  report("Cholesky", 67, kBatch,
         [&] { kernels.factor_shifted(chain, fields, &zeros[0], &out[0], factor.data()); });
  report("QR", 87, kWidth,
         [&] { kernels.factor_orthogonal(chain, fields, &out[0], factor.data()); });
  report("Lanczos pass", 27, 8 * kWidth, [&] {
    for (run.passes = 0; run.passes < 8;) kernels.lanczos_pass(run);
  });
  report("visibility", 73, kWidth,
         [&] { kernels.carry_zero_modes(chain, fields, sigma, sigma, kMaxWidth, &out[0]); });
  report("conductance", 203, kWidth, [&] { kernels.scatter(chain, point, &out[0]); });
}
