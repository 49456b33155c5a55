// Real 2 × 2 blocks and spinors, one per lane.
#pragma once

#include "simd.hpp"

namespace majofast::MAJOFAST_ISA {

// `read(material)` for each lane
template <class Read>
MAJOFAST_INLINE Vec of_materials(const Lanes& lanes, Read read, int first = 0) {
  Vec value = {};
  for (int lane = 0; lane < kWidth; ++lane) value[lane] = read(*lanes.material[first + lane]);
  return value;
}

// A rotation of the spin
struct Turn {
  Vec cos, sin;

  template <class Read>
  MAJOFAST_INLINE static Turn of(const Lanes& lanes, Read read) {
    return {of_materials(lanes, [&](const Material& own) { return read(own).cos; }),
            of_materials(lanes, [&](const Material& own) { return read(own).sin; })};
  }

  // From the laboratory's frame to that of the last site
  MAJOFAST_INLINE static Turn to_last(const Lanes& lanes) {
    return of(lanes, [](const Material& own) { return own.last; });
  }
};

struct Spinor {
  Vec up, down;
};

template <class Number>
struct Block {
  Number m00, m01, m10, m11;
};

template <class Number>
struct Symmetric {
  Number m00, m01, m11;
};

// The symmetric block Mᵀ diag(d0, d1) M with M = [[1, 0], [m, 1]]. Unlike its entries, this form
// keeps both eigenvalues when they differ by many orders.
template <class Number>
struct Factored {
  Number m, d0, d1;
};

// c + a0 b0 + a1 b1
template <class Number>
MAJOFAST_INLINE Number plus_dot(Number c, Number a0, Number b0, Number a1, Number b1) {
  return mul_add(a1, b1, mul_add(a0, b0, c));
}

template <class Number>
MAJOFAST_INLINE Number dot(Number a0, Number b0, Number a1, Number b1) {
  return mul_add(a1, b1, a0 * b0);
}

template <class Number>
MAJOFAST_INLINE Block<Number> transposed(const Block<Number>& a) {
  return {a.m00, a.m10, a.m01, a.m11};
}

template <class Number>
MAJOFAST_INLINE Block<Number> operator-(const Block<Number>& a) {
  return {-a.m00, -a.m01, -a.m10, -a.m11};
}

template <class Number>
MAJOFAST_INLINE Block<Number> operator+(const Block<Number>& a, const Block<Number>& b) {
  return {a.m00 + b.m00, a.m01 + b.m01, a.m10 + b.m10, a.m11 + b.m11};
}

template <class Number>
MAJOFAST_INLINE Block<Number> operator*(Number scale, const Block<Number>& a) {
  return {scale * a.m00, scale * a.m01, scale * a.m10, scale * a.m11};
}

// M b
template <class Number>
MAJOFAST_INLINE Block<Number> sheared(Number m, const Block<Number>& b) {
  return {b.m00, b.m01, mul_add(m, b.m00, b.m10), mul_add(m, b.m01, b.m11)};
}

// Mᵀ b
template <class Number>
MAJOFAST_INLINE Block<Number> sheared_back(Number m, const Block<Number>& b) {
  return {mul_add(m, b.m10, b.m00), mul_add(m, b.m11, b.m01), b.m10, b.m11};
}

// diag(d0, d1) b
template <class Number>
MAJOFAST_INLINE Block<Number> rows_scaled(Number d0, Number d1, const Block<Number>& b) {
  return {d0 * b.m00, d0 * b.m01, d1 * b.m10, d1 * b.m11};
}

// c + aᵀ b, where aᵀ b is known to be symmetric
template <class Number>
MAJOFAST_INLINE Symmetric<Number> plus_gram(const Symmetric<Number>& c, const Block<Number>& a,
                                            const Block<Number>& b) {
  return {plus_dot(c.m00, a.m00, b.m00, a.m10, b.m10), plus_dot(c.m01, a.m00, b.m01, a.m10, b.m11),
          plus_dot(c.m11, a.m01, b.m01, a.m11, b.m11)};
}

// c - aᵀ b, likewise
template <class Number>
MAJOFAST_INLINE Symmetric<Number> minus_gram(const Symmetric<Number>& c, const Block<Number>& a,
                                             const Block<Number>& b) {
  return {mul_sub_from(a.m10, b.m10, mul_sub_from(a.m00, b.m00, c.m00)),
          mul_sub_from(a.m10, b.m11, mul_sub_from(a.m00, b.m01, c.m01)),
          mul_sub_from(a.m11, b.m11, mul_sub_from(a.m01, b.m01, c.m11))};
}

MAJOFAST_INLINE Spinor operator*(Vec scale, Spinor x) { return {scale * x.up, scale * x.down}; }
MAJOFAST_INLINE Spinor operator-(Spinor x) { return {-x.up, -x.down}; }

// c + a x
MAJOFAST_INLINE Spinor plus_product(Spinor c, Vec a, Spinor x) {
  return {mul_add(a, x.up, c.up), mul_add(a, x.down, c.down)};
}

MAJOFAST_INLINE Spinor plus_product(Spinor c, const Block<Vec>& a, Spinor x) {
  return {plus_dot(c.up, a.m00, x.up, a.m01, x.down), plus_dot(c.down, a.m10, x.up, a.m11, x.down)};
}

MAJOFAST_INLINE Vec dot(Spinor a, Spinor b) { return dot(a.up, b.up, a.down, b.down); }

MAJOFAST_INLINE Vec plus_dot(Vec c, Spinor a, Spinor b) {
  return plus_dot(c, a.up, b.up, a.down, b.down);
}

MAJOFAST_INLINE Spinor sheared(Vec m, Spinor x) { return {x.up, mul_add(m, x.up, x.down)}; }
MAJOFAST_INLINE Spinor sheared_back(Vec m, Spinor x) { return {mul_add(m, x.down, x.up), x.down}; }
MAJOFAST_INLINE Spinor rows_scaled(Vec d0, Vec d1, Spinor x) { return {d0 * x.up, d1 * x.down}; }

// c + a bᵀ
MAJOFAST_INLINE Block<Vec> plus_outer(const Block<Vec>& c, Spinor a, Spinor b) {
  return {mul_add(a.up, b.up, c.m00), mul_add(a.up, b.down, c.m01), mul_add(a.down, b.up, c.m10),
          mul_add(a.down, b.down, c.m11)};
}

}  // namespace majofast::MAJOFAST_ISA
