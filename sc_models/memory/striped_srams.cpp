#include "sc_models/memory/striped_srams.h"

#include <algorithm>
#include <span>
#include <utility>

#include "sc_models/base/divisor.h"
#include "sc_models/memory/memory_target.h"
#include "sc_models/spec/stripes.h"

namespace systole {
namespace {

/// Calls `visit(core, local address, data)` for what a run has in each stripe.
void for_each_stripe(uint64_t address, std::span<uint8_t> data, const auto& visit) {
  const Divisor cores(striped_cores(address));
  for (uint64_t offset = striped_offset(address); !data.empty();) {
    const auto [round, core] = cores.divide(offset / kStripeBytes);
    const size_t bytes = std::min<size_t>(data.size(), kStripeBytes - offset % kStripeBytes);
    visit(core, round * kStripeBytes + offset % kStripeBytes, data.first(bytes));
    offset += bytes;
    data = data.subspan(bytes);
  }
}

}  // namespace

StripedSrams::StripedSrams(const sc_core::sc_module_name& name, const DeviceConfig& device)
    : sc_module(name), sram_bytes_(device.sram.kib * kKiB) {
  const Bandwidth link(device.dma.bytes_per_cycle);
  for (size_t core = 0; core < device.cores; ++core) {
    ports_.emplace_back(sc_core::sc_gen_unique_name("port"), /*timing_only=*/false);
    shares_.push_back({link, link});
  }
}

bool StripedSrams::holds(uint64_t address, uint64_t bytes) const {
  const uint64_t cores = striped_cores(address);
  return is_striped(address) && cores <= ports_.size() &&
         striped_offset(address) + bytes <= cores * sram_bytes_;
}

Cycle StripedSrams::serve(Payload& payload, Cycle now) {
  payload.set_response_status(check_request(payload, kHuge));
  if (!payload.is_response_ok() || payload.get_command() == tlm::TLM_IGNORE_COMMAND) return now;
  for_each_run(payload, [&](uint64_t address, uint64_t bytes) {
    if (!holds(address, bytes)) payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
  });
  if (!payload.is_response_ok()) return now;

  auto* whole = payload.get_extension<BurstExtension>();
  if (whole != nullptr) whole->served = true;
  uint8_t* buffer = payload.get_data_ptr();
  const auto add = [&](size_t core, uint64_t local, std::span<uint8_t> data) {
    Share& share = shares_[core];
    if (!std::exchange(share.is_wanted, true)) {
      wanted_.push_back(core);
      share.burst.begin(payload.get_command(), buffer, whole != nullptr && whole->timing_only);
    }
    share.burst.add(local, static_cast<uint32_t>(data.data() - buffer),
                    static_cast<uint32_t>(data.size()));
  };
  for_each_enabled_run(payload, [&](uint64_t address, std::span<uint8_t> data) {
    for_each_stripe(address, data, add);
  });

  Cycle end = now;
  for (const size_t core : wanted_) {
    Share& share = shares_[core];
    Bandwidth& link = payload.is_write() ? share.writes : share.reads;
    ports_[core].access(share.burst);
    end = std::max(end, link.carry(share.burst.bytes(), now));
    share.is_wanted = false;
  }
  wanted_.clear();
  return end;
}

unsigned StripedSrams::transport_dbg(Payload& payload) {
  const uint32_t bytes = payload.get_data_length();
  if (!payload.is_read() || bytes == 0 || !holds(payload.get_address(), bytes)) return 0;
  for_each_stripe(payload.get_address(), {payload.get_data_ptr(), bytes},
                  [&](size_t core, uint64_t local, std::span<uint8_t> data) {
                    ports_[core].peek(local, static_cast<uint32_t>(data.size()), data.data());
                  });
  return bytes;
}

}  // namespace systole
