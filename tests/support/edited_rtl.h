#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "tb/os/scratch.h"
#include "tb/verilated/rtl_sources.h"

namespace systole::test {

/// A user's copy of the RTL, in a folder of its own.
class EditedRtl {
 public:
  explicit EditedRtl(std::string_view part = "array") {
    for (const auto& [name, text] : load_rtl({}, part).files) scratch_.write(kName + name, text);
  }

  EditedRtl& replace(const std::string& file, const std::string& old, const std::string& with) {
    std::string text = read_bytes(folder() + file);
    if (text.find(old) == std::string::npos) throw std::logic_error(file + " has no " + old);
    scratch_.write(kName + file, text.replace(text.find(old), old.size(), with));
    return *this;
  }

  /// Puts `items` at the end of the top module.
  EditedRtl& add(const std::string& items) {
    return replace("systole_array.sv", "endmodule", items + "\nendmodule");
  }

  /// The FIFO's ports become `valid`, `ready`, `last` and `row`, which `items` join to the array's.
  EditedRtl& intercept_results(const std::string& items) {
    replace("systole_array.sv", "  systole_results #(",
            "  logic valid, ready, last;\n  logic [Cols*32-1:0] row;\n  systole_results #(");
    replace("systole_array.sv",
            ".out_valid_o,\n      .out_ready_i,\n      .out_last_o,\n      .out_o",
            ".out_valid_o(valid), .out_ready_i(ready), .out_last_o(last), .out_o(row)");
    return add(items);
  }

  /// One more register behind the results: a sound array, but a slower one.
  EditedRtl& add_output_register() {
    return intercept_results(R"(
      assign ready = !out_valid_o || out_ready_i;
      always_ff @(posedge clk_i) begin
        if (ready) {out_valid_o, out_last_o, out_o} <= {valid, last, row};
        if (!rst_ni) out_valid_o <= 1'b0;
      end)");
  }

  /// Gives out_valid_o and out_last_o these expressions, in terms of intercept_results().
  EditedRtl& drive_flags(const std::string& valid, const std::string& last = "last") {
    return intercept_results("assign {ready, out_o} = {out_ready_i, row};\nassign out_valid_o = " +
                             valid + ";\nassign out_last_o = " + last + ";");
  }

  /// As an array that was written without it, and so has one stage.
  EditedRtl& drop_float_stages() {
    for (auto [name, text] : load_rtl(folder()).files) {
      for (size_t at = 0; (at = text.find("FloatStages", at)) != std::string::npos;)
        text.replace(at, 1, "f");
      scratch_.write(kName + name, text);
    }
    return *this;
  }

  std::string folder() const { return scratch_.path() / kName; }

 private:
  static constexpr const char* kName = "it's my $rtl/";  // A name that a shell would mangle.
  ScratchFolder scratch_;
};

}  // namespace systole::test
