#include "sw/io/npy.h"

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <initializer_list>
#include <limits>
#include <sstream>

#include "sw/io/npy_file.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace systole {
namespace {

using test::refuses;
using testing::ElementsAre;

template <typename Element>
std::string raw(std::initializer_list<Element> values) {
  return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(Element)};
}

std::string npy(std::string_view descr, std::string_view shape, const std::string& data,
                bool fortran = false, char version = 1) {
  const std::string header = fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}  \n",
                                         descr, fortran ? "True" : "False", shape);
  std::string start = std::string("\x93NUMPY") + version + '\0' + static_cast<char>(header.size());
  start.append(version == 1 ? 1 : 3, '\0');
  return start + header + data;
}

template <typename Element = int8_t>
std::vector<Element> read(const std::string& file, DType dtype, uint64_t rows, uint64_t cols) {
  const auto bytes = read_npy(ScratchFolder().write("a.npy", file), dtype, rows, cols);
  std::vector<Element> elements(bytes.size() / sizeof(Element));
  std::memcpy(elements.data(), bytes.data(), bytes.size());
  return elements;
}

TEST(Npy, EveryLayoutAndTypeGivesTheSameMatrix) {
  const std::string plain = raw<int8_t>({1, -2, 127, -128, 0, 6});
  for (const std::string& file : {
           npy("'|i1'", "(2, 3)", plain),
           npy("'|i1'", "(2L, 3L)", plain),
           npy("'|i1'", "(2, 3)", plain, false, 2),
           npy("'|i1'", "(2, 3)", plain, false, 3),
           npy("'|i1'", "(2, 3)", raw<int8_t>({1, -128, -2, 0, 127, 6}), true),
           npy("'<i8'", "(2, 3)", raw<int64_t>({1, -2, 127, -128, 0, 6})),
           npy("'>i2'", "(2, 3)", raw<uint16_t>({0x0100, 0xFEFF, 0x7F00, 0x80FF, 0, 0x0600})),
           npy("'<f2'", "(2, 3)", raw<uint16_t>({0x3C00, 0xC000, 0x57F0, 0xD800, 0, 0x4600})),
           npy("'<f4'", "(2, 3)", raw<float>({1, -2, 127, -128, -0.0F, 6})),
           npy("'<f8'", "(2, 3)", raw<double>({1, -128, -2, 0, 127, 6}), true),
       }) {
    EXPECT_THAT(read(file, DType::int8, 2, 3), ElementsAre(1, -2, 127, -128, 0, 6)) << file;
  }
}

TEST(Npy, AVectorServesForARowOrAColumn) {
  const std::string file = npy("'|b1'", "(4,)", raw<uint8_t>({1, 0, 0, 1}));
  EXPECT_THAT(read(file, DType::int8, 1, 4), ElementsAre(1, 0, 0, 1));
  EXPECT_THAT(read(file, DType::int8, 4, 1), ElementsAre(1, 0, 0, 1));
  EXPECT_THAT([&] { read(file, DType::int8, 2, 2); }, refuses("(4)", "(2, 2)"));
}

TEST(Npy, RawBitsAndTheTargetTypeKeepEveryBit) {
  const std::string nan = raw<uint16_t>({0xFD01});
  EXPECT_THAT(read<uint16_t>(npy("'<f2'", "(1,)", nan), DType::fp16, 1, 1), ElementsAre(0xFD01));
  EXPECT_THAT(read<uint16_t>(npy("'<u2'", "(1,)", nan), DType::fp16, 1, 1), ElementsAre(0xFD01));
  EXPECT_THAT(read<uint16_t>(npy("'>u2'", "(1,)", nan), DType::bf16, 1, 1), ElementsAre(0x01FD));
  EXPECT_THAT(read<uint16_t>(npy("'<V2'", "(1,)", nan), DType::bf16, 1, 1), ElementsAre(0xFD01));
  EXPECT_THAT(read<uint32_t>(npy("'<u4'", "(1,)", raw<uint32_t>({7})), DType::fp32, 1, 1),
              ElementsAre(7));
}

TEST(Npy, OtherNumbersAreRoundedOnceToNearestEven) {
  // The third lies just above a tie, which a detour through float would turn into the tie itself.
  const std::string ties = raw<double>({1 + 0x1p-11, 1 + 0x3p-11, 1 + 0x1p-11 + 0x1p-40, 65519});
  EXPECT_THAT(read<uint16_t>(npy("'<f8'", "(4,)", ties), DType::fp16, 1, 4),
              ElementsAre(0x3C00, 0x3C02, 0x3C01, 0x7BFF));
  // The same for a detour through double.
  constexpr int64_t kTie = (int64_t{1} << 60) + (int64_t{1} << 36);
  const std::string large = raw<int64_t>({kTie, -kTie - 1, std::numeric_limits<int64_t>::min()});
  EXPECT_THAT(read<float>(npy("'<i8'", "(3,)", large), DType::fp32, 1, 3),
              ElementsAre(0x1p60F, -0x1.000002p60F, -0x1p63F));
  EXPECT_THAT(read<uint16_t>(npy("'<f2'", "(1,)", raw<uint16_t>({0x3C00})), DType::bf16, 1, 1),
              ElementsAre(0x3F80));
}

TEST(Npy, TheTwoKindsOfFp8AreToldApart) {
  const std::string e4m3 = npy("'<V1'", "(1,)", raw<uint8_t>({0x38}));
  const std::string e5m2 = npy("'<f1'", "(2,)", raw<uint8_t>({0x3C, 0x7D}));
  EXPECT_THAT(read(e4m3, DType::e4m3, 1, 1), ElementsAre(0x38));
  EXPECT_THAT([&] { read(e4m3, DType::e5m2, 1, 1); }, refuses("saves e4m3, but e5m2 is wanted"));
  EXPECT_THAT(read(e5m2, DType::e5m2, 1, 2), ElementsAre(0x3C, 0x7D));
  EXPECT_THAT(read(e5m2, DType::e4m3, 1, 2), ElementsAre(0x38, 0x7F));
}

TEST(Npy, WhatWouldOverflowAFloatIsRefused) {
  struct Case {
    DType dtype;
    double largest, too_large;
  };
  const auto reading = [](DType dtype, double value) {
    return [=] { read(npy("'<f8'", "(2,)", raw<double>({NAN, value})), dtype, 1, 2); };
  };
  for (const auto& [dtype, largest, too_large] : std::initializer_list<Case>{
           {DType::e4m3, 448, 465},
           {DType::e5m2, 57344, 61440},
           {DType::fp16, 65504, 65520},
           {DType::bf16, 0x1.FEp127, 0x1.FFp127},
           {DType::tf32, 0x1.FFCp127, 0x1.FFEp127},
           {DType::fp32, 0x1.FFFFFEp127, 0x1.FFFFFFp127},
       }) {
    for (const double sign : {1, -1}) {
      EXPECT_NO_THROW(reading(dtype, sign * largest)());
      EXPECT_THAT(reading(dtype, sign * too_large),
                  refuses("a.npy: ", fmt::format("element [0, 1] is {}", sign * too_large)));
    }
  }
  EXPECT_NO_THROW(reading(DType::e5m2, HUGE_VAL)());
  EXPECT_THAT(reading(DType::e4m3, -HUGE_VAL), refuses("is -inf, which e4m3 cannot hold"));
}

TEST(Npy, BadFilesSayWhatWasFoundAndWhatIsWanted) {
  struct Case {
    std::string file;
    const char* message;
  };
  for (const Case& bad : std::initializer_list<Case>{
           {npy("'|u1'", "(1, 2)", raw<uint8_t>({1, 128})), "element [0, 1] is 128, which int8"},
           {npy("'<i2'", "(1, 2)", raw<int16_t>({-129, 0})), "element [0, 0] is -129"},
           {npy("'<u8'", "(1, 2)", raw<uint64_t>({~0ULL, 0})), "is 18446744073709551615"},
           {npy("'<f4'", "(1, 2)", raw<float>({1, 2.5})), "element [0, 1] is 2.5"},
           {npy("'<f4'", "(1, 2)", raw<float>({NAN, 0})), "is nan"},
           {npy("'|i1'", "(2, 1)", "xx"), "its shape is (2, 1), but (1, 2) is wanted"},
           {npy("'<i4'", "(1, 2)", "xxxxx"), "it has 5 bytes of data, but 8 are wanted"},
           {npy("'|O'", "(1, 2)", ""), "Python objects"},
           {npy("'<c8'", "(1, 2)", std::string(16, 0)), "complex numbers of type '<c8'"},
           {npy("'<U3'", "(1, 2)", ""), "type '<U3'"},
           {npy("[('x', '<i4')]", "(1, 2)", ""), "type record"},
           {npy("'|i1'", "(1, -2)", ""), "header is damaged"},
           {npy("'|i1'", "(1, 2)", "xx", false, 4), "version is 4"},
           {npy("'|i1'", "(1, 2)", "").substr(0, 20), "too short"},
           {std::string("\x93NUMPY\2\0\xFF\xFF\xFF\xFF", 12), "limit of 64 KiB"},
           {"PK\3\4 and the rest", ".npz"},
           {"1,2\n3,4\n5,6\n", "not a NumPy .npy file"},
       }) {
    EXPECT_THAT([&] { read(bad.file, DType::int8, 1, 2); }, refuses("a.npy: ", bad.message));
  }
}

TEST(Npy, AHugeClaimIsRefusedBeforeMemoryIsTaken) {
  const std::string file = npy("'<f8'", "(2000000000, 2000000000)", "");
  EXPECT_THAT([&] { read(file, DType::int8, 2'000'000'000, 2'000'000'000); }, refuses("cut short"));
}

TEST(Npy, TheHeaderIsWhatNumPyWrites) {
  const std::string text = "{'descr': '<i4', 'fortran_order': False, 'shape': (2, 3), }";
  EXPECT_EQ(npy_header(DType::int32, 2, 3),
            std::string("\x93NUMPY\1\0\x76\0", 10) + text + std::string(58, ' ') + '\n');
  EXPECT_THAT(read<float>(npy_header(DType::fp32, 1, 2) + raw<float>({1.5, -2}), DType::fp32, 1, 2),
              ElementsAre(1.5, -2));
}

std::string elements_of(const std::string& file) {
  std::istringstream stream(file);
  const std::vector<uint8_t> bytes = read_npy_elements(stream, read_npy_layout(stream));
  return {bytes.begin(), bytes.end()};
}

TEST(NpyFile, GivesAnyShapeLittleEndianAndInCOrder) {
  EXPECT_EQ(elements_of(npy("'|u1'", "(2, 3, 2)", "agciekbhdjfl", true)), "abcdefghijkl");
  EXPECT_EQ(elements_of(npy("'>i2'", "(2, 2)", "AaCcBbDd", true)), "aAbBcCdD");
  EXPECT_EQ(elements_of(npy("'>c8'", "(1,)", "abcdefgh")), "dcbahgfe");
  EXPECT_EQ(elements_of(npy("'<f8'", "()", "abcdefgh and more")), "abcdefgh");
  EXPECT_EQ(elements_of(npy("'<f4'", "(3, 0)", "", true)), "");
  EXPECT_THAT([] { elements_of(npy("'<f4'", "3", "abcd")); }, refuses("a tuple"));
}

TEST(NpyFile, ReadsTheHeadersThatItWrites) {
  EXPECT_THAT(npy_header({'b', 1, {7}}), testing::HasSubstr("'shape': (7,), }"));
  std::vector<uint64_t> long_shape(64, 1000);
  long_shape.back() = 0;
  for (const std::vector<uint64_t>& shape : {{}, {3}, long_shape}) {
    const std::string header = npy_header({'u', 2, shape});
    EXPECT_EQ(header.size() % 64, 0);
    std::istringstream stream(header + "abcdef");
    EXPECT_EQ(read_npy_layout(stream).shape, shape);
  }
}

}  // namespace
}  // namespace systole
