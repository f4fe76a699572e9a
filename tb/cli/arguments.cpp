#include "tb/cli/arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <sstream>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "tb/os/output_file.h"

namespace systole {
namespace {

constexpr const char* kFirstExamples = R"(Examples:
  systole run resnet50
  systole gemm 512 512 512 --dtype fp16 --verify
  systole sweep resnet18 --vary array.rows+array.cols=16,32,64
  systole info --list

Each command has a --help of its own.)";

/// `word` is a string, or an optional one.
CLI::Option* add_word(CLI::App& command, const std::string& flag, auto& word,
                      const std::string& kind, const std::string& help) {
  return command.add_option(flag, word, help)->type_name(kind);
}

/// An empty path is most often a shell variable that was never set; it must not mean "none".
/// Paths are kept as they come, so that even a line that is refused has its --out.
CLI::Option* add_path(CLI::App& command, const std::string& flag, std::string& path,
                      const std::string& kind, const std::string& help) {
  return add_word(command, flag, path, kind, help)
      ->check([](const std::string& value) { return value.empty() ? "the path is empty" : ""; })
      ->trigger_on_parse();
}

void add_list(CLI::App& command, const std::string& flag, std::vector<std::string>& words,
              const std::string& kind, const std::string& help) {
  command.add_option(flag, words, help + "; repeatable")
      ->type_name(kind)
      ->allow_extra_args(false)
      ->take_all();
}

void add_choice(CLI::App& command, const std::string& flag, Arguments& arguments,
                const std::string& kind, const std::string& help) {
  const auto keep = [&, flag](const std::string& word) {
    arguments.choices.emplace_back(flag, word);
  };
  command.add_option_function<std::string>(flag, keep, help)->type_name(kind)->trigger_on_parse();
}

void add_seed_option(CLI::App& command, Arguments& arguments) {
  add_choice(command, "--seed", arguments, "S", "Seed of generated data (default 1)");
}

void add_weights_option(CLI::App& command, Arguments& arguments) {
  add_choice(command, "--weights", arguments, "TYPE",
             "A narrower type in which weights (B) are stored");
}

void add_device_options(CLI::App& command, Arguments& arguments) {
  add_path(command, "--device", arguments.device, "NAME|FILE",
           "A preset (default npu), a YAML file or a SCALE-Sim .cfg");
  add_list(command, "--set", arguments.assignments, "KEY=VALUE", "Overrides one setting");
}

void add_engine_options(CLI::App& command, Arguments& arguments) {
  add_device_options(command, arguments);
  add_choice(
      command, "--dtype", arguments, "TYPE",
      "int8, fp16, bf16; for mma also int4, tf32, e4m3, e5m2 (default: the model's, or int8)");
  add_choice(command, "--engine", arguments, "ENGINE",
             "array (default, where there is one) or mma");
  add_choice(command, "--accumulate", arguments, "TYPE",
             "int32 (default) or fp32, for integers on mma");
}

void add_rtl_options(CLI::App& command, Arguments& arguments) {
  add_path(command, "--rtl", arguments.rtl_folder, "DIR", "Your own copy of the RTL");
  add_path(command, "--waves", arguments.waves_path, "FILE", "Records the array, as .fst or .vcd");
  add_seed_option(command, arguments);
}

void add_run_options(CLI::App& command, Arguments& arguments) {
  add_engine_options(command, arguments);
  add_weights_option(command, arguments);
  add_word(command, "--fidelity", arguments.fidelity, "LEVEL", "tile (default), cycle or rtl");
  command.add_flag("--timing-only", arguments.timing_only, "The same cycles, without values");
  command.add_flag("--no-extrapolation", arguments.no_extrapolation,
                   "Simulates every wave and every repeated layer of a very large timing-only run");
  command.add_flag("--verify", arguments.verify, "Compares every output with a plain reference");
  add_path(command, "--trace", arguments.timeline_path, "FILE",
           "Writes a timeline that Perfetto opens");
  add_rtl_options(command, arguments);
  add_path(command, "--out", arguments.out_folder, "DIR",
           "Writes result.json, layers.csv and report.html");
}

void add_sizes(CLI::App& command, Arguments& arguments) {
  command.add_option("M", arguments.sizes[0], "Rows of A and D")->required()->type_name("");
  command.add_option("N", arguments.sizes[1], "Columns of B and D")->required()->type_name("");
  command.add_option("K", arguments.sizes[2], "Columns of A, rows of B")->required()->type_name("");
}

void add_executor_options(CLI::App& command, Arguments& arguments) {
  add_word(command, "--jobs", arguments.jobs, "N",
           "How many at once (default: all cores, or as many as Slurm allows)");
  add_word(command, "--executor", arguments.executor, "WHERE", "local (default) or slurm");
  add_list(command, "--sbatch", arguments.sbatch_options, "OPTION",
           "Passed to sbatch, as in --sbatch=--partition=long");
  add_word(command, "--pack", arguments.pack, "N",
           "How many in one Slurm task (default: by their time)");
}

void add_regress_options(CLI::App& command, Arguments& arguments) {
  add_device_options(command, arguments);
  add_rtl_options(command, arguments);
  add_word(command, "--seeds", arguments.seeds, "N",
           "Seeds for each test, from --seed up (default 1)");
  add_executor_options(command, arguments);
  add_word(command, "--only", arguments.only, "PATTERN", "An array, a test, or ARRAY/TEST");
  command.add_flag("--coverage", arguments.coverage, "Also measures line and toggle coverage");
  command.add_flag("--fail-fast", arguments.fail_fast, "Stops at the first failure");
  add_path(command, "--out", arguments.out_folder, "DIR", "Writes junit.xml and result.json");
}

void add_network_options(CLI::App& command, Arguments& arguments) {
  add_choice(command, "--batch", arguments, "N", "Batch size");
  add_choice(command, "--dim", arguments, "NAME=VALUE",
             "A symbolic size of an ONNX model; repeatable");
  add_choice(command, "--skip-op", arguments, "TYPE",
             "Leaves out ONNX operators of this type; repeatable");
  add_choice(command, "--phase", arguments, "PHASE",
             "prefill (default) or decode, for a language model");
  add_choice(command, "--seq", arguments, "N",
             "Tokens of the prompt, or positions that one new token attends to");
}

void add_workload_options(CLI::App& command, Arguments& arguments) {
  command
      .add_option(
          "WORKLOAD", arguments.workload,
          "A preset, an ONNX model, a Hugging Face config.json, a SCALE-Sim CSV or a YAML network")
      ->required();
  add_network_options(command, arguments);
}

void add_sweep_options(CLI::App& command, Arguments& arguments) {
  command.add_option("WORKLOAD", arguments.workloads, "Networks, as for run")->take_all();
  add_list(command, "--gemm", arguments.gemms, "MxNxK", "A plain product as a workload");
  add_list(command, "--vary", arguments.varied, "KEY=VALUES",
           "8,16,24 or 8..64:8 or 8..256:x2; KEY+KEY moves two together");
  add_list(command, "--min", arguments.minima, "FIELD=LIMIT", "A constraint, such as tops=1");
  add_list(command, "--max", arguments.maxima, "FIELD=LIMIT", "A constraint, such as area_mm2=20");
  add_path(command, "--spec", arguments.spec, "FILE", "The same choices, as YAML");
  add_network_options(command, arguments);
  add_engine_options(command, arguments);
  add_weights_option(command, arguments);
  command.add_flag("--timing-only", arguments.timing_only, "No values, which is the default");
  command.add_flag("--no-extrapolation", arguments.no_extrapolation, "As for run");
  command.add_flag("--verify", arguments.verify,
                   "Computes values, and compares them with a reference");
  add_seed_option(command, arguments);
  add_executor_options(command, arguments);
  add_path(command, "--out", arguments.out_folder, "DIR",
           "Writes results.csv and report.html, and resumes (default systole-sweep)");
}

void add_kernel_options(CLI::App& command, Arguments& arguments) {
  add_path(command, "FILE", arguments.ptx_path, "", "PTX, as nvcc -ptx or clang writes it")
      ->required();
  add_word(command, "--entry", arguments.entry, "NAME", "The kernel, where the file has several");
  add_word(command, "--grid", arguments.grid, "X[,Y[,Z]]", "Blocks")->required();
  add_word(command, "--block", arguments.block, "X[,Y[,Z]]", "Threads of a block")->required();
  add_list(command, "--arg", arguments.kernel_arguments, "VALUE",
           "One for each parameter: a number, in:FILE.npy, out:FILE.npy:DTYPE:COUNT, "
           "inout:IN.npy:OUT.npy, or a structure's fields, as in f32:1.5,i32:3");
  add_word(command, "--regs", arguments.regs, "R",
           "Registers of a thread, which only limit occupancy (default: estimated)");
  add_word(command, "--shared", arguments.shared, "BYTES",
           "Dynamic shared memory of a block (default 0)");
  add_device_options(command, arguments);
  add_path(command, "--out", arguments.out_folder, "DIR",
           "Writes result.json, lines.csv and report.html");
}

void add_occupancy_options(CLI::App& command, Arguments& arguments) {
  add_word(command, "--threads", arguments.threads, "T", "Threads of a block")->required();
  add_word(command, "--regs", arguments.regs, "R", "Registers of a thread (default: not counted)");
  add_word(command, "--shared", arguments.shared, "BYTES", "Shared memory of a block (default 0)");
  add_device_options(command, arguments);
}

void add_commands(CLI::App& app, Arguments& arguments) {
  const auto add = [&](const std::string& name, const std::string& help,
                       const std::string& example) -> CLI::App& {
    CLI::App* command = app.add_subcommand(name, help)->footer("Example:\n  systole " + example);
    command->add_flag("--json", arguments.json, "Prints one JSON object instead of the table");
    return *command;
  };

  CLI::App& gemm = add("gemm", "Computes D = A x B + C on the device",
                       "gemm 512 512 512 --dtype fp16 --set array.rows=64 --verify");
  add_sizes(gemm, arguments);
  add_run_options(gemm, arguments);
  add_path(gemm, "--a", arguments.a_path, "FILE.npy", "A, M x K (default: seeded)");
  add_path(gemm, "--b", arguments.b_path, "FILE.npy", "B, K x N (default: seeded)");
  add_path(gemm, "--c", arguments.c_path, "FILE.npy", "C, M x N (default: zero)");
  add_path(gemm, "--save", arguments.save_path, "FILE.npy", "Writes D, as int32 or float32");

  add_list(gemm, "--tiling", arguments.tilings, "m=128,k=64,...",
           "Pins the tiling, or a part of it");
  gemm.add_flag("--explain", arguments.explain, "Tells how the tiling was chosen");

  CLI::App& run = add("run", "Runs a network, as one submission", "run resnet50 --verify");
  add_workload_options(run, arguments);
  add_run_options(run, arguments);
  add_list(run, "--tiling", arguments.tilings, "NAME:m=128,...",
           "Pins a layer's tiling, or a part of it");
  add_list(run, "--explain", arguments.explained_layers, "NAME", "Tells how this layer was mapped");
  add_list(run, "--rtl-layer", arguments.rtl_layers, "NAME", "Runs only this layer on the RTL");

  add_kernel_options(add("kernel", "Runs a compiled CUDA kernel on the SIMT unit",
                         "kernel scale.ptx --grid 4 --block 256 --arg in:x.npy "
                         "--arg out:y.npy:float32:1000 --arg -1.5 --arg 1000"),
                     arguments);
  add_occupancy_options(add("occupancy", "Tells how many blocks of a kernel a core holds at once",
                            "occupancy --threads 256 --regs 64 --shared 16384"),
                        arguments);

  CLI::App& cosim = add("cosim", "Runs a GEMM's tiles on the RTL and the reference, in lockstep",
                        "cosim 20 20 20 --set array.rows=4 --set array.cols=4 --waves run.fst");
  add_sizes(cosim, arguments);
  add_engine_options(cosim, arguments);
  add_rtl_options(cosim, arguments);
  add_path(cosim, "--out", arguments.out_folder, "DIR", "Writes result.json");

  add_regress_options(
      add("regress", "Runs the co-simulation regression", "regress --seeds 4 --out results"),
      arguments);

  CLI::App& signoff = add("signoff", "Checks a device against the limits in a spec",
                          "signoff example --out results");
  add_path(signoff, "SPEC", arguments.spec, "", "A YAML file, or `example`")->required();
  add_device_options(signoff, arguments);
  add_path(signoff, "--rtl", arguments.rtl_folder, "DIR", "Your own copy of the RTL");
  add_path(signoff, "--baseline", arguments.baseline_path, "FILE",
           "Compares with an earlier result.json");
  add_path(signoff, "--out", arguments.out_folder, "DIR", "Writes result.json and junit.xml");
  add_sweep_options(add("sweep", "Runs workloads on many devices, and finds the Pareto front",
                        "sweep resnet50 --vary array.rows+array.cols=8..256:x2 --max area_mm2=20"),
                    arguments);

  CLI::App& memtrace = add("memtrace", "Replays a trace of addresses through the memory",
                           "memtrace app.trace --set memory.kind=hbm3 --set memory.channels=16");
  add_path(memtrace, "FILE", arguments.trace_path, "", "Lines of ADDRESS READ|WRITE [CYCLE]")
      ->required();
  add_device_options(memtrace, arguments);
  add_path(memtrace, "--out", arguments.out_folder, "DIR", "Writes result.json");

  CLI::App& layers =
      add("layers", "Lists a network's layers, without simulating", "layers resnet18 --batch 4");
  add_workload_options(layers, arguments);

  CLI::App& info = add("info", "Shows the device, its peak and its ridge point",
                       "info --set array.rows=64 --set array.cols=64");
  add_engine_options(info, arguments);
  info.add_flag("--list", arguments.list, "Names the presets");
  info.add_flag("--reference", arguments.reference,
                "Describes every setting, register and PTX instruction");
}

}  // namespace

std::optional<Arguments> parse_arguments(int argc, const char* const* argv) {
  Arguments arguments{.program = argc > 0 ? argv[0] : "systole"};
  CLI::App app("A SystemC/TLM-2.0 model of an AI accelerator.", "systole");
  app.set_version_flag("--version", "systole " SYSTOLE_VERSION);
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  app.require_subcommand(0, 1);
  add_commands(app, arguments);
  app.footer(kFirstExamples);  // Only now, or each command would inherit it.

  if (argc > 1 && argv[1][0] != '-') {
    std::vector<std::string_view> names;
    for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
    if (const std::string_view name = nearest(argv[1], names); name != argv[1]) {
      throw InputError("unknown command " + in_quotes(argv[1]) + "; the nearest is " +
                       in_quotes(name) + ", and --help lists all");
    }
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    write_standard_output(text.str());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    arguments.mistake = printable(error.what()) + "; see --help";
    if (app.get_subcommands().empty()) throw InputError(arguments.mistake);
  }
  if (app.get_subcommands().empty()) throw InputError("a command is needed\n\n" + app.help());
  arguments.command = app.get_subcommands().front()->get_name();
  return arguments;
}

}  // namespace systole
