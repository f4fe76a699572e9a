#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tb/report/columns.h"
#include "tb/report/kernel_report.h"
#include "tb/report/kernel_words.h"
#include "tb/report/markup.h"
#include "tb/report/page_parts.h"

namespace systole {
namespace {

std::string kernel_headlines(const KernelRun& run, const KernelFigures& figures) {
  const KernelResult& result = run.result;
  const InstructionSum& all = figures.all;
  const std::optional<double> coalescing = figures.coalescing_efficiency();
  return headlines(
      {{"Time", with_unit(figures.seconds, "s"), grouped(result.counters.cycles) + " cycles"},
       {"Achieved", figure(figures.tflops * 1e3) + " GFLOPS",
        fmt::format("and {} of {} GB/s", figure(figures.gbps), figure(figures.roofline.gbps))},
       {"SIMD efficiency", percent(all.simd_efficiency(run.device.simt.warp_size)),
        grouped(all.issues) + " warp instructions"},
       {"Occupancy", percent(result.occupancy.share),
        fmt::format("limited by {}; {} achieved", describe_limits(result.occupancy),
                    percent(figures.achieved_occupancy))},
       {"Coalescing", coalescing ? percent(*coalescing) : "–", grouped(all.sectors) + " sectors"},
       {"Replays", grouped(all.shared_replays),
        fmt::format("in {} shared accesses", grouped(all.shared_accesses))}});
}

std::string kernel_notes(const KernelRun& run, std::vector<std::string> texts) {
  if (run.request.launch.registers == 0) {
    texts.push_back(fmt::format(
        "Occupancy rests on an estimate of {} registers a thread; --regs gives the compiler's.",
        run.result.needs.registers_per_thread));
  }
  return notes(texts);
}

std::string roofline_card(const KernelFigures& figures) {
  if (figures.all.flops == 0)
    return card("Roofline", "This kernel has no floating-point work.", "");
  const Roofline& own = figures.roofline;
  std::vector<double> intensities{own.ridge() / 8, own.ridge() * 8};
  if (std::isfinite(figures.intensity)) intensities.push_back(figures.intensity);
  std::vector<double> tflops{figures.tflops / 1.5, own.peak_gops / 8e3, own.peak_gops / 1e3 * 1.3};
  std::vector<FlopKind> kinds(figures.flop_kinds.begin(), figures.flop_kinds.end());
  std::erase_if(kinds, [](const FlopKind& kind) { return kind.flops == 0; });
  for (const FlopKind& kind : kinds) {
    tflops.push_back(kind.peak_tflops * 1.3);
    tflops.push_back(kind.peak_tflops / 1.3);
    intensities.push_back(Roofline{kind.peak_tflops * 1e3, own.gbps}.ridge() * 2);
  }
  Plot plot(LogAxis::around("Intensity, flops a byte", intensities),
            LogAxis::around("TFLOPS", tflops), 660, 440);
  for (const FlopKind& kind : kinds)
    draw_roof(plot, {kind.peak_tflops * 1e3, own.gbps}, colour::kGrey, Stroke::thin);
  draw_roof(plot, own, colour::kInk, Stroke::bold);
  const Point foot{own.ridge(), plot.y().low};
  plot.line({foot, {foot.x, own.peak_gops / 1e3}}, colour::kInk, Stroke::dashed);
  plot.label(foot, {5, -11}, Anchor::start, "ridge " + figure(own.ridge()));
  for (const FlopKind& kind : kinds) {
    plot.label({plot.x().high, kind.peak_tflops}, {-2, -12}, Anchor::end,
               fmt::format("{}: {} TFLOPS", kind.name, figure(kind.peak_tflops)));
  }
  const std::string tip =
      fmt::format("{} TFLOPS at {} flops a byte, where {} are attainable", figure(figures.tflops),
                  figure(figures.intensity), figure(figures.attainable_tflops));
  plot.mark({std::min(figures.intensity, plot.x().high), figures.tflops},
            {std::string(figures.bound == "memory" ? colour::kOrange : colour::kBlue), 7, tip});
  return card(
      "Roofline",
      fmt::format("The dot is the kernel: {}. The bold line is the roof for its mix of work.", tip),
      plot.svg("Roofline"));
}

std::string cycle_bars(const CyclesByCause& parts, uint64_t whole) {
  std::vector<Bar> items;
  for (const auto& [name, cycles] : parts) {
    items.push_back({std::string(name), real(cycles),
                     fmt::format("{} · {}", grouped(cycles), percent(ratio(cycles, whole)))});
  }
  return bars(items);
}

std::string stall_cards(const KernelRun& run, const KernelFigures& figures) {
  return card("Where a core's cycles go",
              "It issues, or it stalls for what the next warp to issue waits for.",
              cycle_bars(figures.cycles_by_cause(), run.result.counters.cycles)) +
         card("What warps wait for",
              "Cycles over all warps, whether or not others issue meanwhile.",
              cycle_bars(figures.waits_by_cause(), figures.all.wait_cycles()));
}

std::string lines_card(const KernelRun& run, const KernelFigures& figures) {
  std::vector<std::vector<Cell>> rows;
  for (size_t i = 0; i < std::min(figures.lines.size(), kMostTableRows); ++i) {
    const auto& [line, text, sum, share] = figures.lines[i];
    const double lanes = sum.simd_efficiency(run.device.simt.warp_size);
    rows.push_back({{std::to_string(line), line},
                    {text},
                    {percent(share), share},
                    {grouped(sum.issues), real(sum.issues)},
                    {percent(lanes), lanes},
                    {grouped(sum.wait_cycles()), real(sum.wait_cycles())},
                    {std::string(sum.chief_wait())},
                    {describe_accesses(sum)}});
  }
  std::string caption =
      "By their share of all issues and waits. A wait counts at the line that waits, so a slow "
      "load shows where its value is used. Click a heading to sort.";
  if (rows.size() < figures.lines.size())
    caption += fmt::format(" lines.csv has all {}.", grouped(figures.lines.size()));
  return card("Hottest lines", caption,
              sortable_table({{"Line"},
                              {"PTX", false},
                              {"Share"},
                              {"Issues"},
                              {"Active lanes"},
                              {"Cycles waited"},
                              {"Mostly for", false},
                              {"Accesses", false}},
                             rows));
}

}  // namespace

std::string kernel_page(const KernelRun& run, const std::vector<std::string>& warnings) {
  const KernelFigures figures = run.figures();
  return document(shortened(run.request.program.entry),
                  fmt::format("{} · {}", shortened(run.request.path), describe_launch(run)),
                  verdict_line(kernel_advice(run, figures)) + kernel_headlines(run, figures) +
                      kernel_notes(run, warnings) +
                      beside(roofline_card(figures), stall_cards(run, figures)) +
                      lines_card(run, figures) + device_card(run.device));
}

}  // namespace systole
