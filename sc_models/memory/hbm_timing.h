#pragma once

#include <cstdint>
#include <vector>

#include "sc_models/memory/dram_timing.h"
#include "sc_models/memory/hbm_address_map.h"
#include "sc_models/memory/hbm_channel.h"
#include "sc_models/memory/hbm_config.h"
#include "sc_models/tlm/clock.h"

namespace systole {

/// A stack of HBM channels; each pseudo-channel counts as one. It splits each access into requests,
/// and offers them to their channels in order from the first edge at or after its arrival. A
/// refused request holds back all later ones.
class HbmTiming final : public DramTiming {
 public:
  HbmTiming(const DeviceConfig& device, DramCompletions& completions);
  HbmTiming(const HbmTiming&) = delete;
  HbmTiming& operator=(const HbmTiming&) = delete;

  sc_core::sc_time accept(const DramAccess& access, const sc_core::sc_time& arrival) override;
  void advance(const sc_core::sc_time& now) override;
  std::optional<sc_core::sc_time> deadline() const override;
  /// A channel with requests in its FIFO is counted up to when the last of them leaves that.
  DramCounters counters() override;

 private:
  struct Burst {
    DramAccess access;
    bool write;
    uint64_t requests_left = 0;  // Not yet read or written.
    Cycle finish = 0;
  };

  /// A channel and the FIFO before it. Nothing overtakes in a FIFO, so the channel can run ahead
  /// and take each request at once; the FIFO need only remember when its places fall free.
  struct Lane {
    HbmChannel channel;
    std::vector<Cycle> fifo_free_at;  // A ring.
    size_t fifo_tail = 0;
    bool busy = false;
  };

  uint32_t take_tag();
  void offer(Lane& lane, HbmRequest request);
  void run_busy_channels(HbmChannel::Input input);
  void complete_bursts();
  uint64_t fewest_requests_left() const;

  HbmConfig config_;
  HbmAddressMap map_;
  Clock clock_;
  uint32_t request_bytes_;
  DramCompletions& completions_;
  HbmLog log_;

  std::vector<Lane> lanes_;
  std::vector<Lane*> busy_lanes_;  // The others are empty, and catch up when next used.
  HbmChannel::Input input_while_refused_;
  Cycle now_ = 0;                   // The first cycle that can still accept a request.
  Cycle earliest_column_ = kNever;  // No further read or write issues before this.

  std::vector<Burst> bursts_;  // By tag.
  std::vector<uint32_t> free_tags_;
  uint64_t write_bursts_ = 0;  // Those that have requests left.
};

}  // namespace systole
