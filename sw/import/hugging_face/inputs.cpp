#include "sw/import/hugging_face/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "sc_models/base/text.h"
#include "sw/io/array.h"

namespace systole::hugging_face {
namespace {

struct Port {
  std::string_view name;
  uint64_t limit = 0;  ///< Its values are whole numbers below this, unless it is 0.
  std::optional<uint64_t> Inputs::*length = &Inputs::seq;
};

std::vector<Port> ports_of(const Model& model) {
  const Model& first = model.first_stack();
  if (first.stack == Stack::vision) return {{"pixel_values"}};
  std::vector<Port> ports{{"input_ids", first.words}, {"attention_mask", 2}};
  if (first.stack == Stack::audio) ports = {{"input_features"}};
  if (model.token_types > 0) ports.push_back({"token_type_ids", model.token_types});
  if (model.encoder && model.head == Head::next_word)
    ports.push_back({"decoder_input_ids", model.words, &Inputs::decoder_seq});
  return ports;
}

Port port_called(const Model& model, const std::string& name, const char* flag) {
  std::vector<std::string_view> names;
  for (const Port& port : ports_of(model)) {
    if (name.empty() || port.name == name) return port;
    names.push_back(port.name);
  }
  throw InputError(fmt::format("{}: the model has no input {}; it takes {}", flag, in_quotes(name),
                               fmt::join(names, ", ")));
}

void settle_size(std::optional<uint64_t>& size, uint64_t given, std::string_view what) {
  if (given == 0 || given > kMaxDimension)
    throw InputError(
        fmt::format("its {} must be from 1 to {}, not {}", what, kMaxDimension, given));
  if (size.value_or(given) != given) {
    throw InputError(
        fmt::format("its shape makes the {} {}, but an option or an earlier input makes it {}",
                    what, given, *size));
  }
  size = given;
}

void check_tokens(const Array& array, const Port& port, Inputs& inputs) {
  const uint64_t limit = port.limit;
  const Sizes& shape = array.shape;
  if (shape.empty() || shape.size() > 2) {
    throw InputError(fmt::format(
        "its shape is {}, but batch x sequence, or one sequence, is wanted", describe(shape)));
  }
  settle_size(inputs.batch, shape.size() == 2 ? shape[0] : 1, "batch");
  settle_size(inputs.*port.length, shape.back(), "sequence");
  for (uint64_t i = 0; i < elements_in(shape); ++i) {
    double value = 0;
    decode(array.values, i, {&value, 1});
    if (value >= 0 && value < static_cast<double>(limit) && value == std::floor(value)) continue;
    throw InputError(
        fmt::format("element [{}, {}] is {}, but the model takes whole numbers from 0 to {}",
                    i / shape.back(), i % shape.back(), value, limit - 1));
  }
}

void check_samples(const Array& array, const Model& model, Inputs& inputs) {
  const Sizes image = sample_shape(model);
  const Sizes& shape = array.shape;
  const bool is_batch = shape.size() == image.size() + 1;
  if (Sizes(shape.begin() + (is_batch ? 1 : 0), shape.end()) != image) {
    throw InputError(fmt::format("its shape is {}, but batch x {} is wanted, the channels first",
                                 describe(shape), describe(image)));
  }
  if (!is_float(array.values.encoding))
    throw InputError("it holds integers, but the model takes floats, as its processor gives them");
  settle_size(inputs.batch, is_batch ? shape[0] : 1, "batch");
}

}  // namespace

Sizes sample_shape(const Model& model) {
  const ConvShape& conv = model.patches;
  if (model.stack == Stack::audio) return {conv.channels, conv.width.input};
  return {conv.channels, conv.height.input, conv.width.input};
}

Values Inputs::values_of(std::string_view name, const Values& otherwise) const {
  const auto found = values.find(name);
  return found == values.end() ? otherwise : found->second;
}

Inputs read_inputs(const Model& model, const ImportOptions& options) {
  Inputs inputs{.batch = options.batch, .seq = options.seq};
  for (const InputFile& file : options.inputs) {
    const Port port = port_called(model, file.name, options.inputs_flag());
    in_context(fmt::format("{} {}", options.inputs_flag(), port.name), [&] {
      const Array array = read_array(file.path);
      in_context(file.path, [&] {
        if (!inputs.values.emplace(port.name, array.values).second)
          throw InputError("this input is given twice; name each as NAME=FILE");
        if (port.limit == 0) return check_samples(array, model.first_stack(), inputs);
        check_tokens(array, port, inputs);
      });
    });
  }
  return inputs;
}

void extend_mask(Inputs& inputs, uint64_t length, uint64_t more) {
  const auto mask = inputs.values.find("attention_mask");
  if (mask == inputs.values.end()) return;
  const uint64_t batch = inputs.batch.value_or(1);
  std::vector<double> longer(batch * (length + more), 1);
  for (uint64_t sample = 0; sample < batch; ++sample) {
    const std::span row = std::span(longer).subspan(sample * (length + more), length);
    decode(mask->second, sample * length, row);
    if (std::ranges::is_sorted(row) && row.back() == 1) continue;
    throw InputError(
        fmt::format("--input attention_mask: --generate goes on from the last column, so prompts "
                    "must be padded on the left alone, and row {} is not",
                    sample));
  }
  mask->second = store(longer);
}

}  // namespace systole::hugging_face
