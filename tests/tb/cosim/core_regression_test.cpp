#include <gmock/gmock.h>

#include <string>

#include "sc_models/base/error.h"
#include "tb/cosim/regression.h"
#include "tests/support/cores.h"
#include "tests/support/devices.h"

namespace systole {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;

RegressionResult regress_core(const std::string& settings, Unit engine, uint64_t seeds = 1,
                              const std::string& folder = "", const std::string& only = "") {
  const RtlSources sources = load_rtl(folder, "core");
  const PlanChoices plan{.is_of_cores = true,
                         .core = core_dut(test::device_with(settings), engine)};
  return run_regression(
      {.sources = sources, .duts = planned_duts(sources, plan), .only = only, .seeds = seeds});
}

void expect_passes(const RegressionResult& result) {
  for (const CaseResult& ran : result.cases)
    EXPECT_THAT(ran.failure, IsEmpty()) << ran.array << '/' << ran.test << ", seed " << ran.seed;
}

TEST(CoreRegression, PassesOnASmallCore) {
  const RegressionResult result = regress_core(test::small_core(), Unit::array, 2);
  expect_passes(result);
  EXPECT_THAT(result.bins().missed, IsEmpty());
}

TEST(CoreRegression, PassesOnAnOddCore) {
  expect_passes(regress_core(test::odd_core_with_l2(), Unit::array));
}

TEST(CoreRegression, PassesOnTheNarrowestCore) {
  expect_passes(regress_core(test::narrowest_core(), Unit::array, 1, "", "[ap]*"));
}

TEST(CoreRegression, PassesWithTheMmaUnit) {
  expect_passes(regress_core(test::small_mma_core(), Unit::mma, 1, "", "[pe]*"));
}

TEST(CoreRegression, FindsASlowDmaAndNamesTheFirstCommandThatShowsIt) {
  const test::SlowCore slow;
  const RegressionResult result =
      regress_core(test::small_core(), Unit::array, 1, slow.folder(), "load_cycles");
  EXPECT_THAT(result.cases.at(0).failure,
              AllOf(HasSubstr("load_bus_cycles"), HasSubstr("LOAD address=")));
}

TEST(CoreRegression, GivesUpOnACoreThatWorksForEver) {
  test::EditedRtl rtl("core");
  // It says in every cycle that it has come to another barrier.
  const std::string top = "core/systole_core.sv";
  for (const std::string port : {".barrier_o", ".barrier_last_o", ".barrier_within_layer_o"})
    rtl.replace(top, port + ",", port + "(),");
  rtl.replace(top, ".pass_i,", ".pass_i(1'b0),");
  rtl.replace(top, "endmodule",
              "assign {barrier_o, barrier_last_o, barrier_within_layer_o} = 5;\nendmodule");
  const RegressionResult result =
      regress_core(test::small_core(), Unit::array, 1, rtl.folder(), "field_limits");
  EXPECT_THAT(result.cases.at(0).failure, HasSubstr("the RTL has no end"));
}

TEST(CoreRegression, HasNoBlackBoxAndNoIcarus) {
  EXPECT_THROW(planned_duts(load_rtl(), {.is_black_box = true, .is_of_cores = true}), InputError);
  EXPECT_THROW(planned_duts(load_rtl(), {.simulators = Simulators::icarus, .is_of_cores = true}),
               InputError);
}

}  // namespace
}  // namespace systole
