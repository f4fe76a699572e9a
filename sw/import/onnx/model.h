#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sc_models/numerics/encoding.h"
#include "sw/ir/view.h"

// What the reader needs of an ONNX model, free of protobuf.
namespace systole::onnx_reader {

inline constexpr size_t kMaxRank = 16;
inline constexpr uint64_t kMaxElements = uint64_t{1} << 48;
/// Both in the file and once its functions are expanded.
inline constexpr size_t kMaxNodes = 250'000;
/// Of function calls and branches.
inline constexpr size_t kMaxNesting = 32;

/// Holds every int64 and every double exactly, and arithmetic on it cannot wrap around.
using Number = long double;
using Numbers = std::vector<Number>;
using Integers = std::vector<int64_t>;

/// Rounds towards zero and stops at ±2^60, so that a few results can be added safely.
int64_t to_integer(Number number);
/// For example "[1, 3, 224, 224]".
std::string shape_text(const Sizes& shape);

// These throw InputError.

void require(bool condition, std::string_view cause);
/// "there are more `things` than the limit".
void check_count(uint64_t count, uint64_t limit, std::string_view things);
void check_rank(size_t rank);
/// Also leaves out zeros, so that any part of a shape that passes is safe to multiply.
void check_shape(const Sizes& shape);
uint64_t to_size(int64_t size);
Sizes to_sizes(std::span<const int64_t> sizes);
/// An axis counts from the end if it is negative.
size_t axis_index(int64_t axis, size_t rank);

/// An initializer, or the value of an attribute.
struct FileTensor {
  struct External {
    std::string file;  ///< From the model's folder, and inside it.
    uint64_t offset = 0;
    std::optional<uint64_t> length;
  };

  std::string name;
  Sizes shape;
  int64_t type = 0;
  /// With none of these three, the file leaves out the values.
  std::optional<Stored> bytes;
  std::optional<External> external;
  std::vector<FileTensor> sparse;  ///< The values that are not zero, and their indices.
};

struct FileGraph;

struct Attribute {
  Numbers numbers;
  std::vector<std::string> texts;
  std::optional<FileTensor> tensor;  ///< Numbers are here as well, as `Constant` gives them.
  std::shared_ptr<const FileGraph> graph;
  std::string reference;  ///< In a function: the caller's attribute that this one stands for.
};

struct FileNode {
  std::string name;  ///< Valid UTF-8, as are `op` and `domain`.
  std::string op;
  std::string domain;                        ///< Empty for ONNX's own.
  std::string overload;                      ///< Tells functions of one name apart.
  std::vector<std::string> inputs, outputs;  ///< An empty name leaves one out.
  std::map<std::string, Attribute> attributes;
};

/// What the file says of a tensor that it does not hold.
struct Declaration {
  struct Size {
    uint64_t fixed = 0;
    std::string symbol;  ///< Empty if fixed. A size without a name is called "TENSOR.AXIS".
  };

  std::string name;
  int64_t type = 0;  ///< 0 if it is not said.
  std::optional<std::vector<Size>> sizes;
};

/// The main graph, a branch of an `If`, or the body of a function.
struct FileGraph {
  std::vector<FileNode> nodes;  ///< Each after those that it reads.
  std::vector<Declaration> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Declaration> declared;  ///< Outputs and intermediate tensors.
  std::map<std::string, FileTensor> initializers;
  std::map<std::string, Attribute> defaults;  ///< Of a function's attributes.
};

struct Model {
  std::string folder;
  int64_t opset = 0;
  FileGraph graph;
  std::map<std::array<std::string, 3>, FileGraph> functions;  ///< By domain, name and overload.
  std::set<std::string> data_files;                           ///< Those of external tensors.
};

/// Moves nodes only as far as their inputs need. Throws InputError for a cycle, or for a tensor
/// that is written twice.
void sort_nodes(std::vector<FileNode>& nodes);

/// For example "node 'conv1' (Conv)".
std::string node_label(const FileNode& node);

}  // namespace systole::onnx_reader
