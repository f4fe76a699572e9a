#include "tb/metrics/changes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "sc_models/base/error.h"
#include "sc_models/spec/float_stages.h"
#include "sc_models/spec/settings.h"
#include "sw/compiler/plan.h"
#include "tb/metrics/demands.h"
#include "tb/metrics/figures.h"

// A change relieves some parts of the device. A layer may gain the cycles that these no longer
// need, until another part is the limit.
namespace systole {
namespace {

/// Of the promise of a change that helps only by way of the mapper, or that helps many parts at
/// once. One that widens the limit itself is surer and cheaper.
constexpr double kIndirectShare = 0.8;

/// How a change relieves its parts.
enum class Relief : uint8_t {
  halves,
  retiles,  ///< The array gets other tiles, or more cores share them.
  reuses,   ///< Operands are loaded less often.
};

struct Candidate {
  std::string key, value;
  std::vector<Part> parts;
  Relief relief;
};

/// Those that cost no hardware come first, and so win a tie.
std::vector<Candidate> candidates_for(const DeviceConfig& device, Unit unit) {
  using enum Part;
  std::vector<Candidate> all;
  const auto add = [&](const char* key, auto value, std::vector<Part> parts,
                       Relief relief = Relief::halves) {
    all.push_back({key, fmt::to_string(value), std::move(parts), relief});
  };
  const std::vector<Part> traffic{memory, l2, interconnect, dma, buffers, banks};
  if (unit == Unit::array) {
    const auto retile = [&](const char* key, auto value) {
      add(key, value, {engine, ports}, Relief::retiles);
    };
    retile("mapper.swap", true);
    retile("array.overlap", true);
    if (const uint32_t needed = needed_float_stages(device); needed < float_stages(device))
      retile("array.float_stages", needed);
    for (const char* dataflow : {"os", "ws", "is"}) retile("array.dataflow", dataflow);
    retile("array.rows", device.array.rows / 2);
    retile("array.cols", device.array.cols * 2);
    retile("array.rows", device.array.rows * 2);
  } else {
    add("mma.macs_per_cycle", device.mma.macs_per_cycle * 2,
        device.sram.engine_bytes_per_cycle == 0 ? std::vector{engine, ports} : std::vector{engine});
    add("mma.pipeline_cycles", device.mma.pipeline_cycles / 2, {sums});
  }
  add("mapper.keep_outputs", true, traffic);
  add("vector.lanes", device.vector.lanes * 2, {vector});
  add("sram.engine_bytes_per_cycle", device.sram.engine_bytes_per_cycle * 2, {ports});
  add("sram.banks", device.sram.banks * 2, {banks});
  add("dma.bytes_per_cycle", device.dma.bytes_per_cycle * 2, {dma});
  add("dma.bursts_in_flight", device.dma.bursts_in_flight * 2, {buffers});
  add("command.queue_depth", device.queue_depth * 2, {commands});
  add("interconnect.bytes_per_cycle", device.interconnect.bytes_per_cycle * 2, {interconnect});
  add("l2.bytes_per_cycle", device.l2.bytes_per_cycle * 2, {l2});
  if (device.memory.is_hbm()) add("memory.channels", device.memory.channels * 2, {memory});
  add("memory.gbps", device.memory.gbps * 2, {memory});
  add("memory.latency_ns", device.memory.latency_ns / 2, {latency, buffers});
  const bool l2_is_further =
      device.l2.kib > 0 && device.l2.latency_cycles > device.interconnect.latency_cycles;
  add(l2_is_further ? "l2.latency_cycles" : "interconnect.latency_cycles",
      (l2_is_further ? device.l2.latency_cycles : device.interconnect.latency_cycles) / 2,
      {latency, buffers});
  add("host.launch_us", device.host.launch_us / 2, {launch});

  std::vector<Part> larger_blocks = traffic;
  if (unit == Unit::array) larger_blocks.push_back(sums);
  add("sram.kib", device.sram.kib * 2, larger_blocks, Relief::reuses);
  add("acc.kib", device.sram.acc_kib * 2, larger_blocks, Relief::reuses);
  add("l2.kib", device.l2.kib * 2, {memory}, Relief::reuses);
  add("cores", device.cores * 2, {engine, vector, sums, ports, banks, dma, buffers},
      Relief::retiles);
  return all;
}

/// Nothing if that changes nothing, or if --set would refuse it.
std::optional<DeviceConfig> changed_device(const Profile& run, const Candidate& candidate) {
  DeviceConfig device = run.device;
  try {
    apply_setting(device, candidate.key, candidate.value);
    validate(device);
  } catch (const InputError&) {
    return std::nullopt;
  }
  if (setting_text(device, candidate.key) == setting_text(run.device, candidate.key) ||
      why_idle(candidate.key, device, run.arithmetic.unit)) {
    return std::nullopt;
  }
  return device;
}

/// What a product's tiles ask of each core's array, if it never waits.
struct ArrayWork {
  double cycles, port_bytes;
};

ArrayWork array_work(const Operation& operation, const Capabilities& device, bool swap) {
  const Dims whole = dims_of(operation.shape);
  Dims tile = tile_of(operation, device, swap);
  tile.groups = groups_in_a_tile(operation, device, swap);
  const bool holds_an_operand = is_streamed(operation, device);
  const auto streamed = holds_an_operand ? streamed_dimension(device, swap) : &Dims::k;
  tile.*streamed = whole.*streamed;
  const Dims tiles = count_blocks(whole, tile);

  const double count = real(count_waves(tiles, device.cores)) * real(tiles.k);
  const double beats = real(tile.groups * whole.*streamed);
  const double rows = real(device.array_rows);
  const double cols = real(device.array_cols);
  const double stages =
      stages_of(operation.dtype, static_cast<uint32_t>(device.array_float_stages));
  const double in_flight =
      holds_an_operand ? beats + rows * (stages + 1) + cols : stages * beats + rows + cols;
  const double abreast = holds_an_operand ? 1 : std::min(stages, std::ceil(stages * beats / rows));
  const double spacing = device.array_overlap != 0 ? std::max(beats, rows) : in_flight / abreast;
  // The last tiles are in flight together, and their sums may have to come back before the next.
  const double sums_cycles = holds_an_operand ? real(tiles.k) * stages * rows : 0;
  const double operands = real(whole.k) * real(whole.m * tiles.n + whole.n * tiles.m);
  const double sums = real(whole.m * whole.n) * real(2 * tiles.k - 1);
  return {std::max(std::max(count - abreast, 0.0) * spacing + in_flight, sums_cycles),
          (operands * bytes_of(operation.dtype) + sums * kSumBytes) / real(device.cores)};
}

ArrayWork least_array_work(const Operation& operation, const DeviceConfig& device) {
  const Capabilities widths = capabilities_of(device);
  return std::ranges::min(array_work(operation, widths, false),
                          array_work(operation, widths, device.mapper_swap), {},
                          &ArrayWork::cycles);
}

/// What a layer would need on the `changed` device, given what it needs now.
Demands relieved(const Demands& now, const Candidate& candidate, const DeviceConfig& changed,
                 const Profile& run, const LayerProfile& layer) {
  const Counters& counters = layer.counters;
  double share = 0.5;
  if (candidate.relief == Relief::reuses) {
    const double loads = ratio(counters.load_bytes + counters.store_bytes, layer.tensor_bytes);
    share = 1 / std::clamp(loads, 1.0, 2.0);
  }
  // Cores that have nothing to do would only have company.
  if (changed.cores > run.device.cores) share += ratio(counters.stall_barrier, counters.cycles) / 2;
  Demands then = now;
  for (const Part part : candidate.parts) then[part] *= part == Part::sums ? 0.5 : share;

  const Shape& shape = layer.layer.shape;
  if (candidate.relief == Relief::retiles && run.arithmetic.unit == Unit::array &&
      is_product(shape)) {
    // Attention is tiled much like the product that gives its scores.
    const Shape product = std::holds_alternative<AttentionShape>(shape)
                              ? BatchedGemmShape{groups_of(shape), product_of(shape)}
                              : shape;
    const Operation operation{product, arithmetic_of(layer.layer, run.arithmetic).dtype};
    const ArrayWork before = least_array_work(operation, run.device);
    const ArrayWork after = least_array_work(operation, changed);
    then[Part::engine] = now[Part::engine] * after.cycles / before.cycles;
    then[Part::ports] = now[Part::ports] * after.port_bytes / before.port_bytes;
  }
  return then;
}

double saved_cycles(const Demands& now, const Demands& then, std::span<const Part> parts,
                    double cycles) {
  double relief = now.compute_cycles() - then.compute_cycles();
  if (relief < 0) return std::min(0.0, cycles - then.least_cycles());
  for (const Part part : parts) relief = std::max(relief, now[part] - then[part]);
  return std::min(relief, cycles - then.least_cycles());
}

}  // namespace

std::vector<Change> changes_to(const Profile& run) {
  std::vector<Demands> demands;
  demands.reserve(run.layers.size());
  for (const LayerProfile& layer : run.layers) demands.emplace_back(layer.counters, run.device);
  const Demands total = total_demands(run);

  std::vector<Change> changes;
  for (const Candidate& candidate : candidates_for(run.device, run.arithmetic.unit)) {
    const std::optional<DeviceConfig> device = changed_device(run, candidate);
    if (!device) continue;
    double all = 0;
    double saved = 0;
    for (size_t i = 0; i < demands.size(); ++i) {
      const Demands& now = demands[i];
      const double cycles = std::max(real(run.layers[i].counters.cycles), now.least_cycles());
      all += cycles;
      saved += saved_cycles(now, relieved(now, candidate, *device, run, run.layers[i]),
                            candidate.parts, cycles);
    }
    const bool is_indirect = candidate.relief == Relief::reuses || candidate.parts.size() > 2;
    changes.push_back({candidate.key + '=' + candidate.value, *device,
                       total.busiest(candidate.parts),
                       ratio(saved, all) * (is_indirect ? kIndirectShare : 1)});
  }
  std::ranges::stable_sort(changes, std::greater(), &Change::promise);
  return changes;
}

}  // namespace systole
