#pragma once

#include <fmt/core.h>

#include <string>

namespace systole::test {

/// A Liberty library whose delays are the same at any load, so that paths can be added up by hand.
struct TinyCells {
  static constexpr double kGatePs = 20, kClockToOutputPs = 50, kSetupPs = 30;
  static constexpr double kGateUm2 = 2, kFlipFlopUm2 = 10;

  bool in_ns = false;  ///< And in pF. Else in ps and fF.

  std::string table(const char* name, const char* shape, double ps) const {
    const std::string row = fmt::format("\"{0}, {0}, {0}\"", scaled(ps));
    return fmt::format("{0} ({1}) {{ values ({2}, {2}, \\\n {2}); }}\n", name, shape, row);
  }

  std::string arc(char from, const char* kind, double ps) const {
    return fmt::format("timing () {{ related_pin : \"{}\"; {};\n{}{}{}{}}}\n", from, kind,
                       table("cell_rise", "delay", ps), table("cell_fall", "delay", ps),
                       table("rise_transition", "delay", 10),
                       table("fall_transition", "delay", 10));
  }

  std::string input(char name, const std::string& more = "") const {
    return fmt::format("pin ({}) {{ direction : input; capacitance : {}; {}}}\n", name, scaled(2),
                       more);
  }

  std::string gate(const std::string& name, const std::string& inputs, const std::string& function,
                   double area = kGateUm2) const {
    std::string pins;
    std::string arcs;
    for (const char pin : inputs) {
      pins += input(pin);
      arcs += arc(pin,
                  function.starts_with('!') ? "timing_sense : negative_unate"
                                            : "timing_sense : positive_unate",
                  kGatePs);
    }
    return fmt::format(
        "cell ({}) {{\narea : {};\n{}pin (Y) {{ direction : output; function : \"{}\";\n{}}}\n}}\n",
        name, area, pins, function, arcs);
  }

  std::string gates() const {
    return gate("INV", "A", "!A") + gate("BUF", "A", "A") + gate("NAND", "AB", "!(A*B)") +
           gate("NOR", "AB", "!(A+B)");
  }

  std::string flip_flop() const {
    const std::string setup = fmt::format(
        "timing () {{ related_pin : \"C\"; timing_type : setup_rising;\n{}{}}}\n",
        table("rise_constraint", "check", kSetupPs), table("fall_constraint", "check", kSetupPs));
    return fmt::format(
        "cell (DFF) {{\narea : {};\nff (IQ, IQN) {{ clocked_on : \"C\"; next_state : \"D\"; }}\n"
        "{}{}pin (Q) {{ direction : output; function : \"IQ\";\n{}}}\n}}\n",
        kFlipFlopUm2, input('C', "clock : true; "), input('D', setup),
        arc('C', "timing_type : rising_edge", kClockToOutputPs));
  }

  std::string library(const std::string& cells, const std::string& name = "tiny") const {
    std::string text = fmt::format(
        "/* Made up. */\nlibrary ({}) {{\ndelay_model : table_lookup;\ntime_unit : \"1{}\";\n"
        "capacitive_load_unit (1, {});\n",
        name, in_ns ? "ns" : "ps", in_ns ? "pf" : "ff");
    for (const char* edge : {"rise", "fall"}) {
      text += fmt::format(
          "input_threshold_pct_{0} : 50;\noutput_threshold_pct_{0} : 50;\n"
          "slew_lower_threshold_pct_{0} : 10;\nslew_upper_threshold_pct_{0} : 90;\n",
          edge);
    }
    const auto shape = [&](const char* title, const char* first, const char* second) {
      return fmt::format(
          "lu_table_template ({0}) {{ variable_1 : {1}; variable_2 : {2};\n"
          "index_1 (\"{3}, {4}, {5}\"); index_2 (\"{3}, {4}, {5}\"); }}\n",
          title, first, second, scaled(1), scaled(10), scaled(100));
    };
    return text + shape("delay", "input_net_transition", "total_output_net_capacitance") +
           shape("check", "related_pin_transition", "constrained_pin_transition") + cells + "}\n";
  }

  std::string text() const { return library(gates() + flip_flop()); }

  double scaled(double value) const { return in_ns ? value / 1000 : value; }
};

}  // namespace systole::test
