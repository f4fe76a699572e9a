#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// The functions that a graph's expressions, and the vector unit's programs, are made of.

namespace systole {

/// What a layer on the vector unit is called, and which setting gives its cycles.
enum class VectorOp : uint8_t {
  copy,         ///< Moves data: a concatenation, a padding, a table look-up.
  add,          ///< A residual connection, or any other sum of tensors.
  elementwise,  ///< Other plain arithmetic: a product, a comparison, a clip, a conversion.
  activation,   ///< A transcendental function: sigmoid, SiLU, tanh, exp, a root.
  gelu,
  softmax,
  norm,  ///< Layer, RMS, group or instance normalisation.
  pool,  ///< Pooling, or any other reduction.
};

inline constexpr auto kVectorOpNames = std::to_array<std::string_view>(
    {"copy", "add", "elementwise", "activation", "gelu", "softmax", "norm", "pool"});
constexpr std::string_view name_of(VectorOp op) { return kVectorOpNames[static_cast<size_t>(op)]; }

// X(name, arguments, VectorOp, meaning). The arguments are a, b, c and d, and truth is 1 or 0.
#define SYSTOLE_FUNCTIONS(X)                                                                     \
  X(copy, 1, copy, "a")                                                                          \
  X(add, 2, add, "a + b")                                                                        \
  X(subtract, 2, add, "a − b")                                                                   \
  X(multiply, 2, elementwise, "a · b")                                                           \
  X(divide, 2, elementwise, "a / b")                                                             \
  X(remainder, 2, elementwise, "a − b · truncate(a / b), exactly")                               \
  X(minimum, 2, elementwise, "The lesser; NaN if either is")                                     \
  X(maximum, 2, elementwise, "The greater; NaN if either is")                                    \
  X(absolute, 1, elementwise, "a without its sign")                                              \
  X(floor, 1, elementwise, "The whole number at or below a")                                     \
  X(ceil, 1, elementwise, "The whole number at or above a")                                      \
  X(round, 1, elementwise, "The nearest whole number, the even one at a tie")                    \
  X(truncate, 1, elementwise, "a without its fraction")                                          \
  X(binade, 1, elementwise, "The power of two at or below |a|; 0 if that is subnormal")          \
  X(equal, 2, elementwise, "a = b")                                                              \
  X(less, 2, elementwise, "a < b")                                                               \
  X(less_equal, 2, elementwise, "a ≤ b")                                                         \
  X(select, 3, elementwise, "b where a is not 0, else c")                                        \
  X(sqrt, 1, activation, "√a")                                                                   \
  X(power, 2, activation, "a to the power b")                                                    \
  X(exp, 1, activation, "e to the power a")                                                      \
  X(expm1, 1, activation, "exp(a) − 1")                                                          \
  X(log, 1, activation, "The natural logarithm")                                                 \
  X(log1p, 1, activation, "log(1 + a)")                                                          \
  X(sin, 1, activation, "The sine")                                                              \
  X(cos, 1, activation, "The cosine")                                                            \
  X(atan, 1, activation, "The arc tangent")                                                      \
  X(tanh, 1, activation, "The hyperbolic tangent")                                               \
  X(erf, 1, activation, "The error function")                                                    \
  X(sigmoid, 1, activation, "1 / (1 + exp(−a))")                                                 \
  X(silu, 1, activation, "a · sigmoid(a)")                                                       \
  X(softplus, 1, activation, "log(1 + exp(a))")                                                  \
  X(gelu, 1, gelu, "a · (1 + erf(a / √2)) / 2")                                                  \
  X(gelu_tanh, 1, gelu, "a · (1 + tanh(√(2 / π) · (a + 0.044715 a³))) / 2")                      \
  X(softmax_power, 3, softmax, "exp(a − b) where c is not 0 and a is not −∞, else 0")            \
  X(softmax, 4, softmax,                                                                         \
    "Of a, over the places from c up to d where b is not 0; 0 at the others, and in a row with " \
    "nothing above −∞")                                                                          \
  X(log_softmax, 1, softmax, "The logarithm of the softmax of a")                                \
  X(layer_norm, 4, norm, "(a − mean) / √(variance + d) · b + c")                                 \
  X(rms_norm, 4, norm, "a / √(mean of squares + d) · b + c")                                     \
  X(cumulative_sum, 1, pool, "The sum of the row up to and with this place")                     \
  X(rank, 1, pool, "How many of the row are greater, or equal and earlier; NaN is the greatest") \
  X(sum, 1, pool, "Of the row")                                                                  \
  X(mean, 1, pool, "Of the row")                                                                 \
  X(product, 1, pool, "Of the row")                                                              \
  X(largest, 1, pool, "Of the row; NaN if any is")                                               \
  X(smallest, 1, pool, "Of the row; NaN if any is")                                              \
  X(place_of_largest, 1, pool, "The first in the row, counted from 0")                           \
  X(softmax_top, 3, softmax, "The largest of b, and of a where c is not 0; NaN if any of those is")

#define SYSTOLE_ROW(name, arguments, op, meaning) name,
enum class Function : uint8_t { SYSTOLE_FUNCTIONS(SYSTOLE_ROW) };
#undef SYSTOLE_ROW

struct FunctionInfo {
  std::string_view name;
  size_t arguments;
  VectorOp op;
  std::string_view meaning;
};

#define SYSTOLE_ROW(name, arguments, op, meaning) \
  FunctionInfo{#name, arguments, VectorOp::op, meaning},
inline constexpr std::array kFunctions{SYSTOLE_FUNCTIONS(SYSTOLE_ROW)};
#undef SYSTOLE_ROW
#undef SYSTOLE_FUNCTIONS

constexpr const FunctionInfo& info(Function function) {
  return kFunctions[static_cast<size_t>(function)];
}
/// Each of its results depends on a whole row.
constexpr bool works_on_rows(Function function) { return function >= Function::softmax; }
/// It gives one result a row.
constexpr bool reduces(Function function) { return function >= Function::sum; }

/// The vector unit has it for integers too, beyond the 24 bits of FP32.
constexpr bool keeps_integers_exact(Function function) {
  return function >= Function::add && function <= Function::multiply;
}

/// A source below this is one of a program's inputs; from here on, an earlier instruction's result.
inline constexpr uint8_t kFirstResult = 32;
inline constexpr size_t kMostInstructions = 64;

/// A program's result is that of its last instruction, and only that one may work on rows.
struct Instruction {
  Function function = Function::copy;
  std::array<uint8_t, 4> sources{};
  bool operator==(const Instruction&) const = default;
};

}  // namespace systole
