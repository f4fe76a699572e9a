#include "tb/reference/reference_attention.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tb/reference/windows.h"

namespace systole::reference {
namespace {

bool sees(const Visibility& visibility, uint64_t query, uint64_t key) {
  const double behind = static_cast<double>(visibility.first_query) + static_cast<double>(query) -
                        static_cast<double>(key);
  if (visibility.causal && behind < 0) return false;
  return visibility.window == 0 || std::abs(behind) < static_cast<double>(visibility.window);
}

/// `result` starts as zeros.
void add_values(const AttendingHead& head, uint64_t row, std::span<double> result) {
  const std::vector<double> scores = head.scores(row, exact_dot_product);
  const double sink = head.sink(row);
  double top = sink;
  for (const double score : scores) top = std::isnan(score) ? score : std::max(top, score);
  if (top == -HUGE_VAL) return;
  double total = std::exp(sink - top);
  for (const double score : scores) total += std::exp(score - top);
  const double scale = head.result_scale(row);
  for (uint64_t key = 0; key < scores.size(); ++key) {
    if (scores[key] == -HUGE_VAL) continue;
    const double share = std::exp(scores[key] - top) / total * scale;
    const std::span<const double> value = head.value(key);
    for (uint64_t i = 0; i < result.size(); ++i) result[i] += share * value[i];
  }
}

}  // namespace

double exact_dot_product(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

AttendingHead::AttendingHead(const Node& node, const InputReader& read, const Scaling& scaling,
                             uint64_t head)
    : op_(std::get<op::Attention>(node.op)),
      read_(read),
      queries_(node.output.shape[node.output.rank() - 2]),
      keys_(node.inputs[1].shape[node.output.rank() - 2]),
      depth_(node.inputs[0].shape.back()),
      value_depth_(node.output.shape.back()),
      k_(read(1, head * keys_ * depth_, keys_ * depth_)),
      v_(read(2, head * keys_ * value_depth_, keys_ * value_depth_)) {
  const auto apply_scales = [&](size_t input, size_t scales_input, std::vector<double>& elements) {
    const uint64_t groups = node.inputs[scales_input].shape[node.output.rank() - 2];
    const uint64_t group = elements.size() / keys_ / groups;
    const std::vector<double> scales = read(scales_input, head * groups * keys_, groups * keys_);
    for (uint64_t i = 0; i < elements.size(); ++i)
      elements[i] =
          scaling(input, elements[i], scales[i / group % groups * keys_ + i / group / groups]);
  };
  if (op_.has_key_scales) apply_scales(1, op_.key_scales_input(), k_);
  if (op_.has_value_scales) apply_scales(2, op_.value_scales_input(), v_);
}

std::vector<double> AttendingHead::scores(uint64_t row, const DotProduct& dot) const {
  const auto for_each_key = [&](bool is_given, size_t input, double otherwise) {
    return is_given ? read_(input, row * keys_, keys_) : std::vector(keys_, otherwise);
  };
  const std::vector<double> q = query(row);
  const std::vector<double> keep = for_each_key(op_.has_keep, op::Attention::keep_input(), 1);
  const std::vector<double> bias = for_each_key(op_.has_bias, op_.bias_input(), 0);
  const double scale = score_scale(row);
  std::vector<double> all(keys_, -HUGE_VAL);
  for (uint64_t i = 0; i < keys_; ++i) {
    if (keep[i] == 0 || !sees(op_.visibility, row % queries_, i)) continue;
    const double x = scale * dot(q, key(i));
    all[i] = (op_.cap == 0 ? x : op_.cap * std::tanh(x / op_.cap)) + bias[i];
  }
  return all;
}

double AttendingHead::sink(uint64_t row) const {
  return op_.has_sinks ? read_(op_.sinks_input(), row, 1)[0] : -HUGE_VAL;
}

double AttendingHead::score_scale(uint64_t row) const {
  return op_.scale * (op_.has_factors ? read_(op_.score_factors_input(), row, 1)[0] : 1);
}

double AttendingHead::result_scale(uint64_t row) const {
  return op_.has_factors ? read_(op_.result_factors_input(), row, 1)[0] : 1;
}

void for_each_query(const Node& node, const InputReader& read, const Scaling& scaling,
                    const std::function<void(const AttendingHead&, uint64_t row)>& visit) {
  const uint64_t queries = node.output.shape[node.output.rank() - 2];
  const uint64_t heads = node.output.elements() / (queries * node.output.shape.back());
  const unsigned threads = threads_for(queries * (node.inputs[1].elements() / heads));
  for (uint64_t index = 0; index < heads; ++index) {
    const AttendingHead head(node, read, scaling, index);
    in_parallel(queries, threads, [&](uint64_t query) { visit(head, index * queries + query); });
  }
}

std::vector<double> attend(const Node& node, const InputReader& read) {
  const uint64_t width = node.output.shape.back();
  std::vector<double> results(node.output.elements());
  const auto exactly = [](size_t /*input*/, double element, double scale) {
    return element * scale;
  };
  for_each_query(node, read, exactly, [&](const AttendingHead& head, uint64_t row) {
    add_values(head, row, std::span(results).subspan(row * width, width));
  });
  return results;
}

}  // namespace systole::reference
