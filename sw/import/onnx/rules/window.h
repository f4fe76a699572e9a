#pragma once

#include <vector>

#include "sw/import/onnx/call.h"

// The sliding window that convolutions and pooling share.
namespace systole::onnx_reader {

/// One for each axis of `input` after the batch and the channels, from the node's strides,
/// dilations, pads and auto_pad. Throws InputError.
std::vector<ConvAxis> window_axes(const Call& call, const Sizes& input, const Sizes& filter);

}  // namespace systole::onnx_reader
