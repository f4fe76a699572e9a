// The exported array and core, in the tools that it is handed to.

#include "tests/support/edited_rtl.h"
#include "tests/tb/cli/cli_fixture.h"

namespace systole::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kIcarus = "iverilog -g2012 -o sim -f files.f tb/systole_tb.sv && vvp sim";

/// Icarus and Yosys are slow on wide memories.
constexpr const char* kNarrowCore =
    " --top core --set sram.kib=1 --set sram.banks=8 --set sram.bank_bytes_per_cycle=16"
    " --set dma.bytes_per_cycle=8 --set command.queue_depth=4";

std::string sized(int rows, int cols, const std::string& more = "") {
  return " --set array.rows=" + std::to_string(rows) + " --set array.cols=" + std::to_string(cols) +
         " " + more;
}

class Export : public Cli {
 protected:
  void make(const std::string& options, const std::string& rtl_folder = "") {
    std::vector<std::string> words = words_of("export out" + options);
    words.insert(words.begin(), SYSTOLE_PROGRAM);
    if (!rtl_folder.empty()) words.insert(words.end(), {"--rtl", rtl_folder});
    const Finished finished = run_process(words, folder.path());
    ASSERT_EQ(finished.status, 0) << finished.err;
  }

  /// Runs a script in the exported folder.
  Finished shell(const std::string& script) {
    return run_process({"sh", "-ec", script}, folder.path() / "out");
  }

  /// The README's lines that begin so.
  std::string commands(const std::string& start) {
    std::istringstream lines(read("out/README.md"));
    std::string script;
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with(start)) script += line + '\n';
    }
    EXPECT_NE(script, "") << start;
    return script;
  }

  void expect_pass(const std::string& script, const std::string& remark = "") {
    const Finished finished = shell(script);
    EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
    EXPECT_THAT(finished.out, AllOf(HasSubstr("PASS"), HasSubstr(remark)));
  }

  void expect_fail(const std::string& script, const std::string& cause) {
    const Finished finished = shell(script);
    EXPECT_NE(finished.status, 0) << cause;
    EXPECT_THAT(finished.out, AllOf(HasSubstr(cause), Not(HasSubstr("PASS")))) << finished.err;
  }
};

TEST_F(Export, ItsTestbenchPassesOnIcarusWithEveryStageInUse) {
  for (const auto& [options, open] :
       {std::pair(sized(3, 5, "--set array.float_stages=4"), "4"),
        {sized(1, 1, "--set array.float_stages=8"), "8"},
        {sized(7, 1, "--set array.float_stages=3 --set array.datapaths=bf16"), "3"},
        {sized(1, 4, "--set array.float_stages=1 --set array.datapaths=fp16"), "1"},
        {sized(4, 2, "--set array.datapaths=int8"), "1"}}) {
    make(options);
    EXPECT_EQ(shell(kIcarus).err, "") << "Icarus warns";
    expect_pass("cd .. && vvp out/sim +vectors=out/tb", std::string("up to ") + open + " open");
  }
}

TEST_F(Export, ItsTestbenchFailsOnEachKindOfFault) {
  struct Fault {
    const char *file, *find, *replace, *cause;
  };
  for (const auto& [file, find, replace, cause] : {
           Fault{"systole_float_pkg.sv", "32'h7FC00000", "32'hFFC00000", "is ffc00000 and should"},
           {"systole_pacer.sv", "LapBits'(Lap - 1)", "LapBits'(Lap)", "and should be"},
           {"systole_pacer.sv", " && has_credit_i", "", "and should be"},
           {"systole_array.sv", ".col_valid_i,", ".col_valid_i(2'b11),", "and should be"},
           {"systole_results.sv", "credit_q >= ", "credit_q > 3 * ", "it hangs"},
           {"systole_results.sv", "== Rows - 1", "== Rows", "wrong out_last_o"},
           {"systole_results.sv", "credit_q <= CountBits'(Depth);", "", "unknown handshake"},
       }) {
    make(sized(3, 2, "--set array.float_stages=2"),
         EditedRtl().replace(file, find, replace).folder());
    expect_fail("iverilog -g2012 -DSYNTHESIS -o sim -f files.f tb/systole_tb.sv && vvp sim", cause);
  }
}

TEST_F(Export, ItsTestbenchDoesNotPassWithoutItsVectors) {
  make(sized(2, 2));
  expect_fail(std::string("rm tb/results.hex; ") + kIcarus, "and should be");
  expect_fail("vvp sim +vectors=absent", "no vectors in absent");
}

TEST_F(Export, TheReadmesCommandsPassOnVerilatorAndOnANetlist) {
  make(sized(1, 1, "--set array.float_stages=2 --set array.datapaths=bf16"));
  expect_pass(commands("yosys") + commands("iverilog -g2012 -o sim netlist.v"));
  expect_pass("export MAKEFLAGS='OPT_FAST=-O0 OPT_GLOBAL=-O0'\n" + commands("verilator"));
  expect_fail("sed -i '1s/^.\\{8\\}/12345678/' tb/results.hex; obj_dir/Vsystole_tb", "12345678");
}

TEST_F(Export, TheCoresTestbenchPassesOnIcarus) {
  for (const std::string& options :
       {sized(3, 2), sized(2, 3, "--set array.datapaths=int8 --set acc.kib=1 --set cores=2"),
        std::string(" --engine mma --set mma.macs_per_cycle=16")}) {
    make(kNarrowCore + options);
    EXPECT_EQ(shell(kIcarus).err, "") << "Icarus warns";
    expect_pass("vvp sim");
  }
}

TEST_F(Export, TheCoresTestbenchFailsOnEachKindOfFault) {
  struct Fault {
    const char *file, *find, *replace, *cause;
  };
  for (const auto& [file, find, replace, cause] : {
           Fault{"core/systole_converter.sv", "finishes && relu_i", "1'b0", "FAIL: byte"},
           {"core/systole_core.sv", "Incrementing = 2'd1", "Incrementing = 2'd2", "malformed"},
           {"core/systole_core.sv", ".irq_o,", ".irq_o(),", "unknown handshake"},
           {"core/systole_core.sv", ".count_i(count)", ".count_i(64'd1)", "FAIL: register"},
       }) {
    make(kNarrowCore + sized(2, 2, "--set array.datapaths=int8"),
         EditedRtl("core").replace(file, find, replace).folder());
    expect_fail(kIcarus, cause);
  }
}

TEST_F(Export, ACoreReportsItsOwnUnitsAndHasPinsOnlyForItsPeers) {
  make(" --top core --set host.launch_us=2 --set sram.kib=64");
  EXPECT_THAT(read("out/systole_top.sv"),
              AllOf(HasSubstr("64'd65536,  // sram_bytes"), HasSubstr("64'd0,  // mma_macs"),
                    HasSubstr("64'd0,  // simt_threads"), HasSubstr("launch_cycles_i(64'd2000)"),
                    HasSubstr(".pass_i(barrier_o)")));
  make(" --top core --set cores=2");
  EXPECT_THAT(read("out/systole_top.sv"), HasSubstr(".pass_i(pass_i)"));
}

TEST_F(Export, AnFpgaFlowTakesIt) {
  make(sized(1, 1, "--set array.datapaths=int8"));
  const Finished finished = shell("yosys -p 'synth_ice40 -top systole_top' $(cat files.f)");
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_THAT(finished.out, AllOf(HasSubstr("SB_LUT4"), HasSubstr("reported 0 problems")));
}

TEST_F(Export, TheParametersAndTheClockAreTheDevices) {
  const nlohmann::json result =
      json_of("export out --set clock_mhz=400 --set array.datapaths=fp16" +
              sized(3, 5, "--set array.float_stages=6"));
  EXPECT_EQ(result["parameters"],
            (nlohmann::json{
                {"Rows", 3}, {"Cols", 5}, {"HasInt8", 0}, {"HasBf16", 0}, {"FloatStages", 6}}));
  EXPECT_THAT(result["warnings"], testing::IsEmpty());
  for (const std::string file : result["files"]) EXPECT_NE(read("out/" + file), "");
  EXPECT_THAT(read("out/systole_top.sv"), AllOf(HasSubstr(".FloatStages(6)"),
                                                HasSubstr("[159:0] out_o"), HasSubstr("sums_o()")));
  EXPECT_THAT(read("out/constraints.sdc"), HasSubstr("-period 2.500000 [get_ports clk_i]"));
  EXPECT_THAT(read("out/files.f"), AllOf(testing::ContainsRegex("^rtl/[a-z_]*pkg.sv\n"),
                                         testing::EndsWith("\nsystole_top.sv\n")));
  EXPECT_THAT(json_of("export out" + sized(1, 1, "--set array.float_stages=1"))["warnings"].dump(),
              HasSubstr("not the 1000 MHz"));
}

TEST_F(Export, TheUsersRtlMayHaveIncludesAndNoFloatStages) {
  folder.write("mine/include/width.svh", "localparam int Width = 32;\n");
  folder.write("mine/systole_array.sv",
               "module systole_array #(parameter int Rows = 1, Cols = 1) ();\n"
               "`include \"width.svh\"\nendmodule\n");
  const nlohmann::json result = json_of("export out --rtl mine" + sized(2, 2));
  EXPECT_THAT(result["warnings"].dump(), HasSubstr("no parameter FloatStages"));
  EXPECT_EQ(read("out/files.f"), "rtl/systole_array.sv\nsystole_top.sv\n");
  EXPECT_THAT(read("out/systole_top.sv"), Not(HasSubstr("FloatStages")));
  EXPECT_THAT(commands("iverilog"), HasSubstr("-Irtl/include"));
}

TEST_F(Export, WhatHasNoRtlIsRefusedByName) {
  expect_failure(2, "export out --top core --set dma.bytes_per_cycle=24", "dma.bytes_per_cycle=24");
  expect_failure(2, "export out --top core --engine mma --set mma.enabled=false", "mma.enabled");
  expect_failure(2, "export out --top core --set mma.macs_per_cycle=16", "needs --engine mma");
  expect_failure(2, "export out --engine mma", "needs --top core");
  expect_failure(2, "export out --top aray", "array");
  expect_failure(2, "export out --set array.dataflow=ws", "ws dataflow");
  expect_failure(2, "export out --set array.datapaths=int16", "int16");
  expect_failure(2, "export out --set array.enabled=false", "no array");
  expect_failure(2, "export out --set sram.kib=64", "sram.kib has no effect");
  folder.write("mine/other.sv", "module other; endmodule\n");
  expect_failure(2, "export out --rtl mine", "no module systole_array");
  folder.write("mine/my array.sv", "module systole_array; endmodule\n");
  expect_failure(2, "export out --rtl mine", "cannot name 'my array.sv'");
  expect_failure(2, "export mine/out --rtl mine", "within --rtl");
  EXPECT_FALSE(exists(folder.path() / "out"));
}

TEST_F(Export, AnExportIsNoSourceForItself) {
  make(sized(1, 1));
  expect_failure(2, "export out --rtl out/rtl", "is an input");
  expect_failure(2, "export other --rtl out", "name its rtl/");
}

}  // namespace
}  // namespace systole::test
