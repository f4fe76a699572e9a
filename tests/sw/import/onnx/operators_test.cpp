#include <gmock/gmock.h>

#include "tests/support/errors.h"
#include "tests/sw/import/onnx/builder.h"

namespace systole::test {
namespace {

using Rows = std::vector<std::string>;
using Counts = std::map<std::string, uint64_t>;

Net image() { return Net().input("x", "1 4 8 8").weights("w", {6, 4, 3, 3}); }
Net tokens(int64_t opset = 17) {
  return Net(opset).input("x", "2 5 8").real("c", 2).weights("g", {8});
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
  EXPECT_EQ(workload.layers[0].shape,
            Shape(ConvShape{2, {9, 3, 2, 1, 1, 3}, {12, 2, 1, 3, 2, 4}, 4, 6, 2}));
}

TEST(Conv, PadsAutomatically) {
  const auto height = [](const std::string& mode) {
    const Net net = image().op("y = Conv x w", {text("auto_pad", mode), ints("strides", {2, 2})});
    return std::get<ConvShape>(net.read().layers[0].shape).height;
  };
  EXPECT_EQ(height("SAME_UPPER"), (ConvAxis{8, 3, 2, 1, 0, 1}));
  EXPECT_EQ(height("SAME_LOWER"), (ConvAxis{8, 3, 2, 1, 1, 0}));
  EXPECT_EQ(height("VALID"), (ConvAxis{8, 3, 2, 1, 0, 0}));
  EXPECT_THAT([&] { height("SAME"); }, refuses("'SAME'", "auto_pad"));
}

TEST(Conv, InOneAndThreeDimensions) {
  EXPECT_EQ(first_row(Net().input("x", "1 4 20").weights("w", {6, 4, 5}).op("y = Conv x w")),
            "1x20x4, 6 filters of 1x5 <- input weights");
  const Workload volume = Net()
                              .input("x", "2 4 7 8 8")
                              .weights("w", {6, 2, 3, 3, 3})
                              .op("y = Conv x w", {integer("group", 2)})
                              .read();
  EXPECT_EQ(total_macs(volume), (2 * 6 * 5 * 6 * 6) * (2 * 27));
  EXPECT_EQ(output_matrix(volume.layers[0].shape).elements(),
            input_matrix(volume.layers[1].shape).elements());
}

TEST(Conv, AbsorbsZeroPaddingOnly) {
  const auto padded = [](const std::string& mode) {
    return image()
        .list("p", {0, 0, 1, 1, 0, 0, 1, 1})
        .op("a = Pad x p", {text("mode", mode)})
        .op("y = Conv a w")
        .read();
  };
  EXPECT_EQ(rows(padded("constant")), Rows{"8x8x4, 6 filters of 3x3, padding 1 <- input weights"});
  EXPECT_EQ(padded("constant").fused, (Counts{{"Pad", 1}}));
  EXPECT_EQ(rows(padded("reflect")),
            (Rows{"copy 40 x 10 <- input", "10x10x4, 6 filters of 3x3 <- 0 weights"}));
}

TEST(ConvTranspose, AddsOnlyWhereWindowsOverlap) {
  const auto upsampled = [](int64_t filter, int64_t pad) {
    return rows(Net()
                    .input("x", "1 4 5 5")
                    .weights("w", {4, 3, filter, filter})
                    .weights("b", {6})
                    .op("y = ConvTranspose x w b", {integer("group", 2), ints("strides", {2, 2}),
                                                    ints("pads", Integers(4, pad))})
                    .read());
  };
  EXPECT_EQ(upsampled(2, 0), Rows{"2 of 25 x 12 x 2, bias <- input weights"});
  EXPECT_EQ(upsampled(4, 1), (Rows{"2 of 25 x 48 x 2 <- input weights",
                                   "add 60 x 10, 4 steps each, 2 operands <- 0 weights"}));
}

TEST(MatMul, FoldsTheBatchAxesThatOneSideLacks) {
  const auto shape = [](const std::string& a, const std::string& b) {
    return describe(Net().input("a", a).input("b", b).op("y = MatMul a b").read().layers[0].shape);
  };
  EXPECT_EQ(shape("2 3 5 7", "7 11"), "30 x 11 x 7");
  EXPECT_EQ(shape("2 3 5 7", "2 3 7 11"), "6 of 5 x 11 x 7");
  EXPECT_EQ(shape("2 3 5 7", "2 1 7 11"), "2 of 15 x 11 x 7");
  EXPECT_EQ(shape("2 1 5 7", "3 7 11"), "10 x 33 x 7");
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
  EXPECT_EQ(with_c({3}), Rows{"5 x 3 x 7, bias <- input weights"});
  EXPECT_EQ(with_c({5, 3}),
            (Rows{"5 x 3 x 7 <- input weights", "add 5 x 3, 2 operands <- 0 weights"}));
}

TEST(Einsum, IsAProduct) {
  const auto shape = [](const std::string& equation) {
    const Net net = Net()
                        .input("a", "2 5 3 7")
                        .input("b", "2 11 3 7")
                        .op("y = Einsum a b", {text("equation", equation)});
    return describe(net.read().layers[0].shape);
  };
  EXPECT_EQ(shape("bqhd, bkhd -> bhqk"), "6 of 5 x 11 x 7");
  EXPECT_EQ(shape("...qhd,...khd"), "2 of 5 x 11 x 21");
  EXPECT_THAT([&] { shape("bqhd,bkhd->bq"); }, refuses("one operand"));
}

TEST(Quantised, FormsGiveTheRowOfThePlainOperator) {
  const Rows conv{"8x8x4, 6 filters of 3x3, bias <- input weights"};
  const Net net = image().real("s", 1).weights("b", {6});
  EXPECT_EQ(rows(Net(net).op("y = QLinearConv x s s w s s s s b").read()), conv);
  EXPECT_EQ(
      rows(Net(net).weights("v", {6, 1, 1}).ops({"a = ConvInteger x w s s", "y = Add a v"}).read()),
      conv);
  const Workload qdq = Net(net)
                           .ops({"a = DequantizeLinear x s", "v = DequantizeLinear w s",
                                 "d = Conv a v b", "y = QuantizeLinear d s"})
                           .read();
  EXPECT_EQ(rows(qdq), conv);
  EXPECT_EQ(qdq.fused, (Counts{{"DequantizeLinear", 2}, {"QuantizeLinear", 1}}));

  const std::string product = "10 x 8 x 8 <- input weights";
  EXPECT_EQ(first_row(tokens().weights("w", {8, 8}).op("y = QLinearMatMul x c c w c c c c")),
            product);
  EXPECT_EQ(
      first_row(tokens()
                    .weights("w", {8, 1, 16})
                    .op("y = com.microsoft:MatMulNBits x w g", {integer("K", 8), integer("N", 8)})),
      product);
}

TEST(Quantised, DynamicScalesFuseIntoTheStore) {
  const Net net =
      tokens()
          .weights("w", {8, 8})
          .ops({"q s z = DynamicQuantizeLinear x", "i = MatMulInteger q w z", "both = Mul s g"})
          .op("f = Cast i", {integer("to", Net::kFloat)})
          .ops({"m = Mul f both", "y = Add g m"});
  EXPECT_EQ(rows(net.read()),
            (Rows{"elementwise 10 x 8 <- input", "10 x 8 x 8, bias <- 0 weights"}));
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
  EXPECT_EQ(rows(workload), Rows{"8x8x4, 6 filters of 3x3, bias, relu <- input weights"});
  EXPECT_EQ(workload.layers[0].name, "a");
  EXPECT_TRUE(workload.layers[0].is_result);
  EXPECT_EQ(workload.fused, (Counts{{"BatchNormalization", 1}, {"Clip", 1}, {"Mul", 1}}));
  EXPECT_EQ(workload.views, (Counts{{"Flatten", 1}}));
}

TEST(Fusion, LeavesWhatTheStoreCannotDo) {
  const Net conv =
      image().weights("along_width", {6}).weights("b", {6, 1, 1}).real("lo", -1).op("a = Conv x w");
  const auto count = [&](const Rows& lines) { return Net(conv).ops(lines).read().layers.size(); };
  EXPECT_EQ(count({"y = Add a b"}), 1);
  EXPECT_EQ(count({"y = Add a along_width"}), 2);
  EXPECT_EQ(count({"y = Div b a"}), 2);
  EXPECT_EQ(count({"y = Clip a lo"}), 2);
  EXPECT_EQ(count({"r = Relu a", "y = Add r b"}), 2);
  EXPECT_EQ(count({"y = Relu a", "z = Softmax a"}), 3);
  EXPECT_EQ(Net(conv).op("y = Relu a").output("a").read().layers.size(), 2);
}

TEST(Fusion, ChainsBecomeOneRow) {
  const Workload workload = tokens().ops({"s = Softmax x", "a = Add s x", "y = Relu a"}).read();
  EXPECT_EQ(rows(workload),
            (Rows{"softmax 10 x 8 <- input", "add 10 x 8, 2 steps each, 2 operands <- 0 input"}));
  EXPECT_EQ(workload.fused, (Counts{{"Relu", 1}}));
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
  EXPECT_EQ(rows(layer), Rows{"norm 10 x 8, 3 operands <- input weights weights"});
  EXPECT_EQ(layer.fused, (Counts{{"Add", 2},
                                 {"Div", 1},
                                 {"Mul", 1},
                                 {"Pow", 1},
                                 {"ReduceMean", 1},
                                 {"Sqrt", 1},
                                 {"Sub", 1}}));

  Net rms = tokens(18)
                .list("axes", {-1})
                .ops({"p = Mul x x", "v = ReduceMean p axes", "e = Add v c", "r = Sqrt e",
                      "i = Reciprocal r", "n = Mul x i", "y = Mul g n"});
  EXPECT_EQ(rows(rms.read()), Rows{"norm 10 x 8, 2 operands <- input weights"});
  // A value that is wanted outside cannot vanish into the row.
  EXPECT_EQ(rms.output("v").read().layers.size(), 4);
}

TEST(Fusion, DecomposedActivationsBecomeOneRow) {
  const Rows gelu{"gelu 10 x 8 <- input"};
  EXPECT_EQ(rows(tokens()
                     .ops({"d = Div x c", "e = Erf d", "a = Add e c", "m = Mul x a", "y = Mul m c"})
                     .read()),
            gelu);
  EXPECT_EQ(rows(tokens()
                     .ops({"h = Mul x c", "p = Pow x c", "q = Mul p c", "s = Add x q",
                           "u = Mul s c", "t = Tanh u", "a = Add t c", "y = Mul h a"})
                     .read()),
            gelu);
  EXPECT_EQ(rows(tokens().ops({"s = Sigmoid x", "y = Mul x s"}).read()),
            Rows{"activation 10 x 8 <- input"});
}

TEST(Vector, RowsFollowTheOperatorsAxes) {
  EXPECT_EQ(first_row(tokens(11).op("y = Softmax x")), "softmax 2 x 40 <- input");
  EXPECT_EQ(first_row(tokens(13).op("y = Softmax x", {integer("axis", 1)})),
            "softmax 16 x 5 <- input");
  EXPECT_EQ(first_row(tokens(20).op("y = Gelu x")), "gelu 10 x 8 <- input");
  EXPECT_EQ(first_row(tokens(23).op("y = RMSNormalization x g")),
            "norm 10 x 8, 2 operands <- input weights");
  EXPECT_EQ(first_row(image().op("y = GroupNormalization x", {integer("num_groups", 2)})),
            "norm 2 x 128 <- input");
  EXPECT_EQ(first_row(image().op("y = GlobalAveragePool x")), "pool 1 x 4, 64 steps each <- input");
  EXPECT_EQ(
      first_row(image().op("y = MaxPool x", {ints("kernel_shape", {3, 3}), ints("strides", {2, 2}),
                                             integer("ceil_mode", 1)})),
      "pool 16 x 4, 9 steps each <- input");
  EXPECT_EQ(first_row(image().reals("s", {4}, {1, 1, 2, 1.5}).op("y = Resize x - s")),
            "copy 64 x 12 <- input");
  EXPECT_EQ(first_row(image().input("grid", "1 3 5 2").op("y = GridSample x grid")),
            "pool 12 x 5, 4 steps each, 2 operands <- input input");
}

TEST(Vector, AnEmbeddingReadsOnlyItsRows) {
  const Workload workload = Net()
                                .input("ids", "2 5", Net::kInt64)
                                .weights("table", {1000, 8})
                                .op("y = Gather table ids")
                                .read();
  EXPECT_EQ(workload.layers[0].shape, Shape(VectorShape{VectorOp::copy, 10, 8, 1, {80, 10}}));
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
  EXPECT_EQ(rows(workload),
            (Rows{"softmax 10 x 8 <- input", "elementwise 10 x 4, 2 operands <- 0 0+40",
                  "elementwise 4 x 8 <- 0+48"}));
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
          .read({.batch = 3, .seq = 9});
  EXPECT_EQ(rows(workload), Rows{"softmax 12 x 18 <- input"});
  EXPECT_EQ(workload.views.size(), 11);
}

TEST(Folding, AHugeConstantIsNeverMade) {
  const Net net = Net()
                      .input("x", "1 1000000")
                      .list("s", {1'000'000, 1'000'000})
                      .ops({"w = ConstantOfShape s", "u = Trilu w", "y = MatMul x u"});
  EXPECT_EQ(first_row(net), "1 x 1000000 x 1000000 <- input weights");
}

TEST(Attention, SharesKeysAmongQueryHeadsAndAppendsToTheCache) {
  const Net net = Net(23)
                      .input("q", "batch 1 32")
                      .input("k", "batch 1 16")
                      .input("past_key", "batch 2 past 8")
                      .op("y keys values = Attention q k k - past_key past_key",
                          {integer("q_num_heads", 4), integer("kv_num_heads", 2)});
  EXPECT_EQ(
      rows(net.read({.dims = {{"past", 9}}})),
      (Rows{"copy 20 x 8, 2 operands <- cache input", "copy 20 x 8, 2 operands <- cache input",
            "2 of 2 x 10 x 8 <- input 0", "softmax 4 x 10 <- 2", "2 of 2 x 8 x 10 <- 3 1"}));
  EXPECT_EQ(rows(net.read({.dims = {{"past", 0}}}))[0], "2 of 2 x 1 x 8 <- input input");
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
  EXPECT_EQ(rows(net.read()),
            (Rows{"10 x 24 x 8, bias <- input weights", "4 of 5 x 5 x 4 <- 0 0+80",
                  "softmax 20 x 5 <- 1", "4 of 5 x 4 x 5 <- 2 0+160",
                  "add 10 x 8, 2 operands <- 3 input", "norm 10 x 8, 2 operands <- 4 weights"}));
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
    EXPECT_EQ(output_matrix(workload.layers.back().shape).elements(), time * 2 * 7 * 3);
  }
}

TEST(Functions, AreExpandedWithTheirAttributesAndDefaults) {
  const Net net = tokens()
                      .function("Soft", "in unused", "out",
                                Net().op("out = Softmax in unused", {reference("axis", "along")}),
                                {integer("along", 0)})
                      .op("a = local:Soft x", {integer("along", 1)})
                      .op("b = local:Soft a");
  EXPECT_EQ(rows(net.read()), (Rows{"softmax 16 x 5 <- input", "softmax 40 x 2 <- 0"}));
  EXPECT_EQ(net.read().layers[1].name, "b/out");
}

TEST(Functions, OfOneNameAreToldApartByTheirOverloads) {
  Net net = tokens()
                .function("F", "in", "out", Net().op("out = Softmax in"), {}, "first")
                .function("F", "in", "out", Net().op("out = Gelu in"), {}, "second");
  net.op("a = local:F x").overload("first").op("b = local:F a").overload("second");
  EXPECT_EQ(rows(net.read()), (Rows{"softmax 10 x 8 <- input", "gelu 10 x 8 <- 0"}));
}

TEST(If, TakesTheBranchThatItsConditionGives) {
  const Net net =
      tokens()
          .input("flag", "1", Net::kBool)
          .op("y = If flag", {Net().op("t = Softmax x").output("t").as_attribute("then_branch"),
                              Net().op("e = Gelu x").output("e").as_attribute("else_branch")});
  EXPECT_EQ(rows(net.read({.dims = {{"flag", 1}}})), Rows{"softmax 10 x 8 <- input"});
  EXPECT_EQ(rows(net.read({.dims = {{"flag", 0}}})), Rows{"gelu 10 x 8 <- input"});
  EXPECT_THAT([&] { net.read(); }, refuses("(If)", "--dim flag=VALUE"));
}

}  // namespace
}  // namespace systole::test
