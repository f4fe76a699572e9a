#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

// The register map, for the model, the driver and the manual alike. Every register is 64 bits
// wide and little-endian.
namespace systole {

inline constexpr uint64_t kRegisterBytes = 8;

enum class Access : uint8_t { read, write, read_write };

struct Register {
  std::string_view name;
  uint64_t offset;
  Access access;
  std::string_view help;
};

// X(constant, name, offset, access, help)
#define SYSTOLE_REGISTERS(X)                                                                      \
  X(kId, "id", 0x000, read, "The bytes `SYSTOLE` and a zero.")                                    \
  X(kStatus, "status", 0x008, read, "0 idle, 1 running, 2 stopped by a fault.")                   \
  X(kReset, "reset", 0x010, write,                                                                \
    "Drops waiting commands and, once started ones have ended, clears the fault, samples, "       \
    "interrupts and ring positions. `status` is then 0.")                                         \
  X(kIrqStatus, "irq_status", 0x018, read_write,                                                  \
    "Bit 0: a barrier left a sample. 1: another quarter of a ring was fetched. 2: the "           \
    "submission ended. 3: a fault. Write 1 to clear a bit.")                                      \
  X(kIrqEnable, "irq_enable", 0x020, read_write,                                                  \
    "The interrupt is high while a bit is set both here and in `irq_status`.")                    \
  X(kSamples, "samples", 0x028, read,                                                             \
    "Counter samples that wait, 64 at most. The counter registers show the oldest, or the "       \
    "running counts if none waits.")                                                              \
  X(kSamplePop, "sample_pop", 0x030, write, "Discards the oldest sample.")                        \
  X(kFault, "fault", 0x038, read, "Why the device stopped; 0 if it has not.")                     \
  X(kFaultCommand, "fault_command", 0x040, read,                                                  \
    "The command at fault: its opcode in bits 7:0, or 0 if it does not decode; its place in the " \
    "submission above.")                                                                          \
  X(kFaultOther, "fault_other", 0x048, read,                                                      \
    "The command that it raced or waited for, in the same form; 0 if there is none.")             \
  X(kFaultCore, "fault_core", 0x050, read, "The core that those commands belong to.")             \
  X(kDmaLimit, "dma_limit", 0x058, read_write,                                                    \
    "Above 0: from the next submission on, each DMA bus carries at most so many bytes a cycle.")  \
  X(kCoreLimit, "core_limit", 0x060, read_write,                                                  \
    "Above 0: from the next submission on, only so many cores take part. The others fetch "       \
    "nothing, and count as waiting at the barrier.")                                              \
  X(kRingBase, "ring_base", 0x1000, read_write,                                                   \
    "Memory address of the descriptor ring of core 0. These four repeat for each core, 0x100 "    \
    "apart.")                                                                                     \
  X(kRingEntries, "ring_entries", 0x1008, read_write,                                             \
    "Size of the ring. Descriptor i lies in entry i modulo this.")                                \
  X(kRingHead, "ring_head", 0x1010, read,                                                         \
    "Descriptors fetched since reset; their entries are free.")                                   \
  X(kDoorbell, "doorbell", 0x1018, read_write,                                                    \
    "Descriptors written since reset. Raising it starts or extends a submission.")

namespace reg {

#define SYSTOLE_OFFSET(constant, name, offset, access, help) \
  inline constexpr uint64_t constant = offset;
SYSTOLE_REGISTERS(SYSTOLE_OFFSET)
#undef SYSTOLE_OFFSET

/// kCapabilityFields and kCounterFields follow these offsets, a register each.
inline constexpr uint64_t kCapabilities = 0x100;
inline constexpr uint64_t kCounters = 0x400;

inline constexpr uint64_t kCoreStride = 0x100;
/// Where a core has one of the ring's registers.
constexpr uint64_t of_core(uint64_t offset, uint64_t core) { return offset + core * kCoreStride; }

}  // namespace reg

#define SYSTOLE_ROW(constant, name, offset, access, help) \
  Register{name, offset, Access::access, help},
inline constexpr std::array kRegisters{SYSTOLE_REGISTERS(SYSTOLE_ROW)};
#undef SYSTOLE_ROW
#undef SYSTOLE_REGISTERS

inline constexpr uint64_t kDeviceId = 0x00454C4F54535953;
inline constexpr size_t kSampleSlots = 64;

enum class Status : uint8_t { idle, running, faulted };

namespace irq {
inline constexpr uint64_t kSample = 1;
inline constexpr uint64_t kRingSpace = 2;
inline constexpr uint64_t kDone = 4;
inline constexpr uint64_t kFault = 8;
inline constexpr uint64_t kAll = kSample | kRingSpace | kDone | kFault;
}  // namespace irq

enum class Fault : uint8_t {
  none,
  ring,
  opcode,
  field,
  local_address,
  memory,
  hazard,
  deadlock,
  kernel,
  index
};

/// Indexed by Fault, as is the next.
inline constexpr auto kFaultNames =
    std::to_array<std::string_view>({"none", "ring", "opcode", "field", "local_address", "memory",
                                     "hazard", "deadlock", "kernel", "index"});
inline constexpr auto kFaultTexts = std::to_array<std::string_view>({
    "no fault",
    "the ring cannot be read, or the doorbell is outside it",
    "unknown opcode",
    "a field is out of range, or names types that the engine lacks",
    "a block lies outside its SRAM or accumulator space",
    "the memory refused an address",
    "hazard: it started on SRAM that an earlier command still uses",
    "deadlock: what it waits for can never finish",
    "a kernel did what it may not, which its report describes",
    "an index lies outside its table",
});

}  // namespace systole
