#include "tb/verilated/rtl_array.h"

#include <utility>

#include "tb/verilated/rtl_types.h"

namespace systole {

struct RtlArray::Model : VerilatedModel {
  Model(const std::filesystem::path& library, const RtlParameters& parameters, const RtlRun& run)
      : VerilatedModel(library, parameters.top(), run),
        rows(parameters.rows),
        cols(parameters.cols) {}

  size_t rows, cols;

  RtlPort rst_n = port("rst_ni"), overlap = port("overlap_i");
  RtlPort in_valid = port("in_valid_i"), in_ready = port("in_ready_o");
  RtlPort first = port("first_i"), last = port("last_i"), dtype = port("dtype_i");
  RtlPort depth = port("depth_i"), wants_preload = port("wants_preload_i");
  RtlPort row_valid = port("row_valid_i"), a = port("a_i");
  RtlPort col_valid = port("col_valid_i"), b = port("b_i");
  RtlPort preload_valid = port("preload_valid_i"), preload_ready = port("preload_ready_o");
  RtlPort preload = port("preload_i");
  RtlPort out_valid = port("out_valid_o"), out_ready = port("out_ready_i");
  RtlPort out_last = port("out_last_o"), out = port("out_o");
  RtlPort busy = port("busy_o"), sums = port("sums_o");
};

RtlArray::RtlArray(const std::filesystem::path& library, const RtlParameters& parameters,
                   const RtlRun& run)
    : model_(std::make_unique<Model>(library, parameters, run)), out_(parameters.cols) {}

RtlArray::~RtlArray() = default;

void RtlArray::power_up() {
  if (std::exchange(was_reset_, true)) return;
  ArrayInputs reset(static_cast<uint32_t>(model_->rows), static_cast<uint32_t>(model_->cols));
  reset.reset = true;
  settle(reset);
  clock(reset);
  model_->begin_coverage();
}

const ArrayOutputs& RtlArray::settle(const ArrayInputs& in) {
  if (in.in_valid) require_rtl_type(in.dtype, "run this MATMUL at the tile or cycle fidelity");
  power_up();
  Model& pins = *model_;
  pins.rst_n.set(!in.reset);
  pins.overlap.set(in.overlap);
  pins.in_valid.set(in.in_valid);
  pins.first.set(in.first);
  pins.last.set(in.last);
  pins.dtype.set_bytes(&in.dtype);
  pins.depth.set_bytes(&in.depth);
  pins.wants_preload.set(in.wants_preload);
  pins.row_valid.set_bits(in.row_valid);
  pins.a.set_bytes(in.a.data());
  pins.col_valid.set_bits(in.col_valid);
  pins.b.set_bytes(in.b.data());
  pins.preload_valid.set(in.preload_valid);
  pins.preload.set_bytes(in.preload.data());
  pins.out_ready.set(in.out_ready);
  pins.step(false);

  out_.in_ready = pins.in_ready.is_high();
  out_.preload_ready = pins.preload_ready.is_high();
  out_.out_valid = pins.out_valid.is_high();
  out_.out_last = pins.out_last.is_high();
  out_.out.assign(pins.out.words(), pins.out.words() + pins.cols);
  out_.busy = pins.busy.is_high();
  return out_;
}

void RtlArray::clock(const ArrayInputs& /*in*/) { model_->step(true); }

std::span<const uint32_t> RtlArray::sums() {
  return {model_->sums.words(), model_->rows * model_->cols};
}

void RtlArray::finish() { model_->finish(); }

CodeCoverage RtlArray::coverage() const { return model_->coverage(); }

}  // namespace systole
