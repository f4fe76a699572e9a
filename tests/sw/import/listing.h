#pragma once

#include <fmt/core.h>

#include <array>
#include <string>

#include "sw/import/workload.h"

namespace systole::test {

/// A line for each layer whose name starts with `prefix`: its shape, then the source and the
/// elements of each operand. `@` marks the start of a slice.
inline std::string listing(const Workload& workload, std::string_view prefix = "") {
  constexpr std::array kKinds{"input", "weights", "cache"};
  std::string text = "\n";
  for (const Layer& layer : workload.layers) {
    if (!layer.name.starts_with(prefix)) continue;
    text += fmt::format("{}: {} <-", layer.name, describe(layer.shape));
    size_t operand = 0;
    for (const Matrix& matrix : operand_matrices(layer.shape)) {
      const auto [kind, index, first] = layer.source(operand++);
      text += fmt::format(" {}{}/{}",
                          kind == Source::Kind::layer ? workload.layers.at(index).name
                                                      : kKinds.at(static_cast<size_t>(kind)),
                          first != 0 ? fmt::format("@{}", first) : "", matrix.elements());
    }
    text += fmt::format("{}{}{}\n", layer.bias ? " bias" : "", layer.relu ? " relu" : "",
                        layer.is_result ? " result" : "");
  }
  return text;
}

}  // namespace systole::test
