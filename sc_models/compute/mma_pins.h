#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "sc_models/spec/device_config.h"
#include "sc_models/spec/units.h"

namespace systole {

/// The lanes of an MMA unit. In a cycle, each of its ways takes `rows` × `cols` sums of a fragment,
/// and each lane adds a fragment's depth of products to one of those.
struct MmaShape {
  static constexpr uint32_t kMostWays = 8;

  uint32_t rows = 1, cols = 1, ways = 1;

  uint32_t lanes() const { return rows * cols; }  ///< Of one way.
};

/// Throws InputError if no lanes give that rate.
MmaShape mma_shape(uint32_t macs_per_cycle);

/// Whether lanes can do it: each takes whole blocks, and none is sparse or has FP32 operands.
bool lanes_can_do(const MmaArithmetic& profile, const Arithmetic& arithmetic);
/// Throws InputError, naming the setting or option that is in the way, unless they can.
void require_lanes_for(const MmaArithmetic& profile, const Arithmetic& arithmetic);

/// A row of A or a column of B, as deep as a fragment: little-endian, k = 0 first, INT4 packed.
using MmaVector = std::array<uint8_t, 32>;

/// What a beat gives one way. It is unused if no row is valid.
struct MmaPart {
  explicit MmaPart(const MmaShape& shape)
      : row_valid(shape.rows),
        col_valid(shape.cols),
        a(shape.rows),
        b(shape.cols),
        c(shape.lanes()) {}

  DType dtype = DType::int8;
  bool float_sums = false;  ///< Integers add into FP32.
  uint32_t depth = 1;       ///< The products that count, from 1 to a fragment's depth.
  std::vector<uint8_t> row_valid, col_valid;
  std::vector<MmaVector> a, b;
  std::vector<uint32_t> c;  ///< Row-major.
};

/// The MMA unit has two valid/ready channels. Each beat that goes in gives one of results, in
/// order.
struct MmaInputs {
  explicit MmaInputs(const MmaShape& shape) : parts(shape.ways, MmaPart(shape)) {}

  bool reset = false;
  bool in_valid = false;
  std::vector<MmaPart> parts;
  bool out_ready = true;
};

struct MmaOutputs {
  explicit MmaOutputs(const MmaShape& shape) : out(size_t{shape.ways} * shape.lanes()) {}

  bool in_ready = false;
  bool out_valid = false;
  std::vector<uint32_t> out;  ///< Way after way. 0 in the lanes that were left out.
  bool busy = false;          ///< A beat's results have not left.
};

/// An MMA unit seen from its pins. A cycle is: drive the inputs, settle(), read the outputs,
/// clock(). It throws ArrayError as an array does.
class PinMma {
 public:
  virtual ~PinMma() = default;
  virtual const MmaOutputs& settle(const MmaInputs& in) = 0;
  /// The rising edge, with the inputs of the last settle(). Results depend on no input, so those of
  /// the next cycle are known from here on, and can be its `c`.
  virtual const MmaOutputs& clock(const MmaInputs& in) = 0;
};

}  // namespace systole
