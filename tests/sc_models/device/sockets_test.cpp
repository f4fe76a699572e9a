// The device in a platform that is not ours.

#include <gmock/gmock.h>

#include "sc_models/device/device.h"
#include "tb/cosim/random.h"
#include "tb/platform/host.h"
#include "tb/platform/simulation_context.h"
#include "tb/reference/reference.h"
#include "tests/support/devices.h"
#include "tests/support/kernels.h"
#include "tests/support/plain_memory.h"
#include "tests/support/protocol/watch.h"
#include "tests/support/tensors.h"

namespace systole {
namespace {

using test::Answer;
using test::PlainMemory;

class OtherPlatform : public testing::TestWithParam<std::tuple<Answer, const char*>> {
 protected:
  OtherPlatform() {
    host.registers.bind(device.registers);
    host.memory.bind(memory.backdoor);
    links.connect(device.memory, memory.socket);
    device.interrupt.bind(interrupt);
    host.interrupt.bind(interrupt);
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
  }

  SimulationContext context;
  sc_core::sc_signal<bool> interrupt{"interrupt"};
  Host host{"host"};
  test::ProtocolWatch watch;
  PlainMemory memory{"memory", std::get<Answer>(GetParam())};
  Device device{
      "device",
      test::device_with(test::array_of(4, 4) + "sram.kib=2 " + std::get<const char*>(GetParam())),
      {.probe = watch.probe()}};
  Links links{watch.probe()};
};

INSTANTIATE_TEST_SUITE_P(
    Chips, OtherPlatform,
    testing::Combine(testing::Values(Answer::later, Answer::completed, Answer::begin_response),
                     testing::Values("", "cores=3", "l2.kib=4", "cores=3 l2.kib=4")));

TEST_P(OtherPlatform, TheBurstExtensionCanBeIgnored) {
  const ConvAxis axis{.input = 9, .filter = 3, .pad_before = 1, .pad_after = 1};
  const ConvShape shape{.height = axis, .width = axis, .channels = 5, .filters = 70};
  Random random(1);
  const ReferenceProblem problem{.shape = shape,
                                 .a = random.bytes(input_matrix(shape).elements()),
                                 .b = random.bytes(weight_matrix(shape).elements())};
  Driver driver(host);
  const Buffer output = driver.allocate(output_matrix(shape).elements() * kSumBytes);
  driver.enqueue(Convolution{shape, DType::int8, test::upload(driver, problem.a),
                             test::upload(driver, problem.b), output});
  EXPECT_EQ(driver.wait().at(0).dram_write_bytes, output.bytes);
  EXPECT_EQ(test::download(driver, output), reference_output(problem));
  EXPECT_EQ(host.wait_for_interrupt(), Bus::Wake::never) << "an idle device raises no events";
  EXPECT_THAT(watch.violations(), testing::IsEmpty());
}

TEST_P(OtherPlatform, AKernelsScatteredAccessesAndAtomicsKeepTheirOrder) {
  // Each thread has two words, of which it uses one; all share the last.
  const ptx::Program program = test::kernel_with(R"(
      mad.lo.u32 %r1, %ctaid.x, 32, %tid.x;  mad.wide.u32 %rd1, %r1, 8, %out;
      st.global.u32 [%rd1], 5;  st.global.u32 [%rd1], 7;
      red.global.add.u32 [%rd1], %r1;  ld.global.u32 %r2, [%rd1];
      st.global.u32 [%rd1], 1;  red.global.add.u32 [%out+1020], %r2;)");
  Driver driver(host);
  const Buffer out = driver.allocate(1024);
  driver.launch(program, {{4}, {32}, {out}});
  std::vector<uint32_t> expected(256);
  for (size_t thread = 0; thread < 128; ++thread) expected[2 * thread] = 1;
  expected.back() = 128 * 7 + 127 * 128 / 2;
  EXPECT_EQ(test::words_in(driver, out), expected);
  EXPECT_EQ(host.wait_for_interrupt(), Bus::Wake::never);
  EXPECT_THAT(watch.violations(), testing::IsEmpty());
}

TEST_P(OtherPlatform, RegistersAnswerEveryAccess) {
  uint64_t value = 0;
  tlm::tlm_generic_payload payload;
  const auto status_of = [&](tlm::tlm_command command, uint64_t offset, uint32_t bytes = 8) {
    prepare(payload, command, offset, reinterpret_cast<uint8_t*>(&value), bytes);
    sc_core::sc_time delay;
    host.registers->b_transport(payload, delay);
    return payload.get_response_status();
  };
  for (const Register& row : kRegisters) {
    EXPECT_EQ(status_of(tlm::TLM_READ_COMMAND, row.offset) == tlm::TLM_OK_RESPONSE,
              row.access != Access::write)
        << row.name;
    EXPECT_EQ(status_of(tlm::TLM_WRITE_COMMAND, row.offset) == tlm::TLM_OK_RESPONSE,
              row.access != Access::read)
        << row.name;
  }
  EXPECT_EQ(status_of(tlm::TLM_WRITE_COMMAND, reg::kCounters), tlm::TLM_COMMAND_ERROR_RESPONSE);
  EXPECT_EQ(status_of(tlm::TLM_READ_COMMAND, 0x0F8), tlm::TLM_ADDRESS_ERROR_RESPONSE);
  EXPECT_EQ(status_of(tlm::TLM_READ_COMMAND, reg::kCounters + 4), tlm::TLM_ADDRESS_ERROR_RESPONSE);
  EXPECT_EQ(status_of(tlm::TLM_READ_COMMAND, reg::kId, 2), tlm::TLM_BURST_ERROR_RESPONSE);
  EXPECT_EQ(status_of(tlm::TLM_READ_COMMAND, reg::kId + 2, 4), tlm::TLM_ADDRESS_ERROR_RESPONSE);

  prepare(payload, tlm::TLM_READ_COMMAND, reg::kId, reinterpret_cast<uint8_t*>(&value), 8);
  EXPECT_EQ(host.registers->transport_dbg(payload), 8);
  EXPECT_STREQ(reinterpret_cast<const char*>(&value), "SYSTOLE");
  prepare(payload, tlm::TLM_READ_COMMAND, reg::kId + 4, reinterpret_cast<uint8_t*>(&value), 4);
  EXPECT_EQ(host.registers->transport_dbg(payload), 4);
  EXPECT_STREQ(reinterpret_cast<const char*>(&value), "OLE");
}

}  // namespace
}  // namespace systole
