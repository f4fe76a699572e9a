#include "tb/verilated/rtl_types.h"

#include <fmt/core.h>

#include "sc_models/base/error.h"

namespace systole {

void require_rtl_type(DType dtype, std::string_view way_out) {
  if (rtl_has(dtype)) return;
  throw InputError(
      fmt::format("the RTL has no {}, only int8, fp16 and bf16; {}", info(dtype).name, way_out));
}

}  // namespace systole
