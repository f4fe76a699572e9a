#include "sw/import/onnx/product.h"

#include <fmt/core.h>

#include <algorithm>

#include "sc_models/base/error.h"

namespace systole::onnx_reader {

Shape products(int64_t groups, int64_t m, int64_t n, int64_t k) {
  const GemmShape each{static_cast<uint64_t>(m), static_cast<uint64_t>(n),
                       static_cast<uint64_t>(k)};
  if (groups == 1) return each;
  return BatchedGemmShape{static_cast<uint64_t>(groups), each};
}

void refuse_pair(const Value& a, const Value& b) {
  throw InputError(
      fmt::format("{} and {} cannot be multiplied", shape_text(a.dims), shape_text(b.dims)));
}

Value multiply(Call& call, const Value& a, const Value& b, bool bias, std::string_view label) {
  if (a.rank() == 0 || b.rank() == 0 || a.size(-1) != b.size(b.rank() == 1 ? 0 : -2)) {
    refuse_pair(a, b);
  }
  const auto batch_of = [rank = std::max({a.rank(), b.rank(), size_t{2}})](Dims dims) {
    dims.insert(dims.begin(), rank - dims.size(), 1);
    dims.resize(rank - 2);
    return dims;
  };
  const Dims left = batch_of(a.dims);
  const Dims right = batch_of(b.dims);
  Dims dims = broadcast(left, right);
  const int64_t cols = b.rank() == 1 ? 1 : b.size(-1);
  int64_t groups = 1;
  int64_t m = a.rank() == 1 ? 1 : a.size(-2);
  int64_t n = cols;
  for (size_t i = 0; i < dims.size(); ++i) {
    int64_t& side = left[i] == 1 ? n : m;
    int64_t& grows = left[i] == right[i] ? groups : side;
    grows = times(grows, dims[i]);
  }
  if (a.rank() > 1) dims.push_back(a.size(-2));
  if (b.rank() > 1) dims.push_back(cols);
  return call.product({products(groups, m, n, a.size(-1)), {cols, 1}, bias, label}, dims, a, b);
}

Value activated(Call& call, const Value& x) {
  const std::string name = call.text("activation");
  if (name.empty()) return x;
  const bool is_relu =
      name == "Relu" || (name == "Clip" && call.attribute("activation_params") != nullptr &&
                         call.attribute("activation_params")->numbers.size() == 2 &&
                         call.attribute("activation_params")->numbers[0] == 0);
  const VectorOp op =
      name == "Sigmoid" || name == "Tanh" ? VectorOp::activation : VectorOp::elementwise;
  return call.vector({op, is_relu ? Role::relu : Role::chain, 1, 0, "activation"}, x.dims, {x});
}

Value plus(Call& call, const Value& x, const Value& term) {
  if (broadcast(x.dims, term.dims) != x.dims) {
    throw InputError(fmt::format("{} cannot be added to a result of {}", shape_text(term.dims),
                                 shape_text(x.dims)));
  }
  return call.vector({VectorOp::add, Role::chain, 1, 0, "add"}, x.dims, {x, term});
}

}  // namespace systole::onnx_reader
