#include "tb/reference/held_product.h"

#include <algorithm>
#include <cmath>

#include "tb/reference/reference.h"
#include "tb/reference/reference_formats.h"

namespace systole::reference {
namespace {

/// Weights can be large, so they are gone through in pieces of so many elements.
constexpr uint64_t kHeldPieceElements = 1 << 14;

/// Reads the elements' own values, without their tensor's scale.
InputReader unscaled(const HeldProduct& product) {
  return [&](size_t input, uint64_t first, uint64_t count) {
    const Tensor& tensor = product.graph.tensor_of(product.node.inputs[input]);
    std::vector<double> numbers = product.read(input, first, count);
    for (double& number : numbers) number /= tensor.scale;
    return numbers;
  };
}

/// A part of an operand, as a dense matrix.
std::vector<uint8_t> held_bytes(const HeldProduct& product, size_t input, uint64_t first,
                                uint64_t count, uint64_t cols) {
  const DType format = *product.graph.tensor_of(product.node.inputs[input]).format;
  std::vector<uint32_t> elements;
  elements.reserve(count);
  for (uint64_t done = 0; done < count; done += kHeldPieceElements) {
    for (const double number :
         unscaled(product)(input, first + done, std::min(kHeldPieceElements, count - done)))
      elements.push_back(encode(format, number));
  }
  return bytes_from(elements, format, cols);
}

/// B as the engine gets it: each element times its group's scale in FP32, and then in `format`.
std::vector<uint8_t> widened_bytes(const HeldProduct& product, const Term& term, DType format) {
  const std::vector<double> weights = weights_of(product.node, term, unscaled(product));
  std::vector<uint32_t> elements(weights.size());
  std::ranges::transform(weights, elements.begin(),
                         [&](double weight) { return encode(format, static_cast<float>(weight)); });
  return bytes_from(elements, format, term.one.each.filters);
}

}  // namespace

bool HeldProduct::has_sound_third() const {
  const op::Finish::Third kind = finish_of(node)->third;
  if (kind == op::Finish::Third::none) return true;
  const auto scale_of = [&](const View& view) { return double{graph.tensor_of(view).scale}; };
  const bool is_shift = kind == op::Finish::Third::shift;
  const double scale =
      is_shift ? scale_of(node.output) : scale_of(node.inputs[0]) * scale_of(node.inputs[1]);
  return graph.tensor_of(node.inputs[2]).format == (is_shift ? DType::fp32 : sum_format) &&
         std::abs(scale_of(node.inputs[2]) / scale - 1) <= 0x1p-20;
}

std::vector<uint32_t> HeldProduct::bits(const RowsDone& rows_done) const {
  const op::Finish& finish = *finish_of(node);
  const Tensor& a = graph.tensor_of(node.inputs[0]);
  const Tensor& b = graph.tensor_of(node.inputs[1]);
  const Tensor& d = graph.tensor_of(node.output);
  const bool has_groups = finish.input_of(op::Side::group_scales).has_value();
  const uint64_t filters = node.output.shape.back();
  ReferenceProblem problem{.dtype = *a.format,
                           .output_dtype = *d.format,
                           .scale = static_cast<float>(finish.scale * a.scale * b.scale / d.scale),
                           .relu = finish.relu,
                           .ceiling = static_cast<float>(finish.ceiling / d.scale),
                           .b_dtype = has_groups ? a.format : b.format,
                           .parts = node.label.tiling.split.value_or(1),
                           .bias_is_shift = finish.third == op::Finish::Third::shift,
                           .zero = finish.zero.value_or(0)};
  if (mma) problem.datapath = mma_datapath(*mma, *a.format, sum_format).value();

  std::vector<double> ends;
  if (ragged_of(node) != nullptr)
    ends = read(node.inputs.size() - 1, 0, node.inputs.back().elements());

  std::vector<uint32_t> want;
  for (const Term& term : terms_of(node, ends)) {
    const Convolutions& one = term.one;
    problem.shape = one.each;
    problem.padding = one.padding;
    problem.a = held_bytes(*this, 0, term.input, one.inputs(), one.each.channels);
    problem.b = has_groups || node.label.is_sparse
                    ? widened_bytes(*this, term, *problem.b_dtype)
                    : held_bytes(*this, 1, term.weights, one.weights(), filters);
    if (finish.third != op::Finish::Third::none) {
      (finish.third == op::Finish::Third::addend ? problem.c : problem.bias) =
          held_bytes(*this, 2, term.third, one.outputs(), filters);
    }
    problem.col_scales = output_scales_of(node, op::Side::col_scales, term, unscaled(*this));
    problem.row_scales = output_scales_of(node, op::Side::row_scales, term, unscaled(*this));
    const auto told = [&](uint64_t rows) { rows_done(term.first_row() + rows); };
    const std::vector<uint32_t> part =
        elements_of(reference_output(problem, rows_done ? told : RowsDone()), *d.format, filters);
    want.insert(want.end(), part.begin(), part.end());
  }
  return want;
}

}  // namespace systole::reference
