#include "sc_models/compute/kernel_pool.h"

#include <algorithm>

#include "sc_models/base/arithmetic.h"

namespace systole {
namespace {

// The least that is worth handing to a thread: about 40 microseconds of each kernel.
constexpr uint64_t kLeastInt8Macs = 8'000'000;
constexpr uint64_t kLeastFloatMacs = 2'000'000;
constexpr uint64_t kLeastMmaMacs = 400'000;

// Bands are whole tiles of every kernel.
constexpr size_t kBandRowStep = 24;
constexpr size_t kBandColStep = 32;

uint64_t least_macs(const MmaDatapath& datapath) {
  if (datapath.method != MmaDatapath::Method::chain) return kLeastMmaMacs;
  return info(datapath.operand).is_float ? kLeastFloatMacs : kLeastInt8Macs;
}

/// Each band packs one operand whole, so the cut goes through the other, larger one.
bool cuts_rows(const MatmulArgs& args) { return args.m >= args.n; }

size_t steps_in(const MatmulArgs& args) {
  return cuts_rows(args) ? ceil_div(args.m, kBandRowStep) : ceil_div(args.n, kBandColStep);
}

MatmulArgs band_of(MatmulArgs args, size_t band, size_t bands) {
  const size_t first_step = steps_in(args) * band / bands;
  const size_t end_step = steps_in(args) * (band + 1) / bands;
  const size_t element_bytes = bytes_of(args.dtype);
  if (cuts_rows(args)) {
    const size_t row = first_step * kBandRowStep;
    args.m = std::min(args.m, end_step * kBandRowStep) - row;
    args.a = static_cast<const uint8_t*>(args.a) + row * args.a_pitch * element_bytes;
    args.sums += row * args.sums_pitch;
  } else {
    const size_t col = first_step * kBandColStep;
    args.n = std::min(args.n, end_step * kBandColStep) - col;
    args.b = static_cast<const uint8_t*>(args.b) + col * element_bytes;
    args.sums += col;
  }
  return args;
}

}  // namespace

void KernelPool::run(const MmaDatapath& datapath, const MatmulArgs& args) {
  const auto bands =
      std::min<size_t>({threads_, steps_in(args), args.m * args.n * args.k / least_macs(datapath)});
  if (bands <= 1) return kernels_.front().run(datapath, args);
  while (kernels_.size() < bands) kernels_.emplace_back();
  pool_.run(bands, [&](size_t band) { kernels_[band].run(datapath, band_of(args, band, bands)); });
}

}  // namespace systole
