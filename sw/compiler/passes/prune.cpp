#include "sw/compiler/passes/prune.h"

#include <fmt/core.h>

#include <array>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "sc_models/base/text.h"
#include "sc_models/numerics/sparsity.h"
#include "sw/compiler/passes/passes.h"
#include "sw/compiler/passes/uses.h"
#include "sw/ir/builder.h"

namespace systole {
namespace {

/// For matrices [..., rows, N].
Sizes with_rows(Sizes shape, uint64_t rows) {
  shape[shape.size() - 2] = rows;
  return shape;
}

uint64_t rows_in(const View& matrices) { return matrices.shape[matrices.rank() - 2]; }

class Pruner : GraphBuilder {
 public:
  explicit Pruner(Graph without_nodes) { graph = std::move(without_nodes); }
  Graph finish() && { return std::move(graph); }

  void add_node(Node node) {
    if (finish_of(node) != nullptr && node.label.is_sparse) make_sparse(node);
    graph.nodes.push_back(std::move(node));
  }

 private:
  struct Compressed {
    View kept, positions;
  };
  /// Something for each place in a four.
  using Four = std::array<View, sparse::kSpan>;

  void make_sparse(Node& node) {
    label = {.name = node.label.name + "/prune", .step = node.label.step};
    op::Finish& finish = *finish_of(node);
    View& b = node.inputs[1];
    const uint64_t depth = sum_length(node);
    if (std::holds_alternative<op::Convolution>(node.op))
      b = reshape(b, {1, 1, depth, b.shape.back()});

    // The steps of a generation, and any other readers, share what is made.
    const std::optional<size_t> zeros = finish.input_of(op::Side::group_zeros);
    const std::string key = describe(b) + (zeros ? describe(node.inputs[*zeros]) : "");
    if (!made_.contains(key)) {
      const View weights = without_repeats(b, 2);
      made_[key] = compress(
          weights, zeros ? less_zeros(weights, node.inputs[*zeros], finish.group) : weights);
    }
    const auto [kept, positions] = made_[key];
    const Sizes shape = b.shape;
    b = broadcast(kept, with_rows(shape, rows_in(kept)));
    add_side(node, op::Side::positions, broadcast(positions, with_rows(shape, rows_in(positions))));
    finish.group = kept_in_group(finish.group, node);
  }

  View less_zeros(const View& weights, const View& group_zeros, uint64_t group) {
    const View zeros = without_repeats(group_zeros, 2);
    const uint64_t cols = zeros.shape.back();
    const uint64_t all_groups = zeros.elements() / cols;
    const View spread = broadcast(reshape(zeros, {all_groups, 1, cols}), {all_groups, group, cols});
    const View rows = reshape(spread, with_rows(zeros.shape, rows_in(zeros) * group));
    return apply(Function::subtract, {weights, slice(rows, rows.rank() - 2, 0, rows_in(weights))});
  }

  /// As [fours, 4, N], with zeros to fill each matrix's last.
  View in_fours(View matrices) {
    const uint64_t missing = round_up(rows_in(matrices), sparse::kSpan) - rows_in(matrices);
    if (missing > 0) {
      const View zeros =
          broadcast(number(0, kind_of(matrices)), with_rows(matrices.shape, missing));
      matrices = concat({matrices, zeros}, matrices.rank() - 2);
    }
    const uint64_t cols = matrices.shape.back();
    const View fours =
        reshape(matrices, {matrices.elements() / cols / sparse::kSpan, sparse::kSpan, cols});
    return dimensions_of(fours) ? fours : copy(fours);
  }

  Four places_of(const View& fours) {
    return {slice(fours, 1, 0, 1), slice(fours, 1, 1, 1), slice(fours, 1, 2, 1),
            slice(fours, 1, 3, 1)};
  }

  /// Whether each place is among the two largest in size.
  Four choose(const View& fours) {
    const View sizes = apply(Function::absolute, {transpose(fours, {0, 2, 1})});
    const View ranks = apply_to_rows(Function::rank, 1, {sizes});
    return places_of(transpose(apply(Function::less, {ranks, number(sparse::kKept)}), {0, 2, 1}));
  }

  /// Of the places that are kept, what the first has; and likewise the second.
  View first_of(const Four& is_kept, const Four& each) {
    return apply(Function::select,
                 {is_kept[0], each[0], apply(Function::select, {is_kept[1], each[1], each[2]})});
  }
  View second_of(const Four& is_kept, const Four& each) {
    return apply(Function::select,
                 {is_kept[3], each[3], apply(Function::select, {is_kept[2], each[2], each[1]})});
  }

  /// `meant` is what the weights stand for, but for a factor.
  Compressed compress(const View& weights, const View& meant) {
    const View fours = in_fours(weights);
    const Four is_kept = choose(meant == weights ? fours : in_fours(meant));
    const Four values = places_of(fours);
    const View kept = concat({first_of(is_kept, values), second_of(is_kept, values)}, 1);
    graph.tensors[kept.tensor].name = graph.tensor_of(weights).name;
    graph.tensors[kept.tensor].format = graph.tensor_of(weights).format;
    graph.tensors[kept.tensor].scale = graph.tensor_of(weights).scale;

    // The second's place is the high half of an INT4, and so holds its sign.
    const auto whole = [&](int value) { return number(value, Kind::integer); };
    const View low = first_of(is_kept, {whole(0), whole(1), whole(2), whole(3)});
    const View high = second_of(is_kept, {whole(0), whole(4), whole(-8), whole(-4)});
    const View positions = apply(Function::add, {low, high});
    graph.tensors[positions.tensor].format = DType::int4;

    const uint64_t depth = rows_in(weights);
    return {reshape(kept, with_rows(weights.shape, sparse::kept_rows(depth))),
            reshape(positions, with_rows(weights.shape, sparse::position_rows(depth)))};
  }

  std::map<std::string, Compressed> made_;
};

}  // namespace

void mark_sparse(Graph& graph) {
  Schedule folded{.graph = graph};
  fold_constants(folded);
  for (Node& node : graph.nodes) {
    if (finish_of(node) != nullptr &&
        folded.graph.tensor_of(node.inputs[1]).origin == Origin::weights)
      node.label.is_sparse = true;
  }
}

uint64_t kept_in_group(uint64_t group, const Node& product) {
  if (group % sparse::kSpan == 0 || group >= sum_length(product)) return sparse::kept_rows(group);
  throw InputError(
      fmt::format("layer {} has a scale for every {} weights, and 2:4 sparsity needs a "
                  "--group that is a multiple of 4",
                  in_quotes(product.label.name), group));
}

void prune_weights(Schedule& schedule) {
  std::vector<Node> nodes = std::exchange(schedule.graph.nodes, {});
  Pruner pruner(std::move(schedule.graph));
  for (Node& node : nodes) pruner.add_node(std::move(node));
  schedule.graph = std::move(pruner).finish();
}

}  // namespace systole
