// Numbers of about 32 digits as unevaluated sums of two doubles, after Dekker and Knuth.
#pragma once

#include "simd.hpp"

namespace majofast::MAJOFAST_ISA {

struct DoubleDouble {
  Vec high, low;

  DoubleDouble() = default;
  MAJOFAST_INLINE DoubleDouble(Vec value) : high(value), low{} {}
  MAJOFAST_INLINE DoubleDouble(Vec upper, Vec lower) : high(upper), low(lower) {}
};

MAJOFAST_INLINE Vec leading(DoubleDouble a) { return a.high; }

MAJOFAST_INLINE DoubleDouble renormalised(Vec high, Vec low) {
  const Vec sum = high + low;
  return {sum, low - (sum - high)};
}

MAJOFAST_INLINE DoubleDouble exact_product(Vec a, Vec b) {
  const Vec product = a * b;
  if constexpr (kFused) return {product, mul_add(a, b, -product)};
  constexpr double kSplitter = 0x1p27 + 1;
  const Vec a_high = a * kSplitter - (a * kSplitter - a), a_low = a - a_high;
  const Vec b_high = b * kSplitter - (b * kSplitter - b), b_low = b - b_high;
  return {product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low};
}

MAJOFAST_INLINE DoubleDouble operator-(DoubleDouble a) { return {-a.high, -a.low}; }

// The error is small against the operands, not against the sum: enough for backward stability.
MAJOFAST_INLINE DoubleDouble operator+(DoubleDouble a, DoubleDouble b) {
  const Vec sum = a.high + b.high, from_b = sum - a.high;
  return renormalised(sum, (a.high - (sum - from_b)) + (b.high - from_b) + (a.low + b.low));
}

MAJOFAST_INLINE DoubleDouble operator-(DoubleDouble a, DoubleDouble b) { return a + -b; }

MAJOFAST_INLINE DoubleDouble operator*(DoubleDouble a, DoubleDouble b) {
  const DoubleDouble product = exact_product(a.high, b.high);
  return {product.high, mul_add(a.high, b.low, mul_add(a.low, b.high, product.low))};
}

MAJOFAST_INLINE DoubleDouble mul_add(DoubleDouble a, DoubleDouble b, DoubleDouble c) {
  return a * b + c;
}

MAJOFAST_INLINE DoubleDouble reciprocal(DoubleDouble a) {
  const Vec guess = reciprocal(a.high);
  const DoubleDouble defect = mul_sub_from<DoubleDouble>(a, guess, splat(1));
  return renormalised(guess, guess * defect.high);
}

MAJOFAST_INLINE DoubleDouble operator/(DoubleDouble a, DoubleDouble b) { return a * reciprocal(b); }

}  // namespace majofast::MAJOFAST_ISA
