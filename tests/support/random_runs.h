#pragma once

#include <fmt/core.h>

#include "sw/ir/shapes.h"
#include "tb/cosim/random.h"
#include "tests/support/devices.h"

// Small and awkward devices and layers.
namespace systole::test {

inline std::string random_settings(Random& random) {
  std::string settings = test::array_of(random.between(1, 12), 1);
  const auto add = [&](const char* key, auto value) {
    settings += fmt::format("{}={} ", key, value);
  };
  add("array.cols", random.between(1, 12));
  add("array.overlap", !random.one_in(4));
  add("clock_mhz", random.among({1000.0, 700.0, 1410.0, 933.33}));
  add("sram.kib", random.among({1, 2, 5, 32, 1024}));
  add("acc.kib", random.among({0, 0, 1, 8}));
  add("sram.banks", random.among({1, 3, 32}));
  add("sram.bank_bytes_per_cycle", random.among({4, 32}));
  add("sram.engine_bytes_per_cycle", random.among({0, 0, 3, 16}));
  add("dma.bytes_per_cycle", random.among({7, 64, 512}));
  add("dma.burst_bytes", random.among({128, 1000, 4096}));
  add("dma.bursts_in_flight", random.among({1, 2, 16}));
  add("command.queue_depth", random.among({1, 2, 32}));
  add("mapper.swap", random.one_in(3));
  add("memory.kind", random.among({"hbm2", "hbm2", "hbm2-pc", "hbm3", "simple", "ideal"}));
  add("memory.channels", random.between(1, 3));
  add("memory.gbps", random.among({2.5, 32.0}));
  add("host.launch_us", random.among({0.0, 0.1}));
  add("cores", random.among({1, 1, 2, 3, 6}));
  add("interconnect.bytes_per_cycle", random.among({0, 0, 5, 100}));
  add("interconnect.latency_cycles", random.among({0, 0, 30}));
  add("l2.kib", random.among({0, 0, 3, 64}));
  add("l2.line_bytes", random.among({32, 64, 256}));
  add("l2.ways", random.between(1, 4));
  add("l2.bytes_per_cycle", random.among({0, 10}));
  add("l2.latency_cycles", random.among({0, 20}));
  add("memory.hash", random.among({"auto", "always", "never"}));
  return settings;
}

inline ConvAxis random_axis(Random& random) {
  ConvAxis axis{1,
                random.between(1, 3),
                random.between(1, 3),
                random.between(1, 2),
                random.between(0, 3),
                random.between(0, 2)};
  axis.input = (axis.filter - 1) * axis.dilation + random.between(1, 7);
  return axis;
}

inline Shape random_shape(Random& random) {
  if (random.one_in(2)) {
    return GemmShape{random.between(1, 30), random.between(1, 30),
                     random.between(1, random.among({4U, 200U}))};
  }
  const uint64_t groups = random.among({1, 1, 2, 7});
  return ConvShape{random.between(1, 2),          random_axis(random),
                   random_axis(random),           groups * random.between(1, 6),
                   groups * random.between(1, 9), groups};
}

}  // namespace systole::test
