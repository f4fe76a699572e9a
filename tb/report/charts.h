#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tb/report/svg.h"

// Charts as inline SVG. All words are plain text, which is escaped here.
namespace systole {

/// Okabe and Ito's colours, which stay apart for colour-blind readers, and two greys.
namespace colour {
inline constexpr std::string_view kBlue = "#0072b2", kSky = "#56b4e9", kOrange = "#e69f00",
                                  kRed = "#d55e00", kGreen = "#009e73", kYellow = "#f0e442",
                                  kPink = "#cc79a7", kGrey = "#a3adb8", kInk = "#1b2733",
                                  kNavy = "#003f6b";
}  // namespace colour

/// From pale at 0 to dark at 1.
std::string shade(double share);

struct Key {
  std::string_view symbol, colour;
  std::string text;
};

std::string legend(const std::vector<Key>& keys);
/// What the ends of shade() stand for.
std::string shade_legend(std::string_view title, std::string_view pale, std::string_view dark);

/// A logarithmic axis.
struct LogAxis {
  std::string title;
  double low, high;

  /// One that holds these positive values, with a margin. There must be one.
  static LogAxis around(std::string title, std::span<const double> values);
  /// 0 at `low` and 1 at `high`.
  double share(double value) const;
  std::vector<double> ticks() const;
};

enum class Stroke : uint8_t { bold, thin, dashed };

struct Mark {
  std::string colour;
  double radius;
  std::string tip;
  bool is_diamond = false;
  bool is_outlined = false;
};

/// A log-log chart. Points are in the units of its axes, and later things cover earlier ones.
class Plot {
 public:
  Plot(LogAxis x, LogAxis y, double width, double height);

  const LogAxis& x() const { return x_; }
  const LogAxis& y() const { return y_; }
  /// Where a point lies, in pixels.
  Point place(Point point) const;
  void line(const std::vector<Point>& points, std::string_view colour, Stroke stroke);
  void mark(Point point, const Mark& mark);
  /// `offset` is in pixels, rightwards and down.
  void label(Point point, Point offset, Anchor anchor, std::string_view text);
  std::string svg(std::string_view description) const;

 private:
  LogAxis x_, y_;
  double width_, height_;
  std::string body_;
};

struct HeatMap {
  struct Side {
    std::string title;
    std::vector<std::string> labels;
  };
  struct Square {
    size_t row, col;
    double share;      ///< For shade().
    std::string text;  ///< Shown where it fits.
    std::string tip;
    bool is_outlined = false;
  };

  Side rows, cols;
  std::vector<Square> squares;  ///< Places that have none stay empty.

  std::string svg(std::string_view description, double width, double height) const;
};

/// A stretch of time, and how it divides.
struct Stack {
  std::string label, tip;
  std::vector<double> parts;  ///< One for each colour.
};

/// Stacks from left to right, each as wide as the sum of its parts and all as high.
std::string stacked_timeline(std::string_view description, const std::vector<Stack>& stacks,
                             std::span<const std::string_view> colours);

struct Bar {
  std::string label;
  double value;
  std::string text;
};

std::string bars(const std::vector<Bar>& items);

}  // namespace systole
