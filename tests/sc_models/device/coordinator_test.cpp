#include <gmock/gmock.h>

#include "tb/platform/platform.h"
#include "tests/support/devices.h"

namespace systole {
namespace {

using testing::AllOf;
using testing::Gt;
using testing::HasSubstr;
using testing::Lt;
using Programs = std::array<std::vector<Command>, 3>;

constexpr Command kLast{Barrier{.last = true}};
constexpr Command kLongLoad{Load{.rows = 100, .cols = 1024}};

class ThreeCores : public testing::Test {
 protected:
  std::vector<Counters> submit(const Programs& programs) {
    for (size_t core = 0; core < programs.size(); ++core) {
      for (const Command& command : programs[core]) ring.push(command, core);
    }
    return ring.wait();
  }

  /// Also shows that the device works again afterwards.
  std::string fault_of(const Programs& programs) {
    std::string message = "no fault";
    try {
      submit(programs);
    } catch (const DeviceFault& fault) {
      message = fault.what();
    }
    EXPECT_EQ(submit({{{kLast}, {kLongLoad, kLast}, {kLast}}}).at(0).load_bytes, 102400);
    return message;
  }

  Platform platform{test::device_with("cores=3 l2.kib=16")};
  Bus& bus = platform.bus();
  Ring ring{bus, platform.driver().allocate(3 * 16 * kDescriptorBytes), 3};
};

TEST_F(ThreeCores, PassABarrierTogether) {
  const Command slow{Matmul{.a = 0, .b = 9000, .sums = 18000, .m = 1, .n = 1, .k = 9000}};
  const Command store{Store{.address = 1 << 24, .rows = 1, .cols = 1}};
  const std::vector<Counters> layers = submit(
      {{{{Barrier{}}, store, kLast}, {slow, {Barrier{}}, kLast}, {{Barrier{}}, slow, kLast}}});
  ASSERT_EQ(layers.size(), 2);
  EXPECT_EQ(layers[0].dram_write_bytes, 0);
  for (const Counters& layer : layers) {
    EXPECT_EQ(layer.macs, 9000);
    EXPECT_THAT(layer.cycles, AllOf(Gt(9000), Lt(9300)));
    EXPECT_THAT(layer.stall_barrier, AllOf(Gt(5900), Lt(6100)));
  }
}

TEST_F(ThreeCores, AllStopAtOnesFaultWhichNamesIt) {
  const Command beyond{Load{.address = 1 << 30, .rows = 1, .cols = 8}};
  EXPECT_THAT(fault_of({{{kLongLoad, kLast}, {kLast}, {kLongLoad, beyond, kLast}}}),
              HasSubstr("core 2 stopped at command 1 (LOAD): the memory refused"));
  EXPECT_THAT(fault_of({{{kLongLoad, kLast}, {{Load{}}, kLast}, {kLast}}}),
              HasSubstr("core 1 stopped at command 0: a field"));
}

TEST_F(ThreeCores, MustAgreeOnTheirBarriers) {
  EXPECT_THAT(fault_of({{{kLast}, {kLast}, {kLongLoad, {Barrier{}}, kLast}}}),
              HasSubstr("core 2 stopped at command 1 (BARRIER): deadlock"));
  EXPECT_THAT(fault_of({{{kLast}, {}, {kLast}}}), HasSubstr("went quiet"));
}

TEST_F(ThreeCores, HaveRingRegistersOfTheirOwn) {
  submit({{{kLast}, {kLongLoad, kLast}, {kLast}}});
  EXPECT_EQ(bus.read_register(0x1010), 1);
  EXPECT_EQ(bus.read_register(0x1110), 2);
  EXPECT_THROW(bus.read_register(0x1310), std::runtime_error);
  EXPECT_THROW(bus.read_register(0x1120), std::runtime_error);
}

}  // namespace
}  // namespace systole
