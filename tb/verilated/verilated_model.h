#pragma once

#include <cstring>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "tb/verilated/code_coverage.h"
#include "tb/verilated/rtl_options.h"
#include "tb/verilated/rtl_top.h"

namespace systole {

struct RtlRun {
  Waves waves;
  uint64_t seed = 1;      ///< Of the bits that registers start with.
  std::string name;       ///< For the message, should the RTL loop for ever.
  bool coverage = false;  ///< The library must have been built with it.
  /// Told the first 100 different warnings of the RTL, and errors that do not stop it, without
  /// their time. Whatever else it prints goes to standard error.
  WarningListener on_warning;
};

/// A port's storage in a model: little-endian, lane 0 first.
class RtlPort {
 public:
  RtlPort(void* data, size_t bits)
      : used_bytes_((bits + 7) / 8), data_(static_cast<uint8_t*>(data)) {}

  bool is_high() const { return *data_ != 0; }
  const uint32_t* words() const { return reinterpret_cast<const uint32_t*>(data_); }
  std::span<uint8_t> bytes() const { return {data_, used_bytes_}; }
  /// This and set_value() are for up to 64 bits.
  uint64_t value() const {
    uint64_t value = 0;
    std::memcpy(&value, data_, used_bytes_);
    return value;
  }
  void set_value(uint64_t value) { set_bytes(&value); }
  void clear() { std::memset(data_, 0, used_bytes_); }
  void set(bool level) { *data_ = level ? 1 : 0; }
  /// The bits of the last byte that the port lacks must be 0.
  void set_bytes(const void* bytes) { std::memcpy(data_, bytes, used_bytes_); }
  void set_bits(const std::vector<uint8_t>& lanes) {
    clear();
    for (size_t lane = 0; lane < lanes.size(); ++lane) {
      data_[lane / 8] |= static_cast<uint8_t>(lanes[lane] << lane % 8);
    }
  }
  /// One of a row of fields of that many bits.
  void set_field(size_t index, size_t bits, uint32_t value) {
    for (size_t bit = index * bits; bit < (index + 1) * bits; ++bit, value >>= 1) {
      data_[bit / 8] =
          static_cast<uint8_t>((data_[bit / 8] & ~(1U << bit % 8)) | (value & 1U) << bit % 8);
    }
  }
  /// One of a row of slices of that size.
  template <typename Element>
  void set_slice(size_t index, const std::vector<Element>& slice) {
    const size_t bytes = slice.size() * sizeof(Element);
    std::memcpy(&data_[index * bytes], slice.data(), bytes);
  }

 private:
  size_t used_bytes_;
  uint8_t* data_;
};

/// One instance of any Verilated module. Instances are independent; each must stay on the thread
/// that made it.
class VerilatedModel {
 public:
  /// `library` comes from verilate(), for this top and this format of waves.
  VerilatedModel(const std::filesystem::path& library, const RtlTop& top, const RtlRun& run);
  ~VerilatedModel();

  /// One of the top's `port_bits`.
  RtlPort port(const std::string& name) const;
  /// The storage of one that the RTL marks as public to Verilator; empty if there is none.
  std::span<uint8_t> public_variable(const std::string& scope, const std::string& name) const;
  /// Half a cycle. Throws ArrayError when an assertion fails.
  void step(bool clock_level);
  /// Runs the RTL's `final` blocks, whose assertions may fail too. No step may follow.
  void finish();

  /// They are checked from the start.
  void check_assertions(bool checks);

  /// For a savable top: restore() undoes all since save(), of which waves show nothing.
  void save();
  void restore();

  /// To be called after the first reset: what has toggled until then does not count.
  void begin_coverage();
  CodeCoverage coverage() const;

 private:
  struct Instance;
  std::unique_ptr<Instance> instance_;
};

}  // namespace systole
