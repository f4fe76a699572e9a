// The MMA unit's SIMD kernel, alone and beside its scalar version.

#include <algorithm>
#include <array>
#include <ctime>
#include <vector>

#include "sc_models/numerics/mma.h"
#include "sw/ir/values.h"
#include "tests/bench/bench.h"

namespace systole::bench {
namespace {

constexpr size_t kBlockSide = 256;
constexpr size_t kBlockDepth = 128;

std::vector<uint8_t> seeded_operand(DType dtype, uint64_t stream) {
  constexpr size_t kCount = kBlockSide * kBlockDepth;
  std::vector<uint8_t> scratch;
  const uint8_t* bytes = elements_of(FullRange{dtype, 1, stream}, 0, kCount, scratch).bytes;
  return {bytes, bytes + kCount * bytes_of(dtype)};
}

/// CPU seconds for one call. The best of five rounds.
double seconds_a_call(int calls_a_round, const std::function<void()>& call) {
  std::array<std::clock_t, 5> times{};
  for (std::clock_t& time : times) {
    const std::clock_t began = std::clock();
    for (int i = 0; i < calls_a_round; ++i) call();
    time = std::clock() - began;
  }
  return static_cast<double>(std::ranges::min(times)) / CLOCKS_PER_SEC / calls_a_round;
}

void against_the_scalar_version(benchmark::State& state, const MmaDatapath& datapath) {
  const std::vector<uint8_t> a = seeded_operand(datapath.operand, 0);
  const std::vector<uint8_t> b = seeded_operand(datapath.operand, 1);
  std::vector<uint32_t> sums(kBlockSide * kBlockSide);
  const MatmulArgs args{.dtype = datapath.operand,
                        .m = kBlockSide,
                        .n = kBlockSide,
                        .k = kBlockDepth,
                        .a = a.data(),
                        .a_pitch = kBlockDepth,
                        .b = b.data(),
                        .b_pitch = kBlockSide,
                        .sums = sums.data(),
                        .sums_pitch = kBlockSide};
  MmaKernel kernel;
  const double seconds = seconds_a_call(20, [&] { kernel.run(datapath, args); });
  const double scalar_seconds = seconds_a_call(1, [&] { mma_scalar(datapath, args); });
  constexpr double kGigaMacs = 1e-9 * kBlockSide * kBlockSide * kBlockDepth;
  state.SetIterationTime(seconds);
  state.counters["GMAC/s"] = kGigaMacs / seconds;
  state.counters["Scalar GMAC/s"] = kGigaMacs / scalar_seconds;
  state.counters["Times faster"] = scalar_seconds / seconds;
}

}  // namespace

void add_mma_benchmarks() {
  for (const DType dtype : {DType::fp16, DType::bf16, DType::e4m3}) {
    if (const auto datapath = mma_datapath({MmaProfile::h100}, dtype, DType::fp32)) {
      add("mma/SIMD kernel in " + std::string(info(dtype).name),
          [h100 = *datapath](benchmark::State& state) { against_the_scalar_version(state, h100); });
    }
  }
}

}  // namespace systole::bench
