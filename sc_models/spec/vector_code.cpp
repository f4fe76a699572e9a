#include "sc_models/spec/vector_code.h"

#include <algorithm>
#include <bit>

#include "sc_models/base/arithmetic.h"

// The words, each with its lowest byte first:
//
//     the counts        operands, constants, instructions, rank + 16 · row_rank
//     each operand,     type, a bit for each axis whose stride is not 0, 1 if the scale is not 1,
//     then the result   the zero point; a word for that scale, and one for each of those strides
//     each constant     FP32
//     each instruction  function, three sources; a word for the fourth, if the function has one

namespace systole {
namespace {

using WordBytes = std::array<uint8_t, 4>;

uint32_t word_of(size_t first, size_t second, size_t third, size_t fourth) {
  return static_cast<uint32_t>(first | second << 8 | third << 16 | fourth << 24);
}

void append_access(const VectorAccess& access, std::vector<uint32_t>& words) {
  size_t strided_axes = 0;
  for (size_t axis = 0; axis < kMostVectorAxes; ++axis) {
    if (access.strides[axis] != 0) strided_axes |= size_t{1} << axis;
  }
  const bool is_scaled = access.scale != 1;
  words.push_back(word_of(static_cast<size_t>(access.dtype), strided_axes, is_scaled ? 1 : 0,
                          static_cast<uint8_t>(access.zero)));
  if (is_scaled) words.push_back(float_to_bits(access.scale));
  for (const uint64_t stride : access.strides) {
    if (stride != 0) words.push_back(static_cast<uint32_t>(stride));
  }
}

class ProgramReader {
 public:
  explicit ProgramReader(std::span<const uint32_t> words) : words_(words) {}

  std::optional<VectorProgram> read() {
    const auto [operands, constants, instructions, ranks] = bytes();
    VectorProgram program;
    program.rank = ranks % 16;
    program.row_rank = ranks / 16;
    const size_t inputs = operands + constants;
    if (operands > kMostVectorOperands || inputs > kFirstResult || instructions == 0 ||
        instructions > kMostInstructions || program.rank > kMostVectorAxes ||
        program.row_rank > program.rank) {
      return std::nullopt;
    }
    program.operands.resize(operands);
    program.constants.resize(constants);
    program.code.resize(instructions);
    for (VectorAccess& operand : program.operands) operand = access();
    program.result = access();
    for (float& constant : program.constants) constant = bits_to_float(word());
    for (size_t place = 0; place < instructions; ++place) {
      program.code[place] = instruction(inputs, place);
      require(place + 1 == instructions || !works_on_rows(program.code[place].function));
    }
    return is_sound_ ? std::optional(std::move(program)) : std::nullopt;
  }

 private:
  bool require(bool condition) {
    is_sound_ = is_sound_ && condition;
    return condition;
  }
  uint32_t word() { return require(next_ < words_.size()) ? words_[next_++] : 0; }
  WordBytes bytes() { return std::bit_cast<WordBytes>(word()); }

  VectorAccess access() {
    const auto [dtype, strided_axes, is_scaled, zero] = bytes();
    require(dtype < kDTypes.size() && is_scaled <= 1 &&
            (zero == 0 || static_cast<DType>(dtype) == DType::int8));
    VectorAccess access{static_cast<DType>(dtype), is_scaled != 0 ? bits_to_float(word()) : 1};
    access.zero = static_cast<int8_t>(zero);
    for (size_t axis = 0; axis < kMostVectorAxes; ++axis) {
      if ((strided_axes >> axis & 1) != 0) access.strides[axis] = word();
    }
    return access;
  }

  Instruction instruction(size_t inputs, size_t place) {
    const auto [function, a, b, c] = bytes();
    if (!require(function < kFunctions.size())) return {};
    const size_t arguments = kFunctions[function].arguments;
    const Instruction instruction{static_cast<Function>(function),
                                  {a, b, c, arguments == 4 ? bytes()[0] : uint8_t{0}}};
    for (const size_t source : std::span(instruction.sources).first(arguments)) {
      require(source < kFirstResult ? source < inputs : source - kFirstResult < place);
    }
    return instruction;
  }

  std::span<const uint32_t> words_;
  size_t next_ = 0;
  bool is_sound_ = true;
};

}  // namespace

std::vector<VectorCode> encode(const VectorProgram& program) {
  std::vector<uint32_t> words{word_of(program.operands.size(), program.constants.size(),
                                      program.code.size(), program.rank + 16 * program.row_rank)};
  for (const VectorAccess& operand : program.operands) append_access(operand, words);
  append_access(program.result, words);
  std::ranges::transform(program.constants, std::back_inserter(words), float_to_bits);
  for (const auto& [function, sources] : program.code) {
    words.push_back(word_of(static_cast<size_t>(function), sources[0], sources[1], sources[2]));
    if (info(function).arguments == 4) words.push_back(sources[3]);
  }

  std::vector<VectorCode> commands(ceil_div(words.size(), VectorCode::kWords));
  words.resize(commands.size() * VectorCode::kWords);
  for (size_t i = 0; i < commands.size(); ++i) {
    commands[i].first_word = static_cast<uint32_t>(i * VectorCode::kWords);
    std::copy_n(&words[commands[i].first_word], VectorCode::kWords, commands[i].words.begin());
  }
  return commands;
}

std::optional<VectorProgram> decode_vector_program(std::span<const uint32_t> words) {
  return ProgramReader(words).read();
}

VectorOp kind_of(std::span<const Instruction> code) {
  if (code.size() == 1) return info(code.front().function).op;
  VectorOp kind = VectorOp::elementwise;
  for (const Instruction& instruction : code) kind = std::max(kind, info(instruction.function).op);
  const bool is_sum = kind == VectorOp::elementwise && !code.empty() &&
                      info(code.front().function).op == VectorOp::add;
  return is_sum ? VectorOp::add : kind;
}

}  // namespace systole
