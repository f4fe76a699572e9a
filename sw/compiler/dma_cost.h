#pragma once

#include <cstdint>

#include "sc_models/spec/capabilities.h"
#include "sc_models/spec/core_timing.h"

// What a block is expected to take of a core's DMA, in cycles, however quick the memory is. The
// steps are those of docs/reference/core.md, for blocks that begin at any multiple of their width.
namespace systole {

/// Beside the memory's latency: from when its slot is free until a plain load has finished, less
/// its steps; and likewise for a store.
inline constexpr double kLoadWayCycles =
    kStartCycles + kMultiplyCycles + 3 + kRequestCycles + kLandCycles;
inline constexpr double kStoreWayCycles =
    kStartCycles + kMultiplyCycles + 3 + kSendCycles + kRetireCycles;
/// No step lands for so long before and after a load that is on the chip, or one that converts.
inline constexpr double kOnChipGapCycles = kLandCycles + kReadCycles;
inline constexpr double kConvertingGapCycles = kOnChipGapCycles + kLandCycles + kWidenCycles;

/// Rows of `bytes` that lie `pitch_bytes` apart.
struct RowsInMemory {
  double count;
  uint64_t bytes;
  uint64_t pitch_bytes;
  bool begin_beats = false;  ///< Wherever they lie, as those of a load on the chip do.
};

/// A run takes a step for each beat that it touches, however short it is.
double cycles_row_by_row(const Capabilities& device, const RowsInMemory& rows);
/// Rows that adjoin are one run.
double copying_cycles(const Capabilities& device, const RowsInMemory& rows);
/// Of rows that go through a converter one by one.
double converting_cycles(const Capabilities& device, const RowsInMemory& rows, DType dtype);
/// For the columns of a block to leave the corner turn.
double turning_cycles(const Capabilities& device, uint64_t rows, uint64_t cols);

}  // namespace systole
