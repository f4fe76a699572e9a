#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "sc_models/device/stand_in.h"
#include "tb/platform/axi_bridge.h"
#include "tb/platform/hang_watch.h"
#include "tb/platform/vector_bridge.h"
#include "tb/verilated/rtl_core.h"

namespace systole {

/// A Verilated core in a model core's place.
///
/// The device's register block stays the host's side of all cores, since an access to it takes no
/// time and one on AXI4-Lite takes cycles. What the host writes there is written on to the RTL, and
/// samples, faults and the ring's head are read from the RTL. Those reads look ahead, so that the
/// host has them in the model's cycle. An idle core counts nothing, so it is clocked only for its
/// registers, and in no time.
class BridgedCore final : public StandIn {
 public:
  BridgedCore(const StandInContext& context, std::unique_ptr<RtlCore> rtl, Unit engine,
              std::shared_ptr<HangWatch> watch);

  Cycle tick(Cycle now) override;

  void read(uint64_t address, std::span<uint8_t> bytes) const override {
    rtl_->read_local(address, bytes);
  }
  void write(uint64_t address, std::span<const uint8_t> bytes) override {
    rtl_->write_local(address, bytes);
  }

  bool needs_coordinator() const override;
  bool has_work() const override;
  void begin_submission(Cycle first_cycle, uint64_t dma_limit) override;
  const Barrier* barrier() const override { return barrier_ ? &*barrier_ : nullptr; }
  void pass_barrier(Cycle now) override;
  void await_stores(bool awaits, Cycle /*now*/) override { pins_.awaits_stores.set(awaits); }
  void refuse_barrier(Fault cause) override;
  void stop() override { pins_.stop.set(!has_fault_); }
  bool has_fault() const override { return has_fault_; }
  bool is_quiet() const override { return pins_.quiet.is_high(); }
  FaultReport abandon_submission() override;

 private:
  /// Ends the cycle that is on the pins, and puts cycle `now` there.
  void step(Cycle now);
  /// Clocks an idle core until its registers have been served, and it has seen what they say.
  void serve_registers(Cycle now);
  void write_on_registers();
  void read_head();
  void serve_interrupt();
  void read_progress(Cycle now);
  void end_submission();
  /// The host has reset the device, and the RTL has yet to hear of it.
  bool is_stale() const { return resets_ != device_registers_.resets(); }

  size_t core_;
  Counters& counters_;
  RegisterBlock& device_registers_;
  MemoryPort& memory_;
  Cycle launch_cycles_;
  Cycle longest_pause_cycles_;
  size_t engine_work_;  ///< The offset of a counter that moves while the engine works.
  std::shared_ptr<HangWatch> watch_;
  std::unique_ptr<RtlCore> rtl_;
  CoordinationPins& pins_ = rtl_->coordination();
  RegisterMaster& registers_ = rtl_->registers();
  AxiBridge axi_;
  VectorBridge vector_;

  // As the RTL has them.
  RingRegisters ring_;
  uint64_t dma_limit_ = 0;
  uint64_t resets_ = 0;

  Cycle driven_cycle_ = 0;
  bool is_running_ = false;
  bool has_fault_ = false;
  std::optional<Barrier> barrier_;
  uint64_t samples_ = 0;
  uint64_t work_ = 0;  ///< A sum of counters, which moves while a unit works.
};

}  // namespace systole
