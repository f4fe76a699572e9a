// The cycles and command counts here were measured on DRAMsim3 (University of Maryland) with its
// HBM2_8Gb_x128 configuration. docs/reference/validation.md gives the method.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <string_view>
#include <unordered_set>

#include "tests/sc_models/memory/dram_bench.h"

namespace systole::test {
namespace {

constexpr uint64_t kGiB = uint64_t{1} << 30;

/// Gives request i when called with i = 0, 1, 2, ...
using Generator = std::function<Request(uint64_t)>;

/// One strided stream for each letter of `ops`, `gap` apart, taking turns.
Generator streams(std::string_view ops, uint64_t stride, uint64_t gap = 0) {
  return [=](uint64_t i) {
    const uint64_t stream = i % ops.size();
    return Request{stream * gap + i / ops.size() * stride, ops[stream] == 'W'};
  };
}

/// One row-major matrix for each letter of `ops`, `gap` apart, taking turns tile by tile.
Generator tiles(std::string_view ops, uint64_t width, uint64_t rows, uint64_t pitch,
                uint64_t gap = 0) {
  return [=](uint64_t i) {
    const uint64_t byte = i * 64;
    const uint64_t turn = byte / (width * rows);
    const uint64_t matrix = turn % ops.size();
    const uint64_t tile = turn / ops.size();
    const uint64_t row = tile / (pitch / width) * rows + byte / width % rows;
    const uint64_t column = tile % (pitch / width) * width + byte % width;
    return Request{matrix * gap + row * pitch + column, ops[matrix] == 'W'};
  };
}

uint64_t splitmix64(uint64_t& state) {
  uint64_t z = state += 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return z ^ (z >> 31);
}

/// Aligned blocks drawn from the first `span` bytes, none of them twice.
Generator random_blocks(uint64_t seed, uint64_t span, uint64_t block, uint64_t write_percent) {
  return [=, drawn = std::unordered_set<uint64_t>(), first = Request{}](uint64_t i) mutable {
    const uint64_t offset = i * 64 % block;
    if (offset > 0) return Request{first.address + offset, first.write};
    do {
      first.address = splitmix64(seed) % (span / block) * block;
      first.write = splitmix64(seed) % 100 < write_percent;
    } while (!drawn.insert(first.address).second);
    return first;
  };
}

struct Pattern {
  const char* name;
  uint32_t channels;
  Generator generator;
  uint64_t cycles;
  DramCounters counters;  // Reads, writes, row hits, activates, refreshes.
};

std::vector<Pattern> patterns() {
  // clang-format off
  return {
    {"seq_read", 1, streams("R", 64), 71068, {32768, 0, 31684, 1091, 18}},
    {"seq_write", 1, streams("W", 64), 71186, {0, 32768, 31686, 1093, 18}},
    {"copy_same_bank", 1, streams("RW", 64, 0x10000000), 90589, {16384, 16384, 31207, 1570, 23}},
    {"copy_other_bank", 1, streams("RW", 64, 0x10004000), 83105, {16384, 16384, 31702, 1087, 21}},
    {"mix_2r1w", 1, streams("RRW", 64, 0x10002800), 86989, {24000, 12000, 34750, 1257, 22}},
    {"stride_same_bank", 1, streams("R", 32768), 1032847, {20000, 0, 0, 20088, 264}},
    {"stride_same_group", 1, streams("RRRR", 32768, 2048), 259789, {20000, 0, 0, 20077, 66}},
    {"stride_page", 1, streams("R", 2048), 163457, {20000, 0, 0, 20059, 41}},
    {"stride_256", 1, streams("R", 256), 71231, {32768, 0, 28594, 4350, 18}},
    {"random_read", 1, random_blocks(1, kGiB, 64, 0), 244680, {30000, 0, 4, 30076, 62}},
    {"random_mix_33", 1, random_blocks(2, kGiB, 64, 33), 245311, {20065, 9935, 6, 30148, 62}},
    {"random_256_mix_50", 1, random_blocks(3, kGiB, 256, 50),
     84010, {15164, 14836, 22346, 7752, 21}},
    {"tile_64_p2048", 1, tiles("R", 64, 64, 2048), 74005, {32768, 0, 24237, 8708, 18}},
    {"tile_128_p4096", 1, tiles("R", 128, 128, 4096), 133501, {32768, 0, 16373, 16441, 34}},
    {"tile_256_p8192", 1, tiles("R", 256, 64, 8192), 104483, {32768, 0, 24559, 8240, 26}},
    {"tile_64_p8192", 1, tiles("R", 64, 32, 8192), 190271, {32768, 0, 17345, 15489, 48}},
    {"tile_128_p1536", 1, tiles("R", 128, 64, 1536), 80420, {36864, 0, 28260, 8783, 20}},
    {"tile_rrw_256_p4096", 1, tiles("RRW", 256, 32, 4096, 0x10000000),
     88723, {24576, 12288, 27461, 9462, 22}},
    {"stack_seq_read", 8, streams("R", 64), 13275, {49152, 0, 47589, 1566, 24}},
    {"stack_copy", 8, streams("RW", 64, 0x40020000), 15423, {24576, 24576, 47567, 1594, 24}},
    {"stack_random_read", 8, random_blocks(4, 8 * kGiB, 64, 0), 52000, {49152, 0, 5, 49298, 104}},
    {"stack_random_mix_33", 8, random_blocks(5, 8 * kGiB, 64, 33),
     52060, {32982, 16170, 10, 49389, 104}},
    {"stack_tile_256_p8192", 8, tiles("R", 256, 64, 8192), 46141, {49152, 0, 38528, 10860, 88}},
  };
  // clang-format on
}

/// Prints the table of docs/reference/validation.md.
TEST(Dramsim3, GivesTheSameCyclesAndCommands) {
  fmt::print(
      "| Pattern | Channels | Requests | DRAMsim3 cycles | Systole cycles | GB/s | Row hits |\n"
      "|---|---|---|---|---|---|---|\n");
  for (Pattern& pattern : patterns()) {
    std::vector<Request> requests(pattern.counters.reads + pattern.counters.writes);
    for (size_t i = 0; i < requests.size(); ++i) requests[i] = pattern.generator(i);
    pattern.counters.bus_bytes = 64 * requests.size();

    DramBench bench(hbm2(pattern.channels));
    const std::vector<Outcome> outcomes = bench.initiator.run(requests);
    const double cycles = std::ranges::max(outcomes, {}, &Outcome::finished_ns).finished_ns;
    const DramCounters counters = bench.dram.counters();
    EXPECT_EQ(cycles, pattern.cycles) << pattern.name;
    EXPECT_EQ(counters, pattern.counters) << pattern.name;
    fmt::print("| `{}` | {} | {} | {} | {:.0f} | {:.1f} | {:.1f} % |\n", pattern.name,
               pattern.channels, requests.size(), pattern.cycles, cycles,
               static_cast<double>(counters.bus_bytes) / cycles,
               100 * static_cast<double>(counters.row_hits) / static_cast<double>(requests.size()));
  }
}

}  // namespace
}  // namespace systole::test
