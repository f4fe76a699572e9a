#include "tb/run/tuning.h"

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>

#include "sc_models/base/error.h"
#include "sc_models/spec/settings.h"
#include "tb/metrics/figures.h"
#include "tb/run/excerpt.h"
#include "tb/run/lesser_devices.h"

namespace systole {
namespace {

/// A smaller share of the time is not worth a search, nor the traffic that less hardware adds.
constexpr double kLeastGain = 0.005;
constexpr double kLeastGainByPacing = 0.01;
/// In a shorter run, the few round trips and refreshes outweigh the mapping.
constexpr double kLeastTunedCycles = 2000;
/// Estimates that may be wrong by a smaller share of the network's time are trusted.
constexpr double kMostDoubt = 0.015;
/// A device that is expected to be this many times slower is no rival, nor is any below it.
constexpr double kRivalMargin = 1.15;

// Effort counts work and not time, so that results are the same on any computer. The simulator
// gets through the most in about a second.
constexpr uint64_t kMostTuningEffort = 1'500'000'000;
constexpr uint64_t kLeastTrials = 5;
constexpr uint64_t kMostEffortInTrials = 200;  ///< Of the device's own mapping.
constexpr uint64_t kEffortToLower = 20'000;    ///< For each layer.
constexpr uint64_t kEffortToPlan = 150'000;    ///< For each different layer and core.
constexpr uint64_t kMostTunedCores = 32;

double expected_cycles_of(const Executable& executable) {
  double sum = 0;
  for (const Mapping& mapping : executable.mappings) sum += mapping.estimate.cycles;
  return sum;
}

/// Goes down from a device, the most promising first. Wherever the commands change, it measures
/// them and goes on down each resource from there.
class Tuner {
 public:
  Tuner(Tuned own, const CompileOptions& options)
      : options_(options),
        excerpt_(own.executable, own.mapped_for),
        best_(std::move(own)),
        device_cores_(best_.mapped_for.cores),
        dma_width_(best_.mapped_for.dma.bytes_per_cycle),
        expected_cycles_(expected_cycles_of(best_.executable)),
        effort_to_compile_(best_.executable.mappings.size() * kEffortToLower +
                           excerpt_.size() * best_.mapped_for.cores * kEffortToPlan) {}

  Tuned finish() && {
    const bool is_doubtful = excerpt_.most_doubtful_cycles() > kMostDoubt * expected_cycles_;
    if (excerpt_.size() == 0 || expected_cycles_ < kLeastTunedCycles ||
        (!is_doubtful && best_.mapped_for.cores == 1 && best_.mapped_for.l2.kib == 0)) {
      return std::move(best_);
    }
    const Excerpt::Digest own = excerpt_.digest(best_.executable);
    hashes_.insert(own.hash);
    if (own.effort > kMostTuningEffort / kLeastTrials) return std::move(best_);
    effort_ = own.effort;
    most_effort_ = std::min(kMostTuningEffort, kMostEffortInTrials * own.effort);

    // Errors in many different layers cancel out, unless they have one cause.
    const bool tries_all =
        is_doubtful && best_cycles() > (1 + kMostDoubt) * excerpt_.least_cycles();
    search(std::span(kResources).first(tries_all ? kResources.size() : kNetworkWideResources));
    if (tries_all) {
      park_cores(own.effort);
      pace_dma(own.effort);
    }
    best_.effort = effort_;
    return std::move(best_);
  }

 private:
  struct Rival {
    Tuned tuned;
    uint64_t effort;
  };

  void search(std::span<const Resource> resources) {
    // One core is mapped in ways that several are not, however slow two may be.
    DeviceConfig lone = best_.mapped_for;
    if (std::exchange(lone.cores, 1) > 1) visit(lone);
    for (const Resource& resource : resources) go_down(resource, best_.mapped_for);

    while (!rivals_.empty() && is_rival(rivals_.begin()->first)) {
      Rival rival = std::move(rivals_.extract(rivals_.begin()).mapped());
      if (!spend(rival.effort)) return;
      const DeviceConfig device = rival.tuned.mapped_for;
      measure(std::move(rival.tuned));
      for (const Resource& resource : resources) go_down(resource, device);
    }
  }

  /// Cores that have no work still fetch barriers, after which the others meet the DRAM otherwise.
  void park_cores(uint64_t effort) {
    if (device_cores_ == 1) return;
    const uint64_t hash = excerpt_.digest(best_.executable).hash;
    Tuned fewest = best_;
    while (const auto device = with_less(kResources.front(), fewest.mapped_for)) {
      effort_ += effort_to_compile_;
      std::optional<Executable> executable = compile_for(*device);
      if (!executable || excerpt_.digest(*executable).hash != hash) break;
      fewest = {std::move(*executable), *device};
    }
    if (fewest.mapped_for.cores == device_cores_) return;
    fewest.executable.core_limit = fewest.mapped_for.cores;
    effort_ += effort;
    measure(std::move(fewest));
  }

  /// Where the memory is the limit, bursts that come sooner can meet it in a worse order.
  void pace_dma(uint64_t effort) {
    Executable paced = best_.executable;
    for (paced.dma_limit = std::bit_floor(dma_width_ - 1); paced.dma_limit >= kSumBytes;
         paced.dma_limit /= 2) {
      effort_ += effort;
      const double cycles = excerpt_.measure_cycles(paced);
      if (cycles > best_cycles() * (1 + kLeastGainByPacing)) return;
      if (cycles > best_cycles() * (1 - kLeastGainByPacing)) continue;
      best_cycles_ = cycles;
      best_.executable.dma_limit = paced.dma_limit;
      best_.mapped_for.dma.bytes_per_cycle = static_cast<uint32_t>(paced.dma_limit);
    }
  }

  bool spend(uint64_t effort) {
    if (effort_ + effort > most_effort_) return false;
    effort_ += effort;
    return true;
  }

  bool is_rival(double expected_cycles) const {
    return expected_cycles < kRivalMargin * std::max(expected_cycles_, best_cycles_.value_or(0));
  }

  /// Measured when it is first needed.
  double best_cycles() {
    if (!best_cycles_) best_cycles_ = excerpt_.measure_cycles(best_.executable);
    return *best_cycles_;
  }

  void measure(Tuned rival) {
    const double cycles = excerpt_.measure_cycles(rival.executable);
    if (cycles >= best_cycles() * (1 - kLeastGain)) return;
    best_cycles_ = cycles;
    best_ = std::move(rival);
  }

  void go_down(const Resource& resource, const DeviceConfig& from) {
    std::optional<DeviceConfig> device = with_less(resource, from);
    while (device && visit(*device)) device = with_less(resource, *device);
  }

  static std::string name_of(const DeviceConfig& device) {
    std::string name;
    for (const Resource& resource : kResources) name += setting_text(device, resource.key) + ' ';
    return name;
  }

  /// Returns true if the device is a rival but brings nothing new, so that one must look below it.
  bool visit(const DeviceConfig& device) {
    const auto [entry, is_new] = visited_.try_emplace(name_of(device), false);
    if (!is_new) return entry->second;
    if (!is_rival(cycles_at_peak(device)) || !spend(effort_to_compile_)) return false;
    std::optional<Executable> executable = compile_for(device);
    if (!executable) return false;
    const double expected_cycles = expected_cycles_of(*executable);
    if (!is_rival(expected_cycles)) return false;
    const Excerpt::Digest digest = excerpt_.digest(*executable);
    entry->second = !hashes_.insert(digest.hash).second;
    if (!entry->second)
      rivals_.emplace(expected_cycles, Rival{{std::move(*executable), device}, digest.effort});
    return entry->second;
  }

  double cycles_at_peak(const DeviceConfig& device) const {
    double cycles = 0;
    const Executable& best = best_.executable;
    for (size_t i = 0; i < best.mappings.size(); ++i) {
      if (best.mappings[i].is_on_vector_unit()) continue;
      const Layer& layer = best.schedule.layers[i];
      const Arithmetic own = arithmetic_of(layer, {options_.unit, options_.precision.dtype});
      cycles += real(macs_of(layer.shape)) / peak_macs_per_cycle(device, own);
    }
    return cycles;
  }

  /// Nothing if a layer does not fit.
  std::optional<Executable> compile_for(const DeviceConfig& device) const {
    try {
      return compile(best_.executable.schedule, capabilities_of(device), options_);
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  const CompileOptions& options_;
  const Excerpt excerpt_;
  Tuned best_;
  const uint64_t device_cores_, dma_width_;
  std::optional<double> best_cycles_;
  const double expected_cycles_;  ///< Of the device's own mapping.
  const uint64_t effort_to_compile_;
  uint64_t effort_ = 0, most_effort_ = 0;
  std::map<std::string, bool> visited_;
  std::set<uint64_t> hashes_;
  std::multimap<double, Rival> rivals_;  ///< By the cycles that are expected on their own devices.
};

}  // namespace

Tuned compile_and_tune(Schedule schedule, const DeviceConfig& device,
                       const CompileOptions& options) {
  const Capabilities capabilities = capabilities_of(device);
  Tuned own{compile(std::move(schedule), capabilities, options), device};
  // A generation's sampled steps must be mapped as all of them would be.
  const bool generates = own.executable.schedule.layers.back().step > 0;
  if (!device.mapper_tune || generates || device.cores > kMostTunedCores ||
      keeps_tiles_whole(capabilities, options.unit))
    return own;
  return Tuner(std::move(own), options).finish();
}

}  // namespace systole
