#pragma once

#include <string>

#include "tests/support/edited_rtl.h"
#include "tests/support/words.h"

// Each RTL core takes half a minute to build, so tests share these. They are among those that
// `regress --top core` builds. Settings of the memory, and the number of cores, need no new build.
namespace systole::test {

// NOLINTBEGIN(readability-identifier-naming): constants, though a string cannot be constexpr.
inline const std::string kSmallCore =
    " array.rows=4 array.cols=4 sram.kib=16 dma.bytes_per_cycle=16 ";
inline const std::string kOddCoreWithL2 =
    " array.rows=3 array.cols=5 array.float_stages=1 array.overlap=false sram.kib=12 acc.kib=8 "
    "sram.banks=8 sram.bank_bytes_per_cycle=8 dma.bytes_per_cycle=32 dma.burst_bytes=256 "
    "dma.bursts_in_flight=3 command.queue_depth=3 l2.kib=16 ";
inline const std::string kSmallMmaCore =
    " mma.macs_per_cycle=64 sram.kib=16 dma.bytes_per_cycle=16 ";
// NOLINTEND(readability-identifier-naming)

inline std::string as_flags(const std::string& settings) {
  std::string flags;
  for (const std::string& word : words_of(settings)) flags += " --set " + word;
  return flags + ' ';
}

/// A user's core whose DMAs move 4 bytes a cycle. So that one build shows several faults, a strap
/// that each of these settings gives turns on one more.
struct SlowCore : EditedRtl {
  static constexpr const char* kHangs = " host.launch_us=0.007 ";
  static constexpr const char* kWritesTooMuch = " host.launch_us=0.008 ";
  static constexpr const char* kWritesWrongBits = " host.launch_us=0.009 ";

  SlowCore() : EditedRtl("core") {
    const std::string top = "core/systole_core.sv";
    replace("core/systole_registers.sv", "size_within(dma_limit_q)", "size_within(64'd4)");
    replace(top, ".done_i(done)", ".done_i(launch_cycles_i == 7 ? '0 : done)");
    replace(top, ".w_strobes_o(m_axi_wstrb_o)", ".w_strobes_o(own_strobes)");
    replace(top, ".w_data_o(m_axi_wdata_o)", ".w_data_o(own_data)");
    replace(top, "  systole_store #(",
            "  logic [BusBytes*8-1:0] own_data;\n"
            "  assign m_axi_wdata_o = launch_cycles_i == 9 ? ~own_data : own_data;\n"
            "  logic [BusBytes-1:0] own_strobes;\n"
            "  assign m_axi_wstrb_o = launch_cycles_i == 8 ? '1 : own_strobes;\n"
            "  systole_store #(");
  }
};

}  // namespace systole::test
