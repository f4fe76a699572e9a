#include "sw/import/onnx/call.h"

#include <fmt/core.h>

#include <algorithm>

#include "sc_models/base/text.h"
#include "sw/import/onnx/folding.h"

namespace systole::onnx_reader {
namespace {

Integers to_integers(const Numbers& numbers) {
  Integers integers(numbers.size());
  std::ranges::transform(numbers, integers.begin(), to_integer);
  return integers;
}

const Numbers& numbers_of(const Attribute* attribute, std::string_view key) {
  static const Numbers none;
  if (attribute == nullptr) return none;
  if (attribute->numbers.size() <= kMaxFoldedElements) return attribute->numbers;
  throw InputError(
      fmt::format("{} has more values than the limit of {}", in_quotes(key), kMaxFoldedElements));
}

}  // namespace

bool Call::wants(size_t output) const {
  return output < node.outputs.size() && !node.outputs[output].empty();
}

const Value& Call::in(size_t input) const {
  require(has(input), "it lacks an input that the operator needs");
  return *inputs[input];
}

std::optional<Value> Call::optional(size_t input) const {
  return has(input) ? inputs[input] : std::nullopt;
}

std::vector<Value> Call::all_inputs() const {
  std::vector present{in(0)};
  for (size_t i = 1; i < inputs.size(); ++i) {
    if (has(i)) present.push_back(in(i));
  }
  return present;
}

Numbers Call::numbers(size_t input) const {
  if (std::optional<Numbers> numbers = emitter.evaluate(in(input))) return std::move(*numbers);
  throw InputError(fmt::format(
      "its shape depends on the values of {}, which {}", in_quotes(node.inputs.at(input)),
      in(input).is_constant() ? "are not in the file or cannot be worked out from it"
                              : "only a run of the network would give"));
}

Integers Call::integers(size_t input) const { return to_integers(numbers(input)); }

Number Call::scalar(size_t input) const {
  if (in(input).elements() == 1) return numbers(input)[0];
  throw InputError(in_quotes(node.inputs.at(input)) + " must be one number");
}

const Attribute* Call::attribute(std::string_view key) const {
  const auto found = attributes.find(key);
  return found == attributes.end() ? nullptr : found->second;
}

bool Call::flag(std::string_view key, bool fallback) const {
  return integer(key, fallback ? 1 : 0) != 0;
}

int64_t Call::integer(std::string_view key, int64_t fallback) const {
  return list(key, {fallback})[0];
}

uint64_t Call::positive(std::string_view key) const {
  const int64_t value = integer(key, 0);
  if (value > 0 && value <= int64_t{kMaxDimension}) return value;
  throw InputError(
      fmt::format("it needs an attribute {} from 1 to {}", in_quotes(key), kMaxDimension));
}

double Call::real(std::string_view key, double fallback) const {
  const std::vector<double> values = reals(key);
  return values.empty() ? fallback : values[0];
}

std::vector<double> Call::reals(std::string_view key) const {
  const Numbers& numbers = numbers_of(attribute(key), key);
  return {numbers.begin(), numbers.end()};
}

std::string Call::text(std::string_view key, std::string_view fallback) const {
  const Attribute* found = attribute(key);
  return found != nullptr && !found->texts.empty() ? found->texts[0] : std::string(fallback);
}

size_t Call::choice(std::string_view key, std::initializer_list<std::string_view> choices) const {
  const std::string given = text(key, *choices.begin());
  const auto* const found = std::ranges::find(choices, given);
  if (found != choices.end()) return found - choices.begin();
  throw InputError(fmt::format("{} is not a kind of {}", in_quotes(given), in_quotes(key)));
}

Integers Call::list(std::string_view key, Integers fallback) const {
  const Numbers& numbers = numbers_of(attribute(key), key);
  return numbers.empty() ? std::move(fallback) : to_integers(numbers);
}

Integers Call::list_or_input(std::string_view key, size_t input) const {
  return has(input) ? integers(input) : list(key);
}

size_t Call::axis(int64_t fallback) const {
  return axis_index(integer("axis", fallback), in(0).rank());
}

void Call::begin(std::string_view part) const {
  emitter.builder.label.name = part.empty() ? name : fmt::format("{}/{}", name, part);
}

Value Call::rebatched(const Value& x, size_t axis) const {
  if (!rebatch || !x.is_constant() || axis >= x.rank() || x.shape()[axis] != rebatch->from)
    return x;
  return repeated(x.sliced(axis, 0, 1), axis, rebatch->to);
}

Order axis_indices(const Integers& axes, size_t rank) {
  if (axes.empty()) return in_order(rank);
  Order indices;
  for (const int64_t axis : axes) {
    require(std::ranges::count(indices, axis_index(axis, rank)) == 0, "it names an axis twice");
    indices.push_back(axis_index(axis, rank));
  }
  return indices;
}

}  // namespace systole::onnx_reader
