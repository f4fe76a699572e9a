#include "sw/compiler/piece_commands.h"

#include <algorithm>

namespace systole {
namespace {

/// Pieces were planned to fit the SRAM, and so the descriptors.
uint32_t word(uint64_t value) { return static_cast<uint32_t>(value); }

uint64_t count_rows(const Axes& rows) {
  uint64_t count = 1;
  for (const Axis& axis : rows) count *= axis.size;
  return count;
}

}  // namespace

PieceCommands::PieceCommands(const VectorOperation& operation, const VectorPlan& plan,
                             uint64_t piece, uint64_t sweep)
    : operation_(operation),
      loop_(operation.loop),
      box_(loop_.rank()),
      is_last_sweep_(sweep + 1 == plan.sweeps) {
  for (size_t axis = loop_.rank(); axis-- > 0;) {
    const uint64_t pieces = ceil_div(loop_.sizes[axis], plan.tile[axis]);
    const uint64_t first = piece % pieces * plan.tile[axis];
    box_[axis] = {first, std::min(plan.tile[axis], loop_.sizes[axis] - first)};
    piece /= pieces;
  }
  for (size_t axis = 0; axis < loop_.rank(); ++axis) {
    const bool ends_row = loop_.row_rank > 0 && axis + 1 == loop_.rank();
    if (plan.tile[axis] > 1 || ends_row) axes_.push_back(axis);
  }
  if (plan.parts > 1) {
    part_ = {.length = 1, .sweep = static_cast<uint8_t>(sweep)};
    for (size_t axis = loop_.first_row_axis(); axis < loop_.rank(); ++axis) {
      part_.length *= loop_.sizes[axis];
      part_.first = part_.first * loop_.sizes[axis] + box_[axis].first;
    }
  }
  for (const VectorOperand* tensor : tensors_of(operation))
    blocks_.push_back(block_of(*tensor, plan.tile));
}

PieceCommands::Block PieceCommands::block_of(const VectorOperand& tensor, const Sizes& tile) const {
  Block block{&tensor, box_};
  uint64_t offset = 0;
  for (size_t axis = 0; axis < loop_.rank(); ++axis) {
    Range& range = block.ranges[axis];
    if (!moves_along(operation_, tensor, axis)) range = {};
    block.number =
        block.number * ceil_div(loop_.sizes[axis], tile[axis]) + range.first / tile[axis];
    const ConvAxis* window = loop_.window(axis);
    if (window != nullptr && &tensor != &operation_.result && tensor.strides[axis] != 0) {
      const uint64_t pad = window->pad_before;
      const uint64_t first = std::max(range.first * window->stride, pad) - pad;
      const uint64_t end = (range.first + range.count - 1) * window->stride + window->reach() - pad;
      range = {first, std::min(end, window->input) - first};
    }
    offset += range.first * tensor.strides[axis];
  }
  block.address = tensor.place.extent.address + row_bytes(tensor.dtype, offset);
  if (tensor.place.on_chip) {
    block.local = block.address;
    block.local_strides = tensor.strides;
  } else {
    lay_out_in_slot(block);
  }
  return block;
}

/// Indices keep the loop's order, and so do the rows that they pick.
void PieceCommands::lay_out_in_slot(Block& block) const {
  const VectorOperand& tensor = *block.tensor;
  const bool picks_rows = is_looked_up(operation_, tensor);
  const bool keeps_order =
      picks_rows || (operation_.lookup && &tensor == &operation_.lookup->indices);
  const size_t fixed = keeps_order ? loop_.index_rank : 0;
  std::vector<size_t> order;
  for (size_t axis = 0; axis < loop_.rank(); ++axis) {
    if (moves_along(operation_, tensor, axis)) order.push_back(axis);
  }
  std::stable_sort(order.begin() + static_cast<ptrdiff_t>(fixed), order.end(),
                   [&](size_t a, size_t b) { return tensor.strides[a] > tensor.strides[b]; });

  Axes walk;
  uint64_t picked_rows = 1;
  for (const size_t axis : order) {
    if (picks_rows && axis < fixed) {
      picked_rows *= block.ranges[axis].count;
    } else {
      walk.push_back({block.ranges[axis].count, tensor.strides[axis]});
    }
  }
  block.rows = merged(walk);
  if (!block.rows.empty() && block.rows.back().stride == 1) {
    block.cols = block.rows.back().size;
    block.rows.pop_back();
  }
  if (picks_rows)
    block.rows.insert(block.rows.begin(), {picked_rows, operation_.lookup->table.stride});

  const uint64_t pitch = row_bytes(tensor.dtype, block.cols) * 8 / info(tensor.dtype).bits;
  block.local_strides.assign(loop_.rank(), 0);
  uint64_t elements = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    block.local_strides[*axis] = elements < block.cols ? elements : elements / block.cols * pitch;
    elements *= block.ranges[*axis].count;
  }
}

void PieceCommands::describe_rows(const Block& block, auto& transfer) const {
  transfer.address = block.address;
  transfer.rows = word(count_rows(block.rows));
  transfer.pitch_bytes = set_levels(transfer.pattern, block.rows, block.tensor->dtype);
  if (!is_looked_up(operation_, *block.tensor)) return;
  transfer.pattern.table_rows = word(operation_.lookup->table.size);
  transfer.pattern.indices = word(blocks_[operation_.operands.size()].local);
}

Place PieceCommands::place_of(size_t tensor) const {
  const Block& block = blocks_[tensor];
  uint64_t span = 1;
  for (size_t axis = 0; axis < loop_.rank(); ++axis)
    span += (block.ranges[axis].count - 1) * block.tensor->strides[axis];
  return {{block.address, row_bytes(block.tensor->dtype, span)}, block.tensor->place.on_chip};
}

Load PieceCommands::load(size_t tensor) const {
  const Block& block = blocks_[tensor];
  Load load{.local = word(block.local),
            .cols = word(block.cols),
            .element_bits = static_cast<uint8_t>(info(block.tensor->dtype).bits)};
  describe_rows(block, load);
  return load;
}

Store PieceCommands::store() const {
  const Block& block = blocks_.back();
  Store store{.sums = word(block.local),
              .cols = word(row_bytes(block.tensor->dtype, block.cols)),
              .raw = true,
              .scratch = block.tensor->place.is_scratch};
  describe_rows(block, store);
  return store;
}

bool PieceCommands::has_results() const {
  if (!reduces(operation_.last_function())) return is_last_sweep_;
  for (size_t axis = loop_.first_row_axis(); axis < loop_.rank(); ++axis) {
    if (box_[axis].first + box_[axis].count < loop_.sizes[axis]) return false;
  }
  return true;
}

std::vector<PieceCommands::Stretch> PieceCommands::stretches_along(size_t axis) const {
  const ConvAxis* window = loop_.window(axis);
  if (window == nullptr) return {{box_[axis], {}}};
  std::vector<Stretch> stretches;
  for (uint64_t output = box_[axis].first; output < box_[axis].first + box_[axis].count; ++output) {
    const uint64_t start = output * window->stride;
    const uint64_t first = ceil_div(std::max(window->pad_before, start) - start, window->dilation);
    const uint64_t end = std::min(
        window->filter, ceil_div(window->pad_before + window->input - start, window->dilation));
    if (!stretches.empty() && stretches.back().taps.first == first &&
        stretches.back().taps.count == end - first) {
      ++stretches.back().outputs.count;
    } else {
      stretches.push_back({{output, 1}, {first, end - first}});
    }
  }
  return stretches;
}

std::vector<PieceCommands::Work> PieceCommands::work() const {
  std::vector<std::vector<Stretch>> stretches;
  uint64_t regions = 1;
  for (size_t axis = 0; axis < loop_.rank(); ++axis)
    regions *= stretches.emplace_back(stretches_along(axis)).size();
  std::vector<Work> all;
  std::vector<Stretch> region(loop_.rank());
  for (uint64_t number = 0; number < regions; ++number) {
    uint64_t rest = number;
    for (size_t axis = 0; axis < loop_.rank(); ++axis) {
      region[axis] = stretches[axis][rest % stretches[axis].size()];
      rest /= stretches[axis].size();
    }
    all.push_back(work_on(region));
  }
  return all;
}

/// The taps of the windows are further axes, which make the row.
PieceCommands::Work PieceCommands::work_on(const std::vector<Stretch>& region) const {
  Work work{{.constants = operation_.constants, .code = operation_.code}, {.part = part_}};
  auto& [program, command] = work;
  for (const size_t axis : axes_) {
    command.sizes.at(program.rank++) = word(region[axis].outputs.count);
    if (axis >= loop_.first_row_axis()) ++program.row_rank;
  }
  for (size_t axis = 0; axis < loop_.rank(); ++axis) {
    if (loop_.window(axis) == nullptr) continue;
    command.sizes.at(program.rank++) = word(region[axis].taps.count);
    ++program.row_rank;
  }
  for (size_t i = 0; i < operation_.operands.size(); ++i)
    command.operands.at(i) = reach(blocks_[i], region, program.operands.emplace_back());
  const LocalRange result = reach(blocks_.back(), region, program.result);
  if (has_results()) command.result = result;
  return work;
}

/// Fills in how the program walks through the block, and returns what it reaches of the SRAM.
LocalRange PieceCommands::reach(const Block& block, const std::vector<Stretch>& region,
                                VectorAccess& access) const {
  const VectorOperand& tensor = *block.tensor;
  access = {tensor.dtype, tensor.scale, {}, tensor.zero};
  const auto window_of = [&](size_t axis) {
    return &tensor == &operation_.result ? nullptr : loop_.window(axis);
  };
  uint64_t first = 0;
  uint64_t span = 1;
  size_t rank = 0;
  const auto add_axis = [&](uint64_t count, uint64_t stride) {
    access.strides.at(rank++) = count > 1 ? stride : 0;
    span += (count - 1) * stride;
  };
  for (const size_t axis : axes_) {
    const uint64_t step = window_of(axis) != nullptr ? window_of(axis)->stride : 1;
    add_axis(region[axis].outputs.count, step * block.local_strides[axis]);
  }
  for (size_t axis = 0; axis < loop_.rank(); ++axis) {
    const auto& [outputs, taps] = region[axis];
    uint64_t start = outputs.first;
    if (const ConvAxis* window = window_of(axis)) {
      start = start * window->stride + taps.first * window->dilation - window->pad_before;
      add_axis(taps.count, window->dilation * block.local_strides[axis]);
    }
    first += (start - block.ranges[axis].first) * block.local_strides[axis];
  }
  return {word(block.local + row_bytes(tensor.dtype, first)), word(row_bytes(tensor.dtype, span))};
}

}  // namespace systole
