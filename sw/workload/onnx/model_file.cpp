#include "sw/workload/onnx/model_file.h"

#include <fmt/core.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/stubs/logging.h>
#include <google/protobuf/unknown_field_set.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <filesystem>

#include "sw/workload/input_file.h"

namespace systole::onnx_reader {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using onnx::TensorProto;

// Limits on what is left of a file without its weights, which is what has to fit in memory.
constexpr uint64_t kMaxStructureBytes = 256 * kKiB * kKiB;
constexpr uint64_t kMaxFields = 8'000'000;
constexpr uint64_t kMaxFieldBytes = kKiB * kKiB;
constexpr uint64_t kMaxNameBytes = 4 * kKiB;
constexpr size_t kMaxMessageDepth = 3 * kMaxNesting;  // A graph, its node and its attribute.

constexpr uint64_t kMaxVarintBytes = 10;
/// FunctionProto.attribute_proto, which is newer than ONNX 1.12.
constexpr int kFunctionDefaultsField = 11;

[[noreturn]] void refuse_damage() {
  throw InputError("this is not an ONNX model, or it is damaged or cut short");
}

/// Copies a model's encoding without documentation and large tensor data, because protobuf would
/// hold all of them in memory, and stops at 2 GiB.
class StructureFilter {
 public:
  explicit StructureFilter(std::istream& file) : file_(file) {}

  /// The fields from here to the offset `end`.
  std::string message(const Descriptor& type, uint64_t end, size_t depth = 0) {
    if (depth > kMaxMessageDepth) {
      throw InputError(fmt::format("graphs nest deeper than the limit of {}", kMaxNesting));
    }
    std::string kept;
    while (offset_ < end) {
      if (++fields_ > kMaxFields) {
        throw InputError(fmt::format("there are more fields than the limit of {}", kMaxFields));
      }
      kept += field(type, end, depth);
    }
    if (offset_ != end) refuse_damage();
    return kept;
  }

 private:
  enum WireType : uint8_t { varint = 0, fixed64 = 1, sized = 2, fixed32 = 5 };

  static std::string encoded(uint64_t value) {
    std::string bytes;
    for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
    return bytes + static_cast<char>(value);
  }

  std::string field(const Descriptor& type, uint64_t end, size_t depth) {
    const uint64_t tag = read_varint();
    if (tag >> 3 == 0 || tag >> 32 != 0) refuse_damage();
    if (tag % 8 == varint) return encoded(tag) + encoded(read_varint());
    if (tag % 8 == fixed64) return encoded(tag) + read(8);
    if (tag % 8 == fixed32) return encoded(tag) + read(4);
    const uint64_t size = read_varint();
    if (tag % 8 != sized || offset_ > end || size > end - offset_) refuse_damage();

    const auto number = static_cast<int>(tag >> 3);
    const FieldDescriptor* known = type.FindFieldByNumber(number);
    const Descriptor* inner = known != nullptr ? known->message_type() : nullptr;
    if (&type == onnx::FunctionProto::descriptor() && number == kFunctionDefaultsField) {
      inner = onnx::AttributeProto::descriptor();
    }
    if (inner == nullptr && !is_wanted(known, size)) {
      offset_ += size;
      file_.seekg(static_cast<std::streamoff>(offset_));
      return {};
    }
    const std::string body =
        inner != nullptr ? message(*inner, offset_ + size, depth + 1) : read(size);
    return encoded(tag) + encoded(body.size()) + body;
  }

  static bool is_wanted(const FieldDescriptor* field, uint64_t size) {
    if (field == nullptr || field->name() == "doc_string") return false;
    if (field->containing_type() == TensorProto::descriptor() && field->name().ends_with("_data")) {
      return size <= kMaxFoldedElements * (field->name() == "raw_data" ? 8 : kMaxVarintBytes);
    }
    if (field->type() != FieldDescriptor::TYPE_STRING) return size <= kMaxFieldBytes;
    if (size <= kMaxNameBytes) return true;
    if (field->containing_type() == onnx::StringStringEntryProto::descriptor()) return false;
    throw InputError("a name is longer than the limit of " + format_bytes(kMaxNameBytes));
  }

  uint64_t read_varint() {
    uint64_t value = 0;
    for (uint64_t i = 0; i < kMaxVarintBytes; ++i) {
      const int byte = file_.get();
      if (byte < 0) break;
      ++offset_;
      value |= static_cast<uint64_t>(byte & 0x7F) << (7 * i);
      if (byte < 0x80) return value;
    }
    refuse_damage();
  }

  std::string read(uint64_t size) {
    kept_bytes_ += size;
    if (kept_bytes_ > kMaxStructureBytes) {
      throw InputError("even without its weights, the model is larger than the limit of " +
                       format_bytes(kMaxStructureBytes));
    }
    std::string bytes(size, '\0');
    if (!file_.read(bytes.data(), static_cast<std::streamsize>(size))) refuse_damage();
    offset_ += size;
    return bytes;
  }

  std::istream& file_;
  uint64_t offset_ = 0, fields_ = 0, kept_bytes_ = 0;
};

template <typename Stored>
Numbers raw_numbers(const std::string& bytes) {
  static_assert(std::endian::native == std::endian::little);
  Numbers numbers(bytes.size() / sizeof(Stored));
  for (size_t i = 0; i < numbers.size(); ++i) {
    Stored value;
    std::memcpy(&value, &bytes[i * sizeof(Stored)], sizeof(Stored));
    numbers[i] = static_cast<double>(value);
  }
  return numbers;
}

template <typename Stored>
Numbers stored_numbers(const TensorProto& proto, const auto& list) {
  if (proto.has_raw_data()) return raw_numbers<Stored>(proto.raw_data());
  return {list.begin(), list.end()};
}

Numbers half_numbers(const TensorProto& proto, int fraction_bits, int bias) {
  Numbers numbers = stored_numbers<uint16_t>(proto, proto.int32_data());
  for (double& number : numbers) {
    const auto bits = static_cast<int>(number);
    const int exponent = (bits & 0x7FFF) >> fraction_bits;
    const int one = 1 << fraction_bits;
    const int significand = (bits & (one - 1)) + (exponent == 0 ? 0 : one);
    number = std::ldexp(significand, std::max(exponent, 1) - bias - fraction_bits);
    if ((bits & 0x8000) != 0) number = -number;
  }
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
      return half_numbers(proto, 10, 15);
    case TensorProto::BFLOAT16:
      return half_numbers(proto, 7, 127);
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

void check_rank(int rank) {
  if (static_cast<size_t>(rank) <= kMaxRank) return;
  throw InputError(fmt::format("its rank of {} is above the limit of {}", rank, kMaxRank));
}

Tensor tensor_of(const TensorProto& proto, const google::protobuf::RepeatedField<int64_t>& dims) {
  return in_context("tensor " + in_quotes(proto.name()), [&] {
    check_rank(dims.size());
    Tensor tensor{{dims.begin(), dims.end()}, is_integer_type(proto.data_type())};
    if (tensor.elements() > kMaxFoldedElements) return tensor;
    Numbers numbers = numbers_of(proto);
    if (std::ssize(numbers) == tensor.elements()) {
      tensor.numbers = std::make_shared<Numbers>(std::move(numbers));
    }
    return tensor;
  });
}

Tensor tensor_of(const onnx::SparseTensorProto& proto) {
  Tensor tensor = tensor_of(proto.values(), proto.dims());
  tensor.numbers.reset();
  return tensor;
}

std::string domain_of(const std::string& domain) {
  return domain == "ai.onnx" ? "" : valid_utf8(domain);
}

Graph graph_of(const onnx::GraphProto& proto);

Attribute attribute_of(const onnx::AttributeProto& proto) {
  Attribute attribute{.text = proto.s(), .reference = proto.ref_attr_name()};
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
  if (proto.has_t()) attribute.tensor = tensor_of(proto.t(), proto.t().dims());
  if (proto.has_sparse_tensor()) attribute.tensor = tensor_of(proto.sparse_tensor());
  if (proto.has_g()) attribute.graph = std::make_shared<Graph>(graph_of(proto.g()));
  return attribute;
}

std::vector<Node> nodes_of(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& protos) {
  if (static_cast<size_t>(protos.size()) > kMaxNodes) {
    throw InputError(fmt::format("there are more nodes than the limit of {}", kMaxNodes));
  }
  std::vector<Node> nodes;
  for (const onnx::NodeProto& proto : protos) {
    Node node{.name = valid_utf8(proto.name()),
              .op = valid_utf8(proto.op_type()),
              .domain = domain_of(proto.domain()),
              .inputs = {proto.input().begin(), proto.input().end()},
              .outputs = {proto.output().begin(), proto.output().end()}};
    if (node.name.empty() && !node.outputs.empty()) node.name = valid_utf8(node.outputs[0]);
    if (node.name.empty()) node.name = node.op;
    for (const onnx::AttributeProto& attribute : proto.attribute()) {
      node.attributes[attribute.name()] = attribute_of(attribute);
    }
    nodes.push_back(std::move(node));
  }
  sort_nodes(nodes);
  return nodes;
}

Declaration declaration_of(const onnx::ValueInfoProto& proto) {
  const onnx::TypeProto::Tensor& type = proto.type().tensor_type();
  Declaration declaration{proto.name(), is_integer_type(type.elem_type())};
  if (!type.has_shape()) return declaration;
  in_context("tensor " + in_quotes(proto.name()), [&] { check_rank(type.shape().dim_size()); });
  auto& sizes = declaration.sizes.emplace();
  for (const auto& dim : type.shape().dim()) {
    std::string symbol(trimmed(dim.dim_param()));
    // Some exporters write -1 or "?" for a size that they do not know.
    if ((!dim.has_dim_value() || dim.dim_value() < 0) && (symbol.empty() || symbol == "?")) {
      symbol = fmt::format("{}.{}", proto.name(), sizes.size());
    }
    sizes.push_back({dim.dim_value(), valid_utf8(symbol)});
  }
  return declaration;
}

Graph graph_of(const onnx::GraphProto& proto) {
  Graph graph{.nodes = nodes_of(proto.node())};
  for (const TensorProto& tensor : proto.initializer()) {
    graph.initializers[tensor.name()] = tensor_of(tensor, tensor.dims());
  }
  for (const onnx::SparseTensorProto& tensor : proto.sparse_initializer()) {
    graph.initializers[tensor.values().name()] = tensor_of(tensor);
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

Graph function_of(const onnx::FunctionProto& proto) {
  Graph body{.nodes = nodes_of(proto.node()),
             .outputs = {proto.output().begin(), proto.output().end()}};
  for (const std::string& name : proto.input()) body.inputs.push_back({name});
  // Going through the encoding finds the defaults whether or not this ONNX knows their field.
  google::protobuf::UnknownFieldSet fields;
  if (!fields.ParseFromString(proto.SerializeAsString())) refuse_damage();
  for (int i = 0; i < fields.field_count(); ++i) {
    const google::protobuf::UnknownField& field = fields.field(i);
    if (field.number() != kFunctionDefaultsField) continue;
    onnx::AttributeProto attribute;
    if (field.type() != google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED ||
        !attribute.ParseFromString(field.length_delimited())) {
      refuse_damage();
    }
    body.defaults[attribute.name()] = attribute_of(attribute);
  }
  return body;
}

std::string read_structure(const std::string& path) {
  std::error_code error;
  // Opening a pipe could wait for ever, and there would be no seeking in it.
  if (std::filesystem::is_other(path, error)) throw InputError("this is not an ordinary file");
  std::ifstream file = open_file(path);
  const uint64_t size = std::filesystem::file_size(path, error);
  if (error) throw InputError("cannot read it: " + error.message());
  if (size == 0) throw InputError("the file is empty");
  std::string start(64, '\0');
  file.read(start.data(), std::ssize(start));
  if (start.starts_with("version https://git-lfs")) {
    throw InputError("this is a Git LFS pointer, not the model; `git lfs pull` fetches that");
  }
  file.clear();
  file.seekg(0);
  return StructureFilter(file).message(*onnx::ModelProto::descriptor(), size);
}

}  // namespace

Model read_model(const std::string& path) {
  const google::protobuf::LogSilencer quiet;  // It would log each name that is not UTF-8.
  onnx::ModelProto proto;
  if (!proto.ParseFromString(read_structure(path)) || !proto.has_graph()) refuse_damage();
  Model model{.graph = graph_of(proto.graph())};
  for (const onnx::OperatorSetIdProto& opset : proto.opset_import()) {
    if (domain_of(opset.domain()).empty()) model.opset = opset.version();
  }
  for (const onnx::FunctionProto& function : proto.functions()) {
    model.functions[{domain_of(function.domain()), function.name()}] = function_of(function);
  }
  return model;
}

}  // namespace systole::onnx_reader
