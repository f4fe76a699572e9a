#pragma once

#include <memory>
#include <set>

#include "sc_models/compute/engine.h"

namespace systole {

/// Gives chosen layers to one model of an engine and the rest to another. The engine is empty at
/// every barrier, so the change leaves no trace.
class LayeredEngine : public Engine {
 public:
  /// Layers count from 0, over all submissions.
  LayeredEngine(const sc_core::sc_module_name& name, const EngineContext& context,
                const EngineFactory& usual, const EngineFactory& chosen,
                std::set<size_t> chosen_layers)
      : Engine(name, context),
        usual_(usual("usual", context)),
        chosen_(chosen("chosen", context)),
        chosen_layers_(std::move(chosen_layers)) {}

  void start(const Matmul& matmul, Cycle now) override { current().start(matmul, now); }
  Cycle tick(Cycle now) override { return current().tick(now); }
  Cycle starved_cycles(Cycle from, Cycle to) const override {
    return current().starved_cycles(from, to);
  }
  void end_layer() override { ++layer_; }

 private:
  Engine& current() const { return chosen_layers_.contains(layer_) ? *chosen_ : *usual_; }

  std::unique_ptr<Engine> usual_, chosen_;
  std::set<size_t> chosen_layers_;
  size_t layer_ = 0;
};

}  // namespace systole
