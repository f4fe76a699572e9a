#include "sw/driver/driver.h"

#include <fmt/core.h>

#include <functional>
#include <utility>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "sw/compiler/room.h"
#include "sw/driver/launch_image.h"

namespace systole {
namespace {

/// The rings of several cores are an odd number of DRAM rows long, to begin in different banks.
Buffer allocate_rings(Allocator& allocator, uint64_t cores) {
  const uint64_t bytes = cores * (cores == 1 ? 4096 : 1040) * kDescriptorBytes;
  if (bytes > allocator.free_bytes()) {
    throw InputError(
        fmt::format("the descriptor rings of {} cores need {}, and device memory has {}", cores,
                    format_bytes(bytes), format_bytes(allocator.free_bytes())));
  }
  return allocator.allocate(bytes);
}

Capabilities identify(Bus& bus) {
  if (bus.read_register(reg::kId) != kDeviceId) throw InputError("no Systole device is on the bus");
  return read_mirrored(bus, reg::kCapabilities, kCapabilityFields);
}

}  // namespace

Driver::Driver(Bus& bus, const DriverOptions& options)
    : bus_(bus),
      options_(options),
      capabilities_(identify(bus)),
      allocator_(options.memory.value_or(Buffer{0, capabilities_.memory_bytes})),
      ring_(bus, allocate_rings(allocator_, capabilities_.cores), capabilities_.cores) {}

void Driver::free(const Buffer& buffer) {
  finish_submission();
  allocator_.free(buffer);
}

void Driver::copy_to_device(const Buffer& to, std::span<const uint8_t> from, uint64_t offset) {
  const Extent part = part_of(to, offset, from.size(), "the copy");
  finish_submission();
  bus_.copy_to_memory(part.address, from);
}

void Driver::copy_from_device(const Buffer& from, std::span<uint8_t> to, uint64_t offset) {
  const Extent part = part_of(from, offset, to.size(), "the copy");
  finish_submission();
  bus_.copy_from_memory(part.address, to);
}

Extent Driver::part_of(const Buffer& buffer, uint64_t offset, uint64_t bytes,
                       const char* role) const {
  if (buffer.bytes == 0 || !allocator_.holds(buffer)) {
    throw InputError(fmt::format("the buffer for {} is not allocated", role));
  }
  if (saturating_sum({offset, bytes}) > buffer.bytes) {
    throw InputError(fmt::format("{} needs {} bytes, but its buffer has {}", role,
                                 saturating_sum({offset, bytes}), buffer.bytes));
  }
  return {buffer.address + offset, bytes};
}

Step Driver::checked(const Gemm& gemm) const {
  return checked({.shape = gemm.shape,
                  .dtype = gemm.dtype,
                  .transpose_a = gemm.transpose_a,
                  .transpose_b = gemm.transpose_b,
                  .unit = gemm.unit,
                  .float_sums = gemm.float_sums,
                  .narrow_b = gemm.weights_dtype},
                 gemm.a, gemm.b, gemm.c, gemm.d, gemm.output_stage, gemm.tiling);
}

Step Driver::checked(const Convolution& convolution) const {
  return checked({.shape = convolution.shape,
                  .dtype = convolution.dtype,
                  .unit = convolution.unit,
                  .float_sums = convolution.float_sums,
                  .narrow_b = convolution.weights_dtype},
                 convolution.input, convolution.weights, std::nullopt, convolution.output,
                 convolution.output_stage, convolution.tiling);
}

Step Driver::checked(const VectorWork& work) const {
  validate(work.shape);
  const std::vector<Matrix> matrices = operand_matrices(work.shape);
  if (work.operands.size() != matrices.size()) {
    throw InputError(fmt::format("the shape has {} operands, and {} buffers are given",
                                 matrices.size(), work.operands.size()));
  }
  const Extent result =
      part_of(work.result, 0, output_matrix(work.shape).bytes(work.dtype), "the result");
  VectorOperation operation{.shape = work.shape, .result = {result.address, result.bytes}};
  for (size_t i = 0; i < matrices.size(); ++i) {
    const Extent operand =
        part_of(work.operands[i], 0, matrices[i].bytes(work.dtype), "an operand");
    if (operand.overlaps(result)) throw InputError("the result overlaps an operand");
    operation.operands.push_back({operand.address, operand.bytes});
  }
  if (!plan_vector(operation, capabilities_)) {
    refuse_for_room({least_vector_bytes(operation), 0}, capabilities_, "a piece of each operand");
  }
  return {operation};
}

Step Driver::checked(Operation operation, const Buffer& a, const Buffer& b,
                     const std::optional<Buffer>& c, const Buffer& d, const OutputStage& stage,
                     const Tiling& tiling) const {
  const Shape& shape = operation.shape;
  validate(shape);
  const DType sum = operation.arithmetic().sum_dtype();
  if (capabilities_.block_length(operation.arithmetic()) == 0) {
    throw InputError(fmt::format("this device has no {} that adds {} into {}",
                                 operation.unit == Unit::mma ? "MMA unit" : "array",
                                 info(operation.dtype).name, info(sum).name));
  }
  if (operation.narrow_b == operation.dtype) operation.narrow_b.reset();
  if (operation.narrow_b && !can_widen(*operation.narrow_b, operation.dtype)) {
    throw InputError(fmt::format("weights of {} are not narrower than operands of {}",
                                 info(*operation.narrow_b).name, info(operation.dtype).name));
  }
  operation.output_dtype = stage.dtype.value_or(sum);
  operation.scale = stage.scale;
  operation.relu = stage.relu;

  const auto tensor = [&](const Buffer& buffer, const Matrix& matrix, DType dtype,
                          const char* role) {
    return part_of(buffer, 0, matrix.bytes(dtype), role);
  };
  const Extent output = tensor(d, output_matrix(shape), operation.output_dtype, "the output");
  const auto source = [&](const Buffer& buffer, const Matrix& matrix, DType dtype, const char* role,
                          bool may_be_output = false) {
    const Extent extent = tensor(buffer, matrix, dtype, role);
    if (extent.overlaps(output) && !(may_be_output && extent == output)) {
      throw InputError(fmt::format("the output overlaps {}", role));
    }
    return extent.address;
  };
  operation.d = output.address;
  operation.a = source(a, input_matrix(shape).transposed_if(operation.transpose_a), operation.dtype,
                       "the input (A)");
  operation.b = source(b, weight_matrix(shape).transposed_if(operation.transpose_b),
                       operation.b_dtype(), "the weights (B)");
  if (c) operation.c = source(*c, output_matrix(shape), sum, "the addend (C)", true);
  if (stage.bias) {
    operation.bias = source(*stage.bias, {1, output_matrix(shape).cols}, sum, "the bias");
  }
  require_a_plan(operation, capabilities_, options_.may_swap, tiling);
  return {operation, tiling};
}

Program Driver::compile(const std::vector<Task>& tasks) const {
  std::vector<Step> steps;
  for (const Task& task : tasks) {
    steps.push_back(std::visit([&](const auto& work) { return checked(work); }, task.work));
    steps.back().is_temporary = task.is_temporary;
  }
  Program program;
  program.mappings_ =
      map_steps(steps, capabilities_, {options_.may_swap, options_.may_keep_outputs});
  return program;
}

void Driver::enqueue(const Program& program) {
  if (program.mappings().empty()) return;
  // Held outside meanwhile, so that a fault leaves no half-written submission behind.
  std::optional<CommandWriter> writer = std::exchange(submission_, std::nullopt);
  if (!writer) writer.emplace(capabilities_, std::bind_front(&Ring::push, &ring_));
  const std::optional<WaveSample>& sample = options_.wave_sample;
  for (const Mapping& mapping : program.mappings()) {
    if (const auto* vector = std::get_if<VectorOperation>(&mapping.operation)) {
      writer->add_layer(*vector, std::get<VectorPlan>(mapping.plan));
      continue;
    }
    const auto& operation = std::get<Operation>(mapping.operation);
    const Plan& plan = std::get<RatedPlan>(mapping.plan).plan;
    writer->add_layer(operation, plan,
                      sample ? sample->most_waves(operation, plan, capabilities_) : kHuge);
  }
  submission_ = std::move(writer);
}

KernelResult Driver::launch(const ptx::Program& program, const KernelLaunch& launch) {
  KernelResult result{checked_needs(program, launch, capabilities_)};
  result.occupancy = occupancy_of(result.needs, capabilities_);
  finish_submission();
  const LaunchImage image(bus_, allocator_, program, launch, result.needs);
  try {
    for (size_t core = 0; core < capabilities_.cores; ++core) {
      ring_.push({image.command()}, core);
      ring_.push({Barrier{.last = true}}, core);
    }
    result.counters = ring_.wait().front();
  } catch (const DeviceFault& stopped) {
    if (stopped.fault == Fault::kernel) throw image.read_fault();
    throw;
  }
  image.read_counters(result);
  return result;
}

void Driver::finish_submission() {
  if (!submission_) return;
  std::exchange(submission_, std::nullopt)->finish();
  const std::vector<Counters> samples = ring_.wait();
  finished_.insert(finished_.end(), samples.begin(), samples.end());
}

std::vector<Counters> Driver::wait() {
  finish_submission();
  return std::exchange(finished_, {});
}

}  // namespace systole
