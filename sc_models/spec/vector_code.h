#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sc_models/spec/descriptors.h"

// A VectorProgram as the words that the vector unit holds.

namespace systole {

/// The commands that give the unit this program. Its strides must fit 32 bits.
std::vector<VectorCode> encode(const VectorProgram& program);

/// Any words are safe: a program that comes back has every field in range.
std::optional<VectorProgram> decode_vector_program(std::span<const uint32_t> words);

/// What a layer that runs `code` is called: after its dearest function.
VectorOp kind_of(std::span<const Instruction> code);

}  // namespace systole
