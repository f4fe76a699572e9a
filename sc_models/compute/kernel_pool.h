#pragma once

#include <deque>

#include "sc_models/base/thread_pool.h"
#include "sc_models/numerics/mma.h"

namespace systole {

/// The SIMD kernels that a device's engines share. A large product is cut into bands of sums, one
/// for each thread. Each sum still takes all its terms in order, so the bits are the same.
/// The other threads do only arithmetic, within the call, and know nothing of SystemC.
class KernelPool {
 public:
  /// `threads` counts the caller's.
  explicit KernelPool(unsigned threads) : threads_(threads) {}

  /// The array's datapath is the default one, a chain.
  void run(const MmaDatapath& datapath, const MatmulArgs& args);

 private:
  unsigned threads_;
  std::deque<MmaKernel> kernels_ = std::deque<MmaKernel>(1);  // One a band.
  ThreadPool pool_;
};

}  // namespace systole
