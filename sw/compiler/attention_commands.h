#pragma once

#include <vector>

#include "sc_models/spec/descriptors.h"
#include "sw/compiler/attention_plan.h"

namespace systole {

/// Makes the transfers and products of one block of queries, given the local addresses that it has.
class AttentionCommands {
 public:
  AttentionCommands(const AttentionOperation& operation, const AttentionPlan& plan,
                    const QueryBlock& block)
      : operation_(operation), swap_(plan.swap), block_(block) {}

  Load load_queries(uint32_t local) const;
  /// Keys and values land in the operands' type. Any scales must have come to the same slot first.
  Load load_keys(const IndexRange& keys, uint32_t local) const;
  /// Some of the `elements` of each value, transposed.
  Load load_values(const IndexRange& keys, const IndexRange& elements, uint32_t local) const;
  Load load_key_scales(const IndexRange& keys, uint32_t local) const;
  std::vector<Load> load_value_scales(const IndexRange& keys, const IndexRange& elements,
                                      uint32_t local) const;
  /// As load_values(), out of what load_keys() has put at `local_keys`.
  Load copy_values(const IndexRange& keys, const IndexRange& elements, uint32_t local_keys,
                   uint32_t local) const;
  /// Of `keep`, `bias`, `sinks` or factors: a row for each column of the block that has its own.
  Load load_mask(const AttentionOperand& mask, const IndexRange& keys, uint32_t local) const;
  /// From all of the first row that a load of keys or values reads, through all of the last.
  Extent memory_of(const AttentionOperand& operand, const IndexRange& keys, uint64_t depth) const;

  Matmul scores(const IndexRange& keys, uint32_t local_keys, uint32_t queries, uint32_t sums) const;
  Matmul sums(const IndexRange& keys, uint64_t elements, uint32_t values, uint32_t powers,
              uint32_t sums) const;

  /// From a row for each of the block's columns.
  Store store_results(uint32_t local) const;
  /// `segments` count from the first of the layer, which has `all`.
  Store store_partial(uint64_t segment, uint64_t all, uint32_t local) const;
  Load load_partials(const IndexRange& segments, uint64_t all, uint32_t local) const;

 private:
  Load load_columns(const AttentionOperand& operand, const Axes& rows, const IndexRange& cols,
                    uint32_t local) const;
  Load load_slice(const AttentionOperand& operand, const IndexRange& keys,
                  const IndexRange& elements, uint32_t local) const;
  uint32_t key_scales_in(uint32_t local, const IndexRange& keys) const;
  uint32_t value_scales_in(uint32_t local, const IndexRange& keys,
                           const IndexRange& elements) const;
  Axes columns_of(const AttentionOperand& operand) const;
  uint64_t first_of_keys(const AttentionOperand& operand, const IndexRange& keys) const;
  Matmul product(uint64_t m, uint64_t k, uint64_t macs_a_pair, const IndexRange& keys) const;

  const AttentionOperation& operation_;
  bool swap_;
  QueryBlock block_;
};

}  // namespace systole
