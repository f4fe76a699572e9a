#include "sc_models/compute/mma_lanes.h"

#include <cstring>

#include "sc_models/numerics/mma.h"
#include "sc_models/numerics/packing.h"

namespace systole {
namespace {

/// As kernels take them: aligned, and INT4 in bytes.
struct alignas(uint32_t) KernelVector : std::array<uint8_t, 2 * sizeof(MmaVector)> {
  KernelVector(const MmaVector& vector, DType dtype) : array{} {
    std::memcpy(data(), vector.data(), vector.size());
    if (is_packed(dtype)) unpack_nibbles(data(), 0, size(), data());
  }
};

uint32_t dot_product(const MmaPart& part, size_t row, size_t col, const MmaArithmetic& profile) {
  const DType sum_dtype = part.float_sums ? DType::fp32 : sum_type(part.dtype);
  const KernelVector a(part.a[row], part.dtype);
  const KernelVector b(part.b[col], part.dtype);
  uint32_t sum = part.c[row * part.b.size() + col];
  mma_scalar(mma_datapath(profile, part.dtype, sum_dtype).value(), {.dtype = part.dtype,
                                                                    .m = 1,
                                                                    .n = 1,
                                                                    .k = part.depth,
                                                                    .a = a.data(),
                                                                    .a_pitch = part.depth,
                                                                    .b = b.data(),
                                                                    .b_pitch = 1,
                                                                    .sums = &sum,
                                                                    .sums_pitch = 1,
                                                                    .accumulate = true});
  return sum;
}

}  // namespace

std::vector<uint32_t> results_of(const std::vector<MmaPart>& beat, const MmaArithmetic& profile) {
  std::vector<uint32_t> sums;
  sums.reserve(beat.size() * beat.front().c.size());
  for (const MmaPart& part : beat) {
    for (size_t row = 0; row < part.a.size(); ++row) {
      for (size_t col = 0; col < part.b.size(); ++col) {
        const bool is_valid = part.row_valid[row] != 0 && part.col_valid[col] != 0;
        sums.push_back(is_valid ? dot_product(part, row, col, profile) : 0);
      }
    }
  }
  return sums;
}

const MmaOutputs& MmaLanes::clock(const MmaInputs& in) {
  if (out_.out_valid && in.out_ready) owed_.pop_front();
  if (in.reset) {
    owed_.clear();
  } else if (in.in_valid && out_.in_ready) {
    owed_.push_back({cycle_ + pipeline_cycles_, results_of(in.parts, profile_)});
  }
  ++cycle_;
  out_.in_ready = owed_.size() <= pipeline_cycles_;
  out_.busy = !owed_.empty();
  out_.out_valid = out_.busy && owed_.front().due_cycle <= cycle_;
  if (out_.out_valid) out_.out = owed_.front().sums;
  return out_;
}

}  // namespace systole
