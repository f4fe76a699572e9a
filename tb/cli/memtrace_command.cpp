#include "tb/cli/memtrace_command.h"

#include <fmt/core.h>

#include "tb/cli/choices.h"
#include "tb/report/output_file.h"
#include "tb/report/progress_bar.h"
#include "tb/report/replay_report.h"

namespace systole {

ExitStatus memtrace_command(const Arguments& arguments) {
  ReplayReport report{arguments.trace_path, device_from(arguments)};
  if (report.device.l2.kib > 0) warn({"the trace goes straight to the memory, past the L2"});
  Outputs outputs(arguments.out_folder, {"result.json"});

  ProgressBar bar;
  report.result =
      replay_file(report.device, report.trace_path, std::bind_front(&ProgressBar::show, &bar));
  bar.wipe();
  if (report.result.may_be_decimal) {
    warn({"addresses without 0x are read as hexadecimal, though none has a letter"});
  }
  if (report.result.held_back) {
    warn({fmt::format(
        "the replay keeps at most {} requests in flight, and this memory would have taken more",
        kMostRequestsInFlight)});
  }

  if (outputs.has_folder()) outputs.add_to_folder("result.json", replay_json(report));
  outputs.commit();
  write_standard_output(arguments.json ? replay_json(report) : replay_table(report));
  return kDone;
}

}  // namespace systole
