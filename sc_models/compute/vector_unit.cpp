#include "sc_models/compute/vector_unit.h"

#include <algorithm>

#include "sc_models/base/arithmetic.h"

namespace systole {

VectorUnit::VectorUnit(const EngineContext& context)
    : config_(context.device.vector),
      port_bytes_per_cycle_(context.device.sram.engine_bytes_per_cycle),
      timing_only_(context.timing_only),
      counters_(context.counters),
      sram_(context.sram),
      finished_(context.finished) {}

void VectorUnit::start(const Vector& vector, Cycle now) {
  pass_on(vector);
  const uint64_t operations = vector.steps * cycles_a_step(vector.op) + vector.plain_steps;
  const Cycle work = ceil_div(operations, config_.lanes);
  const uint64_t bytes = uint64_t{vector.a_bytes} + vector.b_bytes + vector.result_bytes;
  const Cycle port_cycles = port_bytes_per_cycle_ == 0 ? 0 : ceil_div(bytes, port_bytes_per_cycle_);
  const Cycle cycles = std::max(work, port_cycles);

  counters_.vector_operations += operations;
  counters_.vector_cycles += work;
  counters_.compute_cycles += work;
  counters_.engine_bytes += bytes;
  counters_.engine_port_cycles += port_cycles;
  counters_.stall_sram += cycles - work;
  free_at_ = std::max(free_at_, now) + cycles;
  finished_.push_back({free_at_});
}

uint64_t VectorUnit::cycles_a_step(VectorOp op) const {
  switch (op) {
    case VectorOp::add:
      return config_.add_cycles;
    case VectorOp::activation:
      return config_.activation_cycles;
    case VectorOp::gelu:
      return config_.gelu_cycles;
    case VectorOp::softmax:
      return config_.softmax_cycles;
    case VectorOp::norm:
      return config_.norm_cycles;
    default:
      return 1;
  }
}

void VectorUnit::pass_on(const Vector& vector) {
  bytes_.resize(std::max({vector.a_bytes, vector.b_bytes, vector.result_bytes}));
  if (vector.b_bytes > 0) sram_.read({vector.b, vector.b_bytes}, bytes_.data());
  if (vector.a_bytes > 0) sram_.read({vector.a, vector.a_bytes}, bytes_.data());
  for (size_t i = vector.a_bytes; i < vector.result_bytes && !timing_only_; ++i) {
    bytes_[i] = vector.a_bytes > 0 ? bytes_[i - vector.a_bytes] : 0;
  }
  if (vector.result_bytes > 0) sram_.write({vector.result, vector.result_bytes}, bytes_.data());
}

}  // namespace systole
