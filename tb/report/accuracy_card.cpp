#include "tb/report/accuracy_card.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "sc_models/base/text.h"
#include "tb/report/accuracy_report.h"
#include "tb/report/charts.h"

namespace systole {
namespace {

constexpr Point kChartSize{1150, 330};
/// The corners of the part that has the columns.
constexpr Point kTopLeft{112, 22}, kBottomRight{1146, 302};
constexpr size_t kMostColumns = 1000;
constexpr size_t kMostLayersNamed = 8;
/// Errors beyond these are drawn at the edges. Neither tells more than that.
constexpr double kBestDrawnDb = 100, kWorstDrawnDb = -20;
constexpr double kTickDb = 10;

const LayerError& errors_of(const LayerGroup& group) { return group.error.value(); }

/// Where neighbours share a column, the one that adds most error has it.
std::vector<LayerGroup> thinned(std::span<const LayerGroup> groups) {
  const size_t each = (groups.size() + kMostColumns - 1) / kMostColumns;
  std::vector<LayerGroup> kept;
  for (size_t first = 0; first < groups.size(); first += each) {
    const auto some = groups.subspan(first, std::min(each, groups.size() - first));
    kept.push_back(*std::ranges::max_element(some, {}, own_error_of));
  }
  return kept;
}

/// A column for each layer. The error grows upwards, and so the SQNR downwards.
class ErrorChart {
 public:
  ErrorChart(const RunResult& result, std::vector<LayerGroup> groups)
      : result_(result), groups_(std::move(groups)) {
    double least = kBestDrawnDb;
    double most = kWorstDrawnDb;
    for (const LayerGroup& group : groups_) {
      for (const Deviation& error : {errors_of(group).built_up, errors_of(group).own}) {
        if (error.values == 0 || error.sqnr_db() > kBestDrawnDb) continue;
        least = std::min(least, std::max(error.sqnr_db(), kWorstDrawnDb));
        most = std::max(most, error.sqnr_db());
      }
    }
    top_db_ = kTickDb * std::floor(least / kTickDb);
    bottom_db_ = kTickDb * (std::ceil(std::max(most, least) / kTickDb + 0.2));
  }

  std::string svg() const {
    return picture("Error by layer", kChartSize, axes() + bars() + built_up_line() + names());
  }

 private:
  double column_width() const { return ratio(kBottomRight.x - kTopLeft.x, groups_.size()); }
  double middle_of(size_t column) const {
    return kTopLeft.x + (real(column) + 0.5) * column_width();
  }
  double height_of(double db) const {
    const double share = std::clamp((db - top_db_) / (bottom_db_ - top_db_), 0.0, 1.0);
    return std::lerp(kTopLeft.y, kBottomRight.y, share);
  }
  double top_of_bar(const LayerGroup& group) const {
    return own_error_of(group) > 0 ? height_of(errors_of(group).own.sqnr_db()) : kBottomRight.y;
  }

  std::string axes() const {
    std::string shapes;
    for (int tick = 0; top_db_ + tick * kTickDb <= bottom_db_; ++tick) {
      const double db = top_db_ + tick * kTickDb;
      const double y = height_of(db);
      shapes += grid_line({kTopLeft.x, y}, {kBottomRight.x, y}) +
                text_at({kTopLeft.x - 6, y}, Anchor::end, fmt::format("{:.0f} dB", db)) +
                text_at({kTopLeft.x - 54, y}, Anchor::end, figure(std::pow(10, 2 - db / 20)) + "%");
    }
    const auto name_at = [&](double x, Anchor anchor, const LayerGroup& group) {
      return text_at({x, kBottomRight.y + 14}, anchor, shortened(label_of(group, result_), 40));
    };
    return shapes + name_at(kTopLeft.x, Anchor::start, groups_.front()) +
           name_at(kBottomRight.x, Anchor::end, groups_.back());
  }

  std::string bars() const {
    constexpr double kWidestBar = 60;
    const double width =
        std::min(column_width() > 4 ? 0.8 * column_width() : column_width(), kWidestBar);
    std::string shapes;
    for (size_t column = 0; column < groups_.size(); ++column) {
      const LayerGroup& group = groups_[column];
      const auto& [built_up, own] = errors_of(group);
      const double top = std::min(top_of_bar(group), kBottomRight.y - 1);
      const bool multiplies = is_product(result_.layers[group.index].layer.shape);
      shapes += with_tip(box({middle_of(column) - width / 2, top}, {width, kBottomRight.y - top},
                             multiplies ? colour::kOrange : colour::kGrey),
                         fmt::format("{}\nits own: {}\nbuilt up: {}, an error of {}",
                                     printable(label_of(group, result_)), decibels(own),
                                     decibels(built_up), error_share(built_up)));
    }
    return shapes;
  }

  std::string built_up_line() const {
    std::string points;
    for (size_t column = 0; column < groups_.size(); ++column) {
      points += fmt::format("{:.1f},{:.1f} ", middle_of(column),
                            height_of(errors_of(groups_[column]).built_up.sqnr_db()));
    }
    return fmt::format(
        R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="{}" pointer-events="none"/>)",
        points, colour::kBlue, column_width() > 4 ? 2.4 : 1.2);
  }

  /// Over the tallest bars. Where two would touch, the taller keeps its name.
  std::string names() const {
    struct Name {
      Point middle;
      double width;
    };
    std::vector<Name> drawn;
    std::string shapes;
    for (const LayerGroup& group : noisiest(groups_, kMostLayersNamed)) {
      const std::string text = shortened(label_of(group, result_), 32);
      const double width = letters_width(text.size());
      const auto column = std::ranges::find(groups_, group.index, &LayerGroup::index);
      const Name name{{std::clamp(middle_of(column - groups_.begin()), kTopLeft.x + width / 2,
                                  kBottomRight.x - width / 2),
                       top_of_bar(group) - 9},
                      width};
      const auto touches = [&](const Name& other) {
        return std::abs(name.middle.x - other.middle.x) < (name.width + other.width) / 2 &&
               std::abs(name.middle.y - other.middle.y) < kLineHeight;
      };
      if (std::ranges::any_of(drawn, touches)) continue;
      drawn.push_back(name);
      shapes += text_at(name.middle, Anchor::middle, text, "label");
    }
    return shapes;
  }

  const RunResult& result_;
  std::vector<LayerGroup> groups_;
  double top_db_, bottom_db_;
};

}  // namespace

std::vector<Headline> accuracy_headlines(const RunResult& result) {
  if (!result.accuracy) return {};
  const Accuracy& accuracy = *result.accuracy;
  std::vector<Headline> items{
      {"Error against FP64", error_share(accuracy.error),
       accuracy.error.values > 0 ? "SQNR: " + decibels(accuracy.error) : ""}};
  if (accuracy.agreement)
    items.push_back({"Agreement", percent(*accuracy.agreement), "with the integers of FP64"});
  if (const std::optional<Grades>& top1 = accuracy.top1)
    items.push_back(
        {"Top-1", fine_percent(top1->device), fine_percent(top1->reference) + " in FP64"});
  if (const std::optional<Grades>& perplexity = accuracy.perplexity) {
    items.push_back({"Perplexity", perplexity_text(perplexity->device),
                     perplexity_text(perplexity->reference) + " in FP64"});
  }
  return items;
}

std::string accuracy_card(const RunResult& result, std::vector<LayerGroup> groups) {
  std::erase_if(groups, [](const LayerGroup& group) { return !group.error; });
  if (groups.size() < 2) return "";
  return card("Where the error comes from",
              "The layers in order, against the FP64 interpreter. Those with the tallest bars are "
              "the first to keep wide, with --layer-dtype.",
              legend({{"■", colour::kOrange, "What a product or attention adds"},
                      {"■", colour::kGrey, "What a vector layer adds"},
                      {"━", colour::kBlue, "The error that has built up"}}) +
                  ErrorChart(result, thinned(groups)).svg());
}

}  // namespace systole
