#include "sw/import/onnx/model_file.h"

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/stubs/logging.h>
#include <google/protobuf/unknown_field_set.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <filesystem>

#include "sw/import/onnx/element_type.h"
#include "sw/import/onnx/wire.h"
#include "sw/io/array.h"
#include "sw/io/input_file.h"

namespace systole::onnx_reader {
namespace {

namespace protobuf = google::protobuf;
using onnx::TensorProto;

struct Files {
  Stored model;                ///< Mapped.
  std::set<std::string> data;  ///< Those that the tensors read so far name.
};

/// Protobuf's own limit.
constexpr uint64_t kMaxFileBytes = (uint64_t{1} << 31) - 1;
constexpr uint64_t kMaxNameBytes = 4 * kKiB;

// Fields that are newer than ONNX 1.12.
constexpr int kNodeOverloadField = 8;
constexpr int kFunctionDefaultsField = 11;
constexpr int kFunctionOverloadField = 13;

/// Bytes that end early once their messages take far more memory than they do, as millions of empty
/// nodes do.
class GuardedBytes : public protobuf::io::CopyingInputStream {
 public:
  GuardedBytes(std::string_view bytes, const protobuf::Arena& arena)
      : bytes_(bytes), arena_(arena) {}

  bool is_swollen() const { return arena_.SpaceAllocated() > 256 * kKiB * kKiB + 24 * bytes_read_; }

  int Read(void* buffer, int size) override {
    if (is_swollen()) return -1;
    const size_t copied = bytes_.copy(static_cast<char*>(buffer), size, bytes_read_);
    bytes_read_ += copied;
    return static_cast<int>(copied);
  }

 private:
  std::string_view bytes_;
  const protobuf::Arena& arena_;
  uint64_t bytes_read_ = 0;
};

/// Going through the encoding finds a field of bytes whether or not this ONNX knows it.
std::vector<std::string> newer_field(const protobuf::Message& message, int number) {
  const bool is_known = message.GetDescriptor()->FindFieldByNumber(number) != nullptr;
  protobuf::UnknownFieldSet all;
  if (is_known && !all.ParseFromString(message.SerializeAsString())) refuse_damage();
  const auto& fields = is_known ? all : message.GetReflection()->GetUnknownFields(message);
  std::vector<std::string> values;
  for (int i = 0; i < fields.field_count(); ++i) {
    const protobuf::UnknownField& field = fields.field(i);
    if (field.number() != number) continue;
    if (field.type() != protobuf::UnknownField::TYPE_LENGTH_DELIMITED) refuse_damage();
    values.push_back(field.length_delimited());
  }
  return values;
}

/// Names are copied for each step and each call of a function, so they must be short.
std::string checked_name(const std::string& name) {
  if (name.size() <= kMaxNameBytes) return name;
  throw InputError("a name is longer than the limit of " + format_bytes(kMaxNameBytes));
}

std::vector<std::string> checked_names(const protobuf::RepeatedPtrField<std::string>& names) {
  std::vector<std::string> all(names.size());
  std::ranges::transform(names, all.begin(), checked_name);
  return all;
}

std::string shown_name(const std::string& name) { return valid_utf8(checked_name(name)); }

std::string overload_of(const protobuf::Message& message, int number) {
  const std::vector<std::string> values = newer_field(message, number);
  return values.empty() ? "" : checked_name(values.back());
}

/// The low `width` bytes of each.
Stored packed_list(const auto& list, size_t width) {
  static_assert(std::endian::native == std::endian::little);
  width = std::min(width, sizeof(list[0]));
  std::vector<uint8_t> bytes(list.size() * width);
  for (size_t i = 0; const auto value : list) std::memcpy(&bytes[width * i++], &value, width);
  return store(Encoding::uint8, std::move(bytes));
}

std::optional<Stored> bytes_in(const TensorProto& proto, const Stored& file) {
  if (proto.has_raw_data()) return lifted_data(proto.raw_data(), file);
  if (!proto.float_data().empty()) return packed_list(proto.float_data(), 4);
  if (!proto.double_data().empty()) return packed_list(proto.double_data(), 8);
  if (!proto.int64_data().empty()) return packed_list(proto.int64_data(), 8);
  if (proto.int32_data().empty() && proto.uint64_data().empty()) return std::nullopt;
  const size_t width = ceil_div(element_type(proto.data_type()).bits, 8);
  return proto.int32_data().empty() ? packed_list(proto.uint64_data(), width)
                                    : packed_list(proto.int32_data(), width);
}

uint64_t byte_count(const onnx::StringStringEntryProto& entry) {
  const std::string_view text = trimmed(entry.value());
  uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error == std::errc() && end == text.data() + text.size()) return count;
  throw InputError(fmt::format("its {} of {} is no number of bytes", entry.key(), in_quotes(text)));
}

FileTensor::External external_of(const TensorProto& proto) {
  FileTensor::External external;
  for (const onnx::StringStringEntryProto& entry : proto.external_data()) {
    if (entry.key() == "location") external.file = checked_name(entry.value());
    if (entry.key() == "offset") external.offset = byte_count(entry);
    if (entry.key() == "length") external.length = byte_count(entry);
  }
  // By its spelling alone: a hub's cache links each file to one outside the folder.
  const auto path = std::filesystem::path(external.file).lexically_normal();
  if (path.empty() || path.is_absolute() || *path.begin() == ".." ||
      external.file.find('\0') != std::string::npos) {
    throw InputError(fmt::format("its data must be in a file inside the model's folder, not in {}",
                                 in_quotes(external.file)));
  }
  external.file = path;
  return external;
}

Sizes shape_in(const auto& tensor) {
  return to_sizes(Integers(tensor.dims().begin(), tensor.dims().end()));
}

FileTensor tensor_of(const TensorProto& proto, Files& files) {
  return in_context("tensor " + in_quotes(proto.name()), [&] {
    FileTensor tensor{shown_name(proto.name()), shape_in(proto), proto.data_type()};
    if (proto.data_location() == TensorProto::EXTERNAL) {
      tensor.external = external_of(proto);
      files.data.insert(tensor.external->file);
    } else {
      tensor.bytes = bytes_in(proto, files.model);
    }
    return tensor;
  });
}

FileTensor tensor_of(const onnx::SparseTensorProto& proto, Files& files) {
  const FileTensor values = tensor_of(proto.values(), files);
  return {.name = values.name,
          .shape = shape_in(proto),
          .type = values.type,
          .sparse = {values, tensor_of(proto.indices(), files)}};
}

/// What `value_int`, `value_floats` and their like stand for.
FileTensor listed_tensor(const Numbers& numbers, bool is_scalar, bool is_integer) {
  FileTensor tensor{.shape = is_scalar ? Sizes{} : Sizes{numbers.size()},
                    .type = usual_type(is_integer ? Kind::integer : Kind::real).code};
  if (!is_integer) {
    tensor.bytes = packed_list(std::vector<float>(numbers.begin(), numbers.end()), 4);
  } else if (std::ranges::all_of(numbers,
                                 [](Number n) { return n >= INT64_MIN && n <= INT64_MAX; })) {
    tensor.bytes = packed_list(Integers(numbers.begin(), numbers.end()), 8);
  }
  return tensor;
}

std::string domain_of(const std::string& domain) {
  return domain == "ai.onnx" ? "" : shown_name(domain);
}

FileGraph graph_of(const onnx::GraphProto& proto, Files& files);

Attribute attribute_of(const onnx::AttributeProto& proto, Files& files) {
  Attribute attribute{.reference = checked_name(proto.ref_attr_name())};
  if (!proto.s().empty()) attribute.texts.push_back(proto.s().substr(0, kMaxNameBytes));
  for (const std::string& text : proto.strings()) {
    attribute.texts.push_back(text.substr(0, kMaxNameBytes));
  }
  Numbers& numbers = attribute.numbers;
  if (proto.has_f()) numbers = {proto.f()};
  if (proto.has_i()) numbers = {static_cast<Number>(proto.i())};
  if (!proto.ints().empty()) numbers.assign(proto.ints().begin(), proto.ints().end());
  if (!proto.floats().empty()) numbers.assign(proto.floats().begin(), proto.floats().end());
  // A writer may leave out a value that is zero.
  const bool is_number =
      proto.type() == onnx::AttributeProto::INT || proto.type() == onnx::AttributeProto::FLOAT;
  if (is_number && numbers.empty()) numbers = {0};
  if (proto.name().starts_with("value_") && !proto.name().starts_with("value_string")) {
    attribute.tensor =
        listed_tensor(numbers, !proto.name().ends_with('s'), proto.name().starts_with("value_int"));
  }
  if (proto.has_t()) attribute.tensor = tensor_of(proto.t(), files);
  if (proto.has_sparse_tensor()) attribute.tensor = tensor_of(proto.sparse_tensor(), files);
  if (proto.has_g()) attribute.graph = std::make_shared<FileGraph>(graph_of(proto.g(), files));
  return attribute;
}

std::vector<FileNode> nodes_of(const protobuf::RepeatedPtrField<onnx::NodeProto>& protos,
                               Files& files) {
  check_count(protos.size(), kMaxNodes, "nodes");
  std::vector<FileNode> nodes;
  for (const onnx::NodeProto& proto : protos) {
    FileNode node{.name = shown_name(proto.name()),
                  .op = shown_name(proto.op_type()),
                  .domain = domain_of(proto.domain()),
                  .overload = overload_of(proto, kNodeOverloadField),
                  .inputs = checked_names(proto.input()),
                  .outputs = checked_names(proto.output())};
    if (node.name.empty() && !node.outputs.empty()) node.name = shown_name(node.outputs[0]);
    if (node.name.empty()) node.name = node.op;
    for (const onnx::AttributeProto& attribute : proto.attribute()) {
      node.attributes[checked_name(attribute.name())] = attribute_of(attribute, files);
    }
    nodes.push_back(std::move(node));
  }
  sort_nodes(nodes);
  return nodes;
}

Declaration declaration_of(const onnx::ValueInfoProto& proto) {
  const onnx::TypeProto::Tensor& type = proto.type().tensor_type();
  Declaration declaration{checked_name(proto.name()), type.elem_type()};
  if (!type.has_shape()) return declaration;
  in_context("tensor " + in_quotes(proto.name()), [&] { check_rank(type.shape().dim_size()); });
  auto& sizes = declaration.sizes.emplace();
  for (const auto& dim : type.shape().dim()) {
    std::string symbol(trimmed(dim.dim_param()));
    // Some exporters write -1 or "?" for a size that they do not know.
    if ((!dim.has_dim_value() || dim.dim_value() < 0) && (symbol.empty() || symbol == "?")) {
      symbol = fmt::format("{}.{}", proto.name(), sizes.size());
    }
    sizes.push_back({static_cast<uint64_t>(dim.dim_value()), shown_name(symbol)});
  }
  return declaration;
}

FileGraph graph_of(const onnx::GraphProto& proto, Files& files) {
  FileGraph graph{.nodes = nodes_of(proto.node(), files)};
  for (const TensorProto& tensor : proto.initializer()) {
    graph.initializers[tensor.name()] = tensor_of(tensor, files);
  }
  for (const onnx::SparseTensorProto& tensor : proto.sparse_initializer()) {
    graph.initializers[tensor.values().name()] = tensor_of(tensor, files);
  }
  for (const onnx::ValueInfoProto& input : proto.input()) {
    if (!graph.initializers.contains(input.name())) graph.inputs.push_back(declaration_of(input));
  }
  for (const onnx::ValueInfoProto& output : proto.output()) {
    graph.outputs.push_back(output.name());
    graph.declared[output.name()] = declaration_of(output);
  }
  for (const onnx::ValueInfoProto& value : proto.value_info()) {
    graph.declared[value.name()] = declaration_of(value);
  }
  return graph;
}

FileGraph body_of(const onnx::FunctionProto& proto, Files& files) {
  FileGraph body{.nodes = nodes_of(proto.node(), files), .outputs = checked_names(proto.output())};
  for (const std::string& name : proto.input()) body.inputs.push_back({checked_name(name)});
  for (const std::string& bytes : newer_field(proto, kFunctionDefaultsField)) {
    onnx::AttributeProto attribute;
    if (!attribute.ParseFromString(bytes)) refuse_damage();
    body.defaults[checked_name(attribute.name())] = attribute_of(attribute, files);
  }
  return body;
}

const onnx::ModelProto& parse(std::span<const uint8_t> file, protobuf::Arena& arena) {
  require(!file.empty(), "the file is empty");
  require(file.size() <= kMaxFileBytes,
          "the file is larger than ONNX's limit of 2 GiB; save it with external data");
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  require(!text.starts_with("version https://git-lfs"),
          "this is a Git LFS pointer, not the model; `git lfs pull` fetches that");

  const std::string light = lift_data(file);
  GuardedBytes guarded(light, arena);
  protobuf::io::CopyingInputStreamAdaptor pieces(&guarded);
  protobuf::io::CodedInputStream input(&pieces);
  input.SetRecursionLimit(kMaxMessageDepth);
  auto& proto = *protobuf::Arena::CreateMessage<onnx::ModelProto>(&arena);
  const bool is_whole = proto.ParseFromCodedStream(&input) && input.ConsumedEntireMessage();
  if (guarded.is_swollen()) {
    throw InputError(
        "its fields take more memory than the limit of 256 MiB and 24 times their size");
  }
  if (!is_whole || !proto.has_graph()) refuse_damage();
  return proto;
}

}  // namespace

Model read_model(const std::string& path) {
  const protobuf::LogSilencer quiet;  // It would log each name that is not UTF-8.
  protobuf::Arena arena;
  Files files{map_file(path)};
  const onnx::ModelProto& proto = parse(files.model.bytes, arena);
  Model model{.folder = std::filesystem::path(path).parent_path()};
  model.graph = graph_of(proto.graph(), files);
  for (const onnx::OperatorSetIdProto& opset : proto.opset_import()) {
    if (domain_of(opset.domain()).empty()) model.opset = opset.version();
  }
  for (const onnx::FunctionProto& function : proto.functions()) {
    model.functions[{domain_of(function.domain()), function.name(),
                     overload_of(function, kFunctionOverloadField)}] = body_of(function, files);
  }
  model.data_files = std::move(files.data);
  return model;
}

}  // namespace systole::onnx_reader
