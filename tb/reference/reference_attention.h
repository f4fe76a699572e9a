#pragma once

#include <functional>
#include <span>
#include <vector>

#include "sw/ir/graph.h"

namespace systole::reference {

/// So many of the elements of a node's input, from `first` on. It is called from several threads.
using InputReader =
    std::function<std::vector<double>(size_t input, uint64_t first, uint64_t count)>;

using DotProduct = std::function<double(std::span<const double>, std::span<const double>)>;
double exact_dot_product(std::span<const double> a, std::span<const double> b);

/// What an element of the keys (input 1) or the values (2) stands for, given its group's scale.
using Scaling = std::function<double(size_t input, double element, double scale)>;

/// One matrix of keys and one of values, and the queries that attend to them. A `row` counts the
/// queries of all heads.
class AttendingHead {
 public:
  AttendingHead(const Node& node, const InputReader& read, const Scaling& scaling, uint64_t head);

  std::vector<double> query(uint64_t row) const { return read_(0, row * depth_, depth_); }
  std::span<const double> key(uint64_t index) const { return {&k_[index * depth_], depth_}; }
  std::span<const double> value(uint64_t index) const {
    return {&v_[index * value_depth_], value_depth_};
  }
  /// −∞ where a key is hidden. `dot` multiplies the query by a key.
  std::vector<double> scores(uint64_t row, const DotProduct& dot) const;
  /// −∞ if it has none.
  double sink(uint64_t row) const;
  /// What multiplies the products of the query and the keys, and what its result.
  double score_scale(uint64_t row) const;
  double result_scale(uint64_t row) const;

 private:
  const op::Attention& op_;
  const InputReader& read_;
  uint64_t queries_, keys_, depth_, value_depth_;
  std::vector<double> k_, v_;
};

/// Calls `visit` for each row of an attention node's output, from several threads.
void for_each_query(const Node& node, const InputReader& read, const Scaling& scaling,
                    const std::function<void(const AttendingHead&, uint64_t row)>& visit);

/// What an attention node gives, by its definition.
std::vector<double> attend(const Node& node, const InputReader& read);

}  // namespace systole::reference
