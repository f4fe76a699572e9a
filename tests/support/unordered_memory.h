#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <systemc>
#include <tlm>
#include <vector>

#include "tb/cosim/random.h"

namespace systole::test {

DECLARE_EXTENDED_PHASE(kAside);  // NOLINT: an ignorable phase, as SystemC declares one.

/// A memory that takes every liberty of the base protocol: it does each access at some time between
/// the request and the response, answers in any order and by any path, and knows no extension.
template <unsigned Bits = 32>
class UnorderedMemory : public sc_core::sc_module, public tlm::tlm_fw_transport_if<> {
 public:
  tlm::tlm_target_socket<Bits> socket{"socket"};
  tlm::tlm_target_socket<Bits> host_socket{"host_socket"};  ///< For blocking transport.

  UnorderedMemory(const sc_core::sc_module_name& name, uint32_t seed)
      : sc_module(name), random_(seed) {
    socket.bind(*this);
    host_socket.bind(*this);
    SC_METHOD(work);
    sensitive << due_;
  }

 private:
  using SC_CURRENT_USER_MODULE = UnorderedMemory;
  using Payload = tlm::tlm_generic_payload;
  using Time = sc_core::sc_time;

  tlm::tlm_sync_enum nb_transport_fw(Payload& payload, tlm::tlm_phase& phase,
                                     Time& delay) override {
    if (phase == tlm::END_RESP) {
      end_response(delay);
      return tlm::TLM_COMPLETED;
    }
    if (!is_responding_ && free_at_ <= now() && random_.one_in(8)) {
      access(payload);
      delay += a_moment();
      if (random_.one_in(2)) return tlm::TLM_COMPLETED;
      is_responding_ = true;
      phase = tlm::BEGIN_RESP;
      return tlm::TLM_UPDATED;
    }
    if (random_.one_in(2)) {
      delay += a_moment();
      serve_later(payload, delay);
      phase = tlm::END_REQ;
      return tlm::TLM_UPDATED;
    }
    after(delay + a_moment(), [this, &payload] {
      if (!random_.one_in(16))
        call_back(payload, tlm::END_REQ);  // Else the response stands for it.
      serve_later(payload, {});
    });
    return tlm::TLM_ACCEPTED;
  }

  void b_transport(Payload& payload, Time& delay) override {
    wait(delay + a_while());
    access(payload);
    delay = a_moment();
  }

  unsigned transport_dbg(Payload& payload) override {
    uint8_t* ours = &bytes_.at(payload.get_address());
    uint8_t* theirs = payload.get_data_ptr();
    std::copy_n(payload.is_read() ? ours : theirs, payload.get_data_length(),
                payload.is_read() ? theirs : ours);
    return payload.get_data_length();
  }

  bool get_direct_mem_ptr(Payload& /*payload*/, tlm::tlm_dmi& /*dmi*/) override { return false; }

  void access(Payload& payload) {
    transport_dbg(payload);
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  void serve_later(Payload& payload, const Time& delay) {
    after(delay + a_while(), [this, &payload] {
      if (random_.one_in(8)) call_back(payload, kAside);
      access(payload);
      after(a_while(), [this, &payload] { done_.push_back(&payload); });
    });
  }

  void call_back(Payload& payload, tlm::tlm_phase phase) {
    Time delay;
    socket->nb_transport_bw(payload, phase, delay);
  }

  void end_response(const Time& delay) {
    is_responding_ = false;
    free_at_ = now() + delay;
    after(delay, [] {});
  }

  void work() {
    while (!agenda_.empty() && agenda_.begin()->first <= now()) {
      agenda_.extract(agenda_.begin()).mapped()();
    }
    if (!done_.empty() && !is_responding_ && free_at_ <= now()) {
      is_responding_ = true;
      tlm::tlm_phase phase = tlm::BEGIN_RESP;
      Time delay = a_moment();
      if (socket->nb_transport_bw(*done_.front(), phase, delay) != tlm::TLM_ACCEPTED) {
        end_response(delay);
      }
      done_.pop_front();
    }
    if (!agenda_.empty()) due_.notify(agenda_.begin()->first - now());
  }

  void after(const Time& delay, std::function<void()> deed) {
    agenda_.emplace(now() + delay, std::move(deed));
    due_.notify(delay);
  }

  static const Time& now() { return sc_core::sc_time_stamp(); }
  Time a_moment() { return Time(500, sc_core::SC_PS) * random_.between(0, 3); }
  Time a_while() { return a_moment() * random_.between(0, random_.among({4U, 100U})); }

  Random random_;
  std::vector<uint8_t> bytes_ = std::vector<uint8_t>(2 << 20);
  std::multimap<Time, std::function<void()>> agenda_;
  std::deque<Payload*> done_;
  bool is_responding_ = false;
  Time free_at_;  ///< When the last END_RESP takes effect.
  sc_core::sc_event due_;
};

}  // namespace systole::test
