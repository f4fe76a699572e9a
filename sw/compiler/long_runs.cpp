#include "sw/compiler/long_runs.h"

namespace systole {
namespace {

bool takes_each_pixel(const WindowAxis& axis) {
  return axis.filter == 1 && axis.stride == 1 && axis.pad == 0 && axis.output == axis.input;
}

/// A window that is one pixel is a row of the images.
Load load_of_pixels(const Gather& gather) {
  const uint64_t skipped_bits =
      (uint64_t{gather.first_channel} + gather.first_col) * gather.element_bits;
  return {.address = gather.address + (gather.first_row - gather.first_pixel) * gather.pixel_bytes +
                     skipped_bits / 8,
          .pitch_bytes = gather.pixel_bytes,
          .local = gather.local,
          .rows = gather.rows,
          .cols = gather.cols,
          .element_bits = gather.element_bits,
          .first_col = static_cast<uint32_t>(skipped_bits % 8 / gather.element_bits),
          .on_chip = gather.on_chip};
}

/// Its rows adjoin, and the output stage need not know where they end.
bool is_one_row(const Store& store) {
  return !store.raw && !store.add_bias && !store.scale_cols && store.row_run == 0 &&
         store.pattern == RowPattern() &&
         uint64_t{store.cols} * store.element_bits() == 8 * store.pitch_bytes;
}

}  // namespace

Action in_long_runs(const Action& action) {
  const auto* gather = std::get_if<Gather>(&action);
  if (gather != nullptr && takes_each_pixel(gather->height) && takes_each_pixel(gather->width))
    return load_of_pixels(*gather);
  const auto* store = std::get_if<Store>(&action);
  if (store == nullptr || !is_one_row(*store)) return action;
  Store joined = *store;
  joined.cols *= joined.rows;
  joined.pitch_bytes *= joined.rows;
  joined.rows = 1;
  return joined;
}

}  // namespace systole
