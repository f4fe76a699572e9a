#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

namespace systole {

/// Seeded choices that are the same with every standard library.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint32_t between(uint32_t least, uint32_t most) {
    return least + static_cast<uint32_t>(engine_() % (uint64_t{most} - least + 1));
  }
  bool one_in(uint32_t count) { return between(1, count) == 1; }
  bool percent(uint32_t chance) { return chance > 0 && between(1, 100) <= chance; }
  uint32_t bits() { return static_cast<uint32_t>(engine_()); }
  template <typename Value>
  Value among(std::initializer_list<Value> values) {
    return values.begin()[engine_() % values.size()];
  }
  std::vector<uint8_t> bytes(size_t count) {
    std::vector<uint8_t> result(count);
    for (uint8_t& byte : result) byte = static_cast<uint8_t>(engine_());
    return result;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace systole
