#include "tb/verilated/mma_parameters.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"

namespace systole {
namespace {

/// As the RTL has it: blocks of no length where it lacks the type, and a chain as blocks of one.
MmaDatapath blocks_of(const MmaParameters& unit, DType dtype) {
  MmaDatapath blocks{.block_length = 0, .kept_bits = 23, .result_bits = 23, .least_exponent = -126};
  if (!unit.has(dtype)) return blocks;
  const MmaDatapath datapath = mma_datapath(unit.arithmetic, dtype, DType::fp32).value();
  if (datapath.method == MmaDatapath::Method::chain) {
    blocks.block_length = 1;
    return blocks;
  }
  blocks = datapath;
  if (datapath.method == MmaDatapath::Method::two_fp16_blocks) blocks.block_length /= 2;
  return blocks;
}

}  // namespace

std::string_view name_of(MmaProfile profile) {
  constexpr std::array kNames{"ieee", "v100", "a100", "ada", "h100", "b200"};
  return kNames.at(static_cast<size_t>(profile));
}

std::string MmaParameters::name() const {
  std::string name =
      fmt::format("mma-{}-{}-{}", name_of(arithmetic.profile), macs_per_cycle(), pipeline_cycles);
  for (const auto& [letter, value] : {std::pair('n', arithmetic.block_length),
                                      {'f', arithmetic.kept_bits},
                                      {'r', arithmetic.result_bits}}) {
    if (value != 0) name += fmt::format("-{}{}", letter, value);
  }
  return arithmetic.rounding == MmaRounding::truncate ? name : name + "-even";
}

std::vector<std::pair<std::string, uint32_t>> MmaParameters::values() const {
  const MmaDatapath wide = blocks_of(*this, DType::fp16);
  const MmaDatapath fp8 = blocks_of(*this, DType::e4m3);
  const bool is_ieee = arithmetic.profile == MmaProfile::ieee;
  return {{"Rows", shape.rows},
          {"Cols", shape.cols},
          {"Ways", shape.ways},
          {"PipelineCycles", pipeline_cycles},
          {"BlockLength", wide.block_length},
          {"Tf32BlockLength", blocks_of(*this, DType::tf32).block_length},
          {"HasBf16", has(DType::bf16)},
          {"KeptBits", wide.kept_bits},
          {"ResultBits", wide.result_bits},
          {"NegatedEmin", -wide.least_exponent},
          {"Fp8BlockLength", fp8.block_length},
          {"Fp8KeptBits", fp8.kept_bits},
          {"Fp8ResultBits", fp8.result_bits},
          {"Fp8AddsLate", fp8.method == MmaDatapath::Method::two_fp16_blocks},
          {"RoundsToNearest", is_ieee || arithmetic.rounding == MmaRounding::nearest_even},
          {"Ieee", is_ieee}};
}

RtlTop MmaParameters::top() const {
  constexpr size_t kVectorBits = 8 * sizeof(MmaVector);
  const size_t ways = shape.ways;
  RtlTop top{.module = kModule,
             .name = name(),
             .parameters = values(),
             .port_bits = {{"dtype_i", ways * 4},
                           {"float_sums_i", ways},
                           {"depth_i", ways * 7},
                           {"row_valid_i", ways * shape.rows},
                           {"a_i", ways * shape.rows * kVectorBits},
                           {"col_valid_i", ways * shape.cols},
                           {"b_i", ways * shape.cols * kVectorBits},
                           {"c_i", ways * shape.lanes() * 32},
                           {"out_o", ways * shape.lanes() * 32}}};
  for (const char* port :
       {"clk_i", "rst_ni", "in_valid_i", "in_ready_o", "out_valid_o", "out_ready_i", "busy_o"}) {
    top.port_bits[port] = 1;
  }
  top.traced_bits = std::max(top.port_bits.at("a_i"), top.port_bits.at("c_i"));
  top.toggled_bits = 64;  // A counter for each bit of the datapaths would take minutes to build.
  // Loops over lanes and words stay loops, so a build is the same size at any rate. It states no
  // `multipliers`, since neither its memory nor its best optimisation depends on them.
  top.verilator_flags = {"--unroll-stmts", "1", "--expand-limit", "4"};
  return top;
}

MmaParameters mma_parameters(const DeviceConfig& device) {
  if (!device.mma.enabled) throw InputError("the device has no MMA unit; set mma.enabled=true");
  MmaParameters parameters{mma_shape(device.mma.macs_per_cycle), device.mma.pipeline_cycles,
                           device.mma.arithmetic};
  // One with no floats at all would not be the unit that was asked for.
  if (!parameters.has(DType::e4m3))
    require_lanes_for(parameters.arithmetic, {Unit::mma, DType::fp16});
  return parameters;
}

void require_mma_in(const RtlSources& sources) {
  if (has_mma(sources)) return;
  throw InputError(
      fmt::format("the RTL in {} has no module {}; copy rtl/mma there, or use --engine array",
                  in_quotes(sources.folder), MmaParameters::kModule));
}

}  // namespace systole
