#pragma once

#include <sysc/kernel/sc_simcontext.h>
#include <sysc/utils/sc_report_handler.h>

namespace systole {

/// A fresh SystemC kernel, so that one process can elaborate and run many models in turn, which
/// IEEE 1666 does not provide for. One at a time; declare it before the modules that it serves.
class SimulationContext {
 public:
  SimulationContext();
  ~SimulationContext();
  SimulationContext(const SimulationContext&) = delete;
  SimulationContext& operator=(const SimulationContext&) = delete;

  /// As sc_start(), but an exception from a process keeps its type, so bad input stays bad input.
  static void run(const sc_core::sc_time& longest);

 private:
  sc_core::sc_simcontext* outer_;
  sc_core::sc_report_handler_proc outer_handler_;
};

}  // namespace systole
