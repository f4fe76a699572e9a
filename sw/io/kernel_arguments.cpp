#include "sw/io/kernel_arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "sc_models/base/split.h"
#include "sw/io/input_file.h"
#include "sw/io/number_types.h"
#include "sw/io/parameter_use.h"

namespace systole {
namespace {

using Bytes = std::vector<uint8_t>;
using Kind = NumberType::Kind;
using ptx::Type;

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kBufferForms =
    "in:FILE.npy, out:FILE.npy:DTYPE:COUNT or inout:IN.npy:OUT.npy";

/// ".f32", or ".b8[12]" for a structure.
std::string declaration_of(const ptx::Parameter& parameter) {
  const uint32_t count = parameter.bytes * 8 / bits_of(parameter.type);
  return fmt::format(".{}{}", name_of(parameter.type), count > 1 ? fmt::format("[{}]", count) : "");
}

std::string path_from(std::string_view word) {
  if (word.empty()) throw InputError("the file's name is empty");
  return std::string(word);
}

/// FP64 is NumPy's default, and a kernel for floats would take each number for two others.
void check_doubles(const NpyLayout& array, const ptx::Program& program) {
  const auto has = [&](Type type) {
    return std::ranges::any_of(program.instructions, [&](const ptx::Instruction& instruction) {
      return instruction.how.type == type || instruction.how.source == type;
    });
  };
  if (array.kind != 'f' || array.element_bytes != 8 || has(Type::f64) || !has(Type::f32)) return;
  throw InputError(
      "it holds float64, but the kernel has only narrower floats; save it as the kernel's type, or "
      "as uint64 to pass its bits");
}

BufferArgument input_from(std::string_view word, const ptx::Program& program) {
  BufferArgument buffer{.source = path_from(word)};
  buffer.layout = in_context(buffer.source, [&] {
    std::ifstream file = open_file(buffer.source);
    NpyLayout layout = read_npy_layout(file);
    check_doubles(layout, program);
    return layout;
  });
  return buffer;
}

/// "1000", or a shape such as "48x48".
std::vector<uint64_t> shape_from(std::string_view word) {
  constexpr size_t kMostSizes = 32;
  std::vector<uint64_t> shape;
  for (const std::string_view part : split(word, "x,")) {
    const std::optional<int64_t> size = parse_whole_number(part);
    if (!size || *size < 1 || shape.size() == kMostSizes) {
      throw InputError(
          "COUNT must be a whole number from 1 to 2^53, or a shape such as 48x48, not " +
          in_quotes(word));
    }
    shape.push_back(*size);
  }
  return shape;
}

/// Read from the right, since the name may hold colons.
BufferArgument output_from(std::string_view word) {
  if (std::ranges::count(word, ':') < 2)
    throw InputError("an output is written like out:FILE.npy:float32:1000");
  const size_t count_at = word.rfind(':');
  const size_t type_at = word.rfind(':', count_at - 1);
  const NumberType type = number_type_called(word.substr(type_at + 1, count_at - type_at - 1));
  BufferArgument buffer{.destination = path_from(word.substr(0, type_at))};
  buffer.layout = {type.npy_kind(), type.bytes, shape_from(word.substr(count_at + 1))};
  return buffer;
}

BufferArgument in_place_from(std::string_view word, const ptx::Program& program) {
  size_t colon = word.find(':');
  if (colon != word.rfind(':')) {
    const size_t extension = lower_case(word).find(".npy:");
    colon = extension == kNowhere ? kNowhere : word.find(':', extension);
  }
  if (colon == kNowhere) throw InputError("it is written inout:IN.npy:OUT.npy");
  BufferArgument buffer = input_from(word.substr(0, colon), program);
  buffer.destination = path_from(word.substr(colon + 1));
  return buffer;
}

void append(Bytes& bytes, std::string_view word, NumberType type) {
  const uint64_t bits = number_bits(word, type);
  bytes.resize(round_up(bytes.size(), type.bytes) + type.bytes);
  std::memcpy(&bytes[bytes.size() - type.bytes], &bits, type.bytes);
}

/// Laid out as C lays out a structure.
Bytes fields_from(std::string_view word, const ptx::Parameter& parameter) {
  Bytes bytes;
  uint32_t alignment = 1;
  for (const std::string_view field : split(word, ",")) {
    const size_t colon = field.find(':');
    if (colon == kNowhere)
      throw InputError("a field is written like f32:1.5, not " + in_quotes(field));
    const NumberType type = number_type_called(field.substr(0, colon));
    append(bytes, field.substr(colon + 1), type);
    alignment = std::max(alignment, type.bytes);
  }
  bytes.resize(round_up(bytes.size(), alignment));
  if (bytes.size() != parameter.bytes) {
    throw InputError(fmt::format("it has {} bytes, but {} takes {}", parameter.bytes,
                                 in_quotes(word), bytes.size()));
  }
  return bytes;
}

/// Nothing for a type that is not one number of this size.
std::optional<NumberType> number_type_of(Type type, uint32_t bytes) {
  if (type == Type::none || type == Type::f16x2 || type == Type::bf16x2) return std::nullopt;
  if (!is_float(type)) return NumberType{Kind::integer, bytes};
  if (bits_of(type) != 8 * bytes) return std::nullopt;
  return NumberType{type == Type::bf16 ? Kind::brain : Kind::ieee, bytes};
}

Bytes number_from(std::string_view word, const ptx::Parameter& parameter, const ParameterUse& use) {
  if (use.is_pointer && parse_number(word) != 0)
    throw InputError(fmt::format("it is a pointer, so give {}; or 0 for none", kBufferForms));
  const bool is_typed = parameter.type > Type::b64;
  const bool is_structure = bits_of(parameter.type) != 8 * parameter.bytes;
  std::optional<NumberType> type =
      number_type_of(is_typed && !is_structure ? parameter.type : use.type, parameter.bytes);
  if (!type && is_structure) {
    throw InputError(fmt::format(
        "it is a structure of {} bytes, so give its fields with their types, as in f32:1.5,i32:3",
        parameter.bytes));
  }
  if (!type) {
    const bool is_float = parameter.bytes > 1 && looks_like_float(word);
    type = {is_float ? Kind::ieee : Kind::integer, parameter.bytes};
    const bool is_ambiguous =
        !is_float && parameter.bytes > 1 && parse_number(word).value_or(0) != 0;
    if (is_ambiguous && use.is_loaded) {
      throw InputError(
          fmt::format("the kernel does not show whether it is an integer or a float; write "
                      "i{1}:{0} or f{1}:{0}",
                      trimmed(word), 8 * parameter.bytes));
    }
  }
  Bytes bytes;
  append(bytes, word, *type);
  return bytes;
}

ArgumentValue value_from(std::string_view word, const ptx::Parameter& parameter,
                         const ptx::Program& program) {
  const size_t colon = word.find(':');
  const std::string prefix = colon == kNowhere ? "" : lower_case(word.substr(0, colon));
  const std::string_view rest = word.substr(colon + 1);
  if (prefix != "in" && prefix != "out" && prefix != "inout") {
    if (lower_case(word).find(".npy") != kNowhere)
      throw InputError(fmt::format("a file is given as {}", kBufferForms));
    if (colon != kNowhere) return fields_from(word, parameter);
    return number_from(word, parameter, use_of(parameter, program));
  }
  if (parameter.bytes != sizeof(uint64_t) || is_float(parameter.type) ||
      is_float(use_of(parameter, program).type)) {
    throw InputError("it is no pointer, so it takes a number and not a file");
  }
  if (prefix == "in") return input_from(rest, program);
  return prefix == "out" ? output_from(rest) : in_place_from(rest, program);
}

void require_count(const ptx::Program& program, size_t given) {
  constexpr size_t kMostListed = 32;
  const size_t count = program.parameters.size();
  if (given == count) return;
  std::vector<std::string> types;
  for (size_t i = 0; i < std::min(count, kMostListed); ++i)
    types.push_back(declaration_of(program.parameters[i]));
  if (count > kMostListed) types.emplace_back("...");
  throw InputError(fmt::format("{}({}) takes {} --arg, one for each parameter, but has {}",
                               printable(program.entry), fmt::join(types, ", "), count, given));
}

}  // namespace

std::vector<ArgumentValue> read_kernel_arguments(const ptx::Program& program,
                                                 const std::vector<std::string>& words) {
  require_count(program, words.size());
  std::vector<ArgumentValue> values;
  for (size_t i = 0; i < words.size(); ++i) {
    const ptx::Parameter& parameter = program.parameters[i];
    const std::string context = fmt::format("--arg {} of {}, for {} {}", i + 1, words.size(),
                                            declaration_of(parameter), in_quotes(parameter.name));
    values.push_back(in_context(context, [&] { return value_from(words[i], parameter, program); }));
  }
  return values;
}

}  // namespace systole
