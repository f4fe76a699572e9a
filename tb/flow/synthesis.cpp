#include "tb/flow/synthesis.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <map>
#include <optional>
#include <sstream>
#include <system_error>

#include "sc_models/base/arithmetic.h"
#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "tb/flow/export.h"
#include "tb/flow/tool.h"
#include "tb/os/interruption.h"
#include "tb/os/process.h"
#include "tb/os/scratch.h"

// The tools run in a scratch folder, on names of ours, so no path of the user's is ever parsed.
namespace systole {
namespace {

// What the tools need, from measurement.
constexpr double kSecondsPerCell = 1.2e-3;
constexpr uint64_t kBytesPerCell = 12 * kKiB;
constexpr uint64_t kMostCells = 1'500'000;

enum class Culprit : uint8_t { rtl, cells };

struct FlowStep {
  const char* activity;
  double share_before, share_after;  ///< Of the whole time.
  Culprit culprit;                   ///< If it fails,
  const char* problem;               ///< and what is then wrong with that.
  const char* script;
};

/// From the sources to cells as wide as words, and from those to gates.
struct Recipe {
  const char* words;
  const char* gates;
};

/// Sharing resources would take far longer than all the rest.
constexpr Recipe kUsualRecipe{"synth -flatten -noshare -top systole_top -run :fine",
                              "synth -flatten -noshare -top systole_top -run fine:"};

/// `synth` goes over the whole design again for each stage of a pipeline that a constant passes,
/// and does so in six places. This does it once, and leaves the gates to ABC.
constexpr Recipe kLeanRecipe{
    "hierarchy -check -top systole_top\n"
    "proc -noopt; opt_expr -mux_undef; opt_clean; flatten\n"
    "opt_expr -fine; opt_merge; opt_muxtree; opt_reduce; opt_clean; check\n"
    "opt -fast -fine -undriven systole_top; opt -full A:keep_hierarchy\n"
    "wreduce; peepopt; opt_clean; alumacc; memory -nordff; opt_expr -undriven -mux_undef; "
    "opt_clean",
    "techmap; opt_clean; opt -fast A:keep_hierarchy"};

// A module that is marked keep_hierarchy is mapped and written once, however many of it there are.
constexpr std::array kYosysSteps{
    FlowStep{"elaborating", 0, 0.15, Culprit::rtl, "does not compile",
             "verilog_defines -DSYNTHESIS\n"
             "{read} {units}\n"
             "{words}"},
    FlowStep{"making gates", 0.15, 0.6, Culprit::rtl, "has a loop, or a wire with two drivers",
             "{gates}\n"
             "check -assert"},
    FlowStep{"naming registers", 0.6, 0.6, Culprit::rtl,
             "has a latch or a falling clock edge, whose paths have no period of their own",
             "select -assert-none t:$_*LATCH* t:$_SR_* t:$_*DFF*_N*\n"
             "rename -wire -suffix _reg t:$_*DFF*"},
    FlowStep{"mapping to cells", 0.6, 0.93, Culprit::cells, "cannot be mapped to",
             // Yosys hands ABC absolute paths unescaped, so these go through /proc/self/cwd.
             "dfflibmap -liberty merged.lib\n"
             "abc -liberty /proc/self/cwd/merged.lib -constr /proc/self/cwd/ports.constr"
             " -script /proc/self/cwd/speed.abc\n"
             "splitnets\n"
             "opt_clean -purge\n"
             "tee -q -o area.txt stat -top systole_top -liberty merged.lib\n"
             "write_verilog -noattr -noexpr -simple-lhs netlist.v"},
    FlowStep{"cutting out the RAMs", 0.93, 0.93, Culprit::rtl, "has a RAM with other ports",
             "techmap -autoproc -map ram_pins.v\n"
             "simplemap\n"
             "rename -wire -suffix _reg t:$_*DFF*\n"
             "dfflibmap -liberty merged.lib\n"
             "techmap -map ram_pins.v t:$_NOT_\n"
             "splitnets\n"
             "write_verilog -noattr -noexpr -simple-lhs timed.v"}};

/// Restructure, map for delay, limit the fan-out, then size the cells up and down.
constexpr const char* kAbcScript =
    "strash; dch; map -G 250; topo; buffer -c -N 10; topo; upsize -c; dnsize -c\n";

constexpr FlowStep kTimingStep{"timing",
                               0.93,
                               0.99,
                               Culprit::cells,
                               "cannot be timed",
                               "read_verilog timed.v\n"
                               "link_design systole_top\n"
                               "read_sdc constraints.sdc\n"
                               "set_cmd_units -time ps\n"
                               "check_setup -no_clock\n"
                               "report_checks -path_delay max -digits 1 -no_line_splits\n"
                               "report_checks -path_delay max -digits 1 -no_line_splits"
                               " -format summary -group_count 1000\n"};

/// Of Yosys: about an array that is no memory, and a scan flip-flop that it has no use for.
constexpr std::array kIdleWarnings{"with list of registers", "in pin attribute of cell"};

bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// What follows `label`, up to the end of its line.
std::string_view rest_of_line(std::string_view text, std::string_view label) {
  const size_t at = text.find(label);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + label.size());
  return trimmed(text.substr(0, text.find('\n')));
}

std::string first_word(std::string_view text) {
  return std::string(text.substr(0, text.find(' ')));
}

void require_tool(const std::vector<std::string>& version_command) {
  try {
    run_process(version_command);
  } catch (const std::system_error& error) {
    throw std::runtime_error(
        fmt::format("{}. Synthesis needs Yosys and OpenSTA; on Debian: apt install yosys opensta",
                    error.what()));
  }
}

double usual_seconds(const RtlDesign& design) {
  return static_cast<double>(design.rough_cells) * kSecondsPerCell;
}

std::string needs_of_synthesis(const RtlDesign& design) {
  return fmt::format("the {} takes about {:.0f} min and {} to synthesise", design.title,
                     std::ceil(usual_seconds(design) / 60),
                     format_bytes(design.rough_cells * kBytesPerCell));
}

class Synthesis {
 public:
  Synthesis(const RtlDesign& design, double clock_mhz, const CellLibrary& library,
            const SynthesisListeners& listeners)
      : design_(design), clock_mhz_(clock_mhz), library_(library), listeners_(listeners) {}

  SynthesisResult run() {
    map();
    for (const char* name : {"netlist.v", "area.txt"})
      result_.reports[name] = read_bytes(folder_.path() / name);
    result_.reports["netlist.sdc"] = read_bytes(folder_.path() / "constraints.sdc");
    count_cells(read_modules());
    read_area();
    time();
    return std::move(result_);
  }

 private:
  static std::string mark_of(const FlowStep& step) { return fmt::format("[{}]", step.activity); }

  void map() {
    const FlowInputs inputs = flow_inputs(design_, clock_mhz_);
    for (const auto& [path, text] : inputs.files) folder_.write(path, text);
    folder_.write("merged.lib", library_.merged);
    folder_.write("ram_pins.v", template_text("ram_pins.v"));
    folder_.write("speed.abc", kAbcScript);
    folder_.write("ports.constr", fmt::format("set_driving_cell {}\nset_load {}\n", library_.buffer,
                                              std::ceil(library_.buffer_input_ff)));
    std::string script;
    for (const FlowStep& step : kYosysSteps)
      script += fmt::format("log -stderr {}\n{}\n", mark_of(step), step.script);
    const Recipe& recipe = design_.is_large ? kLeanRecipe : kUsualRecipe;
    folder_.write("map.ys", fmt::format(fmt::runtime(script), fmt::arg("words", recipe.words),
                                        fmt::arg("gates", recipe.gates),
                                        fmt::arg("read", inputs.yosys_reader),
                                        fmt::arg("units", fmt::join(inputs.units, " "))));

    const ToolRun yosys =
        run_steps({"env", "TMPDIR=.", "yosys", "-q", "-s", "map.ys"}, kYosysSteps);
    for (const std::string& line : yosys.lines_with("Warning:")) {
      if (std::ranges::none_of(kIdleWarnings, [&](auto idle) { return holds(line, idle); }))
        result_.warnings.push_back("Yosys: " + printable(line));
    }
  }

  /// A module of the netlist: its own cells and RAMs, and the types of its other instances.
  struct Module {
    uint64_t cells = 0, flip_flops = 0, rams = 0, ram_bits = 0;
    std::vector<std::string> instances;
  };
  using Modules = std::map<std::string, Module>;

  Modules read_modules() {
    Modules modules;
    Module* module = &modules[""];
    std::istringstream lines(result_.reports["netlist.v"]);
    for (std::string line; std::getline(lines, line);) {
      const std::string word = first_word(trimmed(line));
      if (word == "module") {
        const std::string name = first_word(rest_of_line(line, "module"));
        module = &modules[name.substr(0, name.find('('))];
      } else if (word == kRamModule && line.ends_with(" #(")) {
        ++module->rams;
        module->ram_bits += read_ram_bits(lines);
      } else if (line.ends_with(" (") && library_.cells.contains(word)) {
        ++module->cells;
        module->flip_flops += library_.flip_flops.count(word);
      } else if (line.ends_with(" (")) {
        module->instances.push_back(word);
      }
    }
    return modules;
  }

  /// OpenSTA would leave out every path through a cell that it does not know.
  void count_cells(const Modules& modules) {
    for (std::vector<std::string> uncounted{"systole_top"}; !uncounted.empty();) {
      const auto found = modules.find(uncounted.back());
      if (found == modules.end())
        refuse(Culprit::rtl, "has a cell that the library lacks", printable(uncounted.back()));
      uncounted.pop_back();
      const Module& module = found->second;
      result_.cells += module.cells;
      result_.flip_flops += module.flip_flops;
      result_.rams += module.rams;
      result_.ram_bits += module.ram_bits;
      uncounted.insert(uncounted.end(), module.instances.begin(), module.instances.end());
    }
  }

  /// Reads its parameters, such as ".Bits(32'sd64),", up to the line with its name.
  uint64_t read_ram_bits(std::istream& lines) const {
    std::string parameters;
    for (std::string line; std::getline(lines, line) && !line.ends_with(" (");)
      parameters += line + '\n';
    const auto value_of = [&](std::string_view name) {
      const std::string_view text = rest_of_line(parameters, fmt::format(".{}(", name));
      if (text.empty())
        refuse(Culprit::rtl, "has a RAM of no stated size", fmt::format("give it {}", name));
      return std::stoull(std::string(text.substr(text.find('d') + 1)));
    };
    return value_of("Words") * value_of("Bits");
  }

  void read_area() {
    // The whole design's comes after those of any modules.
    const std::string_view report = result_.reports["area.txt"];
    const std::string_view line =
        rest_of_line(report.substr(std::min(report.rfind("Chip area"), report.size())), "for");
    const std::optional<double> area = parse_number(line.substr(line.rfind(' ') + 1));
    if (!area) refuse(Culprit::cells, "cannot be measured", "they state no areas");
    result_.area_um2 = *area;
  }

  void time() {
    std::string script;
    for (size_t i = 0; i < library_.texts.size(); ++i) {
      folder_.write(fmt::format("cells{}.lib", i), library_.texts[i]);
      script += fmt::format("read_liberty cells{}.lib\n", i);
    }
    folder_.write("time.tcl", script + kTimingStep.script);
    const ToolRun sta =
        run_steps({"sta", "-no_init", "-no_splash", "-exit", "time.tcl"}, {&kTimingStep, 1});
    for (const std::string& line : sta.lines_with("Warning:")) {
      // Those about details of the library that it has no use for come by the hundred.
      if (!holds(line, ".lib")) result_.warnings.push_back("OpenSTA: " + printable(line));
    }
    if (const auto unclocked = sta.lines_with("unclocked"); !unclocked.empty())
      refuse(Culprit::rtl, "has registers that clk_i does not reach", unclocked.front());
    const std::vector<std::string> slacks = sta.lines_with("  slack (");
    if (slacks.size() != 1) refuse(Culprit::cells, kTimingStep.problem, "OpenSTA finds no path");
    result_.meets_clock = holds(slacks.front(), "(MET)");
    result_.slack_ps = std::stod(slacks.front());
    result_.period_ps = std::round(10 * (1e6 / clock_mhz_ - result_.slack_ps)) / 10;
    result_.path_from = first_word(rest_of_line(sta.log, "Startpoint:"));
    result_.path_to = first_word(rest_of_line(sta.log, "Endpoint:"));
    for (std::string* name : {&result_.path_from, &result_.path_to})
      std::ranges::replace(*name, '/', '.');
    result_.reports["timing.txt"] = sta.log;
  }

  ToolRun run_steps(const std::vector<std::string>& command,
                    std::span<const FlowStep> steps) const {
    const FlowStep* current = &steps.front();
    ToolRun tool = run_tool(command, folder_.path(), [&](const std::string& log) {
      throw_if_interrupted("interrupted");
      for (const FlowStep& step : steps) {
        if (holds(log, mark_of(step))) current = &step;
      }
      // The tools do not say how far they are, so within a step it goes by the usual pace.
      const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - began_;
      listeners_.on_progress(current->activity,
                             std::clamp(spent.count() / usual_seconds(design_),
                                        current->share_before, current->share_after));
    });
    // OpenSTA exits with 0 after an error.
    const std::vector<std::string> errors = tool.lines_with("error:");
    if (tool.status == 0 && errors.empty()) return tool;
    if (errors.empty() || !tool.lines_with("No space left").empty()) {
      throw std::runtime_error(fmt::format("synthesis failed with status {} while {}:\n{}",
                                           tool.status, current->activity, tool.log));
    }
    refuse(current->culprit, current->problem, printable(errors.front()));
  }

  [[noreturn]] void refuse(Culprit culprit, std::string_view problem,
                           std::string_view detail) const {
    const std::string& folder = design_.sources.folder;
    if (culprit == Culprit::cells)
      throw InputError(
          fmt::format("the cells of {} {}: {}", in_quotes(library_.name), problem, detail));
    if (folder.empty())
      throw std::runtime_error(fmt::format("the built-in RTL {}: {}", problem, detail));
    throw InputError(fmt::format("the RTL in {} {}: {}", in_quotes(folder), problem, detail));
  }

  const RtlDesign& design_;
  double clock_mhz_;
  const CellLibrary& library_;
  const SynthesisListeners& listeners_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  DeferredInterrupts deferred_;  ///< So that the folder is removed.
  ScratchFolder folder_;
  SynthesisResult result_;
};

}  // namespace

void require_synthesisable_size(const RtlDesign& design) {
  const uint64_t memory = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  const uint64_t most_cells = std::min(kMostCells, memory / kBytesPerCell);
  if (design.rough_cells <= most_cells) return;
  throw InputError(fmt::format("{}, with some {} cells where the limit{} is {}; {}",
                               needs_of_synthesis(design), design.rough_cells,
                               most_cells < kMostCells ? " of this computer's memory" : "",
                               most_cells, design.way_to_less));
}

SynthesisResult synthesise(const RtlDesign& design, double clock_mhz, const CellLibrary& library,
                           const SynthesisListeners& listeners) {
  require_synthesisable_size(design);
  require_tool({"yosys", "-V"});
  require_tool({"sta", "-version"});
  if (usual_seconds(design) > 60) listeners.on_notice(needs_of_synthesis(design));
  return Synthesis(design, clock_mhz, library, listeners).run();
}

}  // namespace systole
