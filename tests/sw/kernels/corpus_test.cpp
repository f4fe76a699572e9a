// The kernels of cuda/, in every build, against plain C++. Sizes leave blocks and warps part full.
#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "sc_models/numerics/formats.h"
#include "tests/sw/kernels/launcher.h"

namespace systole::test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;
using testing::UnorderedElementsAreArray;

template <typename Function>
auto table_of(int count, Function function) {
  std::vector<decltype(function(0))> values(count);
  for (int i = 0; i < count; ++i) values[i] = function(i);
  return values;
}

template <typename Element>
Element sum_of(const std::vector<Element>& values) {
  return std::accumulate(values.begin(), values.end(), Element{});
}

/// Running sums that start again every `run` values.
template <typename Element>
std::vector<Element> scanned(std::vector<Element> values, size_t run) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (i % run != 0) values[i] += values[i - 1];
  }
  return values;
}

uint64_t replays_of(const KernelResult& result) {
  uint64_t replays = 0;
  for (const InstructionCounters& each : result.instructions) replays += each.shared_replays;
  return replays;
}

TEST(Blocks, SumByATreeInDynamicSharedMemory) {
  const auto in = whole_numbers<int>(1237, -1000, 1000);
  std::vector<int> expected(3);
  for (int i = 0; i < 1237; ++i) expected[i / 128 % 3] += in[i];
  for_each_build("blocks", [&](Launcher& launcher) {
    const Buffer sums = launcher.zeros<int>(3);
    launcher.launch("tree_sum", {{3}, {128}, {launcher.put(in), sums, 1237}, 0, 128 * sizeof(int)});
    EXPECT_EQ(launcher.get<int>(sums), expected);
  });
}

TEST(Blocks, TransposeWithoutReplaysOnlyIfTheTileIsPadded) {
  const auto in = fractions<float>(45 * 70, -1, 1);
  const auto expected = table_of(70 * 45, [&](int i) { return in[i % 45 * 70 + i / 45]; });
  for_each_build("blocks", [&](Launcher& launcher) {
    const auto replays = [&](const char* entry) {
      const Buffer out = launcher.zeros<float>(in.size());
      const KernelResult result =
          launcher.launch(entry, {{3, 2}, {32, 8}, {launcher.put(in), out, 45, 70}});
      EXPECT_EQ(launcher.get<float>(out), expected);
      return replays_of(result);
    };
    // Each of the 70 columns is read by 32 lanes and by 13, all from one bank.
    EXPECT_EQ(replays("transpose<0>"), 70 * (31 + 12));
    EXPECT_EQ(replays("transpose<1>"), 0);
  });
}

TEST(Blocks, Scan) {
  const auto in = whole_numbers<int64_t>(333, -(1LL << 40), 1LL << 40);
  for_each_build("blocks", [&](Launcher& launcher) {
    const Buffer out = launcher.zeros<int64_t>(in.size());
    launcher.launch("block_scan", {{4}, {100}, {launcher.put(in), out, 333}});
    EXPECT_EQ(launcher.get<int64_t>(out), scanned(in, 100));
  });
}

TEST(Blocks, CountAHistogram) {
  auto in = whole_numbers<uint8_t>(2001, 0, 255);
  std::fill_n(in.begin() + 50, 300, 200);
  std::vector<int> expected(256);
  for (const uint8_t value : in) ++expected[value];
  for_each_build("blocks", [&](Launcher& launcher) {
    const Buffer bins = launcher.zeros<int>(256);
    launcher.launch("histogram", {{5}, {72}, {launcher.put(in), bins, 2001}});
    EXPECT_EQ(launcher.get<int>(bins), expected);
  });
}

TEST(Blocks, ApplyAStencil) {
  constexpr std::array<float, 9> kWeights{1, 2, -1, 0.5, 4, 3, -2, 0.25, 1};
  const auto in = whole_numbers<float>(19 * 37, -99, 99);
  const auto expected = table_of(19 * 37, [&](int i) {
    float sum = 0;
    for (int tap = 0; tap < 9; ++tap) {
      const int row = std::clamp(i / 37 + tap / 3 - 1, 0, 18);
      sum += kWeights[tap] * in[row * 37 + std::clamp(i % 37 + tap % 3 - 1, 0, 36)];
    }
    return sum;
  });
  for_each_build("blocks", [&](Launcher& launcher) {
    const Buffer out = launcher.zeros<float>(in.size());
    launcher.launch("stencil", {{3, 3}, {16, 8}, {launcher.put(in), out, 19, 37}});
    EXPECT_EQ(launcher.get<float>(out), expected);
  });
}

TEST(Blocks, MultiplyInTiles) {
  const auto a = whole_numbers<float>(21 * 41, -9, 9);
  const auto b = whole_numbers<float>(41 * 35, -9, 9, 2);
  const auto expected = table_of(21 * 35, [&](int i) {
    return sum_of(table_of(41, [&](int k) { return a[i / 35 * 41 + k] * b[k * 35 + i % 35]; }));
  });
  for_each_build("blocks", [&](Launcher& launcher) {
    const Buffer c = launcher.zeros<float>(expected.size());
    launcher.launch("tiled_product",
                    {{3, 2}, {16, 16}, {launcher.put(a), launcher.put(b), c, 21, 35, 41}});
    EXPECT_EQ(launcher.get<float>(c), expected);
  });
}

TEST(Blocks, Sort) {
  const auto in = whole_numbers<uint32_t>(300, 0, 0xFFFFFFFF);
  auto expected = in;
  for (int start = 0; start < 300; start += 128) {
    std::sort(expected.begin() + start, expected.begin() + std::min(start + 128, 300));
  }
  for_each_build("blocks", [&](Launcher& launcher) {
    const Buffer keys = launcher.put(in);
    launcher.launch("bitonic_sort", {{3}, {128}, {keys, 300}});
    EXPECT_EQ(launcher.get<uint32_t>(keys), expected);
  });
}

TEST(Blocks, LeaveTheTotalToTheLast) {
  const auto in = whole_numbers<int>(1999, -1000, 1000);
  for_each_build("blocks", [&](Launcher& launcher) {
    const Buffer total = launcher.zeros<int>(1);
    launcher.launch("last_block_sum",
                    {{50}, {40}, {launcher.put(in), launcher.zeros<int>(50), total, 1999}});
    EXPECT_EQ(launcher.get<int>(total)[0], sum_of(in));
  });
}

TEST(Blocks, VoteAtBarriers) {
  const auto in = table_of(3 * 70, [](int i) { return i < 70 ? 1 : i < 140 ? 0 : i % 10 - 6; });
  for_each_build("blocks", [&](Launcher& launcher) {
    const Buffer votes = launcher.zeros<int>(9);
    launcher.launch("block_votes", {{3}, {70}, {launcher.put(in), votes}});
    EXPECT_EQ(launcher.get<int>(votes), (std::vector{70, 1, 1, 0, 0, 0, 21, 0, 1}));
  });
}

TEST(Warps, SumByShuffles) {
  const auto in = whole_numbers<float>(1001, -99, 99);
  for_each_build("warps", [&](Launcher& launcher) {
    const Buffer total = launcher.zeros<float>(1);
    launcher.launch("shuffle_sum", {{4}, {96}, {launcher.put(in), total, 1001}});
    EXPECT_EQ(launcher.get<float>(total)[0], sum_of(in));
  });
}

TEST(Warps, ScanInGroups) {
  const auto in = whole_numbers<int>(192, -99, 99);
  for_each_build("warps", [&](Launcher& launcher) {
    const Buffer values = launcher.put(in);
    launcher.launch("shuffle_scan", {{3}, {64}, {values}});
    EXPECT_EQ(launcher.get<int>(values), scanned(in, 16));
  });
}

TEST(Warps, Compact) {
  auto in = whole_numbers<int>(411, -999, 999);
  std::fill_n(in.begin() + 64, 32, 1);
  auto kept = in;
  std::erase_if(kept, [](int value) { return value % 3 != 0; });
  for_each_build("warps", [&](Launcher& launcher) {
    const Buffer out = launcher.zeros<int>(kept.size());
    const Buffer count = launcher.zeros<int>(1);
    launcher.launch("compact", {{5}, {96}, {launcher.put(in), out, count, 411}});
    EXPECT_EQ(launcher.get<int>(count)[0], kept.size());
    EXPECT_THAT(launcher.get<int>(out), UnorderedElementsAreArray(kept));
  });
}

TEST(Warps, MultiplyByASparseMatrix) {
  const auto starts = scanned(table_of(38, [](int row) { return row * row * 7 % 49; }), 38);
  const auto columns = whole_numbers<uint16_t>(starts.back(), 0, 99);
  const auto values = whole_numbers<float>(starts.back(), -9, 9, 2);
  const auto x = whole_numbers<float>(100, -9, 9, 3);
  const auto expected = table_of(37, [&](int row) {
    float sum = 0;
    for (int i = starts[row]; i < starts[row + 1]; ++i) sum += values[i] * x[columns[i]];
    return sum;
  });
  for_each_build("warps", [&](Launcher& launcher) {
    const Buffer y = launcher.zeros<float>(37);
    launcher.launch("sparse_product", {{5},
                                       {64},
                                       {launcher.put(starts), launcher.put(columns),
                                        launcher.put(values), launcher.put(x), y, 37}});
    EXPECT_EQ(launcher.get<float>(y), expected);
  });
}

TEST(Warps, ShuffleAfterBreaks) {
  const auto starts = whole_numbers<uint32_t>(150, 1, 3000);
  const auto steps_of = [&](int i) {
    int steps = 0;
    for (uint32_t value = starts[i]; value != 1 && ++steps < 60;) {
      value = value % 2 == 0 ? value / 2 : 3 * value + 1;
      if (value > 5000) return -steps;
    }
    return steps;
  };
  const auto expected = table_of(150, [&](int i) { return steps_of(i) - steps_of(i ^ 1); });
  for_each_build("warps", [&](Launcher& launcher) {
    const Buffer out = launcher.zeros<int>(150);
    launcher.launch("collatz_pairs", {{3}, {64}, {launcher.put(starts), out, 150}});
    EXPECT_EQ(launcher.get<int>(out), expected);
  });
}

TEST(Warps, ShuffleAfterOthersReturnFromALoop) {
  // Links 64 to 75 are a chain that ends well, and 76 to 81 one that ends in -5.
  const auto fails = [](int i) { return i / 2 % 5 == 3; };
  const auto length_of = [](int i) { return 1 + i * 5 % 12; };
  const auto links = table_of(82, [&](int i) {
    if (i < 64) return fails(i) ? 76 + i % 6 : 63 + length_of(i);
    return i == 64 ? 0 : i == 76 ? -5 : i - 1;
  });
  const auto expected = table_of(64, [&](int i) {
    return fails(i) ? -5 : std::min(length_of(i), 9) * 100 + std::min(length_of(i ^ 1), 9);
  });
  for_each_build("warps", [&](Launcher& launcher) {
    const Buffer out = launcher.zeros<int>(64);
    launcher.launch("walk_lists", {{1}, {64}, {launcher.put(links), out}});
    EXPECT_EQ(launcher.get<int>(out), expected);
  });
}

TEST(Warps, VoteInHalves) {
  const auto in = whole_numbers<int>(256, -99, 99);
  const auto expected = table_of(256, [&](int i) {
    const auto other = in.begin() + ((i & ~15) ^ 16);
    const auto above = [&](int least) {
      return static_cast<int>(std::count_if(other, other + 16, [=](int x) { return x > least; }));
    };
    return i % 32 < 16 ? above(0) : other[3] + (above(-90) == 16 ? 1000 : 0);
  });
  for_each_build("warps", [&](Launcher& launcher) {
    const Buffer values = launcher.put(in);
    launcher.launch("half_warps", {{2}, {128}, {values}});
    EXPECT_EQ(launcher.get<int>(values), expected);
  });
}

TEST(Warps, CompareAndSwapUntilAllSucceed) {
  const auto in = fractions<float>(333, -100, 100);
  std::vector<float> expected(4);
  for (int i = 0; i < 333; ++i) expected[i % 4] = std::max(expected[i % 4], in[i]);
  for_each_build("warps", [&](Launcher& launcher) {
    const Buffer maxima = launcher.zeros<float>(4);
    launcher.launch("float_maxima", {{6}, {64}, {launcher.put(in), maxima, 333}});
    EXPECT_EQ(launcher.get<float>(maxima), expected);
  });
}

TEST(Numbers, BodiesAttractInFp64) {
  const auto bodies = fractions<double>(3 * 45, 0, 10);
  std::vector<double> expected(90);
  for (size_t i = 0; i < 45; ++i) {
    for (size_t j = 0; j < 45; ++j) {
      const double dx = bodies[3 * j] - bodies[3 * i];
      const double dy = bodies[3 * j + 1] - bodies[3 * i + 1];
      const double pull = bodies[3 * j + 2] / std::pow(dx * dx + dy * dy + 0.01, 1.5);
      expected[2 * i] += dx * pull;
      expected[2 * i + 1] += dy * pull;
    }
  }
  for_each_build("numbers", [&](Launcher& launcher) {
    const Buffer out = launcher.zeros<double>(expected.size());
    launcher.launch("n_body", {{2}, {40}, {launcher.put(bodies), out, 45}});
    EXPECT_THAT(launcher.get<double>(out), Pointwise(DoubleNear(1e-11), expected));
  });
}

TEST(Numbers, Mandelbrot) {
  const auto expected = table_of(19 * 27, [](int i) {
    const int row = i / 27;
    double x = 0;
    double y = 0;
    uint8_t step = 0;
    for (; step < 24 && x * x + y * y <= 4; ++step) {
      std::tie(x, y) =
          std::pair(x * x - y * y + i % 27 * 0.093 - 1.9, 2 * x * y + row * 0.093 - 0.9);
    }
    return step;
  });
  for_each_build("numbers", [&](Launcher& launcher) {
    const Buffer steps = launcher.zeros<uint8_t>(expected.size());
    launcher.launch("mandelbrot", {{3, 4}, {10, 5}, {steps, 19, 27, 0.093}});
    EXPECT_EQ(launcher.get<uint8_t>(steps), expected);
  });
}

TEST(Numbers, PairsOfFp16RoundOnceAnInstruction) {
  const auto values = fractions<double>(2 * 154, -4, 4);
  const auto x = table_of(154, [&](int i) { return to_fp16(values[i]); });
  const auto y = table_of(154, [&](int i) { return to_fp16(values[154 + i]); });
  const auto expected = table_of(154, [&](int i) {
    const double a = fp16_to_float(to_fp16(1.7F));
    const double sum = fp16_to_float(to_fp16(a * fp16_to_float(x[i]) + fp16_to_float(y[i])));
    return to_fp16(sum * fp16_to_float(x[i]));
  });
  for_each_build("numbers", [&](Launcher& launcher) {
    const Buffer out = launcher.put(y);
    launcher.launch("half_pairs", {{2}, {64}, {launcher.put(x), out, 1.7F, 77}});
    EXPECT_EQ(launcher.get<uint16_t>(out), expected);
  });
}

TEST(Numbers, MoveInFours) {
  const auto in = fractions<float>(1003, -1, 1);
  const auto expected = table_of(1003, [&](int i) { return in[i < 1000 ? i ^ 3 : i]; });
  for_each_build("numbers", [&](Launcher& launcher) {
    const Buffer out = launcher.zeros<float>(in.size());
    launcher.launch("copy_fours", {{2}, {48}, {launcher.put(in), out, 1003}});
    EXPECT_EQ(launcher.get<float>(out), expected);
  });
}

TEST(Numbers, QuantiseWithTiesToEven) {
  const auto in = whole_numbers<float>(201, -600, 600);
  const auto levels = table_of(201, [&](int i) {
    return static_cast<int8_t>(std::clamp(std::rint(in[i] / 4), -128.0F, 127.0F));
  });
  const auto lost = table_of(201, [&](int i) { return in[i] - static_cast<float>(4 * levels[i]); });
  for_each_build("numbers", [&](Launcher& launcher) {
    const Buffer out = launcher.zeros<int8_t>(201);
    const Buffer errors = launcher.zeros<float>(201);
    launcher.launch("quantise", {{4}, {64}, {launcher.put(in), out, errors, 4.0F, 201}});
    EXPECT_EQ(launcher.get<int8_t>(out), levels);
    EXPECT_EQ(launcher.get<float>(errors), lost);
  });
}

TEST(Numbers, HashIn16Bits) {
  const auto in = whole_numbers<int16_t>(201, -32768, 32767);
  const auto expected = table_of(201, [&](int i) {
    const int x = in[i];
    auto hash = static_cast<uint16_t>(std::rotl(static_cast<uint16_t>(x * 0x2F1B), 5) ^ x / -37);
    hash = static_cast<uint16_t>(hash + x % -37 + hash / 7 + (x >> 3));
    return static_cast<uint16_t>(hash % 251 + (hash & 0xFF00));
  });
  for_each_build("numbers", [&](Launcher& launcher) {
    const Buffer out = launcher.zeros<uint16_t>(201);
    launcher.launch("hash16", {{4}, {64}, {launcher.put(in), out, int16_t{-37}, 201}});
    EXPECT_EQ(launcher.get<uint16_t>(out), expected);
  });
}

TEST(Numbers, HashIn64Bits) {
  constexpr int64_t kDivisor = -1234567;
  auto in = whole_numbers<int64_t>(201, INT64_MIN, INT64_MAX);
  for (int i = 0; i < 201; ++i) in[i] /= int64_t{1} << i % 63;
  const auto expected = table_of(201, [&](int i) {
    const int64_t x = in[i];
    const auto bits = static_cast<uint64_t>(x);
    uint64_t hash = bits * 0x9E3779B97F4A7C15;
    hash = std::rotl(hash ^ hash >> 29, 23) + x / kDivisor + x % 1000003 + (x >> i % 64);
    hash ^= static_cast<uint64_t>(static_cast<__uint128_t>(hash) * bits >> 64) + hash % -kDivisor;
    uint64_t reversed = 0;
    for (int bit = 0; bit < 32; ++bit) reversed |= (hash >> bit & 1) << (31 - bit);
    return hash + std::countl_zero(bits) + reversed;
  });
  for_each_build("numbers", [&](Launcher& launcher) {
    const Buffer out = launcher.zeros<uint64_t>(201);
    launcher.launch("hash64", {{4}, {64}, {launcher.put(in), out, kDivisor, 201}});
    EXPECT_EQ(launcher.get<uint64_t>(out), expected);
  });
}

TEST(Language, IndexesALocalArray) {
  const auto in = whole_numbers<int>(101 + 10, -999, 999);
  const auto expected = table_of(101, [&](int i) {
    std::vector<int> window(in.begin() + i, in.begin() + i + 11);
    std::sort(window.begin(), window.end());
    return window[5];
  });
  for_each_build("language", [&](Launcher& launcher) {
    const Buffer out = launcher.zeros<int>(101);
    launcher.launch("medians", {{3}, {48}, {launcher.put(in), out, 11, 101}});
    EXPECT_EQ(launcher.get<int>(out), expected);
  });
}

TEST(Language, ReadsInitialisedTables) {
  const auto expected = table_of(100, [](int i) {
    return std::array{2, 3, -5, 7, 11, -13, 17, 19}[i % 8] *
               std::array{0.5, -0.25, 0.125, 0.0}[i % 4] +
           "systole"[i % 7] + i % 5 * (i % 5);
  });
  for_each_build("language", [&](Launcher& launcher) {
    const Buffer out = launcher.zeros<double>(100);
    launcher.launch("tables", {{2}, {50}, {out}});
    EXPECT_EQ(launcher.get<double>(out), expected);
  });
}

TEST(Language, TakesAStructure) {
  struct Polynomial {
    char degree;
    int16_t step;
    std::array<float, 4> coefficients;
    double offset;
  };
  const KernelArgument polynomial(
      same_bytes<uint8_t>(std::vector<Polynomial>{{2, -3, {5, -2, 0.5, 99}, 0.1}}));
  const auto expected = table_of(70, [](int i) { return 0.1 - (5 + 6 * i + 4.5 * i * i); });
  for_each_build("language", [&](Launcher& launcher) {
    const Buffer out = launcher.zeros<double>(70);
    launcher.launch("polynomial", {{2}, {35}, {out, polynomial, true}});
    EXPECT_EQ(launcher.get<double>(out), expected);
  });
}

TEST(Language, CallsFunctions) {
  const auto in = whole_numbers<int>(101, 1, 5000);
  const auto expected = table_of(101, [&](int i) {
    const int divisor = i % 3 == 0 ? 1 : std::gcd(in[i], 360);
    return std::gcd(in[i], 84) + (in[i] - 2 * 360) / divisor + (i % 2 == 0 ? -7 : 14);
  });
  for_each_build("language", [&](Launcher& launcher) {
    const Buffer out = launcher.zeros<int>(101);
    launcher.launch("calls", {{2}, {64}, {launcher.put(in), out, 101}});
    EXPECT_EQ(launcher.get<int>(out), expected);
  });
}

TEST(Language, Switches) {
  const auto programs = whole_numbers<uint8_t>(90 * 12, 0, 11);
  const auto expected = table_of(90, [&](int i) {
    uint32_t value = i;
    for (uint32_t at = 0; at < 12; ++at) {
      const uint8_t code = programs[i * 12 + at];
      if (code == 8) return -value;
      if (code == 4) at += value % 2;
      const std::array results{value + 17, value * 5,        ~(value ^ value >> 3), ~value,
                               value,      value / (at + 1), value << at,           value - 1};
      value = results[std::min<size_t>(code, 7)];
    }
    return value;
  });
  for_each_build("language", [&](Launcher& launcher) {
    const Buffer out = launcher.zeros<uint32_t>(90);
    launcher.launch("interpret", {{2}, {45}, {launcher.put(programs), out, 12}});
    EXPECT_EQ(launcher.get<uint32_t>(out), expected);
  });
}

TEST(Language, NumbersThreadsInThreeDimensions) {
  const auto expected = table_of(12 * 60, [](int i) {
    const int block = i / 60;
    const int thread = i % 60;
    return (block / 6 * 100 + block / 2 % 3 * 10 + block % 2) * 1000 + thread / 15 * 100 +
           thread / 5 % 3 * 10 + thread % 5;
  });
  for_each_build("language", [&](Launcher& launcher) {
    const Buffer out = launcher.zeros<int>(expected.size());
    launcher.launch("places", {{2, 3, 2}, {5, 3, 4}, {out}});
    EXPECT_EQ(launcher.get<int>(out), expected);
  });
}

TEST(Mma, MultipliesFp16AndBf16) {
  const auto a = whole_numbers<float>(48 * 80, -9, 9);
  const auto b = whole_numbers<float>(24 * 80, -9, 9, 2);
  const auto expected = table_of(48 * 24, [&](int i) {
    return sum_of(table_of(80, [&](int k) { return a[i / 24 * 80 + k] * b[i % 24 * 80 + k]; }));
  });
  for_each_build("mma", [&](Launcher& launcher) {
    const auto product = [&](const char* entry, uint16_t (*narrow)(double)) {
      const Buffer left = launcher.put(table_of(48 * 80, [&](int i) { return narrow(a[i]); }));
      const Buffer right = launcher.put(table_of(24 * 80, [&](int i) { return narrow(b[i]); }));
      const Buffer c = launcher.zeros<float>(expected.size());
      launcher.launch(entry, {{5}, {64}, {left, right, c, 48, 24, 80}});
      return launcher.get<float>(c);
    };
    EXPECT_EQ(product("product_fp16", to_fp16), expected);
    EXPECT_EQ(product("product_bf16", to_bf16), expected);
  });
}

TEST(Toolkit, ComputesTheMathsLibrary) {
  const auto in = fractions<float>(40, 0.1F, 4);
  const auto expected = table_of(40 * 4, [&](int i) {
    const double x = in[i / 4];
    return std::array{std::sin(x * 0x1p40), std::pow(x, 1.75), std::erf(x), std::log(x)}[i % 4];
  });
  for_each_build("toolkit", [&](Launcher& launcher) {
    const Buffer doubles = launcher.zeros<double>(expected.size());
    const Buffer floats = launcher.zeros<float>(40);
    launcher.launch("maths", {{1}, {40}, {launcher.put(in), doubles, floats}});
    EXPECT_THAT(launcher.get<double>(doubles), Pointwise(DoubleNear(1e-14), expected));
    EXPECT_THAT(launcher.get<float>(floats), Pointwise(testing::FloatNear(2e-6F), in));
  });
}

TEST(Toolkit, DividesIn128Bits) {
  auto numbers = same_bytes<__uint128_t>(whole_numbers<uint64_t>(4 * 128, INT64_MIN, INT64_MAX));
  for (int i = 0; i < 128; ++i) numbers[2 * i + 1] = numbers[2 * i + 1] >> i | 1;
  const auto expected = table_of(128, [&](int i) { return numbers[2 * i] / numbers[2 * i + 1]; });
  for_each_build("toolkit", [&](Launcher& launcher) {
    const Buffer out = launcher.zeros<__uint128_t>(128);
    launcher.launch("divide128", {{2}, {64}, {launcher.put(numbers), out}});
    EXPECT_EQ(launcher.get<uint64_t>(out), same_bytes<uint64_t>(expected));
  });
}

TEST(Toolkit, ReducesInCooperativeGroupsOfTwoWarps) {
  const auto in = whole_numbers<int>(256, -999, 999);
  const auto expected = table_of(256, [&](int i) { return scanned(in, 64)[i | 63]; });
  for_each_build("toolkit", [&](Launcher& launcher) {
    const Buffer values = launcher.put(in);
    launcher.launch("group_sums", {{2}, {128}, {values}});
    EXPECT_EQ(launcher.get<int>(values), expected);
  });
}

TEST(Toolkit, ScansWithCub) {
  const auto in = whole_numbers<int>(192, -999, 999);
  for_each_build("toolkit", [&](Launcher& launcher) {
    const Buffer values = launcher.put(in);
    launcher.launch("cub_scan", {{2}, {96}, {values}});
    EXPECT_EQ(launcher.get<int>(values), scanned(in, 96));
  });
}

}  // namespace
}  // namespace systole::test
