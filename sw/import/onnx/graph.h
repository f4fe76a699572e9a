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

#include "sc_models/numerics/dtype.h"

// What the reader needs of an ONNX model, free of protobuf and of the values of large tensors.
namespace systole::onnx_reader {

inline constexpr size_t kMaxRank = 16;
inline constexpr int64_t kMaxElements = int64_t{1} << 48;
/// Both in the file and once its functions are expanded.
inline constexpr size_t kMaxNodes = 250'000;
/// Of function calls and branches.
inline constexpr size_t kMaxNesting = 32;
/// A larger constant keeps its shape and loses its values.
inline constexpr int64_t kMaxFoldedElements = 1024;

using Dims = std::vector<int64_t>;
/// Doubles hold every size exactly, and arithmetic on them cannot wrap around.
using Numbers = std::vector<double>;

/// The product of sizes. Throws InputError for a negative one, or past kMaxElements.
int64_t count(std::span<const int64_t> dims);
inline int64_t times(int64_t a, int64_t b) { return count(Dims{a, b}); }
/// Rounds towards zero and stops at ±2^53, so that a few results can be added safely.
int64_t to_integer(double number);
/// Throws InputError: "there are more `things` than the limit".
void check_count(size_t count, size_t limit, std::string_view things);
void check_rank(size_t rank);
/// For example "[1, 3, 224, 224]".
std::string shape_text(const Dims& dims);

/// Whether a code of ONNX's TensorProto.DataType is that of an integer or of `bool`.
bool is_integer_type(int64_t code);
/// What a product of such elements runs in. Nothing for wide integers and the like.
std::optional<DType> dtype_of(int64_t code);

struct Tensor {
  Dims dims;
  bool integer = false;
  std::shared_ptr<const Numbers> numbers;  ///< Null, or one for each element.
  std::optional<DType> dtype;
  std::optional<DType> quantised;  ///< Its type before a `DequantizeLinear` gave it `dtype`.

  int64_t elements() const { return count(dims); }
  size_t rank() const { return dims.size(); }
};

struct Graph;

struct Attribute {
  Numbers numbers;
  std::string text;
  std::optional<Tensor> tensor;  ///< Numbers are here as well, as `Constant` gives them.
  std::shared_ptr<const Graph> graph;
  std::string reference;  ///< In a function: the caller's attribute that this one stands for.
};

struct Node {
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
    int64_t fixed = 0;
    std::string symbol;  ///< Empty if fixed. A size without a name is called "TENSOR.AXIS".
  };

  std::string name;
  bool integer = false;
  std::optional<DType> dtype;
  std::optional<std::vector<Size>> sizes;
};

/// The main graph, a branch of an `If`, or the body of a function.
struct Graph {
  std::vector<Node> nodes;  ///< Each after those that it reads.
  std::vector<Declaration> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Declaration> declared;  ///< Outputs and intermediate tensors.
  std::map<std::string, Tensor> initializers;
  std::map<std::string, Attribute> defaults;  ///< Of a function's attributes.
};

struct Model {
  int64_t opset = 0;
  Graph graph;
  std::map<std::array<std::string, 3>, Graph> functions;  ///< By domain, name and overload.
  std::set<std::string> data_files;  ///< Of external weights, from the model's folder.
};

/// Moves nodes only as far as their inputs need. Throws InputError for a cycle, or for a tensor
/// that is written twice.
void sort_nodes(std::vector<Node>& nodes);

/// For example "node 'conv1' (Conv)".
std::string node_label(const Node& node);

}  // namespace systole::onnx_reader
