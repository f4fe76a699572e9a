#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "sc_models/spec/descriptors.h"

// The depths of a core's pipelines. The model waits so long, the RTL has so many registers, and
// docs/reference/core.md says where each applies.
namespace systole {

// X(name, cycles, help)
#define SYSTOLE_DEPTHS(X)                                                                          \
  X(Read, 4, "From a request to local memory until its data.")                                     \
  X(Write, 2, "From a write to local memory until a read that sees it may be requested.")          \
  X(Multiply, 3, "A product of the address arithmetic.")                                           \
  X(MmaSetup, 12, "From when the MMA unit takes a MATMUL until its sequencer may begin on it.")    \
  X(MmaFeed, 4, "What the MMA unit's corner turns and operand registers add to a read.")           \
  X(MmaGather, 2, "What gathering its results into rows adds to their writes.")                    \
  X(Divide, 17, "A quotient of the address arithmetic.")                                           \
  X(Fetch, 3, "From when a fetch of descriptors is due until the memory port may send it.")        \
  X(Buffer, 3, "From a descriptor's last beat until its check may begin.")                         \
  X(Compare, 9, "From the end of a check until the command is queued: the search for hazards.")    \
  X(Start, 2, "From when a command is queued, or what it awaits finishes, until it is offered.")   \
  X(Groups, 22, "Finding where in local memory the first scale of a load lies.")                   \
  X(Request, 4, "From a load piece's last address step until the memory port may send it.")        \
  X(Land, 7, "From the last step of a plain load until it finishes.")                              \
  X(Turn, 2, "From the last step that fills the corner turn until the first that empties it.")     \
  X(Widen, 9, "A load's converter.")                                                               \
  X(Finish, 16, "The output stage.")                                                               \
  X(Send, 26, "From a store piece's last step until the memory port may send it.")                 \
  X(Retire, 1, "From a store's last write response until it finishes.")                            \
  X(Index, 9, "From the end of a row of a look-up until that of a new index begins.")              \
  X(Setup, 14, "From when an engine takes a MATMUL until it reads an operand, or takes the next.") \
  X(Feed, 7, "From the last read of a tile's first operands until its first beat.")                \
  X(WriteBack, 2, "From the cycle after an engine's last result until that can be read.")          \
  X(Preload, 7, "From when sums can be read until a tile that goes on from them may begin.")

struct PipelineDepth {
  std::string_view name;
  uint32_t cycles;
  std::string_view help;
};

#define SYSTOLE_CONSTANT(name, cycles, help) inline constexpr uint32_t k##name##Cycles = cycles;
SYSTOLE_DEPTHS(SYSTOLE_CONSTANT)
#undef SYSTOLE_CONSTANT

#define SYSTOLE_ROW(name, cycles, help) PipelineDepth{#name, cycles, help},
inline constexpr std::array kPipelineDepths{SYSTOLE_DEPTHS(SYSTOLE_ROW)};
#undef SYSTOLE_ROW
#undef SYSTOLE_DEPTHS

/// The most descriptors in one fetch. The buffer holds two such batches.
inline constexpr uint32_t kFetchBatch = 16;
/// Rows of the loads' corner turn, and so of a transposed piece.
inline constexpr uint32_t kTurnRows = 32;
/// The most unfinished MATMULs that an engine holds.
inline constexpr uint32_t kEngineMatmuls = 16;
/// No AXI burst crosses a multiple of the first, or has more beats than the second.
inline constexpr uint32_t kAxiPageBytes = 4096;
inline constexpr uint32_t kAxiMostBeats = 256;

/// The least that a check takes, and all that it takes of bytes which are no command.
inline constexpr uint32_t kShortestCheckCycles = 8;
/// From when the command processor takes a descriptor until it can take the next.
uint32_t check_cycles(const Action& action);

/// From when an address generator takes a command until its first run.
uint32_t walk_setup_cycles(const Load& load);
uint32_t walk_setup_cycles(const Gather& gather);
uint32_t walk_setup_cycles(const Store& store);

}  // namespace systole
