// The RTL inside the whole device.

#include <gmock/gmock.h>

#include "sc_models/base/error.h"
#include "sc_models/compute/array_pins.h"
#include "tests/support/devices.h"
#include "tests/support/edited_rtl.h"
#include "tests/support/networks.h"

namespace systole {
namespace {

using test::run_workload;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<Counters> run_network(const std::string& settings, const SimulationOptions& simulation,
                                  DType dtype = DType::int8) {
  const ConvAxis axis{.input = 7, .filter = 3, .pad_before = 1};
  const Workload network =
      test::side_by_side({{"conv", ConvShape{1, axis, axis, 6, 8, 2}, true, true},
                          {"deep", GemmShape{7, 11, 300}},
                          {"shallow", GemmShape{10, 9, 2}}});
  const DeviceConfig device =
      test::device_with(test::array_of(3, 5) + "mapper.vector_convolutions=false " + settings);
  const RunResult result = run_workload(device, network, {simulation, dtype, 1, true});
  EXPECT_EQ(mismatch_in(result), "");
  std::vector<Counters> counters;
  counters.reserve(result.layers.size());
  for (const LayerProfile& layer : result.layers) counters.push_back(layer.counters);
  return counters;
}

TEST(RtlDevice, GivesTheModelsBitsAndCounters) {
  for (const char* settings :
       {"", "sram.kib=1", "array.overlap=false", "sram.engine_bytes_per_cycle=3",
        "mapper.swap=true sram.kib=2 clock_mhz=700"}) {
    for (const DType dtype : {DType::int8, DType::fp16, DType::bf16}) {
      EXPECT_EQ(run_network(settings, {Fidelity::rtl}, dtype), run_network(settings, {}, dtype))
          << settings;
    }
  }
}

TEST(RtlDevice, OneChosenLayerChangesNothing) {
  for (const size_t layer : {0, 1, 2}) {
    EXPECT_EQ(run_network("sram.kib=2", {.rtl_layers = {layer}}), run_network("sram.kib=2", {}));
  }
}

TEST(RtlDevice, AConvolutionThatIsNamedStaysOnTheArray) {
  const ConvAxis axis{7, 3};
  const auto run_with = [&](const SimulationOptions& simulation) {
    return run_workload(test::device_with(test::array_of(3, 5)),
                        test::chain({ConvShape{1, axis, axis, 8, 8, 8}}), {simulation});
  };
  EXPECT_EQ(run_with({.rtl_layers = {0}}).layers[0].counters.vector_macs, 0);
  const RunResult whole = run_with({Fidelity::rtl});
  EXPECT_EQ(whole.layers[0].counters, run_with({}).layers[0].counters);
  EXPECT_THAT(whole.workload.warnings, testing::Contains(HasSubstr("no layer runs on the RTL")));
}

// So equal cycles are no tautology, and only the chosen layers run on the RTL.
TEST(RtlDevice, AnotherOutputRegisterCostsACycle) {
  test::EditedRtl slower;
  slower.add_output_register();
  const std::vector<Counters> model = run_network("memory.kind=ideal", {});
  const std::vector<Counters> mixed =
      run_network("memory.kind=ideal", {.rtl_layers = {2}, .rtl_folder = slower.folder()});
  EXPECT_EQ(mixed[0], model[0]);
  EXPECT_EQ(mixed[1], model[1]);
  EXPECT_EQ(mixed[2].cycles, model[2].cycles + 1);
  EXPECT_EQ(mixed[2].stall_drain, model[2].stall_drain + 1);
}

TEST(RtlDevice, HasTheStagesAndDatapathsOfTheDevice) {
  const std::string settings = "sram.kib=2 array.datapaths=bf16 array.float_stages=7";
  EXPECT_EQ(run_network(settings, {Fidelity::rtl}, DType::bf16),
            run_network(settings, {}, DType::bf16));

  // With these parameters, and no others, this copy is broken.
  test::EditedRtl copy;
  copy.drive_flags("valid", "last && (HasInt8 || HasFp16 || FloatStages != 7)");
  const SimulationOptions on_it{.fidelity = Fidelity::rtl, .rtl_folder = copy.folder()};
  EXPECT_THAT([&] { run_network(settings, on_it, DType::bf16); },
              ThrowsMessage<ArrayError>(HasSubstr("number of rows")));
}

TEST(RtlDevice, RtlWithoutFloatStagesMakesTheWholeRunOneOfOneStage) {
  test::EditedRtl copy;
  copy.drop_float_stages();
  const SimulationOptions one_layer{.rtl_layers = {2}, .rtl_folder = copy.folder()};
  const std::vector<Counters> model =
      run_network("sram.kib=2 array.float_stages=1", {}, DType::fp16);
  EXPECT_EQ(run_network("sram.kib=2", one_layer, DType::fp16), model);
  EXPECT_EQ(run_network("sram.kib=2", {.fidelity = Fidelity::rtl, .rtl_folder = copy.folder()},
                        DType::fp16),
            model);
  EXPECT_NE(run_network("sram.kib=2", {}, DType::fp16), model);
  EXPECT_THAT([&] { run_network("array.float_stages=2", one_layer); },
              ThrowsMessage<InputError>(HasSubstr("array.float_stages is 2")));
}

// Its FIFO fills, so last beats are refused and the wheel waits.
TEST(RtlDevice, RunsAnArrayThatKeepsItsResultsForLong) {
  test::EditedRtl slow;
  slow.intercept_results(
      "int waited;\n"
      "assign {out_valid_o, ready} = waited == 2000 ? {valid, out_ready_i} : '0;\n"
      "assign {out_last_o, out_o} = {last, row};\n"
      "always_ff @(posedge clk_i)\n"
      "  if (!rst_ni || (valid && ready && last)) waited <= 0;\n"
      "  else if (valid && waited < 2000) waited <= waited + 1;");
  const SimulationOptions on_it{.fidelity = Fidelity::rtl, .rtl_folder = slow.folder()};
  for (const Counters& layer :
       run_network("sram.kib=2 sram.engine_bytes_per_cycle=9", on_it, DType::fp16)) {
    EXPECT_GT(layer.cycles, 2000 * layer.offered_pes / 15);
    EXPECT_EQ(layer.compute_cycles + test::stall_cycles(layer), layer.cycles);
  }
}

TEST(RtlDevice, BrokenRtlEndsInAMessage) {
  const auto with = [](const std::string& valid, const std::string& last) {
    return [=] {
      test::EditedRtl copy;
      copy.drive_flags(valid, last);
      run_network("", {.fidelity = Fidelity::rtl, .rtl_folder = copy.folder()});
    };
  };
  EXPECT_THAT(with("0", "last"), ThrowsMessage<ArrayError>(HasSubstr("time-out")));
  EXPECT_THAT(with("1", "last"), ThrowsMessage<ArrayError>(HasSubstr("before its tile")));
  EXPECT_THAT(with("valid", "0"), ThrowsMessage<ArrayError>(HasSubstr("number of rows")));
}

}  // namespace
}  // namespace systole
