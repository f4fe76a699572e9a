#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace systole {

inline constexpr size_t kMaxCsvColumns = 1024;
inline constexpr size_t kMaxCsvRows = 200'000;

struct CsvRow {
  size_t line = 1;
  /// Trimmed and unquoted. The last one is not empty.
  std::vector<std::string> cells;
  /// The line starts with '#', and `cells` is what follows.
  bool is_comment = false;
  char separator = ',';

  /// Empty past the end of the row.
  std::string_view cell(size_t column) const;
  size_t count_numbers() const;
};

/// Splits decoded text as a first line of `sep=;` says, or else at whichever of comma, semicolon,
/// tab and bar gives the most rows of numbers. Blank rows, blank columns on the left and whatever
/// follows the cell in which a '#' comment starts are left out.
/// Throws InputError if two separators fit equally, for a quote that is not closed, or past a
/// limit.
std::vector<CsvRow> parse_csv(std::string_view text);

/// Digits in groups of three, such as "1,024" or "12 544".
bool is_grouped(std::string_view cell, char mark);
/// As a spreadsheet may write one, in any locale.
bool looks_like_number(std::string_view cell);
/// Rewrites `8,0` and `1,024` as parse_number() reads them. Throws InputError for `1,000` and
/// `1.024`, where the mark may stand for thousands or for decimals.
std::string plain_number(std::string_view cell);

}  // namespace systole
