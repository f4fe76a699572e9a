#pragma once

#include <limits>
#include <optional>
#include <variant>
#include <vector>

#include "sc_models/numerics/vector_kernel.h"
#include "sc_models/spec/footprint.h"
#include "sc_models/spec/stripes.h"
#include "sw/ir/graph.h"

// One layer, with its tensors at addresses.

namespace systole {

/// The levels of rows that one LOAD or STORE can step through.
inline constexpr size_t kMostRowAxes = RowPattern::kLevels + 1;

/// Where an operand lies, from its first element through its last.
struct Place {
  Extent extent;
  bool on_chip = false;     ///< The address is in the SRAM.
  bool is_scratch = false;  ///< What is stored there need go no further than the L2.

  /// In the core's own, or in stripes over those of several, which commands reach like the memory.
  bool is_in_srams() const { return on_chip || is_striped(extent.address); }
  Extent in_memory() const { return on_chip ? Extent() : extent; }
  bool overlaps(const Place& other) const {
    return on_chip == other.on_chip && extent.overlaps(other.extent);
  }
};

/// A matrix for each group of a product. Strides count elements, and no axes means there is one.
struct MatrixOperand {
  Place place;
  Axes rows;  ///< As it lies in memory, where each row is one run.
  Axes groups;
  bool transposed = false;

  /// The distance between neighbouring rows of `cols` elements.
  uint64_t pitch(uint64_t cols) const {
    return rows.empty() ? cols : std::max(rows.back().stride, cols);
  }
  /// True if each group's `cols` columns end where the next one's begin.
  bool has_adjoining_groups(uint64_t cols) const {
    return !transposed && groups.size() <= 1 && (groups.empty() || groups[0].stride == cols);
  }
};

/// It is loaded with each slice of B, and not for the store.
constexpr bool goes_with_b(op::Side side) {
  return side != op::Side::col_scales && side != op::Side::row_scales;
}

/// See op::Side.
struct SideOperand {
  op::Side side;
  MatrixOperand matrix;
  DType dtype = DType::fp32;
  uint64_t run = 1;  ///< Each of its rows serves so many of B's, or of the output's.

  /// The most of its rows that so many of those need, wherever they begin.
  uint64_t rows_for(uint64_t count) const { return ceil_div(count - 1, run) + 1; }
};

/// An element-wise program that a product's results go through on their way out. They are rounded
/// as if they had been stored, so no bit depends on whether a layer is a tail.
struct Tail {
  struct Operand {
    MatrixOperand matrix;
    DType dtype = DType::fp32;
    float scale = 1;
    bool has_rows = true, has_cols = true;  ///< Or else one stands for all.
    int8_t zero = 0;
  };
  std::vector<Operand> operands;
  size_t own = 0;  ///< The operand that is the product's results, and lies nowhere.
  std::vector<float> constants;
  std::vector<Instruction> code;
  float result_scale = 1;
  int8_t result_zero = 0;
};

/// D = A · B + C for each group. For a convolution A is the im2col view of images, whose pixels are
/// the rows of `a`.
struct Operation {
  Shape shape;  ///< Any but a VectorShape.
  DType dtype = DType::int8;
  MatrixOperand a, b, d;
  std::optional<MatrixOperand> c, bias;
  DType output_dtype = DType::int32;
  float scale = 1;
  bool relu = false;
  float ceiling = std::numeric_limits<float>::infinity();
  int8_t zero = 0;     ///< Of INT8 results, before any tail.
  int8_t padding = 0;  ///< Around a convolution's images.
  Unit unit = Unit::array;
  bool float_sums = false;
  std::optional<DType> narrow_b;  ///< B lies in this type, and is widened as it is loaded.
  std::optional<Tail> tail;       ///< `d` and `output_dtype` are then those of its result.
  bool bias_is_shift = false;     ///< It is FP32, and is added after the scales.
  std::vector<SideOperand> sides;

  /// Of a ragged product, whose shape is one GemmShape: for each group of B and of the bias, the
  /// end of the rows that go with it. They may change after the product has been mapped.
  Sizes group_ends;

  bool is_ragged() const { return !group_ends.empty(); }
  bool is_sparse() const { return side(op::Side::positions) != nullptr; }
  Arithmetic arithmetic() const { return {unit, dtype, float_sums, is_sparse()}; }
  /// Those that B has for so much of K.
  uint64_t b_rows(uint64_t depth) const { return is_sparse() ? sparse::kept_rows(depth) : depth; }
  /// All groups, side by side.
  Matrix b_matrix() const { return {b_rows(weight_matrix(shape).rows), weight_matrix(shape).cols}; }
  DType b_dtype() const { return narrow_b.value_or(dtype); }
  /// Null if it has none.
  const SideOperand* side(op::Side which) const;
  /// True if one command can move the operands of so many groups.
  bool can_join_groups(uint64_t count) const;
};

/// A, B, any C and bias, the sides, the operands of any tail but its own, and D.
std::vector<const MatrixOperand*> matrices_in(const Operation& operation);

/// Gives the operands the strides and sizes of dense matrices, whose groups lie side by side.
Operation with_dense_operands(Operation operation);

struct VectorOperand {
  Place place;
  DType dtype = DType::fp32;
  float scale = 1;
  Sizes strides;  ///< In elements, for each axis of the loop.
  int8_t zero = 0;
};

/// The nest of loops that a layer on the vector unit goes through.
struct Loop {
  Sizes sizes;
  size_t index_rank = 0;  ///< The first so many axes run over the indices of a look-up.
  size_t row_rank = 0;    ///< The last so many make a row.
  /// For each axis of a pooling, its window, if it has one. Strides are then those of one pixel.
  std::vector<std::optional<ConvAxis>> windows;

  size_t rank() const { return sizes.size(); }
  size_t first_row_axis() const { return rank() - row_rank; }
  const ConvAxis* window(size_t axis) const {
    return axis < windows.size() && windows[axis] ? &*windows[axis] : nullptr;
  }
  /// Of one result's window.
  uint64_t taps() const;
};

/// The first operand's rows, or the result's, are picked from a table.
struct Lookup {
  VectorOperand indices;
  Axis table;
  bool of_result = false;
  bool is_permutation = false;  ///< No row is picked twice.
};

/// A convolution that the vector unit does in the engine's stead. The loop runs over the rows and
/// columns of the outputs, the groups and their filters; the operands are A, B, any bias and the
/// sides.
struct VectorConvolution {
  Operation product;  ///< Its places are not kept up to date.
  Tiling pinned;
};

struct VectorOperation {
  Loop loop;
  std::vector<VectorOperand> operands;
  std::vector<float> constants;
  std::vector<Instruction> code;  ///< Its inputs are the operands, and then the constants.
  VectorOperand result;
  std::optional<Lookup> lookup;
  std::optional<VectorConvolution> convolution;  ///< It then has no use for strides or code.

  Function last_function() const { return code.back().function; }
  bool is_element_wise() const {
    return !lookup && loop.windows.empty() && !works_on_rows(last_function());
  }
};

/// One of attention's tensors: a matrix for each head, and for each set of queries that shares its
/// keys. Strides count elements.
struct AttentionOperand {
  Place place;
  DType dtype = DType::fp32;
  float scale = 1;
  Axes heads;  ///< The sizes are the same in all operands.
  uint64_t share_stride = 0;
  uint64_t row_stride = 0;
  bool has_cols = true;  ///< Each row is a run. Or else one element stands for all.

  uint64_t head_stride() const { return heads.empty() ? 0 : heads.back().stride; }
};

/// See op::Attention.
struct AttentionOperation {
  AttentionShape shape;
  double scale = 1;
  double cap = 0;
  Arithmetic arithmetic;
  AttentionOperand queries, keys, values, result;
  std::optional<AttentionOperand> keep, bias, sinks;
  /// LOADs apply their bare elements: their own `scale` is a part of the keys', or the values'.
  std::optional<AttentionOperand> key_scales, value_scales;
  uint64_t key_group = 0, value_group = 0;  ///< Elements that share one of those.
  std::optional<AttentionOperand> score_factors, result_factors;
  Extent partials;  ///< Memory through which cores pass the results of segments, if they may.

  /// So many heads lie evenly spaced, and may share a block.
  uint64_t heads_abreast() const { return keys.heads.empty() ? 1 : keys.heads.back().size; }
};

/// In the order of a node's inputs, and last the result.
std::vector<const AttentionOperand*> operands_in(const AttentionOperation& operation);

using AnyOperation = std::variant<Operation, VectorOperation, AttentionOperation>;

/// Of the operands, in the order of a node's inputs, and last of the output.
std::vector<Place*> places_of(AnyOperation& operation);
std::vector<const Place*> places_of(const AnyOperation& operation);
/// True if the operation could reach that place in the SRAM.
bool may_be_on_chip(const AnyOperation& operation, size_t place);

/// The elements before the one that comes `index`th in a walk.
uint64_t offset_of(const Axes& axes, uint64_t index);
/// Sets a LOAD's or STORE's pattern to these rows, and returns the pitch of the outermost.
uint64_t set_levels(RowPattern& pattern, const Axes& rows, DType dtype);

}  // namespace systole
