#pragma once

#include <optional>
#include <vector>

#include "sw/compiler/plan.h"

// Element-wise work that rides on a product.

namespace systole {

inline constexpr uint64_t kStripSlots = 3;

/// The product with `reader` as its tail, whose operand `own` is all of the product's output and is
/// needed nowhere else. Nothing unless descriptors reach the other tensors block by block.
std::optional<Operation> with_tail(Operation product, const VectorOperation& reader, size_t own);

/// A block goes through the tail in strips of so many rows.
uint64_t strip_rows(const Operation& operation, const Dims& block);
/// Of a slot for each operand of the tail, and last for its result.
std::vector<uint64_t> strip_bytes(const Operation& operation, const Dims& block);
/// Of all those slots; 0 without a tail.
uint64_t tail_bytes(const Operation& operation, const Dims& block);

}  // namespace systole
