#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sc_models/spec/capabilities.h"
#include "sw/compiler/command_writer.h"
#include "sw/compiler/mapping.h"
#include "sw/compiler/wave_sample.h"
#include "sw/driver/launch.h"
#include "sw/driver/ring.h"

namespace systole {

/// What happens to finished sums on their way out: bias, scales, ReLU, conversion, in that order.
struct OutputStage {
  std::optional<DType> dtype;  ///< The sums' own type if not given.
  std::optional<Buffer> bias;  ///< One value of the sums' type for each column or filter.
  float scale = 1;
  bool relu = false;
  std::optional<Buffer> col_scales;  ///< An FP32 for each column or filter, after `scale`.
};

/// D = A · B + C. All are dense and row-major; C has the sums' type, `int32` or `fp32`.
/// INT4 is packed, the low nibble first, and each row or pixel ends on a whole byte.
struct Gemm {
  GemmShape shape;
  DType dtype = DType::int8;
  Buffer a, b, d;
  std::optional<Buffer> c;   ///< May be `d` itself.
  bool transpose_a = false;  ///< A is stored as k × m.
  bool transpose_b = false;  ///< B is stored as n × k.
  OutputStage output_stage;
  Unit unit = Unit::array;
  bool float_sums = false;             ///< The MMA unit adds integers into FP32.
  std::optional<DType> weights_dtype;  ///< Of the weights (B), if that is narrower than `dtype`.
  Tiling tiling;
  /// With these B is 2:4 sparse, and `b` has only its kept weights: see sparsity.h. They are
  /// transposed if B is.
  std::optional<Buffer> positions;
};

/// A 2-D convolution, with the layouts that ConvShape gives.
struct Convolution {
  ConvShape shape;
  DType dtype = DType::int8;
  Buffer input, weights, output;
  OutputStage output_stage;
  Unit unit = Unit::array;
  bool float_sums = false;             ///< The MMA unit adds integers into FP32.
  std::optional<DType> weights_dtype;  ///< Of the weights (B), if that is narrower than `dtype`.
  Tiling tiling;
};

/// Work for the vector unit: the sum or product of the operands, a SiLU, a GELU, a softmax of each
/// row, its LayerNorm with any scale and shift, or the largest of each `steps` rows. An operand is
/// whole, or else one row, one column or one value.
struct VectorWork {
  VectorShape shape;
  DType dtype = DType::int8;
  std::vector<Buffer> operands;
  Buffer result;
};

/// One of several operations that are mapped together.
struct Task {
  std::variant<Gemm, Convolution, VectorWork> work;
  /// Only later tasks of the list read its output, so it may stay in the SRAM and leave its buffer
  /// unwritten.
  bool is_temporary = false;
};

/// Tasks that were checked and mapped for one device.
class Program {
 public:
  const std::vector<Mapping>& mappings() const { return mappings_; }

 private:
  friend class Driver;
  std::vector<Mapping> mappings_;
};

struct DriverOptions {
  bool may_swap = false;                  ///< See the setting mapper.swap.
  std::optional<WaveSample> wave_sample;  ///< Leaves results unwritten, so only for timing.
  bool may_keep_outputs = true;           ///< See the setting mapper.keep_outputs.
  std::optional<Buffer>
      memory;  ///< The addresses that it may use, if not the device's whole capacity.
  bool may_split_floats = false;  ///< See the setting mapper.split_floats.
};

/// Drives a device through its registers and memory alone.
///
///     Buffer a = driver.allocate(m * k), b = driver.allocate(k * n);
///     Buffer d = driver.allocate(m * n * 4);
///     driver.copy_to_device(a, a_bytes);
///     driver.copy_to_device(b, b_bytes);
///     driver.enqueue(Gemm{.shape = {m, n, k}, .a = a, .b = b, .d = d});
///     Counters counters = driver.wait().front();
///     driver.copy_from_device(d, d_bytes);
///
/// Operations run in order as one submission, and each may read what earlier ones wrote. A copy or
/// a free first finishes what is queued. A wrong argument throws InputError and queues nothing.
class Driver {
 public:
  explicit Driver(Bus& bus, const DriverOptions& options = {});
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;

  const Capabilities& capabilities() const { return capabilities_; }

  Buffer allocate(uint64_t bytes) { return allocator_.allocate(bytes); }
  /// At an address that does not move with the rings of the first 63 cores, if there is room.
  /// Addresses decide DRAM's conflicts, and so some percent of a short run's time.
  Buffer allocate_clear_of_rings(uint64_t bytes) { return allocator_.allocate(bytes, 4096 * kKiB); }
  void free(const Buffer& buffer);
  uint64_t free_bytes() const { return allocator_.free_bytes(); }
  /// Sets the register `dma_limit`.
  void limit_dma(uint64_t bytes_per_cycle) { bus_.write_register(reg::kDmaLimit, bytes_per_cycle); }
  /// Waits for what is enqueued, and sets the register `core_limit`. From then on the driver sees
  /// a device of so many cores, or with 0 of all.
  void limit_cores(uint64_t cores);
  /// Waits for what is enqueued, and then resets the device. Buffers stay as they are.
  void reset_device();
  /// What a new driver would have, beside its rings.
  static uint64_t free_bytes_on(const Capabilities& device);

  void copy_to_device(const Buffer& to, std::span<const uint8_t> from, uint64_t offset = 0);
  void copy_from_device(const Buffer& from, std::span<uint8_t> to, uint64_t offset = 0);

  void enqueue(const Gemm& gemm) { enqueue(compile({{gemm}})); }
  void enqueue(const Convolution& convolution) { enqueue(compile({{convolution}})); }
  void enqueue(const Program& program);
  /// A layer that was mapped for this device, and whose memory the caller holds.
  void enqueue(const Mapping& mapping);
  /// Reads a few bytes that an operation has made, on which the next one's commands depend. It
  /// waits for all but the `running` last operations and leaves the submission open, so another
  /// must follow.
  void read_midway(size_t running, const Buffer& from, std::span<uint8_t> to, uint64_t offset);
  /// Throws what enqueue() would, but queues nothing.
  void check(const Gemm& gemm) const { checked(gemm); }
  void check(const Convolution& convolution) const { checked(convolution); }
  void check(const VectorWork& work) const { checked(work); }
  /// Checks and maps a whole network. Its buffers must stay allocated for as long as it is used.
  Program compile(const std::vector<Task>& tasks) const;

  /// Runs what is queued, then a kernel on the SIMT units, as a submission of its own. Throws
  /// KernelError at a fault, after which the device can be used again.
  KernelResult launch(const ptx::Program& program, const KernelLaunch& launch);

  /// Runs what is queued. Returns the counters of each operation since the last wait().
  std::vector<Counters> wait();

  /// Called now and then while the device runs.
  void on_progress(std::function<void(const Progress&)> callback) {
    ring_.on_progress = std::move(callback);
  }

 private:
  Step checked(const Gemm& gemm) const;
  Step checked(const Convolution& convolution) const;
  Step checked(const VectorWork& work) const;
  Step checked(Operation operation, const Buffer& a, const Buffer& b,
               const std::optional<Buffer>& c, const Buffer& d, const OutputStage& stage,
               const Tiling& tiling, const std::optional<Buffer>& positions = {}) const;
  Extent part_of(const Buffer& buffer, uint64_t offset, uint64_t bytes, const char* role) const;
  /// Throws InputError before anything is queued, if there is no room.
  void reserve_scratch(uint64_t bytes);
  void finish_submission();

  Bus& bus_;
  DriverOptions options_;
  Capabilities capabilities_;
  Allocator allocator_;
  Ring ring_;
  std::optional<CommandWriter> submission_;
  std::vector<Buffer> scratch_;  ///< Of the submission, the largest last.
  std::vector<Counters> finished_;
};

}  // namespace systole
