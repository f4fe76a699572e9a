#include "sw/ir/view.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "sc_models/base/arithmetic.h"

namespace systole {
namespace {

/// An index into a place is a number with a digit for each of its axes. A walk through the indices
/// is a walk with strides behind them as long as no digit carries.
class Digits {
 public:
  explicit Digits(const View& place) {
    uint64_t weight = 1;
    for (auto axis = place.axes.rbegin(); axis != place.axes.rend(); ++axis) {
      digits_.push_back({*axis, weight});
      weight *= axis->size;
    }
  }

  /// Takes `count` steps of `step` indices, and returns the distance of one.
  uint64_t advance(uint64_t step, uint64_t count) {
    uint64_t distance = 0;
    for (Digit& digit : digits_) {
      const uint64_t value = step / digit.weight % digit.axis.size;
      digit.reached = saturating_sum({digit.reached, saturating_product({value, count})});
      distance += value * digit.axis.stride;
    }
    return distance;
  }

  /// How much of `axis` goes by before its lowest digit comes round; all, if it does not evenly.
  uint64_t steps_to_a_carry(const Axis& axis) const {
    for (const Digit& digit : digits_) {
      const uint64_t round = digit.weight * digit.axis.size;
      if (axis.stride % round == 0) continue;
      const bool is_even = round % axis.stride == 0 && axis.size % (round / axis.stride) == 0;
      return is_even ? round / axis.stride : axis.size;
    }
    return axis.size;
  }

  bool has_carried() const {
    return std::ranges::any_of(digits_,
                               [](const Digit& digit) { return digit.reached >= digit.axis.size; });
  }

 private:
  struct Digit {
    Axis axis;
    uint64_t weight;
    uint64_t reached = 0;
  };
  std::vector<Digit> digits_;  ///< The lowest first.
};

}  // namespace

uint64_t elements_in(std::span<const uint64_t> shape) {
  uint64_t elements = 1;
  for (const uint64_t size : shape) elements = saturating_product({elements, size});
  return elements;
}

Sizes dense_strides(const Sizes& shape) {
  Sizes strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), uint64_t{1},
                      std::multiplies());
  return strides;
}

std::string describe(const Sizes& shape) {
  return shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, " x "));
}

Axes merged(const Axes& axes) {
  Axes joined;
  for (const Axis& axis : axes) {
    if (axis.size == 1) continue;
    if (!joined.empty() && joined.back().stride == axis.size * axis.stride) {
      joined.back() = {joined.back().size * axis.size, axis.stride};
    } else {
      joined.push_back(axis);
    }
  }
  return joined;
}

uint64_t View::span() const {
  if (elements() == 0) return 0;
  uint64_t last = 0;
  for (const Axis& axis : axes) last += (axis.size - 1) * axis.stride;
  return last + 1;
}

bool View::is_broadcast() const { return std::ranges::find(axes, 0, &Axis::stride) != axes.end(); }

uint64_t View::distinct_elements() const {
  uint64_t count = 1;
  for (const Axis& axis : axes) count *= axis.stride == 0 ? 1 : axis.size;
  return std::min(count, span());
}

bool View::covers(uint64_t elements) const {
  Axes sorted = axes;
  std::ranges::sort(sorted, std::greater(), &Axis::stride);
  return offset == 0 && merged(sorted) == merged({{elements, 1}});
}

View whole_view(TensorId tensor, const Sizes& shape) {
  return {tensor, 0, merged({{elements_in(shape), 1}}), shape};
}

std::optional<std::vector<Axes>> dimensions_of(const View& view) {
  std::vector<Axes> dimensions(view.rank());
  if (view.elements() == 0) return dimensions;
  auto next = view.axes.begin();
  Axis rest;
  for (size_t i = 0; i < view.rank(); ++i) {
    for (uint64_t wanted = view.shape[i]; wanted > 1;) {
      if (rest.size == 1) rest = *next++;
      const uint64_t size = std::min(wanted, rest.size);
      if (wanted % size != 0 || rest.size % size != 0) return std::nullopt;
      rest.size /= size;
      wanted /= size;
      dimensions[i].push_back({size, rest.size * rest.stride});
    }
  }
  return dimensions;
}

std::optional<View> compose(const View& view, const View& place) {
  if (view.elements() == 0) return whole_view(place.tensor, view.shape);
  Digits digits(place);
  View composed{place.tensor, place.offset + digits.advance(view.offset, 1), {}, view.shape};
  for (Axis rest : view.axes) {
    const auto outermost = std::ssize(composed.axes);
    while (rest.size > 1) {
      const uint64_t size = digits.steps_to_a_carry(rest);
      composed.axes.insert(composed.axes.begin() + outermost,
                           {size, digits.advance(rest.stride, size - 1)});
      rest = {rest.size / size, rest.stride * size};
    }
  }
  if (digits.has_carried()) return std::nullopt;
  composed.axes = merged(composed.axes);
  return composed;
}

View inverse(const View& view) {
  std::vector<std::pair<uint64_t, Axis>> by_stride;
  uint64_t weight = view.elements();
  for (const Axis& axis : view.axes)
    by_stride.push_back({axis.stride, {axis.size, weight /= axis.size}});
  std::ranges::sort(by_stride, std::greater(), [](const auto& pair) { return pair.first; });
  View places{.shape = {view.elements()}};
  for (const auto& [stride, axis] : by_stride) places.axes.push_back(axis);
  places.axes = merged(places.axes);
  return places;
}

std::string describe(const View& view) {
  std::string text = fmt::format("t{}[{}", view.tensor, view.offset);
  for (const Axis& axis : view.axes) text += fmt::format(" + {}x{}", axis.size, axis.stride);
  return text + "] as " + describe(view.shape);
}

}  // namespace systole
