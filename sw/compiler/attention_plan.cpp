#include "sw/compiler/attention_plan.h"

#include <algorithm>
#include <numeric>

#include "sc_models/numerics/vector_rows.h"

namespace systole {
namespace {

/// Past either of these there are blocks enough for the cores.
constexpr uint64_t kMostSpreadQueries = 128;
constexpr uint64_t kMostPartialsBytes = 32 * kKiB * kKiB;
/// In a band of heads, for each core but one.
constexpr uint64_t kBandBlocks = 4;

IndexRange piece_of(uint64_t whole, uint64_t length, uint64_t index) {
  return {index * length, std::min(length, whole - index * length)};
}

AttentionStep step_from(const AttentionTask& task, uint64_t key) {
  return {task, {key, std::min(round_up(key + 1, kStepKeys), task.keys.end()) - key}};
}

bool begin_alike(const AttentionOperand& keys, const AttentionOperand& values) {
  return keys.place.extent.address == values.place.extent.address &&
         keys.place.on_chip == values.place.on_chip && keys.heads == values.heads &&
         keys.row_stride == values.row_stride;
}

}  // namespace

AttentionStep AttentionStep::first_of(const AttentionTask& task) {
  return step_from(task, task.keys.first);
}

std::optional<AttentionStep> AttentionStep::next() const {
  return ends_task() ? std::nullopt : std::optional(step_from(task, keys.end()));
}

IndexRange pieces_in(const IndexRange& range, uint64_t length) {
  return {range.first / length, ceil_div(range.end(), length) - range.first / length};
}

IndexRange keys_seen_by(const AttentionShape& shape, const IndexRange& queries) {
  const auto key_at = [&](uint64_t query, int64_t diagonal) {
    const int64_t key = std::max<int64_t>(static_cast<int64_t>(query) + diagonal, 0);
    return std::min(static_cast<uint64_t>(key), shape.keys);
  };
  const auto [begin, end] = shape.diagonals();
  const uint64_t first = std::min(key_at(queries.first, begin), shape.keys - 1);
  return {first, std::max(key_at(queries.end() - 1, end), first + 1) - first};
}

AttentionShape part_of(const AttentionShape& shape, const IndexRange& queries,
                       const IndexRange& keys) {
  AttentionShape part{.queries = queries.count, .keys = keys.count, .visibility = shape.visibility};
  part.visibility.first_query +=
      static_cast<int64_t>(queries.first) - static_cast<int64_t>(keys.first);
  return part;
}

bool has_values_in_keys(const AttentionOperation& operation) {
  const bool have_same_scales =
      operation.key_group == operation.value_group &&
      (!operation.key_scales || begin_alike(*operation.key_scales, operation.value_scales.value()));
  return begin_alike(operation.keys, operation.values) && have_same_scales &&
         !operation.keys.place.on_chip && !is_packed(operation.arithmetic.dtype) &&
         operation.shape.value_depth <= operation.shape.depth;
}

uint64_t partials_bytes(const AttentionShape& shape) {
  const uint64_t segments = pieces_in(keys_seen_by(shape, {0, shape.queries}), kSegmentKeys).count;
  const uint64_t bytes = saturating_product({shape.heads, shape.sharing, shape.queries, segments,
                                             shape.value_depth + kStatisticsRows, kSumBytes});
  const bool may_spread = shape.queries <= kMostSpreadQueries && bytes <= kMostPartialsBytes;
  return segments > 1 && may_spread ? bytes : 0;
}

AttentionTasks::AttentionTasks(const AttentionOperation& operation, const AttentionPlan& plan,
                               const Capabilities& device)
    : shape_(operation.shape),
      plan_(plan),
      heads_abreast_(operation.heads_abreast()),
      head_blocks_(shape_.heads / heads_abreast_ * ceil_div(heads_abreast_, plan.heads)),
      query_blocks_(ceil_div(shape_.queries, plan.queries)),
      share_blocks_(ceil_div(shape_.sharing, plan.shares)),
      block_length_(device.block_length(operation.arithmetic)),
      all_keys_(keys_seen_by(shape_, {0, shape_.queries})),
      segments_(pieces_in(all_keys_, kSegmentKeys)) {}

/// Heads go in bands, so that the cores share few heads' keys at a time. In a band the last queries
/// come first: they see most, and the short tasks then fill up the cores evenly. So the last band
/// is a whole one, and places count back from it.
QueryBlock AttentionTasks::block_at(uint64_t place) const {
  const uint64_t band = ceil_div(kBandBlocks * (plan_.cores - 1) + 1, blocks_a_head());
  const uint64_t later = blocks() - 1 - place;
  const uint64_t later_heads = later / (band * blocks_a_head()) * band;
  const uint64_t abreast = std::min(band, head_blocks_ - later_heads) * share_blocks_;
  const uint64_t in_band = later - later_heads * blocks_a_head();
  const uint64_t head = head_blocks_ - 1 - later_heads - in_band % abreast / share_blocks_;

  const uint64_t blocks_abreast = ceil_div(heads_abreast_, plan_.heads);
  IndexRange heads = piece_of(heads_abreast_, plan_.heads, head % blocks_abreast);
  heads.first += head / blocks_abreast * heads_abreast_;
  return {heads, piece_of(shape_.queries, plan_.queries, in_band / abreast),
          piece_of(shape_.sharing, plan_.shares, in_band % share_blocks_)};
}

AttentionTask AttentionTasks::at(uint64_t place) const {
  const QueryBlock block = block_at(plan_.spreads_segments ? place / segments_.count : place);
  const IndexRange keys = keys_for(block.queries);
  if (!plan_.spreads_segments) return {block, keys};
  const uint64_t begin = (segments_.first + place % segments_.count) * kSegmentKeys;
  const uint64_t first = std::max(begin, keys.first);
  const uint64_t end = std::min(begin + kSegmentKeys, keys.end());
  return {block, first < end ? IndexRange{first, end - first}
                             : IndexRange{std::max(begin, all_keys_.first), 1}};
}

/// Hidden keys add zeros, so they are left out where that changes no bit. Those that remain must
/// keep their partial sums of the vector unit, and their blocks of the MMA unit. There a first
/// block of zeros after them may still cut the sum's last bits, so it stays.
IndexRange AttentionTasks::keys_for(const IndexRange& queries) const {
  const IndexRange seen = keys_seen_by(shape_, queries);
  const uint64_t grain = std::max(std::lcm(kPartials, block_length_), kPartials);
  const uint64_t first = seen.first - seen.first % kStepKeys % grain;
  if (block_length_ == 1) return {first, seen.end() - first};
  const uint64_t last_step = (seen.end() - 1) / kStepKeys * kStepKeys;
  const uint64_t in_step = std::min(round_up(seen.end() - last_step, block_length_) + 1, kStepKeys);
  return {first, std::min(last_step + in_step, all_keys_.end()) - first};
}

}  // namespace systole
