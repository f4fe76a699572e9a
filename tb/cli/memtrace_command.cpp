#include <fmt/core.h>

#include "sc_models/base/error.h"
#include "tb/cli/choices.h"
#include "tb/cli/commands.h"
#include "tb/report/replay_report.h"

namespace systole {

ExitStatus memtrace_command(const Arguments& arguments, Journal& journal) {
  // Cores and an interconnect bring a FIFO before each channel.
  ReplayReport report{arguments.trace_path,
                      device_from(arguments, journal, "@(@(memory|hbm|interconnect).*|cores)")};
  if (report.device.l2.kib > 0)
    journal.warn({"the trace goes straight to the memory, past the L2"});
  journal.add_inputs({report.trace_path});
  Outputs outputs(arguments.out_folder, {"result.json"}, journal.inputs());

  report.result = replay_file(report.device, report.trace_path, journal.on_progress());
  if (report.result.may_be_decimal) {
    journal.warn({"addresses without 0x are read as hexadecimal, though none has a letter"});
  }
  if (report.result.held_back) {
    throw InputError(
        fmt::format("this trace and memory need more requests in flight than the limit of {}",
                    kMostRequestsInFlight));
  }

  journal.publish(
      outputs, [&] { return replay_json(report); }, [&] { return replay_table(report); });
  return kDone;
}

}  // namespace systole
