#pragma once

#include <cstdint>

#include "sc_models/base/divisor.h"

namespace systole {

/// Deals numbered things to `ways` places in turn: pages to channels, or lines to sets. If hashed,
/// each round starts at a place of its own, so that no stride keeps to a few places. A round
/// still visits every place once.
class Interleave {
 public:
  struct Place {
    uint32_t way;
    uint64_t round;
  };

  Interleave(uint32_t ways, bool hashed) : ways_(ways), hashed_(hashed) {}

  Place operator()(uint64_t number) const {
    const auto [round, turn] = ways_.divide(number);
    const uint64_t way = turn + (hashed_ ? first_way(round) : 0);
    return {static_cast<uint32_t>(way < ways_.value() ? way : way - ways_.value()), round};
  }

 private:
  uint64_t first_way(uint64_t round) const {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    const uint64_t mixed = round * kGoldenRatio;
    return ((mixed ^ mixed >> 32) * kGoldenRatio >> 32) * ways_.value() >> 32;
  }

  Divisor ways_;
  bool hashed_;
};

}  // namespace systole
