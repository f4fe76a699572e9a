#pragma once

#include <vector>

#include "sw/import/hugging_face/config.h"

namespace systole::hugging_face {

/// Rotary positions turn pair i of a head, elements i and i + frequencies.size(), by the position
/// times frequencies[i]. The last of an odd number stays as it is.
struct Rotary {
  std::vector<double> frequencies;
  double scale = 1;  ///< Of what is turned.
};

/// With the scaling that the file gives a sequence of `length`, where `positions` is its
/// max_position_embeddings. Throws InputError, naming the key.
Rotary read_rotary(const Config& config, uint64_t head_width, uint64_t positions, uint64_t length);

}  // namespace systole::hugging_face
