#include "sc_models/spec/core_timing.h"

namespace systole {

uint32_t check_cycles(const Action& /*action*/) { return 16; }

}  // namespace systole
