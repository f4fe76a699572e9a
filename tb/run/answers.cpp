#include "tb/run/answers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sc_models/base/text.h"
#include "sw/io/array.h"
#include "tb/run/accuracy.h"

namespace systole {
namespace {

/// The label of a row that is not to be scored, as PyTorch's losses have it.
constexpr double kIgnoredLabel = -100;

const Tensor* input_called(const Graph& graph, std::string_view name) {
  const auto found = std::ranges::find_if(graph.tensors, [&](const Tensor& tensor) {
    return tensor.origin == Origin::input && tensor.name == name;
  });
  return found == graph.tensors.end() ? nullptr : &*found;
}

std::vector<double> numbers_of(const Tensor& input) {
  std::vector<double> numbers(input.elements());
  read_values(input.values, 0, numbers);
  return numbers;
}

/// Only its layers tell an exported decoder from a model that fills in masked words or labels
/// tokens, whose inputs and outputs have the same names.
bool predicts_tokens(const Graph& graph, const std::vector<Layer>& layers, uint64_t classes) {
  const auto is_causal = [](const Layer& layer) {
    const auto* attention = std::get_if<AttentionShape>(&layer.shape);
    return attention != nullptr && attention->visibility.causal;
  };
  const auto embeds = [&](const Node& node) {
    return std::holds_alternative<op::Gather>(node.op) && node.inputs[0].shape.front() == classes;
  };
  return std::ranges::any_of(layers, is_causal) && std::ranges::any_of(graph.nodes, embeds);
}

/// Each position is scored on the token after it, unless either is padding.
std::optional<Answers> next_tokens_of(const Workload& workload, const std::vector<Layer>& layers) {
  const Graph& graph = workload.graph;
  const Tensor* after_encoder = input_called(graph, "decoder_input_ids");
  const Tensor* ids = after_encoder != nullptr ? after_encoder : input_called(graph, "input_ids");
  const auto logits = std::ranges::find(graph.outputs, "logits", &Output::name);
  if (ids == nullptr || logits == graph.outputs.end()) return std::nullopt;
  const Sizes& shape = logits->view.shape;
  if (shape.size() != 3 || ids->shape != Sizes{shape[0], shape[1]}) return std::nullopt;
  if (!workload.generation && !predicts_tokens(graph, layers, shape[2])) return std::nullopt;

  const uint64_t length = shape[1];
  const std::vector<double> tokens = numbers_of(*ids);
  // Beside an encoder the mask is that one's, and with a cache it begins with the cache's columns.
  const Tensor* mask = after_encoder != nullptr ? nullptr : input_called(graph, "attention_mask");
  const bool is_masked = mask != nullptr && mask->shape.size() == 2 && mask->shape[0] == shape[0] &&
                         mask->shape[1] >= length;
  const std::vector<double> kept = is_masked ? numbers_of(*mask) : std::vector(tokens.size(), 1.0);
  const uint64_t columns = is_masked ? mask->shape[1] : length;

  Answers answers{.output = static_cast<size_t>(logits - graph.outputs.begin()),
                  .classes = shape[2],
                  .right = std::vector(tokens.size(), Answers::kUnscored)};
  for (uint64_t i = 1; i < tokens.size(); ++i) {
    const uint64_t in_mask = (i / length + 1) * columns - length + i % length;
    const bool is_word = tokens[i] >= 0 && tokens[i] < static_cast<double>(answers.classes);
    if (i % length > 0 && is_word && kept[in_mask - 1] != 0 && kept[in_mask] != 0)
      answers.right[i - 1] = static_cast<int64_t>(tokens[i]);
  }
  if (std::ranges::count(answers.right, Answers::kUnscored) == std::ssize(tokens))
    return std::nullopt;
  return answers;
}

Sizes without_ones(Sizes shape) {
  std::erase(shape, 1);
  return shape;
}

/// A way to read an output as rows of scores.
struct ScoredRows {
  Answers answers;  ///< With no row yet.
  Sizes shape;      ///< Of its labels.
};

/// The likeliest first. Classes lie along an output's last dimension, or along the channels of its
/// images; one of integers may be the classes themselves.
std::vector<ScoredRows> ways_to_score(const Graph& graph) {
  std::vector<ScoredRows> ways;
  for (size_t output = 0; output < graph.outputs.size(); ++output) {
    const View& view = graph.outputs[output].view;
    const auto add_along = [&](size_t axis) {
      if (view.shape[axis] < 2) return;
      Sizes rows = view.shape;
      rows.erase(rows.begin() + static_cast<std::ptrdiff_t>(axis));
      ways.push_back({{output, view.shape[axis], dense_strides(view.shape)[axis]}, rows});
    };
    if (graph.tensor_of(view).kind != Kind::real) ways.push_back({{output}, view.shape});
    if (view.rank() >= 4) add_along(1);
    // A list of integers is one of classes, and not one row of their scores.
    if (view.rank() > (graph.tensor_of(view).kind == Kind::real ? 0 : 1))
      add_along(view.rank() - 1);
  }
  std::stable_partition(ways.begin(), ways.end(), [&](const ScoredRows& way) {
    return graph.outputs[way.answers.output].name == "logits";
  });
  return ways;
}

Answers rows_that_suit(const Sizes& labels, const Graph& graph) {
  const std::vector<ScoredRows> ways = ways_to_score(graph);
  if (ways.empty()) throw InputError("no output has scores for two classes or more");
  for (const ScoredRows& way : ways) {
    if (without_ones(way.shape) == without_ones(labels)) return way.answers;
  }
  const Output& output = graph.outputs[ways.front().answers.output];
  throw InputError(fmt::format(
      "its shape is {}, but the output {} is {}, so {} is wanted: the number of a class for each "
      "row{}",
      describe(labels), in_quotes(output.name), describe(output.view.shape),
      ways.front().shape.empty() ? "one label" : describe(ways.front().shape),
      labels == output.view.shape ? ". For one-hot labels, save their argmax" : ""));
}

Answers labels_for(const Array& labels, const Graph& graph) {
  Answers answers = rows_that_suit(labels.shape, graph);
  std::vector<double> numbers(elements_in(labels.shape));
  decode(labels.values, 0, numbers);
  const uint64_t last = answers.classes > 0 ? answers.classes - 1 : kMaxDimension;
  for (size_t i = 0; i < numbers.size(); ++i) {
    const double label = numbers[i];
    const bool is_class =
        label >= 0 && label <= static_cast<double>(last) && label == std::floor(label);
    if (!is_class && label != kIgnoredLabel) {
      throw InputError(
          fmt::format("label {} is {}, but the classes of {} are whole numbers from 0 to {}", i,
                      label, in_quotes(graph.outputs[answers.output].name), last));
    }
    answers.right.push_back(is_class ? static_cast<int64_t>(label) : Answers::kUnscored);
  }
  if (std::ranges::count(numbers, kIgnoredLabel) == std::ssize(numbers))
    throw InputError("every label is -100, which leaves its row out");
  return answers;
}

Answers read_labels(const std::string& path, const Workload& workload) {
  const Graph& graph = workload.graph;
  if (workload.generates())
    throw InputError("--generate gives no scores to grade; give the whole text as --input");
  const auto is_given = [](const Tensor& tensor) {
    return tensor.origin == Origin::input && std::holds_alternative<Stored>(tensor.values);
  };
  if (std::ranges::none_of(graph.tensors, is_given))
    throw InputError("seeded inputs have no right classes; give the samples with --input");
  const Array labels = read_array(path);
  return in_context(path, [&] { return labels_for(labels, graph); });
}

/// Transformers shifts a decoder's labels itself, so its users are apt to give the input again.
void refuse_unshifted(const Answers& labels, const Answers& next_tokens) {
  if (labels.right.size() != next_tokens.right.size()) return;
  bool differs = false;
  for (size_t i = 0; i + 1 < labels.right.size(); ++i) {
    const int64_t token = next_tokens.right[i];
    if (token == Answers::kUnscored) continue;
    if (labels.right[i + 1] != token) return;
    differs = differs || labels.right[i] != token;
  }
  if (!differs) return;
  throw InputError(
      "--labels: these are the input's own tokens, but a position's label is the token that should "
      "follow it; shift them left by one, and end each row with -100");
}

/// The mean of `grade(a row's scores, its right class)` over the rows that are scored.
double mean_grade(std::span<const double> output, const Answers& answers, const auto& grade) {
  std::vector<double> scores(std::max<uint64_t>(answers.classes, 1));
  const uint64_t stride = answers.stride;
  double sum = 0;
  double rows = 0;
  for (uint64_t row = 0; row < answers.right.size(); ++row) {
    if (answers.right[row] == Answers::kUnscored) continue;
    const uint64_t first = row / stride * stride * scores.size() + row % stride;
    for (uint64_t i = 0; i < scores.size(); ++i) scores[i] = output[first + i * stride];
    sum += grade(scores, static_cast<size_t>(answers.right[row]));
    ++rows;
  }
  return sum / rows;
}

}  // namespace

AnswerKey answer_key_for(const Workload& workload, const std::vector<Layer>& layers,
                         const std::string& labels_path) {
  AnswerKey key{.next_tokens = next_tokens_of(workload, layers)};
  if (labels_path.empty()) return key;
  key.labels = in_context("--labels", [&] { return read_labels(labels_path, workload); });
  if (key.next_tokens) refuse_unshifted(*key.labels, *key.next_tokens);
  return key;
}

double top1_of(std::span<const double> output, const Answers& answers) {
  return mean_grade(output, answers, [&](const std::vector<double>& scores, size_t right) {
    if (answers.classes == 0) return scores.front() == static_cast<double>(right) ? 1.0 : 0.0;
    if (std::ranges::any_of(scores, [](double score) { return std::isnan(score); })) return 0.0;
    return &*std::ranges::max_element(scores) == &scores[right] ? 1.0 : 0.0;
  });
}

double perplexity_of(std::span<const double> output, const Answers& answers) {
  const double perplexity =
      std::exp(mean_grade(output, answers, [](const std::vector<double>& logits, size_t right) {
        const double top = std::ranges::max(logits);
        double total = 0;
        for (const double logit : logits) total += std::exp(logit - top);
        return std::log(total) + top - logits[right];
      }));
  return perplexity < kWorstFigure ? perplexity : kWorstFigure;
}

}  // namespace systole
