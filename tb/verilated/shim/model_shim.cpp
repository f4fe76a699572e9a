// A C interface to a Verilated module. The program holds this text, compiles it with each model,
// and loads the result; tb/verilated/verilated_model.cpp is the other side. It puts a definition of
// PORTS in front: PORT(name) for each.

#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "Vtop.h"
#include "verilated_cov.h"
#include "verilated_save.h"
#include "verilated_syms.h"

#if VM_TRACE_FST
#include "verilated_fst_c.h"
using Trace = VerilatedFstC;
#elif VM_TRACE
#include "verilated_vcd_c.h"
using Trace = VerilatedVcdC;
#endif

#define EXPORTED extern "C" __attribute__((visibility("default")))

namespace {

constexpr uint64_t kHalfCyclePs = 500;

struct Model {
  explicit Model(int seed) {
    context.threads(1);
    context.randReset(2);
    context.randSeed(seed);
    context.traceEverOn(VM_TRACE != 0);
    top = std::make_unique<Vtop>(&context, "");
  }

  VerilatedContext context;
  std::unique_ptr<Vtop> top;
  bool is_saved = false;  ///< What happens until it is restored takes no time, and makes no waves.
#if VM_TRACE
  Trace trace;
#endif
};

/// This thread's warnings and errors in this step, each from its severity on: "%Error: ...".
thread_local std::vector<std::string> messages;
thread_local std::string stop_cause;

/// An assertion prints its error and then stops.
[[noreturn]] void stop(const char* file, int line, const std::string& cause) {
  stop_cause = std::string(file) + ":" + std::to_string(line) + ": " + cause;
  if (!messages.empty() && messages.back().rfind("%Warning", 0) != 0) {
    stop_cause = messages.back().substr(messages.back().find(' ') + 1);
    messages.pop_back();
  }
  throw std::runtime_error(stop_cause);
}

}  // namespace

/// Keeps warnings and errors for the host. Whatever else is printed must stay out of standard
/// output.
int systole_printf(const char* format, ...) {
  std::array<char, 4096> text{};
  va_list values;
  va_start(values, format);
  const int length = std::vsnprintf(text.data(), text.size(), format, values);
  va_end(values);
  const char* message = nullptr;
  for (const char* severity : {"%Error: ", "%Fatal: ", "%Warning: "}) {
    if ((message = std::strstr(text.data(), severity)) != nullptr) break;
  }
  if (message != nullptr) {
    messages.emplace_back(message);
  } else {
    std::fputs(text.data(), stderr);
  }
  return length;
}

void vl_stop(const char* filename, int linenum, const char* /*hier*/) {
  stop(filename, linenum, "$stop");
}
void vl_finish(const char* filename, int linenum, const char* /*hier*/) {
  stop(filename, linenum, "$finish");
}
void vl_fatal(const char* filename, int linenum, const char* /*hier*/, const char* msg) {
  stop(filename, linenum, msg);
}

/// Returns null if the waves cannot be written. An empty path asks for none.
EXPORTED void* systole_open([[maybe_unused]] const char* waves_path, int seed) {
  auto model = std::make_unique<Model>(seed);
#if VM_TRACE
  if (*waves_path == 0) return model.release();
  model->top->trace(&model->trace, 99);
  model->trace.open(waves_path);
  if (!model->trace.isOpen()) return nullptr;
#endif
  return model.release();
}

EXPORTED void systole_close(void* handle) {
  const std::unique_ptr<Model> model(static_cast<Model*>(handle));
  Verilated::threadContextp(&model->context);  // Its scopes sign off from the thread's context.
}

/// Verilator keeps a port in the smallest integer that holds it, or in 32-bit words.
EXPORTED void* systole_port(void* handle, const char* name) {
  Vtop& top = *static_cast<Model*>(handle)->top;
#define PORT(port) \
  if (std::strcmp(name, #port) == 0) return &top.port;
  PORTS
  return nullptr;
}

/// Returns null unless the RTL has made it public.
EXPORTED void* systole_variable(void* handle, const char* scope_name, const char* name,
                                size_t* bytes) {
  const VerilatedScope* scope = static_cast<Model*>(handle)->context.scopeFind(scope_name);
  const VerilatedVar* variable = scope == nullptr ? nullptr : scope->varFind(name);
  if (variable == nullptr) return nullptr;
  *bytes = variable->totalSize();
  return variable->datap();
}

/// Evaluates half a clock cycle, or the `final` blocks. Returns null, or why the model stopped.
/// `warn` is told every other warning and error.
EXPORTED const char* systole_step(void* handle, bool is_final, void (*warn)(void*, const char*),
                                  void* listener) {
  Model& model = *static_cast<Model*>(handle);
  Verilated::threadContextp(&model.context);
  messages.clear();
  const char* cause = nullptr;
  try {
    is_final ? model.top->final() : model.top->eval();
#if VM_TRACE
    if (model.trace.isOpen() && !model.is_saved) model.trace.dump(model.context.time());
#endif
    if (!model.is_saved) model.context.timeInc(kHalfCyclePs);
  } catch (const std::runtime_error&) {
    cause = stop_cause.c_str();
  }
  for (const std::string& message : messages) warn(listener, message.c_str());
  return cause;
}

EXPORTED void systole_check_assertions(void* handle, bool checks) {
  static_cast<Model*>(handle)->context.assertOn(checks);
}

/// Saves the whole state to a file, or restores it from there. Returns false if it cannot.
EXPORTED bool systole_checkpoint([[maybe_unused]] void* handle, [[maybe_unused]] const char* path,
                                 [[maybe_unused]] bool saves) {
#if SYSTOLE_SAVABLE
  Model& model = *static_cast<Model*>(handle);
  Verilated::threadContextp(&model.context);
  model.is_saved = saves;
  if (saves) {
    VerilatedSave file;
    file.open(path);
    if (file.isOpen()) file << *model.top;
    return file.isOpen();
  }
  VerilatedRestore file;
  file.open(path);
  if (file.isOpen()) file >> *model.top;
  return file.isOpen();
#else
  return false;
#endif
}

EXPORTED void systole_write_coverage([[maybe_unused]] void* handle,
                                     [[maybe_unused]] const char* path) {
#if VM_COVERAGE
  static_cast<Model*>(handle)->context.coveragep()->write(path);
#endif
}
