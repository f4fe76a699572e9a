#include "sw/compiler/space.h"

#include <fmt/core.h>

#include <numeric>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "sw/compiler/tail.h"
#include "sw/compiler/windows.h"

namespace systole {

Space space_needed(const PerTensor& bytes, const PerTensor& slots, uint64_t other_bytes,
                   const Capabilities& device) {
  const uint64_t sums = saturating_product({bytes.sums, slots.sums});
  const uint64_t rest = saturating_sum({saturating_product({bytes.a, slots.a}),
                                        saturating_product({bytes.b, slots.b}),
                                        bytes.bias * slots.bias, other_bytes});
  return device.acc_bytes == 0 ? Space{saturating_sum({rest, sums}), 0} : Space{rest, sums};
}

Space space_needed(const Operation& operation, const Plan& plan, const Capabilities& device) {
  return space_needed(block_bytes(operation, plan.block), plan.slots,
                      image_bytes(operation, plan) + tail_bytes(operation, plan.block), device);
}

std::vector<uint64_t> rungs_up_to(uint64_t whole) {
  std::vector<uint64_t> rungs;
  for (uint64_t power = 1; power < whole; power *= 2) {
    rungs.push_back(power);
    if (power > 1 && power + power / 2 < whole) rungs.push_back(power + power / 2);
  }
  rungs.push_back(whole);
  return rungs;
}

Dims one_tile(const Operation& operation, const Capabilities& device, bool swap) {
  const Dims whole = dims_of(operation.shape);
  const Dims tile = tile_of(operation, device, swap);
  const uint64_t cols_a_byte = is_packed(operation.output_dtype) ? 2 : 1;
  const uint64_t m = std::min(whole.m, tile.m);
  if (whole.groups > 1 && whole.n % cols_a_byte != 0) return {2, m, whole.n, whole.k};
  const uint64_t depth =
      is_streamed(operation, device) ? tile.k : device.block_length(operation.arithmetic());
  return {1, m, std::min(whole.n, std::lcm(tile.n, cols_a_byte)), std::min(whole.k, depth)};
}

Plan least_plan(const Operation& operation, const Capabilities& device, bool swap,
                const Tiling& pinned) {
  const Dims whole = dims_of(operation.shape);
  Dims block = one_tile(operation, device, swap);
  block.groups = std::min(pinned.groups.value_or(block.groups), whole.groups);
  if (block.groups > 1) block = {block.groups, block.m, whole.n, whole.k};
  block = {block.groups, std::min(pinned.m.value_or(block.m), whole.m),
           std::min(pinned.n.value_or(block.n), whole.n),
           std::min(pinned.k.value_or(block.k), whole.k)};
  const ConvShape* conv = pinned.windows == true ? windowed(operation) : nullptr;
  return {.block = block,
          .swap = swap,
          .slots = {1, 1, 1, 1},
          .image_rows = conv != nullptr ? least_image_rows(*conv, block.m) : 0};
}

void require_arithmetic(const Arithmetic& arithmetic, const Capabilities& device) {
  if (device.block_length(arithmetic) != 0) return;
  if (arithmetic.is_sparse && arithmetic.unit == Unit::array)
    throw InputError("only the MMA unit has 2:4 sparsity");
  throw InputError(fmt::format("this device has no {} that adds {} into {}",
                               arithmetic.unit == Unit::mma ? "MMA unit" : "array",
                               info(arithmetic.dtype).name, info(arithmetic.sum_dtype()).name));
}

void require_sound(const Tiling& pinned, const Operation& operation, const Capabilities& device) {
  const auto require = [&](bool is_sound, const std::string& rule) {
    if (!is_sound)
      throw InputError(fmt::format("the tiling {} is not possible: {}", describe(pinned), rule));
  };
  const Dims whole = dims_of(operation.shape);
  const Dims block = least_plan(operation, device, pinned.swap.value_or(false), pinned).block;
  const uint64_t length = device.block_length(operation.arithmetic());
  require(block.k == whole.k || block.k % length == 0,
          fmt::format("the MMA unit adds {} products at once, so k must be a multiple of that",
                      length));
  require(block.groups == 1 || (block.n == whole.n && block.k == whole.k),
          "groups share a block only if it has the whole of their n and k");
  require(operation.can_join_groups(block.groups),
          "no descriptor reaches the operands of so many groups at once");
  const bool has_whole_rows = block.groups == whole.groups && block.n == whole.n;
  const bool has_whole_bytes = block.groups > 1
                                   ? block.groups * block.n % 2 == 0
                                   : block.n % 2 == 0 && (whole.groups == 1 || whole.n % 2 == 0);
  require(!is_packed(operation.output_dtype) || has_whole_rows || has_whole_bytes,
          "two blocks would share a byte of INT4 outputs");
  require(
      pinned.windows != true || operation.a.place.on_chip || windowed(operation) != nullptr,
      "windows are for a convolution whose filter has several taps and is larger than its padding");
}

void refuse_for_space(const Space& needed, const Capabilities& device, const std::string& what) {
  const bool sram = needed.sram_bytes > device.sram_bytes;
  throw InputError(fmt::format(
      "the {} is too small for {}: it has {} and needs {}; set {} to at least {}",
      sram ? "SRAM" : "accumulator space", what,
      format_bytes(sram ? device.sram_bytes : device.acc_bytes),
      format_bytes(sram ? needed.sram_bytes : needed.acc_bytes), sram ? "sram.kib" : "acc.kib",
      ceil_div(sram ? needed.sram_bytes : needed.acc_bytes, kKiB)));
}

}  // namespace systole
