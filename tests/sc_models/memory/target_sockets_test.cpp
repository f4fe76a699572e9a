#include <gtest/gtest.h>

#include <array>
#include <ostream>
#include <tuple>

#include "sc_models/tlm/burst_extension.h"
#include "tests/sc_models/memory/target_bench.h"

namespace systole::test {
namespace {

using sc_core::sc_time;
using sc_core::sc_time_stamp;
using tlm::TLM_OK_RESPONSE;
using tlm::TLM_READ_COMMAND;
using tlm::TLM_WRITE_COMMAND;

constexpr uint64_t kPageBytes = SparseStore::kPageBytes;

struct Socket {
  const char* name;
  Caller TargetBench::*caller;
  Caller TargetBench::*sibling;  // On the same memory.
  uint64_t capacity_bytes;
  double read_ns;  // For 64 bytes from idle; 0 where it is untimed.
  bool grants_dmi = false;

  friend std::ostream& operator<<(std::ostream& out, const Socket& socket) {
    return out << socket.name;
  }
};

constexpr std::array<Socket, 2> kTimed = {{
    {"dram", &TargetBench::device, &TargetBench::host, TargetBench::kDramBytes, 31},
    {"dma", &TargetBench::dma, &TargetBench::engine, TargetBench::kSramBytes, 0},
}};
constexpr std::array<Socket, 2> kUntimed = {{
    {"host", &TargetBench::host, &TargetBench::device, TargetBench::kDramBytes, 0, true},
    {"engine", &TargetBench::engine, &TargetBench::dma, TargetBench::kSramBytes, 0, true},
}};
const auto every_socket = testing::Values(kTimed[0], kTimed[1], kUntimed[0], kUntimed[1]);

struct SocketTest : testing::Test, TargetBench {
  explicit SocketTest(const Socket& socket)
      : caller(this->*socket.caller), sibling(this->*socket.sibling), end(socket.capacity_bytes) {}

  bool counted_nothing() { return dram.counters() == DramCounters{} && counters == Counters{}; }

  Caller& caller;
  Caller& sibling;
  uint64_t end;
};

struct EveryTransport : SocketTest, testing::WithParamInterface<std::tuple<Socket, Transport>> {
  EveryTransport() : SocketTest(socket()) {}

  static const Socket& socket() { return std::get<Socket>(GetParam()); }
  tlm::tlm_response_status send(Access& access, const sc_time& delay = sc_core::SC_ZERO_TIME) {
    return caller.send(access, std::get<Transport>(GetParam()), delay);
  }
};
INSTANTIATE_TEST_SUITE_P(Targets, EveryTransport,
                         testing::Combine(every_socket, testing::Values(Transport::blocking,
                                                                        Transport::non_blocking)));

TEST_P(EveryTransport, WritesAndReadsTheLastBytes) {
  Access write(TLM_WRITE_COMMAND, end - 2, {1, 2});
  Access read(TLM_READ_COMMAND, end - 3, {9, 9, 9});
  run([&] {
    EXPECT_EQ(send(write), TLM_OK_RESPONSE);
    EXPECT_EQ(send(read), TLM_OK_RESPONSE);
  });
  EXPECT_EQ(read.data, (Bytes{0, 1, 2}));
  EXPECT_EQ(sibling.peek(end - 3, 3), read.data);
}

TEST_P(EveryTransport, AddsItsTimeToTheCallersHeadStartAndCountsOnlyIfTimed) {
  Access read(TLM_READ_COMMAND, 0, Bytes(64));
  run([&] {
    send(read, {100, sc_core::SC_NS});
    EXPECT_EQ(sc_time_stamp(), sc_time(100 + socket().read_ns, sc_core::SC_NS));
  });
  EXPECT_EQ(counted_nothing(), socket().read_ns == 0);
}

TEST_P(EveryTransport, RepeatsByteEnables) {
  Bytes enables = {TLM_BYTE_ENABLED, TLM_BYTE_DISABLED, TLM_BYTE_ENABLED};
  Access write(TLM_WRITE_COMMAND, 0, {1, 2, 3, 4, 5});
  Access read(TLM_READ_COMMAND, 1, {9, 9, 9, 9, 9});
  run([&] {
    caller.poke(0, Bytes(6, 7));
    for (Access* access : {&write, &read}) {
      access->set_byte_enable_ptr(enables.data());
      access->set_byte_enable_length(3);
      EXPECT_EQ(send(*access), TLM_OK_RESPONSE);
    }
  });
  EXPECT_EQ(caller.peek(0, 6), (Bytes{1, 7, 3, 4, 7, 7}));
  EXPECT_EQ(read.data, (Bytes{7, 9, 4, 7, 9}));
}

TEST_P(EveryTransport, ServesEverySpanOfABurst) {
  Access write(TLM_WRITE_COMMAND, 4, {1, 2, 3});
  auto* burst = new BurstExtension;  // The payload deletes it.
  burst->spans = {{0, 0, 1}, {-3, 1, 2}};
  write.set_extension(burst);
  write.set_data_length(1);
  run([&] { EXPECT_EQ(send(write), TLM_OK_RESPONSE); });
  EXPECT_TRUE(burst->served);
  EXPECT_EQ(caller.peek(0, 5), (Bytes{0, 2, 3, 0, 1}));
}

TEST_P(EveryTransport, ErrorsAndIgnoreMoveNothingAndTakeNoTime) {
  Access streaming(TLM_WRITE_COMMAND, end - 2, {1, 2});
  streaming.set_streaming_width(1);
  Access astride(TLM_WRITE_COMMAND, end - 2, {1, 2, 3});
  Access wrapping(TLM_WRITE_COMMAND, UINT64_MAX, {1, 2});
  Access ignore(tlm::TLM_IGNORE_COMMAND, end - 2, {1, 2});
  run([&] {
    EXPECT_EQ(send(streaming), tlm::TLM_BURST_ERROR_RESPONSE);
    EXPECT_EQ(send(astride), tlm::TLM_ADDRESS_ERROR_RESPONSE);
    EXPECT_EQ(send(wrapping), tlm::TLM_ADDRESS_ERROR_RESPONSE);
    EXPECT_EQ(send(ignore), TLM_OK_RESPONSE);
    EXPECT_EQ(sc_time_stamp(), sc_core::SC_ZERO_TIME);
  });
  EXPECT_EQ(caller.peek(end - 2, 2), (Bytes{0, 0}));
  EXPECT_TRUE(counted_nothing());
}

TEST_P(EveryTransport, HintsAtDmiExactlyWhereItIsGranted) {
  run([&] {
    for (const uint64_t address : {uint64_t{0}, end - 1, end}) {
      Access read(TLM_READ_COMMAND, address, {0});
      send(read);
      tlm::tlm_dmi dmi;
      EXPECT_EQ(read.is_dmi_allowed(), socket().grants_dmi && address < end) << address;
      EXPECT_EQ(caller.ask_dmi(address, dmi), read.is_dmi_allowed()) << address;
    }
  });
}

struct OneSocket : SocketTest, testing::WithParamInterface<Socket> {
  OneSocket() : SocketTest(GetParam()) {}
};
struct EverySocket : OneSocket {};
struct TimedSocket : OneSocket {};
struct UntimedSocket : OneSocket {};
INSTANTIATE_TEST_SUITE_P(Targets, EverySocket, every_socket);
INSTANTIATE_TEST_SUITE_P(Targets, TimedSocket, testing::ValuesIn(kTimed));
INSTANTIATE_TEST_SUITE_P(Targets, UntimedSocket, testing::ValuesIn(kUntimed));

TEST_P(EverySocket, DebugTransportStopsAtTheEndAndCountsNothing) {
  run([&] {
    EXPECT_EQ(caller.poke(end - 2, {1, 2, 3}), 2);
    EXPECT_EQ(caller.peek(end - 3, 8), (Bytes{0, 1, 2}));
    EXPECT_EQ(caller.peek(end, 8), Bytes{});
  });
  EXPECT_TRUE(counted_nothing());
}

/// The inclusive range of an answer, which must be about both reads and writes.
std::array<uint64_t, 2> range_of(const tlm::tlm_dmi& dmi) {
  EXPECT_TRUE(dmi.is_read_write_allowed());
  return {dmi.get_start_address(), dmi.get_end_address()};
}

TEST_P(TimedSocket, RefusesDmiEverywhere) {
  tlm::tlm_dmi dmi;
  run([&] { EXPECT_FALSE(caller.ask_dmi(100, dmi)); });
  EXPECT_EQ(range_of(dmi), (std::array<uint64_t, 2>{0, UINT64_MAX}));
}

TEST_P(UntimedSocket, GrantsAPageUpToTheCapacityAndRefusesAllBeyond) {
  tlm::tlm_dmi first;
  tlm::tlm_dmi last;
  tlm::tlm_dmi beyond;
  run([&] {
    EXPECT_TRUE(caller.ask_dmi(kPageBytes - 1, first));
    EXPECT_TRUE(caller.ask_dmi(end - 1, last));
    EXPECT_FALSE(caller.ask_dmi(end + 5, beyond));
  });
  const uint64_t page_bytes = end == kSramBytes ? end : kPageBytes;  // A small SRAM is one page.
  EXPECT_EQ(range_of(first), (std::array<uint64_t, 2>{0, page_bytes - 1}));
  EXPECT_EQ(range_of(last), (std::array{end - page_bytes, end - 1}));
  EXPECT_EQ(range_of(beyond), (std::array{end, UINT64_MAX}));
}

TEST_P(UntimedSocket, ADmiPointerAndTheTimedSocketShareTheirBytes) {
  run([&] {
    tlm::tlm_dmi dmi;
    ASSERT_TRUE(caller.ask_dmi(0, dmi));
    Access write(TLM_WRITE_COMMAND, kPageBytes - 1, {1, 2});  // It adds a page.
    sibling.send(write, Transport::non_blocking);
    EXPECT_EQ(dmi.get_dmi_ptr()[kPageBytes - 1], 1);

    dmi.get_dmi_ptr()[5] = 3;
    Access read(TLM_READ_COMMAND, 4, {9, 9});
    sibling.send(read, Transport::non_blocking);
    EXPECT_EQ(read.data, (Bytes{0, 3}));
  });
}

}  // namespace
}  // namespace systole::test
