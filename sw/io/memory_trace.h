#pragma once

#include <cstdint>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

namespace systole {

inline constexpr uint32_t kTraceRequestBytes = 64;

struct TraceRequest {
  uint64_t address;
  bool write;
  uint64_t cycle;  ///< Of the memory's clock. It is offered no earlier.

  bool operator==(const TraceRequest&) const = default;
};

/// Reads the lines of DRAMsim3 and Ramulator as they are needed, from a file or a pipe, in constant
/// memory. An address stands for the aligned 64 bytes that hold it.
class MemoryTrace {
 public:
  struct Limits {
    uint64_t capacity_bytes;
    uint64_t last_cycle;
  };

  MemoryTrace(const std::string& path, Limits limits);

  /// Nothing at the end. Throws InputError with the file and line, or if there was no request.
  std::optional<TraceRequest> next();
  /// From 0 to 1; always 0 for a pipe.
  double share_read();
  /// Some addresses without 0x were read as hexadecimal, though none of them has a letter.
  bool may_be_decimal() const { return has_bare_digits_ && !has_bare_letters_; }

 private:
  std::optional<std::string_view> next_line();
  /// Nothing for a line that holds no request.
  std::optional<TraceRequest> parse(std::string_view line);
  uint64_t address_from(std::string_view word, int base);
  bool is_write(std::string_view word) const;
  uint64_t cycle_from(std::string_view word) const;
  [[noreturn]] void refuse(std::string_view cause) const;

  std::string path_;
  Limits limits_;
  std::ifstream file_;
  std::string buffer_;
  size_t line_ = 0;
  bool is_first_line_ = true;     ///< Of those with a word. It may be a heading.
  std::optional<bool> is_timed_;  ///< As the first request is.
  bool has_bare_digits_ = false;
  bool has_bare_letters_ = false;
  size_t unaligned_line_ = 0;  ///< The first whose bare digits are no multiple of 0x40.
};

}  // namespace systole
