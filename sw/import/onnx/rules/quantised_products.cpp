#include "sw/import/onnx/rules/quantised_products.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "sc_models/numerics/sparsity.h"
#include "sw/import/onnx/arrays.h"
#include "sw/import/onnx/emitter.h"
#include "sw/import/onnx/rules/products.h"

namespace systole::onnx_reader {
namespace {

/// In smaller groups, the scales would take more room than narrow weights save.
constexpr uint64_t kLeastGroup = 4;

/// A scale or zero point that is the same along all of A's rows, or in all of its images.
bool suits_a(const Value& parameter, const Multiplication& product) {
  return parameter.elements() == 1 || (!product.convolution && parameter.size(-1) == 1);
}

/// Likewise along all of B's columns.
bool suits_b(const Value& parameter, const Multiplication& product) {
  if (parameter.elements() == 1) return true;
  return product.convolution ? parameter.count(0, 3) == 1 : parameter.size(-2) == 1;
}

uint64_t depth_of(const Multiplication& product) {
  return product.convolution ? product.b.count(0, 3) : product.b.size(-2);
}

bool is_row(const Value& x) { return x.elements() == 1 || x.elements() == x.size(-1); }

/// While it lasts, new nodes are named as a part of the product.
class PartName {
 public:
  PartName(Emitter& emitter, const char* suffix)
      : name_(emitter.builder.label.name), whole_(std::exchange(name_, name_ + suffix)) {}
  PartName(const PartName&) = delete;
  PartName& operator=(const PartName&) = delete;
  ~PartName() { name_ = std::move(whole_); }

 private:
  std::string& name_;
  std::string whole_;
};

/// Adds the node. It is the graph's last until something else is added.
Node& add_product(const Multiplication& product, const OperandTypes& types,
                  const op::Finish& finish, const std::optional<Value>& third) {
  GraphBuilder& builder = product.a.emitter->builder;
  const auto added = third ? std::optional(third->view) : std::nullopt;
  if (product.convolution) {
    builder.convolve(product.a.view, product.b.view, *product.convolution, {}, added);
  } else {
    builder.product(product.a.view, product.b.view, {}, added);
  }
  Node& node = builder.graph.nodes.back();
  *finish_of(node) = finish;
  node.label.types = types;
  builder.graph.tensors[node.inputs[1].tensor].format = types.weights;
  return node;
}

/// `parameter` is a row, or has its dimensions, so that no node is added for it.
void add_side(Node& node, op::Side side, const Value& parameter, const Sizes& shape) {
  finish_of(node)->sides.push_back(side);
  node.inputs.push_back(parameter.emitter->builder.broadcast(parameter.view, shape));
}

/// Has the store multiply by a constant row.
void scale_in_store(Node& node, const Value& factor) {
  if (const std::optional<double> number = factor.number()) {
    finish_of(node)->scale *= *number;
  } else {
    add_side(node, op::Side::col_scales, factor, node.output.shape);
  }
}

/// Of matrices [..., K, N], or of the weights that 2:4 sparsity will leave in them.
Value column_sums(const Value& b, bool is_pruned) {
  const size_t rows = b.rank() - 2;
  if (!is_pruned) return reduce(Function::sum, b, {rows});
  const uint64_t count = ceil_div(b.size(-2), sparse::kSpan);
  const auto missing = static_cast<int64_t>(count * sparse::kSpan - b.size(-2));
  const Value fours = padded(b, rows, 0, missing)
                          .regrouped(rows, rows + 1, {count, sparse::kSpan})
                          .moved(rows + 1, rows + 2);
  const Value ranks = apply_to_rows(Function::rank, 1, {absolute(fours)});
  b.emitter->builder.graph.nodes.back().label.is_sparse = true;  // See unpruned().
  return reduce(Function::sum, fours * (ranks < sparse::kKept), {rows, rows + 2}).at(rows + 2, 0);
}

/// Of each window of images [N, H, W, C], for each filter.
Value window_sums(const Value& images, const ConvShape& shape) {
  const Value grouped = images.regrouped(3, 4, {shape.groups, shape.channels / shape.groups});
  Value sums = reduce(Function::sum, grouped, {4}, false).moved(3, 1);
  op::Pool pool{Function::sum, {shape.height, shape.width}};
  for (size_t axis = 2; ConvAxis & window : pool.windows) {
    // A pool has no window of nothing but padding.
    if (std::max(window.pad_before, window.pad_after) >= window.reach() || window.dilation > 1) {
      sums = padded(sums, axis, static_cast<int64_t>(std::exchange(window.pad_before, 0)),
                    static_cast<int64_t>(std::exchange(window.pad_after, 0)));
      window.input = sums.shape()[axis];
    }
    ++axis;
  }
  if (shape.height.filter * shape.height.stride * shape.width.filter * shape.width.stride > 1)
    sums = images.emitter->made(images.emitter->builder.pool(sums.view, pool), *sums.type);
  return repeated(sums.moved(1, 3), 3, shape.groups == 1 ? 1 : shape.filters / shape.groups);
}

/// With its padding written out, for a zero point that only the run knows.
void pad_images(Multiplication& product, const Value& zero) {
  const PartName part(*zero.emitter, "/padding");
  ConvShape& shape = product.convolution.value();
  for (size_t axis = 1; ConvAxis * window : {&shape.height, &shape.width}) {
    product.a = padded(product.a, axis, static_cast<int64_t>(std::exchange(window->pad_before, 0)),
                       static_cast<int64_t>(std::exchange(window->pad_after, 0)), zero);
    zero.emitter->tensor_of(product.a).format = DType::int8;
    window->input = product.a.shape()[axis++];
  }
}

/// The engine multiplies the numbers as they are, and the zero points are made up for:
/// Σ (a − za) · (b − zb) = Σ a · b − za · Σ b − zb · Σ (a − za).
class NarrowProduct {
 public:
  NarrowProduct(Multiplication product, Quantised a, Quantised b)
      : product_(std::move(product)), a_(std::move(a)), b_(std::move(b)) {}

  bool is_possible() const {
    const std::optional<DType> operands = a_.format();
    const std::optional<DType> weights = b_.format();
    if (!operands || !weights || emitter().dtype.value_or(*operands) != operands ||
        emitter().weights_dtype.value_or(*weights) != weights) {
      return false;
    }
    const bool has_no_zeros = a_.zero.number() == 0 && b_.zero.number() == 0;
    const bool types_agree = info(*operands).is_float
                                 ? weights == operands && has_no_zeros
                                 : operands == DType::int8 && !info(*weights).is_float;
    return types_agree && suits_a(a_.zero, product_) && suits_b(b_.zero, product_) &&
           suits_a(a_.scale.value_or(a_.zero), product_) &&
           suits_b(b_.scale.value_or(b_.zero), product_);
  }

  Value result() {
    find_factor();
    emitter().has_dynamic_scales |= !a_.zero.is_constant() || (factor_ && !factor_->is_constant());
    take_integer_bias();
    make_up_for_zeros();
    if (factor_ && factor_->is_constant() && is_row(*factor_) && terms_.empty())
      return finished_in_store(*factor_);
    Value sums = multiplied({.third = in_sums_ ? Third::bias : Third::none}, in_sums_).wide();
    const PartName part(emitter(), terms_.empty() ? "/scale" : "/zero_points");
    for (const Value& term : terms_) sums = sums - term;
    if (!factor_) return sums;
    sums = (sums * *factor_).typed(*product_.a.type);
    return product_.bias ? sums + *product_.bias : sums;
  }

 private:
  using Third = op::Finish::Third;

  Emitter& emitter() const { return *a_.numbers.emitter; }

  void find_factor() {
    const auto take = [&](const Value& scale) {
      factor_ = factor_ ? (*factor_ * scale).wide() : scale;
    };
    if (a_.scale) take(*a_.scale);
    if (b_.scale) take(*b_.scale);
    if (product_.scale != 1) take(emitter().number(product_.scale));
  }

  bool has_scale_of_sums(const Quantised& bias) const {
    if (bias.counts_sums) return true;
    if (!bias.scale || !a_.scale || !b_.scale || !is_row(*b_.scale)) return false;
    const std::optional<double> a = a_.scale->number();
    const std::optional<Numbers> b = emitter().read(*b_.scale);
    const std::optional<Numbers> own = emitter().read(*bias.scale);
    if (!a || !b || !own) return false;
    for (size_t i = 0; i < std::max(b->size(), own->size()); ++i) {
      const Number wanted = *a * (*b)[i % b->size()];
      if (std::abs((*own)[i % own->size()] - wanted) > 0x1p-22 * std::abs(wanted)) return false;
    }
    return true;
  }

  /// For a channel of tiny weights, a quantiser writes a bias at the very end of INT32.
  bool may_overflow(const Value& bias) const {
    const Number room = INT32_MAX - Number{UINT8_MAX * UINT8_MAX} * depth_of(product_);
    return std::ranges::any_of(emitter().read(bias).value_or(Numbers()),
                               [&](Number number) { return std::abs(number) > room; });
  }

  void take_integer_bias() {
    if (!product_.bias || a_.format() != DType::int8) return;
    const std::optional<Quantised> bias = quantised_form(*product_.bias);
    if (!bias || bias->numbers.kind() != Kind::integer || bias->zero.number() != 0 ||
        !has_scale_of_sums(*bias) || may_overflow(bias->numbers)) {
      return;
    }
    in_sums_ = bias->numbers;
    product_.bias.reset();
  }

  void make_up_for_zeros() {
    const PartName part(emitter(), "/zero_points");
    const Value& b = b_.numbers;
    const bool is_pruned =
        emitter().prunes_weights && emitter().dependence_of(b) == Dependence::weights;
    require(!is_pruned || b_.zero.number() == 0,
            "--sparse 2:4 needs symmetric weights, and these have zero points; "
            "--dtype fp16 prunes the real numbers that they stand for");
    if (a_.zero.number() != 0) {
      const Value matrices = product_.convolution ? b.regrouped(0, 3, {b.count(0, 3)}) : b;
      const Value term = column_sums(matrices, is_pruned) * a_.zero;
      if (b.is_constant() && a_.zero.is_constant() && a_.zero.elements() == 1) {
        in_sums_ = in_sums_ ? *in_sums_ - term : -term;
      } else {
        terms_.push_back(term);
      }
    }
    if (b_.zero.number() != 0) {
      const Value steps = Quantised{a_.numbers, a_.zero}.value();
      const Value sums = product_.convolution ? window_sums(steps, *product_.convolution)
                                              : reduce(Function::sum, steps, {steps.rank() - 1});
      terms_.push_back(sums * b_.zero);
    }
  }

  /// A store adds one row, so beside a real bias the integers become a part of that.
  Value finished_in_store(const Value& factor) {
    if (!product_.bias)
      return multiplied({.third = in_sums_ ? Third::bias : Third::none}, in_sums_, factor);
    const Value shift = in_sums_ ? *in_sums_ * factor + *product_.bias : *product_.bias;
    return multiplied({.third = Third::shift}, shift, factor);
  }

  Value multiplied(const op::Finish& finish, const std::optional<Value>& third,
                   const std::optional<Value>& factor = {}) const {
    const OperandTypes types{a_.format().value(), b_.format().value()};
    Multiplication narrow{a_.numbers, b_.numbers, {}, 1, product_.convolution};
    if (narrow.convolution && !a_.zero.number()) pad_images(narrow, a_.zero);
    Node& node = add_product(narrow, types, finish, third);
    emitter().builder.graph.tensors[node.inputs[0].tensor].format = types.operands;
    if (auto* convolution = std::get_if<op::Convolution>(&node.op))
      convolution->padding = static_cast<int8_t>(a_.zero.number().value_or(0));
    count_macs(emitter(), types.operands);
    Kind& kind = emitter().builder.graph.tensors[node.output.tensor].kind;
    if (!factor) return emitter().made(node.output, usual_type(kind));
    kind = Kind::real;
    scale_in_store(node, *factor);
    return emitter().made(node.output, *product_.a.type);
  }

  Multiplication product_;
  Quantised a_, b_;
  std::optional<Value> factor_;   ///< From sums to the result.
  std::optional<Value> in_sums_;  ///< Constant integers, the same in every row.
  std::vector<Value> terms_;      ///< Other integers, which the vector unit takes off the sums.
};

/// So many of B's rows in turn share a parameter.
uint64_t group_of(const Value& parameter, const Multiplication& product) {
  if (suits_b(parameter, product)) return depth_of(product);
  if (product.convolution) return 1;
  const Axis last = dimensions_of(parameter.view).value()[parameter.rank() - 2].back();
  return last.stride == 0 ? last.size : 1;
}

/// Has the weights' scales, and any zero points, applied as they are loaded.
Value scaled_in_groups(const Multiplication& product, const Quantised& b, const OperandTypes& types,
                       uint64_t group) {
  const size_t rows = product.b.rank() - 2;
  const uint64_t groups = product.convolution ? 1 : ceil_div(product.b.size(-2), group);
  const auto once_a_group = [&](const Value& parameter) {
    return suits_b(parameter, product) ? parameter : parameter.sliced(rows, 0, groups, group);
  };
  const Value scales = once_a_group(b.scale.value());
  const Value zeros = once_a_group(b.zero);
  using enum op::Finish::Third;
  Node& node = add_product(
      product, types, {.third = product.bias ? bias : none, .scale = product.scale, .group = group},
      product.bias);
  Sizes shape = product.convolution ? Sizes{1, 1, 1, product.b.size(-1)} : node.inputs[1].shape;
  shape[shape.size() - 2] = groups;
  add_side(node, op::Side::group_scales, scales, shape);
  if (zeros.number() != 0) add_side(node, op::Side::group_zeros, zeros, shape);
  return product.a.emitter->made(node.output, *product.a.type);
}

/// The weights lie narrow, and are widened for an engine of floats.
std::optional<Value> product_of_narrow_weights(Multiplication product, const Quantised& b) {
  Emitter& emitter = *product.a.emitter;
  const DType own = product.a.type->dtype == DType::bf16 ? DType::bf16 : DType::fp16;
  const OperandTypes types{emitter.dtype.value_or(own), b.format().value()};
  if (!b.scale || !b.scale->is_constant() || !b.numbers.is_constant() || !b.zero.is_constant() ||
      needs_scale(types.operands) || !can_widen(types.weights, types.operands) ||
      emitter.weights_dtype.value_or(types.weights) != types.weights ||
      (b.zero.number() != 0 && b.zero.kind() != Kind::integer)) {
    return std::nullopt;
  }
  product.b = b.numbers;
  std::optional<Value> result;
  if (b.zero.number() == 0 && suits_b(*b.scale, product) && is_row(*b.scale)) {
    using enum op::Finish::Third;
    Node& node =
        add_product(product, types, {.third = product.bias ? shift : none, .scale = product.scale},
                    product.bias);
    scale_in_store(node, *b.scale);
    result = emitter.made(node.output, *product.a.type);
  } else {
    const uint64_t group =
        b.block != 0 ? b.block : std::gcd(group_of(*b.scale, product), group_of(b.zero, product));
    if (group < kLeastGroup) return std::nullopt;
    result = scaled_in_groups(product, b, types, group);
  }
  count_macs(product.a, product.a);
  return result;
}

}  // namespace

std::optional<Value> quantised_product(const Multiplication& product) {
  if (product.a.kind() != Kind::real || product.a.elements() == 0) return std::nullopt;
  const std::optional<Quantised> b = quantised_form(product.b);
  if (!b || !b->format()) return std::nullopt;
  if (const std::optional<Quantised> a = quantised_form(product.a); a && a->format()) {
    NarrowProduct narrow(product, *a, *b);
    if (narrow.is_possible()) return narrow.result();
    if (product.a.emitter->dtype) return std::nullopt;
  }
  return product_of_narrow_weights(product, *b);
}

}  // namespace systole::onnx_reader
