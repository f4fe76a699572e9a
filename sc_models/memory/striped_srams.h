#pragma once

#include <deque>
#include <systemc>
#include <vector>

#include "sc_models/memory/bandwidth.h"
#include "sc_models/memory/sram_port.h"
#include "sc_models/spec/device_config.h"

namespace systole {

/// The cores' SRAMs as one memory, at the addresses of spec/stripes.h. Each is reached through a
/// link as wide as a DMA, each way.
class StripedSrams : public sc_core::sc_module {
 public:
  using Payload = tlm::tlm_generic_payload;

  StripedSrams(const sc_core::sc_module_name& name, const DeviceConfig& device);

  SramPort& port(size_t core) { return ports_[core]; }

  /// Moves a transaction's data and sets its status. Returns the cycle in which it ends.
  Cycle serve(Payload& payload, Cycle now);
  /// It only reads.
  unsigned transport_dbg(Payload& payload);

 private:
  /// What one core has of the transaction in hand.
  struct Share {
    Bandwidth reads, writes;
    Burst burst;
    bool is_wanted = false;
  };

  bool holds(uint64_t address, uint64_t bytes) const;

  uint64_t sram_bytes_;
  std::deque<SramPort> ports_;
  std::deque<Share> shares_;
  std::vector<size_t> wanted_;
};

}  // namespace systole
