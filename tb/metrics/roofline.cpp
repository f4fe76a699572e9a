#include "tb/metrics/roofline.h"

#include <functional>
#include <limits>

#include "sc_models/base/error.h"
#include "sc_models/spec/memory_traits.h"
#include "sc_models/spec/settings.h"
#include "tb/metrics/figures.h"

namespace systole {
namespace {

/// A burst is counted when it has arrived, and a prefetched one may straddle a barrier. So what a
/// layer was too short to carry passed during the layer before. Bytes only change layers, and
/// none can leave the first.
void backdate_straddling_bursts(const Profile& run, Level& level) {
  const double bytes_per_cycle = level.roofline.gbps * 1e3 / run.device.clock_mhz;
  double earlier_bytes = 0;
  for (size_t i = run.layers.size(); i-- > 0;) {
    const LayerProfile& layer = run.layers[i];
    if (layer.repeats) continue;
    const double bytes = level.bytes[i] + earlier_bytes;
    earlier_bytes =
        i > 0 ? std::max(bytes - real(layer.counters.cycles) * bytes_per_cycle, 0.0) : 0;
    level.bytes[i] = bytes - earlier_bytes;
  }
  for (size_t i = 0; i < run.layers.size(); ++i) {
    const size_t source = run.layers[i].repeats.value_or(i);
    level.bytes[i] = level.bytes[source] * ratio(run.layers[i].steps, run.layers[source].steps);
  }
}

}  // namespace

bool supports(const DeviceConfig& device, const Arithmetic& arithmetic) {
  try {
    require_support(device, arithmetic);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

std::vector<Ceiling> ceilings_of(const DeviceConfig& device, Unit unit) {
  std::vector<Ceiling> ceilings;
  for (const Format& dtype : kDTypes) {
    if (!is_multiplied(dtype.type) || !supports(device, {unit, dtype.type})) continue;
    const Peaks peaks = peaks_of(device, {unit, dtype.type});
    const double gops = peaks.tops * 1e3;
    auto same = std::ranges::find(ceilings, gops, &Ceiling::gops);
    if (same == ceilings.end()) same = ceilings.insert(same, {{}, gops, peaks.sparse_tops * 1e3});
    same->dtypes.push_back(dtype.name);
  }
  std::ranges::sort(ceilings, std::greater(), &Ceiling::gops);
  return ceilings;
}

std::vector<Level> levels_of(const Profile& run) {
  const DeviceConfig& device = run.device;
  const Peaks peaks = peaks_of(run);
  std::vector<Level> levels;
  const auto add = [&](std::string_view name, double gbps, uint64_t (*moved)(const Counters&)) {
    if (gbps == 0) return;
    Level& level = levels.emplace_back(Level{name, {peaks.roof_tops() * 1e3, gbps}});
    for (const LayerProfile& layer : run.layers) level.bytes.push_back(real(moved(layer.counters)));
    backdate_straddling_bursts(run, level);
  };
  const double ghz = device.clock_mhz / 1e3;
  const double memory_gbps = traits_of(device.memory).peak_gbps;
  const SramConfig& sram = device.sram;

  add(device.memory.is_hbm() ? "HBM" : "Memory", memory_gbps,
      [](const Counters& each) { return each.dram_read_bytes + each.dram_write_bytes; });
  if (memory_gbps == 0 || peaks.dma_gbps < memory_gbps) {
    add("DMA, each way", peaks.dma_gbps,
        [](const Counters& each) { return std::max(each.load_bytes, each.store_bytes); });
  }
  if (device.l2.kib > 0) {
    add("L2", ghz * device.l2.bytes_per_cycle,
        [](const Counters& each) { return each.load_bytes + each.store_bytes; });
  }
  add("SRAM banks", ghz * device.cores * sram.banks * sram.bank_bytes_per_cycle,
      [](const Counters& each) { return each.bank_bytes; });
  add("SRAM ports", ghz * device.cores * sram.engine_bytes_per_cycle,
      [](const Counters& each) { return each.engine_bytes; });
  return levels;
}

double intensity_of(uint64_t macs, double bytes) {
  return bytes > 0 ? 2 * real(macs) / bytes : std::numeric_limits<double>::infinity();
}

}  // namespace systole
