#include "tests/rtl/mutations.h"

#include <gmock/gmock.h>

#include <regex>

#include "tests/rtl/mutant_switch.h"

namespace systole::test {
namespace {

TEST(Mutations, ChangeOneTokenOfLogicEach) {
  const std::string text = "logic [3:0] x;\n  x <= a[i+1] && !b ? 4'd6 : '0;  // a + b\n";
  std::vector<std::string> lines;
  for (const Mutation& mutation : mutations_of(text)) lines.push_back(mutation.changed_line);
  EXPECT_THAT(lines, testing::ElementsAre(
                         "x <= a[i+1] || !b ? 4'd6 : '0;", "x <= a[i+1] && b ? 4'd6 : '0;",
                         "x <= a[i+1] && !b ? 4'd7 : '0;", "x <= a[i+1] && !b ? 4'd6 : '1;"));
  EXPECT_EQ(mutations_of(text).back().applied_to(text),
            "logic [3:0] x;\n  x <= a[i+1] && !b ? 4'd6 : '1;  // a + b\n");
}

TEST(Mutations, SpareALoopsHeaderAndNotItsBody) {
  const std::vector<Mutation> all = mutations_of("for (int i = 0; i < 4; i++) x[i] = ~y[i];\n");
  ASSERT_EQ(all.size(), 1);
  EXPECT_EQ(all[0].changed_line, "for (int i = 0; i < 4; i++) x[i] = y[i];");
}

/// With all the mutations that can be switched, numbered in order from 1.
std::string all_switched(const std::string& text) {
  SwitchedFile file(text);
  size_t number = 0;
  for (const Mutation& mutation : mutations_of(text)) file.add(mutation, ++number);
  return std::regex_replace(file.text(), std::regex("systole_mutant_pkg::chosen"), "m");
}

TEST(MutantSwitch, ChoosesBetweenWholeExpressions) {
  EXPECT_EQ(all_switched("if (a <= b) x[i] <= f(c  // A comment; with a sign.\n + d);\n"),
            "if ((m == 1 ? (a < b) : (a <= b))) x[i] <=(m == 2 ? ( f(c  // A comment; with a sign."
            "\n - d)) : ( f(c  // A comment; with a sign.\n + d)));\n");
  EXPECT_EQ(all_switched("unit u (\n.a_i(!b && c));"),
            "unit u (\n.a_i((m == 1 ? (b && c) : m == 2 ? (!b || c) : (!b && c))));");
}

TEST(MutantSwitch, LeavesWhatIsFixedAtElaboration) {
  for (const std::string text :
       {"localparam logic [3:0] A =\n    B + C;\n", "unit #(\n.Bits(B + C)) u ();\n",
        "function automatic int f(int a);\n  f = a + B;\nendfunction\n",
        "if (A &&\n    B) begin : g_both\n"}) {
    EXPECT_THAT(mutations_of(text), testing::SizeIs(1));
    EXPECT_EQ(all_switched(text), text);
  }
}

}  // namespace
}  // namespace systole::test
