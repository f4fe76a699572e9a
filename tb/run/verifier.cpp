#include "tb/run/verifier.h"

namespace systole {
namespace {

std::vector<uint64_t> k_parts_of(const Executable& executable) {
  std::vector<uint64_t> parts;
  parts.reserve(executable.mappings.size());
  for (const Mapping& mapping : executable.mappings) {
    const auto* rated = std::get_if<RatedPlan>(&mapping.plan);
    parts.push_back(rated != nullptr ? rated->plan.split : 1);
  }
  return parts;
}

}  // namespace

reference::Look look_into(Platform& platform, const Runtime& runtime,
                          const Executable& executable) {
  return [&](TensorId tensor, uint64_t offset, std::span<uint8_t> bytes) {
    const Home& home = executable.homes[tensor];
    if (home.sram_address) {
      platform.peek_sram(0, *home.sram_address + offset, bytes);
    } else {
      platform.peek(home.striped_address.value_or(runtime.address_of(tensor)) + offset, bytes);
    }
  };
}

Judge::Engine engine_of(const Executable& executable, const MmaArithmetic& mma,
                        const Arithmetic& arithmetic) {
  return {arithmetic.unit == Unit::mma ? std::optional(mma) : std::nullopt, arithmetic.float_sums,
          k_parts_of(executable)};
}

Verifier::Verifier(const Graph& imported, const Executable& executable, const Runtime& runtime,
                   Platform& platform, const MmaArithmetic& mma, const Arithmetic& arithmetic)
    : Judge(imported, executable.schedule.graph, executable.schedule.preparation,
            engine_of(executable, mma, arithmetic), look_into(platform, runtime, executable)),
      executable_(executable) {}

}  // namespace systole
