// The RTL inside the whole device.

#include <gmock/gmock.h>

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
