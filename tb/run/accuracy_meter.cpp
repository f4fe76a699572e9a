#include "tb/run/accuracy_meter.h"

#include <algorithm>
#include <utility>

#include "tb/metrics/ratio.h"
#include "tb/reference/held_product.h"
#include "tb/reference/reference_formats.h"
#include "tb/run/sparse_layers.h"

namespace systole {
namespace {

bool has_output(const Graph& graph, bool is_real) {
  return std::ranges::any_of(graph.outputs, [&](const Output& output) {
    return (graph.tensor_of(output.view).kind == Kind::real) == is_real;
  });
}

std::vector<double> numbers_in(const Tensor& holder, const reference::Bits& elements) {
  const DType format = holder.format.value();
  std::vector<double> numbers(elements.size());
  std::ranges::transform(elements, numbers.begin(), [&](uint32_t bits) {
    return reference::decode(format, bits) * holder.scale;
  });
  return numbers;
}

/// Each of the two interpreters goes through a product once.
RowsDone in_half(uint64_t half, const Node& node, const Judge::Progress& progress) {
  if (!progress || finish_of(node) == nullptr) return {};
  const uint64_t macs = macs_of(node);
  const uint64_t row_macs = macs / (node.output.elements() / node.output.shape.back());
  return [=, &node, &progress](uint64_t rows) {
    progress("measuring the error of " + node.label.name,
             (half * macs + std::min(rows * row_macs, macs)) / 2);
  };
}

}  // namespace

AccuracyMeter::AccuracyMeter(const Graph& imported, const Executable& executable,
                             reference::Look look, Judge::Engine engine, bool generates)
    : imported_(unpruned(imported)),
      compiled_(executable.schedule.graph),
      mappings_(executable.mappings),
      look_(std::move(look)),
      engine_(std::move(engine)),
      running_freely_(imported_),
      following_(imported_) {
  for (const Node& node : imported.nodes) {
    if (generates && function_of(node) == Function::place_of_largest)
      token_scores_.insert(node.inputs.front().tensor);
  }
  foresee(0);
}

void AccuracyMeter::measure(size_t layer, const Judge::Progress& progress) {
  const Node& node = compiled_.nodes[layer];
  std::optional<LayerError>& error = accuracy_.layers.emplace_back();
  if (node.source) {
    const std::vector<double> got =
        is_unseen(layer) ? std::move(foreseen_) : held(node.output, 0, node.output.elements());
    error = error_of(node, got, progress);
  }
  foresee(layer + 1);
}

bool AccuracyMeter::is_unseen(size_t layer) const {
  return layer < mappings_.size() && mappings_[layer].keeping == Keeping::in_tail;
}

std::vector<double> AccuracyMeter::held(const View& view, uint64_t first, uint64_t count) const {
  return numbers_in(compiled_.tensor_of(view),
                    reference::look_at(compiled_, view, first, count, look_));
}

/// Its operands may be gone when it has ended, so this is done as it begins. Floats are summed as
/// on the array, since the reference for the MMA unit's blocks would take longer than all the rest;
/// what those cut off then counts as the tail's own error.
void AccuracyMeter::foresee(size_t layer) {
  if (!is_unseen(layer)) return;
  Node node = compiled_.nodes[layer];
  node.label.tiling.split = 1;
  const DType format = compiled_.tensor_of(node.inputs[0]).format.value();
  const reference::HeldProduct product{node, compiled_,
                                       [&](size_t input, uint64_t first, uint64_t count) {
                                         return held(node.inputs[input], first, count);
                                       },
                                       engine_.sum_format(format),
                                       info(format).is_float ? std::nullopt : engine_.mma};
  foreseen_ = numbers_in(compiled_.tensor_of(node.output), product.bits({}));
}

std::optional<LayerError> AccuracyMeter::error_of(const Node& node, const std::vector<double>& got,
                                                  const Judge::Progress& progress) {
  const auto& [source, output] = node.source.value();
  running_freely_.run_until(source + 1, in_half(0, node, progress));
  following_.run_until(source + 1, in_half(1, node, progress));
  const LayerError error{Deviation::of(got, running_freely_.read(output)),
                         Deviation::of(got, following_.read(output))};
  following_.write(output, 0, got);

  const Node& imported = imported_.nodes[source];
  if (token_scores_.contains(output.tensor)) accuracy_.error += error.built_up;
  if (!token_scores_.empty() && function_of(imported) == Function::place_of_largest) {
    count_integers(got, running_freely_.read(output));
    running_freely_.write(output, 0, got);
  }
  const bool is_signal = imported_.tensor_of(output).kind == Kind::real || uses_matrix_unit(node);
  return is_signal && error.built_up.values > 0 ? std::optional(error) : std::nullopt;
}

void AccuracyMeter::count_integers(const std::vector<double>& got,
                                   const std::vector<double>& exact) {
  integers_ += got.size();
  for (size_t i = 0; i < got.size(); ++i) right_integers_ += got[i] == exact[i] ? 1 : 0;
}

Accuracy AccuracyMeter::finish(const std::vector<OutputValues>& outputs, const AnswerKey& key) && {
  running_freely_.run_until(imported_.nodes.size());
  const bool has_real_output = has_output(imported_, /*is_real=*/true);
  accuracy_.outputs.resize(outputs.size());
  // A generation's one output is its tokens, which are counted already.
  for (size_t i = 0; i < outputs.size() && token_scores_.empty(); ++i) {
    const View& view = imported_.outputs[i].view;
    const std::vector<double> got = outputs[i].numbers();
    const std::vector<double> exact = running_freely_.read(view);
    const bool is_real = imported_.tensor_of(view).kind == Kind::real;
    if (!is_real) count_integers(got, exact);
    if (is_real == has_real_output && !got.empty())
      accuracy_.error += accuracy_.outputs[i].emplace(Deviation::of(got, exact));
    if (key.labels && key.labels->output == i)
      accuracy_.top1 = Grades{top1_of(got, *key.labels), top1_of(exact, *key.labels)};
    if (key.next_tokens && key.next_tokens->output == i) {
      accuracy_.perplexity =
          Grades{perplexity_of(got, *key.next_tokens), perplexity_of(exact, *key.next_tokens)};
    }
  }
  if (integers_ > 0) accuracy_.agreement = ratio(right_integers_, integers_);
  return std::move(accuracy_);
}

Accuracy blank_accuracy(const Graph& graph, const AnswerKey& key) {
  Accuracy accuracy;
  if (has_output(graph, /*is_real=*/false)) accuracy.agreement = 0;
  if (key.labels) accuracy.top1 = Grades();
  if (key.next_tokens) accuracy.perplexity = Grades();
  return accuracy;
}

}  // namespace systole
