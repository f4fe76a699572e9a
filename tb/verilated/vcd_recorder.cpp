#include "tb/verilated/vcd_recorder.h"

#include <fmt/core.h>

#include <bit>

#include "sc_models/base/text.h"
#include "tb/verilated/rtl_types.h"

namespace systole {
namespace {

/// The highest lane first.
std::string binary(const auto& lanes, int lane_bits) {
  std::string digits;
  for (size_t lane = lanes.size(); lane-- > 0;)
    digits += fmt::format("{:0{}b}", lanes[lane], lane_bits);
  return digits;
}

std::string level(bool high) { return high ? "1" : "0"; }

}  // namespace

VcdRecorder::VcdRecorder(std::unique_ptr<PinArray> array, const std::string& path)
    : array_(std::move(array)), path_(path), file_(path) {}

const ArrayOutputs& VcdRecorder::settle(const ArrayInputs& in) {
  if (in.in_valid) require_rtl_type(in.dtype, "waves show its ports, so record none");
  const ArrayOutputs& out = array_->settle(in);
  record(in, out, false);
  return out;
}

void VcdRecorder::clock(const ArrayInputs& in) {
  array_->clock(in);
  record(in, array_->settle(in), true);
}

void VcdRecorder::visit_signals(const ArrayInputs& in, const ArrayOutputs& out, bool clock_level,
                                const auto& visit) {
  visit("clk_i", level(clock_level));
  visit("rst_ni", level(!in.reset));
  visit("overlap_i", level(in.overlap));
  visit("in_valid_i", level(in.in_valid));
  visit("in_ready_o", level(out.in_ready));
  visit("first_i", level(in.first));
  visit("last_i", level(in.last));
  visit("dtype_i", fmt::format("{:02b}", static_cast<int>(in.dtype)));
  visit("depth_i", fmt::format("{:0{}b}", in.depth, std::bit_width(in.a.size())));
  visit("wants_preload_i", level(in.wants_preload));
  visit("row_valid_i", binary(in.row_valid, 1));
  visit("a_i", binary(in.a, 16));
  visit("col_valid_i", binary(in.col_valid, 1));
  visit("b_i", binary(in.b, 16));
  visit("preload_valid_i", level(in.preload_valid));
  visit("preload_ready_o", level(out.preload_ready));
  visit("preload_i", binary(in.preload, 32));
  visit("out_valid_o", level(out.out_valid));
  visit("out_ready_i", level(in.out_ready));
  visit("out_last_o", level(out.out_last));
  visit("out_o", binary(out.out, 32));
  visit("busy_o", level(out.busy));
  const std::span<const uint32_t> all = sums();
  for (size_t pe = 0; pe < all.size(); ++pe) {
    visit(fmt::format("sum_{}_{}", pe / in.b.size(), pe % in.b.size()),
          binary(all.subspan(pe, 1), 32));
  }
}

void VcdRecorder::record(const ArrayInputs& in, const ArrayOutputs& out, bool clock_level) {
  if (values_.empty()) {
    file_ << "$timescale 1ps $end\n$scope module systole_array $end\n";
    visit_signals(in, out, clock_level, [&](const std::string& name, const std::string& value) {
      file_ << fmt::format("$var wire {} s{} {} $end\n", value.size(), values_.size(), name);
      values_.emplace_back();
    });
    file_ << "$upscope $end\n$enddefinitions $end\n";
  }
  file_ << '#' << 500 * half_cycles_++ << '\n';
  size_t index = 0;
  visit_signals(in, out, clock_level, [&](const std::string& /*name*/, const std::string& value) {
    if (value != values_[index]) file_ << 'b' << (values_[index] = value) << " s" << index << '\n';
    ++index;
  });
  if (!file_.flush()) throw std::runtime_error("cannot write " + printable(path_));
}

}  // namespace systole
