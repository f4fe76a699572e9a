#include "sc_models/numerics/vector_kernel.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <memory>
#include <numeric>
#include <random>

#include "tests/sc_models/numerics/every_target.h"
#include "tests/sc_models/numerics/fenced_array.h"
#include "tests/sc_models/numerics/reference.h"

namespace systole {
namespace {

using Sizes = std::vector<uint64_t>;
using Row = std::vector<float>;

uint64_t product_of(std::span<const uint64_t> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), uint64_t{1}, std::multiplies());
}

/// A tensor of random bits in a random layout, which ends at a fence. Points count in loop order.
class Scattered {
 public:
  /// An operand may also repeat elements, along a whole axis or as overlapping windows do.
  Scattered(DType dtype, Sizes sizes, bool is_operand, std::mt19937& random)
      : sizes_(std::move(sizes)) {
    access.dtype = dtype;
    std::vector<size_t> inner_first(sizes_.size());
    std::iota(inner_first.rbegin(), inner_first.rend(), 0);
    if (random() % 2 == 0) std::ranges::shuffle(inner_first, random);
    uint64_t span = 1;
    for (const size_t axis : inner_first) {
      const std::array<uint64_t, 4> odd{span + 1, 2 * span, 0, span / 2};
      access.strides[axis] = random() % 3 != 0 ? span : odd[random() % (is_operand ? 4 : 2)];
      span += (sizes_[axis] - 1) * access.strides[axis];
    }
    bytes_ = row_bytes(dtype, span) + random() % 2;  // The fence then leaves it unaligned.
    std::vector<std::byte> bytes(bytes_);
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
    array_ = std::make_unique<FencedArray>(bytes);
  }

  uint8_t* data() const { return array_->data<uint8_t>(); }
  std::vector<uint8_t> bytes() const { return {data(), data() + bytes_}; }

  uint64_t offset_of(uint64_t point) const {
    uint64_t offset = 0;
    for (size_t axis = sizes_.size(); axis-- > 0; point /= sizes_[axis])
      offset += point % sizes_[axis] * access.strides[axis];
    return offset;
  }

  uint32_t bits(uint64_t point) const {
    const uint64_t offset = offset_of(point);
    if (is_packed(access.dtype)) return data()[offset / 2] >> offset % 2 * 4 & 0xF;
    uint32_t element = 0;
    std::memcpy(&element, data() + offset * bytes_of(access.dtype), bytes_of(access.dtype));
    return element;
  }

  void set_bits(uint8_t* tensor, uint64_t point, uint32_t element) const {
    const uint64_t offset = offset_of(point);
    if (is_packed(access.dtype)) {
      tensor[offset / 2] &= offset % 2 == 0 ? 0xF0 : 0x0F;
      tensor[offset / 2] |= static_cast<uint8_t>((element & 0xF) << offset % 2 * 4);
    } else {
      std::memcpy(tensor + offset * bytes_of(access.dtype), &element, bytes_of(access.dtype));
    }
  }

  float value(uint64_t point) const {
    const uint32_t element = bits(point);
    const int64_t sign = int64_t{1} << (info(access.dtype).bits - 1);
    if (!info(access.dtype).is_float)
      return static_cast<float>((element ^ sign) - sign) * access.scale;
    return reference::decode_float(access.dtype, element) * access.scale;
  }

  uint32_t rounded(float value) const {
    value /= access.scale;
    if (info(access.dtype).is_float) return reference::encode_float(access.dtype, value);
    const double limit = std::ldexp(1, static_cast<int>(info(access.dtype).bits) - 1);
    return std::isnan(value)
               ? 0
               : static_cast<int32_t>(std::clamp<double>(std::nearbyint(value), -limit, limit - 1));
  }

  VectorAccess access;

 private:
  Sizes sizes_;
  size_t bytes_ = 0;
  std::unique_ptr<FencedArray> array_;
};

/// Short and long axes, of at most about so many points in all.
Sizes random_sizes(size_t rank, uint64_t points, std::mt19937& random) {
  Sizes sizes(rank);
  for (uint64_t& size : sizes) {
    size = 1 + random() % std::min<uint64_t>(points, std::array{1, 4, 20, 100, 6000}[random() % 5]);
    points /= size;
  }
  std::ranges::shuffle(sizes, random);
  return sizes;
}

class VectorPrograms : public EveryTarget {
 protected:
  void begin(const Sizes& sizes, size_t row_rank) {
    program = {.rank = static_cast<uint8_t>(sizes.size()),
               .row_rank = static_cast<uint8_t>(row_rank)};
    args = {};
    std::ranges::copy(sizes, args.sizes.begin());
  }
  void add_operand(const Scattered& operand) {
    args.operands[program.operands.size()] = operand.data();
    program.operands.push_back(operand.access);
  }
  void run_into(const Scattered& result) {
    program.result = result.access;
    args.result = result.data();
    kernel.run(program, args);
  }
  DType any_type() { return kDTypes[random() % kDTypes.size()].type; }

  /// Cuts the first axis of the rows at random, and runs each part in each sweep.
  void run_in_parts(const Scattered& result) {
    program.result = result.access;
    const Function function = program.code.back().function;
    const size_t axis = program.rank - program.row_rank;
    const uint64_t inner =
        product_of(std::span(args.sizes).subspan(axis + 1, program.row_rank - 1));
    for (uint8_t sweep = 0; sweep < sweeps_of(function); ++sweep) {
      for (uint64_t first = 0; first < args.sizes[axis];) {
        VectorArgs part = args;
        part.sizes[axis] = 1 + random() % (args.sizes[axis] - first);
        part.part = {args.sizes[axis] * inner, first * inner, sweep};
        for (size_t i = 0; i < program.operands.size(); ++i)
          part.operands[i] += 4 * first * program.operands[i].strides[axis];
        part.result = result.data() + 4 * first * result.access.strides[axis];
        first += part.sizes[axis];
        if (reduces(function) ? first < args.sizes[axis] : sweep + 1 < sweeps_of(function))
          part.result = nullptr;
        kernel.run(program, part);
      }
    }
  }

  std::mt19937 random{1};
  VectorKernel kernel;
  VectorProgram program;
  VectorArgs args;
};

TEST_P(VectorPrograms, CopyEveryBitBetweenAnyLayouts) {
  for (int trial = 0; trial < 300; ++trial) {
    const Sizes sizes = random_sizes(trial % 9, 9000, random);
    const DType dtype = any_type();
    const Scattered from(dtype, sizes, true, random);
    const Scattered to(dtype, sizes, false, random);
    std::vector<uint8_t> expected = to.bytes();
    for (uint64_t i = 0; i < product_of(sizes); ++i) to.set_bits(expected.data(), i, from.bits(i));
    begin(sizes, 0);
    add_operand(from);
    program.code = {{Function::copy, {0}}};
    run_into(to);
    ASSERT_TRUE(to.bytes() == expected) << "trial " << trial;
  }
}

TEST_P(VectorPrograms, ConvertScaleAndComputeInAnyTypesAndLayouts) {
  for (int trial = 0; trial < 250; ++trial) {
    const Sizes sizes = random_sizes(trial % 6, 6000, random);
    Scattered a(any_type(), sizes, true, random);
    const Scattered b(any_type(), sizes, true, random);
    Scattered to(any_type(), sizes, false, random);
    a.access.scale = 0.37F;
    to.access.scale = trial % 2 == 0 ? 1 : 1.7F;
    const std::array<std::vector<Instruction>, 3> codes{{
        {{Function::copy, {0}}},
        {{Function::copy, {3}}},
        {{Function::multiply, {1, 2}},
         {Function::absolute, {0}},
         {Function::subtract, {kFirstResult + 1, kFirstResult}}},
    }};
    std::vector<uint8_t> expected = to.bytes();
    for (uint64_t i = 0; i < product_of(sizes); ++i) {
      const std::array values{a.value(i), -5.5F, std::abs(a.value(i)) - b.value(i) * 0.3F};
      to.set_bits(expected.data(), i, to.rounded(values[trial % 3]));
    }
    begin(sizes, 0);
    add_operand(a);
    add_operand(b);
    program.constants = {0.3F, -5.5F};
    program.code = codes[trial % 3];
    run_into(to);
    ASSERT_TRUE(to.bytes() == expected) << "trial " << trial;
  }
}

TEST_P(VectorPrograms, CountWhatTheyClipAndNothingFromEarlierRuns) {
  const VectorAccess dense{.strides = {1}};
  program = {.operands = {dense},
             .code = {{Function::absolute, {0}}},
             .result = {DType::int8, 0.5, {1}},
             .rank = 1};
  for (const uint64_t count : {20'000, 37, 33, 1}) {
    Row values(count, -64);
    for (size_t i = 0; i < count; i += 2) values[i] = 63.7F;
    std::vector<uint8_t> results(count);
    args = {.sizes = {count},
            .operands = {reinterpret_cast<const uint8_t*>(values.data())},
            .result = results.data()};
    EXPECT_EQ(kernel.run(program, args), count / 2);
  }
}

TEST_P(VectorPrograms, FillWithNoOperandAndNoAxis) {
  const Scattered to(DType::int32, {}, false, random);
  begin({}, 0);
  program.constants = {16777215};
  program.code = {{Function::copy, {0}}};
  run_into(to);
  EXPECT_EQ(to.bits(0), 16777215);
}

TEST(VectorIntegers, AreAddedAndMultipliedExactlyAndThenSaturate) {
  const std::array<int32_t, 3> sums{(1 << 30) + 1, -(1 << 30) - 3, INT32_MAX};
  const std::array<int8_t, 3> factors{127, -128, -1};
  const VectorAccess words{DType::int32, 1, {1}};
  const VectorProgram program{
      {words, {DType::int8, 1, {1}}},
      {1000003},
      {{Function::multiply, {1, 2}}, {Function::subtract, {0, kFirstResult}}},
      words,
      1};
  std::array<int32_t, 3> results{};
  const VectorArgs args{{3},
                        {reinterpret_cast<const uint8_t*>(sums.data()),
                         reinterpret_cast<const uint8_t*>(factors.data())},
                        reinterpret_cast<uint8_t*>(results.data())};
  EXPECT_EQ(VectorKernel().run(program, args), 1);
  EXPECT_EQ(results, (std::array{sums[0] - 127 * 1000003, sums[1] + 128 * 1000003, INT32_MAX}));
}

TEST(VectorIntegers, ACopyChangesTheirZeroPointAndScale) {
  const std::array<uint8_t, 4> from{0x80, 4, 6, 127};
  std::array<uint8_t, 4> to{};
  VectorProgram program{{{DType::int8, 1, {1}, 3}}, {}, {{}}, {DType::int8, 2, {1}, -7}, 1};
  VectorKernel().run(program, {{4}, {from.data()}, to.data()});
  EXPECT_EQ(to, (std::array<uint8_t, 4>{256 - 73, 256 - 7, 256 - 5, 55}));
  program.result.scale = 1;
  VectorKernel().run(program, {{4}, {from.data()}, to.data()});
  EXPECT_EQ(to, (std::array<uint8_t, 4>{0x80, 256 - 6, 256 - 4, 117}));
}

float in_stated_order(const Row& row, float identity,
                      const std::function<float(float, float)>& join) {
  Row partials(16, identity);
  for (size_t i = 0; i < row.size(); ++i) partials[i % 16] = join(partials[i % 16], row[i]);
  for (const size_t half : {8, 4, 2, 1}) {
    for (size_t i = 0; i < half; ++i) partials[i] = join(partials[i], partials[i + half]);
  }
  return partials[0];
}

float sum_of(const Row& row) { return in_stated_order(row, -0.F, std::plus()); }
float mean_of(const Row& row) { return sum_of(row) / static_cast<float>(row.size()); }
bool is_below(float a, float b) { return a < b || (!std::isnan(a) && std::isnan(b)); }

float plain_reduction(Function function, const Row& a) {
  const auto top = std::ranges::max_element(a, is_below);
  if (function == Function::sum) return sum_of(a);
  if (function == Function::mean) return mean_of(a);
  if (function == Function::product) return in_stated_order(a, 1, std::multiplies());
  if (function == Function::place_of_largest) return static_cast<float>(top - a.begin());
  return function == Function::largest || std::isnan(*top) ? *top : std::ranges::min(a);
}

Row plain_softmax(Function function, const std::array<Row, 4>& rows) {
  const auto& [scores, b, c, d] = rows;
  Row a = scores;
  for (size_t i = 0; function == Function::softmax && i < a.size(); ++i) {
    if (b[i] == 0 || static_cast<float>(i) < c[i] || static_cast<float>(i) >= d[i])
      a[i] = -INFINITY;
  }
  const double top = std::ranges::max(a, is_below);
  double sum = 0;
  for (const float score : a) sum += std::exp(score - top);
  for (float& score : a) {
    const double share = score == -INFINITY ? 0 : std::exp(score - top) / sum;
    score = static_cast<float>(function == Function::softmax ? share : score - top - std::log(sum));
  }
  return a;
}

Row plain_row(Function function, const std::array<Row, 4>& rows) {
  const auto& [a, b, c, d] = rows;
  if (function == Function::softmax_top) {
    Row shown = b;
    for (size_t i = 0; i < a.size(); ++i) {
      if (c[i] != 0) shown.push_back(a[i]);
    }
    return {plain_reduction(Function::largest, shown)};
  }
  if (reduces(function)) return {plain_reduction(function, a)};
  if (info(function).op == VectorOp::softmax) return plain_softmax(function, rows);
  Row results(a.size());
  if (function == Function::cumulative_sum) {
    std::partial_sum(a.begin(), a.end(), results.begin());
  } else if (function == Function::rank) {
    std::vector<size_t> order(a.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order,
                             [&](size_t i, size_t j) { return is_below(rows[0][j], rows[0][i]); });
    for (size_t i = 0; i < a.size(); ++i) results[order[i]] = static_cast<float>(i);
  } else {
    const float centre = function == Function::layer_norm ? mean_of(a) : 0;
    for (size_t i = 0; i < a.size(); ++i) results[i] = (a[i] - centre) * (a[i] - centre);
    const float variance = mean_of(results);
    for (size_t i = 0; i < a.size(); ++i)
      results[i] = (a[i] - centre) / std::sqrt(variance + d[i]) * b[i] + c[i];
  }
  return results;
}

/// Only a softmax has an error of its own: that of its exponentials and their sum.
bool is_right(Function function, float result, float expected) {
  if (std::bit_cast<uint32_t>(result) == reference::fp32_bits(expected)) return true;
  const float size = std::abs(expected) + (function == Function::log_softmax ? 1.F : 0.F);
  return info(function).op == VectorOp::softmax && std::abs(result - expected) < 4e-6 * size;
}

/// Values with ties and now and then a special one; gains that are often 0; two limits of a row.
float drawn_argument(size_t which, Function function, uint64_t length, std::mt19937& random) {
  const float value = std::uniform_real_distribution<float>(-9, 9)(random);
  if (which == 1) return value < -5 ? 0 : value;
  if (which > 1) return static_cast<float>(random() % (length + 1)) * (which == 2 ? 0.5F : 3);
  if (random() % (8 * length) == 0) return std::array{NAN, INFINITY, -INFINITY}[random() % 3];
  if (function == Function::product) return 1 + value / 64;
  return random() % 4 == 0 ? std::floor(value) + 0 : value;
}

void expect_plain_rows(Function function, const std::vector<Scattered>& operands,
                       const Scattered& result, uint64_t rows, uint64_t length) {
  for (uint64_t row = 0; row < rows; ++row) {
    std::array<Row, 4> arguments;
    for (size_t i = 0; i < 4 * length; ++i)
      arguments[i % 4].push_back(operands[i % 4].value(row * length + i / 4));
    for (float& value : arguments[0]) value = -value;
    const Row expected = plain_row(function, arguments);
    for (size_t i = 0; i < expected.size(); ++i) {
      const float value = result.value(row * expected.size() + i);
      ASSERT_TRUE(is_right(function, value, expected[i]) ||
                  (std::isnan(value) && std::isnan(expected[i])))
          << "row " << row << ", place " << i << " is " << value << ", not " << expected[i];
    }
  }
}

TEST_P(VectorPrograms, WorkOnRowsWithTheSameBitsHoweverTheyLieAndAreCut) {
  constexpr auto kFirst = static_cast<size_t>(Function::softmax);
  for (size_t trial = 0; trial < 480 && !HasFailure(); ++trial) {
    const auto function = static_cast<Function>(kFirst + trial % (kFunctions.size() - kFirst));
    SCOPED_TRACE(std::string(info(function).name) + " in trial " + std::to_string(trial));
    const Sizes sizes = random_sizes(1 + random() % 5, 6000, random);
    const size_t row_rank = random() % 16 == 0 ? 0 : 1 + random() % sizes.size();
    const Sizes outer(sizes.begin(), sizes.end() - static_cast<int>(row_rank));
    const uint64_t rows = product_of(outer);
    const uint64_t length = product_of(sizes) / rows;

    begin(sizes, row_rank);
    std::vector<Scattered> operands;
    for (size_t which = 0; which < 4; ++which) {
      const Scattered& operand = operands.emplace_back(DType::fp32, sizes, true, random);
      add_operand(operand);
      for (uint64_t i = 0; i < rows * length; ++i)
        operand.set_bits(operand.data(), i,
                         std::bit_cast<uint32_t>(drawn_argument(which, function, length, random)));
    }
    program.constants = {-1};
    program.code = {{Function::multiply, {0, 4}}, {function, {kFirstResult, 1, 2, 3}}};
    const Scattered whole(DType::fp32, reduces(function) ? outer : sizes, false, random);
    run_into(whole);
    expect_plain_rows(function, operands, whole, rows, length);

    const Scattered again(DType::fp32, reduces(function) ? outer : sizes, false, random);
    hwy::SetSupportedTargetsForTest(0);
    if (row_rank > 0 && sweeps_of(function) > 0) {
      run_in_parts(again);
    } else {
      run_into(again);
    }
    hwy::SetSupportedTargetsForTest(GetParam());
    for (uint64_t i = 0; i < (reduces(function) ? rows : rows * length); ++i)
      ASSERT_EQ(again.bits(i), whole.bits(i)) << i;
  }
}

TEST_P(VectorPrograms, TakeTheVarianceAboutTheMean) {
  const Row row{1e6F - 1, 1e6F + 1, 1e6F - 1, 1e6F + 1};
  Row results(row.size());
  const VectorAccess dense{.strides = {1}};
  kernel.run({{dense}, {1, 0}, {{Function::layer_norm, {0, 1, 2, 2}}}, dense, 1, 1},
             {{4},
              {reinterpret_cast<const uint8_t*>(row.data())},
              reinterpret_cast<uint8_t*>(results.data())});
  EXPECT_EQ(results, (Row{-1, 1, -1, 1}));
}

INSTANTIATE_TEST_SUITE_P(Simd, VectorPrograms,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()), EveryTarget::name);

}  // namespace
}  // namespace systole
