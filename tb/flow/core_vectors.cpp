#include "tb/flow/core_vectors.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "sc_models/base/arithmetic.h"
#include "sc_models/spec/counters.h"
#include "sc_models/spec/descriptors.h"
#include "tb/cosim/random.h"
#include "tb/reference/reference.h"
#include "tb/reference/reference_formats.h"

namespace systole {
namespace {

using Bytes = std::vector<uint8_t>;

constexpr uint64_t kMemoryLineBytes = 128;
/// Above 4 GiB, and so near a multiple of 4 KiB that the first tensor lies across that.
constexpr uint64_t kMemoryBase = 0x2'0000'1000 - kMemoryLineBytes;
constexpr size_t kGapBytes = 101;

// In local memory. It all fits the smallest SRAM.
constexpr uint32_t kLocalA = 0;
constexpr uint32_t kLocalB = 400;
constexpr uint32_t kLocalBias = 720;
constexpr uint32_t kLocalSums = 800;

/// Commands, and the memory before and after them.
class CoreProgram {
 public:
  explicit CoreProgram(const CoreParameters& core) : core_(core) {}

  /// B lies transposed in the memory.
  void add_product(DType dtype) {
    constexpr uint32_t kM = 5;
    constexpr uint32_t kN = 6;
    constexpr uint32_t kK = 19;
    ReferenceProblem problem = problem_of(GemmShape{kM, kN, kK}, dtype, kM * kK, kK, kN);
    problem.output_dtype = DType::int8;
    problem.scale = dtype == DType::int8 ? 0.0023F : 9.7F;
    problem.zero = -3;
    const size_t bytes = bytes_of(dtype);
    Bytes transposed(problem.b.size());
    for (size_t i = 0; i < size_t{kK} * kN; ++i)
      std::copy_n(&problem.b[i * bytes], bytes, &transposed[(i % kN * kK + i / kN) * bytes]);
    add(load_of(problem.a, dtype, kM, kLocalA));
    Load load = load_of(transposed, dtype, kN, kLocalB);
    load.transpose = true;
    add(load);
    multiply_and_store(problem, kM, kN, kK);
  }

  void add_convolution(DType dtype) {
    constexpr WindowAxis kHeight{.input = 4, .output = 2, .filter = 3, .stride = 2, .pad = 1};
    constexpr WindowAxis kWidth{.input = 5, .output = 3, .filter = 3, .stride = 2, .pad = 1};
    constexpr uint32_t kChannels = 3;
    constexpr uint32_t kFilters = 5;
    constexpr uint32_t kPixels = kHeight.output * kWidth.output;
    constexpr uint32_t kDepth = kHeight.filter * kWidth.filter * kChannels;
    const auto axis = [](const WindowAxis& of) {
      return ConvAxis{of.input, of.filter, of.stride, of.dilation, of.pad, of.pad};
    };
    ReferenceProblem problem =
        problem_of(ConvShape{1, axis(kHeight), axis(kWidth), kChannels, kFilters}, dtype,
                   kHeight.input * kWidth.input * kChannels, kDepth, kFilters);
    problem.output_dtype = dtype == DType::int8 ? DType::int32 : dtype;
    problem.relu = true;
    add(Gather{.address = place(problem.a, problem.a),
               .pixel_bytes = uint64_t{kChannels} * bytes_of(dtype),
               .local = kLocalA,
               .rows = kPixels,
               .cols = kDepth,
               .channels = kChannels,
               .height = kHeight,
               .width = kWidth,
               .element_bits = static_cast<uint8_t>(info(dtype).bits)});
    add(load_of(problem.b, dtype, kDepth, kLocalB));
    multiply_and_store(problem, kPixels, kFilters, kDepth);
  }

  /// Puts the ring after the tensors, with one blank entry to spare, and returns its address.
  uint64_t finish() {
    add(Barrier{.last = true});
    const size_t start = ceil_div(before.size(), kMemoryLineBytes) * kMemoryLineBytes;
    for (Bytes* memory : {&before, &after}) {
      memory->resize(start);
      for (const Command& command : commands) {
        const Descriptor descriptor = encode(command);
        memory->insert(memory->end(), descriptor.begin(), descriptor.end());
      }
      memory->resize(memory->size() + kDescriptorBytes);
    }
    return kMemoryBase + start;
  }

  std::vector<Command> commands;
  Bytes before, after;
  uint64_t macs = 0;

 private:
  /// Integers are full-range in INT8, and floats lie within ±2.
  Bytes draw(DType dtype, uint32_t count) {
    std::vector<uint32_t> elements(count);
    for (uint32_t& element : elements) {
      const double share = static_cast<int32_t>(random_.bits()) * 0x1p-31;
      const double range = dtype == DType::int8 ? 128 : 30000;
      element = reference::encode(dtype, share * (info(dtype).is_float ? 2 : range));
    }
    return reference::bytes_from(elements, dtype, count);
  }

  ReferenceProblem problem_of(const Shape& shape, DType dtype, uint32_t inputs, uint32_t depth,
                              uint32_t cols) {
    ReferenceProblem problem{.shape = shape,
                             .dtype = dtype,
                             .a = draw(dtype, inputs),
                             .b = draw(dtype, depth * cols),
                             .bias = draw(sum_type(dtype), cols)};
    const auto* unit = std::get_if<MmaParameters>(&core_.engine);
    if (unit != nullptr && info(dtype).is_float)
      problem.datapath = mma_datapath(unit->arithmetic, dtype, DType::fp32).value();
    return problem;
  }

  /// At an odd distance from what came before, with noise between.
  uint64_t place(const Bytes& at_first, const Bytes& at_last) {
    const Bytes gap = random_.bytes(kGapBytes);
    for (const auto& [memory, bytes] : {std::pair(&before, &at_first), {&after, &at_last}}) {
      memory->insert(memory->end(), gap.begin(), gap.end());
      memory->insert(memory->end(), bytes->begin(), bytes->end());
    }
    return kMemoryBase + before.size() - at_first.size();
  }

  Load load_of(const Bytes& matrix, DType dtype, uint32_t rows, uint32_t local) {
    return {.address = place(matrix, matrix),
            .pitch_bytes = matrix.size() / rows,
            .local = local,
            .rows = rows,
            .cols = static_cast<uint32_t>(matrix.size() / rows / bytes_of(dtype)),
            .element_bits = static_cast<uint8_t>(info(dtype).bits)};
  }

  void multiply_and_store(const ReferenceProblem& problem, uint32_t m, uint32_t n, uint32_t k) {
    const bool has_mma = std::holds_alternative<MmaParameters>(core_.engine);
    const auto sums =
        static_cast<uint32_t>(core_.sram.acc_kib > 0 ? core_.sram.kib * kKiB : kLocalSums);
    const Bytes results = reference_output(problem);
    add(load_of(problem.bias, sum_type(problem.dtype), 1, kLocalBias));
    add(Matmul{.a = kLocalA,
               .b = kLocalB,
               .sums = sums,
               .m = m,
               .n = n,
               .k = k,
               .dtype = problem.dtype,
               .unit = has_mma ? Unit::mma : Unit::array});
    add(Store{.address = place(random_.bytes(results.size()), results),
              .pitch_bytes = results.size() / m,
              .sums = sums,
              .bias = kLocalBias,
              .rows = m,
              .cols = n,
              .scale = problem.scale,
              .sum_dtype = sum_type(problem.dtype),
              .output_dtype = problem.output_dtype,
              .add_bias = true,
              .relu = problem.relu,
              .zero = problem.zero});
    macs += uint64_t{m} * n * k;
  }

  /// It waits for all earlier commands of the other queues.
  void add(const Action& action) {
    Command& command = commands.emplace_back(Command{action, queued_});
    command.after[queue_of(action)] = 0;
    ++queued_[queue_of(action)];
  }

  const CoreParameters& core_;
  Random random_{1};
  QueueCounts queued_{};
};

struct HostStep {
  enum Kind : uint8_t { kWrite = 1, kRead, kAwaitInterrupt } kind;  ///< As core_tb.sv has them.
  uint64_t offset = 0;
  uint64_t value = 0;
};

uint64_t macs_register() {
  const auto* field =
      std::ranges::find(kCounterFields, "macs", [](const auto& row) { return row.name; });
  return reg::kCounters + static_cast<uint64_t>(field - kCounterFields.begin()) * kRegisterBytes;
}

/// Runs the program, and then the blank entry after it, which is a fault.
std::vector<HostStep> host_script(const CoreProgram& program, uint64_t ring) {
  using enum HostStep::Kind;
  const uint64_t commands = program.commands.size();
  return {{kRead, reg::kId, kDeviceId},
          {kWrite, reg::kRingBase, ring},
          {kWrite, reg::kRingEntries, commands + 1},
          {kWrite, reg::kIrqEnable, irq::kDone | irq::kFault},
          {kWrite, reg::kDoorbell, commands},
          {kAwaitInterrupt},
          {kRead, reg::kFault, static_cast<uint64_t>(Fault::none)},
          {kRead, reg::kRingHead, commands},
          {kRead, reg::kSamples, 1},
          {kRead, macs_register(), program.macs},
          {kWrite, reg::kIrqStatus, irq::kAll},
          {kWrite, reg::kDoorbell, commands + 1},
          {kAwaitInterrupt},
          {kRead, reg::kFault, static_cast<uint64_t>(Fault::opcode)},
          {kWrite, reg::kReset, 1},
          {kRead, reg::kStatus, static_cast<uint64_t>(Status::idle)}};
}

std::string memory_text(std::span<const uint8_t> bytes) {
  constexpr size_t kBytesInLine = 32;
  std::string text;
  for (; !bytes.empty(); bytes = bytes.subspan(kBytesInLine))
    text += fmt::format("{:02x}\n", fmt::join(bytes.first(kBytesInLine), " "));
  return text;
}

}  // namespace

TestVectors core_vectors(const CoreParameters& core, uint64_t launch_cycles) {
  CoreProgram program(core);
  for (const DType dtype : {DType::int8, DType::fp16, DType::bf16}) {
    if (!std::visit([&](const auto& engine) { return engine.has(dtype); }, core.engine)) continue;
    program.add_product(dtype);
    program.add_convolution(dtype);
  }
  const uint64_t ring = program.finish();
  const std::vector<HostStep> script = host_script(program, ring);
  FileTexts files{{"memory.hex", memory_text(program.before)},
                  {"expected.hex", memory_text(program.after)}};
  for (const auto& [kind, offset, value] : script)
    files["host.hex"] += fmt::format("{:x} {:04x} {:016x}\n", int{kind}, offset, value);
  constexpr uint64_t kPatienceCycles = 10'000;
  return {"core_tb.sv",
          {{"BusBytes", core.dma.bytes_per_cycle},
           {"Counters", kCounterFields.size()},
           {"FirstLine", kMemoryBase / kMemoryLineBytes},
           {"MemoryBytes", program.before.size()},
           {"Steps", script.size()},
           {"Patience", std::min<uint64_t>(kPatienceCycles + launch_cycles, INT32_MAX)}},
          std::move(files)};
}

}  // namespace systole
