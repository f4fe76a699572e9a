#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include "sc_models/base/text.h"
#include "sc_models/spec/settings.h"
#include "tb/metrics/advice.h"
#include "tb/metrics/figures.h"
#include "tb/metrics/pe_use.h"
#include "tb/report/columns.h"
#include "tb/report/markup.h"
#include "tb/report/page.h"
#include "tb/report/page_parts.h"

namespace systole {
namespace {

constexpr uint64_t kMostBinsASide = 32;
/// Layers shorter than this share of the run are drawn together.
constexpr double kThinnestStack = 1.0 / 400;
constexpr double kLeastShareInALegend = 0.0005;

/// A simulated layer, with all that repeat it.
struct Entry {
  size_t index;
  std::string name;
  uint64_t times = 0;
  Counters counters;
};

std::vector<Entry> entries_of(const RunResult& result) {
  std::vector<Entry> entries;
  for (size_t i = 0; i < result.layers.size(); ++i)
    entries.push_back({i, shortened(result.layers[i].layer.name)});
  for (size_t i = 0; i < result.layers.size(); ++i) {
    Entry& entry = entries[result.layers[i].repeats.value_or(i)];
    ++entry.times;
    entry.counters += result.layers[i].counters;
  }
  std::erase_if(entries, [](const Entry& entry) { return entry.times == 0; });
  for (Entry& entry : entries) {
    if (entry.times > 1) entry.name += fmt::format(" ×{}", entry.times);
    if (result.layers[entry.index].extrapolated_macs > 0) entry.name += " (extrapolated)";
  }
  return entries;
}

/// As many as a table holds, the longest first.
std::vector<Entry> longest(std::vector<Entry> entries) {
  std::ranges::stable_sort(entries, std::greater(),
                           [](const Entry& entry) { return entry.counters.cycles; });
  entries.resize(std::min(entries.size(), kMostTableRows));
  return entries;
}

std::string subtitle(const RunResult& result) {
  const DeviceConfig& device = result.device;
  const RunOptions& options = result.options;
  std::vector<std::string> facts{
      result.arithmetic.unit == Unit::array
          ? fmt::format("{} × {} array ({})", device.array.rows, device.array.cols,
                        setting_text(device, "array.dataflow"))
          : fmt::format("MMA unit ({})", setting_text(device, "mma.profile")),
      fmt::format("{} core{} at {} MHz", device.cores, device.cores > 1 ? "s" : "",
                  device.clock_mhz),
      fmt::format("{} of SRAM a core", format_bytes(uint64_t{device.sram.kib} * 1024)),
      fmt::format("{} memory", setting_text(device, "memory.kind")),
      std::string(info(result.arithmetic.dtype).name)};
  if (options.weights_dtype)
    facts.back() += fmt::format(" with {} weights", info(*options.weights_dtype).name);
  facts.push_back(fmt::format("{} fidelity{}", name_of(options.simulation.fidelity),
                              options.simulation.timing_only ? ", timing only" : ""));
  if (result.weights_source != WeightsSource::none)
    facts.emplace_back(result.weights_source == WeightsSource::file ? "the file's weights"
                                                                    : "seeded weights");
  return fmt::format("{}", fmt::join(facts, " · "));
}

std::string run_headlines(const RunResult& result, const Figures& total) {
  const double area = area_mm2(result.device).total();
  std::vector<Headline> items{
      {"Time", with_unit(total.seconds, "s"), grouped(total.counters.cycles) + " cycles"},
      {"Achieved", figure(total.tops) + " TOPS",
       fmt::format("of {} peak in {}", figure(peaks_of(result.device, result.arithmetic).tops),
                   info(result.arithmetic.dtype).name)},
      {"Utilisation", percent(total.utilisation),
       fmt::format("tiles are {} full", percent(total.mapping_efficiency))},
      {"Memory traffic",
       format_bytes(total.counters.dram_read_bytes + total.counters.dram_write_bytes),
       figure(total.intensity) + " operations a byte"},
      {"Energy, estimated", with_unit(total.energy_pj.total() / 1e12, "J"),
       fmt::format("{}, {} TOPS/W", with_unit(total.watts, "W"), figure(total.tops_per_watt))},
      {"Area, estimated", figure(area) + " mm²", figure(ratio(total.tops, area)) + " TOPS/mm²"}};
  if (const auto tokens = token_figures(result)) {
    const Generation& generation = *result.workload.generation;
    const bool is_prefill = generation.phase == Phase::prefill;
    items.front().label = is_prefill ? "Time to the first token" : "Time a token";
    items.insert(items.begin() + 1,
                 {is_prefill ? "Prompt tokens a second" : "Tokens a second",
                  figure(tokens->tokens_per_second),
                  fmt::format("{} × {} positions", generation.batch, generation.seq)});
  }
  return headlines(items);
}

std::string run_notes(const RunResult& result) {
  std::vector<std::string> texts;
  if (const auto verdict = total_verdict(result); verdict && verdict->mismatches > 0) {
    texts.push_back(fmt::format("Wrong results: {} of {} outputs differ from the reference.",
                                grouped(verdict->mismatches), grouped(verdict->outputs)));
  }
  if (const std::vector<SkippedNode>& nodes = result.workload.skipped; !nodes.empty()) {
    std::map<std::string, uint64_t> counts;
    for (const SkippedNode& node : nodes) ++counts[shortened(node.op)];
    std::vector<std::string> items;
    items.reserve(counts.size());
    for (const auto& [op, count] : counts) items.push_back(fmt::format("{} {}", count, op));
    texts.push_back(
        fmt::format("Skipped, and in none of these figures: {}.", fmt::join(items, ", ")));
  }
  if (const double share = extrapolated_share(result); share > 0) {
    texts.push_back(fmt::format(
        "The time of {} of the MACs is extrapolated from the waves that were simulated; "
        "--no-extrapolation runs all.",
        percent(share)));
  }
  if (const size_t repeated = repeated_layers(result); repeated > 0) {
    texts.push_back(fmt::format(
        "{} of {} layers were not simulated: they repeat earlier ones, and are counted with them "
        "(×); --no-extrapolation runs all.",
        repeated, result.layers.size()));
  }
  return notes(texts);
}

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
                               const std::vector<Entry>& entries,
                               const std::vector<Level>& levels) {
  std::vector<Dot> dots;
  for (const Entry& entry : entries) {
    const Counters& once = result.layers[entry.index].counters;
    if (once.macs == 0) continue;
    const Figures figures = figures_of(once, result);
    const double intensity = intensity_of(once.macs, levels.front().bytes[entry.index]);
    const double share = ratio(entry.counters.cycles, total.counters.cycles);
    dots.push_back({{intensity, figures.tops},
                    {std::string(colour_of_bound(figures.bound)), 3 + 8 * std::sqrt(share),
                     fmt::format("{}\n{} TOPS at {} operations a byte\n{} of the time, bound by {}",
                                 printable(entry.name), figure(figures.tops), figure(intensity),
                                 percent(share), figures.bound)}});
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

std::string roofline_svg(const RunResult& result, const std::vector<Level>& levels,
                         const std::vector<Dot>& dots) {
  const std::vector<Ceiling> ceilings = ceilings_of(result.device, result.arithmetic.unit);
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
  for (const Ceiling& ceiling : ceilings) {
    const double tops = ceiling.gops / 1e3;
    plot.label({corner.x, tops}, {-2, -12}, Anchor::end,
               fmt::format("{}: {} TOPS", fmt::join(ceiling.dtypes, ", "), figure(tops)));
  }
  plot.label(foot, {5, -11}, Anchor::start, "ridge " + figure(own.ridge()));
  if (std::ranges::any_of(dots, [](const Dot& dot) { return std::isinf(dot.at.x); }))
    plot.label(corner, {0, -11}, Anchor::middle, "∞");
  return plot.svg("Roofline");
}

std::string roofline_card(const RunResult& result, const Figures& total,
                          const std::vector<Entry>& entries) {
  if (total.counters.macs == 0) return card("Roofline", "This run has no matrix product.", "");
  const std::vector<Level> levels = levels_of(result);
  const std::vector<Dot> dots = roofline_dots(result, total, entries, levels);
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
              "A dot is a matrix product, larger if it takes longer, and the bold line is its "
              "roof. A diamond is the whole run, against the roof of its colour.",
              roofline_svg(result, levels, dots) + legend(roofs) + legend(bounds));
}

std::string range_of(const PeSide& side, uint64_t bin) {
  const uint64_t last = side.end(bin) - 1;
  return side.begin(bin) == last ? std::to_string(last)
                                 : fmt::format("{}–{}", side.begin(bin), last);
}

std::string pe_card(const RunResult& result) {
  const PeUse use = pe_use_of(result, kMostBinsASide);
  HeatMap map{{"Row"}, {"Column"}};
  for (uint64_t col = 0; col < use.cols.bins(); ++col)
    map.cols.labels.push_back(std::to_string(use.cols.begin(col)));
  // Every tile starts at the first PE, so none is busier.
  const double most = use.busy_share(0, 0);
  double least = most;
  for (uint64_t row = 0; row < use.rows.bins(); ++row) {
    map.rows.labels.push_back(std::to_string(use.rows.begin(row)));
    for (uint64_t col = 0; col < use.cols.bins(); ++col) {
      const double share = use.busy_share(row, col);
      least = std::min(least, share);
      map.squares.push_back({row, col, ratio(share, most), percent(share),
                             fmt::format("Row {}, column {}: {}", range_of(use.rows, row),
                                         range_of(use.cols, col), percent(share))});
    }
  }
  return card("PE use",
              fmt::format("The share of the time in which each {} does real work: {} to {}.",
                          result.arithmetic.unit == Unit::array ? "PE" : "place in a fragment",
                          percent(least), percent(most)),
              map.svg("PE use", 430, 270) + shade_legend("Busy", "0%", percent(most)));
}

std::string energy_card(const Figures& total) {
  const double all_pj = total.energy_pj.total();
  std::vector<Bar> items;
  for (const auto& [name, pj] : total.energy_pj.parts) {
    if (pj == 0) continue;
    items.push_back({std::string(name), pj,
                     fmt::format("{} · {}", with_unit(pj / 1e12, "J"), percent(pj / all_pj))});
  }
  std::ranges::stable_sort(items, std::greater(), &Bar::value);
  return card("Energy", "Estimated, from the counters and the technology table.", bars(items));
}

constexpr std::array<std::string_view, 9> kCauses{
    "engine", "vector unit", "load", "store", "sram", "drain", "command", "barrier", "launch"};
constexpr std::array kCauseColours{colour::kBlue, colour::kSky,   colour::kOrange,
                                   colour::kRed,  colour::kGreen, colour::kYellow,
                                   colour::kPink, colour::kGrey,  colour::kInk};

std::vector<double> cycles_by_cause(const Counters& counters) {
  // The two are means over the cores, rounded apart.
  const uint64_t vector = std::min(counters.vector_cycles, counters.compute_cycles);
  return {real(counters.compute_cycles - vector),
          real(vector),
          real(counters.stall_load),
          real(counters.stall_store),
          real(counters.stall_sram),
          real(counters.stall_drain),
          real(counters.stall_command),
          real(counters.stall_barrier),
          real(counters.stall_launch)};
}

Stack stack_of(std::span<const Entry> entries) {
  Counters counters;
  for (const Entry& entry : entries) counters += entry.counters;
  Stack stack{.parts = cycles_by_cause(counters)};
  if (entries.size() == 1) stack.label = entries.front().name;
  stack.tip = printable(entries.front().name);
  if (entries.size() > 1) stack.tip += fmt::format(" and the next {}", entries.size() - 1);
  stack.tip += fmt::format("\n{} cycles", grouped(counters.cycles));
  for (size_t i = 0; i < kCauses.size(); ++i) {
    if (stack.parts[i] == 0) continue;
    stack.tip +=
        fmt::format("\n{} {}", kCauses.at(i), percent(ratio(stack.parts[i], counters.cycles)));
  }
  return stack;
}

std::string stalls_card(const Figures& total, std::span<const Entry> entries) {
  const double thinnest = real(total.counters.cycles) * kThinnestStack;
  const auto is_thin = [&](uint64_t cycles) { return real(cycles) < thinnest; };
  std::vector<Stack> stacks;
  while (!entries.empty()) {
    size_t count = 1;
    for (uint64_t cycles = entries.front().counters.cycles;
         is_thin(cycles) && count < entries.size() && is_thin(entries[count].counters.cycles);) {
      cycles += entries[count++].counters.cycles;
    }
    stacks.push_back(stack_of(entries.first(count)));
    entries = entries.subspan(count);
  }
  const std::vector<double> cycles = cycles_by_cause(total.counters);
  std::vector<Key> keys;
  for (size_t i = 0; i < kCauses.size(); ++i) {
    const double share = ratio(cycles[i], total.counters.cycles);
    if (share < kLeastShareInALegend) continue;
    keys.push_back({"■", kCauseColours.at(i), fmt::format("{} {}", kCauses.at(i), percent(share))});
  }
  return card("Where the cycles go",
              "The layers in order, each as wide as its time. Blue is work; any other colour is a "
              "stall, by its cause.",
              legend(keys) + stacked_timeline("Stalls by layer", stacks, kCauseColours));
}

std::vector<Cell> layer_row(const RunResult& result, const Figures& total, const Entry& entry) {
  const Shape& shape = result.layers[entry.index].layer.shape;
  const Figures figures = figures_of(entry.counters, result);
  const Counters& counters = figures.counters;
  const auto count = [](uint64_t value) { return Cell{grouped(value), real(value)}; };
  const auto share = [](double value) { return Cell{percent(value), value}; };
  const auto of_products = [&](Cell cell) { return is_product(shape) ? std::move(cell) : Cell(); };
  const auto* vector = std::get_if<VectorShape>(&shape);
  const Dims dims = vector != nullptr ? Dims{1, vector->rows, vector->cols} : dims_of(shape);
  std::string kind = std::holds_alternative<ConvShape>(shape) ? "conv" : "gemm";
  if (vector != nullptr) kind = name_of(vector->op);
  if (dims.groups > 1) kind += fmt::format(", {} groups", dims.groups);
  const uint64_t bytes = counters.dram_read_bytes + counters.dram_write_bytes;
  const double intensity = intensity_of(counters.macs, real(bytes));
  const double joules = figures.energy_pj.total() / 1e12;
  return {{std::to_string(entry.index), real(entry.index)},
          {entry.name},
          {kind},
          count(dims.m),
          count(dims.n),
          of_products(count(dims.k)),
          count(counters.cycles),
          share(ratio(counters.cycles, total.counters.cycles)),
          of_products({figure(figures.tops), figures.tops}),
          of_products(share(figures.utilisation)),
          of_products(share(figures.mapping_efficiency)),
          {format_bytes(bytes), real(bytes)},
          of_products({figure(intensity), intensity}),
          {with_unit(joules, "J"), joules},
          {std::string(figures.bound)}};
}

std::string layers_card(const RunResult& result, const Figures& total, std::vector<Entry> shown,
                        size_t all) {
  std::ranges::sort(shown, {}, &Entry::index);
  std::vector<std::vector<Cell>> rows;
  rows.reserve(shown.size());
  for (const Entry& entry : shown) rows.push_back(layer_row(result, total, entry));
  std::string caption = "Click a heading to sort. Energy is estimated.";
  if (shown.size() < all) {
    caption += fmt::format(
        " This table and the roofline show the {} longest of {} layers; layers.csv has them all.",
        grouped(shown.size()), grouped(all));
  }
  return card("Layers", caption,
              sortable_table({{"#"},
                              {"Layer", false},
                              {"Kind", false},
                              {"M"},
                              {"N"},
                              {"K"},
                              {"Cycles"},
                              {"Time"},
                              {"TOPS"},
                              {"Utilisation"},
                              {"Mapping"},
                              {"Traffic"},
                              {"Intensity"},
                              {"Energy"},
                              {"Bound", false}},
                             rows));
}

}  // namespace

std::string run_page(const RunResult& result, const std::vector<std::string>& warnings) {
  const Figures total = total_figures(result);
  const std::vector<Entry> entries = entries_of(result);
  const std::vector<Entry> shown = longest(entries);
  return document(
      shortened(result.workload.name), subtitle(result),
      verdict_line(advice(result)) + run_headlines(result, total) + notes(warnings) +
          run_notes(result) +
          beside(roofline_card(result, total, shown), pe_card(result) + energy_card(total)) +
          stalls_card(total, entries) + layers_card(result, total, shown, entries.size()) +
          device_card(result.device));
}

}  // namespace systole
