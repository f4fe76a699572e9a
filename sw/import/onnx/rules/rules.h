#pragma once

#include "sw/import/onnx/call.h"

// The operators, in a table for each family.
namespace systole::onnx_reader {

Rules shape_rules();
Rules copy_rules();
Rules index_rules();
Rules resize_rules();
Rules grid_rules();
Rules arithmetic_rules();
Rules activation_rules();
Rules reduction_rules();
Rules normalisation_rules();
Rules pooling_rules();
Rules product_rules();
Rules einsum_rules();
Rules convolution_rules();
Rules attention_rules();
Rules recurrent_rules();
/// Most are one of `plain` between conversions.
Rules quantised_rules(const Rules& plain);

}  // namespace systole::onnx_reader
