#pragma once

#include "sw/import/onnx/call.h"

// What the attention operators share.
namespace systole::onnx_reader {

/// Each is batch × heads × positions × depth.
struct Heads {
  Value queries, keys, values;
};

/// From batch × positions × width, unless it has rank 4 already.
Value as_heads(const Value& x, uint64_t heads);
/// Back again.
Value side_by_side(const Value& heads);

/// Each broadcasts to batch × heads × queries × keys.
struct Masks {
  std::optional<Value> added;       ///< To the scores.
  std::optional<Value> is_seen;     ///< Where it is not 0.
  std::optional<Value> first, end;  ///< Of the keys that a query sees.
};

struct Attended {
  Value scores, capped, masked, weights, context;
};

/// Takes the attributes `scale` and `softcap`. Queries that share their keys share a product.
Attended attend(const Call& call, const Heads& heads, const Masks& masks);

/// Turns pairs of the first elements of each head. The angles' cosines and sines are batch ×
/// positions × pairs.
Value rotated(const Value& heads, const Value& cosines, const Value& sines, bool is_interleaved);

}  // namespace systole::onnx_reader
