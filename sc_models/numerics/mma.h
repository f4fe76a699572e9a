#pragma once

#include <memory>

#include "sc_models/numerics/matmul.h"
#include "sc_models/numerics/mma_datapath.h"

namespace systole {

/// The MMA unit's arithmetic, written to be read. `args.dtype` is the datapath's operand type.
void mma_scalar(const MmaDatapath& datapath, const MatmulArgs& args);

/// The bits of mma_scalar() at SIMD speed. An instance keeps its buffers between calls.
class MmaKernel {
 public:
  MmaKernel();
  ~MmaKernel();
  void run(const MmaDatapath& datapath, const MatmulArgs& args);

 private:
  MatmulKernel array_;
  std::unique_ptr<struct MmaBuffers> packed_;
};

}  // namespace systole
