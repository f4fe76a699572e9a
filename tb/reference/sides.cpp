#include "tb/reference/sides.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <tuple>

namespace systole::reference {

namespace {

/// Of each column, the two weights of every four that two others beat become 0.
void prune(std::vector<double>& weights, uint64_t cols) {
  for (uint64_t top = 0; top < weights.size(); top += 4 * cols) {
    const uint64_t rows = std::min<uint64_t>(4, (weights.size() - top) / cols);
    for (uint64_t first = top; first < top + cols; ++first) {
      // NaN is the largest, and the earlier wins a tie.
      std::array<std::tuple<bool, double, uint64_t>, 4> order{};
      for (uint64_t i = 0; i < rows; ++i) {
        const double weight = weights[first + i * cols];
        order[i] = {!std::isnan(weight), std::isnan(weight) ? 0 : -std::abs(weight), i};
      }
      for (uint64_t i = 0; i < rows; ++i) {
        const auto beats = [&](const auto& other) { return other < order[i]; };
        if (std::ranges::count_if(std::span(order).first(rows), beats) >= 2)
          weights[first + i * cols] = 0;
      }
    }
  }
}

/// Each four rows of the result have two of `kept`, where one of `positions` says.
std::vector<double> put_in_place(const std::vector<double>& kept,
                                 const std::vector<double>& positions, uint64_t depth,
                                 uint64_t cols) {
  std::vector<double> weights(4 * positions.size());
  for (uint64_t i = 0; i < positions.size(); ++i) {
    const uint64_t four = i / cols;
    const uint64_t col = i % cols;
    const auto both = static_cast<uint64_t>(positions[i] + 16) % 16;
    weights[(4 * four + both % 4) * cols + col] = kept[2 * four * cols + col];
    weights[(4 * four + both / 4) * cols + col] = kept[(2 * four + 1) * cols + col];
  }
  weights.resize(depth * cols);
  return weights;
}

}  // namespace

std::vector<double> weights_of(const Node& node, const Term& term, const InputReader& read) {
  const op::Finish& finish = *finish_of(node);
  const uint64_t depth = term.one.depth();
  const uint64_t cols = term.one.each.filters;
  const auto matrix = [&](size_t input, uint64_t rows) {
    return read(input, term.weights / depth * rows, rows * cols);
  };
  const std::optional<size_t> positions = finish.input_of(op::Side::positions);
  const uint64_t rows = positions ? (depth + 3) / 4 * 2 : depth;
  std::vector<double> weights = matrix(1, rows);
  const auto apply = [&](op::Side side, const auto& function) {
    const std::optional<size_t> input = finish.input_of(side);
    if (!input) return;
    const std::vector<double> others = matrix(*input, (rows + finish.group - 1) / finish.group);
    for (uint64_t k = 0; k < rows; ++k) {
      const double* row = &others[k / finish.group * cols];
      for (uint64_t j = 0; j < cols; ++j)
        weights[k * cols + j] = function(weights[k * cols + j], row[j]);
    }
  };
  apply(op::Side::group_zeros, std::minus());
  apply(op::Side::group_scales, std::multiplies());
  if (positions) return put_in_place(weights, matrix(*positions, rows / 2), depth, cols);
  if (node.label.is_sparse) prune(weights, cols);
  return weights;
}

std::vector<double> output_scales_of(const Node& node, op::Side side, const Term& term,
                                     const InputReader& read) {
  const std::optional<size_t> input = finish_of(node)->input_of(side);
  if (!input) return {};
  return read(*input, side == op::Side::col_scales ? term.third : term.output, term.one.outputs());
}

}  // namespace systole::reference
