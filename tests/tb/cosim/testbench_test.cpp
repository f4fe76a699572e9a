#include <gmock/gmock.h>

#include "sc_models/compute/pe_array.h"
#include "tb/cosim/icarus_array.h"
#include "tb/cosim/regression.h"
#include "tb/cosim/scoreboard.h"
#include "tb/cosim/test_plan.h"
#include "tb/verilated/rtl_array.h"
#include "tests/support/edited_rtl.h"

namespace systole {
namespace {

using test::EditedRtl;
using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;

TestOutcome run(const RtlSources& sources, const RtlParameters& array, const Stimulus& stimulus) {
  const ArrayDut dut = array_dut(sources, array, false);
  return dut.run_stimulus(dut.build(sources, {}), stimulus, {});
}

RegressionResult run_planned(RegressionRequest request) {
  request.duts = planned_duts(request.sources, {.engine = Unit::array});
  return run_regression(request);
}

void expect_pass(const RegressionResult& result) {
  for (const CaseResult& ran : result.cases)
    EXPECT_EQ(ran.failure, "") << ran.array << '/' << ran.test;
}

TEST(Regression, PassesWithFullCoverageOfBins) {
  const RegressionResult result = run_planned({.sources = load_rtl(), .jobs = 2});
  expect_pass(result);
  EXPECT_THAT(result.skipped, IsEmpty());
  EXPECT_GT(result.bins().points, 170);
  EXPECT_THAT(result.bins().missed, IsEmpty());
}

// Counting slows the RTL fifty times, and these few cases reach every line.
TEST(Regression, PassesWithFullCoverageOfLines) {
  const RegressionResult result =
      run_planned({.sources = load_rtl(), .only = "3x5/s*", .code_coverage = true});
  expect_pass(result);
  EXPECT_GT(result.code->lines().points, 30);
  EXPECT_THAT(result.code->lines().missed, IsEmpty());
}

TEST(Regression, CoverageShowsWhatWasNotRun) {
  const RegressionResult result =
      run_planned({.sources = load_rtl(), .only = "1x1/int8_all_pairs", .code_coverage = true});
  EXPECT_EQ(result.macs_checked, 256 * 256);
  EXPECT_THAT(result.bins().missed, testing::Contains("nan_operand.fp16"));
  EXPECT_THAT(result.code->lines().missed, testing::Contains(HasSubstr("systole_float_pkg.sv")));
  EXPECT_LT(result.code->toggles().share(), 0.95);
}

TEST(BeatDriver, FeedsInterleavedTilesAtFullSpeed) {
  const auto busy_cycles = [](uint32_t stages, uint64_t tiles, uint64_t depth) {
    const RtlParameters array{3, 5, stages};
    PeArray model(3, 5, stages);
    const Stimulus gemm = gemm_stimulus(array, {3 * tiles, 5, depth}, DType::bf16, true);
    return run_testbench(model, array, Comparison::black_box, gemm, 1).busy_cycles;
  };
  // The last tile begins, takes a beat every S cycles, and its wave leaves.
  const auto ending = [](uint64_t start, uint64_t stages, uint64_t depth) {
    return start + stages * (depth - 1) + 3 + 5 - 2 + stages;
  };
  EXPECT_EQ(busy_cycles(1, 4, 50), ending(3 * 50, 1, 50));
  EXPECT_EQ(busy_cycles(4, 1, 50), ending(0, 4, 50));
  EXPECT_EQ(busy_cycles(4, 4, 50), ending(9, 4, 50));
  EXPECT_EQ(busy_cycles(4, 8, 50), ending(4 * 50 + 9, 4, 50));
}

TEST(Lockstep, NamesTheCycleThePeAndTheOperands) {
  const Stimulus stimulus{{}, 1, [](uint64_t, Random&) {
                            TileStimulus tile = whole_tile(2, 2, DType::int8, 2);
                            tile.a = {1, 2, 3, 0xFE};
                            tile.b = {5, 6, 7, 8};
                            return tile;
                          }};
  EXPECT_EQ(run(load_rtl(), {2, 2}, stimulus).failure, "");
  EditedRtl unsigned_sum;
  unsigned_sum.replace("systole_pkg.sv", "? down : up", "? up : up");
  EXPECT_EQ(run(load_rtl(unsigned_sum.folder()), {2, 2}, stimulus).failure,
            "cycle 2: PE(1, 0) adds int8 a = 0xfe (-2) times b = 0x07 (7) to sum 0x0000000a (10); "
            "the RTL gives 0x0001fffc (131068) and the reference 0xfffffffc (-4)");
}

TEST(Regression, SeesARegisterThatOnlyStartsAtZero) {
  EditedRtl copy;
  copy.replace("systole_results.sv", "      if (!rst_ni) write_q <= '0;\n    end",
               "    end\n    initial write_q = '0;");
  const auto failure_of = [&](const std::string& test) {
    return run_planned({.sources = load_rtl(copy.folder()), .only = "3x2-icarus/" + test})
        .cases.at(0)
        .failure;
  };
  EXPECT_EQ(failure_of("back_pressure"), "");
  EXPECT_NE(failure_of("resets"), "");
}

TEST(Regression, CoverageHidesNoRegisterThatResetMisses) {
  EditedRtl copy;
  copy.add(R"(
      logic [31:0] stray_q;
      always_ff @(posedge clk_i) stray_q <= stray_q;
      always_ff @(posedge clk_i) if (rst_ni) assert (stray_q == '0);
      logic [31:0] cleared_q;
      always_ff @(posedge clk_i) if (!rst_ni) cleared_q <= '0;)");
  const RegressionResult result = run_planned(
      {.sources = load_rtl(copy.folder()), .only = "1x1/shallow", .code_coverage = true});
  EXPECT_EQ(result.failed(), 1);
  // The reset cleared its random bits, which is no toggle.
  const auto is_cleared = [](const auto& point) {
    return point.first.find("cleared_q") != std::string::npos;
  };
  const CodeCoverage::Points& toggles = result.code->toggle_points;
  EXPECT_GE(std::ranges::count_if(toggles, is_cleared), 32);
  for (const auto& point : toggles) EXPECT_FALSE(is_cleared(point) && point.second) << point.first;
}

TEST(Assertions, InAFinalBlockCount) {
  EditedRtl copy;
  copy.add("  final $fatal(1, \"at last\");");
  EXPECT_THAT(
      run(load_rtl(copy.folder()), {1, 1}, gemm_stimulus({1, 1}, {1, 1, 1}, DType::int8, true))
          .failure,
      HasSubstr("at last"));
}

TEST(Regression, WarningsOfTheRunningRtlReachTheCallerOnceACase) {
  EditedRtl copy;
  copy.add(
      "  int edges = 0;\n"
      "  always @(posedge clk_i) begin\n"
      "    edges <= edges + 1;\n"
      "    if (edges < 3) $warning(\"again\");\n"
      "    if (edges == 3) $display(\"%%Error: goes on\");\n"
      "    if (edges == 4) $display(\"plain\");\n"
      "    if (edges == 5) begin $warning(\"last\"); $fatal(1, \"stops\"); end\n"
      "  end\n");
  std::vector<std::string> warnings;
  const RegressionResult result =
      run_planned({.sources = load_rtl(copy.folder()),
                   .only = "1x1/shallow",
                   .on_warning = [&](const std::string& warning) { warnings.push_back(warning); }});
  const auto warning_of = [](const char* text) {
    return AllOf(testing::StartsWith("RTL: %Warning: systole_array.sv:"), testing::EndsWith(text));
  };
  EXPECT_THAT(warnings, testing::ElementsAre(warning_of("again"), "RTL: %Error: goes on",
                                             warning_of("last")));
  EXPECT_THAT(result.cases.at(0).failure, testing::EndsWith("stops"));
}

/// Why the array stopped within these cycles; empty if it did not.
std::string error_within(PinArray& rtl, const std::vector<ArrayInputs>& cycles) {
  try {
    for (const ArrayInputs& in : cycles) {
      rtl.settle(in);
      rtl.clock(in);
    }
  } catch (const ArrayError& error) {
    return error.what();
  }
  return "";
}

TEST(Assertions, AreReportedByName) {
  const auto error_of = [](const RtlParameters& parameters, auto change) {
    ArrayInputs second(2, 2);
    second.in_valid = true;
    ArrayInputs first = second;
    first.first = true;
    change(first);
    RtlArray rtl(verilate(load_rtl(), parameters), parameters);
    return error_within(rtl, {first, second});
  };
  EXPECT_EQ(error_of({2, 2}, [](ArrayInputs&) {}), "");
  EXPECT_THAT(error_of({2, 2}, [](ArrayInputs& in) { in.depth = 2, in.last = true; }),
              AllOf(HasSubstr("systole_checker.sv"), HasSubstr("tile_is_as_deep_as_promised")));
  EXPECT_THAT(error_of({2, 2, 6, {DType::fp16}}, [](ArrayInputs&) {}), HasSubstr("type_is_built"));
  EXPECT_THAT(error_of({2, 2}, [](ArrayInputs& in) { in.dtype = DType::fp16; }),
              HasSubstr("type_holds_for_a_tile"));
}

TEST(Assertions, CatchABrokenArrayWithoutTheReference) {
  const auto error_with = [](const EditedRtl& rtl, bool is_last) {
    ArrayInputs in(2, 2);
    in.in_valid = in.first = true;
    in.last = is_last;
    in.out_ready = false;
    IcarusArray array(compile_for_icarus(load_rtl(rtl.folder()), {2, 2}), {2, 2}, {});
    return error_within(array, std::vector(20, in));
  };
  EXPECT_THAT(error_with(EditedRtl().replace("systole_pacer.sv", "!open_q[0] && ", ""), false),
              HasSubstr("beat_has_a_tile"));
  EXPECT_THAT(
      error_with(EditedRtl().replace("systole_results.sv", "stored_q != '0", "stored_q == 1"),
                 true),
      HasSubstr("result_holds_until_taken"));
}

TEST(Regression, AStopAtTimeZeroFailsACaseAndNotTheRun) {
  EditedRtl copy;
  copy.add("  initial $fatal(1, \"bad parameter\");");
  const RegressionResult result =
      run_planned({.sources = load_rtl(copy.folder()), .only = "1x1/r*"});
  EXPECT_EQ(result.failed(), 2);
  EXPECT_THAT(result.cases[1].failure, HasSubstr("bad parameter"));
}

TEST(Scoreboard, CatchesWhatBothArraysGetWrong) {
  FunctionalCoverage coverage;
  Scoreboard scoreboard(2, 1, coverage);
  ArrayInputs in(2, 1);
  in.dtype = DType::fp16;
  in.row_valid = {1, 0};
  in.col_valid = {1};
  in.a = {0x4000, 0x4000};
  in.b = {0x4000};
  scoreboard.begin_tile(7, in.dtype, {0x3F800000, 0x12345678});
  scoreboard.take_beat(7, in);
  EXPECT_THAT([&] { scoreboard.check_row(7, 0, {0x12345678}); },
              testing::ThrowsMessage<ArrayError>(testing::StrEq(
                  "the result of PE(0, 0) in tile 7 (fp16, K = 1, from a preload) is 0x12345678, "
                  "and plain arithmetic gives 0x40a00000; what came is row 1 of tile 7")));
  scoreboard.check_row(7, 0, {0x40A00000});  // 2 · 2 + 1
  scoreboard.check_row(7, 1, {0x12345678});
  EXPECT_EQ(scoreboard.macs(), 1);
}

}  // namespace
}  // namespace systole
