#include "sw/compiler/attention_commands.h"

#include <algorithm>

#include "sw/compiler/attention_space.h"

namespace systole {
namespace {

/// What fits a core's local memory fits a descriptor.
uint32_t local_size(uint64_t size) { return static_cast<uint32_t>(size); }

Load load_rows(const AttentionOperand& operand, uint64_t first, const Axes& rows, uint64_t cols,
               uint32_t local) {
  Load load{.address = operand.place.extent.address + row_bytes(operand.dtype, first),
            .local = local,
            .rows = 1,
            .cols = local_size(cols),
            .element_bits = static_cast<uint8_t>(info(operand.dtype).bits),
            .on_chip = operand.place.on_chip};
  for (const Axis& axis : rows) load.rows *= local_size(axis.size);
  load.pitch_bytes = set_levels(load.pattern, merged(rows), operand.dtype);
  return load;
}

/// Writes bytes to where `place` would load them from.
Store store_to(const Load& place, bool is_scratch) {
  return {.address = place.address,
          .pitch_bytes = place.pitch_bytes,
          .sums = place.local,
          .rows = place.rows,
          .cols = local_size(row_bytes(place.element_bits, place.cols)),
          .on_chip = place.on_chip,
          .raw = true,
          .pattern = place.pattern,
          .scratch = is_scratch};
}

}  // namespace

Axes AttentionCommands::columns_of(const AttentionOperand& operand) const {
  return {{block_.heads.count, operand.head_stride()},
          {block_.queries.count, operand.row_stride},
          {block_.shares.count, operand.share_stride}};
}

Load AttentionCommands::load_columns(const AttentionOperand& operand, const Axes& rows,
                                     const IndexRange& cols, uint32_t local) const {
  const uint64_t first = offset_of(operand.heads, block_.heads.first) +
                         block_.queries.first * operand.row_stride +
                         block_.shares.first * operand.share_stride + cols.first;
  return load_rows(operand, first, rows, cols.count, local);
}

Load AttentionCommands::load_queries(uint32_t local) const {
  const AttentionOperand& queries = operation_.queries;
  Load load = load_columns(queries, columns_of(queries), {0, operation_.shape.depth}, local);
  load.transpose = true;
  return load;
}

Load AttentionCommands::load_mask(const AttentionOperand& mask, const IndexRange& keys,
                                  uint32_t local) const {
  Axes rows = columns_of(mask);
  std::erase_if(rows, [](const Axis& axis) { return axis.stride == 0; });
  return load_columns(mask, rows, mask.has_cols ? keys : IndexRange{0, 1}, local);
}

Store AttentionCommands::store_results(uint32_t local) const {
  const AttentionOperand& result = operation_.result;
  return store_to(
      load_columns(result, columns_of(result), {0, operation_.shape.value_depth}, local),
      result.place.is_scratch);
}

uint64_t AttentionCommands::first_of_keys(const AttentionOperand& operand,
                                          const IndexRange& keys) const {
  return offset_of(operand.heads, block_.heads.first) + keys.first * operand.row_stride;
}

/// The heads take turns, as they most often do in memory.
Load AttentionCommands::load_slice(const AttentionOperand& operand, const IndexRange& keys,
                                   const IndexRange& elements, uint32_t local) const {
  Load load =
      load_rows(operand, first_of_keys(operand, keys) + elements.first,
                {{keys.count, operand.row_stride}, {block_.heads.count, operand.head_stride()}},
                elements.count, local);
  load.widen_from = operand.dtype;
  load.widen_to = operation_.arithmetic.dtype;
  return load;
}

uint32_t AttentionCommands::key_scales_in(uint32_t local, const IndexRange& keys) const {
  const Matrix slice{keys.count, block_.heads.count * operation_.shape.depth};
  return local_size(local + scales_offset(operation_, slice));
}

uint32_t AttentionCommands::value_scales_in(uint32_t local, const IndexRange& keys,
                                            const IndexRange& elements) const {
  const Matrix slice{elements.count, block_.heads.count * keys.count};
  return local_size(local + scales_offset(operation_, slice));
}

Load AttentionCommands::load_keys(const IndexRange& keys, uint32_t local) const {
  Load load = load_slice(operation_.keys, keys, {0, operation_.shape.depth}, local);
  if (operation_.key_scales) {
    load.groups = {.rows = 1,
                   .scales = key_scales_in(local, keys),
                   .cols = static_cast<uint16_t>(operation_.key_group),
                   .dtype = operation_.key_scales->dtype};
  }
  return load;
}

Load AttentionCommands::load_values(const IndexRange& keys, const IndexRange& elements,
                                    uint32_t local) const {
  Load load = load_slice(operation_.values, keys, elements, local);
  load.transpose = true;
  if (operation_.value_scales) {
    load.groups = {.rows = local_size(operation_.value_group),
                   .first_in_group = local_size(elements.first % operation_.value_group),
                   .scales = value_scales_in(local, keys, elements),
                   .dtype = operation_.value_scales->dtype};
  }
  return load;
}

/// In memory, scales run along the keys, so that few heads still make long runs.
Load AttentionCommands::load_key_scales(const IndexRange& keys, uint32_t local) const {
  const AttentionOperand& all = operation_.key_scales.value();
  const uint64_t groups = operation_.shape.depth / operation_.key_group;
  Load load = load_rows(all, offset_of(all.heads, block_.heads.first) + keys.first,
                        {{block_.heads.count, all.head_stride()}, {groups, all.row_stride}},
                        keys.count, key_scales_in(local, keys));
  load.transpose = load.rows > 1;
  return load;
}

/// They land with a row for each group. Heads take turns along it, which needs a LOAD for each.
std::vector<Load> AttentionCommands::load_value_scales(const IndexRange& keys,
                                                       const IndexRange& elements,
                                                       uint32_t local) const {
  const AttentionOperand& all = operation_.value_scales.value();
  const IndexRange groups = pieces_in(elements, operation_.value_group);
  const uint64_t first =
      offset_of(all.heads, block_.heads.first) + groups.first * all.row_stride + keys.first;
  const uint32_t start = value_scales_in(local, keys, elements);
  const uint64_t heads = block_.heads.count;
  if (heads == 1)
    return {load_rows(all, first, {{groups.count, all.row_stride}}, keys.count, start)};

  std::vector<Load> loads(groups.count);
  for (uint64_t i = 0; i < groups.count; ++i) {
    loads[i] = load_rows(all, first + i * all.row_stride, {{heads, all.head_stride()}}, keys.count,
                         local_size(start + i * row_bytes(all.dtype, heads * keys.count)));
    loads[i].transpose = true;
  }
  return loads;
}

Load AttentionCommands::copy_values(const IndexRange& keys, const IndexRange& elements,
                                    uint32_t local_keys, uint32_t local) const {
  const AttentionOperand held{.place = {{local_keys}, true}, .dtype = operation_.arithmetic.dtype};
  Load load =
      load_rows(held, elements.first, {{keys.count * block_.heads.count, operation_.shape.depth}},
                elements.count, local);
  load.transpose = true;
  return load;
}

Extent AttentionCommands::memory_of(const AttentionOperand& operand, const IndexRange& keys,
                                    uint64_t depth) const {
  const uint64_t elements = (keys.count - 1) * operand.row_stride +
                            (block_.heads.count - 1) * operand.head_stride() + depth;
  return {operand.place.extent.address + row_bytes(operand.dtype, first_of_keys(operand, keys)),
          row_bytes(operand.dtype, elements)};
}

Matmul AttentionCommands::product(uint64_t m, uint64_t k, uint64_t macs_a_pair,
                                  const IndexRange& keys) const {
  const uint64_t hidden_pairs = block_.queries.count * keys.count -
                                part_of(operation_.shape, block_.queries, keys).visible_pairs();
  return {.m = local_size(m),
          .n = local_size(block_.queries.count * block_.shares.count),
          .k = local_size(k),
          .groups = local_size(block_.heads.count),
          .group_run = local_size(k),
          .dtype = operation_.arithmetic.dtype,
          .swap = swap_,
          .unit = operation_.arithmetic.unit,
          .float_sums = operation_.arithmetic.float_sums,
          .hidden_macs = hidden_pairs * block_.heads.count * block_.shares.count * macs_a_pair};
}

Matmul AttentionCommands::scores(const IndexRange& keys, uint32_t local_keys, uint32_t queries,
                                 uint32_t sums) const {
  Matmul matmul = product(keys.count, operation_.shape.depth, operation_.shape.depth, keys);
  matmul.a = local_keys;
  matmul.b = queries;
  matmul.sums = sums;
  return matmul;
}

Matmul AttentionCommands::sums(const IndexRange& keys, uint64_t elements, uint32_t values,
                               uint32_t powers, uint32_t sums) const {
  Matmul matmul = product(elements, keys.count, elements, keys);
  matmul.a = values;
  matmul.b = powers;
  matmul.sums = sums;
  if (matmul.groups == 1) return matmul;
  // The heads take turns along a row of values, which the array reads best if they share a tile.
  matmul.group_run = 1;
  matmul.tile_groups = matmul.groups;
  return matmul;
}

/// A block's partial results lie together, in the order of their segments.
Load AttentionCommands::load_partials(const IndexRange& segments, uint64_t all,
                                      uint32_t local) const {
  const AttentionShape& shape = operation_.shape;
  const auto& [heads, queries, shares] = block_;
  const uint64_t cols_before =
      heads.first * shape.queries * shape.sharing +
      heads.count * (queries.first * shape.sharing + queries.count * shares.first);
  const uint64_t rows = shape.value_depth + kStatisticsRows;
  return load_rows({.place = {operation_.partials}, .dtype = DType::fp32},
                   (cols_before * all + block_.cols() * segments.first) * rows, {},
                   block_.cols() * segments.count * rows, local);
}

Store AttentionCommands::store_partial(uint64_t segment, uint64_t all, uint32_t local) const {
  return store_to(load_partials({segment, 1}, all, local), /*is_scratch=*/true);
}

}  // namespace systole
