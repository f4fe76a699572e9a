// released/ holds files as version 0.1.0 read or wrote them. They are never regenerated.

#include "tests/support/files.h"
#include "tests/tb/cli/cli_fixture.h"

namespace systole::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

class Released : public Cli {
 protected:
  Released() {
    fs::copy(source_folder() / "tests/tb/cli/released", folder.path(), fs::copy_options::recursive);
  }
};

TEST_F(Released, ANetworkRunsOnADevice) {
  const json result = json_of("run network.yaml --device device.yaml --verify");
  EXPECT_EQ(result["total"]["macs"], 30 * 20 * 50 + 30 * 9 * 20);
  EXPECT_EQ(result["device"]["array"]["cols"], 8);
}

// It has one stage, and stalls in its own way.
TEST_F(Released, TheRtlPassesTheRegression) {
  const std::string line = "--rtl rtl --set array.rows=3 --set array.cols=2 ";
  EXPECT_EQ(json_of("regress " + line + "--only 3x2/[!dm]*")["failed"], 0);
  EXPECT_EQ(json_of("regress " + line + "--only late_* --black-box")["latency_cycles"], 0);
  EXPECT_EQ(json_of("cosim 7 7 7 --dtype fp16 " + line)["float_stages"], 1);
  expect_failure(2, "regress --set array.float_stages=2 " + line, "FloatStages");
}

TEST_F(Released, TheDeviceOfAResultOpensWhole) {
  const json stored = json::parse(read("run.json"))["device"];
  folder.write("stored.json", stored.dump());
  const json opened = json_of("info --device stored.json")["device"].flatten();
  const json settings = stored.flatten();
  for (const auto& setting : settings.items()) EXPECT_EQ(opened[setting.key()], setting.value());
}

TEST_F(Released, AResultKeepsEveryField) {
  const json now = json_of("run network.yaml --device device.yaml --timing-only").flatten();
  const json stored = json::parse(read("run.json")).flatten();
  for (const auto& field : stored.items()) EXPECT_TRUE(now.contains(field.key())) << field.key();
}

TEST_F(Released, ResultsServeAsBaselines) {
  for (const std::string baseline : {"run.json", "signoff.json"}) {
    const std::string line = "signoff signoff.yaml --baseline " + baseline;
    EXPECT_EQ(json_of(line)["checks"][0]["margins"].size(), 3);
    EXPECT_EQ(systole(line + " --set array.rows=1").status, 1);
  }
}

TEST_F(Released, ASweepGoesOnInItsFolderAndLosesNothing) {
  std::map<fs::path, std::string> points;
  for (const fs::path& file : fs::directory_iterator(folder.path() / "sweep/points"))
    points[file] = read_bytes(file);
  const std::string rows = read("sweep/results.csv");
  EXPECT_EQ(json_of("sweep --spec sweep.yaml --out sweep")["ok"], 2);
  EXPECT_THAT(read("sweep/results.csv"), testing::StartsWith(rows.substr(0, rows.find('\n'))));
  ASSERT_EQ(points.size(), 2);
  for (const auto& [file, bytes] : points) EXPECT_EQ(read_bytes(file), bytes);
}

}  // namespace
}  // namespace systole::test
