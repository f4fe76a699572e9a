#include "tb/cosim/lockstep.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <tuple>

#include "sc_models/numerics/formats.h"

namespace systole {
namespace {

std::string show_operand(uint16_t bits, DType dtype) {
  if (dtype == DType::int8)
    return fmt::format("{:#04x} ({})", bits & 0xFF, int{static_cast<int8_t>(bits)});
  return fmt::format("{:#06x} ({})", bits,
                     dtype == DType::fp16 ? fp16_to_float(bits) : bf16_to_float(bits));
}

std::string show_sum(uint32_t bits, DType dtype) {
  if (dtype == DType::int8) return fmt::format("{:#010x} ({})", bits, std::bit_cast<int32_t>(bits));
  return fmt::format("{:#010x} ({})", bits, bits_to_float(bits));
}

}  // namespace

Lockstep::Lockstep(PinArray& rtl, const RtlParameters& parameters, bool stalls_its_own_way)
    : rtl_(rtl),
      reference_(parameters.rows, parameters.cols, parameters.float_stages),
      rows_(parameters.rows),
      cols_(parameters.cols),
      stalls_its_own_way_(stalls_its_own_way) {}

const ArrayOutputs& Lockstep::settle(const ArrayInputs& in) {
  const ArrayOutputs& got = rtl_.settle(in);
  if (!is_in_step() || in.reset) return got;
  const ArrayOutputs& want = reference_.settle(in);
  const bool stalls =
      (want.out_valid && !in.out_ready) || (want.preload_ready && !in.preload_valid);
  is_let_go_ = stalls && stalls_its_own_way_;
  if (!is_let_go_) difference_ = compare_outputs(in, got, want);
  if (got.out_valid && in.out_ready) result_row_ = (result_row_ + 1) % rows_;
  return got;
}

void Lockstep::clock(const ArrayInputs& in) {
  if (in.reset) {
    is_let_go_ = false;
    result_row_ = 0;
  }
  rtl_.clock(in);
  if (!is_in_step()) return;
  reference_.clock(in);
  const std::span<const uint32_t> got = rtl_.sums();
  const std::span<const uint32_t> want = reference_.sums();
  for (size_t i = 0; i < rows_; ++i) {
    for (size_t j = 0; j < cols_; ++j) {
      if (got[i * cols_ + j] == want[i * cols_ + j] || !reference_.has_stepped(i, j)) continue;
      difference_ = describe_sum(i, j);
      return;
    }
  }
}

std::string Lockstep::compare_outputs(const ArrayInputs& in, const ArrayOutputs& got,
                                      const ArrayOutputs& want) const {
  for (const auto& [name, pin, has_meaning] :
       {std::tuple("in_ready_o", &ArrayOutputs::in_ready, in.in_valid),
        {"preload_ready_o", &ArrayOutputs::preload_ready, true},
        {"out_valid_o", &ArrayOutputs::out_valid, true},
        {"out_last_o", &ArrayOutputs::out_last, want.out_valid},
        {"busy_o", &ArrayOutputs::busy, true}}) {
    if (got.*pin == want.*pin || !has_meaning) continue;
    return fmt::format("{} is {:d} in the RTL and {:d} in the reference", name, got.*pin,
                       want.*pin);
  }
  if (!want.out_valid || got.out == want.out) return "";
  const size_t j = std::ranges::mismatch(got.out, want.out).in1 - got.out.begin();
  return fmt::format(
      "lane {0} of out_o, the result of PE({1}, {0}), is {2:#010x} in the RTL and {3:#010x} in the "
      "reference",
      j, result_row_, got.out[j], want.out[j]);
}

std::string Lockstep::describe_sum(size_t i, size_t j) {
  const DType dtype = reference_.dtype();
  const PeArray::Step step = reference_.latest_step(i, j);
  const std::string start = (step.is_first ? "preload " : "sum ") + show_sum(step.start, dtype);
  std::string action = "does not multiply, and has " + start;
  if (step.multiplied) {
    action = fmt::format("adds {} a = {} times b = {} to {}", info(dtype).name,
                         show_operand(step.a, dtype), show_operand(step.b, dtype), start);
  }
  return fmt::format("PE({}, {}) {}; the RTL gives {} and the reference {}", i, j, action,
                     show_sum(rtl_.sums()[i * cols_ + j], dtype),
                     show_sum(reference_.sums()[i * cols_ + j], dtype));
}

}  // namespace systole
