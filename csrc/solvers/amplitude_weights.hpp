// The conductances as sums over any engine's scattering amplitudes.
#pragma once

#include <array>
#include <vector>

#include "kernels/interface.hpp"

namespace majofast {

// Conductance k is δ_ij `channels` + Σ weights[amplitude][k] |amplitude|². The amplitudes come as a
// row: all real parts and then all imaginary parts, each padded with zeros to whole vectors.
struct AmplitudeWeights {
  AmplitudeWeights(int amplitudes, int electron_channels)
      : weights((amplitudes + kMaxWidth - 1) / kMaxWidth * kMaxWidth),
        channels(electron_channels) {}

  int count() const { return static_cast<int>(weights.size()); }
  double constant(int k) const { return k / 2 % 2 == k % 2 ? channels : 0; }

  std::array<double, kConductances> operator()(const double* row) const {
    std::array<double, kConductances> sums;
    for (int k = 0; k < kConductances; ++k) sums[k] = constant(k);
    for (int i = 0; i < count(); ++i) {
      const double size = row[i] * row[i] + row[count() + i] * row[count() + i];
      for (int k = 0; k < kConductances; ++k) sums[k] += weights[i][k] * size;
    }
    return sums;
  }

  std::vector<std::array<double, kConductances>> weights;
  double channels;  // at one end, open or closed
};

}  // namespace majofast
