#include "sw/import/onnx/given_inputs.h"

#include <fmt/format.h>

#include <algorithm>

#include "sc_models/base/text.h"
#include "sw/import/onnx/folding.h"

namespace systole::onnx_reader {
namespace {

const Declaration& input_for(const InputFile& file, const FileGraph& graph) {
  const auto found = file.name.empty()
                         ? graph.inputs.begin()
                         : std::ranges::find(graph.inputs, file.name, &Declaration::name);
  if (found != graph.inputs.end()) return *found;
  std::vector<std::string_view> names(graph.inputs.size());
  std::ranges::transform(graph.inputs, names.begin(),
                         [](const Declaration& input) { return std::string_view(input.name); });
  throw InputError(
      fmt::format("{}: the model has no input{}", printable(file.path),
                  names.empty() ? "s"
                                : fmt::format(" called {}; the nearest is {}", in_quotes(file.name),
                                              in_quotes(nearest(file.name, names)))));
}

void check_given(const GivenInput& given, const Declaration& input) {
  const auto& [shape, values] = given.array;
  if (input.sizes && input.sizes->size() != shape.size()) {
    std::vector<std::string> sizes(input.sizes->size());
    std::ranges::transform(*input.sizes, sizes.begin(), [](const Declaration::Size& size) {
      return size.symbol.empty() ? std::to_string(size.fixed) : printable(size.symbol);
    });
    given.refuse(fmt::format("it is {}, but must have rank {}: [{}]", shape_text(shape),
                             sizes.size(), fmt::join(sizes, ", ")));
  }
  const ElementType& type = type_of(input);
  if (is_float(values.encoding) != (type.kind == Kind::real)) {
    given.refuse(fmt::format("it holds {}, but the model wants {}",
                             is_float(values.encoding) ? "floats" : "integers", type.name));
  }
  if (type.kind == Kind::real) return;
  given.check_range(whole_view(0, shape), std::max<double>(type.lowest, INT32_MIN),
                    std::min<double>(type.highest, INT32_MAX),
                    type.highest > INT32_MAX ? "the device's INT32" : type.name);
}

}  // namespace

void GivenInput::refuse(std::string_view cause) const {
  throw InputError(
      fmt::format("{}, for the input {}: {}", printable(path), in_quotes(name), cause));
}

void GivenInput::check_range(const View& view, double lowest, double highest,
                             std::string_view what) const {
  for (uint64_t i = 0, count = view.elements(); i < count; ++i) {
    double number = 0;
    decode(array.values, place_in(view, i), {&number, 1});
    if (number >= lowest && number <= highest) continue;
    refuse(fmt::format("it holds {}, but {} goes from {} to {}", number, what, lowest, highest));
  }
}

const ElementType& type_of(const Declaration& declaration) {
  return declaration.type == 0 ? usual_type(Kind::real) : element_type(declaration.type);
}

GivenInputs read_given_inputs(const FileGraph& graph, const std::vector<InputFile>& files) {
  GivenInputs all;
  for (const InputFile& file : files) {
    const Declaration& input = input_for(file, graph);
    const GivenInput given{input.name, file.path, read_array(file.path)};
    if (const auto [earlier, is_new] = all.emplace(input.name, given); !is_new) {
      given.refuse(printable(earlier->second.path) + " gives it already");
    }
    check_given(given, input);
  }
  return all;
}

}  // namespace systole::onnx_reader
