#include <map>

#include "tests/tb/cli/cli_fixture.h"

namespace systole::test {
namespace {

using nlohmann::json;

TEST_F(Cli, ATraceAgreesWithTheCountersAndChangesNone) {
  folder.write("net.yaml", R"(layers:
- {name: 'a "quoted" \\ name', gemm: [200, 128, 64]}
- {name: gelu, gelu: [200, 128]}
- {name: b, gemm: [200, 64, 128]})");
  const std::string run =
      "run net.yaml --set cores=2 --set memory.channels=3 --set host.launch_us=1";
  const json result = json_of(run + " --trace t.json");
  EXPECT_EQ(result, json_of(run));

  std::map<int, std::string> names;
  std::map<int, double> ends_us;
  std::map<std::string, double> sums;
  std::vector<json> layers;
  const json trace = json::parse(read("t.json"));
  for (const json& event : trace["traceEvents"]) {
    if (event["name"] == "thread_name" && event["ph"] == "M")
      names[event["tid"]] = event["args"]["name"];
    if (event["ph"] != "X") continue;
    const double begin_us = event["ts"];
    const double length_us = event["dur"];
    EXPECT_GE(begin_us + 1e-6, std::exchange(ends_us[event["tid"]], begin_us + length_us));
    const std::string& track = names.at(event["tid"]);
    if (track == "layer") layers.push_back(event);
    sums[track] += event["args"].value("bytes", 0.0) + event["args"].value("macs", 0.0);
    if (event["name"] == "launch") sums["launch"] += length_us;
  }

  const json& total = result["total"];
  EXPECT_EQ(names.size(), 1 + 2 * 5 + 3);
  EXPECT_EQ(sums["compute queue"], total["macs"]);
  const double loaded_on_chip = sums["load queue"] - total["load_bytes"].get<double>();
  const double stored_on_chip = sums["store queue"] - total["dram_write_bytes"].get<double>();
  EXPECT_EQ(loaded_on_chip + stored_on_chip, total["on_chip_bytes"]);
  EXPECT_EQ(loaded_on_chip, 200 * 128) << "the GELU's output, from its stripes";
  EXPECT_NEAR(sums["launch"], 2, 1e-6);
  EXPECT_NEAR(sums["channel 0"] + sums["channel 1"] + sums["channel 2"],
              total["bus_utilisation"].get<double>() * 96 * total["cycles"].get<double>(), 1);
  ASSERT_EQ(layers.size(), 3);
  for (size_t i = 0; i < layers.size(); ++i) {
    EXPECT_THAT(layers[i]["name"],
                testing::StartsWith(result["layers"][i]["name"].get<std::string>()));
    EXPECT_NEAR(layers[i]["dur"].get<double>(), result["layers"][i]["seconds"].get<double>() * 1e6,
                1e-6);
  }
}

}  // namespace
}  // namespace systole::test
