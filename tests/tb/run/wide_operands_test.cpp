// INT16 and FP32, which the models multiply and the RTL does not.

#include <gmock/gmock.h>

#include "tests/support/devices.h"
#include "tests/support/errors.h"
#include "tests/support/networks.h"

namespace systole {
namespace {

using test::device_with;
using test::output_bytes;
using test::refuses;

RunResult verified_gemm(DType dtype, const std::string& settings, RunOptions options = {}) {
  options.dtype = dtype;
  options.verify = true;
  RunResult result =
      test::run_gemm(device_with(test::array_of(5, 7) + settings), {{13, 19, 71}}, options);
  EXPECT_EQ(mismatch_in(result), "") << info(dtype).name << ' ' << settings;
  return result;
}

TEST(WideOperands, HaveTheSameBitsInEveryDataflowAndFidelity) {
  for (const DType dtype : {DType::int16, DType::fp32}) {
    const RunResult usual = verified_gemm(dtype, "");
    for (const char* settings : {"array.dataflow=ws", "array.dataflow=is", "sram.kib=2", "cores=3"})
      EXPECT_EQ(output_bytes(verified_gemm(dtype, settings)), output_bytes(usual));
    const RunResult clocked = verified_gemm(dtype, "", {{Fidelity::cycle}});
    EXPECT_EQ(output_bytes(clocked), output_bytes(usual));
    EXPECT_EQ(test::total_of(clocked), test::total_of(usual));
  }
}

TEST(WideOperands, OnTheMmaUnitAreOnlyFp32InTheIeeeProfile) {
  const RunOptions mma{.unit = Unit::mma};
  EXPECT_EQ(output_bytes(verified_gemm(DType::fp32, "mma.profile=ieee", mma)),
            output_bytes(verified_gemm(DType::fp32, "")));
  EXPECT_THAT([&] { verified_gemm(DType::fp32, "", mma); }, refuses("h100 has no fp32", "ieee"));
  EXPECT_THAT([&] { verified_gemm(DType::int16, "mma.profile=ieee", mma); },
              refuses("no int16", "--engine array"));
  EXPECT_THAT([] { verified_gemm(DType::int16, "array.datapaths=int8"); }, refuses("int16"));
}

Workload convolutions_and_attention() {
  constexpr ConvAxis kAxis{6, 3, 1, 1, 1, 1};
  GraphBuilder builder;
  View x = test::add_layer(builder, {"conv", ConvShape{1, kAxis, kAxis, 5, 12}, true, true});
  x = test::add_layer(
      builder,
      {"depthwise", ConvShape{1, kAxis, kAxis, 12, 12, 12}, true, false, {.on_vector_unit = true}},
      x);
  x = test::add_layer(builder, {"deep", GemmShape{4, 300, 108}}, x);
  x = GraphBuilder::reshape(x, {2, 30, 20});
  builder.label = {.name = "attention", .stands_alone = true};
  return test::ending_in(builder, builder.attend(x, x, x, {.scale = 0.2}));
}

TEST(WideOperands, RunWholeNetworksAndNoSumWraps) {
  const auto error_in = [](DType dtype) {
    const auto outputs = [](DType type) {
      const RunResult result = test::run_workload(default_device(), convolutions_and_attention(),
                                                  {.dtype = type, .verify = true});
      EXPECT_EQ(mismatch_in(result), "") << info(type).name;
      return result.outputs[0].numbers();
    };
    const std::vector<double> exact = outputs(DType::fp32);
    const std::vector<double> got = outputs(dtype);
    double squares = 0;
    for (size_t i = 0; i < got.size(); ++i) squares += (got[i] - exact[i]) * (got[i] - exact[i]);
    return squares;
  };
  EXPECT_LT(error_in(DType::int16), error_in(DType::int8) / 4) << "a sum has wrapped";
}

TEST(WideOperands, AreRefusedByNameWhereverTheRtlWouldGetThem) {
  const auto run_with = [](const RunOptions& options) {
    return [=] {
      test::run_workload(default_device(), test::chain({GemmShape{4, 4, 4}, GemmShape{4, 4, 4}}),
                         options);
    };
  };
  EXPECT_THAT(run_with({{Fidelity::rtl}, DType::int16}), refuses("'layer0'", "RTL has no int16"));
  RunOptions one_layer{.dtype = DType::fp16, .layer_types = {{"layer1", DType::fp32}}};
  one_layer.simulation.fidelity = Fidelity::rtl;
  EXPECT_THAT(run_with(one_layer), refuses("'layer1'", "RTL has no fp32"));
  one_layer.simulation.fidelity = Fidelity::tile;
  one_layer.rtl_layers = {"layer1"};
  EXPECT_THAT(run_with(one_layer), refuses("'layer1'", "RTL has no fp32"));
}

}  // namespace
}  // namespace systole
