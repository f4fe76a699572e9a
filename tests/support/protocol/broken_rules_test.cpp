#define SC_INCLUDE_DYNAMIC_PROCESSES
#include <gmock/gmock.h>

#include <optional>
#include <set>

#include "tests/support/protocol/scripted_link.h"

namespace systole::test {
namespace {

using namespace tlm;  // The scenes are made of little else.
using sc_core::sc_time;
using Payload = tlm_generic_payload;

struct BrokenRule {
  const char* name;
  Rule rule;
  void (*scene)(Stage&);
};

/// Sends a payload by b_transport to a target that does `deed` and answers with success.
void block_with(Stage& s, Payload& payload, const std::function<void()>& deed) {
  s.link.on_block = [&](Payload& p, sc_time&) {
    p.set_response_status(TLM_OK_RESPONSE);
    deed();
  };
  s.link.block(payload);
}

/// The same by nb_transport.
void complete_with(Stage& s, Payload& payload, const std::function<void()>& deed) {
  s.link.on_forward = [&](Payload& p, tlm_phase&, sc_time&) {
    p.set_response_status(TLM_OK_RESPONSE);
    deed();
    return TLM_COMPLETED;
  };
  s.link.forward(payload, BEGIN_REQ);
}

void debug_with(Stage& s, Payload& payload, const std::function<void()>& deed) {
  s.link.on_debug = [&](Payload&) { return deed(), 0U; };
  s.link.initiator->transport_dbg(payload);
}

void grant_with(Stage& s, uint64_t address, const std::function<void(tlm_dmi&)>& deed) {
  s.link.on_dmi = [&](tlm_dmi& dmi) { return deed(dmi), true; };
  s.link.ask_dmi(address);
}

/// Leaves a payload between BEGIN_REQ and END_REQ, or after an END_REQ that is `accept_ns` away.
void request(Stage& s, Payload& payload, std::optional<double> accept_ns = {}) {
  s.link.on_forward = accept_ns ? ScriptedLink::answer(TLM_UPDATED, END_REQ, *accept_ns)
                                : ScriptedLink::answer(TLM_ACCEPTED);
  s.link.forward(payload, BEGIN_REQ);
  s.link.on_forward = ScriptedLink::answer(TLM_COMPLETED);
}

/// Takes a request through both response phases.
void finish(Stage& s, Payload& payload, double delay_ns = 0) {
  s.link.respond(payload, delay_ns);
  s.link.forward(payload, END_RESP, delay_ns);
}

Payload& masked(Stage& s, Payload& payload, unsigned length = 2) {
  payload.set_byte_enable_ptr(s.enables.data());
  payload.set_byte_enable_length(length);
  return payload;
}

Payload& ignored(Payload& payload) {
  payload.set_command(TLM_IGNORE_COMMAND);
  return payload;
}

/// A write whose second span lies beyond the payload's length.
Payload& burst_of_two(Stage& s) {
  s.burst.begin(TLM_WRITE_COMMAND, s.write_data.data(), false);
  s.burst.add(0, 0, 2);
  s.burst.add(6, 2, 2);
  s.burst.describe(s.write);
  return s.write;
}

// clang-format off
const std::vector<BrokenRule> broken_rules = {
  {"StatusOfTheLastUse", Rule::response_status, [](Stage& s) {
    s.link.block(s.read);
    s.link.block(s.read);
  }},
  {"NoStatusFromBlocking", Rule::response_status, [](Stage& s) {
    s.link.on_block = [](Payload&, sc_time&) {};
    s.link.block(s.read);
  }},
  {"NoStatusOnCompletion", Rule::response_status, [](Stage& s) {
    complete_with(s, s.read, [&] { s.read.set_response_status(TLM_INCOMPLETE_RESPONSE); });
  }},
  {"NoStatusInBeginResp", Rule::response_status, [](Stage& s) {
    request(s, s.read);
    s.link.backward(s.read, BEGIN_RESP);
    s.link.forward(s.read, END_RESP);
  }},
  {"RouterHidesAnError", Rule::response_status, [](Stage& s) {
    s.next.on_block = [](Payload& p, sc_time&) { p.set_response_status(TLM_GENERIC_ERROR_RESPONSE); };
    s.link.on_block = [&](Payload& p, sc_time&) {
      s.next.block(p);
      p.set_response_status(TLM_OK_RESPONSE);
    };
    s.link.block(s.read);
  }},
  {"IgnoreWrites", Rule::ignore_command, [](Stage& s) {
    complete_with(s, ignored(s.write), [&] { s.link.memory[3] = 4; });
  }},
  {"IgnoreReads", Rule::ignore_command, [](Stage& s) {
    block_with(s, ignored(s.read), [&] { s.read_data[0] = 10; });
  }},

  {"HintOfTheLastUse", Rule::stale_attribute, [](Stage& s) {
    s.read.set_dmi_allowed(true);
    s.link.block(s.read);
  }},
  {"BurstAlreadyServed", Rule::stale_attribute, [](Stage& s) {
    burst_of_two(s).get_extension<BurstExtension>()->served = true;
    s.link.block(s.write);
  }},
  {"NoDataPointer", Rule::data_array, [](Stage& s) {
    s.write.set_data_ptr(nullptr);
    s.link.block(s.write);
  }},
  {"NoDataLength", Rule::data_array, [](Stage& s) {
    s.read.set_data_length(0);
    s.link.forward(s.read, BEGIN_REQ);
  }},
  {"NoDebugData", Rule::data_array, [](Stage& s) {
    s.read.set_data_ptr(nullptr);
    debug_with(s, s.read, [] {});
  }},
  {"BurstUnlikeItsPayload", Rule::data_array, [](Stage& s) {
    burst_of_two(s).set_data_length(1);
    s.link.block(s.write);
  }},

  {"NoEnableLength", Rule::byte_enables, [](Stage& s) { s.link.block(masked(s, s.read, 0)); }},
  {"EnableOfOne", Rule::byte_enables, [](Stage& s) {
    s.enables[0] = 1;
    s.link.block(masked(s, s.read));
  }},
  {"DisabledByteRead", Rule::byte_enables, [](Stage& s) {
    complete_with(s, masked(s, s.read), [&] { s.read_data[3] = 13; });
  }},
  {"DisabledByteWritten", Rule::byte_enables, [](Stage& s) {
    block_with(s, masked(s, s.write), [&] { s.link.memory[3] = 4; });
  }},
  {"DefaultStreamingWidth", Rule::streaming_width, [](Stage& s) {
    s.read.set_streaming_width(0);
    s.link.block(s.read);
  }},

  {"CommandChanged", Rule::ownership, [](Stage& s) {
    block_with(s, s.read, [&] { s.read.set_write(); });
  }},
  {"PointerMoved", Rule::ownership, [](Stage& s) {
    complete_with(s, s.read, [&] { s.read.set_data_ptr(s.write_data.data()); });
  }},
  {"WidthChanged", Rule::ownership, [](Stage& s) {
    block_with(s, s.read, [&] { s.read.set_streaming_width(2); });
  }},
  {"EnablesChanged", Rule::ownership, [](Stage& s) {
    block_with(s, masked(s, s.read), [&] { s.enables[1] = TLM_BYTE_ENABLED; });
  }},
  {"WriteBufferReusedEarly", Rule::ownership, [](Stage& s) {
    request(s, s.write, 0);
    s.write_data[0] = 9;
    finish(s, s.write);
  }},
  {"LaterSpanChanged", Rule::ownership, [](Stage& s) {
    block_with(s, burst_of_two(s), [&] { s.write_data[3] = 9; });
  }},
  {"RouterShortensAndRestores", Rule::ownership, [](Stage& s) {
    s.link.on_block = [&](Payload& p, sc_time&) {
      p.set_data_length(2);
      s.next.block(p);
      p.set_data_length(4);
    };
    s.link.block(s.read);
  }},
  {"DebugWriteChangesItsData", Rule::ownership, [](Stage& s) {
    debug_with(s, s.write, [&] { s.write_data[0] = 9; });
  }},

  {"HintThenRefusal", Rule::dmi_hint, [](Stage& s) {
    block_with(s, s.read, [&] { s.read.set_dmi_allowed(true); });
    s.link.on_dmi = [](tlm_dmi&) { return false; };
    s.link.ask_dmi(0);
  }},
  {"NoHintThenGrant", Rule::dmi_hint, [](Stage& s) {
    s.link.block(s.read);
    s.link.ask_dmi(0);
  }},
  {"GrantThenNoHint", Rule::dmi_hint, [](Stage& s) {
    s.link.ask_dmi(5);
    s.link.block(s.read);
  }},
  {"GrantElsewhere", Rule::dmi_range, [](Stage& s) { s.link.ask_dmi(8); }},
  {"RefusalElsewhere", Rule::dmi_range, [](Stage& s) {
    s.link.on_dmi = [](tlm_dmi&) { return false; };
    s.link.ask_dmi(8);
  }},
  {"ExclusiveEnd", Rule::dmi_range, [](Stage& s) {
    grant_with(s, 0, [](tlm_dmi& dmi) { dmi.set_end_address(8); });
  }},
  {"GrantNotTranslated", Rule::dmi_range, [](Stage& s) {
    grant_with(s, 4, [](tlm_dmi& dmi) { dmi.set_start_address(2); });
  }},
  {"GrantWithoutPointer", Rule::dmi_range, [](Stage& s) {
    grant_with(s, 0, [](tlm_dmi& dmi) { dmi.set_dmi_ptr(nullptr); });
  }},
  {"GrantOfAnotherAccess", Rule::dmi_range, [](Stage& s) {
    grant_with(s, 0, [](tlm_dmi& dmi) { dmi.allow_write(); });
  }},
  {"InvalidationBackToFront", Rule::dmi_range, [](Stage& s) {
    s.link.target->invalidate_direct_mem_ptr(7, 0);
  }},
  {"RequestInInvalidation", Rule::dmi_in_invalidation, [](Stage& s) {
    s.link.on_invalidation = [&] { s.link.ask_dmi(0); };
    s.link.target->invalidate_direct_mem_ptr(0, 7);
  }},
  {"GrantWithdrawnSilently", Rule::dmi_stale, [](Stage& s) {
    s.link.ask_dmi(0);
    s.link.target->invalidate_direct_mem_ptr(8, 15);
    s.link.on_dmi = [](tlm_dmi&) { return false; };
    s.link.ask_dmi(7);
  }},
  {"GrantMovedSilently", Rule::dmi_stale, [](Stage& s) {
    s.link.ask_dmi(0);
    grant_with(s, 0, [&](tlm_dmi& dmi) { dmi.set_dmi_ptr(s.next.memory.data()); });
  }},

  {"DebugCountTooLarge", Rule::debug_count, [](Stage& s) {
    s.link.on_debug = [](Payload&) { return 5U; };
    s.link.initiator->transport_dbg(s.read);
  }},
  {"DebugNotifiesNow", Rule::debug_event, [](Stage& s) {
    sc_core::sc_event event;
    debug_with(s, s.read, [&] { event.notify(ns(0)); });
  }},
  {"DebugNotifiesLater", Rule::debug_event, [](Stage& s) {
    sc_core::sc_event event;
    debug_with(s, s.read, [&] { event.notify(ns(1)); });
  }},

  {"NoMemoryManager", Rule::memory_manager, [](Stage& s) {
    Payload payload;
    prepare(payload, TLM_READ_COMMAND, 0, s.read_data.data(), 4);
    s.link.forward(payload, BEGIN_REQ);
  }},
  {"NotAcquired", Rule::memory_manager, [](Stage& s) {
    s.read.release();
    s.link.forward(s.read, BEGIN_REQ);
  }},
  {"FreeWithoutReset", Rule::memory_manager, [](Stage& s) {
    static struct : tlm_mm_interface {
      void free(Payload* /*payload*/) override {}
    } forgetful;
    s.read.set_mm(&forgetful);
    s.link.forward(s.read, BEGIN_REQ);
  }},
  {"FreedBeforeTheResponse", Rule::freed_in_flight, [](Stage& s) {
    request(s, s.read, 0);
    s.read.release();
    s.link.respond(s.read);
  }},
  {"FreedByTheTarget", Rule::freed_in_flight, [](Stage& s) {
    complete_with(s, s.read, [&] { s.read.release(); });
  }},
  {"FreedWhileBlocked", Rule::freed_in_flight, [](Stage& s) {
    block_with(s, s.read, [&] { s.read.release(); });
  }},
  {"NeverReleased", Rule::leaked, [](Stage& s) {
    complete_with(s, s.read, [&] { s.read.acquire(); });
  }},
  {"DestroyedWhileHeld", Rule::leaked, [](Stage& s) {
    PayloadPool<> pool;
    Payload& payload = pool.acquire();
    prepare(payload, TLM_READ_COMMAND, 0, s.read_data.data(), 4);
    s.link.forward(payload, BEGIN_REQ);
  }},

  {"RequestBeforeEndReq", Rule::request_exclusion, [](Stage& s) {
    request(s, s.read);
    s.link.forward(s.write, BEGIN_REQ);
    finish(s, s.read);
  }},
  {"RequestBeforeEndReqTakesEffect", Rule::request_exclusion, [](Stage& s) {
    request(s, s.read, 5);
    s.link.forward(s.write, BEGIN_REQ, 4);
    finish(s, s.read, 5);
  }},
  {"ResponseBeforeEndResp", Rule::response_exclusion, [](Stage& s) {
    request(s, s.read, 0);
    request(s, s.write, 0);
    s.link.respond(s.read);
    finish(s, s.write);
    s.link.forward(s.read, END_RESP);
  }},
  {"ResponseBeforeEndRespTakesEffect", Rule::response_exclusion, [](Stage& s) {
    request(s, s.read, 0);
    request(s, s.write, 0);
    s.link.on_backward = ScriptedLink::answer(TLM_COMPLETED, {}, 5);
    s.link.respond(s.read);
    s.link.respond(s.write, 4);
  }},
  {"CompletionDuringAResponse", Rule::response_exclusion, [](Stage& s) {
    request(s, s.read);
    s.link.respond(s.read);
    s.link.forward(s.write, BEGIN_REQ);
    s.link.forward(s.read, END_RESP);
  }},

  {"ResponseWithoutRequest", Rule::phase_order, [](Stage& s) { s.link.respond(s.read); }},
  {"EndRespAfterCompletion", Rule::phase_order, [](Stage& s) {
    s.link.forward(s.read, BEGIN_REQ);
    s.link.forward(s.read, END_RESP);
  }},
  {"EndRespBeforeBeginResp", Rule::phase_order, [](Stage& s) {
    request(s, s.read, 0);
    s.link.forward(s.read, END_RESP);
    finish(s, s.read);
  }},
  {"EndReqTwice", Rule::phase_order, [](Stage& s) {
    request(s, s.read, 0);
    s.link.backward(s.read, END_REQ);
    finish(s, s.read);
  }},
  {"BeginRespTwice", Rule::phase_order, [](Stage& s) {
    request(s, s.read);
    s.link.respond(s.read);
    finish(s, s.read);
  }},
  {"EndReqFromTheInitiator", Rule::phase_order, [](Stage& s) {
    request(s, s.read);
    s.link.forward(s.read, END_REQ);
    finish(s, s.read);
  }},
  {"PayloadSentTwice", Rule::phase_order, [](Stage& s) {
    request(s, s.read, 0);
    request(s, s.read, 0);
    finish(s, s.read);
  }},

  {"AcceptedWithAPhase", Rule::return_value, [](Stage& s) {
    s.link.on_forward = ScriptedLink::answer(TLM_ACCEPTED, END_REQ);
    s.link.on_backward = ScriptedLink::answer(TLM_COMPLETED);
    s.link.forward(s.read, BEGIN_REQ);
    s.link.respond(s.read);
  }},
  {"AcceptedWithADelay", Rule::return_value, [](Stage& s) {
    s.link.on_backward = ScriptedLink::answer(TLM_ACCEPTED, {}, 1);
    request(s, s.read);
    finish(s, s.read);
  }},
  {"UpdatedWithoutAPhase", Rule::return_value, [](Stage& s) {
    s.link.on_backward = ScriptedLink::answer(TLM_UPDATED);
    request(s, s.read);
    finish(s, s.read);
  }},
  {"EndReqCompleted", Rule::return_value, [](Stage& s) {
    s.link.on_backward = ScriptedLink::answer(TLM_COMPLETED);
    request(s, s.read);
    s.link.backward(s.read, END_REQ);
  }},

  {"BackwardCallInAForwardCall", Rule::nested_call, [](Stage& s) {
    complete_with(s, s.read, [&] { s.link.backward(s.read, END_REQ); });
  }},
  {"ForwardCallInABackwardCall", Rule::nested_call, [](Stage& s) {
    request(s, s.read);
    s.link.on_backward = [&](Payload& p, tlm_phase&, sc_time&) {
      s.link.forward(p, END_RESP);
      return TLM_ACCEPTED;
    };
    s.link.respond(s.read);
  }},

  {"ResponseBeforeItsEndReq", Rule::time_backwards, [](Stage& s) {
    request(s, s.read, 5);
    s.link.respond(s.read, 4);
    s.link.forward(s.read, END_RESP, 5);
  }},
  {"CompletionOverwritesTheDelay", Rule::time_backwards, [](Stage& s) {
    s.link.on_forward = [](Payload& p, tlm_phase&, sc_time& delay) {
      p.set_response_status(TLM_OK_RESPONSE);
      delay = ns(1);
      return TLM_COMPLETED;
    };
    s.link.forward(s.read, BEGIN_REQ, 2);
  }},
  {"BlockingZeroesTheDelayEarly", Rule::time_backwards, [](Stage& s) {
    s.link.on_block = [](Payload& p, sc_time& delay) {
      p.set_response_status(TLM_OK_RESPONSE);
      sc_core::wait(ns(1));
      delay = ns(0);
    };
    s.link.block(s.read, 2);
  }},
  {"NonBlockingWaits", Rule::waited, [](Stage& s) {
    complete_with(s, s.read, [] { sc_core::wait(ns(0)); });
  }},
  {"DebugWaits", Rule::waited, [](Stage& s) { debug_with(s, s.read, [] { sc_core::wait(ns(1)); }); }},
  {"DmiWaits", Rule::waited, [](Stage& s) { grant_with(s, 0, [](tlm_dmi&) { sc_core::wait(ns(1)); }); }},
  {"InvalidationWaits", Rule::waited, [](Stage& s) {
    s.link.on_invalidation = [] { sc_core::wait(ns(1)); };
    s.link.target->invalidate_direct_mem_ptr(0, 7);
  }},
  {"BlockingFromAMethod", Rule::blocking_in_method, [](Stage& s) {
    sc_core::sc_spawn_options options;
    options.spawn_method();
    sc_core::sc_spawn([&] { s.link.block(s.read); }, "method", &options);
  }},

  {"NoResponse", Rule::left_open, [](Stage& s) { request(s, s.read, 0); }},
  {"NoEndResp", Rule::left_open, [](Stage& s) {
    request(s, s.read);
    s.link.respond(s.read);
  }},
  {"BlockedForEver", Rule::left_open, [](Stage& s) {
    s.link.on_block = [](Payload&, sc_time&) { sc_core::wait(); };
    sc_core::sc_spawn([&] { s.link.block(s.read); });
  }},
};
// clang-format on

TEST(BrokenRules, EachIsReportedAsItselfAndAsNothingElse) {
  for (const BrokenRule& broken_rule : broken_rules) {
    const std::vector<Violation> found = Stage().play(broken_rule.scene);
    EXPECT_THAT(found, testing::Not(testing::IsEmpty())) << broken_rule.name;
    for (const Violation& violation : found) {
      EXPECT_EQ(violation.rule, broken_rule.rule) << broken_rule.name << ": " << violation;
    }
  }
}

TEST(BrokenRules, EveryRuleHasAnOffence) {
  std::set<Rule> rules;
  for (const BrokenRule& broken_rule : broken_rules) rules.insert(broken_rule.rule);
  EXPECT_EQ(rules.size(), static_cast<size_t>(Rule::left_open) + 1);
}

}  // namespace
}  // namespace systole::test
