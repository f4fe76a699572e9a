#include "tb/run/memory_limits.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "sc_models/spec/memory_traits.h"

namespace systole {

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

}  // namespace systole
