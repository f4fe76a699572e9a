#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "sw/ir/graph.h"

namespace systole::reference {

/// Reads a tensor's bytes from `offset` on, as the device holds them now.
using Look = std::function<void(TensorId, uint64_t offset, std::span<uint8_t> bytes)>;
/// Elements in the format of their tensor.
using Bits = std::vector<uint32_t>;

/// So many of a view's elements, from `first` on.
Bits look_at(const Graph& graph, const View& view, uint64_t first, uint64_t count,
             const Look& look);

}  // namespace systole::reference
