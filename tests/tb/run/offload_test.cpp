#include <gtest/gtest.h>

#include "tb/metrics/figures.h"
#include "tests/support/devices.h"
#include "tests/support/networks.h"

namespace systole {
namespace {

using test::run_gemm;
using test::run_workload;

RunResult gemm(const GemmShape& shape, const std::string& settings, bool timing_only = true) {
  return run_gemm(test::device_with(settings), {shape}, {{.timing_only = timing_only}});
}

TEST(HostLink, ChargesEachCopyItsLatencyAndItsBytes) {
  const std::string link = "host.link_gbps=2 host.link_latency_us=3";
  for (const bool timing_only : {false, true}) {
    EXPECT_NEAR(gemm({10, 20, 30}, link, timing_only).copy_seconds,
                3 * 3e-6 + (300 + 600 + 800) / 2e9, 1e-12);
    // 9 MiB of results are one copy in three pieces.
    EXPECT_NEAR(gemm({2304, 1024, 1}, link, timing_only).copy_seconds,
                3 * 3e-6 + (2304 + 1024 + 9 * 1048576) / 2e9, 1e-12);
  }
}

TEST(HostLink, CarriesANetworksParametersItsFirstInputAndItsLastOutput) {
  GraphBuilder builder;
  const View hidden = test::add_layer(builder, {"first", GemmShape{8, 100, 50}, /*bias=*/true});
  const Workload network =
      test::ending_in(builder, test::add_layer(builder, {"last", GemmShape{8, 10, 100}}, hidden));
  const DeviceConfig device = test::device_with("host.link_gbps=1 host.link_latency_us=0");
  for (const RunOptions& options :
       {RunOptions{.verify = true}, RunOptions{{.timing_only = true}}}) {
    EXPECT_NEAR(run_workload(device, network, options).copy_seconds,
                (400 + 5000 + 400 + 1000 + 80) / 1e9, 1e-12);
  }
}

TEST(Offload, ComparesTheHostsRooflineWithTheRunAndItsCopies) {
  const RunResult dense = gemm({1000, 1000, 1000}, "host.launch_us=20");
  const Offload offload = offload_of(dense);
  EXPECT_DOUBLE_EQ(offload.host_seconds, 2e9 / 100e9);
  EXPECT_NEAR(offload.seconds - total_figures(dense).seconds, 6e6 / 25e9 + 1.5e-6, 1e-9);
  EXPECT_NEAR(offload.speedup, 15.5, 0.5);

  const Offload thin = offload_of(gemm({1, 1000, 1000}, ""));
  EXPECT_DOUBLE_EQ(thin.host_seconds, 1005000 / 50e9);
  EXPECT_LT(thin.speedup, 0.5) << "the weights take longer to send than the host takes to use them";
}

TEST(Offload, OfASmallProductPaysOnlyIfTheLaunchIsCheap) {
  EXPECT_GT(offload_of(gemm({128, 128, 128}, "")).speedup, 1);
  EXPECT_LT(offload_of(gemm({128, 128, 128}, "host.launch_us=50")).speedup, 1);
}

}  // namespace
}  // namespace systole
