// How fast the SIMT unit runs a matrix product through shared memory.

#include <ctime>

#include "sw/io/input_file.h"
#include "tb/platform/platform.h"
#include "tests/bench/bench.h"
#include "tests/support/devices.h"
#include "tests/support/files.h"

namespace systole::bench {
namespace {

void shared_memory_product(benchmark::State& state, const std::string& settings) {
  constexpr uint32_t kSide = 384;
  constexpr uint32_t kTile = 16;
  const std::string path = test::source_folder() / "tests/sw/kernels/ptx/nvcc-O3/blocks.ptx";
  const ptx::Program program = ptx::read_program(read_text_file(path), "tiled_product");
  Platform platform(test::device_with(settings));
  Driver& driver = platform.driver();
  const std::vector<uint8_t> values(sizeof(float) * kSide * kSide, 0x3E);
  const Buffer a = driver.allocate(values.size());
  const Buffer b = driver.allocate(values.size());
  const Buffer c = driver.allocate(values.size());
  driver.copy_to_device(a, values);
  driver.copy_to_device(b, values);

  const std::clock_t began = std::clock();
  const KernelResult result = driver.launch(
      program, {{kSide / kTile, kSide / kTile}, {kTile, kTile}, {a, b, c, kSide, kSide, kSide}});
  const double seconds = static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC;
  uint64_t issues = 0;
  for (const InstructionCounters& counters : result.instructions) issues += counters.issues;
  state.SetIterationTime(seconds);
  state.counters["Million warp instructions a second"] =
      static_cast<double>(issues) / seconds / 1e6;
}

}  // namespace

void add_simt_benchmarks() {
  for (const std::string settings : {"cores=1", "cores=56 l2.kib=4096 memory.channels=32"}) {
    add("simt/" + settings,
        [settings](benchmark::State& state) { shared_memory_product(state, settings); });
  }
}

}  // namespace systole::bench
