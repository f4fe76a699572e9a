// Softmax and the normalisations.

#include <limits>

#include "sw/import/onnx/rules/rules.h"

namespace systole::onnx_reader {
namespace {

/// `function` works along the last axis.
Rule along_rows(Value (*function)(const Value&)) {
  return [function](Call& call) {
    const Value& x = call.in(0);
    const bool flattens = call.integer("opset", call.node.domain.empty() ? call.opset : 13) < 13;
    const size_t axis = call.axis(flattens && x.rank() > 1 ? 1 : -1);
    if (x.elements() == 0) return x;
    if (flattens) {
      return function(x.regrouped(axis, x.rank(), {x.count(axis, x.rank())})).reshaped(x.shape());
    }
    return function(x.moved(axis, x.rank() - 1)).moved(x.rank() - 1, axis);
  };
}

Value softmax_of(const Value& x) {
  return x.emitter->made(x.emitter->builder.softmax(x.view), *x.type);
}

Value hardmax_of(const Value& x) {
  const size_t last = x.rank() - 1;
  check_indexable(x.size(-1));
  const Value best = reduce(Function::place_of_largest, x, {last});
  return equals(best, positions(x, last)).as(Kind::real).typed(*x.type);
}

double epsilon_of(const Call& call, double fallback = 1e-5) {
  return call.real("epsilon", fallback);
}

Value normalised(Function function, const Value& x, size_t axis, const std::optional<Value>& scale,
                 const std::optional<Value>& bias, double epsilon) {
  Value result = apply_to_rows(
      function, x.rank() - axis,
      {x, scale ? Operand(*scale) : Operand(1), bias ? Operand(*bias) : Operand(0), epsilon});
  require(result.shape() == x.shape(), "its scale and bias must broadcast to its input");
  return result;
}

struct Moments {
  Value mean, variance;
};

Moments moments_of(const Value& x, const Order& axes, bool is_centred = true) {
  const Value mean = reduce(Function::mean, x, axes);
  const Value deviation = is_centred ? x - mean : x;
  return {mean, reduce(Function::mean, deviation * deviation, axes).wide()};
}

Rule layer_norm(Function function) {
  return [function](Call& call) {
    const Value& x = call.in(0);
    const size_t axis = call.axis(-1);
    if (call.wants(1) || call.wants(2)) {
      Order axes = in_order(x.rank());
      axes.erase(axes.begin(), axes.begin() + static_cast<ptrdiff_t>(axis));
      call.begin("statistics");
      const bool is_centred = function == Function::layer_norm;
      const Moments moments = moments_of(x, axes, is_centred);
      call.outputs[1] = moments.mean;
      call.outputs[is_centred ? 2 : 1] = 1 / square_root(moments.variance + epsilon_of(call));
      call.begin("");
    }
    return normalised(function, x, axis, call.optional(1), call.optional(2), epsilon_of(call));
  };
}

Value norm_of_groups(const Call& call, uint64_t groups) {
  const Value& x = call.in(0);
  require(groups > 0 && x.size(1) % groups == 0, "its groups must divide the channels");
  const auto grouped = [&](size_t input) -> std::optional<Value> {
    if (!call.has(input)) return std::nullopt;
    return call.in(input).reshaped({groups, call.in(input).elements() / groups, 1});
  };
  const Value rows = x.reshaped({x.size(0), groups, x.size(1) / groups, x.count(2, x.rank())});
  return normalised(Function::layer_norm, rows, 2, grouped(1), grouped(2), epsilon_of(call))
      .reshaped(x.shape());
}

Value batch_norm(Call& call) {
  const Value& x = call.in(0);
  require(x.rank() >= 2, "its input must have rank 2 or more");
  const auto parameter = [&](size_t input) { return call.in(input).extended(x.rank() - 1); };
  Moments moments{parameter(3), parameter(4)};
  if (call.flag("training_mode", call.wants(1))) {
    Order axes = in_order(x.rank());
    std::erase(axes, 1);
    moments = moments_of(x, axes);
    const double momentum = call.real("momentum", 0.9);
    for (const size_t i : {1, 2}) {
      const Value now = (i == 1 ? moments.mean : moments.variance).reshaped({x.size(1)});
      const Value kept = call.in(i + 2) * momentum;
      call.outputs[i] = kept + now * (1 - momentum);
      call.outputs[i + 2] = now;
    }
  }
  const Value scale = parameter(1) / square_root(moments.variance + epsilon_of(call));
  const Value shift = parameter(2) - moments.mean * scale;
  return x * scale + shift;
}

Value lp_norm(Call& call) {
  const Value& x = call.in(0);
  const size_t axis = call.axis(-1);
  const int64_t p = call.integer("p", 2);
  require(p == 1 || p == 2, "its p must be 1 or 2");
  constexpr double kLeast = std::numeric_limits<float>::min();  // Zeros stay zeros.
  const Value sum = reduce(Function::sum, p == 1 ? absolute(x) : x * x, {axis}).wide();
  return x / maximum(p == 1 ? sum : square_root(sum).wide(), kLeast).wide();
}

/// ONNX Runtime's sum and normalisation. The simplified form has no beta before its bias.
Rule skip_norm(Function function) {
  return [function](Call& call) {
    const bool has_beta = function == Function::layer_norm;
    call.begin("add");
    Value sum = call.in(0) + call.in(1);
    if (const auto bias = call.optional(has_beta ? 4 : 3)) sum = sum + *bias;
    call.outputs[3] = sum;
    call.begin("norm");
    return normalised(function, sum, axis_index(-1, sum.rank()), call.in(2),
                      has_beta ? call.optional(3) : std::nullopt, epsilon_of(call, 1e-12));
  };
}

Value embed_layer_norm(Call& call) {
  const Value& ids = call.in(0);
  require(ids.rank() == 2, "its ids must have rank 2");
  call.begin("words");
  Value sum = take(call.in(2), 0, ids);
  call.begin("positions");
  const Value places = take(call.in(3), 0, call.has(8) ? call.in(8) : positions(ids, 1));
  call.begin("segments");
  const std::optional<Value> segments =
      call.has(1) && call.has(4) ? std::optional(take(call.in(4), 0, call.in(1))) : std::nullopt;
  call.begin("lengths");
  call.outputs[1] =
      call.has(7) ? reduce(Function::sum, call.in(7), {1}, false) : filled(ids, {ids.size(0)}, 0);
  call.begin("add");
  sum = sum + places;
  call.outputs[2] = sum = segments ? sum + *segments : sum;
  call.begin("norm");
  return normalised(Function::layer_norm, sum, sum.rank() - 1, call.in(5), call.in(6),
                    epsilon_of(call, 1e-12));
}

}  // namespace

Rules normalisation_rules() {
  return {
      {"BatchNormalization", batch_norm},
      {"EmbedLayerNormalization", embed_layer_norm},
      {"GroupNormalization",
       [](Call& call) { return norm_of_groups(call, call.positive("num_groups")); }},
      {"Hardmax", along_rows(hardmax_of)},
      {"InstanceNormalization",
       [](Call& call) { return norm_of_groups(call, call.in(0).size(1)); }},
      {"LayerNormalization", layer_norm(Function::layer_norm)},
      {"LogSoftmax",
       along_rows([](const Value& x) { return apply_to_rows(Function::log_softmax, 1, {x}); })},
      {"LpNormalization", lp_norm},
      {"RMSNormalization", layer_norm(Function::rms_norm)},
      {"SimplifiedLayerNormalization", layer_norm(Function::rms_norm)},
      {"SkipLayerNormalization", skip_norm(Function::layer_norm)},
      {"SkipSimplifiedLayerNormalization", skip_norm(Function::rms_norm)},
      {"Softmax", along_rows(softmax_of)},
  };
}

}  // namespace systole::onnx_reader
