#pragma once

#include <stdexcept>
#include <string>

#include "tb/os/scratch.h"
#include "tb/verilated/rtl_sources.h"

namespace systole::test {

/// A user's copy of the RTL, in a folder of its own.
class EditedRtl {
 public:
  EditedRtl() {
    for (const auto& [name, text] : load_rtl().files) scratch_.write(kName + name, text);
  }

  EditedRtl& replace(const std::string& file, const std::string& old, const std::string& with) {
    std::string text = read_bytes(folder() + file);
    if (text.find(old) == std::string::npos) throw std::logic_error(file + " has no " + old);
    scratch_.write(kName + file, text.replace(text.find(old), old.size(), with));
    return *this;
  }

  /// One more register behind the results. It ignores back-pressure, which the device never gives.
  EditedRtl& add_output_register() {
    replace("systole_array.sv", "assign out_valid_o = out_valid_q;",
            "always_ff @(posedge clk_i) out_valid_o <= rst_ni && out_valid_q;");
    replace("systole_array.sv", "assign out_last_o = out_last_q;",
            "always_ff @(posedge clk_i) out_last_o <= rst_ni && out_last_q;");
    return replace("systole_array.sv", "assign out_o = out_q;",
                   "always_ff @(posedge clk_i) out_o <= rst_ni ? out_q : '0;");
  }

  std::string folder() const { return scratch_.path() / kName; }

 private:
  static constexpr const char* kName = "it's my $rtl/";  // A name that a shell would mangle.
  ScratchFolder scratch_;
};

}  // namespace systole::test
