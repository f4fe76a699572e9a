// Attention and recurrence: operators that become several products, with vector work between.

#include <fmt/core.h>

#include "sw/import/onnx/product.h"

namespace systole::onnx_reader {
namespace {

/// Each as batch × heads × positions × depth.
struct Heads {
  Value queries, keys, values;
};

Value as_heads(const Value& x, int64_t heads) {
  if (x.rank() == 4) return x;
  require(
      x.rank() == 3 && heads > 0 && x.dims[2] % heads == 0,
      "its queries, keys and values must have rank 4, or rank 3 and a width that the heads divide");
  return x.part({x.dims[0], heads, x.dims[1], x.dims[2] / heads});
}

/// Splits a tensor that has the queries, keys and values side by side.
Heads unpacked(const Value& x, const Dims& widths, int64_t heads, int64_t key_heads) {
  require(x.rank() == 3 && widths.size() == 3 && widths[0] + widths[1] + widths[2] == x.dims[2],
          "its queries, keys and values do not add up to the width that it is given");
  int64_t first = 0;
  const auto next = [&](int64_t width, int64_t parts) {
    const Value part = x.part({x.dims[0], x.dims[1], width}, first);
    first += part.elements();
    return as_heads(part, parts);
  };
  return {next(widths[0], heads), next(widths[1], key_heads), next(widths[2], key_heads)};
}

Value after_past(Call& call, const Value& past, const Value& now, std::string_view label) {
  Dims dims = now.dims;
  dims[2] = past.size(2);
  require(past.dims == dims, "its cache does not fit its keys and values");
  dims[2] += now.dims[2];
  return joined(call, dims, {past, now}, label);
}

/// Queries that share their keys share a product. Gives batch × positions × width if `is_flat`.
Value attend(Call& call, const Heads& heads, std::initializer_list<size_t> masks, bool is_flat) {
  const Dims& q = heads.queries.dims;
  const Dims& k = heads.keys.dims;
  require(k[1] > 0 && q[1] % k[1] == 0, "its key heads must divide its query heads");
  const Value queries = heads.queries.part({q[0], k[1], q[1] / k[1] * q[2], q[3]});
  std::vector<Value> operands{
      multiply(call, queries, heads.keys.part({k[0], k[1], k[3], k[2]}), false, "scores")};
  for (const size_t mask : masks) {
    if (call.has(mask)) operands.push_back(call.in(mask));
  }
  const Value weights =
      call.vector({.op = VectorOp::softmax, .label = "softmax"}, operands[0].dims, operands);
  call.outputs[3] = weights.reshaped({q[0], q[1], q[2], k[2]});
  const int64_t depth = heads.values.dims[3];
  const Value context =
      multiply(call, weights, heads.values, false, "context").reshaped({q[0], q[1], q[2], depth});
  return context.part(is_flat ? Dims{q[0], q[2], times(q[1], depth)} : context.dims);
}

Heads heads_of(const Call& call, int64_t heads, int64_t key_heads) {
  return {as_heads(call.in(0), heads), as_heads(call.in(1), key_heads),
          as_heads(call.in(2), key_heads)};
}

/// Appends to the cache at the inputs `past` and `past + 1`, and gives it as outputs 1 and 2.
Heads with_cache(Call& call, Heads heads, size_t past) {
  if (call.has(past)) {
    heads.keys = after_past(call, call.in(past), heads.keys, "keys");
    heads.values = after_past(call, call.in(past + 1), heads.values, "values");
  }
  call.outputs[1] = heads.keys;
  call.outputs[2] = heads.values;
  return heads;
}

Value attention(Call& call) {
  const Heads heads =
      heads_of(call, call.integer("q_num_heads", 0), call.integer("kv_num_heads", 0));
  return attend(call, with_cache(call, heads, 4), {3}, call.in(0).rank() == 3);
}

Value multi_head_attention(Call& call) {
  const int64_t heads = call.positive("num_heads");
  return attend(call, with_cache(call, heads_of(call, heads, heads), 6), {4, 5}, true);
}

Value group_query_attention(Call& call) {
  const int64_t query_heads = call.positive("num_heads");
  const int64_t key_heads = call.positive("kv_num_heads");
  const int64_t depth = call.in(0).size(-1) / (query_heads + 2 * key_heads);
  Heads heads = call.has(1) ? heads_of(call, query_heads, key_heads)
                            : unpacked(call.in(0),
                                       {query_heads * depth, key_heads * depth, key_heads * depth},
                                       query_heads, key_heads);
  if (call.integer("do_rotary", 0) != 0) {
    for (Value* x : {&heads.queries, &heads.keys}) {
      *x = call.vector({.op = VectorOp::elementwise, .steps = 3, .label = "rotary"}, x->dims, {*x});
    }
  }
  heads = with_cache(call, heads, 3);
  // The cache may be a buffer with more positions than are in use, or than the window shows.
  int64_t seen = heads.keys.dims[2];
  if (call.has(6) && call.in(6).numbers) seen = std::min(seen, to_integer(call.scalar(6)));
  require(seen > 0, "its total sequence length must be at least 1");
  if (const int64_t window = call.integer("local_window_size", 0); window > 0) {
    seen = std::min(seen, window + heads.queries.dims[2] - 1);
  }
  for (Value* x : {&heads.keys, &heads.values}) {
    *x = x->part({x->dims[0], x->dims[1], std::min(seen, x->dims[2]), x->dims[3]});
  }
  return attend(call, heads, {}, true);
}

/// ONNX Runtime's, which starts with the projection. Its cache stacks the keys on the values.
Value projected_attention(Call& call) {
  const int64_t head_count = call.positive("num_heads");
  const Value all = multiply(call, call.in(0), call.in(1), call.has(2), "qkv");
  Heads heads = unpacked(all, call.list("qkv_hidden_sizes", Dims(3, all.size(-1) / 3)), head_count,
                         head_count);
  if (call.has(4)) {
    const Value& past = call.in(4);
    require(past.rank() == 5 && past.dims[0] == 2, "its cache does not fit its keys and values");
    const Value half = past.part({past.dims.begin() + 1, past.dims.end()});
    heads.keys = after_past(call, half, heads.keys, "keys");
    heads.values = after_past(call, half, heads.values, "values");
  }
  if (call.wants(1)) {
    Dims dims = heads.keys.dims;
    dims.insert(dims.begin(), 2);
    call.outputs[1] = joined(call, dims, {heads.keys, heads.values}, "present");
  }
  return attend(call, heads, {3, 5}, true);
}

/// One product for the inputs of all time steps; then, for each, the state's product and the gates.
Value recurrent(Call& call, int64_t gates) {
  const Value& x = call.in(0);
  const Value& w = call.in(1);
  require(x.rank() == 3 && w.rank() == 3 && x.elements() > 0, "X and W must have rank 3");
  const bool batch_first = call.integer("layout", 0) != 0;
  const int64_t length = x.dims[batch_first ? 1 : 0];
  const int64_t batch = x.dims[batch_first ? 0 : 1];
  const int64_t directions = w.dims[0];
  const int64_t hidden = call.in(2).size(2);
  const int64_t width = times(gates, hidden);
  if (w.dims[1] != width || w.elements() == 0) refuse_pair(w, call.in(2));

  const Value projected =
      multiply(call, x, w.part({w.dims[2], times(directions, width)}), call.has(3), "input");
  const Value recurrence = call.in(2).part({directions, hidden, width});
  const Dims state_dims{directions, batch, hidden};
  const bool is_fed = call.has(5) && !call.in(5).is_constant();
  Value state = is_fed ? call.in(5).reshaped(state_dims) : Value{{state_dims}};
  std::vector<Value> states;
  for (int64_t t = 0; t < length; ++t) {
    const Value sums = multiply(call, state, recurrence, false, fmt::format("step{}", t));
    state = call.vector(
        {.op = VectorOp::activation, .steps = gates, .label = fmt::format("gates{}", t)},
        state_dims, {sums, projected.part(sums.dims, t * sums.elements()), state});
    states.push_back(state);
  }
  call.outputs[1] = call.outputs[2] = batch_first ? state.part({batch, directions, hidden}) : state;
  if (!call.wants(0)) return state;
  return joined(call,
                batch_first ? Dims{batch, length, directions, hidden}
                            : Dims{length, directions, batch, hidden},
                states, "outputs");
}

}  // namespace

Rules sequence_rules() {
  return {
      {"Attention", attention},
      {"GRU", [](Call& call) { return recurrent(call, 3); }},
      {"GroupQueryAttention", group_query_attention},
      {"LSTM", [](Call& call) { return recurrent(call, 4); }},
      {"MultiHeadAttention", multi_head_attention},
      {"QAttention", on_inputs({0, 1, 2, 5, 8}, projected_attention)},
      {"RNN", [](Call& call) { return recurrent(call, 1); }},
      {"ms.Attention", projected_attention},
  };
}

}  // namespace systole::onnx_reader
