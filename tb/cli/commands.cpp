#include "tb/cli/commands.h"

#include <fmt/core.h>

#include "sw/io/npy.h"
#include "tb/cli/choices.h"
#include "tb/cli/wave_file.h"
#include "tb/explore/signoff_spec.h"
#include "tb/report/manual.h"
#include "tb/report/page.h"
#include "tb/report/records.h"
#include "tb/report/tables.h"

namespace systole {
namespace {

/// What `gemm` and `run` share: the options, and every kind of output.
ExitStatus simulate(const Arguments& arguments, Journal& journal, const Workload& workload,
                    const std::set<size_t>& explained, const auto& run) {
  const RunChoices choices = choices_from(arguments).run;
  const DeviceConfig device = device_from(arguments, journal, "*", choices);
  RunOptions options = choices.for_device(device, workload);
  options.simulation.fidelity = fidelity_from(arguments);
  options.simulation.timing_only = arguments.timing_only;
  options.simulation.rtl_folder = arguments.rtl_folder;
  options.simulation.record_timeline = !arguments.timeline_path.empty();
  journal.follow(options);
  journal.warn(run_warnings(workload, options));
  if (!arguments.rtl_folder.empty()) journal.read_rtl(arguments.rtl_folder);
  const std::vector operands{arguments.a_path, arguments.b_path, arguments.c_path};
  journal.add_inputs(operands);
  Outputs outputs(
      arguments.out_folder, {"result.json", "layers.csv", "report.html"}, journal.inputs(),
      {{arguments.save_path, operands}, {arguments.timeline_path}, {arguments.waves_path}});

  const RunResult result = with_wave_file(outputs, arguments.waves_path, [&](const Waves& waves) {
    options.simulation.waves = waves;
    return run(device, options);
  });

  if (result.timeline.is_full()) {
    journal.warn(
        {fmt::format("the trace has its limit of {} spans; after those it shows only the layers",
                     Timeline::kMostSpans)});
  }
  if (outputs.has_folder()) {
    outputs.add_to_folder("layers.csv", layers_csv(result));
    outputs.add_to_folder("report.html", run_page(result, journal.warnings()));
  }
  if (options.simulation.record_timeline)
    outputs.add(arguments.timeline_path, {trace_json(result)});
  if (!arguments.save_path.empty()) {
    const GemmShape shape = product_of(result.layers.front().layer.shape);
    outputs.add(arguments.save_path,
                {npy_header(options.arithmetic().sum_dtype(), shape.m, shape.n),
                 {reinterpret_cast<const char*>(result.output.data()), result.output.size()}});
  }
  journal.publish(
      outputs, [&] { return run_json(result); }, [&] { return run_table(result); });
  for (const size_t layer : explained) {
    const std::string text = "\n" + explanation(result, layer);
    arguments.json ? fmt::print(stderr, "{}", text) : write_standard_output(text);
  }

  const std::string mismatch = mismatch_in(result);
  if (mismatch.empty()) return kDone;
  journal.bar().say(mismatch);
  return kCheckFailed;
}

ExitStatus gemm_command(const Arguments& arguments, Journal& journal) {
  const GemmRequest request{.shape = shape_from(arguments),
                            .a_path = arguments.a_path,
                            .b_path = arguments.b_path,
                            .c_path = arguments.c_path,
                            .keep_output = !arguments.save_path.empty(),
                            .tiling = tiling_from(arguments)};
  const auto explained = arguments.explain ? std::set<size_t>{0} : std::set<size_t>();
  return simulate(arguments, journal, {}, explained,
                  [&](const DeviceConfig& device, const RunOptions& options) {
                    return run_gemm(device, request, options);
                  });
}

ExitStatus run_command(const Arguments& arguments, Journal& journal) {
  Workload workload = journal.read_network(arguments.workload, choices_from(arguments).network);
  pin_tilings(arguments, workload);
  const std::set<size_t> rtl_layers = layers_called("--rtl-layer", arguments.rtl_layers, workload);
  return simulate(arguments, journal, workload,
                  layers_called("--explain", arguments.explained_layers, workload),
                  [&](const DeviceConfig& device, RunOptions options) {
                    options.simulation.rtl_layers = rtl_layers;
                    return run_workload(device, workload, options);
                  });
}

ExitStatus layers_command(const Arguments& arguments, Journal& journal) {
  WorkloadOptions options = choices_from(arguments).network;
  options.type_is_chosen = true;  // Nothing is run, so any will do.
  const Workload workload = journal.read_network(arguments.workload, options);
  journal.print([&] { return workload_json(workload); }, [&] { return workload_table(workload); });
  return kDone;
}

ExitStatus info_command(const Arguments& arguments, Journal& journal) {
  const DeviceConfig device = device_from(arguments, journal);
  const Arithmetic arithmetic = choices_from(arguments).run.for_device(device).arithmetic();
  if (arguments.reference) {
    write_standard_output(reference_manual());
  } else if (arguments.list) {
    journal.print(presets_json, presets_table);
  } else {
    journal.print([&] { return device_json(device, arithmetic); },
                  [&] { return device_table(device, arithmetic); });
  }
  return kDone;
}

}  // namespace

ExitStatus execute(const Arguments& arguments) {
  const std::string& command = arguments.command;
  if ((command == "signoff" || command == "regress") && !arguments.out_folder.empty()) {
    std::vector<std::string> inputs = files_named_in(arguments.spec);
    inputs.insert(inputs.end(), {arguments.spec, arguments.device, arguments.baseline_path});
    withdraw_verdict(arguments.out_folder, inputs);
  }
  if (!arguments.mistake.empty()) throw InputError(arguments.mistake);

  Journal journal(arguments.json);
  if (command == "gemm") return gemm_command(arguments, journal);
  if (command == "run") return run_command(arguments, journal);
  if (command == "kernel") return kernel_command(arguments, journal);
  if (command == "occupancy") return occupancy_command(arguments, journal);
  if (command == "cosim") return cosim_command(arguments, journal);
  if (command == "regress") return regress_command(arguments, journal);
  if (command == "signoff") return signoff_command(arguments, journal);
  if (command == "sweep") return sweep_command(arguments, journal);
  if (command == "memtrace") return memtrace_command(arguments, journal);
  if (command == "layers") return layers_command(arguments, journal);
  return info_command(arguments, journal);
}

}  // namespace systole
