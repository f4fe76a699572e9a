#include "sw/import/onnx/element_type.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sc_models/base/error.h"

namespace systole::onnx_reader {
namespace {

constexpr auto kElementTypes = std::to_array<ElementType>({
    {1, "float", Kind::real, 32, Encoding::fp32, DType::fp32},
    {2, "uint8", Kind::integer, 8, Encoding::uint8, DType::int8, 0, 255},
    {3, "int8", Kind::integer, 8, Encoding::int8, DType::int8, -128, 127},
    {4, "uint16", Kind::integer, 16, Encoding::uint16, {}, 0, 65535},
    {5, "int16", Kind::integer, 16, Encoding::int16, {}, -32768, 32767},
    {6, "int32", Kind::integer, 32, Encoding::int32, {}, -0x1p31, 0x1p31 - 1},
    {7, "int64", Kind::integer, 64, Encoding::int64, {}, -0x1p63, 0x1p63},
    {9, "bool", Kind::boolean, 8, Encoding::uint8, {}, 0, 1},
    {10, "float16", Kind::real, 16, Encoding::fp16, DType::fp16},
    {11, "double", Kind::real, 64, Encoding::fp64, DType::fp32},
    {12, "uint32", Kind::integer, 32, Encoding::uint32, {}, 0, 0x1p32 - 1},
    {13, "uint64", Kind::integer, 64, Encoding::uint64, {}, 0, 0x1p64},
    {16, "bfloat16", Kind::real, 16, Encoding::bf16, DType::bf16},
    {17, "float8e4m3fn", Kind::real, 8, Encoding::e4m3, DType::e4m3, -448, 448, 3, -6},
    {18, "float8e4m3fnuz", Kind::real, 8, {}, DType::e4m3, -240, 240, 3, -7},
    {19, "float8e5m2", Kind::real, 8, Encoding::e5m2, DType::e5m2, -57344, 57344, 2, -14},
    {20, "float8e5m2fnuz", Kind::real, 8, {}, DType::e5m2, -57344, 57344, 2, -15},
    {21, "uint4", Kind::integer, 4, Encoding::uint4, DType::int4, 0, 15},
    {22, "int4", Kind::integer, 4, Encoding::int4, DType::int4, -8, 7},
    {23, "float4e2m1", Kind::real, 4, {}, {}, -6, 6, 1, 0},
    {25, "uint2", Kind::integer, 2, {}, {}, 0, 3},
    {26, "int2", Kind::integer, 2, {}, {}, -2, 1},
});

}  // namespace

const ElementType& element_type(int64_t code) {
  const auto* const type = std::ranges::find(kElementTypes, code, &ElementType::code);
  if (type != kElementTypes.end()) return *type;
  throw InputError(code == 8 ? "strings are not supported"
                             : fmt::format("ONNX's element type {} is not supported", code));
}

const ElementType& usual_type(Kind kind) {
  if (kind == Kind::real) return element_type(1);
  return element_type(kind == Kind::integer ? 7 : 9);
}

const ElementType& uint8_type() { return element_type(2); }
const ElementType& uint4_type() { return element_type(21); }

}  // namespace systole::onnx_reader
