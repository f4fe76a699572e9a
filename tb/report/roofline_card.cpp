#include "tb/report/roofline_card.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "sc_models/base/text.h"
#include "tb/report/markup.h"
#include "tb/report/page_parts.h"

namespace systole {
namespace {

std::string_view colour_of_bound(std::string_view bound) {
  if (bound == "compute") return colour::kBlue;
  if (bound == "memory") return colour::kOrange;
  return bound == "sram" ? colour::kGreen : colour::kPink;
}

/// Intensity and TOPS, and how they are drawn.
struct Dot {
  Point at;
  Mark mark;
};

/// The first is that of the bold roof.
constexpr std::array<std::string_view, 5> kLevelColours{colour::kInk, colour::kGreen, colour::kPink,
                                                        colour::kSky, colour::kRed};

std::vector<Dot> roofline_dots(const RunResult& result, const Figures& total,
                               const std::vector<LayerGroup>& groups,
                               const std::vector<Level>& levels) {
  std::vector<Dot> dots;
  for (const LayerGroup& group : groups) {
    const LayerProfile& layer = result.layers[group.index];
    const Counters& once = layer.counters;
    if (once.macs == 0) continue;
    const Figures figures = figures_of(layer, result);
    const Peaks own = peaks_of(result.device, arithmetic_of(layer.layer, result.arithmetic));
    const double intensity = intensity_of(once.macs, levels.front().bytes[group.index]);
    const double share = ratio(group.counters.cycles, total.counters.cycles);
    dots.push_back({{intensity, figures.tops},
                    {std::string(colour_of_bound(figures.bound)), 3 + 8 * std::sqrt(share),
                     fmt::format("{}\n{} TOPS at {} operations a byte\n{} of the time, bound by "
                                 "{}\nIts peak is {} TOPS in {}",
                                 printable(label_of(group, result)), figure(figures.tops),
                                 figure(intensity), percent(share), figures.bound,
                                 figure(own.roof_tops()), describe_roof(own))}});
  }
  for (size_t i = 0; i < levels.size(); ++i) {
    const std::vector<double>& bytes = levels[i].bytes;
    const double intensity =
        intensity_of(total.counters.macs, std::accumulate(bytes.begin(), bytes.end(), 0.0));
    dots.push_back({{intensity, total.tops},
                    {std::string(kLevelColours.at(i)), 6,
                     fmt::format("The whole run, against {}\n{} TOPS at {} operations a byte",
                                 levels[i].name, figure(total.tops), figure(intensity)),
                     true}});
  }
  return dots;
}

/// Axes that hold every ridge and every dot.
Plot roofline_plot(const std::vector<Ceiling>& ceilings, const std::vector<Level>& levels,
                   const std::vector<Dot>& dots) {
  std::vector<double> intensities;
  for (const Level& level : levels) {
    intensities.push_back(level.roofline.ridge() / 2);
    intensities.push_back(Roofline{ceilings.front().gops, level.roofline.gbps}.ridge() * 8);
  }
  std::vector<double> tops{ceilings.front().gops / 1e3 * 1.3, ceilings.back().gops / 1e3 / 8};
  for (const Dot& dot : dots) {
    if (std::isfinite(dot.at.x)) intensities.push_back(dot.at.x);
    tops.push_back(dot.at.y / 1.5);  // Clear of the labels on the axis.
  }
  return {LogAxis::around("Intensity, operations a byte", intensities),
          LogAxis::around("TOPS", tops), 660, 440};
}

/// The peak at which its line lies comes first.
std::string label_for(const Ceiling& ceiling, bool is_sparse) {
  const std::string dense = figure(ceiling.gops / 1e3);
  const std::string sparse = figure(ceiling.sparse_gops / 1e3);
  const std::string types = fmt::format("{}", fmt::join(ceiling.dtypes, ", "));
  if (is_sparse) return fmt::format("{}: {} TOPS sparse, {} dense", types, sparse, dense);
  if (dense == sparse) return fmt::format("{}: {} TOPS", types, dense);
  return fmt::format("{}: {} TOPS, {} sparse", types, dense, sparse);
}

std::string roofline_svg(const RunResult& result, const std::vector<Level>& levels,
                         const std::vector<Dot>& dots) {
  const bool is_sparse = peak_arithmetic(result).is_sparse;
  std::vector<Ceiling> ceilings = ceilings_of(result.device, result.arithmetic.unit);
  std::vector<std::string> labels;
  for (Ceiling& ceiling : ceilings) {
    labels.push_back(label_for(ceiling, is_sparse));
    if (is_sparse) ceiling.gops = ceiling.sparse_gops;
  }
  const Roofline& own = levels.front().roofline;
  Plot plot = roofline_plot(ceilings, levels, dots);
  const Point corner{plot.x().high, plot.y().low};

  double most_gbps = 0;
  for (const Level& level : levels) most_gbps = std::max(most_gbps, level.roofline.gbps);
  for (const Ceiling& ceiling : ceilings)
    draw_roof(plot, {ceiling.gops, most_gbps}, colour::kGrey, Stroke::thin);
  for (size_t i = levels.size(); i-- > 0;) {
    draw_roof(plot, {ceilings.front().gops, levels[i].roofline.gbps}, kLevelColours.at(i),
              Stroke::thin);
  }
  if (result.device.cores > 1)
    draw_roof(plot, own.of_one_core(result.device.cores), colour::kGrey, Stroke::dashed);
  draw_roof(plot, own, colour::kInk, Stroke::bold);
  const Point foot{own.ridge(), corner.y};
  plot.line({foot, {foot.x, own.peak_gops / 1e3}}, colour::kInk, Stroke::dashed);

  for (const Dot& dot : dots) plot.mark({std::min(dot.at.x, corner.x), dot.at.y}, dot.mark);
  for (size_t i = 0; i < ceilings.size(); ++i)
    plot.label({corner.x, ceilings[i].gops / 1e3}, {-2, -12}, Anchor::end, labels[i]);
  plot.label(foot, {5, -11}, Anchor::start, "ridge " + figure(own.ridge()));
  if (std::ranges::any_of(dots, [](const Dot& dot) { return std::isinf(dot.at.x); }))
    plot.label(corner, {0, -11}, Anchor::middle, "∞");
  return plot.svg("Roofline");
}

}  // namespace

std::string roofline_card(const RunResult& result, const Figures& total,
                          const std::vector<LayerGroup>& groups) {
  if (total.counters.macs == 0) return card("Roofline", "This run has no matrix product.", "");
  const std::vector<Level> levels = levels_of(result);
  const std::vector<Dot> dots = roofline_dots(result, total, groups, levels);
  std::vector<Key> roofs;
  for (size_t i = 0; i < levels.size(); ++i) {
    roofs.push_back({"━◆", kLevelColours.at(i),
                     fmt::format("{}: {} GB/s", levels[i].name, figure(levels[i].roofline.gbps))});
  }
  const uint32_t cores = result.device.cores;
  if (cores > 1) {
    const Roofline alone = levels.front().roofline.of_one_core(cores);
    roofs.push_back({"╌", colour::kGrey, "One core alone: ridge " + figure(alone.ridge())});
  }
  std::vector<Key> bounds;
  for (const std::string_view bound : {"compute", "memory", "sram", "host"}) {
    const auto has_it = [&](const Dot& dot) {
      return !dot.mark.is_diamond && dot.mark.colour == colour_of_bound(bound);
    };
    if (std::ranges::any_of(dots, has_it))
      bounds.push_back({"●", colour_of_bound(bound), fmt::format("Layer bound by {}", bound)});
  }
  return card("Roofline",
              "A dot is a matrix product, larger if it takes longer, and the bold line is the "
              "roof of the fastest. A diamond is the whole run, against the roof of its colour.",
              roofline_svg(result, levels, dots) + legend(roofs) + legend(bounds));
}

}  // namespace systole
