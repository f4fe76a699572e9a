#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The pieces of an HTML page. Whatever is called `html` is markup already; all else is plain text,
// which is escaped here.
namespace systole {

/// Safe between tags and in a quoted attribute, of HTML and XML. Control characters, those that
/// turn the direction of text or that XML forbids, and bytes that are not UTF-8 are spelt as \xNN.
std::string escaped(std::string_view text);
/// At most `most_letters`, with an ellipsis in place of the middle.
std::string shortened(std::string_view text, size_t most_letters = 80);

/// Three significant digits, or the whole number: "0.0123", "45.6", "7,890".
std::string figure(double value);
/// With the prefix that suits it, from pico up to none: "1.23 ms".
std::string with_unit(double value, std::string_view unit);

struct Cell {
  std::string text;
  std::optional<double> number;  ///< What it sorts by, if not its text.
};

struct Heading {
  std::string text;
  bool is_numeric = true;
};

/// Longer tables make a browser slow.
inline constexpr size_t kMostTableRows = 2000;

/// A click on a heading sorts it.
std::string sortable_table(const std::vector<Heading>& headings,
                           const std::vector<std::vector<Cell>>& rows);

struct Headline {
  std::string label, value, detail;
};

std::string headlines(const std::vector<Headline>& items);
/// The sentence to read if one reads nothing else.
std::string verdict_line(std::string_view text);
/// What a reader must know so as not to be misled.
std::string notes(const std::vector<std::string>& texts);
std::string card(std::string_view title, std::string_view caption, std::string_view html);
/// Side by side where there is room, with the first wider.
std::string beside(std::string_view first_html, std::string_view second_html);

/// A whole file, with its style and script, that may load nothing.
std::string document(std::string_view title, std::string_view subtitle, std::string_view html);

}  // namespace systole
