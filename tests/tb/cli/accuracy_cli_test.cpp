// --accuracy and --labels, in a run, a sign-off and a sweep.

#include <cmath>

#include "sw/io/array.h"
#include "sw/ir/view.h"
#include "tests/support/saved_tensors.h"
#include "tests/sw/import/onnx/builder.h"
#include "tests/tb/cli/cli_fixture.h"

namespace systole::test {
namespace {

using namespace std::string_literals;
using nlohmann::json;
using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

class Measured : public Cli {
 protected:
  /// The scores are x0, x1 and their sum less 100. In the last sample, x1 is the larger by less
  /// than FP16 can tell.
  Measured() {
    folder.write("m.onnx", Net()
                               .input("x", "batch 2")
                               .reals("w", {2, 3}, {1, 0, 1, 0, 1, 1})
                               .reals("b", {3}, {0, 0, -100})
                               .op("y = Gemm x w b")
                               .output("y")
                               .bytes());
    write_reals("x.npy", "4, 2", {2, 1, 1, 3, 200, 300, 1, 1 + 0x1p-12});
    write_integers("labels.npy", "4,", {0, 0, 2, 1});
    folder.write("gpt.json", R"({"model_type": "gpt2", "n_embd": 16, "n_head": 2, "n_layer": 1,
                                 "n_positions": 12, "vocab_size": 11, "tie_word_embeddings": false})");
  }

  void write_reals(const std::string& name, const char* shape, const std::vector<float>& numbers) {
    folder.write(name, npy_with("<f4", shape, raw_bytes(numbers)));
  }
  void write_integers(const std::string& name, const char* shape, const Integers& numbers) {
    folder.write(name, npy_with("<i8", shape, raw_bytes(numbers)));
  }
  json accuracy_of(const std::string& line) { return json_of("run " + line)["accuracy"]; }

  /// From the saved logits: each pair is a row of those, and the token that follows it.
  double saved_perplexity(const std::vector<std::pair<uint64_t, uint64_t>>& scored) {
    const Array logits = read_array(folder.path() / "out/logits.npy");
    double odds = 1;
    for (const auto& [row, token] : scored) {
      std::vector<double> scores(logits.shape.back());
      decode(logits.values, row * scores.size(), scores);
      double total = 0;
      for (const double score : scores) total += std::exp(score);
      odds *= total / std::exp(scores[token]);
    }
    return std::pow(odds, 1 / static_cast<double>(scored.size()));
  }
};

TEST_F(Measured, AClassifierHasItsErrorAndBothTop1s) {
  const json result = json_of("run m.onnx --input x.npy --labels labels.npy --out out");
  const json& accuracy = result["accuracy"];
  EXPECT_EQ(accuracy["top1"], 0.5);
  EXPECT_EQ(accuracy["reference_top1"], 0.75);
  // Two scores are 2^-12 too low.
  const double error = 0x1p-12 * std::sqrt(2 / (17.0 + 97 * 97 + 96 * 96 + 98 * 98 + 290'000));
  EXPECT_NEAR(accuracy["relative_error"], error, 1e-6 * error);
  EXPECT_NEAR(accuracy["sqnr_db"], -20 * std::log10(error), 1e-4);
  EXPECT_EQ(accuracy.size(), 4);
  EXPECT_EQ(result["layers"][0]["sqnr_db"], accuracy["sqnr_db"]);
  EXPECT_EQ(result["outputs"][0]["relative_error"], accuracy["relative_error"]);
  EXPECT_EQ(result["total"], json_of("run m.onnx --input x.npy --timing-only")["total"]);
  EXPECT_THAT(read("out/layers.csv"), HasSubstr(",sqnr_db,own_sqnr_db"));
  EXPECT_THAT(read("out/report.html"), AllOf(HasSubstr("50.00%"), HasSubstr("75.00% in FP64")));
  EXPECT_THAT(systole("run m.onnx --input x.npy --labels labels.npy").out,
              AllOf(HasSubstr("SQNR"), HasSubstr("50.00%, against 75.00% in FP64")));
  EXPECT_FALSE(json_of("run m.onnx --input x.npy").contains("accuracy"));
}

TEST_F(Measured, LabelsAreReadAsPeopleSaveThem) {
  write_reals("floats.npy", "4,", {0, 0, 2, 1});
  write_integers("column.npy", "4, 1", {0, 0, 2, 1});
  folder.write("bytes.npy", npy_with("|u1", "4,", "\0\0\2\1"s));
  for (const char* file : {"floats.npy", "column.npy", "bytes.npy"})
    EXPECT_EQ(accuracy_of("m.onnx --input x.npy --labels "s + file)["top1"], 0.5) << file;
  write_integers("some.npy", "4,", {0, -100, 2, -100});
  EXPECT_EQ(accuracy_of("m.onnx --input x.npy --labels some.npy")["top1"], 1);
}

TEST_F(Measured, WrongLabelsAreRefusedByName) {
  const auto refused = [&](const std::string& cause) {
    expect_failure(2, "run m.onnx --input x.npy --labels bad.npy", "--labels: bad.npy: " + cause);
  };
  refused("cannot open");
  write_integers("bad.npy", "3,", {0, 1, 2});
  refused("its shape is 3, but the output 'y' is 4 x 3, so 4 is wanted");
  write_integers("bad.npy", "2, 2", {0, 1, 2, 0});
  refused("its shape is 2 x 2");
  write_integers("bad.npy", "4, 3", Integers(12));
  expect_failure(2, "run m.onnx --input x.npy --labels bad.npy", "one-hot");
  write_integers("bad.npy", "4,", {1, 2, 3, 1});
  refused("label 2 is 3, but the classes of 'y' are whole numbers from 0 to 2");
  write_integers("bad.npy", "4,", {0, -1, 0, 0});
  refused("label 1 is -1");
  write_reals("bad.npy", "4,", {0, 0, 0, 0.5});
  refused("label 3 is 0.5");
  write_integers("bad.npy", "4,", Integers(4, -100));
  refused("every label is -100");
  expect_failure(2, "run m.onnx --batch 4 --labels labels.npy", "give the samples with --input");
  expect_failure(2, "run m.onnx --input x.npy --labels labels.npy --timing-only", "need values");
  expect_failure(2, "gemm 4 4 4 --accuracy --timing-only", "need values");

  folder.write("y.npy", read("labels.npy"));
  expect_failure(2, "run m.onnx --input x.npy --labels y.npy --save-outputs .", "is an input");
}

TEST_F(Measured, AnImageHasItsClassesAlongItsChannels) {
  folder.write("s.onnx", Net().input("x", "1 2 1 3").op("y = Neg x").output("y").bytes());
  write_reals("x.npy", "1, 2, 1, 3", {1, 5, 1, 2, 4, 3});
  write_integers("labels.npy", "1, 1, 3", {0, 1, 1});
  EXPECT_EQ(accuracy_of("s.onnx --input x.npy --labels labels.npy")["top1"], 2.0 / 3);
}

TEST_F(Measured, IntegersAreRightOrWrong) {
  folder.write(
      "a.onnx",
      Net().input("x", "batch 2").op("y = ArgMax x", {integer("axis", 1)}).output("y").bytes());
  write_integers("labels.npy", "4,", {0, 1, 1, 1});
  const json accuracy = accuracy_of("a.onnx --input x.npy --labels labels.npy");
  EXPECT_EQ(accuracy["agreement"], 0.75);
  EXPECT_EQ(accuracy["top1"], 0.75);
  EXPECT_EQ(accuracy["reference_top1"], 1);
}

TEST_F(Measured, ExactAndOverflowedOutputsHaveFiniteFigures) {
  EXPECT_EQ(json_of("gemm 9 7 33 --accuracy")["accuracy"],
            json::parse(R"({"relative_error": 0, "sqnr_db": 300})"));
  write_reals("x.npy", "1, 2", {60000, 60000});
  const json result = json_of("run m.onnx --input x.npy --accuracy --out out");
  EXPECT_EQ(result["accuracy"], json::parse(R"({"relative_error": 1e15, "sqnr_db": -300})"));
  EXPECT_EQ(result["layers"][0]["clipped"], 1.0 / 3);
  EXPECT_THAT(read("out/report.html"), HasSubstr("not finite"));
  folder.write("s.yaml", "checks: [{workload: m.onnx, input: x.npy, min: {sqnr_db: 0}}]");
  EXPECT_EQ(systole("signoff s.yaml").status, 1);
}

TEST_F(Measured, PerplexityLeavesOutPaddingOnEitherSide) {
  write_integers("ids.npy", "3, 4", {3, 7, 1, 10, 0, 0, 5, 2, 9, 4, 6, 0});
  write_integers("mask.npy", "3, 4", {1, 1, 1, 1, 0, 0, 1, 1, 1, 1, 1, 0});
  const json accuracy = accuracy_of(
      "gpt.json --dtype fp16 --input ids.npy --input attention_mask=mask.npy --accuracy "
      "--save-outputs out");
  const double wanted = saved_perplexity({{0, 7}, {1, 1}, {2, 10}, {6, 2}, {8, 4}, {9, 6}});
  EXPECT_NEAR(accuracy["perplexity"], wanted, 1e-9 * wanted);
  EXPECT_NEAR(accuracy["reference_perplexity"], wanted, 3e-3 * wanted);
  EXPECT_NE(accuracy["reference_perplexity"], accuracy["perplexity"]);
  expect_failure(2, "run gpt.json --dtype fp16 --input ids.npy --labels ids.npy", "shift them");
}

TEST_F(Measured, ADecoderHasNoPerplexityUnlessItScoresATextOfItsOwn) {
  for (const char* more : {"--seq 5 --logits last", "--seq 5 --phase decode", "--seq 1"}) {
    const json accuracy = accuracy_of("gpt.json --dtype fp16 --accuracy "s + more);
    EXPECT_FALSE(accuracy.contains("perplexity")) << more;
    EXPECT_GT(accuracy["sqnr_db"], 50) << more;
  }
}

TEST_F(Measured, AGenerationIsHeldToTheScoresOfItsOwnTokens) {
  const json accuracy =
      accuracy_of("gpt.json --dtype int8 --seq 3 --generate 9 --batch 40 --accuracy");
  EXPECT_THAT(accuracy["agreement"].get<double>(), AllOf(testing::Gt(0.8), testing::Lt(1)));
  EXPECT_THAT(accuracy["relative_error"].get<double>(),
              AllOf(testing::Gt(1e-3), testing::Lt(0.15)));
  expect_failure(2, "run gpt.json --seq 3 --generate 4 --labels labels.npy", "--generate");
}

TEST_F(Measured, AnExportedModelHasAPerplexityOnlyIfItIsCausal) {
  write_integers("ids.npy", "1, 4", {2, 0, 1, 1});
  for (const int64_t is_causal : {0, 1}) {
    folder.write("d.onnx", Net(23)
                               .input("input_ids", "batch seq", Net::kInt64)
                               .reals("words", {3, 2}, {1, 0, 0.5, -1, 2, 1})
                               .reals("head", {2, 3}, {1, -1, 0, 0.5, 2, -1})
                               .op("x = Gather words input_ids")
                               .op("h = Attention x x x",
                                   {integer("is_causal", is_causal), integer("q_num_heads", 1),
                                    integer("kv_num_heads", 1)})
                               .op("logits = MatMul h head")
                               .output("logits")
                               .bytes());
    const json accuracy = accuracy_of("d.onnx --input ids.npy --accuracy --save-outputs out");
    ASSERT_EQ(accuracy.contains("perplexity"), is_causal == 1);
    if (is_causal == 0) continue;
    EXPECT_NEAR(accuracy["perplexity"], saved_perplexity({{0, 0}, {1, 1}, {2, 1}}), 1e-9);
  }
}

TEST_F(Measured, TheTableAndThePageNameTheNoisiestLayerAndTheScheme) {
  const std::string line =
      "run gpt.json --seq 9 --dtype fp16 --layer-dtype block0.down=int4 --kv int8 --accuracy";
  EXPECT_THAT(
      systole(line + " --out out").out,
      AllOf(testing::ContainsRegex("noisiest +block0.down "), HasSubstr("block0.down (fp16/int4)"),
            HasSubstr("groups of 32, int8 cache, 1 layer in fp16 with int4 weights")));
  EXPECT_THAT(read("out/report.html"),
              AllOf(HasSubstr("Where the error comes from"), HasSubstr("label\">block0.down<")));
  const json result = json::parse(read("out/result.json"));
  EXPECT_EQ(result["group"], 32);
  EXPECT_EQ(result["kv"], "int8");
  EXPECT_THAT(systole("layers gpt.json --seq 9 --dtype fp16 --layer-dtype *.down=int4").out,
              HasSubstr("block0.down (fp16/int4)"));
}

TEST_F(Measured, ClippingIsShownAndWarnedOfAndCanBeLimited) {
  write_reals("small.npy", "2, 2", {1, 2, 3, 4});
  const std::string line = "run m.onnx --dtype int8 --input x.npy --calibrate ";
  const json clipping = json_of(line + "small.npy");
  EXPECT_EQ(clipping["layers"][0]["clipped"], 0.25);
  EXPECT_EQ(clipping["clipped"], 0.25);
  EXPECT_THAT(clipping["warnings"],
              Contains(AllOf(HasSubstr("25%"), HasSubstr("--scales dynamic"))));
  EXPECT_THAT(systole(line + "small.npy").out, HasSubstr("clipped"));
  const Finished fitting = systole(line + "x.npy");
  EXPECT_THAT(fitting.out + fitting.err, Not(HasSubstr("clip")));
  EXPECT_TRUE(json_of(line + "small.npy --timing-only")["layers"][0]["clipped"].is_null());

  for (const auto& [file, status] : {std::pair("small.npy", 1), {"x.npy", 0}}) {
    folder.write("s.yaml", "checks: [{workload: m.onnx, input: x.npy, dtype: int8, calibrate: "s +
                               file + ", max: {clipped: 1%}}]");
    EXPECT_EQ(systole("signoff s.yaml").status, status) << file;
  }
}

TEST_F(Measured, ALimitTurnsOnTheMeasurementAndPathsStartFromTheSpec) {
  const auto check = [&](const std::string& keys) {
    folder.write("specs/s.yaml", "checks: [{workload: ../m.onnx, input: ../x.npy, " + keys + "}]");
    return systole("signoff specs/s.yaml");
  };
  EXPECT_EQ(check("max: {relative_error: 0.01%}").status, 0);
  EXPECT_EQ(check("max: {relative_error: 1e-7}").status, 1);
  EXPECT_EQ(check("labels: ../labels.npy, min: {top1: 50%}").status, 0);
  EXPECT_EQ(check("labels: ../labels.npy, min: {top1: 0.51}").status, 1);
  EXPECT_EQ(check("dtype: int8, scales: dynamic, min: {sqnr_db: 80}").status, 1);
  for (const auto& [keys, cause] : {std::pair("min: {top1: 0.5}", "no top1: it needs labels"),
                                    {"max: {perplexity: 20}", "no perplexity: it is of a decoder"},
                                    {"labels: ../labels.npy, min: {top1: 90}", "a share"},
                                    {"labels: labels.npy, min: {top1: 0.5}", "specs/labels.npy"}}) {
    const Finished refused = check(keys);
    EXPECT_EQ(refused.status, 2) << keys;
    EXPECT_THAT(refused.err, HasSubstr(cause));
  }
  folder.write("s.yaml", "checks: [{gemm: [4, 4, 4], kv: int8, max: {cycles: 9999}}]");
  expect_failure(2, "signoff s.yaml", "kv is for a workload");
}

TEST_F(Measured, ABaselineHoldsThePerplexity) {
  json_of("run gpt.json --seq 9 --dtype fp16 --accuracy --out wide");
  for (const auto& [weights, status] : {std::pair("fp16", 0), {"int4", 1}}) {
    folder.write("s.yaml",
                 "checks: [{workload: gpt.json, seq: 9, dtype: fp16, baseline: wide/result.json, "
                 "tolerance: 0.01%, compare: perplexity, weights: "s +
                     weights + "}]");
    const Finished finished = systole("signoff s.yaml");
    EXPECT_EQ(finished.status, status) << finished.err;
    EXPECT_THAT(finished.out, HasSubstr("seeded weights or inputs"));
  }
}

TEST_F(Measured, ASweepsPointsHaveTheFiguresOfARun) {
  const std::string choices = " m.onnx --input x.npy --dtype int8 --calibrate x.npy --labels ";
  const std::string sweep = "sweep --vary array.rows=8,16 --out out" + choices;
  const json accuracy = accuracy_of(choices + "labels.npy");
  const json result = json_of(sweep + "labels.npy");
  for (const auto& field : accuracy.items())
    EXPECT_EQ(result["front"][0][field.key()], field.value()) << field.key();
  EXPECT_THAT(read("out/results.csv"), HasSubstr(",relative_error,sqnr_db,top1,reference_top1"));
  EXPECT_THAT(result["notes"], Contains(HasSubstr("--calibrate x.npy, --labels labels.npy")));
  EXPECT_EQ(json_of(sweep + "labels.npy")["reused"], 2);
  write_integers("labels.npy", "4,", {1, 0, 0, 2});
  EXPECT_EQ(json_of(sweep + "labels.npy")["reused"], 0);
  EXPECT_EQ(systole(sweep + "labels.npy --min top1=50%").status, 1);
  expect_failure(2, sweep + "labels.npy --max perplexity=9", "no perplexity");
  expect_failure(2, "sweep --gemm 4x4x4 --vary cores=1 --timing-only --min sqnr_db=9",
                 "needs values");
  expect_failure(2, "sweep --gemm 4x4x4 --vary cores=1 --kv int8", "kv is for networks");
}

TEST_F(Measured, EachWorkloadOfASweepMayHaveItsOwnScheme) {
  folder.write("specs/s.yaml", R"(
workloads:
  - {workload: ../gpt.json, seq: 9, name: wide}
  - {workload: ../gpt.json, seq: 9, name: narrow, weights: int4, group: 8, kv: int8, layer_dtype: ["*.up=fp16"]}
dtype: fp16
vary: {cores: 1}
max: {relative_error: 90%})");
  const json result = json_of("sweep --spec specs/s.yaml --out out");
  const json narrow = json_of(
      "run gpt.json --seq 9 --dtype fp16 --weights int4 --group 8 --kv int8 --layer-dtype "
      "*.up=fp16 "
      "--accuracy");
  EXPECT_EQ(result["front"][1]["cycles"], narrow["total"]["cycles"]);
  EXPECT_EQ(result["front"][1]["perplexity"], narrow["accuracy"]["perplexity"]);
  EXPECT_GT(result["front"][0]["sqnr_db"], narrow["accuracy"]["sqnr_db"]);
  EXPECT_THAT(result["notes"], Contains("narrow: seq 9, --weights int4, --group 8, --kv int8, "
                                        "--layer-dtype '*.up=fp16'."));
}

}  // namespace
}  // namespace systole::test
