#include "tb/cosim/icarus_array.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <optional>
#include <utility>

#include "sw/io/builtin_files.h"

namespace systole {
namespace {

constexpr size_t kFlagOutputs = 5;
constexpr size_t kWordDigits = 8;

/// In the order of icarus/systole_array_pipe.sv.
std::string line_of(const ArrayInputs& in) {
  const auto bits = [](bool has_meaning, uint32_t value, size_t width) {
    return has_meaning ? fmt::format("{:0{}b}", value, width) : std::string(width, 'x');
  };
  const bool begins = in.in_valid && in.first;
  std::string line = fmt::format("{:d}{:d}{:d}{:d}{:d}", !in.reset, in.overlap, in.preload_valid,
                                 in.out_ready, in.in_valid);
  line += bits(in.in_valid, in.first ? 1 : 0, 1) + bits(in.in_valid, in.last ? 1 : 0, 1);
  line += bits(in.in_valid, static_cast<uint32_t>(in.dtype), 2);
  line += bits(begins, in.wants_preload ? 1 : 0, 1);
  line += bits(begins, in.depth, std::bit_width(in.a.size()));
  for (const auto* valid : {&in.row_valid, &in.col_valid}) {
    for (size_t lane = valid->size(); lane-- > 0;) line += bits(in.in_valid, (*valid)[lane], 1);
  }
  for (const auto& [valid, operands] : {std::pair(&in.row_valid, &in.a), {&in.col_valid, &in.b}}) {
    line += ' ';
    for (size_t lane = valid->size(); lane-- > 0;) {
      std::string digits = fmt::format("{:04x}", (*operands)[lane]);
      const size_t unused_digits = in.dtype == DType::int8 ? 2 : 0;
      std::fill_n(digits.begin(), in.in_valid && (*valid)[lane] != 0 ? unused_digits : 4, 'x');
      line += digits;
    }
  }
  line += ' ';
  for (size_t lane = in.preload.size(); lane-- > 0;)
    line += in.preload_valid ? fmt::format("{:08x}", in.preload[lane]) : "xxxxxxxx";
  return line + '\n';
}

std::string_view digits_of(std::string_view lanes, size_t lane) {
  return lanes.substr(lanes.size() - (lane + 1) * kWordDigits, kWordDigits);
}

std::optional<uint32_t> known_word(std::string_view digits) {
  uint32_t word = 0;
  const char* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, word, 16).ptr != end) return std::nullopt;
  return word;
}

}  // namespace

std::filesystem::path compile_for_icarus(const RtlSources& sources, const RtlParameters& array) {
  std::vector<std::string> parameters;
  for (const auto& [name, value] : array.values())
    parameters.push_back(fmt::format(".{}({})", name, value));
  const auto harness = std::ranges::find(builtin_files(), "tb/cosim/icarus/systole_array_pipe.sv",
                                         &BuiltinFile::path);
  return compile_for_icarus(
      sources, "systole_array_pipe",
      fmt::format("`define SYSTOLE_ROWS {}\n`define SYSTOLE_COLS {}\n"
                  "`define SYSTOLE_PARAMETERS {}\n{}",
                  array.rows, array.cols, fmt::join(parameters, ", "), harness->content));
}

IcarusArray::IcarusArray(const std::filesystem::path& program, const RtlParameters& array,
                         const RtlRun& run)
    : session_(program, run),
      rows_(array.rows),
      cols_(array.cols),
      out_(array.cols),
      sums_(size_t{array.rows} * array.cols) {}

const ArrayOutputs& IcarusArray::settle(const ArrayInputs& in) {
  if (!std::exchange(was_reset_, true)) {
    ArrayInputs reset(rows_, cols_);
    reset.reset = true;
    settle(reset);
    clock(reset);
  }
  session_.send(line_of(in));
  read_outputs(in, session_.receive());
  return out_;
}

void IcarusArray::clock(const ArrayInputs& /*in*/) {
  const std::string answer = session_.receive();
  for (size_t pe = 0; pe < sums_.size(); ++pe)
    sums_[pe] = known_word(digits_of(answer, pe)).value_or(~0U);
}

void IcarusArray::read_outputs(const ArrayInputs& in, std::string_view answer) {
  const auto flag = [&](size_t place, std::string_view name, bool has_meaning) {
    const char level = answer.at(place);
    if (level != '0' && level != '1' && has_meaning && !in.reset)
      throw UnknownBits(fmt::format("{} is {}", name, level == 'z' ? 'Z' : 'X'));
    return level == '1';
  };
  out_.in_ready = flag(0, "in_ready_o", in.in_valid);
  out_.preload_ready = flag(1, "preload_ready_o", in.preload_valid);
  out_.out_valid = flag(2, "out_valid_o", true);
  out_.out_last = flag(3, "out_last_o", out_.out_valid);
  out_.busy = answer.at(4) != '0';
  if (!out_.out_valid || in.reset) return;
  for (size_t j = 0; j < cols_; ++j) {
    const std::string_view digits = digits_of(answer.substr(kFlagOutputs), j);
    const std::optional<uint32_t> word = known_word(digits);
    if (!word) throw UnknownBits(fmt::format("column {} of a valid result is 'h{}", j, digits));
    out_.out[j] = *word;
  }
}

}  // namespace systole
