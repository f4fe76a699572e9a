#include "tb/verilated/register_master.h"

#include <fmt/core.h>

#include <utility>

#include "sc_models/compute/array_pins.h"

namespace systole {

void RegisterMaster::drive() {
  const Access* access = is_busy() ? &accesses_.front() : nullptr;
  const bool reads = access != nullptr && !access->written;
  const bool writes = access != nullptr && access->written;
  ar_.valid.set(reads && !access->has_sent_address);
  aw_.valid.set(writes && !access->has_sent_address);
  w_.valid.set(writes && !access->has_sent_data);
  r_.ready.set(reads);
  b_.ready.set(writes);
  if (reads) ar_address_.set_value(access->offset);
  if (!writes) return;
  aw_address_.set_value(access->offset);
  w_data_.set_value(*access->written);
  w_strobes_.set_value(0xFF);
}

void RegisterMaster::observe() {
  constexpr uint32_t kPatienceCycles = 1000;
  if (!is_busy()) return;
  Access& access = accesses_.front();
  if (ar_.is_taken() || aw_.is_taken()) access.has_sent_address = true;
  if (w_.is_taken()) access.has_sent_data = true;
  if (++access.waited_cycles > kPatienceCycles) {
    throw ArrayError(fmt::format("time-out: the RTL core's register {:#x} has not {} in {} cycles",
                                 access.offset, access.awaited != nullptr ? "changed" : "answered",
                                 kPatienceCycles));
  }
  if (r_.is_taken()) return finish(r_response_);
  if (b_.is_taken()) finish(b_response_);
}

void RegisterMaster::finish(const RtlPort& response) {
  Access& access = accesses_.front();
  if (static_cast<AxiResponse>(response.value()) != AxiResponse::okay)
    throw ArrayError(
        fmt::format("the RTL core refused an access to register {:#x}", access.offset));
  access.has_sent_address = false;
  if (access.awaited != nullptr && !access.awaited(r_data_.value())) return;
  const OnRead on_read = std::move(access.on_read);
  accesses_.pop_front();
  if (on_read) on_read(r_data_.value());
}

RegisterMaster::Queue RegisterMaster::rehearse() {
  Queue waiting = accesses_;
  for (Access& access : accesses_) access.on_read = {};
  return waiting;
}

}  // namespace systole
