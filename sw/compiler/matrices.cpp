#include "sw/compiler/matrices.h"

#include <algorithm>

namespace systole {
namespace {

/// A view as a batch of matrices.
struct Matrices {
  std::vector<Axes> batch;
  Axes rows, cols;
};

Axes followed_by(Axes outer, const Axes& inner) {
  outer.insert(outer.end(), inner.begin(), inner.end());
  return merged(outer);
}

/// A convolution's views have all but their last dimension as rows.
Matrices matrices_of(const Node& product, const View& view) {
  Matrices matrices{dimensions_of(view).value()};
  auto& [batch, rows, cols] = matrices;
  cols = batch.back();
  batch.pop_back();
  const size_t kept = std::holds_alternative<op::Convolution>(product.op) ? 0 : batch.size() - 1;
  for (; batch.size() > kept; batch.pop_back()) rows = followed_by(batch.back(), rows);
  return matrices;
}

bool is_run(const Axes& axes) { return axes.empty() || axes == Axes{{axes.front().size, 1}}; }

/// Without its place and groups.
std::optional<MatrixOperand> as_operand(const Axes& rows, const Axes& cols, Role role) {
  if (role == Role::bias) return is_run(cols) ? std::optional(MatrixOperand()) : std::nullopt;
  if ((is_run(cols) || role == Role::row_scales) && rows.size() <= kMostRowAxes)
    return MatrixOperand{.rows = rows};
  if (role <= Role::b && is_run(rows) && cols.size() <= kMostRowAxes)
    return MatrixOperand{.rows = cols, .transposed = true};
  return std::nullopt;
}

/// Its rows have one stride, and each is a run, or in a mask may repeat one element.
std::optional<MatrixOperand> as_attention_operand(const Axes& rows, const Axes& cols, Role role) {
  const bool repeats = role == Role::mask && cols.size() == 1 && cols[0].stride == 0;
  if (rows.size() > 1 || !(is_run(cols) || repeats)) return std::nullopt;
  return MatrixOperand{.rows = rows};
}

std::vector<const View*> views_of(const Node& product) {
  std::vector<const View*> views;
  views.reserve(product.inputs.size() + 1);
  for (size_t i = 0; i < matrix_inputs(product); ++i) views.push_back(&product.inputs[i]);
  views.push_back(&product.output);
  return views;
}

/// The operands of a product, with the `more_rows` of its batch axes in M and the others as groups.
std::optional<std::vector<MatrixOperand>> operands_with(const Node& product, bool more_rows,
                                                        BatchedGemmShape& shape) {
  const std::vector<const View*> views = views_of(product);
  const auto has_rows = [&](size_t i) {
    return role_of(product, i) != Role::b && role_of(product, i) != Role::bias;
  };
  const Sizes& sizes = product.output.shape;
  shape = {1, {sizes[sizes.size() - 2], sizes.back(), product.inputs[0].shape.back()}};
  std::vector<Axes> rows(views.size());
  std::vector<Axes> groups(views.size());
  const std::vector<SharedAxis> axes = batch_axes_of(product).value();
  for (const auto& [size, strides] : axes) {
    bool is_row = more_rows;
    for (size_t i = 0; i < views.size(); ++i) is_row &= has_rows(i) || strides[i] == 0;
    (is_row ? shape.each.m : shape.groups) *= size;
    for (size_t i = 0; i < views.size(); ++i) {
      if (!is_row || has_rows(i)) (is_row ? rows : groups)[i].push_back({size, strides[i]});
    }
  }
  std::vector<MatrixOperand> operands;
  for (size_t i = 0; i < views.size(); ++i) {
    const Matrices matrices = matrices_of(product, *views[i]);
    const auto operand =
        as_operand(followed_by(rows[i], matrices.rows), matrices.cols, role_of(product, i));
    if (!operand) return std::nullopt;
    operands.push_back(*operand);
    operands.back().groups = merged(groups[i]);
  }
  return operands;
}

/// A convolution's groups lie side by side.
std::vector<MatrixOperand> operands_of_convolution(const Node& node, const ConvShape& shape) {
  std::vector<MatrixOperand> operands;
  for (const View* view : views_of(node)) {
    const Matrices matrices = matrices_of(node, *view);
    const Role role = role_of(node, operands.size());
    operands.push_back(as_operand(matrices.rows, matrices.cols, role).value());
    if (role != Role::row_scales)
      operands.back().groups = merged({{shape.groups, view->shape.back() / shape.groups}});
  }
  return operands;
}

/// Only what goes with B's columns has groups.
std::vector<MatrixOperand> operands_of_ragged(const Node& node) {
  std::vector<MatrixOperand> operands;
  for (const View* view : views_of(node)) {
    const auto [batch, rows, cols] = matrices_of(node, *view);
    operands.push_back(as_operand(rows, cols, role_of(node, operands.size())).value());
    if (!batch.empty()) operands.back().groups = batch.front();
  }
  return operands;
}

SideOperand lower_side(op::Side side, MatrixOperand matrix, DType dtype, const op::Finish& finish) {
  uint64_t run = goes_with_b(side) ? finish.group : 1;
  if (side == op::Side::positions) run = sparse::kKept;
  if (side == op::Side::row_scales && !matrix.rows.empty() && matrix.rows.back().stride == 0) {
    run = matrix.rows.back().size;
    matrix.rows.pop_back();
  }
  return {side, std::move(matrix), dtype, run};
}

}  // namespace

size_t matrix_inputs(const Node& product) {
  if (attention_of(product) != nullptr) return product.inputs.size();
  return finish_of(product)->first_side() + finish_of(product)->sides.size();
}

Role role_of(const Node& product, size_t input) {
  if (input == matrix_inputs(product)) return Role::d;
  if (attention_of(product) != nullptr)
    return input < op::Attention::keep_input() ? Role::a : Role::mask;
  if (input < 2) return input == 0 ? Role::a : Role::b;
  const op::Finish& finish = *finish_of(product);
  if (input < finish.first_side())
    return finish.third == op::Finish::Third::addend ? Role::c : Role::bias;
  const op::Side side = finish.sides[input - finish.first_side()];
  if (goes_with_b(side)) return Role::b;
  return side == op::Side::row_scales ? Role::row_scales : Role::bias;
}

bool is_matrix(const Node& product, const View& view, Role role, bool is_packed) {
  const auto [batch, rows, cols] = matrices_of(product, view);
  const std::optional<MatrixOperand> operand = attention_of(product) != nullptr
                                                   ? as_attention_operand(rows, cols, role)
                                                   : as_operand(rows, cols, role);
  if (!operand) return false;
  if (std::holds_alternative<op::Convolution>(product.op)) {
    const bool has_pixels =
        rows.empty() || (rows.size() == 1 && rows[0].stride >= view.shape.back());
    if (operand->transposed || (role == Role::a && !has_pixels)) return false;
  }
  const auto is_even = [](const Axes& axes) {
    return std::ranges::all_of(axes, [](const Axis& axis) { return axis.stride % 2 == 0; });
  };
  const bool ends_on_bytes = role != Role::d || view.shape.back() % 2 == 0;
  return !is_packed || (view.offset % 2 == 0 && ends_on_bytes && is_even(operand->rows) &&
                        std::ranges::all_of(batch, is_even));
}

std::optional<std::vector<SharedAxis>> batch_axes_of(const Node& product) {
  std::vector<Matrices> all;
  for (const View* view : views_of(product)) all.push_back(matrices_of(product, *view));
  std::vector<SharedAxis> axes;
  for (size_t dimension = 0; dimension < all.front().batch.size(); ++dimension) {
    std::vector<Axes> each;
    each.reserve(all.size());
    for (const Matrices& matrices : all) each.push_back(matrices.batch[dimension]);
    const auto parts = share_axes(each, product.output.shape[dimension]);
    if (!parts) return std::nullopt;
    axes.insert(axes.end(), parts->begin(), parts->end());
  }
  return axes;
}

bool has_common_groups(const Node& product) {
  return ragged_of(product) != nullptr || batch_axes_of(product).has_value();
}

Operation lower_product(const Node& product, const Graph& graph, std::vector<TensorId>& tensors) {
  Operation operation;
  std::vector<MatrixOperand> operands;
  if (const auto* convolution = std::get_if<op::Convolution>(&product.op)) {
    operation.shape = convolution->shape;
    operation.padding = convolution->padding;
    operands = operands_of_convolution(product, convolution->shape);
  } else if (const op::RaggedProduct* ragged = ragged_of(product)) {
    const Sizes& sizes = product.output.shape;
    operation.shape = GemmShape{sizes[0], sizes[1], product.inputs[0].shape[1]};
    operation.group_ends = ragged->assumed_ends;
    operands = operands_of_ragged(product);
  } else {
    BatchedGemmShape shape;
    const auto joined = operands_with(product, /*more_rows=*/true, shape);
    operands = joined ? *joined : operands_with(product, /*more_rows=*/false, shape).value();
    operation.shape = shape.groups == 1 ? Shape(shape.each) : Shape(shape);
  }
  const std::vector<const View*> views = views_of(product);
  for (size_t i = 0; i < views.size(); ++i) {
    operands[i].place = place_of(*views[i], graph);
    tensors.push_back(views[i]->tensor);
  }
  operation.a = operands[0];
  operation.b = operands[1];
  operation.d = operands.back();
  const op::Finish& finish = *finish_of(product);
  if (finish.third != op::Finish::Third::none)
    (role_of(product, 2) == Role::bias ? operation.bias : operation.c) = operands[2];
  operation.bias_is_shift = finish.third == op::Finish::Third::shift;
  for (size_t i = finish.first_side(); const op::Side side : finish.sides) {
    operation.sides.push_back(
        lower_side(side, operands[i], format_of(graph.tensor_of(*views[i])), finish));
    ++i;
  }

  const Tensor& a = graph.tensor_of(product.inputs[0]);
  const Tensor& b = graph.tensor_of(product.inputs[1]);
  const Tensor& d = graph.tensor_of(product.output);
  operation.dtype = format_of(a);
  if (format_of(b) != operation.dtype) operation.narrow_b = format_of(b);
  operation.output_dtype = format_of(d);
  operation.scale = static_cast<float>(finish.scale * a.scale * b.scale / d.scale);
  operation.relu = finish.relu;
  operation.zero = finish.zero.value_or(0);
  operation.ceiling = static_cast<float>(finish.ceiling / d.scale);
  return operation;
}

}  // namespace systole
