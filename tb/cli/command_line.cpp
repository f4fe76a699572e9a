#include "tb/cli/command_line.h"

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
  systole run model.onnx --input x.npy --save-outputs out
  systole gemm 512 512 512 --dtype fp16 --verify
  systole sweep resnet18 --vary array.rows+array.cols=16,32,64
  systole info --list

Each command has a --help of its own.)";

struct NamedCommand {
  const char* name;
  const char* help;
  const char* example;
  std::unique_ptr<Subcommand> command;
};

auto all_commands(const std::string& program) {
  return std::to_array<NamedCommand>({
      {"gemm", "Computes D = A x B + C on the device",
       "gemm 512 512 512 --dtype fp16 --set array.rows=64 --verify", gemm_command()},
      {"run", "Runs a network, as one submission", "run resnet50 --verify", run_command()},
      {"kernel", "Runs a compiled CUDA kernel on the SIMT unit",
       "kernel scale.ptx --grid 4 --block 256 --arg in:x.npy --arg out:y.npy:float32:1000 "
       "--arg -1.5 --arg 1000",
       kernel_command()},
      {"occupancy", "Tells how many blocks of a kernel a core holds at once",
       "occupancy --threads 256 --regs 64 --shared 16384", occupancy_command()},
      {"cosim", "Runs a GEMM's tiles on the RTL and the reference, in lockstep",
       "cosim 20 20 20 --set array.rows=4 --set array.cols=4 --waves run.fst",
       cosim_command(program)},
      {"regress", "Runs the co-simulation regression", "regress --seeds 4 --out results",
       regress_command(program)},
      {"export", "Writes the RTL with its parameters fixed, for an ASIC or FPGA flow",
       "export my_array --set array.rows=8 --set array.cols=8", export_command()},
      {"synth", "Gives the RTL's area and clock period on your cells, by Yosys and OpenSTA",
       "synth --liberty cells.lib --set array.rows=2 --set array.cols=2", synth_command()},
      {"signoff", "Checks a device against the limits in a spec", "signoff example --out results",
       signoff_command(program)},
      {"sweep", "Runs workloads on many devices, and finds the Pareto front",
       "sweep resnet50 --vary array.rows+array.cols=8..256:x2 --max area_mm2=20", sweep_command()},
      {"memtrace", "Replays a trace of addresses through the memory",
       "memtrace app.trace --set memory.kind=hbm3 --set memory.channels=16", memtrace_command()},
      {"layers", "Lists a network's layers, without simulating", "layers resnet18 --batch 4",
       layers_command()},
      {"info", "Shows the device, its peak and its ridge point",
       "info --set array.rows=64 --set array.cols=64", info_command()},
  });
}

bool is_argument(const Flags::Flag& flag) { return !flag.name.starts_with('-'); }

/// `word` is a string, or an optional one.
CLI::Option* add_word(CLI::App& command, const Flags::Flag& flag, auto& word) {
  return command.add_option(flag.name, word, flag.help)
      ->type_name(flag.kind)
      ->required(flag.is_required || is_argument(flag));
}

void require_known_command(const CLI::App& app, const std::string& word) {
  std::vector<std::string_view> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (const std::string_view name = nearest(word, names); name != word) {
    throw InputError("unknown command " + in_quotes(word) + "; the nearest is " + in_quotes(name) +
                     ", and --help lists all");
  }
}

}  // namespace

void Flags::toggle(const std::string& name, const std::string& help, bool& is_on) {
  command_.add_flag(name, is_on, help);
}

void Flags::word(const Flag& flag, std::string& word) { add_word(command_, flag, word); }

void Flags::word(const Flag& flag, std::optional<std::string>& word) {
  add_word(command_, flag, word);
}

void Flags::path(const Flag& flag, std::string& path) {
  add_word(command_, flag, path)
      ->check([](const std::string& value) { return value.empty() ? "the path is empty" : ""; })
      ->trigger_on_parse();
}

void Flags::list(const Flag& flag, std::vector<std::string>& words) {
  command_.add_option(flag.name, words, is_argument(flag) ? flag.help : flag.help + "; repeatable")
      ->type_name(flag.kind)
      ->allow_extra_args(is_argument(flag))
      ->take_all();
}

void Flags::choice(const Flag& flag, TypedChoices& choices) {
  const auto keep = [&choices, name = flag.name](const std::string& word) {
    choices.emplace_back(name, word);
  };
  command_.add_option_function<std::string>(flag.name, keep, flag.help)
      ->type_name(flag.kind)
      ->trigger_on_parse();
}

ExitStatus execute(int argc, const char* const* argv) {
  CLI::App app("A SystemC/TLM-2.0 model of an AI accelerator.", "systole");
  app.set_version_flag("--version", "systole " SYSTOLE_VERSION);
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  app.require_subcommand(0, 1);
  bool prints_json = false;
  const auto commands = all_commands(argc > 0 ? argv[0] : "systole");
  for (const auto& [name, help, example, command] : commands) {
    Flags flags(
        *app.add_subcommand(name, help)->footer(std::string("Example:\n  systole ") + example));
    flags.toggle("--json", "Prints one JSON object instead of the table", prints_json);
    command->declare(flags);
  }
  app.footer(kFirstExamples);  // Only now, or each command would inherit it.
  if (argc > 1 && argv[1][0] != '-') require_known_command(app, argv[1]);

  std::string mistake;
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    write_standard_output(text.str());
    return kDone;
  } catch (const CLI::ParseError& error) {
    mistake = printable(error.what()) + "; see --help";
  }
  if (app.get_subcommands().empty())
    throw InputError(mistake.empty() ? "a command is needed\n\n" + app.help() : mistake);
  const std::string& name = app.get_subcommands().front()->get_name();
  const Subcommand& command = *std::ranges::find(commands, name, &NamedCommand::name)->command;
  command.withdraw_earlier_verdict();
  if (!mistake.empty()) throw InputError(mistake);
  Journal journal(prints_json);
  return command.execute(journal);
}

}  // namespace systole
