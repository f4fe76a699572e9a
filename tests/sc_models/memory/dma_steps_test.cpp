#include "sc_models/memory/dma_steps.h"

#include <gtest/gtest.h>

#include "tb/cosim/random.h"

namespace systole {
namespace {

/// Walks a run element by element. A step ends when its lanes are full, and with a beat or a group.
uint64_t walked_steps(const Load& load, const ElementRun& run, const DmaWidths& widths) {
  const auto beat_of_bit = [&](uint64_t bit) {
    return (run.address + bit / 8) / widths.copy_bytes();
  };
  const uint64_t bits = load.element_bits;
  uint64_t beat = beat_of_bit(run.first * bits);
  uint64_t steps = 1;
  uint64_t taken = 0;
  for (uint64_t i = 0; i < run.count; ++i, ++taken) {
    const uint64_t ends_in = beat_of_bit((run.first + i + 1) * bits - 1);
    const bool begins_group = load.groups.cols > 1 && i > 0 && i % load.groups.cols == 0;
    if (ends_in == beat && taken < widths.lanes() && !begins_group) continue;
    steps += std::max<uint64_t>(ends_in - beat, 1);
    beat = ends_in;
    taken = 0;
  }
  return steps;
}

TEST(StepCounter, AgreesWithAWalkOverEachElementAtAnyWidth) {
  Random random(1);
  for (int round = 0; round < 3000; ++round) {
    const uint32_t beat_bytes = random.among({1U, 3U, 6U, 8U, 48U, 64U, 512U});
    const DmaWidths widths{beat_bytes, random.between(4, 4 * beat_bytes)};
    const DType dtype = random.among({DType::int4, DType::int8, DType::fp16, DType::fp32});
    const Load load{.address = random.between(0, 5000),
                    .pitch_bytes = random.among({0U, 1536U, 1537U}),
                    .rows = random.between(1, 4),
                    .cols = random.between(1, 300),
                    .element_bits = static_cast<uint8_t>(info(dtype).bits),
                    .first_col = random.between(0, 3),
                    .widen_from = dtype,
                    .widen_to = DType::fp32,
                    .groups = {.rows = 1, .cols = random.among<uint16_t>({1, 5, 32})}};
    const Piece piece{0, 0, load.rows, load.cols};
    Runs runs;
    runs.restart(load.element_bits);
    add_runs(load, piece, {}, runs);
    uint64_t steps = 0;
    for (const ElementRun& run : runs.present) steps += walked_steps(load, run, widths);
    ASSERT_EQ(StepCounter(widths).of(load, piece, runs).moving.cycles, steps) << round;
  }
}

}  // namespace
}  // namespace systole
