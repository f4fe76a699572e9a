#include <cstdlib>

#include "tb/verilated/rtl_sources.h"
#include "tests/support/files.h"
#include "tests/tb/cli/cli_fixture.h"
#include "tests/tb/flow/tiny_cells.h"

namespace systole::test {
namespace {

using testing::HasSubstr;

constexpr const char* kOnePe = " --set array.rows=1 --set array.cols=1 --set array.datapaths=int8";
constexpr const char* kNandLoop = "always_ff @(posedge clk_i) busy_o <= !(busy_o && first_i);";

/// Its RTL has the array's ports, and next to nothing behind them.
class Synth : public Cli {
 protected:
  Synth() {
    folder.write("cells.lib", TinyCells().text());
    design(kNandLoop);
  }

  void design(const std::string& logic, const std::string& modules = "") {
    folder.write("mine/systole_array.sv", R"(
module systole_array #(parameter Rows = 1, Cols = 1, HasFp16 = 1, HasBf16 = 1) (
    input logic clk_i, rst_ni, overlap_i, in_valid_i, first_i, last_i, depth_i, wants_preload_i,
    input logic row_valid_i, col_valid_i, preload_valid_i, out_ready_i,
    input logic [1:0] dtype_i, input logic [15:0] a_i, b_i, input logic [31:0] preload_i,
    output logic in_ready_o, preload_ready_o, out_valid_o, out_last_o, busy_o,
    output logic [31:0] out_o, sums_o);
  assign {in_ready_o, preload_ready_o, out_valid_o, out_last_o, out_o, sums_o} = '0;
)" + logic + "\nendmodule\n" + modules);
  }

  /// Stands in for a tool, ahead of it on the PATH.
  std::vector<std::string> with_tool(const std::string& name, const std::string& script) {
    permissions(std::filesystem::path(folder.write("bin/" + name, "#!/bin/sh\n" + script)),
                std::filesystem::perms::owner_all);
    create_directories(folder.path() / "tmp");
    return {"env", "TMPDIR=" + (folder.path() / "tmp").string(),
            fmt::format("PATH={}/bin:{}", folder.path().string(), std::getenv("PATH"))};
  }

  const std::string line = std::string("synth --rtl mine --liberty cells.lib") + kOnePe;
};

TEST_F(Synth, GivesWhatTheCellsAddUpToInEitherUnit) {
  for (const bool in_ns : {false, true}) {
    folder.write("cells.lib", TinyCells{in_ns}.text());
    const nlohmann::json result = json_of(line + " --set clock_mhz=2500");
    EXPECT_EQ(result["period_ps"],
              TinyCells::kClockToOutputPs + TinyCells::kGatePs + TinyCells::kSetupPs);
    EXPECT_EQ(result["slack_ps"], 300);
    EXPECT_EQ(result["meets_clock"], true);
    EXPECT_EQ(result["area_um2"], TinyCells::kFlipFlopUm2 + TinyCells::kGateUm2);
    EXPECT_EQ(result["cells"], 2);
    EXPECT_EQ(result["flip_flops"], 1);
    EXPECT_THAT(result["longest_path"]["to"].get<std::string>(), HasSubstr("busy_o"));
    EXPECT_THAT(result["warnings"], testing::IsEmpty());
  }
}

TEST_F(Synth, ACoresRamsAreCutAtTheirPinsAndItsRepeatedModulesCountEachTime) {
  const RtlSources real = load_rtl({}, "core");
  for (const char* name : {"systole_ram.sv", "systole_spec.sv"})
    folder.write(std::string("core/") + name, real.files.at(std::string("core/") + name));
  const std::string& core = real.files.at("core/systole_core.sv");
  folder.write("core/systole_core.sv", core.substr(0, core.find("\n);\n")) + R"(
  );
  logic [2:0] data;
  logic [4:0] other;
  logic first, second;
  systole_ram #(.Words(1000), .Bits(3)) u_a (
      .clk_i, .read_i(vector_read_i), .read_address_i(vector_read_address_i[9:0]),
      .read_data_o(data), .write_i(vector_write_i), .write_address_i(vector_write_address_i[9:0]),
      .write_data_i(vector_write_data_i[2:0]));
  gate u_first (.a(data[0]), .b(data[1]), .y(first));
  gate u_second (.a(first), .b(data[2]), .y(second));
  systole_ram #(.Words(2), .Bits(5)) u_b (
      .clk_i, .read_i(second), .read_address_i(vector_read_address_i[0]), .read_data_o(other),
      .write_i(vector_write_i), .write_address_i(vector_write_address_i[0]),
      .write_data_i(vector_write_data_i[4:0]));
  assign irq_o = other[0];
endmodule
(* keep_hierarchy *)
module gate (input a, b, output y); assign y = !(a && b); endmodule
)");
  const std::string command =
      std::string("synth --top core --rtl core --liberty cells.lib --set dma.bytes_per_cycle=8") +
      kOnePe;
  const nlohmann::json result = json_of(command + " --out out");
  EXPECT_EQ(result["period_ps"],
            TinyCells::kClockToOutputPs + 2 * TinyCells::kGatePs + TinyCells::kSetupPs);
  EXPECT_THAT(result["longest_path"]["to"].get<std::string>(), HasSubstr("u_b"));
  EXPECT_EQ(result["area_um2"], 2 * TinyCells::kGateUm2);
  EXPECT_EQ(result["flip_flops"], 0);
  EXPECT_EQ(result["rams"], 2);
  EXPECT_EQ(result["ram_bits"], 3010);
  EXPECT_THAT(read("out/netlist.v"), HasSubstr("systole_ram #("));
  EXPECT_THAT(systole(command).out, HasSubstr("leave out 2 RAMs of 3,010 bits"));
}

TEST_F(Synth, AMissedClockFailsAndKeepsItsReports) {
  const Finished finished = systole(line + " --set clock_mhz=10001 --out out");
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.out, testing::ContainsRegex("period_ps +100.0.*meets_clock +false"));
  EXPECT_THAT(finished.err, HasSubstr("takes 100 ps"));
  EXPECT_EQ(nlohmann::json::parse(read("out/result.json"))["meets_clock"], false);
  EXPECT_THAT(read("out/netlist.v"), HasSubstr("NAND"));
  EXPECT_THAT(read("out/timing.txt"), HasSubstr("VIOLATED"));
}

TEST_F(Synth, NoPathOfTheUsersIsParsed) {
  const std::string odd = R"(it's "my" $HOME; [x] {y} #z)";
  const TinyCells cells;
  folder.write(odd + "/gates.lib", cells.library(cells.gates(), "gates"));
  folder.write(odd + "/dff.lib", cells.library(cells.flip_flop(), "registers"));
  std::filesystem::rename(folder.path() / "mine", folder.path() / odd / "mine");
  std::vector<std::string> words = words_of(std::string("synth --json") + kOnePe);
  words.insert(words.begin(), {"env", "TMPDIR=" + (folder.path() / odd).string(), SYSTOLE_PROGRAM});
  words.insert(words.end(), {"--rtl", odd + "/mine", "--liberty", odd + "/gates.lib", "--liberty",
                             odd + "/dff.lib", "--out", odd + "/out"});
  const Finished finished = run_process(words, folder.path());
  ASSERT_EQ(finished.status, 0) << finished.err;
  EXPECT_EQ(nlohmann::json::parse(finished.out)["period_ps"], 100);
}

TEST_F(Synth, WhatCannotBeTimedIsRefused) {
  for (const auto& [logic, cause] : {
           std::pair("assign busy_o = ;", "does not compile"),
           {"assign busy_o = first_i ^ !busy_o;", "has a loop"},
           {"always @* if (first_i) busy_o = last_i;", "a latch"},
           {"always_ff @(negedge clk_i) busy_o <= last_i;", "falling clock edge"},
           {"always_ff @(posedge first_i) busy_o <= last_i;", "clk_i does not reach"},
           {"macro u (.a(first_i), .y(busy_o));", "the library lacks: macro"},
           {"assign busy_o = 0;", "cannot be"},
       }) {
    design(logic, "(* blackbox *) module macro (input a, output y); endmodule\n");
    expect_failure(2, line, cause);
  }
}

TEST_F(Synth, TheToolsWarningsAreTheResults) {
  design("logic floats; always_ff @(posedge clk_i) busy_o <= first_i ^ (floats & last_i);");
  EXPECT_THAT(json_of(line)["warnings"].dump(), HasSubstr("has no driver"));
}

TEST_F(Synth, BadOptionsAreRefusedAtOnce) {
  expect_failure(2, "synth", "--liberty is required");
  expect_failure(2, "synth --liberty absent.lib", "absent.lib");
  expect_failure(2, "synth --liberty cells.lib --out out", "try --set array.rows=4");
  EXPECT_FALSE(exists(folder.path() / "out"));
  const TinyCells cells;
  folder.write("cells.lib", cells.library(cells.gate("BUF", "A", "A") + cells.flip_flop()));
  expect_failure(2, line, "the cells of 'tiny' cannot be mapped to");
}

TEST_F(Synth, AToolThatIsMissingOrFailsIsNamed) {
  const Finished missing = systole(line, {"env", "PATH=/absent"});
  EXPECT_EQ(missing.status, 3);
  EXPECT_THAT(missing.err, HasSubstr("cannot run yosys"));
  const Finished silent = systole(line, with_tool("sta", "echo 'Error: on purpose'"));
  EXPECT_NE(silent.status, 0);
  EXPECT_THAT(silent.err, HasSubstr("on purpose"));
}

TEST_F(Synth, AnInterruptStopsTheToolsAndLeavesNothing) {
  const Finished finished = systole(line, with_tool("yosys", R"sh([ "$1" = -V ] && exit
sleep 500 & echo $! >"$(dirname "$0")/child"; kill -TERM $PPID; wait)sh"));
  EXPECT_EQ(finished.status, 130);
  EXPECT_EQ(finished.err, "systole: interrupted\n");
  EXPECT_TRUE(is_empty(folder.path() / "tmp"));
  const Finished child =
      run_process({"sh", "-c", "grep -s State /proc/$(cat bin/child)/status"}, folder.path());
  EXPECT_THAT(child.out, testing::Not(HasSubstr("sleeping")));
}

TEST_F(Synth, TheArraysNetlistPassesTheExportedTestbench) {
  const nlohmann::json result =
      json_of(std::string("synth --liberty cells.lib --set clock_mhz=100 --out out") + kOnePe);
  EXPECT_THAT(result["warnings"], testing::IsEmpty());
  ASSERT_EQ(systole(std::string("export out") + kOnePe).status, 0);
  const Finished finished =
      run_process({"sh", "-ec",
                   "yosys -q -p 'read_liberty ../cells.lib; write_verilog cells.v'\n"
                   "iverilog -g2012 -o sim cells.v netlist.v tb/systole_tb.sv; vvp sim"},
                  folder.path() / "out");
  EXPECT_THAT(finished.out, HasSubstr("PASS")) << finished.err;
}

TEST_F(Synth, ThePeOfTheDefaultDeviceMeetsItsClockOnAsap7) {
  const auto cells = reference_data("asap7/asap7_rvt_tt.lib");
  if (!cells) GTEST_SKIP() << "no reference data";
  create_symlink(absolute(*cells), folder.path() / "asap7.lib");
  const nlohmann::json result =
      json_of("synth --liberty asap7.lib --set array.rows=1 --set array.cols=1");
  EXPECT_EQ(result["meets_clock"], true);
  EXPECT_GT(result["parameters"]["FloatStages"], 1);
  EXPECT_THAT(result["warnings"], testing::IsEmpty());
}

}  // namespace
}  // namespace systole::test
