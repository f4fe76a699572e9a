// A user's own weights and inputs in, and the network's answer out.

#include <cmath>

#include "sw/io/array.h"
#include "sw/io/npy_file.h"
#include "sw/ir/view.h"
#include "tests/sw/import/onnx/builder.h"
#include "tests/tb/cli/cli_fixture.h"

namespace systole::test {
namespace {

using namespace std::string_literals;
using nlohmann::json;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class OwnValues : public Cli {
 protected:
  OwnValues() {
    write_model("y");
    write_array<float>("x.npy", {2, 2}, {1, 2, -3, 0.5});
  }

  void write_model(const std::string& output) {
    folder.write("m.onnx", Net()
                               .input("x", "batch 2")
                               .reals("w", {2, 3}, {1, 2, 3, 4, -5, 600})
                               .op(output + " = MatMul x w")
                               .output(output)
                               .bytes());
  }

  template <typename Real>
  void write_array(const std::string& name, const Sizes& shape, const std::vector<Real>& numbers) {
    folder.write(name, npy_header({'f', sizeof(Real), shape}) +
                           std::string(reinterpret_cast<const char*>(numbers.data()),
                                       sizeof(Real) * numbers.size()));
  }

  std::vector<double> numbers_in(const std::string& name) {
    const Array array = read_array(folder.path() / name);
    std::vector<double> numbers(elements_in(array.shape));
    decode(array.values, 0, numbers);
    return numbers;
  }
};

TEST_F(OwnValues, GiveTheAnswerInAFileAndInTheTable) {
  const json result = json_of("run m.onnx --input x=x.npy --save-outputs a/b --verify --out out");
  EXPECT_THAT(numbers_in("a/b/y.npy"), ElementsAre(9, -8, 1203, -1, -8.5, 291));
  EXPECT_EQ(result["weights_source"], "file");
  EXPECT_EQ(result["outputs"],
            json::parse(R"([{"name": "y", "shape": [2, 3], "file": "a/b/y.npy"}])"));
  EXPECT_EQ(result["warnings"], json::array());
  EXPECT_THAT(read("out/report.html"), HasSubstr("s weights"));
  EXPECT_THAT(systole("run m.onnx --input x.npy").out,
              AllOf(HasSubstr("the file's"), HasSubstr("y, 2 x 3: 9 -8 1203 -1 -8.5 291; the "
                                                       "largest of each row is at 2 2")));
}

TEST_F(OwnValues, AnInputsPathMayHaveAnEqualsSign) {
  write_array<float>("run=3/x.npy", {1, 2}, {1, 0});
  for (const char* word : {"run=3/x.npy", "x=run=3/x.npy"}) {
    json_of("run m.onnx --save-outputs out --input "s + word);
    EXPECT_THAT(numbers_in("out/y.npy"), ElementsAre(1, 2, 3));
  }
  expect_failure(2, "run m.onnx --input x=", "[NAME=]FILE.npy");
  expect_failure(2, "run m.onnx --input absent.npy", "absent.npy");
}

TEST_F(OwnValues, WithoutValuesAnInputOnlySetsTheSizes) {
  const json timed = json_of("run m.onnx --input x.npy --timing-only");
  EXPECT_EQ(timed["weights_source"], "none");
  EXPECT_EQ(timed["total"], json_of("run m.onnx --input x.npy")["total"]);
  EXPECT_EQ(json_of("layers m.onnx --input x.npy")["total"]["macs"], 12);
  EXPECT_EQ(json_of("run m.onnx --input x.npy --timing-only --dtype int8")["warnings"],
            json::array());
  expect_failure(2, "run m.onnx --timing-only --save-outputs out", "no values");
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "out"));
}

TEST_F(OwnValues, AreQuantisedWithNoFurtherFlag) {
  for (const char* type : {"--dtype int8", "--weights int8", "--engine mma --dtype e4m3"}) {
    const std::string line = "run m.onnx --input x.npy "s + type;
    const json result = json_of(line + " --verify --save-outputs out");
    EXPECT_EQ(result["weights_source"], "file");
    EXPECT_EQ(result["scales"], "dynamic");
    EXPECT_EQ(result["warnings"], json::array());
    EXPECT_NEAR(numbers_in("out/y.npy")[2], 1203, 2) << type;
    EXPECT_EQ(json_of(line + " --timing-only")["total"]["cycles"], result["total"]["cycles"]);
  }
}

TEST_F(OwnValues, CalibrationFixesTheRangeAndWhatIsBeyondItIsClipped) {
  const std::string line = "run m.onnx --input x.npy --dtype int8 --verify --save-outputs out ";
  write_array<float>("wide.npy", {3, 2}, {0, 0, 1, -3.175F, 0, 0});
  const json result = json_of(line + "--calibrate wide.npy");
  EXPECT_EQ(result["scales"], "static");
  EXPECT_EQ(result["layers"][0]["clipped"], 0);
  EXPECT_NEAR(numbers_in("out/y.npy")[0], 9, 0.02);
  EXPECT_EQ(
      json_of("run m.onnx --batch 2 --dtype int8 --scales static --timing-only")["total"]["cycles"],
      result["total"]["cycles"]);

  write_array<float>("narrow.npy", {1, 2}, {1, 0});
  EXPECT_GT(json_of(line + "--dim batch=2 --calibrate x=narrow.npy")["layers"][0]["clipped"], 0);
  EXPECT_NEAR(numbers_in("out/y.npy")[0], 5, 0.02);

  write_array<float>("zeros.npy", {1, 2}, {0, 0});
  json_of(line + "--calibrate zeros.npy");
  EXPECT_NEAR(numbers_in("out/y.npy")[0], 9, 0.02);
}

TEST_F(OwnValues, Int16SaturatesAtItsRangeBeforeASumCanWrap) {
  folder.write("m.onnx", Net()
                             .input("x", "1 4")
                             .reals("w", {4, 1}, {1, 1, 1, 1})
                             .op("y = MatMul x w")
                             .output("y")
                             .bytes());
  write_array<float>("ones.npy", {1, 4}, {1, 1, 1, 1});
  write_array<float>("x.npy", {1, 4}, {5, 5, 5, 5});
  const json result = json_of(
      "run m.onnx --input x.npy --dtype int16 --calibrate ones.npy --verify --save-outputs out");
  EXPECT_NEAR(numbers_in("out/y.npy")[0], 4, 0.001);
  EXPECT_THAT(result["warnings"], ElementsAre(HasSubstr("clips 100%")));
  EXPECT_THAT(json_of("gemm 2 2 8 --dtype int16")["warnings"], ElementsAre(HasSubstr("wrap")));
}

TEST_F(OwnValues, BadCalibrationIsRefusedByName) {
  const std::string line = "run m.onnx --input x.npy --dtype int8 --calibrate ";
  write_array<float>("long.npy", {2, 3}, {1, 2, 3, 4, 5, 6});
  write_array<float>("nan.npy", {1, 2}, {1, NAN});
  write_array<float>("empty.npy", {0, 2}, {});
  for (const char* file : {"long.npy", "nan.npy", "empty.npy", "absent.npy"})
    expect_failure(2, line + file, file);
  expect_failure(2, line + "long.npy --timing-only", "long.npy");
  expect_failure(2, line + "z=x.npy", "'z'");
  expect_failure(2, line + "x.npy --scales dynamic", "--scales dynamic");
  expect_failure(2, "run resnet18 --calibrate x.npy", "--calibrate");
}

TEST_F(OwnValues, AnOverflowIsToldWithTheWayOut) {
  write_array<float>("x.npy", {1, 2}, {0, 200});
  EXPECT_THAT(json_of("run m.onnx --input x.npy")["warnings"],
              ElementsAre(AllOf(HasSubstr("'y' has 1 of 3"), HasSubstr("--dtype bf16"))));
  EXPECT_EQ(json_of("run m.onnx --input x.npy --dtype bf16")["warnings"], json::array());
}

TEST_F(OwnValues, AnOutputNeitherReplacesAnInputNorLeavesItsFolder) {
  const std::string input = read("x.npy");
  folder.write("y.npy", input);
  expect_failure(2, "run m.onnx --input y.npy --save-outputs .", "is an input of this run");
  EXPECT_EQ(read("y.npy"), input);

  write_model("../x");
  EXPECT_EQ(json_of("run m.onnx --input x.npy --save-outputs out")["outputs"][0]["file"],
            "out/_._x.npy");
  EXPECT_EQ(numbers_in("out/_._x.npy").size(), 6);
  EXPECT_EQ(read("x.npy"), input);
}

TEST_F(OwnValues, ADecoderScoresTheLastPositionOrAll) {
  folder.write("m.json", R"({"model_type": "gpt2", "n_embd": 16, "n_head": 2, "n_layer": 1,
                             "n_positions": 8, "vocab_size": 11})");
  const std::string line = "run m.json --seq 3 --dtype fp16 --save-outputs ";
  EXPECT_EQ(json_of(line + "last")["weights_source"], "seeded");
  json_of(line + "all --logits all");
  const std::vector<double> all = numbers_in("all/logits.npy");
  ASSERT_EQ(all.size(), 33);
  EXPECT_EQ(numbers_in("last/logits.npy"), std::vector(all.begin() + 22, all.end()));
  expect_failure(2, line + "out --logits some", "last, all");
}

TEST_F(OwnValues, AnAnswerFromSeededWeightsIsToldAsSuch) {
  folder.write("m.json", R"({"model_type": "gpt2", "n_embd": 16, "n_head": 2, "n_layer": 1,
                             "n_positions": 8, "vocab_size": 11})");
  folder.write("ids.npy", npy_header({'i', 1, {1, 2}}) + "\x03\x07");
  for (const char* type : {"fp16", "int8"}) {
    EXPECT_THAT(json_of("run m.json --input ids.npy --dtype "s + type)["warnings"],
                testing::Contains(HasSubstr("holds no weights")));
  }
}

TEST_F(OwnValues, ASignOffFindsItsInputBesideTheSpec) {
  write_array<float>("specs/own.npy", {5, 2}, std::vector<float>(10, 1));
  folder.write("specs/s.yaml", "checks: [{workload: ../m.onnx, input: x=own.npy, verify: true}]");
  const json check = json_of("signoff specs/s.yaml")["checks"][0];
  EXPECT_EQ(check["weights_source"], "file");
  EXPECT_EQ(check["total"]["macs"], 30);
}

TEST_F(OwnValues, VerifyingAGemmChangesNoBitOfAnOperandNearATie) {
  // In FP32 this is the tie between 1 and 1 + 2^-10, which would go to 1.
  write_array<double>("a.npy", {1, 1}, {1 + 0x1p-11 + 0x1p-40});
  write_array<double>("b.npy", {1, 1}, {1});
  const std::string line = "gemm 1 1 1 --dtype fp16 --a a.npy --b b.npy --save d.npy";
  json_of(line);
  EXPECT_THAT(numbers_in("d.npy"), ElementsAre(1 + 0x1p-10));
  EXPECT_NEAR(json_of(line + " --verify")["total"]["fp64_error"]["largest"], 0x1p-11, 0x1p-22);
  EXPECT_THAT(numbers_in("d.npy"), ElementsAre(1 + 0x1p-10));
}

}  // namespace
}  // namespace systole::test
