#pragma once

#include <cstdint>
#include <istream>
#include <string>
#include <vector>

// NumPy's .npy format, whatever the elements mean. Errors are InputErrors without the file's name.
namespace systole {

struct NpyLayout {
  /// NumPy's letter for the type: b, i, u, f, c or V. ml_dtypes saves BF16 as V2, E4M3 as V1 and
  /// E5M2 as f1.
  char kind;
  uint32_t element_bytes;
  std::vector<uint64_t> shape;
  bool big_endian = false;
  bool fortran_order = false;

  /// Of all elements. Saturates.
  uint64_t bytes() const;
};

/// Leaves `file` at the first element. Refuses all but numbers, and a file too short for them.
NpyLayout read_npy_layout(std::istream& file);
/// Those that follow the header, little-endian and in C order however they are stored.
std::vector<uint8_t> read_npy_elements(std::istream& file, const NpyLayout& layout);

/// What precedes the elements in a file, where they are little-endian and in C order.
std::string npy_header(const NpyLayout& layout);

}  // namespace systole
