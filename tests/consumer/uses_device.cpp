// A preset device with wide sockets, on our own memory, and a register read with plain TLM.

#include <tlm_utils/simple_initiator_socket.h>

#include "sc_models/device/device.h"
#include "sc_models/memory/dram.h"
#include "sw/workload/device_file.h"

namespace {

struct Processor : sc_core::sc_module {
  explicit Processor(const sc_core::sc_module_name& name) : sc_module(name) {}

  bool reads_first_register() {
    uint64_t value = 0;
    tlm::tlm_generic_payload payload;
    payload.set_read();
    payload.set_data_ptr(reinterpret_cast<unsigned char*>(&value));
    payload.set_data_length(sizeof value);
    return registers->transport_dbg(payload) == sizeof value && value != 0;
  }

  tlm_utils::simple_initiator_socket<Processor> registers{"registers"};
  tlm_utils::simple_initiator_socket<Processor> memory{"memory"};
};

}  // namespace

int sc_main(int /*argc*/, char** /*argv*/) {
  const systole::DeviceConfig config = systole::load_device("edge");
  systole::BasicDevice<128, 32> device("npu", config, systole::ModelOptions{.threads = 1});
  systole::Dram dram("dram", config);
  Processor processor("processor");
  sc_core::sc_signal<bool> interrupt("interrupt");
  systole::bind_sockets(device.memory, dram.socket);
  processor.registers.bind(device.registers);
  processor.memory.bind(dram.host_socket);
  device.interrupt.bind(interrupt);
  sc_core::sc_start(sc_core::SC_ZERO_TIME);
  return processor.reads_first_register() ? 0 : 1;
}
