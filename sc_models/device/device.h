#pragma once

#include <memory>
#include <span>
#include <systemc>
#include <tlm>

#include "sc_models/device/model_options.h"
#include "sc_models/spec/device_config.h"
#include "sc_models/tlm/links.h"

namespace systole {

class Sram;

using OptionalInput =
    sc_core::sc_port<sc_core::sc_signal_in_if<bool>, 1, sc_core::SC_ZERO_OR_MORE_BOUND>;

/// All of a device but its two sockets.
class DeviceBody : public sc_core::sc_module {
 public:
  sc_core::sc_out<bool> interrupt{"interrupt"};
  /// Active high. It may be left unbound.
  OptionalInput reset{"reset"};

  ~DeviceBody() override;

  const Sram& sram(size_t core) const;
  /// For a testbench: the bytes that a core would read at those addresses, wherever they are.
  void peek(uint64_t address, std::span<uint8_t> bytes);
  uint64_t finished_blocks() const;
  /// Likewise, after a reset: the cores' stand-ins take over, or give back to the models. Local
  /// memory keeps its contents, and so does the L2 if the next submission `goes_on` from the last.
  void hand_over(bool to_stand_ins, bool goes_on);

 protected:
  DeviceBody(const sc_core::sc_module_name& name, const DeviceConfig& config,
             const ModelOptions& options);

  TargetSocket& inner_registers();
  InitiatorSocket& inner_memory();

 private:
  using SC_CURRENT_USER_MODULE = DeviceBody;
  struct Parts;

  void on_reset();

  std::unique_ptr<Parts> parts_;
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
