#pragma once

#include <limits>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sc_models/numerics/functions.h"
#include "sw/ir/shapes.h"
#include "sw/ir/tiling.h"
#include "sw/ir/values.h"
#include "sw/ir/view.h"

// What a network computes. Importers make it, the compiler rewrites it, the interpreter runs it.

namespace systole {

enum class Origin : uint8_t {
  input,
  weights,   ///< Learned, so seeded ones can stand in.
  constant,  ///< Part of the network's structure: a mask, a table of angles, a number.
  state,     ///< Stays in device memory from one run to the next, as a KV cache does.
  node,
};

enum class Kind : uint8_t { real, integer, boolean };

struct Tensor {
  std::string name;
  Sizes shape;
  Kind kind = Kind::real;
  Origin origin = Origin::node;
  Values values;  ///< Before any node has written to it. State need have none.
  /// How it lies on the device, where an element stands for its own value times `scale`. The
  /// compiler chooses both, unless the format is given.
  std::optional<DType> format;
  float scale = 1;
  /// A constant that lies with the weights. A run may lack its values, so no choice depends on
  /// them.
  bool is_external = false;

  uint64_t elements() const { return elements_in(shape); }
};

namespace op {

/// An input that only a quantised or sparse product has.
enum class Side : uint8_t {
  /// With the output's shape: the same in every row, and the same in every column.
  col_scales,
  row_scales,
  /// With B's shape, but a row for each `group` of its rows along K, of which the last may be
  /// short; a convolution's are [1, 1, groups of K, F]. B stands for (B − zero) · scale, which the
  /// device rounds to A's format.
  group_scales,
  group_zeros,
  /// B has only the two of every four along K that pruning keeps, and this has their positions,
  /// with B's shape but half its rows (see sparsity.h). A convolution's two are [1, 1, rows, F].
  positions,
};

/// What becomes of finished sums: (sum + bias) · scale · column's scale · row's scale + shift, then
/// at least 0 with `relu`, and at most `ceiling`.
struct Finish {
  /// What a third input is, which has the output's shape. A bias and a shift are constant and the
  /// same in every row. An addend is what the sums start from.
  enum class Third : uint8_t { none, bias, addend, shift };
  Third third = Third::none;
  double scale = 1;
  bool relu = false;
  double ceiling = std::numeric_limits<double>::infinity();
  std::vector<Side> sides;  ///< The inputs that follow B and any third.
  uint64_t group = 0;
  /// With this the result is quantised: rounded to even, raised by it, and held to INT8's range.
  std::optional<int8_t> zero;

  size_t first_side() const { return third == Third::none ? 2 : 3; }
  /// Its place among the node's inputs.
  std::optional<size_t> input_of(Side side) const;
};

/// [..., M, K] · [..., K, N] gives [..., M, N].
struct Product {
  Finish finish;
};

/// The product of a mixture of experts: rows [R, K], sorted by group, and a matrix for each group
/// [G, K, N] give [R, N]. A bias is [G, R, N]. The last input [G] has each group's end among the
/// rows. Only this op's cycles depend on values, since a group without rows costs nothing.
struct RaggedProduct {
  Finish finish;
  Sizes assumed_ends;  ///< They stand for the last input wherever its values are not known.
};

/// Images [N, H, W, C] and filters [KH, KW, C / groups, F] give [N, OH, OW, F].
struct Convolution {
  ConvShape shape;
  Finish finish;
  int8_t padding = 0;  ///< What lies around images of integers: their zero point.
};

/// A program over inputs of one shape, whose last `row_rank` dimensions make a row. The output has
/// that shape, or after a reduction the dimensions before the row.
struct Expression {
  std::vector<Instruction> code;
  size_t row_rank = 0;
};

/// Reduces windows along the input's last dimensions. Padding takes no part, not even in a mean,
/// and every window has an element.
struct Pool {
  Function reduction = Function::largest;
  std::vector<ConvAxis> windows;
};

/// A table [R, rest...] and indices [places...] give [places..., rest...]. A negative index counts
/// from the end, and one outside the table is an error.
struct Gather {};

/// Updates [places..., rest...] replace the rows of the output [R, rest...] that the indices
/// [places...] name, in order. Nothing reads the output's earlier values afterwards.
struct Scatter {
  bool is_permutation = false;  ///< Each row is named once, so their order does not matter.
};

/// Queries [..., M, D], keys [..., S, D] and values [..., S, Dv] give [..., M, Dv]: the softmax of
/// each query's scores over the keys that it sees, times the values. One that sees none gives 0.
/// With x = scale · query · key, a score is cap · tanh(x / cap) + bias, or x + bias without a cap.
struct Attention {
  double scale = 1;
  Visibility visibility;
  double cap = 0;  ///< 0 for none.
  /// The inputs that follow the first three, in this order. `keep` [..., M, S] hides a key where it
  /// is 0, and `bias` has that shape too. `sinks` [..., M, 1] is one more score, whose value is 0.
  bool has_keep = false, has_bias = false, has_sinks = false;
  /// Those that only the compiler adds. Scales [..., G, S] cut each key, or each value, into G
  /// equal groups: an element stands for itself times its group's scale, which the device rounds to
  /// the queries' format. Two positive factors [..., M, 1] multiply each query's x, and its result.
  bool has_key_scales = false, has_value_scales = false, has_factors = false;

  static constexpr size_t keep_input() { return 3; }
  size_t bias_input() const { return keep_input() + (has_keep ? 1 : 0); }
  size_t sinks_input() const { return bias_input() + (has_bias ? 1 : 0); }
  size_t key_scales_input() const { return sinks_input() + (has_sinks ? 1 : 0); }
  size_t value_scales_input() const { return key_scales_input() + (has_key_scales ? 1 : 0); }
  size_t score_factors_input() const { return value_scales_input() + (has_value_scales ? 1 : 0); }
  size_t result_factors_input() const { return score_factors_input() + 1; }
};

}  // namespace op

using Op = std::variant<op::Product, op::Convolution, op::Expression, op::Pool, op::Gather,
                        op::Scatter, op::Attention, op::RaggedProduct>;

/// What an engine multiplies, and how a product's B lies until it is loaded.
struct OperandTypes {
  DType operands = DType::int8;
  DType weights = DType::int8;
  bool operator==(const OperandTypes&) const = default;
};

/// How much rounding a product bears, unless the user says otherwise.
enum class Width : uint8_t {
  any,
  bytes,  ///< Its weights keep 8 bits, as a language model's head must.
  wide,   ///< It keeps 16, as a router must.
};

/// What a node is to the user.
struct Label {
  std::string name;  ///< Of its row: valid UTF-8, and not always unique.
  std::string type;  ///< The file's operator, on the one node that stands for it in a count.
  /// The file states rows, so it keeps its own and is fused only with nodes of its name and place.
  bool stands_alone = false;
  Tiling tiling;
  size_t place = 0;   ///< Tells apart a file's rows of one name.
  uint64_t step = 0;  ///< Which token of a generation it works on: 0 is the prefill.
  Width width = Width::any;
  /// Of a node that uses an engine. The compiler chooses them, unless the file has quantised it.
  std::optional<OperandTypes> types;
  /// Of a product or convolution: B keeps the two largest in size of every four along K, the first
  /// on a tie. The compiler leaves it only those, and their positions.
  bool is_sparse = false;
};

/// The imported node whose output a compiled one gives.
struct Counterpart {
  size_t node = 0;
  /// All of that output, in the imported graph, but in the compiled output's shape and order. These
  /// differ from the imported node's where a convolution has taken in its ReLU.
  View output;
};

/// Several nodes may each write a part of one tensor. But for a scatter and for state, no element
/// is written twice. No view is empty, and each has its dimensions_of().
struct Node {
  Label label;
  Op op;
  std::vector<View> inputs;
  View output;
  std::optional<Counterpart> source;  ///< After the compiler's passes, unless they added the node.
};

struct Output {
  std::string name;
  View view;
  /// It is the input of some layer that the file leaves out, and lies as that would read it.
  bool is_cut = false;
};

struct Graph {
  std::vector<Tensor> tensors;
  std::vector<Node> nodes;  ///< In the order in which they run.
  std::vector<Output> outputs;

  TensorId add(Tensor tensor) {
    tensors.push_back(std::move(tensor));
    return tensors.size() - 1;
  }
  const Tensor& tensor_of(const View& view) const { return tensors[view.tensor]; }
  /// The number, if the view is of a constant that has no other.
  std::optional<double> number_in(const View& view) const;
};

/// Null unless the node is a product, ragged or not, or a convolution.
const op::Finish* finish_of(const Node& node);
op::Finish* finish_of(Node& node);
/// Null unless the node is a ragged product.
const op::RaggedProduct* ragged_of(const Node& node);
/// The function of an expression of one instruction.
std::optional<Function> function_of(const Node& node);
/// Null unless the node is attention.
const op::Attention* attention_of(const Node& node);
/// It is a product, a convolution or attention.
bool uses_matrix_unit(const Node& node);
/// Of an attention node. Queries share keys along the dimensions where all keys and values repeat.
AttentionShape attention_shape_of(const Node& node);
uint64_t macs_of(const Node& node);

/// A line for each node.
std::string describe(const Graph& graph);

}  // namespace systole
