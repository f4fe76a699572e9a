#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "sc_models/numerics/vector_kernel.h"

namespace systole {

/// A box of a vector program's points, and where each tensor has its elements for them.
class LoopNest {
 public:
  /// Tensors are numbered as the operands are, and then comes the result.
  static constexpr size_t kResult = kMostVectorOperands;
  using PerTensor = std::array<uint64_t, kResult + 1>;
  using Extents = std::array<uint64_t, kMostVectorAxes>;

  struct Axis {
    uint64_t size = 1;
    PerTensor strides{};
  };

  /// The program's axes from `first` up to `end`, merged where every tensor allows. The points keep
  /// their order, unless it may be that of the result.
  LoopNest(const VectorProgram& program, const VectorArgs& args, size_t first, size_t end,
           bool in_result_order = false);
  /// All of `inner` at each point of `outer`.
  LoopNest(const LoopNest& outer, const LoopNest& inner);

  std::span<const Axis> axes() const { return std::span(axes_).first(rank_); }
  uint64_t points() const;
  uint64_t offset(size_t tensor) const { return offsets_[tensor]; }
  /// 0 if there is no axis.
  uint64_t last_stride(size_t tensor) const {
    return rank_ == 0 ? 0 : axes_[rank_ - 1].strides[tensor];
  }

  /// Of tiles that hold consecutive points.
  Extents consecutive_tiles(uint64_t most_points) const;
  /// Of tiles that take whole cache lines of a transposed operand too.
  Extents compact_tiles(uint64_t most_points) const;

  /// Calls `visit(const LoopNest&)`, the last axis moving fastest.
  void for_each_tile(const Extents& extents, const auto& visit) const {
    Extents corner{};
    do {
      visit(tile_at(corner, extents));
    } while (advance(corner, extents));
  }

 private:
  Extents grown(Extents extents, uint64_t most_points) const;
  LoopNest tile_at(const Extents& corner, const Extents& extents) const;
  bool advance(Extents& corner, const Extents& extents) const;

  std::array<Axis, kMostVectorAxes> axes_;
  size_t rank_ = 0;
  PerTensor offsets_{};
};

}  // namespace systole
