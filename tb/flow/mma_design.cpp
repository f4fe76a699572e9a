#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "sc_models/compute/mma_lanes.h"
#include "tb/cosim/mma_plan.h"
#include "tb/flow/design.h"

namespace systole {
namespace {

/// With its share of the queue of results; and for each block of its float datapaths.
constexpr uint64_t kCellsOfLane = 83000;
constexpr uint64_t kCellsOfBlock = 2500;

constexpr std::string_view kMmaProtocol =
    R"(There are {ways} x {rows} x {cols} lanes: ways, rows and columns. In a beat, each lane adds the dot product of
its row's 256 bits of A and its column's 256 bits of B to its own sum. Each of the two streams moves
when its valid and ready are both high at a rising edge. Way 0, row 0, column 0 and k = 0 are in the
lowest bits. Results come in order, {cycles} cycles after their beat, and can be `c_i` in that very cycle.

The types are {types}.
)";

std::vector<RtlDesign::Port> mma_ports() {
  return {{"clk_i", "The clock"},
          {"rst_ni", "Synchronous reset, active low"},
          {"in_valid_i", "A beat is on offer"},
          {"in_ready_o", "It is taken"},
          {"dtype_i", "The type's code, 4 bits a way"},
          {"float_sums_i", "Integers add into FP32, and not into INT32"},
          {"depth_i", "How many products count, 7 bits a way: from 1 to as many as 256 bits hold"},
          {"row_valid_i", "The rows that take part. A way with none is unused"},
          {"a_i", "256 bits a row. INT4 is packed"},
          {"col_valid_i", "The columns that take part"},
          {"b_i", "256 bits a column"},
          {"c_i", "The sums to go on from, 32 bits a lane, row after row"},
          {"out_valid_o", "A beat's results are on offer"},
          {"out_ready_i", "They are taken"},
          {"out_o", "As `c_i`, with 0 in the lanes that took no part"},
          {"busy_o", "A beat's results have not left"}};
}

/// One number for $readmemh, with the first element in its lowest bits.
template <typename Element>
std::string memory_line(std::span<const Element> elements) {
  return fmt::format("{:0{}x}\n", fmt::join(elements.rbegin(), elements.rend(), ""),
                     2 * sizeof(Element));
}

uint32_t lane_mask(const std::vector<uint8_t>& valid) {
  uint32_t mask = 0;
  for (size_t lane = 0; lane < valid.size(); ++lane) mask |= uint32_t{valid[lane]} << lane;
  return mask;
}

/// Each type with each kind of values, whole and ragged.
TestVectors mma_vectors(const MmaParameters& unit) {
  const MmaShape& shape = unit.shape;
  Random random(1);
  FileTexts files;
  uint64_t beats = 0;
  std::vector<MmaPart> beat(shape.ways, MmaPart(shape));
  const std::vector<Arithmetic> types = arithmetics_of(unit);
  for (const bool is_ragged : {false, true}) {
    for (const MmaValues values : {MmaValues::plain, MmaValues::hard, MmaValues::special}) {
      for (size_t type = 0; type < types.size(); ++type, ++beats) {
        for (size_t way = 0; way < shape.ways; ++way) {
          MmaPart& part = beat[way];
          draw_part(random, unit, types[(type + way) % types.size()], values, is_ragged, part);
          files["parts.hex"] += fmt::format(
              "{:x} {:d} {:02x} {:04x} {:04x}\n", static_cast<int>(part.dtype), part.float_sums,
              part.depth, lane_mask(part.row_valid), lane_mask(part.col_valid));
          for (const MmaVector& row : part.a) files["a.hex"] += memory_line<uint8_t>(row);
          for (const MmaVector& col : part.b) files["b.hex"] += memory_line<uint8_t>(col);
          files["c.hex"] += memory_line<uint32_t>(part.c);
          files["results.hex"] += memory_line<uint32_t>(results_of({part}, unit.arithmetic));
        }
      }
    }
  }
  return {"mma_tb.sv",
          {{"Rows", shape.rows},
           {"Cols", shape.cols},
           {"Ways", shape.ways},
           {"PipelineCycles", unit.pipeline_cycles},
           {"Beats", beats}},
          std::move(files)};
}

}  // namespace

RtlDesign mma_design(const DeviceConfig& device, Unit /*engine*/, RtlSources sources) {
  const MmaParameters unit = mma_parameters(device);
  std::vector<std::string> types;
  uint64_t blocks = 0;
  for (const Arithmetic& type : arithmetics_of(unit)) {
    if (type.float_sums) continue;
    types.push_back(fmt::format("{} ({})", info(type.dtype).name, static_cast<int>(type.dtype)));
    if (type.dtype == DType::fp16 || type.dtype == DType::e4m3)
      blocks += fragment::depth(type.dtype) /
                mma_datapath(unit.arithmetic, type.dtype, DType::fp32).value().block_length;
  }
  const MmaShape& shape = unit.shape;
  return {
      .title = fmt::format("MMA unit {}", unit.name()),
      .sources = std::move(sources),
      .top = unit.top(),
      .ports = mma_ports(),
      .protocol =
          fmt::format(kMmaProtocol, fmt::arg("ways", shape.ways), fmt::arg("rows", shape.rows),
                      fmt::arg("cols", shape.cols), fmt::arg("cycles", unit.pipeline_cycles),
                      fmt::arg("types", fmt::to_string(fmt::join(types, ", ")))),
      .vectors = [unit] { return mma_vectors(unit); },
      .rough_cells = uint64_t{shape.ways} * shape.lanes() * (kCellsOfLane + blocks * kCellsOfBlock),
      .way_to_less = "one lane has the same longest path: try --set mma.macs_per_cycle=16"};
}

}  // namespace systole
