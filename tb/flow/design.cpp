#include "tb/flow/design.h"

#include <array>

namespace systole {

std::span<const DesignKind> design_kinds() {
  static constexpr std::array kKinds{
      DesignKind{"array", "timing.gate_delay|array.!(overlap)", array_design},
      DesignKind{"mma", "mma.!(efficiency)|array.*", mma_design},
  };
  return kKinds;
}

}  // namespace systole
