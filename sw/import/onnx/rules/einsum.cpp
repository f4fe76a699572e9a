// Einsum: the operands are taken in pairs, each pair a product.

#include <algorithm>

#include "sw/import/onnx/rules/products.h"
#include "sw/import/onnx/rules/rules.h"

namespace systole::onnx_reader {
namespace {

bool has_letter(std::string_view letters, char letter) {
  return letters.find(letter) != std::string_view::npos;
}

/// A tensor with a letter for each axis.
struct Term {
  Value value;
  std::string letters;

  /// Those of its letters for which `holds`.
  std::string such_that(const auto& holds) const {
    std::string some = letters;
    std::erase_if(some, [&](char letter) { return !holds(letter); });
    return some;
  }
  uint64_t size(char letter) const {
    return has_letter(letters, letter) ? value.shape()[letters.find(letter)] : 1;
  }
  Sizes sizes(const std::string& some) const {
    Sizes all(some.size());
    std::ranges::transform(some, all.begin(), [&](char letter) { return size(letter); });
    return all;
  }
  /// With an axis for each letter. One that it has twice is a diagonal.
  Term arranged(const std::string& to) const {
    Sizes strides(to.size());
    const Sizes dense = dense_strides(value.shape());
    for (size_t axis = 0; axis < letters.size(); ++axis) {
      require(value.shape()[axis] == size(letters[axis]), "a diagonal's axes differ in size");
      if (has_letter(to, letters[axis])) strides[to.find(letters[axis])] += dense[axis];
    }
    return {value.restrided(sizes(to), strides), to};
  }
  Term summed_but_for(const std::string& kept) const {
    Order axes;
    for (size_t axis = 0; axis < letters.size(); ++axis) {
      if (!has_letter(kept, letters[axis])) axes.push_back(axis);
    }
    return {reduce(Function::sum, value, axes, false),
            such_that([&](char letter) { return has_letter(kept, letter); })};
  }
};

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

std::string each_once(std::string_view letters) {
  std::string once;
  for (const char letter : letters) {
    if (!has_letter(once, letter)) once += letter;
  }
  return once;
}

/// `all` are the letters of the operands.
std::string output_letters(const std::string& equation, const std::string& all) {
  const size_t arrow = equation.find("->");
  std::string term = arrow == std::string::npos ? "..." : equation.substr(arrow + 2);
  std::string sorted = each_once(all);
  std::ranges::sort(sorted);
  size_t hidden = 0;
  for (const char letter : sorted) {
    if (letter <= static_cast<char>(kMaxRank)) ++hidden;
    if (arrow == std::string::npos && std::ranges::count(equation, letter) == 1) term += letter;
  }
  term = axis_letters(term, term.size() - std::ranges::count(term, '.') + hidden);
  require(term == each_once(term) && term.find_first_not_of(all) == std::string::npos,
          "its output names an axis twice, or one that no input has");
  return term;
}

/// Sums over the letters that are not `needed` later. Neither has an axis of size 1.
Term contracted(const Term& first, const Term& second, const std::string& needed) {
  const Term a = first.summed_but_for(needed + second.letters);
  const Term b = second.summed_but_for(needed + first.letters);
  const auto is_shared = [&](char c) {
    return has_letter(a.letters, c) && has_letter(b.letters, c);
  };
  const std::string batch =
      a.such_that([&](char c) { return is_shared(c) && has_letter(needed, c); });
  const std::string depth = a.such_that([&](char c) { return !has_letter(needed, c); });
  const std::string rows = a.such_that([&](char c) { return !is_shared(c); });
  const std::string columns = b.such_that([&](char c) { return !is_shared(c); });
  if (a.sizes(batch + depth) != b.sizes(batch + depth)) refuse_pair(first.value, second.value);

  const std::string letters = batch + rows + columns;
  if (depth.empty()) return {a.arranged(letters).value * b.arranged(letters).value, letters};
  const auto matrices = [&](const Term& x, const std::string& down, const std::string& across) {
    const Value all = x.arranged(batch + down + across).value;
    return all.regrouped(batch.size(), all.rank(),
                         {elements_in(x.sizes(down)), elements_in(x.sizes(across))});
  };
  const Value left = matrices(a, rows, depth);
  const Value product = multiply(left, matrices(b, depth, columns));
  return {product.regrouped(batch.size() + 1, batch.size() + 2, b.sizes(columns))
              .regrouped(batch.size(), batch.size() + 1, a.sizes(rows)),
          letters};
}

Value einsum(Call& call) {
  constexpr size_t kMostOperands = 64;
  check_count(call.inputs.size(), kMostOperands, "operands");
  std::string equation = call.text("equation");
  std::erase(equation, ' ');
  std::string left = equation.substr(0, equation.find("->")) + ",";
  require(std::ranges::count(left, ',') == std::ssize(call.inputs),
          "its equation must have a term for each input");
  std::vector<Term> terms;
  std::string all;
  for (const Value& input : call.all_inputs()) {
    const Term term{input, axis_letters(left.substr(0, left.find(',')), input.rank())};
    require(term.letters.size() == input.rank(),
            "its equation does not fit the ranks of its inputs");
    left.erase(0, left.find(',') + 1);
    all += term.letters;
    terms.push_back(
        term.arranged(each_once(term.such_that([&](char c) { return term.size(c) != 1; }))));
  }
  const std::string output = output_letters(equation, all);
  Term result = terms[0];
  for (size_t next = 1; next < terms.size(); ++next) {
    std::string needed = output;
    for (const Term& later : std::span(terms).subspan(next + 1)) needed += later.letters;
    result = contracted(result, terms[next], needed);
  }
  return result.summed_but_for(output).arranged(output).value;
}

}  // namespace

Rules einsum_rules() { return {{"Einsum", einsum}}; }

}  // namespace systole::onnx_reader
