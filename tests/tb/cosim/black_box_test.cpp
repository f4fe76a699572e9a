// The plan's cases on an array of another design, sound and with bugs. They need no build.

#include <gmock/gmock.h>

#include "tb/cosim/regression_plan.h"
#include "tests/tb/cosim/serial_array.h"

namespace systole::test {
namespace {

using testing::ContainsRegex;

/// As the plan has it for RTL of one stage.
ArrayDut planned_array(const std::string& name) {
  for (const Dut& dut : planned_duts({}, {.is_black_box = true, .engine = Unit::array})) {
    const auto* array = std::get_if<ArrayDut>(&dut);
    if (array != nullptr && array->name() == name) return *array;
  }
  throw std::logic_error("the plan has no " + name);
}

TestOutcome run_serial(const std::string& array, std::string_view test, const Habits& habits,
                       Bug bug = Bug::none) {
  const ArrayDut dut = planned_array(array);
  SerialArray serial(dut.parameters, habits, bug);
  return run_testbench(serial, dut.parameters, dut.comparison, dut.stimulus(test, 1), 1);
}

TEST(BlackBox, PassesWhateverThePinsAllow) {
  for (const Habits& habits : {Habits{.latency_cycles = 0, .fifo_rows = 3},
                               Habits{.latency_cycles = 90, .takes_preloads_late = true},
                               Habits{.fifo_rows = 1000, .ready_waits_for_valid = true}}) {
    for (const std::string_view test : planned_array("3x2-icarus").tests())
      EXPECT_EQ(run_serial("3x5", test, habits).failure, "") << test;
  }
  EXPECT_EQ(run_serial("3x5", "back_to_back", {.latency_cycles = 9000}).failure, "");
}

TEST(BlackBox, ALongStallIsNoHang) {
  for (const char* test :
       {"long_back_pressure", "long_late_preloads", "long_bubbles", "long_idleness"}) {
    const TestOutcome outcome = run_serial("1x1", test, {});
    EXPECT_EQ(outcome.failure, "") << test;
    EXPECT_GT(outcome.cycles_compared, 65536) << test;
  }
}

struct PlantedBug {
  Bug bug;
  std::string array, test;
  std::string message;
  Habits habits;
};

TEST(BlackBox, FindsAndNamesEachKindOfBug) {
  const Habits late{.takes_preloads_late = true};
  const std::string wrong = "cycle [0-9]+: the result of PE\\(0, 0\\) in tile [0-9]+ ";
  for (const PlantedBug& planted : std::vector<PlantedBug>{
           {Bug::far_pe_under_back_pressure, "33x33", "back_pressure", "PE\\(32, 32\\) in tile"},
           {Bug::far_pe_under_a_late_preload, "33x33", "late_preloads", "PE\\(32, 32\\)", late},
           {Bug::far_row_under_a_bubble, "67x2-int8-fp16", "bubbles", "PE\\(64, 0\\)"},
           {Bug::beat_1025_is_lost, "4x3-fp16-bf16", "deep_tiles", "tile 0 \\(fp16, K = 4400"},
           {Bug::beat_65537_is_lost, "2x2-fp16", "deep_tiles", "tile 0 \\(fp16, K = 66000"},
           {Bug::tile_65537_is_lost, "1x1", "many_tiles", "in tile 65536 "},
           {Bug::result_is_given_up, "3x5", "long_back_pressure", "after 409[67] cycles on offer"},
           {Bug::result_fades, "2x2-int8", "long_back_pressure", "changed from .* after 65537"},
           {Bug::valid_blinks, "3x5", "stall_bursts", "fell before row . of tile .* after 40"},
           {Bug::valid_waits_for_ready, "3x5", "late_ready", "must not wait for out_ready_i"},
           {Bug::sums_fade_in_a_bubble, "3x5", "long_bubbles", wrong},
           {Bug::gives_up_on_a_preload, "3x5", "long_late_preloads", wrong, late},
           {Bug::never_wakes, "3x5", "long_idleness", "time-out.*first beat of tile"},
           {Bug::full_fifo_loses_a_row,
            "3x5",
            "blocked",
            "what came is row 0",
            {.fifo_rows = 1024}},
           {Bug::early_preload_is_lost, "3x5", "back_to_back", "from a preload"},
           {Bug::results_survive_a_reset, "3x5", "resets", "no tile has ended since the reset"},
           {Bug::sums_survive_a_reset, "3x5", "stalled_resets", wrong},
           {Bug::long_reset_hangs, "3x5", "blocked_resets", "time-out"},
           {Bug::bf16_needs_fp16, "2x67-int8-bf16", "shallow", "\\(bf16, K ="},
           {Bug::row_cannot_leave, "3x5", "changing_lanes", "plain arithmetic"},
           {Bug::repeats_its_last_row, "3x5", "shallow", "no result is due: each tile"}}) {
    EXPECT_THAT(run_serial(planted.array, planted.test, planted.habits, planted.bug).failure,
                ContainsRegex(planted.message))
        << "bug " << static_cast<int>(planted.bug);
  }
}

}  // namespace
}  // namespace systole::test
