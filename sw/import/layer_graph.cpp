#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "sc_models/base/text.h"
#include "sw/import/layer_list.h"
#include "sw/ir/builder.h"

namespace systole {
namespace {

constexpr double kReluCeiling = 6;
constexpr double kNormEpsilon = 1e-5;

/// A window that would hold nothing but padding grows until it meets the image.
ConvAxis without_empty_windows(ConvAxis axis) {
  const uint64_t early = std::max(axis.pad_before + 1, axis.filter) - axis.filter;
  const uint64_t end = axis.pad_before + axis.input;
  const uint64_t late = std::max((axis.output() - 1) * axis.stride + 1, end) - end;
  axis.filter += early + late;
  axis.pad_after += early;
  axis.pad_before += late;
  return axis;
}

/// Each output lies densely as its layer's output_matrix(), so that any range of it is a view.
class LayerGraph : GraphBuilder {
 public:
  explicit LayerGraph(const std::vector<ListedLayer>& layers)
      : layers_(layers), is_read_(layers.size()) {}

  Graph build() && {
    for (const ListedLayer& layer : layers_) {
      layer_ = &layer;
      label = {.name = layer.name,
               .stands_alone = true,
               .tiling = layer.tiling,
               .place = results_.size(),
               .is_sparse = layer.is_sparse};
      results_.push_back(in_context("layer " + in_quotes(layer.name), [&] {
        return std::visit([&](const auto& shape) { return result_of(shape); }, layer.shape);
      }));
    }
    std::map<std::string, size_t> uses;
    for (size_t i = 0; i < layers_.size(); ++i) {
      if (is_read_[i] && !layers_[i].is_result) continue;
      std::string name = layers_[i].name;
      while (++uses[name] > 1) name += fmt::format("_{}", uses[name]);
      output(name, results_[i]);
      graph.outputs.back().is_cut = true;
    }
    return std::move(graph);
  }

 private:
  using From = ListedSource::Kind;

  View seeded(std::string_view role, const Sizes& shape, Origin origin) {
    return add({.name = fmt::format("{}.{}", layer_->name, role),
                .shape = shape,
                .origin = origin,
                .values = Seeded()});
  }

  View operand(size_t index, const Sizes& shape) {
    const ListedSource source = layer_->source(index);
    if (source.kind == From::input) return seeded("input", shape, Origin::input);
    if (source.kind == From::weights) return seeded("weights", shape, Origin::weights);
    if (source.kind == From::cache) return seeded("cache", shape, Origin::state);
    is_read_[source.layer] = true;
    return restride(results_[source.layer], source.first_element, shape, dense_strides(shape));
  }

  /// Has the last node write `result` so that its dimensions lie in this order, and returns it so.
  View stored_in_order(const View& result, const std::vector<size_t>& order) {
    const Sizes shape = transpose(result, order).shape;
    std::vector<size_t> back(order.size());
    for (size_t i = 0; i < order.size(); ++i) back[order[i]] = i;
    graph.tensors[result.tensor].shape = shape;
    View stored = whole_view(result.tensor, shape);
    graph.nodes.back().output = transpose(stored, back);
    return stored;
  }

  op::Finish finish() const {
    op::Finish finish{.relu = layer_->relu || layer_->relu6};
    if (layer_->relu6) finish.ceiling = kReluCeiling;
    return finish;
  }

  std::optional<View> bias(const Sizes& shape) {
    return layer_->bias ? std::optional(seeded("bias", shape, Origin::weights)) : std::nullopt;
  }

  /// Without weights to keep its sums small, a product is scaled as attention's scores are.
  op::Finish finish_for_depth(uint64_t depth) const {
    const auto keeps_sums_small = [&](const ListedSource& source) {
      if (source.kind != From::layer) return source.kind == From::weights;
      const auto* vector = std::get_if<VectorShape>(&layers_[source.layer].shape);
      return vector != nullptr && vector->op == VectorOp::softmax;
    };
    op::Finish scaled = finish();
    if (!keeps_sums_small(layer_->source(0)) && !keeps_sums_small(layer_->source(1)))
      scaled.scale = 1 / std::sqrt(static_cast<double>(depth));
    return scaled;
  }

  [[noreturn]] static View result_of(const AttentionShape& /*attention*/) {
    throw InputError("a list of layers states attention as its products and its softmax");
  }

  View result_of(const GemmShape& gemm) {
    const View a = operand(0, {gemm.m, gemm.k});
    const View b = operand(1, {gemm.k, gemm.n});
    return product(a, b, finish_for_depth(gemm.k), bias({gemm.n}));
  }

  View result_of(const BatchedGemmShape& all) {
    const auto [m, n, k] = all.each;
    const std::vector<size_t> swapped{1, 0, 2};
    const View a = transpose(operand(0, {m, all.groups, k}), swapped);
    const View b = transpose(operand(1, {k, all.groups, n}), swapped);
    return stored_in_order(product(a, b, finish_for_depth(k), bias({all.groups, 1, n})), swapped);
  }

  View result_of(const ConvShape& conv) {
    const auto& [batch, height, width, channels, filters, groups] = conv;
    const View images = operand(0, {batch, height.input, width.input, channels});
    const View weights = operand(1, {height.filter, width.filter, channels / groups, filters});
    return convolve(images, weights, conv, finish_for_depth(product_of(conv).k), bias({filters}));
  }

  View result_of(const VectorShape& vector) {
    View x = before_relu(vector);
    if (vector.op == VectorOp::softmax) return x;  // It lies between 0 and 1.
    if (finish().relu) x = apply(Function::maximum, {x, number(0)});
    return layer_->relu6 ? apply(Function::minimum, {x, number(kReluCeiling)}) : x;
  }

  View before_relu(const VectorShape& vector) {
    if (vector.op == VectorOp::pool) return pooled();
    if (vector.op == VectorOp::copy) return joined(vector);
    if (vector.op == VectorOp::add || vector.op == VectorOp::elementwise) return combined(vector);
    const View x = operand(0, {vector.rows, vector.cols});
    if (vector.op == VectorOp::softmax) return softmax(x);
    if (vector.op == VectorOp::gelu) return apply(Function::gelu, {x});
    if (vector.op == VectorOp::activation) return apply(Function::silu, {x});
    return apply_to_rows(Function::layer_norm, 1,
                         {x, seeded("scale", {vector.cols}, Origin::weights),
                          seeded("shift", {vector.cols}, Origin::weights), number(kNormEpsilon)});
  }

  View pooled() {
    const ConvShape& image = layer_->pooled;
    const View x =
        operand(0, {layer_->batch, image.height.input, image.width.input, image.channels});
    const View planes =
        pool(transpose(x, {0, 3, 1, 2}),
             {layer_->pooling,
              {without_empty_windows(image.height), without_empty_windows(image.width)}});
    if (std::holds_alternative<op::Pool>(graph.nodes.back().op))
      return stored_in_order(planes, {0, 2, 3, 1});
    return reshape(planes, {layer_->batch, 1, 1, image.channels});
  }

  /// A smaller operand is one row, or a row or a value for each sample, or a value for each row.
  View combined(const VectorShape& vector) {
    const uint64_t batch = layer_->batch;
    const Sizes whole{batch, vector.rows / batch, vector.cols};
    const std::array forms{whole, Sizes{batch, 1, vector.cols}, Sizes{vector.cols},
                           Sizes{batch, 1, 1}, Sizes{batch, whole[1], 1}};
    const auto term = [&](size_t i) {
      const bool is_one_row = layer_->source(i).kind == From::weights;
      const auto* const form = std::ranges::find_if(forms, [&](const Sizes& shape) {
        return elements_in(shape) == vector.operands[i] && (shape.size() == 1) == is_one_row;
      });
      return broadcast(operand(i, *form), whole);
    };
    View x = term(0);
    if (vector.operands.size() == 1) return apply(Function::minimum, {x, number(kReluCeiling)});
    for (size_t i = 1; i < vector.operands.size(); ++i)
      x = apply(vector.op == VectorOp::add ? Function::add : Function::multiply, {x, term(i)});
    return x;
  }

  /// Side by side where each part has as many rows, else one after another; zeros fill the rest.
  /// The largest part keeps the row, and the compiler may have the others written in place.
  View joined(const VectorShape& vector) {
    const bool has_rows = std::ranges::all_of(
        vector.operands, [&](uint64_t elements) { return elements % vector.rows == 0; });
    const uint64_t rows = has_rows ? vector.rows : 1;
    const uint64_t cols = vector.rows * vector.cols / rows;
    const View whole = add({.name = layer_->name, .shape = {rows, cols}});
    const auto largest = std::ranges::max_element(vector.operands) - vector.operands.begin();
    uint64_t first = 0;
    for (size_t i = 0; i < vector.operands.size(); ++i) {
      const uint64_t count = vector.operands[i] / rows;
      label.stands_alone = std::cmp_equal(i, largest);
      copy(operand(i, {rows, count}), slice(whole, 1, first, count));
      first += count;
    }
    label.stands_alone = false;
    if (first < cols) copy(number(0), slice(whole, 1, first, cols - first));
    label.stands_alone = true;
    return reshape(whole, {vector.rows, vector.cols});
  }

  const std::vector<ListedLayer>& layers_;
  const ListedLayer* layer_ = nullptr;
  std::vector<View> results_;
  std::vector<bool> is_read_;
};

}  // namespace

Graph graph_of(const std::vector<ListedLayer>& layers) { return LayerGraph(layers).build(); }

}  // namespace systole
