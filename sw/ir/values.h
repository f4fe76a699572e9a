#pragma once

#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "sc_models/numerics/dtype.h"
#include "sc_models/numerics/encoding.h"

// Where the elements of a tensor come from, if no node computes them.

namespace systole {

/// Stands in for what the user did not give: evenly spread over `mean` ± `spread`.
struct Seeded {
  double mean = 0;
  double spread = 0;      ///< 0 leaves it to seed_values().
  bool is_whole = false;  ///< Rounded down to whole numbers, so below `mean` + `spread`.
  uint64_t key = 0;
};

/// Seeded bit patterns from the whole range of a type, for testing arithmetic.
///  - `int4`, `int8`, `e4m3`, `e5m2` and `fp16`: every finite bit pattern.
///  - `bf16` and `tf32`: every sign and significand, from 2^-15 up to 2^17. Their whole range would
///    turn most sums into infinities, which check nothing.
///  - `int32` and `fp32`: up to about one product of those.
struct FullRange {
  DType dtype = DType::int8;
  uint64_t seed = 1;
  uint64_t stream = 0;  ///< Each is independent of the others.
};

struct Filled {
  double value = 0;
};

/// Each element is its own index.
struct Ramp {};

using Values = std::variant<std::monostate, Stored, Seeded, FullRange, Filled, Ramp>;

/// The elements from `first` on. Without values, zeros.
void read_values(const Values& values, uint64_t first, std::span<double> numbers);

/// Elements in a type that the vector kernel reads, at any alignment.
struct Elements {
  DType dtype;
  const uint8_t* bytes;
};

/// `count` elements from `first` on: where they lie, if they are stored in such a type, and
/// otherwise made in `scratch`. Integers of other widths become INT32, and saturate, but
/// full-range INT4 comes as INT8.
Elements elements_of(const Values& values, uint64_t first, uint64_t count,
                     std::vector<uint8_t>& scratch);

}  // namespace systole
