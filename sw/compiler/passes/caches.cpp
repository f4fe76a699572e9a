#include "sw/compiler/passes/caches.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

#include "sc_models/base/text.h"
#include "sw/compiler/passes/ranges.h"
#include "sw/compiler/passes/uses.h"

namespace systole {
namespace {

/// The longest rows that a view takes whole.
uint64_t depth_of(const View& view) {
  uint64_t depth = view.offset;
  for (const Axis& axis : view.axes)
    depth = std::gcd(depth, axis.stride == 1 ? axis.size : axis.stride);
  return depth;
}

bool ends_in_runs(const View& view) {
  return view.shape.back() == 1 ||
         dimensions_of(view).value().back() == Axes{{view.shape.back(), 1}};
}

class CacheFinder {
 public:
  explicit CacheFinder(const Schedule& schedule)
      : schedule_(schedule),
        graph_(schedule.graph),
        uses_(find_uses(graph_)),
        host_uses_(find_uses(graph_, schedule.preparation)) {}

  std::optional<Cache> cache_in(TensorId id) const {
    const Tensor& tensor = graph_.tensors[id];
    const Uses& use = uses_[id];
    if (tensor.origin != Origin::state || tensor.kind != Kind::real || tensor.format ||
        use.readers.empty())
      return std::nullopt;
    const auto attention =
        std::find_if(graph_.nodes.begin() + static_cast<ptrdiff_t>(use.readers.front()),
                     graph_.nodes.end(), attention_of);
    if (attention == graph_.nodes.end()) return std::nullopt;
    Cache cache{id, attention->label.types.value().operands, tops_of(*attention).b};
    cache.is_output = std::ranges::any_of(
        graph_.outputs, [&](const Output& output) { return output.view.tensor == id; });

    uint64_t others_depth = tensor.shape.empty() ? 1 : tensor.shape.back();
    for_each_read(id, [&](const Node& node, size_t input) {
      const View& view = node.inputs[input];
      if (is_attended(node, input)) return take_attention(node, view, cache);
      others_depth = std::gcd(others_depth, depth_of(view));
    });
    if (cache.depth == 0 && (cache.is_output || use.writers.empty())) return std::nullopt;
    cache.depth = std::gcd(cache.depth == 0 ? others_depth : cache.depth, tensor.elements());
    if (cache.obstacle.empty()) check_writers(cache);
    if (cache.obstacle.empty() && !cache.is_output) check_other_readers(cache);
    return cache;
  }

 private:
  void for_each_read(TensorId id, const std::function<void(const Node&, size_t)>& visit) const {
    for (const size_t reader : uses_[id].readers) {
      const Node& node = graph_.nodes[reader];
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (node.inputs[i].tensor == id) visit(node, i);
      }
    }
  }

  static void blame(const Node& node, std::string_view deed, Cache& cache) {
    cache.obstacle = fmt::format("layer {} {}", in_quotes(node.label.name), deed);
  }

  static void take_attention(const Node& node, const View& view, Cache& cache) {
    const DType operands = node.label.types.value().operands;
    if (cache.depth != 0 && operands != cache.operands)
      blame(node, "reads it in another type than an earlier one", cache);
    if (!ends_in_runs(view)) blame(node, "reads heads whose elements lie apart", cache);
    cache.operands = operands;
    cache.top = tops_of(node).b;
    cache.depth = std::gcd(cache.depth, view.shape.back());
    cache.depth = std::gcd(cache.depth, depth_of(view));
  }

  /// Several nodes may each write a part of the same rows, while nothing reads the cache.
  void check_writers(Cache& cache) const {
    constexpr std::string_view kFault = "writes only a part of a head";
    for (const size_t writer : host_uses_[cache.tensor].writers) {
      const Node& node = schedule_.preparation[writer];
      const std::optional<View> rows = rows_under(node.output, cache.depth);
      if (!rows || rows->elements() != node.output.elements()) return blame(node, kFault, cache);
    }
    const Uses& use = uses_[cache.tensor];
    std::map<std::string, uint64_t> written;  // Of rows that are not complete.
    for (size_t i = 0; i < use.writers.size(); ++i) {
      const Node& node = graph_.nodes[use.writers[i]];
      const std::optional<View> rows = rows_under(node.output, cache.depth);
      if (!rows || (std::holds_alternative<op::Scatter>(node.op) && !scatters_rows(node, cache)))
        return blame(node, kFault, cache);
      if ((written[describe(*rows)] += node.output.elements()) == rows->elements())
        written.erase(describe(*rows));
      const auto reader = std::ranges::upper_bound(use.readers, use.writers[i]);
      const bool is_read_next = i + 1 == use.writers.size() ||
                                (reader != use.readers.end() && *reader <= use.writers[i + 1]);
      if (is_read_next && !written.empty()) return blame(node, kFault, cache);
    }
  }

  static bool scatters_rows(const Node& node, const Cache& cache) {
    const View& table = node.output;
    return table.rank() > 1 && table.shape.back() % cache.depth == 0 && ends_in_runs(table) &&
           depth_of(table) % cache.depth == 0;
  }

  void check_other_readers(Cache& cache) const {
    for_each_read(cache.tensor, [&](const Node& node, size_t input) {
      if (!is_attended(node, input) && !rows_under(node.inputs[input], cache.depth))
        blame(node, "reads across its heads", cache);
    });
  }

  const Schedule& schedule_;
  const Graph& graph_;
  std::vector<Uses> uses_, host_uses_;
};

}  // namespace

std::vector<Cache> find_caches(const Schedule& schedule) {
  const CacheFinder finder(schedule);
  std::vector<Cache> caches;
  for (TensorId id = 0; id < schedule.graph.tensors.size(); ++id) {
    if (std::optional<Cache> cache = finder.cache_in(id)) caches.push_back(std::move(*cache));
  }
  return caches;
}

bool is_attended(const Node& node, size_t input) {
  return attention_of(node) != nullptr && (input == 1 || input == 2);
}

std::optional<View> rows_under(const View& view, uint64_t depth) {
  const uint64_t count = ceil_div(view.offset + view.span(), depth);
  std::optional<View> rows = compose(view, {view.tensor, 0, {{count, depth}, {depth, 0}}});
  if (!rows) return std::nullopt;
  std::erase_if(rows->axes, [](const Axis& axis) { return axis.stride == 0; });
  std::ranges::sort(rows->axes, std::greater(), &Axis::stride);
  rows->shape = {1, depth};
  for (const Axis& axis : rows->axes) rows->shape[0] *= axis.size;
  rows->axes.push_back({depth, 1});
  rows->axes = merged(rows->axes);
  return within(view, *rows, 0) ? rows : std::nullopt;
}

std::optional<View> within(const View& view, const View& rows, TensorId dense) {
  // Each axis of the rows is a digit of an address, which it need not use up.
  View place{dense};
  Axis inner{1, 1};
  uint64_t stride = 1;
  for (auto axis = rows.axes.rbegin(); axis != rows.axes.rend(); ++axis) {
    if (axis->stride % inner.stride != 0 || axis->stride < inner.size * inner.stride)
      return std::nullopt;
    place.axes.insert(place.axes.begin(), {axis->stride / inner.stride, stride});
    stride *= inner.size;
    inner = *axis;
  }
  place.axes.insert(place.axes.begin(), {inner.size, stride});
  return compose_for_node({view.tensor, view.offset - rows.offset, view.axes, view.shape}, place);
}

}  // namespace systole
