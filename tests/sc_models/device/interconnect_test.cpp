#include "sc_models/device/interconnect.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <iterator>

#include "sc_models/device/host_link.h"
#include "sc_models/memory/dram.h"
#include "sc_models/tlm/memory_port.h"
#include "tb/platform/simulation_context.h"
#include "tests/sc_models/memory/payloads.h"
#include "tests/support/bare_initiator.h"
#include "tests/support/devices.h"
#include "tests/support/protocol/watch.h"

namespace systole {
namespace {

using testing::ElementsAre;

/// Sends bursts of 1000 bytes as fast as they are taken.
class Sender {
 public:
  Sender(Scheduler& scheduler, tlm::tlm_command command, size_t bursts)
      : alarm_(scheduler, [this](Cycle now) { tick(now); }), requests_(bursts) {
    for (MemoryRequest& request : requests_) {
      request.data.resize(1000);
      request.burst.begin(command, request.data.data(), false);
      request.burst.add(0, 0, 1000);
    }
    alarm_.wake_at(0);
  }

  InitiatorSocket& socket() { return port_.socket; }
  std::vector<Cycle> answers() const {
    std::vector<Cycle> cycles;
    for (const MemoryRequest& request : requests_) cycles.push_back(request.answered_at);
    return cycles;
  }

 private:
  void tick(Cycle now) {
    if (sent_ < requests_.size() && port_.free_at() <= now) port_.send(requests_[sent_++], now);
    if (sent_ < requests_.size()) alarm_.wake_at(port_.free_at());
  }

  Alarm alarm_;
  Counters counters_;
  MemoryPort port_{sc_core::sc_gen_unique_name("port"), alarm_, counters_};
  std::vector<MemoryRequest> requests_;
  size_t sent_ = 0;
};

/// When each core's bursts are answered.
std::vector<std::vector<Cycle>> answers(
    const std::string& settings, const std::vector<std::pair<tlm::tlm_command, size_t>>& cores) {
  const DeviceConfig device = test::device_with(settings);
  const SimulationContext context;
  Scheduler scheduler("scheduler", device.clock_mhz);
  std::deque<Sender> senders;
  for (const auto& [command, bursts] : cores) senders.emplace_back(scheduler, command, bursts);
  Interconnect interconnect("interconnect", device.interconnect, cores.size(), scheduler);
  Dram dram("dram", device);
  const test::ProtocolWatch watch;
  Links links(watch.probe());
  for (size_t core = 0; core < cores.size(); ++core)
    links.connect(senders[core].socket(), interconnect.socket(core));
  links.connect(interconnect.memory, dram.socket);
  sc_core::sc_start();
  EXPECT_THAT(watch.violations(), testing::IsEmpty());

  std::vector<std::vector<Cycle>> cycles;
  std::ranges::transform(senders, std::back_inserter(cycles), &Sender::answers);
  return cycles;
}

constexpr auto kRead = tlm::TLM_READ_COMMAND;
constexpr auto kWrite = tlm::TLM_WRITE_COMMAND;

// Each answer also waits for an edge on its way there and on its way back.

TEST(Interconnect, GrantsWaitingCoresInTurn) {
  EXPECT_THAT(answers("memory.kind=simple memory.gbps=10 memory.latency_ns=0",
                      {{kRead, 3}, {kWrite, 1}, {kRead, 2}}),
              ElementsAre(ElementsAre(102, 402, 602), ElementsAre(202), ElementsAre(302, 502)));
}

TEST(Interconnect, HasABusEachWayAndALatency) {
  const std::string settings =
      "memory.kind=ideal interconnect.bytes_per_cycle=10 interconnect.latency_cycles=30";
  EXPECT_THAT(answers(settings, {{kRead, 1}, {kRead, 1}}),
              ElementsAre(ElementsAre(132), ElementsAre(232)));
  EXPECT_THAT(answers(settings, {{kWrite, 1}, {kWrite, 1}}),
              ElementsAre(ElementsAre(132), ElementsAre(232)));
  EXPECT_THAT(answers(settings, {{kRead, 1}, {kWrite, 1}}),
              ElementsAre(ElementsAre(132), ElementsAre(132)));
}

TEST(Interconnect, PassesSeveralBurstsInACycle) {
  const auto cycles =
      answers("memory.kind=simple memory.gbps=4000 memory.latency_ns=0", {16, {kRead, 100}});
  EXPECT_EQ(cycles.back().back(), 16 * 100 / 4 + 2);
}

TEST(InterconnectAndHostLink, PassEveryKindOfTransportAndRefuseDmi) {
  const DeviceConfig device =
      test::device_with("interconnect.latency_cycles=30 host.link_gbps=2 host.link_latency_us=0.1");
  const SimulationContext context;
  Scheduler scheduler("scheduler", device.clock_mhz);
  Sender sender(scheduler, kRead, 1);
  test::BareInitiator caller("caller");
  test::BareInitiator unused("unused");
  Interconnect interconnect("interconnect", device.interconnect, 2, scheduler);
  HostLink link("link", device.host);
  Dram dram("dram", device);
  const test::ProtocolWatch watch;
  Links links(watch.probe());
  links.connect(sender.socket(), interconnect.socket(0));
  links.connect(caller.socket, interconnect.socket(1));
  links.connect(interconnect.memory, link.socket);
  links.connect(link.memory, dram.host_socket);
  links.connect(unused.socket, dram.socket);
  sc_core::sc_start();
  EXPECT_THAT(sender.answers(), ElementsAre(2 + 30 + 100 + 500));

  test::Access write(kWrite, 5, {1, 2, 3, 4});
  test::Bytes enables{TLM_BYTE_ENABLED, TLM_BYTE_DISABLED};
  write.set_byte_enable_ptr(enables.data());
  write.set_byte_enable_length(2);
  sc_core::sc_time delay;
  caller.socket->b_transport(write, delay);
  EXPECT_EQ(delay, sc_core::sc_time(30 + 100 + 2, sc_core::SC_NS));
  EXPECT_FALSE(write.is_dmi_allowed());

  test::Access read(kRead, 5, test::Bytes(4));
  EXPECT_EQ(caller.socket->transport_dbg(read), 4);
  EXPECT_THAT(read.data, ElementsAre(1, 0, 3, 0));
  tlm::tlm_dmi dmi;
  EXPECT_FALSE(caller.socket->get_direct_mem_ptr(read, dmi));
  EXPECT_THAT(watch.violations(), testing::IsEmpty());
}

}  // namespace
}  // namespace systole
