#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <utility>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "sw/compiler/passes/caches.h"
#include "sw/compiler/passes/passes.h"
#include "sw/compiler/passes/quantiser.h"
#include "sw/compiler/passes/ranges.h"
#include "sw/compiler/passes/uses.h"

namespace systole {
namespace {

/// No group's largest size is taken to be less, so zeros divide to zeros.
constexpr double kLeastSize = 0x1p-80;

/// The divisor of a row that is nearest to the size wanted, and keeps to whole bytes.
uint64_t cache_group(uint64_t depth, DType format, uint64_t asked) {
  const uint64_t usual = is_packed(format) ? kPackedGroup : depth;
  const uint64_t wanted = asked == 0 || format == DType::mxfp4 ? usual : asked;
  const auto distance = [&](uint64_t group) {
    return std::abs(std::log(static_cast<double>(group) / static_cast<double>(wanted)));
  };
  const uint64_t step = is_packed(format) ? 2 : 1;
  uint64_t best = step;
  for (uint64_t group = step; group <= std::min<uint64_t>(depth, UINT16_MAX); group += step) {
    if (depth % group == 0 && distance(group) < distance(best)) best = group;
  }
  return best;
}

/// BF16 has the range of any number, and elements are divided by the scale as it was rounded. FP8
/// that its LOAD rescales to FP8 is rounded only once, if the scales are powers of two.
DType scale_format_for(DType format, DType operands) {
  if (format == DType::mxfp4 || (format == operands && info(format).is_float)) return DType::e8m0;
  return format == DType::int16 ? DType::fp32 : DType::bf16;
}

/// The type in which it is to lie, unless it needs nothing of this pass. Attention with dynamic
/// scales would otherwise have to quantise all of its cache for each token.
std::optional<DType> narrow_format(const Cache& cache, const Precision& precision,
                                   const std::string& name) {
  const DType format = precision.kv_dtype.value_or(cache.operands);
  if (format == cache.operands) {
    const bool gains = precision.scales == Scales::dynamic && needs_scale(format) &&
                       !is_packed(format) && cache.obstacle.empty();
    return gains ? std::optional(format) : std::nullopt;
  }
  const auto refuse = [&](const std::string& why) {
    throw InputError(fmt::format("--kv {} does not apply to the cache {}: {}", info(format).name,
                                 in_quotes(name), why));
  };
  if (info(format).bits >= info(cache.operands).bits) {
    refuse(fmt::format("it must be narrower than the operands of attention, which are {}",
                       info(cache.operands).name));
  }
  if (needs_scale(format) && !cache.obstacle.empty()) refuse(cache.obstacle);
  if (is_packed(format) && cache.depth % 2 != 0)
    refuse(
        fmt::format("its heads of {} do not fill whole bytes; use a type of 8 bits", cache.depth));
  return format;
}

/// A cache as elements in their old places, and a scale for each group of them.
struct NarrowCache {
  Cache cache;
  uint64_t group = 0;
  TensorId elements = 0;
  View scales;  ///< In the order of their groups.

  /// New rows that some nodes have yet to write their parts of.
  struct Part {
    View rows;
    uint64_t written = 0;
  };
  std::map<std::string, Part> parts;
  std::map<std::string, TensorId> widened;  ///< Since it was last written.

  /// Of whole groups [..., N], as [..., N / group, group].
  View grouped(View view) const {
    view.shape.back() /= group;
    view.shape.push_back(group);
    return view;
  }
  View elements_of(View view) const {
    view.tensor = elements;
    return view;
  }
  /// Likewise, as [..., N / group].
  View scales_of(View view) const {
    for (Axis& axis : view.axes) (axis.stride == 1 ? axis.size : axis.stride) /= group;
    view.shape.back() /= group;
    return compose({0, view.offset / group, merged(view.axes), view.shape}, scales).value();
  }
};

class CacheNarrower : Quantiser {
 public:
  CacheNarrower(Schedule& schedule, const Precision& precision, std::vector<double>& ranges)
      : Quantiser(schedule),
        preparation_(schedule.preparation),
        precision_(precision),
        ranges_(ranges) {}
  using Quantiser::finish;

  void add_cache(const Cache& cache) {
    const Tensor wide = graph.tensors[cache.tensor];
    const std::optional<DType> format = narrow_format(cache, precision_, wide.name);
    if (!format || !needs_scale(*format)) {
      graph.tensors[cache.tensor].format = format;
      return;
    }
    const uint64_t group = cache_group(cache.depth, *format, precision_.group);
    const auto state = [&](const std::string& name, uint64_t elements, DType type, float scale) {
      return graph.add({name, {elements}, Kind::real, Origin::state, {}, type, scale});
    };
    NarrowCache& narrow = caches_[cache.tensor] = {cache, group};
    narrow.elements = state(wide.name, wide.elements(), *format, 1);
    const TensorId scales = state(wide.name + "/scales", wide.elements() / group,
                                  scale_format_for(*format, cache.operands), unit_of(cache));
    // A row's groups lie furthest apart, so that a scatter finds its rows evenly spaced.
    const uint64_t rows = wide.elements() / cache.depth;
    narrow.scales = with_last_two_swapped(whole_view(scales, {cache.depth / group, rows}));
  }

  /// The host fills the caches that have values.
  void add_preparation(Node node) {
    const auto found = caches_.find(node.output.tensor);
    if (found == caches_.end()) return preparation_.push_back(std::move(node));
    const NarrowCache& narrow = found->second;
    const View rows = rows_under(node.output, narrow.cache.depth).value();
    View x = compose(inverse(within(node.output, rows, 0).value()), node.inputs[0]).value();
    x.shape = rows.shape;
    label = node.label;
    if (narrow.cache.is_output) preparation_.push_back(std::move(node));

    const View scales = as_the_device_rounds(find_scales(narrow, x, /*on_host=*/true), narrow);
    copy(scales, narrow.scales_of(rows));
    divide(narrow, x, scales, narrow.elements_of(rows));
    for (Node& made : std::exchange(graph.nodes, {})) preparation_.push_back(std::move(made));
  }

  void add_node(Node node) {
    for (size_t i = 0, inputs = node.inputs.size(); i < inputs; ++i) {
      const auto found = caches_.find(node.inputs[i].tensor);
      if (found == caches_.end()) continue;
      if (is_attended(node, i)) {
        attend_to(found->second, node, i);
      } else if (!found->second.cache.is_output) {
        node.inputs[i] = widened(found->second, node.inputs[i], node.label);
      }
    }
    const auto found = caches_.find(node.output.tensor);
    if (found == caches_.end()) return graph.nodes.push_back(std::move(node));
    found->second.widened.clear();
    if (std::holds_alternative<op::Scatter>(node.op)) return add_scatter(found->second, node);
    add_writer(found->second, std::move(node));
  }

 private:
  /// What an operand of 1 stands for once it is loaded. With a power of two, no scale rounds
  /// otherwise for it.
  float unit_of(const Cache& cache) const {
    if (!needs_scale(cache.operands) || precision_.scales == Scales::dynamic) return 1;
    return std::exp2(std::ceil(std::log2(scale_for(ranges_[cache.tensor], cache.top))));
  }

  void name_row(const NarrowCache& narrow, const char* suffix, uint64_t step) {
    label = {.name = graph.tensors[narrow.elements].name + suffix, .step = step};
  }

  /// One node. What it does to each element keeps their order, so it does that to the largest.
  View find_scales(const NarrowCache& narrow, const View& x, bool on_host = false) {
    const DType format = graph.tensors[narrow.elements].format.value();
    const bool in_binades = graph.tensor_of(narrow.scales).format == DType::e8m0;
    // MXFP4 may clip, as the OCP specification has it. FP8 has a binade to spare.
    const double binade = std::exp2(std::logb(info(format).largest)) / (is_packed(format) ? 1 : 2);
    const double top = in_binades ? binade : info(format).largest;
    View scales =
        apply_to_rows(Function::largest, 1, {narrow.grouped(x), number(kLeastSize), number(top)});
    auto& code = std::get<op::Expression>(graph.nodes.back().op).code;
    code = {{in_binades ? Function::binade : Function::absolute, {0}},
            {Function::maximum, {kFirstResult, 1}},
            {Function::divide, {kFirstResult + 1, 2}},
            {Function::largest, {kFirstResult + 2}}};
    if (on_host) graph.tensors[scales.tensor].origin = Origin::constant;
    return scales;
  }

  /// The host computes in FP32, and must give a token the bits that the device would.
  View as_the_device_rounds(const View& scales, const NarrowCache& narrow) {
    if (graph.tensor_of(narrow.scales).format != DType::bf16) return scales;
    View rounded = apply(Function::multiply, {scales, number(0x1p-7)});
    std::get<op::Expression>(graph.nodes.back().op).code = {
        {Function::binade, {0}},
        {Function::multiply, {kFirstResult, 1}},
        {Function::divide, {0, kFirstResult + 1}},
        {Function::round, {kFirstResult + 2}},
        {Function::multiply, {kFirstResult + 3, kFirstResult + 1}}};
    graph.tensors[rounded.tensor].origin = Origin::constant;
    return rounded;
  }

  View over_groups(const NarrowCache& narrow, const View& scales) {
    return broadcast(reshape(scales, with_last(scales.shape, 0, {1})),
                     with_last(scales.shape, 0, {narrow.group}));
  }

  void divide(const NarrowCache& narrow, const View& x, const View& scales, const View& elements) {
    apply(Function::divide, {narrow.grouped(x), over_groups(narrow, scales)});
    graph.nodes.back().output = narrow.grouped(elements);
  }

  void quantise_into(const NarrowCache& narrow, const View& x, const View& elements,
                     const View& scales, uint64_t step) {
    name_row(narrow, "/scales", step);
    find_scales(narrow, x);
    graph.nodes.back().output = scales;
    name_row(narrow, "/quantise", step);
    divide(narrow, x, scales, elements);
  }

  /// It writes a tensor of its own, unless the host is to read the cache as it would have been.
  void add_writer(NarrowCache& narrow, Node node) {
    const View rows = rows_under(node.output, narrow.cache.depth).value();
    const auto [entry, is_new] = narrow.parts.try_emplace(describe(rows), NarrowCache::Part{rows});
    NarrowCache::Part& part = entry->second;
    if (!narrow.cache.is_output) {
      if (is_new) part.rows = add({.name = node.label.name, .shape = rows.shape});
      node.output = within(node.output, rows, part.rows.tensor).value();
    }
    part.written += node.output.elements();
    const uint64_t step = node.label.step;
    graph.nodes.push_back(std::move(node));
    if (part.written < rows.elements()) return;
    quantise_into(narrow, part.rows, narrow.elements_of(rows), narrow.scales_of(rows), step);
    narrow.parts.erase(entry);
  }

  void add_scatter(const NarrowCache& narrow, const Node& node) {
    if (narrow.cache.is_output) {
      // Its output is the whole table, which is no longer what attention reads.
      graph.nodes.emplace_back(node).source.reset();
    }
    const auto like = [&](TensorId id, const Sizes& shape) {
      Tensor tensor = graph.tensors[id];
      tensor.shape = shape;
      tensor.origin = Origin::node;
      return add(std::move(tensor));
    };
    Sizes shape = node.inputs[0].shape;
    const View elements = like(narrow.elements, shape);
    shape.back() /= narrow.group;
    const View scales = like(narrow.scales.tensor, shape);
    quantise_into(narrow, node.inputs[0], elements, scales, node.label.step);
    name_row(narrow, "/scatter", node.label.step);
    scatter(elements, node.inputs[1], narrow.elements_of(node.output));
    scatter(scales, node.inputs[1], narrow.scales_of(node.output));
  }

  /// Keys come before values, and so do their scales.
  void attend_to(const NarrowCache& narrow, Node& node, size_t input) {
    const View scales = narrow.scales_of(node.inputs[input]);
    node.inputs[input].tensor = narrow.elements;
    node.inputs.push_back(with_last_two_swapped(scales));
    auto& attention = std::get<op::Attention>(node.op);
    (input == 1 ? attention.has_key_scales : attention.has_value_scales) = true;
  }

  /// For a reader that is not attention, whose LOADs know nothing of these scales.
  View widened(NarrowCache& narrow, const View& view, const Label& reader) {
    const View rows = rows_under(view, narrow.cache.depth).value();
    const auto [entry, is_new] = narrow.widened.try_emplace(describe(rows));
    if (is_new) {
      name_row(narrow, "/widen", reader.step);
      entry->second = apply(Function::multiply, {narrow.grouped(narrow.elements_of(rows)),
                                                 over_groups(narrow, narrow.scales_of(rows))})
                          .tensor;
      ranges_.resize(graph.tensors.size());
      ranges_[entry->second] = ranges_[view.tensor];
    }
    return within(view, rows, entry->second).value();
  }

  std::vector<Node>& preparation_;
  const Precision& precision_;
  std::vector<double>& ranges_;
  std::map<TensorId, NarrowCache> caches_;
};

}  // namespace

void narrow_caches(Schedule& schedule, const Precision& precision, std::vector<double>& ranges) {
  Graph& graph = schedule.graph;
  if (!precision.kv_dtype && std::ranges::none_of(graph.nodes, [&](const Node& node) {
        return has_dynamic_attention(node, graph, precision);
      }))
    return;
  std::vector<Cache> caches = find_caches(schedule);
  if (std::ranges::any_of(caches, [](const Cache& cache) { return !cache.obstacle.empty(); })) {
    choose_layouts(schedule);  // A file may have its keys transposed.
    caches = find_caches(schedule);
  }
  if (caches.empty() && precision.kv_dtype)
    throw InputError("--kv does not apply: there is no KV cache that attention reads");

  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  std::vector<Node> preparation = std::exchange(schedule.preparation, {});
  CacheNarrower narrower(schedule, precision, ranges);
  for (const Cache& cache : caches) narrower.add_cache(cache);
  for (Node& node : preparation) narrower.add_preparation(std::move(node));
  for (Node& node : nodes) narrower.add_node(std::move(node));
  narrower.finish();
}

}  // namespace systole
