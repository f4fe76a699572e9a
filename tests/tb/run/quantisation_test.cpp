// Float networks in narrow types. Most numbers here are whole steps of a known scale, and a little
// noise, so the right answer is known without quantising anything.

#include <gmock/gmock.h>

#include <cmath>

#include "tb/cosim/random.h"
#include "tests/support/devices.h"
#include "tests/support/errors.h"
#include "tests/support/networks.h"

namespace systole {
namespace {

using test::refuses;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using Numbers = std::vector<double>;

/// A matrix, and what it should become.
struct Stepped {
  Numbers noisy, clean;
};

class Quantisation : public testing::Test {
 protected:
  double between(double low, double high) {
    return low + (high - low) * random_.between(0, 1000) / 1000;
  }

  /// Each run of `length` elements along its lines has a step of its own, and one element at
  /// ±`top`.
  Stepped stepped(uint64_t lines, uint64_t depth, uint64_t length, int top, double spread = 4) {
    Stepped matrix;
    for (uint64_t line = 0; line < lines; ++line) {
      for (uint64_t first = 0; first < depth; first += length) {
        const double step = std::exp2(between(-spread, spread)) / top;
        const uint64_t count = std::min(length, depth - first);
        const uint64_t peak = random_.between(0, static_cast<uint32_t>(count - 1));
        for (uint64_t k = 0; k < count; ++k) {
          const double steps =
              k == peak ? (random_.one_in(2) ? top : -top) : std::round(between(1 - top, top - 1));
          matrix.clean.push_back(steps * step);
          matrix.noisy.push_back((steps + (k == peak ? 0 : between(-0.3, 0.3))) * step);
        }
      }
    }
    return matrix;
  }

  View given(const Sizes& shape, const Numbers& numbers, Origin origin, std::string name = "w") {
    return builder_.add(
        {.name = std::move(name), .shape = shape, .origin = origin, .values = store(numbers)});
  }

  /// y = x · wᵀ + bias.
  Workload dense(const Numbers& x, const Numbers& w, uint64_t depth, const Numbers& bias = {}) {
    builder_ = {};
    builder_.label.name = "dense";
    const View a = given({x.size() / depth, depth}, x, Origin::input, "x");
    const View b = builder_.transpose(given({w.size() / depth, depth}, w, Origin::weights), {1, 0});
    std::optional<View> third;
    if (!bias.empty()) third = given({bias.size()}, bias, Origin::weights, "bias");
    builder_.output("y", builder_.product(a, b, {}, third));
    return {.name = "network", .graph = builder_.graph, .holds_weights = true};
  }

  static RunResult verified(const Workload& workload, RunOptions options,
                            const std::string& settings = "") {
    options.verify = true;
    RunResult result = test::run_workload(test::device_with(settings), workload, options);
    EXPECT_EQ(mismatch_in(result), "");
    return result;
  }

  /// As the engine gets them: they are multiplied by the identity. [lines, depth], as `w` is.
  Numbers weights_seen(const Numbers& w, uint64_t depth, const RunOptions& options,
                       const std::string& settings = "") {
    Numbers identity(depth * depth);
    for (uint64_t k = 0; k < depth; ++k) identity[k * depth + k] = 1;
    const Numbers y = verified(dense(identity, w, depth), options, settings).outputs[0].numbers();
    const uint64_t lines = w.size() / depth;
    Numbers seen(w.size());
    for (uint64_t i = 0; i < seen.size(); ++i) seen[i] = y[i % depth * lines + i / depth];
    return seen;
  }

  static void expect_near(const Numbers& got, const Numbers& want, double share,
                          double slack = 1e-7) {
    ASSERT_EQ(got.size(), want.size());
    for (size_t i = 0; i < got.size(); ++i)
      ASSERT_NEAR(got[i], want[i], share * std::abs(want[i]) + slack) << "at " << i;
  }

  Random random_{17};
  GraphBuilder builder_;
};

TEST_F(Quantisation, RowsAndColumnsHaveScalesOfTheirOwn) {
  constexpr uint64_t kM = 37;
  constexpr uint64_t kN = 45;
  constexpr uint64_t kK = 131;
  const Stepped x = stepped(kM, kK, kK, 127);
  const Stepped w = stepped(kN, kK, kK, 127);
  Numbers bias(kN);
  for (double& number : bias) number = between(-1, 1);
  Numbers want(kM * kN);
  for (uint64_t i = 0; i < want.size(); ++i) {
    want[i] = bias[i % kN];
    for (uint64_t k = 0; k < kK; ++k)
      want[i] += x.clean[i / kN * kK + k] * w.clean[i % kN * kK + k];
  }
  // The input is staged in FP16, which moves a row's scale by up to 2^-11.
  for (const char* settings : {"", "sram.kib=8 array.rows=5 array.cols=3", "cores=3"}) {
    const RunResult result =
        verified(dense(x.noisy, w.noisy, kK, bias), {.dtype = DType::int8}, settings);
    expect_near(result.outputs[0].numbers(), want, 0x1p-10, 0x1p-10);
    EXPECT_THAT(result.layers, testing::SizeIs(3));
  }
}

TEST_F(Quantisation, GroupsHaveScalesOfTheirOwnAndTheLastMayBeShort) {
  constexpr uint64_t kK = 75;
  for (const uint64_t group : {0, 16, 7}) {
    const Stepped w = stepped(13, kK, group == 0 ? 32 : group, 7, 2);
    const RunOptions options{.dtype = DType::fp16, .weights_dtype = DType::int4, .group = group};
    for (const char* settings : {"", "sram.kib=1 array.rows=4 array.cols=3"})
      expect_near(weights_seen(w.noisy, kK, options, settings), w.clean, 0x1p-9);
  }
}

TEST_F(Quantisation, NarrowWeightsMayBeBeyondTheRangeOfTheWideType) {
  Stepped w = stepped(3, 64, 32, 7, 1);
  for (double& number : w.noisy) number *= 1e-9;
  const Numbers x(64, 6e4);
  const RunResult result =
      verified(dense(x, w.noisy, 64), {.dtype = DType::fp16, .weights_dtype = DType::int4});
  Numbers want(3);
  for (size_t i = 0; i < w.clean.size(); ++i) want[i / 64] += 6e-5 * w.clean[i];
  expect_near(result.outputs[0].numbers(), want, 0x1p-9, 1e-6);
}

TEST_F(Quantisation, Mxfp4FollowsTheOcpSpecification) {
  // The largest of the first block lies in [4, 8), so its scale is 1, and the second's is 2^-7.
  const Numbers block{7.9, -6.5, 5, 5.1, 3.5, 2.5, 1.75, 1.25, 0.75, 0.25, 0.26, -2.9};
  const Numbers rounded{6, -6, 4, 6, 4, 2, 2, 1, 1, 0, 0.5, -3};
  Numbers w(64);
  Numbers want(64);
  for (size_t k = 0; k < block.size(); ++k) {
    w[k] = block[k];
    want[k] = rounded[k];
    w[63 - k] = block[k] / 128;
    want[63 - k] = rounded[k] / 128;
  }
  for (const DType dtype : {DType::fp16, DType::bf16})
    EXPECT_EQ(weights_seen(w, 64, {.dtype = dtype, .weights_dtype = DType::mxfp4}), want);
  EXPECT_THAT(
      [&] {
        weights_seen(w, 64, {.dtype = DType::fp16, .weights_dtype = DType::mxfp4, .group = 16});
      },
      refuses("--group 16", "mxfp4"));
}

TEST_F(Quantisation, ZerosHaveAScale) {
  Numbers x(3 * 40);
  Numbers w(2 * 40);
  std::fill_n(x.begin(), 40, 2);
  std::fill_n(w.begin(), 32, 0.5);
  for (const DType dtype : {DType::int8, DType::int4, DType::e4m3, DType::e5m2, DType::fp16}) {
    for (const DType weights : {dtype, DType::int4, DType::mxfp4}) {
      if (weights != dtype && !can_widen(weights, dtype)) continue;
      const RunResult result = verified(
          dense(x, w, 40, {1, -3}), {.dtype = dtype, .unit = Unit::mma, .weights_dtype = weights});
      SCOPED_TRACE(std::string(info(dtype).name) + " " + std::string(info(weights).name));
      expect_near(result.outputs[0].numbers(), {33, -3, 1, -3, 1, -3}, 0.01);
    }
  }
}

TEST_F(Quantisation, Int16SumsDoNotWrap) {
  const Numbers ones(5000, 1);
  expect_near(verified(dense(ones, ones, 5000), {.dtype = DType::int16}).outputs[0].numbers(),
              {5000}, 0x1p-10);
}

TEST_F(Quantisation, AnInputWithANanIsRefusedWhereIntegersWouldHideIt) {
  EXPECT_THAT(
      [&] {
        verified(dense({1, NAN}, {3, 4}, 2), {.dtype = DType::int8});
      },
      refuses("input 'x'", "NaN"));
}

TEST_F(Quantisation, EachImageOfAConvolutionHasItsOwnScale) {
  const ConvShape shape{2, {5, 3, 1, 1, 1, 1}, {4, 3, 1, 1, 1, 1}, 6, 6, 6};
  const Stepped x = stepped(2, 5 * 4 * 6, 5 * 4 * 6, 127, 6);
  Numbers w(9 * 6);
  for (size_t filter = 0; filter < 6; ++filter)
    w[4 * 6 + filter] = std::exp2(filter);  // The centre.
  builder_.label.name = "depthwise";
  builder_.output("y", builder_.convolve(given({2, 5, 4, 6}, x.noisy, Origin::input),
                                         given({3, 3, 1, 6}, w, Origin::weights), shape));
  Numbers want = x.clean;
  for (size_t i = 0; i < want.size(); ++i) want[i] *= std::exp2(i % 6);
  for (const bool on_lanes : {false, true}) {
    const RunResult result = verified(
        {.graph = builder_.graph, .holds_weights = true},
        {.dtype = DType::int8, .tilings = {{"depthwise", {.m = 7, .on_vector_unit = on_lanes}}}});
    expect_near(result.outputs[0].numbers(), want, 0x1p-9);
  }
}

TEST_F(Quantisation, ScalesAreBytesThatMove) {
  const Workload network = dense(Numbers(256, 1), Numbers(40 * 256, 1), 256);
  // With more stages K is cut within a group, whose scale then comes twice.
  const auto weight_bytes = [&](DType weights, uint64_t group) {
    return test::total_of(verified(network,
                                   {.dtype = DType::fp16, .weights_dtype = weights, .group = group},
                                   "array.float_stages=1"))
               .dram_read_bytes -
           2 * 256;
  };
  EXPECT_EQ(weight_bytes(DType::int8, 0), 40 * (256 + 4));
  EXPECT_EQ(weight_bytes(DType::int8, 64), 40 * (256 + 4 + 2 * 4));
  EXPECT_EQ(weight_bytes(DType::int4, 0), 40 * (128 + 4 + 2 * 8));
  EXPECT_EQ(weight_bytes(DType::int4, 256), 40 * (128 + 4));
  EXPECT_EQ(weight_bytes(DType::mxfp4, 0), 40 * (128 + 4 + 8));
}

TEST_F(Quantisation, VerifyFindsAScaleThatIsWrongOrInTheWrongPlace) {
  const RunRequest request{
      dense(stepped(4, 64, 64, 127).noisy, stepped(4, 64, 32, 7).noisy, 64, {1, 2, 3, 4}),
      default_device(),
      {.dtype = DType::int8, .verify = true, .weights_dtype = DType::int4}};
  const auto verdict_with = [&](const std::function<void(Schedule&, Node&)>& plant) {
    PreparedWorkload prepared = prepare(request);
    plant(prepared.schedule, prepared.schedule.graph.nodes.back());
    return mismatch_in(run(std::move(prepared), request.device, request.options));
  };
  const auto side_of = [](Node& product, op::Side side) -> View& {
    return product.inputs[*finish_of(product)->input_of(side)];
  };
  EXPECT_EQ(verdict_with([](Schedule&, Node&) {}), "");
  EXPECT_NE(verdict_with([&](Schedule&, Node& product) {
              side_of(product, op::Side::row_scales).tensor =
                  side_of(product, op::Side::col_scales).tensor;
            }),
            "");
  EXPECT_NE(verdict_with([](Schedule&, Node& product) { finish_of(product)->group = 33; }), "");
  for (const op::Side side : {op::Side::col_scales, op::Side::group_scales}) {
    EXPECT_NE(verdict_with([&](Schedule& schedule, Node& product) {
                const View& scales = side_of(product, side);
                for (Node& node : schedule.preparation) {
                  if (node.output.tensor == scales.tensor)
                    node.op = op::Expression{{{Function::sqrt}}};
                }
              }),
              "")
        << static_cast<int>(side);
  }
}

TEST_F(Quantisation, BadWeightsAreRefusedByName) {
  for (const DType dtype : {DType::int8, DType::fp16}) {
    EXPECT_THAT(
        [&] {
          verified(dense({1, 2}, {3, 4, NAN, 6}, 2), {.dtype = dtype});
        },
        refuses("'w'", "NaN", "element 2"));
    EXPECT_THAT(
        [&] {
          verified(dense({1, 2}, {3, INFINITY}, 2), {.dtype = dtype});
        },
        refuses("'w'", "infinity"));
    EXPECT_THAT(
        [&] {
          verified(dense({1, 2}, {3, 4}, 2, {NAN}), {.dtype = dtype});
        },
        refuses("'bias'", "NaN"));
  }
}

TEST_F(Quantisation, TrainedWeightsGetNoGuessedRanges) {
  const Workload network = dense({1, 2}, {3, 4}, 2);
  RunOptions options{.dtype = DType::int8, .scales = Scales::fixed};
  EXPECT_THAT([&] { verified(network, options); }, refuses("--calibrate"));
  options.simulation.timing_only = true;
  EXPECT_THAT(test::run_workload(default_device(), network, options).layers, testing::SizeIs(1));
}

class Schemes : public testing::Test {
 protected:
  void schedule(const std::string& preset, RunOptions options, const std::string& settings = "") {
    options.simulation.timing_only = true;
    const ImportOptions import{.seq = preset == "resnet18" ? std::nullopt
                                                           : std::optional<uint64_t>(4)};
    prepared_ = prepare({WorkloadFile{preset, import}, test::device_with(settings), options});
  }

  const Node& node(const std::string& name) const {
    const std::vector<Node>& nodes = prepared_.schedule.graph.nodes;
    return nodes.at(*layers_called("", {name}, prepared_.schedule.layers).begin());
  }
  DType format_of(const View& view) const {
    return *prepared_.schedule.graph.tensor_of(view).format;
  }
  DType output_of(const std::string& name) const { return format_of(node(name).output); }
  /// As A and B lie.
  std::vector<DType> types_of(const std::string& name) const {
    return {format_of(node(name).inputs[0]), format_of(node(name).inputs[1])};
  }

  PreparedWorkload prepared_;
};

using enum DType;

TEST_F(Schemes, StaticScalesLeaveStreamsNormsAndResultsWide) {
  schedule("gpt2", {.dtype = int8});
  EXPECT_EQ(output_of("block3.mlp_add"), fp16);
  EXPECT_EQ(output_of("block3.up"), fp16);
  EXPECT_EQ(output_of("head"), fp16);
  EXPECT_EQ(output_of("block3.mlp_norm"), int8);
  EXPECT_THAT(types_of("block3.attention"), Each(int8));

  schedule("bert-base", {.dtype = int8});
  EXPECT_EQ(output_of("block3.attention_norm"), fp16);
  EXPECT_EQ(output_of("block3.up/quantise"), int8);
}

TEST_F(Schemes, SumsBetweenConvolutionsAreNarrowUnlessTheUserKeepsThemWide) {
  schedule("resnet18", {.dtype = int8});
  EXPECT_EQ(output_of("*3_1_add"), int8);
  schedule("resnet18", {.dtype = int8, .layer_types = {{"*_add", fp16}}});
  EXPECT_EQ(output_of("*3_1_add"), fp16);
}

TEST_F(Schemes, DynamicScalesAreSharedAndLeaveAttentionWide) {
  schedule("gpt2", {.dtype = e4m3, .scales = Scales::dynamic});
  EXPECT_THAT(types_of("block0.attention"), Each(fp16));
  EXPECT_THAT(types_of("block0.v"), Each(e4m3));
  EXPECT_EQ(node("block0.v").inputs[0], node("block0.q").inputs[0]);
  EXPECT_THAT(
      [&] {
        require_layer_types(test::device_with("array.datapaths=int8"), {},
                            prepared_.schedule.layers);
      },
      refuses("block0.q", "--layer-dtype"));
}

TEST_F(Schemes, AnEngineWithoutAWideTypeTakesAttentionNarrow) {
  schedule("gpt2", {.dtype = int8, .scales = Scales::dynamic}, "array.datapaths=int8");
  EXPECT_EQ(types_of("block0.attention")[0], int8);
}

TEST_F(Schemes, TheHeadKeepsEightBitsUnlessTheUserSaysOtherwise) {
  schedule("gpt2", {.dtype = fp16, .weights_dtype = int4});
  EXPECT_THAT(types_of("block0.up"), ElementsAre(fp16, int4));
  EXPECT_THAT(types_of("head"), ElementsAre(fp16, int8));
  schedule("gpt2", {.dtype = int4});
  EXPECT_THAT(types_of("head"), Each(int8));
  schedule("gpt2", {.dtype = fp16, .weights_dtype = int4, .layer_types = {{"head", int4}}});
  EXPECT_THAT(types_of("head"), ElementsAre(fp16, int4));
}

TEST_F(Schemes, TheLastLayerTypeThatMatchesCounts) {
  schedule("gpt2",
           {.dtype = fp16,
            .weights_dtype = int4,
            .layer_types = {{"block1.*", int8}, {"*.down", fp16}, {"block2.up", int8, mxfp4}}});
  EXPECT_THAT(types_of("block1.up"), ElementsAre(fp16, int8));
  EXPECT_THAT(types_of("block1.attention"), Each(fp16));
  EXPECT_THAT(types_of("block1.down"), Each(fp16));
  EXPECT_THAT(types_of("block2.up"), ElementsAre(int8, mxfp4));

  schedule("gpt2", {.dtype = fp16, .layer_types = {{"block1.*", int8}, {"block4.down", bf16}}});
  EXPECT_THAT(types_of("block1.up"), Each(int8));
  EXPECT_EQ(output_of("block1.mlp_add"), fp16);
  EXPECT_EQ(output_of("block4.down"), bf16);
}

TEST_F(Schemes, AGroupAsDeepAsKIsAChoiceToo) {
  schedule("gpt2", {.dtype = fp16, .weights_dtype = int4, .group = 4096});
  EXPECT_THAT(prepared_.workload.warnings, testing::IsEmpty());
}

TEST_F(Schemes, ChoicesThatCannotActAreNamed) {
  const auto with = [&](LayerTypes types) {
    return [this, types] { schedule("gpt2", {.dtype = fp16, .layer_types = {types}}); };
  };
  EXPECT_THAT(with({"haed", int8}), refuses("--layer-dtype", "'head'"));
  EXPECT_THAT(with({"*_norm", int8}), refuses("no effect"));
  EXPECT_THAT(with({"head", int8, fp16}), refuses("not narrower"));
  schedule("gpt2", {.dtype = fp16, .scales = Scales::dynamic, .group = 32});
  EXPECT_THAT(prepared_.workload.warnings, Contains(HasSubstr("--scales has no effect")));
  EXPECT_THAT(prepared_.workload.warnings, Contains(HasSubstr("--group has no effect")));
}

}  // namespace
}  // namespace systole
