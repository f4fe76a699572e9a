#include "tb/report/synthesis_report.h"

#include <fmt/core.h>

#include <cmath>

#include "sc_models/base/text.h"
#include "tb/report/columns.h"

namespace systole {
namespace {

Json design_json(const DesignReport& report) {
  Json parameters = Json::object();
  for (const auto& [name, value] : report.design.top.parameters) parameters[name] = value;
  return {{"top", report.kind}, {"parameters", parameters}, {"clock_mhz", report.clock_mhz}};
}

}  // namespace

std::string export_table(const DesignReport& report, const std::string& folder) {
  return fmt::format("exported the {} at {} MHz to {}\n\n", report.design.title, report.clock_mhz,
                     printable(folder)) +
         columns({{"files.f", "the sources, whose top is systole_top"},
                  {"constraints.sdc", "the clock, clk_i"},
                  {"tb/", "a self-checking testbench and its vectors"},
                  {"README.md", "the ports, and the commands"}},
                 "<<");
}

Json export_json(const DesignReport& report, const std::string& folder, const FileTexts& files) {
  Json body = design_json(report);
  body["folder"] = folder;
  for (const auto& [path, text] : files) body["files"].push_back(path);
  return body;
}

std::string synthesis_table(const DesignReport& report, const CellLibrary& library,
                            const SynthesisResult& result) {
  const std::string rams =
      result.rams == 0
          ? ""
          : fmt::format(
                "\nThese leave out {} RAMs of {} bits in all. A path ends at a RAM's input, and "
                "begins at its data, as at a register.\n",
                grouped(result.rams), grouped(result.ram_bits));
  return fmt::format("synth of the {} on {}, without wires\n\n", report.design.title,
                     printable(library.name)) +
         columns(
             {{"area_um2", fmt::format("{:.1f}, in {} cells with {} flip-flops", result.area_um2,
                                       grouped(result.cells), grouped(result.flip_flops))},
              {"period_ps", fmt::format("{:.1f}, for up to {:.0f} MHz", result.period_ps,
                                        std::floor(1e6 / result.period_ps))},
              {"longest path", printable(result.path_from + " to " + result.path_to)},
              {"meets_clock", fmt::format("{}, with {:.1f} ps of slack at {} MHz",
                                          result.meets_clock, result.slack_ps, report.clock_mhz)}},
             "<<") +
         rams;
}

Json synthesis_json(const DesignReport& report, const CellLibrary& library,
                    const SynthesisResult& result) {
  Json body = design_json(report);
  body.update({{"library", library.name},
               {"area_um2", result.area_um2},
               {"period_ps", result.period_ps},
               {"meets_clock", result.meets_clock},
               {"slack_ps", result.slack_ps},
               {"longest_path", {{"from", result.path_from}, {"to", result.path_to}}},
               {"cells", result.cells},
               {"flip_flops", result.flip_flops},
               {"rams", result.rams},
               {"ram_bits", result.ram_bits}});
  return body;
}

}  // namespace systole
