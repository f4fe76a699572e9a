#include "sw/import/onnx/stated_types.h"

#include <algorithm>
#include <map>
#include <optional>

namespace systole::onnx_reader {
namespace {

std::optional<DType> type_of_most(const std::map<DType, uint64_t>& macs) {
  const auto most = std::ranges::max_element(macs, {}, [](auto type) { return type.second; });
  return most == macs.end() ? std::nullopt : std::optional(most->first);
}

}  // namespace

void note_stated_types(const Emitter& emitter, Workload& workload) {
  // Without any MACs, a model is one of floats.
  const DType stated = type_of_most(emitter.macs).value_or(DType::fp32);
  std::map<DType, uint64_t> narrow_weights;
  bool holds_scales = needs_scale(stated) && !emitter.has_dynamic_scales;
  for (Node& node : workload.graph.nodes) {
    if (const std::optional<OperandTypes>& types = node.label.types) {
      if (types->weights != types->operands) narrow_weights[types->weights] += macs_of(node);
    } else if (uses_matrix_unit(node) && emitter.dtype) {
      holds_scales = false;
    } else if (uses_matrix_unit(node) && needs_scale(stated)) {
      node.label.width = Width::wide;
    }
  }
  workload.stated_dtype = stated;
  workload.stated_weights = type_of_most(narrow_weights);
  workload.holds_scales = holds_scales;
}

}  // namespace systole::onnx_reader
