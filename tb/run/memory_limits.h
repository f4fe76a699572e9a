#pragma once

#include <cstdint>
#include <string_view>

#include "sc_models/spec/device_config.h"
#include "tb/run/prepare.h"

// For refusing a run at once, and not when it has filled a memory.
namespace systole {

/// That the interpreter holds for it: its output and its inputs. Saturates.
uint64_t most_elements_of_a_node(const Graph& graph);

/// Throws InputError, giving the sizes and then `way_out`, unless this computer has what `name`
/// needs and lets the process take it.
void require_host_memory(std::string_view name, uint64_t bytes, std::string_view way_out = "");

/// Throws InputError, giving the sizes, unless what `name` needs is free.
void require_device_memory(std::string_view name, uint64_t bytes, uint64_t free_bytes,
                           const MemoryConfig& memory);

/// Both, for a workload; and that neither its counters nor the host's share of it are too large.
void require_fit(const PreparedWorkload& prepared, uint64_t free_bytes, const MemoryConfig& memory,
                 const RunOptions& options);

}  // namespace systole
