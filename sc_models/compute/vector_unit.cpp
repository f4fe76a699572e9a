#include "sc_models/compute/vector_unit.h"

#include <algorithm>

#include "sc_models/base/arithmetic.h"
#include "sc_models/spec/vector_code.h"
#include "sc_models/spec/vector_work.h"

namespace systole {

VectorUnit::VectorUnit(const EngineContext& context)
    : config_(context.device.vector),
      port_bytes_per_cycle_(context.device.sram.engine_bytes_per_cycle),
      timing_only_(context.timing_only),
      counters_(context.counters),
      sram_(context.sram) {}

void VectorUnit::begin_submission() {
  words_ = {};
  ahead_ = {};
  program_.reset();
}

void VectorUnit::start(const VectorCode& code, Cycle now) {
  std::ranges::copy(code.words, &words_[code.first_word]);
  program_.reset();
  occupy(0, 0, now);
}

void VectorUnit::start(const Vector& vector, Cycle now) {
  if (!program_) program_ = decode_vector_program(words_);
  if (const Fault fault = program_ ? fault_in(*program_, vector) : Fault::field;
      fault != Fault::none) {
    return finished_.push_back({now + 1, fault});
  }
  const VectorProgram& program = *program_;
  if (!timing_only_) compute(program, vector);

  const auto [operations, bytes] = work_of(program, vector, config_);
  counters_of(vector.ahead).vector_operations += operations;
  occupy(ceil_div(operations, config_.lanes), bytes, now);
}

void VectorUnit::start(const Convolve& convolve, Cycle now) {
  if (!timing_only_) convolver_.run(convolve, sram_);

  Counters& layer = counters_of(convolve.ahead);
  layer.macs += convolve.macs();
  layer.vector_macs += convolve.macs();
  layer.vector_operations += convolve.macs();
  const Footprint use = footprint_of(convolve);
  const uint64_t image_bytes =
      convolve.pixels * row_bytes(convolve.dtype, uint64_t{convolve.groups} * convolve.channels);
  occupy(ceil_div(convolve.rows * convolve.cols(), config_.lanes) * convolve.depth(),
         image_bytes + use.read[1].bytes + use.written.bytes, now);
}

void VectorUnit::occupy(Cycle work, uint64_t port_bytes, Cycle now) {
  const Cycle port_cycles =
      port_bytes_per_cycle_ == 0 ? 0 : ceil_div(port_bytes, port_bytes_per_cycle_);
  const Cycle cycles = std::max({work, port_cycles, Cycle{1}});
  counters_.engine_bytes += port_bytes;
  counters_.vector_busy_cycles += work;
  counters_.engine_port_cycles += port_cycles;
  works_at_ = now + cycles - work;
  finished_.push_back({now + cycles});
}

void VectorUnit::compute(const VectorProgram& program, const Vector& vector) {
  const auto reach = [&](const LocalRange& range, std::vector<uint8_t>& copy) {
    if (uint8_t* bytes = sram_.direct(range.address, range.bytes)) return bytes;
    copy.resize(range.bytes);
    sram_.read({range.address, range.bytes}, copy.data());
    return copy.data();
  };
  VectorArgs args{.part = vector.part};
  std::ranges::copy(vector.sizes, args.sizes.begin());
  for (size_t i = 0; i < program.operands.size(); ++i)
    args.operands[i] = reach(vector.operands[i], operand_copies_[i]);
  // A copy of the result is read too, since the bytes between its elements must stay.
  if (writes_result(program, vector)) args.result = reach(vector.result, result_copy_);
  counters_of(vector.ahead + (vector.is_tail ? 1U : 0U)).clipped_values +=
      kernel_.run(program, args);
  if (args.result != nullptr && args.result == result_copy_.data())
    sram_.write({vector.result.address, vector.result.bytes}, args.result);
}

}  // namespace systole
