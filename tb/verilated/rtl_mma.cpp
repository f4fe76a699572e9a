#include "tb/verilated/rtl_mma.h"

#include <utility>

namespace systole {

RtlMma::RtlMma(const std::filesystem::path& library, const MmaParameters& parameters,
               const RtlRun& run)
    : shape_(parameters.shape), model_(library, parameters.top(), run), out_(shape_) {}

const MmaOutputs& RtlMma::settle(const MmaInputs& in) {
  if (!std::exchange(was_reset_, true)) {
    MmaInputs reset(shape_);
    reset.reset = true;
    settle(reset);
    clock(reset);
    model_.begin_coverage();
  }
  drive(in);
  model_.step(false);
  return read_outputs();
}

const MmaOutputs& RtlMma::clock(const MmaInputs& /*in*/) {
  model_.step(true);
  return read_outputs();
}

void RtlMma::drive(const MmaInputs& in) {
  rst_n_.set(!in.reset);
  in_valid_.set(in.in_valid);
  out_ready_.set(in.out_ready);
  for (size_t way = 0; way < in.parts.size(); ++way) {
    const MmaPart& part = in.parts[way];
    dtype_.set_field(way, 4, static_cast<uint32_t>(part.dtype));
    float_sums_.set_field(way, 1, part.float_sums ? 1 : 0);
    depth_.set_field(way, 7, part.depth);
    for (size_t i = 0; i < shape_.rows; ++i)
      row_valid_.set_field(way * shape_.rows + i, 1, part.row_valid[i]);
    for (size_t j = 0; j < shape_.cols; ++j)
      col_valid_.set_field(way * shape_.cols + j, 1, part.col_valid[j]);
    a_.set_slice(way, part.a);
    b_.set_slice(way, part.b);
    c_.set_slice(way, part.c);
  }
}

const MmaOutputs& RtlMma::read_outputs() {
  out_.in_ready = in_ready_.is_high();
  out_.out_valid = out_valid_.is_high();
  out_.out.assign(results_.words(), results_.words() + out_.out.size());
  out_.busy = busy_.is_high();
  return out_;
}

}  // namespace systole
