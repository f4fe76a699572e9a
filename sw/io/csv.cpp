#include "sw/io/csv.h"

#include <csv.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <limits>
#include <optional>
#include <utility>

#include "sw/io/input_file.h"

namespace systole {
namespace {

constexpr std::string_view kSeparators = ",;\t|";
constexpr std::string_view kDigits = "0123456789";
/// Enough to tell the separator by.
constexpr size_t kSampleBytes = 64 * kKiB;
/// With fewer, a line says nothing of the separator.
constexpr size_t kFewestColumns = 3;

/// Feeds libcsv a line at a time, so that rows have their lines, and comments open no quotes.
class RowScanner {
 public:
  RowScanner(std::string_view text, char separator) : rest_(text) {
    csv_init(&parser_, CSV_REPALL_NL);
    csv_set_delim(&parser_, separator);
  }
  RowScanner(const RowScanner&) = delete;
  RowScanner& operator=(const RowScanner&) = delete;
  ~RowScanner() { csv_free(&parser_); }

  bool done() const { return rest_.empty(); }
  /// The last row has a quote that was never closed.
  bool is_open() const { return !ended_; }

  CsvRow next_row() {
    row_ = {.line = line_ + 1, .separator = static_cast<char>(csv_get_delim(&parser_))};
    ended_ = in_comment_ = after_number_ = false;
    const size_t start = rest_.find_first_not_of(" \t");
    row_.is_comment = start != std::string_view::npos && rest_[start] == '#';
    if (row_.is_comment) rest_.remove_prefix(start + 1);
    csv_set_quote(&parser_, row_.is_comment ? '\0' : '"');
    do {
      const std::string_view line = rest_.substr(0, rest_.find('\n'));
      rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
      ++line_;
      for (const std::string_view part : {line, std::string_view("\n")}) {
        csv_parse(&parser_, part.data(), part.size(), on_cell, on_end, this);
      }
    } while (!ended_ && !done());
    csv_fini(&parser_, nullptr, nullptr, nullptr);
    while (!row_.cells.empty() && row_.cells.back().empty()) row_.cells.pop_back();
    return std::move(row_);
  }

 private:
  static void on_cell(void* text, size_t size, void* self) {
    static_cast<RowScanner*>(self)->add({static_cast<const char*>(text), size});
  }
  static void on_end(int /*letter*/, void* self) { static_cast<RowScanner*>(self)->ended_ = true; }

  /// A '#' among words is part of a name: "conv #1", "# filters". A comment that opens a cell stays
  /// as its text, since "#REF!" is not a cell left blank.
  void add(std::string_view cell) {
    if (in_comment_) return;
    const std::string_view before = cell.substr(0, cell.find('#'));
    if (after_number_ && before != cell &&
        std::ranges::none_of(before, [](unsigned char code) { return std::isalpha(code); })) {
      ended_ = in_comment_ = true;
      if (!before.empty()) cell = before;
    }
    after_number_ |= !row_.cells.empty() && looks_like_number(trimmed(cell));
    row_.cells.emplace_back(trimmed(cell));
  }

  csv_parser parser_{};
  std::string_view rest_;
  size_t line_ = 0;
  CsvRow row_;
  bool ended_ = true, in_comment_ = false, after_number_ = false;
};

/// Takes off a first line such as `sep=;`, by which Excel is told the separator, but not its end.
std::optional<char> take_stated_separator(std::string_view& text) {
  constexpr std::string_view kLead = "sep=";
  const std::string line = lower_case(text.substr(0, text.find('\n')));
  if (!line.starts_with(kLead) || line.size() != kLead.size() + 1) return std::nullopt;
  const char separator = text[kLead.size()];
  text.remove_prefix(line.size());
  return separator;
}

/// What one separator makes of the start of a text.
struct Reading {
  char separator;
  size_t rows_of_numbers = 0;
  size_t headings = 0;
  size_t first_line = 0;  ///< Of the rows of numbers.

  auto fit() const { return std::pair(rows_of_numbers, headings); }
};

/// A tab beside another separator only lines the columns up.
bool has_tabs_as_padding(const CsvRow& row) {
  return std::ranges::any_of(row.cells, [](std::string_view cell) {
    return cell.find_first_of(kSeparators) == 0 ||
           (!cell.empty() && kSeparators.find(cell.back()) != std::string_view::npos);
  });
}

Reading reading_of(std::string_view text, char separator) {
  Reading reading{separator};
  for (RowScanner scanner(text.substr(0, kSampleBytes), separator); !scanner.done();) {
    const CsvRow row = scanner.next_row();
    if (row.is_comment || (separator == '\t' && has_tabs_as_padding(row))) continue;
    const size_t numbers = row.count_numbers();
    if (numbers >= kFewestColumns && ++reading.rows_of_numbers == 1) reading.first_line = row.line;
    if (numbers == 0 && row.cells.size() >= kFewestColumns) ++reading.headings;
  }
  return reading;
}

/// Rows count, and not numbers: a name may hold more of those than its row, as in
/// `fc,4,5,6,7;1;2;3`. A text without either rows or headings is split at commas.
char separator_of(std::string_view text) {
  std::vector<Reading> readings;
  for (const char separator : kSeparators) readings.push_back(reading_of(text, separator));
  std::ranges::stable_sort(readings, std::greater(), &Reading::fit);
  const Reading& best = readings[0];
  const Reading& rival = readings[1];
  if (best.rows_of_numbers == 0 || best.fit() != rival.fit()) return best.separator;
  refuse_line(best.first_line,
              fmt::format("the separator may be {} or {}; add a header, or a first line such as "
                          "sep=;",
                          in_quotes({&best.separator, 1}), in_quotes({&rival.separator, 1})));
}

/// A row that another separator divides better was pasted in from elsewhere, or was typed into one
/// cell of a spreadsheet.
void split_again(CsvRow& row) {
  const std::string whole = row.cells.front();
  for (const char separator : kSeparators) {
    CsvRow again = RowScanner(whole, separator).next_row();
    if (again.cells.size() <= std::max<size_t>(row.cells.size(), 2)) continue;
    row.cells = std::move(again.cells);
    row.separator = separator;
    row.is_comment |= again.is_comment;
  }
}

void drop_blank_left_columns(std::vector<CsvRow>& rows) {
  auto margin = std::numeric_limits<ptrdiff_t>::max();
  for (const CsvRow& row : rows) {
    const auto filled = std::ranges::find_if_not(row.cells, &std::string::empty);
    if (!row.is_comment) margin = std::min(margin, filled - row.cells.begin());
  }
  for (CsvRow& row : rows) {
    if (!row.is_comment) row.cells.erase(row.cells.begin(), row.cells.begin() + margin);
  }
}

}  // namespace

std::string_view CsvRow::cell(size_t column) const {
  return column < cells.size() ? std::string_view(cells[column]) : "";
}

size_t CsvRow::count_numbers() const { return std::ranges::count_if(cells, looks_like_number); }

std::vector<CsvRow> parse_csv(std::string_view text) {
  std::vector<CsvRow> rows;
  const std::optional<char> stated = take_stated_separator(text);
  RowScanner scanner(text, stated ? *stated : separator_of(text));
  while (!scanner.done()) {
    CsvRow row = scanner.next_row();
    if (scanner.is_open()) refuse_line(row.line, "a quote is not closed at the end of its cell");
    if (row.cells.size() == 1) split_again(row);
    if (row.cells.empty()) continue;
    if (row.cells.size() > kMaxCsvColumns || rows.size() == kMaxCsvRows) {
      refuse_line(row.line,
                  fmt::format("the table is larger than the limit of {} rows by {} columns",
                              kMaxCsvRows, kMaxCsvColumns));
    }
    rows.push_back(std::move(row));
  }
  drop_blank_left_columns(rows);
  return rows;
}

bool is_grouped(std::string_view cell, char mark) {
  if (cell.size() < 5 || cell.size() % 4 == 0 || cell.front() == '0') return false;
  for (size_t i = 0; i < cell.size(); ++i) {
    const bool at_mark = (cell.size() - i) % 4 == 0;
    if (at_mark ? cell[i] != mark : kDigits.find(cell[i]) == std::string_view::npos) return false;
  }
  return true;
}

bool looks_like_number(std::string_view cell) {
  if (parse_number(cell)) return true;
  const size_t mark = cell.find_first_not_of(kDigits);
  if (mark == 0 || mark == std::string_view::npos) return false;
  const bool decimal_comma =
      cell[mark] == ',' && cell.find_first_not_of(kDigits, mark + 1) == std::string_view::npos;
  const bool thousands_mark = std::string_view(",. '").find(cell[mark]) != std::string_view::npos;
  return decimal_comma || (thousands_mark && is_grouped(cell, cell[mark]));
}

std::string plain_number(std::string_view cell) {
  std::string number(cell);
  for (const char mark : {',', '.', ' ', '\''}) {
    if (!is_grouped(cell, mark)) continue;
    std::erase(number, mark);
    const bool may_be_decimal = (mark == ',' || mark == '.') && number.size() + 1 == cell.size();
    if (may_be_decimal && (mark == '.' || cell.ends_with("000"))) {
      throw InputError(fmt::format("{} may or may not mean {}; write it without the '{}'",
                                   in_quotes(cell), number, mark));
    }
  }
  std::ranges::replace(number, ',', '.');
  return number;
}

}  // namespace systole
