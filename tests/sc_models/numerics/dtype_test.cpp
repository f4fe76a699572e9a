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
    const double next = format.decode(largest + (format.type == DType::tf32 ? 0x2000 : 1));
    EXPECT_TRUE(format.is_float ? !std::isfinite(next) : next == -format.largest - 1)
        << format.name;
    EXPECT_EQ(format.decode(format.round(-3)), -3) << format.name;
  }
}

TEST(DType, RejectsOtherNames) {
  for (const char* name : {"", "int", "int88", "fp16 ", "fp64", "\xFFp16"}) {
    EXPECT_FALSE(parse_dtype(name)) << name;
  }
}

}  // namespace
}  // namespace systole
