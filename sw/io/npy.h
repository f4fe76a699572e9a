#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sc_models/numerics/dtype.h"

namespace systole {

/// Reads a NumPy .npy file as a dense row-major matrix of little-endian `dtype` elements.
///
/// Any order, byte order and real number type will do, and a 1-D array serves for one row or one
/// column. An array of `dtype` itself keeps its bits, and so does an unsigned one as wide as a
/// float `dtype`. Other values must fit an integer `dtype` exactly, and are rounded once to nearest
/// even for a float one, which they must not overflow. Throws InputError, naming the file, what it
/// holds and what is wanted. INT4 comes back packed. `unrounded` gets the file's own values, unless
/// it keeps its bits.
std::vector<uint8_t> read_npy(const std::string& path, DType dtype, uint64_t rows, uint64_t cols,
                              std::vector<double>* unrounded = nullptr);

/// What precedes the elements in a .npy file. Floats that NumPy lacks are marked as unsigned.
std::string npy_header(DType dtype, uint64_t rows, uint64_t cols);

}  // namespace systole
