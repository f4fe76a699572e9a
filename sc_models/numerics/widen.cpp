#include "sc_models/numerics/widen.h"

#include <algorithm>
#include <array>

#include "sc_models/numerics/epilogue.h"
#include "sc_models/numerics/vector_lanes.h"

namespace systole {

void widen(DType from, DType to, const uint8_t* narrow, size_t count, uint8_t* wide) {
  std::array<float, 1024> values;
  for (size_t first = 0; first < count; first += values.size()) {
    const size_t length = std::min(values.size(), count - first);
    decode_elements(from, 1, &narrow[first * bytes_of(from)], length, values.data());
    apply_epilogue({DType::fp32, to}, reinterpret_cast<const uint32_t*>(values.data()), nullptr, 1,
                   length, &wide[first * bytes_of(to)]);
  }
}

}  // namespace systole
