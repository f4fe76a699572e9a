#include "sw/import/onnx/wire.h"

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "sc_models/base/error.h"

namespace systole::onnx_reader {
namespace {

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

enum class Message : uint8_t { model, function, graph, node, attribute, sparse, tensor, data };

struct Nesting {
  Message outer;
  int field;
  Message inner;
};

constexpr int kRawDataField = 9;

/// The ways from a model to values, with the field numbers of onnx.proto. Packed floats and doubles
/// lie as raw data does.
constexpr auto kNestings = std::to_array<Nesting>({
    {Message::model, 7, Message::graph},
    {Message::model, 25, Message::function},
    {Message::function, 7, Message::node},
    {Message::function, 11, Message::attribute},
    {Message::graph, 1, Message::node},
    {Message::graph, 5, Message::tensor},
    {Message::graph, 15, Message::sparse},
    {Message::node, 5, Message::attribute},
    {Message::attribute, 5, Message::tensor},
    {Message::attribute, 6, Message::graph},
    {Message::attribute, 22, Message::sparse},
    {Message::sparse, 1, Message::tensor},
    {Message::sparse, 2, Message::tensor},
    {Message::tensor, 4, Message::data},
    {Message::tensor, kRawDataField, Message::data},
    {Message::tensor, 10, Message::data},
});

struct ByteRange {
  size_t offset, size;
};

void append_field(std::string& message, int field, std::string_view bytes) {
  std::array<uint8_t, 16> head{};
  uint8_t* end = WireFormatLite::WriteTagToArray(field, WireFormatLite::WIRETYPE_LENGTH_DELIMITED,
                                                 head.data());
  end = CodedOutputStream::WriteVarint64ToArray(bytes.size(), end);
  message.append(head.data(), end).append(bytes);
}

std::string lifted(std::span<const uint8_t> file, ByteRange range, Message message, int depth) {
  if (message == Message::data) return {reinterpret_cast<const char*>(&range), sizeof(range)};
  if (depth > kMaxMessageDepth) refuse_damage();
  const uint8_t* const bytes = file.data() + range.offset;
  CodedInputStream input(bytes, static_cast<int>(range.size));
  std::string light;
  for (size_t start = 0; start < range.size; start = input.CurrentPosition()) {
    const uint32_t tag = input.ReadTag();
    const int field = WireFormatLite::GetTagFieldNumber(tag);
    const auto* const nesting = std::ranges::find_if(
        kNestings, [&](const Nesting& way) { return way.outer == message && way.field == field; });
    if (nesting == kNestings.end() ||
        WireFormatLite::GetTagWireType(tag) != WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
      if (!WireFormatLite::SkipField(&input, tag)) refuse_damage();
      light.append(bytes + start, bytes + input.CurrentPosition());
      continue;
    }
    int size = 0;
    if (!input.ReadVarintSizeAsInt(&size)) refuse_damage();
    const ByteRange inner{range.offset + input.CurrentPosition(), static_cast<size_t>(size)};
    if (!input.Skip(size)) refuse_damage();
    if (nesting->inner == Message::data && size == 0) continue;
    append_field(light, nesting->inner == Message::data ? kRawDataField : field,
                 lifted(file, inner, nesting->inner, depth + 1));
  }
  return light;
}

}  // namespace

void refuse_damage() {
  throw InputError(fmt::format(
      "this is not an ONNX model, or it is damaged or cut short, or its graphs nest deeper than "
      "the limit of {}",
      kMaxNesting));
}

std::string lift_data(std::span<const uint8_t> file) {
  return lifted(file, {0, file.size()}, Message::model, 0);
}

Stored lifted_data(const std::string& raw_data, const Stored& file) {
  ByteRange range{};
  std::memcpy(&range, raw_data.data(), sizeof(range));
  return {Encoding::uint8, file.bytes.subspan(range.offset, range.size), file.owner};
}

}  // namespace systole::onnx_reader
