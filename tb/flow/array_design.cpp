#include <fmt/core.h>

#include <utility>

#include "sc_models/base/error.h"
#include "sc_models/spec/float_stages.h"
#include "tb/flow/array_vectors.h"
#include "tb/flow/design.h"
#include "tb/metrics/float_clock.h"

namespace systole {
namespace {

// With a PE's share of all that surrounds the grid.
constexpr uint64_t kCellsOfIntegerPe = 2000;
constexpr uint64_t kCellsOfFloatPe = 6500;

constexpr std::string_view kArrayProtocol =
    R"(A tile is the product of {rows} x K by K x {cols} elements, and a beat is one k of it. Each of the three
streams moves when its valid and ready are both high at a rising edge. Lane 0 is in the lowest bits.
Results come in the order of their tiles' last beats.
)";

constexpr std::string_view kInterleavingProtocol = R"(
A float multiply-add takes {stages} cycles, so a tile takes a beat every {stages} cycles, and up to {stages} tiles of one
float type may be open at once. A beat that is not a first belongs to the open tile that has waited
longest. While a tile is open, a first beat that is not taken must give way to that tile's.
)";

std::vector<RtlDesign::Port> array_ports() {
  return {{"clk_i", "The clock"},
          {"rst_ni", "Synchronous reset, active low"},
          {"overlap_i", "Low: once a tile has ended, none begins until the grid is empty"},
          {"in_valid_i", "A beat is on offer"},
          {"in_ready_o", "It is taken"},
          {"first_i", "It begins a tile"},
          {"last_i", "It ends one"},
          {"dtype_i", "0 for INT8 into INT32; 1 for FP16 and 2 for BF16, into FP32"},
          {"depth_i", "With `first_i`: K, or the number of rows if that is less"},
          {"wants_preload_i", "With `first_i`. Low: the sums start at zero"},
          {"row_valid_i", "The rows that take part in this beat"},
          {"a_i", "A column of A, 16 bits a lane. INT8 lies in the low byte"},
          {"col_valid_i", "The columns that take part"},
          {"b_i", "A row of B, likewise"},
          {"preload_valid_i", "A row of starting sums is on offer"},
          {"preload_ready_o", "It is taken; a tile's first row goes with its first beat"},
          {"preload_i", "32 bits a column"},
          {"out_valid_o", "A row of results is on offer"},
          {"out_ready_i", "It is taken"},
          {"out_last_o", "It is its tile's last"},
          {"out_o", "32 bits a column"},
          {"busy_o", "A beat is entering, or on its way through the grid"}};
}

}  // namespace

RtlDesign array_design(const DeviceConfig& device, Unit /*engine*/, RtlSources sources) {
  if (!device.array.enabled)
    throw InputError("this device has no array; set array.enabled=true, or choose another --top");
  if (device.array.dataflow != Dataflow::os) {
    throw InputError(fmt::format("the {} dataflow has no RTL; set array.dataflow=os",
                                 device.array.dataflow == Dataflow::ws ? "ws" : "is"));
  }
  RtlParameters array = rtl_parameters(device);
  RtlDesign design{.sources = std::move(sources), .ports = array_ports()};
  if (array.float_stages > 1 && !has_float_stages(design.sources)) {
    design.warnings.push_back(
        fmt::format("this RTL has no parameter FloatStages, so it has one stage and not {}",
                    std::exchange(array.float_stages, 1)));
  }
  if (design.sources.folder.empty()) design.missed_clock = missed_clock(device);
  design.title = array.name() + " array";
  design.top = array.top();
  design.protocol =
      fmt::format(kArrayProtocol, fmt::arg("rows", array.rows), fmt::arg("cols", array.cols));
  if (array.float_stages > 1)
    design.protocol += fmt::format(kInterleavingProtocol, fmt::arg("stages", array.float_stages));
  design.vectors = [array] { return array_vectors(array); };

  const bool has_floats = has_float_datapath(device.array);
  design.rough_cells =
      uint64_t{array.rows} * array.cols * (has_floats ? kCellsOfFloatPe : kCellsOfIntegerPe);
  design.way_to_less =
      "a smaller array has the same longest path: try --set array.rows=4 --set array.cols=4";
  return design;
}

}  // namespace systole
