// Each kernel's arithmetic rate beside this core's measured peak: `make peak`.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include "kernels/kernels.cpp"
#include "solvers/model.cpp"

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
    for (const Vec& chain : chains) opaque = chain[0] / 2;
  });
  return 2.0 * kSteps * kChains * kWidth / seconds;
}

int main() {
  constexpr Index kSites = 780;
  std::mt19937 generator;
  std::normal_distribution<double> disorder(0, 2);
  std::vector<double> potential(kSites);
  for (double& value : potential) value = disorder(generator);
  const std::vector<double> pairing(kSites, 0.2), start = start_vector(2 * kSites);
  const Point point = {1, 49.164, 1, INFINITY, 25, 25, 25.082, 2.5, 1, 0};
  const Wires wires({false, 0, 0}, {pairing, {}, {}}, potential.data(), 1, {&point, 1});
  const std::vector<Job> jobs(kMaxBatch, {0, &point, 0.01});
  const Lanes lanes = wires.lanes(jobs);
  const Chain& chain = wires.chain();
  const Scratch factor(kSites * kFactorEntries * kWidth), vectors(kSites * kVectorEntries * kWidth);
  static LanczosRun run = {factor.data(), start.data(), vectors.data(), 0, {}, {}, {}};
  static Counts counts;
  static Amplitudes amplitudes;
  static double out[kMaxWidth];

  const double peak = peak_flops();
  std::printf("peak: %.1f Gflop/s on %d lanes\n", peak / 1e9, kWidth);
  // `products` is counted from the source, per site and lane, without the re-basing of frames. A
  // product takes the same unit as a multiply-add, and so counts as two flops.
  const auto report = [&](const char* name, int products, int width, auto call) {
    const double each = best_seconds(call) / static_cast<double>(kSites * width);
    std::printf("%-24s %5.2f ns per site and lane, %3d products, %2.0f%% of peak\n", name,
                each * 1e9, products, 200 * products / each / peak);
  };
  report("inertia count", 35, kGroup * kWidth,
         [&] { kernels.count[kDifferences](chain, lanes, kGroup, counts); });
  report("QR alone", 52, kWidth, [&] { kernels.parity(chain, lanes, out); });
  report("QR and 8 Lanczos passes", 52 + 8 * 16, kWidth, [&] {
    for (run.passes = 0; run.passes < 8;) kernels.lanczos_pass(chain, lanes, run);
  });
  report("visibility", 22, kWidth, [&] { kernels.visibility(chain, lanes, out); });
  report("scattering", 104, kWidth, [&] { kernels.scatter(chain, lanes, 0, false, amplitudes); });
  report("scattering with loss", 264, kWidth,
         [&] { kernels.scatter(chain, lanes, 0.002, true, amplitudes); });
}
