#include "sw/import/onnx/initializers.h"

#include <fmt/core.h>

#include <cmath>
#include <filesystem>

#include "sc_models/base/text.h"
#include "sw/io/array.h"

namespace systole::onnx_reader {
namespace {

/// A shape, or the pads of one.
constexpr uint64_t kMaxShapeElements = 2 * kMaxRank;
constexpr uint64_t kMaxSparseElements = uint64_t{1} << 26;

uint64_t bytes_needed(const FileTensor& tensor) {
  return ceil_div(elements_in(tensor.shape) * element_type(tensor.type).bits, 8);
}

/// For the types that no Encoding has.
double rare_number(uint32_t code, const ElementType& type) {
  const uint32_t sign = 1U << (type.bits - 1);
  if (type.kind == Kind::integer) return code > type.highest ? code - 2.0 * sign : code;
  if (type.bits == 8 && code == sign) return NAN;
  const uint32_t one = 1U << type.mantissa_bits;
  const auto exponent = static_cast<int>(code % sign / one);
  const double magnitude =
      std::ldexp(code % one + (exponent > 0 ? one : 0),
                 std::max(exponent - 1, 0) + type.least_exponent - type.mantissa_bits);
  return code >= sign ? -magnitude : magnitude;
}

Stored decoded(Stored bytes, const FileTensor& tensor) {
  const ElementType& type = element_type(tensor.type);
  if (type.encoding) return {*type.encoding, bytes.bytes, std::move(bytes.owner)};
  std::vector<double> numbers(elements_in(tensor.shape));
  for (size_t i = 0; i < numbers.size(); ++i) {
    const uint32_t byte = bytes.bytes[i * type.bits / 8];
    numbers[i] = rare_number((byte >> (i * type.bits % 8)) % (1U << type.bits), type);
  }
  return store(numbers);
}

/// A mask that an exporter has worked out, and that the file itself holds: zeros and numbers that
/// hide a key, or a triangle of ones. Weights give themselves away in their first row.
bool is_mask(const FileTensor& tensor) {
  constexpr double kHighestHiding = -1e4;
  const ElementType& type = element_type(tensor.type);
  if (tensor.shape.size() < 2 || !tensor.bytes || tensor.external || !type.encoding ||
      type.bits < 8 || tensor.bytes->bytes.size() != bytes_needed(tensor))
    return false;
  const Stored values = decoded(*tensor.bytes, tensor);
  const uint64_t rows = tensor.shape[tensor.shape.size() - 2];
  std::vector<double> row(tensor.shape.back());
  bool is_additive = true;
  bool hides = false;
  bool is_lower = rows > 1 && rows == row.size();
  bool is_upper = is_lower;
  for (uint64_t i = 0; i * row.size() < elements_in(tensor.shape); ++i) {
    decode(values, i * row.size(), row);
    for (size_t j = 0; j < row.size(); ++j) {
      const double lower = j <= i % rows ? 1 : 0;
      hides = hides || row[j] <= kHighestHiding;
      is_additive = is_additive && (row[j] == 0 || row[j] <= kHighestHiding);
      is_lower = is_lower && row[j] == lower;
      is_upper = is_upper && row[j] == 1 - lower;
    }
    if (!(is_additive && hides) && !is_lower && !is_upper) return false;
  }
  return true;
}

bool is_learned(const FileTensor& tensor) {
  const ElementType& type = element_type(tensor.type);
  return elements_in(tensor.shape) > 1 && (type.kind == Kind::real || type.is_narrow()) &&
         !is_mask(tensor);
}

}  // namespace

Initializers::Initializers(const Model& model, const ImportOptions& options, Emitter& emitter)
    : model_(model), options_(options), emitter_(emitter) {
  for (const std::string& file : model.data_files) {
    if (std::error_code error; std::filesystem::exists(path_of(file), error)) continue;
    has_all_values_ = false;
    if (!options.reads_weights) continue;
    absent_files_.push_back(file);
    if (options.inputs.empty()) continue;
    throw InputError(fmt::format("its weights are in {}, which is missing, and --input needs them",
                                 printable(path_of(file))));
  }
}

std::string Initializers::path_of(const std::string& file) const {
  return std::filesystem::path(model_.folder) / file;
}

std::vector<std::string> Initializers::warnings() const {
  std::vector<std::string> warnings;
  if (!absent_files_.empty()) {
    warnings.push_back(fmt::format("{} is missing, so all weights are seeded",
                                   printable(path_of(absent_files_[0]))));
  }
  if (!absent_tensors_.empty()) {
    warnings.push_back(fmt::format("tensors without values are seeded: {} of them, from {}",
                                   absent_tensors_.size(), in_quotes(absent_tensors_[0])));
  }
  return warnings;
}

Value Initializers::value_of(const FileTensor& tensor) {
  if (const auto found = values_.find(&tensor); found != values_.end()) return found->second;
  return values_[&tensor] =
             in_context("tensor " + in_quotes(tensor.name), [&] { return add(tensor); });
}

Value Initializers::add(const FileTensor& tensor) {
  const ElementType& type = element_type(tensor.type);
  const bool is_weights = is_learned(tensor);
  // What may shape the graph is read in any case, so that the graph is always the same.
  if (!is_weights && (tensor.bytes || elements_in(tensor.shape) <= kMaxShapeElements)) {
    if (const std::optional<Stored> values = values_of(tensor)) {
      Value value = emitter_.constant(tensor.shape, *values, type);
      emitter_.tensor_of(value).name = tensor.name;
      return value;
    }
  }
  if (!tensor.bytes && !tensor.external && tensor.sparse.empty()) has_all_values_ = false;
  Tensor made{tensor.name, tensor.shape, type.kind, is_weights ? Origin::weights : Origin::constant,
              Seeded()};
  made.is_external = !is_weights;
  if (type.kind == Kind::boolean) made.values = whole_numbers(1, 1);
  if (type.kind == Kind::integer && is_weights)
    made.values = whole_numbers(type.lowest, type.highest);
  if (options_.reads_weights && (absent_files_.empty() || !is_weights)) {
    if (const std::optional<Stored> values = values_of(tensor)) {
      made.values = *values;
    } else if (!tensor.external) {
      require(options_.inputs.empty(), "the file has no values for it, and --input needs them");
      absent_tensors_.push_back(tensor.name);
    }
  }
  return emitter_.add(std::move(made), type, [this, &tensor]() -> Values {
    const std::optional<Stored> values =
        in_context("tensor " + in_quotes(tensor.name), [&] { return values_of(tensor); });
    return values ? Values(*values) : Values();
  });
}

std::optional<Stored> Initializers::values_of(const FileTensor& tensor) {
  if (!tensor.sparse.empty()) return dense_values(tensor);
  const uint64_t size = bytes_needed(tensor);
  if (size == 0) return Stored();
  const std::optional<Stored> bytes =
      tensor.external ? external_bytes(*tensor.external, size) : tensor.bytes;
  if (!bytes) return std::nullopt;
  if (bytes->bytes.size() == size) return decoded(*bytes, tensor);
  throw InputError(fmt::format("it has {} bytes{}, but {} of {} take {}", bytes->bytes.size(),
                               tensor.external ? " in " + in_quotes(tensor.external->file) : "",
                               shape_text(tensor.shape), element_type(tensor.type).name, size));
}

std::optional<Stored> Initializers::external_bytes(const FileTensor::External& external,
                                                   uint64_t size) {
  const std::string path = path_of(external.file);
  if (!mapped_.contains(path)) {
    if (std::error_code error; !std::filesystem::exists(path, error)) return std::nullopt;
    mapped_[path] = in_context(path, [&] { return map_file(path); });
  }
  Stored file = mapped_[path];
  const uint64_t length = external.length.value_or(size);
  if (saturating_sum({external.offset, length}) > file.bytes.size()) {
    throw InputError(
        fmt::format("its {} bytes from offset {} reach past the end of {}, which has {}", length,
                    external.offset, printable(path), file.bytes.size()));
  }
  file.bytes = file.bytes.subspan(external.offset, length);
  return file;
}

std::optional<Stored> Initializers::dense_values(const FileTensor& tensor) {
  check_count(elements_in(tensor.shape), kMaxSparseElements, "elements in a sparse tensor");
  const FileTensor& indices = tensor.sparse[1];
  const std::optional<Stored> given = values_of(tensor.sparse[0]);
  const std::optional<Stored> places = values_of(indices);
  if (!given || !places) return std::nullopt;
  const uint64_t count = elements_in(tensor.sparse[0].shape);
  const Sizes strides = indices.shape.size() == 2 ? dense_strides(tensor.shape) : Sizes{1};
  require(elements_in(indices.shape) == count * strides.size(),
          "its indices do not fit its values");

  std::vector<double> dense(elements_in(tensor.shape));
  std::vector<double> index(strides.size());
  for (uint64_t i = 0; i < count; ++i) {
    decode(*places, i * index.size(), index);
    double place = 0;
    for (size_t axis = 0; axis < index.size(); ++axis) {
      place += index[axis] * static_cast<double>(strides[axis]);
    }
    require(place >= 0 && place < static_cast<double>(dense.size()), "an index is outside it");
    decode(*given, i, {&dense[static_cast<size_t>(place)], 1});
  }
  return store(dense);
}

}  // namespace systole::onnx_reader
