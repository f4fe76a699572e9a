#include "sw/import/onnx/rules/activations.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "sc_models/base/text.h"
#include "sw/import/onnx/rules/conversion.h"
#include "sw/import/onnx/rules/rules.h"

namespace systole::onnx_reader {
namespace {

template <Function kFunction>
Value mapped(const Value& x, double /*alpha*/ = 0, double /*beta*/ = 0) {
  return apply(kFunction, {x});
}

/// Angles that come from positions run to thousands, where FP16 is off by a radian.
template <Function kFunction>
Value of_angle(const Value& x, double /*alpha*/ = 0, double /*beta*/ = 0) {
  if (x.emitter->dependence_of(x) <= Dependence::integers) x.emitter->widen_ancestors(x);
  return apply(kFunction, {x});
}

/// `below` where x is negative, and x elsewhere.
Value rectified(const Value& x, const Value& below) { return where(x < 0, below, x); }

Value exponential_linear(const Value& x, double alpha, double /*beta*/ = 0) {
  return rectified(x, mapped<Function::expm1>(x) * alpha);
}

Value hard_sigmoid(const Value& x, double alpha, double beta) {
  return clamp(x * alpha + beta, 0, 1);
}

Value swish(const Value& x, double alpha, double /*beta*/) {
  return alpha == 1 ? mapped<Function::silu>(x) : x * mapped<Function::sigmoid>(x * alpha);
}

Value sign_of(const Value& x) {
  const Value is_positive = 0 < x;
  return apply(Function::subtract, {is_positive, x < 0}, x.kind()).typed(*x.type);
}

/// f(x) − f(−x), halved.
Value odd_part(Function function, const Value& x) {
  const Value forwards = apply(function, {x});
  return (forwards - apply(function, {-x})) * 0.5;
}

Value one_minus_square(const Value& x) {
  const Value less = 1 - x;
  return less * (x + 1);
}

Value inverse_sinh(const Value& x) {
  const Value square = (x * x).wide();
  const Value rest = square / (square_root(square + 1) + 1);
  const Value size = mapped<Function::log1p>(absolute(x) + rest);
  return sign_of(x) * size;
}

Value inverse_cos(const Value& x) {
  const Value less = 1 - x;
  return mapped<Function::atan>(square_root(less / (x + 1))) * 2;
}

Value tangent(const Value& x) {
  const Value sine = of_angle<Function::sin>(x);
  return sine / of_angle<Function::cos>(x);
}

Value hyperbolic_cos(const Value& x) {
  const Value up = mapped<Function::exp>(x);
  return (up + mapped<Function::exp>(-x)) * 0.5;
}

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define OF_X(result) \
  [](const Value& x, [[maybe_unused]] double alpha, [[maybe_unused]] double beta) { return result; }

constexpr auto kActivations = std::to_array<Activation>({
    {"Abs", mapped<Function::absolute>},
    {"Acos", OF_X(inverse_cos(x))},
    {"Acosh", OF_X(mapped<Function::log>(x + square_root(-one_minus_square(x))))},
    {"Affine", OF_X(x* alpha + beta), 2, 1, 0},
    {"Asin", OF_X(mapped<Function::atan>(x / square_root(one_minus_square(x))))},
    {"Asinh", OF_X(inverse_sinh(x))},
    {"Atan", mapped<Function::atan>},
    {"Atanh", OF_X(odd_part(Function::log1p, x))},
    {"Ceil", mapped<Function::ceil>},
    {"Celu", OF_X(rectified(x, mapped<Function::expm1>(x / alpha) * alpha)), 1, 1},
    {"Clip", OF_X(clamp(x, alpha, beta)), 2, -HUGE_VAL, HUGE_VAL},
    {"Cos", of_angle<Function::cos>},
    {"Cosh", OF_X(hyperbolic_cos(x))},
    {"Elu", exponential_linear, 1, 1},
    {"Erf", mapped<Function::erf>},
    {"Exp", mapped<Function::exp>},
    {"Floor", mapped<Function::floor>},
    {"HardSigmoid", hard_sigmoid, 2, 0.2, 0.5},
    {"HardSwish", OF_X(x* hard_sigmoid(x, 1.0 / 6, 0.5))},
    {"LeakyRelu", OF_X(rectified(x, x* alpha)), 1, 0.01},
    {"Log", mapped<Function::log>},
    {"Mish", OF_X(x* mapped<Function::tanh>(mapped<Function::softplus>(x)))},
    {"Neg", OF_X(-x)},
    {"Not", OF_X(!x)},
    {"QuickGelu", swish, 1, 1.702},
    {"Reciprocal", OF_X(1 / x)},
    {"Relu", OF_X(maximum(x, 0))},
    {"Round", mapped<Function::round>},
    {"ScaledTanh", OF_X(mapped<Function::tanh>(x* beta) * alpha), 2, 1, 1},
    {"Sigmoid", mapped<Function::sigmoid>},
    {"Sign", OF_X(sign_of(x))},
    {"Sin", of_angle<Function::sin>},
    {"Sinh", OF_X(odd_part(Function::expm1, x))},
    {"Softplus", mapped<Function::softplus>},
    {"Softsign", OF_X(x / (absolute(x) + 1))},
    {"Sqrt", mapped<Function::sqrt>},
    {"Swish", swish, 1, 1},
    {"Tan", OF_X(tangent(x))},
    {"Tanh", mapped<Function::tanh>},
    {"ThresholdedRelu", OF_X(where(alpha < x, x, 0)), 1, 1},
});
#undef OF_X

Value selu(Call& call) {
  return exponential_linear(call.in(0), call.real("alpha", 1.6732632423543772)) *
         call.real("gamma", 1.0507009873554805);
}

Value shrink(Call& call) {
  const Value& x = call.in(0);
  const Value shrunk = x - sign_of(x) * call.real("bias", 0);
  return cast(where(call.real("lambd", 0.5) < absolute(x), shrunk, 0), *x.type);
}

Value gelu(Call& call) {
  const bool is_fast =
      call.node.op == "FastGelu" || call.choice("approximate", {"none", "tanh"}) == 1;
  return apply(is_fast ? Function::gelu_tanh : Function::gelu,
               {call.has(1) ? call.in(0) + call.in(1) : call.in(0)});
}

}  // namespace

const Activation& activation_named(std::string_view name) {
  const auto* const found =
      std::ranges::find(kActivations, lower_case(name),
                        [](const Activation& activation) { return lower_case(activation.name); });
  require(found != kActivations.end(), in_quotes(name) + " is not a known activation");
  return *found;
}

Value activated(const Call& call, const Value& x) {
  if (call.text("activation").empty()) return x;
  const Activation& activation = activation_named(call.text("activation"));
  std::vector<double> given = call.reals("activation_params");
  if (given.empty()) given.push_back(call.real("activation_alpha", activation.alpha));
  given.push_back(call.real("activation_beta", activation.beta));
  call.begin("activation");
  return activation.of(x, given[0], given[1]);
}

Rules activation_rules() {
  Rules rules{
      {"BiasGelu", gelu}, {"FastGelu", gelu}, {"Gelu", gelu}, {"Selu", selu}, {"Shrink", shrink}};
  for (const Activation& activation : kActivations) {
    if (activation.name == "Clip") continue;  // As an operator it has other parameters.
    rules[activation.name] = [&activation](Call& call) {
      return activation.of(call.in(0), call.real("alpha", activation.alpha),
                           call.real("beta", activation.beta));
    };
  }
  return rules;
}

}  // namespace systole::onnx_reader
