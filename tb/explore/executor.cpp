#include "tb/explore/executor.h"

#include <cstdlib>

#include "sc_models/compute/kernel_pool.h"
#include "tb/os/interruption.h"

namespace systole {

void execute(const Batch& batch, const ExecutorOptions& options) {
  const DeferredInterrupts deferred;
  // The items inherit this: there is already one of them to a core.
  setenv("SYSTOLE_THREADS", "1", /*replace=*/0);
  default_threads();  // Refuses a bad value once, and not in each item.
  if (options.kind == ExecutorOptions::Kind::slurm) {
    execute_on_slurm(batch, options);
  } else {
    execute_locally(batch, options.jobs == 0 ? available_cores() : options.jobs);
  }
}

}  // namespace systole
