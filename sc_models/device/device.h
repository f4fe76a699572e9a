#pragma once

#include <deque>
#include <optional>
#include <systemc>
#include <tlm>

#include "sc_models/device/coordinator.h"
#include "sc_models/device/interconnect.h"

namespace systole {

using OptionalInput =
    sc_core::sc_port<sc_core::sc_signal_in_if<bool>, 1, sc_core::SC_ZERO_OR_MORE_BOUND>;

/// All of a device but its two sockets.
class DeviceBody : public sc_core::sc_module {
 public:
  sc_core::sc_out<bool> interrupt{"interrupt"};
  /// Active high. It may be left unbound.
  OptionalInput reset{"reset"};

  const Sram& sram(size_t core) const { return cores_.at(core).sram(); }
  uint64_t finished_blocks() const { return dispatcher_.finished_blocks(); }

 protected:
  DeviceBody(const sc_core::sc_module_name& name, const DeviceConfig& config,
             const ModelOptions& options);

  TargetSocket& inner_registers() { return register_block_.socket; }
  InitiatorSocket& inner_memory() { return *outermost_; }

 private:
  using SC_CURRENT_USER_MODULE = DeviceBody;

  void on_reset() { register_block_.hold_in_reset(reset.size() > 0 && reset->read()); }

  Scheduler scheduler_;
  CounterBlock counters_;
  Dispatcher dispatcher_;
  // Built in this order, which is that of their turns within a cycle.
  RegisterBlock register_block_;
  std::deque<Core> cores_;
  std::optional<Interconnect> interconnect_;
  std::optional<L2> l2_;
  std::optional<Coordinator> coordinator_;
  Links links_;
  InitiatorSocket* outermost_ = nullptr;
};

/// The accelerator without its memory: cores, interconnect and L2. Both sockets speak the base
/// protocol and need no extension; register offsets are decoded from zero. Their widths only decide
/// what they bind to.
template <unsigned MemoryBits = 32, unsigned RegisterBits = MemoryBits>
class BasicDevice : public DeviceBody {
 public:
  tlm::tlm_target_socket<RegisterBits> registers{"registers"};
  tlm::tlm_initiator_socket<MemoryBits> memory{"memory"};

  /// Throws InputError if a setting is out of range.
  BasicDevice(const sc_core::sc_module_name& name, const DeviceConfig& config,
              const ModelOptions& options = {})
      : DeviceBody(name, config, options) {
    expose_socket(inner_registers(), registers);
    expose_socket(inner_memory(), memory);
  }
};

using Device = BasicDevice<>;

}  // namespace systole
