#include "tb/reference/sides.h"

namespace systole::reference {

std::vector<double> weights_of(const Node& node, const Term& term, const InputReader& read) {
  const op::Finish& finish = *finish_of(node);
  const Convolutions& one = term.one;
  std::vector<double> weights = read(1, term.weights, one.weights());
  const uint64_t cols = one.each.filters;
  const auto apply = [&](op::Side side, const auto& function) {
    const std::optional<size_t> input = finish.input_of(side);
    if (!input) return;
    const uint64_t count = (one.depth() + finish.group - 1) / finish.group * cols;
    const std::vector<double> others = read(*input, term.weights / one.weights() * count, count);
    for (uint64_t k = 0; k < one.depth(); ++k) {
      const double* row = &others[k / finish.group * cols];
      for (uint64_t j = 0; j < cols; ++j)
        weights[k * cols + j] = function(weights[k * cols + j], row[j]);
    }
  };
  apply(op::Side::group_zeros, std::minus());
  apply(op::Side::group_scales, std::multiplies());
  return weights;
}

std::vector<double> output_scales_of(const Node& node, op::Side side, const Term& term,
                                     const InputReader& read) {
  const std::optional<size_t> input = finish_of(node)->input_of(side);
  if (!input) return {};
  return read(*input, side == op::Side::col_scales ? term.third : term.output, term.one.outputs());
}

}  // namespace systole::reference
