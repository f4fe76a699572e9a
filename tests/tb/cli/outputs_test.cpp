// No output replaces an input, no folder holds two runs, and no pass outlives its run.

#include "sw/io/npy.h"
#include "tests/support/files.h"
#include "tests/tb/cli/cli_fixture.h"

namespace systole::test {
namespace {

namespace fs = std::filesystem;

class OutputFiles : public Cli {
 protected:
  OutputFiles() {
    for (const char* name : {"net.csv", "layers.csv", "results.csv", "results.previous.csv"})
      folder.write(std::string("in/") + name, "Layer,M,N,K\none,3,2,5\n");
    folder.write("chip.yaml", "cores: 2");
    folder.write("a.npy", npy_header(DType::int8, 1, 1) + "\x03");
    folder.write("k.ptx", ".entry k(.param .u64 x, .param .u64 y) {}");
    folder.write("s.yaml", "checks: [{gemm: [8, 8, 8], min: {tops: 0.001}}]");
  }

  void expect_spared(const std::string& file, const std::string& line) {
    const std::string before = read(file);
    expect_failure(2, line, "is an input of this run");
    EXPECT_EQ(read(file), before) << line;
  }
  bool has(const std::string& file) { return fs::exists(folder.path() / file); }
};

TEST_F(OutputFiles, NoneReplacesAnInput) {
  const std::string sweep = " --vary array.rows=8 --out ";
  const std::string kernel = "kernel k.ptx --grid 1 --block 1 --arg ";
  expect_spared("in/layers.csv", "run in/layers.csv --out in");
  expect_spared("in/net.csv", "run in/net.csv --trace in/net.csv");
  expect_spared("in/results.csv", "sweep in/results.csv" + sweep + "in");
  expect_spared("in/results.previous.csv", "sweep in/results.previous.csv" + sweep + "in");
  expect_spared("chip.yaml", "gemm 1 1 1 --device chip.yaml --save chip.yaml");
  expect_spared("a.npy", "gemm 1 1 1 --a a.npy --trace a.npy");
  expect_spared("k.ptx", kernel + "0 --arg out:k.ptx:int8:1");
  expect_spared("k.ptx", kernel + "0 --arg inout:a.npy:k.ptx");
  expect_spared("a.npy", kernel + "in:a.npy --arg out:a.npy:int8:1");

  folder.write("result.json", "0x40 READ 0\n");
  expect_spared("result.json", "memtrace result.json --out .");
  folder.write("result.json", R"({"array.rows": 2})");
  for (const std::string command : {"cosim 1 1 1", "regress", "signoff s.yaml"})
    expect_spared("result.json", command + " --device result.json --out .");
  folder.write("model/config.json", R"({"model_type": "gpt2", "n_layer": 1})");
  expect_spared("model/config.json", "run model --trace model/config.json");
  fs::copy(source_folder() / "rtl/array", folder.path() / "rtl");
  expect_spared("rtl/systole_grid.sv", "gemm 1 1 1 --rtl rtl --trace rtl/systole_grid.sv");
}

TEST_F(OutputFiles, NoneReplacesWhatASpecNames) {
  folder.write("in/sweep.yaml", "workloads: [results.csv]\nvary: {array.rows: 8}");
  expect_spared("in/results.csv", "sweep --spec in/sweep.yaml --out in");
  folder.write("in/result.json", R"({"cores": 2})");
  folder.write("in/s.yaml", "device: result.json\n" + read("s.yaml"));
  expect_spared("in/result.json", "signoff in/s.yaml --out in");
  folder.write("in/junit.xml", "An earlier verdict");
  expect_spared("in/result.json", "signoff in/s.yaml --out in");
}

TEST_F(OutputFiles, AnInputIsKnownByAnyPath) {
  fs::create_directory_symlink("in", folder.path() / "link");
  fs::create_symlink("in/net.csv", folder.path() / "soft.csv");
  fs::create_hard_link(folder.path() / "in/net.csv", folder.path() / "hard.csv");
  for (const char* out : {"link", "unmade/../in", "in/../link/."})
    expect_spared("in/layers.csv", std::string("run in/layers.csv --out ") + out);
  expect_spared("in/net.csv", "run in/net.csv --trace soft.csv");
  expect_spared("in/net.csv", "run soft.csv --trace hard.csv");
}

TEST_F(OutputFiles, AnOperandIsReplacedOnRequest) {
  json_of("kernel k.ptx --grid 1 --block 1 --arg in:a.npy --arg inout:a.npy:a.npy");
  json_of("gemm 1 1 1 --a a.npy --b a.npy --save a.npy");
  EXPECT_EQ(read("a.npy"), npy_header(DType::int32, 1, 1) + std::string("\x09\0\0\0", 4));
}

TEST_F(OutputFiles, AFolderHoldsOneRun) {
  const std::vector<std::string> commands{"gemm 8 8 8", "signoff s.yaml",
                                          "sweep --gemm 8x8x8 --vary array.rows=8",
                                          "kernel k.ptx --grid 1 --block 1 --arg 0 --arg 0"};
  for (const std::string& first : commands) {
    fs::remove_all(folder.path() / "out");
    folder.write("out/notes.txt", "mine");
    json_of(first + " --out out");
    for (const std::string& second : commands) {
      if (second != first) expect_failure(2, second + " --out out", "another run");
    }
    json_of(first + " --out out");
    EXPECT_EQ(read("out/notes.txt"), "mine");
  }
}

TEST_F(OutputFiles, ATraceInTheFolderIsOfItsRunToo) {
  json_of("gemm 8 8 8 --out out --trace out/t.json");
  json_of("gemm 9 9 9 --out out --trace out/t.json");
  expect_failure(2, "gemm 8 8 8 --out out", "out/t.json would be left");
  fs::remove(folder.path() / "out/t.json");
  json_of("gemm 8 8 8 --out out");
  folder.write("out/t.json", "mine");
  json_of("gemm 8 8 8 --out out");
}

TEST_F(OutputFiles, ASweepLeavesAFolderCalledStateAlone) {
  folder.write("state/plans/mine", "mine");
  expect_failure(2, "sweep --gemm 8x8x8 --vary array.rows=8 --out .", "is not a sweep's");
  EXPECT_TRUE(has("state/plans/mine"));
}

TEST_F(OutputFiles, NoPassOutlivesARefusedRun) {
  folder.write("broken.yaml", "checks: [");
  for (const std::string refused :
       {"signoff broken.yaml --out out", "signoff absent.yaml --out unmade/../out",
        "signoff s.yaml --typo --out out", "signoff s.yaml --out out --set", "signoff --out out",
        "signoff s.yaml --set array.rows=0 --out out", "regress --seeds 0 --out out"}) {
    json_of("signoff s.yaml --out out");
    EXPECT_FALSE(has("out/result.json.withdrawn"));
    const std::string passed = read("out/result.json");
    EXPECT_EQ(systole(refused).status, 2) << refused;
    EXPECT_EQ(systole(refused).status, 2) << refused;
    EXPECT_FALSE(has("out/junit.xml") || has("out/result.json")) << refused;
    EXPECT_EQ(read("out/result.json.withdrawn"), passed);
  }
}

TEST_F(OutputFiles, NoPassOutlivesAKilledRun) {
  json_of("signoff s.yaml --out out");
  // Opening the pipe holds the shell until the program reads its spec.
  const Finished killed =
      systole("signoff pipe --out out",
              {"sh", "-c", "mkfifo pipe; \"$@\" & exec 3>pipe; kill -9 $!; wait $!", "sh"});
  EXPECT_EQ(killed.status, 137);
  EXPECT_FALSE(has("out/junit.xml") || has("out/result.json"));
}

TEST_F(OutputFiles, ABaselineStaysWhereItIs) {
  json_of("signoff s.yaml --out release");
  folder.write("named.yaml", "baseline: release/result.json\n" + read("s.yaml"));
  expect_spared("release/result.json", "signoff named.yaml --out unmade/../release");
  EXPECT_FALSE(has("release/junit.xml"));
  json_of("signoff s.yaml --out release");
  expect_spared("release/result.json",
                "signoff s.yaml --baseline release/result.json --out release");
}

}  // namespace
}  // namespace systole::test
