#include <gmock/gmock.h>

#include "sc_models/device/device.h"
#include "tb/platform/simulation_context.h"
#include "tb/platform/thread_host.h"
#include "tests/support/devices.h"
#include "tests/support/errors.h"
#include "tests/support/kernels.h"
#include "tests/support/plain_memory.h"
#include "tests/support/protocol/watch.h"

namespace systole {
namespace {

using sc_core::SC_NS;
using sc_core::sc_time;

/// Software that starts afresh whenever the device is reset under it, and a pulse on that pin.
struct Board : sc_core::sc_module {
  using SC_CURRENT_USER_MODULE = Board;

  Board(const sc_core::sc_module_name& name, const sc_time& pulse_time, const LinkProbe* probe)
      : sc_module(name), pulse_at(pulse_time), links(probe) {
    host.registers.bind(device.registers);
    host.memory.bind(memory.backdoor);
    links.connect(device.memory, memory.socket);
    device.interrupt.bind(interrupt);
    host.interrupt.bind(interrupt);
    device.reset.bind(reset);
    SC_THREAD(run);
    SC_THREAD(pulse);
  }

  void work() {
    Driver driver(host, {.memory = Buffer{1000, 1 << 20}});
    const Buffer ones = driver.allocate(64 * 64);
    const Buffer d = driver.allocate(64 * 64 * 4);
    driver.copy_to_device(ones, std::vector<uint8_t>(ones.bytes, 1));
    driver.enqueue(Gemm{.shape = {64, 64, 64}, .a = ones, .b = ones, .d = d});
    driver.launch(
        test::kernel_with("mad.wide.u32 %rd1, %ctaid.x, 128, %mine; red.global.add.u32 [%rd1], 1;"),
        {{128}, {32}, {d}});
    words = test::words_in(driver, d);
  }

  void run() {
    try {
      work();
    } catch (const DeviceFault&) {
      was_disturbed = true;
      work();
    }
  }

  void pulse() {
    wait(pulse_at);
    reset = true;
    wait(3, SC_NS);
    host.write_register(reg::kIrqEnable, irq::kAll);
    EXPECT_EQ(host.read_register(reg::kIrqEnable), 0);
    EXPECT_FALSE(interrupt.read());
    reset = false;
  }

  sc_time pulse_at;
  sc_core::sc_signal<bool> interrupt{"interrupt"}, reset{"reset"};
  ThreadHost host{"host"};
  test::PlainMemory memory{"memory", test::Answer::later};
  Device device{"device", test::device_with("cores=2 l2.kib=16 sram.kib=8")};
  Links links;
  bool was_disturbed = false;
  std::vector<uint32_t> words;
};

TEST(ResetPin, AtAnyMomentTheDeviceStopsInGoodOrderAndWorksAgain) {
  int disturbed = 0;
  for (double ns = 100.5; ns < 20000; ns *= 1.2) {
    const SimulationContext context;
    const test::ProtocolWatch watch;
    const Board board("board", sc_time(ns, SC_NS), watch.probe());
    SimulationContext::run(sc_time(1, sc_core::SC_SEC));
    EXPECT_EQ(board.words, std::vector<uint32_t>(64 * 64, 65)) << ns;
    EXPECT_THAT(watch.violations(), testing::IsEmpty()) << ns;
    disturbed += board.was_disturbed ? 1 : 0;
  }
  EXPECT_GT(disturbed, 10);
}

TEST(EmbeddedDevice, RefusesSettingsThatWereNeverFilledIn) {
  const SimulationContext context;
  EXPECT_THAT([] { Device("device", DeviceConfig{}); }, test::refuses("clock_mhz"));
}

}  // namespace
}  // namespace systole
