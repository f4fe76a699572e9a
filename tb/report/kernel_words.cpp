#include "tb/report/kernel_words.h"

#include <fmt/format.h>

#include <algorithm>

#include "tb/report/columns.h"
#include "tb/report/markup.h"

namespace systole {
namespace {

/// An efficiency below this is worth a remark.
constexpr double kPoor = 0.75;

std::string sizes_of(const Dim3& size, std::string_view thing) {
  std::string text = std::to_string(size.x);
  if (size.y > 1 || size.z > 1) text += fmt::format(" x {}", size.y);
  if (size.z > 1) text += fmt::format(" x {}", size.z);
  return fmt::format("{} {}{}", text, thing, size.count() > 1 ? "s" : "");
}

std::string on_occupancy(const KernelRun& run, const KernelFigures& figures) {
  const Occupancy& occupancy = run.result.occupancy;
  if (figures.achieved_occupancy >= kPoor) return "";
  if (run.request.launch.grid.count() < occupancy.blocks * run.device.cores)
    return "; the grid has too few warps to hide that";
  if (occupancy.share >= kPoor) return "";
  return fmt::format("; more warps would hide that, but occupancy is limited by {}",
                     describe_limits(occupancy));
}

std::string on_global_memory(const KernelRun& run, const KernelFigures& figures) {
  if (const double used = figures.coalescing_efficiency().value_or(1); used < kPoor)
    return fmt::format("; lanes use only {} of the bytes that move", percent(used));
  if (const double share = figures.gbps / figures.roofline.gbps; share > 0.5)
    return fmt::format(", which runs at {} of its peak", percent(share));
  return on_occupancy(run, figures);
}

std::string on_stall(std::string_view cause, const KernelRun& run, const KernelFigures& figures) {
  if (cause == "global") return "waiting for global memory" + on_global_memory(run, figures);
  if (cause == "shared" && figures.all.shared_replays * 4 > figures.all.shared_accesses) {
    return fmt::format(
        "waiting for shared memory, where bank conflicts or wide accesses cause {} replays",
        grouped(figures.all.shared_replays));
  }
  if (cause == "shared") return "waiting for shared or local memory" + on_occupancy(run, figures);
  if (cause == "pipe") return "waiting for the FP64, special-function or MMA unit";
  if (cause == "barrier") return "waiting at barriers";
  if (cause == "launch") return "on the launch, since the kernel is short";
  if (cause == "idle") return "without a block, since the grid does not keep every core busy";
  return "waiting for earlier results" + on_occupancy(run, figures);
}

}  // namespace

std::string kernel_advice(const KernelRun& run, const KernelFigures& figures) {
  const auto [cause, cycles] = figures.cycles_by_cause().at(0);
  const double lanes = figures.all.simd_efficiency(run.device.simt.warp_size);
  std::string how = "issuing instructions";
  if (lanes < kPoor) how += fmt::format(", with only {} of the lanes active", percent(lanes));
  if (cause != "issue") how = on_stall(cause, run, figures);
  const double share = ratio(cycles, run.result.counters.cycles);
  return fmt::format("A core spends {} of the time {}.", percent(share), how);
}

std::string describe_launch(const KernelRun& run) {
  const DeviceConfig& device = run.device;
  return fmt::format("{} of {} on {} of {} at {} MHz", sizes_of(run.request.launch.grid, "block"),
                     sizes_of(run.request.launch.block, "thread"), sizes_of({device.cores}, "core"),
                     sizes_of({device.vector.lanes}, "lane"), device.clock_mhz);
}

std::string resource_name(std::string_view resource) {
  std::string name(resource);
  std::ranges::replace(name, '_', ' ');
  return name;
}

std::string describe_limits(const Occupancy& occupancy) {
  const std::vector<std::string_view> resources = occupancy.limited_by();
  std::string text = resource_name(resources.front());
  for (size_t i = 1; i < resources.size(); ++i)
    text += (i + 1 < resources.size() ? ", " : " and ") + resource_name(resources[i]);
  return text;
}

std::string describe_accesses(const InstructionSum& line) {
  std::vector<std::string> remarks;
  if (line.shared_replays > 0)
    remarks.push_back(figure(ratio(line.shared_replays, line.shared_accesses)) + " replays each");
  if (const double used = line.coalescing_efficiency().value_or(1); used < 1) {
    remarks.push_back(fmt::format("{} sectors each, {} used",
                                  figure(ratio(line.sectors, line.issues)), percent(used)));
  }
  return fmt::format("{}", fmt::join(remarks, "; "));
}

}  // namespace systole
