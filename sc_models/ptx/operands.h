#pragma once

#include <span>

#include "sc_models/ptx/scopes.h"

namespace systole::ptx {

/// What an instruction's operands are read with.
struct OperandContext {
  Storage& storage;
  Scopes& scopes;
  Operand carry;
  bool in_kernel;  ///< And not in a function that it calls.
};

/// Reads operands up to the semicolon, and gives the instruction the first of `rows` that they fit.
void read_operands(Tokens& tokens, std::span<const Row* const> rows, const OperandContext& context,
                   Instruction& instruction);

}  // namespace systole::ptx
