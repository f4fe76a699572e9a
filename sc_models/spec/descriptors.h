#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sc_models/numerics/dtype.h"
#include "sc_models/numerics/vector_kernel.h"
#include "sc_models/spec/launch.h"
#include "sc_models/spec/registers.h"
#include "sc_models/spec/units.h"

// The commands of the device. descriptors.cpp has the table that gives each field its place and
// meaning. Blocks in a core's local memory are dense and row-major, with each row on a whole byte.
namespace systole {

inline constexpr size_t kDescriptorBytes = 128;

enum Queue : uint8_t { kLoadQueue, kComputeQueue, kStoreQueue, kVectorQueue };
inline constexpr std::array kQueues{kLoadQueue, kComputeQueue, kStoreQueue, kVectorQueue};

/// A number of commands for each queue, counted from the start of the submission.
using QueueCounts = std::array<uint32_t, kQueues.size()>;

/// Where rows lie that no single pitch describes. A row's number, `first_row` plus its place in the
/// block, is read as digits, the innermost first: each level whose count is not 0 takes one, and
/// steps by its own pitch. What is left of the number steps by the command's `pitch_bytes`.
struct RowPattern {
  static constexpr size_t kLevels = 3;
  uint32_t first_row = 0;
  std::array<uint32_t, kLevels> counts{};
  std::array<uint64_t, kLevels> pitches_bytes{};
  /// Unless this is 0, what is left picks one of the INT32s at the local address `indices`, and
  /// that steps instead. A negative one counts from the table's end, and one outside it is a fault.
  /// So that no cycle depends on a value, the transfer is timed as if they were spread evenly.
  /// A table cannot be on the chip.
  uint32_t table_rows = 0;
  uint32_t indices = 0;

  /// A row's number, taken apart.
  struct Digits {
    uint64_t offset_bytes;  ///< Of all levels.
    uint64_t rest;
  };
  Digits digits_of(uint64_t number) const;
  bool looks_up() const { return table_rows != 0; }
  bool operator==(const RowPattern&) const = default;
};

/// What becomes of the block that a LOAD reads.
enum class Landing : uint8_t {
  copy,
  add_int32,  ///< It is added to the sums that lie there.
  add_fp32,
  l2,  ///< It goes no further than the L2, and the LOAD does not wait for that.
};

/// The scales that a LOAD applies as it widens. Element (r, c) of the block, as that lands, becomes
/// (element − zero) · scale in FP32, rounded to the wider type. Its scale and zero are in row
/// (`first_in_group` + r) / `rows` and column c / `cols` of two dense blocks in local memory, which
/// an earlier LOAD may bring with no wait.
struct GroupScales {
  uint32_t rows = 0;  ///< Of a group; 0 if there are no scales.
  uint32_t first_in_group = 0;
  uint32_t scales = 0;
  uint32_t zeros = 0;  ///< They have the narrow type.
  uint16_t cols = 1;
  DType dtype = DType::fp16;  ///< Of the scales.
  bool has_zeros = false;
  bool operator==(const GroupScales&) const = default;
};

/// Copies a strided block from memory, or from elsewhere in the SRAM.
struct Load {
  uint64_t address = 0;
  uint64_t pitch_bytes = 0;
  uint32_t local = 0;
  uint32_t rows = 0;
  uint32_t cols = 0;
  uint8_t element_bits = 8;
  bool transpose = false;
  uint32_t first_col = 0;
  bool on_chip = false;
  DType widen_from = DType::int8;
  DType widen_to = DType::int8;
  RowPattern pattern;
  Landing landing = Landing::copy;
  GroupScales groups;

  bool adds() const { return landing == Landing::add_int32 || landing == Landing::add_fp32; }
  bool widens() const { return widen_from != widen_to || groups.rows != 0; }
  uint32_t local_element_bits() const { return widens() ? info(widen_to).bits : element_bits; }
  bool operator==(const Load&) const = default;
};

struct WindowAxis {
  uint32_t input = 1;
  uint32_t output = 1;
  uint32_t filter = 1;
  uint32_t stride = 1;
  uint32_t dilation = 1;
  uint32_t pad = 0;
  bool operator==(const WindowAxis&) const = default;
};

/// A LOAD of one block of the im2col matrix of NHWC images. That matrix has a row for each output
/// pixel, and a column for each filter row, filter column and channel, the channel varying fastest.
struct Gather {
  uint64_t address = 0;
  uint64_t pixel_bytes = 0;
  uint32_t local = 0;
  uint32_t rows = 0;
  uint32_t cols = 0;
  uint32_t first_row = 0;
  uint32_t first_col = 0;
  uint32_t channels = 1;
  WindowAxis height;
  WindowAxis width;
  uint8_t element_bits = 8;
  uint32_t first_channel = 0;
  bool on_chip = false;
  uint64_t first_pixel = 0;
  int8_t padding = 0;  ///< What taps outside the images read, if elements have 8 bits.
  bool operator==(const Gather&) const = default;
};

/// What the sums of a MATMUL start from.
enum class Start : uint8_t { zero, addend, partial_sums };

/// Multiplies blocks in local memory: `groups` independent products that lie side by side.
struct Matmul {
  uint32_t a = 0;
  uint32_t b = 0;
  uint32_t sums = 0;
  uint32_t m = 0;
  uint32_t n = 0;
  uint32_t k = 0;
  uint32_t groups = 1;
  uint32_t group_run = 1;
  DType dtype = DType::int8;
  Start start = Start::zero;
  bool swap = false;
  Unit unit = Unit::array;
  bool float_sums = false;
  uint32_t tile_groups = 0;
  uint64_t hidden_macs = 0;  ///< They are done, but a mask hides them, so they are not counted.
  bool is_sparse = false;    ///< B has only the weights that 2:4 sparsity keeps.
  uint32_t positions = 0;    ///< Where those belong; see sparsity.h.

  Arithmetic arithmetic() const { return {unit, dtype, float_sums, is_sparse}; }
  /// Whether the groups take turns within a row of A.
  bool is_interleaved() const { return groups > 1 && group_run != k; }
  bool operator==(const Matmul&) const = default;
};

/// Finishes a block of sums (see Epilogue) and writes it to memory.
struct Store {
  uint64_t address = 0;
  uint64_t pitch_bytes = 0;
  uint32_t sums = 0;
  uint32_t bias = 0;
  uint32_t rows = 0;
  uint32_t cols = 0;
  float scale = 1;
  DType sum_dtype = DType::int32;
  DType output_dtype = DType::int32;
  bool add_bias = false;
  bool relu = false;
  bool on_chip = false;
  bool raw = false;
  float ceiling = std::numeric_limits<float>::infinity();  ///< No result is larger.
  RowPattern pattern;
  bool scratch = false;  ///< Only this submission's commands read it, so it may end in the L2.
  // At `bias` lie, one after another: any bias, any FP32 scale for each column, and any for rows.
  bool bias_is_shift = false;  ///< It is FP32, and is added after the scales.
  bool scale_cols = false;
  /// Unless this is 0, row r of the block has the row scale (`first_in_run` + r) / `row_run`.
  uint32_t row_run = 0;
  uint32_t first_in_run = 0;
  uint8_t ahead = 0;  ///< As in a VECTOR, for what it clips.
  int8_t zero = 0;    ///< The zero point of INT8 results.

  uint32_t local_element_bits() const { return raw ? 8 : 8 * kSumBytes; }
  uint32_t element_bits() const { return raw ? 8 : info(output_dtype).bits; }
  bool operator==(const Store&) const = default;
};

/// Waits for every earlier command, and for the barrier of every other core, and samples the
/// counters. Only LOADs may pass it.
struct Barrier {
  bool last = false;
  bool within_layer = false;  ///< It takes no sample.
  bool operator==(const Barrier&) const = default;
};

/// A range of local memory.
struct LocalRange {
  uint32_t address = 0;
  uint32_t bytes = 0;
  bool operator==(const LocalRange&) const = default;
};

/// Runs the vector unit's program. Each tensor begins its range, and must lie within it. The
/// result's range overlaps no other, unless it is updated in place. `sizes` past the program's
/// rank are not used.
struct Vector {
  static constexpr uint8_t kMostAhead = 2;
  std::array<uint32_t, kMostVectorAxes> sizes{};
  std::array<LocalRange, kMostVectorOperands> operands{};
  LocalRange result;  ///< Empty in a part that writes none.
  RowPart part;
  uint8_t ahead = 0;     ///< It is work of the layer after so many barriers, and counts there.
  bool is_tail = false;  ///< What it clips counts one layer later still.
  bool operator==(const Vector&) const = default;
};

/// Writes words of the vector unit's program, which vector_code.h lays out. It stays until the
/// submission ends.
struct VectorCode {
  static constexpr size_t kWords = 26;
  static constexpr size_t kUnitWords = 256;  ///< So many the unit holds.
  uint32_t first_word = 0;
  std::array<uint32_t, kWords> words{};
  bool operator==(const VectorCode&) const = default;
};

/// Has the vector unit make a block of a convolution's sums, with the bits of a GATHER and a MATMUL
/// on the array. It reads the windows where they lie, and leaves the unit's program as it is.
struct Convolve {
  uint32_t images = 0;
  uint32_t weights = 0;
  uint32_t sums = 0;
  uint32_t pixel_bytes = 0;
  uint64_t first_pixel = 0;
  uint32_t pixels = 0;
  uint32_t first_channel = 0;
  uint32_t first_row = 0;
  uint32_t rows = 0;
  uint32_t groups = 1;
  uint32_t channels = 1;
  uint32_t filters = 1;
  WindowAxis height;
  WindowAxis width;
  DType dtype = DType::int8;
  uint8_t ahead = 0;   ///< As in a VECTOR.
  int8_t padding = 0;  ///< As in a GATHER.

  uint64_t cols() const { return uint64_t{groups} * filters; }
  /// The products in each sum. Saturates.
  uint64_t depth() const;
  /// From the start of a pixel through the last channel that is read. Saturates.
  uint64_t run_bytes() const;
  uint64_t macs() const { return rows * cols() * depth(); }
  bool operator==(const Convolve&) const = default;
};

/// Has the core's SIMT unit take part in a grid. Every core needs the same LAUNCH, and a barrier
/// before the next. What it names is read and written by debug transport, in no time.
struct Launch {
  uint64_t image = 0;
  uint64_t report = 0;
  uint32_t buffers = 0;
  uint32_t parameter_bytes = 0;
  uint32_t entry_bytes = 0;
  uint32_t text_bytes = 0;
  Dim3 grid, block;
  uint32_t registers = 0;
  uint32_t dynamic_shared_bytes = 0;
  bool operator==(const Launch&) const = default;
};

/// An opcode is the index here plus one, so that blank memory is no command.
using Action =
    std::variant<Load, Gather, Matmul, Store, Barrier, Vector, Launch, VectorCode, Convolve>;

struct Command {
  Action action;
  /// How many commands of each queue must have finished before this one starts.
  QueueCounts after{};
  bool operator==(const Command&) const = default;
};

Queue queue_of(const Action& action);
uint8_t opcode_of(const Action& action);
std::string_view name_of(const Action& action);
/// For example "MATMUL"; "opcode 9" for an unknown one.
std::string opcode_name(uint8_t opcode);

using Descriptor = std::array<uint8_t, kDescriptorBytes>;

Descriptor encode(const Command& command);
/// Any bytes are safe: a command that comes back has every field in range.
std::variant<Command, Fault> decode(std::span<const uint8_t, kDescriptorBytes> descriptor);

struct DescriptorField {
  std::string name;
  size_t offset;
  size_t bytes;
  std::string_view help;
};

/// For the manual: the fields that all descriptors share, and those of each opcode from 1 up.
std::vector<DescriptorField> header_layout();
std::vector<std::vector<DescriptorField>> action_layouts();

}  // namespace systole
