// Quantised operators, each as the plain one between conversions. A product sees through those.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sc_models/base/error.h"
#include "sw/import/onnx/rules/conversion.h"
#include "sw/import/onnx/rules/products.h"
#include "sw/import/onnx/rules/rules.h"

namespace systole::onnx_reader {
namespace {

/// Zero points are mostly all the same, which spares the device work. Those that the file lacks are
/// taken to be in the middle.
Value as_one_number_if_alike(const Value& zeros) {
  Emitter& emitter = *zeros.emitter;
  if (!emitter.is_in_file(zeros) || zeros.elements() == 0) return zeros;
  const Numbers all = emitter.read(zeros).value_or(Numbers{shift_of(*zeros.type)});
  if (std::ranges::count(all, all[0]) != std::ssize(all)) return zeros;
  return emitter.number(static_cast<double>(all[0]), zeros.kind()).typed(*zeros.type);
}

/// A scale or zero point: one number, or one for each index along `axis` of `x`.
std::optional<Value> along_axis(const Call& call, size_t input, const Value& x, int64_t axis) {
  if (!call.has(input)) return std::nullopt;
  const Value& given = call.in(input);
  if (given.elements() == 1) return given.reshaped({});
  return given.rank() == 1 ? given.extended(x.rank() - axis_index(axis, x.rank())) : given;
}

std::optional<Value> zero_along_axis(const Call& call, size_t input, const Value& x, int64_t axis) {
  const std::optional<Value> zeros = along_axis(call, input, x, axis);
  return zeros ? as_one_number_if_alike(*zeros) : zeros;
}

/// One for each block along `axis` becomes one for each of `size` elements.
Value spread_over_blocks(const Value& x, size_t axis, uint64_t block, uint64_t size) {
  return repeated(x.sliced(axis, 0, ceil_div(size, block)), axis, block).sliced(axis, 0, size);
}

std::optional<Value> linear_parameter(const Call& call, size_t input) {
  const Value& x = call.in(0);
  if (call.integer("block_size", 0) == 0 || !call.has(input)) {
    return (input == 2 ? zero_along_axis : along_axis)(call, input, x, call.integer("axis", 1));
  }
  const size_t axis = call.axis(1);
  return spread_over_blocks(call.in(input), axis, call.positive("block_size"), x.shape()[axis]);
}

Value quantize_linear(Call& call) {
  call.is_conversion = true;
  const int64_t stated = call.integer("output_dtype", 0);
  const ElementType& type =
      call.has(2) ? *call.in(2).type : (stated == 0 ? uint8_type() : element_type(stated));
  require(call.has(1), "it lacks a scale");
  const Value scale = linear_parameter(call, 1).value();
  return quantise(call.in(0), scale, linear_parameter(call, 2), type);
}

void check_zero_type(const Call& call, size_t numbers, size_t zero) {
  const ElementType& type = *call.in(numbers).type;
  if (!call.has(zero) || !type.is_narrow() || call.in(zero).type == &type) return;
  throw InputError(fmt::format("its zero point is {}, but must be {} as its numbers are",
                               call.in(zero).type->name, type.name));
}

Value dequantize_linear(Call& call) {
  check_zero_type(call, 0, 2);
  call.is_conversion = true;
  const std::optional<Value> scale = linear_parameter(call, 1);
  const bool has_blocks_of_rows =
      call.integer("block_size", 0) != 0 && call.in(0).rank() == 2 && call.axis(1) == 0;
  return dequantise(call.in(0), scale, linear_parameter(call, 2),
                    has_blocks_of_rows ? call.positive("block_size") : 0);
}

struct DynamicOutputs {
  Value numbers, scale, zero;
};

DynamicOutputs dynamically_quantised(const Value& x) {
  const ElementType& type = uint8_type();
  const Order axes = in_order(x.rank());
  const Value least = minimum(reduce(Function::smallest, x, axes, false), 0).wide();
  const Value span = (maximum(reduce(Function::largest, x, axes, false), 0) - least).wide();
  const Value scale = (where(!span, type.highest, span) / type.highest).wide();
  const Value zero = quantise(-least, scale, {}, type);
  return {quantise(x, scale, zero, type), scale, zero};
}

Value dynamic_quantize_linear(Call& call) {
  call.is_conversion = true;
  const DynamicOutputs result = dynamically_quantised(call.in(0));
  call.outputs[1] = result.scale;
  call.outputs[2] = result.zero;
  return result.numbers;
}

constexpr size_t kNoInput = SIZE_MAX;

/// Which inputs make up an operand, and the axis along which its scale and zero point may vary.
struct QuantisedInput {
  size_t numbers = kNoInput, scale = kNoInput, zero = kNoInput;
  int64_t axis = -1;
};

std::optional<Value> real_operand(const Call& call, const QuantisedInput& input) {
  if (!call.has(input.numbers)) return std::nullopt;
  check_zero_type(call, input.numbers, input.zero);
  const Value& x = call.in(input.numbers);
  const std::optional<Value> scale = along_axis(call, input.scale, x, input.axis);
  return dequantise(x, scale, zero_along_axis(call, input.zero, x, input.axis));
}

/// Runs `rule` on `inputs` in place of the node's own.
Value run_on(const Rule& rule, Call& call, std::vector<std::optional<Value>> inputs) {
  std::swap(call.inputs, inputs);
  Value result = rule(call);
  std::swap(call.inputs, inputs);
  call.begin("");
  return result;
}

/// With the scale at that input, and the zero point after it.
Value requantised(const Call& call, const Value& x, size_t scale, const ElementType& by_default) {
  if (!call.has(scale)) return x;
  return quantise(x, call.in(scale).reshaped({}), zero_along_axis(call, scale + 1, x, -1),
                  call.has(scale + 1) ? *call.in(scale + 1).type : by_default);
}

/// Each operand is followed by its scale and zero point, and so is the last by the result's.
Rule linear_form(const Rule& rule, size_t operands) {
  return [rule, operands](Call& call) {
    std::vector<std::optional<Value>> inputs;
    for (size_t i = 0; i < 3 * operands; i += 3)
      inputs.push_back(real_operand(call, {i, i + 1, i + 2}));
    const size_t last = axis_index(-1, std::max<size_t>(call.in(0).rank(), 1));
    const bool is_channels_last = call.flag("channels_last");
    if (is_channels_last) inputs[0] = inputs[0].value().moved(last, 1);
    const Value result = run_on(rule, call, inputs);
    return requantised(call, is_channels_last ? result.moved(1, last) : result, 3 * operands,
                       *call.in(0).type);
  };
}

/// The inputs are A, B, each with its scale and zero point, and then a result's pair and a bias of
/// integers in some order.
Value linear_product(const Rule& rule, Call& call, int64_t column_axis, size_t result,
                     size_t bias) {
  std::vector inputs{real_operand(call, {0, 1, 2, -2}), real_operand(call, {3, 4, 5, column_axis})};
  if (call.has(bias)) {
    const Value scale = call.in(1).reshaped({}) * call.in(4) * call.real("alpha", 1);
    const Quantised form{call.in(bias), call.emitter.number(0, Kind::integer), scale.wide(), 0,
                         /*counts_sums=*/true};
    inputs.emplace_back(form.noted_value(Kind::real));
  }
  return requantised(call, run_on(rule, call, inputs), result, *call.in(0).type);
}

/// Where floats stand in for the integers, their sums would overflow FP16.
Rule integer_form(const Rule& rule, int64_t column_axis) {
  return [rule, column_axis](Call& call) {
    const Value sums = run_on(rule, call,
                              {real_operand(call, {0, kNoInput, 2, -2}),
                               real_operand(call, {1, kNoInput, 3, column_axis})});
    return sums.wide().as(Kind::integer);
  };
}

Value integer_to_float_matmul(Call& call) {
  require(call.has(0) && call.has(1), "it lacks an operand");
  const Value a = real_operand(call, {0, 2, 4, -2}).value();
  return multiply(a, real_operand(call, {1, 3, 5}).value(), call.optional(6));
}

Value dynamic_matmul(Call& call) {
  require(call.has(1), "it lacks an operand");
  call.begin("quantise");
  const DynamicOutputs input = dynamically_quantised(call.in(0));
  const Value a = dequantise(input.numbers, input.scale, input.zero);
  call.begin("");
  return multiply(a, real_operand(call, {1, 2, 3}).value(), call.optional(4));
}

uint32_t packed_bits(const Call& call) {
  return call.attribute("bits") == nullptr ? 4 : static_cast<uint32_t>(call.positive("bits"));
}

/// B is N × blocks of K, packed.
Value matmul_n_bits(Call& call) {
  const uint64_t k = call.positive("K");
  const uint64_t n = call.positive("N");
  const uint64_t block = call.positive("block_size");
  const uint32_t bits = packed_bits(call);
  const auto columns_of = [&](const Value& x) {
    return x.reshaped({n, x.elements() / n}).moved(0, 1);
  };
  const auto spread = [&](const Value& x) {
    return call.has(4) ? take(x, 0, call.in(4).sliced(0, 0, k))
                       : spread_over_blocks(x, 0, block, k);
  };
  const Value numbers = columns_of(unpacked(call.in(1), bits)).sliced(0, 0, k);
  Value zero = call.emitter.number(1U << (bits - 1), Kind::integer);
  if (call.has(3)) {
    const Value& given = call.in(3);
    zero = spread(columns_of(given.kind() == Kind::real ? given : unpacked(given, bits)));
  }
  const Value weights =
      dequantise(numbers, spread(columns_of(call.in(2))), zero, call.has(4) ? 0 : block);
  return multiply(call.in(0), weights, call.optional(5));
}

/// B is N × K codes of 4 bits, the high half of a byte first, which name numbers from −1 to 1.
Value matmul_bnb4(Call& call) {
  static const std::array<Numbers, 2> levels{
      Numbers{0, 1.0 / 192, 2.0 / 3, 1, 1.0 / 3, 0.5, 1.0 / 6, 0.25, 0, -1.0 / 192, -2.0 / 3, -1,
              -1.0 / 3, -0.5, -1.0 / 6, -0.25},
      Numbers{-1, -0.6961928, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.09105004, 0,
              0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1}};
  const Sizes shape{call.positive("N"), call.positive("K")};
  const uint64_t count = elements_in(shape);
  const Value& bytes = call.in(1);
  const Value pairs = flipped(unpacked(bytes, 4).reshaped({bytes.elements(), 2}), 1);
  const Value codes = pairs.reshaped({pairs.elements()}).sliced(0, 0, count);
  const Value table =
      call.emitter.constant({16}, levels.at(call.flag("quant_type") ? 1 : 0), Kind::real);
  const Value scales = spread_over_blocks(call.in(2).reshaped({call.in(2).elements()}), 0,
                                          call.positive("block_size"), count);
  const Value weights = (scales * take(table, 0, codes)).reshaped(shape);
  return multiply(call.in(0), call.flag("transB", true) ? weights.moved(0, 1) : weights);
}

Value gather_block_quantized(Call& call) {
  const bool is_packed = call.in(0).type == &uint8_type();
  const uint32_t bits = packed_bits(call);
  const auto numbers_in = [&](const Value& x) { return is_packed ? unpacked(x, bits) : x; };
  const Value table = numbers_in(call.in(0));
  const size_t axis = axis_index(call.integer("quantize_axis", 1), table.rank());
  const uint64_t block =
      call.attribute("block_size") == nullptr ? 128 : call.positive("block_size");
  const auto spread = [&](const Value& x) {
    return spread_over_blocks(x, axis, block, table.shape()[axis]);
  };
  const Value zero = call.has(3)
                         ? spread(numbers_in(call.in(3)))
                         : call.emitter.number(is_packed ? 1U << (bits - 1) : 0, Kind::integer);
  const Value real = dequantise(table, spread(call.in(2)), zero);
  return take(real, axis_index(call.integer("gather_axis", 0), table.rank()), call.in(1));
}

Rule linear_concat(const Rule& rule) {
  return [rule](Call& call) {
    std::vector<std::optional<Value>> parts;
    for (size_t i = 2; i < call.inputs.size(); i += 3)
      parts.push_back(real_operand(call, {i, i + 1, i + 2}));
    return requantised(call, run_on(rule, call, parts), 0, *call.in(2).type);
  };
}

Rule quantised_attention(const Rule& rule) {
  return [rule](Call& call) {
    return run_on(rule, call,
                  {real_operand(call, {0, 3, 6}), real_operand(call, {1, 4, 7}), call.optional(2),
                   call.optional(5), call.optional(8)});
  };
}

}  // namespace

Rules quantised_rules(const Rules& plain) {
  return {
      {"ConvInteger", integer_form(plain.at("Conv"), 0)},
      {"DequantizeLinear", dequantize_linear},
      {"DynamicQuantizeLinear", dynamic_quantize_linear},
      {"DynamicQuantizeMatMul", dynamic_matmul},
      {"GatherBlockQuantized", gather_block_quantized},
      {"MatMulBnb4", matmul_bnb4},
      {"MatMulInteger", integer_form(plain.at("MatMul"), -1)},
      {"MatMulIntegerToFloat", integer_to_float_matmul},
      {"MatMulNBits", matmul_n_bits},
      {"QAttention", quantised_attention(plain.at("ms.Attention"))},
      {"QGemm",
       [rule = plain.at("Gemm")](Call& call) {
         return linear_product(rule, call, call.flag("transB") ? 0 : 1, 7, 6);
       }},
      {"QLinearAdd", linear_form(plain.at("Add"), 2)},
      {"QLinearAveragePool", linear_form(plain.at("AveragePool"), 1)},
      {"QLinearConcat", linear_concat(plain.at("Concat"))},
      {"QLinearConv",
       [rule = plain.at("Conv")](Call& call) { return linear_product(rule, call, 0, 6, 8); }},
      {"QLinearGlobalAveragePool", linear_form(plain.at("GlobalAveragePool"), 1)},
      {"QLinearLeakyRelu", linear_form(plain.at("LeakyRelu"), 1)},
      {"QLinearMatMul", [rule = plain.at("MatMul")](
                            Call& call) { return linear_product(rule, call, -1, 6, kNoInput); }},
      {"QLinearMul", linear_form(plain.at("Mul"), 2)},
      {"QLinearSigmoid", linear_form(plain.at("Sigmoid"), 1)},
      {"QLinearSoftmax", linear_form(plain.at("Softmax"), 1)},
      {"QuantizeLinear", quantize_linear},
  };
}

}  // namespace systole::onnx_reader
