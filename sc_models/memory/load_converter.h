#pragma once

#include <cstdint>
#include <vector>

#include "sc_models/memory/dma_stream.h"
#include "sc_models/memory/widener.h"

namespace systole {

/// The values of a load: from a piece's runs as they were read, to its place in local memory.
class LoadConverter {
 public:
  explicit LoadConverter(const DmaContext& context)
      : timing_only_(context.timing_only), sram_(context.sram) {}

  /// Transposes, widens or adds the buffer's piece as its command asks, and writes it.
  void land(DmaBuffer& buffer);

 private:
  void reshape(DmaBuffer& buffer);
  void transpose(DmaBuffer& buffer);
  void add_sums(DmaBuffer& buffer, const SramPort::Block& block, Landing landing);

  bool timing_only_;
  SramPort& sram_;
  Widener widener_;
  std::vector<uint32_t> sums_;
  std::vector<uint8_t> reshaped_;
};

}  // namespace systole
