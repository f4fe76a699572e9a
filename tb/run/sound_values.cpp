#include "tb/run/sound_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"

namespace systole {
namespace {

/// "a NaN, at element 3"; nothing if its values are sound, or are not given.
std::optional<std::string> flaw_in(const Tensor& tensor, bool must_be_finite) {
  const auto* stored = std::get_if<Stored>(&tensor.values);
  if (stored == nullptr || !is_float(stored->encoding)) return std::nullopt;
  const auto is_bad = [most = must_be_finite ? DBL_MAX : HUGE_VAL](double number) {
    return !(std::abs(number) <= most);
  };
  std::array<double, 1024> piece{};
  for (uint64_t first = 0; first < tensor.elements(); first += piece.size()) {
    const auto numbers = std::span(piece).first(std::min(piece.size(), tensor.elements() - first));
    decode(*stored, first, numbers);
    if (const auto bad = std::ranges::find_if(numbers, is_bad); bad != numbers.end()) {
      return fmt::format("{}, at element {}", std::isnan(*bad) ? "a NaN" : "an infinity",
                         first + static_cast<uint64_t>(bad - numbers.begin()));
    }
  }
  return std::nullopt;
}

}  // namespace

void require_sound_weights(const Graph& imported) {
  std::vector<bool> is_multiplied(imported.tensors.size());
  for (const Node& node : imported.nodes) {
    if (finish_of(node) != nullptr)
      is_multiplied[node.inputs[0].tensor] = is_multiplied[node.inputs[1].tensor] = true;
  }
  for (TensorId id = 0; id < imported.tensors.size(); ++id) {
    const Tensor& tensor = imported.tensors[id];
    if (tensor.origin != Origin::weights) continue;
    if (const auto flaw = flaw_in(tensor, is_multiplied[id]))
      throw InputError(fmt::format("the weights {} hold {}", in_quotes(tensor.name), *flaw));
  }
}

void require_sound_inputs(const Schedule& schedule) {
  const auto has_integers = [](const Layer& layer) {
    return layer.types && !info(layer.types->operands).is_float;
  };
  if (std::ranges::none_of(schedule.layers, has_integers)) return;
  for (const Node& node : schedule.preparation) {
    const Tensor& given = schedule.graph.tensor_of(node.inputs.front());
    if (given.origin != Origin::input) continue;
    const DType format = schedule.graph.tensor_of(node.output).format.value_or(DType::fp32);
    if (const auto flaw = flaw_in(given, /*must_be_finite=*/needs_scale(format))) {
      throw InputError(fmt::format("the input {} holds {}, which cannot be quantised",
                                   in_quotes(given.name), *flaw));
    }
  }
}

}  // namespace systole
