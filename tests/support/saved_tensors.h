#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

// Files of tensors, written without the code that reads them.
namespace systole::test {

struct FloatTensor {
  std::vector<uint64_t> shape;
  std::vector<float> values;
};

template <typename Number>
std::string raw_bytes(const std::vector<Number>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Number)};
}

inline std::string safetensors_file(const std::string& header, const std::string& data) {
  return raw_bytes(std::vector<uint64_t>{header.size()}) + header + data;
}

inline std::string safetensors_file(const std::map<std::string, FloatTensor>& tensors) {
  std::string header = R"({"__metadata__":{"format":"pt"})";
  std::string data;
  for (const auto& [name, tensor] : tensors) {
    const size_t start = data.size();
    data += raw_bytes(tensor.values);
    header += fmt::format(R"(,"{}":{{"dtype":"F32","shape":[{}],"data_offsets":[{},{}]}})", name,
                          fmt::join(tensor.shape, ","), start, data.size());
  }
  return safetensors_file(header + "}", data);
}

/// `shape` is the inside of a Python tuple.
inline std::string npy_with(std::string_view type, std::string_view shape, const std::string& data,
                            bool is_fortran = false) {
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({})}}\n",
                                         type, is_fortran ? "True" : "False", shape);
  return std::string("\x93NUMPY\x01\0", 8) + static_cast<char>(header.size()) + '\0' + header +
         data;
}

}  // namespace systole::test
