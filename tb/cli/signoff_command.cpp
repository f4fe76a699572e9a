
#include <algorithm>

#include "sw/io/input_file.h"
#include "tb/cli/commands.h"
#include "tb/explore/point.h"
#include "tb/explore/signoff_report.h"
#include "tb/os/fingerprint.h"

namespace systole {
namespace {

std::string hash_of(const RtlSources& sources) {
  Fingerprint print;
  for (const auto& [name, text] : sources.files) print.add(name).add(text);
  return print.hex();
}

void require_use_of_rtl(const Arguments& arguments, const SignoffSpec& spec) {
  const auto uses_rtl = [](const Check& check) { return check.options.simulation.uses_rtl(); };
  if (!arguments.rtl_folder.empty() && std::ranges::none_of(spec.checks, uses_rtl)) {
    throw InputError("--rtl would not be used: no check has `rtl`");
  }
}

}  // namespace

ExitStatus signoff_command(const Arguments& arguments, Journal& journal) {
  const SignoffSpec spec = load_signoff_spec(
      arguments.spec, {arguments.device, arguments.assignments, arguments.baseline_path}, journal);
  require_use_of_rtl(arguments, spec);
  SignoffReport report{spec.name, SYSTOLE_VERSION, hash_of_this_program(),
                       hash_of(journal.read_rtl(arguments.rtl_folder))};
  Outputs outputs(arguments.out_folder, {"result.json", "junit.xml"}, journal.inputs());

  report.results =
      in_context(arguments.spec, [&] { return run_signoff(spec, arguments.rtl_folder, journal); });

  if (outputs.has_folder())
    outputs.add_to_folder("junit.xml", signoff_junit(report, journal.warnings()));
  journal.publish(
      outputs, [&] { return signoff_json(report); }, [&] { return signoff_table(report); });
  return report.failed() == 0 ? kDone : kCheckFailed;
}

}  // namespace systole
