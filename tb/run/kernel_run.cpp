#include "tb/run/kernel_run.h"

#include <algorithm>

#include "sw/io/input_file.h"
#include "tb/platform/platform.h"
#include "tb/run/memory_limits.h"

namespace systole {
namespace {

void require_memory(const KernelRequest& request, const DeviceConfig& device, uint64_t free_bytes) {
  uint64_t all = 0;
  uint64_t saved = 0;
  uint64_t reading = 0;  // To change an array's order takes a second copy.
  for (const ArgumentValue& value : request.arguments) {
    const auto* buffer = std::get_if<BufferArgument>(&value);
    if (buffer == nullptr) continue;
    const uint64_t bytes = buffer->layout.bytes();
    all = saturating_sum({all, Allocator::aligned(bytes)});
    if (!buffer->destination.empty()) saved = saturating_sum({saved, bytes});
    if (!buffer->source.empty())
      reading = std::max(reading, buffer->layout.fortran_order ? 2 * bytes : bytes);
  }
  const std::string name = printable(request.program.entry);
  require_device_memory(name, all, free_bytes, device.memory);
  require_host_memory(name, all + std::max(saved, reading));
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

}  // namespace

KernelRun run_kernel(const DeviceConfig& device, KernelRequest request,
                     const std::function<void(const std::string&, double)>& on_progress) {
  Platform platform(device);
  Driver& driver = platform.driver();
  require_memory(request, device, driver.free_bytes());
  std::vector<KernelArgument>& arguments = request.launch.arguments;
  for (const ArgumentValue& value : request.arguments) arguments.push_back(allocate(driver, value));
  in_context(request.path,
             [&] { checked_needs(request.program, request.launch, driver.capabilities()); });
  upload(driver, request);

  driver.on_progress([&](const Progress& /*progress*/) {
    const double done = real(platform.finished_blocks());
    if (done > 0) on_progress(printable(request.path), done / real(request.launch.grid.count()));
  });
  KernelRun run{.device = device};
  run.result =
      in_context(request.path, [&] { return driver.launch(request.program, request.launch); });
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
