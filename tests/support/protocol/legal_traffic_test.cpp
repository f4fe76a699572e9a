#include <gmock/gmock.h>

#include <utility>

#include "tests/support/protocol/scripted_link.h"

namespace systole::test {
namespace {

using namespace tlm;  // The scenes are made of little else.
using sc_core::sc_time;
using testing::IsEmpty;
using Payload = tlm_generic_payload;

TLM_DECLARE_EXTENDED_PHASE(kIgnorable);

enum class Start : uint8_t {
  completed,
  returns_begin_resp,
  returns_end_req,
  sends_end_req,
  skips_end_req
};
enum class End : uint8_t { completed, returns_end_resp, sends_end_resp, sends_end_resp_completed };

/// One way through the phases, each a nanosecond after the last: annotated, or waited for.
class Sequence {
 public:
  Sequence(ScriptedLink& link, Start start, End end, bool annotate)
      : link_(link), start_(start), end_(end), annotate_(annotate) {}

  void run(Payload& payload) {
    if (start_ == Start::completed) return forward(payload, BEGIN_REQ, TLM_COMPLETED);
    if (start_ == Start::returns_begin_resp) {
      forward(payload, BEGIN_REQ, TLM_UPDATED, BEGIN_RESP);
    } else {
      request(payload);
      payload.set_response_status(TLM_OK_RESPONSE);
      if (end_ == End::completed) return backward(payload, BEGIN_RESP, TLM_COMPLETED);
      if (end_ == End::returns_end_resp)
        return backward(payload, BEGIN_RESP, TLM_UPDATED, END_RESP);
      backward(payload, BEGIN_RESP, TLM_ACCEPTED);
    }
    forward(payload, END_RESP, end_ == End::sends_end_resp ? TLM_ACCEPTED : TLM_COMPLETED);
  }

 private:
  void request(Payload& payload) {
    if (start_ == Start::returns_end_req) {
      forward(payload, BEGIN_REQ, TLM_UPDATED, END_REQ);
    } else {
      forward(payload, BEGIN_REQ, TLM_ACCEPTED);
    }
    forward(payload, kIgnorable, TLM_ACCEPTED);
    if (start_ == Start::sends_end_req) backward(payload, END_REQ, TLM_ACCEPTED);
    backward(payload, kIgnorable, TLM_ACCEPTED);
  }

  void forward(Payload& payload, tlm_phase phase, tlm_sync_enum status, tlm_phase next = {}) {
    link_.on_forward = ScriptedLink::answer(status, next, status == TLM_ACCEPTED ? 0 : 1);
    EXPECT_EQ(link_.forward(payload, phase, pass_time()), status);
  }

  void backward(Payload& payload, tlm_phase phase, tlm_sync_enum status, tlm_phase next = {}) {
    link_.on_backward = ScriptedLink::answer(status, next, status == TLM_ACCEPTED ? 0 : 1);
    EXPECT_EQ(link_.backward(payload, phase, pass_time()), status);
  }

  double pass_time() {
    if (annotate_) return ++ahead_ns_;
    sc_core::wait(ns(1));
    return 0;
  }

  ScriptedLink& link_;
  Start start_;
  End end_;
  bool annotate_;
  double ahead_ns_ = 0;
};

void expect_silence_twice_over(Start start, End end, bool annotate) {
  Stage stage;
  const auto scene = [&](Stage& s) {
    Sequence sequence(s.link, start, end, annotate);
    sequence.run(s.read);
    sequence.run(s.write);
  };
  EXPECT_THAT(stage.play(scene), IsEmpty()) << int(start) << ' ' << int(end) << ' ' << annotate;
  EXPECT_EQ(stage.watch.links()[0].transactions, 2);
}

TEST(LegalTraffic, EveryPhaseSequence) {
  for (const Start start : {Start::completed, Start::returns_begin_resp, Start::returns_end_req,
                            Start::sends_end_req, Start::skips_end_req}) {
    for (const End end : {End::completed, End::returns_end_resp, End::sends_end_resp,
                          End::sends_end_resp_completed}) {
      expect_silence_twice_over(start, end, false);
      expect_silence_twice_over(start, end, true);
    }
  }
}

TEST(LegalTraffic, ResponsesOvertakeAndTheLastCallFreesThePayload) {
  const auto scene = [](Stage& s) {
    s.link.on_forward = ScriptedLink::answer(TLM_UPDATED, END_REQ);
    s.link.forward(s.read, BEGIN_REQ);
    s.link.forward(s.write, BEGIN_REQ);
    s.link.on_backward = [](Payload& p, tlm_phase&, sc_time&) {
      return p.release(), TLM_COMPLETED;
    };
    s.link.respond(s.write);
    s.link.respond(s.read);
  };
  EXPECT_THAT(Stage().play(scene), IsEmpty());
}

TEST(LegalTraffic, TransactionsThatCompleteInTheCallOverlap) {
  const auto scene = [](Stage& s) {
    s.link.on_forward = ScriptedLink::answer(TLM_COMPLETED, {}, 10);
    s.link.forward(s.read, BEGIN_REQ, 5);
    s.link.forward(s.write, BEGIN_REQ, 5);
  };
  EXPECT_THAT(Stage().play(scene), IsEmpty());
}

TEST(LegalTraffic, ARouterRewritesTheAddressAndReportsAnError) {
  const auto scene = [](Stage& s) {
    s.link.on_block = [&](Payload& p, sc_time& delay) {
      sc_core::wait(std::exchange(delay, ns(0)));
      p.set_address(4);
      s.next.block(p);
      p.set_response_status(TLM_GENERIC_ERROR_RESPONSE);
    };
    s.link.block(s.write, 3);
  };
  EXPECT_THAT(Stage().play(scene), IsEmpty());
}

TEST(LegalTraffic, TheBufferOfATimingOnlyBurstIsScratch) {
  const auto scene = [](Stage& s) {
    s.burst.begin(TLM_WRITE_COMMAND, s.write_data.data(), true);
    s.burst.add(0, 0, 4);
    s.burst.describe(s.write);
    s.link.on_forward = ScriptedLink::answer(TLM_ACCEPTED);
    s.link.forward(s.write, BEGIN_REQ);
    s.write_data.fill(9);
    s.link.respond(s.write);
    s.link.forward(s.write, END_RESP);
  };
  EXPECT_THAT(Stage().play(scene), IsEmpty());
}

TEST(LegalTraffic, AnAnswerToDmiChangesAfterAnInvalidation) {
  const auto scene = [](Stage& s) {
    EXPECT_TRUE(s.link.ask_dmi(0));
    s.link.on_dmi = [](tlm_dmi&) { return false; };
    s.link.target->invalidate_direct_mem_ptr(7, 7);
    s.link.block(s.read);
    EXPECT_FALSE(s.link.ask_dmi(0));
  };
  EXPECT_THAT(Stage().play(scene), IsEmpty());
}

TEST(LegalTraffic, HostSoftwareCallsWhileTheKernelIsPaused) {
  Stage s;
  sc_core::sc_start(ns(1));
  s.link.block(s.read);
  s.link.forward(s.write, BEGIN_REQ);
  EXPECT_EQ(s.link.initiator->transport_dbg(s.read), 4);
  EXPECT_THAT(s.play([](Stage&) {}), IsEmpty());
}

TEST(ProtocolWatch, NamesTheLinkAndOutlivesTheKernel) {
  ProtocolWatch watch;
  {
    const SimulationContext context;
    ScriptedLink link("link", watch.probe());
    sc_core::sc_start(ns(3));
    Payload payload;
    for (int i = 0; i < 2; ++i) link.block(payload);  // The second has the first one's status.
    link.initiator->transport_dbg(payload);
  }
  const std::string name = "link.initiator -> link.target";
  EXPECT_THAT(watch.links(), testing::ElementsAre(testing::FieldsAre(name, 2, 0, 1, 0)));
  EXPECT_THAT(watch.violations(), testing::ElementsAre(testing::FieldsAre(
                                      Rule::response_status, name, testing::EndsWith("at 3 ns"))));
}

}  // namespace
}  // namespace systole::test
