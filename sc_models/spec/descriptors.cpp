#include "sc_models/spec/descriptors.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <type_traits>
#include <utility>

#include "sc_models/base/arithmetic.h"

namespace systole {
namespace {

static_assert(std::endian::native == std::endian::little, "descriptors are little-endian");

constexpr size_t kOpcodes = std::variant_size_v<Action>;
constexpr std::array<std::string_view, kOpcodes> kOpcodeNames{
    "LOAD", "GATHER", "MATMUL", "STORE", "BARRIER", "VECTOR", "LAUNCH", "VECTOR_CODE", "CONVOLVE"};

// The table. Fields lie in this order, each aligned to its size or that of its elements.

void header_fields(uint8_t& opcode, QueueCounts& after, auto& field) {
  field("opcode", opcode, "Which command this is.");
  field("after_loads", after[kLoadQueue], "LOADs and GATHERs that must have finished first.");
  field("after_computes", after[kComputeQueue], "Commands of the compute queue that must have.");
  field("after_stores", after[kStoreQueue], "STOREs that must have finished.");
}

/// The header goes on in a descriptor's last bytes.
void trailer_fields(QueueCounts& after, auto field) {
  field("after_vectors", after[kVectorQueue], "Commands of the vector queue that must have.");
}
constexpr size_t kTrailerOffset = kDescriptorBytes - sizeof(uint32_t);

void fields(RowPattern& pattern, auto& field) {
  field("first_row", pattern.first_row, "The number of the block's first row.");
  field("counts", pattern.counts,
        "Three of 32 bits. Each that is not 0 takes a digit of a row's number, the lowest first.");
  field("pitches_bytes", pattern.pitches_bytes,
        "Three of 64 bits: the step of each digit. What is left steps by `pitch_bytes`.");
  field("table_rows", pattern.table_rows,
        "Above 0: what is left picks an index into so many rows, which steps instead.");
  field("indices", pattern.indices, "Local address of those `int32` indices.");
}

void fields(GroupScales& groups, auto& field) {
  field("group_rows", groups.rows,
        "Above 0: widening multiplies by a scale, which so many rows share as they land.");
  field("first_in_group", groups.first_in_group, "The place of the first row in its group.");
  field("scales", groups.scales, "Local address of the scales, a row for each group of rows.");
  field("zeros", groups.zeros,
        "Likewise of zero points of `widen_from`, which are taken off first.");
  field("group_cols", groups.cols, "So many columns share a scale.");
  field("scale_dtype", groups.dtype, "Of the scales: `e8m0`, `fp16`, `bf16` or `fp32`.");
  field("has_zeros", groups.has_zeros, "1: there are zero points.");
}

void fields(Load& load, auto& field) {
  field("address", load.address, "Memory address of the first row.");
  field("pitch_bytes", load.pitch_bytes, "From one row to the next in memory.");
  field("local", load.local, "Local address of the block.");
  field("rows", load.rows, "Rows of the block, as it lies in memory.");
  field("cols", load.cols, "Elements in a row.");
  field("element_bits", load.element_bits, "4, 8, 16 or 32.");
  field("transpose", load.transpose, "1: the block lands as `cols` × `rows`.");
  field("first_col", load.first_col, "Elements to skip in each row.");
  field("on_chip", load.on_chip, "1: `address` is in the SRAM.");
  field("widen_from", load.widen_from, "Type of the elements, if it differs from `widen_to`.");
  field("widen_to", load.widen_to,
        "The type that lands. Without scales it is wider, and holds each of them.");
  field("landing", load.landing,
        "0: the block is copied. 1, 2: it is added to the `int32` or `fp32` sums at `local`. 3: "
        "it is only prefetched into the L2.");
  fields(load.pattern, field);
  fields(load.groups, field);
}

void fields(const std::string& name, WindowAxis& axis, auto& field) {
  field(name + "input", axis.input, "Pixels of the image.");
  field(name + "output", axis.output, "Pixels of the output.");
  field(name + "filter", axis.filter, "Taps of the filter.");
  field(name + "stride", axis.stride, "Pixels from one window to the next.");
  field(name + "dilation", axis.dilation, "Pixels from one tap to the next.");
  field(name + "pad", axis.pad, "Pixels of padding before the image.");
}

void fields(Gather& gather, auto& field) {
  field("address", gather.address, "Memory address of `first_pixel`.");
  field("pixel_bytes", gather.pixel_bytes, "From one pixel to the next.");
  field("local", gather.local, "Local address of the block.");
  field("rows", gather.rows, "Rows of the block: output pixels.");
  field("cols", gather.cols, "Columns of the block: taps × channels, the channel fastest.");
  field("first_row", gather.first_row, "Where the block begins in the im2col matrix.");
  field("first_col", gather.first_col, "Likewise.");
  field("channels", gather.channels, "Channels taken of each pixel.");
  fields("height_", gather.height, field);
  fields("width_", gather.width, field);
  field("element_bits", gather.element_bits, "4, 8, 16 or 32.");
  field("first_channel", gather.first_channel, "Channels to skip in each pixel.");
  field("on_chip", gather.on_chip, "1: `address` is in the SRAM.");
  field("padding", gather.padding, "What a tap outside the image reads. 0 but for 8-bit elements.");
  auto high = static_cast<uint32_t>(gather.first_pixel >> 32);
  auto low = static_cast<uint32_t>(gather.first_pixel);
  field("first_pixel_high", high, "The upper half of the next.");
  field("first_pixel", low, "Pixels before this one are not there.");
  gather.first_pixel = uint64_t{high} << 32 | low;
}

void fields(Matmul& matmul, auto& field) {
  field("a", matmul.a, "Local address of A: `m` × (`groups` · `k`).");
  field("b", matmul.b, "Local address of B: `k` × (`groups` · `n`).");
  field("sums", matmul.sums, "Local address of the 32-bit sums: `m` × (`groups` · `n`).");
  field("m", matmul.m, "Rows of each product.");
  field("n", matmul.n, "Columns of each product.");
  field("k", matmul.k, "Depth of each product.");
  field("groups", matmul.groups, "Independent products.");
  field("group_run", matmul.group_run,
        "Along a row of A the groups take turns, this many elements each. Divides `k`.");
  field("dtype", matmul.dtype, "Type of A and B.");
  field("start", matmul.start,
        "0: sums start at zero. 1: at an addend in `sums`. 2: they go on from an earlier K slice.");
  field("swap", matmul.swap, "1: N lies along the array's rows and M along its columns.");
  field("unit", matmul.unit, "0: the array. 1: the MMA unit.");
  field("float_sums", matmul.float_sums, "1: the MMA unit adds integers into FP32.");
  field("tile_groups", matmul.tile_groups,
        "Above 1: so many groups share a tile of the `os` array, side by side and one after "
        "another.");
  field("hidden_macs", matmul.hidden_macs,
        "So many of its MACs are of no use, since a mask hides them. `macs` leaves them out.");
  field("sparse", matmul.is_sparse,
        "1, on the MMA unit: B is 2:4 sparse, and has only two rows for every four of `k`.");
  field("positions", matmul.positions,
        "Local address of their positions: a row of 4-bit elements for every four of `k`.");
}

void fields(Store& store, auto& field) {
  field("address", store.address, "Memory address of the first result.");
  field("pitch_bytes", store.pitch_bytes, "From one row to the next in memory.");
  field("sums", store.sums, "Local address of the 32-bit sums.");
  field("bias", store.bias,
        "Local address of the bias, `cols` values of the sums' type, and of any scales.");
  field("rows", store.rows, "Rows of the block.");
  field("cols", store.cols, "Columns of the block.");
  field("scale", store.scale, "FP32 factor, applied after the bias.");
  field("sum_dtype", store.sum_dtype, "`int32` or `fp32`.");
  field("output_dtype", store.output_dtype, "Type of the results.");
  field("add_bias", store.add_bias, "1: add the bias.");
  field("relu", store.relu, "1: negative results become zero.");
  field("on_chip", store.on_chip, "1: `address` is in the SRAM.");
  field("raw", store.raw, "1: the block is bytes in the SRAM, which are written as they are.");
  // A flag, so that blank bytes set no ceiling.
  constexpr float kNoCeiling = Store().ceiling;
  bool has_ceiling = store.ceiling != kNoCeiling;
  float ceiling = has_ceiling ? store.ceiling : 0;
  field("has_ceiling", has_ceiling, "1: results above `ceiling` become that.");
  field("scratch", store.scratch, "1: an L2 need not write it back when the submission ends.");
  field("ceiling", ceiling, "FP32, applied after the ReLU.");
  store.ceiling = has_ceiling ? ceiling : kNoCeiling;
  fields(store.pattern, field);
  field("row_run", store.row_run,
        "Above 0: so many rows share an FP32 scale. Those follow any scales of the columns.");
  field("first_in_run", store.first_in_run, "The place of the first row among its sharers.");
  field("scale_cols", store.scale_cols, "1: an FP32 scale for each column follows any bias.");
  field("bias_is_shift", store.bias_is_shift,
        "1: the bias is FP32, and is added after all scales.");
  field("ahead", store.ahead, "Up to 2: what it clips counts so many samples later.");
  field("zero", store.zero, "A zero point, added to `int8` results after they are rounded.");
}

void fields(Barrier& barrier, auto& field) {
  field("last", barrier.last, "1: the submission ends here, as it must on every core.");
  field("within_layer", barrier.within_layer, "1: the counters run on, and give no sample.");
}

void fields(Vector& vector, auto& field) {
  field("sizes", vector.sizes, "Eight of 32 bits: the axes of the loop, the outermost first.");
  field("operands", vector.operands, "Six pairs of 32 bits: a local address and a size in bytes.");
  field("result", vector.result, "One such pair. Its size is 0 in a part that writes nothing.");
  field("row_length", vector.part.length, "Elements in a whole row; 0 where rows come whole.");
  field("row_first", vector.part.first, "The place in its row of this part's first element.");
  field("sweep", vector.part.sweep, "Which sweep over the rows this part is in, from 0.");
  field("ahead", vector.ahead, "Up to 2: its operations and MACs count so many samples later.");
  field("tail", vector.is_tail,
        "1: what it clips counts one sample later still. `ahead` is then below 2.");
}

void fields(VectorCode& code, auto& field) {
  field("first_word", code.first_word, "Where the words go, among the unit's 256.");
  field("words", code.words, "26 of 32 bits.");
}

void fields(Convolve& convolve, auto& field) {
  field("images", convolve.images, "Local address of `first_pixel`.");
  field("weights", convolve.weights,
        "Local address of (taps · `channels`) × (`groups` · `filters`) weights.");
  field("sums", convolve.sums,
        "Local address of the 32-bit sums: `rows` × (`groups` · `filters`).");
  field("pixel_bytes", convolve.pixel_bytes, "From one pixel to the next.");
  field("first_pixel", convolve.first_pixel, "The first pixel of the images that is there.");
  field("pixels", convolve.pixels, "So many are. A tap on any other reads `padding`.");
  field("first_channel", convolve.first_channel, "Channels to skip in each pixel.");
  field("first_row", convolve.first_row, "The first output pixel.");
  field("rows", convolve.rows, "Output pixels.");
  field("groups", convolve.groups, "They lie side by side in a pixel.");
  field("channels", convolve.channels, "Of each group.");
  field("filters", convolve.filters, "Of each group.");
  fields("height_", convolve.height, field);
  fields("width_", convolve.width, field);
  field("dtype", convolve.dtype, "Type of the images and weights: the array's, or `int4`.");
  field("ahead", convolve.ahead, "As in a VECTOR.");
  field("padding", convolve.padding, "What a tap outside the image reads. 0 but for `int8`.");
}

void fields(const std::string& name, Dim3& size, std::string_view help, auto& field) {
  field(name + "x", size.x, help);
  field(name + "y", size.y, "Likewise.");
  field(name + "z", size.z, "Likewise.");
}

void fields(Launch& launch, auto& field) {
  field("image", launch.image, "Memory address of the four parts below, one after another.");
  field("report", launch.report,
        "Memory address where the next barrier, or a fault, leaves a `LaunchReport`.");
  field("buffers", launch.buffers,
        "Pairs of a 64-bit address and size: what pointers may reach, from tag 1 up.");
  field("parameter_bytes", launch.parameter_bytes,
        "Of the kernel's parameters, as it declares them.");
  field("entry_bytes", launch.entry_bytes, "Of its name.");
  field("text_bytes", launch.text_bytes, "Of the PTX.");
  fields("grid_", launch.grid, "Blocks.", field);
  fields("block_", launch.block, "Threads in a block.", field);
  field("registers", launch.registers, "Of a thread.");
  field("dynamic_shared_bytes", launch.dynamic_shared_bytes,
        "Of a block, beyond what the PTX declares.");
}

/// Turns `visit(name, value, help, offset)` into a `field` for the table, laying the fields out.
auto laid_out(auto visit, size_t offset = 0) {
  return [visit, offset](const auto& name, auto& value, std::string_view help) mutable {
    offset = round_up(offset, alignof(decltype(value)));
    visit(name, value, help, offset);
    offset += sizeof value;
  };
}

void action_fields(Action& action, auto& field) {
  std::visit([&](auto& held) { fields(held, field); }, action);
}

template <size_t... Index>
Action blank_action(uint8_t opcode, std::index_sequence<Index...> /*all*/) {
  static constexpr std::array kBlanks{Action(std::in_place_index<Index>)...};
  return kBlanks.at(opcode - 1);
}

Action blank_action(uint8_t opcode) {
  return blank_action(opcode, std::make_index_sequence<kOpcodes>());
}

bool is_block(uint32_t rows, uint32_t cols, uint32_t element_bits) {
  return rows > 0 && cols > 0 && std::has_single_bit(element_bits) && element_bits >= 4 &&
         element_bits <= 32;
}

bool is_known(DType dtype) { return static_cast<size_t>(dtype) < kDTypes.size(); }

bool widens_soundly(const Load& load) {
  if (!is_known(load.widen_from) || !is_known(load.widen_to) ||
      info(load.widen_from).bits != load.element_bits || load.adds()) {
    return false;
  }
  const GroupScales& groups = load.groups;
  if (groups.rows == 0) return can_widen(load.widen_from, load.widen_to);
  constexpr std::array kScaleTypes{DType::e8m0, DType::fp16, DType::bf16, DType::fp32};
  return can_rescale(load.widen_from, load.widen_to) && groups.cols > 0 &&
         std::ranges::count(kScaleTypes, groups.dtype) > 0;
}

bool in_range(const Load& load) {
  if (load.widens() && !widens_soundly(load)) return false;
  if (load.landing > Landing::l2 || (load.adds() && load.element_bits != 8 * kSumBytes) ||
      (load.landing == Landing::l2 && (load.on_chip || load.pattern.looks_up()))) {
    return false;
  }
  return is_block(load.rows, load.cols, load.element_bits) &&
         !(load.on_chip && load.pattern.looks_up());
}

bool in_range(const Gather& gather) {
  const uint64_t depth =
      saturating_product({gather.height.filter, gather.width.filter, gather.channels});
  return is_block(gather.rows, gather.cols, gather.element_bits) && gather.height.output > 0 &&
         gather.width.output > 0 && uint64_t{gather.first_col} + gather.cols <= depth &&
         (gather.padding == 0 || gather.element_bits == 8);
}

bool in_range(const Matmul& matmul) {
  return matmul.m > 0 && matmul.n > 0 && matmul.k > 0 && matmul.groups > 0 &&
         matmul.group_run > 0 && matmul.k % matmul.group_run == 0 && is_known(matmul.dtype) &&
         is_multiplied(matmul.dtype) && matmul.start <= Start::partial_sums &&
         matmul.unit <= Unit::mma &&
         matmul.hidden_macs <= saturating_product({matmul.groups, matmul.m, matmul.n, matmul.k});
}

bool in_range(const Store& store) {
  return is_block(store.rows, store.cols, 8 * kSumBytes) && is_known(store.output_dtype) &&
         (store.sum_dtype == DType::int32 || store.sum_dtype == DType::fp32) &&
         !(store.raw && (store.add_bias || store.scale_cols || store.row_run != 0)) &&
         (store.add_bias || !store.bias_is_shift) && !std::isnan(store.ceiling) &&
         store.ahead <= Vector::kMostAhead &&
         (store.zero == 0 || store.output_dtype == DType::int8) &&
         !(store.on_chip && store.pattern.looks_up());
}

/// Only the vector unit can tell the rest, since that holds the program.
bool in_range(const Vector& vector) {
  return vector.ahead + (vector.is_tail ? 1 : 0) <= Vector::kMostAhead;
}

bool in_range(const VectorCode& code) {
  return code.first_word <= VectorCode::kUnitWords - VectorCode::kWords;
}

bool in_range(const Convolve& convolve) {
  return std::min({convolve.pixels, convolve.rows, convolve.groups, convolve.filters,
                   convolve.height.output, convolve.width.output}) > 0 &&
         convolve.depth() > 0 && is_known(convolve.dtype) &&
         (info(convolve.dtype).on_array || convolve.dtype == DType::int4) &&
         convolve.pixel_bytes >= convolve.run_bytes() && convolve.ahead <= Vector::kMostAhead &&
         (convolve.padding == 0 || convolve.dtype == DType::int8);
}

bool in_range(const Launch& launch) {
  return launch.grid.fits(kLargestGrid) && is_block_shape(launch.block) &&
         launch.buffers <= pointer::kMostBuffers &&
         std::max({launch.parameter_bytes, launch.entry_bytes, launch.text_bytes}) <= kMostPtxBytes;
}

bool in_range(const Barrier& barrier) { return !(barrier.last && barrier.within_layer); }

/// The fields of `opcode`, or of the header for 0.
std::vector<DescriptorField> layout(uint8_t opcode) {
  std::vector<DescriptorField> rows;
  const auto add_row = [&](const auto& name, auto& value, std::string_view help, size_t offset) {
    rows.push_back({name, offset, sizeof value, help});
  };
  auto list = laid_out(add_row);
  QueueCounts after{};
  header_fields(opcode, after, list);
  trailer_fields(after, laid_out(add_row, kTrailerOffset));
  if (opcode == 0) return rows;
  rows.clear();
  Action action = blank_action(opcode);
  action_fields(action, list);
  return rows;
}

}  // namespace

RowPattern::Digits RowPattern::digits_of(uint64_t number) const {
  Digits digits{0, number};
  for (size_t level = 0; level < kLevels; ++level) {
    if (counts[level] == 0) continue;
    digits.offset_bytes += digits.rest % counts[level] * pitches_bytes[level];
    digits.rest /= counts[level];
  }
  return digits;
}

uint64_t Convolve::depth() const {
  return saturating_product({height.filter, width.filter, channels});
}

uint64_t Convolve::run_bytes() const {
  return matrix_bytes(1, first_channel + uint64_t{groups} * channels, info(dtype).bits);
}

Queue queue_of(const Action& action) {
  constexpr std::array<Queue, kOpcodes> kQueueOf{kLoadQueue,    kLoadQueue,    kComputeQueue,
                                                 kStoreQueue,   kComputeQueue, kVectorQueue,
                                                 kComputeQueue, kVectorQueue,  kVectorQueue};
  return kQueueOf[action.index()];
}

uint8_t opcode_of(const Action& action) { return static_cast<uint8_t>(action.index() + 1); }

std::string_view name_of(const Action& action) { return kOpcodeNames[action.index()]; }

std::string opcode_name(uint8_t opcode) {
  if (opcode == 0 || opcode > kOpcodes) return "opcode " + std::to_string(opcode);
  return std::string(kOpcodeNames[opcode - 1]);
}

Descriptor encode(const Command& command) {
  Descriptor descriptor{};
  const auto put = [&](const auto&, auto& value, std::string_view, size_t offset) {
    std::memcpy(&descriptor[offset], &value, sizeof value);
  };
  auto write = laid_out(put);
  auto [action, after] = command;
  uint8_t opcode = opcode_of(action);
  header_fields(opcode, after, write);
  action_fields(action, write);
  trailer_fields(after, laid_out(put, kTrailerOffset));
  return descriptor;
}

std::variant<Command, Fault> decode(std::span<const uint8_t, kDescriptorBytes> descriptor) {
  bool flags_in_range = true;
  const auto get = [&](const auto&, auto& value, std::string_view, size_t offset) {
    if constexpr (std::is_same_v<decltype(value), bool&>) {
      value = descriptor[offset] != 0;
      flags_in_range = flags_in_range && descriptor[offset] <= 1;
    } else {
      std::memcpy(&value, &descriptor[offset], sizeof value);
    }
  };
  auto read = laid_out(get);
  Command command;
  uint8_t opcode = 0;
  header_fields(opcode, command.after, read);
  if (opcode == 0 || opcode > kOpcodes) return Fault::opcode;
  command.action = blank_action(opcode);
  action_fields(command.action, read);
  trailer_fields(command.after, laid_out(get, kTrailerOffset));
  const bool sound = std::visit([](const auto& held) { return in_range(held); }, command.action);
  if (!sound || !flags_in_range) return Fault::field;
  return command;
}

std::vector<DescriptorField> header_layout() { return layout(0); }

std::vector<std::vector<DescriptorField>> action_layouts() {
  std::vector<std::vector<DescriptorField>> layouts;
  for (uint8_t opcode = 1; opcode <= kOpcodes; ++opcode) layouts.push_back(layout(opcode));
  return layouts;
}

}  // namespace systole
