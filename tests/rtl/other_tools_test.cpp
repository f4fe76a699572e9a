// The RTL in tools other than Verilator.

#include <gmock/gmock.h>

#include "tb/os/process.h"
#include "tb/verilated/rtl_sources.h"
#include "tests/support/files.h"

namespace systole {
namespace {

using testing::HasSubstr;
using testing::Not;

class OtherTools : public testing::Test {
 protected:
  OtherTools() {
    for (const auto& [name, text] : sources.files) folder.write(name, text);
  }

  /// The cell counts after synthesis, which must leave no latch, loop or undriven wire.
  std::string synthesise(const std::string& parameters) {
    std::string script = "read_verilog -sv";
    for (const std::string& name : sources.units()) script += " " + name;
    script += "; chparam " + parameters +
              " systole_array; synth -top systole_array -noabc; check -assert" +
              "; select -assert-none t:$_DLATCH* t:$_SR_*; tee -o cells stat";
    const Finished yosys = run_process({"yosys", "-q", "-p", script}, folder.path());
    return yosys.status == 0 && yosys.err.empty() ? read_bytes(folder.path() / "cells")
                                                  : "failed: " + yosys.err;
  }

  static int cells_in(const std::string& statistics) {
    const std::string label = "Number of cells:";
    return std::stoi(statistics.substr(statistics.rfind(label) + label.size()));
  }

  RtlSources sources = load_rtl();
  ScratchFolder folder;
};

TEST_F(OtherTools, IcarusRunsTheWorkedExample) {
  std::vector<std::string> words{"iverilog", "-g2012", "-o", "smoke"};
  for (const std::string& name : sources.units()) words.push_back(name);
  words.push_back(test::source_folder() / "tests/rtl/smoke_tb.sv");
  const Finished compiled = run_process(words, folder.path());
  ASSERT_EQ(compiled.status, 0) << compiled.err;
  EXPECT_EQ(compiled.err, "");
  EXPECT_EQ(run_process({"vvp", "smoke"}, folder.path()).out, "smoke test passed\n");
}

TEST_F(OtherTools, YosysFindsNoLatchAndDropsTheDatapathsLeftOut) {
  const std::string whole = synthesise("-set Rows 2 -set Cols 3");
  const std::string integer = synthesise("-set Rows 2 -set Cols 3 -set HasFp16 0 -set HasBf16 0");
  ASSERT_THAT(whole + integer, Not(HasSubstr("failed")));
  EXPECT_LT(2 * cells_in(integer), cells_in(whole));
}

TEST_F(OtherTools, YosysWouldFindALatch) {
  std::string text = sources.files.at("systole_pacer.sv");
  const std::string wire = "assign dtype_o = dtype_q;";
  folder.write("systole_pacer.sv", text.replace(text.find(wire), wire.size(),
                                                "always @* if (first_i) dtype_o = dtype_i;"));
  EXPECT_THAT(synthesise("-set Rows 1 -set Cols 2 -set HasFp16 0 -set HasBf16 0"),
              HasSubstr("DLATCH"));
}

}  // namespace
}  // namespace systole
