#include "tb/cosim/icarus_mma.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "sc_models/compute/array_pins.h"
#include "sw/io/builtin_files.h"

namespace systole {
namespace {

constexpr size_t kSumDigits = 8;

/// In hexadecimal, the last byte first. Those from `known_bits` on are X.
std::string vector_digits(const MmaVector& vector, size_t known_bits) {
  std::string digits = fmt::format("{:02x}", fmt::join(vector.rbegin(), vector.rend(), ""));
  std::fill_n(digits.begin(), digits.size() - known_bits / 4, 'x');
  return digits;
}

/// In the order of icarus/systole_mma_pipe.sv.
std::string part_words(const MmaPart& part, bool is_valid) {
  const auto bits = [](bool has_meaning, uint32_t value, size_t width) {
    return has_meaning ? fmt::format("{:0{}b}", value, width) : std::string(width, 'x');
  };
  const bool is_used = is_valid && std::ranges::count(part.row_valid, 1) > 0;
  const size_t known_bits = is_used ? size_t{part.depth} * info(part.dtype).bits : 0;
  std::string words = ' ' + bits(is_used, static_cast<uint32_t>(part.dtype), 4) +
                      bits(is_used && !info(part.dtype).is_float, part.float_sums ? 1 : 0, 1) +
                      bits(is_used, part.depth, 7);
  for (const auto* valid : {&part.row_valid, &part.col_valid}) {
    for (size_t lane = valid->size(); lane-- > 0;) words += bits(is_valid, (*valid)[lane], 1);
  }
  for (const auto& [valid, vectors] :
       {std::pair(&part.row_valid, &part.a), {&part.col_valid, &part.b}}) {
    words += ' ';
    for (size_t lane = valid->size(); lane-- > 0;)
      words += vector_digits((*vectors)[lane], (*valid)[lane] != 0 ? known_bits : 0);
  }
  words += ' ';
  for (size_t lane = part.c.size(); lane-- > 0;) {
    const bool has_meaning = is_used && part.row_valid[lane / part.b.size()] != 0 &&
                             part.col_valid[lane % part.b.size()] != 0;
    words += has_meaning ? fmt::format("{:08x}", part.c[lane]) : std::string(kSumDigits, 'x');
  }
  return words;
}

}  // namespace

std::filesystem::path compile_for_icarus(const RtlSources& sources, const MmaParameters& unit) {
  std::vector<std::string> parameters;
  for (const auto& [name, value] : unit.values())
    parameters.push_back(fmt::format(".{}({})", name, value));
  const auto harness =
      std::ranges::find(builtin_files(), "tb/cosim/icarus/systole_mma_pipe.sv", &BuiltinFile::path);
  return compile_for_icarus(sources, "systole_mma_pipe",
                            fmt::format("`define SYSTOLE_SHAPE Rows = {}, Cols = {}, Ways = "
                                        "{}\n`define SYSTOLE_PARAMETERS {}\n{}",
                                        unit.shape.rows, unit.shape.cols, unit.shape.ways,
                                        fmt::join(parameters, ", "), harness->content));
}

const MmaOutputs& IcarusMma::settle(const MmaInputs& in) {
  if (!std::exchange(was_reset_, true)) {
    MmaInputs reset(shape_);
    reset.reset = true;
    settle(reset);
    clock(reset);
  }
  std::string line = fmt::format("{:d}{:d}{:d}", !in.reset, in.in_valid, in.out_ready);
  for (const MmaPart& part : in.parts) line += part_words(part, in.in_valid);
  session_.send(line + '\n');
  const std::string answer = session_.receive();
  if (!in.reset) read_outputs(answer);
  return out_;
}

const MmaOutputs& IcarusMma::clock(const MmaInputs& /*in*/) {
  read_outputs(session_.receive());
  return out_;
}

void IcarusMma::read_outputs(const std::string& answer) {
  size_t place = 0;
  for (const auto& [pin, level] : {std::pair("in_ready_o", &out_.in_ready),
                                   {"out_valid_o", &out_.out_valid},
                                   {"busy_o", &out_.busy}}) {
    const char digit = answer.at(place++);
    if (digit != '0' && digit != '1')
      throw ArrayError(fmt::format("{} is {}", pin, digit == 'z' ? 'Z' : 'X'));
    *level = digit == '1';
  }
  for (size_t lane = out_.out_valid ? out_.out.size() : 0; lane-- > 0; place += kSumDigits) {
    const std::string digits = answer.substr(place, kSumDigits);
    const char* end = digits.data() + digits.size();
    if (std::from_chars(digits.data(), end, out_.out[lane], 16).ptr != end)
      throw ArrayError(fmt::format("lane {} of valid results is 'h{}", lane, digits));
  }
}

}  // namespace systole
