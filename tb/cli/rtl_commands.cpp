#include <fmt/core.h>

#include "sc_models/base/thread_pool.h"
#include "tb/cli/choices.h"
#include "tb/cli/commands.h"
#include "tb/cli/wave_file.h"
#include "tb/explore/spread_regression.h"
#include "tb/report/verification.h"
#include "tb/verilated/rtl_array.h"

namespace systole {
namespace {

/// A word that a shell reads back as it is.
std::string for_shell(const std::string& word) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./=";
  if (word.find_first_not_of(kPlain) == std::string::npos) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

/// The start of a command that runs this program again, on the same RTL.
std::string replay_start(const Arguments& arguments) {
  return fmt::format(
      "{} {}{}", for_shell(arguments.program), arguments.command,
      arguments.rtl_folder.empty() ? "" : " --rtl " + for_shell(arguments.rtl_folder));
}

std::string size_flags(const ArrayConfig& array) {
  return fmt::format(" --set array.rows={} --set array.cols={}", array.rows, array.cols);
}

}  // namespace

ExitStatus cosim_command(const Arguments& arguments, Journal& journal) {
  const DeviceConfig device = device_from(arguments, journal, "array.*");
  const ArrayConfig& array = device.array;
  const RunOptions options = choices_from(arguments).run.for_device(device);
  require_rtl(device, options.unit);
  const RtlSources sources = journal.read_rtl(arguments.rtl_folder);
  CosimReport report{shape_from(arguments), options.dtype, {array.rows, array.cols}};
  report.replay =
      fmt::format("{} {} {} {} --dtype {} --seed {}{}{}", replay_start(arguments), report.shape.m,
                  report.shape.n, report.shape.k, info(options.dtype).name, options.seed,
                  size_flags(array), array.overlap ? "" : " --set array.overlap=false");
  Outputs outputs(arguments.out_folder, {"result.json"}, journal.inputs(),
                  {{arguments.waves_path}});

  report.outcome = with_wave_file(outputs, arguments.waves_path, [&](const Waves& waves) {
    const BuildOptions build{.waves = waves.format,
                             .on_progress = journal.on_build(),
                             .on_warning = journal.on_warning()};
    RtlArray rtl(verilate(sources, report.array, build), report.array,
                 {.waves = waves, .seed = options.seed, .on_warning = build.on_warning});
    return run_testbench(rtl, report.array,
                         gemm_stimulus(report.array, report.shape, options.dtype, array.overlap),
                         options.seed, std::bind_front(journal.on_progress(), "co-simulating"));
  });

  journal.publish(
      outputs, [&] { return cosim_json(report); }, [&] { return cosim_table(report); });
  if (report.outcome.failure.empty()) return kDone;
  fmt::print(stderr, "systole: {}\nreproduce with: {}\n", report.outcome.failure, report.replay);
  return kCheckFailed;
}

ExitStatus regress_command(const Arguments& arguments, Journal& journal) {
  const ExecutorOptions executor = executor_from(arguments);
  const bool is_local = executor.kind == ExecutorOptions::Kind::local;
  if (!is_local && !arguments.waves_path.empty()) {
    throw InputError("--waves is for one case on this computer, not for --executor slurm");
  }
  RegressionRequest request{
      .sources = journal.read_rtl(arguments.rtl_folder),
      .only = arguments.only,
      .first_seed = choices_from(arguments).run.seed,
      .seeds = size_from("--seeds", arguments.seeds, kMostSeeds),
      .jobs = is_local && executor.jobs != 0 ? executor.jobs : available_cores(),
      .code_coverage = arguments.coverage,
      .stop_at_first_failure = arguments.fail_fast};
  RegressionReport report{.replay_start = replay_start(arguments)};
  if (!arguments.device.empty() || !arguments.assignments.empty()) {
    const DeviceConfig device =
        device_from(arguments, journal, "array.@(rows|cols|dataflow|enabled)");
    require_rtl(device, RunChoices().engine_on(device));
    const ArrayConfig& array = device.array;
    request.arrays = {{array.rows, array.cols}};
    report.replay_start += size_flags(array);
  }
  Outputs outputs(arguments.out_folder, {"junit.xml", "result.json"}, journal.inputs(),
                  {{arguments.waves_path}});

  report.result = with_wave_file(outputs, arguments.waves_path, [&](const Waves& waves) {
    request.waves = waves;
    request.on_build = journal.on_build();
    request.on_warning = journal.on_warning();
    request.on_progress = journal.on_progress();
    if (is_local) return run_regression(request);
    return spread_regression(request, executor, arguments.out_folder + "/.regress",
                             journal.on_notice());
  });

  if (outputs.has_folder())
    outputs.add_to_folder("junit.xml", regression_junit(report, journal.warnings()));
  journal.publish(
      outputs, [&] { return regression_json(report); }, [&] { return regression_table(report); });
  return report.result.failed() == 0 ? kDone : kCheckFailed;
}

}  // namespace systole
