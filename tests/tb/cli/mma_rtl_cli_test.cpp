// The commands that run the MMA unit's RTL.

#include "tests/support/edited_rtl.h"
#include "tests/tb/cli/cli_fixture.h"

namespace systole::test {
namespace {

using testing::HasSubstr;

using MmaCli = Cli;

TEST_F(MmaCli, CosimTakesTheDevicesCyclesLessItsFeed) {
  for (const std::string line : {"21 19 70 --engine mma --dtype e4m3",
                                 "5 3 200 --engine mma --dtype int4 --accumulate fp32"}) {
    const nlohmann::json total = json_of("gemm " + line + " --tiling m=32,n=24,k=256")["total"];
    const nlohmann::json cosim = json_of("cosim " + line);
    EXPECT_EQ(cosim["macs"], total["macs"]);
    // The device adds its feed, which also takes the place of some waits for sums.
    const int in_flight = total["compute_cycles"].get<int>() + total["stalls"]["drain"].get<int>();
    EXPECT_GE(cosim["compute_cycles"], total["compute_cycles"]);
    EXPECT_LT(cosim["compute_cycles"], in_flight + total["stalls"]["sram"].get<int>());
  }
  EXPECT_EQ(json_of("cosim 2 2 2 --engine mma --black-box")["latency_cycles"], 0);
}

TEST_F(MmaCli, AFailureComesWithTheCommandThatReproducesIt) {
  EditedRtl rtl("mma");
  rtl.replace("systole_mma_integer.sv", "a_high * b_high +", "a_high * b_high -");
  std::filesystem::copy(rtl.folder(), folder.path() / "mine");
  const Finished first = systole(
      "regress --rtl mine --engine mma --set mma.profile=v100 --set mma.kept_bits=9 --simulator "
      "icarus --fail-fast --json");
  ASSERT_EQ(first.status, 1);
  const nlohmann::json failure = nlohmann::json::parse(first.out)["failures"][0];
  EXPECT_THAT(failure["failure"], HasSubstr("int4 products"));
  const std::string replay = failure["replay"];
  EXPECT_THAT(systole(replay.substr(replay.find(" regress "))).out, HasSubstr(failure["failure"]));
}

TEST_F(MmaCli, ASignoffConfirmsItsLayersOnTheRtl) {
  folder.write("s.yaml", "checks: [{gemm: [20, 9, 50], engine: mma, dtype: bf16, rtl: true}]");
  EXPECT_EQ(json_of("signoff s.yaml")["checks"][0]["rtl"]["passed"], true);
  expect_failure(2, "signoff s.yaml --set mma.macs_per_cycle=1000", "line 1");
}

TEST_F(MmaCli, WhatHasNoEffectOrNoRtlIsRefused) {
  expect_failure(2, "regress --set mma.macs_per_cycle=64", "--engine mma");
  expect_failure(2, "cosim 1 1 1 --engine mma --set array.rows=2", "--engine array");
  expect_failure(2, "cosim 1 1 1 --engine mma --set mma.efficiency=0.5", "does not use it");
  expect_failure(2, "cosim 1 1 1 --engine mma --dtype fp32 --set mma.profile=ieee", "no fp32");
  expect_failure(2, "gemm 1 1 1 --engine mma --fidelity cycle --waves w.vcd", "--fidelity rtl");
  expect_failure(2, "export out --top mma --set mma.macs_per_cycle=100", "mma.macs_per_cycle");
  expect_failure(2, "export out --top mma --device phone", "mma.enabled");
}

TEST_F(MmaCli, AnExportPassesItsOwnTestbenchAndFailsItWithABug) {
  json_of("export out --top mma --set mma.macs_per_cycle=96 --set mma.pipeline_cycles=9");
  const auto simulate = [&] {
    return run_process(
        {"sh", "-c", "iverilog -g2012 -o sim -f files.f tb/systole_tb.sv && vvp sim"},
        folder.path() / "out");
  };
  const Finished sound = simulate();
  EXPECT_THAT(sound.out, HasSubstr("PASS"));
  EXPECT_EQ(sound.err, "");
  std::string text = read("out/rtl/systole_mma_products.sv");
  folder.write("out/rtl/systole_mma_products.sv",
               text.replace(text.find("left > right"), 6, "left <"));
  EXPECT_NE(simulate().status, 0);
}

}  // namespace
}  // namespace systole::test
