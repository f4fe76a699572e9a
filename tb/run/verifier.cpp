#include "tb/run/verifier.h"

namespace systole {

Verifier::Verifier(const Graph& imported, const Executable& executable, const Runtime& runtime,
                   Platform& platform, const MmaArithmetic& mma, const Arithmetic& arithmetic)
    : Judge(
          imported, executable.schedule.graph, executable.schedule.preparation,
          {arithmetic.unit == Unit::mma ? std::optional(mma) : std::nullopt, arithmetic.float_sums},
          [&](TensorId tensor, uint64_t offset, std::span<uint8_t> bytes) {
            if (const auto& in_sram = executable.homes[tensor].sram_address) {
              platform.peek_sram(0, *in_sram + offset, bytes);
            } else {
              platform.bus().read_memory(runtime.address_of(tensor) + offset, bytes);
            }
          }) {}

}  // namespace systole
