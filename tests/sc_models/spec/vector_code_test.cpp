#include "sc_models/spec/vector_code.h"

#include <gtest/gtest.h>

#include <random>

#include "sc_models/spec/vector_work.h"

namespace systole {
namespace {

using Code = std::vector<Instruction>;

std::vector<uint32_t> unit_words(const VectorProgram& program) {
  std::vector<uint32_t> words(VectorCode::kUnitWords);
  for (const VectorCode& code : encode(program))
    std::ranges::copy(code.words, &words.at(code.first_word));
  return words;
}

/// Of each function in turn, on the result of the one before.
Code chain_of(const std::vector<Function>& functions) {
  Code code;
  code.reserve(functions.size());
  for (const Function function : functions)
    code.push_back(
        {function, {static_cast<uint8_t>(code.empty() ? 0 : kFirstResult + code.size() - 1)}});
  return code;
}

VectorProgram scaled_norm() {
  const VectorAccess rows{DType::int8, 0.25F, {768, 1}, -3};
  const VectorAccess gains{DType::fp16, 1, {0, 1}};
  return {{rows, rows, gains, gains},
          {1e-5F},
          {{Function::add, {0, 1}}, {Function::layer_norm, {kFirstResult, 2, 3, 4}}},
          rows,
          2,
          1};
}

TEST(VectorCode, ATypicalProgramTakesOneCommand) {
  EXPECT_EQ(encode(scaled_norm()).size(), 1);
  EXPECT_EQ(decode_vector_program(unit_words(scaled_norm())), scaled_norm());
}

TEST(VectorCode, TheLargestProgramFitsTheUnit) {
  const VectorAccess access{DType::e5m2, -3, {0xFFFFFFFF, 2, 3, 4, 5, 6, 7, 8}};
  VectorProgram program{std::vector(kMostVectorOperands, access),
                        std::vector(kFirstResult - kMostVectorOperands, 0.1F),
                        chain_of(std::vector(kMostInstructions, Function::exp)),
                        access,
                        8,
                        8};
  program.code.back() = {Function::softmax, {kFirstResult + 62, 31, 5, kFirstResult + 61}};
  EXPECT_EQ(decode_vector_program(unit_words(program)), program);
  EXPECT_TRUE(std::holds_alternative<Command>(decode(encode(Command{encode(program).back()}))));
}

// Programs depend on these words.
TEST(VectorCode, LayoutIsFixed) {
  const VectorProgram program{{{DType::fp16, 2, {0, 7}}}, {1}, {{Function::rms_norm, {0, 1, 1, 1}}},
                              {DType::bf16, 1, {5, 1}},   2,   1};
  const VectorCode expected{
      0, {0x12010101, 0x010201, 0x40000000, 7, 0x0302, 5, 1, 0x3F800000, 0x01010026, 1}};
  EXPECT_EQ(encode(program), std::vector{expected});
}

TEST(VectorCode, BadProgramsAreRefused) {
  const auto is_refused = [](const auto& spoil) {
    VectorProgram program = scaled_norm();
    spoil(program);
    return !decode_vector_program(unit_words(program));
  };
  EXPECT_TRUE(is_refused([](VectorProgram& p) { p.code.clear(); }));
  EXPECT_TRUE(is_refused([](VectorProgram& p) { p.code[0].sources[1] = 5; }));
  EXPECT_TRUE(is_refused([](VectorProgram& p) { p.code[1].sources[3] = kFirstResult + 1; }));
  EXPECT_TRUE(is_refused([](VectorProgram& p) { p.code[0].function = Function::sum; }));
  EXPECT_TRUE(is_refused([](VectorProgram& p) { p.result.dtype = DType{kDTypes.size()}; }));
  EXPECT_TRUE(is_refused([](VectorProgram& p) { p.operands[2].zero = 1; }));
  EXPECT_TRUE(is_refused([](VectorProgram& p) { p.operands.resize(7); }));
  EXPECT_TRUE(is_refused([](VectorProgram& p) { p.constants.resize(29); }));
  EXPECT_TRUE(is_refused([](VectorProgram& p) { p.rank = 9; }));
  EXPECT_TRUE(is_refused([](VectorProgram& p) { p.row_rank = 3; }));
  std::vector<uint32_t> words = unit_words(scaled_norm());
  EXPECT_FALSE(decode_vector_program(std::span(words).first(12)));
  words.at(18) = kFunctions.size();  // In place of the `add`.
  EXPECT_FALSE(decode_vector_program(words));
}

TEST(VectorCode, IsCalledAfterItsDearestFunction) {
  using enum Function;
  EXPECT_EQ(kind_of(chain_of({copy})), VectorOp::copy);
  EXPECT_EQ(kind_of(chain_of({copy, copy})), VectorOp::elementwise);
  EXPECT_EQ(kind_of(chain_of({subtract, maximum})), VectorOp::add);
  EXPECT_EQ(kind_of(chain_of({multiply, add})), VectorOp::elementwise);
  EXPECT_EQ(kind_of(chain_of({add, gelu, exp})), VectorOp::gelu);
  EXPECT_EQ(kind_of(chain_of({add, layer_norm})), VectorOp::norm);
  EXPECT_EQ(kind_of(chain_of({exp, sum})), VectorOp::pool);
}

constexpr VectorConfig kCosts{.activation_cycles = 7,
                              .gelu_cycles = 10,
                              .softmax_cycles = 11,
                              .norm_cycles = 8,
                              .add_cycles = 4};

TEST(VectorWork, CyclesFollowFromTheProgram) {
  using enum Function;
  const auto cycles = [](const std::vector<Function>& functions, const RowPart& part = {}) {
    const VectorProgram program{
        .constants = {0}, .code = chain_of(functions), .rank = 2, .row_rank = 1};
    return static_cast<double>(
               work_of(program, {.sizes = {3, 9}, .part = part}, kCosts).operations) /
           27;
  };
  EXPECT_EQ(cycles({copy}), 1);
  EXPECT_EQ(cycles({add, maximum}), 4 + 1);
  EXPECT_EQ(cycles({multiply, add}), 2);
  EXPECT_EQ(cycles({silu, multiply, gelu}), 7 + 1 + 10);
  EXPECT_EQ(cycles({add, rms_norm}), 1 + 8);
  EXPECT_EQ(cycles({largest}), 1);
  EXPECT_EQ(cycles({rank}), 4);
  EXPECT_EQ(cycles({softmax_top}) + cycles({softmax_power}) + cycles({sum}), cycles({softmax}));
  EXPECT_EQ(cycles({multiply, softmax}, {90, 9, 0}), 1 + 3);
  EXPECT_EQ(cycles({multiply, softmax}, {90, 9, 1}), 1 + 4);
  EXPECT_EQ(cycles({multiply, softmax}, {90, 9, 2}), 1 + 4);
}

TEST(VectorWork, ThePortsCarryEachDistinctElementOnce) {
  EXPECT_EQ(work_of(scaled_norm(), {.sizes = {4, 100}}, kCosts).port_bytes, 3 * 400 + 2 * 200);
  EXPECT_EQ(work_of(scaled_norm(), {.sizes = {4, 100}, .part = {768}}, kCosts).port_bytes,
            2 * 400 + 2 * 200);
  // Windows of 3 × 3, two apart, on 6 of the 8 channels of an image that is 20 wide.
  const VectorProgram pool{{{DType::fp16, 1, {320, 16, 1, 160, 8}}},
                           {},
                           chain_of({Function::largest}),
                           {DType::int8, 1, {30, 6, 1}},
                           5,
                           2};
  EXPECT_EQ(work_of(pool, {.sizes = {4, 5, 6, 3, 3}}, kCosts).port_bytes,
            2 * 9 * 11 * 6 + 4 * 5 * 6);
}

TEST(VectorWork, ACommandMustSuitItsProgram) {
  const auto fault_after = [](const auto& change) {
    Vector vector{{2, 10}, {{{0, 778}, {0, 778}, {0, 20}, {0, 20}}}, {1000, 778}};
    VectorProgram program = scaled_norm();
    change(vector, program);
    return fault_in(program, vector);
  };
  EXPECT_EQ(fault_after([](Vector&, auto&) {}), Fault::none);
  EXPECT_EQ(fault_after([](Vector& v, auto&) { --v.operands[3].bytes; }), Fault::local_address);
  EXPECT_EQ(fault_after([](Vector& v, auto&) { --v.result.bytes; }), Fault::local_address);
  EXPECT_EQ(
      fault_after([](Vector& v, auto& p) { v.result = v.operands[0], p.result = p.operands[0]; }),
      Fault::local_address)
      << "rows cannot be updated in place";
  EXPECT_EQ(fault_after([](Vector& v, auto&) { v.sizes[1] = 0; }), Fault::field);
  EXPECT_EQ(fault_after([](Vector& v, auto&) { v.sizes = {1U << 31, 1U << 31}; }), Fault::field);
  EXPECT_EQ(fault_after([](Vector&, auto& p) { p.result.strides[0] = 9; }), Fault::field);
  EXPECT_EQ(fault_after([](Vector& v, auto&) {
              v.part = {30, 20, 1}, v.result = {};
            }),
            Fault::none);
  EXPECT_EQ(fault_after([](Vector& v, auto&) {
              v.part = {30, 20, 2}, v.result = {};
            }),
            Fault::local_address);
  EXPECT_EQ(fault_after([](Vector& v, auto&) { v.part = {30, 21, 0}; }), Fault::field);
  EXPECT_EQ(fault_after([](Vector& v, auto&) { v.part = {30, 0, 3}; }), Fault::field);
  EXPECT_EQ(fault_after([](Vector& v, auto&) { v.part = {30}, v.sizes[0] = kMostOpenRows + 1; }),
            Fault::field);
  EXPECT_EQ(fault_after([](Vector& v, auto& p) { v.part = {30}, p.code.pop_back(); }),
            Fault::field);
}

/// Runs it on buffers of just its ranges, if it is accepted, so that a sanitizer sees any overrun.
bool runs(const VectorProgram& program, Vector vector, VectorKernel& kernel) {
  std::array<std::vector<uint8_t>, kMostVectorOperands + 1> buffers;
  const auto allocate = [&](size_t tensor, const VectorAccess& access, size_t rank,
                            LocalRange& range) {
    range.bytes =
        static_cast<uint32_t>(std::min<uint64_t>(span_bytes(access, vector.sizes, rank), 1 << 16));
    buffers[tensor].resize(range.bytes, 0x3C);
    return buffers[tensor].data();
  };
  VectorArgs args{.part = vector.part};
  std::ranges::copy(vector.sizes, args.sizes.begin());
  for (size_t i = 0; i < program.operands.size(); ++i)
    args.operands[i] = allocate(i, program.operands[i], program.rank, vector.operands[i]);
  const size_t rank = program.rank - (reduces(program.code.back().function) ? program.row_rank : 0);
  if (writes_result(program, vector))
    args.result = allocate(kMostVectorOperands, program.result, rank, vector.result);
  if (fault_in(program, vector) != Fault::none) return false;
  kernel.run(program, args);
  return true;
}

TEST(VectorWork, WhateverIsAcceptedRunsWithinItsRanges) {
  std::mt19937 random(1);
  VectorKernel kernel;
  int accepted = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    VectorProgram sound = scaled_norm();
    sound.code.back().function = static_cast<Function>(random() % kFunctions.size());
    std::vector<uint32_t> words = unit_words(sound);
    for (int i = 0; i < 2; ++i) words[random() % 24] ^= 1U << random() % 32;
    const std::optional<VectorProgram> program = decode_vector_program(words);
    Vector vector;
    for (uint32_t& size : vector.sizes) size = 1 + static_cast<uint32_t>(random() % 5);
    if (trial % 2 == 0)
      vector.part = {random() % 12, random() % 6, static_cast<uint8_t>(random() % 3)};
    if (program && runs(*program, vector, kernel)) ++accepted;
  }
  EXPECT_GT(accepted, 2000);
}

}  // namespace
}  // namespace systole
