#include "tb/reference/attention_bounds.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "tb/reference/reference_blocks.h"
#include "tb/reference/reference_formats.h"

namespace systole::reference {
namespace {

// A power is taken against the largest score from the start of its segment to the end of its step.
constexpr uint64_t kKeysInAStep = 128;
constexpr uint64_t kKeysInASegment = 512;
constexpr double kMostIntegerPower = 511;

/// For a few operations in FP32, or for one elementary function.
constexpr double kFewRoundings = 8 * kFp32Rounding;
constexpr double kLeastFp32 = 0x1p-126;
constexpr double kWidestError = 0x1p-14;

Interval greater_of(Interval a, Interval b) {
  return {std::max(a.low, b.low), std::max(a.high, b.high)};
}

/// exp(score − top), where the top is known to be no less than the score.
Interval power_below(Interval score, Interval top) {
  const auto power = [](double x, double largest, double share) {
    return x == -HUGE_VAL ? 0 : std::exp(std::min(x - largest, 0.0) * share);
  };
  return Interval(power(score.low, top.high, 1 + kFewRoundings),
                  power(score.high, top.low, 1 - kFewRoundings))
      .widened(kFewRoundings);
}

/// As the MMA unit has it, bit for bit, of operands with these scales.
DotProduct dot_product_in_blocks(const MmaDatapath& datapath, double a_scale, double b_scale) {
  return [=](std::span<const double> a, std::span<const double> b) {
    const auto factors_of = [&](std::span<const double> numbers, double scale) {
      std::vector<Factor> factors(numbers.size());
      std::ranges::transform(numbers, factors.begin(), [&](double number) {
        return factor_of(datapath, static_cast<float>(number / scale));
      });
      return factors;
    };
    return a_scale * b_scale *
           sum_in_blocks(datapath, factors_of(a, a_scale), factors_of(b, b_scale), 0);
  };
}

class QueryBounds {
 public:
  QueryBounds(const Node& node, const Graph& graph, const std::optional<MmaDatapath>& datapath)
      : op_(std::get<op::Attention>(node.op)),
        format_(graph.tensor_of(node.inputs[0]).format.value()),
        datapath_(datapath) {
    const Format& format = info(format_);
    if (!format.is_float) unit_ = std::min(format.largest, kMostIntegerPower);
    if (format.is_float && format.bits == 8) unit_ = 256;
    const auto scale_of = [&](size_t input) { return graph.tensor_of(node.inputs[input]).scale; };
    for (size_t i = 0; i < scales_.size(); ++i) scales_[i] = scale_of(i);
    if (op_.has_key_scales) scales_[1] *= scale_of(op_.key_scales_input());
    if (op_.has_value_scales) scales_[2] *= scale_of(op_.value_scales_input());
    for (size_t i = 0; i < least_.size() && format.is_float; ++i)
      least_[i] = std::ldexp(scales_[i], least_exponent(format_));
    // The worst error of a narrow datapath would leave too many powers in doubt.
    error_of_scores_ = error_of_sum(node.inputs[0].shape.back());
    if (error_of_scores_ < kWidestError || !datapath || datapath->kept_bits == 0) return;
    dot_ = dot_product_in_blocks(*datapath, scales_[0], scales_[1]);
    error_of_scores_ = 0;
  }

  /// A LOAD multiplies in FP32, and rounds again to the operands' format.
  double as_loaded(size_t input, double element, double scale) const {
    const auto product = static_cast<float>(element * scale / scales_.at(input));
    return decode(format_, encode(format_, product)) * scales_.at(input);
  }

  void write(const AttendingHead& head, uint64_t row, std::span<Interval> results) const {
    std::ranges::fill(results, Interval::anything());
    const std::vector<Interval> scores = scores_of(head, row);
    const Interval sink = Interval(head.sink(row)).widened(kFewRoundings);
    Interval top = sink;
    for (const Interval score : scores) {
      if (!(score.high < HUGE_VAL)) return;
      top = greater_of(top, score);
    }
    if (!(top.high < HUGE_VAL)) return;
    write_means(head, weights_of(scores, top), power_below(sink, top), results);
    if (!op_.has_factors) return;
    const double factor = head.result_scale(row);
    for (Interval& result : results) {
      const bool is_known = !result.is_anything() && std::isfinite(factor);
      result = is_known ? Interval(result.low * factor, result.high * factor).widened(kFewRoundings)
                        : Interval::anything();
    }
  }

 private:
  /// The most by which the engine's sum of `terms` is off, as a share of their magnitudes.
  double error_of_sum(uint64_t terms) const {
    const auto count = static_cast<double>(terms);
    if (!datapath_ || datapath_->kept_bits == 0) return count * kFp32Rounding;
    const double length = datapath_->block_length;
    return std::ceil(count / length) *
           ((std::min(count, length) + 2) * std::ldexp(1, -static_cast<int>(datapath_->kept_bits)) +
            2 * std::ldexp(1, -static_cast<int>(datapath_->result_bits)));
  }

  std::vector<Interval> scores_of(const AttendingHead& head, uint64_t row) const {
    const std::vector<double> query = head.query(row);
    const double error = (error_of_scores_ + 2 * kFewRoundings) * std::abs(head.score_scale(row));
    std::vector<Interval> scores;
    for (const double score : head.scores(row, dot_)) {
      const std::span<const double> key = head.key(scores.size());
      double magnitudes = 0;
      for (size_t i = 0; i < query.size() && score != -HUGE_VAL; ++i)
        magnitudes += (std::abs(query[i]) + least_[0]) * (std::abs(key[i]) + least_[1]);
      scores.push_back(Interval(score).widened(kFewRoundings, error * magnitudes));
    }
    return scores;
  }

  /// Of each key, against the top of all.
  std::vector<Interval> weights_of(std::span<const Interval> scores, Interval top) const {
    const auto rounded = [&](double power) {
      return decode(format_, encode(format_, power * unit_)) / unit_;
    };
    std::vector<Interval> weights;
    Interval running;
    for (uint64_t first = 0; first < scores.size(); first += kKeysInAStep) {
      const auto step = scores.subspan(first, std::min(kKeysInAStep, scores.size() - first));
      if (first % kKeysInASegment == 0) running = Interval(-HUGE_VAL);
      for (const Interval score : step) running = greater_of(running, score);
      // Each later step and segment scales it again.
      const uint64_t scalings = (kKeysInASegment / kKeysInAStep) + scores.size() / kKeysInASegment;
      const Interval factor =
          power_below(running, top).widened(static_cast<double>(scalings) * kFewRoundings);
      for (const Interval score : step) {
        const Interval power = power_below(score, running);
        weights.emplace_back(rounded(power.low) * factor.low, rounded(power.high) * factor.high);
      }
    }
    return weights;
  }

  /// A weight that is off moves a mean by its value's distance from that mean.
  void write_means(const AttendingHead& head, std::span<const Interval> weights, Interval sink,
                   std::span<Interval> results) const {
    Interval total = sink;
    std::vector<double> means(results.size());
    for (size_t key = 0; key < weights.size(); ++key) {
      total = {total.low + weights[key].low, total.high + weights[key].high};
      const std::span<const double> value = head.value(key);
      for (size_t i = 0; i < means.size(); ++i) means[i] += weights[key].high * value[i];
    }
    for (double& mean : means) mean /= std::max(total.high, kLeastFp32);

    const uint64_t segments = 1 + weights.size() / kKeysInASegment;
    const double error = error_of_sum(std::min(kKeysInAStep, weights.size())) +
                         static_cast<double>(4 + segments) * kFewRoundings;
    const double least_power =
        info(format_).is_float ? std::ldexp(1, least_exponent(format_)) / unit_ : 0;
    std::vector<double> moves(results.size());
    for (size_t key = 0; key < weights.size(); ++key) {
      const auto [low, high] = weights[key];
      if (high == 0) continue;
      const std::span<const double> value = head.value(key);
      for (size_t i = 0; i < moves.size(); ++i) {
        moves[i] += (high - low) * std::abs(value[i] - means[i]) +
                    (error * (high + least_power) + kLeastFp32) * (std::abs(value[i]) + least_[2]);
      }
    }
    for (size_t i = 0; i < results.size(); ++i) {
      // The top's own weight is 1, whichever it is.
      const double move =
          (moves[i] + (sink.high - sink.low) * std::abs(means[i])) / std::max(total.low, 1 - error);
      if (std::isfinite(means[i] + move)) results[i] = Interval(means[i]).widened(0, move);
    }
  }

  const op::Attention& op_;
  DType format_;
  std::optional<MmaDatapath> datapath_;
  DotProduct dot_ = exact_dot_product;
  double error_of_scores_ = 0;
  double unit_ = 1;  ///< What a power of 1 is held as.
  /// For queries, keys and values: what an operand of 1 stands for, and how large the MMA unit
  /// takes a subnormal to be as it aligns it.
  std::array<double, 3> scales_{};
  std::array<double, 3> least_{};
};

}  // namespace

std::vector<Interval> attention_bounds(const Node& node, const Graph& graph,
                                       const InputReader& read,
                                       const std::optional<MmaDatapath>& datapath) {
  const QueryBounds bounds(node, graph, datapath);
  const uint64_t width = node.output.shape.back();
  std::vector<Interval> results(node.output.elements());
  const auto as_loaded = [&](size_t input, double element, double scale) {
    return bounds.as_loaded(input, element, scale);
  };
  for_each_query(node, read, as_loaded, [&](const AttendingHead& head, uint64_t row) {
    bounds.write(head, row, std::span(results).subspan(row * width, width));
  });
  return results;
}

}  // namespace systole::reference
