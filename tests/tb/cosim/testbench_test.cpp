#include <gmock/gmock.h>

#include "tb/cosim/regression.h"
#include "tb/cosim/scoreboard.h"
#include "tb/verilated/rtl_array.h"
#include "tests/support/edited_rtl.h"

namespace systole {
namespace {

using test::EditedRtl;
using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;

TestOutcome run(const RtlSources& sources, const RtlParameters& array, const Stimulus& stimulus) {
  RtlArray rtl(verilate(sources, array), array);
  return run_testbench(rtl, array, stimulus, 1);
}

TEST(Regression, PassesWithFullCoverage) {
  const RegressionResult result =
      run_regression({.sources = load_rtl(), .jobs = 2, .code_coverage = true});
  for (const CaseResult& ran : result.cases)
    EXPECT_EQ(ran.failure, "") << ran.array << '/' << ran.test;
  EXPECT_EQ(result.cases.size(), 150);
  EXPECT_THAT(result.bins().missed, IsEmpty());
  EXPECT_GT(result.code->lines().points, 30);
  EXPECT_THAT(result.code->lines().missed, IsEmpty());
  EXPECT_GE(result.code->toggles().share(), 0.95);
}

TEST(Regression, CoverageShowsWhatWasNotRun) {
  const RegressionResult result =
      run_regression({.sources = load_rtl(), .only = "1x1/int8_all_pairs", .code_coverage = true});
  EXPECT_EQ(result.macs_checked, 256 * 256);
  EXPECT_THAT(result.bins().missed, testing::Contains("nan_operand.fp16"));
  EXPECT_THAT(result.code->lines().missed, testing::Contains(HasSubstr("systole_pkg.sv")));
  EXPECT_LT(result.code->toggles().share(), 0.95);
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
  unsigned_sum.replace("systole_pkg.sv", "{16{product[15]}}", "16'd0");
  EXPECT_EQ(run(load_rtl(unsigned_sum.folder()), {2, 2}, stimulus).failure,
            "cycle 2: PE(1, 0) adds int8 a = 0xfe (-2) times b = 0x07 (7) to sum 0x0000000a (10); "
            "the RTL gives 0x0000fffc (65532) and the reference 0xfffffffc (-4)");
}

TEST(Lockstep, SeesARegisterThatResetMisses) {
  EditedRtl copy;
  copy.replace("systole_pe.sv", "      sum_q <= '0;\n", "");
  EXPECT_THAT(
      run(load_rtl(copy.folder()), {2, 2}, gemm_stimulus({2, 2}, {2, 2, 2}, DType::int8, true))
          .failure,
      HasSubstr("cycle 0: PE(0, 1) does not multiply"));
}

TEST(Regression, CoverageHidesNoRegisterThatResetMisses) {
  EditedRtl copy;
  copy.replace("systole_pe.sv", "  assign a_o",
               "  logic [31:0] stray_q;\n"
               "  always_ff @(posedge clk_i) stray_q <= stray_q;\n"
               "  always_ff @(posedge clk_i) if (rst_ni) assert (stray_q == '0);\n"
               "  logic [31:0] cleared_q;\n"
               "  always_ff @(posedge clk_i) if (!rst_ni) cleared_q <= '0;\n"
               "  assign a_o");
  const RegressionResult result = run_regression(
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
  copy.replace("systole_pe.sv", "  assign a_o", "  final $fatal(1, \"at last\");\n  assign a_o");
  EXPECT_THAT(
      run(load_rtl(copy.folder()), {1, 1}, gemm_stimulus({1, 1}, {1, 1, 1}, DType::int8, true))
          .failure,
      HasSubstr("at last"));
}

TEST(Regression, WarningsOfTheRunningRtlReachTheCallerOnceACase) {
  EditedRtl copy;
  copy.replace("systole_pe.sv", "  assign a_o",
               "  int edges = 0;\n"
               "  always @(posedge clk_i) begin\n"
               "    edges <= edges + 1;\n"
               "    if (edges < 3) $warning(\"again\");\n"
               "    if (edges == 3) $display(\"%%Error: goes on\");\n"
               "    if (edges == 4) $display(\"plain\");\n"
               "    if (edges == 5) begin $warning(\"last\"); $fatal(1, \"stops\"); end\n"
               "  end\n"
               "  assign a_o");
  std::vector<std::string> warnings;
  const RegressionResult result = run_regression(
      {.sources = load_rtl(copy.folder()),
       .only = "1x1/shallow",
       .on_warning = [&](const std::string& warning) { warnings.push_back(warning); }});
  const auto warning_of = [](const char* text) {
    return AllOf(testing::StartsWith("RTL: %Warning: systole_pe.sv:"), testing::EndsWith(text));
  };
  EXPECT_THAT(warnings, testing::ElementsAre(warning_of("again"), "RTL: %Error: goes on",
                                             warning_of("last")));
  EXPECT_THAT(result.cases.at(0).failure, testing::EndsWith("stops"));
}

/// Why the array stopped within these cycles; empty if it did not.
std::string error_within(const RtlSources& sources, const RtlParameters& parameters,
                         const std::vector<ArrayInputs>& cycles) {
  RtlArray rtl(verilate(sources, parameters), parameters);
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
    return error_within(load_rtl(), parameters, {first, second});
  };
  EXPECT_EQ(error_of({2, 2}, [](ArrayInputs&) {}), "");
  EXPECT_THAT(error_of({2, 2}, [](ArrayInputs& in) { in.first = false; }),
              AllOf(HasSubstr("systole_checker.sv"), HasSubstr("first_begins_each_tile")));
  EXPECT_THAT(error_of({2, 2}, [](ArrayInputs& in) { in.depth = 2, in.last = true; }),
              HasSubstr("tile_is_as_deep_as_promised"));
  EXPECT_THAT(error_of({2, 2, DType::fp16}, [](ArrayInputs&) {}), HasSubstr("type_is_built"));
  EXPECT_THAT(error_of({2, 2}, [](ArrayInputs& in) { in.dtype = DType::fp16; }),
              HasSubstr("type_holds_for_a_tile"));
}

TEST(Assertions, CatchABrokenArrayWithoutTheReference) {
  const auto error_with = [](const std::string& file, const std::string& old,
                             const std::string& edited) {
    ArrayInputs in(2, 2);
    in.in_valid = in.first = in.last = true;
    in.out_ready = false;
    return error_within(load_rtl(EditedRtl().replace(file, old, edited).folder()), {2, 2},
                        std::vector(20, in));
  };
  EXPECT_THAT(error_with("systole_pacer.sv", "buses_free && ", ""),
              HasSubstr("results_never_meet"));
  EXPECT_THAT(error_with("systole_array.sv", "else if (out_ready_i)", "else"),
              HasSubstr("result_holds_until_taken"));
}

TEST(Regression, AStopAtTimeZeroFailsACaseAndNotTheRun) {
  EditedRtl copy;
  copy.replace("systole_pe.sv", "  assign a_o",
               "  initial $fatal(1, \"bad parameter\");\n  assign a_o");
  const RegressionResult result =
      run_regression({.sources = load_rtl(copy.folder()), .only = "1x1/r*"});
  EXPECT_EQ(result.failed(), 2);
  EXPECT_THAT(result.cases[1].failure, HasSubstr("bad parameter"));
}

TEST(Scoreboard, CatchesWhatBothArraysGetWrong) {
  FunctionalCoverage coverage;
  Scoreboard scoreboard(1, 1, coverage);
  ArrayInputs in(1, 1);
  in.first = in.last = true;
  in.dtype = DType::fp16;
  in.row_valid = in.col_valid = {1};
  in.a = in.b = {0x4000};
  scoreboard.take_beat(in, {0x3F800000});
  ArrayOutputs out(1);
  out.out_last = true;
  out.out = {0x40A00001};
  EXPECT_THROW(scoreboard.take_result(out), ArrayError);
  out.out = {0x40A00000};  // 2 · 2 + 1
  scoreboard.take_result(out);
  EXPECT_THROW(scoreboard.take_result(out), ArrayError);
}

}  // namespace
}  // namespace systole
