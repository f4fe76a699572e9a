#include "sc_models/memory/l2.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "sc_models/base/arithmetic.h"
#include "sc_models/memory/memory_target.h"
#include "sc_models/spec/launch.h"

namespace systole {
namespace {

using sc_core::sc_time;

/// A scattered read can miss far more than it asks for; it then takes several fills.
constexpr uint64_t kLargestFillBytes = 1024 * kKiB;

void wait_for(L2Transfer& transfer, L2Access& access) {
  if (!transfer.waiting.empty() && transfer.waiting.back() == &access) return;
  transfer.waiting.push_back(&access);
  ++access.awaited;
}

}  // namespace

L2::L2(const sc_core::sc_module_name& name, const DeviceConfig& device, bool timing_only,
       Scheduler& scheduler, Counters& counters)
    : sc_module(name),
      line_bytes_(device.l2.line_bytes),
      line_shift_(std::countr_zero(line_bytes_)),
      latency_cycles_(device.l2.latency_cycles),
      timing_only_(timing_only),
      counters_(counters),
      alarm_(scheduler, [this](Cycle now) { tick(now); }),
      port_("port", alarm_, counters,
            std::max(line_bytes_, kSegmentBytes)),  // Slices work side by side.
      tags_(device),
      slices_(device.memory.channels, Bandwidth(device.l2.bytes_per_cycle)) {
  socket.register_nb_transport_fw(this, &L2::nb_transport);
  socket.register_b_transport(this, &L2::b_transport);
  socket.register_transport_dbg(this, &L2::transport_dbg);
  port_.socket.bind(memory);
}

tlm::tlm_sync_enum L2::nb_transport(Payload& payload, tlm::tlm_phase& phase, sc_time& delay) {
  if (phase != tlm::BEGIN_REQ) return responder_.on_later_phase(payload, phase, delay);
  if (payload.has_mm()) payload.acquire();
  accept(payload, nullptr, delay);
  phase = tlm::END_REQ;
  return tlm::TLM_UPDATED;
}

void L2::b_transport(Payload& payload, sc_time& delay) {
  wait(std::exchange(delay, sc_core::SC_ZERO_TIME));
  sc_core::sc_event finished;
  accept(payload, &finished, delay);
  wait(finished);
}

void L2::add_parts(uint64_t address, std::span<uint8_t> data) {
  while (!data.empty()) {
    const auto offset = static_cast<uint32_t>(address & (line_bytes_ - 1));
    const size_t bytes = std::min<size_t>(data.size(), line_bytes_ - offset);
    parts_.push_back({tags_.set_of(address >> line_shift_), offset, data.first(bytes)});
    address += bytes;
    data = data.subspan(bytes);
  }
}

/// The memory always has the latest bytes, so only writes concern the lines. They leave every
/// tag as it is, since no cycle may depend on them.
unsigned L2::transport_dbg(Payload& payload) {
  const uint64_t address = payload.get_address();
  const unsigned bytes = memory->transport_dbg(payload);
  parts_.clear();
  if (payload.is_write()) add_parts(address, {payload.get_data_ptr(), bytes});
  for (const Part& part : parts_) {
    L2Tags::Entry* entry = part.set.find();
    if (entry == nullptr) continue;
    if (entry->fill == nullptr) {
      update(*entry, part);
    } else {
      entry->fill->patches.push_back(
          {entry->place_in_fill * line_bytes_ + part.offset, {part.data.begin(), part.data.end()}});
    }
  }
  return bytes;
}

void L2::accept(Payload& payload, sc_core::sc_event* caller, const sc_time& delay) {
  const Cycle arrival = alarm_.cycle_after(delay);
  L2Access& access = accesses_.take() = {&payload, caller, arrival, arrival};
  auto* burst = payload.get_extension<BurstExtension>();
  payload.set_response_status(check_request(payload, kHuge));
  if (payload.is_response_ok() && payload.get_command() != tlm::TLM_IGNORE_COMMAND) {
    if (burst != nullptr) burst->served = true;
    if (payload.is_write()) {
      write(access);
    } else if (is_timed_as_write(payload)) {
      look_up(access);
      pass_on(access);
    } else if (burst != nullptr && burst->uncached) {
      pass_on(access);
    } else {
      read(access);
    }
  }
  if (access.awaited == 0) alarm_.wake_at(finish(access));
}

void L2::look_up(L2Access& access) {
  parts_.clear();
  for_each_enabled_run(*access.payload, [&](uint64_t address, std::span<uint8_t> data) {
    add_parts(address, data);
  });
  for (const Part& part : parts_) {
    // A slice has its share of the width, which is the whole width for a multiple of the bytes.
    const uint64_t bytes = part.data.size() * slices_.size();
    access.ready_at =
        std::max(access.ready_at, slices_[part.set.slice()].carry(bytes, access.arrival));
  }
}

void L2::read(L2Access& access) {
  L2Transfer* fill = nullptr;
  const auto fetch = [&](L2Tags::Entry& entry) {
    if (fill == nullptr || fill->lines.size() * line_bytes_ == kLargestFillBytes) {
      fill = &queue_transfer(access);
    }
    entry.fill = fill;
    entry.place_in_fill = static_cast<uint32_t>(fill->lines.size());
    fill->lines.push_back(entry.line);
    return &entry;
  };
  look_up(access);
  for (Part& part : parts_) {
    const L2Tags::Entry* entry = part.set.use();
    ++(entry != nullptr ? counters_.l2_hits : counters_.l2_misses);
    if (entry == nullptr) entry = fetch(part.set.replace());
    if (entry->fill != nullptr) wait_for(*entry->fill, access);
    if (timing_only_) continue;
    if (entry->fill == nullptr) {
      store_.read(address_of(*entry) + part.offset, part.data);
    } else {
      entry->fill->copies.push_back({entry->place_in_fill * line_bytes_ + part.offset,
                                     static_cast<uint32_t>(part.data.size()), part.data.data()});
    }
  }
}

void L2::write(L2Access& access) {
  look_up(access);
  for (Part& part : parts_) {
    L2Tags::Entry* entry = part.set.use();
    if (entry == nullptr && part.data.size() == line_bytes_) entry = &part.set.replace();
    if (entry != nullptr) update(*entry, part);
  }
  pass_on(access);
}

/// A fill that is under way brings older bytes. Earlier reads get them, and the line is not kept.
void L2::update(L2Tags::Entry& entry, const Part& part) {
  if (entry.fill != nullptr) {
    entry.line = L2Tags::kEmpty;
  } else if (!timing_only_) {
    store_.write(address_of(entry) + part.offset, part.data);
  }
}

void L2::pass_on(L2Access& access) {
  const Payload& payload = *access.payload;
  const auto* original = payload.get_extension<BurstExtension>();
  L2Transfer& transfer = queue_transfer(access);
  Burst& burst = transfer.burst;
  burst.begin(payload.get_command(), payload.get_data_ptr(),
              original != nullptr && original->timing_only);
  if (original != nullptr && original->uncached) burst.bypass_caches();
  if (original != nullptr && original->timed_as_write) burst.time_as_write();
  for_each_enabled_run(payload, [&](uint64_t address, std::span<uint8_t> data) {
    burst.add(address, static_cast<uint32_t>(data.data() - payload.get_data_ptr()),
              static_cast<uint32_t>(data.size()));
  });
  wait_for(transfer, access);
}

L2Transfer& L2::queue_transfer(const L2Access& access) {
  L2Transfer& transfer = *unsent_.emplace_back(&transfers_.take());
  transfer.from = access.arrival;
  transfer.lines.clear();
  transfer.copies.clear();
  transfer.patches.clear();
  transfer.waiting.clear();
  alarm_.wake_at(transfer.from);
  return transfer;
}

void L2::tick(Cycle now) {
  const auto send_at = [&] {
    return unsent_.empty() ? kNever : std::max(unsent_.front()->from, port_.free_at());
  };
  const auto answer_at = [&] {
    return answered_.empty() ? kNever : answered_.front()->answered_at;
  };
  const auto response_at = [&] { return responses_.empty() ? kNever : responses_.begin()->first; };

  port_.begin_cycle(now);
  for (; send_at() <= now; unsent_.pop_front()) send(*unsent_.front(), now);
  for (; answer_at() <= now; answered_.pop_front())
    finish(static_cast<L2Transfer&>(*answered_.front()));
  for (; response_at() <= now; responses_.erase(responses_.begin())) {
    respond(*responses_.begin()->second);
  }
  alarm_.wake_at(std::min({send_at(), answer_at(), response_at(), port_.next_cycle()}));
}

void L2::send(L2Transfer& transfer, Cycle now) {
  if (!transfer.lines.empty()) {
    transfer.data.resize(std::max(transfer.data.size(), transfer.lines.size() * line_bytes_));
    transfer.burst.begin(tlm::TLM_READ_COMMAND, transfer.data.data(), timing_only_);
    for (const uint64_t line : transfer.lines) {
      transfer.burst.add(line << line_shift_, transfer.burst.bytes(), line_bytes_);
    }
  }
  transfer.answers = &answered_;
  port_.send(transfer, now);
}

void L2::finish(L2Transfer& transfer) {
  if (!transfer.ok) invalidate();  // No line may stand for an address that the memory refuses.
  for (const L2Transfer::Patch& patch : transfer.patches)
    std::ranges::copy(patch.bytes, &transfer.data[patch.at]);
  const uint8_t* bytes = transfer.data.data();
  for (const uint64_t line : transfer.lines) {
    L2Tags::Entry* entry = tags_.set_of(line).find();
    if (entry != nullptr && entry->fill == &transfer) {
      entry->fill = nullptr;
      if (!timing_only_) store_.write(address_of(*entry), {bytes, line_bytes_});
    }
    bytes += line_bytes_;
  }
  counters_.dram_read_bytes += transfer.lines.size() * line_bytes_;
  for (const L2Transfer::Copy& copy : transfer.copies) {
    if (transfer.ok) std::copy_n(&transfer.data[copy.from], copy.bytes, copy.to);
  }
  for (L2Access* access : transfer.waiting) {
    access->ready_at = std::max(access->ready_at, transfer.answered_at);
    if (!transfer.ok) access->payload->set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
    if (--access->awaited == 0) finish(*access);
  }
  transfers_.give_back(transfer);
}

Cycle L2::finish(L2Access& access) {
  return responses_.emplace(access.ready_at + latency_cycles_, &access)->first;
}

void L2::respond(L2Access& access) {
  if (access.caller != nullptr) {
    access.caller->notify();
  } else {
    responder_.respond(*access.payload, sc_core::sc_time_stamp());
  }
  accesses_.give_back(access);
}

}  // namespace systole
