#include "tb/run/verifier.h"

namespace systole {
namespace {

Judge::Engine engine_of(const Executable& executable, const MmaArithmetic& mma, Unit unit) {
  if (unit == Unit::array) return {};
  for (const Mapping& mapping : executable.mappings) {
    if (const auto* product = std::get_if<Operation>(&mapping.operation))
      return {mma, product->float_sums};
  }
  return {mma};
}

}  // namespace

Verifier::Verifier(const Graph& imported, const Executable& executable, const Runtime& runtime,
                   Platform& platform, const MmaArithmetic& mma, Unit unit)
    : Judge(imported, executable.schedule.graph, executable.schedule.preparation,
            engine_of(executable, mma, unit),
            [&](TensorId tensor, uint64_t offset, std::span<uint8_t> bytes) {
              if (const auto& in_sram = executable.homes[tensor].sram_address) {
                platform.peek_sram(0, *in_sram + offset, bytes);
              } else {
                platform.bus().read_memory(runtime.address_of(tensor) + offset, bytes);
              }
            }) {}

}  // namespace systole
