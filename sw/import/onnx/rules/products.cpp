#include "sw/import/onnx/rules/products.h"

#include <fmt/core.h>

#include <algorithm>

#include "sc_models/base/error.h"
#include "sw/import/onnx/rules/activations.h"
#include "sw/import/onnx/rules/quantised_products.h"
#include "sw/import/onnx/rules/rules.h"

namespace systole::onnx_reader {
namespace {

/// Both have two axes or more.
Value matrix_product(const Value& a, const Value& b, const std::optional<Value>& bias,
                     double scale) {
  Emitter& emitter = *a.emitter;
  if (std::max({a.size(-2), a.size(-1), b.size(-1)}) > kMaxDimension) {
    throw InputError(fmt::format("a product's sizes must be at most {}", kMaxDimension));
  }
  if (const std::optional<Value> result = quantised_product({a, b, bias, scale})) return *result;
  const Value left = a.as(Kind::real);
  const Value right = b.as(Kind::real);
  const View sums = emitter.builder.product(left.view, right.view, {.scale = scale},
                                            bias ? std::optional(bias->view) : std::nullopt);
  if (sums.elements() > 0) count_macs(a, b);
  Value result = emitter.made(sums, *left.type);
  if (a.kind() == Kind::real || b.kind() == Kind::real) return result;
  return apply(Function::round, {result.wide()}, Kind::integer).typed(*a.type);
}

Value transposed_if(const Call& call, std::string_view operand, const Value& x) {
  if (x.rank() < 2) return x;
  const size_t last = x.rank() - 1;
  const Value batched = call.flag(fmt::format("transBatch{}", operand)) ? x.moved(0, last - 1) : x;
  return call.flag(fmt::format("trans{}", operand)) ? batched.moved(last, last - 1) : batched;
}

Value matmul(Call& call) {
  const double beta = call.real("beta", 1);
  std::optional<Value> term;
  if (call.has(2) && beta != 0) term = call.in(2) * beta;
  const Value a = transposed_if(call, "A", call.in(0));
  const Value b = transposed_if(call, "B", call.in(1));
  return activated(call, multiply(a, b, term, call.real("alpha", 1)));
}

/// An A of a higher rank is a batch of matrices, unless only all of its axes after the first fit B,
/// as in early opsets.
Value gemm(Call& call) {
  const Value a = call.in(0);
  require(a.rank() > 0 && call.in(1).rank() == 2, "A must have an axis, and B two");
  const uint64_t depth = call.in(1).size(call.flag("transB") ? 1 : 0);
  if (!call.flag("transA") && a.count(1, a.rank()) == depth &&
      (call.opset < 7 || a.size(-1) != depth)) {
    call.inputs[0] = a.reshaped({a.size(0), depth});
  }
  return matmul(call);
}

}  // namespace

void refuse_pair(const Value& a, const Value& b) {
  throw InputError(
      fmt::format("{} and {} cannot be multiplied", shape_text(a.shape()), shape_text(b.shape())));
}

void count_macs(Emitter& emitter, DType operands) {
  uint64_t& macs = emitter.macs[operands];
  macs = saturating_sum({macs, macs_of(emitter.builder.graph.nodes.back())});
}

void count_macs(const Value& a, const Value& b) {
  if (const std::optional<DType> type = a.type->dtype ? a.type->dtype : b.type->dtype)
    count_macs(*a.emitter, *type);
}

bool is_bias(const Value& term, uint64_t columns) {
  return term.is_constant() && term.kind() == Kind::real && term.rank() > 0 &&
         term.size(-1) == columns && term.elements() == columns;
}

Value plus(const Value& x, const Value& term) {
  if (broadcast_shape(x.shape(), term.shape()) == x.shape()) return x + term;
  throw InputError(fmt::format("{} cannot be added to a result of {}", shape_text(term.shape()),
                               shape_text(x.shape())));
}

Value multiply(const Value& a, const Value& b, const std::optional<Value>& term, double scale) {
  if (a.rank() == 0 || b.rank() == 0 || a.size(-1) != b.size(b.rank() == 1 ? 0 : -2)) {
    refuse_pair(a, b);
  }
  const Value left = a.rank() == 1 ? a.unsqueezed(0) : a;
  const Value right = b.extended(2);
  const auto counts = [](const Value& x) {
    return x.emitter->dependence_of(x) <= Dependence::integers && !quantised_form(x);
  };
  const bool is_empty = a.size(-1) == 0;
  // Positions times frequencies make angles, which need more precision than the array has.
  const bool is_outer = a.size(-1) == 1 && counts(a) && counts(b);
  const bool takes_bias =
      term && scale == 1 && !is_empty && !is_outer && is_bias(*term, right.size(-1));

  Value result;
  if (is_empty) {
    const Value zeros = reduce(Function::sum, left, {left.rank() - 1});
    result = zeros * reduce(Function::sum, right, {right.rank() - 2});
  } else if (is_outer) {
    result = left * right * scale;
  } else {
    result = matrix_product(left, right, takes_bias ? term : std::nullopt, scale);
  }
  if (a.rank() == 1) result = result.at(result.rank() - 2, 0);
  if (b.rank() == 1) result = result.at(result.rank() - 1, 0);
  return term && !takes_bias ? plus(result, *term) : result;
}

Rules product_rules() {
  return {{"FusedGemm", gemm}, {"FusedMatMul", matmul}, {"Gemm", gemm}, {"MatMul", matmul}};
}

}  // namespace systole::onnx_reader
