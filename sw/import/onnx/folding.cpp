#include "sw/import/onnx/folding.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "sc_models/base/error.h"

namespace systole::onnx_reader {
namespace {

Sizes places_of(const View& view) {
  Sizes places(view.elements());
  for (uint64_t i = 0; i < places.size(); ++i) places[i] = place_in(view, i);
  return places;
}

Number number_at(const Values& values, uint64_t place) {
  if (const auto* stored = std::get_if<Stored>(&values);
      stored != nullptr && stored->encoding == Encoding::int64) {
    int64_t exact = 0;
    std::memcpy(&exact, &stored->bytes[place * sizeof(exact)], sizeof(exact));
    return static_cast<Number>(exact);
  }
  double number = 0;
  read_values(values, place, {&number, 1});
  return number;
}

/// For a reduction, `a` is the result so far. Nothing for a function that is not folded.
std::optional<Number> result_of(Function function, Number a, Number b, Number c) {
  const auto truth = [](bool holds) { return holds ? 1 : 0; };
  switch (function) {
    // clang-format off
    case Function::copy: return a;
    case Function::sum:
    case Function::add: return a + b;
    case Function::subtract: return a - b;
    case Function::product:
    case Function::multiply: return a * b;
    case Function::divide: return a / b;
    case Function::remainder: return std::fmod(a, b);
    case Function::smallest:
    case Function::minimum: return std::isnan(b) ? b : std::min(a, b);
    case Function::largest:
    case Function::maximum: return std::isnan(b) ? b : std::max(a, b);
    case Function::absolute: return std::abs(a);
    case Function::floor: return std::floor(a);
    case Function::ceil: return std::ceil(a);
    case Function::round: return std::nearbyint(a);
    case Function::truncate: return std::trunc(a);
    case Function::binade: return std::abs(a) < 0x1p-126 ? 0 : std::exp2(std::logb(a));
    case Function::equal: return truth(a == b);
    case Function::less: return truth(a < b);
    case Function::less_equal: return truth(a <= b);
    case Function::select: return a != 0 ? b : c;
    case Function::sqrt: return std::sqrt(a);
    case Function::power: return std::pow(a, b);
    case Function::exp: return std::exp(a);
    case Function::log: return std::log(a);
    default: return std::nullopt;
      // clang-format on
  }
}

Numbers computed(Function function, const std::vector<Numbers>& inputs, uint64_t count) {
  Numbers results(count);
  const uint64_t row = inputs[0].size() / count;
  for (uint64_t i = 0; i < count; ++i) {
    if (!reduces(function)) {
      const auto input = [&](size_t n) { return n < inputs.size() ? inputs[n][i] : 0; };
      results[i] = result_of(function, input(0), input(1), input(2)).value();
      continue;
    }
    results[i] = inputs[0][i * row];
    for (uint64_t j = 1; j < row; ++j) {
      results[i] = result_of(function, results[i], inputs[0][i * row + j], 0).value();
    }
  }
  return results;
}

/// For each element of the rows that `indices` name, its place in the table's view.
Sizes places_in_rows(const Numbers& indices, const View& table) {
  const auto rows = static_cast<int64_t>(table.shape[0]);
  const uint64_t width = table.elements() / rows;
  Sizes places;
  for (const Number number : indices) {
    const int64_t index = to_integer(number);
    if (index < -rows || index >= rows) {
      throw InputError(fmt::format("index {} is outside an axis of size {}", index, rows));
    }
    for (uint64_t i = 0; i < width; ++i) places.push_back((index + rows) % rows * width + i);
  }
  return places;
}

Numbers picked(const Numbers& numbers, const Sizes& places) {
  Numbers some(places.size());
  std::ranges::transform(places, some.begin(), [&](uint64_t place) { return numbers[place]; });
  return some;
}

void run_node(const Node& node, std::vector<Numbers> inputs, bool is_real, Numbers& tensor) {
  const Sizes places = places_of(node.output);
  if (std::holds_alternative<op::Scatter>(node.op)) {
    for (size_t i = 0; const uint64_t place : places_in_rows(inputs[1], node.output)) {
      tensor[places[place]] = inputs[0][i++];
    }
    return;
  }
  const std::optional<Function> function = function_of(node);
  const Numbers results = function ? computed(*function, inputs, places.size())
                                   : picked(inputs[0], places_in_rows(inputs[1], node.inputs[0]));
  for (size_t i = 0; i < places.size(); ++i) {
    tensor[places[i]] = is_real ? static_cast<float>(results[i]) : results[i];
  }
}

}  // namespace

uint64_t place_in(const View& view, uint64_t element) {
  uint64_t place = view.offset;
  for (auto axis = view.axes.rbegin(); axis != view.axes.rend(); ++axis) {
    place += element % axis->size * axis->stride;
    element /= axis->size;
  }
  return place;
}

Numbers read_numbers(const Values& values, const View& view) {
  const Sizes places = places_of(view);
  Numbers numbers(places.size());
  std::ranges::transform(places, numbers.begin(),
                         [&](uint64_t place) { return number_at(values, place); });
  return numbers;
}

Stored store_numbers(const Numbers& numbers, Kind kind) {
  if (kind == Kind::real) return store(std::vector<double>(numbers.begin(), numbers.end()));
  std::vector<uint8_t> bytes(numbers.size() * sizeof(int64_t));
  for (size_t i = 0; i < numbers.size(); ++i) {
    const Number whole = std::clamp<Number>(std::nearbyint(numbers[i]), INT64_MIN, INT64_MAX);
    const int64_t exact = std::isnan(whole) ? 0 : static_cast<int64_t>(whole);
    std::memcpy(&bytes[i * sizeof(exact)], &exact, sizeof(exact));
  }
  return store(Encoding::int64, std::move(bytes));
}

bool can_fold(const Node& node, const Graph& graph) {
  const auto is_small = [](const View& view) { return view.elements() <= kMaxFoldedElements; };
  if (graph.tensor_of(node.output).elements() > kMaxFoldedElements ||
      !std::ranges::all_of(node.inputs, is_small)) {
    return false;
  }
  if (const std::optional<Function> function = function_of(node)) {
    return result_of(*function, 1, 1, 1).has_value();
  }
  return std::holds_alternative<op::Gather>(node.op) ||
         std::holds_alternative<op::Scatter>(node.op);
}

std::map<TensorId, Stored> fold(std::span<const Node* const> nodes, const Graph& graph,
                                const std::function<const Values&(TensorId)>& values_of) {
  std::map<TensorId, Numbers> written;
  for (const Node* node : nodes) {
    std::vector<Numbers> inputs;
    inputs.reserve(node->inputs.size());
    for (const View& input : node->inputs) {
      const auto earlier = written.find(input.tensor);
      inputs.push_back(earlier == written.end() ? read_numbers(values_of(input.tensor), input)
                                                : picked(earlier->second, places_of(input)));
    }
    const Tensor& tensor = graph.tensor_of(node->output);
    Numbers& numbers = written[node->output.tensor];
    numbers.resize(tensor.elements());
    run_node(*node, std::move(inputs), tensor.kind == Kind::real, numbers);
  }
  std::map<TensorId, Stored> results;
  for (const auto& [tensor, numbers] : written) {
    results[tensor] = store_numbers(numbers, graph.tensors[tensor].kind);
  }
  return results;
}

}  // namespace systole::onnx_reader
