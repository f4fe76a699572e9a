#include "sw/compiler/passes/quantiser.h"

#include <cmath>
#include <numeric>
#include <utility>

#include "sw/compiler/passes/uses.h"

namespace systole {
namespace {

/// No scale is less, so zeros divide to zeros.
constexpr double kLeastScale = 0x1p-100;
/// A longer row of several dimensions is reduced in two steps, so that cores share the first.
constexpr uint64_t kLongestRow = uint64_t{1} << 15;

}  // namespace

Sizes with_last(Sizes shape, size_t count, const Sizes& last) {
  shape.resize(shape.size() - count);
  shape.insert(shape.end(), last.begin(), last.end());
  return shape;
}

Quantiser::Quantiser(Schedule& schedule) : schedule_(schedule) {
  graph = {std::move(schedule.graph.tensors), {}, std::move(schedule.graph.outputs)};
}

void Quantiser::finish() { schedule_.graph = std::move(graph); }

void Quantiser::serve(const Label& reader, std::string suffix) {
  name_ = reader.name + std::move(suffix);
  label = {.name = name_, .step = reader.step};
}

View Quantiser::largest_size(const View& x, size_t row_rank) {
  if (row_rank > 1 && elements_in(std::span(x.shape).last(row_rank)) > kLongestRow) {
    const std::string name = std::exchange(label.name, name_ + "/sizes");
    const View parts = largest_size(x, row_rank - 1);
    label.name = name;
    return apply_to_rows(Function::largest, 1, {parts});
  }
  View sizes = apply_to_rows(Function::largest, row_rank, {x, number(kLeastScale)});
  std::get<op::Expression>(graph.nodes.back().op).code = {{Function::absolute, {0}},
                                                          {Function::maximum, {kFirstResult, 1}},
                                                          {Function::largest, {kFirstResult + 1}}};
  return sizes;
}

Scaled Quantiser::by_rows(const View& x, size_t row_rank, bool in_binades) {
  const size_t first = graph.nodes.size();
  label.name = name_ + "/scales";
  View scales =
      reshape(largest_size(x, row_rank), with_last(x.shape, row_rank, Sizes(row_rank, 1)));
  if (in_binades) scales = apply(Function::binade, {scales});
  graph.tensors[scales.tensor].format = DType::fp32;
  label.name = name_ + "/quantise";
  const View elements = apply(Function::divide, {x, scales});
  place_nodes(first, x);
  return {elements, scales};
}

Scaled Quantiser::by_groups(const View& x, uint64_t group, DType format, double unit) {
  const size_t first = graph.nodes.size();
  const size_t last = x.rank() - 1;
  const uint64_t depth = x.shape[last];
  group = std::min(group, depth);
  const uint64_t groups = ceil_div(depth, group);
  const View zeros = broadcast(number(0), with_last(x.shape, 1, {groups * group - depth}));
  const View padded = zeros.elements() > 0 ? concat({x, zeros}, last) : x;
  const View grouped = reshape(padded, with_last(x.shape, 1, {groups, group}));

  label.name = name_ + "/group_scales";
  const bool is_mx = format == DType::mxfp4;
  const double largest = info(format).largest;
  const View sizes = largest_size(grouped, 1);
  const View scales =
      apply(Function::divide, {is_mx ? apply(Function::binade, {sizes}) : sizes,
                               number(unit * (is_mx ? std::exp2(std::logb(largest)) : largest))});
  graph.tensors[scales.tensor].format = is_mx ? DType::e8m0 : DType::fp16;
  label.name = name_ + "/quantise";
  const View elements =
      apply(Function::divide, {grouped, reshape(scales, with_last(scales.shape, 0, {1}))});
  place_nodes(first, x);
  return {slice(reshape(elements, padded.shape), last, 0, depth), scales};
}

View Quantiser::on_host(Function function, const std::vector<View>& inputs) {
  const size_t first = graph.nodes.size();
  View result = apply(function, inputs, Kind::real);
  place_nodes(first, inputs.front());
  return result;
}

View Quantiser::with_last_two_swapped(const View& view) {
  std::vector<size_t> order(view.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[order.size() - 2], order.back());
  return transpose(view, order);
}

void Quantiser::place_nodes(size_t first, const View& source) {
  const Tensor& tensor = graph.tensor_of(source);
  if (!is_constant(tensor)) return;
  for (Node& node : std::span(graph.nodes).subspan(first)) {
    graph.tensors[node.output.tensor].origin = tensor.origin;
    schedule_.preparation.push_back(std::move(node));
  }
  graph.nodes.resize(first);
}

}  // namespace systole
