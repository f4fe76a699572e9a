// What a run does when it is not told, and what it says of it.

#include "tests/tb/cli/cli_fixture.h"

namespace systole::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

class Defaults : public Cli {
 protected:
  void write_llama(const std::string& file, const json& changes) {
    json config{{"model_type", "llama"},   {"num_hidden_layers", 1},   {"hidden_size", 64},
                {"intermediate_size", 64}, {"num_attention_heads", 2}, {"vocab_size", 100}};
    config.update(changes);
    folder.write(file, config.dump());
  }
};

TEST_F(Defaults, AModelRunsInTheTypeThatItStates) {
  write_llama("bf16.json", {{"torch_dtype", "bfloat16"}});
  write_llama("fp32.json", {{"torch_dtype", "float32"}});
  EXPECT_EQ(json_of("run bf16.json --timing-only"),
            json_of("run bf16.json --timing-only --dtype bf16"));
  EXPECT_EQ(json_of("run bf16.json --timing-only --dtype int8")["dtype"], "int8");
  EXPECT_EQ(json_of("run fp32.json --timing-only --weights int4")["dtype"], "fp16");
  expect_failure(2, "run bf16.json --set array.datapaths=int8", "The model is bf16");

  folder.write("s.yaml", "checks: [{workload: bf16.json, max: {seconds: 1}}]");
  EXPECT_EQ(json_of("signoff s.yaml")["checks"][0]["dtype"], "bf16");

  const json front = json_of("sweep bf16.json --gemm 8x8x8 --vary array.rows=32")["front"];
  EXPECT_EQ(front[0]["dtype"], "bf16");
  EXPECT_EQ(front[0]["cycles"], json_of("run bf16.json --timing-only")["total"]["cycles"]);
  EXPECT_EQ(front[1]["dtype"], "int8");
  EXPECT_THAT(read("systole-sweep/results.csv"), HasSubstr(",bf16,"));
}

TEST_F(Defaults, AModelMustFitTheMemoryWithItsWholeEmbeddingTable) {
  // The table and the head take 128 MiB each.
  const std::string options =
      " --dtype fp16 --phase decode --timing-only --set memory.kind=simple --set "
      "array.float_stages=1";
  write_llama("two.json", {{"vocab_size", 1 << 20}, {"tie_word_embeddings", false}});
  write_llama("one.json", {{"vocab_size", 1 << 20}, {"tie_word_embeddings", true}});
  expect_failure(2, "run two.json --set memory.gib=0.2" + options, "memory.gib");
  const json one = json_of("run one.json --set memory.gib=0.2" + options)["total"];
  const json two = json_of("run two.json --set memory.gib=0.26" + options)["total"];
  EXPECT_NEAR(two["offload_seconds"].get<double>() - one["offload_seconds"].get<double>(),
              (128 << 20) / 25e9, 4e-5);

  expect_failure(2, "run llama3-8b --device tpu-v1 --dtype fp16 --timing-only", "GiB is free");
}

TEST_F(Defaults, ASettingWithoutEffectIsRefused) {
  const std::string sweep = "sweep --gemm 8x8x8 ";
  expect_failure(2, "gemm 8 8 8 --set memory.gbps=32", "memory.kind=simple");
  expect_failure(2, "info --device a100 --set array.rows=8", "array.enabled");
  expect_failure(2, "gemm 8 8 8 --set mma.profile=v100", "--engine mma");
  expect_failure(2, sweep + "--vary memory.gbps=1,2", "memory.kind=simple");
  expect_failure(2, sweep + "--vary cores=1,2 --set l2.ways=4", "l2.kib");
  expect_failure(2, sweep + "--vary array.overlap=true,false --engine mma",
                 "the array as the engine");
  expect_failure(2, sweep + "--vary mapper.split_floats=false,true", "several cores");
  folder.write("sweep.yaml", "set: {memory.gbps: 1}");
  expect_failure(2, sweep + "--vary cores=1,2 --spec sweep.yaml", "memory.kind=simple");

  const std::string check = "{gemm: [8, 8, 8], max: {seconds: 1}";
  folder.write("s.yaml", "set: {memory.gbps: 1}\nchecks: [" + check + "}]");
  expect_failure(2, "signoff s.yaml", "memory.kind=simple");
  folder.write("s.yaml", "checks: [" + check + ", set: {memory.gbps: 1}}]");
  expect_failure(2, "signoff s.yaml", "line 1: memory.gbps");
  expect_failure(2, "signoff example --set memory.gbps=1", "memory.kind=simple");
}

TEST_F(Defaults, ASettingThatTheCommandDoesNotUseIsRefused) {
  for (const char* line :
       {"memtrace t.trace --set l2.kib=64", "memtrace t.trace --set clock_mhz=700",
        "regress --set array.overlap=false", "regress --set sram.kib=8",
        "cosim 1 1 1 --set sram.kib=8", "occupancy --threads 1 --set cores=2",
        "kernel k.ptx --grid 1 --block 1 --set array.rows=8"}) {
    expect_failure(2, line, "does not use it");
  }
  expect_failure(2, "regress --device a100 --engine array", "array.enabled");
}

TEST_F(Defaults, ASettingThatActsSomewhereIsTaken) {
  EXPECT_EQ(json_of("gemm 8 8 8 --set memory.gbps=9 --set memory.kind=simple")["warnings"],
            json::array());
  json_of("gemm 8 8 8 --device edge --set memory.kind=hbm2");
  json_of("sweep --gemm 8x8x8 --vary array.overlap=true,false --vary array.dataflow=ws,os");
  json_of("sweep --gemm 8x8x8 --vary memory.kind=hbm2,simple --set memory.gbps=10");
  folder.write("s.yaml",
               "set: {memory.gbps: 1}\nchecks: [{gemm: [8, 8, 8], max: {seconds: 1}}, "
               "{gemm: [8, 8, 8], max: {seconds: 1}, device: edge}]");
  EXPECT_EQ(json_of("signoff s.yaml")["passed"], 2);
}

TEST_F(Defaults, EveryWarningIsInEveryResult) {
  folder.write("chip.yaml", "memory.gbps: 900");
  folder.write("k.ptx", ".entry k() {}");
  folder.write("t.trace", "0x40 READ 0\n");
  folder.write("s.yaml", "checks: [{gemm: [8, 8, 8], max: {seconds: 1}}]");
  const std::string warning = "memory.gbps has no effect";
  for (const auto& [command, file] : std::initializer_list<std::pair<std::string, std::string>>{
           {"gemm 8 8 8", "report.html"},
           {"kernel k.ptx --grid 1 --block 1", "report.html"},
           {"sweep --gemm 8x8x8 --vary cores=1", "report.html"},
           {"signoff s.yaml", "junit.xml"},
           {"memtrace t.trace", "result.json"},
           {"occupancy --threads 1", ""},
           {"info", ""}}) {
    std::filesystem::remove_all(folder.path() / "out");
    const Finished ran =
        systole(command + " --device chip.yaml --json" + (file.empty() ? "" : " --out out"));
    EXPECT_THAT(ran.err, HasSubstr(warning)) << command;
    EXPECT_THAT(json::parse(ran.out)["warnings"], ElementsAre(HasSubstr(warning))) << command;
    if (file.empty()) continue;
    EXPECT_THAT(read("out/" + file), HasSubstr(warning)) << command;
  }
  EXPECT_EQ(json_of("layers resnet18")["warnings"], json::array());
}

TEST_F(Defaults, AFileBesideASpecIsNotHiddenByAPreset) {
  folder.write("specs/edge", "array.rows: 2");
  folder.write("specs/s.yaml", "device: edge\nvary: {cores: 1}");
  EXPECT_EQ(json_of("sweep --gemm 8x8x8 --spec specs/s.yaml")["base_device"]["array"]["rows"], 2);
  folder.write("npu", "array.rows: 2");
  EXPECT_EQ(json_of("info")["device"]["array"]["rows"], 32);
}

TEST_F(Defaults, ADeviceThatIsNamedWinsOverASweepsSpec) {
  folder.write("s.yaml", "set: {array.rows: 2}\nvary: {cores: 1}");
  const json sweep = json_of("sweep --gemm 8x8x8 --spec s.yaml --device edge");
  EXPECT_EQ(sweep["base_device"]["array"]["rows"], 64);
  EXPECT_THAT(sweep["warnings"], ElementsAre(HasSubstr("array.rows")));
}

}  // namespace
}  // namespace systole::test
