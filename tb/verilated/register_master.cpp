#include "tb/verilated/register_master.h"

#include <fmt/core.h>

#include <utility>

#include "sc_models/compute/array_pins.h"

namespace systole {

void RegisterMaster::drive() {
  const Access* access = is_busy() ? &accesses_.front() : nullptr;
  const bool reads = access != nullptr && access->on_read;
  const bool writes = access != nullptr && !access->on_read;
  ar_.valid.set(reads && !access->has_sent_address);
  aw_.valid.set(writes && !access->has_sent_address);
  w_.valid.set(writes && !access->has_sent_data);
  r_.ready.set(reads);
  b_.ready.set(writes);
  if (reads) ar_address_.set_value(access->offset);
  if (!writes) return;
  aw_address_.set_value(access->offset);
  w_data_.set_value(access->value);
  w_strobes_.set_value(0xFF);
}

void RegisterMaster::observe() {
  constexpr uint32_t kPatienceCycles = 1000;
  if (!is_busy()) return;
  Access& access = accesses_.front();
  if (ar_.is_taken() || aw_.is_taken()) access.has_sent_address = true;
  if (w_.is_taken()) access.has_sent_data = true;
  if (r_.is_taken()) return finish(r_response_);
  if (b_.is_taken()) return finish(b_response_);
  if (++waited_cycles_ < kPatienceCycles) return;
  throw ArrayError(
      fmt::format("time-out: the RTL core has not answered for register {:#x} in {} cycles",
                  access.offset, kPatienceCycles));
}

void RegisterMaster::finish(const RtlPort& response) {
  const Access access = std::move(accesses_.front());
  accesses_.pop_front();
  waited_cycles_ = 0;
  if (static_cast<AxiResponse>(response.value()) != AxiResponse::okay)
    throw ArrayError(
        fmt::format("the RTL core refused an access to register {:#x}", access.offset));
  if (access.on_read) access.on_read(r_data_.value());
}

void RegisterMaster::reset() {
  accesses_.clear();
  waited_cycles_ = 0;
}

}  // namespace systole
