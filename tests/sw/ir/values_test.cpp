#include "sw/ir/values.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace systole {
namespace {

using testing::ElementsAre;

std::vector<double> numbers_of(const Values& values, uint64_t first, size_t count) {
  std::vector<double> numbers(count);
  read_values(values, first, numbers);
  return numbers;
}

/// The distinct ones in order, of so many that all `expected` should be among them.
std::vector<double> all_numbers_of(const Values& values, size_t expected) {
  std::vector<double> numbers = numbers_of(values, 0, 16 * expected + 1000);
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  return numbers;
}

template <typename Element>
std::vector<Element> elements_as(DType dtype, const Values& values, uint64_t first, size_t count) {
  std::vector<uint8_t> scratch;
  const Elements made = elements_of(values, first, count, scratch);
  EXPECT_EQ(made.dtype, dtype);
  std::vector<Element> elements(count);
  std::memcpy(elements.data(), made.bytes, count * sizeof(Element));
  return elements;
}

TEST(Values, DoNotDependOnHowTheyAreCut) {
  std::vector<Values> all{Seeded{1, 2, false, 3}, Seeded{50, 50, true, 4}, Ramp()};
  for (const auto& type : kDTypes) {
    if (is_multiplied(type.type) || type.type == DType::int32)
      all.emplace_back(FullRange{type.type});
  }
  for (const Values& values : all) {
    const std::vector<double> whole = numbers_of(values, 0, 20'000);
    for (const int first : {1, 7, 1023, 2050}) {
      EXPECT_EQ(numbers_of(values, first, 17'001),
                std::vector(whole.begin() + first, whole.begin() + first + 17'001));
    }
  }
}

TEST(Values, SeededOnesFillTheirRangeAndAreTheSameAsElements) {
  const Seeded seeded{-3, 0.7, false, 9};
  const std::vector<double> numbers = numbers_of(seeded, 5, 100'000);
  const std::vector<float> elements = elements_as<float>(DType::fp32, seeded, 5, 100'000);
  EXPECT_EQ(std::vector<double>(elements.begin(), elements.end()), numbers);
  EXPECT_NEAR(std::ranges::min(numbers), -3.7, 0.001);
  EXPECT_NEAR(std::ranges::max(numbers), -2.3, 0.001);
  EXPECT_NEAR(std::accumulate(numbers.begin(), numbers.end(), 0.0) / 100'000, -3, 0.01);
  EXPECT_NE(numbers_of(Seeded{-3, 0.7, false, 10}, 5, 100'000), numbers);
  EXPECT_THAT(all_numbers_of(Seeded{0.5, 1.5, true}, 3), ElementsAre(-1, 0, 1));
}

TEST(Values, FullRangeCoversEachType) {
  for (const auto& [dtype, count] : {std::pair{DType::int4, 16},
                                     {DType::int8, 256},
                                     {DType::bf16, 2 * 32 * 128},
                                     {DType::e4m3, 256 - 2 - 1},  // The two zeros are equal.
                                     {DType::e5m2, 256 - 8 - 1},
                                     {DType::fp16, 65536 - 2048 - 1}}) {
    const std::vector<double> numbers = all_numbers_of(FullRange{dtype}, count);
    EXPECT_EQ(numbers.size(), count) << info(dtype).name;
    EXPECT_TRUE(std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); }));
  }
  const std::vector<double> biases = all_numbers_of(FullRange{DType::int32}, 30'000);
  EXPECT_EQ(std::pair(*biases.begin(), *biases.rbegin()), std::pair(-32768.0, 32767.0));
  const std::vector<double> first = numbers_of(FullRange{DType::int8, 1, 0}, 0, 32);
  EXPECT_NE(numbers_of(FullRange{DType::int8, 2, 0}, 0, 32), first);
  EXPECT_NE(numbers_of(FullRange{DType::int8, 1, 1}, 0, 32), first);
}

TEST(Values, StoredOnesStayWhereTheyLieOrAreConverted) {
  const Stored halves = store(Encoding::bf16, {0, 0, 0x80, 0x3F});
  std::vector<uint8_t> scratch;
  EXPECT_EQ(elements_of(halves, 1, 1, scratch).bytes, &halves.bytes[2]);
  const std::vector<int64_t> wide{7, -(int64_t{1} << 40), (1 << 24) + 1, int64_t{1} << 40};
  const Stored longs{Encoding::int64, {reinterpret_cast<const uint8_t*>(wide.data()), 32}};
  EXPECT_THAT(elements_as<int32_t>(DType::int32, longs, 1, 3),
              ElementsAre(INT32_MIN, (1 << 24) + 1, INT32_MAX));
  EXPECT_THAT(elements_as<float>(DType::fp32, store(std::vector{0.1, -HUGE_VAL}), 0, 2),
              ElementsAre(0.1F, -HUGE_VALF));
  EXPECT_THAT(elements_as<float>(DType::fp32, Filled{2.5}, 9, 2), ElementsAre(2.5, 2.5));
  EXPECT_THAT(elements_as<int32_t>(DType::int32, Ramp(), 9, 2), ElementsAre(9, 10));
}

}  // namespace
}  // namespace systole
