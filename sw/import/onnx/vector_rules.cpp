// Operators for the vector unit: arithmetic, reductions, pooling and normalisation.

#include <algorithm>
#include <cmath>

#include "sw/import/onnx/window.h"

namespace systole::onnx_reader {
namespace {

using enum VectorOp;

/// Gives one element of a constant. Operators with one input ignore the second argument.
using Fold = double (*)(double, double);

struct Pointwise {
  std::string_view name;
  VectorOp op = elementwise;
  Fold fold = nullptr;
  /// What it is when its other operand is a constant for each channel.
  Role with_constant = Role::chain;
};

double truth(bool value) { return value ? 1 : 0; }

constexpr auto kArithmetic = std::to_array<Pointwise>({
    {"Add", add, [](double a, double b) { return a + b; }, Role::bias},
    {"Sum", add, [](double a, double b) { return a + b; }, Role::bias},
    {"Sub", add, [](double a, double b) { return a - b; }, Role::bias},
    {"BiasAdd", add},
    {"Mean", add},
    {"Mul", elementwise, [](double a, double b) { return a * b; }, Role::scale},
    {"Div", elementwise, [](double a, double b) { return a / b; }, Role::scale},
    {"Pow", elementwise, [](double a, double b) { return std::pow(a, b); }},
    {"Max", elementwise, [](double a, double b) { return std::max(a, b); }},
    {"Min", elementwise, [](double a, double b) { return std::min(a, b); }},
    {"Equal", elementwise, [](double a, double b) { return truth(a == b); }},
    {"Less", elementwise, [](double a, double b) { return truth(a < b); }},
    {"LessOrEqual", elementwise, [](double a, double b) { return truth(a <= b); }},
    {"Greater", elementwise, [](double a, double b) { return truth(a > b); }},
    {"GreaterOrEqual", elementwise, [](double a, double b) { return truth(a >= b); }},
    {"And", elementwise, [](double a, double b) { return truth(a != 0 && b != 0); }},
    {"Or", elementwise, [](double a, double b) { return truth(a != 0 || b != 0); }},
    {"Xor", elementwise, [](double a, double b) { return truth((a != 0) != (b != 0)); }},
    {"Not", elementwise, [](double a, double /*b*/) { return truth(a == 0); }},
    {"Abs", elementwise, [](double a, double /*b*/) { return std::abs(a); }},
    {"Neg", elementwise, [](double a, double /*b*/) { return -a; }},
    {"Sign", elementwise, [](double a, double /*b*/) { return truth(a > 0) - truth(a < 0); }},
    {"Floor", elementwise, [](double a, double /*b*/) { return std::floor(a); }},
    {"Ceil", elementwise, [](double a, double /*b*/) { return std::ceil(a); }},
    {"Round", elementwise, [](double a, double /*b*/) { return std::nearbyint(a); }},
    {"Sqrt", activation, [](double a, double /*b*/) { return std::sqrt(a); }},
    {"Reciprocal", activation, [](double a, double /*b*/) { return 1 / a; }},
    {"Exp", activation, [](double a, double /*b*/) { return std::exp(a); }},
    {"Log", activation, [](double a, double /*b*/) { return std::log(a); }},
    {"Gelu", gelu},
    {"BiasGelu", gelu},
    {"FastGelu", gelu},
});

// Their values never decide a shape.
constexpr auto kPlain = std::to_array<std::string_view>(
    {"BitShift", "BitwiseAnd", "BitwiseNot", "BitwiseOr", "BitwiseXor", "HardSigmoid", "HardSwish",
     "IsInf", "IsNaN", "LeakyRelu", "PRelu", "Shrink", "ThresholdedRelu"});
constexpr auto kTranscendental = std::to_array<std::string_view>(
    {"Acos", "Acosh", "Asin",     "Asinh",    "Atan",      "Atanh", "Celu",    "Cos",
     "Cosh", "Elu",   "Erf",      "Mish",     "QuickGelu", "Selu",  "Sigmoid", "Sin",
     "Sinh", "Swish", "Softplus", "Softsign", "Tan",       "Tanh"});

bool are_known(const std::vector<Value>& values) {
  return std::ranges::all_of(values, [](const Value& value) { return value.numbers != nullptr; });
}

/// Whether `constant` is a scalar, or varies only with the output channel of a product.
bool is_per_channel(const Value& constant, const Value& data, const Dims& dims) {
  if (!constant.is_constant() || data.elements() != count(dims)) return false;
  if (constant.elements() == 1) return true;
  const auto axis = std::ranges::find(constant.dims, constant.elements());
  if (axis == constant.dims.end() || *axis != data.channels.count) return false;
  return count(std::span(dims).last(constant.dims.end() - axis - 1)) == data.channels.stride;
}

/// Before opset 7, `axis` says where the second operand's axes lie among the first's.
std::vector<Value> aligned_operands(const Call& call) {
  std::vector<Value> operands = call.all_inputs();
  const size_t rank = call.in(0).rank();
  const bool is_old = call.opset < 7 && operands.size() == 2;
  if (is_old && (call.attribute("axis") != nullptr || call.node.op == "PRelu") && rank > 1) {
    Dims& dims = operands[1].dims;
    dims.resize(std::max(dims.size(), rank - axis_index(call.integer("axis", 1), rank)), 1);
  }
  return operands;
}

Value arithmetic(Call& call, const Pointwise& kind) {
  const std::vector<Value> operands = aligned_operands(call);
  Dims dims;
  for (const Value& operand : operands) dims = broadcast(dims, operand.dims);
  const bool fits_store = operands.size() == 2 &&
                          (is_per_channel(operands[1], operands[0], dims) ||
                           (kind.name != "Div" && is_per_channel(operands[0], operands[1], dims)));
  const int64_t steps = kind.op == gelu ? 1 : std::max<int64_t>(std::ssize(operands) - 1, 1);
  Value result =
      call.vector({kind.op, fits_store ? kind.with_constant : Role::chain, steps}, dims, operands);
  if (kind.fold == nullptr || !are_known(operands)) return result;
  const bool is_variadic = kind.name == "Sum" || kind.name == "Min" || kind.name == "Max";
  return result.filled([&](const Dims& index) -> double {
    double value = operands[0].at(index);
    if (operands.size() == 1 && !is_variadic) value = kind.fold(value, 0);
    for (size_t i = 1; i < operands.size(); ++i) value = kind.fold(value, operands[i].at(index));
    return result.integer ? std::trunc(value) : static_cast<float>(value);
  });
}

Rule pointwise(const Pointwise& kind) {
  return [kind](Call& call) { return arithmetic(call, kind); };
}

Value modulo(Call& call) {
  const Fold truncated = [](double a, double b) { return std::fmod(a, b); };
  const Fold floored = [](double a, double b) { return a - b * std::floor(a / b); };
  return arithmetic(call, {"Mod", elementwise, call.integer("fmod", 0) != 0 ? truncated : floored});
}

Value where(Call& call) {
  const std::vector<Value> operands{call.in(1), call.in(2), call.in(0)};
  const Dims dims = broadcast(broadcast(call.in(0).dims, call.in(1).dims), call.in(2).dims);
  Value result = call.vector({elementwise, Role::chain}, dims, operands);
  if (!are_known(operands)) return result;
  return result.filled(
      [&](const Dims& index) { return call.in(call.in(0).at(index) != 0 ? 1 : 2).at(index); });
}

/// Applies `fold` to each element, if they are known.
Value unary(Call& call, Role role, const std::function<double(double, const Dims&)>& fold) {
  const Value& x = call.in(0);
  Value result = call.vector({elementwise, role}, x.dims, {x});
  if (!x.numbers || !fold) return result;
  return result.filled([&](const Dims& index) { return fold(x.at(index), index); });
}

Value relu(Call& call) {
  return unary(call, Role::relu, [](double x, const Dims& /*index*/) { return std::max(x, 0.0); });
}

Value clip(Call& call) {
  const auto bound = [&](std::string_view key, size_t input, double none) -> std::optional<double> {
    if (call.has(input))
      return call.in(input).numbers ? call.scalar(input) : std::optional<double>();
    const Attribute* given = call.attribute(key);
    return given != nullptr && !given->numbers.empty() ? given->numbers[0] : none;
  };
  const std::optional<double> least = bound("min", 1, -HUGE_VAL);
  const std::optional<double> most = bound("max", 2, HUGE_VAL);
  if (!least || !most) {
    return call.vector({elementwise, Role::chain}, call.in(0).dims, call.all_inputs());
  }
  return unary(call, *least == 0 ? Role::relu : Role::chain, [&](double x, const Dims& /*index*/) {
    return std::min(std::max(x, *least), *most);
  });
}

Value triangle(Call& call) {
  require(call.in(0).rank() >= 2, "its input must have rank 2 or more");
  if (call.has(1) && !call.in(1).numbers) return unary(call, Role::chain, {});
  const int64_t diagonal = call.has(1) ? to_integer(call.scalar(1)) : 0;
  const int64_t sign = call.integer("upper", 1) != 0 ? 1 : -1;
  return unary(call, Role::chain, [&](double x, const Dims& index) {
    return sign * (index.back() - index[index.size() - 2] - diagonal) >= 0 ? x : 0;
  });
}

Value converted(Call& call, std::optional<DType> dtype, bool to_integers, bool to_bool = false) {
  Value result = unary(call, Role::convert, [&](double x, const Dims& /*index*/) {
    if (to_bool) return truth(x != 0);
    return to_integers ? std::trunc(x) : x;
  });
  result.integer = to_integers;
  result.dtype = dtype;
  return result;
}

Value cast(Call& call) {
  constexpr int64_t kBool = 9;
  const int64_t type = call.integer("to", 0);
  return converted(call, dtype_of(type), is_integer_type(type), type == kBool);
}

/// A scale and a zero point that come with the data count as parameters.
Value quantise(Call& call) {
  call.program.nodes.back().is_work = true;
  constexpr int64_t kUint8 = 2;
  const int64_t stated = call.integer("output_dtype", 0);
  call.outputs[1] = call.outputs[2] = Value{{.dtype = call.in(0).dtype}};
  Value result = unary(call, Role::convert, {});
  result.dtype = call.has(2) ? call.in(2).dtype : dtype_of(stated == 0 ? kUint8 : stated);
  return result;
}

/// Whatever reads the result reads the quantised data instead.
Value dequantise(Call& call) {
  call.program.nodes.back().is_work = true;
  Value result = call.in(0);
  result.integer = false;
  result.quantised = result.dtype;
  result.dtype = call.has(1) ? call.in(1).dtype : std::nullopt;
  result.numbers.reset();
  return result;
}

Value batch_norm(Call& call) {
  const Value& x = call.in(0);
  require(x.rank() >= 2, "its input must have rank 2 or more");
  // The four vectors fold into one scale and one bias.
  const Value folded{{{2, x.dims[1]}}};
  const bool fits_store =
      x.channels.count == x.dims[1] && x.channels.stride == count(std::span(x.dims).subspan(2));
  for (size_t i = 1; i <= 4; ++i) call.outputs[i] = {{{x.dims[1]}}};
  return call.vector({elementwise, fits_store ? Role::bias : Role::chain}, x.dims, {x, folded});
}

/// Gives a dimension of 1, or none, in place of each of the axes.
Value reduced(Call& call, const Dims& axes, bool keeps_axes, Fold fold = nullptr) {
  const Value& x = call.in(0);
  Dims dims = x.dims;
  if (axes.empty()) std::ranges::fill(dims, -1);
  for (const int64_t axis : axes) dims[axis_index(axis, x.rank())] = -1;
  if (!keeps_axes) std::erase(dims, -1);
  std::ranges::replace(dims, -1, 1);
  const int64_t results = count(dims);
  const int64_t window = x.elements() / std::max<int64_t>(results, 1);
  Value result = call.vector({.op = pool, .steps = window, .cols = results}, dims, {x});
  if (fold == nullptr || !x.numbers || results != 1 || window == 0) return result;
  double value = x.numbers->front();
  for (const double next : std::span(*x.numbers).subspan(1)) value = fold(value, next);
  result.numbers = std::make_shared<Numbers>(1, value);
  return result;
}

/// `like` names the arithmetic that folds it.
Rule reduction(std::string_view like = {}) {
  const auto* const kind = std::ranges::find(kArithmetic, like, &Pointwise::name);
  return [fold = kind == kArithmetic.end() ? nullptr : kind->fold](Call& call) {
    const Dims axes = call.list_or_input("axes", 1);
    if (axes.empty() && call.integer("noop_with_empty_axes", 0) != 0) return call.in(0);
    return reduced(call, axes, call.integer("keepdims", 1) != 0, fold);
  };
}

Value arg_extreme(Call& call) {
  Value result = reduced(call, {call.integer("axis", 0)}, call.integer("keepdims", 1) != 0);
  result.integer = true;
  return result;
}

Value top_k(Call& call) {
  const Value& x = call.in(0);
  const size_t axis = axis_index(call.integer("axis", -1), x.rank());
  Dims dims = x.dims;
  dims[axis] = call.has(1) ? to_integer(call.scalar(1)) : call.positive("k");
  require(dims[axis] <= x.dims[axis], "k is larger than the axis");
  return call.outputs[1] = call.vector({.op = pool, .steps = x.dims[axis]}, dims, {x});
}

Value global_pool(Call& call) {
  const Value& x = call.in(0);
  require(x.rank() > 2, "its input must have rank 3 or more");
  const int64_t first = call.integer("channels_last", 0) != 0 ? 1 : 2;
  Dims axes;
  for (int64_t i = 0; i + 2 < std::ssize(x.dims); ++i) axes.push_back(first + i);
  return reduced(call, axes, true);
}

Value window_pool(Call& call) {
  const Value& x = call.in(0);
  const Dims filter = call.list("kernel_shape");
  const std::vector<ConvAxis> axes = window_axes(call, x.dims, filter);
  Dims dims{x.dims[0], x.dims[1]};
  for (ConvAxis axis : axes) {
    const bool rounds_up =
        call.integer("ceil_mode", 0) != 0 && call.text("auto_pad", "NOTSET") == "NOTSET";
    if (rounds_up) axis.pad_after += axis.stride - 1;
    uint64_t size = axis.output();
    require(size > 0, "the window is larger than the padded input");
    // No window starts in the padding at the end.
    if (rounds_up && (size - 1) * axis.stride >= axis.pad_before + axis.input) --size;
    dims.push_back(static_cast<int64_t>(size));
  }
  return call.outputs[1] =
             call.vector({.op = pool, .steps = count(filter), .cols = dims[1]}, dims, {x});
}

Value local_response(Call& call) {
  return call.vector({.op = pool, .steps = call.positive("size")}, call.in(0).dims, {call.in(0)});
}

/// The elements of `x` from an axis to the last.
int64_t tail_elements(const Value& x, int64_t axis) {
  return count(std::span(x.dims).subspan(axis_index(axis, x.rank())));
}

Value along_rows(Call& call, VectorOp op, int64_t cols) {
  return call.vector({.op = op, .cols = cols}, call.in(0).dims, call.all_inputs());
}

Value softmax_rule(Call& call) {
  const Value& x = call.in(0);
  const bool flattens = call.node.domain.empty() && call.opset < 13;
  return along_rows(call, softmax,
                    flattens ? tail_elements(x, call.integer("axis", x.rank() > 1 ? 1 : 0))
                             : x.size(call.integer("axis", -1)));
}

Value layer_norm(Call& call) {
  const Value& x = call.in(0);
  const int64_t axis = call.integer("axis", -1);
  Value result = along_rows(call, norm, tail_elements(x, axis));
  Dims statistics = x.dims;
  std::ranges::fill(std::span(statistics).subspan(axis_index(axis, x.rank())), 1);
  call.outputs[1] = call.outputs[2] = result.part(statistics);
  return result;
}

Value group_norm(Call& call) {
  const int64_t groups = call.positive("num_groups");
  require(call.in(0).size(1) % groups == 0, "its groups must divide the channels");
  return along_rows(call, norm, tail_elements(call.in(0), 1) / groups);
}

/// A sum and its normalisation. `sum_output` is where the sum is given too.
Value sum_and_norm(Call& call, const Dims& dims, const std::vector<Value>& terms,
                   std::vector<Value> parameters, size_t sum_output) {
  const int64_t steps = std::max<int64_t>(std::ssize(terms) - 1, 1);
  const Value sum = call.vector({add, Role::chain, steps, 0, "add"}, dims, terms);
  call.outputs[sum_output] = sum;
  parameters.insert(parameters.begin(), sum);
  return call.vector({.op = norm, .label = "norm"}, dims, parameters);
}

Value skip_layer_norm(Call& call) {
  return sum_and_norm(call, call.in(0).dims, {call.in(0), call.in(1)}, call.all_inputs(2), 3);
}

Value embed_layer_norm(Call& call) {
  const Value& ids = call.in(0);
  const Dims dims{ids.size(0), ids.size(1), call.in(2).size(-1)};
  std::vector<Value> terms{ids};
  for (size_t table = 2; table <= 4; ++table) {
    if (!call.has(table)) continue;
    terms.push_back(call.rows_of(call.in(table), count(dims)));
  }
  call.outputs[1] = {{{dims[0]}, true}};  // The lengths of the sequences.
  return sum_and_norm(call, dims, terms, {call.in(5), call.in(6)}, 2);
}

/// Two products and a sum for each element; it reads a cosine and a sine for each pair at most.
Value rotary(Call& call) {
  const Value& x = call.in(0);
  const size_t first_table = call.node.domain.empty() ? 1 : 2;
  std::vector<Value> operands{x};
  for (const size_t table : {first_table, first_table + 1}) {
    operands.push_back(call.rows_of(call.in(table), x.elements() / 2));
  }
  return call.vector({.op = elementwise, .steps = 3}, x.dims, operands);
}

Value running_sum(Call& call) { return call.vector({add}, call.in(0).dims, {call.in(0)}); }

/// Each result blends the corners around a point of the grid.
Value grid_sample(Call& call) {
  const Value& x = call.in(0);
  Dims dims = call.in(1).dims;
  require(x.rank() >= 3 && dims.size() == x.rank(), "its grid must have the rank of its input");
  dims.pop_back();
  dims.insert(dims.begin() + 1, x.dims[1]);
  const int64_t corners = call.text("mode") == "nearest" ? 1 : int64_t{1} << (x.rank() - 2);
  return call.vector({.op = pool, .steps = corners}, dims, call.all_inputs());
}

}  // namespace

Rules vector_rules() {
  Rules rules{
      {"ArgMax", arg_extreme},
      {"ArgMin", arg_extreme},
      {"AveragePool", window_pool},
      {"BatchNormalization", batch_norm},
      {"Cast", cast},
      {"CastLike",
       [](Call& call) { return converted(call, call.in(1).dtype, call.in(1).integer); }},
      {"Clip", clip},
      {"CumSum", running_sum},
      {"DequantizeLinear", dequantise},
      {"DynamicQuantizeLinear", quantise},
      {"EmbedLayerNormalization", embed_layer_norm},
      {"GlobalAveragePool", global_pool},
      {"GlobalLpPool", global_pool},
      {"GlobalMaxPool", global_pool},
      {"GridSample", grid_sample},
      {"GroupNormalization", group_norm},
      {"Hardmax", softmax_rule},
      {"InstanceNormalization",
       [](Call& call) { return along_rows(call, norm, tail_elements(call.in(0), 2)); }},
      {"LRN", local_response},
      {"LayerNormalization", layer_norm},
      {"LogSoftmax", softmax_rule},
      {"LpNormalization",
       [](Call& call) {
         return along_rows(call, norm, call.in(0).size(call.integer("axis", -1)));
       }},
      {"LpPool", window_pool},
      {"MaxPool", window_pool},
      {"Mod", modulo},
      {"QLinearAdd", on_inputs({0, 3}, pointwise({"Add", add, nullptr, Role::bias}))},
      {"QLinearAveragePool", window_pool},
      {"QLinearGlobalAveragePool", global_pool},
      {"QLinearLeakyRelu", on_inputs({0}, pointwise({}))},
      {"QLinearMul", on_inputs({0, 3}, pointwise({"Mul", elementwise, nullptr, Role::scale}))},
      {"QLinearSigmoid", on_inputs({0}, pointwise({.op = activation}))},
      {"QLinearSoftmax", on_inputs({0}, softmax_rule)},
      {"QuantizeLinear", quantise},
      {"RMSNormalization", layer_norm},
      {"ReduceL1", reduction()},
      {"ReduceL2", reduction()},
      {"ReduceLogSum", reduction()},
      {"ReduceLogSumExp", reduction()},
      {"ReduceMax", reduction("Max")},
      {"ReduceMean", reduction()},
      {"ReduceMin", reduction("Min")},
      {"ReduceProd", reduction("Mul")},
      {"ReduceSum", reduction("Add")},
      {"ReduceSumSquare", reduction()},
      {"Relu", relu},
      {"RotaryEmbedding", rotary},
      {"SimplifiedLayerNormalization", layer_norm},
      {"SkipLayerNormalization", skip_layer_norm},
      {"SkipSimplifiedLayerNormalization", skip_layer_norm},
      {"Softmax", softmax_rule},
      {"TopK", top_k},
      {"Trilu", triangle},
      {"Where", where},
  };
  for (const Pointwise& kind : kArithmetic) rules[kind.name] = pointwise(kind);
  for (const std::string_view name : kPlain) rules[name] = pointwise({name});
  for (const std::string_view name : kTranscendental) rules[name] = pointwise({name, activation});
  return rules;
}

}  // namespace systole::onnx_reader
