#include "sw/compiler/block_commands.h"

#include <algorithm>
#include <utility>

#include "sw/compiler/ragged.h"

namespace systole {
namespace {

/// Shapes were validated, so their sizes fit the descriptors.
uint32_t field(uint64_t size) { return static_cast<uint32_t>(size); }

WindowAxis window(const ConvAxis& axis) {
  return {field(axis.input),  field(axis.output()), field(axis.filter),
          field(axis.stride), field(axis.dilation), field(axis.pad_before)};
}

}  // namespace

BlockCommands::BlockCommands(const Operation& operation, const Dims& whole, const Plan& plan,
                             const Dims& index, uint64_t first_k)
    : operation_(operation),
      swap_(plan.swap),
      is_first_slice_(index.k == 0),
      tile_groups_(field(plan.tile_groups)),
      groups_(range(index.groups, plan.block.groups, whole.groups)),
      m_(range(index.m, plan.block.m, whole.m)),
      n_(range(index.n, plan.block.n, whole.n)),
      k_(range(index.k, plan.block.k, whole.k)) {
  k_.first += first_k;
  if (!operation.is_ragged()) return;
  const RowRange rows = rows_of_block(operation, plan, index);
  groups_.count = 1;
  m_ = {rows.first, field(rows.count)};
}

BlockCommands::Range BlockCommands::range(uint64_t index, uint64_t block, uint64_t whole) {
  return {index * block, field(std::min(block, whole - index * block))};
}

BlockCommands::Range BlockCommands::b_rows() const {
  return {operation_.b_rows(k_.first), field(operation_.b_rows(k_.count))};
}

BlockCommands::Range BlockCommands::rows_of(const SideOperand& side, Range served) {
  const uint64_t first = served.first / side.run;
  return {first, field(ceil_div(served.first + served.count, side.run) - first)};
}

Load BlockCommands::load(const MatrixOperand& matrix, Range rows, Range cols, DType dtype,
                         uint32_t local) const {
  if (matrix.transposed) std::swap(rows, cols);
  Axes levels = matrix.rows.empty() ? Axes{{1, 0}} : matrix.rows;
  if (matrix.has_adjoining_groups(cols.count)) {
    cols.count *= groups_.count;
  } else if (groups_.count > 1) {  // Then each has all of its N and K.
    const Axis groups{groups_.count, matrix.groups.empty() ? 0 : matrix.groups.back().stride};
    levels.insert(matrix.transposed ? levels.begin() : levels.end(), groups);
    rows = {rows.first * groups_.count, rows.count * groups_.count};
  }
  uint64_t first = offset_of(matrix.groups, groups_.first) + cols.first;
  if (levels.size() == 1) first += std::exchange(rows.first, 0) * levels.front().stride;
  const uint32_t bits = info(dtype).bits;
  Load load{.address = matrix.place.extent.address + first * bits / 8,
            .local = local,
            .rows = rows.count,
            .cols = cols.count,
            .element_bits = static_cast<uint8_t>(bits),
            .transpose = matrix.transposed,
            .first_col = field(first * bits % 8 / bits),
            .on_chip = matrix.place.on_chip,
            .pattern = {.first_row = field(rows.first)}};
  load.pitch_bytes = set_levels(load.pattern, levels, dtype);
  return load;
}

Gather BlockCommands::gather(uint32_t local) const {
  const auto& conv = std::get<ConvShape>(operation_.shape);
  const uint64_t group_channels = conv.channels / conv.groups;
  return {.address = operation_.a.place.extent.address,
          .pixel_bytes = row_bytes(operation_.dtype, operation_.a.pitch(conv.channels)),
          .local = local,
          .rows = m_.count,
          .cols = groups_.count * k_.count,
          .first_row = field(m_.first),
          .first_col = field(k_.first),
          .channels = field(groups_.count * group_channels),
          .height = window(conv.height),
          .width = window(conv.width),
          .element_bits = static_cast<uint8_t>(info(operation_.dtype).bits),
          .first_channel = field(groups_.first * group_channels),
          .on_chip = operation_.a.place.on_chip,
          .padding = operation_.padding};
}

Action BlockCommands::load_a(uint32_t local) const {
  if (std::holds_alternative<ConvShape>(operation_.shape)) return gather(local);
  return load(operation_.a, m_, k_, operation_.dtype, local);
}

Load BlockCommands::load_pixels(const Pixels& pixels, uint32_t local) const {
  const Gather windows = gather(0);
  return {.address = windows.address + pixels.first * windows.pixel_bytes,
          .pitch_bytes = windows.pixel_bytes,
          .local = local,
          .rows = field(pixels.end - pixels.first),
          .cols = windows.channels,
          .element_bits = windows.element_bits,
          .first_col = windows.first_channel};
}

Gather BlockCommands::gather_from_copy(uint32_t image, uint64_t first_pixel, uint32_t local) const {
  Gather windows = gather(local);
  windows.address = image;
  windows.pixel_bytes = row_bytes(operation_.dtype, windows.channels);
  windows.first_channel = 0;
  windows.on_chip = true;
  windows.first_pixel = first_pixel;
  return windows;
}

uint32_t BlockCommands::address_of(op::Side side, uint32_t local) const {
  uint64_t address = local + Matrix{b_rows().count, cols()}.bytes(operation_.dtype);
  for (const SideOperand& earlier : operation_.sides) {
    if (earlier.side == side) break;
    if (goes_with_b(earlier.side))
      address += side_bytes(operation_, earlier, {groups_.count, m_.count, n_.count, k_.count});
  }
  return field(address);
}

std::vector<Load> BlockCommands::load_sides_of_b(uint32_t local) const {
  std::vector<Load> loads;
  for (const SideOperand& side : operation_.sides) {
    if (goes_with_b(side.side))
      loads.push_back(
          load(side.matrix, rows_of(side, b_rows()), n_, side.dtype, address_of(side.side, local)));
  }
  return loads;
}

Load BlockCommands::load_b(uint32_t local) const {
  Load block = load(operation_.b, b_rows(), n_, operation_.b_dtype(), local);
  const SideOperand* scales = operation_.side(op::Side::group_scales);
  if (operation_.narrow_b || scales != nullptr) {
    block.widen_from = operation_.b_dtype();
    block.widen_to = operation_.dtype;
  }
  if (scales == nullptr) return block;
  const bool has_zeros = operation_.side(op::Side::group_zeros) != nullptr;
  block.groups = {.rows = field(scales->run),
                  .first_in_group = field(b_rows().first % scales->run),
                  .scales = address_of(op::Side::group_scales, local),
                  .zeros = has_zeros ? address_of(op::Side::group_zeros, local) : 0,
                  .dtype = scales->dtype,
                  .has_zeros = has_zeros};
  return block;
}

Load BlockCommands::load_c(uint32_t local) const {
  return load(*operation_.c, m_, n_, operation_.arithmetic().sum_dtype(), local);
}

std::vector<Load> BlockCommands::load_column_sides() const {
  std::vector<Load> loads;
  if (operation_.bias) loads.push_back(load(*operation_.bias, {0, 1}, n_, DType::fp32, 0));
  if (const SideOperand* scales = operation_.side(op::Side::col_scales))
    loads.push_back(load(scales->matrix, {0, 1}, n_, DType::fp32, 0));
  return loads;
}

uint32_t BlockCommands::side_copies() const {
  const uint64_t copies = rows_stored_as_one(operation_);
  const auto is_one_run = [](const Load& side) {
    return side.rows == 1 && side.pattern == RowPattern();
  };
  return copies > 1 && std::ranges::all_of(load_column_sides(), is_one_run) ? field(copies) : 1;
}

std::vector<Load> BlockCommands::load_for_store(uint32_t local) const {
  std::vector<Load> loads = load_column_sides();
  const uint32_t copies = side_copies();
  for (Load& side : loads) {
    side.local = std::exchange(local, local + copies * cols() * kSumBytes);
    if (copies == 1) continue;
    side.rows = copies;
    side.pitch_bytes = 0;
  }
  if (const SideOperand* scales = operation_.side(op::Side::row_scales)) {
    BlockCommands one_group = *this;
    one_group.groups_.count = 1;
    loads.push_back(
        one_group.load(scales->matrix, rows_of(*scales, m_), {0, 1}, DType::fp32, local));
  }
  return loads;
}

Matmul BlockCommands::matmul(uint32_t a, uint32_t b, uint32_t sums) const {
  const auto* conv = std::get_if<ConvShape>(&operation_.shape);
  const Start first_start = operation_.c && k_.first == 0 ? Start::addend : Start::zero;
  return {.a = a,
          .b = b,
          .sums = sums,
          .m = m_.count,
          .n = n_.count,
          .k = k_.count,
          .groups = groups_.count,
          .group_run = groups_.count > 1 && conv != nullptr ? field(conv->channels / conv->groups)
                                                            : k_.count,
          .dtype = operation_.dtype,
          .start = is_first_slice_ ? first_start : Start::partial_sums,
          .swap = swap_,
          .unit = operation_.unit,
          .float_sums = operation_.float_sums,
          .tile_groups = tile_groups_,
          .is_sparse = operation_.is_sparse(),
          .positions = operation_.is_sparse() ? address_of(op::Side::positions, b) : 0};
}

Store BlockCommands::store(uint32_t sums, uint32_t bias) const {
  const Load place = load(operation_.d, m_, n_, operation_.output_dtype, sums);
  const SideOperand* rows = operation_.side(op::Side::row_scales);
  const uint32_t copies = side_copies();
  const bool joins = place.rows % copies == 0 && place.pattern == RowPattern() &&
                     place.cols == cols() &&
                     uint64_t{place.cols} * place.element_bits == 8 * place.pitch_bytes;
  const uint32_t joined = joins ? copies : 1;
  return {.address = place.address,
          .pitch_bytes = place.pitch_bytes * joined,
          .sums = sums,
          // The last copy of the bias adjoins the first of the scales.
          .bias = bias + (copies - joined) * cols() * kSumBytes,
          .rows = place.rows / joined,
          .cols = place.cols * joined,
          .scale = operation_.scale,
          .sum_dtype = operation_.arithmetic().sum_dtype(),
          .output_dtype = operation_.output_dtype,
          .add_bias = operation_.bias.has_value(),
          .relu = operation_.relu,
          .on_chip = place.on_chip,
          .ceiling = operation_.ceiling,
          .pattern = place.pattern,
          .scratch = operation_.d.place.is_scratch,
          .bias_is_shift = operation_.bias_is_shift,
          .scale_cols = operation_.side(op::Side::col_scales) != nullptr,
          .row_run = rows != nullptr ? field(rows->run) : 0,
          .first_in_run =
              rows != nullptr ? field((m_.first - rows_before_) % rows->run + rows_before_) : 0,
          .zero = operation_.zero};
}

Store BlockCommands::store_partial_sums(uint32_t sums, uint64_t address) const {
  const DType dtype = operation_.arithmetic().sum_dtype();
  return {.address = address,
          .pitch_bytes = row_bytes(dtype, cols()),
          .sums = sums,
          .rows = rows(),
          .cols = cols(),
          .sum_dtype = dtype,
          .output_dtype = dtype,
          .scratch = true};
}

Load BlockCommands::add_partial_sums(uint32_t sums, uint64_t address) const {
  const DType dtype = operation_.arithmetic().sum_dtype();
  return {.address = address,
          .pitch_bytes = row_bytes(dtype, cols()),
          .local = sums,
          .rows = rows(),
          .cols = cols(),
          .element_bits = 8 * kSumBytes,
          .landing = dtype == DType::fp32 ? Landing::add_fp32 : Landing::add_int32};
}

BlockCommands BlockCommands::part(uint64_t first, uint64_t count) const {
  BlockCommands part = *this;
  part.m_ = {m_.first + first, field(std::min(count, m_.count - first))};
  return part;
}

BlockCommands BlockCommands::strip(uint64_t first, uint64_t count) const {
  BlockCommands strip = part(first, count);
  strip.rows_before_ = first;
  return strip;
}

Store BlockCommands::store_for_tail(uint32_t sums, uint32_t bias, uint32_t local) const {
  const Tail& tail = operation_.tail.value();
  Store dense = store(sums, bias);
  dense.output_dtype = tail.operands[tail.own].dtype;
  dense.address = local;
  dense.pitch_bytes = row_bytes(dense.output_dtype, dense.cols);
  dense.on_chip = true;
  dense.pattern = {};
  return dense;
}

Load BlockCommands::load_for_tail(const Tail::Operand& operand, uint32_t local) const {
  constexpr Range kOne{0, 1};
  return load(operand.matrix, operand.has_rows ? m_ : kOne, operand.has_cols ? n_ : kOne,
              operand.dtype, local);
}

Store BlockCommands::store_from_tail(uint32_t local) const {
  const Load place = load(operation_.d, m_, n_, operation_.output_dtype, local);
  return {.address = place.address,
          .pitch_bytes = place.pitch_bytes,
          .sums = local,
          .rows = place.rows,
          .cols = field(row_bytes(operation_.output_dtype, place.cols)),
          .on_chip = place.on_chip,
          .raw = true,
          .pattern = place.pattern,
          .scratch = operation_.d.place.is_scratch};
}

}  // namespace systole
