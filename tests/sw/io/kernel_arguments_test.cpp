#include "sw/io/kernel_arguments.h"

#include <fmt/core.h>

#include <cstring>

#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace systole {
namespace {

using test::refuses;
using testing::ElementsAre;

/// A kernel with one parameter, `p`.
class KernelArguments : public testing::Test {
 protected:
  static ArgumentValue read(const std::string& declared, const std::string& word,
                            const std::string& body = "") {
    const std::string text = fmt::format(
        ".version 8.0\n.target sm_80\n.address_size 64\n.entry k(.param {}) {{\n"
        ".reg .b16 %h<4>; .reg .b32 %r<4>; .reg .b64 %d<4>; .local .align 8 .b8 stack[8];\n"
        "{}\nret;\n}}\n",
        declared, body);
    return read_kernel_arguments(ptx::read_program(text, ""), {word}).at(0);
  }
  static uint64_t bits(const std::string& declared, const std::string& word,
                       const std::string& body = "") {
    const auto bytes = std::get<std::vector<uint8_t>>(read(declared, word, body));
    uint64_t value = 0;
    std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof value));
    return value;
  }
  static BufferArgument buffer(const std::string& word) {
    return std::get<BufferArgument>(read(".u64 p", word));
  }
};

TEST_F(KernelArguments, ANumberTakesItsParametersType) {
  struct Case {
    const char* declared;
    const char* word;
    uint64_t bits;
  };
  for (const auto& [declared, word, want] : std::initializer_list<Case>{
           {".u32 p", "+1e3", 1000},
           {".u32 p", "010", 10},
           {".u32 p", "-2147483648", 0x80000000},
           {".u32 p", "4294967295", 0xFFFFFFFF},
           {".u64 p", "18446744073709551615", ~0ULL},
           {".s64 p", "-9007199254740993", ~(1ULL << 53)},
           {".u16 p", "0XbeEf", 0xBEEF},
           {".u8 p", "True", 1},
           {".f32 p", "2", 0x40000000},
           {".f32 p", "-1.5f", 0xBFC00000},
           {".f32 p", "0x7fc00001", 0x7FC00001},
           {".f32 p", "0x1.8p1", 0x40400000},
           {".f32 p", "-inf", 0xFF800000},
           {".f32 p", "NaN", 0x7FC00000},
           {".f32 p", "1e-45", 1},
           // Just above a tie, which a detour through double would turn into the tie itself.
           {".f32 p", "1.00000005960464477539062501", 0x3F800001},
           {".f64 p", "0.1", 0x3FB999999999999A},
           {".align 2 .b8 p[2]", "f16:0.5", 0x3800},
           {".align 2 .b8 p[2]", "bfloat16:-2", 0xC000},
           {".align 4 .b8 p[8]", "i8:-1,f32:1", 0x3F800000000000FF},
           {".align 4 .b8 p[8]", "u32:7, bool:true", 0x100000007},
       }) {
    EXPECT_EQ(bits(declared, word), want) << declared << " " << word;
  }
}

TEST_F(KernelArguments, UntypedBitsTakeTheTypeOfTheirUse) {
  const std::string load = "ld.param.b32 %r0, [p]; mov.b32 %r1, %r0;";
  EXPECT_EQ(bits(".b32 p", "2", load + "add.f32 %r2, %r1, %r1;"), 0x40000000);
  EXPECT_EQ(bits(".b32 p", "2e0", load + "cvt.rn.f32.s32 %r2, %r1;"), 2);
  EXPECT_EQ(bits(".b32 p", "2",
                 load + "st.local.b32 [stack+4], %r1; ld.local.b32 %r2, [stack+4];"
                        "mul.f32 %r3, %r2, %r2;"),
            0x40000000);
  EXPECT_EQ(bits(".align 2 .b8 p[2]", "2", "ld.param.u16 %h0, [p]; cvt.f32.f16 %r0, %h0;"), 0x4000);
  EXPECT_EQ(bits(".b32 p", "2.0", load), 0x40000000);
  EXPECT_EQ(bits(".b32 p", "0", load), 0);

  EXPECT_EQ(bits(".b32 p", "2"), 2);  // It is never loaded.
  for (const std::string& body :
       {load + "mov.b32 %r1, 0; add.f32 %r2, %r1, %r1;", std::string("ld.param.b16 %h0, [p+2];")})
    EXPECT_THAT([&] { bits(".b32 p", "2", body); }, refuses("i32:2 or f32:2"));
}

TEST_F(KernelArguments, DoublesAreRefusedForAKernelOfFloats) {
  const ScratchFolder folder;
  const std::string word = "in:" + folder.write("x.npy", npy_header({'f', 8, {1}}) + "abcdefgh");
  const std::string floats = "add.f32 %r1, %r0, %r0;";
  EXPECT_THAT([&] { read(".u64 p", word, floats); }, refuses("x.npy: it holds float64"));
  EXPECT_NO_THROW(read(".u64 p", word, "cvt.rn.f32.f64 %r0, %d0;" + floats));
  EXPECT_NO_THROW(read(".u64 p", word));
}

TEST_F(KernelArguments, NamesOfFilesMayHoldColons) {
  const BufferArgument out = buffer("out:run 12:30.npy:bfloat16:4x8");
  EXPECT_EQ(out.destination, "run 12:30.npy");
  EXPECT_EQ(out.layout.kind, 'u');
  EXPECT_EQ(out.layout.bytes(), 64);

  const ScratchFolder folder;
  const std::string path = folder.write("a:b.npy", npy_header({'i', 2, {3}}) + "abcdef");
  EXPECT_EQ(buffer("in:" + path).source, path);
  const BufferArgument both = buffer("inout:" + path + ":c:d.npy");
  EXPECT_EQ(both.source, path);
  EXPECT_EQ(both.destination, "c:d.npy");
  EXPECT_THAT(both.layout.shape, ElementsAre(3));
}

TEST_F(KernelArguments, WrongOnesNameTheParameterAndTheCause) {
  for (const auto& bad : std::initializer_list<std::array<const char*, 3>>{
           {".u32 p", "4294967296", "from -2147483648 to 4294967295"},
           {".u32 p", "-2147483649", "from -2147483648 to 4294967295"},
           {".u32 p", "1.5", "a whole number"},
           {".u32 p", "--1", "a whole number"},
           {".u32 p", "", "a whole number"},
           {".u64 p", "18446744073709551616", "a whole number"},
           {".f32 p", "1e39", "too large"},
           {".f32 p", "1e-50", "too small"},
           {".f32 p", "1,5", "a number is wanted"},
           {".f32 p", "0x100000000", "4294967295"},
           {".u16 p", "f16:70000", "too large"},
           {".u8 p", "u8:-1", "from 0 to 255"},
           {".u32 p", "in:x.npy", "no pointer"},
           {".f64 p", "in:x.npy", "no pointer"},
           {".u64 p", "x.npy", "in:FILE.npy"},
           {".u64 p", "in:", "name is empty"},
           {".u64 p", "in:absent.npy", "absent.npy: cannot open"},
           {".u64 p", "inout:x.npy", "inout:IN.npy:OUT.npy"},
           {".u64 p", "out:x.npy:100", "out:FILE.npy:float32:1000"},
           {".u64 p", "out:x.npy:float:100", "float32, float64, not 'float'"},
           {".u64 p", "out:x.npy:int8:-1", "COUNT"},
           {".align 4 .b8 p[12]", "3", "a structure of 12 bytes"},
           {".align 4 .b8 p[12]", "f32:1,i32:2", "it has 12 bytes"},
           {".align 4 .b8 p[12]", "f32:1,2", "a field is written"},
       }) {
    EXPECT_THAT([&] { read(bad[0], bad[1]); }, refuses("--arg 1 of 1", "'p'", bad[2])) << bad[1];
  }
  EXPECT_THAT([&] { read(".u64 p", "5", "ld.param.u64 %d0, [p]; cvta.to.global.u64 %d1, %d0;"); },
              refuses("it is a pointer"));
  EXPECT_THAT([&] { read(".u64 p, .param .align 4 .b8 q[12]", "0"); },
              refuses("k(.u64, .b8[12]) takes 2 --arg", "has 1"));
}

}  // namespace
}  // namespace systole
