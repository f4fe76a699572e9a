#include "sw/compiler/running_softmax.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace systole {
namespace {

enum BlockAxis : uint8_t { kHeadAxis, kQueryAxis, kShareAxis, kRowAxis };

/// Rows with an element for each column of the block.
LocalTensor rows_in(Slot& slot, const QueryBlock& block, DType dtype = DType::fp32) {
  const uint64_t shares = block.shares.count;
  const uint64_t pitch = row_bytes(dtype, block.cols()) * 8 / info(dtype).bits;
  return {&slot, {dtype, 1, {block.queries.count * shares, shares, 1, pitch}}};
}

/// Its first row stands for all.
LocalTensor repeated(const LocalTensor& rows) { return rows.with_stride(kRowAxis, 0); }

/// A run of `length` elements for each column of the block, but for those where `like` repeats.
LocalTensor runs_in(Slot& slot, const QueryBlock& block, const AttentionOperand& like,
                    uint64_t length) {
  LocalTensor tensor{&slot, {like.dtype, like.scale}};
  uint64_t stride = 1;
  const auto add_axis = [&](BlockAxis axis, bool moves, uint64_t size) {
    if (moves) tensor.access.strides[axis] = std::exchange(stride, stride * size);
  };
  add_axis(kRowAxis, like.has_cols, length);
  add_axis(kShareAxis, like.share_stride != 0, block.shares.count);
  add_axis(kQueryAxis, like.row_stride != 0, block.queries.count);
  add_axis(kHeadAxis, like.head_stride() != 0, block.heads.count);
  return tensor;
}

/// One element for each of them.
LocalTensor for_each_query(Slot& slot, const QueryBlock& block, const AttentionOperand& like) {
  return repeated(runs_in(slot, block, like, 1));
}

/// What a power of 1, the largest, is held as. A step's sums of integers must not wrap.
float unit_power(DType dtype) {
  const Format& format = info(dtype);
  if (format.is_float) return format.bits == 8 ? 256 : 1;
  const double most = std::floor(info(DType::int32).largest / (format.largest + 1) / kStepKeys);
  return static_cast<float>(std::min(format.largest, most));
}

}  // namespace

VectorCall RunningSoftmax::over(const QueryBlock& block, uint64_t rows) const {
  return {core_, {block.heads.count, block.queries.count, block.shares.count, rows}};
}

void RunningSoftmax::copy_rows(const QueryBlock& block, uint64_t rows, const LocalTensor& from,
                               const LocalTensor& to) {
  VectorCall call = over(block, rows);
  call.write(to, Function::copy, {call.read(from)});
}

void RunningSoftmax::copy(const QueryBlock& block, const PartialResult& from,
                          const PartialResult& to) {
  copy_rows(block, sum_rows(), from.sums, to.sums);
  copy_rows(block, 1, from.top, to.top);
}

void RunningSoftmax::write_factors(const QueryBlock& block, uint64_t rows,
                                   const LocalTensor& old_tops, const LocalTensor& new_tops,
                                   const LocalTensor& factors) {
  VectorCall call = over(block, rows);
  call.write(factors, Function::softmax_power,
             {call.read(old_tops), call.read(new_tops), call.number(1)});
}

RunningSoftmax::Powers RunningSoftmax::exponentiate(const AttentionStep& step,
                                                    const Scores& scores) {
  const QueryBlock& block = step.task.block;
  const uint64_t keys = step.keys.count;
  const LocalTensor x = softened(step, scores);
  const std::optional<LocalTensor> shown = shown_keys(step, scores.keep);
  const auto sweep = [&](Function function, const LocalTensor* top, const LocalTensor& result) {
    VectorCall call = over(block, keys);
    VectorCall::Source score = call.read(x);
    if (operation_.bias) {
      score = call.apply(Function::add,
                         {score, call.read(runs_in(*scores.bias, block, *operation_.bias, keys))});
    }
    call.write(
        result, function,
        {score,
         top != nullptr ? call.read(*top) : call.number(-std::numeric_limits<float>::infinity()),
         shown ? call.read(*shown) : call.number(1)});
  };

  const DType dtype = operation_.arithmetic.dtype;
  Powers powers{rows_in(slots_.next(Held::powers), block, dtype),
                repeated(rows_in(slots_.next(Held::tops), block))};
  sweep(Function::softmax_top, step.begins_segment() ? nullptr : &top_, powers.top);
  sweep(Function::softmax_power, &powers.top, powers.values.with_scale(1 / unit_power(dtype)));
  if (!step.begins_segment()) {
    powers.factor = repeated(rows_in(slots_.next(Held::factors), block));
    write_factors(block, 1, top_, powers.top, *powers.factor);
  }
  top_ = powers.top;
  return powers;
}

/// Scores with their scale, any factor and any cap.
LocalTensor RunningSoftmax::softened(const AttentionStep& step, const Scores& scores) {
  const QueryBlock& block = step.task.block;
  const LocalTensor sums = rows_in(*scores.sums, block, operation_.arithmetic.sum_dtype());
  const double scale = operation_.scale * operation_.queries.scale * operation_.keys.scale;
  const bool has_cap = operation_.cap != 0;
  const auto& factors = operation_.score_factors;
  if (!has_cap && !factors) return sums.with_scale(static_cast<float>(scale));

  const double unit = has_cap ? operation_.cap : 1;
  const LocalTensor result = rows_in(slots_.next(Held::softened), block);
  VectorCall call = over(block, step.keys.count);
  VectorCall::Source x = call.read(sums.with_scale(static_cast<float>(scale / unit)));
  if (factors)
    x = call.apply(Function::multiply,
                   {x, call.read(for_each_query(*scores.factors, block, *factors))});
  if (has_cap) call.apply(Function::tanh, {x});
  call.write(result);
  return result.with_scale(static_cast<float>(unit));
}

/// Nothing if each query sees every key of the step.
std::optional<LocalTensor> RunningSoftmax::shown_keys(const AttentionStep& step, Slot* keep) {
  QueryBlock block = step.task.block;
  std::optional<LocalTensor> kept;
  if (operation_.keep) kept = runs_in(*keep, block, *operation_.keep, step.keys.count);
  // Within the step, query i sees the keys from i + begin up to i + end.
  const auto [begin, end] = part_of(operation_.shape, block.queries, step.keys).diagonals();
  const bool hides_early = begin + static_cast<int64_t>(block.queries.count) > 1;
  const bool hides_late = end < static_cast<int64_t>(step.keys.count);
  if (!hides_early && !hides_late) return kept;

  // One mask serves the heads and shares that `keep` does not tell apart.
  if (!kept || kept->access.strides[kHeadAxis] == 0) block.heads.count = 1;
  if (!kept || kept->access.strides[kShareAxis] == 0) block.shares.count = 1;
  LocalTensor shown = rows_in(slots_.next(Held::shown), block, DType::int8);
  VectorCall call = over(block, step.keys.count);
  std::optional<VectorCall::Source> so_far;
  if (kept) so_far = call.read(*kept);
  const auto require = [&](Function order, const LocalTensor& lesser, const LocalTensor& greater) {
    const VectorCall::Source holds = call.apply(order, {call.read(lesser), call.read(greater)});
    so_far = so_far ? call.apply(Function::select, {*so_far, holds, call.number(0)}) : holds;
  };
  if (hides_early)
    require(Function::less_equal, ramp_along(kQueryAxis, begin), ramp_along(kRowAxis, -begin));
  if (hides_late) require(Function::less, ramp_along(kRowAxis, -end), ramp_along(kQueryAxis, end));
  call.write(shown);
  if (block.heads.count == 1) shown = shown.with_stride(kHeadAxis, 0);
  return block.shares.count == 1 ? shown.with_stride(kShareAxis, 0) : shown;
}

/// Counts along one axis, from `first` on if that is above 0.
LocalTensor RunningSoftmax::ramp_along(size_t axis, int64_t first) {
  const LocalTensor ramp{&slots_.next(Held::ramp), {DType::fp16}};
  if (!std::exchange(has_ramp_, true)) {
    VectorCall call(core_, {ramp.slot->bytes / bytes_of(DType::fp16)});
    call.write(ramp.with_stride(0, 1), Function::cumulative_sum, {call.number(1)});
  }
  return ramp.with_stride(axis, 1).from(axis, static_cast<uint64_t>(std::max<int64_t>(first, 0)));
}

/// The total is of the powers as they were rounded, so the shares add up to 1 in any type.
PartialResult RunningSoftmax::add_step(const AttentionStep& step, const Powers& powers,
                                       Slot& step_sums) {
  const QueryBlock& block = step.task.block;
  const LocalTensor own = rows_in(step_sums, block, operation_.arithmetic.sum_dtype());
  VectorCall total = over(block, step.keys.count);
  total.write(repeated(own.from(kRowAxis, sum_rows() - 1)), Function::sum,
              {total.read(powers.values)});
  if (step.begins_segment() && step.ends_segment()) return {own, powers.top};

  const LocalTensor sums = rows_in(slots_.next(Held::segment_sums), block);
  if (powers.factor) {
    VectorCall call = over(block, sum_rows());
    call.write(sums, Function::add,
               {call.apply(Function::multiply, {call.read(sums), call.read(*powers.factor)}),
                call.read(own)});
  } else {
    copy_rows(block, sum_rows(), own, sums);
  }
  return {sums, powers.top};
}

PartialResult RunningSoftmax::packed_in(Slot& slot, const QueryBlock& block) const {
  const LocalTensor sums = rows_in(slot, block);
  return {sums, sums.from(kRowAxis, sum_rows())};
}

/// In passes that each have one program, so that a segment takes only two commands.
PartialResult RunningSoftmax::add_segments(const QueryBlock& block, PartialResult segments,
                                           uint64_t count, bool are_first) {
  const PartialResult whole{rows_in(slots_.next(Held::whole_sums), block),
                            rows_in(slots_.next(Held::whole_tops), block)};
  const uint64_t packed_rows = operation_.shape.value_depth + kStatisticsRows;
  segments.top = segments.top.with_stride(kRowAxis, packed_rows * block.cols());
  if (are_first) {
    copy(block, segments, whole);
    if (--count == 0) return whole;
    segments = {segments.sums.from(kRowAxis, packed_rows), segments.top.from(kRowAxis, 1)};
  }
  for (uint64_t i = 0; i < count; ++i) {
    VectorCall call = over(block, 1);
    call.write(whole.top.from(kRowAxis, i + 1), Function::maximum,
               {call.read(whole.top.from(kRowAxis, i)), call.read(segments.top.from(kRowAxis, i))});
  }
  const LocalTensor before = rows_in(slots_.next(Held::weights), block);
  const LocalTensor own = rows_in(slots_.next(Held::weights), block);
  write_factors(block, count, whole.top, whole.top.from(kRowAxis, 1), before);
  write_factors(block, count, segments.top, whole.top.from(kRowAxis, 1), own);
  for (uint64_t i = 0; i < count; ++i) {
    VectorCall call = over(block, sum_rows());
    const auto weighted = [&](const LocalTensor& sums, const LocalTensor& weights) {
      return call.apply(Function::multiply,
                        {call.read(sums), call.read(repeated(weights.from(kRowAxis, i)))});
    };
    call.write(whole.sums, Function::add,
               {weighted(whole.sums, before),
                weighted(segments.sums.from(kRowAxis, i * packed_rows), own)});
  }
  copy_rows(block, 1, whole.top.from(kRowAxis, count), whole.top);
  return whole;
}

/// A sink joins the total last. If its power overflows the result is 0, as it nearly should be.
void RunningSoftmax::finish(const QueryBlock& block, const PartialResult& whole,
                            const Ending& ending, Slot& results) {
  const uint64_t depth = operation_.shape.value_depth;
  const LocalTensor norms = repeated(rows_in(slots_.next(Held::norms), block));
  VectorCall norm = over(block, 1);
  const VectorCall::Source total = norm.read(whole.sums.from(kRowAxis, depth));
  VectorCall::Source all = total;
  if (operation_.sinks) {
    const VectorCall::Source power =
        norm.apply(Function::softmax_power,
                   {norm.read(for_each_query(*ending.sinks, block, *operation_.sinks)),
                    norm.read(whole.top), norm.number(1)});
    const VectorCall::Source unit = norm.number(unit_power(operation_.arithmetic.dtype));
    all = norm.apply(Function::add, {total, norm.apply(Function::multiply, {power, unit})});
  }
  VectorCall::Source scale = norm.number(operation_.values.scale);
  if (const auto& factors = operation_.result_factors) {
    scale = norm.apply(Function::multiply,
                       {scale, norm.read(for_each_query(*ending.factors, block, *factors))});
  }
  norm.write(norms, Function::select,
             {total, norm.apply(Function::divide, {scale, all}), norm.number(0)});

  VectorCall call = over(block, depth);
  call.write(runs_in(results, block, operation_.result, depth), Function::multiply,
             {call.read(whole.sums), call.read(norms)});
}

}  // namespace systole
