#include "sw/import/onnx/inputs.h"

#include <fmt/format.h>

#include <algorithm>

#include "sw/io/input_file.h"

namespace systole::onnx_reader {
namespace {

using Declarations = std::vector<const Declaration*>;
using Symbols = std::map<std::string, uint64_t>;

constexpr size_t kMostListed = 16;

bool is_fixed(const Declaration& input) {
  return std::ranges::all_of(*input.sizes, [](const auto& size) { return size.symbol.empty(); });
}

Origin origin_of(const Declaration& input, const std::map<std::string, size_t>& uses) {
  const size_t rank = input.sizes->size();
  if (is_cache(input.name, rank)) return Origin::state;
  const auto use = uses.find(input.name);
  const bool is_parameter = use != uses.end() && rank <= use->second && is_fixed(input);
  return is_parameter ? Origin::weights : Origin::input;
}

/// One integer or boolean, such as the switch between the branches of a merged decoder.
bool is_switch(const Declaration& input) {
  const auto& sizes = *input.sizes;
  return type_of(input).kind != Kind::real && is_fixed(input) && sizes.size() <= 1 &&
         (sizes.empty() || sizes[0].fixed == 1);
}

/// Null if the input has no such axis. After time, the last axis may hold features.
const Declaration::Size* batch_size_of(const Declaration& input, const Names& time_major) {
  const auto& sizes = *input.sizes;
  if (!time_major.contains(input.name)) return sizes.empty() ? nullptr : sizes.data();
  return sizes.size() > 2 || (sizes.size() == 2 && type_of(input).kind != Kind::real) ? &sizes[1]
                                                                                      : nullptr;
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

uint64_t checked_size(const std::string& option, uint64_t value) {
  if (value <= kMaxDimension) return value;
  throw InputError(fmt::format("{} must be at most {}, not {}", option, kMaxDimension, value));
}

void check_dim_names(const Declarations& data, const Names& symbols, const ImportOptions& options) {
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

/// Sets the symbols that are still open to the sizes of a file.
void take_sizes(const Declaration& input, const GivenInput& file, Symbols& symbols,
                std::map<std::string, std::string>& setters) {
  for (size_t axis = 0; axis < input.sizes->size(); ++axis) {
    const std::string& symbol = input.sizes->at(axis).symbol;
    const uint64_t size = file.array.shape[axis];
    if (symbol.empty()) continue;
    setters.emplace(symbol, printable(file.path));
    if (symbols.emplace(symbol, size).first->second == size) continue;
    file.refuse(fmt::format("its {} is {}, but {} makes that {}", in_quotes(symbol), size,
                            setters[symbol], symbols[symbol]));
  }
}

Symbols bind_symbols(const Declarations& data, const Names& time_major,
                     const ImportOptions& options, const GivenInputs& given) {
  Names open;
  for (const Declaration* input : data) {
    for (const Declaration::Size& size : *input->sizes) open.insert(size.symbol);
  }
  open.erase("");
  check_dim_names(data, open, options);

  Symbols symbols;
  std::map<std::string, std::string> setters;
  const auto set = [&](const std::string& symbol, const std::string& option, uint64_t size) {
    setters.emplace(symbol, option);
    open.erase(symbol);
    return symbols.emplace(symbol, checked_size(option, size)).first->second == size;
  };
  for (const auto& [name, size] : options.dims) {
    if (!options.calibrates) set(name, "--dim", size);
  }
  const Names batches = batch_symbols(data, time_major);
  for (const std::string& name : batches) {
    open.erase(name);
    if (!options.batch || set(name, "--batch", *options.batch)) continue;
    throw InputError(fmt::format("--batch and --dim give {} different sizes", in_quotes(name)));
  }
  require(!options.seq || !open.empty(), "--seq: the model has no size left open");
  if (options.seq && open.size() > 1 && !given.empty()) {
    throw InputError("--seq: the model has several symbolic sizes, which --input sets");
  }
  if (options.seq && open.size() == 1) set(std::string(*open.begin()), "--seq", *options.seq);

  for (const Declaration* input : data) {
    const auto file = given.find(input->name);
    if (file != given.end()) take_sizes(*input, file->second, symbols, setters);
  }
  for (const auto& [name, size] : options.dims) {
    if (options.calibrates) set(name, "--dim", size);
  }
  for (const std::string& name : batches) symbols.emplace(name, 1);
  std::erase_if(open, [&](const std::string& name) { return symbols.contains(name); });
  if (!open.empty() && given.empty()) refuse_open(open);
  // What the files leave open is an empty cache, or belongs to an input that is missing.
  for (const std::string& name : open) symbols[name] = 0;
  return symbols;
}

std::optional<Rebatch> rebatch_of(const Declarations& data, const Names& time_major,
                                  const ImportOptions& options, const GivenInputs& given) {
  if (!batch_symbols(data, time_major).empty()) return std::nullopt;
  const auto lead =
      std::ranges::find_if(data, [](const auto* input) { return input->sizes->size() > 1; });
  const auto* size = lead == data.end() ? nullptr : batch_size_of(**lead, time_major);
  if (size == nullptr || size->fixed == 0) {
    require(!options.batch, "--batch: no input of the model has a batch axis");
    return std::nullopt;
  }
  Rebatch rebatch{size->fixed, options.batch.value_or(size->fixed)};
  if (const auto file = given.find((*lead)->name); file != given.end() && !options.batch) {
    rebatch.to = file->second.array.shape[size - (*lead)->sizes->data()];
  }
  return rebatch.from == rebatch.to || rebatch.to == 0 ? std::nullopt : std::optional(rebatch);
}

void refuse_missing(const std::vector<Declaration>& declarations, const Inputs& inputs,
                    const ImportOptions& options, const GivenInputs& given) {
  std::vector<std::string> missing;
  for (const Declaration& input : declarations) {
    const Value& value = inputs.values.at(input.name);
    const bool is_empty_cache = value.elements() == 0 && is_cache(input.name, value.rank());
    const bool is_set =
        given.contains(input.name) || (is_switch(input) && options.dims.contains(input.name));
    if (!is_set && !is_empty_cache && missing.size() < kMostListed)
      missing.push_back(in_quotes(input.name));
  }
  if (missing.empty()) return;
  throw InputError(
      fmt::format("{0} does not give {1}; add {0} NAME=FILE.npy for each, as seeded values "
                  "among real ones would make the outputs meaningless",
                  options.inputs_flag(), fmt::join(missing, ", ")));
}

Value add_input(const Declaration& input, const Sizes& shape, Origin origin,
                const ImportOptions& options, const GivenInput* file, Emitter& emitter) {
  in_context("input " + in_quotes(input.name), [&] { check_shape(shape); });
  const ElementType& type = type_of(input);
  if (file != nullptr && file->array.shape != shape) {
    file->refuse(fmt::format("it is {}, but must be {}{}", shape_text(file->array.shape),
                             shape_text(shape), options.batch ? " with this --batch" : ""));
  }
  if (const auto set = options.dims.find(input.name);
      set != options.dims.end() && is_switch(input)) {
    const auto number = static_cast<double>(set->second);
    if (file != nullptr) file->check_range(whole_view(0, shape), number, number, "its --dim");
    return emitter.number(number, type.kind).typed(type).reshaped(shape);
  }
  Tensor tensor{valid_utf8(input.name), shape, type.kind, origin, Seeded()};
  if (mentions(input.name, "mask")) tensor.values = Filled{1};
  if (file == nullptr) return emitter.add_input(std::move(tensor), type);
  tensor.values = file->array.values;
  return emitter.add_input(std::move(tensor), type, [file] { return file->array.values; });
}

/// Where the model gives an input no shape, its file does.
std::vector<Declaration> shaped_inputs(const FileGraph& graph, const GivenInputs& given) {
  std::vector<Declaration> inputs = graph.inputs;
  for (Declaration& input : inputs) {
    in_context("input " + in_quotes(input.name), [&] { type_of(input); });
    if (input.sizes) continue;
    require(given.contains(input.name),
            "the model gives no shape for its input " + in_quotes(input.name));
    auto& sizes = input.sizes.emplace();
    for (const uint64_t size : given.at(input.name).array.shape) sizes.push_back({size});
  }
  return inputs;
}

}  // namespace

std::string dim_option(const std::string& name) {
  const bool is_plain = std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == ':';
  });
  return fmt::format("--dim {0}{1}=VALUE{0}", is_plain ? "" : "'", printable(name));
}

std::optional<Sizes> Inputs::shape_of(const Declaration& declaration) const {
  if (!declaration.sizes) return std::nullopt;
  Sizes shape;
  for (const auto& [fixed, symbol] : *declaration.sizes) {
    if (!symbol.empty() && !symbols.contains(symbol)) return std::nullopt;
    shape.push_back(symbol.empty() ? fixed : symbols.at(symbol));
  }
  const size_t axis = time_major.contains(declaration.name) ? 1 : 0;
  if (rebatch && axis < shape.size() && shape[axis] == rebatch->from) shape[axis] = rebatch->to;
  return shape;
}

Inputs bind_inputs(const FileGraph& graph, const ImportOptions& options, const GivenInputs& given,
                   Emitter& emitter) {
  const std::vector<Declaration> declarations = shaped_inputs(graph, given);
  std::map<std::string, size_t> uses = parameter_uses(graph);
  // Whatever it is used as, a first input that is no table is what the network runs on.
  if (declarations.size() == 1 ||
      (declarations.size() > 1 && type_of(declarations[1]).kind == Kind::real)) {
    uses.erase(declarations[0].name);
  }
  Inputs inputs{.time_major = time_major_inputs(graph)};
  const auto add = [&](const Declaration& input) {
    const auto file = given.find(input.name);
    inputs.values[input.name] =
        add_input(input, inputs.shape_of(input).value(), origin_of(input, uses), options,
                  file == given.end() ? nullptr : &file->second, emitter);
  };
  Declarations data;
  for (const Declaration& input : declarations) {
    if (origin_of(input, uses) != Origin::weights) {
      data.push_back(&input);
      continue;
    }
    add(input);
    if (given.empty()) inputs.weights.push_back(input.name);
  }
  inputs.symbols = bind_symbols(data, inputs.time_major, options, given);
  inputs.rebatch = rebatch_of(data, inputs.time_major, options, given);
  for (const Declaration* input : data) add(*input);
  if (!given.empty()) refuse_missing(declarations, inputs, options, given);
  return inputs;
}

}  // namespace systole::onnx_reader
