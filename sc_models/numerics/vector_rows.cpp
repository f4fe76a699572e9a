#include "sc_models/numerics/vector_rows.h"

#include <algorithm>
#include <functional>
#include <vector>

// Highway compiles this file once for each SIMD target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sc_models/numerics/vector_rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "sc_models/numerics/elementary-inl.h"

HWY_BEFORE_NAMESPACE();
namespace systole::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using elementary::all, elementary::kFloats, elementary::kInfinity, elementary::kWidth,
    elementary::V;

/// An integer in the order of the floats, with −0 below +0. It is its own inverse.
int32_t in_order(int32_t bits) { return bits ^ (bits >> 31 & 0x7FFFFFFF); }

/// NaN is the greatest, and the zeros are equal.
int32_t rank_key(float value) { return in_order(static_cast<int32_t>(to_fp32(value + 0))); }

/// Rows such as the fours of 2:4 pruning are ranked far sooner without a sort.
constexpr size_t kLongestCountedRow = 8;

class Sweep {
 public:
  Sweep(const RowStretch& stretch, RowStatistics& row) : s_(stretch), row_(row) {}

  void run() {
    const float* a = s_.arguments[0];
    switch (s_.function) {
      case Function::softmax:
      case Function::log_softmax:
        return softmax();
      case Function::layer_norm:
        if (s_.sweep == 0) return average(a, row_.centre);
        return normalise(s_.sweep == 2);
      case Function::rms_norm:
        row_.centre = 0;
        return normalise(s_.sweep == 1);
      case Function::cumulative_sum:
        return running_sum();
      case Function::rank:
        return rank();
      case Function::sum:
        return fold(a, -0.F, std::plus(), row_.total);
      case Function::mean:
        return average(a, row_.total);
      case Function::product:
        return fold(a, 1, std::multiplies(), row_.total);
      case Function::largest:
        return extreme(a, 1, row_.total);
      case Function::smallest:
        return extreme(a, -1, row_.total);
      case Function::softmax_top:
        return softmax_top();
      default:
        return place_of_largest();
    }
  }

 private:
  bool begins_row() const { return s_.first == 0; }
  bool ends_row() const { return s_.first + s_.count == s_.length; }
  V argument(size_t which, size_t i) const { return hn::LoadU(kFloats, s_.arguments[which] + i); }
  void write(size_t i, V value) const { hn::StoreU(value, kFloats, s_.results + i); }

  /// Sets `result` once the row has ended.
  template <class Join>
  void fold(const float* values, float identity, Join join, float& result) {
    std::array<float, kPartials>& kept = row_.partials;
    if (begins_row()) kept.fill(identity);
    const auto join_one = [&](size_t i) {
      float& partial = kept[(s_.first + i) % kPartials];
      partial = join(partial, values[i]);
    };
    size_t i = 0;
    for (; i < s_.count && (s_.first + i) % kPartials != 0; ++i) join_one(i);
    std::array<float, kPartials> partials = kept;  // In registers.
    for (; i + kPartials <= s_.count; i += kPartials) {
      for (size_t lane = 0; lane < kPartials; ++lane)
        partials[lane] = join(partials[lane], values[i + lane]);
    }
    kept = partials;
    for (; i < s_.count; ++i) join_one(i);
    if (!ends_row()) return;
    for (size_t half = kPartials / 2; half > 0; half /= 2) {
      for (size_t lane = 0; lane < half; ++lane) kept[lane] = join(kept[lane], kept[lane + half]);
    }
    result = kept[0];
  }

  void average(const float* values, float& result) {
    fold(values, -0.F, std::plus(), result);
    if (ends_row()) result /= static_cast<float>(s_.length);
  }

  /// The largest for a `sign` of 1, and the smallest for −1. Integers let the compiler reorder.
  void extreme(const float* values, float sign, float& result) const {
    const auto key = [sign](float value) {
      return in_order(static_cast<int32_t>(to_fp32(sign * value)));
    };
    int32_t best = key(begins_row() ? values[0] : result);
    for (size_t i = 0; i < s_.count; ++i) best = std::max(best, key(values[i]));
    result = sign * bits_to_float(in_order(best));
  }

  /// −∞ where it is hidden.
  HWY_INLINE V score(size_t i) const {
    using elementary::kWords;
    if (s_.function == Function::log_softmax) return argument(0, i);
    const V place = elementary::from_integer(hn::Iota(kWords, 0) +
                                             elementary::word(static_cast<uint32_t>(s_.first + i)));
    const auto is_inside = hn::And(argument(2, i) <= place, place < argument(3, i));
    return hn::IfThenElse(hn::AndNot(argument(1, i) == all(0), is_inside), argument(0, i),
                          all(-kInfinity));
  }

  void softmax() {
    const V centre = all(row_.centre);
    const V total = all(row_.total);
    if (s_.sweep == 0) {
      for (size_t i = 0; i < s_.count; i += kWidth) write(i, score(i));
      return extreme(s_.results, 1, row_.centre);
    }
    if (s_.sweep == 2 && s_.function == Function::log_softmax) {
      const V log_total = elementary::log(total);
      for (size_t i = 0; i < s_.count; i += kWidth) write(i, argument(0, i) - centre - log_total);
      return;
    }
    if (s_.sweep == 1 || !s_.follows_on) {
      for (size_t i = 0; i < s_.count; i += kWidth) write(i, elementary::exp(score(i) - centre));
    }
    if (s_.sweep == 1) return fold(s_.results, -0.F, std::plus(), row_.total);
    for (size_t i = 0; i < s_.count; i += kWidth) {
      write(i, hn::IfThenZeroElse(score(i) == all(-kInfinity),
                                  hn::LoadU(kFloats, s_.results + i) / total));
    }
  }

  void softmax_top() {
    for (size_t i = 0; i < s_.count; i += kWidth) {
      const V least = argument(1, i);
      write(i, hn::IfThenElse(argument(2, i) == all(0), least,
                              elementary::maximum(argument(0, i), least)));
    }
    extreme(s_.results, 1, row_.total);
  }

  /// About `centre`: one sweep for the variance, and the last for the results.
  void normalise(bool is_last) {
    const V centre = all(row_.centre);
    const V variance = all(row_.total);
    for (size_t i = 0; i < s_.count; i += kWidth) {
      const V deviation = argument(0, i) - centre;
      write(i, is_last ? deviation / hn::Sqrt(variance + argument(3, i)) * argument(1, i) +
                             argument(2, i)
                       : deviation * deviation);
    }
    if (!is_last) average(s_.results, row_.total);
  }

  void running_sum() {
    float sum = begins_row() ? -0.F : row_.total;
    for (size_t i = 0; i < s_.count; ++i) s_.results[i] = sum += s_.arguments[0][i];
    row_.total = sum;
  }

  void rank() const {
    if (s_.count <= kLongestCountedRow) return rank_by_counting();
    std::vector<std::pair<int32_t, size_t>> order(s_.count);
    for (size_t i = 0; i < s_.count; ++i) order[i] = {~rank_key(s_.arguments[0][i]), i};
    std::sort(order.begin(), order.end());
    for (size_t i = 0; i < s_.count; ++i) s_.results[order[i].second] = static_cast<float>(i);
  }

  void rank_by_counting() const {
    std::array<int32_t, kLongestCountedRow> keys{};
    std::transform(s_.arguments[0], s_.arguments[0] + s_.count, keys.begin(), rank_key);
    for (size_t i = 0; i < s_.count; ++i) {
      int ahead = 0;
      for (size_t j = 0; j < i; ++j) ahead += keys[j] >= keys[i] ? 1 : 0;
      for (size_t j = i + 1; j < s_.count; ++j) ahead += keys[j] > keys[i] ? 1 : 0;
      s_.results[i] = static_cast<float>(ahead);
    }
  }

  void place_of_largest() {
    const float* values = s_.arguments[0];
    for (size_t i = 0; i < s_.count; ++i) {
      if (s_.first + i > 0 && rank_key(values[i]) <= rank_key(row_.centre)) continue;
      row_.centre = values[i];
      row_.total = static_cast<float>(s_.first + i);
    }
  }

  const RowStretch s_;  // A copy, so that the compiler knows that no store changes it.
  RowStatistics& row_;
};

void sweep_any(const RowStretch& stretch, RowStatistics& row) { Sweep(stretch, row).run(); }

}  // namespace
}  // namespace systole::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole {

HWY_EXPORT(sweep_any);

void sweep_row(const RowStretch& stretch, RowStatistics& row) {
  HWY_DYNAMIC_DISPATCH(sweep_any)(stretch, row);
}

}  // namespace systole
#endif  // HWY_ONCE
