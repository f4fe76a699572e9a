#include "sw/import/layer_list.h"

#include <fmt/core.h>

#include <utility>

#include "sw/io/input_file.h"

namespace systole {
namespace {

/// Samples share weights. Any other operand is each sample's own.
void apply_batch(ListedLayer& layer, uint64_t batch) {
  layer.batch = batch;
  const auto scale = [&](uint64_t& size) { size = saturating_product({size, batch}); };
  const auto is_shared = [&](size_t i) {
    return layer.source(i).kind == ListedSource::Kind::weights;
  };
  if (auto* conv = std::get_if<ConvShape>(&layer.shape)) {
    conv->batch = batch;
  } else if (auto* vector = std::get_if<VectorShape>(&layer.shape)) {
    scale(vector->rows);
    for (size_t i = 0; i < vector->operands.size(); ++i) {
      if (!is_shared(i)) scale(vector->operands[i]);
    }
  } else {
    BatchedGemmShape all{groups_of(layer.shape), product_of(layer.shape)};
    scale(is_shared(1) ? all.each.m : all.groups);
    layer.shape = all.groups == 1 ? Shape(all.each) : Shape(all);
  }
  for (ListedSource& source : layer.sources) scale(source.first_element);
}

/// Whether `shape` is a GEMM with a row for each image that a convolution made, and that `layer`
/// holds: the convolution itself, or vector work on its output.
bool flattens(const Shape& shape, const ListedLayer* layer,
              const std::vector<ListedLayer>& layers) {
  const auto* gemm = std::get_if<GemmShape>(&shape);
  if (gemm == nullptr) return false;
  while (!is_product(layer->shape) && layer->source(0).kind == ListedSource::Kind::layer) {
    layer = &layers[layer->source(0).layer];
  }
  const auto* conv = std::get_if<ConvShape>(&layer->shape);
  return conv != nullptr && conv->batch == gemm->m;
}

}  // namespace

void add_layer(std::vector<ListedLayer>& layers, ListedLayer layer, uint64_t batch, size_t line) {
  if (layers.size() == kMaxLayers) {
    refuse_line(line, fmt::format("there are more layers than the limit of {}", kMaxLayers));
  }
  if (layer.name.empty()) layer.name = fmt::format("layer{}", layers.size() + 1);
  apply_batch(layer, batch);
  in_context(line_label(line), [&] { validate(layer.shape); });
  if (!is_product(layer.shape) && (layer.bias || layer.tiling != Tiling())) {
    refuse_line(line, "only a matrix product or a convolution has a bias or a tiling");
  }
  layers.push_back(std::move(layer));
}

void infer_source(std::vector<ListedLayer>& layers) {
  const size_t index = layers.size() - 1;
  if (index == 0) return;
  ListedLayer& layer = layers[index];
  const ListedLayer& before = layers[index - 1];
  const Matrix given = output_matrix(before.shape);
  const Matrix wanted = input_matrix(layer.shape);
  const uint64_t cols = is_product(layer.shape) ? wanted.cols : output_matrix(layer.shape).cols;
  if (given.elements() != wanted.elements()) return;
  if (given.cols != cols && !flattens(layer.shape, &before, layers)) return;
  if (layer.sources.empty()) layer.sources.emplace_back();
  layer.sources[0] = ListedSource::from(index - 1);
}

}  // namespace systole
