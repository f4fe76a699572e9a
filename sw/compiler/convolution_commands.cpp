#include "sw/compiler/convolution_commands.h"

#include <algorithm>

namespace systole {
namespace {

Operation product_at_its_places(const VectorOperation& operation) {
  Operation product = operation.convolution->product;
  for (size_t i = 0; const MatrixOperand* matrix : matrices_in(product)) {
    if (matrix != &product.d) const_cast<Place&>(matrix->place) = operation.operands[i++].place;
  }
  product.d.place = operation.result.place;
  return product;
}

ConvolutionTile count_pieces(const Sizes& whole, const Sizes& tile) {
  const auto along = [&](size_t axis) { return ceil_div(whole[axis], tile[axis]); };
  return {along(0), along(1), along(2), along(3)};
}

ConvolutionTile index_of_piece(uint64_t piece, const ConvolutionTile& counts) {
  const uint64_t pixels = piece / counts.filters / counts.groups;
  return {pixels / counts.cols, pixels % counts.cols, piece / counts.filters % counts.groups,
          piece % counts.filters};
}

BlockCommands block_of_piece(const Operation& product, const ConvolutionTile& tile,
                             const ConvolutionTile& index) {
  const Dims whole = dims_of(product.shape);
  const uint64_t width = std::get<ConvShape>(product.shape).width.output();
  const uint64_t first_col = index.cols * tile.cols;
  return BlockCommands(product, whole, {.block = {tile.groups, whole.m, tile.filters, whole.k}},
                       {index.groups, 0, index.filters, 0})
      .part(index.rows * tile.rows * width + first_col,
            tile.rows * std::min(tile.cols, width - first_col));
}

/// A part of one row of windows needs only a part of its first and last rows of pixels.
Pixels pixels_under(const Gather& windows) {
  const Pixels rows = pixels_read(windows);
  const WindowAxis& width = windows.width;
  if (windows.rows >= width.output) return rows;
  const uint64_t first = windows.first_row % width.output;
  return {rows.first + nearest_tapped(width, first, 0),
          rows.end - width.input +
              nearest_tapped(width, first + windows.rows - 1, width.filter - 1) + 1};
}

}  // namespace

ConvolutionCommands::ConvolutionCommands(const VectorOperation& operation, const VectorPlan& plan,
                                         uint64_t piece)
    : ConvolutionCommands(operation, ConvolutionTile::of(plan.tile),
                          count_pieces(operation.loop.sizes, plan.tile),
                          index_of_piece(piece, count_pieces(operation.loop.sizes, plan.tile))) {}

ConvolutionCommands::ConvolutionCommands(const VectorOperation& operation,
                                         const ConvolutionTile& tile, const ConvolutionTile& counts,
                                         const ConvolutionTile& index)
    : product_(product_at_its_places(operation)),
      block_(block_of_piece(product_, tile, index)),
      windows_(std::get<Gather>(block_.load_a(0))),
      pixels_(pixels_under(windows_)),
      image_block_((index.rows * counts.cols + index.cols) * counts.groups + index.groups),
      filter_block_(index.groups * counts.filters + index.filters) {}

Place ConvolutionCommands::pixels_place() const {
  const uint64_t address = windows_.address + pixels_.first * windows_.pixel_bytes;
  const uint64_t end = windows_.address + pixels_.end * windows_.pixel_bytes;
  return {{address, std::min(end, product_.a.place.extent.end()) - address}, windows_.on_chip};
}

Convolve ConvolutionCommands::convolve(uint32_t images, uint32_t weights, uint32_t sums) const {
  const auto& conv = std::get<ConvShape>(product_.shape);
  // Pieces were planned to fit the SRAM, and so the descriptors.
  const auto narrow = [](uint64_t value) { return static_cast<uint32_t>(value); };
  const uint32_t channels = narrow(conv.channels / conv.groups);
  const uint32_t groups = windows_.channels / channels;
  const bool in_place = windows_.on_chip;
  return {.images = in_place ? narrow(pixels_place().extent.address) : images,
          .weights = weights,
          .sums = sums,
          .pixel_bytes = narrow(in_place ? windows_.pixel_bytes
                                         : row_bytes(product_.dtype, windows_.channels)),
          .first_pixel = pixels_.first,
          .pixels = narrow(pixels_.end - pixels_.first),
          .first_channel = in_place ? windows_.first_channel : 0,
          .first_row = windows_.first_row,
          .rows = windows_.rows,
          .groups = groups,
          .channels = channels,
          .filters = block_.cols() / groups,
          .height = windows_.height,
          .width = windows_.width,
          .dtype = product_.dtype,
          .padding = product_.padding};
}

}  // namespace systole
