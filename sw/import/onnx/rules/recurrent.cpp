// LSTM, GRU and RNN: one product for the inputs of all time steps; then, for each, the state's
// product and the gates.

#include <fmt/core.h>

#include "sw/import/onnx/rules/activations.h"
#include "sw/import/onnx/rules/products.h"
#include "sw/import/onnx/rules/rules.h"

namespace systole::onnx_reader {
namespace {

/// Each is directions × batch × hidden. Only an LSTM has a cell.
struct CellState {
  Value hidden, cell;
};

/// What the steps share. Tensors have an axis for the directions first.
struct Recurrence {
  const Call& call;
  uint64_t size;                        ///< Of the hidden state.
  Value weights;                        ///< Hidden × the gates side by side.
  std::optional<Value> recurrent_bias;  ///< Unless the input's product has added it.
  std::optional<Value> peepholes;
  std::vector<Activation> activations;  ///< Those of each direction in turn.

  Value gate(const Value& all, uint64_t index) const {
    return all.sliced(all.rank() - 1, index * size, size);
  }
  Value activate(size_t index, const Value& x, bool clips = true) const {
    const double limit = clips ? call.real("clip", 0) : 0;
    const Value sums = limit > 0 ? clamp(x, -limit, limit) : x;
    const Activation& one = activations[index];
    const Activation& other = activations[index + (x.size(0) == 1 ? 0 : activations.size() / 2)];
    if (one == other) return one.of(sums, one.alpha, one.beta);
    return concatenate({one.of(sums.sliced(0, 0, 1), one.alpha, one.beta),
                        other.of(sums.sliced(0, 1, 1), other.alpha, other.beta)},
                       0);
  }
  Value recur(const Value& state, uint64_t first_gate, uint64_t gates, uint64_t time) const {
    const auto some = [&](const Value& x) {
      return x.sliced(x.rank() - 1, first_gate * size, gates * size);
    };
    call.begin(fmt::format("step{}", time));
    Value sums = multiply(state, some(weights),
                          recurrent_bias ? std::optional(some(*recurrent_bias)) : std::nullopt);
    call.begin(fmt::format("gates{}", time));
    return sums;
  }
};

CellState rnn_step(const Recurrence& net, const Value& input, const CellState& last,
                   uint64_t time) {
  return {net.activate(0, net.recur(last.hidden, 0, 1, time) + input), last.cell};
}

CellState gru_step(const Recurrence& net, const Value& input, const CellState& last,
                   uint64_t time) {
  const bool resets_after = net.call.flag("linear_before_reset");
  const Value sums = net.recur(last.hidden, 0, resets_after ? 3 : 2, time);
  const Value reset = net.activate(0, net.gate(sums, 1) + net.gate(input, 1));
  const Value recalled =
      resets_after ? reset * net.gate(sums, 2) : net.recur(reset * last.hidden, 2, 1, time);
  const Value fresh = net.activate(1, recalled + net.gate(input, 2));
  const Value kept = net.activate(0, net.gate(sums, 0) + net.gate(input, 0));
  return {fresh + kept * (last.hidden - fresh), last.cell};
}

CellState lstm_step(const Recurrence& net, const Value& input, const CellState& last,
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
  CellState (*step)(const Recurrence&, const Value& input, const CellState& last, uint64_t time);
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
  Value state =
      call.rebatched(call.flag("layout") ? call.in(input).moved(0, 1) : call.in(input), 1);
  require(state.shape() == shape, "its initial state does not fit its input and weights");
  return state;
}

bool is_backwards(const Call& call, uint64_t direction) {
  return direction == 1 || call.choice("direction", {"forward", "reverse", "bidirectional"}) == 1;
}

/// From time to the order of the steps, or back, for directions × time × anything.
Value in_step_order(const Call& call, const Value& x) {
  if (x.size(0) == 1) return is_backwards(call, 0) ? flipped(x, 1) : x;
  return concatenate({x.sliced(0, 0, 1), flipped(x.sliced(0, 1, 1), 1)}, 0);
}

/// Directions × steps × batch × 1: whether a step is within its sequence. Nothing if all are.
std::optional<Value> live_steps(const Call& call, const Value& inputs) {
  const uint64_t length = inputs.size(1);
  if (!call.has(4)) return std::nullopt;
  const std::optional<Numbers> lengths = call.in(4).folded();
  if (lengths && *lengths == Numbers(lengths->size(), length)) return std::nullopt;
  const auto all = static_cast<double>(length);
  call.emitter.stand_in(call.in(4), whole_numbers(all, all));
  const Value times =
      in_step_order(call, positions(inputs, 1).broadcast({inputs.size(0), length, 1, 1}));
  return times < call.rebatched(call.in(4), 0).reshaped({inputs.size(2), 1});
}

/// Runs over `inputs`, which are directions × steps × batch × gates, and gives the hidden states.
Value unrolled(const Recurrence& net, const CellKind& kind, const Value& inputs, CellState& state) {
  const std::optional<Value> live = live_steps(net.call, inputs);
  std::vector<Value> outputs(inputs.size(1));
  for (uint64_t step = 0; step < outputs.size(); ++step) {
    CellState next = kind.step(net, inputs.at(1, step), state, step);
    outputs[step] = (live ? where(live->at(1, step), next.hidden, 0) : next.hidden).unsqueezed(1);
    if (live) {
      const Value is_live = live->at(1, step);
      next = {where(is_live, next.hidden, state.hidden), where(is_live, next.cell, state.cell)};
    }
    state = next;
  }
  net.call.begin("outputs");
  return concatenate(outputs, 1);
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
  call.emitter.reserve(x.size(0) * kind.gates * 4);

  call.begin("input");
  std::optional<Value> bias;
  std::optional<Value> recurrent_bias;
  if (call.has(3)) {
    const Value biases = call.in(3).reshaped({directions, 2, 1, width});
    if (call.flag("linear_before_reset")) recurrent_bias = biases.at(1, 1);
    bias = recurrent_bias ? biases.at(1, 0) : biases.at(1, 0) + biases.at(1, 1);
  }
  std::vector<Value> projections;
  for (uint64_t d = 0; d < directions; ++d) {
    const Value own = is_backwards(call, d) ? flipped(x, 0) : x;
    projections.push_back(
        multiply(own, w.at(0, d).moved(1, 0), bias ? std::optional(bias->at(0, d)) : std::nullopt)
            .unsqueezed(0));
  }
  const Recurrence net{
      call,
      size,
      r.moved(2, 1),
      recurrent_bias,
      call.has(7) ? std::optional(call.in(7).reshaped({directions, 1, 3 * size})) : std::nullopt,
      activations_of(call, kind, directions)};
  const Sizes shape{directions, x.size(1), size};
  CellState state{initial_state(call, 5, shape), initial_state(call, 6, shape)};
  const Value outputs =
      in_step_order(call, unrolled(net, kind, concatenate(projections, 0), state));
  call.outputs[1] = state.hidden.moved(batch_first ? 1 : 0, 0);
  call.outputs[2] = state.cell.moved(batch_first ? 1 : 0, 0);
  return outputs.moved(0, 1).moved(batch_first ? 2 : 0, 0);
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
