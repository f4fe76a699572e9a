#include "sc_models/numerics/dtype.h"

#include <gtest/gtest.h>

#include <cmath>

namespace systole {
namespace {

TEST(DType, ParsesEveryNameInAnyCase) {
  for (const Format& dtype : kDTypes) EXPECT_EQ(parse_dtype(dtype.name), dtype.type);
  EXPECT_EQ(parse_dtype("INT8"), DType::int8);
  EXPECT_EQ(parse_dtype("Bf16"), DType::bf16);
}

TEST(DType, EachRowHoldsItsLargestValueAndNoLargerOne) {
  for (const Format& format : kDTypes) {
    const uint32_t largest = format.round(static_cast<float>(format.largest));
    EXPECT_EQ(format.decode(largest), format.largest) << format.name;
    if (format.type == DType::mxfp4) continue;  // Its next pattern is −0.
    const double next = format.decode(largest + (format.type == DType::tf32 ? 0x2000 : 1));
    EXPECT_TRUE(format.is_float ? !std::isfinite(next) : next == -format.largest - 1)
        << format.name;
    EXPECT_EQ(format.decode(format.round(-3)), format.type == DType::e8m0 ? 2 : -3) << format.name;
  }
}

TEST(DType, WideningWithoutScalesLosesNothing) {
  for (const Format& from : kDTypes) {
    for (const Format& to : kDTypes) {
      if (!can_widen(from.type, to.type) || from.type == DType::mxfp4) continue;
      for (uint32_t bits = 0; bits < 1U << from.bits; ++bits) {
        const double value = from.decode(bits);
        if (!std::isfinite(value)) continue;
        ASSERT_EQ(to.decode(to.round(static_cast<float>(value))), value)
            << from.name << " to " << to.name;
      }
    }
  }
  EXPECT_TRUE(can_widen(DType::mxfp4, DType::int8));
  EXPECT_TRUE(can_widen(DType::int8, DType::int16));
  EXPECT_FALSE(can_widen(DType::mxfp4, DType::int4));
}

TEST(DType, RejectsOtherNames) {
  for (const char* name : {"", "int", "int88", "fp16 ", "fp64", "\xFFp16"}) {
    EXPECT_FALSE(parse_dtype(name)) << name;
  }
}

}  // namespace
}  // namespace systole
