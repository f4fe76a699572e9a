// Convolutions in one to three dimensions, and their transposes.

#include "sw/import/onnx/product.h"
#include "sw/import/onnx/window.h"

namespace systole::onnx_reader {
namespace {

void check_filter_rank(const Value& x, const Value& w) {
  if (x.rank() != w.rank() || x.rank() < 3) refuse_pair(x, w);
  require(x.rank() <= 5, "only convolutions in one, two or three dimensions are supported");
}

/// Takes the zeros of a `Pad` into the convolution's own padding, where they are spatial.
Value without_padding(Call& call, const Value& x, std::vector<ConvAxis>& axes) {
  if (!x.padding || x.source.kind != Source::Kind::layer) return x;
  const auto& [inner, pads] = *x.padding;
  if (inner.dims[0] != x.dims[0] || inner.dims[1] != x.dims[1]) return x;
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i].input = inner.dims[2 + i];
    axes[i].pad_before += pads[2 + i];
    axes[i].pad_after += pads[2 + i + x.rank()];
  }
  call.program.steps[x.source.layer].bypassed = true;
  return inner;
}

Value conv(Call& call) {
  const Value& w = call.in(1);
  check_filter_rank(call.in(0), w);
  const int64_t groups = call.integer("group", 1);
  if (call.in(0).dims[1] != times(w.dims[1], groups)) refuse_pair(call.in(0), w);
  std::vector<ConvAxis> axes =
      window_axes(call, call.in(0).dims, {w.dims.begin() + 2, w.dims.end()});
  Value x = without_padding(call, call.in(0), axes);
  Dims dims{x.dims[0], w.dims[0]};
  for (const ConvAxis& axis : axes) {
    require(axis.output() > 0, "the filter is larger than the padded input");
    dims.push_back(static_cast<int64_t>(axis.output()));
  }

  // Depth folds away: each output plane is an image, whose channels are those of its window.
  axes.insert(axes.begin(), 3 - axes.size(), ConvAxis{});
  const int64_t images = times(x.dims[0], static_cast<int64_t>(axes[0].output()));
  const int64_t channels = times(x.dims[1], static_cast<int64_t>(axes[0].filter));
  if (x.rank() == 5) {
    x = joined(call, {images, channels, x.dims[3], x.dims[4]}, {x}, "planes");
  }
  const ConvShape shape{.batch = static_cast<uint64_t>(images),
                        .height = axes[1],
                        .width = axes[2],
                        .channels = static_cast<uint64_t>(channels),
                        .filters = static_cast<uint64_t>(dims[1]),
                        .groups = static_cast<uint64_t>(groups)};
  Value result =
      call.product({shape, {dims[1], count(std::span(dims).subspan(2))}, call.has(2)}, dims, x, w);
  if (call.has(3)) result = plus(call, result, call.in(3));
  return activated(call, result);
}

Dims transposed_output(const Call& call, const std::vector<ConvAxis>& axes) {
  const Dims given = call.list("output_shape");
  if (given.size() >= axes.size()) return {given.end() - std::ssize(axes), given.end()};
  const Dims extra = call.list("output_padding", Dims(axes.size()));
  require(given.empty() && extra.size() == axes.size(),
          "'output_shape' and 'output_padding' must have one value for each spatial axis");
  const bool is_same = call.text("auto_pad").starts_with("SAME");
  Dims sizes;
  for (const ConvAxis& axis : axes) {
    const uint64_t full = axis.stride * (axis.input - 1) + axis.reach();
    sizes.push_back(is_same ? static_cast<int64_t>(axis.input * axis.stride)
                            : count(Dims{static_cast<int64_t>(full)}) + extra[sizes.size()] -
                                  static_cast<int64_t>(axis.pad_before + axis.pad_after));
  }
  return sizes;
}

/// Each input pixel times every tap of every filter; then the taps are put in their places.
Value conv_transpose(Call& call) {
  const Value& x = call.in(0);
  const Value& w = call.in(1);
  check_filter_rank(x, w);
  const int64_t groups = call.integer("group", 1);
  if (groups < 1 || x.dims[1] != w.dims[0] || x.dims[1] % groups != 0) refuse_pair(x, w);
  const std::vector<ConvAxis> axes = window_axes(call, x.dims, {w.dims.begin() + 2, w.dims.end()});
  Dims dims = transposed_output(call, axes);
  const Value::Channels channels{times(w.dims[1], groups), count(dims)};
  dims.insert(dims.begin(), {x.dims[0], channels.count});

  const int64_t pixels = times(x.dims[0], count(std::span(x.dims).subspan(2)));
  const int64_t n = count(std::span(w.dims).subspan(1));
  const Shape shape = products(groups, pixels, n, x.dims[1] / groups);
  const Dims spread{pixels, groups, n};
  int64_t overlap = 1;
  for (const ConvAxis& axis : axes)
    overlap *= static_cast<int64_t>(ceil_div(axis.filter, axis.stride));
  if (overlap == 1 && count(spread) == count(dims)) {
    return call.product({shape, channels, call.has(2)}, dims, x, w);
  }
  std::vector<Value> operands = call.all_inputs(2);
  operands.insert(operands.begin(), call.product({shape}, spread, x, w));
  const VectorOp op = overlap > 1 || call.has(2) ? VectorOp::add : VectorOp::copy;
  return call.vector({op, Role::chain, overlap, 0, "overlap"}, dims, operands);
}

}  // namespace

Rules convolution_rules() {
  return {
      {"Conv", conv},
      {"ConvInteger", on_inputs({0, 1}, conv)},
      {"ConvTranspose", conv_transpose},
      {"FusedConv", conv},
      {"QLinearConv", on_inputs({0, 3, 8}, conv)},
  };
}

}  // namespace systole::onnx_reader
