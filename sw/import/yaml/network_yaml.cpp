#include "sw/import/yaml/network_yaml.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "sw/import/layer_list.h"
#include "sw/io/input_file.h"

namespace systole {
namespace {

uint64_t read_size(const YamlNode& node, std::string_view what, uint64_t least = 1) {
  return node.whole_number(what, least, kMaxDimension);
}

uint64_t size_or(const YamlNode& map, std::string_view key, uint64_t otherwise) {
  const auto node = map.find(key);
  return node ? read_size(*node, key) : otherwise;
}

bool read_flag(const YamlNode& map, std::string_view key) {
  const auto node = map.find(key);
  return node && node->flag();
}

std::string read_name(const YamlNode& map) {
  const auto node = map.find("name");
  if (!node) return {};
  if (node->kind == YamlNode::Kind::list || node->kind == YamlNode::Kind::map)
    node->refuse("name", "text");
  return std::string(trimmed(node->text));
}

void read_per_axis(const YamlNode& node, ConvShape& conv, uint64_t ConvAxis::*field) {
  const auto [height, width] = node.both(node.key, "a number or [height, width]");
  conv.height.*field = read_size(height, node.key);
  conv.width.*field = read_size(width, node.key);
}

constexpr std::string_view kPaddingForms =
    "a number, [height, width], [[top, bottom], [left, right]], same or valid";

void read_axis_padding(const YamlNode& node, ConvAxis& axis) {
  const std::string word = lower_case(trimmed(node.text));
  if (word == "same") {
    axis.pad_same();
  } else if (word != "valid") {
    if (node.kind == YamlNode::Kind::scalar && !parse_number(word))
      node.refuse("padding", kPaddingForms);
    const auto [before, after] = node.both("padding", kPaddingForms);
    axis.pad_before = read_size(before, "padding", 0);
    axis.pad_after = read_size(after, "padding", 0);
  }
}

/// What convolution and pooling have in common: an image, and a window that slides over it.
ConvShape read_image(const YamlNode& node) {
  const YamlNode input = node.at("input");
  if (!input.is_list_of(3)) input.refuse("input", "[height, width, channels]");
  return {.height = {.input = read_size(input.children()[0], "height")},
          .width = {.input = read_size(input.children()[1], "width")},
          .channels = read_size(input.children()[2], "channels")};
}

void read_window(const YamlNode& node, ConvShape& conv) {
  read_per_axis(node.at("kernel"), conv, &ConvAxis::filter);
  if (const auto stride = node.find("stride")) read_per_axis(*stride, conv, &ConvAxis::stride);
  if (const auto gaps = node.find("dilation")) read_per_axis(*gaps, conv, &ConvAxis::dilation);
  if (const auto padding = node.find("padding")) {
    const auto [height, width] = padding->both("padding", kPaddingForms);
    read_axis_padding(height, conv.height);
    read_axis_padding(width, conv.width);
  }
}

ConvShape read_conv(const YamlNode& node) {
  node.expect_keys("conv",
                   {"input", "filters", "kernel", "stride", "padding", "dilation", "groups"});
  ConvShape conv = read_image(node);
  conv.filters = read_size(node.at("filters"), "filters");
  conv.groups = size_or(node, "groups", 1);
  read_window(node, conv);
  return conv;
}

Function read_pooling(const YamlNode& node, Function otherwise) {
  const auto take = node.find("take");
  if (!take) return otherwise;
  const std::string word = lower_case(trimmed(take->text));
  if (word != "max" && word != "mean") take->refuse("take", "max or mean");
  return word == "max" ? Function::largest : Function::mean;
}

VectorShape read_pool(const YamlNode& node, ListedLayer& layer) {
  node.expect_keys("pool", {"input", "kernel", "stride", "padding", "take"});
  ConvShape& image = layer.pooled = read_image(node);
  const YamlNode kernel = node.at("kernel");
  const bool is_global = lower_case(trimmed(kernel.text)) == "global";
  layer.pooling = read_pooling(node, is_global ? Function::mean : Function::largest);
  if (is_global) {
    node.expect_keys("a global pool", {"input", "kernel", "take"});
    image.height.filter = image.height.input;
    image.width.filter = image.width.input;
  } else {
    if (kernel.kind != YamlNode::Kind::list && !parse_number(kernel.text)) {
      kernel.refuse("kernel", "a number, [height, width] or global");
    }
    read_per_axis(kernel, image, &ConvAxis::stride);  // Unless it is given.
    read_window(node, image);
  }
  const uint64_t pixels = output_matrix(image).rows;
  if (pixels == 0) refuse_line(kernel.line, "the kernel is larger than the padded input");
  return {.op = VectorOp::pool,
          .rows = pixels,
          .cols = image.channels,
          .steps = image.height.filter * image.width.filter,
          .operands = {input_matrix(image).elements()}};
}

BatchedGemmShape read_gemm(const YamlNode& node) {
  if (node.kind == YamlNode::Kind::map) {
    node.expect_keys("gemm", {"m", "n", "k", "groups"});
  } else if (!node.is_list_of(3)) {
    node.refuse("gemm", "[M, N, K] or {m: M, n: N, k: K}");
  }
  const auto size = [&](std::string_view key, size_t index) {
    return read_size(node.kind == YamlNode::Kind::map ? node.at(key) : node.children()[index], key);
  };
  return {size_or(node, "groups", 1), {size("m", 0), size("n", 1), size("k", 2)}};
}

bool combines_operands(VectorOp op) { return op == VectorOp::add || op == VectorOp::elementwise; }

/// Has as many operands as `sources` names, where the operation allows that.
VectorShape read_vector(const YamlNode& node, VectorOp op,
                        const std::vector<ListedSource>& sources) {
  if (node.kind != YamlNode::Kind::list || node.size() == 0) {
    node.refuse(node.key, "a list of sizes, such as [128, 768]");
  }
  VectorShape vector{.op = op};
  for (const YamlNode& size : node.children()) {
    vector.rows = saturating_product({vector.rows, vector.cols});
    vector.cols = read_size(size, "a size");
  }
  size_t count = op == VectorOp::add ? 2 : 1;
  if (combines_operands(op) || op == VectorOp::copy) count = std::max(count, sources.size());
  vector.operands.assign(count, saturating_product({vector.rows, vector.cols}));
  if (!combines_operands(op)) return vector;
  vector.steps = std::max<size_t>(count - 1, 1);
  for (size_t i = 0; i < sources.size(); ++i) {
    if (sources[i].kind == ListedSource::Kind::weights) vector.operands[i] = vector.cols;
  }
  return vector;
}

Shape read_shape(const YamlNode& node, ListedLayer& layer) {
  std::vector<Shape> shapes;
  for (const YamlNode& entry : node.children()) {
    const auto* const name = std::ranges::find(kVectorOpNames, entry.key);
    if (entry.key == "gemm") {
      shapes.emplace_back(read_gemm(entry));
    } else if (entry.key == "conv") {
      shapes.emplace_back(read_conv(entry));
    } else if (entry.key == "pool") {
      shapes.emplace_back(read_pool(entry, layer));
    } else if (name != kVectorOpNames.end()) {
      const auto op = static_cast<VectorOp>(name - kVectorOpNames.begin());
      shapes.emplace_back(read_vector(entry, op, layer.sources));
    }
  }
  if (shapes.size() != 1) {
    refuse_line(node.line, fmt::format("a layer must have exactly one of gemm, conv, {}",
                                       fmt::join(kVectorOpNames, ", ")));
  }
  return shapes[0];
}

Tiling read_tiling(const YamlNode& layer) {
  Tiling tiling;
  const auto node = layer.find("tiling");
  if (!node) return tiling;
  if (node->kind != YamlNode::Kind::map)
    node->refuse("tiling", "a map, such as {m: 128, outer: n}");
  for (const YamlNode& entry : node->children()) {
    in_context(line_label(entry.line), [&] { pin(tiling, entry.key, entry.text); });
  }
  return tiling;
}

/// The items of a layer's `reads`, of which a single one needs no list.
std::vector<YamlNode> reads_of(const YamlNode& layer) {
  const auto node = layer.find("reads");
  if (!node) return {};
  return node->kind == YamlNode::Kind::list ? node->children() : std::vector{*node};
}

/// Whether an operand may be this much smaller than the result: a part of a copy, or what is
/// broadcast, which is one row or one value for each sample, or one value for each row.
bool takes_smaller(const VectorShape& vector, uint64_t elements, uint64_t batch) {
  if (vector.op == VectorOp::copy) return elements < vector.rows * vector.cols;
  return combines_operands(vector.op) &&
         (elements == batch * vector.cols || elements == batch || elements == vector.rows);
}

void check_concatenation(const Shape& shape, size_t line) {
  const auto* const copy = std::get_if<VectorShape>(&shape);
  if (copy == nullptr || copy->op != VectorOp::copy) return;
  uint64_t joined = 0;
  for (const uint64_t part : copy->operands) joined = saturating_sum({joined, part});
  if (joined <= copy->rows * copy->cols) return;
  refuse_line(line, fmt::format("a copy joins whole outputs of earlier layers, and these come to "
                                "{} elements where it has room for {}",
                                joined, copy->rows * copy->cols));
}

class NetworkReader {
 public:
  void read(const YamlNode& node, uint64_t batch) {
    add_layer(layers_, read_layer(node), batch, node.line);
    const size_t index = layers_.size() - 1;
    if (!node.find("reads")) infer_source(layers_);
    const std::vector<YamlNode> reads = reads_of(node);
    ListedLayer& layer = layers_[index];
    for (size_t i = 0; i < reads.size(); ++i) fit_operand(layer, i, reads[i], batch);
    check_concatenation(layer.shape, node.line);
    latest_[layer.name] = index;
  }

  Graph graph() const { return graph_of(layers_); }

 private:
  ListedLayer read_layer(const YamlNode& node) const {
    ListedLayer layer{.name = read_name(node),
                      .bias = read_flag(node, "bias"),
                      .relu = read_flag(node, "relu"),
                      .relu6 = read_flag(node, "relu6"),
                      .is_result = read_flag(node, "result"),
                      .tiling = read_tiling(node)};
    for (const YamlNode& item : reads_of(node)) layer.sources.push_back(read_source(item));
    layer.shape = read_shape(node, layer);
    if (const size_t most = operand_matrices(layer.shape).size(); layer.sources.size() > most) {
      node.at("reads").refuse("reads", fmt::format("at most {}, one for each operand", most));
    }
    return layer;
  }

  ListedSource read_source(const YamlNode& item) const {
    if (item.kind != YamlNode::Kind::map) return source_named(item);
    item.expect_keys("a slice", {"layer", "offset"});
    ListedSource source = source_named(item.at("layer"));
    if (source.kind != ListedSource::Kind::layer)
      item.at("layer").refuse("layer", "an earlier layer");
    source.first_element = item.at("offset").whole_number("offset", 0, uint64_t{1} << 53);
    return source;
  }

  ListedSource source_named(const YamlNode& node) const {
    if (node.kind != YamlNode::Kind::scalar)
      node.refuse("what a layer reads", "an earlier layer's name");
    const std::string name(trimmed(node.text));
    if (latest_.contains(name)) return ListedSource::from(latest_.at(name));
    const std::string word = lower_case(name);
    if (word == "input") return {ListedSource::Kind::input};
    if (word == "weights") return {ListedSource::Kind::weights};
    if (word == "cache") return {ListedSource::Kind::cache};
    std::vector<std::string_view> known{"input", "weights", "cache"};
    for (const ListedLayer& layer : layers_) known.emplace_back(layer.name);
    refuse_line(node.line, fmt::format("no earlier layer is named {}; did you mean {}?",
                                       in_quotes(name), in_quotes(nearest(name, known))));
  }

  /// Refuses an output that cannot be this operand, and gives the operand the size of one that can.
  void fit_operand(ListedLayer& layer, size_t operand, const YamlNode& item, uint64_t batch) const {
    const ListedSource& source = layer.sources[operand];
    if (source.kind != ListedSource::Kind::layer) return;
    const ListedLayer& producer = layers_[source.layer];
    const uint64_t whole = output_matrix(producer.shape).elements();
    const uint64_t given = whole - std::min(whole, source.first_element);
    const uint64_t wanted = operand_matrices(layer.shape)[operand].elements();
    const bool is_slice = item.kind == YamlNode::Kind::map;
    if (given == wanted || (is_slice && given > wanted)) return;
    auto* const vector = std::get_if<VectorShape>(&layer.shape);
    if (vector != nullptr && !is_slice && takes_smaller(*vector, given, batch)) {
      vector->operands[operand] = given;
      return;
    }
    refuse_line(item.line,
                fmt::format("{} gives {} elements{}, but operand {} of {} has {}{}",
                            in_quotes(producer.name), given, is_slice ? " from that offset" : "",
                            operand + 1, in_quotes(layer.name), wanted,
                            given > wanted ? "; a slice is {layer: NAME, offset: N}" : ""));
  }

  std::vector<ListedLayer> layers_;
  std::map<std::string, size_t> latest_;  ///< The last layer of each name so far.
};

}  // namespace

Workload read_network(const YamlNode& root, std::optional<uint64_t> batch) {
  root.expect_keys("a network", {"name", "batch", "layers"});
  const YamlNode layers = root.at("layers");
  if (layers.kind != YamlNode::Kind::list) layers.refuse("layers", "a list");
  const uint64_t network_batch = size_or(root, "batch", 1);

  NetworkReader reader;
  for (const YamlNode& node : layers.children()) {
    node.expect_keys("a layer", {"name", "gemm", "conv", "pool", "add", "softmax", "norm", "gelu",
                                 "activation", "elementwise", "copy", "reads", "result", "batch",
                                 "bias", "relu", "relu6", "tiling"});
    reader.read(node, batch.value_or(size_or(node, "batch", network_batch)));
  }
  return {read_name(root), reader.graph()};
}

}  // namespace systole
