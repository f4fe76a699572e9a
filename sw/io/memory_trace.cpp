#include "sw/io/memory_trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <utility>

#include "sw/io/input_file.h"

namespace systole {
namespace {

constexpr size_t kLongestLineBytes = 64 * kKiB;
constexpr std::string_view kForms = "'ADDRESS READ|WRITE [CYCLE]' or 'LD|ST ADDRESS'";
constexpr auto kReads = std::to_array<std::string_view>({"read", "r", "p_mem_rd", "p_fetch", "ld"});
constexpr auto kWrites = std::to_array<std::string_view>({"write", "w", "p_mem_wr", "boff", "st"});

bool is_plain_ascii(char letter) { return (letter >= ' ' && letter <= '~') || letter == '\t'; }

bool is_separator(char letter) {
  return letter == ' ' || letter == '\t' || letter == ',' || letter == ';' || letter == '"';
}

/// Removes the first word from `text`. Empty if there is none.
std::string_view take_word(std::string_view& text) {
  const auto* const first = std::ranges::find_if_not(text, is_separator);
  const auto* const last = std::find_if(first, text.end(), is_separator);
  text = {last, text.end()};
  return {first, last};
}

/// Saturates at kHuge.
std::optional<uint64_t> parse_digits(std::string_view digits, int base) {
  uint64_t value = kHuge;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error == std::errc::invalid_argument || end != digits.end()) return std::nullopt;
  return value;
}

}  // namespace

MemoryTrace::MemoryTrace(const std::string& path, Limits limits)
    : path_(path),
      limits_(limits),
      file_(in_context(path, [&] { return open_file(path); })),
      buffer_(kLongestLineBytes + 1, '\0') {}

std::optional<TraceRequest> MemoryTrace::next() {
  return in_context(path_, [&]() -> std::optional<TraceRequest> {
    while (const std::optional<std::string_view> line = next_line()) {
      if (const std::optional<TraceRequest> request = parse(*line)) return request;
    }
    if (!is_timed_) throw InputError(fmt::format("the trace is empty; a line is {}", kForms));
    if (may_be_decimal() && unaligned_line_ != 0) {
      refuse_line(unaligned_line_,
                  "the addresses look decimal, but would be read as hexadecimal; write them in "
                  "hexadecimal with 0x, or in decimal as 'LD|ST ADDRESS'");
    }
    return std::nullopt;
  });
}

double MemoryTrace::share_read() {
  std::error_code error;
  const auto bytes = static_cast<double>(std::filesystem::file_size(path_, error));
  if (error || bytes == 0) return 0;
  return file_.eof() ? 1 : std::min(1.0, static_cast<double>(file_.tellg()) / bytes);
}

std::optional<std::string_view> MemoryTrace::next_line() {
  ++line_;
  file_.getline(buffer_.data(), std::ssize(buffer_));
  if (file_.bad()) refuse("cannot read it: " + std::generic_category().message(errno));
  if (file_.gcount() == 0) return std::nullopt;
  const std::string_view line =
      trimmed(std::string_view(buffer_).substr(0, file_.gcount() - (file_.good() ? 1 : 0)));
  if (line.find('\0') != std::string_view::npos) {
    refuse("a trace must be UTF-8 text; convert UTF-16 with `iconv -f UTF-16 -t UTF-8`");
  }
  if (line.find('\r') != std::string_view::npos) {
    refuse(R"(lines must end in LF or CRLF; convert CR with `tr '\r' '\n'`)");
  }
  if (file_.fail()) refuse("it is longer than " + format_bytes(kLongestLineBytes));
  return line;
}

std::optional<TraceRequest> MemoryTrace::parse(std::string_view line) {
  line = line.substr(0, line.find('#'));
  std::string decoded;
  if (!std::ranges::all_of(line, is_plain_ascii)) {
    line = decoded = in_context(line_label(line_), [&] { return decode_text(line); });
  }
  std::string_view rest = line;
  const std::string_view first = take_word(rest);
  const std::string_view second = take_word(rest);
  const std::string_view cycle = take_word(rest);
  if (first.empty()) return std::nullopt;
  if (std::exchange(is_first_line_, false) && lower_case(first).starts_with("addr"))
    return std::nullopt;
  const bool is_ramulator_2 =
      first.size() == 2 && (lower_case(first) == "ld" || lower_case(first) == "st");
  if (second.empty() || !(is_ramulator_2 ? cycle : take_word(rest)).empty()) {
    refuse(fmt::format("a line must be {}, not {}", kForms, in_quotes(trimmed(line))));
  }
  const bool is_timed = !cycle.empty();
  if (std::exchange(is_timed_, is_timed).value_or(is_timed) != is_timed) {
    refuse("either every request has a cycle, or none has");
  }
  if (is_ramulator_2) return TraceRequest{address_from(second, 10), is_write(first), 0};
  const bool write = is_write(second);
  return TraceRequest{address_from(first, 16), write, is_timed ? cycle_from(cycle) : 0};
}

/// `base` is that of an address without 0x.
uint64_t MemoryTrace::address_from(std::string_view word, int base) {
  const bool is_bare = !word.starts_with("0x") && !word.starts_with("0X");
  const std::optional<uint64_t> address =
      is_bare ? parse_digits(word, base) : parse_digits(word.substr(2), 16);
  const std::string_view notation = is_bare && base == 10 ? "decimal" : "hexadecimal";
  if (!address) refuse(fmt::format("the address must be {}, not {}", notation, in_quotes(word)));
  if (*address >= limits_.capacity_bytes) {
    refuse(fmt::format("address {} is beyond the memory, which holds {} and ends at {:#x}{}",
                       in_quotes(word), format_bytes(limits_.capacity_bytes),
                       limits_.capacity_bytes - 1,
                       is_bare ? fmt::format("; it was read as {}", notation) : ""));
  }
  if (is_bare && base == 16 && *address > 9) {
    (parse_digits(word, 10) ? has_bare_digits_ : has_bare_letters_) = true;
    if (unaligned_line_ == 0 && *address % kTraceRequestBytes != 0) unaligned_line_ = line_;
  }
  return *address / kTraceRequestBytes * kTraceRequestBytes;
}

bool MemoryTrace::is_write(std::string_view word) const {
  const std::string operation = lower_case(word);
  if (std::ranges::find(kReads, operation) != kReads.end()) return false;
  if (std::ranges::find(kWrites, operation) != kWrites.end()) return true;
  refuse(fmt::format("the operation must be READ or WRITE, not {}; a line is {}", in_quotes(word),
                     kForms));
}

uint64_t MemoryTrace::cycle_from(std::string_view word) const {
  std::optional<uint64_t> cycle = parse_digits(word, 10);
  // As programs print floats. 1.000 stays out, since it could be a thousand.
  if (!cycle && (word.ends_with(".0") || word.find_first_of("eE") != std::string_view::npos)) {
    cycle = parse_whole_number(word);  // If negative, it wraps to beyond any limit.
  }
  if (cycle && *cycle <= limits_.last_cycle) return *cycle;
  refuse(fmt::format("the cycle must be a whole number from 0 to {}, not {}", limits_.last_cycle,
                     in_quotes(word)));
}

void MemoryTrace::refuse(std::string_view cause) const { refuse_line(line_, cause); }

}  // namespace systole
