#include "tb/platform/simulation_context.h"

#include <atomic>
#include <exception>
#include <stdexcept>
#include <systemc>
#include <utility>
#include <vector>

// The SystemC library refers to sc_main, which a program with its own main() does not have.
extern "C" __attribute__((weak)) int sc_main(int /*argc*/, char** /*argv*/) { return 1; }

namespace systole {
namespace {

// SystemC finds its kernel and its report handler through globals, so these belong to the process.
std::atomic<bool> kernel_in_use = false;
std::exception_ptr thrown_in_process;

/// SystemC reports an exception from a process while it is still being handled.
void report(const sc_core::sc_report& message, const sc_core::sc_actions& actions) {
  if ((actions & sc_core::SC_THROW) != 0) thrown_in_process = std::current_exception();
  sc_core::sc_report_handler::default_handler(message, actions);
}

/// SystemC 3.0 would delete the threads that have not ended after their coroutine package, and
/// crash. So they are never deleted. Our own models have none.
void keep_threads(const std::vector<sc_core::sc_object*>& objects) {
  static auto* const kept = new std::vector<sc_core::sc_process_handle>;
  for (sc_core::sc_object* object : objects) {
    const sc_core::sc_process_handle process(object);
    if (process.proc_kind() == sc_core::SC_THREAD_PROC_) kept->push_back(process);
    keep_threads(object->get_child_objects());
  }
}

}  // namespace

SimulationContext::SimulationContext() : outer_(sc_core::sc_curr_simcontext) {
  if (kernel_in_use.exchange(true)) {
    throw std::logic_error("a process can hold only one platform at a time");
  }
  sc_core::sc_default_global_context = sc_core::sc_curr_simcontext = new sc_core::sc_simcontext;
  outer_handler_ = sc_core::sc_report_handler::set_handler(report);
}

void SimulationContext::run(const sc_core::sc_time& longest) {
  try {
    sc_core::sc_start(longest, sc_core::SC_EXIT_ON_STARVATION);
  } catch (const sc_core::sc_report&) {
    if (thrown_in_process) std::rethrow_exception(std::exchange(thrown_in_process, nullptr));
    throw;
  }
}

SimulationContext::~SimulationContext() {
  sc_core::sc_report_handler::set_handler(outer_handler_);
  keep_threads(sc_core::sc_get_top_level_objects());
  delete sc_core::sc_curr_simcontext;
  sc_core::sc_default_global_context = sc_core::sc_curr_simcontext = outer_;
  kernel_in_use = false;
}

}  // namespace systole
