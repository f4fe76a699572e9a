#pragma once

#include <fmt/core.h>

#include "sw/ir/shapes.h"
#include "tb/cosim/dice.h"
#include "tests/support/devices.h"

// Small and awkward devices and layers.
namespace systole::test {

inline std::string random_settings(Dice& dice) {
  std::string settings = test::array_of(dice.between(1, 12), 1);
  const auto add = [&](const char* key, auto value) {
    settings += fmt::format("{}={} ", key, value);
  };
  add("array.cols", dice.between(1, 12));
  add("array.overlap", !dice.one_in(4));
  add("clock_mhz", dice.among({1000.0, 700.0, 1410.0, 933.33}));
  add("sram.kib", dice.among({1, 2, 5, 32, 1024}));
  add("acc.kib", dice.among({0, 0, 1, 8}));
  add("sram.banks", dice.among({1, 3, 32}));
  add("sram.bank_bytes_per_cycle", dice.among({4, 32}));
  add("sram.engine_bytes_per_cycle", dice.among({0, 0, 3, 16}));
  add("dma.bytes_per_cycle", dice.among({7, 64, 512}));
  add("dma.burst_bytes", dice.among({128, 1000, 4096}));
  add("dma.bursts_in_flight", dice.among({1, 2, 16}));
  add("command.queue_depth", dice.among({1, 2, 32}));
  add("mapper.swap", dice.one_in(3));
  add("memory.kind", dice.among({"hbm2", "hbm2", "hbm2-pc", "hbm3", "simple", "ideal"}));
  add("memory.channels", dice.between(1, 3));
  add("memory.gbps", dice.among({2.5, 32.0}));
  add("host.launch_us", dice.among({0.0, 0.1}));
  add("cores", dice.among({1, 1, 2, 3, 6}));
  add("interconnect.bytes_per_cycle", dice.among({0, 0, 5, 100}));
  add("interconnect.latency_cycles", dice.among({0, 0, 30}));
  add("l2.kib", dice.among({0, 0, 3, 64}));
  add("l2.line_bytes", dice.among({32, 64, 256}));
  add("l2.ways", dice.between(1, 4));
  add("l2.bytes_per_cycle", dice.among({0, 10}));
  add("l2.latency_cycles", dice.among({0, 20}));
  add("memory.hash", dice.among({"auto", "always", "never"}));
  return settings;
}

inline ConvAxis random_axis(Dice& dice) {
  ConvAxis axis{1,
                dice.between(1, 3),
                dice.between(1, 3),
                dice.between(1, 2),
                dice.between(0, 3),
                dice.between(0, 2)};
  axis.input = (axis.filter - 1) * axis.dilation + dice.between(1, 7);
  return axis;
}

inline Shape random_shape(Dice& dice) {
  if (dice.one_in(2)) {
    return GemmShape{dice.between(1, 30), dice.between(1, 30),
                     dice.between(1, dice.among({4U, 200U}))};
  }
  const uint64_t groups = dice.among({1, 1, 2, 7});
  return ConvShape{dice.between(1, 2),          random_axis(dice),           random_axis(dice),
                   groups * dice.between(1, 6), groups * dice.between(1, 9), groups};
}

}  // namespace systole::test
