#include "tb/explore/packed_workload.h"

#include "tb/explore/serialise.h"

namespace systole {

static void to_json(Json& json, const Stored& stored) {
  json = Json::array({stored.encoding, Json::binary({stored.bytes.begin(), stored.bytes.end()})});
}
static void from_json(const Json& json, Stored& stored) {
  stored = store(json.at(0).get<Encoding>(), json.at(1).get_binary());
}

SYSTOLE_SERIALISE(GemmShape, m, n, k)
SYSTOLE_SERIALISE(ConvAxis, input, filter, stride, dilation, pad_before, pad_after)
SYSTOLE_SERIALISE(ConvShape, batch, height, width, channels, filters, groups)
SYSTOLE_SERIALISE(BatchedGemmShape, groups, each)
SYSTOLE_SERIALISE(VectorShape, op, rows, cols, steps, operands)
SYSTOLE_SERIALISE(Visibility, causal, first_query, window)
SYSTOLE_SERIALISE(AttentionShape, heads, sharing, queries, keys, depth, value_depth, visibility)
SYSTOLE_SERIALISE(Tiling, m, n, k, groups, n_outer, swap, windows, split, on_vector_unit)
SYSTOLE_SERIALISE(Instruction, function, sources)

namespace op {
SYSTOLE_SERIALISE(Finish, third, scale, relu, ceiling, sides, group, zero)
SYSTOLE_SERIALISE(Product, finish)
SYSTOLE_SERIALISE(RaggedProduct, finish, assumed_ends)
SYSTOLE_SERIALISE(Scatter, is_permutation)
SYSTOLE_SERIALISE(Convolution, shape, finish, padding)
SYSTOLE_SERIALISE(Expression, code, row_rank)
SYSTOLE_SERIALISE(Pool, reduction, windows)
SYSTOLE_SERIALISE(Attention, scale, visibility, cap, has_keep, has_bias, has_sinks, has_key_scales,
                  has_value_scales, has_factors)
}  // namespace op

SYSTOLE_SERIALISE(Seeded, mean, spread, is_whole, key)
SYSTOLE_SERIALISE(FullRange, dtype, seed, stream)
SYSTOLE_SERIALISE(Filled, value)
SYSTOLE_SERIALISE(Tensor, name, shape, kind, origin, values, format, scale, is_external)
SYSTOLE_SERIALISE(Axis, size, stride)
SYSTOLE_SERIALISE(View, tensor, offset, axes, shape)
SYSTOLE_SERIALISE(OperandTypes, operands, weights)
SYSTOLE_SERIALISE(Label, name, type, stands_alone, tiling, place, step, width, types, is_sparse)
SYSTOLE_SERIALISE(Counterpart, node, output)
SYSTOLE_SERIALISE(Node, label, op, inputs, output, source)
SYSTOLE_SERIALISE(Output, name, view, is_cut)
SYSTOLE_SERIALISE(Graph, tensors, nodes, outputs)
SYSTOLE_SERIALISE(LayerTypes, name, dtype, weights_dtype)
SYSTOLE_SERIALISE(Precision, dtype, weights_dtype, float_sums, scales, group, kv_dtype, is_sparse,
                  layers, wide_dtype, widest_operands, is_bare)
SYSTOLE_SERIALISE(Layer, name, shape, bias, relu, reads, step, types, is_sparse)
SYSTOLE_SERIALISE(Schedule, graph, preparation, layers, fused)
SYSTOLE_SERIALISE(Generation, phase, batch, seq, tokens)
SYSTOLE_SERIALISE(Answers, output, classes, stride, right)
SYSTOLE_SERIALISE(AnswerKey, labels, next_tokens)

std::string pack(PreparedWorkload prepared) {
  // The imported graph and the compiled one share their weights, which need not travel twice.
  std::vector<TensorId> shared;
  for (TensorId id = 0; id < prepared.workload.graph.tensors.size(); ++id) {
    Values& compiled = prepared.schedule.graph.tensors[id].values;
    const auto* first = std::get_if<Stored>(&prepared.workload.graph.tensors[id].values);
    const auto* second = std::get_if<Stored>(&compiled);
    if (first == nullptr || second == nullptr || first->bytes.data() != second->bytes.data())
      continue;
    compiled = {};
    shared.push_back(id);
  }
  return packed(prepared.workload.graph, prepared.workload.generation, prepared.precision,
                prepared.schedule, prepared.step_samples, prepared.answer_key, shared);
}

PreparedWorkload unpack_workload(const std::string& bytes, const std::string& name) {
  PreparedWorkload prepared{{.name = name}};
  std::vector<TensorId> shared;
  unpack(bytes, prepared.workload.graph, prepared.workload.generation, prepared.precision,
         prepared.schedule, prepared.step_samples, prepared.answer_key, shared);
  for (const TensorId id : shared)
    prepared.schedule.graph.tensors[id].values = prepared.workload.graph.tensors[id].values;
  return prepared;
}

}  // namespace systole
