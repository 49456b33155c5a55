// Real 2 × 2 blocks and spinors, one per lane.
#pragma once

#include "simd.hpp"

namespace majofast::MAJOFAST_ISA {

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

struct Lower {
  Vec m00, m10, m11;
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
MAJOFAST_INLINE Block<Number> operator*(const Symmetric<Number>& a, const Block<Number>& b) {
  return {dot(a.m00, b.m00, a.m01, b.m10), dot(a.m00, b.m01, a.m01, b.m11),
          dot(a.m01, b.m00, a.m11, b.m10), dot(a.m01, b.m01, a.m11, b.m11)};
}

// c + aᵀ b, where aᵀ b is known to be symmetric
template <class Number>
MAJOFAST_INLINE Symmetric<Number> plus_gram(const Symmetric<Number>& c, const Block<Number>& a,
                                            const Block<Number>& b) {
  return {plus_dot(c.m00, a.m00, b.m00, a.m10, b.m10), plus_dot(c.m01, a.m00, b.m01, a.m10, b.m11),
          plus_dot(c.m11, a.m01, b.m01, a.m11, b.m11)};
}

template <class Number>
MAJOFAST_INLINE Number determinant(const Symmetric<Number>& a) {
  return mul_sub_from(a.m01, a.m01, a.m00 * a.m11);
}

template <class Number>
MAJOFAST_INLINE Symmetric<Number> scaled_adjugate(const Symmetric<Number>& a, Number scale) {
  return {a.m11 * scale, -a.m01 * scale, a.m00 * scale};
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

MAJOFAST_INLINE Spinor operator*(const Lower& a, Spinor x) {
  return {a.m00 * x.up, dot(a.m10, x.up, a.m11, x.down)};
}

MAJOFAST_INLINE Spinor transposed_product(const Lower& a, Spinor x) {
  return {dot(a.m00, x.up, a.m10, x.down), a.m11 * x.down};
}

MAJOFAST_INLINE Block<Vec> transposed_product(const Lower& a, const Block<Vec>& b) {
  return {dot(a.m00, b.m00, a.m10, b.m10), dot(a.m00, b.m01, a.m10, b.m11), a.m11 * b.m10,
          a.m11 * b.m11};
}

struct FieldLanes {
  Vec zeeman, pairing_scale;
};

MAJOFAST_INLINE FieldLanes field_lanes(Fields fields, int vector) {
  return {load(fields.zeeman + vector * kWidth), load(fields.pairing_scale + vector * kWidth)};
}

// D_j of interface.hpp
MAJOFAST_INLINE Block<Vec> site_block(const Site& site, FieldLanes field) {
  const Vec onsite = splat(site.onsite), sin = splat(site.sin), cos = splat(site.cos);
  const Vec pairing = field.pairing_scale * site.pairing;
  return {mul_add(field.zeeman, sin, onsite), mul_add(field.zeeman, cos, pairing),
          mul_add(field.zeeman, cos, -pairing), mul_sub_from(field.zeeman, sin, onsite)};
}

}  // namespace majofast::MAJOFAST_ISA
