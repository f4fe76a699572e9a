#pragma once

#include <span>

#include "sc_models/numerics/mma_datapath.h"

// The reference's own statement of the MMA unit's block arithmetic, in exact FP64 steps.
namespace systole::reference {

struct Factor {
  float value;
  int exponent;  ///< As its format writes it: a subnormal's is the least, not its own.
};

Factor factor_of(const MmaDatapath& datapath, float value);

/// c + a · b, for any method but a chain.
float sum_in_blocks(const MmaDatapath& datapath, std::span<const Factor> a,
                    std::span<const Factor> b, float c);

}  // namespace systole::reference
