#pragma once

#include <cstddef>
#include <vector>

#include "sc_models/spec/footprint.h"
#include "sw/compiler/operation.h"

namespace systole {

/// A tensor of an operation, to be looked at or moved onto the chip.
struct TensorRef {
  uint64_t* address;
  uint64_t bytes;
  bool* on_chip;  ///< Null if it must lie in the memory.

  Extent extent() const { return {*address, bytes}; }
};

std::vector<TensorRef> operands_of(AnyOperation& operation);
TensorRef output_of(AnyOperation& operation);

/// Who reads an operation's output before it is overwritten.
struct Readers {
  struct Use {
    size_t operation, operand;
  };
  std::vector<Use> uses;  ///< In the order of the operations.
  /// False if one of them reads past its ends, or needs it in the memory.
  bool can_move = true;
};

/// For each of a list of operations, all of whose tensors lie in the memory.
std::vector<Readers> find_readers(std::vector<AnyOperation> operations);

}  // namespace systole
