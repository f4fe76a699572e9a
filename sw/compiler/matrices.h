#pragma once

#include <optional>
#include <vector>

#include "sw/compiler/loops.h"
#include "sw/compiler/operation.h"
#include "sw/ir/graph.h"

// Products, convolutions and attention as the matrices that descriptors move.

namespace systole {

/// Attention's queries, keys and values are all as A, and what follows them is a mask. The
/// scales of columns are as a bias, and what B's groups have is as B.
enum class Role : uint8_t { a, b, c, bias, row_scales, d, mask };

/// A, B, any third and the sides. The ends of a ragged product come after those, and only the host
/// reads them.
size_t matrix_inputs(const Node& product);
Role role_of(const Node& product, size_t input);

/// True if LOADs, GATHERs or STOREs reach `view` in that role. `is_packed` is for INT4.
bool is_matrix(const Node& product, const View& view, Role role, bool is_packed = false);

/// The one loop nest that goes through the batch dimensions of all its views, if there is any.
std::optional<std::vector<SharedAxis>> batch_axes_of(const Node& product);
bool has_common_groups(const Node& product);

/// Of a node for which both of those hold. A batch dimension along which B only repeats gives more
/// rows, so that B is read once. Places and `tensors` are as for lower_vector().
Operation lower_product(const Node& product, const Graph& graph, std::vector<TensorId>& tensors);

}  // namespace systole
