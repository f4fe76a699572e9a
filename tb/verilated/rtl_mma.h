#pragma once

#include <filesystem>

#include "tb/verilated/mma_parameters.h"
#include "tb/verilated/verilated_model.h"

namespace systole {

/// The Verilated MMA unit. It is reset before its first cycle, and throws ArrayError when an
/// assertion fails.
class RtlMma : public PinMma {
 public:
  /// `library` comes from verilate(), for these parameters and this format of waves.
  RtlMma(const std::filesystem::path& library, const MmaParameters& parameters,
         const RtlRun& run = {});

  const MmaOutputs& settle(const MmaInputs& in) override;
  const MmaOutputs& clock(const MmaInputs& in) override;

  /// Runs the RTL's `final` blocks, whose assertions may fail too. No cycle may follow.
  void finish() { model_.finish(); }
  CodeCoverage coverage() const { return model_.coverage(); }

 private:
  void drive(const MmaInputs& in);
  const MmaOutputs& read_outputs();

  MmaShape shape_;
  VerilatedModel model_;
  RtlPort rst_n_ = model_.port("rst_ni"), busy_ = model_.port("busy_o");
  RtlPort in_valid_ = model_.port("in_valid_i"), in_ready_ = model_.port("in_ready_o");
  RtlPort dtype_ = model_.port("dtype_i"), float_sums_ = model_.port("float_sums_i");
  RtlPort depth_ = model_.port("depth_i"), c_ = model_.port("c_i");
  RtlPort row_valid_ = model_.port("row_valid_i"), a_ = model_.port("a_i");
  RtlPort col_valid_ = model_.port("col_valid_i"), b_ = model_.port("b_i");
  RtlPort out_valid_ = model_.port("out_valid_o"), out_ready_ = model_.port("out_ready_i");
  RtlPort results_ = model_.port("out_o");
  MmaOutputs out_;
  bool was_reset_ = false;
};

}  // namespace systole
