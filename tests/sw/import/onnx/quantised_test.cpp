// Files with a quantisation of their own, against plain loops over the operators' definitions.

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "tb/os/scratch.h"
#include "tb/run/run.h"
#include "tests/support/errors.h"
#include "tests/sw/import/onnx/results.h"

namespace systole::test {
namespace {

using Wholes = std::vector<int>;
using testing::Each;

constexpr int64_t kE4m3 = 17, kUint4 = 21, kInt4 = 22;

int lowest_of(int64_t type) { return type == Net::kInt8 ? -128 : 0; }

/// `count` of the `span` numbers from `lowest` up.
Wholes random_wholes(size_t count, int lowest, uint32_t seed, uint32_t span = 256) {
  std::mt19937 random(seed);
  Wholes numbers(count);
  for (int& number : numbers) number = lowest + static_cast<int>(random() % span);
  return numbers;
}

std::vector<uint8_t> as_bytes(const Wholes& numbers) { return {numbers.begin(), numbers.end()}; }

/// Two to a byte, where each run of `row` begins a new one.
std::vector<uint8_t> as_nibbles(const Wholes& numbers, size_t row) {
  std::vector<uint8_t> bytes;
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (i % row % 2 == 0) bytes.push_back(0);
    bytes.back() |= static_cast<uint8_t>((numbers[i] & 15) << i % row % 2 * 4);
  }
  return bytes;
}

double requantised(float steps, int zero, int64_t type) {
  return std::clamp<double>(std::nearbyint(steps) + static_cast<float>(zero), lowest_of(type),
                            lowest_of(type) + 255);
}

/// A model and its inputs, as files.
class Files {
 public:
  explicit Files(const Net& net) : file_{scratch_.path() / "model.onnx"} {
    std::ofstream(file_.name_or_path, std::ios::binary) << net.bytes();
  }

  Files& input(const std::string& name, const Sizes& shape, const Wholes& numbers) {
    return input(name, shape, stored(Encoding::int32, numbers));
  }
  Files& input(const std::string& name, const Sizes& shape, const std::vector<float>& numbers) {
    return input(name, shape, stored(Encoding::fp32, numbers));
  }

  /// It must verify, and take the cycles of a timing-only run that has no inputs.
  RunResult result(RunOptions options = {}, const DeviceConfig& device = default_device()) const {
    options.verify = true;
    RunResult with_values = run({file_, device, options});
    EXPECT_EQ(mismatch_in(with_values), "");
    options.verify = false;
    options.accuracy = false;
    options.simulation.timing_only = true;
    EXPECT_EQ(total(run({WorkloadFile{file_.name_or_path}, device, options}), &Counters::cycles),
              total(with_values, &Counters::cycles));
    return with_values;
  }

  static uint64_t total(const RunResult& result, uint64_t Counters::*counter) {
    uint64_t sum = 0;
    for (const LayerProfile& layer : result.layers) sum += layer.counters.*counter;
    return sum;
  }

 private:
  Files& input(const std::string& name, const Sizes& shape, const Stored& values) {
    file_.options.inputs.push_back(
        {name, save_array(scratch_.path() / (name + ".npy"), shape, values)});
    return *this;
  }

  ScratchFolder scratch_;
  WorkloadFile file_;
};

std::vector<OperandTypes> types_in(const RunResult& result) {
  std::vector<OperandTypes> types;
  for (const LayerProfile& row : result.layers) {
    if (row.layer.types) types.push_back(*row.layer.types);
  }
  return types;
}

Reals output_of(const RunResult& result) { return result.outputs.at(0).numbers(); }

/// Two images of 6 × 7 × 5, and 6 filters of 3 × 3 with a stride of 2 down the image.
struct QuantisedConv {
  int64_t x_type = Net::kUint8, w_type = Net::kInt8;
  int x_zero = 77, y_zero = 101;
  Wholes w_zeros{0};
  std::vector<float> w_scales{0.004F};
  int groups = 1, dilation = 1;
  Wholes x = random_wholes(420, lowest_of(x_type), 1);
  Wholes w = random_wholes(324 / groups, lowest_of(w_type), 2);
  Wholes bias = random_wholes(6, -20000, 3, 40000);
  float x_scale = 0.03F, y_scale = 0.09F;

  float sum_scale(int filter) const { return x_scale * w_scales[filter % w_scales.size()]; }
  std::vector<std::string> attributes() const {
    return {ints("pads", {1, 2, 3, 1}), ints("strides", {2, 1}), integer("group", groups),
            ints("dilations", {dilation, 1})};
  }

  Net without_nodes() const {
    std::vector<float> bias_scales(6);
    for (int f = 0; f < 6; ++f) bias_scales[f] = sum_scale(f);
    return Net()
        .input("x", "2 6 7 5", x_type)
        .real("xs", x_scale)
        .real("ys", y_scale)
        .raw("xz", {}, x_type, as_bytes({x_zero}))
        .raw("yz", {}, x_type, as_bytes({y_zero}))
        .raw("w", {6, 6 / groups, 3, 3}, w_type, as_bytes(w))
        .reals("ws", {std::ssize(w_scales)}, w_scales)
        .raw("wz", {std::ssize(w_zeros)}, w_type, as_bytes(w_zeros))
        .raw("b", {6}, Net::kInt32, bias)
        .reals("bs", {6}, bias_scales);
  }
  Net as_operator() const {
    return without_nodes().op("y = QLinearConv x xs xz w ws wz ys yz b", attributes());
  }
  Net as_pairs() const {
    return without_nodes()
        .op("a = DequantizeLinear x xs xz")
        .op("u = DequantizeLinear w ws wz", {integer("axis", 0)})
        .op("c = DequantizeLinear b bs", {integer("axis", 0)})
        .op("d = Conv a u c", attributes())
        .op("y = QuantizeLinear d ys yz");
  }

  int sum_at(int image, int filter, int top, int left) const {
    const int channels = 6 / groups;
    int sum = 0;
    for (int i = 0; i < channels * 9; ++i) {
      const int row = top + i / 3 % 3 * dilation;
      const int col = left + i % 3;
      const int channel = filter / channels * channels + i / 9;
      if (row < 0 || row >= 7 || col < 0 || col >= 5) continue;
      sum += (x[((image * 6 + channel) * 7 + row) * 5 + col] - x_zero) *
             (w[filter * channels * 9 + i] - w_zeros[filter % w_zeros.size()]);
    }
    return sum;
  }

  /// `finish` is given each sum and its filter.
  Reals results(const auto& finish) const {
    const int rows = (10 - 2 * dilation) / 2 + 1;
    Reals all(static_cast<size_t>(2 * 6 * rows * 6));
    for (int i = 0; i < std::ssize(all); ++i) {
      const int filter = i / 6 / rows % 6;
      all[i] = finish(sum_at(i / 36 / rows, filter, i / 6 % rows * 2 - 1, i % 6 - 2), filter);
    }
    return all;
  }
  Reals quantised_results() const {
    return results([&](int sum, int f) {
      return requantised(static_cast<float>(sum + bias[f]) * (sum_scale(f) / y_scale), y_zero,
                         x_type);
    });
  }
};

const std::vector<float> channel_scales{0.004F, 0.0007F, 0.0031F, 0.009F, 0.002F, 0.0055F};

TEST(Quantised, ConvolutionsGiveTheFilesIntegers) {
  const Wholes zeros{0, 255, 128, 3, 200, 131};
  for (const QuantisedConv& conv : std::vector<QuantisedConv>{
           {},
           {.x_type = Net::kInt8, .x_zero = -128, .y_zero = -128, .w_scales = channel_scales},
           {.x_zero = 255, .y_zero = 0, .w_zeros = Wholes(6), .groups = 6},
           {.w_type = Net::kUint8, .w_zeros = {128}, .groups = 2, .dilation = 2},
           {.w_type = Net::kUint8, .w_zeros = {119}, .groups = 3},
           {.w_type = Net::kUint8, .w_zeros = zeros, .w_scales = channel_scales, .dilation = 2}}) {
    for (const Net& net : {conv.as_operator(), conv.as_pairs()}) {
      const RunResult result = Files(net).input("x", {2, 6, 7, 5}, conv.x).result();
      EXPECT_EQ(output_of(result), conv.quantised_results());
      EXPECT_EQ(types_in(result), std::vector{OperandTypes()});
      EXPECT_EQ(result.precision.scales, Scales::fixed);
    }
  }
}

TEST(Quantised, ABiasAtTheEndOfInt32DoesNotWrapAround) {
  const QuantisedConv conv{
      .w_scales = {1e-7F},
      .bias = {INT32_MAX - 9, INT32_MIN + 9, 5, 1 << 30, INT32_MAX, INT32_MIN}};
  const RunResult result = Files(conv.as_pairs()).input("x", {2, 6, 7, 5}, conv.x).result();
  EXPECT_EQ(output_of(result), conv.results([&](double sum, int f) {
    const double steps = (sum + conv.bias[f]) * conv.sum_scale(f) / conv.y_scale;
    return requantised(static_cast<float>(steps), conv.y_zero, conv.x_type);
  }));
  EXPECT_EQ(result.layers.at(1).clipped_share(), 0);
}

TEST(Quantised, NoBitDependsOnTheDevice) {
  const QuantisedConv conv{.w_scales = channel_scales, .groups = 2, .dilation = 2};
  Files files(conv.as_pairs());
  files.input("x", {2, 6, 7, 5}, conv.x);
  DeviceConfig several = default_device();
  several.cores = 3;
  const auto pinned = [](const Tiling& tiling) { return RunOptions{.tilings = {{"d", tiling}}}; };
  for (const RunResult& result :
       {files.result({.unit = Unit::mma}), files.result({}, several),
        files.result(pinned({.on_vector_unit = true})), files.result(pinned({.windows = true})),
        files.result(pinned({.windows = false})), files.result({.dtype = DType::int8})}) {
    EXPECT_EQ(output_of(result), conv.quantised_results());
  }
}

TEST(Quantised, OtherWeightsAreQuantisedAgainButTheFilesScalesStay) {
  const QuantisedConv conv;
  Files files(conv.as_pairs());
  files.input("x", {2, 6, 7, 5}, conv.x);
  EXPECT_THAT(types_in(files.result({.dtype = DType::int8, .weights_dtype = DType::int4})),
              Each(OperandTypes{DType::int8, DType::int4}));
  for (const Scales scales : {Scales::fixed, Scales::dynamic}) {
    const RunResult result = files.result({.scales = scales});
    EXPECT_EQ(result.precision.scales, Scales::fixed);
    EXPECT_THAT(result.workload.warnings, testing::Contains(testing::HasSubstr("its own scales")));
  }
}

TEST(Quantised, TwoActivationsMayBothHaveZeroPoints) {
  // A depth of 1 too, which in a plain file can be the vector unit's.
  for (const uint64_t depth : {1, 19}) {
    const Wholes x = random_wholes(2 * depth * 3, 0, 1);
    const Net net = Net()
                        .input("x", fmt::format("2 3 {}", depth), Net::kUint8)
                        .raw("z", {}, Net::kUint8, as_bytes({90}))
                        .real("s", 0.25F)
                        .real("ys", 64)
                        .op("t = Transpose x", {ints("perm", {0, 2, 1})})
                        .op("y = QLinearMatMul x s z t s z ys z");
    Reals wanted(18);
    for (size_t i = 0; i < wanted.size(); ++i) {
      int sum = 0;
      for (size_t k = 0; k < depth; ++k)
        sum += (x[i / 3 * depth + k] - 90) * (x[(i / 9 * 3 + i % 3) * depth + k] - 90);
      wanted[i] = requantised(static_cast<float>(sum) / 1024, 90, Net::kUint8);
    }
    const RunResult result = Files(net).input("x", {2, 3, depth}, x).result();
    EXPECT_EQ(output_of(result), wanted);
    EXPECT_EQ(types_in(result), std::vector{OperandTypes()});
  }
}

TEST(Quantised, AWideTypeEmulatesThem) {
  const QuantisedConv conv;
  const RunResult result =
      Files(conv.as_pairs()).input("x", {2, 6, 7, 5}, conv.x).result({.dtype = DType::fp16});
  EXPECT_THAT(output_of(result), is_near(conv.quantised_results(), 1));
  EXPECT_THAT(types_in(result), Each(OperandTypes{DType::fp16, DType::fp16}));
}

TEST(Quantised, PaddingStandsForAZeroPointThatOnlyTheRunKnows) {
  const QuantisedConv conv{.w_type = Net::kUint8, .w_zeros = {9}, .groups = 2};
  const Net net = conv.without_nodes()
                      .input("z", "", Net::kUint8)
                      .op("y = ConvInteger x w z wz", conv.attributes());
  const RunResult result =
      Files(net).input("x", {2, 6, 7, 5}, conv.x).input("z", {}, Wholes{conv.x_zero}).result();
  EXPECT_EQ(output_of(result), conv.results([](int sum, int) { return sum; }));
}

TEST(Quantised, SparsityLeavesTheZeroPointRight) {
  QuantisedConv conv{.groups = 2};
  Files files(conv.as_operator());
  files.input("x", {2, 6, 7, 5}, conv.x);
  const Wholes dense = conv.w;
  const Reals unpruned = conv.quantised_results();
  for (int i = 0; i < std::ssize(dense); ++i) {
    // K runs over the 9 taps and then the 3 channels, and the file has them the other way round.
    const int k = i % 9 * 3 + i / 9 % 3;
    int larger = 0;
    for (int other = k / 4 * 4; other < std::min(k / 4 * 4 + 4, 27); ++other) {
      const int size = std::abs(dense[i / 27 * 27 + other % 3 * 9 + other / 3]);
      larger += size > std::abs(dense[i]) || (size == std::abs(dense[i]) && other < k) ? 1 : 0;
    }
    if (larger >= 2) conv.w[i] = 0;
  }
  const RunOptions sparse{.unit = Unit::mma, .is_sparse = true, .accuracy = true};
  const RunResult result = files.result(sparse);
  EXPECT_EQ(output_of(result), conv.quantised_results());
  // The reference makes up for the zero point with all the weights.
  EXPECT_NEAR(result.accuracy.value().error.sqnr_db(),
              Deviation::of(result.outputs.front().numbers(), unpruned).sqnr_db(), 1e-6);
  EXPECT_THAT([&] { Files(QuantisedConv{.w_zeros = {5}}.as_operator()).result(sparse); },
              refuses("QLinearConv", "--sparse 2:4 needs symmetric weights"));
}

TEST(Quantised, SumsOfIntegersAreExactBeyondWhatFp32Holds) {
  constexpr int kDepth = 2051;
  const Wholes a = random_wholes(size_t{3} * kDepth, 200, 1, 56);
  const Wholes b = random_wholes(size_t{kDepth} * 5, 200, 2, 56);
  const Wholes row_zeros{0, 7, 255};
  const Wholes col_zeros{1, 0, 255, 128, 31};
  const Net net = Net()
                      .input("a", "3 2051", Net::kUint8)
                      .raw("b", {kDepth, 5}, Net::kUint8, as_bytes(b))
                      .raw("az", {3}, Net::kUint8, as_bytes(row_zeros))
                      .raw("bz", {5}, Net::kUint8, as_bytes(col_zeros));
  for (const int has_zeros : {0, 1}) {
    Reals wanted(15);
    for (int i = 0; i < 15 * kDepth; ++i) {
      const int row = i / kDepth / 5;
      const int col = i / kDepth % 5;
      wanted[i / kDepth] += (a[row * kDepth + i % kDepth] - has_zeros * row_zeros[row]) *
                            (b[i % kDepth * 5 + col] - has_zeros * col_zeros[col]);
    }
    Files files(
        Net(net).op(has_zeros != 0 ? "y = MatMulInteger a b az bz" : "y = MatMulInteger a b"));
    EXPECT_EQ(output_of(files.input("a", {3, kDepth}, a).result()), wanted);
  }
}

TEST(Quantised, DynamicScalesAreFoundOnTheDevice) {
  const std::vector<float> x = random_reals(size_t{7} * 33, 1);
  const Wholes w = random_wholes(size_t{33} * 6, -128, 2);
  const auto [least, most] = std::ranges::minmax(x);
  const float scale = (most - least) / 255;
  const auto zero = static_cast<int>(std::nearbyint(-least / scale));
  Reals wanted(42);
  for (size_t i = 0; i < wanted.size(); ++i) {
    for (size_t k = 0; k < 33; ++k)
      wanted[i] +=
          (requantised(x[i / 6 * 33 + k] / scale, zero, Net::kUint8) - zero) * w[k * 6 + i % 6];
    wanted[i] *= scale * channel_scales[i % 6];
  }
  const Net net = Net()
                      .input("x", "7 33")
                      .raw("w", {33, 6}, Net::kInt8, as_bytes(w))
                      .reals("g", {6}, channel_scales);
  for (const Net& form :
       {Net(net).op("y = com.microsoft:DynamicQuantizeMatMul x w g"),
        Net(net).ops({"q s z = DynamicQuantizeLinear x",
                      "y = com.microsoft:MatMulIntegerToFloat q w s g z"}),
        Net(net)
            .ops({"q s z = DynamicQuantizeLinear x", "both = Mul s g", "i = MatMulInteger q w z"})
            .op("f = Cast i", {integer("to", Net::kFloat)})
            .op("y = Mul f both")}) {
    const RunResult result = Files(form).input("x", {7, 33}, x).result();
    EXPECT_THAT(output_of(result), is_near(wanted, 2e-3));  // It is in FP16, and below 8.
    EXPECT_EQ(types_in(result), std::vector{OperandTypes()});
    EXPECT_EQ(result.precision.scales, Scales::dynamic);
  }
}

/// As ONNX Runtime's quantiser writes it: each ReLU has become a zero point of −128.
Net residual_block() {
  Net net;
  net.input("x", "1 8 6 6")
      .raw("w", {8, 8, 3, 3}, Net::kInt8, as_bytes(random_wholes(576, -128, 1)))
      .raw("low", {}, Net::kInt8, as_bytes({-128}))
      .raw("z", {}, Net::kInt8, as_bytes({5}))
      .real("ws", 0.001F)
      .real("s", 0.02F)
      .real("t", 0.03F)
      .op("u = DequantizeLinear w ws");
  const auto pair = [&](const std::string& name, const std::string& how) {
    net.ops({fmt::format("{0}q = QuantizeLinear {0} {1}", name, how),
             fmt::format("{0}d = DequantizeLinear {0}q {1}", name, how)});
  };
  pair("x", "s z");
  net.op("a = Conv xd u", {ints("pads", {1, 1, 1, 1})});
  pair("a", "s low");
  net.op("sum = Add ad xd");
  pair("sum", "t low");
  net.op("p = MaxPool sumd", {ints("kernel_shape", {2, 2})});
  pair("p", "t low");
  net.op("b = Conv pd u", {ints("pads", {1, 1, 1, 1})});
  pair("b", "t low");
  net.op("both = Concat bd pd", {integer("axis", 1)});
  return net.op("y = QuantizeLinear both t low");
}

TEST(Quantised, ConversionsTakeNoRowsAndTensorsOneByte) {
  const Schedule schedule = schedule_of(residual_block().read(), DType::int8);
  std::vector<std::string> names;
  for (const Node& node : schedule.graph.nodes) {
    names.push_back(node.label.name);
    EXPECT_EQ(schedule.graph.tensor_of(node.output).format, DType::int8) << node.label.name;
  }
  EXPECT_EQ(names, (Rows{"xq", "a", "sum", "p", "b"}));
}

TEST(Quantised, ASumCostsWhatAPlainOneDoesAndItsReluDoesNotCountAsClipping) {
  const RunResult result =
      Files(residual_block()).input("x", {1, 8, 6, 6}, random_reals(288, 1)).result();
  EXPECT_EQ(Files::total(result, &Counters::clipped_values), 0);
  EXPECT_GT(std::ranges::count(output_of(result), -128), 50);
  // A copy, a sum with its ReLU, and a pool of four.
  EXPECT_EQ(Files::total(result, &Counters::vector_operations),
            288 + (result.device.vector.add_cycles + 1) * 288 + 4 * 200);

  const RunResult large =
      Files(residual_block()).input("x", {1, 8, 6, 6}, std::vector(288, 3.0F)).result();
  EXPECT_GE(Files::total(large, &Counters::clipped_values), 288);
}

TEST(Quantised, ProductsThatTheFileLeavesInFloatsStaySo) {
  const Net net = residual_block()
                      .reals("m", {5, 2}, random_reals(10, 2))
                      .ops({"d = DequantizeLinear y t low", "head = MatMul d m"});
  Files files(net);
  files.input("x", {1, 8, 6, 6}, random_reals(288, 1));
  EXPECT_EQ(types_in(files.result()).back(), (OperandTypes{DType::fp16, DType::fp16}));
  EXPECT_THAT(types_in(files.result({.dtype = DType::int8})), Each(OperandTypes()));
  EXPECT_THAT(types_in(files.result({.layer_types = {{"head", DType::int8}}})),
              Each(OperandTypes()));
  EXPECT_THAT(
      [&] {
        files.result({.layer_types = {{"a", DType::fp16}}});
      },
      refuses("--layer-dtype 'a'", "quantised"));
}

TEST(Quantised, Fp8RunsOnTheMmaUnit) {
  // The weights are 1.5, −2, 448 and 2^-9, and 3.3 and 1000 become 3.25 and 448.
  const Net net = Net(19)
                      .input("x", "1 2")
                      .raw("w", {2, 2}, kE4m3, as_bytes({0x3C, 0xC0, 0x7E, 0x01}))
                      .raw("z", {}, kE4m3, as_bytes({0}))
                      .real("s", 0.5F)
                      .real("ws", 0x1p-8F)
                      .ops({"q = QuantizeLinear x s z", "a = DequantizeLinear q s z",
                            "b = DequantizeLinear w ws z", "y = MatMul a b"});
  DeviceConfig device = default_device();
  device.mma.arithmetic.profile = MmaProfile::ieee;
  const RunResult result =
      Files(net).input("x", {1, 2}, std::vector{1.65F, 500.0F}).result({.unit = Unit::mma}, device);
  EXPECT_THAT(output_of(result), testing::ElementsAre(392, (-6.5 + 0.875) / 512));
  EXPECT_THAT(types_in(result), Each(OperandTypes{DType::e4m3, DType::e4m3}));
}

/// 5 columns of weights, in blocks of 16 along K.
struct BlockedWeights {
  int64_t depth, bits;
  bool has_zeros;
  int64_t blocks = (depth + 15) / 16;
  Wholes numbers = random_wholes(5 * blocks * 16, 0, 1, 1U << bits);
  Wholes zeros =
      has_zeros ? random_wholes(5 * blocks, 0, 2, 1U << bits) : Wholes(5 * blocks, 1 << (bits - 1));
  std::vector<float> scales = random_reals(5 * blocks, 3);
  std::vector<float> x = random_reals(3 * depth, 4);

  std::vector<uint8_t> packed(const Wholes& all, size_t row) const {
    return bits == 4 ? as_nibbles(all, row) : as_bytes(all);
  }
  Net as_operator() const {
    const std::vector<uint8_t> zero_bytes = packed(zeros, blocks);
    return Net()
        .input("x", fmt::format("3 {}", depth))
        .raw("w", {5, blocks, 2 * bits}, Net::kUint8, packed(numbers, 16))
        .reals("s", {5 * blocks}, scales)
        .raw("z", {std::ssize(zero_bytes)}, Net::kUint8, zero_bytes)
        .op(has_zeros ? "y = com.microsoft:MatMulNBits x w s z"
                      : "y = com.microsoft:MatMulNBits x w s",
            {integer("K", depth), integer("N", 5), integer("block_size", 16),
             integer("bits", bits)});
  }
  /// Of 4 bits, as DequantizeLinear has them: signed, unless there are zero points.
  Net as_dequantised() const {
    const auto transposed = [](const auto& columns, int64_t rows, int less = 0) {
      auto matrix = columns;
      matrix.resize(rows * 5);
      for (size_t i = 0; i < matrix.size(); ++i)
        matrix[i] = columns[i % 5 * columns.size() / 5 + i / 5] - static_cast<int8_t>(less);
      return matrix;
    };
    return Net(21)
        .input("x", fmt::format("3 {}", depth))
        .raw("w", {depth, 5}, has_zeros ? kUint4 : kInt4,
             as_nibbles(transposed(numbers, depth, has_zeros ? 0 : 8), SIZE_MAX))
        .reals("s", {blocks, 5}, transposed(scales, blocks))
        .raw("z", {blocks, 5}, kUint4, as_nibbles(transposed(zeros, blocks), SIZE_MAX))
        .op(has_zeros ? "b = DequantizeLinear w s z" : "b = DequantizeLinear w s",
            {integer("axis", 0), integer("block_size", 16)})
        .op("y = MatMul x b");
  }

  void check(const Net& net) const {
    Reals wanted(15);
    for (int64_t i = 0; i < 15 * depth; ++i) {
      const int64_t k = i % depth;
      const int64_t block = i / depth % 5 * blocks + k / 16;
      wanted[i / depth] += double{x[i / depth / 5 * depth + k]} * scales[block] *
                           (numbers[block * 16 + k % 16] - zeros[block]);
    }
    const RunResult result = Files(net).input("x", {3, static_cast<uint64_t>(depth)}, x).result();
    const DType narrow = bits == 4 ? DType::int4 : DType::int8;
    EXPECT_THAT(output_of(result), is_near(wanted, 4e-3 * (1 << bits)));
    EXPECT_EQ(types_in(result), (std::vector{OperandTypes{DType::fp16, narrow}}));
    EXPECT_EQ(result.options.weights_dtype, narrow);
  }
};

TEST(Quantised, WeightsInBlocksStayPacked) {
  for (const BlockedWeights& weights : std::vector<BlockedWeights>{{48, 4, false},
                                                                   {48, 4, true},
                                                                   {37, 4, true},
                                                                   {16, 4, false},
                                                                   {41, 8, false},
                                                                   {32, 8, true}}) {
    SCOPED_TRACE(fmt::format("{} of {} bits", weights.depth, weights.bits));
    weights.check(weights.as_operator());
    if (weights.bits == 4) weights.check(weights.as_dequantised());
  }
}

TEST(Quantised, PackedWeightsSaveTheirBytes) {
  const Net net = Net()
                      .input("x", "1 512", Net::kHalf)
                      .weights("w", {256, 16, 16}, Net::kUint8)
                      .weights("s", {4096}, Net::kHalf)
                      .op("y = com.microsoft:MatMulNBits x w s",
                          {integer("K", 512), integer("N", 256), integer("block_size", 32)});
  EXPECT_EQ(Files::total(Files(net).result(), &Counters::load_bytes),
            512 * 256 / 2 + 4096 * 2 + 512 * 2);
}

TEST(Quantised, WeightsAloneWithAScaleForEachChannel) {
  for (const Wholes& zeros : {Wholes(6), Wholes{-128, 127, 0, 3, -7, 31}}) {
    const QuantisedConv conv{
        .x_zero = 0, .w_zeros = zeros, .w_scales = channel_scales, .groups = 2};
    const Net net = conv.without_nodes()
                        .reals("c", {6}, {1, 2, 3, 4, 5, 6})
                        .op("a = Cast x", {integer("to", Net::kFloat)})
                        .op("u = DequantizeLinear w ws wz", {integer("axis", 0)})
                        .op("y = Conv a u c", conv.attributes());
    const RunResult result = Files(net).input("x", {2, 6, 7, 5}, conv.x).result();
    const auto real = [](int sum, int f) { return sum * double{channel_scales[f]} + f + 1; };
    EXPECT_THAT(output_of(result), is_near(conv.results(real), 1.5));  // Of up to 2,000.
    EXPECT_EQ(types_in(result), (std::vector{OperandTypes{DType::fp16, DType::int8}}));
  }
}

TEST(Quantised, ARealBiasAndAClipJoinTheStore) {
  const QuantisedConv conv{.w_scales = channel_scales};
  const Net net = conv.without_nodes()
                      .reals("c", {6}, {1, -2, 3, -4, 5, -6})
                      .real("lo", 0)
                      .real("hi", 6)
                      .op("a = DequantizeLinear x xs xz")
                      .op("u = DequantizeLinear w ws wz", {integer("axis", 0)})
                      .op("d = Conv a u c", conv.attributes())
                      .ops({"e = Clip d lo hi", "y = QuantizeLinear e ys yz"});
  const RunResult result = Files(net).input("x", {2, 6, 7, 5}, conv.x).result();
  EXPECT_EQ(output_of(result), conv.results([&](int sum, int f) {
    const double real = sum * double{conv.sum_scale(f)} + (f % 2 == 0 ? f + 1 : -f - 1);
    return requantised(static_cast<float>(std::clamp(real, 0.0, 6.0) / conv.y_scale), conv.y_zero,
                       conv.x_type);
  }));
  EXPECT_TRUE(result.layers.at(1).layer.relu);
}

TEST(Quantised, AZeroPointOfAnotherTypeIsRefused) {
  const Net net = QuantisedConv().without_nodes().op("y = ConvInteger x w wz");
  EXPECT_THAT([&] { net.read(); }, refuses("ConvInteger", "is int8, but must be uint8"));
}

TEST(Quantised, ATableOfBytesIsLookedUpAsOne) {
  const Net net = Net()
                      .input("ids", "2", Net::kInt64)
                      .raw("table", {3, 2}, Net::kUint8, as_bytes({0, 1, 128, 129, 254, 255}))
                      .raw("z", {}, Net::kUint8, as_bytes({3}))
                      .real("s", 0.5F)
                      .ops({"rows = Gather table ids", "y = DequantizeLinear rows s z"});
  EXPECT_EQ(output_of(Files(net).input("ids", {2}, Wholes{2, 0}).result()),
            (Reals{125.5, 126, -1.5, -1}));
  const Graph graph = schedule_of(net.read()).graph;
  EXPECT_EQ(graph.tensor_of(graph.nodes.at(0).inputs[0]).format, DType::int8);
}

}  // namespace
}  // namespace systole::test
