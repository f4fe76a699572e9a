#pragma once

#include <tlm_utils/passthrough_target_socket.h>

#include <deque>
#include <functional>
#include <optional>
#include <systemc>
#include <vector>

#include "sc_models/device/counter_block.h"
#include "sc_models/spec/capabilities.h"
#include "sc_models/spec/registers.h"
#include "sc_models/tlm/scheduler.h"

namespace systole {

struct FaultReport {
  Fault fault = Fault::none;
  uint64_t command = 0;  ///< As in the registers.
  uint64_t other = 0;
  uint64_t core = 0;
};

struct RingRegisters {
  uint64_t base = 0;
  uint64_t entries = 0;
  uint64_t head = 0;
  uint64_t doorbell = 0;
  uint64_t tail = 0;  ///< The doorbell, as the core sees it.
};

/// The registers of registers.h and the interrupt. An access takes no time, and the device sees a
/// write at its next clock edge. An access is to a whole register or to either half.
class RegisterBlock : public sc_core::sc_module {
 public:
  tlm_utils::passthrough_target_socket<RegisterBlock> socket{"socket"};
  sc_core::sc_out<bool> interrupt{"interrupt"};

  RegisterBlock(const sc_core::sc_module_name& name, const Capabilities& capabilities,
                Scheduler& scheduler, const CounterBlock& counters);

  // The device's side.

  /// Told of each write as it takes effect: with its core for a doorbell, and 0 otherwise.
  std::function<void(size_t core, Cycle now)> on_write;

  /// Follows the reset pin.
  void hold_in_reset(bool is_held);

  const RingRegisters& ring(size_t core) const { return rings_[core]; }
  void advance_head(size_t core, uint64_t descriptors);
  bool reset_requested() const { return reset_requested_; }
  /// How many have been carried out.
  uint64_t resets() const { return resets_; }
  uint64_t dma_limit() const { return dma_limit_; }
  uint64_t core_limit() const { return core_limit_; }
  Status status() const { return status_; }
  bool has_space_for_sample() const { return samples_.size() < kSampleSlots; }
  void push_sample(const Counters& sample);
  void begin_submission() { status_ = Status::running; }
  /// Also carries out a reset that was requested meanwhile.
  void end_submission(const FaultReport& report);

 private:
  using SC_CURRENT_USER_MODULE = RegisterBlock;

  /// A register, by its offset for core 0.
  struct Address {
    uint64_t offset;
    size_t core = 0;
  };
  struct PostedWrite {
    Cycle at;
    Address address;
    uint64_t value;
  };

  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
  tlm::tlm_sync_enum nb_transport(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                  sc_core::sc_time& delay);
  unsigned transport_dbg(tlm::tlm_generic_payload& payload);
  tlm::tlm_response_status access(tlm::tlm_generic_payload& payload, const sc_core::sc_time& delay);

  static Address decode(uint64_t address);
  std::optional<uint64_t> read(Address address) const;
  void tick(Cycle now);
  uint64_t read_half(uint64_t address, uint64_t present);
  void write(Address address, uint64_t value, const sc_core::sc_time& delay);
  void reset();
  void raise(uint64_t causes);
  void drive_interrupt() { interrupt = (irq_status_ & irq_enable_) != 0; }

  Capabilities capabilities_;
  Alarm alarm_;
  const CounterBlock& counters_;
  Status status_ = Status::idle;
  uint64_t irq_status_ = 0;
  uint64_t irq_enable_ = 0;
  uint64_t dma_limit_ = 0, core_limit_ = 0;
  FaultReport fault_;
  std::vector<RingRegisters> rings_;
  bool reset_requested_ = false;
  uint64_t resets_ = 0;
  bool is_held_ = false;
  /// The high half that belongs to the low half last read, until any other half is read, or a
  /// write.
  struct {
    uint64_t address = 0;
    uint64_t value = 0;
  } latch_;
  std::deque<Counters> samples_;
  std::deque<PostedWrite> posted_;
  sc_core::sc_event irq_changed_;
};

}  // namespace systole
