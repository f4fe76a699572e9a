#pragma once

#include <functional>
#include <map>
#include <span>

#include "sw/import/onnx/model.h"
#include "sw/ir/graph.h"

// Works out small constants while the graph is made, as sizes depend on them. Integers are exact to
// 64 bits, and reals round to FP32 as they do in the program that exported the model.
namespace systole::onnx_reader {

inline constexpr uint64_t kMaxFoldedElements = 1024;

/// Where in its tensor one of a view's elements is.
uint64_t place_in(const View& view, uint64_t element);
Numbers read_numbers(const Values& values, const View& view);
Stored store_numbers(const Numbers& numbers, Kind kind);

/// Its work is of a kind that sizes need, and all its views are small.
bool can_fold(const Node& node, const Graph& graph);

/// What the nodes write, by tensor. `values_of` gives the other tensors that they read. Throws
/// InputError for an index outside its table.
std::map<TensorId, Stored> fold(std::span<const Node* const> nodes, const Graph& graph,
                                const std::function<const Values&(TensorId)>& values_of);

}  // namespace systole::onnx_reader
