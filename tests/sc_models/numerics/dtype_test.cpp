#include "sc_models/numerics/dtype.h"

#include <gtest/gtest.h>

namespace systole {
namespace {

TEST(DType, ParsesEveryNameInAnyCase) {
  for (const Format& dtype : kDTypes) EXPECT_EQ(parse_dtype(dtype.name), dtype.type);
  EXPECT_EQ(parse_dtype("INT8"), DType::int8);
  EXPECT_EQ(parse_dtype("Bf16"), DType::bf16);
}

TEST(DType, RejectsOtherNames) {
  for (const char* name : {"", "int", "int88", "fp16 ", "fp64", "\xFFp16"}) {
    EXPECT_FALSE(parse_dtype(name)) << name;
  }
}

}  // namespace
}  // namespace systole
