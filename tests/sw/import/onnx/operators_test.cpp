#include <gmock/gmock.h>

#include "tests/support/errors.h"
#include "tests/sw/import/onnx/results.h"

namespace systole::test {
namespace {

using Counts = std::map<std::string, uint64_t>;

Net image() { return Net().input("x", "1 4 8 8").weights("w", {6, 4, 3, 3}); }
Net tokens(int64_t opset = 17) {
  return Net(opset).input("x", "2 5 8").real("c", 2).weights("g", {8});
}

std::vector<Layer> layers_in(const Net& net) { return schedule_of(net.read()).layers; }

Counts fused_in(const Workload& workload) {
  Counts counts = schedule_of(workload).fused;
  for (const auto& [type, count] : workload.fused) counts[type] += count;
  return counts;
}

std::string first_row(const Net& net) { return rows(net.read())[0]; }

TEST(Conv, TakesGroupsStridesDilationsAndPads) {
  const Workload workload =
      Net()
          .input("x", "2 4 9 12")
          .weights("w", {6, 2, 3, 2})
          .op("y = Conv x w", {integer("group", 2), ints("strides", {2, 1}),
                               ints("dilations", {1, 3}), ints("pads", {1, 2, 3, 4})})
          .read();
  EXPECT_EQ(schedule_of(workload).layers[0].shape,
            Shape(ConvShape{2, {9, 3, 2, 1, 1, 3}, {12, 2, 1, 3, 2, 4}, 4, 6, 2}));
}

TEST(Conv, PadsAutomatically) {
  const auto height = [](const std::string& mode) {
    const Net net = image().op("y = Conv x w", {text("auto_pad", mode), ints("strides", {2, 2})});
    return std::get<ConvShape>(layers_in(net)[0].shape).height;
  };
  EXPECT_EQ(height("SAME_UPPER"), (ConvAxis{8, 3, 2, 1, 0, 1}));
  EXPECT_EQ(height("SAME_LOWER"), (ConvAxis{8, 3, 2, 1, 1, 0}));
  EXPECT_EQ(height("VALID"), (ConvAxis{8, 3, 2, 1, 0, 0}));
  EXPECT_THAT([&] { height("SAME"); }, refuses("'SAME'", "auto_pad"));
}

TEST(Conv, InOneAndThreeDimensions) {
  EXPECT_EQ(first_row(Net().input("x", "1 4 20").weights("w", {6, 4, 5}).op("y = Conv x w")),
            "1x20x4, 6 filters of 1x5");
  const Workload volume = Net()
                              .input("x", "2 4 7 8 8")
                              .weights("w", {6, 2, 3, 3, 3})
                              .op("y = Conv x w", {integer("group", 2)})
                              .read();
  EXPECT_EQ(total_macs(volume), (2 * 6 * 5 * 6 * 6) * (2 * 27));
}

TEST(Conv, AbsorbsZeroPaddingOnly) {
  const auto padded = [](const std::string& mode) {
    return image()
        .list("p", {0, 0, 1, 1, 0, 0, 1, 1})
        .op("a = Pad x p", {text("mode", mode)})
        .op("y = Conv a w")
        .read();
  };
  EXPECT_EQ(rows(padded("constant")), Rows{"8x8x4, 6 filters of 3x3, padding 1"});
  EXPECT_EQ(padded("constant").fused, (Counts{{"Pad", 1}}));
  EXPECT_THAT(rows(padded("reflect")).back(), testing::StartsWith("10x10x4, 6 filters of 3x3 <-"));

  Net channels_last =
      Net().input("x", "1 8 8 4").weights("w", {6, 4, 3, 3}).list("p", {0, 1, 1, 0, 0, 1, 1, 0});
  channels_last.op("a = Pad x p")
      .op("t = Transpose a", {ints("perm", {0, 3, 1, 2})})
      .op("y = Conv t w");
  EXPECT_EQ(rows(channels_last.read()), rows(padded("constant")));
}

TEST(ConvTranspose, AddsOnlyWhereWindowsOverlap) {
  const auto upsampled = [](int64_t filter) {
    return rows(Net()
                    .input("x", "1 4 5 5")
                    .weights("w", {4, 6, filter, filter})
                    .weights("b", {6})
                    .op("y = ConvTranspose x w b", {ints("strides", {2, 2})})
                    .read());
  };
  EXPECT_EQ(upsampled(2), Rows{"25 x 24 x 4, bias"});
  EXPECT_EQ(upsampled(4).front(), "25 x 96 x 4");
  EXPECT_THAT(upsampled(4).back(), testing::MatchesRegex("add .*, 4 steps each, 5 operands.*"));
}

TEST(MatMul, FoldsTheBatchAxesThatOneSideLacks) {
  const auto shape = [](const std::string& a, const std::string& b) {
    return first_row(Net().input("a", a).input("b", b).op("y = MatMul a b"));
  };
  EXPECT_EQ(shape("2 3 5 7", "7 11"), "30 x 11 x 7");
  EXPECT_EQ(shape("2 3 5 7", "2 3 7 11"), "6 of 5 x 11 x 7");
  EXPECT_EQ(shape("2 3 5 7", "2 1 7 11"), "2 of 15 x 11 x 7");
  EXPECT_EQ(shape("2 1 5 7", "3 7 11"), "3 of 10 x 11 x 7");
  EXPECT_EQ(shape("7", "7 11"), "1 x 11 x 7");
  EXPECT_EQ(shape("5 7", "7"), "5 x 1 x 7");
  EXPECT_THAT([&] { shape("5 7", "8 3"); }, refuses("node 'y' (MatMul)", "[5, 7] and [8, 3]"));
}

TEST(Gemm, TakesARowAsBiasAndAMatrixAsASum) {
  const auto with_c = [](const Integers& c) {
    return rows(Net()
                    .input("a", "7 5")
                    .weights("b", {3, 7})
                    .weights("c", c)
                    .op("y = Gemm a b c", {integer("transA", 1), integer("transB", 1)})
                    .read());
  };
  EXPECT_EQ(with_c({3}), Rows{"5 x 3 x 7, bias"});
  EXPECT_EQ(with_c({5, 3}), (Rows{"5 x 3 x 7", "add 5 x 3, 2 operands <- 0"}));
}

TEST(Gemm, TakesAnAOfRankThree) {
  const auto with_b = [](const Integers& b) {
    return first_row(tokens().weights("b", b).op("y = Gemm x b"));
  };
  EXPECT_EQ(with_b({8, 3}), "10 x 3 x 8");
  EXPECT_EQ(with_b({40, 3}), "2 x 3 x 40");
}

TEST(Einsum, IsAProduct) {
  const auto shape = [](const std::string& equation) {
    const Net net = Net()
                        .input("a", "2 5 3 7")
                        .input("b", "2 11 3 7")
                        .op("y = Einsum a b", {text("equation", equation)});
    return describe(layers_in(net)[0].shape);
  };
  EXPECT_EQ(shape("bqhd, bkhd -> bhqk"), "6 of 5 x 11 x 7");
  EXPECT_EQ(shape("...qhd,...khd"), "2 of 5 x 11 x 21");
  EXPECT_THAT([&] { shape("bqhd,bkhd->bz"); }, refuses("no input has"));
}

TEST(Fusion, BatchNormScaleAndClipJoinTheStore) {
  const Workload workload = image()
                                .weights("v", {6})
                                .weights("s", {6, 1, 1})
                                .real("lo", 0)
                                .real("hi", 6)
                                .ops({"a = Conv x w", "b = BatchNormalization a v v v v",
                                      "c = Mul b s", "d = Clip c lo hi", "y = Flatten d"})
                                .output("y")
                                .read();
  EXPECT_EQ(rows(workload), Rows{"8x8x4, 6 filters of 3x3, bias, relu"});
  EXPECT_EQ(schedule_of(workload).layers[0].name, "a");
  EXPECT_EQ(fused_in(workload), (Counts{{"BatchNormalization", 1}, {"Clip", 1}, {"Mul", 1}}));
  EXPECT_EQ(workload.views, (Counts{{"Flatten", 1}}));
}

TEST(Fusion, LeavesWhatTheStoreCannotDo) {
  const Net conv =
      image().weights("along_width", {6}).weights("b", {6, 1, 1}).real("lo", -1).op("a = Conv x w");
  const auto count = [&](const Rows& lines) { return layers_in(Net(conv).ops(lines)).size(); };
  EXPECT_EQ(count({"y = Add a b"}), 1);
  EXPECT_EQ(count({"y = Add a along_width"}), 2);
  EXPECT_EQ(count({"y = Div b a"}), 2);
  EXPECT_EQ(count({"y = Clip a lo"}), 2);
  EXPECT_EQ(count({"r = Relu a", "y = Add r b"}), 2);
  EXPECT_EQ(count({"y = Relu a", "z = Softmax a"}), 3);
  EXPECT_EQ(layers_in(Net(conv).op("y = Relu a").output("a").output("y")).size(), 2);
}

TEST(Fusion, ChainsBecomeOneRow) {
  const Workload workload = tokens().ops({"s = Softmax x", "a = Add s x", "y = Relu a"}).read();
  EXPECT_EQ(rows(workload), (Rows{"softmax 10 x 8", "add 10 x 8, 2 steps each, 2 operands <- 0"}));
  EXPECT_EQ(fused_in(workload), (Counts{{"Relu", 1}}));
}

TEST(Fusion, DecomposedNormalisationsBecomeOneRow) {
  const std::vector last_axis{ints("axes", {-1})};
  const Workload layer =
      tokens()
          .op("m = ReduceMean x", last_axis)
          .ops({"d = Sub x m", "p = Pow d c"})
          .op("v = ReduceMean p", last_axis)
          .ops({"e = Add v c", "r = Sqrt e", "n = Div d r", "s = Mul n g", "y = Add s g"})
          .read();
  EXPECT_EQ(rows(layer), Rows{"norm 10 x 8, 3 operands"});
  EXPECT_EQ(
      fused_in(layer),
      (Counts{{"Add", 2}, {"Mul", 1}, {"Pow", 1}, {"ReduceMean", 2}, {"Sqrt", 1}, {"Sub", 1}}));

  Net rms = tokens(18)
                .list("axes", {-1})
                .ops({"p = Mul x x", "v = ReduceMean p axes", "e = Add v c", "r = Sqrt e",
                      "i = Reciprocal r", "n = Mul x i", "y = Mul g n"});
  EXPECT_EQ(rows(rms.read()), Rows{"norm 10 x 8, 2 operands"});
  // A value that is wanted outside gets a row of its own.
  EXPECT_EQ(layers_in(rms.output("v").output("y")).size(), 2);
}

TEST(Fusion, DecomposedActivationsBecomeOneRow) {
  const Rows gelu{"gelu 10 x 8"};
  const Net net = tokens()
                      .real("half", 0.5)
                      .real("one", 1)
                      .real("three", 3)
                      .real("root", 1.4142135F)
                      .real("cubic", 0.044715F)
                      .real("slope", 0.7978846F);
  EXPECT_EQ(rows(Net(net)
                     .ops({"d = Div x root", "e = Erf d", "a = Add e one", "m = Mul x a",
                           "y = Mul m half"})
                     .read()),
            gelu);
  EXPECT_EQ(rows(Net(net)
                     .ops({"h = Mul x half", "p = Pow x three", "q = Mul p cubic", "s = Add x q",
                           "u = Mul s slope", "t = Tanh u", "a = Add t one", "y = Mul h a"})
                     .read()),
            gelu);
  EXPECT_EQ(rows(tokens().ops({"s = Sigmoid x", "y = Mul x s"}).read()), Rows{"activation 10 x 8"});
}

TEST(Vector, RowsFollowTheOperatorsAxes) {
  EXPECT_EQ(first_row(tokens(11).op("y = Softmax x")), "softmax 2 x 40");
  EXPECT_EQ(first_row(tokens(13).op("y = Softmax x", {integer("axis", 1)})), "softmax 16 x 5");
  EXPECT_EQ(first_row(tokens(20).op("y = Gelu x")), "gelu 10 x 8");
  EXPECT_EQ(first_row(tokens(23).op("y = RMSNormalization x g")), "norm 10 x 8, 2 operands");
  EXPECT_EQ(first_row(image().op("y = GroupNormalization x", {integer("num_groups", 2)})),
            "norm 2 x 128");
  EXPECT_EQ(first_row(image().op("y = GlobalAveragePool x")), "pool 1 x 4, 64 steps each");
  EXPECT_EQ(
      first_row(image().op("y = MaxPool x", {ints("kernel_shape", {3, 3}), ints("strides", {2, 2}),
                                             integer("ceil_mode", 1)})),
      "pool 16 x 4, 9 steps each");
  EXPECT_EQ(
      rows(image().reals("s", {4}, {1, 1, 2, 3}).ops({"r = Resize x - s", "y = Relu r"}).read()),
      Rows{"elementwise 64 x 24"});
}

TEST(Vector, AnEmbeddingReadsOnlyItsRows) {
  const Workload workload = Net()
                                .input("ids", "2 5", Net::kInt64)
                                .weights("table", {1000, 8})
                                .op("y = Gather table ids")
                                .read();
  EXPECT_EQ(rows(workload), Rows{"copy 10 x 8, 2 operands"});
  EXPECT_TRUE(std::holds_alternative<op::Gather>(workload.graph.nodes.at(0).op));
}

TEST(Views, SlicesAreRangesOfTheirSource) {
  const Workload workload =
      tokens(18)
          .list("from", {-2})
          .list("to", {INT64_MAX})
          .list("axis", {1})
          .op("s = Softmax x")
          .op("a b = Split s", {integer("axis", -1), integer("num_outputs", 2)})
          .ops({"y = Mul a b", "t = Slice s from to axis", "z = Relu t"})
          .read();
  EXPECT_EQ(rows(workload), (Rows{"softmax 10 x 8", "elementwise 10 x 4, 2 operands <- 0",
                                  "elementwise 4 x 8 <- 0"}));
  EXPECT_EQ(workload.views, (Counts{{"Slice", 1}, {"Split", 1}}));
}

TEST(Folding, ShapeArithmeticLeavesNoRows) {
  const Workload workload =
      Net()
          .input("x", "batch seq 8")
          .index("zero", 0)
          .index("one", 1)
          .list("first", {0})
          .list("two", {2})
          .list("rest", {-1})
          .ops({"s = Shape x", "n = Gather s one", "r = Range zero n one", "size = Size r",
                "len = Unsqueeze size first", "half = Div len two", "ones = ConstantOfShape two",
                "never = Equal len rest", "w = Where never rest half"})
          .op("b = Shape x", {integer("end", 1)})
          .op("to = Concat b w rest", {integer("axis", 0)})
          .ops({"v = Reshape x to", "y = Softmax v"})
          .output("y")
          .read({.batch = 3, .seq = 9});
  EXPECT_EQ(rows(workload), Rows{"softmax 12 x 18"});
  EXPECT_EQ(workload.views.size(), 11);
}

TEST(Folding, IntegersAreExactTo64Bits) {
  constexpr int64_t kLarge = (int64_t{1} << 62) + 3;
  const Net net = tokens()
                      .list("a", {kLarge + 16, kLarge + 5})
                      .list("b", {kLarge})
                      .ops({"to = Sub a b", "v = Reshape x to", "y = Softmax v"});
  EXPECT_EQ(first_row(net), "softmax 16 x 5");
}

TEST(Folding, AnglesOfPositionsStayInFp32) {
  const Graph graph = Net()
                          .input("ids", "9 1", Net::kInt64)
                          .reals("rates", {1, 2}, {1, 0.01F})
                          .op("p = Cast ids", {integer("to", Net::kFloat)})
                          .ops({"a = MatMul p rates", "y = Cos a"})
                          .read()
                          .graph;
  for (const Node& node : graph.nodes) {
    EXPECT_EQ(finish_of(node), nullptr);
    for (const View& input : node.inputs) {
      const Tensor& tensor = graph.tensor_of(input);
      EXPECT_TRUE(tensor.kind == Kind::integer || tensor.format == DType::fp32) << tensor.name;
    }
  }
}

TEST(Folding, AHugeConstantIsNeverMade) {
  const Net net = Net()
                      .input("x", "1 1000000")
                      .list("s", {1'000'000, 1'000'000})
                      .ops({"w = ConstantOfShape s", "u = Trilu w", "y = MatMul x u"});
  EXPECT_EQ(first_row(net), "1 x 1000000 x 1000000");
}

TEST(Attention, SharesKeysAmongQueryHeadsAndAppendsToTheCache) {
  const Net net = Net(23)
                      .input("q", "batch 1 32")
                      .input("k", "batch 1 16")
                      .input("v", "batch 1 16")
                      .input("past_key", "batch 2 past 8")
                      .input("past_value", "batch 2 past 8")
                      .op("y keys values = Attention q k v - past_key past_value",
                          {integer("q_num_heads", 4), integer("kv_num_heads", 2)});
  EXPECT_EQ(rows(net.read({.dims = {{"past", 9}}})),
            Rows{"attention 4 of 1 x 10 x 8, 2 share keys"});
  EXPECT_EQ(rows(net.read({.dims = {{"past", 0}}}))[0], "attention 4 of 1 x 1 x 8, 2 share keys");
}

TEST(Attention, CachesAreState) {
  const Graph graph = tokens()
                          .input("past", "2 9 8")
                          .op("present = Concat past x", {integer("axis", 1)})
                          .read()
                          .graph;
  EXPECT_EQ(graph.tensor_of(graph.nodes.at(0).inputs[0]).origin, Origin::state);
  EXPECT_EQ(graph.tensor_of(graph.outputs.at(0).view).origin, Origin::state);
}

TEST(Attention, SeesOnlyItsWindowAndThePositionsInUse) {
  const auto macs = [](int64_t total, int64_t window) {
    return total_macs(
        Net()
            .input("q", "1 1 8")
            .input("past_key", "1 1 99 8")
            .index("total", total)
            .op("y = com.microsoft:GroupQueryAttention q q q past_key past_key - total",
                {integer("num_heads", 1), integer("kv_num_heads", 1),
                 integer("local_window_size", window)})
            .read());
  };
  EXPECT_EQ(macs(100, -1), 2 * 8 * 100);
  EXPECT_EQ(macs(40, -1), 2 * 8 * 40);
  EXPECT_EQ(macs(100, 16), 2 * 8 * 16);
}

TEST(Attention, OfOnnxRuntimeStartsWithItsProjection) {
  const Net net = tokens()
                      .weights("w", {8, 24})
                      .weights("b", {24})
                      .op("a = com.microsoft:Attention x w b", {integer("num_heads", 2)})
                      .op("y = com.microsoft:SkipLayerNormalization a x g");
  EXPECT_EQ(rows(net.read()), (Rows{"10 x 24 x 8, bias", "attention 4 of 5 x 5 x 4 <- 0",
                                    "norm 10 x 8, 2 steps each, 3 operands <- 1"}));
}

TEST(Attention, CountsOnlyThePairsThatItsAttributesLeave) {
  const auto pairs = [](const std::vector<std::string>& attributes) {
    const Net net = Net(24).input("q", "1 1 6 4").input("k", "1 1 9 4");
    return total_macs(Net(net).op("y = Attention q k k", attributes).read()) / 8;
  };
  EXPECT_EQ(pairs({}), 54);
  EXPECT_EQ(pairs({integer("is_causal", 1)}), 21);
  EXPECT_EQ(pairs({integer("is_causal", 1), integer("left_window_size", 1)}), 11);
  EXPECT_EQ(pairs({integer("left_window_size", 0), integer("right_window_size", 1)}), 12);
  EXPECT_EQ(pairs({integer("left_window_size", 0)}), 39);
}

TEST(Attention, InSeparateNodesIsCausalByAMaskThatTheFileHolds) {
  const auto read = [](Net net, bool reads_weights) {
    return net.input("x", "40 8")
        .ops({"t = Transpose x", "s = MatMul x t", "m = Add s mask", "p = Softmax m",
              "y = MatMul p x"})
        .read({.reads_weights = reads_weights});
  };
  std::vector<float> mask(1600);
  for (size_t i = 0; i < mask.size(); ++i) mask[i] = i % 40 > i / 40 ? -INFINITY : 0;
  for (const bool reads_weights : {false, true}) {
    const Workload held = read(Net().reals("mask", {40, 40}, mask), reads_weights);
    EXPECT_EQ(rows(held), Rows{"attention 1 of 40 x 40 x 8, causal"});
    EXPECT_EQ(schedule_of(held).fused,
              (std::map<std::string, uint64_t>{{"Add", 1}, {"MatMul", 1}, {"Softmax", 1}}));
    EXPECT_EQ(rows(read(Net().weights("mask", {40, 40}), reads_weights)),
              Rows{"attention 1 of 40 x 40 x 8"});
  }
}

TEST(Recurrent, UnrollsOverTime) {
  const Net net = Net()
                      .input("x", "time batch 8")
                      .weights("w", {2, 12, 8})
                      .weights("r", {2, 12, 3})
                      .op("y = LSTM x w r");
  for (const uint64_t time : {1, 5, 1100}) {
    const Workload workload = net.read({.batch = 7, .seq = time});
    EXPECT_EQ(total_macs(workload), time * 7 * 2 * 12 * (8 + 3));
    EXPECT_EQ(workload.graph.outputs[0].view.shape, (Sizes{time, 2, 7, 3}));
  }
}

TEST(Functions, AreExpandedWithTheirAttributesAndDefaults) {
  const Net net = tokens()
                      .function("Soft", "in unused", "out",
                                Net().op("out = Softmax in unused", {reference("axis", "along")}),
                                {integer("along", 0)})
                      .op("a = local:Soft x", {integer("along", 1)})
                      .op("b = local:Soft a");
  EXPECT_EQ(rows(net.read()), (Rows{"softmax 16 x 5", "softmax 40 x 2 <- 0"}));
  EXPECT_EQ(layers_in(net)[1].name, "b/out");
}

TEST(Functions, OfOneNameAreToldApartByTheirOverloads) {
  Net net = tokens()
                .function("F", "in", "out", Net().op("out = Softmax in"), {}, "first")
                .function("F", "in", "out", Net().op("out = Gelu in"), {}, "second");
  net.op("a = local:F x").overload("first").op("b = local:F a").overload("second");
  EXPECT_EQ(rows(net.read()), (Rows{"softmax 10 x 8", "gelu 10 x 8 <- 0"}));
}

TEST(If, TakesTheBranchThatItsConditionGives) {
  const Net net =
      tokens()
          .input("flag", "1", Net::kBool)
          .op("y = If flag", {Net().op("t = Softmax x").output("t").as_attribute("then_branch"),
                              Net().op("e = Gelu x").output("e").as_attribute("else_branch")});
  EXPECT_EQ(rows(net.read({.dims = {{"flag", 1}}})), Rows{"softmax 10 x 8"});
  EXPECT_EQ(rows(net.read({.dims = {{"flag", 0}}})), Rows{"gelu 10 x 8"});
  EXPECT_THAT([&] { net.read(); }, refuses("(If)", "--dim flag=VALUE"));
}

}  // namespace
}  // namespace systole::test
