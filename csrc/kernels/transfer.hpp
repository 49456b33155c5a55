// The zero-energy transfer matrix M of v, once around the wire closed to a ring.
//
// A product of matrices keeps only its largest eigenvalue. So the second compound, which holds the
// products of two, is multiplied up on its own. The third is similar to u's transfer matrix.
#pragma once

#include "zero_energy.hpp"

namespace majofast::MAJOFAST_ISA {

// entries · 2^exponent
template <int kOrder>
struct ScaledMatrix {
  Vec entries[kOrder][kOrder] = {};
  Vec exponent = {};

  static ScaledMatrix identity() {
    ScaledMatrix one;
    for (int k = 0; k < kOrder; ++k) one.entries[k][k] = splat(1);
    return one;
  }

  ScaledMatrix operator*(const ScaledMatrix& right) const {
    ScaledMatrix product;
    Vec size = {};
    for (int i = 0; i < kOrder; ++i) {
      MAJOFAST_UNROLL for (int j = 0; j < kOrder; ++j) {
        Vec sum = {};
        MAJOFAST_UNROLL for (int k = 0; k < kOrder; ++k) {
          sum = mul_add(entries[i][k], right.entries[k][j], sum);
        }
        size = max(size, abs(product.entries[i][j] = sum));
      }
    }
    const Mask excess = exponent_of(size);
    for (auto& row : product.entries) {
      for (Vec& entry : row) entry *= inverse_power(excess);
    }
    product.exponent = exponent + right.exponent + as_numbers(excess);
    return product;
  }

  Vec trace() const {
    Vec sum = {};
    for (int k = 0; k < kOrder; ++k) sum += entries[k][k];
    return sum;
  }

  // Gelfand's formula, by repeated squaring
  Vec log_radius() const {
    constexpr int kSquarings = 40;
    ScaledMatrix power = *this;
    for (int k = 0; k < kSquarings; ++k) power = power * power;
    return power.exponent / static_cast<double>(1LL << kSquarings);
  }
};

inline ScaledMatrix<4> sector(const ZeroModes& columns, int first_row) {
  ScaledMatrix<4> matrix;
  for (int row = 0; row < 4; ++row) {
    for (int c = 0; c < 4; ++c)
      matrix.entries[row][c] = columns[c][first_row + row / 2 * 4 + row % 2];
  }
  return matrix;
}

inline ScaledMatrix<6> second_compound(const ScaledMatrix<4>& matrix) {
  constexpr int kPairs[6][2] = {{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 3}, {2, 3}};
  const auto& m = matrix.entries;
  ScaledMatrix<6> minors;
  for (int row = 0; row < 6; ++row) {
    for (int c = 0; c < 6; ++c) {
      const auto [i, j] = kPairs[row];
      const auto [k, l] = kPairs[c];
      minors.entries[row][c] = mul_sub_from(m[i][l], m[j][k], m[i][k] * m[j][l]);
    }
  }
  return minors;
}

struct Compounds {
  ZeroModes stretch;  // the transfer matrices of v and u since the last product
  ScaledMatrix<4> first = ScaledMatrix<4>::identity(), third = first;
  ScaledMatrix<6> second = ScaledMatrix<6>::identity();

  Compounds() { start_stretch(); }

  void start_stretch() {
    for (int c = 0; c < 4; ++c) {
      for (int row = 0; row < 8; ++row)
        stretch[c][row] = splat(row / 4 == c / 2 && row % 2 == c % 2);
    }
  }

  void take_stretch() {
    const ScaledMatrix<4> of_v = sector(stretch, 0);
    first = of_v * first;
    second = second_compound(of_v) * second;
    third = sector(stretch, 2) * third;
    start_stretch();
  }
};

inline void transfer(const Chain& chain, const Lanes& lanes, bool with_radii, Transfer& result) {
  Compounds ring;
  for (auto& column : ring.stretch) turn(chain.last, column, 8), turn(chain.step, column, 8);
  carry_zero_modes(chain, lanes, ring.stretch,
                   [&](Mask chosen) { in_lanes(chosen, ring, [&] { ring.take_stretch(); }); });
  const auto put = [&](int k, const auto& matrix) {
    store(result.mantissa[k], matrix.trace());
    store(result.exponent[k], matrix.exponent);
    if (with_radii) store(result.log_radius[k], matrix.log_radius());
  };
  put(0, ring.first), put(1, ring.second), put(2, ring.third);
}

}  // namespace majofast::MAJOFAST_ISA
