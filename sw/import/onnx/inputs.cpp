#include "sw/import/onnx/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sw/io/input_file.h"

namespace systole::onnx_reader {
namespace {

using Names = std::set<std::string>;
using Declarations = std::vector<const Declaration*>;

bool is_one_of(std::string_view op, std::initializer_list<std::string_view> ops) {
  return std::ranges::count(ops, op) != 0;
}

/// The highest rank that parameters have as this input of an operator; 0 where none go.
size_t parameter_rank(const Node& node, size_t input) {
  const std::string_view op = node.op;
  if (op == "Gather") {
    const auto axis = node.attributes.find("axis");
    const bool picks_rows = axis == node.attributes.end() || axis->second.numbers == Numbers{0};
    return input == 0 && picks_rows ? 2 : 0;
  }
  if (op.starts_with("QLinear") && input == 3 && op != "QLinearConv") {
    return op == "QLinearMatMul" ? 2 : 0;
  }
  if (input == 0) return 0;
  if (is_one_of(op, {"LSTM", "GRU", "RNN"})) return input <= 3 ? 3 : 0;
  if (op.find("Conv") != std::string_view::npos || op.ends_with("Normalization") ||
      is_one_of(op, {"PRelu", "MatMulNBits"})) {
    return kMaxRank;
  }
  const bool is_product =
      op.find("MatMul") != std::string_view::npos || op.find("Gemm") != std::string_view::npos;
  return is_product ? 2 : 0;
}

/// For each tensor that is used as parameters, the highest rank at which it could be.
std::map<std::string, size_t> parameter_uses(const Graph& graph) {
  std::map<std::string, size_t> uses;
  const auto note = [&](const std::string& name, size_t rank) {
    if (rank > 0) uses[name] = std::max(uses[name], rank);
  };
  Names takes_bias;
  for (const Node& node : graph.nodes) {
    for (size_t i = 0; i < node.inputs.size(); ++i) note(node.inputs[i], parameter_rank(node, i));
    if (node.op == "MatMul") takes_bias.insert(node.outputs.begin(), node.outputs.end());
    if (node.op != "Add" || node.inputs.size() != 2) continue;
    for (const size_t i : {0, 1}) note(node.inputs[i], takes_bias.count(node.inputs[1 - i]));
  }
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    const Node& node = graph.nodes[i];
    if (node.outputs.empty() || !uses.contains(node.outputs[0]) ||
        !is_one_of(node.op,
                   {"Cast", "DequantizeLinear", "Identity", "QuantizeLinear", "Transpose"})) {
      continue;
    }
    for (const std::string& input : node.inputs) note(input, uses[node.outputs[0]]);
  }
  return uses;
}

bool is_fixed(const Declaration& input) {
  return std::ranges::all_of(*input.sizes, [](const auto& size) { return size.symbol.empty(); });
}

bool mentions(const std::string& name, std::string_view word) {
  return lower_case(name).find(word) != std::string::npos;
}

Source::Kind kind_of(const Declaration& input, const std::map<std::string, size_t>& uses) {
  const size_t rank = input.sizes->size();
  if (rank >= 3 && (mentions(input.name, "past") || mentions(input.name, "cache"))) {
    return Source::Kind::cache;
  }
  const auto use = uses.find(input.name);
  const bool is_parameter = use != uses.end() && rank <= use->second && is_fixed(input);
  return is_parameter ? Source::Kind::weights : Source::Kind::input;
}

/// One integer or boolean, such as the switch between the branches of a merged decoder.
bool is_switch(const Declaration& input) {
  const auto& sizes = *input.sizes;
  return input.integer && is_fixed(input) && sizes.size() <= 1 &&
         (sizes.empty() || sizes[0].fixed == 1);
}

/// Inputs whose first axis is time or a direction: by its name, or as a recurrent layer reads it.
Names time_major_inputs(const Graph& graph) {
  Names names;
  for (const Node& node : graph.nodes) {
    const auto layout = node.attributes.find("layout");
    const bool batch_first =
        layout != node.attributes.end() && layout->second.numbers == Numbers{1};
    if (!is_one_of(node.op, {"LSTM", "GRU", "RNN"}) || batch_first) continue;
    for (const size_t i : {0, 5, 6}) {
      if (i < node.inputs.size()) names.insert(node.inputs[i]);
    }
  }
  for (const Declaration& input : graph.inputs) {
    if (!input.sizes || input.sizes->empty()) continue;
    const std::string& first = input.sizes->front().symbol;
    if (first.starts_with(input.name) || mentions(first, "batch")) continue;
    if (lower_case(first) == "t" || mentions(first, "seq") || mentions(first, "time") ||
        mentions(first, "step") || mentions(first, "length")) {
      names.insert(input.name);
    }
  }
  return names;
}

/// Null if the input has no such axis. After time, the last axis may hold features.
const Declaration::Size* batch_size_of(const Declaration& input, const Names& time_major) {
  const auto& sizes = *input.sizes;
  if (!time_major.contains(input.name)) return sizes.empty() ? nullptr : sizes.data();
  return sizes.size() > 2 || (sizes.size() == 2 && input.integer) ? &sizes[1] : nullptr;
}

/// Those that say so in their names, or else those of the axes where a batch goes.
Names batch_symbols(const Declarations& data, const Names& time_major) {
  Names named;
  Names placed;
  for (const Declaration* input : data) {
    for (const Declaration::Size& size : *input->sizes) {
      if (mentions(size.symbol, "batch")) named.insert(size.symbol);
    }
    if (const auto* size = batch_size_of(*input, time_major)) placed.insert(size->symbol);
    // An axis without a name is the batch even where another input names it.
    if (placed.contains(input->name + ".0")) named.insert(input->name + ".0");
  }
  placed.erase("");
  if (std::ranges::any_of(named, [](const auto& name) { return mentions(name, "batch"); }))
    return named;
  return placed;
}

int64_t checked_size(const std::string& option, uint64_t value) {
  if (value <= kMaxDimension) return static_cast<int64_t>(value);
  throw InputError(fmt::format("{} must be at most {}, not {}", option, kMaxDimension, value));
}

void check_dim_names(const Declarations& data, const Names& symbols,
                     const WorkloadOptions& options) {
  std::vector<std::string_view> known(symbols.begin(), symbols.end());
  for (const Declaration* input : data) {
    if (is_switch(*input)) known.emplace_back(input->name);
  }
  for (const auto& [name, value] : options.dims) {
    if (std::ranges::count(known, name) != 0) continue;
    throw InputError(fmt::format("--dim: the model has no size called {}; {}", in_quotes(name),
                                 known.empty()
                                     ? "all its sizes are fixed"
                                     : "the nearest is " + in_quotes(nearest(name, known))));
  }
}

[[noreturn]] void refuse_open(const Names& open) {
  constexpr size_t kMostListed = 16;
  std::vector<std::string> names;
  std::vector<std::string> to_type;
  for (const std::string& name : open) {
    if (names.size() == kMostListed) break;
    names.push_back(in_quotes(name));
    to_type.push_back(dim_option(name));
  }
  throw InputError(fmt::format("the model leaves {} open; add {}", fmt::join(names, ", "),
                               fmt::join(to_type, " ")));
}

std::map<std::string, int64_t> bind_symbols(const Declarations& data, const Names& time_major,
                                            const WorkloadOptions& options) {
  Names open;
  for (const Declaration* input : data) {
    for (const Declaration::Size& size : *input->sizes) open.insert(size.symbol);
  }
  open.erase("");
  check_dim_names(data, open, options);

  std::map<std::string, int64_t> symbols;
  for (const auto& [name, value] : options.dims) symbols[name] = checked_size("--dim", value);
  const int64_t batch = checked_size("--batch", options.batch.value_or(1));
  for (const std::string& name : batch_symbols(data, time_major)) {
    if (symbols.emplace(name, batch).first->second != batch && options.batch) {
      throw InputError(fmt::format("--batch and --dim give {} different sizes", in_quotes(name)));
    }
  }
  std::erase_if(open, [&](const std::string& name) { return symbols.contains(name); });
  if (options.seq && open.empty()) throw InputError("--seq: the model has no size left open");
  if (options.seq && open.size() == 1) {
    symbols[*open.begin()] = checked_size("--seq", *options.seq);
  } else if (!open.empty()) {
    refuse_open(open);
  }
  return symbols;
}

std::optional<Rebatch> rebatch_of(const Declarations& data, const Names& time_major,
                                  const WorkloadOptions& options) {
  if (!options.batch || !batch_symbols(data, time_major).empty()) return std::nullopt;
  const auto lead =
      std::ranges::find_if(data, [](const auto* input) { return input->sizes->size() > 1; });
  const auto* size = lead == data.end() ? nullptr : batch_size_of(**lead, time_major);
  if (size == nullptr || size->fixed <= 0) {
    throw InputError("--batch: no input of the model has a batch axis");
  }
  const Rebatch rebatch{size->fixed, static_cast<int64_t>(*options.batch)};
  return rebatch.from == rebatch.to ? std::nullopt : std::optional(rebatch);
}

}  // namespace

std::string dim_option(const std::string& name) {
  const bool is_plain = std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == ':';
  });
  return fmt::format("--dim {0}{1}=VALUE{0}", is_plain ? "" : "'", printable(name));
}

std::optional<Dims> Inputs::dims_of(const Declaration& declaration) const {
  if (!declaration.sizes) return std::nullopt;
  Dims dims;
  for (const auto& [fixed, symbol] : *declaration.sizes) {
    if (!symbol.empty() && !symbols.contains(symbol)) return std::nullopt;
    dims.push_back(symbol.empty() ? fixed : symbols.at(symbol));
  }
  const size_t axis = time_major.contains(declaration.name) ? 1 : 0;
  if (rebatch && axis < dims.size() && dims[axis] == rebatch->from) dims[axis] = rebatch->to;
  return dims;
}

Inputs bind_inputs(const Graph& graph, const WorkloadOptions& options) {
  require(!options.phase,
          "--phase is for Hugging Face configurations; an ONNX model takes its sizes from --dim");
  std::map<std::string, size_t> uses = parameter_uses(graph);
  // Whatever it is used as, a first input that is no table is what the network runs on.
  if (!graph.inputs.empty() && (graph.inputs.size() == 1 || !graph.inputs[1].integer)) {
    uses.erase(graph.inputs[0].name);
  }
  Inputs inputs{.time_major = time_major_inputs(graph)};
  Declarations data;
  for (const Declaration& input : graph.inputs) {
    require(input.sizes.has_value(),
            "the model gives no shape for its input " + in_quotes(input.name));
    if (kind_of(input, uses) == Source::Kind::weights) {
      inputs.values[input.name] = {{*inputs.dims_of(input), input.integer, nullptr, input.dtype}};
      inputs.weights.push_back(input.name);
    } else {
      data.push_back(&input);
    }
  }
  inputs.symbols = bind_symbols(data, inputs.time_major, options);
  inputs.rebatch = rebatch_of(data, inputs.time_major, options);
  for (const Declaration* input : data) {
    Value value{{*inputs.dims_of(*input), input->integer, nullptr, input->dtype},
                {kind_of(*input, uses), inputs.values.size() + 1}};
    if (is_switch(*input) && options.dims.contains(input->name)) {
      value = {{Dims(value.rank(), 1), true,
                std::make_shared<Numbers>(1, static_cast<double>(options.dims.at(input->name)))}};
    }
    inputs.values[input->name] = value;
  }
  for (const auto& input : inputs.values) {
    in_context("input " + in_quotes(input.first), [&] { return input.second.elements(); });
  }
  return inputs;
}

}  // namespace systole::onnx_reader
