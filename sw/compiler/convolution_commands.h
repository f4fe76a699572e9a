#pragma once

#include "sw/compiler/block_commands.h"
#include "sw/compiler/convolution_plan.h"

namespace systole {

/// Makes the commands for one piece of a convolution on the vector unit, given its slots.
class ConvolutionCommands {
 public:
  ConvolutionCommands(const VectorOperation& operation, const VectorPlan& plan, uint64_t piece);
  ConvolutionCommands(const ConvolutionCommands&) = delete;
  ConvolutionCommands& operator=(const ConvolutionCommands&) = delete;

  // Pieces with the same number have the same block: of the images, or of the weights and bias.
  uint64_t image_block() const { return image_block_; }
  uint64_t filter_block() const { return filter_block_; }
  /// From the first pixel that the piece reads through the last, where they lie.
  Place pixels_place() const;

  Load load_pixels(uint32_t local) const { return block_.load_pixels(pixels_, local); }
  /// For the weights, and for the store.
  const BlockCommands& block() const { return block_; }
  /// Images that are on the chip need no slot.
  Convolve convolve(uint32_t images, uint32_t weights, uint32_t sums) const;

 private:
  /// `index` counts pieces along each axis.
  ConvolutionCommands(const VectorOperation& operation, const ConvolutionTile& tile,
                      const ConvolutionTile& counts, const ConvolutionTile& index);

  Operation product_;
  BlockCommands block_;
  Gather windows_;  ///< What the array would gather.
  Pixels pixels_;
  uint64_t image_block_, filter_block_;
};

}  // namespace systole
