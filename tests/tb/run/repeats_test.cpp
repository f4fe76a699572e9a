// A timing-only run simulates a repeated block of layers once.

#include <gmock/gmock.h>

#include "sw/workload/device_file.h"
#include "tb/report/tables.h"
#include "tests/support/devices.h"
#include "tests/support/errors.h"
#include "tests/support/networks.h"

namespace systole {
namespace {

using test::chain;
using test::device_with;
using test::refuses;
using test::run_workload;
using test::timing_only;
using test::total_of;
using testing::HasSubstr;

/// Prints the errors of docs/reference/validation.md.
TEST(Repeats, OneBlockStandsForTheOthersWithinOnePercent) {
  struct Case {
    const char* model;
    const char* settings;
    std::optional<Phase> phase;
  };
  const char* const chip =
      "cores=8 l2.kib=2048 memory.kind=simple memory.gbps=200 host.launch_us=5";
  for (const auto& [model, settings, phase] :
       {Case{"gpt2", "", Phase::decode}, Case{"gpt2", chip, Phase::decode},
        Case{"gpt2", chip, Phase::prefill}, Case{"bert-base", "", {}}}) {
    const Workload workload = import_workload(model, {.phase = phase, .seq = 64});
    const auto run = [&, device = device_with(settings)](std::optional<uint64_t> sample_bytes) {
      return run_workload(device, workload,
                          {.simulation = timing_only(), .sample_bytes = sample_bytes});
    };
    const RunResult full = run({});
    const RunResult once = run(uint64_t{256} << 20);
    EXPECT_EQ(repeated_layers(full), 0);
    EXPECT_GT(repeated_layers(once), full.layers.size() * 6 / 10);
    EXPECT_THAT(run_table(once), HasSubstr("more (repeated)"));
    EXPECT_EQ(total_of(once).macs, total_of(full).macs);
    EXPECT_EQ(total_of(once).stall_launch, total_of(full).stall_launch);
    EXPECT_DOUBLE_EQ(once.copy_seconds, full.copy_seconds);
    const double error = real(total_of(once).cycles) / real(total_of(full).cycles) - 1;
    EXPECT_LT(std::abs(error), 0.01) << model << settings;
    EXPECT_NEAR(real(total_of(once).dram_read_bytes) / real(total_of(full).dram_read_bytes), 1,
                0.01);
    fmt::print("{} {}: {:.3f} %\n", model, settings, 100 * error);
  }
}

/// Runs with every block, and with each that repeats spared.
void expect_repeats_to_hold(const Workload& workload, const std::string& settings) {
  SCOPED_TRACE(settings);
  const DeviceConfig device = device_with("memory.kind=simple memory.gbps=34 " + settings);
  const RunResult full =
      run_workload(device, workload, {.simulation = timing_only(), .sample_bytes = {}});
  const RunResult spared =
      run_workload(device, workload, {.simulation = timing_only(), .sample_bytes = 4096});
  EXPECT_GE(repeated_layers(spared), full.layers.size() / 2);
  EXPECT_NEAR(real(total_of(spared).cycles) / real(total_of(full).cycles), 1, 0.01);
  // The layer after those that are spared may share a line with their weights.
  const double bytes = real(total_of(full).dram_read_bytes);
  EXPECT_NEAR(real(total_of(spared).dram_read_bytes), bytes, 0.02 * bytes + device.l2.line_bytes);
}

TEST(Repeats, StandForBlocksThatFindTheL2AsWarm) {
  // Rows end within lines, which the L2 then holds only in part.
  GraphBuilder builder;
  View x = test::seeded(builder, {512, 8}, Origin::input);
  for (int block = 0; block < 48; ++block) {
    const View scores = test::add_layer(builder, {"scores", GemmShape{512, 200, 8}}, x);
    builder.graph.tensors[scores.tensor].format = DType::int8;
    builder.label.name = "shares";
    x = test::add_layer(builder, {"context", GemmShape{512, 8, 200}}, builder.softmax(scores));
  }
  const Workload blocks = test::ending_in(builder, x);
  for (const char* l2 :
       {"l2.kib=4096 l2.line_bytes=4096", "l2.kib=256 l2.line_bytes=512", "l2.kib=64"})
    expect_repeats_to_hold(blocks, std::string("sram.kib=32 ") + l2);
}

TEST(Repeats, SharedWeightsAreReadOnce) {
  expect_repeats_to_hold(test::steps_with_one_matrix(24, 8, 256), "l2.kib=1024");
}

TEST(Repeats, StandForLayersThatPrefetchAsMuch) {
  std::vector<Shape> shapes(24, GemmShape{512, 128, 128});
  shapes.front() = GemmShape{512, 128, 8};
  shapes.back() = GemmShape{512, 8, 128};
  expect_repeats_to_hold(chain(shapes), "");
}

TEST(Repeats, BlocksThatAreMappedOtherwiseAreNoRepeats) {
  const Workload workload = import_workload("vit-b16", {.batch = 16});
  const auto run = [&](std::optional<uint64_t> sample_bytes) {
    return total_of(run_workload(load_device("tpu-v1"), workload,
                                 {.simulation = timing_only(), .sample_bytes = sample_bytes}));
  };
  const Counters full = run({});
  const Counters once = run(uint64_t{1} << 30);
  EXPECT_NEAR(real(once.cycles) / real(full.cycles), 1, 0.01);
  EXPECT_NEAR(real(once.dram_write_bytes) / real(full.dram_write_bytes), 1, 0.01);
}

TEST(Repeats, AModelMustStillFitWhole) {
  EXPECT_THAT([] { run_workload(default_device(), import_workload("llama3-8b"), {timing_only()}); },
              refuses("llama3-8b needs 7.", "GiB of device memory"));
}

}  // namespace
}  // namespace systole
