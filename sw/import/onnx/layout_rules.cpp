// Operators that make constants, or that select, reorder or copy elements.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sc_models/base/error.h"
#include "sw/import/onnx/program.h"

namespace systole::onnx_reader {
namespace {

Value constant_list(const Dims& numbers) {
  return {{{std::ssize(numbers)}, true, std::make_shared<Numbers>(numbers.begin(), numbers.end())}};
}

Dims all_axes(size_t rank) {
  Dims axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// Gives `result` the values of `from` that `index_in` points to, if those are known.
Value picked(const Value& result, const Value& from, const std::function<Dims(Dims)>& index_in) {
  if (!from.numbers) return result;
  return result.filled([&](const Dims& index) { return from.at(index_in(index)); });
}

/// Whether `size` is the file's batch where `x` has the user's.
bool is_old_batch(const Call& call, int64_t size, const Value& x) {
  return call.rebatch && size == call.rebatch->from && !x.is_constant() && x.rank() > 0 &&
         x.dims[0] == call.rebatch->to;
}

Value constant(Call& call) {
  for (const auto& [key, attribute] : call.attributes) {
    if (attribute->tensor) return {*attribute->tensor};
  }
  throw InputError("it has no numeric value");
}

Value constant_of_shape(Call& call) {
  const Value fill =
      call.attributes.empty() ? Value{{{}, false, std::make_shared<Numbers>(1)}} : constant(call);
  return picked(fill.part(call.integers(0)), fill.reshaped({}), [](Dims index) { return index; });
}

Value shape_of(Call& call) {
  const Dims& dims = call.in(0).dims;
  const int64_t rank = std::ssize(dims);
  const auto bound = [&](int64_t at) {
    return std::clamp<int64_t>(at < 0 ? at + rank : at, 0, rank);
  };
  const int64_t start = bound(call.integer("start", 0));
  const int64_t end = std::max(start, bound(call.integer("end", rank)));
  return constant_list({dims.begin() + start, dims.begin() + end});
}

Value range(Call& call) {
  const double start = call.scalar(0);
  const double step = call.scalar(2);
  require(step != 0, "its step is 0");
  const int64_t size = std::max<int64_t>(to_integer(std::ceil((call.scalar(1) - start) / step)), 0);
  return call.in(0).part({size}).filled(
      [&](const Dims& index) { return start + static_cast<double>(index[0]) * step; });
}

Value identity(Call& call) { return call.in(0); }

Value dropout(Call& call) {
  call.outputs[1] = {{call.in(0).dims, true}};
  return call.in(0);
}

/// An export with a fixed batch has that batch in the targets of its reshapes.
void replace_batch(const Call& call, Dims& to) {
  const Value& x = call.in(0);
  if (!call.rebatch || x.is_constant() || to.empty()) return;
  const auto [from, batch] = *call.rebatch;
  if (std::ranges::count(to, -1) != 0) {
    if (is_old_batch(call, to[0], x)) to[0] = batch;
    return;
  }
  if (times(count(to), batch) != times(x.elements(), from)) return;
  // The batch leads, alone or merged with the next axis, unless the sequence is put before it.
  const bool is_second = x.rank() > 1 && to.size() > 2 && to[0] != from && x.dims[0] != batch &&
                         (to[0] == x.dims[0] || to[1] == from);
  int64_t& size = to[is_second ? 1 : 0];
  if (size % from == 0) size = times(size / from, batch);
}

Value reshape(Call& call) {
  const Value& x = call.in(0);
  Dims to = call.list_or_input("shape", 1);
  for (size_t i = 0; i < to.size(); ++i) {
    if (to[i] == 0 && call.integer("allowzero", 0) == 0) to[i] = x.size(static_cast<int64_t>(i));
  }
  replace_batch(call, to);
  if (const auto rest = std::ranges::find(to, -1); rest != to.end()) {
    *rest = 1;
    const int64_t others = count(to);
    if (others == 0 || x.elements() % others != 0) {
      *rest = -1;
      throw InputError(fmt::format("{} cannot become {}", shape_text(x.dims), shape_text(to)));
    }
    *rest = x.elements() / others;
  }
  return x.reshaped(to);
}

Value flatten(Call& call) {
  const Value& x = call.in(0);
  const int64_t axis = call.integer("axis", 1);
  const size_t cut = axis == std::ssize(x.dims) ? x.rank() : axis_index(axis, x.rank());
  return x.reshaped({count(std::span(x.dims).first(cut)), count(std::span(x.dims).subspan(cut))});
}

Value squeeze(Call& call) {
  const Value& x = call.in(0);
  const Dims axes = call.list_or_input("axes", 1);
  Dims dims = x.dims;
  for (const int64_t axis : axes) {
    require(x.size(axis) == 1, "it removes an axis whose size is not 1");
    dims[axis_index(axis, x.rank())] = -1;
  }
  std::erase(dims, axes.empty() ? 1 : -1);
  return x.reshaped(dims);
}

Value unsqueeze(Call& call) {
  const Value& x = call.in(0);
  const Dims axes = call.list_or_input("axes", 1);
  Dims dims(x.rank() + axes.size(), -1);
  for (const int64_t axis : axes) dims[axis_index(axis, dims.size())] = 1;
  require(std::ranges::count(dims, 1) == std::ssize(axes), "it names an axis twice");
  for (const int64_t size : x.dims) *std::ranges::find(dims, -1) = size;
  return x.reshaped(dims);
}

Value transpose(Call& call) {
  const Value& x = call.in(0);
  const Dims axes = all_axes(x.rank());
  const Dims order = call.list("perm", {axes.rbegin(), axes.rend()});
  require(std::ranges::is_permutation(order, axes), "'perm' does not name each axis once");
  Dims dims;
  for (const int64_t axis : order) dims.push_back(x.dims[axis]);
  return picked(x.part(dims), x, [&](const Dims& index) {
    Dims from(index.size());
    for (size_t i = 0; i < index.size(); ++i) from[order[i]] = index[i];
    return from;
  });
}

Value shuffle_blocks(Call& call, bool into_depth) {
  const Value& x = call.in(0);
  const int64_t side = call.positive("blocksize");
  const int64_t area = times(side, side);
  require(x.rank() == 4, "its input must have rank 4");
  const Dims& d = x.dims;
  const Dims dims = into_depth ? Dims{d[0], times(d[1], area), d[2] / side, d[3] / side}
                               : Dims{d[0], d[1] / area, times(d[2], side), times(d[3], side)};
  return x.part(x.reshaped(dims).dims);
}

/// As a dense range, it lies where it would if `axis` were the outermost.
Value sliced(const Value& x, size_t axis, int64_t start, int64_t size, int64_t step = 1) {
  Dims dims = x.dims;
  dims[axis] = size;
  const int64_t lowest = step > 0 ? start : start + (size - 1) * step;
  const int64_t first = size == 0 ? 0 : lowest * (x.elements() / x.dims[axis]);
  return picked(x.part(dims, first), x, [&](Dims index) {
    index[axis] = start + index[axis] * step;
    return index;
  });
}

Value slice(Call& call) {
  Value x = call.in(0);
  const Dims starts = call.list_or_input("starts", 1);
  const Dims ends = call.list_or_input("ends", 2);
  Dims axes = call.list_or_input("axes", 3);
  if (axes.empty()) axes = all_axes(starts.size());
  const Dims steps = call.has(4) ? call.integers(4) : Dims(starts.size(), 1);
  require(starts.size() == ends.size() && starts.size() == axes.size() &&
              starts.size() == steps.size() && starts.size() <= x.rank(),
          "its starts, ends, axes and steps must be one for each sliced axis");
  for (size_t i = 0; i < starts.size(); ++i) {
    const int64_t size = x.size(axes[i]);
    const int64_t step = steps[i];
    require(step != 0, "its step is 0");
    const auto bound = [&](int64_t at, int64_t least) {
      return std::min(std::max(at < 0 ? at + size : at, least), step > 0 ? size : size - 1);
    };
    const int64_t start = bound(starts[i], 0);
    const int64_t span = step > 0 ? bound(ends[i], 0) - start : start - bound(ends[i], -1);
    const int64_t taken = span <= 0 ? 0 : (span - 1) / std::abs(step) + 1;
    x = sliced(x, axis_index(axes[i], x.rank()), start, taken, step);
  }
  return x;
}

Value split(Call& call) {
  const Value& x = call.in(0);
  const size_t axis = axis_index(call.integer("axis", 0), x.rank());
  const int64_t parts = std::ssize(call.node.outputs);
  if (parts == 0) throw InputError("it has no outputs");
  const Dims sizes = call.list_or_input("split", 1);
  require(sizes.empty() || std::ssize(sizes) == parts, "it must have one size for each output");
  const int64_t even = (x.dims[axis] + parts - 1) / parts;
  int64_t start = 0;
  for (int64_t i = 0; i < parts; ++i) {
    const int64_t left = x.dims[axis] - start;
    const int64_t size = sizes.empty() ? std::min(even, left) : sizes[i];
    require(size >= 0 && size <= left && (i + 1 < parts || size == left),
            "its sizes do not add up to that of the axis");
    call.outputs[i] = sliced(x, axis, start, size);
    start += size;
  }
  return call.outputs[0];
}

/// A copy that reads no more of the table than it writes.
Value looked_up(Call& call, Dims dims) {
  const Value rows = call.rows_of(call.in(0), count(dims));
  return call.vector({}, std::move(dims), {rows, call.in(1)});
}

Value gather(Call& call) {
  const Value& table = call.in(0);
  const Value& indices = call.in(1);
  const auto axis = static_cast<int64_t>(axis_index(call.integer("axis", 0), table.rank()));
  Dims dims = table.dims;
  dims.insert(dims.erase(dims.begin() + axis), indices.dims.begin(), indices.dims.end());
  if (!indices.numbers) return looked_up(call, dims);

  const auto position = [&](double index) {
    const int64_t at =
        to_integer(index < 0 ? index + static_cast<double>(table.dims[axis]) : index);
    if (at >= 0 && at < table.dims[axis]) return at;
    throw InputError(fmt::format("index {} is outside axis {} of {}", to_integer(index), axis,
                                 shape_text(table.dims)));
  };
  for (const double index : *indices.numbers) position(index);
  if (indices.elements() == 1) {
    return sliced(table, axis, position(indices.numbers->front()), 1).reshaped(dims);
  }
  return picked(looked_up(call, dims), table, [&](Dims index) {
    const auto first = index.begin() + axis;
    const auto last = first + std::ssize(indices.dims);
    const int64_t row = position(indices.at({first, last}));
    index.insert(index.erase(first, last), row);
    return index;
  });
}

Value gather_nd(Call& call) {
  const Dims& table = call.in(0).dims;
  const int64_t batch_axes = call.integer("batch_dims", 0);
  const int64_t indexed = batch_axes + call.in(1).size(-1);
  require(batch_axes >= 0 && indexed <= std::ssize(table), "it indexes more axes than there are");
  Dims dims = call.in(1).dims;
  dims.pop_back();
  dims.insert(dims.end(), table.begin() + indexed, table.end());
  return looked_up(call, dims);
}

Value concat(Call& call) {
  std::vector<Value> parts = call.all_inputs();
  // Exporters start lists with an empty vector, whatever the rank of the rest.
  std::erase_if(parts, [](const Value& part) { return part.dims == Dims{0}; });
  if (parts.empty()) return call.in(0);
  const size_t axis = axis_index(call.integer("axis", 1), parts[0].rank());
  const auto data = std::ranges::find_if_not(parts, &Value::is_constant);
  const Value lead = data == parts.end() ? parts[0] : *data;
  require(lead.rank() == parts[0].rank(), "its inputs differ in rank");
  Dims dims = lead.dims;
  dims[axis] = 0;
  for (const Value& part : parts) {
    Dims others = part.dims;
    if (others.size() == dims.size()) {
      if (part.is_constant() && is_old_batch(call, others[0], lead)) others[0] = dims[0];
      others[axis] = dims[axis];
    }
    if (others != dims) {
      throw InputError(fmt::format("{} and {} cannot be joined along axis {}",
                                   shape_text(lead.dims), shape_text(part.dims), axis));
    }
    dims[axis] = count(Dims{dims[axis] + part.dims[axis]});
  }
  Value result = joined(call, dims, parts);
  if (!std::ranges::all_of(parts, [](const Value& v) { return v.numbers != nullptr; }))
    return result;
  return result.filled([&](Dims index) {
    auto part = parts.begin();
    for (; index[axis] >= part->dims[axis]; ++part) index[axis] -= part->dims[axis];
    return part->at(index);
  });
}

Value expand(Call& call) {
  const Value& x = call.in(0);
  Dims to = call.integers(1);
  if (!to.empty() && to.size() == x.rank() && is_old_batch(call, to[0], x)) to[0] = x.dims[0];
  return picked(joined(call, broadcast(x.dims, to), {x}), x, [](Dims index) { return index; });
}

Value tile(Call& call) {
  const Value& x = call.in(0);
  Dims dims = call.integers(1);
  require(dims.size() == x.rank(), "it must have one count for each axis");
  std::ranges::transform(dims, x.dims, dims.begin(), times);
  return picked(joined(call, dims, {x}), x, [&](Dims index) {
    std::ranges::transform(index, x.dims, index.begin(), std::modulus());
    return index;
  });
}

Value pad(Call& call) {
  const Value& x = call.in(0);
  const Dims given = call.list_or_input("pads", 1);
  const Dims axes = call.has(3) ? call.integers(3) : all_axes(x.rank());
  require(given.size() == 2 * axes.size(), "it must have two pads for each axis");
  Dims pads(2 * x.rank());
  Dims dims = x.dims;
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t axis = axis_index(axes[i], x.rank());
    pads[axis] = given[i];
    pads[axis + x.rank()] = given[i + axes.size()];
    dims[axis] = x.dims[axis] + pads[axis] + pads[axis + x.rank()];
  }
  if (std::ranges::count(pads, 0) == std::ssize(pads)) return x;
  Value result = call.vector({}, dims, {x});
  const Attribute* old_fill = call.attribute("value");
  const bool with_zeros = call.has(2) ? call.in(2).numbers && *call.in(2).numbers == Numbers{0}
                                      : old_fill == nullptr || old_fill->numbers == Numbers{0};
  if (with_zeros && call.text("mode", "constant") == "constant" && std::ranges::min(pads) >= 0) {
    result.padding = std::make_shared<Padding>(Padding{x.part(x.dims), pads});
  }
  return result;
}

Numbers resize_scales(const Call& call) {
  if (const Attribute* scales = call.attribute("scales")) return scales->numbers;
  if (call.has(1) || call.has(2)) return call.numbers(call.has(2) ? 2 : 1);
  throw InputError("it has neither scales nor sizes");
}

Dims resized(const Call& call) {
  const Value& x = call.in(0);
  const Dims axes = call.list("axes", all_axes(x.rank()));
  const bool by_size = call.has(3) && call.in(3).elements() > 0;
  Numbers given = by_size ? call.numbers(3) : resize_scales(call);
  require(given.size() == axes.size() && !axes.empty(), "it needs a scale or size for each axis");
  const auto size = [&](size_t i) { return static_cast<double>(x.size(axes[i])); };
  const std::string policy = call.text("keep_aspect_ratio_policy", "stretch");
  if (!by_size) {
    for (size_t i = 0; i < axes.size(); ++i) given[i] = static_cast<float>(given[i] * size(i));
  } else if (policy != "stretch") {
    for (size_t i = 0; i < axes.size(); ++i) given[i] /= size(i);
    const double scale = policy == "not_larger" ? std::ranges::min(given) : std::ranges::max(given);
    for (size_t i = 0; i < axes.size(); ++i) given[i] = std::round(scale * size(i));
  }
  Dims dims = x.dims;
  for (size_t i = 0; i < axes.size(); ++i)
    dims[axis_index(axes[i], x.rank())] = to_integer(given[i]);
  if (is_old_batch(call, dims[0], x)) dims[0] = x.dims[0];
  return dims;
}

Value resize(Call& call) {
  const Value& x = call.in(0);
  const Dims dims = resized(call);
  const std::string mode = call.text("mode", "nearest");
  if (mode == "nearest") return call.vector({}, dims, {x});
  int64_t taps = 1;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    if (dims[axis] != x.dims[axis]) taps *= mode == "cubic" ? 4 : 2;
  }
  return call.vector({.op = VectorOp::pool, .steps = taps}, dims, {x});
}

Value one_hot(Call& call) {
  Dims dims = call.in(0).dims;
  const auto axis = static_cast<int64_t>(axis_index(call.integer("axis", -1), dims.size() + 1));
  dims.insert(dims.begin() + axis, to_integer(call.scalar(1)));
  return call.vector({}, dims, {call.in(0)});
}

Value scatter(Call& call) { return call.vector({}, call.in(0).dims, call.all_inputs()); }

Value quantised_concat(Call& call) {
  std::vector<size_t> tensors;
  for (size_t i = 2; i < call.inputs.size(); i += 3) tensors.push_back(i);
  return on_inputs(tensors, concat)(call);
}

}  // namespace

Rules layout_rules() {
  return {
      {"Concat", concat},
      {"Constant", constant},
      {"ConstantOfShape", constant_of_shape},
      {"DepthToSpace", [](Call& call) { return shuffle_blocks(call, false); }},
      {"Dropout", dropout},
      {"Expand", expand},
      {"EyeLike", [](Call& call) { return Value{{call.in(0).dims}}; }},
      {"Flatten", flatten},
      {"Gather", gather},
      {"GatherElements", [](Call& call) { return looked_up(call, call.in(1).dims); }},
      {"GatherND", gather_nd},
      {"Identity", identity},
      {"OneHot", one_hot},
      {"Pad", pad},
      {"QLinearConcat", quantised_concat},
      {"Range", range},
      {"Reshape", reshape},
      {"Resize", resize},
      {"Scatter", scatter},
      {"ScatterElements", scatter},
      {"ScatterND", scatter},
      {"Shape", shape_of},
      {"Size", [](Call& call) { return constant_list({call.in(0).elements()}).reshaped({}); }},
      {"Slice", slice},
      {"SpaceToDepth", [](Call& call) { return shuffle_blocks(call, true); }},
      {"Split", split},
      {"Squeeze", squeeze},
      {"Tile", tile},
      {"Transpose", transpose},
      {"Unsqueeze", unsqueeze},
      {"Upsample", resize},
  };
}

}  // namespace systole::onnx_reader
