#include "sc_models/numerics/widen.h"

#include <algorithm>
#include <array>

#include "sc_models/numerics/epilogue.h"
#include "sc_models/numerics/formats.h"
#include "sc_models/numerics/mma_operand.h"

namespace systole {

void widen(DType from, DType to, const uint8_t* narrow, size_t count, uint8_t* wide) {
  std::array<uint32_t, 1024> values{};
  for (size_t first = 0; first < count; first += values.size()) {
    const size_t length = std::min(values.size(), count - first);
    for (size_t i = 0; i < length; ++i)
      values[i] = float_to_bits(operand_value(from, narrow, first + i));
    apply_epilogue({DType::fp32, to}, values.data(), nullptr, 1, length,
                   &wide[first * bytes_of(to)]);
  }
}

}  // namespace systole
