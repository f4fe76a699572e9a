#include "sw/ir/seeding.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "sc_models/numerics/splitmix.h"
#include "sw/ir/estimate.h"
#include "sw/ir/ragged.h"

namespace systole {
namespace {

/// What a tensor is to its readers. Of several, the last counts.
enum class Role : uint8_t { unread, offset, data, factor, positive };

struct Need {
  Role role = Role::unread;
  uint64_t rows = kHuge;  ///< Of the smallest table that it indexes.
};

Role role_of_argument(Function function, size_t index, bool is_broadcast, Role result) {
  const bool is_scale = result >= Role::factor;
  switch (function) {
    case Function::copy:
      return result;
    case Function::add:
    case Function::subtract:
      return is_scale ? result : Role::offset;
    case Function::multiply:
      return is_scale ? result : (is_broadcast ? Role::factor : Role::data);
    case Function::divide:
      return index == 0 ? std::max(result, Role::data) : Role::positive;
    case Function::sqrt:
    case Function::log:
    case Function::log1p:
      return Role::positive;
    case Function::layer_norm:
    case Function::rms_norm:
      return std::array{Role::data, Role::factor, Role::offset, Role::positive}[index];
    default:
      return Role::data;
  }
}

Role role_of_input(const Node& node, size_t index, Role result) {
  if (finish_of(node) != nullptr) return index == 2 ? Role::offset : Role::data;
  const auto* expression = std::get_if<op::Expression>(&node.op);
  if (expression == nullptr) return std::max(result, Role::data);
  Role role = Role::unread;
  for (const auto& [function, sources] : expression->code) {
    for (size_t i = 0; i < info(function).arguments; ++i) {
      if (sources[i] != index) continue;
      role =
          std::max(role, role_of_argument(function, i, node.inputs[index].is_broadcast(), result));
    }
  }
  return role;
}

std::vector<Need> needs_of(const Graph& graph) {
  std::vector<Need> needs(graph.tensors.size());
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const Need result = needs[node->output.tensor];
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      uint64_t rows = result.rows;
      if (i == 1 && std::holds_alternative<op::Gather>(node->op)) rows = node->inputs[0].shape[0];
      if (i == 1 && std::holds_alternative<op::Scatter>(node->op)) rows = node->output.shape[0];
      Need& need = needs[node->inputs[i].tensor];
      need = {std::max(need.role, role_of_input(*node, i, result.role)), std::min(need.rows, rows)};
    }
  }
  return needs;
}

Seeded usual_range(const Tensor& tensor, const Need& need) {
  constexpr double kUnitRms = std::numbers::sqrt3;
  const bool is_learned = tensor.origin == Origin::weights;
  if (tensor.kind == Kind::boolean) return {1, 1, true};
  if (need.rows != kHuge && tensor.kind == Kind::integer) {
    const double half = static_cast<double>(need.rows) / 2;
    return {half, half, true};
  }
  if (tensor.kind == Kind::integer) {
    if (need.role == Role::positive) return {3, 2, true};
    return is_learned ? Seeded{0.5, 7.5, true} : Seeded{1, 1, true};
  }
  if (need.role == Role::positive || (is_learned && need.role == Role::factor)) return {1, 0.25};
  return {0, is_learned && need.role == Role::offset ? kUnitRms / 4 : kUnitRms};
}

/// Scales open weights, on their first use, so that what they multiply comes out with an RMS of 1.
class WeightScaler {
 public:
  WeightScaler(Graph& graph, std::vector<bool> is_open)
      : graph_(graph), estimates_(graph), is_open_(std::move(is_open)), writers_(is_open_.size()) {
    for (const Tensor& tensor : graph.tensors)
      is_live_.push_back(tensor.origin == Origin::input || tensor.origin == Origin::state);
    is_settled_ = is_live_;
  }

  void run(const Node& node) {
    const auto is_live = [&](const View& view) { return is_live_[view.tensor]; };
    if (std::ranges::any_of(node.inputs, is_live) || finish_of(node) != nullptr) {
      const double size = size_to_undo(node);
      if (size > 0 && std::isfinite(size) && !settle(node.inputs[1].tensor, 1 / size))
        settle(node.inputs[0].tensor, 1 / size);
      for (const View& input : node.inputs) settle(input.tensor, 1);
      is_live_[node.output.tensor] = is_settled_[node.output.tensor] = true;
    } else {
      writers_[node.output.tensor].push_back(&node);
    }
    estimates_.run(node);
  }

 private:
  /// Weights go through a few nodes on their way, and recursion must end.
  static constexpr size_t kMostSteps = 16;

  /// 0 for a node that is left as it is.
  double size_to_undo(const Node& node) const {
    if (finish_of(node) == nullptr && function_of(node) != Function::multiply) return 0;
    const double a = estimates_[node.inputs[0].tensor].rms();
    const double b = estimates_[node.inputs[1].tensor].rms();
    // The scale of integer sums must bring them back.
    if (finish_of(node) == nullptr) return a * b > 8 ? a * b : 0;
    // A recurrent state starts as zeros, but does not stay so.
    if (a * b == 0)
      return std::max(a, b) * std::sqrt(static_cast<double>(node.inputs[0].shape.back()));
    return estimates_.rms_of_sums(node);
  }

  /// Multiplies a tensor by `factor` through the open weights that it is made from, which then
  /// stay as they are. False if there are none.
  bool settle(TensorId tensor, double factor, size_t steps = 0) {
    if (is_settled_[tensor] || steps > kMostSteps) return false;
    is_settled_[tensor] = true;
    bool is_scaled = is_open_[tensor];
    if (is_scaled) {
      auto& seeded = std::get<Seeded>(graph_.tensors[tensor].values);
      seeded.mean *= factor;
      seeded.spread *= factor;
    }
    for (const Node* writer : writers_[tensor]) is_scaled |= settle(*writer, factor, steps + 1);
    if (is_scaled) estimates_.scale(tensor, factor);
    return is_scaled;
  }

  bool settle(const Node& writer, double factor, size_t steps) {
    const Function function = function_of(writer).value_or(Function::copy);
    const bool is_sum = info(function).op == VectorOp::add;
    const bool is_linear = is_sum || function == Function::copy || function == Function::multiply ||
                           function == Function::divide;
    bool is_scaled = false;
    for (size_t i = 0; i < writer.inputs.size(); ++i) {
      const bool carries =
          is_linear && (i == 0 || is_sum || (function == Function::multiply && !is_scaled));
      is_scaled |= settle(writer.inputs[i].tensor, carries ? factor : 1, steps) && carries;
    }
    return is_scaled;
  }

  Graph& graph_;
  Estimator estimates_;
  std::vector<bool> is_open_, is_live_, is_settled_;
  std::vector<std::vector<const Node*>> writers_;  ///< Of tensors that weights alone give.
};

/// Products that read the same ends go on assuming the same.
void seed_routing(Graph& graph, uint64_t seed) {
  for (Node& node : graph.nodes) {
    auto* ragged = std::get_if<op::RaggedProduct>(&node.op);
    if (ragged == nullptr || graph.tensor_of(node.inputs.back()).origin == Origin::constant)
      continue;
    const uint64_t key = random_word(random_word(seed, 2), node.inputs.back().tensor);
    ragged->assumed_ends = shuffled_ends(ragged->assumed_ends, key);
  }
}

}  // namespace

bool has_stored_weights(const Graph& graph) {
  return std::ranges::any_of(graph.tensors, [](const Tensor& tensor) {
    return tensor.origin == Origin::weights && std::holds_alternative<Stored>(tensor.values);
  });
}

void seed_values(Graph& graph, uint64_t seed) {
  seed_routing(graph, seed);
  const std::vector<Need> needs = needs_of(graph);
  std::vector<bool> is_open(graph.tensors.size());
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    Tensor& tensor = graph.tensors[id];
    auto* seeded = std::get_if<Seeded>(&tensor.values);
    if (seeded == nullptr) continue;
    if (seeded->spread == 0) {
      *seeded = usual_range(tensor, needs[id]);
      is_open[id] = tensor.origin == Origin::weights && tensor.kind == Kind::real;
    }
    seeded->key = random_word(random_word(seed, 1), id);
  }
  if (std::ranges::count(is_open, true) == 0) return;
  WeightScaler scaler(graph, std::move(is_open));
  for (const Node& node : graph.nodes) scaler.run(node);
}

double largest_in(const Tensor& tensor) {
  std::array<double, 1024> piece{};
  double largest = 0;
  for (uint64_t first = 0; first < tensor.elements(); first += piece.size()) {
    const auto numbers = std::span(piece).first(std::min(piece.size(), tensor.elements() - first));
    read_values(tensor.values, first, numbers);
    for (const double number : numbers) largest = std::max(largest, std::abs(number));
  }
  return largest;
}

std::vector<double> expected_ranges(const Graph& graph) {
  constexpr double kMostRange = 1e30;  // So that a scale times any element is finite.
  Estimator estimates(graph);
  for (const Node& node : graph.nodes) estimates.run(node);
  std::vector<double> ranges;
  ranges.reserve(graph.tensors.size());
  for (const Tensor& tensor : graph.tensors) {
    // Samples would miss the few large elements of a constant or a given input.
    const bool is_listed =
        tensor.origin != Origin::weights && std::holds_alternative<Stored>(tensor.values);
    const double range = is_listed ? largest_in(tensor) : estimates[ranges.size()].range;
    ranges.push_back(range > 1 / kMostRange ? std::min(range, kMostRange) : 1);
  }
  return ranges;
}

}  // namespace systole
