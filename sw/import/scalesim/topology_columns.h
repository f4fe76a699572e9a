#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "sw/io/csv.h"

namespace systole {

enum class Field : uint8_t {
  name,
  m,
  n,
  k,
  height,
  width,
  filter_height,
  filter_width,
  channels,
  filters,
  stride,
  batch,
  repeats,
  sparsity,
  stride_width,
  groups,
  pad_top,
  pad_bottom,
  pad_left,
  pad_right,
  dilation_height,
  dilation_width,
  output_height,
  output_width,
  note,  ///< Or a figure that follows from the sizes.
};

/// For messages.
std::string_view label_of(Field field);

/// Where the rows of a SCALE-Sim topology keep each field.
struct TopologyColumns {
  bool is_conv = false;
  std::map<Field, size_t> index;
  /// The first column after the fields.
  size_t spare = 0;
  /// Its title promises words or a count of operations, so any other number there is astray.
  bool spare_is_strict = false;
  /// The first untitled column after the fields. A number there is one too many.
  size_t past_end = 0;
  /// Those with a title that is not understood.
  std::vector<size_t> unknown;

  /// The fields that every layer has.
  std::span<const Field> sizes() const;
  /// Empty if the row or the table lacks the field.
  std::string_view cell(const CsvRow& row, Field field) const;
};

/// The row has no numbers and names at least two sizes; a comment must name them all.
bool is_header(const CsvRow& row);
/// One of the cells is a title for that field, as "Layer" is for the names.
bool has_title(const CsvRow& row, Field field);

/// By title where the header names every size once, else by position. The header may have no cells.
/// Throws InputError if a title contradicts its position.
TopologyColumns find_columns(const CsvRow& header, const CsvRow& first_layer);

}  // namespace systole
