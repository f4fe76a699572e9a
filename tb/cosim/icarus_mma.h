#pragma once

#include <filesystem>

#include "tb/cosim/icarus.h"
#include "tb/verilated/mma_parameters.h"

namespace systole {

std::filesystem::path compile_for_icarus(const RtlSources& sources, const MmaParameters& unit);

/// The MMA unit on Icarus. Its registers start as X, and so is every input that carries no meaning
/// in a cycle. It is reset before its first cycle, and throws ArrayError if an output is unknown.
class IcarusMma : public PinMma {
 public:
  IcarusMma(const std::filesystem::path& program, const MmaShape& shape, const RtlRun& run)
      : session_(program, run), shape_(shape), out_(shape) {}

  const MmaOutputs& settle(const MmaInputs& in) override;
  const MmaOutputs& clock(const MmaInputs& in) override;

  void finish() { session_.finish(); }

 private:
  void read_outputs(const std::string& answer);

  IcarusSession session_;
  MmaShape shape_;
  MmaOutputs out_;
  bool was_reset_ = false;
};

}  // namespace systole
