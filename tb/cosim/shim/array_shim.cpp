// A C interface to the Verilated systole_array. The program holds this text, compiles it with each
// model, and loads the result; tb/cosim/rtl_array.cpp is the other side.

#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>

#include "Vsystole_array.h"
#include "verilated_cov.h"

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
    top = std::make_unique<Vsystole_array>(&context, "");
  }

  VerilatedContext context;
  std::unique_ptr<Vsystole_array> top;
#if VM_TRACE
  Trace trace;
#endif
};

/// The latest error of this thread's model. An assertion prints it and then stops.
thread_local std::string error_text;

[[noreturn]] void stop(const char* file, int line, const std::string& cause) {
  if (error_text.empty())
    error_text = std::string(file) + ":" + std::to_string(line) + ": " + cause;
  throw std::runtime_error(error_text);
}

}  // namespace

/// Keeps errors for the host. Whatever else the RTL prints must stay out of standard output.
int systole_printf(const char* format, ...) {
  std::array<char, 4096> text{};
  va_list values;
  va_start(values, format);
  const int length = std::vsnprintf(text.data(), text.size(), format, values);
  va_end(values);
  const char* error = std::strstr(text.data(), "%Error: ");
  if (error == nullptr) error = std::strstr(text.data(), "%Fatal: ");
  if (error != nullptr) {
    error_text = std::strchr(error, ' ') + 1;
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
  Vsystole_array& top = *static_cast<Model*>(handle)->top;
#define PORT(port) \
  if (std::strcmp(name, #port) == 0) return &top.port;
  // clang-format off
  PORT(clk_i) PORT(rst_ni) PORT(overlap_i)
  PORT(in_valid_i) PORT(in_ready_o) PORT(first_i) PORT(last_i) PORT(dtype_i) PORT(depth_i)
  PORT(wants_preload_i) PORT(row_valid_i) PORT(a_i) PORT(col_valid_i) PORT(b_i)
  PORT(preload_valid_i) PORT(preload_ready_o) PORT(preload_i)
  PORT(out_valid_o) PORT(out_ready_i) PORT(out_last_o) PORT(out_o) PORT(busy_o) PORT(sums_o)
  // clang-format on
#undef PORT
                      return nullptr;
}

/// Evaluates half a clock cycle, or the `final` blocks. Returns null, or why the model stopped.
EXPORTED const char* systole_step(void* handle, bool is_final) {
  Model& model = *static_cast<Model*>(handle);
  Verilated::threadContextp(&model.context);
  error_text.clear();
  try {
    is_final ? model.top->final() : model.top->eval();
#if VM_TRACE
    if (model.trace.isOpen()) model.trace.dump(model.context.time());
#endif
  } catch (const std::runtime_error&) {
    return error_text.c_str();
  }
  if (!error_text.empty()) std::fputs(error_text.c_str(), stderr);  // It was no reason to stop.
  model.context.timeInc(kHalfCyclePs);
  return nullptr;
}

EXPORTED void systole_write_coverage([[maybe_unused]] void* handle,
                                     [[maybe_unused]] const char* path) {
#if VM_COVERAGE
  static_cast<Model*>(handle)->context.coveragep()->write(path);
#endif
}
