#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <utility>

#include "tb/verilated/core_pins.h"

namespace systole {

/// An AXI4-Lite master on a Verilated core. It reads and writes whole registers, one access after
/// another, as the core is clocked.
class RegisterMaster {
 public:
  using OnRead = std::function<void(uint64_t value)>;
  using Condition = bool (*)(uint64_t value);

  struct Access {
    uint64_t offset;
    std::optional<uint64_t> written;  ///< Nothing for a read.
    OnRead on_read;
    Condition awaited = nullptr;
    bool has_sent_address = false, has_sent_data = false;
    uint32_t waited_cycles = 0;
  };
  using Queue = std::deque<Access>;

  explicit RegisterMaster(const VerilatedModel& model) : model_(model) {}

  /// `on_read` may ask for more.
  void read(uint64_t offset, OnRead on_read) {
    accesses_.push_back({.offset = offset, .on_read = std::move(on_read)});
  }
  void write(uint64_t offset, uint64_t value) { accesses_.push_back({offset, value}); }
  /// Reads until the value meets the condition, which must be soon.
  void await(uint64_t offset, Condition condition) {
    accesses_.push_back({.offset = offset, .awaited = condition});
  }
  /// An access has yet to be answered.
  bool is_busy() const { return !accesses_.empty(); }

  // For whoever clocks the core.

  /// Before it settles.
  void drive();
  /// After it has settled, and before the edge. Throws ArrayError if an access is refused.
  void observe();
  /// Drops all accesses.
  void reset() { accesses_.clear(); }
  /// Returns the accesses that wait, to resume() later, and goes on with copies that tell nobody.
  Queue rehearse();
  void resume(Queue accesses) { accesses_ = std::move(accesses); }

 private:
  void finish(const RtlPort& response);

  const VerilatedModel& model_;
  Handshake aw_{model_, "s_axil_aw", false}, w_{model_, "s_axil_w", false};
  Handshake b_{model_, "s_axil_b", true};
  Handshake ar_{model_, "s_axil_ar", false}, r_{model_, "s_axil_r", true};
  RtlPort aw_address_ = model_.port("s_axil_awaddr_i");
  RtlPort ar_address_ = model_.port("s_axil_araddr_i");
  RtlPort w_data_ = model_.port("s_axil_wdata_i"), w_strobes_ = model_.port("s_axil_wstrb_i");
  RtlPort b_response_ = model_.port("s_axil_bresp_o"), r_response_ = model_.port("s_axil_rresp_o");
  RtlPort r_data_ = model_.port("s_axil_rdata_o");
  Queue accesses_;
};

}  // namespace systole
