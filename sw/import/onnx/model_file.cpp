#include "sw/import/onnx/model_file.h"

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/stubs/logging.h>
#include <google/protobuf/unknown_field_set.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <filesystem>

#include "sc_models/numerics/formats.h"
#include "sw/io/input_file.h"

namespace systole::onnx_reader {
namespace {

namespace protobuf = google::protobuf;
using onnx::TensorProto;
/// Collects the files that hold the values of the tensors which have been read.
using Files = std::set<std::string>;

/// Protobuf's own limit.
constexpr uint64_t kMaxFileBytes = (uint64_t{1} << 31) - 1;
constexpr uint64_t kMaxNameBytes = 4 * kKiB;
/// A graph, its node and its attribute for each level, and the messages within the last.
constexpr int kMaxMessageDepth = 3 * kMaxNesting + 8;

// Fields that are newer than ONNX 1.12.
constexpr int kNodeOverloadField = 8;
constexpr int kFunctionDefaultsField = 11;
constexpr int kFunctionOverloadField = 13;

[[noreturn]] void refuse_damage() {
  throw InputError(fmt::format(
      "this is not an ONNX model, or it is damaged or cut short, or its graphs nest deeper than "
      "the limit of {}",
      kMaxNesting));
}

/// A file that ends early once its messages take far more memory than it has bytes, as millions of
/// empty nodes do.
class GuardedFile : public protobuf::io::CopyingInputStream {
 public:
  GuardedFile(std::istream& file, const protobuf::Arena& arena) : file_(file), arena_(arena) {}

  bool is_swollen() const { return arena_.SpaceAllocated() > 256 * kKiB * kKiB + 24 * bytes_read_; }

  int Read(void* buffer, int size) override {
    if (is_swollen()) return -1;
    bytes_read_ += file_.read(static_cast<char*>(buffer), size).gcount();
    return static_cast<int>(file_.gcount());
  }

 private:
  std::istream& file_;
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

/// `list` is where a tensor without raw bytes has them.
template <typename Stored>
Numbers stored_numbers(const TensorProto& proto, const auto& list) {
  static_assert(std::endian::native == std::endian::little);
  if (!proto.has_raw_data()) return {list.begin(), list.end()};
  Numbers numbers(proto.raw_data().size() / sizeof(Stored));
  for (size_t i = 0; i < numbers.size(); ++i) {
    Stored value;
    std::memcpy(&value, &proto.raw_data()[i * sizeof(Stored)], sizeof(Stored));
    numbers[i] = static_cast<double>(value);
  }
  return numbers;
}

Numbers half_numbers(const TensorProto& proto, float (*to_float)(uint16_t)) {
  Numbers numbers = stored_numbers<uint16_t>(proto, proto.int32_data());
  for (double& number : numbers) number = to_float(static_cast<uint16_t>(to_integer(number)));
  return numbers;
}

/// Empty for the types in which no size is ever computed.
Numbers numbers_of(const TensorProto& proto) {
  switch (proto.data_type()) {
    case TensorProto::FLOAT:
      return stored_numbers<float>(proto, proto.float_data());
    case TensorProto::DOUBLE:
      return stored_numbers<double>(proto, proto.double_data());
    case TensorProto::FLOAT16:
      return half_numbers(proto, fp16_to_float);
    case TensorProto::BFLOAT16:
      return half_numbers(proto, bf16_to_float);
    case TensorProto::INT64:
      return stored_numbers<int64_t>(proto, proto.int64_data());
    case TensorProto::INT32:
      return stored_numbers<int32_t>(proto, proto.int32_data());
    case TensorProto::INT8:
      return stored_numbers<int8_t>(proto, proto.int32_data());
    case TensorProto::UINT8:
    case TensorProto::BOOL:
      return stored_numbers<uint8_t>(proto, proto.int32_data());
    default:
      return {};
  }
}

Tensor tensor_of(const TensorProto& proto, const protobuf::RepeatedField<int64_t>& dims,
                 Files& files) {
  for (const onnx::StringStringEntryProto& entry : proto.external_data()) {
    if (entry.key() == "location") files.insert(entry.value());
  }
  return in_context("tensor " + in_quotes(proto.name()), [&] {
    check_rank(dims.size());
    Tensor tensor{{dims.begin(), dims.end()}, is_integer_type(proto.data_type())};
    tensor.dtype = dtype_of(proto.data_type());
    if (tensor.elements() > kMaxFoldedElements) return tensor;
    Numbers numbers = numbers_of(proto);
    if (std::ssize(numbers) == tensor.elements()) {
      tensor.numbers = std::make_shared<Numbers>(std::move(numbers));
    }
    return tensor;
  });
}

Tensor tensor_of(const onnx::SparseTensorProto& proto, Files& files) {
  Tensor tensor = tensor_of(proto.values(), proto.dims(), files);
  tensor.numbers.reset();
  return tensor;
}

std::string domain_of(const std::string& domain) {
  return domain == "ai.onnx" ? "" : shown_name(domain);
}

Graph graph_of(const onnx::GraphProto& proto, Files& files);

Attribute attribute_of(const onnx::AttributeProto& proto, Files& files) {
  Attribute attribute{.text = proto.s().substr(0, kMaxNameBytes),
                      .reference = checked_name(proto.ref_attr_name())};
  Numbers& numbers = attribute.numbers;
  const bool is_scalar = proto.has_i() || proto.has_f();
  if (is_scalar) numbers = {proto.has_i() ? static_cast<double>(proto.i()) : proto.f()};
  if (!proto.ints().empty()) numbers.assign(proto.ints().begin(), proto.ints().end());
  if (!proto.floats().empty()) numbers.assign(proto.floats().begin(), proto.floats().end());
  // A writer may leave out a value that is zero.
  const bool is_number =
      proto.type() == onnx::AttributeProto::INT || proto.type() == onnx::AttributeProto::FLOAT;
  if (is_number && numbers.empty()) numbers = {0};
  if (proto.name().starts_with("value_") && !proto.name().starts_with("value_string")) {
    attribute.tensor = {is_scalar && numbers.size() == 1 ? Dims{} : Dims{std::ssize(numbers)},
                        proto.name().starts_with("value_int"), std::make_shared<Numbers>(numbers)};
  }
  if (proto.has_t()) attribute.tensor = tensor_of(proto.t(), proto.t().dims(), files);
  if (proto.has_sparse_tensor()) attribute.tensor = tensor_of(proto.sparse_tensor(), files);
  if (proto.has_g()) attribute.graph = std::make_shared<Graph>(graph_of(proto.g(), files));
  return attribute;
}

std::vector<Node> nodes_of(const protobuf::RepeatedPtrField<onnx::NodeProto>& protos,
                           Files& files) {
  check_count(protos.size(), kMaxNodes, "nodes");
  std::vector<Node> nodes;
  for (const onnx::NodeProto& proto : protos) {
    Node node{.name = shown_name(proto.name()),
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
  Declaration declaration{checked_name(proto.name()), is_integer_type(type.elem_type()),
                          dtype_of(type.elem_type())};
  if (!type.has_shape()) return declaration;
  in_context("tensor " + in_quotes(proto.name()), [&] { check_rank(type.shape().dim_size()); });
  auto& sizes = declaration.sizes.emplace();
  for (const auto& dim : type.shape().dim()) {
    std::string symbol(trimmed(dim.dim_param()));
    // Some exporters write -1 or "?" for a size that they do not know.
    if ((!dim.has_dim_value() || dim.dim_value() < 0) && (symbol.empty() || symbol == "?")) {
      symbol = fmt::format("{}.{}", proto.name(), sizes.size());
    }
    sizes.push_back({dim.dim_value(), shown_name(symbol)});
  }
  return declaration;
}

Graph graph_of(const onnx::GraphProto& proto, Files& files) {
  Graph graph{.nodes = nodes_of(proto.node(), files)};
  for (const TensorProto& tensor : proto.initializer()) {
    graph.initializers[tensor.name()] = tensor_of(tensor, tensor.dims(), files);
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

Graph function_of(const onnx::FunctionProto& proto, Files& files) {
  Graph body{.nodes = nodes_of(proto.node(), files), .outputs = checked_names(proto.output())};
  for (const std::string& name : proto.input()) body.inputs.push_back({checked_name(name)});
  for (const std::string& bytes : newer_field(proto, kFunctionDefaultsField)) {
    onnx::AttributeProto attribute;
    if (!attribute.ParseFromString(bytes)) refuse_damage();
    body.defaults[checked_name(attribute.name())] = attribute_of(attribute, files);
  }
  return body;
}

const onnx::ModelProto& parse(const std::string& path, protobuf::Arena& arena) {
  std::error_code error;
  // Opening a pipe could wait for ever.
  if (std::filesystem::is_other(path, error)) throw InputError("this is not an ordinary file");
  std::ifstream file = open_file(path);
  const uint64_t size = std::filesystem::file_size(path, error);
  if (error) throw InputError("cannot read it: " + error.message());
  if (size == 0) throw InputError("the file is empty");
  if (size > kMaxFileBytes) {
    throw InputError("the file is larger than ONNX's limit of 2 GiB; save it with external data");
  }
  std::string start(64, '\0');
  file.read(start.data(), std::ssize(start));
  if (start.starts_with("version https://git-lfs")) {
    throw InputError("this is a Git LFS pointer, not the model; `git lfs pull` fetches that");
  }
  file.clear();
  file.seekg(0);

  GuardedFile guarded(file, arena);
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
  const onnx::ModelProto& proto = parse(path, arena);
  Model model;
  model.graph = graph_of(proto.graph(), model.data_files);
  for (const onnx::OperatorSetIdProto& opset : proto.opset_import()) {
    if (domain_of(opset.domain()).empty()) model.opset = opset.version();
  }
  for (const onnx::FunctionProto& function : proto.functions()) {
    model.functions[{domain_of(function.domain()), function.name(),
                     overload_of(function, kFunctionOverloadField)}] =
        function_of(function, model.data_files);
  }
  return model;
}

}  // namespace systole::onnx_reader
