#pragma once

#include <deque>

#include "sc_models/compute/mma_pins.h"

namespace systole {

/// The MMA unit at `cycle` fidelity, and the reference for its RTL: the same pins, cycle for cycle.
/// It works out a beat's results at once by mma_scalar(), and holds them back.
class MmaLanes : public PinMma {
 public:
  MmaLanes(const MmaShape& shape, uint32_t pipeline_cycles, const MmaArithmetic& profile)
      : pipeline_cycles_(pipeline_cycles), profile_(profile), out_(shape) {
    out_.in_ready = true;
  }

  const MmaOutputs& settle(const MmaInputs& /*in*/) override { return out_; }
  const MmaOutputs& clock(const MmaInputs& in) override;

 private:
  struct Result {
    uint64_t due_cycle;
    std::vector<uint32_t> sums;
  };

  uint32_t pipeline_cycles_;
  MmaArithmetic profile_;
  std::deque<Result> owed_;
  uint64_t cycle_ = 0;
  MmaOutputs out_;
};

/// What a beat must give, as MmaOutputs::out has it.
std::vector<uint32_t> results_of(const std::vector<MmaPart>& beat, const MmaArithmetic& profile);

}  // namespace systole
