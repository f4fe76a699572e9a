#include "sw/compiler/reuse.h"

#include <algorithm>
#include <numeric>

namespace systole {
namespace {

/// Results pass through the L2 too, and its sets fill unevenly.
constexpr double kUsableL2Share = 0.6;

}  // namespace

Reuse::Reuse(const Capabilities& device, const Dims& counts, const BlockOrder& order)
    : device_(device),
      counts_(counts),
      order_(order),
      waves_(count_waves(counts, order.cores)),
      keeps_its_row_(order.cores % order.band == 0),
      inner_panels_(order.inner(counts)) {
  if (keeps_its_row_) inner_panels_ /= std::gcd(inner_panels_, order.cores / order.band);
}

/// The outer operand's panel serves a whole band if it stays, and the inner operand's panels serve
/// every band if all of them stay.
Reuse::Operands Reuse::with(const PerTensor& slots, const PerTensor& bytes) const {
  // A last band of another height deals the blocks anew, so little that a core holds is of use.
  const uint64_t outer = order_.outer(counts_);
  const uint64_t last_height = outer % order_.band;
  const auto share = [&](bool stays, uint64_t loads_a_group, bool serves_last_band) {
    if (!stays) return 1.0;
    const double lost = serves_last_band ? 0 : real(last_height) / real(outer);
    return std::min(real(counts_.groups) * real(loads_a_group) / real(waves_) + lost, 1.0);
  };
  Operands operands{
      {share(keeps_its_row_ && order_.outer(slots) >= counts_.k, ceil_div(outer, order_.band),
             last_height == 0 || order_.cores % last_height == 0)},
      {share(order_.inner(slots) >= inner_panels_ * counts_.k, inner_panels_,
             inner_panels_ == order_.inner(counts_))}};
  if (device_.l2_bytes > 0) share_through_l2(bytes, operands);
  return operands;
}

void Reuse::share_through_l2(const PerTensor& bytes, Operands& operands) const {
  const double outer = real(order_.outer(counts_));
  const double inner = real(order_.inner(counts_));
  const double outer_bytes = real(order_.outer(bytes));
  const double inner_bytes = real(order_.inner(bytes));
  const double usable_bytes = kUsableL2Share * real(device_.l2_bytes);

  // The patch that a wave covers in one group. Its cores read a slice at about the same time.
  const double blocks = std::min(real(order_.cores), outer * inner);
  const double width = std::clamp(blocks / real(order_.band), 1.0, inner);
  const double height = blocks / width;
  const double slice_bytes = height * outer_bytes + width * inner_bytes;
  if (2 * slice_bytes > usable_bytes) return;
  operands.outer.memory_share = 1 / width;
  operands.inner.memory_share = 1 / height;

  // What lasts until a later wave wants it comes from the memory only once.
  const auto fetch_once = [](Operand& operand, double users) {
    operand.memory_share = std::min(operand.memory_share, 1 / (users * operand.load_share));
  };
  const double slices = real(counts_.k);
  if (slices * slice_bytes <= usable_bytes) fetch_once(operands.outer, inner);
  if (slices * (height * outer_bytes + inner * inner_bytes) <= usable_bytes)
    fetch_once(operands.inner, outer);
}

}  // namespace systole
