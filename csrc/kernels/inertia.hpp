// Block LDLᵀ of Aᵀ Z⁻¹ A - E² Z, with nothing stored. By Sylvester's law its negative pivots count
// the levels below E, and their product is the determinant.
//
// The rows so far leave a quadratic form on two sites. Written in the values there, its entries are
// of order 1 and round by ε. Written in one value and the difference from the site behind, they are
// as small as the energies above the band's bottom, and a slow wave's difference is small too. That
// resolves far smaller levels, unless some site lies high above the band.
#pragma once

#include "double_double.hpp"
#include "wire.hpp"

namespace majofast::MAJOFAST_ISA {

// ψᵀ a ψ + 2 dᵀ b ψ + dᵀ c d, with ψ on one site and d the difference from the site behind, or
// minus the value there.
template <class Number>
struct Form {
  Symmetric<Number> a;
  Block<Number> b;
  Symmetric<Number> c;
};

// Of a pivot P, with the divisions started: they run while the other vectors take their turn.
template <class Number>
struct Pivot {
  Number p01, d0, d1;
};

struct Inertia {
  Mask negatives = {}, exponent = {};
  Vec mantissa = splat(1), growth = splat(1);

  template <class Number>
  MAJOFAST_INLINE Pivot<Number> start(const Symmetric<Number>& p) {
    const Number determinant = mul_sub_from(p.m01, p.m01, p.m00 * p.m11);
    mantissa *= leading(determinant);
    return {p.m01, reciprocal(p.m00), p.m00 / determinant};
  }

  template <class Number>
  MAJOFAST_INLINE void count(const Pivot<Number>& pivot) {
    const Vec d0 = leading(pivot.d0), d1 = leading(pivot.d1);
    negatives += sign_bit(d0) + sign_bit(d1);
    growth = max(larger_size(d0, d1), growth);
  }

  MAJOFAST_INLINE void normalise() {
    const Mask excess = exponent_of(mantissa);
    mantissa *= inverse_power(excess);
    exponent += excess;
  }
};

// Adds the row |e ψ + d - n|² / z and the term -shift |ψ|², where n plays d's part for the next
// site. Returns the form over (ψ, n), given the inverse of d's pivot c + 1 / z. Its own c starts
// from `base`, which is w = 1 / z and whatever else the caller would add.
template <bool kDressed, class Number>
MAJOFAST_INLINE Form<Number> eliminated(const Form<Number>& form, const Pivot<Number>& pivot,
                                        const Block<Number>& e, Number w, Number base,
                                        Number shift) {
  const auto weighted = [&](const auto& x) {
    if constexpr (kDressed)
      return w * x;
    else
      return x;
  };
  const auto [p01, d0, d1] = pivot;
  const Number m = p01 * d0;  // P = L diag(1 / d0, 1 / d1) Lᵀ, with L = [[1, 0], [m, 1]]
  const Block<Number> we = weighted(e), b = form.b + we;
  const Block<Number> coupling = {b.m00, b.m01, mul_sub_from(m, b.m00, b.m10),
                                  mul_sub_from(m, b.m01, b.m11)};
  const Block<Number> response = rows_scaled(d0, d1, coupling);
  const Block<Number> solved = {mul_sub_from(m, response.m10, response.m00),
                                mul_sub_from(m, response.m11, response.m01), response.m10,
                                response.m11};
  const Symmetric<Number> a = {form.a.m00 - shift, form.a.m01, form.a.m11 - shift};
  const Number w01 = m * d1;
  return {minus_gram(plus_gram(a, we, e), coupling, response),
          weighted(solved) + -we,
          {base - weighted(weighted(mul_add(m, w01, d0))), weighted(weighted(w01)),
           base - weighted(weighted(d1))}};
}

// From (ψ, n) to the variables of the next site.
template <bool kInDifferences, class Number>
MAJOFAST_INLINE Form<Number> moved_on(const Form<Number>& form) {
  const auto& [a, b, c] = form;
  if constexpr (!kInDifferences) return {c, -transposed(b), a};
  const Block<Number> next = {b.m00 - a.m00, b.m01 - a.m01, b.m10 - a.m01, b.m11 - a.m11};
  return {a, next, {c.m00 - b.m00 - next.m00, c.m01 - b.m10 - next.m01, c.m11 - b.m11 - next.m11}};
}

// Few enough that the largest allowed energy cannot overflow the product of the pivots.
constexpr Index kPivotsPerNormalisation = 4;

template <class Number, bool kInDifferences, bool kDressed>
class Elimination {
 public:
  MAJOFAST_INLINE void begin(const Chain& chain, const Lanes& lanes, int first_lane) {
    wire_ = Wire::at_energy(chain, lanes, first_lane);
    if constexpr (kInDifferences) wire_.count_from(2);
    energy_ = load(lanes.energy + first_lane) * wire_.per_mev;
    const Number zero = Vec{};
    form_ = {{zero, zero, zero}, {zero, zero, zero, zero}, {zero, zero, zero}};
    pivot_ = {zero, zero, zero};
    if (chain.size > 1) advance(0, 1);
  }

  // These two take turns, for each site after the first.
  MAJOFAST_INLINE void start_pivot() { pivot_ = inertia_.start(form_.c); }
  // Leaves the next pivot in c. Its 1 / z joins first, which shortens the wait for it.
  MAJOFAST_INLINE void advance(Index j, int walls = 0) {
    const Vec next_w = reciprocal(wire_.weight<kDressed>(j + 1));
    Form<Number> form = with_row(j, walls, kInDifferences ? next_w : Vec{});
    if constexpr (!kInDifferences)
      form.a.m00 = form.a.m00 + next_w, form.a.m11 = form.a.m11 + next_w;
    form_ = moved_on<kInDifferences>(form);
  }

  MAJOFAST_INLINE void normalise() { inertia_.normalise(); }

  MAJOFAST_INLINE void end(Index last, Counts& counts, int first_lane) {
    normalise();
    const Form<Number> form = with_row(last, last > 0 ? 1 : 2, Vec{});
    store(counts.growth + first_lane, inertia_.growth);  // nothing follows the last pivot
    inertia_.count(inertia_.start(form.a));
    normalise();
    // NaN follows an exactly singular pivot, which is not positive.
    const Vec below = as_numbers(inertia_.negatives), mantissa = inertia_.mantissa;
    store(counts.below + first_lane, mantissa == mantissa ? below : max(below, splat(1)));
    store(counts.mantissa + first_lane, mantissa);
    store(counts.exponent + first_lane, as_numbers(inertia_.exponent));
  }

 private:
  // Beside a wall, the difference is the value itself.
  MAJOFAST_INLINE Form<Number> with_row(Index j, int walls, Vec added) {
    Block<Vec> e = wire_.block<kDressed>(j);
    if (kInDifferences && walls) e.m00 += splat(walls), e.m11 += splat(walls);
    const Vec z = wire_.weight<kDressed>(j);
    inertia_.count(pivot_);
    inertia_.mantissa *= z * z;
    return eliminated<kDressed, Number>(form_, pivot_, {e.m00, e.m01, e.m10, e.m11}, reciprocal(z),
                                        reciprocal(z) + added,
                                        Number(energy_) * Number(energy_ * z));
  }

  Wire wire_;
  Vec energy_;
  Form<Number> form_;
  Pivot<Number> pivot_;
  Inertia inertia_;
};

template <class Number, bool kInDifferences, bool kDressed, int kVectors = kGroup>
void count_levels(const Chain& chain, const Lanes& lanes, int filled, Counts& counts) {
  if constexpr (kVectors > 1) {
    if (filled < kVectors)
      return count_levels<Number, kInDifferences, kDressed, kVectors - 1>(chain, lanes, filled,
                                                                          counts);
  }
  Elimination<Number, kInDifferences, kDressed> vectors[kVectors] = {};
  const Index last = chain.size - 1;
  // A core before AVX-512 looks too few instructions ahead to overlap whole sites. There a vector
  // starts its pivot one turn late.
  constexpr int kLag = kVectors > 2 && kWidth < 8;
  MAJOFAST_UNROLL for (int g = 0; g < kVectors; ++g) {
    vectors[g].begin(chain, lanes, g * kWidth);
    if (last > 0 && g < kVectors - kLag) vectors[g].start_pivot();
  }
  for (Index j = 1; j < last; ++j) {
    MAJOFAST_UNROLL for (int g = 0; g < kVectors; ++g) {
      vectors[g].advance(j);
      if constexpr (kLag) keep_this_order();
      vectors[(g + kVectors - kLag) % kVectors].start_pivot();
    }
    if (j % kPivotsPerNormalisation == 0) {
      MAJOFAST_UNROLL for (auto& vector : vectors) vector.normalise();
    }
  }
  if (last > 0 && kLag) vectors[kVectors - 1].start_pivot();
  MAJOFAST_UNROLL for (int g = 0; g < kVectors; ++g) vectors[g].end(last, counts, g * kWidth);
}

template <class Number, bool kInDifferences>
void count(const Chain& chain, const Lanes& lanes, int vectors, Counts& counts) {
  is_dressed(chain) ? count_levels<Number, kInDifferences, true>(chain, lanes, vectors, counts)
                    : count_levels<Number, kInDifferences, false>(chain, lanes, vectors, counts);
}

}  // namespace majofast::MAJOFAST_ISA
