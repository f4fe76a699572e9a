#include "tb/cosim/mma_values.h"

#include <algorithm>
#include <cstring>

#include "sc_models/compute/mma_lanes.h"

namespace systole {
namespace {

struct FloatFields {
  uint32_t exponent_bits, fraction_bits;
  uint32_t ignored_bits = 0;

  int top_field() const { return (1 << exponent_bits) - 1; }
  int bias() const { return top_field() / 2; }
  uint32_t sign_bit() const { return 1U << (exponent_bits + fraction_bits + ignored_bits); }
  uint32_t all_ones() const { return (1U << fraction_bits) - 1; }
  uint32_t bits(bool is_negative, int field, uint32_t fraction) const {
    const uint32_t magnitude =
        static_cast<uint32_t>(field) << fraction_bits | (fraction & all_ones());
    return (is_negative ? sign_bit() : 0) | magnitude << ignored_bits;
  }
  uint32_t finite(bool is_negative, int field, uint32_t fraction) const {
    return bits(is_negative, std::clamp(field, 0, top_field() - 1), fraction);
  }
};

constexpr FloatFields kSumFields{8, 23};

FloatFields fields_of(DType dtype) {
  switch (dtype) {
    case DType::fp16:
      return {5, 10};
    case DType::bf16:
      return {8, 7};
    case DType::tf32:
      return {8, 10, 13};
    case DType::e4m3:
      return {4, 3};
    default:
      return {5, 2};
  }
}

int signed_between(Random& random, int least, int most) {
  return least + static_cast<int>(random.between(0, static_cast<uint32_t>(most - least)));
}

/// Few ones make ties, and many make carries.
uint32_t draw_fraction(Random& random, const FloatFields& format, uint32_t style) {
  const uint32_t one = 1U << random.between(0, format.fraction_bits - 1);
  return std::array{random.bits(), 0U, format.all_ones(), one, random.bits()}.at(style);
}

uint32_t draw_special(Random& random, const FloatFields& format) {
  const uint32_t fraction =
      random.one_in(2) ? 0 : draw_fraction(random, format, random.between(2, 4));
  return format.bits(random.one_in(2), random.one_in(3) ? 0 : format.top_field(), fraction);
}

/// What the operands of one part have in common.
struct Scene {
  int a_field, b_field;
  int spread = 2;  ///< Of the fields, downward.
  uint32_t fraction_style = 0;
  uint32_t zero_percent = 0;  ///< Among A's.
  bool has_one_sign = false;
  bool cancels_in_pairs = false;
};

Scene hard_scene(Random& random, const FloatFields& format) {
  Scene scene{signed_between(random, 0, format.top_field()),
              0,
              random.among({0, 0, 2, 8, 20}),
              random.between(0, 4),
              random.among({0U, 0U, 50U, 85U}),
              random.one_in(3),
              random.one_in(5)};
  // The products' exponent, for the types that reach so far: at FP32's ends, or below its least.
  const int exponent =
      random.among({signed_between(random, -160, -120), signed_between(random, -136, -126),
                    signed_between(random, 120, 130), signed_between(random, -30, 30)});
  const int fields = exponent + 2 * format.bias();
  if (format.exponent_bits == kSumFields.exponent_bits) {
    scene.a_field = signed_between(random, std::max(0, fields - 254), std::min(254, fields));
    scene.b_field = fields - scene.a_field;
  } else {
    scene.b_field =
        random.among({0, format.top_field(), signed_between(random, 0, format.top_field())});
  }
  return scene;
}

void draw_float_vector(Random& random, const Scene& scene, bool is_of_a, const MmaPart& part,
                       MmaVector& vector) {
  const FloatFields format = fields_of(part.dtype);
  const bool all_are_negative = random.one_in(2);
  uint32_t bits = 0;
  for (size_t k = 0; k < part.depth; ++k) {
    const int field =
        (is_of_a ? scene.a_field : scene.b_field) - signed_between(random, 0, scene.spread);
    const bool is_negative = scene.has_one_sign ? all_are_negative : random.one_in(2);
    if (scene.cancels_in_pairs && k % 2 == 1) {
      bits ^= is_of_a ? format.sign_bit() : 0;
    } else if (is_of_a && random.percent(scene.zero_percent)) {
      bits = format.bits(is_negative, 0, 0);
    } else {
      bits = format.finite(is_negative, field, draw_fraction(random, format, scene.fraction_style));
    }
    set_element(vector, part.dtype, k, bits | (random.bits() & ((1U << format.ignored_bits) - 1)));
  }
}

/// Returns the field that an FP32 of the products' size has.
int draw_floats(Random& random, MmaValues values, MmaPart& part) {
  const FloatFields format = fields_of(part.dtype);
  Scene scene = values == MmaValues::plain ? Scene{format.bias() + 1, format.bias() + 1}
                                           : hard_scene(random, format);
  if (values == MmaValues::special) scene.zero_percent = random.among({0U, 50U, 100U});
  for (auto* side : {&part.a, &part.b}) {
    for (MmaVector& vector : *side) {
      draw_float_vector(random, scene, side == &part.a, part, vector);
      for (uint32_t left = values == MmaValues::special ? random.among({0U, 0U, 1U, 1U, 2U}) : 0;
           left > 0; --left)
        set_element(vector, part.dtype, random.between(0, part.depth - 1),
                    draw_special(random, format));
    }
  }
  return scene.a_field + scene.b_field - 2 * format.bias() + kSumFields.bias();
}

void draw_hard_integers(Random& random, MmaPart& part) {
  const uint32_t least = 1U << (info(part.dtype).bits - 1);
  if (random.one_in(3)) {  // Sums of about one, beside which most bits of an FP32 c are cut.
    for (auto* side : {&part.a, &part.b}) {
      for (MmaVector& vector : *side) vector = {static_cast<uint8_t>(random.between(1, 3))};
    }
    return;
  }
  const uint32_t change_percent = random.among({0U, 5U, 100U});
  for (auto* side : {&part.a, &part.b}) {
    for (MmaVector& vector : *side) {
      const uint32_t usual = random.among({least, least, least - 1, 0U, 0U});
      for (size_t k = 0; k < part.depth; ++k) {
        const uint32_t other = random.among({least, least - 1, 0U, 1U, 2 * least - 1});
        set_element(vector, part.dtype, k, random.percent(change_percent) ? other : usual);
      }
    }
  }
}

/// `products` is what they alone come to, and `field` about their size.
uint32_t draw_hard_float_sum(Random& random, uint32_t products, int field) {
  const bool sign = random.one_in(2);
  const uint32_t fraction = draw_fraction(random, kSumFields, random.between(0, 4));
  const int own_field = static_cast<int>(products >> kSumFields.fraction_bits & 0xFF);
  return random.among(
      {kSumFields.bits(sign, 0, 0), kSumFields.bits(sign, 0, fraction),
       products ^ kSumFields.sign_bit(),
       (products ^ kSumFields.sign_bit()) + random.between(0, 8) - 4,
       kSumFields.finite(sign, field + signed_between(random, -2, 2), fraction),
       kSumFields.finite(sign, field + signed_between(random, -50, 50), fraction),
       kSumFields.finite(sign, own_field + signed_between(random, 1, 26), fraction),
       kSumFields.finite(sign, own_field - signed_between(random, 1, 26), fraction),
       kSumFields.finite(sign, own_field + random.among({-24, -24, -25, 23, 24}), fraction),
       kSumFields.finite(sign, own_field - 24, random.between(0, 3)),  // At or just off a tie.
       kSumFields.finite(sign, 254, fraction)});
}

}  // namespace

uint32_t element_of(const MmaVector& vector, DType dtype, size_t k) {
  if (is_packed(dtype)) return vector[k / 2] >> k % 2 * 4 & 0xFU;
  uint32_t bits = 0;
  std::memcpy(&bits, &vector[k * bytes_of(dtype)], bytes_of(dtype));
  return bits;
}

void set_element(MmaVector& vector, DType dtype, size_t k, uint32_t bits) {
  if (is_packed(dtype)) {
    vector[k / 2] ^= static_cast<uint8_t>((element_of(vector, dtype, k) ^ bits) << k % 2 * 4);
  } else {
    std::memcpy(&vector[k * bytes_of(dtype)], &bits, bytes_of(dtype));
  }
}

void draw_values(Random& random, MmaValues values, const MmaArithmetic& profile, MmaPart& part) {
  for (auto* side : {&part.a, &part.b}) {
    for (MmaVector& vector : *side) std::ranges::copy(random.bytes(vector.size()), vector.begin());
  }
  const bool has_floats = info(part.dtype).is_float;
  const int field = has_floats ? draw_floats(random, values, part) : kSumFields.bias() + 18;
  if (!has_floats && values != MmaValues::plain && random.one_in(2))
    draw_hard_integers(random, part);

  std::ranges::fill(part.c, 0);
  if (values == MmaValues::hard) part.c = results_of({part}, profile);
  for (uint32_t& c : part.c) {
    if (!has_floats && !part.float_sums) {
      c = values == MmaValues::plain
              ? random.bits()
              : random.among({0U, 0x80000000U}) + random.between(0, 200) - 100;
    } else if (values == MmaValues::hard) {
      c = draw_hard_float_sum(random, c, field);
    } else if (values == MmaValues::special && random.one_in(2)) {
      c = draw_special(random, kSumFields);
    } else {
      c = kSumFields.finite(random.one_in(2), field + signed_between(random, -3, 7), random.bits());
    }
  }
}

}  // namespace systole
