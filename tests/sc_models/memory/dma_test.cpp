#include <gmock/gmock.h>

#include <numeric>

#include "tb/platform/platform.h"
#include "tests/support/devices.h"
#include "tests/support/tensors.h"

namespace systole {
namespace {

using testing::ElementsAre;

/// Loads from memory that holds 1, 2, 3, ... into an SRAM that was dirty, and reads the block back.
template <typename LoadOrGather>
std::pair<std::vector<int32_t>, Counters> loaded(LoadOrGather load) {
  Platform platform(default_device());
  Driver& driver = platform.driver();
  std::vector<int32_t> numbers(256);
  std::iota(numbers.begin(), numbers.end(), 1);
  load.address = test::upload(driver, numbers).address;
  load.element_bits = 32;
  const uint32_t elements = load.rows * load.cols;
  const Buffer out = driver.allocate(elements * 4);

  Ring ring(platform.bus(), driver.allocate(8 * kDescriptorBytes));
  ring.push({Load{.address = load.address, .rows = 1, .cols = 1024}});
  ring.push({Barrier{}});
  ring.push({load, {0, 1, 0}});
  ring.push({Store{.address = out.address, .rows = 1, .cols = elements}, {2, 0, 0}});
  ring.push({Barrier{.last = true}});
  const Counters counters = ring.wait().at(1);
  return {test::download<int32_t>(driver, out), counters};
}

TEST(Dma, LoadsWithStrides) {
  const auto [block, counters] = loaded(Load{.pitch_bytes = 40, .rows = 2, .cols = 2});
  EXPECT_THAT(block, ElementsAre(1, 2, 11, 12));
  EXPECT_EQ(counters.dram_read_bytes, 16);
}

TEST(Dma, Transposes) {
  EXPECT_THAT(loaded(Load{.pitch_bytes = 40, .rows = 2, .cols = 3, .transpose = true}).first,
              ElementsAre(1, 11, 2, 12, 3, 13));
}

TEST(Dma, GathersWindowsAndReadsNoPadding) {
  // A 2 × 3 image of one channel, a 2 × 2 filter, and a row of padding above.
  const auto [block, counters] =
      loaded(Gather{.pixel_bytes = 4,
                    .rows = 4,
                    .cols = 4,
                    .height = {.input = 2, .output = 2, .filter = 2, .pad = 1},
                    .width = {.input = 3, .output = 2, .filter = 2}});
  EXPECT_THAT(block, ElementsAre(0, 0, 1, 2, 0, 0, 2, 3, 1, 2, 4, 5, 2, 3, 5, 6));
  EXPECT_EQ(counters.dram_read_bytes, 12 * 4);
}

}  // namespace
}  // namespace systole
