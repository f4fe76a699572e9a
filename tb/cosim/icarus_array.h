#pragma once

#include <filesystem>
#include <vector>

#include "sc_models/compute/array_pins.h"
#include "tb/cosim/icarus.h"
#include "tb/verilated/rtl_parameters.h"

namespace systole {

/// An output that has a meaning is X or Z.
class UnknownBits : public ArrayError {
 public:
  using ArrayError::ArrayError;
};

std::filesystem::path compile_for_icarus(const RtlSources& sources, const RtlParameters& array);

/// The array on Icarus. Its registers start as X, and so is every input that carries no meaning in
/// a cycle. It is reset before its first cycle. Unknown bits of busy_o and sums_o read as ones.
class IcarusArray : public PinArray {
 public:
  IcarusArray(const std::filesystem::path& program, const RtlParameters& array, const RtlRun& run);

  const ArrayOutputs& settle(const ArrayInputs& in) override;
  void clock(const ArrayInputs& in) override;
  std::span<const uint32_t> sums() override { return sums_; }

  void finish() { session_.finish(); }

 private:
  void read_outputs(const ArrayInputs& in, std::string_view answer);

  IcarusSession session_;
  uint32_t rows_, cols_;
  ArrayOutputs out_;
  std::vector<uint32_t> sums_;
  bool was_reset_ = false;
};

}  // namespace systole
