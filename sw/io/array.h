#pragma once

#include <string>
#include <vector>

#include "sc_models/numerics/encoding.h"

namespace systole {

/// A dense row-major tensor from a file.
struct Array {
  std::vector<uint64_t> shape;
  Stored values;
};

/// A whole file, mapped and not yet read. Throws InputError, without the file's name.
Stored map_file(const std::string& path, Encoding encoding = Encoding::uint8);

/// A NumPy .npy file of any real type and order; booleans come as `uint8`. Throws InputError,
/// naming the file.
Array read_array(const std::string& path);

/// What precedes the elements in a .npy file. Floats that NumPy lacks go as ml_dtypes has them.
std::string npy_header(Encoding encoding, const std::vector<uint64_t>& shape);

}  // namespace systole
