#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "sw/import/onnx/model.h"

// Keeps weights out of protobuf's hands, which would copy them.
namespace systole::onnx_reader {

/// A graph, its node and its attribute for each level, and the messages within the last.
inline constexpr int kMaxMessageDepth = 3 * kMaxNesting + 8;

[[noreturn]] void refuse_damage();

/// The model, where each tensor's `raw_data` says only where in `file` its values are. Those are
/// not touched. Throws InputError.
std::string lift_data(std::span<const uint8_t> file);

/// The bytes that such a `raw_data` stands for.
Stored lifted_data(const std::string& raw_data, const Stored& file);

}  // namespace systole::onnx_reader
