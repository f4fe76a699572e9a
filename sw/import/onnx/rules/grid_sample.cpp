// GridSample: each result is a weighted sum of the pixels around a point that the run gives.

#include "sw/import/onnx/rules/rules.h"

namespace systole::onnx_reader {
namespace {

enum class Blend : uint8_t { nearest, linear, cubic };
enum class Outside : uint8_t { zeros, border, reflection };

struct Sampling {
  Blend blend;
  Outside outside;
  bool aligns_corners;

  /// Folds a coordinate back into an axis of `size`, or leaves it where zeros are around that.
  Value inside(const Value& place, double size) const {
    if (outside == Outside::zeros) return place;
    if (outside == Outside::border || size == 1) return clamp(place, 0, size - 1).wide();
    const double low = aligns_corners ? 0 : -0.5;
    const double span = aligns_corners ? size - 1 : size;
    const Value phase = apply(Function::remainder, {absolute(place - low).wide(), 2 * span}).wide();
    return clamp((low + span - absolute((phase - span).wide()).wide()).wide(), 0, size - 1).wide();
  }
};

/// Along one axis, for each point and tap.
struct Taps {
  Value pixels, weights;
};

Value keys_weights(const Value& distance) {
  constexpr double kA = -0.75;
  const Value near = (distance * (kA + 2) - (kA + 3)) * distance * distance + 1;
  const Value far = (((distance - 5) * distance + 8) * distance - 4) * kA;
  return where(distance <= 1, near, far);
}

/// `grid` runs from −1 to 1. The taps make a new last axis.
Taps taps_along(const Value& grid, double size, const Sampling& how) {
  const double span = how.aligns_corners ? size - 1 : size;
  Value place = ((grid.extended(grid.rank() + 1) * (span / 2)).wide() + (size - 1) / 2).wide();
  if (how.blend != Blend::cubic) place = how.inside(place, size);
  Value pixels =
      apply(how.blend == Blend::nearest ? Function::round : Function::floor, {place}).wide();
  Value weights = filled(grid, {}, 1);
  if (how.blend != Blend::nearest) {
    const bool is_cubic = how.blend == Blend::cubic;
    pixels = (pixels + (grid.emitter->ramp(is_cubic ? 4 : 2) - (is_cubic ? 1 : 0))).wide();
    const Value distance = absolute(pixels - place);
    weights = is_cubic ? keys_weights(distance) : 1 - distance;
    if (is_cubic) pixels = how.inside(pixels, size);
  }
  const Value nearest = apply(Function::minimum, {maximum(pixels, 0), size - 1}, Kind::integer);
  return {nearest, where(equals(nearest, pixels), weights, 0)};
}

Value grid_sample(Call& call) {
  const Value& x = call.in(0);
  const Value& grid = call.in(1);
  require(x.rank() >= 3 && grid.rank() == x.rank() && grid.size(-1) == x.rank() - 2 &&
              grid.size(0) == x.size(0),
          "its grid must have the rank and batch of its input, and a coordinate for each axis");
  const size_t mode = call.choice("mode", {"linear", "bilinear", "cubic", "bicubic", "nearest"});
  const Sampling how{
      mode < 2 ? Blend::linear : (mode < 4 ? Blend::cubic : Blend::nearest),
      static_cast<Outside>(call.choice("padding_mode", {"zeros", "border", "reflection"})),
      call.flag("align_corners")};
  const size_t last = x.rank() - 1;
  const Value table = x.moved(1, last).reshaped({x.size(0) * x.count(2, x.rank()), x.size(1)});
  check_indexable(table.size(0));

  // Batch × points × the taps of the axes so far.
  const Value points = grid.regrouped(1, last, {grid.count(1, last)});
  Value rows = call.emitter.ramp(x.size(0)).extended(3);
  Value weights = filled(grid, {1, 1, 1}, 1);
  for (size_t axis = 2; axis <= last; ++axis) {
    const auto size = static_cast<double>(x.shape()[axis]);
    const Taps taps = taps_along(points.at(2, last - axis), size, how);
    rows = rows.extended(4) * size + taps.pixels.unsqueezed(2);
    weights = weights.extended(4) * taps.weights.unsqueezed(2);
    rows = rows.regrouped(2, 4, {rows.count(2, 4)});
    weights = weights.reshaped(rows.shape());
  }
  const Value samples = weighted_sum(take(table, 0, rows), weights.extended(4), 2);
  return samples.regrouped(1, 2, {grid.shape().begin() + 1, grid.shape().end() - 1}).moved(last, 1);
}

}  // namespace

Rules grid_rules() { return {{"GridSample", grid_sample}}; }

}  // namespace systole::onnx_reader
