#include "tb/reference/interpreter.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <type_traits>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "tb/reference/interval.h"
#include "tb/reference/reference_attention.h"
#include "tb/reference/sides.h"
#include "tb/reference/walk.h"

namespace systole {
namespace {

using reference::for_each_run;
using reference::value_of;
using reference::values_of;

/// An expression takes about so many elements at a time.
constexpr uint64_t kBlockElements = 2048;
/// About what an element of an expression costs, in multiply-adds.
constexpr uint64_t kStepsPerElement = 32;

/// The elements of a tensor that no node has written to: zeros, if it has no values.
void read_given(const Tensor& tensor, uint64_t place, uint64_t stride, std::span<double> numbers) {
  if (std::holds_alternative<std::monostate>(tensor.values)) return;
  if (stride == 1) return read_values(tensor.values, place, numbers);
  for (uint64_t i = 0; i < numbers.size(); ++i) {
    if (stride == 0 && i > 0) {
      numbers[i] = numbers[0];
    } else {
      read_values(tensor.values, place + i * stride, numbers.subspan(i, 1));
    }
  }
}

/// The results of one instruction over a block of whole rows.
template <typename Number>
std::vector<Number> results_of(Function function, const reference::Rows<Number>& block,
                               uint64_t row_length) {
  const uint64_t count = block[0].size();
  const uint64_t each = reduces(function) ? 1 : row_length;
  std::vector<Number> results(count / row_length * each);
  if (!works_on_rows(function)) {
    for (uint64_t i = 0; i < count; ++i)
      results[i] = value_of(function, block[0][i], block[1][i], block[2][i]);
    return results;
  }
  for (uint64_t row = 0; row < count / row_length; ++row) {
    reference::Rows<Number> rows;
    for (size_t i = 0; i < rows.size(); ++i)
      rows[i] = block[i].subspan(row * row_length, row_length);
    values_of(function, rows, std::span(results).subspan(row * each, each));
  }
  return results;
}

/// It only adds, subtracts and multiplies integers, which the vector unit does without rounding.
bool is_exact_in_integers(const Node& node, const op::Expression& expression, const Graph& graph) {
  const auto is_whole = [&](const View& view) { return graph.tensor_of(view).kind != Kind::real; };
  return is_whole(node.output) && std::ranges::all_of(node.inputs, is_whole) &&
         std::ranges::all_of(expression.code, keeps_integers_exact, &Instruction::function);
}

/// Nothing rounds them in FP64 either.
std::vector<double> integer_results_of(Function function, const reference::Rows<double>& block) {
  return results_of(function, block, 1);
}

std::vector<reference::Interval> integer_results_of(
    Function function, const reference::Rows<reference::Interval>& block) {
  std::vector<reference::Interval> results = results_of(function, block, 1);
  for (size_t i = 0; i < results.size(); ++i) {
    if (block[0][i].is_exact() && block[1][i].is_exact())
      results[i] = reference::Interval(value_of(function, block[0][i].low, block[1][i].low, 0));
  }
  return results;
}

/// For each output of one plane, the places of its window's elements, padding left out.
std::vector<uint64_t> window_places(const op::Pool& pool, uint64_t output) {
  std::vector<uint64_t> places{0};
  uint64_t pitch = 1;
  for (auto axis = pool.windows.rbegin(); axis != pool.windows.rend(); ++axis) {
    std::vector<uint64_t> wider;
    for (uint64_t tap = 0; tap < axis->filter; ++tap) {
      const uint64_t padded = output % axis->output() * axis->stride + tap * axis->dilation;
      if (padded < axis->pad_before || padded >= axis->pad_before + axis->input) continue;
      for (const uint64_t place : places)
        wider.push_back((padded - axis->pad_before) * pitch + place);
    }
    places = std::move(wider);
    output /= axis->output();
    pitch *= axis->input;
  }
  return places;
}

uint64_t row_named(double index, const View& table, const Node& node) {
  const auto rows = static_cast<double>(table.shape.at(0));
  if (index >= -rows && index < rows)
    return static_cast<uint64_t>(index < 0 ? index + rows : index);
  throw InputError(fmt::format("layer {}: the index {} lies outside a table of {} rows",
                               in_quotes(node.label.name), index, table.shape[0]));
}

uint64_t row_named(reference::Interval index, const View& table, const Node& node) {
  return row_named(index.low, table, node);
}

void finish_sums(const Node& node, const reference::Term& term, const reference::InputReader& read,
                 std::span<double> sums) {
  const op::Finish& finish = *finish_of(node);
  for (double& sum : sums) sum *= finish.scale;
  for (const op::Side side : {op::Side::col_scales, op::Side::row_scales}) {
    const std::vector<double> scales = reference::output_scales_of(node, side, term, read);
    std::ranges::transform(scales, sums, sums.begin(), std::multiplies());
  }
  if (finish.third == op::Finish::Third::shift)
    std::ranges::transform(read(2, term.third, sums.size()), sums, sums.begin(), std::plus());
  for (double& sum : sums) sum = std::min(finish.relu && sum < 0 ? 0 : sum, finish.ceiling);
  if (!finish.zero) return;
  for (double& sum : sums) sum = std::clamp(std::nearbyint(sum) + *finish.zero, -128.0, 127.0);
}

}  // namespace

template <typename Number>
Interpreter<Number>::Interpreter(const Graph& graph)
    : graph_(graph), tensors_(graph.tensors.size()), dead_from_(graph.nodes.size() + 1) {
  std::vector<size_t> ends(graph.tensors.size());
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const View& input : graph.nodes[i].inputs) ends[input.tensor] = i + 1;
    ends[graph.nodes[i].output.tensor] = i + 1;
  }
  for (const Output& output : graph.outputs) ends[output.view.tensor] = graph.nodes.size();
  for (TensorId tensor = 0; tensor < ends.size(); ++tensor)
    dead_from_[ends[tensor]].push_back(tensor);
}

template <typename Number>
void Interpreter<Number>::skip() {
  for (const TensorId tensor : dead_from_[next_++]) tensors_[tensor] = std::vector<Number>();
}

template <typename Number>
void Interpreter<Number>::run_until(size_t end, const RowsDone& rows_done) {
  while (next_ < end) {
    const Node& node = graph_.nodes.at(next_);
    skip();
    const std::vector<TensorId> held = hold_strided_inputs(node);
    if (const auto* expression = std::get_if<op::Expression>(&node.op)) {
      run(node, *expression);
    } else if (const auto* pool = std::get_if<op::Pool>(&node.op)) {
      run(node, *pool);
    } else if (std::holds_alternative<op::Gather>(node.op)) {
      gather(node);
    } else if (std::holds_alternative<op::Scatter>(node.op)) {
      scatter(node);
    } else if (std::holds_alternative<op::Attention>(node.op)) {
      attend(node);
    } else {
      multiply(node, rows_done);
    }
    for (const TensorId tensor : held) {
      if (tensor != node.output.tensor) tensors_[tensor] = std::vector<Number>();
    }
  }
}

/// Given values are quick to read in order, and slow to pick from. They are held for one node
/// alone, since a generation would otherwise hold all weights.
template <typename Number>
std::vector<TensorId> Interpreter<Number>::hold_strided_inputs(const Node& node) {
  std::vector<TensorId> held;
  if (std::holds_alternative<op::Gather>(node.op)) return held;
  for (const View& view : node.inputs) {
    const Tensor& tensor = graph_.tensor_of(view);
    if (tensors_[view.tensor].empty() && !view.axes.empty() && view.axes.back().stride > 1 &&
        view.elements() >= tensor.elements() / 4) {
      tensors_[view.tensor] = read(whole_view(view.tensor, tensor.shape));
      held.push_back(view.tensor);
    }
  }
  return held;
}

template <typename Number>
std::vector<Number> Interpreter<Number>::read(const View& view, uint64_t first,
                                              uint64_t count) const {
  const std::vector<Number>& written = tensors_[view.tensor];
  if (written.empty()) {
    std::vector<double> given(count);
    for_each_run(view, first, count, [&](uint64_t done, uint64_t place, Axis run) {
      read_given(graph_.tensor_of(view), place, run.stride,
                 std::span(given).subspan(done, run.size));
    });
    if constexpr (std::is_same_v<Number, double>) {
      return given;
    } else {
      return std::vector<Number>(given.begin(), given.end());
    }
  }
  std::vector<Number> numbers(count);
  for_each_run(view, first, count, [&](uint64_t done, uint64_t place, Axis run) {
    for (uint64_t i = 0; i < run.size; ++i) numbers[done + i] = written.at(place + i * run.stride);
  });
  return numbers;
}

template <typename Number>
void Interpreter<Number>::write(const View& view, uint64_t first, std::span<const Number> numbers) {
  std::vector<Number>& written = tensors_[view.tensor];
  if (written.empty()) written = read(whole_view(view.tensor, graph_.tensor_of(view).shape));
  for_each_run(view, first, numbers.size(), [&](uint64_t done, uint64_t place, Axis run) {
    for (uint64_t i = 0; i < run.size; ++i) written.at(place + i * run.stride) = numbers[done + i];
  });
}

template <typename Number>
void Interpreter<Number>::store(const View& view, std::vector<Number> numbers) {
  const bool is_whole_tensor =
      view.axes.size() == 1 && numbers.size() == graph_.tensor_of(view).elements();
  if (!is_whole_tensor) return write(view, 0, numbers);
  tensors_[view.tensor] = std::move(numbers);
}

template <typename Number>
void Interpreter<Number>::run(const Node& node, const op::Expression& expression) {
  const Function last = expression.code.back().function;
  const View& domain = reduces(last) ? node.inputs.at(0) : node.output;
  const uint64_t elements = domain.elements();
  const uint64_t row_length =
      works_on_rows(last) ? elements_in(std::span(domain.shape).last(expression.row_rank)) : 1;
  const uint64_t block = std::max<uint64_t>(kBlockElements / row_length, 1) * row_length;
  const bool is_exact = is_exact_in_integers(node, expression, graph_);

  std::vector<Number> output(node.output.elements());
  const unsigned threads = reference::threads_for(elements * kStepsPerElement);
  in_parallel((elements + block - 1) / block, threads, [&](uint64_t index) {
    const uint64_t first = index * block;
    std::vector<std::vector<Number>> sources(kFirstResult);
    for (size_t i = 0; i < node.inputs.size(); ++i)
      sources.at(i) = read(node.inputs[i], first, std::min(block, elements - first));
    for (const Instruction& instruction : expression.code) {
      reference::Rows<Number> arguments;
      for (size_t i = 0; i < arguments.size(); ++i) {
        const bool is_taken = i < info(instruction.function).arguments;
        arguments[i] = sources.at(instruction.sources[is_taken ? i : 0]);
      }
      sources.push_back(is_exact ? integer_results_of(instruction.function, arguments)
                                 : results_of(instruction.function, arguments, row_length));
    }
    std::ranges::copy(sources.back(), &output[reduces(last) ? first / row_length : first]);
  });
  store(node.output, std::move(output));
}

template <typename Number>
void Interpreter<Number>::run(const Node& node, const op::Pool& pool) {
  const std::vector<Number> input = read(node.inputs[0]);
  const uint64_t inputs = elements_in(std::span(node.inputs[0].shape).last(pool.windows.size()));
  const uint64_t outputs = elements_in(std::span(node.output.shape).last(pool.windows.size()));
  std::vector<Number> output(node.output.elements());
  for (uint64_t at = 0; at < outputs; ++at) {
    const std::vector<uint64_t> places = window_places(pool, at);
    std::vector<Number> window(places.size());
    for (uint64_t plane = 0; plane < output.size() / outputs; ++plane) {
      for (size_t i = 0; i < places.size(); ++i) window[i] = input[plane * inputs + places[i]];
      values_of(pool.reduction, reference::Rows<Number>{window},
                std::span(output).subspan(plane * outputs + at, 1));
    }
  }
  store(node.output, std::move(output));
}

template <typename Number>
void Interpreter<Number>::gather(const Node& node) {
  const View& table = node.inputs[0];
  const uint64_t length = table.elements() / table.shape.at(0);
  std::vector<Number> output;
  output.reserve(node.output.elements());
  for (const Number& index : read(node.inputs[1])) {
    if constexpr (std::is_same_v<Number, reference::Interval>) {
      if (!index.is_exact()) {
        output.insert(output.end(), length, Number::anything());
        continue;
      }
    }
    const std::vector<Number> row = read(table, row_named(index, table, node) * length, length);
    output.insert(output.end(), row.begin(), row.end());
  }
  store(node.output, std::move(output));
}

template <typename Number>
void Interpreter<Number>::scatter(const Node& node) {
  const std::vector<Number> updates = read(node.inputs[0]);
  const std::vector<Number> indices = read(node.inputs[1]);
  const uint64_t length = updates.size() / indices.size();
  for (size_t i = 0; i < indices.size(); ++i) {
    write(node.output, row_named(indices[i], node.output, node) * length,
          std::span(updates).subspan(i * length, length));
  }
}

template <typename Number>
void Interpreter<Number>::attend(const Node& node) {
  if constexpr (std::is_same_v<Number, double>) {
    store(node.output, reference::attend(node, [&](size_t input, uint64_t first, uint64_t count) {
            return read(node.inputs[input], first, count);
          }));
  } else {
    throw std::logic_error("attention is interpreted in FP64 alone");
  }
}

template <typename Number>
void Interpreter<Number>::multiply(const Node& node, const RowsDone& rows_done) {
  if constexpr (std::is_same_v<Number, double>) {
    const op::Finish& finish = *finish_of(node);
    const std::vector<double> ends =
        ragged_of(node) != nullptr ? read(node.inputs.back()) : std::vector<double>();
    const reference::InputReader inputs = [&](size_t input, uint64_t first, uint64_t count) {
      return read(node.inputs[input], first, count);
    };
    std::vector<double> sums(node.output.elements());
    for (const reference::Term& term : reference::terms_of(node, ends)) {
      const reference::Convolutions& one = term.one;
      const std::span<double> part = std::span(sums).subspan(term.output, one.outputs());
      if (finish.third == op::Finish::Third::bias || finish.third == op::Finish::Third::addend)
        std::ranges::copy(read(node.inputs[2], term.third, part.size()), part.begin());
      const auto told = [&](uint64_t rows) { rows_done(term.first_row() + rows); };
      add_in_order(one, read(node.inputs[0], term.input, one.inputs()),
                   reference::weights_of(node, term, inputs), part, rows_done ? told : RowsDone());
      finish_sums(node, term, inputs, part);
    }
    store(node.output, std::move(sums));
  } else {
    throw std::logic_error("products are interpreted in FP64 alone");
  }
}

template class Interpreter<double>;
template class Interpreter<reference::Interval>;

std::vector<std::vector<double>> interpret(const Graph& graph) {
  Interpreter<double> interpreter(graph);
  interpreter.run_until(graph.nodes.size());
  std::vector<std::vector<double>> outputs;
  outputs.reserve(graph.outputs.size());
  for (const Output& output : graph.outputs) outputs.push_back(interpreter.read(output.view));
  return outputs;
}

}  // namespace systole
