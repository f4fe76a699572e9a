// Operators that reduce sliding windows.

#include <algorithm>
#include <cmath>

#include "sw/import/onnx/rules/rules.h"
#include "sw/import/onnx/rules/window.h"

namespace systole::onnx_reader {
namespace {

using Windows = std::vector<ConvAxis>;

Value pooled(Function reduction, const Value& x, const Windows& windows) {
  return x.emitter->made(x.emitter->builder.pool(x.view, {reduction, windows}), *x.type);
}

/// A pool takes in no other work, so it reads quantised numbers as they are.
Value averaged(const Value& x, const Windows& windows) {
  std::optional<Quantised> form = quantised_form(x);
  if (!form || !form->is_uniform()) return pooled(Function::mean, x, windows);
  form->numbers = pooled(Function::mean, form->numbers, windows).wide();
  return form->value().typed(*x.type);
}

Windows stated_windows(const Call& call) {
  return window_axes(call, call.in(0).shape(), to_sizes(call.list("kernel_shape")));
}

/// With the padding that `ceil_mode` adds.
Windows windows_of(const Call& call) {
  Windows windows = stated_windows(call);
  if (!call.flag("ceil_mode") || call.text("auto_pad", "NOTSET") != "NOTSET") return windows;
  for (ConvAxis& window : windows) {
    window.pad_after += window.stride - 1;
    uint64_t size = window.output();
    // No window starts in the padding at the end.
    const uint64_t end = window.pad_before + window.input;
    if (size > 1 && (size - 1) * window.stride >= end) --size;
    if (size > 0)
      window.pad_after = std::max((size - 1) * window.stride + window.reach(), end) - end;
  }
  return windows;
}

/// For each window, how many of its taps lie from `first` up to `end` of the padded axis.
Value taps_within(Emitter& emitter, const ConvAxis& window, uint64_t first, uint64_t end) {
  check_indexable(window.output());
  Numbers counts(window.output());
  for (uint64_t i = 0; i < counts.size(); ++i) {
    const auto taps_before = [&](uint64_t place) {
      const uint64_t distance = place - std::min(place, i * window.stride);
      return std::min(window.filter, ceil_div(distance, window.dilation));
    };
    counts[i] = static_cast<Number>(taps_before(end) - taps_before(first));
  }
  return emitter.constant({counts.size()}, counts, Kind::integer);
}

Value average_pool(Call& call) {
  const Windows windows = windows_of(call);
  Value mean = averaged(call.in(0), windows);
  if (!call.flag("count_include_pad")) return mean;
  std::optional<Value> share;
  for (size_t i = 0; const ConvAxis& stated : stated_windows(call)) {
    const ConvAxis& window = windows[i++];
    if (stated.pad_before + stated.pad_after == 0) continue;
    const uint64_t end = stated.pad_before + stated.input;
    const Value own = taps_within(call.emitter, window, stated.pad_before, end);
    const Value along = (own / taps_within(call.emitter, window, 0, end + stated.pad_after))
                            .extended(windows.size() + 1 - i);
    share = share ? *share * along : along;
  }
  return share ? mean * *share : mean;
}

/// With the taps of each window along one more axis.
Value unfolded(Value x, const Windows& windows, double fill) {
  for (size_t axis = 2; const ConvAxis& window : windows) {
    x = padded(x, axis++, static_cast<int64_t>(window.pad_before),
               static_cast<int64_t>(window.pad_after), filled(x, {}, fill));
  }
  Sizes shape = x.shape();
  Sizes strides = dense_strides(shape);
  for (size_t axis = 2; const ConvAxis& window : windows) {
    shape.push_back(window.filter);
    strides.push_back(strides[axis] * window.dilation);
    shape[axis] = window.output();
    strides[axis++] *= window.stride;
  }
  const Value taps = x.restrided(shape, strides);
  return taps.regrouped(x.rank(), taps.rank(), {taps.count(x.rank(), taps.rank())});
}

/// The place in the input of each window's largest element.
Value places_of_largest(const Call& call, const Windows& windows) {
  const Value& x = call.in(0);
  check_indexable(x.elements());
  const Value taps = unfolded(x, windows, x.kind() == Kind::real ? -HUGE_VAL : INT32_MIN);
  Value tap = reduce(Function::place_of_largest, taps, {x.rank()}, false);
  Value place =
      call.emitter.ramp(x.count(0, 2)).reshaped({x.size(0), x.size(1)}).extended(x.rank()) *
      static_cast<double>(x.count(2, x.rank()));
  for (size_t axis = x.rank(); axis-- > 2;) {
    const ConvAxis& window = windows[axis - 2];
    const auto filter = static_cast<double>(window.filter);
    const Value start = positions(tap, axis) * static_cast<double>(window.stride) -
                        static_cast<double>(window.pad_before);
    const Value along = start + modulo(tap, filter) * static_cast<double>(window.dilation);
    const uint64_t stride =
        call.flag("storage_order") ? x.count(2, axis) : x.count(axis + 1, x.rank());
    place = place + along * static_cast<double>(stride);
    tap = quotient(tap, filter);
  }
  return place;
}

Value max_pool(Call& call) {
  const Windows windows = windows_of(call);
  Value largest = pooled(Function::largest, call.in(0), windows);
  call.begin("indices");
  if (call.wants(1)) call.outputs[1] = places_of_largest(call, windows);
  return largest;
}

/// `sum` adds up windows.
Value lp_pool(const Call& call, const auto& sum) {
  const double p = call.real("p", 2);
  const Value powers = apply(Function::power, {absolute(call.in(0)), p}).wide();
  return apply(Function::power, {sum(powers).wide(), 1 / p});
}

Value over_each_image(Function reduction, const Value& x) {
  require(x.rank() > 2, "its input must have rank 3 or more");
  Order axes = in_order(x.rank());
  axes.erase(axes.begin(), axes.begin() + 2);
  return reduce(reduction, x, axes);
}

Value local_response(Call& call) {
  const Value& x = call.in(0);
  const uint64_t size = call.positive("size");
  call.emitter.reserve(2 * size);
  const Value around =
      padded(x, 1, static_cast<int64_t>((size - 1) / 2), static_cast<int64_t>(size / 2));
  std::optional<Value> sum;
  for (uint64_t i = 0; i < size; ++i) {
    const Value near = around.sliced(1, i, x.size(1));
    sum = (sum ? *sum + near * near : near * near).wide();
  }
  const Value base =
      sum.value() * (call.real("alpha", 1e-4) / static_cast<double>(size)) + call.real("bias", 1);
  return x * apply(Function::power, {base, -call.real("beta", 0.75)});
}

}  // namespace

Rules pooling_rules() {
  return {
      {"AveragePool", average_pool},
      {"GlobalAveragePool", [](Call& call) { return over_each_image(Function::mean, call.in(0)); }},
      {"GlobalLpPool",
       [](Call& call) {
         return lp_pool(call, [](const Value& x) { return over_each_image(Function::sum, x); });
       }},
      {"GlobalMaxPool", [](Call& call) { return over_each_image(Function::largest, call.in(0)); }},
      {"LRN", local_response},
      {"LpPool",
       [](Call& call) {
         return lp_pool(call,
                        [&](const Value& x) { return pooled(Function::sum, x, windows_of(call)); });
       }},
      {"MaxPool", max_pool},
  };
}

}  // namespace systole::onnx_reader
