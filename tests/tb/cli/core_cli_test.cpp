// --fidelity core, in each command that has it.

#include <filesystem>

#include "tests/support/cores.h"
#include "tests/tb/cli/cli_fixture.h"

namespace systole::test {
namespace {

TEST_F(Cli, ARunSaysWhichLayersRanOnTheRtlCore) {
  folder.write("net.csv", "Layer,M,N,K\none,3,2,5\ntwo,7,9,6\n");
  const std::string line = "run net.csv --verify --fidelity core" + as_flags(small_core());
  const nlohmann::json whole = json_of(line);
  EXPECT_EQ(whole["fidelity"], "core");
  EXPECT_EQ(whole["layers"][0]["fidelity"], "core");

  const nlohmann::json part = json_of(line + "--rtl-layer two");
  EXPECT_EQ(part["layers"][0]["fidelity"], "tile");
  EXPECT_EQ(part["layers"][1]["fidelity"], "core");
  EXPECT_THAT(systole(line + "--rtl-layer two").out, testing::HasSubstr("two (core)"));
  expect_failure(2, line + "--trace t.json", "--waves");
}

TEST_F(Cli, ASweepCanRunOnTheRtlCore) {
  const nlohmann::json swept =
      json_of("sweep --gemm 5x6x7 --fidelity core --vary dma.burst_bytes=4096,3000 --jobs 1" +
              as_flags(small_core()));
  EXPECT_EQ(swept["ok"], 1);
  EXPECT_EQ(swept["infeasible"], 1);  // Only for the RTL.

  folder.write("s.yaml", "{fidelity: core, workloads: [{gemm: [5, 6, 7]}]}");
  const std::string line =
      "sweep --spec s.yaml --vary dma.burst_bytes=4096,3000 --jobs 1" + as_flags(small_core());
  EXPECT_EQ(json_of(line)["infeasible"], 1);
  EXPECT_EQ(json_of(line + "--fidelity tile")["infeasible"], 0);
}

TEST_F(Cli, ASignoffCanHoldTheRtlCoreToItsLimits) {
  folder.write("s.yaml", "checks: [{gemm: [4, 40, 100], rtl: core, max: {cycles: 9000}}]");
  const std::string line = "signoff s.yaml" + as_flags(small_core());
  const nlohmann::json sound = json_of(line)["checks"][0];
  EXPECT_EQ(sound["fidelity"], "core");
  EXPECT_EQ(sound["rtl"]["cycles"], sound["total"]["cycles"]);

  const SlowCore slow;
  std::filesystem::create_symlink(slow.folder(), folder.path() / "mine");
  const Finished failed = systole(line + "--rtl mine --json");
  EXPECT_EQ(failed.status, 1);
  const nlohmann::json slower = nlohmann::json::parse(failed.out)["checks"][0];
  EXPECT_THAT(slower["rtl"]["failure"], testing::HasSubstr("cycles on the RTL core"));
  EXPECT_GT(slower["margins"][0]["value"], sound["margins"][0]["value"]);
}

TEST_F(Cli, ASignoffJudgesTheValuesOfTheRtlCore) {
  folder.write("s.yaml", "checks: [{gemm: [4, 5, 6], rtl: core, verify: true}]");
  const SlowCore slow;
  std::filesystem::create_symlink(slow.folder(), folder.path() / "mine");
  const Finished failed =
      systole("signoff s.yaml --rtl mine" + as_flags(small_core() + SlowCore::kWritesWrongBits));
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.out, testing::ContainsRegex("FAIL +values"));
}

TEST_F(Cli, ASignoffWarnsOfAnRtlCoreWhoseEngineIsIdle) {
  folder.write("n.yaml", "layers: [{conv: {input: [7, 7, 8], filters: 8, kernel: 3, groups: 8}}]");
  folder.write("s.yaml", "checks: [{workload: n.yaml, rtl: core}]");
  EXPECT_THAT(systole("signoff s.yaml" + as_flags(small_core())).err,
              testing::HasSubstr("no layer runs on the RTL core's engine"));
}

}  // namespace
}  // namespace systole::test
