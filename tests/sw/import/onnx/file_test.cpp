#include <gmock/gmock.h>

#include <random>

#include "sw/io/csv.h"
#include "sw/io/input_file.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/sw/import/onnx/results.h"

namespace systole::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Net dense(const std::string& sizes) {
  return Net().input("x", sizes).weights("w", {8, 3}).op("y = MatMul x w");
}

auto reading(Net net, ImportOptions options = {}) {
  return [net = std::move(net), options = std::move(options)] { net.read(options); };
}

TEST(Reference, NetworksHaveTheirMacsAtAnyBatch) {
  const auto table = reference_data("onnx/expected.csv");
  if (!table) GTEST_SKIP() << "needs SYSTOLE_REFERENCE_DATA";
  const std::vector<CsvRow> files = parse_csv(read_text_file(*table));
  ASSERT_GT(files.size(), 1);
  for (const CsvRow& file : std::span(files).subspan(1)) {
    const std::string path = table->parent_path() / file.cell(0);
    const uint64_t macs = std::stoull(std::string(file.cell(1)));
    EXPECT_EQ(total_macs(read_onnx(path, {})), macs) << path;
    EXPECT_EQ(total_macs(read_onnx(path, {.batch = 4})), 4 * macs) << path;
  }
}

TEST(Sizes, ComeFromTheOptions) {
  const auto m = [](const std::string& sizes, const ImportOptions& options) {
    return product_of(schedule_of(dense(sizes).read(options)).layers[0].shape).m;
  };
  EXPECT_EQ(m("n 8", {}), 1);
  EXPECT_EQ(m("- 8", {.batch = 3}), 3);
  EXPECT_EQ(m("2 5 8", {.batch = 3}), 15);
  EXPECT_EQ(m("n t 8", {.dims = {{"n", 2}, {"t", 5}}}), 10);
  EXPECT_EQ(m("t batch_size 8", {.batch = 3, .seq = 5}), 15);
  EXPECT_EQ(m("1 - 8", {.dims = {{"x.1", 5}}}), 5);
}

TEST(Sizes, AreRefusedWithWhatToType) {
  EXPECT_THAT(reading(dense("n h w+1 8")), refuses("'h'", "--dim h=VALUE --dim 'w+1=VALUE'"));
  EXPECT_THAT(reading(dense("n h w 8"), {.seq = 4}), refuses("--dim h=VALUE"));
  EXPECT_THAT(reading(dense("n length 8"), {.dims = {{"lenght", 4}}}),
              refuses("'lenght'", "nearest is 'length'"));
  EXPECT_THAT(reading(dense("1 8"), {.dims = {{"n", 4}}}), refuses("all its sizes are fixed"));
  EXPECT_THAT(reading(dense("n 8"), {.batch = 2, .dims = {{"n", 4}}}), refuses("different sizes"));
  EXPECT_THAT(reading(dense("n 8"), {.seq = 2}), refuses("--seq"));
  EXPECT_THAT(reading(dense("n 8"), {.phase = Phase::decode}), refuses("--phase"));
  EXPECT_THAT(reading(dense("n 8"), {.dims = {{"n", kHuge}}}), refuses("at most"));
}

TEST(Sizes, AFixedBatchIsReplacedInReshapesOrRefused) {
  const auto self_product = [](const Integers& target) {
    return Net()
        .input("x", "1 2 5 8")
        .list("to", target)
        .op("a = Reshape x to")
        .op("t = Transpose a", {ints("perm", {0, 2, 1})})
        .op("y = MatMul a t");
  };
  EXPECT_THAT(rows(self_product({1, -1, 8}).read({.batch = 3})), ElementsAre("3 of 10 x 10 x 8"));
  EXPECT_THAT(rows(self_product({2, 5, 8}).read({.batch = 3})), ElementsAre("6 of 5 x 5 x 8"));
  EXPECT_THAT(reading(self_product({2, -1, 8}), {.batch = 3}),
              refuses("fixed batch of 1", "'y' does not grow"));
}

TEST(Sizes, AFixedBatchMayFollowTheSequence) {
  const Net net =
      Net()
          .input("x", "1 5 8")
          .list("flat", {5, 8})
          .list("back", {5, 1, 8})
          .op("t = Transpose x", {ints("perm", {1, 0, 2})})
          .ops({"f = Reshape t flat", "s = Softmax f", "b = Reshape s back", "y = Add b t"});
  EXPECT_THAT(rows(net.read({.batch = 3})),
              ElementsAre("softmax 15 x 8", "add 15 x 8, 2 operands <- 0"));
}

TEST(Weights, MayBeInputsWithoutValues) {
  const Workload workload = Net()
                                .input("x", "1 8")
                                .input("w", "1 8")
                                .input("b", "1")
                                .ops({"t = Transpose w", "m = MatMul x t", "y = Add m b"})
                                .read({.batch = 5});
  EXPECT_THAT(rows(workload), ElementsAre("5 x 1 x 8, bias"));
  EXPECT_THAT(workload.warnings, ElementsAre(HasSubstr("2 of them, from 'w'")));
}

TEST(Sizes, TheBatchOfATimeMajorInputIsItsSecondAxis) {
  const auto lstm = [](const std::string& sizes) {
    return Net()
        .input("x", sizes)
        .weights("w", {1, 12, 8})
        .weights("r", {1, 12, 3})
        .op("y = LSTM x w r");
  };
  constexpr uint64_t kMacs = 4 * 20 * 12 * (8 + 3);
  EXPECT_EQ(total_macs(lstm("20 1 8").read({.batch = 4})), kMacs);
  EXPECT_EQ(total_macs(lstm("a b 8").read({.batch = 4, .seq = 20})), kMacs);
  EXPECT_THAT(reading(lstm("a b 8"), {.dims = {{"b", 4}}}), refuses("--dim a=VALUE"));

  const Net softmax = Net().input("x", "seq_len N 8").op("y = Softmax x", {integer("axis", 0)});
  EXPECT_THAT(rows(softmax.read({.batch = 4, .seq = 20})), ElementsAre("softmax 32 x 20"));
  EXPECT_THAT(reading(dense("sequence 8")), refuses("--dim sequence=VALUE"));
}

TEST(Weights, InOtherFilesAreAmongTheFiles) {
  const ScratchFile file(dense("1 8").bytes());
  EXPECT_THAT(
      import_workload(file.path).files,
      ElementsAre(file.path, std::filesystem::path(file.path).replace_filename("absent.bin")));
}

TEST(Weights, OfAnEmbeddingTakeRoomWholeAndOnce) {
  const auto room = [](const std::vector<std::string>& lines) {
    Net net = Net().input("ids", "1 5", Net::kInt64).weights("table", {100, 8}).weights("w", {8});
    uint64_t elements = 0;
    for (const Tensor& tensor : net.ops(lines).read().graph.tensors) {
      if (tensor.origin == Origin::weights) elements += tensor.elements();
    }
    return elements;
  };
  EXPECT_EQ(room({"y = Gather table ids"}), 800);
  EXPECT_EQ(room({"a = Gather table ids", "b = Gather table ids", "y = Add a b"}), 800);
  EXPECT_EQ(room({"a = Gather table ids", "t = Transpose table", "y = MatMul a t"}), 800);
  EXPECT_EQ(room({"y = com.microsoft:EmbedLayerNormalization ids - table table - w w"}), 808);
}

TEST(Weights, ThatAreOneNumberRepeatedStillTakeRoom) {
  const Graph graph = Net()
                          .input("x", "1 8")
                          .list("s", {8, 3})
                          .ops({"w = ConstantOfShape s", "y = MatMul x w"})
                          .read()
                          .graph;
  const Tensor& weights = graph.tensor_of(graph.nodes.at(0).inputs[1]);
  EXPECT_EQ(weights.origin, Origin::weights);
  EXPECT_EQ(weights.elements(), 24);
}

TEST(Types, AreThoseOfTheProductsOperands) {
  const auto stated = [](int64_t type, const std::vector<std::string>& lines) {
    return Net()
        .input("x", "2 8", type)
        .weights("w", {8, 8}, type)
        .weights("s", {}, type)
        .weights("q", {8, 8}, Net::kInt8)
        .weights("half", {8, 9}, Net::kHalf)
        .op("h = Cast x", {integer("to", Net::kHalf)})
        .ops({"xq = QuantizeLinear x s", "xd = DequantizeLinear xq s", "wd = DequantizeLinear q s"})
        .ops(lines)
        .read()
        .stated_dtype;
  };
  EXPECT_EQ(stated(Net::kFloat, {"y = MatMul x w"}), DType::fp32);
  EXPECT_EQ(stated(Net::kDouble, {"y = MatMul x w"}), DType::fp32);
  EXPECT_EQ(stated(Net::kBfloat, {"a = Softmax x", "t = Transpose a", "y = MatMul a t"}),
            DType::bf16);
  EXPECT_EQ(stated(Net::kFloat, {"a = MatMul x w", "y = MatMul h half"}), DType::fp16);
  EXPECT_EQ(stated(Net::kFloat, {"a = MatMul x w", "b = MatMul a w", "y = MatMul h half"}),
            DType::fp32);
  EXPECT_EQ(stated(Net::kFloat, {"t = Transpose wd", "y = MatMul xd t"}), DType::int8);
  EXPECT_EQ(stated(Net::kFloat, {"y = MatMulInteger xq q"}), DType::int8);
  EXPECT_EQ(stated(Net::kFloat, {"y = com.microsoft:DynamicQuantizeMatMul x q s"}), DType::int8);
  EXPECT_EQ(stated(Net::kHalf, {"y = MatMul x wd"}), DType::fp16);
  EXPECT_EQ(stated(Net::kHalf, {"a = Softmax xd", "y = MatMul a wd"}), DType::fp16);
  EXPECT_EQ(stated(Net::kFloat, {}), DType::fp32);

  Net packed =
      Net().input("x", "2 8", Net::kHalf).weights("q", {3, 1, 8}, Net::kUint8).weights("s", {3});
  packed.op("y = com.microsoft:MatMulNBits x q s",
            {integer("K", 8), integer("N", 3), integer("block_size", 16)});
  EXPECT_EQ(packed.read().stated_dtype, DType::fp16);
}

TEST(UnknownOperators, AreAllNamedAndCanBeSkipped) {
  const Net net = Net()
                      .input("x", "n 16")
                      .weights("w", {8, 3})
                      .value_info("b", "n 8")
                      .ops({"s = Softmax x", "a = Warp s", "b = acme:Relu a", "y = MatMul b w"});
  EXPECT_THAT(reading(net), refuses("'Warp' in node 'a'", "'acme.Relu' in node 'b'",
                                    "--skip-op Relu --skip-op Warp"));
  const Workload workload = net.read({.batch = 2, .skip = {"Relu", "Warp", "Wrap"}});
  EXPECT_THAT(rows(workload), ElementsAre("softmax 2 x 16", "2 x 3 x 8 <- 0"));
  EXPECT_THAT(workload.skipped,
              ElementsAre(testing::FieldsAre("a", "Warp"), testing::FieldsAre("b", "Relu")));
  EXPECT_THAT(workload.warnings, testing::Contains(HasSubstr("no 'Wrap'")));
}

TEST(UnknownOperators, LeaveWhatTheyReadToBeComputed) {
  const Net net = Net()
                      .input("x", "2 8")
                      .value_info("y", "99")
                      .ops({"s = Softmax x", "y = Warp s"})
                      .output("y");
  EXPECT_THAT(rows(net.read({.skip = {"Warp"}})), testing::Contains("softmax 2 x 8"));
}

TEST(Graphs, MayBeUnsortedAndHaveAnyNames) {
  const Workload workload =
      Net().input("x", "2 8").ops({"caf\xE9 = Softmax a", "a = Softmax x"}).read();
  EXPECT_THAT(rows(workload), ElementsAre("softmax 2 x 8", "softmax 2 x 8 <- 0"));
  EXPECT_EQ(workload.graph.nodes[1].label.name, "caf\uFFFD");
}

TEST(Graphs, AreRefusedIfInconsistent) {
  const auto with = [](const std::vector<std::string>& lines) {
    return reading(Net().input("x", "2 8").list("odd", {3, -1}).weights("v", {2}).ops(lines));
  };
  EXPECT_THAT(with({"a = Add x b", "b = Relu a"}), refuses("node 'a'", "cycle"));
  EXPECT_THAT(with({"a = Relu a"}), refuses("cycle"));
  EXPECT_THAT(with({"a = Relu x", "a = Gelu x"}), refuses("'a' is written twice"));
  EXPECT_THAT(with({"a = Relu ghost"}), refuses("node 'a' (Relu)", "'ghost'"));
  EXPECT_THAT(with({"a = Conv x"}), refuses("lacks an input"));
  EXPECT_THAT(with({"a = Add x v"}), refuses("do not broadcast: 2 x 8 and 2"));
  EXPECT_THAT(with({"a = Reshape x odd"}), refuses("[2, 8] cannot become [3, -1]"));
  EXPECT_THAT(with({"a = Reshape x v"}), refuses("'v'", "not in the file"));
  EXPECT_THAT(with({"a = Reshape v x"}), refuses("'x'", "only a run"));
  EXPECT_THAT(with({}), refuses("no operator that computes"));
}

TEST(Files, ThatAreNoModelsAreRefused) {
  const auto bytes = [](const std::string& content) { return [=] { read_model(content); }; };
  EXPECT_THAT(bytes(""), refuses("empty"));
  EXPECT_THAT(bytes("not a model"), refuses("not an ONNX model"));
  EXPECT_THAT(bytes("version https://git-lfs.github.com/spec/v1\noid sha256:0\n"),
              refuses("git lfs pull"));
  EXPECT_THAT([] { read_onnx(source_folder(), {}); }, refuses("folder"));
  const std::string whole = dense("1 8").bytes();
  for (size_t size = 1; size < whole.size(); ++size) {
    EXPECT_THAT(bytes(whole.substr(0, size)), refuses("cut short")) << size;
  }
}

TEST(Files, WithDamagedBytesAreReadOrRefused) {
  const std::string whole =
      Net()
          .input("x", "1 4 8 8")
          .weights("w", {6, 4, 3, 3})
          .list("to", {1, 6, -1})
          .op("a = Conv x w", {ints("pads", {1, 1, 1, 1}), ints("strides", {2, 2})})
          .ops({"b = Relu a", "c = Reshape b to", "d e = Split c", "y = Softmax d"})
          .bytes();
  std::mt19937 random(1);
  int refused = 0;
  constexpr int kTries = 2000;
  for (int i = 0; i < kTries; ++i) {
    std::string damaged = whole;
    damaged[random() % whole.size()] =
        static_cast<char>(random() % 2 == 0 ? random() % 10 : random());
    try {
      read_model(damaged);
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, kTries);
}

TEST(Limits, OnSizes) {
  EXPECT_THAT(reading(dense("1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 8")),
              refuses("rank of 17", "limit of 16"));
  EXPECT_THAT(reading(dense("4294967296 4294967296 8")), refuses("input 'x'", "2^48"));
  EXPECT_THAT(reading(dense("4294967296 8")), refuses("node 'y'", "2147483647"));
  EXPECT_THAT(reading(dense("1 8").weights("bad", {-4})), refuses("'bad'", "negative"));
  const Net recurrent =
      Net().input("x", "time batch 1").weights("w", {1, 1, 1}).op("y = RNN x w w");
  EXPECT_THAT(reading(recurrent, {.seq = kMaxDimension}),
              refuses("more operations than the limit"));
}

TEST(Limits, OnTheFile) {
  EXPECT_THAT(reading(dense("1 8").op(std::string(5000, 'z') + " = Relu y")), refuses("4 KiB"));
  std::string empty_nodes;
  for (int i = 0; i < 5'000'000; ++i) empty_nodes.append("\n\0", 2);
  EXPECT_THAT([&] { read_model(field(7, empty_nodes)); }, refuses("more memory than the limit"));

  const ScratchFile file(dense("1 8").bytes());
  std::filesystem::resize_file(file.path, uint64_t{1} << 31);  // A hole takes no space.
  EXPECT_THAT([&] { read_onnx(file.path, {}); }, refuses("limit of 2 GiB", "external data"));
}

TEST(Limits, OnNesting) {
  EXPECT_THAT(
      reading(dense("1 8").function("F", "a", "b", Net().op("b = local:F a")).op("z = local:F y")),
      refuses("node 'z'", "call themselves"));

  Net doubling =
      dense("1 8").function("F0", "a", "b", Net().op("b = Identity a")).op("z = local:F30 y");
  for (int i = 0; i < 30; ++i) {
    doubling.function(
        fmt::format("F{}", i + 1), "a", "b",
        Net().ops({fmt::format("t = local:F{} a", i), fmt::format("b = local:F{} t", i)}));
  }
  EXPECT_THAT(reading(doubling), refuses("more nodes than the limit"));

  Net nested;
  for (int i = 0; i < 200; ++i) nested = Net().op("y = If c", {nested.as_attribute("then_branch")});
  EXPECT_THAT(reading(nested), refuses("nest deeper than the limit"));
}

}  // namespace
}  // namespace systole::test
