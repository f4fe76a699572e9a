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
};

std::vector<Port> ports_of(const Model& model) {
  if (model.stack() == Stack::vision) return {{"pixel_values"}};
  std::vector<Port> ports{{"input_ids", model.words}, {"attention_mask", 2}};
  if (model.token_types > 0) ports.push_back({"token_type_ids", model.token_types});
  return ports;
}

Port port_called(const Model& model, const std::string& name) {
  std::vector<std::string_view> names;
  for (const Port& port : ports_of(model)) {
    if (name.empty() || port.name == name) return port;
    names.push_back(port.name);
  }
  throw InputError(fmt::format("--input: the model has no input {}; it takes {}", in_quotes(name),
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

void check_tokens(const Array& array, uint64_t limit, Inputs& inputs) {
  const Sizes& shape = array.shape;
  if (shape.empty() || shape.size() > 2) {
    throw InputError(fmt::format(
        "its shape is {}, but batch x sequence, or one sequence, is wanted", describe(shape)));
  }
  settle_size(inputs.batch, shape.size() == 2 ? shape[0] : 1, "batch");
  settle_size(inputs.seq, shape.back(), "sequence");
  for (uint64_t i = 0; i < elements_in(shape); ++i) {
    double value = 0;
    decode(array.values, i, {&value, 1});
    if (value >= 0 && value < static_cast<double>(limit) && value == std::floor(value)) continue;
    throw InputError(
        fmt::format("element [{}, {}] is {}, but the model takes whole numbers from 0 to {}",
                    i / shape.back(), i % shape.back(), value, limit - 1));
  }
}

void check_images(const Array& array, const ConvShape& patches, Inputs& inputs) {
  const Sizes image{patches.channels, patches.height.input, patches.width.input};
  const Sizes& shape = array.shape;
  const bool is_batch = shape.size() == image.size() + 1;
  if (Sizes(shape.begin() + (is_batch ? 1 : 0), shape.end()) != image) {
    throw InputError(fmt::format("its shape is {}, but batch x {} is wanted, the channels first",
                                 describe(shape), describe(image)));
  }
  if (!is_float(array.values.encoding))
    throw InputError(
        "it holds integers, but the model takes floats, as its image processor gives them");
  settle_size(inputs.batch, is_batch ? shape[0] : 1, "batch");
}

}  // namespace

Values Inputs::values_of(std::string_view name, const Values& otherwise) const {
  const auto found = values.find(name);
  return found == values.end() ? otherwise : found->second;
}

Inputs read_inputs(const Model& model, const ImportOptions& options) {
  if (options.phase == Phase::decode && !options.inputs.empty()) {
    throw InputError(
        "--input does not apply: --phase decode times one token on a cache of seeded values; "
        "leave that out to run a prompt");
  }
  Inputs inputs{.batch = options.batch, .seq = options.seq};
  for (const InputFile& file : options.inputs) {
    const Port port = port_called(model, file.name);
    in_context(fmt::format("--input {}", port.name), [&] {
      const Array array = read_array(file.path);
      in_context(file.path, [&] {
        if (!inputs.values.emplace(port.name, array.values).second)
          throw InputError("this input is given twice; name each as NAME=FILE");
        if (port.limit == 0) return check_images(array, model.patches, inputs);
        check_tokens(array, port.limit, inputs);
      });
    });
  }
  return inputs;
}

}  // namespace systole::hugging_face
