#include "tb/report/charts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "tb/metrics/figures.h"
#include "tb/report/markup.h"

namespace systole {
namespace {

// In pixels.
constexpr double kLeft = 62, kRight = 14, kTop = 10, kBottom = 44;

std::string axis_titles(std::string_view across, std::string_view down, Point size) {
  return text_at({(kLeft + size.x - kRight) / 2, size.y - 9}, Anchor::middle, across, "title") +
         text_at({8, (kTop + size.y - kBottom) / 2}, Anchor::middle, down, "title", -90);
}

std::string tick_text(double value) {
  if (value >= 1e6) return fmt::format("{:g}M", value / 1e6);
  return value >= 1e4 ? fmt::format("{:g}k", value / 1e3) : fmt::format("{:g}", value);
}

/// Every how many labels one is shown, so that they do not touch.
size_t label_stride(double pixels_needed, double pixels_each) {
  return std::bit_ceil(static_cast<size_t>(std::ceil(pixels_needed / pixels_each)));
}

double sum(const Stack& stack) {
  return std::accumulate(stack.parts.begin(), stack.parts.end(), 0.0);
}

/// A name under a column.
struct Tag {
  std::string text;
  double middle, column_width;

  bool lies_flat() const { return letters_width(text.size()) < column_width; }
  double width() const { return lies_flat() ? letters_width(text.size()) : kLineHeight; }
};

/// Where two would touch, the wider column keeps its name.
std::vector<Tag> without_overlaps(std::vector<Tag> tags) {
  std::ranges::stable_sort(tags, std::greater(), &Tag::column_width);
  std::vector<Tag> kept;
  for (const Tag& tag : tags) {
    const auto touches = [&](const Tag& other) {
      return std::abs(tag.middle - other.middle) < (tag.width() + other.width()) / 2;
    };
    if (std::ranges::none_of(kept, touches)) kept.push_back(tag);
  }
  return kept;
}

}  // namespace

std::string shade(double share) {
  using Rgb = std::array<double, 3>;
  constexpr std::array kStops{Rgb{244, 226, 140}, Rgb{160, 214, 184}, Rgb{62, 166, 196},
                              Rgb{20, 98, 168}, Rgb{16, 38, 96}};
  const double at = std::clamp(share, 0.0, 1.0) * (kStops.size() - 1);
  const size_t stop = std::min(static_cast<size_t>(at), kStops.size() - 2);
  const auto mixed = [&](size_t i) {
    return std::lround(
        std::lerp(kStops.at(stop)[i], kStops.at(stop + 1)[i], at - static_cast<double>(stop)));
  };
  return fmt::format("#{:02x}{:02x}{:02x}", mixed(0), mixed(1), mixed(2));
}

std::string legend(const std::vector<Key>& keys) {
  std::string html;
  for (const Key& key : keys) {
    html += fmt::format(R"(<span><i style="color:{}">{}</i>{}</span>)", key.colour, key.symbol,
                        escaped(key.text));
  }
  return fmt::format("<div class=legend>{}</div>\n", html);
}

std::string shade_legend(std::string_view title, std::string_view pale, std::string_view dark) {
  return fmt::format(
      "<div class=legend><span>{}</span><span>{}<i class=ramp style=\"background:"
      "linear-gradient(90deg,{},{},{},{},{})\"></i>{}</span></div>\n",
      escaped(title), escaped(pale), shade(0), shade(0.25), shade(0.5), shade(0.75), shade(1),
      escaped(dark));
}

LogAxis LogAxis::around(std::string title, std::span<const double> values) {
  const auto [low, high] = std::ranges::minmax(values);
  const double margin = std::max(std::pow(high / low, 0.07), 1.03);
  return {std::move(title), low / margin, high * margin};
}

double LogAxis::share(double value) const { return std::log(value / low) / std::log(high / low); }

std::vector<double> LogAxis::ticks() const {
  std::vector<double> values;
  const auto add = [&](double value) {
    if (value >= low && value <= high) values.push_back(value);
  };
  const double decades = std::log10(high / low);
  if (decades < 0.75) {  // Too narrow for round powers: even steps.
    const double rough = (high - low) / 8;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    double step = 10 * power;
    for (const double times : {5, 2, 1}) step = times * power >= rough ? times * power : step;
    for (int i = 0; i < 10; ++i) add((std::floor(low / step) + i) * step);
    return values;
  }
  const auto stride = static_cast<int>(std::ceil(decades / 9));
  for (auto power = static_cast<int>(std::floor(std::log10(low))); std::pow(10, power) <= high;
       power += stride) {
    add(std::pow(10, power));
    if (decades > 3) continue;
    add(2 * std::pow(10, power));
    add(5 * std::pow(10, power));
  }
  return values;
}

Plot::Plot(LogAxis x, LogAxis y, double width, double height)
    : x_(std::move(x)), y_(std::move(y)), width_(width), height_(height) {
  for (const double tick : x_.ticks()) {
    const Point foot = place({tick, y_.low});
    body_ += grid_line(foot, {foot.x, kTop}) +
             text_at({foot.x, foot.y + 13}, Anchor::middle, tick_text(tick));
  }
  for (const double tick : y_.ticks()) {
    const Point start = place({x_.low, tick});
    body_ += grid_line(start, {width_ - kRight, start.y}) +
             text_at({start.x - 6, start.y}, Anchor::end, tick_text(tick));
  }
  line({{x_.low, y_.high}, {x_.low, y_.low}, {x_.high, y_.low}}, colour::kGrey, Stroke::thin);
  body_ += axis_titles(x_.title, y_.title, {width_, height_});
}

Point Plot::place(Point point) const {
  return {std::lerp(kLeft, width_ - kRight, x_.share(point.x)),
          std::lerp(height_ - kBottom, kTop, y_.share(point.y))};
}

void Plot::line(const std::vector<Point>& points, std::string_view colour, Stroke stroke) {
  std::string path;
  for (const Point point : points) {
    const Point at = place(point);
    path += fmt::format("{:.1f},{:.1f} ", at.x, at.y);
  }
  body_ +=
      fmt::format("<polyline points=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"{}\"{}/>\n",
                  path, colour, stroke == Stroke::bold ? 2.4 : 1.2,
                  stroke == Stroke::dashed ? R"( stroke-dasharray="4 4")" : "");
}

void Plot::mark(Point point, const Mark& mark) {
  const Point at = place(point);
  const std::string outline =
      mark.is_diamond
          ? fmt::format(R"(path d="M{0:.1f} {1:.1f}m0 -{2}l{2} {2}l-{2} {2}l-{2} -{2}z")", at.x,
                        at.y, mark.radius)
          : fmt::format(R"(circle cx="{:.1f}" cy="{:.1f}" r="{:.1f}")", at.x, at.y, mark.radius);
  body_ += with_tip(
      fmt::format(R"(<{} fill="{}" {}/>)", outline, mark.colour,
                  mark.is_outlined ? R"(stroke="#1b2733" stroke-width="1.4")"
                                   : R"(fill-opacity=".75" stroke="#586675" stroke-width=".5")"),
      mark.tip);
}

void Plot::label(Point point, Point offset, Anchor anchor, std::string_view text) {
  const Point at = place(point);
  body_ += text_at({at.x + offset.x, at.y + offset.y}, anchor, text, "label");
}

std::string Plot::svg(std::string_view description) const {
  return picture(description, {width_, height_}, body_);
}

std::string HeatMap::svg(std::string_view description, double width, double height) const {
  const Point size{ratio(width - kLeft - kRight, cols.labels.size()),
                   ratio(height - kTop - kBottom, rows.labels.size())};
  const auto corner = [&](size_t row, size_t col) {
    return Point{kLeft + static_cast<double>(col) * size.x,
                 kTop + static_cast<double>(row) * size.y};
  };
  const double gap = std::min(size.x, size.y) > 4 ? 0.8 : 0;
  std::string body =
      box(corner(0, 0), {width - kLeft - kRight - gap, height - kTop - kBottom - gap}, "#f4f6f8");
  std::string outlined;  // Last, so that no neighbour covers the outline.
  for (const Square& square : squares) {
    const Point at = corner(square.row, square.col);
    std::string& layer = square.is_outlined ? outlined : body;
    layer += with_tip(box(at, {size.x - gap, size.y - gap}, shade(square.share)), square.tip,
                      square.is_outlined);
    if (square.text.empty() || size.x < letters_width(6) || size.y < 1.5 * kLineHeight) continue;
    layer += text_at({at.x + size.x / 2, at.y + size.y / 2}, Anchor::middle, square.text,
                     square.share > 0.55 ? "light" : "dark");
  }
  body += outlined;

  constexpr size_t kMostLetters = 7;
  size_t longest = 0;
  for (const std::string& label : cols.labels) longest = std::max(longest, label.size());
  const size_t col_stride =
      label_stride(letters_width(std::min(longest, kMostLetters) + 2), size.x);
  for (size_t col = 0; col < cols.labels.size(); col += col_stride) {
    body += text_at({corner(0, col).x + size.x / 2, height - kBottom + 13}, Anchor::middle,
                    shortened(cols.labels[col], kMostLetters));
  }
  const size_t row_stride = label_stride(1.5 * kLineHeight, size.y);
  for (size_t row = 0; row < rows.labels.size(); row += row_stride) {
    body += text_at({kLeft - 6, corner(row, 0).y + size.y / 2}, Anchor::end,
                    shortened(rows.labels[row], kMostLetters));
  }
  return picture(description, {width, height},
                 body + axis_titles(cols.title, rows.title, {width, height}));
}

std::string stacked_timeline(std::string_view description, const std::vector<Stack>& stacks,
                             std::span<const std::string_view> colours) {
  constexpr double kWidth = 1150;
  constexpr double kHeight = 190;
  constexpr double kMargin = 42;
  constexpr size_t kMostLetters = 24;
  double total = 0;
  for (const Stack& stack : stacks) total += sum(stack);

  std::string body;
  for (const int percent : {0, 25, 50, 75, 100}) {
    body += text_at({kMargin - 6, kTop + kHeight * (1 - percent / 100.0)}, Anchor::end,
                    fmt::format("{}%", percent));
  }
  double left = kMargin;
  std::vector<Tag> tags;
  for (const Stack& stack : stacks) {
    const double width = ratio(sum(stack), total) * (kWidth - kMargin);
    const double gap = width > 4 ? 0.8 : 0;
    std::string boxes;
    double top = kTop + kHeight;
    for (size_t i = 0; i < colours.size(); ++i) {
      const double height = ratio(stack.parts[i], sum(stack)) * kHeight;
      top -= height;
      if (height > 0.05) boxes += box({left, top}, {width - gap, height}, colours[i]);
    }
    body += with_tip(boxes, stack.tip);
    if (!stack.label.empty() && width > kLineHeight / 2)
      tags.push_back({shortened(stack.label, kMostLetters), left + width / 2, width});
    left += width;
  }
  double label_height = 2 * kLineHeight;
  for (const Tag& tag : without_overlaps(tags)) {
    if (tag.lies_flat()) {
      body += text_at({tag.middle, kTop + kHeight + 12}, Anchor::middle, tag.text);
    } else {
      body += text_at({tag.middle, kTop + kHeight + 6}, Anchor::end, tag.text, "", -90);
      label_height =
          std::max(label_height, letters_width(std::min(tag.text.size(), kMostLetters)) + 6);
    }
  }
  return picture(description, {kWidth, kTop + kHeight + label_height}, body);
}

std::string bars(const std::vector<Bar>& items) {
  double most = 0;
  for (const Bar& bar : items) most = std::max(most, bar.value);
  std::string html;
  for (const Bar& bar : items) {
    html += fmt::format("<span>{}</span><i style=\"width:{:.1f}%\"></i><span>{}</span>\n",
                        escaped(bar.label), 100 * ratio(bar.value, most), escaped(bar.text));
  }
  return fmt::format("<div class=bars>{}</div>\n", html);
}

}  // namespace systole
