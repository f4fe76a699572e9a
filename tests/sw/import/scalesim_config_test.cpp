#include <fmt/core.h>

#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "sc_models/spec/settings.h"
#include "sw/workload/device_file.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/support/utf16.h"

namespace systole {
namespace {

using test::refuses;
using test::utf16;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Cases = std::initializer_list<std::pair<std::string, std::string>>;

const std::string clean_cfg = R"([architecture_presets]
ArrayHeight: 8
ArrayWidth: 24
IfmapSramSzkB: 100
FilterSramSzkB: 20
OfmapSramSzkB: 3
Dataflow: is
)";
const std::string user_bandwidth = "[run_presets]\nInterfaceBandwidth: USER\n";

std::string with_bandwidth(std::string_view value) {
  return fmt::format("{}Bandwidth: {}\n{}", clean_cfg, value, user_bandwidth);
}

/// The clean_cfg file, with one part rewritten.
std::string edited(const std::string& old, const std::string& with) {
  return std::string(clean_cfg).replace(clean_cfg.find(old), old.size(), with);
}

struct Loaded {
  DeviceConfig device{};
  std::vector<std::string> warnings;
};

Loaded load_cfg(std::string_view bytes, const std::string& name = "chip.cfg") {
  Loaded loaded;
  loaded.device = load_device(ScratchFolder().write(name, bytes), loaded.warnings);
  return loaded;
}

std::string summary(const DeviceConfig& device) {
  return fmt::format("{}x{} {}, {} KiB, {}", device.array.rows, device.array.cols,
                     setting_text(device, "array.dataflow"), device.sram.kib,
                     setting_text(device, "memory.kind"));
}

TEST(ScaleSimConfig, EveryVersionAndWayOfWritingGivesTheSameDevice) {
  for (const auto& [form, bytes] : Cases{
           {"clean", clean_cfg},
           {"version 1",
            "[general]\nrun_name = \"\"\n[architecture_presets]\nArrayHeight: 8 \nArrayWidth: 24\n"
            "IfmapSramSz: 100\nFilterSramSz: 20\nOfmapSramSz: 3\nIfmapOffset: 0\nDataflow: is\n"
            "[network_presets]\nTopologyCsvLoc: \"C:\\my nets #2\\a.csv\""},
           {"version 2", clean_cfg + "Bandwidth : 4,4\nMemoryBanks: 2\n[run_presets]\n"
                                     "InterfaceBandwidth: CALC"},
           {"version 3", clean_cfg +
                             "ReadRequestBuffer: 9\n[layout]\nIfmapCustomLayout: False\n"
                             "IfmapSRAMBankBandwidth: 7\n[sparsity]\nSparsitySupport : false\n"
                             "OptimizedMapping: true\n[run_presets]\nTimeLinearModel: None"},
           {"a fork", clean_cfg + "[layout]\nIfmapSRAMBankNum: 4\nOfmapSRAMBankNum: 4"},
           {"bandwidth without a mode", clean_cfg + "Bandwidth: 4"},
           {"capitals", edited("Dataflow: is", "DATAFLOW=IS")},
           {"section in capitals", edited("architecture_presets", " Architecture_Presets ")},
           {"comments", "# a: b\n  ; c\n" + edited("8\n", "8 # rows\n;ArrayWidth: 1\n")},
           {"quotes", edited("3\nDataflow: is", "\"3\"\nDataflow: 'is'")},
           {"indented, spelt number", edited("ArrayHeight: 8", "\tArrayHeight\t=\t8.0")},
           {"byte-order mark, CRLF", "\uFEFF" + edited("8\n", "8\r\n")},
           {"UTF-16", "\xFF\xFE" + utf16(clean_cfg)},
       }) {
    SCOPED_TRACE(form);
    const Loaded loaded = load_cfg(bytes);
    EXPECT_EQ(summary(loaded.device), "8x24 is, 123 KiB, ideal");
    EXPECT_FALSE(loaded.device.array.overlap);
    EXPECT_THAT(loaded.warnings, IsEmpty());
  }
}

TEST(ScaleSimConfig, ItIsKnownByItsTextUnderAnyName) {
  EXPECT_EQ(load_cfg(clean_cfg, "chip.cfg.txt").device.array.cols, 24);
  EXPECT_EQ(load_cfg("# [architecture_presets]\narray.cols: 5", "chip.yaml").device.array.cols, 5);
}

TEST(ScaleSimConfig, AUserBandwidthIsTheOnlyLimitOnMemory) {
  const auto [device, warnings] = load_cfg(with_bandwidth("3000"));
  EXPECT_EQ(device.memory.kind, MemoryKind::simple);
  EXPECT_EQ(device.memory.gbps * 1000 / device.clock_mhz, 3000);
  EXPECT_EQ(device.memory.latency_ns, 0);
  EXPECT_GT(device.dma.bytes_per_cycle, 3000);
  EXPECT_GT(device.dma.burst_bytes, 3000);
  EXPECT_GT(device.sram.banks * device.sram.bank_bytes_per_cycle, 2 * 3000);
  EXPECT_THAT(warnings, IsEmpty());
  EXPECT_THAT(idle_settings(device), IsEmpty());
}

TEST(ScaleSimConfig, TheFirstOfARangeOrAListIsRun) {
  const Loaded range = load_cfg(edited("IfmapSramSzkB: 100", "IfmapSramSz: 100, 400"));
  EXPECT_EQ(range.device.sram.kib, 123);
  EXPECT_THAT(range.warnings, ElementsAre(HasSubstr("line 4: IfmapSramSz is read as 100")));
  EXPECT_EQ(load_cfg(edited("8", "8,128")).device.array.rows, 8);
  EXPECT_EQ(load_cfg(with_bandwidth("6,2,2")).device.memory.gbps, 6);
}

TEST(ScaleSimConfig, WhatIsNotModelledIsSaid) {
  for (const auto& [lines, warning] : Cases{
           {"TimeLinearModel: TPUv4", "TimeLinearModel is not modelled"},
           {"IfmapSRAMBankBandwidth: 9\nFilterSRAMBankBandwidth: 4\nBandwidth: 4\n" +
                user_bandwidth,
            "IfmapSRAMBankBandwidth is not modelled"},
           {"ArrayWidth2: 4", "the unknown key 'ArrayWidth2' is ignored"},
           {"OfmapSRAMBankBandwidth: 4", "the unknown key 'OfmapSRAMBankBandwidth' is ignored"},
           {"[energy]\nMac: 2", "the unknown section 'energy' is ignored"},
           {"Voltage: 0.8", "the unknown key 'Voltage' is ignored"},
           {"[second_array]\nArrayHeight: 2", "the unknown section 'second_array' is ignored"},
       }) {
    EXPECT_THAT(load_cfg(clean_cfg + lines).warnings,
                ElementsAre(HasSubstr("chip.cfg: line 8: " + warning)));
  }
}

TEST(ScaleSimConfig, ABadFileGivesLineAndCause) {
  for (const auto& [bytes, message] : Cases{
           {edited("Height", "Hieght"), "line 2: 'ArrayHieght' is unknown; did you mean 'ArrayH"},
           {clean_cfg + "InterfaceBandwith: USER", "line 8: 'InterfaceBandwith' is unknown"},
           {clean_cfg + "[run_preset]",
            "line 8: 'run_preset' is unknown; did you mean 'run_presets'"},
           {edited("ArrayWidth: 24", ""), "line 1: ArrayWidth is missing"},
           {clean_cfg + user_bandwidth, "line 1: Bandwidth is missing"},
           {clean_cfg + "arraywidth = 24", "line 8: 'arraywidth' is set twice, first on line 3"},
           {clean_cfg + "OfmapSramSz: 3", "line 8: 'OfmapSramSz' is set twice, first on line 6"},
           {edited(": 24", " 24"), "line 3: a line must be '[section]' or 'key: value'"},
           {edited("24", ""), "line 3: ArrayWidth must be a whole number"},
           {edited("24", "2.5"), "line 3: ArrayWidth must be a whole number"},
           {edited("24", "1,024"), "line 3: ArrayWidth must be a whole number"},
           {edited("24", "2048"), "line 3: ArrayWidth: array.cols must be a whole number from 1"},
           {edited("100", "-1"), "line 4: IfmapSramSzkB must be a whole number above 0"},
           {edited("100", "6,144"), "line 4: IfmapSramSzkB must be a whole number"},
           {edited("100", "1.000"), "line 4: '1.000' may or may not mean 1000"},
           {edited("100", "1048570"), "line 5: FilterSramSzkB: sram.kib must be"},
           {edited(": is", ": rs"), "line 7: Dataflow: array.dataflow must be one of os, ws, is"},
           {clean_cfg + "InterfaceBandwidth: 10",
            "line 8: InterfaceBandwidth must be USER or CALC"},
           {with_bandwidth("0"), "line 8: Bandwidth must be a whole number"},
           {clean_cfg + "SparsitySupport: 2:4", "line 8: SparsitySupport must be true or false"},
           {clean_cfg + "SparsitySupport: true", "line 8: SparsitySupport is not modelled; set it"},
           {clean_cfg + "IfmapCustomLayout: True", "line 8: IfmapCustomLayout is not modelled"},
           {clean_cfg + "FilterCustomLayout: yes", "line 8: FilterCustomLayout is not modelled"},
           {clean_cfg + "UseRamulatorTrace: True", "line 8: UseRamulatorTrace is not modelled"},
           {with_bandwidth("1,200"), "line 8: Bandwidth must be plain digits, or a list"},
           {"array.rows: 8", "a SCALE-Sim .cfg file must have [architecture_presets]"},
           {std::string(10'000, '\n') + clean_cfg, "line 10001: the file is longer than the limit"},
       }) {
    const std::string text = bytes;
    EXPECT_THAT([&] { load_cfg(text); }, refuses("chip.cfg: " + message));
  }
}

TEST(ScaleSimConfig, FilesThatScaleSimShips) {
  const auto folder = test::reference_data("scalesim/configs");
  if (!folder) GTEST_SKIP() << "needs SYSTOLE_REFERENCE_DATA";
  for (const auto& [name, expected] : Cases{
           {"eyeriss.cfg", "12x14 ws, 108 KiB, ideal"},
           {"google.cfg", "256x256 os, 14336 KiB, simple"},
           {"scale.cfg", "32x32 ws, 192 KiB, ideal"},
       }) {
    std::vector<std::string> warnings;
    EXPECT_EQ(summary(load_device(*folder / name, warnings)), expected);
    EXPECT_THAT(warnings, IsEmpty()) << name;
  }
}

}  // namespace
}  // namespace systole
