#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "tb/cosim/core_dut.h"
#include "tests/support/edited_rtl.h"
#include "tests/support/words.h"

// Each RTL core takes a while to build, so tests share those of `regress --top core`. Settings of
// the memory, and the number of cores, need no new build.
namespace systole::test {

inline std::string settings_of_usual_core(std::string_view name) {
  const std::vector<CoreDut> cores = usual_cores();
  const auto core =
      std::ranges::find_if(cores, [&](const CoreDut& one) { return one.name().starts_with(name); });
  return fmt::format(" {} ", fmt::join(core->assignments, " "));
}

inline std::string small_core() { return settings_of_usual_core("core-4x4"); }
inline std::string odd_core_with_l2() { return settings_of_usual_core("core-3x5"); }
inline std::string narrowest_core() { return settings_of_usual_core("core-2x2"); }
inline std::string small_mma_core() { return settings_of_usual_core("core-mma"); }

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
