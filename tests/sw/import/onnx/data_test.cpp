// Weights and inputs: where they come from, and what is refused.

#include "tb/os/scratch.h"
#include "tests/support/errors.h"
#include "tests/sw/import/onnx/results.h"

namespace systole::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

class Data : public testing::Test {
 protected:
  using Place = std::map<std::string, std::string>;

  /// x · (1, 2, 3, 4), with those after 6 other bytes of "w.bin".
  Net external(const Place& place = {{"location", "w.bin"}, {"offset", "6"}}) const {
    const std::vector<float> weights{1, 2, 3, 4};
    std::ofstream(folder_ / "w.bin", std::ios::binary)
        << "header" << std::string(reinterpret_cast<const char*>(weights.data()), 16);
    return Net().input("x", "n 2").weights("w", {2, 2}, Net::kFloat, place).op("y = MatMul x w");
  }
  Workload read(const Net& net, const ImportOptions& options = {}) const {
    std::ofstream(folder_ / "model.onnx", std::ios::binary) << net.bytes();
    return read_onnx(folder_ / "model.onnx", options);
  }
  auto attempt(const Net& net, const ImportOptions& options = {}) const {
    return [=, this] { read(net, options); };
  }
  Reals answer(const Net& net, const ImportOptions& options) const {
    return interpret(read(net, options).graph).front();
  }
  InputFile reals(const std::string& name, const Sizes& shape, Reals values = {}) const {
    values.resize(elements_in(shape));
    return {name, save_array(folder_ / (name + ".npy"), shape, store(values))};
  }
  InputFile integers(const std::string& name, const Sizes& shape, const Integers& values) const {
    return {name, save_array(folder_ / (name + ".npy"), shape, stored(Encoding::int64, values))};
  }

  ScratchFolder scratch_;
  fs::path folder_ = scratch_.path();
};

TEST_F(Data, ExternalWeightsAreReadAtAnyOffsetAndThroughLinks) {
  const ImportOptions options{.inputs = {reals("x", {2, 2}, {1, 10, 100, 1000})}};
  const Net net = external();
  EXPECT_THAT(answer(net, options), ElementsAre(31, 42, 3100, 4200));
  const ScratchFolder blobs;
  fs::rename(folder_ / "w.bin", blobs.path() / "blob");
  fs::create_symlink(blobs.path() / "blob", folder_ / "w.bin");
  EXPECT_THAT(answer(net, options), ElementsAre(31, 42, 3100, 4200));
}

TEST_F(Data, ExternalWeightsStayInTheFolderAndInTheirFile) {
  for (const char* path : {"../w.bin", "a/../../w.bin", ""}) {
    EXPECT_THAT(attempt(external({{"location", path}})),
                refuses("'w'", "inside the model's folder"));
  }
  EXPECT_THAT(attempt(external({{"location", folder_ / "w.bin"}})),
              refuses("inside the model's folder"));
  const auto with = [&](const std::string& key, const std::string& value) {
    return attempt(external({{"location", "w.bin"}, {key, value}}));
  };
  EXPECT_THAT(with("offset", "7"), refuses("'w'", "w.bin", "past the end"));
  EXPECT_THAT(with("offset", "18446744073709551615"), refuses("past the end"));
  EXPECT_THAT(with("offset", "-1"), refuses("'w'", "'-1'"));
  EXPECT_THAT(with("length", "12"), refuses("'w'", "w.bin", "12 bytes", "take 16"));
}

TEST_F(Data, InlineWeightsMustFitTheirShape) {
  const Net net = Net().input("x", "1 2").reals("w", {2, 2}, {1, 2, 3}).op("y = MatMul x w");
  EXPECT_THAT(attempt(net), refuses("'w'", "12 bytes", "take 16"));
}

TEST_F(Data, WithoutWeightsTheGraphIsTheSameAndTheirFileStaysShut) {
  const Net net =
      external().weights("c", {}, Net::kFloat, {{"location", "c.bin"}}).op("z = Mul y c");
  std::ofstream(folder_ / "c.bin", std::ios::binary) << std::string("\0\0\x40\x40", 4);
  const Graph whole = read(net).graph;
  EXPECT_TRUE(has_stored_weights(whole));
  fs::resize_file(folder_ / "w.bin", 1);
  const Graph bare = read(net, {.reads_weights = false}).graph;
  EXPECT_FALSE(has_stored_weights(bare));
  EXPECT_EQ(describe(bare), describe(whole));
  EXPECT_EQ(bare.number_in(bare.nodes.back().inputs[1]), 3);
}

TEST_F(Data, AMissingFileIsSeededUnlessThereAreInputs) {
  const Net net = external({{"location", "gone.bin"}}).reals("b", {2}, {1, 2}).op("z = Add y b");
  const Workload workload = read(net);
  EXPECT_FALSE(has_stored_weights(workload.graph));
  EXPECT_THAT(workload.warnings, ElementsAre(HasSubstr("gone.bin is missing")));
  EXPECT_THAT(attempt(net, {.inputs = {reals("x", {1, 2})}}), refuses("gone.bin", "--input"));
}

TEST_F(Data, InputsSetSizesAndMustAgreeWithTheOptions) {
  const Net net = Net().input("a", "batch length").input("b", "batch length").op("y = Add a b");
  const InputFile a = reals("a", {2, 3});
  const InputFile b = reals("b", {2, 3});
  EXPECT_EQ(
      read(net, {.batch = 2, .seq = 3, .inputs = {{"", a.path}, b}}).graph.outputs[0].view.shape,
      (Sizes{2, 3}));
  EXPECT_THAT(attempt(net, {.batch = 4, .inputs = {a, b}}),
              refuses("a.npy", "'a'", "--batch makes that 4"));
  EXPECT_THAT(attempt(net, {.seq = 4, .inputs = {a, b}}), refuses("a.npy", "--seq makes that 4"));
  EXPECT_THAT(attempt(net, {.dims = {{"length", 4}}, .inputs = {a, b}}),
              refuses("--dim makes that 4"));
  EXPECT_THAT(attempt(net, {.inputs = {a, reals("b", {2, 5})}}),
              refuses("b.npy", "a.npy makes that 3"));
}

TEST_F(Data, WrongInputsAreRefusedByFileAndName) {
  const Net net = Net()
                      .input("x", "n 2")
                      .input("ids", "n", Net::kInt64)
                      .reals("t", {3, 2}, {1, 2, 3, 4, 5, 6})
                      .ops({"e = Gather t ids", "y = Add e x"});
  const auto with = [&](const std::vector<InputFile>& inputs) {
    return attempt(net, {.inputs = inputs});
  };
  const InputFile ids = integers("ids", {1}, {-1});
  EXPECT_THAT(answer(net, {.inputs = {reals("x", {1, 2}, {10, 20}), ids}}), ElementsAre(15, 26));
  EXPECT_THAT(with({reals("x", {2}), ids}), refuses("x.npy", "'x'", "rank 2: [n, 2]"));
  EXPECT_THAT(with({reals("x", {1, 3}), ids}), refuses("x.npy", "must be [1, 2]"));
  EXPECT_THAT(with({integers("x", {1, 2}, {1, 2}), ids}), refuses("x.npy", "holds integers"));
  EXPECT_THAT(with({integers("idz", {1}, {0})}), refuses("idz.npy", "nearest is 'ids'"));
  EXPECT_THAT(with({ids, ids}), refuses("ids.npy", "already"));
  EXPECT_THAT(with({ids}), refuses("does not give 'x'"));
  const InputFile x = reals("x", {1, 2});
  EXPECT_THAT(with({x, integers("ids", {1}, {3})}), refuses("ids.npy", "'ids'", "from -3 to 2"));
  EXPECT_THAT(with({x, integers("ids", {1}, {int64_t{1} << 31})}), refuses("ids.npy", "INT32"));
}

TEST_F(Data, ACacheThatIsNotGivenIsEmpty) {
  const Net net = Net()
                      .input("x", "1 n 1")
                      .input("past", "1 before 1")
                      .op("y = Concat past x", {integer("axis", 1)});
  const InputFile x = reals("x", {1, 2, 1}, {5, 6});
  EXPECT_THAT(answer(net, {.inputs = {x}}), ElementsAre(5, 6));
  EXPECT_THAT(attempt(net, {.dims = {{"before", 3}}, .inputs = {x}}),
              refuses("does not give 'past'"));
}

TEST_F(Data, AnInputReplacesAFixedBatchIfAllOutputsGrow) {
  Net net = Net().input("x", "1 2 1").list("to", {1, 2}).ops({"v = Reshape x to", "y = Neg v"});
  const ImportOptions options{.inputs = {reals("x", {2, 2, 1}, {1, 2, 3, 4})}};
  EXPECT_THAT(answer(net, options), ElementsAre(-1, -2, -3, -4));
  EXPECT_THAT(attempt(net.op("z = ReduceSum y"), options),
              refuses("x.npy", "fixed batch of 1", "'z'"));
}

TEST_F(Data, MasksThatAreNotGivenHideNothing) {
  EXPECT_THAT(
      values_of(Net().input("attention_mask", "1 3", Net::kInt64).op("y = Neg attention_mask")),
      ElementsAre(-1, -1, -1));
}

}  // namespace
}  // namespace systole::test
