#pragma once

#include <functional>
#include <string_view>

#include "sw/import/onnx/graph.h"
#include "sw/import/workload.h"

// A model with every size known: one step for each piece of work, before any are fused.
namespace systole::onnx_reader {

struct Padding;

/// A tensor and where it lies. Constants count as weights.
struct Value : Tensor {
  /// Where a product's output channels lie among the elements; all zeros if unknown.
  struct Channels {
    int64_t count = 0, stride = 0;
  };

  /// `layer` is the index of a step, or else numbers an input of the graph or a constant.
  Source source{Source::Kind::weights};
  Channels channels;
  std::shared_ptr<const Padding> padding;  ///< Set if this is another tensor with zeros around it.

  bool is_constant() const { return source.kind == Source::Kind::weights; }
  /// The size of an axis, which counts from the end if negative. Throws InputError.
  int64_t size(int64_t axis) const;
  /// The same elements in the same order. Throws InputError if their number differs.
  Value reshaped(Dims to) const;
  /// Some of the elements, or the same in another order, without their values.
  Value part(Dims to, int64_t first_element = 0) const;
  /// The known value at an index of any tensor that this one broadcasts to.
  double at(const Dims& index) const;
  /// With the values that `element` gives for each index, unless there are too many.
  Value filled(const std::function<double(const Dims&)>& element) const;
};

struct Padding {
  Value inner;
  Dims pads;  ///< Before each axis, then after each.
};

/// How a step for the vector unit can become part of another. All but `apart` work on single
/// elements; the last four also fit the store of a product.
enum class Role : uint8_t { apart, chain, scale, bias, relu, convert };

struct Step {
  size_t node = 0;
  Layer layer;  ///< Its sources are those of Value.
  Role role = Role::apart;
  bool bypassed = false;  ///< A reader has taken over its work, so it may have none left.
};

struct TracedNode {
  std::string op;
  bool is_work = false;  ///< Otherwise it is a view, or folds into a constant.
};

/// Weights of which only some rows are read.
struct Table {
  size_t step = 0;  ///< The first after a look-up in it.
  int64_t unread_elements = 0;
};

struct Program {
  std::vector<TracedNode> nodes;
  std::vector<Step> steps;
  std::map<size_t, Table> tables;  ///< By the number in their source.
  std::map<DType, uint64_t> macs;  ///< By the type of the operands.
};

/// A batch that replaces one that the file has fixed.
struct Rebatch {
  int64_t from = 1, to = 1;
};

/// Throws InputError unless -rank <= axis < rank.
size_t axis_index(int64_t axis, size_t rank);
/// Throws InputError for shapes that do not broadcast.
Dims broadcast(const Dims& a, const Dims& b);
/// Throws InputError with `cause` unless the condition holds.
void require(bool condition, std::string_view cause);

using Attributes = std::map<std::string, const Attribute*, std::less<>>;

/// One node at work: what its operator's rule reads, and where the rule puts its steps.
/// Whatever is absent or malformed throws InputError.
struct Call {
  const Node& node;
  std::string name;
  Attributes attributes;
  std::vector<std::optional<Value>> inputs;
  int64_t opset = 0;
  std::optional<Rebatch> rebatch;
  Program& program;                   ///< Its last node is this one.
  std::map<size_t, Value> outputs{};  ///< A rule returns the first, and puts the others here.

  bool has(size_t input) const { return input < inputs.size() && inputs[input].has_value(); }
  bool wants(size_t output) const;
  const Value& in(size_t input) const;
  /// Those that are present, from `first` on.
  std::vector<Value> all_inputs(size_t first = 0) const;
  const Numbers& numbers(size_t input) const;
  Dims integers(size_t input) const;
  double scalar(size_t input) const;

  const Attribute* attribute(std::string_view key) const;
  int64_t integer(std::string_view key, int64_t fallback) const;
  /// An attribute that must be there, and be at least 1.
  int64_t positive(std::string_view key) const;
  std::string text(std::string_view key, std::string_view fallback = {}) const;
  Dims list(std::string_view key, Dims fallback = {}) const;
  /// An attribute in older opsets, and an input in newer ones. Empty if it is neither.
  Dims list_or_input(std::string_view key, size_t input) const;

  /// That many elements of a table, or all that it has. The rest still take room.
  Value rows_of(const Value& table, int64_t elements);

  struct VectorWork {
    VectorOp op = VectorOp::copy;
    Role role = Role::apart;
    int64_t steps = 1;
    int64_t cols = 0;        ///< 0 stands for the last axis.
    std::string_view label;  ///< Tells the rows of one node apart.
  };
  /// Adds a step, unless the result is empty or constant.
  Value vector(const VectorWork& work, Dims dims, const std::vector<Value>& operands);

  struct ProductWork {
    Shape shape;
    Value::Channels channels;
    bool bias = false;
    std::string_view label;
  };
  /// Adds a step, unless there are no MACs.
  Value product(const ProductWork& work, Dims dims, const Value& a, const Value& b);
};

/// Gives the shape of a node's outputs, their values where they fold, and its steps.
using Rule = std::function<Value(Call&)>;
/// By operator. Those of Microsoft's domain that differ from ONNX's own start with "ms.".
using Rules = std::map<std::string_view, Rule>;

Rules layout_rules();
Rules vector_rules();
Rules product_rules();
Rules convolution_rules();
Rules sequence_rules();

/// `rule` on the inputs at these positions: a quantised operator without its scales and zeros.
Rule on_inputs(std::vector<size_t> positions, Rule rule);

/// Copies the parts into one tensor, unless one of them is all of it.
Value joined(Call& call, Dims dims, std::vector<Value> parts, std::string_view label = {});

}  // namespace systole::onnx_reader
