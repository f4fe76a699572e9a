#include "sw/compiler/attention_operands.h"

#include <algorithm>

#include "sw/compiler/attention_plan.h"
#include "sw/compiler/loops.h"
#include "sw/compiler/matrices.h"

namespace systole {

AttentionOperation lower_attention(const Node& node, const Graph& graph,
                                   std::vector<TensorId>& tensors) {
  const op::Attention& attention = *attention_of(node);
  AttentionOperation operation{
      .shape = attention_shape_of(node), .scale = attention.scale, .cap = attention.cap};

  // The longest axis along which keys and values only repeat is that of the queries that share
  // them.
  std::vector<SharedAxis> heads = merged_axes(batch_axes_of(node).value());
  const auto shared = [](const SharedAxis& axis) {
    return axis.strides[1] == 0 && axis.strides[2] == 0 ? axis.size : 0;
  };
  SharedAxis shares{1, Sizes(node.inputs.size() + 1)};
  if (const auto longest = std::ranges::max_element(heads, {}, shared);
      longest != heads.end() && shared(*longest) > 0) {
    shares = *longest;
    heads.erase(longest);
    heads = merged_axes(heads);
  }
  operation.shape.heads = operation.shape.heads * operation.shape.sharing / shares.size;
  operation.shape.sharing = shares.size;
  operation.partials.bytes = partials_bytes(operation.shape);

  const auto operand = [&](size_t index) {
    const View& view = index < node.inputs.size() ? node.inputs[index] : node.output;
    const Tensor& tensor = graph.tensor_of(view);
    const std::vector<Axes> dimensions = dimensions_of(view).value();
    const Axes& rows = dimensions[view.rank() - 2];
    const Axes& cols = dimensions.back();
    AttentionOperand lowered{.place = place_of(view, graph),
                             .dtype = format_of(tensor),
                             .scale = tensor.scale,
                             .share_stride = shares.strides[index],
                             .row_stride = rows.empty() ? 0 : rows[0].stride,
                             .has_cols = cols.empty() || cols[0].stride != 0};
    for (const SharedAxis& axis : heads) lowered.heads.push_back({axis.size, axis.strides[index]});
    tensors.push_back(view.tensor);
    return lowered;
  };
  operation.queries = operand(0);
  operation.keys = operand(1);
  operation.values = operand(2);
  if (attention.has_keep) operation.keep = operand(op::Attention::keep_input());
  if (attention.has_bias) operation.bias = operand(attention.bias_input());
  if (attention.has_sinks) operation.sinks = operand(attention.sinks_input());
  const auto group_of = [&](size_t scales, uint64_t depth) {
    return depth / node.inputs[scales].shape[node.output.rank() - 2];
  };
  if (attention.has_key_scales) {
    operation.key_scales = operand(attention.key_scales_input());
    operation.key_group = group_of(attention.key_scales_input(), operation.shape.depth);
    operation.keys.scale *= operation.key_scales->scale;
  }
  if (attention.has_value_scales) {
    operation.value_scales = operand(attention.value_scales_input());
    operation.value_group = group_of(attention.value_scales_input(), operation.shape.value_depth);
    operation.values.scale *= operation.value_scales->scale;
  }
  if (attention.has_factors) {
    operation.score_factors = operand(attention.score_factors_input());
    operation.result_factors = operand(attention.result_factors_input());
  }
  operation.result = operand(node.inputs.size());
  operation.arithmetic.dtype = operation.queries.dtype;
  return operation;
}

}  // namespace systole
