#include <fmt/core.h>

#include "sc_models/base/split.h"
#include "sc_models/base/text.h"
#include "sw/io/ptx_file.h"
#include "tb/cli/choices.h"
#include "tb/cli/commands.h"
#include "tb/report/kernel_report.h"

namespace systole {
namespace {

Dim3 dimensions_from(std::string_view flag, const std::string& word, const Dim3& largest) {
  std::vector<std::string_view> parts = split(word, ",x");
  if (parts.size() > 3)
    throw InputError(fmt::format("{} is written X[,Y[,Z]], not {}", flag, in_quotes(word)));
  parts.resize(3, "1");
  const auto size = [&](size_t axis, uint32_t most) {
    return static_cast<uint32_t>(
        size_from(fmt::format("{} of {}", "XYZ"[axis], flag), parts[axis], most));
  };
  return {size(0, largest.x), size(1, largest.y), size(2, largest.z)};
}

/// 0 if it is not given.
uint32_t amount_from(std::string_view flag, const std::optional<std::string>& word, int64_t least) {
  return word ? static_cast<uint32_t>(size_from(flag, *word, kMaxDimension, least)) : 0;
}

KernelRequest request_from(const Arguments& arguments) {
  KernelRequest request{.path = arguments.ptx_path};
  request.launch.grid = dimensions_from("--grid", arguments.grid, kLargestGrid);
  request.launch.block = dimensions_from("--block", arguments.block,
                                         {kMostBlockThreads, kMostBlockThreads, kMostBlockThreads});
  request.launch.registers = amount_from("--regs", arguments.regs, 1);
  request.launch.dynamic_shared_bytes = amount_from("--shared", arguments.shared, 0);
  request.program = read_ptx_file(request.path, arguments.entry);
  request.arguments = read_kernel_arguments(request.program, arguments.kernel_arguments);
  return request;
}

Outputs outputs_for(const KernelRequest& request, const std::string& folder, Journal& journal) {
  std::vector<Outputs::Named> saved;
  for (const ArgumentValue& value : request.arguments) {
    const auto* buffer = std::get_if<BufferArgument>(&value);
    if (buffer == nullptr) continue;
    journal.add_inputs({buffer->source});
    saved.push_back({buffer->destination, {buffer->source}});
  }
  journal.add_inputs({request.path});
  return {folder, {"result.json", "lines.csv", "report.html"}, journal.inputs(), saved};
}

}  // namespace

ExitStatus kernel_command(const Arguments& arguments, Journal& journal) {
  const DeviceConfig device =
      device_from(arguments, journal, "!(@(array|sram|acc|mapper|energy|area).*|vector.*_cycles)");
  KernelRequest request = request_from(arguments);
  Outputs outputs = outputs_for(request, arguments.out_folder, journal);

  const KernelRun run = [&] {
    ProgressBar bar;
    return run_kernel(device, std::move(request), std::bind_front(&ProgressBar::show, &bar));
  }();
  for (const auto& [buffer, elements] : run.outputs) {
    outputs.add(buffer.destination,
                {npy_header(buffer.layout),
                 {reinterpret_cast<const char*>(elements.data()), elements.size()}});
  }
  if (outputs.has_folder()) {
    outputs.add_to_folder("lines.csv", lines_csv(run));
    outputs.add_to_folder("report.html", kernel_page(run, journal.warnings()));
  }
  journal.publish(
      outputs, [&] { return kernel_json(run); }, [&] { return kernel_table(run); });
  return kDone;
}

ExitStatus occupancy_command(const Arguments& arguments, Journal& journal) {
  const DeviceConfig device =
      device_from(arguments, journal, "simt.@(warp_size|registers|shared_kib|threads|blocks)");
  const BlockNeeds needs{size_from("--threads", arguments.threads, kMostBlockThreads),
                         amount_from("--regs", arguments.regs, 0),
                         amount_from("--shared", arguments.shared, 0)};
  journal.print([&] { return occupancy_json(needs, device); },
                [&] { return occupancy_table(needs, device); });
  return kDone;
}

}  // namespace systole
