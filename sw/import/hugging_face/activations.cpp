#include "sw/import/hugging_face/activations.h"

#include <algorithm>
#include <array>
#include <utility>

namespace systole::hugging_face {
namespace {

template <Function Plain>
View plain(GraphBuilder& graph, const View& x) {
  return graph.apply(Plain, {x});
}

View with_number(GraphBuilder& graph, Function function, const View& x, double number) {
  return graph.apply(function, {x, graph.number(number)});
}

View relu(GraphBuilder& graph, const View& x) {
  return with_number(graph, Function::maximum, x, 0);
}

View relu6(GraphBuilder& graph, const View& x) {
  return with_number(graph, Function::minimum, relu(graph, x), 6);
}

View squared_relu(GraphBuilder& graph, const View& x) {
  return graph.apply(Function::multiply, {x, relu(graph, x)});
}

View leaky_relu(GraphBuilder& graph, const View& x) {
  return graph.apply(Function::maximum, {x, with_number(graph, Function::multiply, x, 0.01)});
}

View clipped_gelu(GraphBuilder& graph, const View& x) {
  return with_number(graph, Function::minimum, graph.apply(Function::gelu, {x}), 10);
}

View quick_gelu(GraphBuilder& graph, const View& x) {
  const View gate =
      graph.apply(Function::sigmoid, {with_number(graph, Function::multiply, x, 1.702)});
  return graph.apply(Function::multiply, {x, gate});
}

View mish(GraphBuilder& graph, const View& x) {
  const View gate = graph.apply(Function::tanh, {graph.apply(Function::softplus, {x})});
  return graph.apply(Function::multiply, {x, gate});
}

using NamedActivation = std::pair<std::string_view, Activation>;

constexpr auto kActivations = std::to_array<NamedActivation>({
    {"gelu", plain<Function::gelu>},
    {"gelu_python", plain<Function::gelu>},
    {"gelu_new", plain<Function::gelu_tanh>},
    {"gelu_fast", plain<Function::gelu_tanh>},
    {"gelu_accurate", plain<Function::gelu_tanh>},
    {"gelu_pytorch_tanh", plain<Function::gelu_tanh>},
    {"gelu_python_tanh", plain<Function::gelu_tanh>},
    {"gelu_10", clipped_gelu},
    {"quick_gelu", quick_gelu},
    {"silu", plain<Function::silu>},
    {"swish", plain<Function::silu>},
    {"mish", mish},
    {"sigmoid", plain<Function::sigmoid>},
    {"tanh", plain<Function::tanh>},
    {"relu", relu},
    {"relu2", squared_relu},
    {"relu6", relu6},
    {"leaky_relu", leaky_relu},
});

}  // namespace

Activation activation_called(std::string_view name) {
  const auto* const found = std::ranges::find(kActivations, name, &NamedActivation::first);
  return found == kActivations.end() ? nullptr : found->second;
}

}  // namespace systole::hugging_face
