#pragma once

#include <string>

#include "sw/compiler/schedule.h"
#include "sw/ir/builder.h"

namespace systole {

/// Numbers as `elements` times `scales`.
struct Scaled {
  View elements, scales;
};

/// With `last` in the place of its last `count` sizes.
Sizes with_last(Sizes shape, size_t count, const Sizes& last);

/// Writes the nodes that take scales out of a tensor. They are exact in real arithmetic: all
/// rounding is that of the formats which their outputs get. What reads only constants goes to the
/// host, and the rest follows the nodes that were added so far.
class Quantiser : public GraphBuilder {
 public:
  /// It has the schedule's graph, without its nodes, until finish().
  explicit Quantiser(Schedule& schedule);
  void finish();

  /// For the nodes to come, which are rows of their own beside this one's.
  void serve(const Label& reader, std::string suffix = "");

  /// Divides each row, the last `row_rank` dimensions, by its largest size, or by the power of two
  /// at or below that. The scales keep those dimensions, as 1. A row of zeros has a tiny scale.
  Scaled by_rows(const View& x, size_t row_rank, bool in_binades = false);

  /// Of the host's rows [..., K], with scales [..., groups]: so that the elements of each `group`
  /// fill `format`, once they are divided by `unit`. MXFP4's scales are those of the OCP
  /// specification, times the power of two 1 / `unit`.
  Scaled by_groups(const View& x, uint64_t group, DType format, double unit);

  /// In the place of apply(), for constants.
  View on_host(Function function, const std::vector<View>& inputs);

  View with_last_two_swapped(const View& view);

 private:
  View largest_size(const View& x, size_t row_rank);
  /// Gives the host the nodes from `first` on, if `source` is a constant.
  void place_nodes(size_t first, const View& source);

  Schedule& schedule_;
  std::string name_;
};

}  // namespace systole
