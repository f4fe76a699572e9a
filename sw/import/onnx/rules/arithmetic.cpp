// Arithmetic, comparisons, logic and casts, element by element.

#include <algorithm>
#include <cmath>

#include "sw/import/onnx/rules/conversion.h"
#include "sw/import/onnx/rules/rules.h"

namespace systole::onnx_reader {
namespace {

using Binary = Value (*)(const Value&, const Value&);

/// Before opset 7, `axis` says where the second operand's axes lie among the first's.
Value second_operand(const Call& call) {
  const size_t rank = call.in(0).rank();
  const bool is_placed = call.attribute("axis") != nullptr || call.node.op == "PRelu";
  return call.opset < 7 && is_placed && rank > 1 ? call.in(1).extended(rank - call.axis(1))
                                                 : call.in(1);
}

Rule binary(Binary function) {
  return [function](Call& call) { return function(call.in(0), second_operand(call)); };
}

Value folded_inputs(const Call& call, Function function) {
  const std::vector<Value> inputs = call.all_inputs();
  Value result = inputs[0];
  for (const Value& next : std::span(inputs).subspan(1)) result = apply(function, {result, next});
  return result;
}

Rule variadic(Function function) {
  return [function](Call& call) { return folded_inputs(call, function); };
}

Value mean_of_inputs(Call& call) {
  return folded_inputs(call, Function::add) / static_cast<double>(call.all_inputs().size());
}

Value times(const Value& a, const Value& b) {
  // A quantiser's scale times that of the weights is too small for FP16.
  const auto is_scale = [](const Value& x) {
    return x.elements() == 1 && x.emitter->tensor_of(x).format == DType::fp32;
  };
  if (is_scale(a) && b.is_constant() && !a.is_constant()) return (a * b.wide()).wide();
  return wrapped(a * b);
}

Value divided(const Value& a, const Value& b) {
  return a.kind() == Kind::real || b.kind() == Kind::real ? a / b : quotient(a, b);
}

Value raised(const Value& base, const Value& exponent) {
  if (exponent.number() == 2 && exponent.elements() == 1 && exponent.rank() <= base.rank()) {
    return base * base;
  }
  Value real = apply(Function::power, {base, exponent});
  if (base.kind() == Kind::real) return real;
  const Function to_whole = exponent.kind() == Kind::real ? Function::truncate : Function::round;
  return apply(to_whole, {real.wide()}, Kind::integer).typed(*base.type);
}

Value mod(Call& call) {
  return call.flag("fmod") ? apply(Function::remainder, {call.in(0), call.in(1)})
                           : modulo(call.in(0), call.in(1));
}

/// The vector unit has no logic on bits, so they are spread along an axis.
Value common_bits(const Value& a, const Value& b) {
  Numbers units(std::min<size_t>(a.type->bits, 31));
  for (size_t bit = 0; bit < units.size(); ++bit) units[bit] = uint64_t{1} << bit;
  const Value unit = a.emitter->constant({units.size()}, units, Kind::integer);
  const Value twice = (unit * 2).as(Kind::real).wide();
  const auto has_bit = [&](const Value& x) {
    return unit <= apply(Function::remainder, {x.extended(x.rank() + 1), twice}, Kind::integer);
  };
  const Value in_a = has_bit(a);
  const Value shares = minimum(in_a, has_bit(b)) * unit;
  return reduce(Function::sum, shares, {shares.rank() - 1}, false);
}

/// A negative number is the complement of one that is not, which keeps every step small.
Value bitwise_and(const Value& a, const Value& b) {
  if (a.kind() == Kind::boolean) return minimum(a, b);
  if (a.type->lowest == 0) return common_bits(a, b).typed(*a.type);
  const Value a_is_negative = a < 0;
  const Value b_is_negative = b < 0;
  const Value p = where(a_is_negative, -1 - a, a).typed(*a.type);
  const Value q = where(b_is_negative, -1 - b, b);
  const Value both = common_bits(p, q);
  const Value of_negatives = a - q + both;
  const Value with_negative_a = where(b_is_negative, of_negatives, q - both);
  return where(a_is_negative, with_negative_a, where(b_is_negative, p - both, both)).typed(*a.type);
}

Value bitwise_or(const Value& a, const Value& b) {
  return a.kind() == Kind::boolean ? maximum(a, b) : a - bitwise_and(a, b) + b;
}

Value bitwise_xor(const Value& a, const Value& b) {
  return a.kind() == Kind::boolean ? !equals(a, b) : a - bitwise_and(a, b) * 2 + b;
}

Value bitwise_not(Call& call) {
  const Value& x = call.in(0);
  return x.kind() == Kind::boolean ? !x : (x.type->lowest == 0 ? x.type->highest : -1) - x;
}

Value bit_shift(Call& call) {
  const Value& x = call.in(0);
  require(x.type->lowest == 0, "only unsigned integers can be shifted");
  const Value places = minimum(call.in(1), x.type->bits);
  const Value factor = apply(Function::round, {apply(Function::power, {2, places})}).wide();
  const bool is_left = call.choice("direction", {"LEFT", "RIGHT"}) == 0;
  const Value shifted = (is_left ? x * factor : x / factor).wide();
  const Value whole = apply(Function::floor, {shifted}, Kind::integer).typed(*x.type);
  return is_left ? wrapped(whole) : whole;
}

Value clip(Call& call) {
  const auto bounded = [&](const Value& x, Function function, std::string_view key, size_t input) {
    if (call.has(input)) return apply(function, {x, call.in(input).reshaped({})});
    return call.reals(key).empty() ? x : apply(function, {x, call.real(key, 0)});
  };
  return bounded(bounded(call.in(0), Function::maximum, "min", 1), Function::minimum, "max", 2);
}

Value is_infinite(Call& call) {
  const auto detected = [&](std::string_view key, double infinity) {
    return equals(call.in(0), call.flag(key, true) ? infinity : NAN);
  };
  const Value is_lowest = detected("detect_negative", -HUGE_VAL);
  return maximum(is_lowest, detected("detect_positive", HUGE_VAL));
}

Value cast_to(Call& call, const ElementType& type) {
  call.is_conversion = true;
  return cast(call.in(0), type, call.flag("saturate", true));
}

}  // namespace

Rules arithmetic_rules() {
  using In = const Value&;
  return {
      {"Add", binary([](In a, In b) { return wrapped(a + b); })},
      {"And", binary([](In a, In b) { return minimum(a, b); })},
      {"BiasAdd", variadic(Function::add)},
      {"BitShift", bit_shift},
      {"BitwiseAnd", binary(bitwise_and)},
      {"BitwiseNot", bitwise_not},
      {"BitwiseOr", binary(bitwise_or)},
      {"BitwiseXor", binary(bitwise_xor)},
      {"Cast", [](Call& call) { return cast_to(call, element_type(call.integer("to", 0))); }},
      {"CastLike", [](Call& call) { return cast_to(call, *call.in(1).type); }},
      {"Clip", clip},
      {"Div", binary(divided)},
      {"Equal", binary([](In a, In b) { return equals(a, b); })},
      {"Greater", binary([](In a, In b) { return b < a; })},
      {"GreaterOrEqual", binary([](In a, In b) { return b <= a; })},
      {"IsInf", is_infinite},
      {"IsNaN", [](Call& call) { return !equals(call.in(0), call.in(0)); }},
      {"Less", binary([](In a, In b) { return a < b; })},
      {"LessOrEqual", binary([](In a, In b) { return a <= b; })},
      {"Max", variadic(Function::maximum)},
      {"Mean", mean_of_inputs},
      {"Min", variadic(Function::minimum)},
      {"Mod", mod},
      {"Mul", binary(times)},
      {"Or", binary([](In a, In b) { return maximum(a, b); })},
      {"PRelu", binary([](In x, In slope) {
         const Value is_negative = x < 0;
         return where(is_negative, x * slope, x);
       })},
      {"Pow", binary(raised)},
      {"Sub", binary([](In a, In b) { return wrapped(a - b); })},
      {"Sum", variadic(Function::add)},
      {"Where", [](Call& call) { return where(call.in(0), call.in(1), call.in(2)); }},
      {"Xor", binary([](In a, In b) { return !equals(a, b); })},
  };
}

}  // namespace systole::onnx_reader
