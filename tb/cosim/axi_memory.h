#pragma once

#include <array>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "tb/cosim/random.h"
#include "tb/cosim/test_outcome.h"
#include "tb/verilated/core_pins.h"

namespace systole {

/// An AXI4 slave that takes every liberty: random delays on each channel, data before addresses,
/// beats of different IDs in any order, and noise in the lanes that nobody asked for. It holds the
/// master to the rules of a burst, and throws ArrayError if that breaks one or strays from its
/// bytes.
class AxiMemory {
 public:
  AxiMemory(MemoryPins& pins, Random& random, Bins& bins);

  /// It has these addresses, and answers those from `refused` up with an error.
  void place(uint64_t base, size_t bytes, uint64_t refused);
  std::span<uint8_t> at(uint64_t address, size_t bytes);
  /// One burst, after so many more, gets an error for a single beat or in its response.
  void fail_after(uint64_t bursts) { bursts_to_failure_ = bursts; }
  /// True if that is still to come. It then never does.
  bool cancel_failure() { return std::exchange(bursts_to_failure_, std::nullopt).has_value(); }
  /// Forgets all that is in flight, and chooses new delays.
  void reset();
  bool is_idle() const;

  void drive();
  /// Returns true if anything was transferred.
  bool observe();

 private:
  struct AxiBurst {
    uint64_t address;  ///< Of its next beat.
    uint64_t beat_bytes, beats_left;
    uint64_t wanted_bytes_left;
    uint64_t due;
    bool is_refused;
    uint64_t failing_beat;  ///< By `beats_left`; 0 if there is none.

    /// Of its next beat, from `address` on.
    uint64_t bytes() const { return beat_bytes - address % beat_bytes; }
    void advance();
  };
  struct WriteBeat {
    std::vector<uint8_t> data, strobes;
    bool is_last;
  };
  struct Response {
    uint64_t due;
    AxiResponse code;
  };
  enum Channel : uint8_t { kAr, kR, kAw, kW, kB, kChannels };

  AxiBurst take_burst(const AddressPins& pins, const std::string& channel);
  void offer_read_beat();
  void write(const WriteBeat& beat);
  bool goes(Channel channel) { return !random_.percent(stall_percent_[channel]); }
  AxiResponse any_error();

  MemoryPins& pins_;
  Random& random_;
  Bins& bins_;
  uint64_t base_ = 0, refused_ = 0;
  std::vector<uint8_t> bytes_;
  std::array<uint32_t, kChannels> stall_percent_{};
  uint32_t most_latency_cycles_ = 0;
  std::optional<uint64_t> bursts_to_failure_;

  uint64_t cycle_ = 0;
  std::array<std::deque<AxiBurst>, 2> reads_;  ///< By ID.
  std::deque<AxiBurst> writes_;
  std::deque<WriteBeat> write_beats_;
  std::deque<Response> responses_;
  bool offers_beat_ = false, offers_response_ = false;
  bool is_within_read_ = false;
};

}  // namespace systole
