#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "sc_models/spec/core_timing.h"
#include "tb/platform/platform.h"
#include "tests/support/devices.h"
#include "tests/support/tensors.h"

namespace systole {
namespace {

using Image = std::vector<uint8_t>;
using Indices = std::vector<int32_t>;

constexpr uint32_t kImageBytes = 1 << 16;
// In the SRAM, after a copy of the image.
constexpr uint32_t kBlockAt = kImageBytes;
constexpr uint32_t kIndicesAt = 2 * kImageBytes;

/// The same random image is in the memory and in the SRAM.
class PatternBench {
 public:
  explicit PatternBench(const std::string& settings, bool timing_only = false)
      : platform_(test::device_with(settings), {.timing_only = timing_only}) {
    std::mt19937 random(1);
    for (uint8_t& byte : image) byte = static_cast<uint8_t>(random());
    memory = test::upload(platform_.driver(), image);
  }

  /// The indices arrive by a LOAD, which a later LOAD does not wait for.
  Counters run(const Indices& indices, const std::vector<Action>& actions) {
    Driver& driver = platform_.driver();
    driver.copy_to_device(memory, image);
    driver.copy_to_device(indices_, test::same_bytes<uint8_t>(indices));
    const size_t cores = driver.capabilities().cores;
    Ring ring(platform_.bus(), ring_memory_, cores);
    for (size_t core = 0; core < cores; ++core) {
      ring.push({Load{.address = memory.address, .rows = 1, .cols = kImageBytes}}, core);
      ring.push({Load{.address = indices_.address, .local = kIndicesAt, .rows = 1, .cols = 1024}},
                core);
      for (const Action& action : actions)
        ring.push({action, {queue_of(action) == kLoadQueue ? 0U : 2U, 0, 0}}, core);
      ring.push({Barrier{.last = true}}, core);
    }
    return ring.wait().at(0);
  }

  Image in_memory() { return test::download(platform_.driver(), memory); }
  Image in_sram(uint32_t address, size_t count) const {
    Image bytes(count);
    platform_.peek_sram(0, address, bytes);
    return bytes;
  }

  Image image = Image(kImageBytes);
  Buffer memory;

 private:
  Platform platform_;
  Buffer indices_ = platform_.driver().allocate(1024);
  Buffer ring_memory_ = platform_.driver().allocate(64 * kDescriptorBytes);
};

/// Up to 40 rows of up to 320 bytes, which may overlap, in the second half of the image.
struct DrawnRows {
  explicit DrawnRows(std::mt19937& random) {
    const auto below = [&](uint32_t end) { return static_cast<uint32_t>(random() % end); };
    rows = 1 + below(40);
    cols = 1 + below(80);
    pitch_bytes = below(400);
    on_chip = below(3) == 0;
    pattern.first_row = below(20);
    for (size_t level = 0; level < RowPattern::kLevels; ++level) {
      pattern.counts[level] = below(2) * below(5);
      pattern.pitches_bytes[level] = below(600);
    }
    if (on_chip || below(2) == 0) return;
    pattern.table_rows = 1 + below(50);
    pattern.indices = kIndicesAt;
    for (int32_t& index : indices)
      index = static_cast<int32_t>(below(2 * pattern.table_rows) - pattern.table_rows);
  }

  uint64_t offset_of(uint32_t row) const {
    uint64_t offset = kImageBytes / 2;
    int64_t number = pattern.first_row + row;
    for (size_t level = 0; level < RowPattern::kLevels; ++level) {
      if (pattern.counts[level] == 0) continue;
      offset += number % pattern.counts[level] * pattern.pitches_bytes[level];
      number /= pattern.counts[level];
    }
    if (pattern.table_rows != 0)
      number = (indices.at(number) + int64_t{pattern.table_rows}) % pattern.table_rows;
    return offset + number * pitch_bytes;
  }
  uint64_t address_in(const PatternBench& bench) const {
    return (on_chip ? 0 : bench.memory.address) + kImageBytes / 2;
  }

  uint32_t rows, cols, pitch_bytes;
  bool on_chip;
  RowPattern pattern;
  Indices indices = Indices(64);
};

bool bit_of(const Image& bytes, uint64_t bit) { return (bytes.at(bit / 8) >> bit % 8 & 1) != 0; }

/// Bit by bit. Widening is from INT4 to INT8, and repeats the sign.
Image plain_load(const Load& load, const DrawnRows& drawn, const Image& image) {
  const uint32_t bits = load.local_element_bits();
  const uint64_t pitch_bytes = row_bytes(bits, load.transpose ? load.rows : load.cols);
  Image block(pitch_bytes * (load.transpose ? load.cols : load.rows));
  for (uint32_t element = 0; element < load.rows * load.cols; ++element) {
    const uint32_t row = element / load.cols;
    const uint32_t col = element % load.cols;
    const uint64_t from = 8 * drawn.offset_of(row) + (load.first_col + col) * load.element_bits;
    const uint64_t to =
        load.transpose ? 8 * col * pitch_bytes + row * bits : 8 * row * pitch_bytes + col * bits;
    for (uint32_t bit = 0; bit < bits; ++bit) {
      if (bit_of(image, from + std::min(bit, load.element_bits - 1U)))
        block[(to + bit) / 8] |= static_cast<uint8_t>(1 << (to + bit) % 8);
    }
  }
  return block;
}

class RowPatterns : public testing::TestWithParam<const char*> {};

INSTANTIATE_TEST_SUITE_P(Chips, RowPatterns,
                         testing::Values("", "dma.burst_bytes=128 l2.kib=16",
                                         "cores=2 l2.kib=256 memory.kind=simple"));

TEST_P(RowPatterns, LoadsBringTheRowsThatTheyName) {
  PatternBench bench(GetParam());
  std::mt19937 random(2);
  for (int trial = 0; trial < 80; ++trial) {
    const DrawnRows drawn(random);
    Load load{drawn.address_in(bench),
              drawn.pitch_bytes,
              kBlockAt,
              drawn.rows,
              drawn.cols,
              static_cast<uint8_t>(4 << trial % 4),
              random() % 2 == 0,
              static_cast<uint32_t>(random() % 4),
              drawn.on_chip};
    load.pattern = drawn.pattern;
    if (trial % 8 == 0) load.widen_from = DType::int4;
    bench.run(drawn.indices, {load});
    const Image expected = plain_load(load, drawn, bench.image);
    ASSERT_EQ(bench.in_sram(kBlockAt, expected.size()), expected) << "trial " << trial;
  }
}

TEST_P(RowPatterns, StoresChangeTheRowsThatTheyNameInOrderAndNothingElse) {
  PatternBench bench(GetParam());
  std::mt19937 random(3);
  for (int trial = 0; trial < 60; ++trial) {
    const DrawnRows drawn(random);
    const Store store{.address = drawn.address_in(bench),
                      .pitch_bytes = drawn.pitch_bytes,
                      .rows = drawn.rows,
                      .cols = drawn.cols,
                      .scale = 0x1p-24F,
                      .output_dtype = DType::int8,
                      .on_chip = drawn.on_chip,
                      .raw = trial % 2 == 0,
                      .ceiling = 50,
                      .pattern = drawn.pattern};
    const std::vector<int32_t> sums = test::same_bytes<int32_t>(bench.image);
    Image expected = bench.image;
    for (uint32_t i = 0; i < store.rows * store.cols; ++i) {
      const auto finished = static_cast<int>(
          std::min(std::nearbyint(static_cast<float>(sums[i]) * store.scale), 50.F));
      expected.at(drawn.offset_of(i / store.cols) + i % store.cols) =
          store.raw ? bench.image[i] : static_cast<uint8_t>(finished);
    }
    bench.run(drawn.indices, {store});
    ASSERT_TRUE((store.on_chip ? bench.in_sram(0, kImageBytes) : bench.in_memory()) == expected)
        << "trial " << trial;
  }
}

/// 48 rows of 128 bytes, of a table of 512.
template <typename Transfer>
Transfer look_up(Transfer transfer, uint64_t address) {
  transfer.address = address;
  transfer.pitch_bytes = transfer.cols = 128;
  transfer.rows = 48;
  transfer.pattern = {.table_rows = 512, .indices = kIndicesAt};
  return transfer;
}

TEST_P(RowPatterns, NoCounterDependsOnAnIndex) {
  const auto counters = [](bool timing_only, int32_t step) {
    PatternBench bench(GetParam(), timing_only);
    Indices indices(48);
    for (int32_t index = 0; int32_t & place : indices) place = (index += step) % 512;
    const Load load = look_up(Load{.local = kBlockAt}, bench.memory.address);
    const Load all{
        .address = bench.memory.address, .local = 3 * kImageBytes, .rows = 1, .cols = kImageBytes};
    const Store store = look_up(Store{.raw = true}, bench.memory.address);
    return bench.run(indices, {load, store, all, store, all, load});
  };
  const Counters timed = counters(true, 0);
  for (const int32_t step : {0, 1, 10, -77}) EXPECT_EQ(counters(false, step), timed) << step;
}

TEST(LookUps, AreTimedOnRowsThatNoOtherCommandOrCoreHasHit) {
  PatternBench bench("cores=2 l2.kib=1024");
  const Counters before = bench.run({0}, {});
  const Load load = look_up(Load{.local = kBlockAt}, 1 << 20);
  const Counters after = bench.run(Indices(48), {load, load, load, load, load});
  EXPECT_EQ(after.l2_misses - before.l2_misses, 2 * 5 * 48 * 2);
}

TEST(LookUps, AStoreTakesTheTimeOfOneThatIsPlain) {
  const auto counters = [](bool looks_up, const std::string& l2) {
    PatternBench bench("interconnect.bytes_per_cycle=16 " + l2);
    Store store = look_up(Store{.raw = true}, 1 << 20);
    store.rows = 1;
    store.cols = 50'000;
    store.pattern.table_rows = looks_up ? 1 : 0;
    return bench.run({0}, {store});
  };
  // But that each of its pieces reads an index, which the memory's pace hides.
  const Counters looked_up = counters(true, "");
  const Counters direct = counters(false, "");
  EXPECT_EQ(looked_up.cycles, direct.cycles);
  EXPECT_EQ(looked_up.dram_requests, direct.dram_requests);
  EXPECT_EQ(looked_up.bank_busy_cycles - direct.bank_busy_cycles, ceil_div(50'000, 4096));
  // It goes through an L2, whose latency a write-back hides.
  const Counters through = counters(true, "l2.kib=64");
  const Counters plain = counters(false, "l2.kib=64");
  EXPECT_EQ(through.dram_write_bytes, plain.dram_write_bytes);
  EXPECT_LT(through.cycles - plain.cycles, 25 + kIndexCycles);
}

TEST(LookUps, AnIndexOutsideTheTableIsAFault) {
  PatternBench bench("");
  const auto fault_of = [&](const Action& action, int32_t index) {
    Indices indices(49, 600);
    std::fill_n(indices.begin(), 48, index);
    try {
      bench.run(indices, {action});
    } catch (const DeviceFault& fault) {
      EXPECT_EQ(bench.in_memory(), bench.image);
      return fault.fault;
    }
    return Fault::none;
  };
  for (const Action& action : {Action(look_up(Load{.local = kBlockAt}, bench.memory.address)),
                               Action(look_up(Store{.raw = true}, bench.memory.address))}) {
    for (const int32_t index : {511, -512}) EXPECT_EQ(fault_of(action, index), Fault::none);
    for (const int32_t index : {512, -513, INT32_MIN})
      EXPECT_EQ(fault_of(action, index), Fault::index);
  }
  EXPECT_EQ(fault_of(look_up(Load{.local = kBlockAt}, uint64_t{1} << 50), 0), Fault::memory);
}

}  // namespace
}  // namespace systole
