// Operators that are one matrix product.

#include <algorithm>
#include <array>

#include "sw/import/onnx/product.h"

namespace systole::onnx_reader {
namespace {

Value transposed_if(const Call& call, std::string_view flag, const Value& x) {
  if (call.integer(flag, 0) == 0 || x.rank() < 2) return x;
  Dims dims = x.dims;
  std::swap(dims.back(), dims[dims.size() - 2]);
  return x.part(dims);
}

/// A third input is added: as a bias if it is one constant row, and else by the vector unit.
Value matmul(Call& call) {
  require(call.integer("transBatchA", 0) == 0 && call.integer("transBatchB", 0) == 0,
          "transposed batch axes are not supported");
  const bool bias = call.has(2) && call.in(2).is_constant() &&
                    (call.in(2).rank() == 0 || call.in(2).size(-1) == call.in(2).elements());
  Value result = multiply(call, transposed_if(call, "transA", call.in(0)),
                          transposed_if(call, "transB", call.in(1)), bias);
  if (call.has(2) && !bias) result = plus(call, result, call.in(2));
  return activated(call, result);
}

Value gemm(Call& call) {
  // Early opsets flatten A after its first axis.
  if (const Value a = call.in(0); call.opset < 7 && a.rank() > 2) {
    call.inputs[0] = a.reshaped({a.dims[0], count(std::span(a.dims).subspan(1))});
  }
  require(call.in(0).rank() == 2 && call.in(1).rank() == 2, "A and B must have rank 2");
  return matmul(call);
}

/// B is packed in blocks, so the attributes give its shape.
Value packed_matmul(Call& call) {
  return multiply(call, call.in(0), {{{call.positive("K"), call.positive("N")}}}, call.has(5));
}

/// One letter for each axis. Those that "..." stands for are numbered from the last.
std::string axis_letters(std::string term, size_t rank) {
  const size_t dots = term.find("...");
  if (dots == std::string::npos) return term;
  std::string hidden;
  for (size_t i = term.size() - 3; i < rank; ++i) {
    hidden.insert(hidden.begin(), static_cast<char>(hidden.size() + 1));
  }
  return term.replace(dots, 3, hidden);
}

using LetterSizes = std::map<char, int64_t>;

LetterSizes letter_sizes(const std::string& term, const Value& x) {
  const std::string letters = axis_letters(term, x.rank());
  require(letters.size() == x.rank(), "its equation does not fit the ranks of its inputs");
  LetterSizes sizes;
  for (size_t i = 0; i < letters.size(); ++i) sizes[letters[i]] = x.dims[i];
  require(sizes.size() == letters.size(), "diagonals are not supported");
  return sizes;
}

std::string output_letters(const std::string& equation, const LetterSizes& sizes) {
  const size_t arrow = equation.find("->");
  std::string term = arrow == std::string::npos ? "..." : equation.substr(arrow + 2);
  size_t hidden = 0;
  for (const auto& [letter, size] : sizes) {
    if (letter <= static_cast<char>(kMaxRank)) ++hidden;
    if (arrow == std::string::npos && std::ranges::count(equation, letter) == 1) term += letter;
  }
  return axis_letters(term, term.size() - std::ranges::count(term, '.') + hidden);
}

Value einsum(Call& call) {
  std::string equation = call.text("equation");
  std::erase(equation, ' ');
  const std::string terms = equation.substr(0, equation.find("->"));
  require(call.inputs.size() == 2 && std::ranges::count(terms, ',') == 1,
          "only equations of two operands are supported");
  LetterSizes left = letter_sizes(terms.substr(0, terms.find(',')), call.in(0));
  LetterSizes right = letter_sizes(terms.substr(terms.find(',') + 1), call.in(1));
  LetterSizes sizes = left;
  sizes.insert(right.begin(), right.end());
  const std::string kept = output_letters(equation, sizes);

  std::array<int64_t, 4> factors{1, 1, 1, 1};
  auto& [groups, m, n, k] = factors;
  for (auto& [letter, size] : sizes) {
    const int64_t in_a = left.emplace(letter, 1).first->second;
    const int64_t in_b = right.emplace(letter, 1).first->second;
    size = broadcast({in_a}, {in_b})[0];
    const bool is_kept = kept.find(letter) != std::string::npos;
    require(is_kept || in_a == in_b, "a sum over an axis of one operand is not supported");
    int64_t& shared = is_kept ? groups : k;
    int64_t& own = in_a == 1 ? n : m;
    int64_t& grows = in_a == in_b ? shared : own;
    grows = times(grows, size);
  }
  Dims dims;
  for (const char letter : kept) {
    require(sizes.contains(letter) && std::ranges::count(kept, letter) == 1,
            "its output names an axis twice, or one that no input has");
    dims.push_back(sizes[letter]);
  }
  if (k == 1) return call.vector({VectorOp::elementwise}, dims, call.all_inputs());
  const bool ends_in_n = !dims.empty() && left[kept.back()] == 1 && dims.back() == n;
  return call.product({products(groups, m, n, k), {ends_in_n ? n : 0, 1}}, dims, call.in(0),
                      call.in(1));
}

}  // namespace

Rules product_rules() {
  return {
      {"DynamicQuantizeMatMul", on_inputs({0, 1, 4}, matmul)},
      {"Einsum", einsum},
      {"FusedGemm", gemm},
      {"FusedMatMul", matmul},
      {"Gemm", gemm},
      {"MatMul", matmul},
      {"MatMulBnb4", packed_matmul},
      {"MatMulInteger", on_inputs({0, 1}, matmul)},
      {"MatMulIntegerToFloat", on_inputs({0, 1, 6}, matmul)},
      {"MatMulNBits", packed_matmul},
      {"QGemm", on_inputs({0, 3, 6}, gemm)},
      {"QLinearMatMul", on_inputs({0, 3}, matmul)},
  };
}

}  // namespace systole::onnx_reader
