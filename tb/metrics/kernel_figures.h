#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sw/driver/launch.h"
#include "tb/metrics/figures.h"
#include "tb/metrics/roofline.h"

// What is reported of a kernel: its counters, and ratios of them.
namespace systole {

/// What was counted in a launch.
struct KernelProfile {
  const ptx::Program& program;
  const DeviceConfig& device;
  const KernelResult& result;
};

/// The counters of several instructions.
struct InstructionSum : InstructionCounters {
  void add(const InstructionCounters& more);
  uint64_t wait_cycles() const;
  /// What makes a line hot: the cycles that warps spent on it, counting one for each issue.
  uint64_t heat() const { return issues + wait_cycles(); }
  /// Empty if no warp waited.
  std::string_view chief_wait() const;
  double simd_efficiency(uint32_t warp_size) const;
  /// Of the bytes in the sectors that moved, the share that lanes named; nothing if none moved.
  std::optional<double> coalescing_efficiency() const;
};

struct LineFigures {
  uint32_t line;
  std::string text;  ///< Short, and in printable ASCII.
  InstructionSum sum;
  double share = 0;  ///< Of the kernel's heat.
};

/// A kind of floating-point work, with a peak of its own.
struct FlopKind {
  std::string_view name;
  double peak_tflops;
  uint64_t flops = 0;
};

using CyclesByCause = std::vector<std::pair<std::string_view, uint64_t>>;

struct KernelFigures {
  double seconds;
  InstructionSum all;
  InstructionSum loads, stores, atomics;  ///< Of any space; only global ones have sectors.
  double instructions_per_cycle;          ///< On a core.
  double achieved_occupancy;              ///< Over the cycles in which a core had warps.

  /// Means over the cores, which add up to the kernel's cycles.
  uint64_t issue_cycles;
  CyclesByCause stalls;

  std::array<FlopKind, 4> flop_kinds;
  std::string_view ceiling;  ///< The kind that takes longest at its peak.
  Roofline roofline;         ///< Its peak is that of the kernel's own mix of kinds.
  double tflops;
  double gbps;
  double intensity;  ///< Infinite where flops moved no byte.
  double attainable_tflops;
  std::string_view bound;

  std::vector<LineFigures> lines;  ///< Those that ran, the hottest first.

  /// Of loads and stores together.
  std::optional<double> coalescing_efficiency() const;
  // These two list what is not zero, the largest first.
  CyclesByCause cycles_by_cause() const;
  CyclesByCause waits_by_cause() const;
};

KernelFigures figures_of(const KernelProfile& run);

}  // namespace systole
