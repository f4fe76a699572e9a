#include "sc_models/memory/sram.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "sc_models/base/arithmetic.h"
#include "sc_models/tlm/burst.h"

namespace systole {
namespace {

/// DMI is granted a page at a time. An SRAM up to this size is one, so no block is cut in two.
constexpr uint64_t kLargestSramPageBytes = 4096 * kKiB;

MemoryContents sram_of(uint64_t bytes) {
  return {bytes, SparseStore(bytes, std::bit_ceil(std::min(bytes, kLargestSramPageBytes)))};
}

}  // namespace

using sc_core::sc_time;

Sram::Sram(const sc_core::sc_module_name& name, const SramConfig& config, Counters& counters)
    : sc_module(name),
      contents_(sram_of((config.kib + config.acc_kib) * kKiB)),
      counters_(counters) {
  dma_socket.register_nb_transport_fw(this, &Sram::nb_transport<&Sram::serve>);
  dma_socket.register_b_transport(this, &Sram::serve);
  dma_socket.register_transport_dbg(this, &Sram::transport_dbg);
  stripe_socket.register_nb_transport_fw(this, &Sram::nb_transport<&Sram::serve_and_count>);
  stripe_socket.register_b_transport(this, &Sram::serve_and_count);
  stripe_socket.register_transport_dbg(this, &Sram::transport_dbg);
  contents_.serve_untimed_on(engine_socket);
}

void Sram::move_contents(ByteStore* elsewhere) {
  std::vector<uint8_t> bytes(contents_.capacity_bytes);
  contents_.read(0, bytes);
  contents_.elsewhere = elsewhere;
  contents_.write(0, bytes);
}

void Sram::serve_and_count(Payload& payload, sc_time& /*delay*/) {
  contents_.serve(payload);
  if (payload.is_response_ok() && payload.get_command() != tlm::TLM_IGNORE_COMMAND)
    counters_.bank_bytes += bytes_in(payload);
}

}  // namespace systole
