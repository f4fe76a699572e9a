#include "tb/platform/kernel_run.h"

#include <fmt/core.h>

#include <algorithm>

#include "sw/workload/input_file.h"
#include "tb/platform/memory_room.h"
#include "tb/platform/platform.h"

namespace systole {
namespace {

void require_room(const KernelRequest& request, const DeviceConfig& device, uint64_t free_bytes) {
  uint64_t all = 0;
  uint64_t saved = 0;
  uint64_t reading = 0;  // To change an array's order takes a second copy.
  for (const ArgumentValue& value : request.arguments) {
    const auto* buffer = std::get_if<BufferArgument>(&value);
    if (buffer == nullptr) continue;
    const uint64_t bytes = buffer->layout.bytes();
    const uint64_t units = ceil_div(bytes, Allocator::kAlignment);
    all = saturating_sum({all, saturating_product({units, Allocator::kAlignment})});
    if (!buffer->destination.empty()) saved = saturating_sum({saved, bytes});
    if (!buffer->source.empty())
      reading = std::max(reading, buffer->layout.fortran_order ? 2 * bytes : bytes);
  }
  const std::string name = printable(request.program.entry);
  require_device_room(name, all, free_bytes, device.memory);
  if (const uint64_t bytes = all + std::max(saved, reading); bytes > host_memory_bytes()) {
    throw InputError(
        fmt::format("{} needs {} of this computer's memory for its buffers, and there is {}", name,
                    format_bytes(bytes), format_bytes(host_memory_bytes())));
  }
}

KernelArgument allocate(Driver& driver, const ArgumentValue& value) {
  const auto* buffer = std::get_if<BufferArgument>(&value);
  if (buffer == nullptr) return KernelArgument(std::get<std::vector<uint8_t>>(value));
  const uint64_t bytes = buffer->layout.bytes();  // An array may be empty.
  const uint64_t address = driver.allocate(std::max<uint64_t>(bytes, 1)).address;
  return {Buffer{address, bytes}, buffer->name()};
}

/// The memory of a new device holds zeros, so an output needs no copy.
void upload(Driver& driver, const KernelRequest& request) {
  for (size_t i = 0; i < request.arguments.size(); ++i) {
    const auto* buffer = std::get_if<BufferArgument>(&request.arguments[i]);
    if (buffer == nullptr || buffer->source.empty()) continue;
    in_context(buffer->source, [&] {
      std::ifstream file = open_file(buffer->source);
      const std::vector<uint8_t> elements = read_npy_elements(file, read_npy_layout(file));
      if (!elements.empty()) driver.copy_to_device(*request.launch.arguments[i].buffer, elements);
    });
  }
}

KernelResult launch(Driver& driver, const KernelRequest& request) {
  const auto named = [&](const InputError& error) {
    return printable(request.path) + ": " + error.what();
  };
  try {
    return driver.launch(request.program, request.launch);
  } catch (const KernelError& error) {
    throw KernelError(error.fault, named(error));
  } catch (const InputError& error) {
    throw InputError(named(error));
  }
}

}  // namespace

KernelRun run_kernel(const DeviceConfig& device, KernelRequest request) {
  Platform platform(device);
  Driver& driver = platform.driver();
  require_room(request, device, driver.free_bytes());
  std::vector<KernelArgument>& arguments = request.launch.arguments;
  for (const ArgumentValue& value : request.arguments) arguments.push_back(allocate(driver, value));
  in_context(request.path,
             [&] { checked_needs(request.program, request.launch, driver.capabilities()); });
  upload(driver, request);

  KernelRun run{.device = device};
  run.result = launch(driver, request);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto* buffer = std::get_if<BufferArgument>(&request.arguments[i]);
    if (buffer == nullptr || buffer->destination.empty()) continue;
    std::vector<uint8_t> elements(buffer->layout.bytes());
    if (!elements.empty()) driver.copy_from_device(*arguments[i].buffer, elements);
    run.outputs.push_back({*buffer, std::move(elements)});
  }
  run.request = std::move(request);
  return run;
}

}  // namespace systole
