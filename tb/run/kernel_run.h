#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "sc_models/spec/device_config.h"
#include "sw/driver/launch.h"
#include "sw/io/kernel_arguments.h"
#include "tb/metrics/kernel_figures.h"

// One launch on a device of its own, from the user's files to what is saved and reported.
namespace systole {

struct KernelRequest {
  std::string path;  ///< Of the PTX, for messages.
  ptx::Program program;
  KernelLaunch launch;  ///< But for its arguments, which are made from those below.
  std::vector<ArgumentValue> arguments;
};

struct KernelOutput {
  BufferArgument buffer;
  std::vector<uint8_t> elements;
};

struct KernelRun {
  KernelRequest request;
  DeviceConfig device;
  KernelResult result;
  std::vector<KernelOutput> outputs;

  KernelFigures figures() const { return figures_of({request.program, device, result}); }
};

/// Writes no file, and tells `on_progress` now and then the share of the blocks that has ended.
/// Throws InputError at a fault, and before it reads a buffer if the launch or they do not fit.
KernelRun run_kernel(const DeviceConfig& device, KernelRequest request,
                     const std::function<void(const std::string&, double)>& on_progress);

}  // namespace systole
