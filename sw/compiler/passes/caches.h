#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sw/compiler/schedule.h"

// The KV caches of a graph, as rows that are written whole.

namespace systole {

/// State that attention reads as keys or values; or that the device fills for the keys and values
/// that are made of it, as in latent attention.
struct Cache {
  TensorId tensor = 0;
  DType operands = DType::fp16;  ///< Of its attention.
  double top = 0;                ///< The largest that those may be.
  /// Of a row: a head of one token, or less where readers take a part of that.
  uint64_t depth = 0;
  bool is_output = false;
  std::string obstacle;  ///< Why its rows cannot have scales of their own, if they cannot.
};

/// Of a graph that has its types.
std::vector<Cache> find_caches(const Schedule& schedule);

/// It is attention's keys or values.
bool is_attended(const Node& node, size_t input);

/// The rows in which a view has elements, as [rows, depth] in the order of their addresses. Nothing
/// unless within() can place it in those.
std::optional<View> rows_under(const View& view, uint64_t depth);

/// The same elements, where `rows` have become a dense tensor.
std::optional<View> within(const View& view, const View& rows, TensorId dense);

}  // namespace systole
