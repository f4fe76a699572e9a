#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "sw/import/onnx/onnx.h"

// Writes ONNX models straight in protobuf's encoding, with the field numbers of onnx.proto.
namespace systole::test {

using Integers = std::vector<int64_t>;

inline std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}
inline std::string field(int number, int64_t value) { return varint(number << 3) + varint(value); }
inline std::string field(int number, const std::string& bytes) {
  return varint(number << 3 | 2) + varint(bytes.size()) + bytes;
}
inline std::string fields(int number, const auto& values) {
  std::string bytes;
  for (const auto& value : values) bytes += field(number, value);
  return bytes;
}

/// Split at spaces; "-" is an empty name.
inline std::vector<std::string> names(const std::string& text) {
  std::istringstream stream(text);
  std::vector<std::string> all;
  for (std::string name; stream >> name;) all.push_back(name == "-" ? "" : name);
  return all;
}

inline std::string ints(const std::string& name, const Integers& values) {
  return field(1, name) + fields(8, values);
}
inline std::string integer(const std::string& name, int64_t value) {
  return field(1, name) + field(3, value);
}
inline std::string real(const std::string& name, float value) {
  return field(1, name) + varint(2 << 3 | 5) +
         std::string(reinterpret_cast<const char*>(&value), 4);
}
inline std::string text(const std::string& name, const std::string& value) {
  return field(1, name) + field(4, value);
}
inline std::string reference(const std::string& name, const std::string& to) {
  return field(1, name) + field(21, to);
}

/// A file that lasts as long as this does.
struct ScratchFile {
  explicit ScratchFile(const std::string& bytes) { std::ofstream(path, std::ios::binary) << bytes; }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { std::filesystem::remove(path); }

  std::string path =
      std::filesystem::temp_directory_path() / fmt::format("systole-{}.onnx", getpid());
};

inline Workload read_model(const std::string& bytes, const ImportOptions& options = {}) {
  return read_onnx(ScratchFile(bytes).path, options);
}

class Net {
 public:
  static constexpr int64_t kFloat = 1, kUint8 = 2, kInt8 = 3, kInt32 = 6, kInt64 = 7, kBool = 9,
                           kHalf = 10, kDouble = 11, kBfloat = 16;

  explicit Net(int64_t opset = 17) : opset_(opset) {}

  /// `sizes` are numbers or symbols, such as "batch 3 8 8"; "-" has neither.
  Net& input(const std::string& name, const std::string& sizes, int64_t type = kFloat) {
    return add(11, declaration(name, sizes, type));
  }
  Net& value_info(const std::string& name, const std::string& sizes) {
    return add(13, declaration(name, sizes, kFloat));
  }
  Net& output(const std::string& name) { return add(12, field(1, name)); }

  /// Its values are in another file, which by default does not exist.
  Net& weights(const std::string& name, const Integers& dims, int64_t type = kFloat,
               const std::map<std::string, std::string>& place = {{"location", "absent.bin"}}) {
    std::string tensor = header(name, dims, type) + field(14, 1);
    for (const auto& [key, value] : place) tensor += field(13, field(1, key) + field(2, value));
    return add(5, tensor);
  }
  template <typename Element>
  Net& raw(const std::string& name, const Integers& dims, int64_t type,
           const std::vector<Element>& values) {
    const std::string bytes(reinterpret_cast<const char*>(values.data()),
                            sizeof(Element) * values.size());
    return add(5, header(name, dims, type) + field(9, bytes));
  }
  Net& list(const std::string& name, const Integers& values) {
    return add(5, header(name, {std::ssize(values)}, kInt64) + fields(7, values));
  }
  Net& index(const std::string& name, int64_t value) {
    return add(5, header(name, {}, kInt64) + field(7, value));
  }
  Net& reals(const std::string& name, const Integers& dims, const std::vector<float>& values) {
    return raw(name, dims, kFloat, values);
  }
  Net& real(const std::string& name, float value) { return reals(name, {}, {value}); }

  /// From a line such as "y = Add a b" or "y = com.microsoft:Gelu x". The node has no name.
  Net& op(const std::string& line, const std::vector<std::string>& attributes = {}) {
    const std::vector<std::string> words = names(line);
    const auto equals = std::ranges::find(words, "=");
    const std::string& type = equals[1];
    const size_t colon = type.find(':');
    nodes_.push_back(fields(1, std::vector(equals + 2, words.end())) +
                     fields(2, std::vector(words.begin(), equals)) +
                     field(4, type.substr(colon + 1)) + fields(5, attributes) +
                     field(7, colon == std::string::npos ? "" : type.substr(0, colon)));
    return *this;
  }
  Net& ops(const std::vector<std::string>& lines) {
    for (const std::string& line : lines) op(line);
    return *this;
  }

  /// Of the last node.
  Net& overload(const std::string& name) {
    nodes_.back() += field(8, name);
    return *this;
  }

  /// In the domain "local".
  Net& function(const std::string& name, const std::string& inputs, const std::string& outputs,
                const Net& body, const std::vector<std::string>& defaults = {},
                const std::string& overload = {}) {
    functions_ += field(25, field(1, name) + fields(4, names(inputs)) + fields(5, names(outputs)) +
                                fields(7, body.nodes_) + field(10, "local") + fields(11, defaults) +
                                field(13, overload));
    return *this;
  }

  std::string graph() const { return fields(1, nodes_) + rest_; }
  std::string as_attribute(const std::string& name) const {
    return field(1, name) + field(6, graph());
  }
  std::string bytes() const {
    return field(1, 10) + field(8, field(2, opset_)) + functions_ + field(7, graph());
  }
  Workload read(const ImportOptions& options = {}) const { return read_model(bytes(), options); }

  static std::string header(const std::string& name, const Integers& dims, int64_t type) {
    return fields(1, dims) + field(2, type) + field(8, name);
  }

 private:
  static std::string declaration(const std::string& name, const std::string& sizes, int64_t type) {
    std::string shape;
    for (const std::string& size : names(sizes)) {
      shape += field(1, std::isdigit(size[0]) != 0 ? field(1, std::stoll(size)) : field(2, size));
    }
    return field(1, name) + field(2, field(1, field(1, type) + field(2, shape)));
  }

  Net& add(int number, const std::string& message) {
    rest_ += field(number, message);
    return *this;
  }

  int64_t opset_;
  std::vector<std::string> nodes_;
  std::string rest_, functions_;
};

}  // namespace systole::test
