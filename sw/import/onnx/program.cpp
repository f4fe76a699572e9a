#include "sw/import/onnx/program.h"

#include <fmt/core.h>

#include <algorithm>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"

namespace systole::onnx_reader {
namespace {

Dims to_integers(const Numbers& numbers) {
  Dims integers(numbers.size());
  std::ranges::transform(numbers, integers.begin(), to_integer);
  return integers;
}

Source add_step(Call& call, Layer layer, Role role, std::string_view label) {
  Program& program = call.program;
  check_count(program.steps.size() + 1, kMaxNodes, "operations");
  validate(layer.shape);
  layer.name = label.empty() ? call.name : fmt::format("{}/{}", call.name, label);
  program.nodes.back().is_work = true;
  program.steps.push_back({program.nodes.size() - 1, std::move(layer), role});
  return Source::from(program.steps.size() - 1);
}

/// Where only the weights are quantised, the product runs in the type of the activations.
std::optional<DType> operand_type(const Value& a, const Value& b) {
  if (a.quantised && b.quantised) {
    return info(*a.quantised).bits < info(*b.quantised).bits ? b.quantised : a.quantised;
  }
  // An operator that takes INT8 weights as they are quantises its input itself.
  return !a.dtype || b.dtype == DType::int8 ? b.dtype : a.dtype;
}

}  // namespace

void require(bool condition, std::string_view cause) {
  if (!condition) throw InputError(std::string(cause));
}

size_t axis_index(int64_t axis, size_t rank) {
  const auto axes = static_cast<int64_t>(rank);
  if (axis < -axes || axis >= axes) {
    throw InputError(fmt::format("a tensor of rank {} has no axis {}", rank, axis));
  }
  return axis < 0 ? axis + axes : axis;
}

Dims broadcast(const Dims& a, const Dims& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Dims both = a;
  for (size_t i = 0; i < b.size(); ++i) {
    int64_t& size = both[a.size() - b.size() + i];
    if (size == 1) size = b[i];
    if (b[i] != 1 && b[i] != size) {
      throw InputError(fmt::format("{} and {} do not broadcast", shape_text(a), shape_text(b)));
    }
  }
  return both;
}

int64_t Value::size(int64_t axis) const { return dims[axis_index(axis, rank())]; }

Value Value::reshaped(Dims to) const {
  if (count(to) != elements()) {
    throw InputError(fmt::format("{} cannot become {}", shape_text(dims), shape_text(to)));
  }
  Value value = *this;
  if (to != dims) value.padding.reset();
  value.dims = std::move(to);
  return value;
}

Value Value::part(Dims to, int64_t first_element) const {
  Value value{{std::move(to), integer, nullptr, dtype, quantised}, source};
  if (source.kind == Source::Kind::layer || source.kind == Source::Kind::input) {
    value.source.first_element += first_element;
  } else if (count(value.dims) != elements()) {
    value.source.layer = 0;  // Another part may be just as large.
  }
  return value;
}

double Value::at(const Dims& index) const {
  int64_t offset = 0;
  for (size_t axis = 0; axis < rank(); ++axis) {
    offset = offset * dims[axis] + (dims[axis] == 1 ? 0 : index.at(index.size() - rank() + axis));
  }
  return numbers->at(offset);
}

Value Value::filled(const std::function<double(const Dims&)>& element) const {
  Value value = *this;
  if (elements() > kMaxFoldedElements) return value;
  Numbers all(elements());
  Dims index(rank());
  for (double& number : all) {
    number = element(index);
    for (size_t axis = rank(); axis-- > 0 && ++index[axis] == dims[axis];) index[axis] = 0;
  }
  value.numbers = std::make_shared<Numbers>(std::move(all));
  return value;
}

bool Call::wants(size_t output) const {
  return output < node.outputs.size() && !node.outputs[output].empty();
}

const Value& Call::in(size_t input) const {
  require(has(input), "it lacks an input that the operator needs");
  return *inputs[input];
}

std::vector<Value> Call::all_inputs(size_t first) const {
  std::vector<Value> present;
  for (size_t i = first; i < inputs.size(); ++i) {
    if (has(i)) present.push_back(in(i));
  }
  return present;
}

const Numbers& Call::numbers(size_t input) const {
  if (in(input).numbers) return *in(input).numbers;
  throw InputError(fmt::format(
      "its shape depends on the values of {}, which {}", in_quotes(node.inputs.at(input)),
      in(input).is_constant() ? "are not in the file or cannot be worked out from it"
                              : "only a run of the network would give"));
}

Dims Call::integers(size_t input) const { return to_integers(numbers(input)); }

double Call::scalar(size_t input) const {
  if (numbers(input).size() == 1) return numbers(input)[0];
  throw InputError(in_quotes(node.inputs.at(input)) + " must be one number");
}

const Attribute* Call::attribute(std::string_view key) const {
  const auto found = attributes.find(key);
  return found == attributes.end() ? nullptr : found->second;
}

int64_t Call::integer(std::string_view key, int64_t fallback) const {
  return list(key, {fallback})[0];
}

int64_t Call::positive(std::string_view key) const {
  if (const int64_t value = integer(key, 0); value > 0) return value;
  throw InputError(fmt::format("it needs an attribute {} of at least 1", in_quotes(key)));
}

std::string Call::text(std::string_view key, std::string_view fallback) const {
  const Attribute* found = attribute(key);
  return found != nullptr && !found->text.empty() ? found->text : std::string(fallback);
}

Dims Call::list(std::string_view key, Dims fallback) const {
  const Attribute* found = attribute(key);
  if (found == nullptr || found->numbers.empty()) return fallback;
  if (std::ssize(found->numbers) > kMaxFoldedElements) {
    throw InputError(
        fmt::format("{} has more values than the limit of {}", in_quotes(key), kMaxFoldedElements));
  }
  return to_integers(found->numbers);
}

Dims Call::list_or_input(std::string_view key, size_t input) const {
  return has(input) ? integers(input) : list(key);
}

Value Call::rows_of(const Value& table, int64_t elements) {
  const int64_t read = std::min(table.elements(), elements);
  if (table.is_constant() && table.rank() > 1) {
    const Table whole{program.steps.size(), table.elements()};
    int64_t& unread =
        program.tables.emplace(table.source.layer, whole).first->second.unread_elements;
    unread -= std::min(unread, read);
  }
  return table.part({read});
}

Value Call::vector(const VectorWork& work, Dims dims, const std::vector<Value>& operands) {
  Value result{{std::move(dims), !operands.empty() && operands[0].integer}};
  const auto typed =
      std::ranges::find_if(operands, [](const Value& v) { return v.dtype.has_value(); });
  if (typed != operands.end()) result.dtype = typed->dtype;
  const int64_t elements = result.elements();
  const auto is_data = [](const Value& v) { return !v.is_constant() && v.elements() > 0; };
  if (elements == 0 || std::ranges::none_of(operands, is_data)) return result;

  int64_t cols = work.cols;
  if (cols == 0) cols = result.dims.empty() ? 1 : result.dims.back();
  VectorShape shape{work.op, static_cast<uint64_t>(elements / cols), static_cast<uint64_t>(cols),
                    static_cast<uint64_t>(work.steps)};
  Layer layer;
  for (const Value& operand : operands) {
    // A constant scalar is part of the instruction.
    if (!is_data(operand) && operand.elements() <= 1) continue;
    shape.operands.push_back(operand.elements());
    layer.sources.push_back(operand.source);
    if (work.role != Role::apart && is_data(operand) && operand.elements() == elements) {
      result.channels = operand.channels;
    }
  }
  layer.shape = std::move(shape);
  result.source = add_step(*this, std::move(layer), work.role, work.label);
  return result;
}

Value Call::product(const ProductWork& work, Dims dims, const Value& a, const Value& b) {
  Value result{{std::move(dims), false, nullptr, a.dtype ? a.dtype : b.dtype}};
  if (result.elements() == 0 || a.elements() == 0 || b.elements() == 0) return result;
  result.channels = work.channels;
  result.source =
      add_step(*this, {.shape = work.shape, .bias = work.bias, .sources = {a.source, b.source}},
               Role::apart, work.label);
  if (const std::optional<DType> type = operand_type(a, b)) {
    program.macs[*type] = saturating_sum({program.macs[*type], macs_of(work.shape)});
  }
  return result;
}

Rule on_inputs(std::vector<size_t> positions, Rule rule) {
  return [positions = std::move(positions), rule = std::move(rule)](Call& call) {
    std::vector<std::optional<Value>> kept;
    kept.reserve(positions.size());
    for (const size_t i : positions) kept.push_back(call.has(i) ? call.inputs[i] : std::nullopt);
    call.inputs = std::move(kept);
    return rule(call);
  };
}

Value joined(Call& call, Dims dims, std::vector<Value> parts, std::string_view label) {
  std::erase_if(parts, [](const Value& part) { return part.elements() == 0; });
  if (parts.size() == 1 && parts[0].elements() == count(dims)) {
    return parts[0].reshaped(std::move(dims));
  }
  if (parts.size() <= kMaxVectorOperands) {
    return call.vector({.label = label}, std::move(dims), parts);
  }
  std::vector<Value> batches;
  for (size_t first = 0; first < parts.size(); first += kMaxVectorOperands) {
    const auto some =
        std::span(parts).subspan(first).first(std::min(kMaxVectorOperands, parts.size() - first));
    int64_t elements = 0;
    for (const Value& part : some) elements += part.elements();
    batches.push_back(joined(call, {elements}, {some.begin(), some.end()}, label));
  }
  return joined(call, std::move(dims), std::move(batches), label);
}

}  // namespace systole::onnx_reader
