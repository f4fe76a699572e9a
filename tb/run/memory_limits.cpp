#include "tb/run/memory_limits.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "sc_models/spec/memory_traits.h"
#include "sw/runtime/runtime.h"

namespace systole {
namespace {

/// So that no counter of 64 bits overflows.
constexpr uint64_t kMostMacs = uint64_t{1} << 62;
/// In one node of the host's, which shows no progress and would take many minutes for more.
constexpr uint64_t kMostPreparedElements = uint64_t{1} << 38;
/// To verify a layer, the host holds its elements again: as they are, in FP64 and as intervals.
constexpr uint64_t kVerifiedBytesAnElement = 40;
/// To measure its error, two interpreters hold them in FP64, and one of those reads them.
constexpr uint64_t kMeasuredBytesAnElement = 32;

/// What the host holds besides the device's memory. Saturates.
uint64_t copied_bytes(const Graph& graph, const RunOptions& options) {
  uint64_t output_bytes = 0;
  for (const Output& output : graph.outputs) {
    const DType format = graph.tensor_of(output.view).format.value_or(DType::fp32);
    output_bytes = saturating_sum(
        {output_bytes, saturating_product({output.view.elements(), bytes_of(format)})});
  }
  if (!options.interprets()) return output_bytes;
  const uint64_t bytes_an_element = (options.verify ? kVerifiedBytesAnElement : 0) +
                                    (options.measures_accuracy() ? kMeasuredBytesAnElement : 0);
  return std::max(output_bytes,
                  saturating_product({most_elements_of_a_node(graph), bytes_an_element}));
}

}  // namespace

uint64_t most_elements_of_a_node(const Graph& graph) {
  uint64_t most_elements = 0;
  for (const Node& node : graph.nodes) {
    uint64_t elements = node.output.elements();
    for (const View& input : node.inputs)
      elements = saturating_sum({elements, std::min(input.elements(), input.span())});
    most_elements = std::max(most_elements, elements);
  }
  return most_elements;
}

void require_host_memory(std::string_view name, uint64_t bytes, std::string_view way_out) {
  uint64_t available = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  for (const auto resource : {RLIMIT_DATA, RLIMIT_AS}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0) available = std::min<uint64_t>(available, limit.rlim_cur);
  }
  if (bytes <= available) return;
  throw InputError(
      fmt::format("{} needs {} of this computer's memory for its values, and there is {}{}", name,
                  format_bytes(bytes), format_bytes(available), way_out));
}

void require_device_memory(std::string_view name, uint64_t bytes, uint64_t free_bytes,
                           const MemoryConfig& memory) {
  if (bytes <= free_bytes) return;
  const uint64_t capacity = traits_of(memory).capacity_bytes;
  throw InputError(fmt::format(
      "{} needs {} of device memory, and {} is free; {}", name, format_bytes(bytes),
      format_bytes(free_bytes),
      memory.is_hbm() ? "memory.channels adds " + format_bytes(capacity / memory.channels) + " each"
                      : "memory.gib sets the capacity"));
}

void require_fit(const PreparedWorkload& prepared, uint64_t free_bytes, const MemoryConfig& memory,
                 const RunOptions& options) {
  const Schedule& schedule = prepared.schedule;
  const std::string name = printable(prepared.workload.name);
  const uint64_t bytes = memory_bytes_of(schedule);
  require_device_memory(name, bytes, free_bytes, memory);
  uint64_t macs = 0;
  for (const Layer& layer : schedule.layers) {
    const uint64_t steps = prepared.steps_of(layer);
    macs = saturating_sum({macs, saturating_product({macs_of(layer.shape), steps})});
  }
  if (macs > kMostMacs) throw InputError(name + " has more than 2^62 MACs, the limit of a run");
  if (options.simulation.timing_only) return;
  const PreparationCost preparation = preparation_cost(schedule);
  const uint64_t more = std::max(preparation.bytes, copied_bytes(schedule.graph, options));
  require_host_memory(name, saturating_sum({bytes, more}), "; a timing-only run keeps none");
  if (preparation.elements > kMostPreparedElements) {
    throw InputError(name +
                     " computes a constant from more than 2^38 elements, the limit of a run with "
                     "values; a timing-only run computes none");
  }
}

}  // namespace systole
