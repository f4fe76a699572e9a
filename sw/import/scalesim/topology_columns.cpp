#include "sw/import/scalesim/topology_columns.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "sw/io/input_file.h"

namespace systole {
namespace {

constexpr std::array kGemmSizes{Field::m, Field::n, Field::k};
constexpr std::array kConvSizes{Field::height,       Field::width,    Field::filter_height,
                                Field::filter_width, Field::channels, Field::filters,
                                Field::stride};

constexpr std::array kExtras{Field::batch, Field::repeats, Field::sparsity};
constexpr std::array kConvExtras{
    Field::stride_width,  Field::groups,      Field::pad_top,         Field::pad_bottom,
    Field::pad_left,      Field::pad_right,   Field::dilation_height, Field::dilation_width,
    Field::output_height, Field::output_width};

/// In the order of the enumerators: the label, then the titles as an extended shell pattern over
/// their letters and digits. A title such as "Padding" gives several fields.
constexpr auto kFieldNames = std::to_array<std::pair<std::string_view, const char*>>({
    {"name", "@(name|layer|layername)"},
    {"M", "m"},
    {"N", "n"},
    {"K", "k"},
    {"height", "?(ifmap|input|in|i)h?(eight)"},
    {"width", "?(ifmap|input|in|i)w?(idth)"},
    {"filter height", "@(@(filter|kernel|f|k)h?(eight)|kernel?(size)|filtersize|r)"},
    {"filter width", "@(@(filter|kernel|f|k)w?(idth)|kernel?(size)|filtersize)"},
    {"channels", "@(?(num|in|input)channel?(s)|c|cin)"},
    {"filters", "@(filters|numfilter?(s)|out?(put)channel?(s)|cout)"},
    {"stride", "stride?(s)?(h|height|y)"},
    {"batch", "batch?(es|size)"},
    {"repeats", "@(?(num)@(repeat|repetition)?(s)|count)"},
    {"sparsity", "sparsity?(ratio)"},
    {"stride width", "stride?(s)@(w|width|x)"},
    {"groups", "?(n|num)group?(s|count)"},
    {"padding", "pad?(ding)?(s)?(size|h|height|y|top)"},
    {"padding", "pad?(ding)?(s)?(size|h|height|y|bottom)"},
    {"padding", "pad?(ding)?(s)?(size|w|width|x|left)"},
    {"padding", "pad?(ding)?(s)?(size|w|width|x|right)"},
    {"dilation", "dilation?(s|rate|factor)?(h|height|y)"},
    {"dilation", "dilation?(s|rate|factor)?(w|width|x)"},
    {"output height", "@(ofmap|output|out|o)h?(eight)"},
    {"output width", "@(ofmap|output|out|o)w?(idth)"},
    {"note",
     "@(note*|comment*|remark*|description|unnamed*|?(layer)@(id|index|idx|no)|e[hw2]|"
     "?(total|num)?([kmg])@(macs|flops|ops|params|parameters|cycles))"},
});

constexpr size_t kLongestTitle = 64;

using Titles = std::multimap<Field, size_t>;

bool add_fields(Titles& titles, std::string_view title, size_t column) {
  std::string word = plain_spelling(title.substr(0, kLongestTitle));
  std::erase_if(word, [](unsigned char code) { return std::isspace(code); });
  const size_t before = titles.size();
  for (size_t field = 0; field < kFieldNames.size() && !word.empty(); ++field) {
    if (fnmatch(kFieldNames[field].second, word.c_str(), FNM_EXTMATCH) != 0) continue;
    titles.emplace(static_cast<Field>(field), column);
  }
  return titles.size() > before;
}

/// Case and punctuation do not count, nor does a remark in brackets that names no axis.
Titles titles_in(const CsvRow& header) {
  Titles titles;
  for (size_t column = 0; column < header.cells.size(); ++column) {
    const std::string_view title = header.cells[column];
    const std::string_view bare = title.substr(0, title.find_first_of("(["));
    if (!add_fields(titles, title, column) && bare != title) add_fields(titles, bare, column);
  }
  return titles;
}

size_t count_named_once(const Titles& titles, std::span<const Field> fields) {
  return std::ranges::count_if(fields, [&](Field field) { return titles.count(field) == 1; });
}

bool names_all(const Titles& titles, std::span<const Field> fields) {
  return count_named_once(titles, fields) == fields.size();
}

bool holds_convolutions(const Titles& titles, const CsvRow& first_layer) {
  if (names_all(titles, kConvSizes)) return true;
  if (names_all(titles, kGemmSizes)) return false;
  return count_named_once(titles, kConvSizes) >= 2 ||
         first_layer.count_numbers() > kGemmSizes.size() + 2;  // A name and a batch may be numbers.
}

void place_by_title(TopologyColumns& columns, const Titles& titles) {
  size_t leftmost = kHuge;
  for (const Field field : columns.sizes()) {
    columns.index[field] = titles.find(field)->second;
    leftmost = std::min(leftmost, columns.index[field]);
  }
  if (titles.contains(Field::name)) {
    columns.index[Field::name] = titles.lower_bound(Field::name)->second;
  } else if (leftmost > 0) {
    columns.index[Field::name] = 0;
  }
}

void place_by_position(TopologyColumns& columns, const Titles& titles, const CsvRow& header) {
  size_t column = 0;
  columns.index[Field::name] = column;
  for (const Field field : columns.sizes()) {
    columns.index[field] = ++column;
    if (titles.count(field) != 1 || titles.find(field)->second == column) continue;
    std::string expected = "name";
    for (const Field size : columns.sizes()) expected.append(", ").append(label_of(size));
    refuse_line(header.line,
                fmt::format("{} is out of its usual place, and the header does not "
                            "name every size once; use the titles {}",
                            in_quotes(header.cell(titles.find(field)->second)), expected));
  }
}

bool is_taken(const TopologyColumns& columns, size_t column) {
  return std::ranges::any_of(columns.index, [&](auto entry) { return entry.second == column; });
}

void place_extras(TopologyColumns& columns, const Titles& titles, const CsvRow& header) {
  const TopologyColumns basic = columns;
  std::vector<Field> extras(kExtras.begin(), kExtras.end());
  if (columns.is_conv) extras.insert(extras.end(), kConvExtras.begin(), kConvExtras.end());
  for (const Field field : extras) {
    if (!titles.contains(field)) continue;
    const size_t column = titles.find(field)->second;
    if (titles.count(field) > 1 || is_taken(basic, column)) {
      refuse_line(header.line, fmt::format("{} must be one column, after the name and the sizes",
                                           in_quotes(header.cell(column))));
    }
    columns.index[field] = column;
  }
}

bool is_note(const Titles& titles, size_t column) {
  return std::ranges::any_of(titles, [&](auto title) {
    return title.second == column && (title.first == Field::note || title.first == Field::name);
  });
}

}  // namespace

std::string_view label_of(Field field) { return kFieldNames.at(static_cast<size_t>(field)).first; }

std::span<const Field> TopologyColumns::sizes() const {
  if (is_conv) return kConvSizes;
  return kGemmSizes;
}

std::string_view TopologyColumns::cell(const CsvRow& row, Field field) const {
  const auto found = index.find(field);
  return found == index.end() ? "" : row.cell(found->second);
}

bool is_header(const CsvRow& row) {
  if (row.cells.size() < 2 || row.count_numbers() > 0) return false;
  const Titles titles = titles_in(row);
  if (row.is_comment) {
    return row.cells.size() > kGemmSizes.size() &&
           (names_all(titles, kGemmSizes) || names_all(titles, kConvSizes));
  }
  return count_named_once(titles, kGemmSizes) + count_named_once(titles, kConvSizes) >= 2;
}

bool has_title(const CsvRow& row, Field field) { return titles_in(row).contains(field); }

TopologyColumns find_columns(const CsvRow& header, const CsvRow& first_layer) {
  const Titles titles = titles_in(header);
  TopologyColumns columns{.is_conv = holds_convolutions(titles, first_layer)};
  const bool by_title = names_all(titles, columns.sizes());
  if (by_title) {
    place_by_title(columns, titles);
  } else {
    place_by_position(columns, titles, header);
  }
  place_extras(columns, titles, header);

  size_t next = 0;
  for (const auto& [field, column] : columns.index) next = std::max(next, column + 1);
  columns.spare = next;
  columns.spare_is_strict =
      fnmatch("@(note*|comment*|remark*|description|?(total|num)@(macs|flops|ops))",
              plain_spelling(header.cell(next).substr(0, kLongestTitle)).c_str(),
              FNM_EXTMATCH) == 0;
  // A GEMM that is only a guess may be a convolution cut short, whatever the next title says.
  const bool guessed_gemm = !by_title && !columns.is_conv;
  while (!guessed_gemm && !header.cell(next).empty()) ++next;
  columns.past_end = next;
  for (size_t column = 0; column < header.cells.size(); ++column) {
    if (plain_spelling(header.cells[column]).empty() || is_taken(columns, column)) continue;
    if (!is_note(titles, column)) columns.unknown.push_back(column);
  }
  return columns;
}

}  // namespace systole
