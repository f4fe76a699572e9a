#include "tb/metrics/advice.h"

#include <fmt/core.h>

#include <array>

#include "sc_models/spec/float_stages.h"
#include "tb/metrics/demands.h"
#include "tb/metrics/figures.h"
#include "tb/metrics/float_clock.h"

namespace systole {
namespace {

/// A part whose relief gains less is not called the limit.
constexpr double kSpeedupOfALimit = 1.1;
/// As a share of the time.
constexpr double kBubblesToName = 0.1;

struct PartWords {
  std::string_view key, name;
  std::string_view activity;  ///< What it does while it is needed.
};

PartWords words_for(Part part, Unit unit) {
  static constexpr std::array<PartWords, kPartCount> kInOrder{{
      {"array", "The array", "is busy"},
      {"vector", "The vector unit", "is busy"},
      {"sums", "The wait for partial sums", "paces the engine"},
      {"sram_ports", "The engine's way to the SRAM", "is busy"},
      {"sram_banks", "The SRAM's bandwidth", "is in use"},
      {"dma", "The DMA", "is busy"},
      {"memory_latency", "The memory's latency", "holds every DMA buffer"},
      {"interconnect", "The interconnect", "is busy"},
      {"l2", "The L2", "is busy"},
      {"memory", "The memory", "is busy"},
      {"commands", "The supply of commands", "keeps a working core waiting"},
      {"memory_latency", "The memory's latency", "keeps a working core waiting"},
      {"launch", "The launch", "keeps the device waiting"},
  }};
  if (part == Part::engine && unit == Unit::mma) return {"mma", "The MMA unit", "is busy"};
  return kInOrder.at(static_cast<size_t>(part));
}

/// For example "is busy for 76.6% of the time, with 32.0% of its PEs empty".
std::string describe_use(Part part, const Profile& run, const Figures& total) {
  const Counters& counters = total.counters;
  std::string text =
      fmt::format("{} for {} of the time", words_for(part, run.arithmetic.unit).activity,
                  percent(ratio(total_demands(run)[part], counters.cycles)));
  if (part == Part::engine && total.mapping_efficiency < 0.9)
    text += fmt::format(", with {} of its PEs empty", percent(1 - total.mapping_efficiency));
  double tensor_bytes = 0;
  for (const LayerProfile& layer : run.layers) tensor_bytes += real(layer.tensor_bytes);
  const double times = ratio(counters.dram_read_bytes + counters.dram_write_bytes, tensor_bytes);
  if (part == Part::memory && times >= 1.5)
    text += fmt::format(", moving {:.1f} times the bytes of the tensors", times);
  return text;
}

std::string describe_gain(const Trial& best, const Profile& run, const Figures& total) {
  const double speedup = speedup_of(best, run);
  const size_t count = run.trials.size();
  return fmt::format("{} {}: it {}. With {} the run is {:.2f} times as fast, at {} cycles: {}.",
                     words_for(best.part, run.arithmetic.unit).name,
                     speedup >= kSpeedupOfALimit ? "limits this run" : "slows this run a little",
                     describe_use(best.part, run, total), best.assignment, speedup, best.cycles,
                     count == 1 ? "the one change that was simulated"
                                : fmt::format("the best of {} changes that were simulated", count));
}

std::string describe_no_gain(const Profile& run, const Figures& total) {
  const Part busiest = total_demands(run).busiest();
  const std::string use = fmt::format("{} {}.", words_for(busiest, run.arithmetic.unit).name,
                                      describe_use(busiest, run, total));
  const size_t count = run.trials.size();
  if (count == 0) return use + " No change was simulated; run with --advice all to try each.";
  return fmt::format("Nothing that was simulated helps: {} {:.0f}% of the cycles. {}",
                     count == 1 ? "the likeliest change saves less than"
                                : fmt::format("none of {} changes saves", count),
                     100 * kLeastSaving, use);
}

}  // namespace

const Trial* best_trial(const Profile& run) {
  if (run.trials.empty()) return nullptr;
  const Trial& fastest = run.trials.front();
  return 1 - 1 / speedup_of(fastest, run) >= kLeastSaving ? &fastest : nullptr;
}

double speedup_of(const Trial& trial, const Profile& run) {
  return ratio(total_figures(run).counters.cycles, trial.cycles);
}

std::string_view key_of(Part part, Unit unit) { return words_for(part, unit).key; }

std::string advice(const Profile& run) {
  const Figures total = total_figures(run);
  const Trial* best = best_trial(run);
  std::string text =
      best != nullptr ? describe_gain(*best, run, total) : describe_no_gain(run, total);
  const Counters& counters = total.counters;
  const double idle = ratio(counters.stall_barrier, counters.cycles - counters.stall_launch);
  if (ratio(counters.bubble_cycles, counters.cycles) >= kBubblesToName) {
    text +=
        fmt::format(" There are {}: it takes {} tiles of outputs at once to fill the float stages.",
                    describe_bubbles(counters), float_stages(run.device));
  }
  if (idle >= 0.5) text += fmt::format(" The cores are idle for {} of their time.", percent(idle));
  return text;
}

}  // namespace systole
