// Resize: each axis in turn is a weighted sum of rows, at places that follow from the sizes.

#include <algorithm>
#include <array>
#include <cmath>

#include "sw/import/onnx/rules/rules.h"

namespace systole::onnx_reader {
namespace {

constexpr uint64_t kMaxResizeTaps = uint64_t{1} << 22;

enum class Coordinates : uint8_t {
  half_pixel,
  half_pixel_symmetric,
  pytorch_half_pixel,
  align_corners,
  asymmetric,
  tf_half_pixel_for_nn,
  tf_crop_and_resize,
};

struct ResizedAxis {
  size_t axis = 0;
  double input = 0, output = 0, scale = 1;
  double start = 0, end = 1;  ///< Of the region, as shares of the input.

  /// Where in the input an output lies.
  double source_of(double place, Coordinates how) const {
    const double centred = (place + 0.5) / scale - 0.5;
    const double exact_output = scale * input;
    switch (how) {
      case Coordinates::half_pixel:
        return centred;
      case Coordinates::half_pixel_symmetric:
        return input / 2 * (1 - output / exact_output) + centred;
      case Coordinates::pytorch_half_pixel:
        return output > 1 ? centred : 0;
      case Coordinates::align_corners:
        return output > 1 ? place * (input - 1) / (output - 1) : 0;
      case Coordinates::asymmetric:
        return place / scale;
      case Coordinates::tf_half_pixel_for_nn:
        return centred + 0.5;
      case Coordinates::tf_crop_and_resize:
        break;
    }
    return (input - 1) * (start + (end - start) * (output > 1 ? place / (output - 1) : 0.5));
  }
};

bool is_old_resize(const Call& call) { return call.node.op == "Upsample" || call.opset < 11; }

Coordinates coordinates_of(const Call& call) {
  if (is_old_resize(call)) return Coordinates::asymmetric;
  return static_cast<Coordinates>(
      call.choice("coordinate_transformation_mode",
                  {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                   "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}));
}

std::vector<double> sizes_or_scales(const Call& call, bool by_size) {
  if (call.attribute("scales") != nullptr) return call.reals("scales");
  require(by_size || call.has(1) || call.has(2), "it has neither scales nor sizes");
  const Numbers numbers = call.numbers(by_size ? 3 : (call.has(2) ? 2 : 1));
  return {numbers.begin(), numbers.end()};
}

void keep_aspect_ratio(const Call& call, std::vector<ResizedAxis>& axes) {
  const size_t policy =
      call.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (policy == 0) return;
  const auto [least, most] = std::ranges::minmax(axes, {}, &ResizedAxis::scale);
  for (ResizedAxis& axis : axes) {
    axis.scale = policy == 1 ? least.scale : most.scale;
    axis.output = std::round(axis.scale * axis.input);
  }
}

std::vector<ResizedAxis> resized_axes(const Call& call) {
  const Value& x = call.in(0);
  const Order order = axis_indices(call.list("axes"), x.rank());
  const bool by_size = call.has(3) && call.in(3).elements() > 0;
  const std::vector<double> given = sizes_or_scales(call, by_size);
  require(given.size() == order.size() && !order.empty(), "it needs a scale or size for each axis");
  const bool crops = coordinates_of(call) == Coordinates::tf_crop_and_resize;
  const Numbers region = crops ? call.numbers(1) : Numbers();
  require(!crops || region.size() == 2 * order.size(), "its region needs two ends for each axis");

  std::vector<ResizedAxis> axes;
  for (size_t i = 0; i < order.size(); ++i) {
    ResizedAxis axis{order[i], static_cast<double>(x.shape()[order[i]])};
    axis.output = by_size ? given[i] : std::floor(static_cast<float>(given[i] * axis.input));
    const bool is_old_batch = call.rebatch && axis.axis == 0 && x.size(0) == call.rebatch->to &&
                              axis.output == static_cast<double>(call.rebatch->from);
    if (by_size && is_old_batch) axis.output = axis.input;
    axis.scale = by_size ? axis.output / std::max(axis.input, 1.0) : given[i];
    require(axis.output >= 0 && (axis.input > 0 || axis.output == 0), "a size is out of range");
    if (crops) axis.start = static_cast<double>(region[i]);
    if (crops) axis.end = static_cast<double>(region[i + order.size()]);
    axes.push_back(axis);
  }
  if (by_size) keep_aspect_ratio(call, axes);
  return axes;
}

Value nearest_rows(const Call& call, const Value& x, const ResizedAxis& axis,
                   const std::vector<double>& sources) {
  size_t rounding =
      call.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  if (is_old_resize(call)) rounding = axis.scale < 1 ? 3 : 2;
  const uint64_t times = sources.size() / x.shape()[axis.axis];
  bool repeats = times * x.shape()[axis.axis] == sources.size();
  Numbers rows;
  for (const double exact : sources) {
    // A place that is whole but for the rounding of a scale must count as whole.
    const double source = static_cast<float>(exact);
    const std::array rounded{std::ceil(source - 0.5), std::floor(source + 0.5), std::floor(source),
                             std::ceil(source)};
    const int64_t row = to_integer(std::clamp(rounded.at(rounding), 0.0, axis.input - 1));
    repeats = repeats && rows.size() / times == static_cast<uint64_t>(row);
    rows.push_back(static_cast<Number>(row));
  }
  if (repeats) return repeated(x, axis.axis, times);
  return take(x, axis.axis, call.emitter.constant({rows.size()}, rows, Kind::integer));
}

double cubic_weight(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

Value blended_rows(const Call& call, const Value& x, const ResizedAxis& axis,
                   const std::vector<double>& sources, bool is_cubic) {
  const double narrowing = call.flag("antialias") ? std::min(axis.scale, 1.0) : 1;
  const double reach = std::ceil((is_cubic ? 2 : 1) / narrowing);
  const uint64_t taps = to_integer(2 * reach);
  check_count(saturating_product({taps, sources.size()}), kMaxResizeTaps, "taps along an axis");
  const double a = call.real("cubic_coeff_a", -0.75);
  const bool excludes_outside = call.flag("exclude_outside");
  Numbers rows;
  Numbers weights;
  for (const double source : sources) {
    double total = 0;
    for (uint64_t tap = 0; tap < taps; ++tap) {
      const double place = std::floor(source) - reach + 1 + static_cast<double>(tap);
      const double row = std::clamp(place, 0.0, axis.input - 1);
      const double distance = std::abs(place - source) * narrowing;
      const double weight = is_cubic ? cubic_weight(distance, a) : std::max(1 - distance, 0.0);
      rows.push_back(row);
      weights.push_back(excludes_outside && row != place ? 0 : weight);
      total += static_cast<double>(weights.back());
    }
    for (Number& weight : std::span(weights).last(taps)) weight /= total == 0 ? 1 : total;
  }
  const Sizes shape{sources.size(), taps};
  const Value places = call.emitter.constant(shape, rows, Kind::integer).moved(1, 0);
  const Value near = take(x, axis.axis, places);
  const Value shares = call.emitter.constant(shape, weights, Kind::real).moved(1, 0);
  return weighted_sum(near, shares.regrouped(0, 0, Sizes(axis.axis, 1)).extended(near.rank()),
                      axis.axis);
}

Value resize(Call& call) {
  Value x = call.in(0);
  const size_t mode = call.choice("mode", {"nearest", "cubic", "linear", "bilinear"});
  const Coordinates how = coordinates_of(call);
  for (const ResizedAxis& axis : resized_axes(call)) {
    if (axis.output == axis.input && axis.scale == 1 && axis.start == 0 && axis.end == 1) continue;
    check_count(to_integer(axis.output), kMaxResizeTaps, "places along an axis");
    std::vector<double> sources(to_integer(axis.output));
    Numbers is_inside;
    for (size_t i = 0; i < sources.size(); ++i) {
      sources[i] = axis.source_of(static_cast<double>(i), how);
      require(std::isfinite(sources[i]), "its scales and region must be finite");
      is_inside.push_back(sources[i] >= 0 && sources[i] <= axis.input - 1 ? 1 : 0);
    }
    if (sources.empty()) {
      x = x.sliced(axis.axis, 0, 0);
      continue;
    }
    x = mode == 0 ? nearest_rows(call, x, axis, sources)
                  : blended_rows(call, x, axis, sources, mode == 1);
    if (how != Coordinates::tf_crop_and_resize) continue;
    const Value mask = call.emitter.constant({sources.size()}, is_inside, Kind::boolean);
    x = where(mask.extended(x.rank() - axis.axis), x, call.real("extrapolation_value", 0));
  }
  if (x.kind() != call.in(0).kind()) x = apply(Function::round, {x}, call.in(0).kind());
  return x.typed(*call.in(0).type);
}

}  // namespace

Rules resize_rules() { return {{"Resize", resize}, {"Upsample", resize}}; }

}  // namespace systole::onnx_reader
