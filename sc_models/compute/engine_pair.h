#pragma once

#include <memory>

#include "sc_models/compute/mma_engine.h"

namespace systole {

/// A core's array and MMA unit. They share the SRAM port and work one at a time: the command
/// processor lets one finish before it starts the other.
class EnginePair : public Engine {
 public:
  /// Without `make_mma`, the MMA unit has the `tile` fidelity. For the SIMT unit it always has.
  EnginePair(const sc_core::sc_module_name& name, const EngineContext& context,
             const EngineFactory& make_array, const EngineFactory& make_mma = {})
      : Engine(name, context),
        array_(make_array("array", context)),
        mma_("mma", context),
        chosen_mma_(make_mma ? make_mma("chosen_mma", context) : nullptr) {}

  void start(const Matmul& matmul, Cycle now) override {
    Engine* mma = chosen_mma_ ? chosen_mma_.get() : &mma_;
    current_ = matmul.unit == Unit::mma ? mma : array_.get();
    current_->start(matmul, now);
  }
  Cycle tick(Cycle now) override { return current_->tick(now); }
  Cycle starved_cycles(Cycle from, Cycle to) const override {
    return current_->starved_cycles(from, to);
  }
  void end_layer() override {
    array_->end_layer();
    if (chosen_mma_) chosen_mma_->end_layer();
  }
  MmaEngine& mma() { return mma_; }

 private:
  std::unique_ptr<Engine> array_;
  MmaEngine mma_;
  std::unique_ptr<Engine> chosen_mma_;
  Engine* current_ = &mma_;
};

}  // namespace systole
