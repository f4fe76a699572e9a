#include "sw/import/onnx/rules/heads.h"

#include <cmath>

#include "sw/import/onnx/rules/products.h"

namespace systole::onnx_reader {

Value as_heads(const Value& x, uint64_t heads) {
  if (x.rank() == 4) return x;
  require(
      x.rank() == 3 && heads > 0 && x.size(2) % heads == 0,
      "its queries, keys and values must have rank 4, or rank 3 and a width that the heads divide");
  return x.regrouped(2, 3, {heads, x.size(2) / heads}).moved(2, 1);
}

Value side_by_side(const Value& heads) {
  return heads.moved(1, 2).regrouped(2, 4, {heads.size(1) * heads.size(3)});
}

Attended attend(const Call& call, const Heads& heads, const Masks& masks) {
  const auto& [queries, keys, values] = heads;
  const uint64_t shared = keys.size(1);
  require(shared > 0 && queries.size(1) % shared == 0, "its key heads must divide its query heads");
  require(keys.size(2) > 0, "it has no keys");
  const auto grouped = [&](const Value& x) {
    return x.regrouped(1, 2, {shared, x.size(1) / shared});
  };
  const auto ungrouped = [](const Value& x) { return x.regrouped(1, 3, {x.count(1, 3)}); };
  const double given = call.real("scale", 0);
  const double scale = given != 0 ? given : 1 / std::sqrt(static_cast<double>(queries.size(3)));

  Attended all;
  call.begin("scores");
  all.scores = ungrouped(multiply(grouped(queries), keys.unsqueezed(2).moved(4, 3), {}, scale));
  call.begin("softmax");
  const double cap = call.real("softcap", 0);
  all.capped = cap > 0 ? apply(Function::tanh, {all.scores / cap}) * cap : all.scores;
  all.masked = masks.added ? plus(all.capped, *masks.added) : all.capped;
  const auto given_or = [](const std::optional<Value>& mask, double fallback) {
    return mask ? Operand(*mask) : Operand(fallback);
  };
  all.weights = apply_to_rows(Function::softmax, 1,
                              {all.masked, given_or(masks.is_seen, 1), given_or(masks.first, 0),
                               given_or(masks.end, HUGE_VAL)});
  require(all.weights.shape() == all.scores.shape(), "its mask does not fit its scores");
  call.begin("context");
  all.context = ungrouped(multiply(grouped(all.weights), values.unsqueezed(2)));
  return all;
}

Value rotated(const Value& heads, const Value& cosines, const Value& sines, bool is_interleaved) {
  const uint64_t pairs = cosines.size(-1);
  require(cosines.rank() == 3 && sines.shape() == cosines.shape() && 2 * pairs <= heads.size(3),
          "its cosines and sines do not fit its heads");
  const size_t side = is_interleaved ? 4 : 3;
  const Value turned = heads.sliced(3, 0, 2 * pairs)
                           .regrouped(3, 4, is_interleaved ? Sizes{pairs, 2} : Sizes{2, pairs});
  const Value x = turned.at(side, 0);
  const Value y = turned.at(side, 1);
  const auto combined = [&](const Value& near, Function function, const Value& far) {
    return apply(function, {near * cosines.unsqueezed(1), far * sines.unsqueezed(1)})
        .unsqueezed(side);
  };
  const Value both =
      concatenate({combined(x, Function::subtract, y), combined(y, Function::add, x)}, side);
  return concatenate(
      {both.regrouped(3, 5, {2 * pairs}), heads.sliced(3, 2 * pairs, heads.size(3) - 2 * pairs)},
      3);
}

}  // namespace systole::onnx_reader
