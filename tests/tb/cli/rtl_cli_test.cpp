#include "tests/support/awkward_places.h"
#include "tests/support/edited_rtl.h"
#include "tests/support/files.h"
#include "tests/tb/cli/cli_fixture.h"

namespace systole {
namespace {

using nlohmann::json;
using test::Cli;
using testing::AllOf;
using testing::HasSubstr;

const std::string two_by_two = " --set array.rows=2 --set array.cols=2 ";

TEST_F(Cli, CosimCountsCyclesAtThePins) {
  const json apart = json_of("cosim 4 4 4 --set array.overlap=false" + two_by_two);
  EXPECT_EQ(apart["compute_cycles"], 24);
  EXPECT_EQ(apart["mismatches"], 0);
  const json ragged = json_of("cosim 3 5 1 --dtype bf16 --set array.float_stages=4" + two_by_two);
  EXPECT_EQ(ragged["float_stages"], 4);
  EXPECT_EQ(ragged["compute_cycles"], 5 * 2 + 3 + (4 - 1));
  EXPECT_EQ(ragged["macs"], 15);
  EXPECT_FALSE(ragged.contains("latency_cycles"));
}

TEST_F(Cli, AFailureComesWithTheCommandThatReproducesIt) {
  test::EditedRtl slower;
  slower.add_output_register();
  std::filesystem::create_symlink(slower.folder(), folder.path() / "o'clock");
  const auto replay = [&](const json& failure) {
    return run_process({"sh", "-c", failure["replay"].get<std::string>() + " --json"},
                       folder.path());
  };

  const Finished cosim =
      systole("cosim 4 4 4 --rtl o'clock --seed 9 --waves run.vcd --json" + two_by_two);
  EXPECT_EQ(cosim.status, 1);
  EXPECT_THAT(cosim.err, HasSubstr("cycle 6: out_valid_o is 0 in the RTL and 1 in the reference"));
  EXPECT_THAT(cosim.err, HasSubstr("use --black-box"));
  EXPECT_EQ(json_of("cosim 4 4 4 --rtl o'clock --black-box" + two_by_two)["latency_cycles"], 1);
  EXPECT_THAT(read("run.vcd"), AllOf(HasSubstr("sum_q"), HasSubstr("#7000\n")));
  EXPECT_EQ(replay(json::parse(cosim.out)).out, cosim.out);

  const Finished regress =
      systole("regress --rtl o'clock --only r* --seeds 2 --out out --json" + two_by_two);
  EXPECT_EQ(regress.status, 1);
  const json failures = json::parse(regress.out)["failures"];
  ASSERT_EQ(failures.size(), 8);
  for (const json& failure : {failures[3], failures[7]})  // On Verilator, and on Icarus.
    EXPECT_EQ(json::parse(replay(failure).out)["failures"], json::array({failure}));
  EXPECT_THAT(read("out/junit.xml"), AllOf(HasSubstr(R"(tests="8" failures="8")"),
                                           HasSubstr("<failure message=\"cycle ")));
}

TEST_F(Cli, TheWavesOfAFailureDoNotLieBesideAnEarlierResult) {
  test::EditedRtl broken;
  broken.drive_flags("1");
  std::filesystem::create_symlink(broken.folder(), folder.path() / "mine");
  const std::string gemm = "gemm 2 2 2 --out out" + two_by_two;
  json_of(gemm);
  expect_failure(1, gemm + "--rtl mine --waves beside.vcd", "before its tile");
  EXPECT_THAT(read("out/result.json"), HasSubstr("cycles"));
  expect_failure(1, gemm + "--rtl mine --waves out/run.vcd", "before its tile");
  EXPECT_THAT(read("out/run.vcd"), HasSubstr("sum_q"));
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "out/result.json"));
  expect_failure(2, gemm, "run.vcd would be left");
}

TEST_F(Cli, RegressDoesNotDependOnItsJobs) {
  const json one = json_of("regress --only 3x5/b* --seeds 2 --jobs 1");
  EXPECT_EQ(one["passed"], 16);
  EXPECT_EQ(json_of("regress --only 3x5/b* --seeds 2 --jobs 3"), one);
}

TEST_F(Cli, RegressTakesTheDevicesStagesAndDatapaths) {
  json_of("regress --only shallow --set array.datapaths=fp16 --set array.float_stages=6 --out out" +
          two_by_two);
  EXPECT_THAT(read("out/junit.xml"),
              AllOf(HasSubstr(R"("2x2-fp16-6stages")"), HasSubstr(R"("2x2-fp16-6stages-icarus")")));
}

TEST_F(Cli, RegressSaysWhenItCannotCheckX) {
  const auto without_icarus = [&](const std::string& flags) {
    folder.write("bin/iverilog", "#!/bin/sh\nexit 127\n");
    std::filesystem::permissions(folder.path() / "bin/iverilog", std::filesystem::perms::owner_all);
    return systole("regress --only shallow --json " + flags + two_by_two,
                   {"sh", "-c", R"(PATH=$PWD/bin:$PATH exec "$@")", "sh"});
  };
  const json result = json::parse(without_icarus("").out);
  EXPECT_EQ(result["passed"], 1);
  EXPECT_EQ(result["skipped"].size(), 1);
  EXPECT_THAT(result["warnings"].dump(), HasSubstr("X is not checked"));
  EXPECT_TRUE(json::parse(without_icarus("--simulator verilator").out)["warnings"].empty());
  const Finished required = without_icarus("--simulator both");
  EXPECT_EQ(required.status, 3);
  EXPECT_THAT(required.err, HasSubstr("apt install iverilog"));
}

TEST_F(Cli, RegressWritesTheWavesOfEitherSimulator) {
  json_of("regress --only shallow --waves two.vcd" + two_by_two);
  EXPECT_THAT(read("two.vcd"), HasSubstr("Verilated"));
  json_of("regress --only shallow --simulator icarus --waves four.vcd" + two_by_two);
  EXPECT_THAT(read("four.vcd"), AllOf(HasSubstr("sum_q"), HasSubstr("\nbx ")));
}

TEST_F(Cli, WavesAreWrittenAtBothClockedFidelities) {
  json_of("gemm 8 2 200 --set cores=2 --fidelity rtl --waves rtl.FST" + two_by_two);
  // The header block: its type, 0, and its length, 329.
  EXPECT_EQ(read("rtl.FST").substr(0, 9), std::string(7, '\0') + "\x01\x49");
  json_of("gemm 2 2 2 --fidelity cycle --waves cycle.vcd" + two_by_two);
  EXPECT_THAT(read("cycle.vcd"), AllOf(HasSubstr(" sum_1_1 $end"), HasSubstr("#6500\n")));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 2);
}

TEST(AwkwardPaths, ReachVerilatorAsData) {
  const std::string name = test::AwkwardPlaces::kName;
  const test::AwkwardPlaces places(SYSTOLE_PROGRAM, "rtl/" + name);
  const Finished finished = places.run(
      {"cosim", "4", "4", "4", "--rtl", places.path("rtl"), "--waves", places.path(name + ".vcd")},
      {"SYSTOLE_CACHE=" + places.path("cache")});
  ASSERT_EQ(finished.status, 0) << finished.err;
  EXPECT_THAT(read_bytes(places.path(name + ".vcd")), HasSubstr("sum_q"));
  EXPECT_EQ(json::parse(read_bytes(places.path("out/result.json")))["macs"], 64);
  std::filesystem::remove_all(places.path("out"));
  const Finished on_icarus =
      places.run({"regress", "--simulator=icarus", "--only=shallow", "--rtl", places.path("rtl")},
                 {"SYSTOLE_CACHE=" + places.path("cache")});
  EXPECT_EQ(on_icarus.status, 0) << on_icarus.err;
}

TEST_F(Cli, ALayerIsChosenByName) {
  folder.write("net.csv", "Layer,M,N,K\none,3,2,5\ntwo,7,9,6\n");
  const json layers = json_of("run net.csv --rtl-layer two --verify" + two_by_two)["layers"];
  EXPECT_EQ(layers[0]["fidelity"], "tile");
  EXPECT_EQ(layers[1]["fidelity"], "rtl");
}

TEST_F(Cli, BadRtlOptionsAreRefused) {
  expect_failure(2, "run resnet18 --rtl-layer conv", "the nearest is 'conv1'");
  expect_failure(2, "gemm 2 2 2 --rtl absent", "absent");
  expect_failure(2, "gemm 2 2 2 --rtl a/path/too/long/for/a/short/string --dtype foo", "foo");
  std::filesystem::create_symlink(test::source_folder() / "rtl", folder.path() / "rtl");
  expect_failure(2, "gemm 2 2 2 --rtl rtl --fidelity tile", "--fidelity rtl");
  expect_failure(2, "gemm 2 2 2 --waves run.vcd", "--fidelity cycle, rtl or core");
  expect_failure(2, "cosim 2 2 2 --waves run.png", "run.png");
  expect_failure(2, "regress --only nothing", "back_pressure");
  expect_failure(2, "regress --simulator vcs", "icarus");
  expect_failure(2, "regress --simulator icarus --coverage", "Verilator");
  expect_failure(2, "regress --simulator icarus --set array.rows=33", "1024 PEs");
  expect_failure(2, "regress --seeds 0", "--seeds");
  expect_failure(2, "regress --waves run.fst", "--only");
  const Finished no_tools = systole("cosim 2 2 2", {"env", "PATH=/absent"});
  EXPECT_EQ(no_tools.status, 3);
  EXPECT_THAT(no_tools.err, HasSubstr("apt install verilator"));
}

}  // namespace
}  // namespace systole
