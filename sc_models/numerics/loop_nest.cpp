#include "sc_models/numerics/loop_nest.h"

#include <algorithm>

#include "sc_models/base/arithmetic.h"

namespace systole {
namespace {

/// What a tile takes of a transposed operand in one run, if the operand has so much.
constexpr uint64_t kTransposedRun = 128;

bool continues(const LoopNest::Axis& outer, const LoopNest::Axis& inner) {
  return std::ranges::equal(outer.strides, inner.strides, [&](uint64_t stride, uint64_t step) {
    return stride == inner.size * step;
  });
}

}  // namespace

LoopNest::LoopNest(const VectorProgram& program, const VectorArgs& args, size_t first, size_t end,
                   bool in_result_order) {
  size_t count = 0;
  for (size_t axis = first; axis < end; ++axis) {
    if (args.sizes[axis] == 1) continue;
    Axis& added = axes_[count++];
    added.size = args.sizes[axis];
    for (size_t i = 0; i < program.operands.size(); ++i)
      added.strides[i] = program.operands[i].strides[axis];
    added.strides[kResult] = program.result.strides[axis];
    for (size_t i = count - 1; in_result_order && i > 0; --i) {
      if (axes_[i - 1].strides[kResult] < axes_[i].strides[kResult])
        std::swap(axes_[i - 1], axes_[i]);
    }
  }
  for (const Axis& axis : std::span(axes_).first(count)) {
    if (rank_ > 0 && continues(axes_[rank_ - 1], axis)) {
      axes_[rank_ - 1] = {axes_[rank_ - 1].size * axis.size, axis.strides};
    } else {
      axes_[rank_++] = axis;
    }
  }
}

LoopNest::LoopNest(const LoopNest& outer, const LoopNest& inner) : LoopNest(outer) {
  for (const Axis& axis : inner.axes()) axes_[rank_++] = axis;
  for (size_t tensor = 0; tensor <= kResult; ++tensor) offsets_[tensor] += inner.offsets_[tensor];
}

uint64_t LoopNest::points() const {
  uint64_t points = 1;
  for (const Axis& axis : axes()) points *= axis.size;
  return points;
}

LoopNest::Extents LoopNest::consecutive_tiles(uint64_t most_points) const {
  Extents extents;
  extents.fill(1);
  return grown(extents, most_points);
}

LoopNest::Extents LoopNest::compact_tiles(uint64_t most_points) const {
  size_t operand = 0;
  while (operand < kResult && last_stride(operand) <= 1) ++operand;
  Extents extents = consecutive_tiles(1);
  for (uint64_t run = 1; operand < kResult && run < kTransposedRun;) {
    const auto next =
        std::ranges::find(axes(), run, [&](const Axis& axis) { return axis.strides[operand]; });
    if (next == axes().end()) break;
    run *= extents[next - axes().begin()] = std::min(next->size, ceil_div(kTransposedRun, run));
  }
  return grown(extents, most_points);
}

/// From the last axis outwards. An axis that is cut is cut evenly, so that no sliver is left.
LoopNest::Extents LoopNest::grown(Extents extents, uint64_t most_points) const {
  uint64_t points = 1;
  for (const uint64_t extent : extents) points *= extent;
  for (size_t axis = rank_; axis-- > 0;) {
    points /= extents[axis];
    const uint64_t size = axes_[axis].size;
    const uint64_t most_extent = std::max(most_points / points, extents[axis]);
    extents[axis] = ceil_div(size, ceil_div(size, most_extent));
    if (extents[axis] < size) break;
    points *= size;
  }
  return extents;
}

LoopNest LoopNest::tile_at(const Extents& corner, const Extents& extents) const {
  LoopNest tile = *this;
  for (size_t axis = 0; axis < rank_; ++axis) {
    tile.axes_[axis].size = std::min(extents[axis], axes_[axis].size - corner[axis]);
    for (size_t tensor = 0; tensor <= kResult; ++tensor)
      tile.offsets_[tensor] += corner[axis] * axes_[axis].strides[tensor];
  }
  return tile;
}

bool LoopNest::advance(Extents& corner, const Extents& extents) const {
  for (size_t axis = rank_; axis-- > 0;) {
    corner[axis] += extents[axis];
    if (corner[axis] < axes_[axis].size) return true;
    corner[axis] = 0;
  }
  return false;
}

}  // namespace systole
