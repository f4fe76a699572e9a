#include "sw/import/scalesim/topology_csv.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>
#include <iterator>
#include <map>
#include <sstream>
#include <utility>

#include "sw/import/layer_list.h"
#include "sw/import/scalesim/topology_columns.h"
#include "sw/io/csv.h"
#include "sw/io/input_file.h"

namespace systole {
namespace {

/// The sizes of a GEMM. A row with as many numbers is never taken for a title.
constexpr size_t kFewestSizes = 3;

/// The words of the text in lower case, where `in_word` says what words are made of.
std::vector<std::string> words_of(std::string_view text, bool (*in_word)(unsigned char)) {
  std::string spaced = lower_case(text);
  std::ranges::replace_if(spaced, std::not_fn(in_word), ' ');
  std::istringstream stream(spaced);
  return {std::istream_iterator<std::string>(stream), {}};
}

bool is_depthwise(std::string_view name) {
  const auto words = words_of(name, [](unsigned char code) { return std::isalpha(code) != 0; });
  return std::ranges::count(words, "dp") > 0;
}

/// Counts those inside a cell too, as in "conv1 8 16 32".
size_t count_loose_numbers(const CsvRow& row) {
  size_t numbers = 0;
  for (const std::string& cell : row.cells) {
    const auto words = words_of(cell, [](unsigned char code) {
      return std::isalnum(code) != 0 || code == '.' || code == '-' || code == ':' || code == '/';
    });
    numbers += std::ranges::count_if(words, looks_like_number);
  }
  return numbers;
}

/// `0,1,2,3`, which pandas writes above columns that have no names.
bool numbers_the_columns(const CsvRow& row) {
  size_t column = 0;
  return row.cells.size() > kFewestSizes && std::ranges::all_of(row.cells, [&](const auto& cell) {
           return cell == std::to_string(column++);
         });
}

/// The name has DP at the end of a longer word, as "ConvDP" does.
bool ends_word_in_dp(std::string_view name) {
  const size_t at = name.find("DP");
  return at != std::string_view::npos && at > 0 && name[at - 1] >= 'a' && name[at - 1] <= 'z';
}

/// What a column of layer types may say without changing the work.
bool is_plain_kind(std::string_view cell) {
  constexpr auto kKinds = std::to_array<std::string_view>(
      {"conv", "conv2d", "convolution", "dense", "fc", "gemm", "linear", "matmul"});
  return std::ranges::count(kKinds, lower_case(cell)) != 0;
}

struct AxisFields {
  Field input, filter, stride, dilation, pad_before, pad_after, output;
};

constexpr AxisFields kHeight{Field::height,          Field::filter_height, Field::stride,
                             Field::dilation_height, Field::pad_top,       Field::pad_bottom,
                             Field::output_height};
constexpr AxisFields kWidth{Field::width,          Field::filter_width, Field::stride_width,
                            Field::dilation_width, Field::pad_left,     Field::pad_right,
                            Field::output_width};

/// What the rows under one header have shown so far.
struct RowsSeen {
  size_t count = 0;
  std::map<Field, uint64_t> sums;
  bool spare_has_gaps = false;
  /// The line and text of the first two cells that may be one number.
  std::optional<std::pair<size_t, std::string>> split;
};

class TopologyReader {
 public:
  explicit TopologyReader(std::optional<uint64_t> batch) : batch_(batch) {}

  Workload read(std::vector<CsvRow> rows) {
    drop_column_numbers(rows);
    for (const CsvRow& row : without_titles(rows)) {
      if (starts_table(row)) {
        if (header_.cells.empty() && columns_) {
          refuse_line(row.line,
                      "the numbers above this header may be layers or a title; give them a header "
                      "too, or start their lines with #");
        }
        header_ = row;
        columns_.reset();
      } else if (!row.is_comment) {
        read_row(row);
      }
    }
    Workload workload{.graph = graph_of(layers_)};
    for (const auto& [what, lines] : notes_) {
      const std::string more =
          lines.size() > 1 ? fmt::format(" and {} more", lines.size() - 1) : "";
      workload.warnings.push_back(fmt::format("{}{}: {}", line_label(lines.front()), more, what));
    }
    return workload;
  }

 private:
  void note(const CsvRow& row, const std::string& what) { notes_[what].push_back(row.line); }

  /// Unless a header stands above such a row, which makes it a layer.
  void drop_column_numbers(std::vector<CsvRow>& rows) {
    const auto header = std::ranges::find_if(rows, is_header);
    const auto dropped = std::remove_if(rows.begin(), header, [&](const CsvRow& row) {
      if (row.cell(0).empty() && row.cell(1) == "0" && row.cell(2) == "1") {
        refuse_line(row.line, "pandas has numbered the rows and columns; save with index=False");
      }
      if (!numbers_the_columns(row)) return false;
      note(row, "skipped as a header that numbers the columns");
      return true;
    });
    rows.erase(dropped, header);
  }

  /// Whatever stands above the header and cannot be a layer is a title.
  std::span<const CsvRow> without_titles(std::span<const CsvRow> rows) {
    const auto start = std::ranges::find_if(rows, [](const CsvRow& row) {
      return is_header(row) || (!row.is_comment && row.count_numbers() >= kFewestSizes);
    });
    if (start == rows.end() || !is_header(*start)) return rows;
    for (const CsvRow& title : std::span(rows.begin(), start)) {
      if (title.is_comment || title.count_numbers() == 0) continue;
      if (has_title(title, Field::batch)) {
        refuse_line(title.line, "the batch must be a column 'Batch Size', or be given by --batch");
      }
      note(title, "skipped as a title");
    }
    return {start, rows.end()};
  }

  bool before_table() const { return header_.cells.empty() && !columns_; }

  /// Further down, "fc, M, N, K" is a layer with symbolic sizes, so it takes more to be a header.
  bool starts_table(const CsvRow& row) const {
    if (!is_header(row)) return false;
    if (before_table()) return true;
    return !row.is_comment && (has_title(row, Field::name) || row.cell(0) == header_.cell(0));
  }

  void read_row(const CsvRow& row) {
    if (has_no_sizes(row)) {
      if (count_loose_numbers(row) >= kFewestSizes) {
        refuse_line(row.line, "the sizes are not in columns of their own; separate them by commas");
      }
      note(row, "a row without sizes is skipped");
    } else if (before_table() && row.count_numbers() == 0) {
      read_unknown_heading(row);
    } else {
      if (!columns_) settle_columns(row);
      add_row(row);
    }
  }

  bool has_no_sizes(const CsvRow& row) const {
    if (!columns_) return row.cells.size() == 1 && row.count_numbers() == 0;
    return std::ranges::all_of(columns_->sizes(),
                               [&](Field field) { return columns_->cell(row, field).empty(); });
  }

  void read_unknown_heading(const CsvRow& row) {
    if (row.cells.size() <= kFewestSizes) return note(row, "skipped as a title");
    header_ = row;
    note(row, "taken for a header; its titles are unknown, so columns go by position");
  }

  void settle_columns(const CsvRow& first_layer) {
    columns_ = find_columns(header_, first_layer);
    seen_ = {};
  }

  void add_row(const CsvRow& row) {
    const std::string name(columns_->cell(row, Field::name));
    if (const std::string word = lower_case(name); word == "total" || word == "totals") {
      refuse_line(row.line, in_quotes(name) + " may be a layer or a sum; rename it or remove it");
    }
    check_division(row);
    ListedLayer layer{.name = name, .shape = columns_->is_conv ? conv_in(row, name) : gemm_in(row)};
    check_other_cells(row);
    layer.is_sparse = has_two_of_four(row);
    watch_for_thousands(row, macs_of(layer.shape));
    watch_for_sums(row, name);
    // A blank batch could mean 1, or that of the row above.
    const bool has_batch = !batch_ && columns_->index.contains(Field::batch);
    const uint64_t batch = has_batch ? size_in(row, Field::batch) : batch_.value_or(1);
    for (uint64_t left = size_or(1, row, Field::repeats); left > 0; --left) {
      add_layer(layers_, layer, batch, row.line);
      infer_source(layers_);
    }
  }

  /// Sizes must not hide in a cell, through an open quote or the wrong separator.
  void check_division(const CsvRow& row) const {
    for (size_t column = 0; column < row.cells.size(); ++column) {
      const std::string& cell = row.cells[column];
      const auto numbers = [&] { return count_loose_numbers({.cells = {cell}}); };
      if (cell.find('\n') != std::string::npos && numbers() >= kFewestSizes) {
        refuse_line(row.line, "a quoted cell runs over the next layer; close the quote");
      }
      const bool is_divided = cell.find_first_of(";|\t") != std::string::npos;
      if (column >= columns_->past_end && is_divided && numbers() > 1) {
        refuse_line(row.line,
                    in_quotes(cell) +
                        " may be sizes with another separator; quote "
                        "the names, or state the separator in a first line such as sep=;");
      }
    }
  }

  /// An unquoted 12,544 moves the later sizes right, and the last into the spare column. A number
  /// belongs there if it is about the layer's MACs or FLOPs, or in a full column of other figures.
  void watch_for_thousands(const CsvRow& row, uint64_t macs) {
    const std::optional<int64_t> spare = parse_whole_number(row.cell(columns_->spare));
    seen_.spare_has_gaps |= !looks_like_number(row.cell(columns_->spare));
    const bool is_count =
        spare && std::cmp_greater(*spare, macs / 2) && std::cmp_less_equal(*spare / 3, macs);
    for (const auto& [field, column] : columns_->index) {
      if (!spare || is_count || row.separator != ',' || field == Field::name) continue;
      const std::string both = fmt::format("{},{}", row.cell(column), row.cell(column + 1));
      if (!seen_.split && is_grouped(both, ',')) seen_.split = {row.line, both};
    }
    if (!seen_.split || !(seen_.spare_has_gaps || columns_->spare_is_strict)) return;
    refuse_line(
        seen_.split->first,
        fmt::format("{} may be one number, with the last size pushed into the column {}; write it "
                    "without the comma or, if it is two, empty that column",
                    in_quotes(seen_.split->second), in_quotes(header_.cell(columns_->spare))));
  }

  /// A spreadsheet's row of sums may have any name, or none. One with a digit is a layer's.
  void watch_for_sums(const CsvRow& row, std::string_view name) {
    bool sums_up = ++seen_.count > 2 && name.find_first_of("0123456789") == std::string::npos;
    for (const Field field : columns_->sizes()) {
      const uint64_t size = size_in(row, field);
      sums_up &= size == seen_.sums[field];
      seen_.sums[field] += size;
    }
    if (!sums_up) return;
    refuse_line(row.line,
                "these sizes are the sums of the rows above; remove the row or, if it is a layer, "
                "give it a name with a digit");
  }

  uint64_t size_in(const CsvRow& row, Field field, int64_t least = 1) const {
    const std::string_view cell = columns_->cell(row, field);
    if (cell.empty()) {
      refuse_line(row.line, fmt::format("{} is missing from column {}", label_of(field),
                                        columns_->index.at(field) + 1));
    }
    const std::optional<int64_t> size =
        parse_whole_number(in_context(line_label(row.line), [&] { return plain_number(cell); }));
    if (!size || *size < least || std::cmp_greater(*size, kMaxDimension)) {
      refuse_line(row.line, fmt::format("{} must be a whole number from {} to {}, not {}",
                                        label_of(field), least, kMaxDimension, in_quotes(cell)));
    }
    return *size;
  }

  /// `usual` where the column is absent or the cell is blank.
  uint64_t size_or(uint64_t usual, const CsvRow& row, Field field) const {
    return columns_->cell(row, field).empty() ? usual : size_in(row, field, usual == 0 ? 0 : 1);
  }

  Shape gemm_in(const CsvRow& row) const {
    return GemmShape{size_in(row, Field::m), size_in(row, Field::n), size_in(row, Field::k)};
  }

  /// SCALE-Sim rounds the output size up, as if zeros lay after the input. A table that states its
  /// padding has no other zeros, and so rounds down, as frameworks do.
  void pad(ConvAxis& axis, const CsvRow& row, const AxisFields& fields) const {
    const std::string word = lower_case(columns_->cell(row, fields.pad_before));
    if (std::ranges::none_of(columns_->index, [](auto entry) {
          return entry.first >= Field::pad_top && entry.first <= Field::pad_right;
        })) {
      const uint64_t travel = axis.input - std::min(axis.reach(), axis.input);
      axis.pad_after = round_up(travel, axis.stride) - travel;
    } else if (word == "same") {
      axis.pad_same();
    } else if (word != "valid") {
      axis.pad_before = size_or(0, row, fields.pad_before);
      axis.pad_after = size_or(0, row, fields.pad_after);
    }
  }

  ConvAxis axis_in(const CsvRow& row, const AxisFields& fields) const {
    ConvAxis axis{.input = size_in(row, fields.input),
                  .filter = size_in(row, fields.filter),
                  .stride = size_or(size_in(row, Field::stride), row, fields.stride),
                  .dilation = size_or(1, row, fields.dilation)};
    pad(axis, row, fields);
    const uint64_t stated = size_or(axis.output(), row, fields.output);
    if (stated == axis.output()) return axis;
    refuse_line(row.line,
                fmt::format("the {} is {}, but the other sizes give {}; state the padding in a "
                            "column 'Padding'",
                            label_of(fields.output), stated, axis.output()));
  }

  Shape conv_in(const CsvRow& row, std::string_view name) {
    ConvShape conv{.height = axis_in(row, kHeight),
                   .width = axis_in(row, kWidth),
                   .channels = size_in(row, Field::channels),
                   .filters = size_in(row, Field::filters)};
    const bool has_groups = !columns_->cell(row, Field::groups).empty();
    conv.groups = size_or(is_depthwise(name) ? conv.channels : 1, row, Field::groups);
    if (is_depthwise(name)) {
      if (conv.groups != conv.channels) {
        refuse_line(row.line, "DP marks a depthwise layer, but the groups are not the channels");
      }
      if (!has_groups || conv.filters < conv.groups) conv.filters *= conv.groups;
    } else if (!has_groups && ends_word_in_dp(name)) {
      refuse_line(row.line, in_quotes(name) + " may or may not be depthwise; write _DP if it is, " +
                                "and no DP if it is not");
    } else if (!has_groups && name.find("DP") != std::string_view::npos) {
      note(row, "DP is not a word of its own in the name, so the layer is not depthwise");
    }
    return conv;
  }

  void check_other_cells(const CsvRow& row) {
    for (const size_t column : columns_->unknown) {
      if (row.cell(column).empty() || is_plain_kind(row.cell(column))) continue;
      refuse_line(header_.line,
                  fmt::format("the column {} is not understood, and its {} on line {} may change "
                              "the work; if it does not, start its title with 'Note'. Besides the "
                              "sizes, a table may have Batch, Repeats and Sparsity{}",
                              in_quotes(header_.cell(column)), in_quotes(row.cell(column)),
                              row.line, columns_->is_conv ? ", Groups, Padding and Dilation" : ""));
    }
    const std::string_view extra = row.cell(columns_->past_end);
    if (looks_like_number(extra)) {
      refuse_line(row.line,
                  fmt::format("{} in column {} is a number too many; if it is the batch, "
                              "give that column the title 'Batch Size'{}",
                              in_quotes(extra), columns_->past_end + 1,
                              columns_->is_conv ? "; else 'Padding', 'Groups' or the like" : ""));
    }
  }

  bool has_two_of_four(const CsvRow& row) {
    const std::string_view extra = row.cell(columns_->past_end);
    std::string_view ratio = columns_->cell(row, Field::sparsity);
    if (ratio.empty() && is_ratio(extra)) ratio = extra;
    if (ratio.empty()) return false;
    if (!is_ratio(ratio)) refuse_line(row.line, "sparsity must be N:M, not " + in_quotes(ratio));
    const size_t colon = ratio.find(':');
    const std::optional<double> kept = parse_number(ratio.substr(0, colon));
    const std::optional<double> span = parse_number(ratio.substr(colon + 1));
    if (kept == 2 && span == 4) return true;
    if (kept != span) {
      note(
          row,
          "sparsity is not modelled but for 2:4, so without --sparse the layer is simulated dense");
    }
    return false;
  }

  static bool is_ratio(std::string_view cell) {
    const size_t colon = cell.find(':');
    return colon != std::string_view::npos && parse_number(cell.substr(0, colon));
  }

  std::optional<uint64_t> batch_;
  CsvRow header_;
  std::optional<TopologyColumns> columns_;  ///< Settled at the first layer under each header.
  RowsSeen seen_;
  std::map<std::string, std::vector<size_t>> notes_;  ///< The lines that each warning is about.
  std::vector<ListedLayer> layers_;
};

}  // namespace

Workload read_topology_csv(std::string_view text, std::optional<uint64_t> batch) {
  return TopologyReader(batch).read(parse_csv(text));
}

}  // namespace systole
