#define SC_INCLUDE_DYNAMIC_PROCESSES
#include "tests/sc_models/memory/target_bench.h"

#include <gmock/gmock.h>

#include <utility>

#include "tests/sc_models/memory/dram_bench.h"

namespace systole::test {

using sc_core::sc_time;

Caller::Caller(const sc_core::sc_module_name& name) : sc_module(name) {
  socket.register_nb_transport_bw(this, &Caller::on_response);
}

tlm::tlm_response_status Caller::send(Access& access, Transport transport, sc_time delay) {
  if (transport == Transport::blocking) {
    socket->b_transport(access, delay);
    wait(delay);
    return access.get_response_status();
  }
  access.set_mm(this);
  access.acquire();
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  if (socket->nb_transport_fw(access, phase, delay) == tlm::TLM_COMPLETED) responded_.notify(delay);
  wait(responded_);
  access.release();
  return access.get_response_status();
}

tlm::tlm_sync_enum Caller::on_response(tlm::tlm_generic_payload& /*payload*/,
                                       tlm::tlm_phase& /*phase*/, sc_time& delay) {
  responded_.notify(delay);
  return tlm::TLM_COMPLETED;
}

bool Caller::ask_dmi(uint64_t address, tlm::tlm_dmi& dmi) {
  Access request(tlm::TLM_READ_COMMAND, address, {});
  return socket->get_direct_mem_ptr(request, dmi);
}

Bytes Caller::peek(uint64_t address, size_t bytes) {
  Access read(tlm::TLM_READ_COMMAND, address, Bytes(bytes, 0xee));
  read.data.resize(socket->transport_dbg(read));
  return read.data;
}

unsigned Caller::poke(uint64_t address, Bytes bytes) {
  Access write(tlm::TLM_WRITE_COMMAND, address, std::move(bytes));
  return socket->transport_dbg(write);
}

TargetBench::TargetBench()
    : dram("dram", hbm2()), sram("sram", {.kib = 100, .acc_kib = 4}, counters) {
  links.connect(device.socket, dram.socket);
  links.connect(host.socket, dram.host_socket);
  links.connect(dma.socket, sram.dma_socket);
  links.connect(engine.socket, sram.engine_socket);
}

void TargetBench::run(const std::function<void()>& test) const {
  bool finished = false;
  sc_core::sc_spawn([&] {
    test();
    finished = true;
  });
  sc_core::sc_start();
  EXPECT_TRUE(finished);
  EXPECT_THAT(watch.violations(), testing::IsEmpty());
}

}  // namespace systole::test
