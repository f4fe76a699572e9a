// The scales of LOADs and STOREs, by hand-made descriptors against plain loops.

#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <cstring>

#include "sc_models/base/arithmetic.h"
#include "tb/cosim/random.h"
#include "tb/platform/platform.h"
#include "tb/reference/reference_formats.h"
#include "tests/support/devices.h"
#include "tests/support/tensors.h"

namespace systole {
namespace {

using reference::bytes_from;
using reference::elements_of;
using testing::ElementsAre;
using Elements = std::vector<uint32_t>;

// Places in an image, which is the same in the memory and in the SRAM.
constexpr uint32_t kSourceAt = 0;
constexpr uint32_t kScalesAt = 40'000;
constexpr uint32_t kZerosAt = 80'000;
constexpr uint32_t kResultAt = 90'000;
constexpr uint32_t kScaledImageBytes = 130'000;

class ScalesBench {
 public:
  explicit ScalesBench(const std::string& settings = "", bool timing_only = false)
      : platform_(test::device_with(settings), {.timing_only = timing_only}) {}

  uint64_t address_of(uint32_t place) const { return memory_.address + place; }
  void put(uint32_t place, const Elements& elements, DType dtype, uint64_t cols) {
    std::ranges::copy(bytes_from(elements, dtype, cols), &image_[place]);
  }

  /// A first LOAD brings the image. Returns the counters of each layer.
  std::vector<Counters> run(const std::vector<Command>& commands) {
    platform_.driver().copy_to_device(memory_, image_);
    Ring ring(platform_.bus(), ring_memory_);
    ring.push({Load{.address = memory_.address, .rows = 1, .cols = kResultAt}});
    for (const Command& command : commands) ring.push(command);
    ring.push({Barrier{.last = true}});
    return ring.wait();
  }

  Elements landed(DType dtype, uint64_t rows, uint64_t cols) const {
    std::vector<uint8_t> bytes(rows * row_bytes(dtype, cols));
    platform_.peek_sram(0, kResultAt, bytes);
    return elements_of(bytes, dtype, cols);
  }
  Elements stored(DType dtype, uint64_t rows, uint64_t cols) {
    std::vector<uint8_t> bytes(rows * row_bytes(dtype, cols));
    platform_.driver().copy_from_device(memory_, bytes, kResultAt);
    return elements_of(bytes, dtype, cols);
  }

 private:
  Platform platform_;
  std::vector<uint8_t> image_ = std::vector<uint8_t>(kScaledImageBytes);
  Buffer memory_ = platform_.driver().allocate(kScaledImageBytes);
  Buffer ring_memory_ = platform_.driver().allocate(16 * kDescriptorBytes);
};

float number_in(DType dtype, uint32_t bits) {
  return static_cast<float>(reference::decode(dtype, bits));
}

Elements any_bits(Random& random, DType dtype, uint64_t count) {
  Elements elements(count);
  for (uint32_t& bits : elements)
    bits = static_cast<uint32_t>(random.bits()) >> (32 - info(dtype).bits);
  return elements;
}

/// Mostly of about this `size`, so that few results are lost to overflow.
Elements mostly_about(Random& random, double size, DType dtype, uint64_t count) {
  Elements elements = any_bits(random, dtype, count);
  for (uint32_t& bits : elements) {
    if (!random.one_in(20))
      bits = reference::encode(dtype, size * (random.between(0, 4000) / 999.0 - 2));
  }
  return elements;
}

/// Half of a value that is near the limit rounds alike, and fits.
bool is_clipped(float value, DType dtype) {
  if (!std::isfinite(value) || dtype == DType::fp32) return false;
  const double largest = info(dtype).largest;
  if (!info(dtype).is_float)
    return std::nearbyint(value) > largest || std::nearbyint(value) < -largest - 1;
  if (value <= -0x1p26 && std::isinf(number_in(dtype, reference::encode(dtype, value))))
    return false;
  return 2 * std::abs(reference::decode(dtype, reference::encode(dtype, value / 2))) > largest;
}

struct Expected {
  void add(float value, DType dtype) {
    elements.push_back(reference::encode(dtype, value));
    clipped += is_clipped(value, dtype) ? 1 : 0;
  }
  Elements elements;
  uint64_t clipped = 0;
};

std::string any_dma(Random& random) {
  return "memory.kind=ideal dma.burst_bytes=" + std::to_string(random.among({128, 200, 4096}));
}

Load any_scaled_load(Random& random) {
  using enum DType;
  const DType from = random.among({int4, int4, mxfp4, mxfp4, int8, e4m3, e5m2, fp16, int16});
  DType to = random.among({int8, e4m3, e5m2, fp16, bf16, int16, tf32, fp32});
  if (info(to).bits < info(from).bits) to = from;
  Load load{.local = kResultAt,
            .rows = random.between(1, random.among({3U, 70U})),
            .cols = random.between(1, random.among({5U, 140U})),
            .element_bits = static_cast<uint8_t>(info(from).bits),
            .transpose = random.one_in(2),
            .first_col = random.between(0, 1),
            .on_chip = random.one_in(4),
            .widen_from = from,
            .widen_to = to,
            .groups = {.rows = random.among({1U, 3U, 32U, 1000U}),
                       .scales = kScalesAt + random.between(0, 3),
                       .zeros = kZerosAt,
                       .cols = random.among<uint16_t>({1, 1, 3, 32, 0xFFFF}),
                       .dtype = random.among({e8m0, fp16, bf16, fp32}),
                       .has_zeros = info(from).bits <= 8 && random.one_in(2)}};
  load.groups.first_in_group = random.between(0, load.groups.rows - 1);
  if (load.groups.rows == 1 && load.groups.cols == 1) load.cols = std::min(load.cols, 100U);
  load.pitch_bytes = row_bytes(from, load.first_col + load.cols);
  return load;
}

TEST(ScaledLoad, GivesEachElementTheScaleAndZeroOfItsGroup) {
  Random random(1);
  for (int round = 0; round < 250; ++round) {
    SCOPED_TRACE(round);
    ScalesBench bench(any_dma(random));
    Load load = any_scaled_load(random);
    load.address = load.on_chip ? kSourceAt : bench.address_of(kSourceAt);
    const GroupScales& groups = load.groups;
    const DType from = load.widen_from;
    const uint64_t rows = load.transpose ? load.cols : load.rows;
    const uint64_t cols = load.transpose ? load.rows : load.cols;
    const uint64_t pitch = load.first_col + load.cols;
    const uint64_t across = ceil_div(cols, groups.cols);
    const uint64_t count = ceil_div(groups.first_in_group + rows, groups.rows) * across;
    const Elements source = any_bits(random, from, load.rows * pitch);
    const Elements scales = mostly_about(random, 10, groups.dtype, count);
    const Elements zeros = any_bits(random, from, count);
    bench.put(kSourceAt, source, from, pitch);
    bench.put(groups.scales, scales, groups.dtype, across);
    if (groups.has_zeros) bench.put(kZerosAt, zeros, from, across);

    Expected expected;
    for (uint64_t i = 0; i < rows * cols; ++i) {
      const uint64_t row = i / cols;
      const uint64_t col = i % cols;
      const uint64_t group =
          (groups.first_in_group + row) / groups.rows * across + col / groups.cols;
      const uint64_t place = load.transpose ? col * pitch + row : row * pitch + col;
      float value = number_in(from, source[load.first_col + place]);
      if (groups.has_zeros) value -= number_in(from, zeros[group]);
      expected.add(value * number_in(groups.dtype, scales[group]), load.widen_to);
    }
    const Counters counters = bench.run({{load}}).at(0);
    ASSERT_EQ(bench.landed(load.widen_to, rows, cols), expected.elements);
    ASSERT_EQ(counters.clipped_values, expected.clipped);
  }
}

TEST(ScaledLoad, DecodesAnMxBlock) {
  ScalesBench bench;
  bench.put(kSourceAt, {0, 1, 2, 3, 4, 5, 6, 7, 15, 7}, DType::mxfp4, 10);
  bench.put(kScalesAt, {127 + 3, 0xFF}, DType::e8m0, 2);
  bench.run({{Load{.address = bench.address_of(kSourceAt),
                   .local = kResultAt,
                   .rows = 1,
                   .cols = 10,
                   .element_bits = 4,
                   .widen_from = DType::mxfp4,
                   .widen_to = DType::fp32,
                   .groups = {.rows = 1, .scales = kScalesAt, .cols = 9, .dtype = DType::e8m0}}}});
  EXPECT_THAT(test::same_bytes<float>(bench.landed(DType::fp32, 1, 10)),
              ElementsAre(0, 4, 8, 12, 16, 24, 32, 48, -48, testing::IsNan()));
}

Store any_scaled_store(Random& random) {
  using enum DType;
  Store store{
      .sums = kSourceAt,
      .bias = kScalesAt,
      .rows = random.between(1, 50),
      .cols = random.between(1, random.among({5U, 190U})),
      .scale = random.among({1.0F, 1.0F, -0.37F}),
      .sum_dtype = random.among({int32, fp32}),
      .output_dtype = random.among({int4, mxfp4, int8, e4m3, e5m2, int16, fp16, bf16, int32, fp32}),
      .add_bias = random.one_in(2),
      .relu = random.one_in(4),
      .ceiling = random.among({INFINITY, INFINITY, 6.0F}),
      .scale_cols = random.one_in(2),
      .row_run = random.among({0U, 1U, 1U, 7U, 1000U})};
  store.bias_is_shift = store.add_bias && random.one_in(2);
  if (store.row_run == 0) store.scale_cols = true;
  if (store.row_run != 0) store.first_in_run = random.between(0, store.row_run - 1);
  store.pitch_bytes = row_bytes(store.output_dtype, store.cols);
  return store;
}

/// `sides` are the words at `store.bias`.
float plain_result(const Store& store, uint32_t sum, const Elements& sides, uint64_t row,
                   uint64_t col) {
  const auto side = [&](uint64_t place) { return std::bit_cast<float>(sides.at(place)); };
  const bool has_bias = store.add_bias && !store.bias_is_shift;
  const uint64_t col_scales = store.add_bias ? store.cols : 0;
  const uint64_t row_scales = col_scales + (store.scale_cols ? store.cols : 0);
  float value = has_bias ? std::bit_cast<float>(sum) + side(col) : std::bit_cast<float>(sum);
  if (store.sum_dtype == DType::int32)
    value = number_in(DType::int32, sum + (has_bias ? sides[col] : 0));
  value *= store.scale;
  if (store.scale_cols) value *= side(col_scales + col);
  if (store.row_run != 0) value *= side(row_scales + (store.first_in_run + row) / store.row_run);
  if (store.bias_is_shift) value += side(col);
  if (store.relu && value <= 0) value = 0;
  return value > store.ceiling ? store.ceiling : value;
}

TEST(ScaledStore, ScalesByColumnAndRowAndThenShifts) {
  Random random(2);
  for (int round = 0; round < 250; ++round) {
    SCOPED_TRACE(round);
    ScalesBench bench(any_dma(random));
    Store store = any_scaled_store(random);
    store.address = bench.address_of(kResultAt);
    const Elements sums = mostly_about(random, random.among({5.0, 300.0, 4e4}), store.sum_dtype,
                                       uint64_t{store.rows} * store.cols);
    const Elements sides = mostly_about(random, 1, DType::fp32, 2 * store.cols + store.rows);
    bench.put(kSourceAt, sums, DType::int32, 1);
    bench.put(kScalesAt, sides, DType::int32, 1);

    Expected expected;
    for (uint64_t i = 0; i < sums.size(); ++i)
      expected.add(plain_result(store, sums[i], sides, i / store.cols, i % store.cols),
                   store.output_dtype);
    const Counters counters = bench.run({{store, {1, 0, 0}}}).at(0);
    ASSERT_EQ(bench.stored(store.output_dtype, store.rows, store.cols), expected.elements);
    ASSERT_EQ(counters.clipped_values, expected.clipped);
  }
}

// 16 × 64 elements on the chip.
constexpr Load kPlainWidening{.pitch_bytes = 64,
                              .local = kResultAt,
                              .rows = 16,
                              .cols = 64,
                              .on_chip = true,
                              .widen_to = DType::fp16};
constexpr Store kPlainStore{.address = kResultAt,
                            .pitch_bytes = 64,
                            .bias = kScalesAt,
                            .rows = 16,
                            .cols = 64,
                            .output_dtype = DType::int8,
                            .on_chip = true};

TEST(Scales, TakeTheBanksTimeWithValuesOrWithout) {
  Load load = kPlainWidening;
  load.groups = {.rows = 4, .scales = kScalesAt, .zeros = kZerosAt, .has_zeros = true};
  Store store = kPlainStore;
  store.scale_cols = true;
  store.row_run = 2;
  const auto counters = [](const Action& action, bool timing_only = false) {
    ScalesBench bench("sram.banks=1 sram.bank_bytes_per_cycle=4", timing_only);
    return bench.run({{Barrier{}}, {action, {1, 1, 0}}}).at(1);
  };
  const auto expect_more = [&](const Action& scaled, const Action& plain, uint64_t bytes,
                               uint64_t reads) {
    EXPECT_EQ(counters(scaled).bank_bytes - counters(plain).bank_bytes, bytes);
    EXPECT_EQ(counters(scaled).bank_busy_cycles - counters(plain).bank_busy_cycles, reads);
    EXPECT_GE(counters(scaled).cycles - counters(plain).cycles, reads);
    EXPECT_EQ(counters(scaled, /*timing_only=*/true), counters(scaled));
  };
  // The converters have one lane. Each step of the load reads a scale and a zero point.
  expect_more(load, kPlainWidening, uint64_t{16} * 64 * (2 + 1), uint64_t{16} * 64 * 2);
  expect_more(store, kPlainStore, uint64_t{64 + 16} * 4, 64 + 16);
}

TEST(Scales, AreAHazardUntilTheyHaveArrived) {
  Store store = kPlainStore;
  store.sums = kResultAt + 4096;
  EXPECT_NO_THROW(ScalesBench().run({{store}}));
  store.row_run = 1;
  EXPECT_THAT([&] { ScalesBench().run({{store}}); },
              testing::Throws<DeviceFault>(testing::Field(&DeviceFault::fault, Fault::hazard)));
}

TEST(Clipping, ByTheDmaCountsInTheLayerOfTheWork) {
  ScalesBench bench;
  bench.put(kSourceAt, {100, 200, 3, 4}, DType::int32, 1);
  bench.put(kScalesAt, {std::bit_cast<uint32_t>(2.0F)}, DType::fp32, 1);
  const Store store{.address = bench.address_of(kResultAt),
                    .rows = 1,
                    .cols = 4,
                    .scale = 40,
                    .output_dtype = DType::int8,
                    .ahead = 2};
  // It passes the barrier, and ends long before the MATMUL lets that through.
  const Load load{.local = kResultAt,
                  .rows = 1,
                  .cols = 4,
                  .on_chip = true,
                  .groups = {.rows = 1, .scales = kScalesAt, .cols = 4, .dtype = DType::fp32}};
  const Matmul slow{.sums = kResultAt + 64, .m = 64, .n = 64, .k = 1000};
  const std::vector<Counters> layers = bench.run({{store, {1, 0, 0}},
                                                  {slow, {1, 0, 0}},
                                                  {Barrier{.within_layer = true}},
                                                  {Barrier{}},
                                                  {load},
                                                  {Barrier{}}});
  ASSERT_EQ(layers.size(), 3);
  EXPECT_EQ(layers[0].clipped_values, 0);
  EXPECT_EQ(layers[1].clipped_values, 1);
  EXPECT_EQ(layers[2].clipped_values, 3);
}

}  // namespace
}  // namespace systole
