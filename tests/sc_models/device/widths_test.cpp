// Sockets of other widths, and registers in halves.

#include <gmock/gmock.h>

#include "sc_models/device/device.h"
#include "sc_models/device/register_block.h"
#include "sc_models/memory/dram.h"
#include "tb/platform/simulation_context.h"
#include "tb/platform/thread_host.h"
#include "tests/support/bare_initiator.h"
#include "tests/support/devices.h"
#include "tests/support/tensors.h"
#include "tests/support/unordered_memory.h"

namespace systole {
namespace {

uint32_t access_half(auto& socket, tlm::tlm_command command, uint64_t offset, uint64_t value = 0) {
  auto half = static_cast<uint32_t>(value);
  tlm::tlm_generic_payload payload;
  prepare(payload, command, offset, reinterpret_cast<uint8_t*>(&half), sizeof half);
  sc_core::sc_time delay;
  socket->b_transport(payload, delay);
  EXPECT_TRUE(payload.is_response_ok()) << offset;
  return half;
}

/// A processor with 32-bit loads and stores, between which the device goes on.
template <bool WritesHighFirst>
class NarrowHost : public BasicThreadHost<128, 32> {
 public:
  explicit NarrowHost(const sc_core::sc_module_name& name) : BasicThreadHost(name) {}

  uint64_t read_register(uint64_t offset) override {
    const uint64_t low = access(tlm::TLM_READ_COMMAND, offset, 0);
    return low | access(tlm::TLM_READ_COMMAND, offset + 4, 0) << 32;
  }
  void write_register(uint64_t offset, uint64_t value) override {
    for (const bool high : {WritesHighFirst, !WritesHighFirst}) {
      access(tlm::TLM_WRITE_COMMAND, offset + (high ? 4 : 0), high ? value >> 32 : value);
    }
  }

 private:
  uint64_t access(tlm::tlm_command command, uint64_t offset, uint64_t value) {
    wait(20, sc_core::SC_NS);
    return access_half(registers, command, offset, value);
  }
};

/// Adds a product to its own result several times, so that several samples wait.
template <typename Host, unsigned MemoryBits, unsigned RegisterBits>
struct WideBoard : sc_core::sc_module {
  using SC_CURRENT_USER_MODULE = WideBoard;

  explicit WideBoard(const sc_core::sc_module_name& name) : sc_module(name) {
    host.registers.bind(device.registers);
    host.memory.bind(memory.host_socket);
    device.memory.bind(memory.socket);
    device.interrupt.bind(interrupt);
    host.interrupt.bind(interrupt);
    SC_THREAD(run);
  }

  void run() {
    Driver driver(host, {.memory = Buffer{0, 1 << 20}});
    const Buffer ones = test::upload(driver, std::vector<uint8_t>(16 * 16, 1));
    const Buffer d = test::upload(driver, std::vector<int32_t>(16 * 16));
    for (int i = 0; i < 9; ++i) {
      driver.enqueue(Gemm{.shape = {16, 16, 16}, .a = ones, .b = ones, .d = d, .c = d});
    }
    for (const Counters& sample : driver.wait()) macs.push_back(sample.macs);
    sums = test::download<int32_t>(driver, d);
  }

  sc_core::sc_signal<bool> interrupt{"interrupt"};
  Host host{"host"};
  test::UnorderedMemory<MemoryBits> memory{"memory", 1};
  BasicDevice<MemoryBits, RegisterBits> device{"device", test::device_with("cores=2")};
  std::vector<uint64_t> macs;
  std::vector<int32_t> sums;
};

template <typename Host, unsigned MemoryBits, unsigned RegisterBits = MemoryBits>
void expect_products() {
  const SimulationContext context;
  const WideBoard<Host, MemoryBits, RegisterBits> board("board");
  SimulationContext::run(sc_core::sc_time(1, sc_core::SC_SEC));
  EXPECT_EQ(board.macs, std::vector<uint64_t>(9, 16 * 16 * 16));
  EXPECT_EQ(board.sums, std::vector<int32_t>(16 * 16, 9 * 16));
}

TEST(Widths, TheDeviceBindsToSocketsOfAnyWidth) {
  expect_products<ThreadHost, 32>();
  expect_products<BasicThreadHost<64>, 64>();
}

TEST(Widths, OurMemoryBindsToAWiderDevice) {
  const SimulationContext context;
  BasicDevice<128> device("device", default_device());
  Dram dram("dram", default_device());
  bind_sockets(device.memory, dram.socket);
  EXPECT_EQ(device.memory.get_interface(), &dram.socket.get_base_interface());
}

TEST(Widths, A32BitProcessorRunsTheDriver) {
  expect_products<NarrowHost<false>, 128, 32>();
  expect_products<NarrowHost<true>, 128, 32>();
}

class Halves : public testing::Test {
 protected:
  Halves() {
    caller.socket.bind(block.socket);
    block.interrupt.bind(interrupt);
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
  }
  uint32_t read(uint64_t offset) {
    return access_half(caller.socket, tlm::TLM_READ_COMMAND, offset);
  }
  void write(uint64_t offset, uint32_t half) {
    access_half(caller.socket, tlm::TLM_WRITE_COMMAND, offset, half);
  }

  SimulationContext context;
  sc_core::sc_signal<bool> interrupt{"interrupt"};
  test::BareInitiator caller{"caller"};
  Scheduler scheduler{"scheduler", 1000};
  CounterBlock counters{default_device(), {}};
  RegisterBlock block{"block", capabilities_of(default_device()), scheduler, counters};
};

TEST_F(Halves, ACounterThatCarriesBetweenTwoReadsIsNotTorn) {
  const uint64_t macs = reg::kCounters + offsetof(Counters, macs);
  counters.of_core(0).macs = 0x4'FFFFFFFF;
  EXPECT_EQ(read(macs), 0xFFFFFFFF);
  ++counters.of_core(0).macs;
  EXPECT_EQ(read(macs + 4), 4);
  EXPECT_EQ(read(macs + 4), 5) << "a high half on its own is the present one";
  read(reg::kId);
  EXPECT_EQ(read(macs + 4), 5);
}

TEST_F(Halves, ARingMayLieAbove4GiB) {
  write(reg::kRingBase + 4, 7);
  write(reg::kRingBase, 0x100);
  EXPECT_EQ(block.ring(0).base, 0x7'00000100);
  write(reg::kRingBase + 4, 2);
  EXPECT_EQ(block.ring(0).base, 0x2'00000100);
}

TEST_F(Halves, TheDoorbellCarriesByItself) {
  write(reg::kDoorbell, 0xFFFFFFFE);
  write(reg::kDoorbell + 4, 1);
  EXPECT_EQ(block.ring(0).doorbell, 0xFFFFFFFE);
  write(reg::kDoorbell, 3);
  EXPECT_EQ(block.ring(0).doorbell, 0x1'00000003);
}

TEST_F(Halves, OnlyALowHalfPopsOrClears) {
  block.push_sample({});
  block.push_sample({});
  for (const uint64_t offset : {reg::kSamplePop, reg::kIrqStatus, reg::kReset})
    write(offset + 4, ~0U);
  EXPECT_EQ(read(reg::kSamples), 2);
  write(reg::kIrqStatus, irq::kDone);
  EXPECT_EQ(read(reg::kIrqStatus), irq::kSample);
  write(reg::kSamplePop, 1);
  write(reg::kIrqStatus, irq::kSample);
  EXPECT_EQ(read(reg::kSamples), 1);
  EXPECT_EQ(read(reg::kIrqStatus), 0);
}

}  // namespace
}  // namespace systole
