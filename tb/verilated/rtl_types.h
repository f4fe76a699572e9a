#pragma once

#include <string_view>

#include "sc_models/numerics/dtype.h"

namespace systole {

/// The RTL has a datapath for it, and its pins can carry it.
constexpr bool rtl_has(DType dtype) {
  return dtype == DType::int8 || dtype == DType::fp16 || dtype == DType::bf16;
}

/// Throws InputError, naming the type and the `way_out`, unless rtl_has() it.
void require_rtl_type(DType dtype, std::string_view way_out);

}  // namespace systole
