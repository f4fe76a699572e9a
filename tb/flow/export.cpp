#include "tb/flow/export.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "sw/io/builtin_files.h"

namespace systole {
namespace {

constexpr std::string_view kTopModule =
    R"(// The {name} of Systole, with its parameters fixed. README.md explains the ports.
module systole_top (
{ports}
);
{wires}
  // verilator lint_off PINCONNECTEMPTY
  {module} #(
{parameters}
  ) u_top (
{connections}
  );
  // verilator lint_on PINCONNECTEMPTY

endmodule
)";

constexpr std::string_view kConstraints =
    R"(# {clock_mhz} MHz. Times are in ns: OpenSTA and OpenROAD must be told, or they use the library's unit.
catch {{set_cmd_units -time ns}}
set_units -time ns

create_clock -name clk_i -period {period_ns:.6f} [get_ports clk_i]

# Inputs change at the clock's edge, and outputs are due at the next. Add what surrounds the block.
set_input_delay -clock clk_i 0 [get_ports {{{inputs}}}]
set_output_delay -clock clk_i 0 [all_outputs]
)";

bool is_input_port(std::string_view name) { return name.ends_with('i'); }

size_t bits_of_port(const RtlDesign& design, std::string_view name) {
  return design.top.port_bits.at(std::string(name));
}

void require_exportable(const RtlDesign& design) {
  const RtlSources& sources = design.sources;
  if (!sources.has_module(design.top.module))
    throw InputError("there is no module " + design.top.module);
  if (sources.has_module(kExportedTop))
    throw InputError("it has a module systole_top already; of an exported folder, name its rtl/");
  // Lists of files have no way of quoting that all tools share.
  for (const auto& [path, text] : sources.files) {
    const auto is_special = [](unsigned char letter) {
      return letter <= ' ' || std::string_view("\"'`$\\;#*?[]{}").find(static_cast<char>(letter)) !=
                                  std::string_view::npos;
    };
    if (std::ranges::any_of(path, is_special))
      throw InputError(fmt::format("files.f cannot name {}; rename it", in_quotes(path)));
  }
}

std::string top_module(const RtlDesign& design) {
  std::vector<std::string> ports;
  std::vector<std::string> connections;
  std::map<std::string, size_t> left_open = design.top.port_bits;
  for (const RtlDesign::Port& port : design.ports) {
    const size_t bits = bits_of_port(design, port.name);
    ports.push_back(fmt::format("    {:6} logic {:>9} {}",
                                is_input_port(port.name) ? "input" : "output",
                                bits > 1 ? fmt::format("[{}:0]", bits - 1) : "", port.name));
    connections.push_back(fmt::format("      .{0}({0})", port.name));
    left_open.erase(std::string(port.name));
  }
  std::string wires;
  std::map<std::string, std::string> ties = design.ties;
  for (const auto& [input, driver] : design.ties) {
    if (!left_open.contains(driver)) continue;
    wires += fmt::format("\n  logic {};", driver);
    ties[driver] = driver;
  }
  for (const auto& [name, bits] : left_open)
    connections.push_back(fmt::format("      .{}({})", name, ties[name]));
  std::vector<std::string> parameters;
  parameters.reserve(design.top.parameters.size());
  for (const auto& [name, value] : design.top.parameters)
    parameters.push_back(fmt::format("      .{}({})", name, value));
  const auto listed = [](const auto& lines) { return fmt::to_string(fmt::join(lines, ",\n")); };
  return fmt::format(kTopModule, fmt::arg("name", design.title), fmt::arg("ports", listed(ports)),
                     fmt::arg("wires", wires.empty() ? wires : wires + '\n'),
                     fmt::arg("module", design.top.module),
                     fmt::arg("parameters", listed(parameters)),
                     fmt::arg("connections", listed(connections)));
}

std::string constraints_text(const RtlDesign& design, double clock_mhz) {
  std::string inputs;
  for (const RtlDesign::Port& port : design.ports) {
    if (!is_input_port(port.name) || port.name == "clk_i") continue;
    inputs += fmt::format("{}{}{}", inputs.empty() ? "" : " ", port.name,
                          bits_of_port(design, port.name) > 1 ? "[*]" : "");
  }
  return fmt::format(kConstraints, fmt::arg("clock_mhz", clock_mhz),
                     fmt::arg("period_ns", 1000 / clock_mhz), fmt::arg("inputs", inputs));
}

std::string sized_testbench(const TestVectors& vectors) {
  std::string text = template_text(vectors.testbench);
  for (const auto& [name, value] : vectors.sizes) {
    const std::string start = fmt::format("localparam int {} = ", name);
    const size_t at = text.find(start);
    text.replace(at, text.find(';', at) - at, start + std::to_string(value));
  }
  return text;
}

std::string readme_text(const RtlDesign& design, double clock_mhz, const FlowInputs& inputs) {
  std::string ports;
  for (const RtlDesign::Port& port : design.ports) {
    ports += fmt::format("| `{}` | {} | {} |\n", port.name, bits_of_port(design, port.name),
                         port.meaning);
  }
  std::string verilator_flags;
  for (const std::string& word : design.top.verilator_flags) verilator_flags += ' ' + word;
  const std::string ram = inputs.ram_unit.empty() ? "" : ' ' + inputs.ram_unit;
  return fmt::format(fmt::runtime(template_text("README.md.in")), fmt::arg("ram", ram),
                     fmt::arg("read", inputs.yosys_reader),
                     fmt::arg("verilator_flags", verilator_flags), fmt::arg("name", design.title),
                     fmt::arg("clock_mhz", clock_mhz), fmt::arg("includes", inputs.include_flags),
                     fmt::arg("protocol", design.protocol), fmt::arg("ports", ports));
}

}  // namespace

std::string template_text(std::string_view name) {
  const std::string path = fmt::format("tb/flow/exported/{}", name);
  return std::string(std::ranges::find(builtin_files(), path, &BuiltinFile::path)->content);
}

FlowInputs flow_inputs(const RtlDesign& design, double clock_mhz) {
  in_context(design.sources.folder, [&] { require_exportable(design); });
  FlowInputs inputs;
  for (const std::string& path : design.sources.units()) inputs.units.push_back("rtl/" + path);
  std::set<std::string> include_folders;
  for (const auto& [path, text] : design.sources.files) {
    const std::filesystem::path file = "rtl/" + path;
    inputs.files[file] = text;
    if (std::ranges::count(inputs.units, file.string()) == 0)
      include_folders.insert({"rtl", file.parent_path()});
  }
  for (const std::string& folder : include_folders) inputs.include_flags += " -I" + folder;

  inputs.yosys_reader = "read_verilog -sv";
  if (const auto ram = design.sources.file_of_module(kRamModule)) {
    inputs.ram_unit = "rtl/" + *ram;
    // What is deferred is built only if it is used, and gives way to the black box.
    inputs.yosys_reader = fmt::format("read_verilog -sv -lib{} {}; read_verilog -sv -defer",
                                      inputs.include_flags, inputs.ram_unit);
  }
  inputs.yosys_reader += inputs.include_flags;

  inputs.files[inputs.units.emplace_back("systole_top.sv")] = top_module(design);
  inputs.files["files.f"] = fmt::format("{}\n", fmt::join(inputs.units, "\n"));
  inputs.files["constraints.sdc"] = constraints_text(design, clock_mhz);
  return inputs;
}

FileTexts exported_files(const RtlDesign& design, double clock_mhz) {
  const FlowInputs inputs = flow_inputs(design, clock_mhz);
  FileTexts files = inputs.files;
  files["README.md"] = readme_text(design, clock_mhz, inputs);
  TestVectors vectors = design.vectors();
  files["tb/systole_tb.sv"] = sized_testbench(vectors);
  for (auto& [name, text] : vectors.files) files["tb/" + name] = std::move(text);
  return files;
}

}  // namespace systole
