#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// The shapes that charts are made of, in pixels. All words are plain text, which is escaped here.
namespace systole {

struct Point {
  double x, y;
};

enum class Anchor : uint8_t { start, middle, end };

inline constexpr double kLetterWidth = 6.8, kLineHeight = 13;

inline double letters_width(size_t letters) { return static_cast<double>(letters) * kLetterWidth; }

/// `style` is a class of the page's.
std::string text_at(Point at, Anchor anchor, std::string_view text, std::string_view style = "",
                    int degrees = 0);
std::string box(Point at, Point size, std::string_view fill);
std::string grid_line(Point from, Point to);
/// A tip may have several lines.
std::string with_tip(std::string_view shapes, std::string_view tip, bool is_outlined = false);
std::string picture(std::string_view description, Point size, std::string_view body);

}  // namespace systole
