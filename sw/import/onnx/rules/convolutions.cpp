// Convolutions in one to three dimensions, and their transposes.

#include <algorithm>

#include "sw/import/onnx/rules/activations.h"
#include "sw/import/onnx/rules/products.h"
#include "sw/import/onnx/rules/quantised_products.h"
#include "sw/import/onnx/rules/rules.h"
#include "sw/import/onnx/rules/window.h"

namespace systole::onnx_reader {
namespace {

std::vector<ConvAxis> filter_axes(const Call& call) {
  const Value& x = call.in(0);
  const Value& w = call.in(1);
  if (x.rank() != w.rank() || x.rank() < 3) refuse_pair(x, w);
  require(x.rank() <= 5, "only convolutions in one, two or three dimensions are supported");
  return window_axes(call, x.shape(), {w.shape().begin() + 2, w.shape().end()});
}

uint64_t groups_in(const Call& call) {
  return call.attribute("group") == nullptr ? 1 : call.positive("group");
}

/// Takes the zeros of a `Pad` into the convolution's own padding, where they are spatial.
Value without_padding(const Value& x, std::vector<ConvAxis>& axes) {
  if (!x.padding) return x;
  const auto& [inner, pads] = *x.padding;
  if (inner.size(0) != x.size(0) || inner.size(1) != x.size(1) || inner.elements() == 0) return x;
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i].input = inner.shape()[2 + i];
    axes[i].pad_before += pads[2 + i];
    axes[i].pad_after += pads[2 + i + x.rank()];
  }
  return inner;
}

/// Depth folds away: each output plane is an image, whose channels are those of its window's
/// planes.
Value planes_of(const Value& volume, const ConvAxis& depth, uint64_t groups) {
  const Value x = padded(volume, 2, static_cast<int64_t>(depth.pad_before),
                         static_cast<int64_t>(depth.pad_after));
  const Sizes dense = dense_strides(x.shape());
  const uint64_t channels = x.size(1) / groups;
  return x
      .restrided({x.size(0), depth.output(), groups, depth.filter, channels, x.size(3), x.size(4)},
                 {dense[0], dense[2] * depth.stride, dense[1] * channels, dense[2] * depth.dilation,
                  dense[1], dense[3], dense[4]})
      .reshaped({x.size(0) * depth.output(), x.size(1) * depth.filter, x.size(3), x.size(4)});
}

Value convolved(const Value& images, const Value& taps, const ConvShape& shape,
                const std::optional<Value>& bias) {
  if (const std::optional<Value> result = quantised_product({images, taps, bias, 1, shape}))
    return *result;
  const View sums = images.emitter->builder.convolve(
      images.view, taps.view, shape, {}, bias ? std::optional(bias->view) : std::nullopt);
  count_macs(images, taps);
  return images.emitter->made(sums, *images.type);
}

Value conv(Call& call) {
  std::vector<ConvAxis> axes = filter_axes(call);
  Value w = call.in(1).as(Kind::real);
  const uint64_t groups = groups_in(call);
  if (call.in(0).size(1) != saturating_product({w.size(1), groups})) refuse_pair(call.in(0), w);
  Value x = without_padding(call.in(0), axes).as(Kind::real);
  const uint64_t filters = w.size(0);
  Sizes pixels{x.size(0)};
  for (const ConvAxis& axis : axes) {
    require(axis.output() > 0, "the filter is larger than the padded input");
    pixels.push_back(axis.output());
  }
  if (axes.size() == 1) {
    axes.insert(axes.begin(), ConvAxis{});
    x = x.unsqueezed(2);
    w = w.unsqueezed(2);
  } else if (axes.size() == 3) {
    call.begin("planes");
    x = planes_of(x, axes[0], groups);
    w = w.moved(2, 1).regrouped(1, 3, {w.count(1, 3)});
    axes.erase(axes.begin());
  }
  const ConvShape shape{x.size(0), axes[0], axes[1], x.size(1), filters, groups};
  const Value images = x.moved(1, 3);
  const Value taps = w.transposed({2, 3, 1, 0});
  std::optional<Value> bias;
  if (call.has(2)) bias = call.in(2).reshaped({filters});
  const bool takes_bias = bias && is_bias(*bias, filters);

  call.begin("");
  Value result = convolved(images, taps, shape, takes_bias ? bias : std::nullopt);
  if (bias && !takes_bias) result = result + *bias;
  result = result.regrouped(0, 3, pixels).moved(pixels.size(), 1);
  call.begin("add");
  return activated(call, call.has(3) ? plus(result, call.in(3)) : result);
}

/// What is cut from each end of all that the windows reach; a negative amount is added.
struct Crop {
  int64_t before = 0, after = 0;
};

uint64_t full_size(const ConvAxis& axis) { return axis.stride * (axis.input - 1) + axis.reach(); }

std::vector<Crop> crops_of(const Call& call, const std::vector<ConvAxis>& axes) {
  const Integers given = call.list("output_shape");
  const Integers extra = call.list("output_padding", Integers(axes.size()));
  require((given.empty() || given.size() >= axes.size()) && extra.size() == axes.size(),
          "'output_shape' and 'output_padding' must have one value for each spatial axis");
  const std::string mode = call.text("auto_pad");
  std::vector<Crop> crops;
  for (size_t i = 0; i < axes.size(); ++i) {
    const ConvAxis& axis = axes[i];
    check_shape({full_size(axis)});
    Crop crop{static_cast<int64_t>(axis.pad_before),
              static_cast<int64_t>(axis.pad_after) - extra[i]};
    if (!given.empty() || mode.starts_with("SAME")) {
      const int64_t size = given.empty() ? static_cast<int64_t>(axis.input * axis.stride)
                                         : given[given.size() - axes.size() + i];
      const int64_t excess = static_cast<int64_t>(full_size(axis)) - size;
      const int64_t total = std::max<int64_t>(excess + extra[i], 0);
      crop.before = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
      crop.after = excess - crop.before;
    }
    crops.push_back(crop);
  }
  return crops;
}

/// A window covers so many strides, and each of them is a term of a sum.
uint64_t overlap_of(const ConvAxis& axis) { return (axis.reach() - 1) / axis.stride + 1; }

/// Axes `at` and `at` + 1 are pixels and their taps. Puts zeros between and after the taps to make
/// whole strides, and around the pixels so that every term can be a slice.
Value with_zeros(Value x, size_t at, const ConvAxis& axis) {
  const auto pad_to = [](const Value& part, size_t along, uint64_t size) {
    return padded(part, along, 0, static_cast<int64_t>(size - part.shape()[along]));
  };
  x = pad_to(x.unsqueezed(at + 2), at + 2, axis.dilation);
  x = x.regrouped(at + 1, at + 3, {axis.filter * axis.dilation});
  const auto border = static_cast<int64_t>(overlap_of(axis) - 1);
  return padded(pad_to(x, at + 1, overlap_of(axis) * axis.stride), at, border, border);
}

/// From groups × batch × each axis's pixels and taps × filters. The pixels become strides of the
/// output, and the taps the places within one.
Value overlap_added(Value x, const std::vector<ConvAxis>& axes) {
  uint64_t terms = 1;
  for (const ConvAxis& axis : axes) terms = saturating_product({terms, overlap_of(axis)});
  x.emitter->reserve(terms);
  for (size_t i = 0; i < axes.size(); ++i) x = with_zeros(x, 2 + 2 * i, axes[i]);
  std::optional<Value> sum;
  for (uint64_t term = 0; term < terms; ++term) {
    Value part = x;
    uint64_t digits = term;
    for (size_t at = 2; const ConvAxis& axis : axes) {
      const uint64_t overlap = overlap_of(axis);
      part = part.sliced(at, overlap - 1 - digits % overlap, axis.input + overlap - 1)
                 .sliced(at + 1, digits % overlap * axis.stride, axis.stride);
      digits /= overlap;
      at += 2;
    }
    sum = sum ? *sum + part : part;
  }
  return sum.value();
}

/// Each input pixel times every tap of every filter; then the taps are put in their places.
Value conv_transpose(Call& call) {
  const std::vector<ConvAxis> axes = filter_axes(call);
  const Value& x = call.in(0);
  const Value& w = call.in(1);
  const uint64_t groups = groups_in(call);
  if (x.size(1) != w.size(0) || x.size(1) % groups != 0) refuse_pair(x, w);
  const std::vector<Crop> crops = crops_of(call, axes);
  const size_t last = x.rank() - 1;
  const uint64_t channels = x.size(1) / groups;
  const uint64_t filters = w.size(1);
  const uint64_t taps = w.count(2, w.rank());
  const bool is_tiled = std::ranges::all_of(in_order(axes.size()), [&](size_t i) {
    return axes[i].filter == axes[i].stride && axes[i].dilation == 1 && crops[i].after >= 0;
  });

  const Value pixels =
      x.moved(1, last).reshaped({x.size(0) * x.count(2, x.rank()), groups, channels});
  const Value left = pixels.moved(1, 0);
  std::optional<Value> bias;
  if (call.has(2) && is_tiled) {
    bias = call.in(2)
               .reshaped({groups, 1, filters})
               .broadcast({groups, taps, filters})
               .reshaped({groups, 1, taps * filters});
  }
  Value y = multiply(left, w.moved(1, last).reshaped({groups, channels, taps * filters}), bias);

  // Groups, batch, each axis's pixels and taps, filters.
  y = y.regrouped(2, 3, {taps, filters})
          .regrouped(2, 3, {w.shape().begin() + 2, w.shape().end()})
          .regrouped(1, 2, {x.size(0), x.count(2, x.rank())})
          .regrouped(2, 3, {x.shape().begin() + 2, x.shape().end()});
  for (size_t i = 0; i < axes.size(); ++i) y = y.moved(2 + axes.size() + i, 3 + 2 * i);
  call.begin("overlap");
  y = overlap_added(y, axes);
  for (size_t i = 0; i < axes.size(); ++i) {
    y = y.regrouped(2 + i, 4 + i, {y.count(2 + i, 4 + i)});
    const auto unreached = static_cast<int64_t>(y.shape()[2 + i] - full_size(axes[i]));
    y = padded(y, 2 + i, -crops[i].before, -crops[i].after - unreached);
  }
  y = y.moved(y.rank() - 1, 2).moved(0, 1).regrouped(1, 3, {groups * filters});
  return call.has(2) && !is_tiled ? plus(y, call.in(2).extended(last)) : y;
}

}  // namespace

Rules convolution_rules() {
  return {{"Conv", conv}, {"ConvTranspose", conv_transpose}, {"FusedConv", conv}};
}

}  // namespace systole::onnx_reader
