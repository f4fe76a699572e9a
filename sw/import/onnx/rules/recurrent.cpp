// LSTM, GRU and RNN: one product for the inputs of all time steps; then, for each, the state's
// product and the gates.

#include <fmt/core.h>

#include "sw/import/onnx/rules/activations.h"
#include "sw/import/onnx/rules/products.h"
#include "sw/import/onnx/rules/rules.h"

namespace systole::onnx_reader {
namespace {

/// Each is batch × hidden. Only an LSTM has a cell.
struct CellState {
  Value hidden, cell;
};

/// What one direction's steps share.
struct Direction {
  const Call& call;
  uint64_t size;                        ///< Of the hidden state.
  Value recurrence;                     ///< Hidden × the gates side by side.
  std::optional<Value> recurrent_bias;  ///< Unless the input's product has added it.
  std::optional<Value> peepholes;
  std::span<const Activation> activations;

  Value gate(const Value& all, uint64_t index) const {
    return all.sliced(all.rank() - 1, index * size, size);
  }
  Value activate(size_t index, const Value& x, bool clips = true) const {
    const Activation& activation = activations[index];
    const double limit = clips ? call.real("clip", 0) : 0;
    return activation.of(limit > 0 ? clamp(x, -limit, limit) : x, activation.alpha,
                         activation.beta);
  }
  Value recur(const Value& state, uint64_t first_gate, uint64_t gates, uint64_t time) const {
    const auto some = [&](const Value& x) {
      return x.sliced(x.rank() - 1, first_gate * size, gates * size);
    };
    call.begin(fmt::format("step{}", time));
    Value sums = multiply(state, some(recurrence),
                          recurrent_bias ? std::optional(some(*recurrent_bias)) : std::nullopt);
    call.begin(fmt::format("gates{}", time));
    return sums;
  }
};

CellState rnn_step(const Direction& net, const Value& input, const CellState& last, uint64_t time) {
  return {net.activate(0, net.recur(last.hidden, 0, 1, time) + input), last.cell};
}

CellState gru_step(const Direction& net, const Value& input, const CellState& last, uint64_t time) {
  const bool resets_after = net.call.flag("linear_before_reset");
  const Value sums = net.recur(last.hidden, 0, resets_after ? 3 : 2, time);
  const Value reset = net.activate(0, net.gate(sums, 1) + net.gate(input, 1));
  const Value recalled =
      resets_after ? reset * net.gate(sums, 2) : net.recur(reset * last.hidden, 2, 1, time);
  const Value fresh = net.activate(1, recalled + net.gate(input, 2));
  const Value kept = net.activate(0, net.gate(sums, 0) + net.gate(input, 0));
  return {fresh + kept * (last.hidden - fresh), last.cell};
}

CellState lstm_step(const Direction& net, const Value& input, const CellState& last,
                    uint64_t time) {
  const Value sums = net.recur(last.hidden, 0, 4, time);
  const auto sum_of = [&](uint64_t gate) { return net.gate(sums, gate) + net.gate(input, gate); };
  const auto opening = [&](uint64_t gate, const Value& cell) {
    const Value sum = sum_of(gate);
    return net.activate(0, net.peepholes ? sum + net.gate(*net.peepholes, gate) * cell : sum);
  };
  const Value in = opening(0, last.cell);
  const Value kept = (net.call.flag("input_forget") ? 1 - in : opening(2, last.cell)) * last.cell;
  const Value cell = kept + in * net.activate(1, sum_of(3));
  const Value out = opening(1, cell);
  return {out * net.activate(2, cell, false), cell};
}

struct CellKind {
  uint64_t gates;
  std::vector<std::string> activations;
  CellState (*step)(const Direction&, const Value& input, const CellState& last, uint64_t time);
};

/// Those of each direction in turn, with the parameters that the node lists for those that take
/// any.
std::vector<Activation> activations_of(const Call& call, const CellKind& kind,
                                       uint64_t directions) {
  const Attribute* given = call.attribute("activations");
  const auto& names = given != nullptr && !given->texts.empty() ? given->texts : kind.activations;
  const std::vector<double> alphas = call.reals("activation_alpha");
  const std::vector<double> betas = call.reals("activation_beta");
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  std::vector<Activation> all;
  for (size_t i = 0; i < directions * kind.activations.size(); ++i) {
    Activation& next = all.emplace_back(activation_named(names[i % names.size()]));
    if (next.parameters > 0 && alpha != alphas.end()) next.alpha = *alpha++;
    if (next.parameters > 1 && beta != betas.end()) next.beta = *beta++;
  }
  return all;
}

/// Directions × batch × hidden.
Value initial_state(const Call& call, size_t input, const Sizes& shape) {
  if (!call.has(input)) return filled(call.in(0), shape, 0);
  const Value state =
      call.rebatched(call.flag("layout") ? call.in(input).moved(0, 1) : call.in(input), 1);
  require(state.shape() == shape, "its initial state does not fit its input and weights");
  return state;
}

/// Runs over `inputs`, which are time × batch × gates, and gives time × batch × hidden.
Value unrolled(const Direction& net, const CellKind& kind, const Value& inputs, bool is_backwards,
               CellState& state) {
  const Call& call = net.call;
  const uint64_t length = inputs.size(0);
  std::optional<Value> lengths;
  if (call.has(4) && call.in(4).folded() != Numbers(call.in(4).elements(), length)) {
    call.emitter.stand_in(call.in(4),
                          whole_numbers(static_cast<double>(length), static_cast<double>(length)));
    lengths = call.rebatched(call.in(4), 0).reshaped({inputs.size(1), 1});
  }
  std::vector<Value> outputs(length);
  for (uint64_t i = 0; i < length; ++i) {
    const uint64_t time = is_backwards ? length - 1 - i : i;
    CellState next = kind.step(net, inputs.at(0, time), state, time);
    outputs[time] = next.hidden;
    if (lengths) {
      const Value is_live = static_cast<double>(time) < *lengths;
      outputs[time] = where(is_live, next.hidden, 0);
      next = {where(is_live, next.hidden, state.hidden), where(is_live, next.cell, state.cell)};
    }
    outputs[time] = outputs[time].unsqueezed(0);
    state = next;
  }
  call.begin("outputs");
  return concatenate(outputs, 0);
}

Value recurrent(Call& call, const CellKind& kind) {
  const Value& w = call.in(1);
  const Value& r = call.in(2);
  require(call.in(0).rank() == 3 && w.rank() == 3 && call.in(0).elements() > 0,
          "X and W must have rank 3");
  const bool batch_first = call.flag("layout");
  const Value x = batch_first ? call.in(0).moved(0, 1) : call.in(0);
  const uint64_t directions = w.size(0);
  const uint64_t size = r.size(2);
  const uint64_t width = kind.gates * size;
  if (w.size(1) != width || r.shape() != Sizes{directions, width, size} || w.elements() == 0 ||
      directions > 2) {
    refuse_pair(w, r);
  }
  call.emitter.reserve(x.size(0) * directions * kind.gates * 4);
  const bool is_reversed = call.choice("direction", {"forward", "reverse", "bidirectional"}) == 1;

  call.begin("input");
  std::optional<Value> biases;
  std::optional<Value> bias;
  const bool adds_later = call.flag("linear_before_reset");
  if (call.has(3)) {
    biases = call.in(3).reshaped({directions, 2, width});
    bias = (adds_later ? biases->at(1, 0) : biases->at(1, 0) + biases->at(1, 1))
               .reshaped({directions * width});
  }
  const Value inputs = multiply(x, w.regrouped(0, 2, {directions * width}).moved(0, 1), bias);
  const Sizes shape{directions, x.size(1), size};
  const CellState initial{initial_state(call, 5, shape), initial_state(call, 6, shape)};
  const std::vector<Activation> activations = activations_of(call, kind, directions);

  std::vector<Value> outputs;
  std::vector<Value> hiddens;
  std::vector<Value> cells;
  for (uint64_t d = 0; d < directions; ++d) {
    const Direction net{
        call,
        size,
        r.at(0, d).moved(0, 1),
        biases && adds_later ? std::optional(biases->at(0, d).at(0, 1)) : std::nullopt,
        call.has(7) ? std::optional(call.in(7).at(0, d)) : std::nullopt,
        std::span(activations).subspan(d * kind.activations.size())};
    CellState state{initial.hidden.at(0, d), initial.cell.at(0, d)};
    outputs.push_back(
        unrolled(net, kind, inputs.sliced(2, d * width, width), is_reversed || d == 1, state)
            .unsqueezed(1));
    hiddens.push_back(state.hidden.unsqueezed(0));
    cells.push_back(state.cell.unsqueezed(0));
  }
  call.outputs[1] = concatenate(hiddens, 0).moved(batch_first ? 1 : 0, 0);
  call.outputs[2] = concatenate(cells, 0).moved(batch_first ? 1 : 0, 0);
  return concatenate(outputs, 1).moved(batch_first ? 2 : 0, 0);
}

}  // namespace

Rules recurrent_rules() {
  return {
      {"GRU",
       [](Call& call) {
         return recurrent(call, {3, {"Sigmoid", "Tanh"}, gru_step});
       }},
      {"LSTM",
       [](Call& call) {
         return recurrent(call, {4, {"Sigmoid", "Tanh", "Tanh"}, lstm_step});
       }},
      {"RNN",
       [](Call& call) {
         return recurrent(call, {1, {"Tanh"}, rnn_step});
       }},
  };
}

}  // namespace systole::onnx_reader
