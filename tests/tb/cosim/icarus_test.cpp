#include <gmock/gmock.h>

#include "tb/cosim/regression.h"
#include "tests/support/edited_rtl.h"
#include "tests/support/errors.h"

namespace systole {
namespace {

using test::EditedRtl;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

RegressionResult regress(const EditedRtl& rtl, const std::string& only,
                         const PlanChoices& choices = {}, const WarningListener& on_warning = {}) {
  const RtlSources sources = load_rtl(rtl.folder());
  return run_regression({.sources = sources,
                         .duts = planned_duts(sources, choices),
                         .only = only,
                         .on_warning = on_warning});
}

std::string failure_on_icarus(const EditedRtl& rtl, const std::string& test) {
  return regress(rtl, "3x2-icarus/" + test, {.is_black_box = true}).cases.at(0).failure;
}

// With two states each of these is sound.
TEST(Icarus, AnXFromAPinWithoutMeaningFails) {
  const auto with_blind_use_of = [](const std::string& pin, const std::string& test) {
    return failure_on_icarus(EditedRtl().drive_flags("valid ^ " + pin + " ^ " + pin), test);
  };
  for (const char* pin : {"last_i", "dtype_i[1]", "depth_i[0]", "wants_preload_i", "row_valid_i[2]",
                          "a_i[0]", "b_i[16]", "preload_i[63]"}) {
    EXPECT_THAT(with_blind_use_of(pin, "bubbles"), HasSubstr("out_valid_o is X")) << pin;
  }
  EXPECT_THAT(with_blind_use_of("(in_valid_i && a_i[15])", "shallow"), HasSubstr("is X"));
  EXPECT_EQ(with_blind_use_of("(in_valid_i && row_valid_i[0] && a_i[0])", "ragged"), "");
}

TEST(Icarus, AnXFromARegisterNamesItsResult) {
  EditedRtl rtl;
  rtl.intercept_results(R"(
      logic stale_q;
      always_ff @(posedge clk_i) stale_q <= stale_q;
      assign {ready, out_valid_o, out_last_o} = {out_ready_i, valid, last};
      assign out_o = row ^ {stale_q ^ stale_q, 32'd0};)");
  EXPECT_THAT(
      failure_on_icarus(rtl, "shallow"),
      ContainsRegex("cycle [0-9]+: column 1 of a valid result is 'h.......X; row 0 of tile 0"));
}

TEST(Icarus, AssertionsAndFinalBlocksCount) {
  EXPECT_THAT(
      failure_on_icarus(EditedRtl().add("always @(posedge clk_i) begin : never_busy\n"
                                        "  if (rst_ni) assert (!busy_o);\nend"),
                        "shallow"),
      AllOf(HasSubstr("cycle 0: "), HasSubstr("systole_array.sv"), HasSubstr("never_busy")));
  EXPECT_THAT(failure_on_icarus(EditedRtl().add("initial #9000 $finish;"), "shallow"),
              HasSubstr("the RTL stopped"));
  EXPECT_THAT(failure_on_icarus(EditedRtl().add("final $error(\"at last\");"), "shallow"),
              HasSubstr("at last"));
}

TEST(Icarus, AnotherRegisterIsOneCycleOfLatency) {
  const RegressionResult ours = regress(EditedRtl(), "*-icarus/shallow", {.is_black_box = true});
  EXPECT_EQ(ours.latency_cycles, 0);
  EditedRtl slower;
  slower.add_output_register();
  const RegressionResult result = regress(slower, "*-icarus/*e*y*", {.is_black_box = true});
  EXPECT_EQ(result.failed(), 0);
  EXPECT_EQ(result.latency_cycles, 1);
  EXPECT_THAT(regress(slower, "3x2-icarus/shallow").cases.at(0).failure,
              AllOf(HasSubstr("out_valid_o is 0 in the RTL"), HasSubstr("--black-box")));
}

TEST(Icarus, AWrongResultDoesNotPointAtTheBlackBox) {
  EXPECT_THAT(
      regress(EditedRtl().drive_flags("valid", "0"), "3x2-icarus/shallow").cases.at(0).failure,
      testing::EndsWith("out_last_o is 0 in the RTL and 1 in the reference"));
}

TEST(Icarus, RtlThatItCannotRunIsNoFailure) {
  EditedRtl rtl;
  rtl.add("initial $task_of_another_simulator;");
  EXPECT_THAT([&] { regress(rtl, "2x3-icarus/shallow", {.simulators = Simulators::both}); },
              test::refuses("Icarus cannot run the RTL"));
}

TEST(Icarus, RtlThatItCannotCompileIsNeverAPass) {
  EditedRtl rtl;
  rtl.add("assert property (@(posedge clk_i) rst_ni |-> rst_ni);");
  std::vector<std::string> warnings;
  const auto note = [&](const std::string& warning) { warnings.push_back(warning); };
  const RegressionResult result = regress(rtl, "shallow", {RtlParameters{1, 1}}, note);
  EXPECT_EQ(result.cases.size(), 1);
  EXPECT_THAT(result.skipped, testing::ElementsAre("1x1-icarus"));
  EXPECT_THAT(warnings, testing::ElementsAre(HasSubstr("X is not checked")));
  EXPECT_THAT([&] { regress(rtl, "*-icarus"); }, test::refuses("no case could be run"));
  EXPECT_THAT(
      [&] {
        regress(rtl, "shallow", {RtlParameters{1, 1}, false, Simulators::both});
      },
      test::refuses("Icarus cannot compile", "systole_array.sv"));
}

}  // namespace
}  // namespace systole
