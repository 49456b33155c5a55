// The zero-energy transfer matrix M of v, once around the wire closed to a ring.
//
// A product of matrices keeps only its largest eigenvalue. So the second compound, which holds the
// products of two, is multiplied up on its own. The third is similar to u's transfer matrix.
#pragma once

#include "zero_energy.hpp"

namespace majofast::MAJOFAST_ISA {

// mantissa · 2^exponent
struct Scaled {
  Vec mantissa, exponent;

  // A sum that cancels exactly is only known to its rounding.
  static Scaled of(Vec sum, Vec exponent) {
    sum = sum == 0 ? splat(0x1p-60) : sum;
    const Mask excess = exponent_of(sum);
    return {sum * inverse_power(excess), exponent + as_numbers(excess)};
  }

  Scaled operator*(const Scaled& other) const {
    return {mantissa * other.mantissa, exponent + other.exponent};
  }

  Scaled operator+(const Scaled& other) const {
    const Vec top = max(exponent, other.exponent);
    const auto aligned = [&](const Scaled& term) {
      const Vec below = -max(term.exponent - top, splat(-500));
      return term.mantissa * inverse_power(__builtin_convertvector(below, Mask));
    };
    return of(aligned(*this) + aligned(other), top);
  }
};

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

  Scaled trace() const {
    Vec sum = {};
    for (int k = 0; k < kOrder; ++k) sum += entries[k][k];
    return Scaled::of(sum, exponent);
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
  const Turn to_first = Turn::of(lanes, [](const Material& own) { return own.closing.turn; });
  const Vec bond = of_materials(lanes, [](const Material& own) { return own.closing.size; });
  for (auto& column : ring.stretch) {
    turn(Turn::to_last(lanes), column, 8), turn(to_first, column, 8);
    for (int row = 0; row < 4; ++row) column[row] /= bond, column[4 + row] *= bond;
  }
  carry_zero_modes<true>(chain, lanes, ring.stretch, [&](Mask chosen) {
    in_lanes(chosen, ring, [&] { ring.take_stretch(); });
  });
  Scaled traces[] = {ring.first.trace(), ring.second.trace(), ring.third.trace()};
  for (int k = 0; k < 3; ++k) {
    store(result.mantissa[k], traces[k].mantissa), store(result.exponent[k], traces[k].exponent);
  }
  if (!with_radii) return;

  // Graeffe's method: these are the traces for M², M⁴, ... Squaring M itself would lose a radius
  // that lies far below its norm.
  constexpr int kSquarings = 40;
  const Scaled two = {splat(2), {}}, minus_two = {splat(-2), {}};
  for (int n = 0; n < kSquarings; ++n) {
    const auto [e1, e2, e3] = traces;
    traces[0] = e1 * e1 + minus_two * e2;
    traces[1] = e2 * e2 + minus_two * e1 * e3 + two;
    traces[2] = e3 * e3 + minus_two * e2;
  }
  for (int k = 0; k < 3; ++k) {
    store(result.log_radius[k], traces[k].exponent / static_cast<double>(1LL << kSquarings));
  }
}

}  // namespace majofast::MAJOFAST_ISA
