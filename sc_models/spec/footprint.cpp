#include "sc_models/spec/footprint.h"

#include <algorithm>

#include "sc_models/base/arithmetic.h"
#include "sc_models/spec/scale_layout.h"

namespace systole {
namespace {

constexpr uint32_t kSumBits = 8 * kSumBytes;

Extent block(uint32_t address, uint64_t rows, uint64_t cols, uint32_t element_bits) {
  return {address, matrix_bytes(rows, cols, element_bits)};
}

/// From the first of `rows` runs to the end of the last.
Extent strided(uint64_t address, uint64_t pitch_bytes, uint64_t rows, uint64_t run_bytes) {
  if (rows == 0) return {};
  return {address, saturating_sum({saturating_product({rows - 1, pitch_bytes}), run_bytes})};
}

/// Saturates, where the DMA's own sum would wrap.
uint64_t offset_of(const RowPattern& pattern, uint64_t pitch_bytes, uint64_t number) {
  uint64_t offset = 0;
  for (size_t level = 0; level < RowPattern::kLevels; ++level) {
    const uint64_t count = pattern.counts[level];
    if (count == 0) continue;
    offset = saturating_sum(
        {offset, saturating_product({number % count, pattern.pitches_bytes[level]})});
    number /= count;
  }
  return saturating_sum({offset, saturating_product({number, pitch_bytes})});
}

/// From the lowest row of a LOAD or STORE on the chip to the end of the highest. Each of those is
/// an end of the block, or lies beside the carry of some level that is nearest to an end.
Extent rows_on_chip(const auto& transfer, uint64_t run_bytes) {
  if (!transfer.on_chip || transfer.rows == 0) return {};
  const RowPattern& pattern = transfer.pattern;
  const auto offset = [&](uint64_t row) { return offset_of(pattern, transfer.pitch_bytes, row); };
  const uint64_t first = pattern.first_row;
  const uint64_t last = first + transfer.rows - 1;
  uint64_t lowest = offset(first);
  uint64_t highest = offset(last);
  uint64_t period = 1;
  for (const uint64_t count : pattern.counts) {
    if (count == 0) continue;
    period = saturating_product({period, count});
    if (first / period == last / period) break;
    lowest = std::min(lowest, offset((first / period + 1) * period));
    highest = std::max(highest, offset(last / period * period - 1));
  }
  return {saturating_sum({transfer.address, lowest}),
          saturating_sum({highest - lowest, run_bytes})};
}

Extent extent_of(const LocalRange& range) {
  return range.bytes == 0 ? Extent() : Extent{range.address, range.bytes};
}

struct FootprintOf {
  Footprint operator()(const Load& load) const {
    if (load.landing == Landing::l2) return {};
    const auto [rows, cols] =
        load.transpose ? std::pair(load.cols, load.rows) : std::pair(load.rows, load.cols);
    const uint64_t run_bytes = row_bytes(load.element_bits, uint64_t{load.first_col} + load.cols);
    const Extent read =
        load.on_chip ? rows_on_chip(load, run_bytes) : indices_read(load.pattern, load.rows);
    Footprint use{.written = block(load.local, rows, cols, load.local_element_bits()),
                  .read = {read},
                  .used = read.bytes > 0 ? 1U : 0U};
    const GroupScales& groups = load.groups;
    if (groups.rows == 0) return use;
    const GroupGrid grid(load);
    use.read[use.used++] = block(groups.scales, grid.rows, grid.cols, info(groups.dtype).bits);
    if (groups.has_zeros)
      use.read[use.used++] = block(groups.zeros, grid.rows, grid.cols, load.element_bits);
    return use;
  }
  Footprint operator()(const Gather& gather) const {
    Footprint use{.written = block(gather.local, gather.rows, gather.cols, gather.element_bits)};
    if (!gather.on_chip) return use;
    const auto [first, end] = pixels_read(gather);
    // A pixel before the first wraps, to lie beyond any SRAM.
    const uint64_t skipped_bytes =
        saturating_product({first - gather.first_pixel, gather.pixel_bytes});
    use.read[0] =
        strided(saturating_sum({gather.address, skipped_bytes}), gather.pixel_bytes, end - first,
                row_bytes(gather.element_bits, uint64_t{gather.first_channel} + gather.channels));
    use.used = 1;
    return use;
  }
  Footprint operator()(const Matmul& matmul) const {
    const uint32_t bits = info(matmul.dtype).bits;
    const uint64_t groups = matmul.groups;
    const uint64_t cols = groups * matmul.n;
    Footprint use{.written = block(matmul.sums, matmul.m, cols, kSumBits),
                  .read = {block(matmul.a, matmul.m, groups * matmul.k, bits),
                           block(matmul.b, matmul.k, cols, bits)},
                  .used = 2};
    if (!matmul.is_sparse) return use;
    use.read[1] = block(matmul.b, sparse::kept_rows(matmul.k), cols, bits);
    use.read[use.used++] = block(matmul.positions, sparse::position_rows(matmul.k), cols, 4);
    return use;
  }
  Footprint operator()(const Store& store) const {
    const uint64_t side_bytes = StoreSides(store).end - store.bias;
    return {.written = rows_on_chip(store, row_bytes(store.element_bits(), store.cols)),
            .read = {block(store.sums, store.rows, store.cols, store.local_element_bits()),
                     side_bytes > 0 ? Extent{store.bias, side_bytes} : Extent{},
                     indices_read(store.pattern, store.rows)},
            .used = store.pattern.looks_up() ? 3U : 2U};
  }
  Footprint operator()(const Vector& vector) const {
    Footprint use{.written = extent_of(vector.result)};
    for (const LocalRange& operand : vector.operands) {
      if (operand.bytes > 0) use.read[use.used++] = extent_of(operand);
    }
    return use;
  }
  Footprint operator()(const Convolve& convolve) const {
    return {.written = block(convolve.sums, convolve.rows, convolve.cols(), kSumBits),
            .read = {strided(convolve.images, convolve.pixel_bytes, convolve.pixels,
                             convolve.run_bytes()),
                     block(convolve.weights, convolve.depth(), convolve.cols(),
                           info(convolve.dtype).bits)},
            .used = 2};
  }
  Footprint operator()(const VectorCode& /*code*/) const { return {}; }
  Footprint operator()(const Barrier& /*barrier*/) const { return {}; }
  Footprint operator()(const Launch& /*launch*/) const { return {}; }
};

}  // namespace

bool Footprint::conflicts_with(const Footprint& other) const {
  return written.overlaps(other.written) || reads(other.written) || other.reads(written);
}

Footprint footprint_of(const Action& action) { return std::visit(FootprintOf(), action); }

Extent indices_read(const RowPattern& pattern, uint64_t rows) {
  if (!pattern.looks_up() || rows == 0) return {};
  const uint64_t first = pattern.digits_of(pattern.first_row).rest;
  const uint64_t last = pattern.digits_of(pattern.first_row + rows - 1).rest;
  return {pattern.indices + first * sizeof(int32_t), (last - first + 1) * sizeof(int32_t)};
}

uint64_t nearest_tapped(const WindowAxis& axis, uint64_t output, uint64_t tap) {
  const uint64_t padded = saturating_sum({output * axis.stride, tap * axis.dilation});
  return std::min<uint64_t>(padded - std::min<uint64_t>(padded, axis.pad), axis.input - 1);
}

/// Whole rows of the images, so that the range grows with the windows whatever the padding.
Pixels pixels_read(const Gather& gather) {
  const WindowAxis& height = gather.height;
  if (height.input == 0) return {};
  const auto image_row = [&](uint64_t window, uint64_t tap) {
    const uint64_t output_row = window / gather.width.output;
    return saturating_sum({saturating_product({output_row / height.output, height.input}),
                           nearest_tapped(height, output_row % height.output, tap)});
  };
  const uint64_t last = image_row(uint64_t{gather.first_row} + gather.rows - 1, height.filter - 1);
  return {saturating_product({image_row(gather.first_row, 0), gather.width.input}),
          saturating_product({saturating_sum({last, 1}), gather.width.input})};
}

bool has_same_sums(const Matmul& one, const Matmul& other) {
  return one.sums == other.sums && one.groups == other.groups && one.m == other.m &&
         one.n == other.n && one.swap == other.swap && one.tile_groups == other.tile_groups;
}

bool fits_local_memory(const Action& action, const Capabilities& device) {
  const Extent sram{0, device.sram_bytes};
  const Extent acc = device.acc_bytes == 0 ? sram : Extent{sram.end(), device.acc_bytes};
  const Footprint use = footprint_of(action);
  if (std::holds_alternative<Vector>(action)) {
    const auto is_local = [&](const Extent& range) {
      return sram.contains(range) || acc.contains(range);
    };
    const auto may_read = [&](const Extent& range) {
      return is_local(range) && (range == use.written || !range.overlaps(use.written));
    };
    return is_local(use.written) && std::ranges::all_of(use.read, may_read);
  }
  if (use.reads(use.written)) return false;
  for (size_t i = 1; i < use.used; ++i) {
    if (!sram.contains(use.read[i])) return false;
  }
  if (const auto* store = std::get_if<Store>(&action)) {
    return (sram.contains(use.read[0]) || (!store->raw && acc.contains(use.read[0]))) &&
           sram.contains(use.written);
  }
  const bool may_write_operands = !std::holds_alternative<Matmul>(action);
  return sram.contains(use.read[0]) &&
         ((may_write_operands && sram.contains(use.written)) || acc.contains(use.written));
}

}  // namespace systole
