#pragma once

#include <filesystem>
#include <memory>

#include "sc_models/compute/array_pins.h"
#include "tb/verilated/verilate.h"
#include "tb/verilated/verilated_model.h"

namespace systole {

/// The Verilated array. It is reset before its first cycle, and throws ArrayError when an assertion
/// fails. Instances are independent; each must stay on the thread that made it.
class RtlArray : public PinArray {
 public:
  /// `library` comes from verilate(), for these parameters and this format of waves.
  RtlArray(const std::filesystem::path& library, const RtlParameters& parameters,
           const RtlRun& run = {});
  ~RtlArray() override;

  const ArrayOutputs& settle(const ArrayInputs& in) override;
  void clock(const ArrayInputs& in) override;
  std::span<const uint32_t> sums() override;

  /// Runs the RTL's `final` blocks, whose assertions may fail too. No cycle may follow.
  void finish();
  CodeCoverage coverage() const;

 private:
  void power_up();

  struct Model;
  std::unique_ptr<Model> model_;
  ArrayOutputs out_;
  bool was_reset_ = false;
};

}  // namespace systole
