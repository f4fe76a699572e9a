#include <gmock/gmock.h>

#include "tb/metrics/figures.h"
#include "tb/os/output_file.h"
#include "tb/report/json.h"
#include "tb/report/manual.h"
#include "tb/report/records.h"
#include "tb/report/rtl_package.h"
#include "tb/report/tables.h"
#include "tests/support/devices.h"
#include "tests/support/files.h"

namespace systole {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

RunResult result_with(const std::string& name, const std::optional<Verdict>& verdict = {}) {
  const Counters counters{.cycles = 2000,
                          .macs = 512000,
                          .compute_cycles = 1500,
                          .stall_load = 500,
                          .mapped_pes = 1,
                          .offered_pes = 4,
                          .dram_read_bytes = 3000,
                          .dram_write_bytes = 1000};
  RunResult result{{.workload = {"net"},
                    .device = test::device_with("clock_mhz=500"),
                    .layers = {{{name, GemmShape{80, 80, 80}}, counters}}}};
  if (verdict) result.verdicts = {*verdict};
  if (verdict) result.weights_source = WeightsSource::seeded;
  return result;
}

TEST(Figures, FollowFromTheCounters) {
  const Figures figures = total_figures(result_with("layer"));
  EXPECT_DOUBLE_EQ(figures.seconds, 4e-6);
  EXPECT_DOUBLE_EQ(figures.tops, 0.256);
  EXPECT_DOUBLE_EQ(figures.utilisation, 0.25);
  EXPECT_DOUBLE_EQ(figures.mapping_efficiency, 0.25);
  EXPECT_DOUBLE_EQ(figures.intensity, 256);
}

TEST(Figures, PeaksFollowFromTheDevice) {
  const Peaks peaks = peaks_of(test::device_with(test::array_of(64, 64) + "memory.channels=2"));
  EXPECT_DOUBLE_EQ(peaks.tops, 8.192);
  EXPECT_DOUBLE_EQ(peaks.ridge, 128);
  EXPECT_DOUBLE_EQ(peaks_of(test::device_with("memory.kind=ideal clock_mhz=500")).gbps, 32);
}

TEST(Report, NamesStayText) {
  EXPECT_THAT(layers_csv(result_with("=1+1")), HasSubstr("\n'=1+1,gemm,80,"));
  EXPECT_THAT(layers_csv(result_with("@a,\"b\"")), HasSubstr("\n\"'@a,\"\"b\"\"\",gemm,"));
  EXPECT_THAT(run_table(result_with("\x1b[2J")), Not(HasSubstr("\x1b")));
}

TEST(Report, AMismatchIsShown) {
  const RunResult result = result_with("fc", Verdict{6400, 3, "row 1"});
  EXPECT_THAT(run_table(result), testing::AllOf(HasSubstr("WRONG"), HasSubstr("3 of 6,400")));
  EXPECT_THAT(to_document(run_json(result)), HasSubstr("\"mismatches\": 3"));
  EXPECT_EQ(total_verdict(result)->first_mismatch, "layer 'fc': row 1");
}

TEST(Report, NoFiniteOutputIsNotAnErrorOfZero) {
  const RunResult result = result_with("fc", Verdict{.outputs = 1, .error = Fp64Error()});
  EXPECT_THAT(to_document(run_json(result)), HasSubstr("\"rms\": null"));
  EXPECT_THAT(run_table(result), HasSubstr("no output is finite"));
}

TEST(Report, ClaimsNoMoreOfVectorLayersThanWasChecked) {
  RunResult result = result_with("fc", Verdict{.outputs = 5, .error = Fp64Error{5, 1, 1, 4}});
  result.layers.push_back({{"gelu", VectorShape()}, {.cycles = 1}});
  result.verdicts.push_back({.outputs = 7});
  EXPECT_THAT(run_table(result), testing::AllOf(HasSubstr("the rest within their bounds"),
                                                Not(HasSubstr("left out"))));
}

TEST(Manual, IsUpToDate) {
  EXPECT_EQ(read_bytes(test::source_folder() / "docs/reference/settings.md"), reference_manual())
      << "run: build/bin/systole info --reference > docs/reference/settings.md";
}

TEST(RtlPackage, IsUpToDate) {
  EXPECT_EQ(read_bytes(test::source_folder() / "rtl/core/systole_spec.sv"), rtl_package())
      << "run: build/bin/systole info --rtl-package > rtl/core/systole_spec.sv";
}

TEST(OutputFile, ReplacesWhatALinkPointsToAndKeepsItsPermissions) {
  const ScratchFolder folder;
  const fs::path file = folder.write("file", "old");
  fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(file, folder.path() / "link");
  write_whole(folder.path() / "link", {"n", "ew"});
  EXPECT_EQ(read_bytes(file), "new");
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 2);
}

}  // namespace
}  // namespace systole
