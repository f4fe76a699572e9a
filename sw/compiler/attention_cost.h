#pragma once

#include <algorithm>

#include "sw/compiler/attention_plan.h"
#include "sw/compiler/cost_model.h"

namespace systole {

/// Estimates the plans of attention that differ only in their slots and in being pipelined.
class AttentionCost {
 public:
  AttentionCost(const AttentionOperation& operation, const AttentionPlan& plan,
                const Capabilities& device);

  Estimate estimate(const AttentionPlan& plan) const;

 private:
  /// Cycles for which transfers hold a core's bus, and its share of the memory.
  struct Traffic {
    double bus = 0, memory = 0;

    double cycles() const { return std::max(bus, memory); }
    Traffic operator+(const Traffic& other) const {
      return {bus + other.bus, memory + other.memory};
    }
  };

  /// Of one MATMUL.
  struct Product {
    double cycles;  ///< For each of its heads.
    double stage_cycles;
    double latency_cycles;
  };

  void measure_tasks(const AttentionTasks& tasks);
  uint64_t keys_in_a_step() const;
  Product product(uint64_t m, uint64_t k, uint64_t group_run) const;
  void count_products();
  double vector_cycles() const;
  Traffic traffic(double bytes, const Place& place, uint64_t run_bytes = 0,
                  uint64_t pitch_bytes = 0) const;
  Traffic traffic_of_keys(const AttentionOperand& operand, uint64_t depth, uint64_t slice) const;
  Traffic traffic_of_scales(const std::optional<AttentionOperand>& scales, uint64_t depth,
                            uint64_t group) const;
  double scale_loads() const;
  void count_traffic(const AttentionTasks& tasks);
  double combining_cycles(const AttentionPlan& plan) const;

  const AttentionOperation& operation_;
  AttentionPlan plan_;
  const Capabilities& device_;
  double latency_;  ///< Of the memory.
  double waves_ = 0;
  double blocks_ = 0, segments_ = 0;  ///< Of the layer.
  // Of a typical task.
  double keys_ = 0, steps_ = 0;
  double engine_ = 0, vector_ = 0, commands_ = 0;
  double engine_latency_ = 0;  ///< Of one MATMUL.
  double stages_ = 0;          ///< The latency that float stages add to its steps.
  double copies_ = 0;          ///< Cycles of the bus, for values that come out of held keys.
  Traffic operands_, queries_, results_, descriptors_;
};

}  // namespace systole
