#pragma once

#include <filesystem>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "tb/platform/platform.h"
#include "tests/support/tensors.h"

namespace systole::test {

/// A device, and one file of PTX to launch kernels from.
class Launcher {
 public:
  Launcher(const DeviceConfig& device, const std::filesystem::path& ptx);

  template <typename Element>
  Buffer put(const std::vector<Element>& values) {
    return upload(platform_.driver(), values);
  }
  template <typename Element>
  Buffer zeros(size_t count) {
    return put(std::vector<Element>(count));
  }
  template <typename Element>
  std::vector<Element> get(const Buffer& buffer) {
    return download<Element>(platform_.driver(), buffer);
  }

  KernelResult launch(const std::string& entry, const KernelLaunch& launch);

 private:
  Platform platform_;
  std::string text_;
};

/// Calls `test` for each build of `name`.cu, on one core and on several with an L2. The builds are
/// those checked in, and the subfolders of $SYSTOLE_PTX_BUILDS that have the file.
void for_each_build(const std::string& name, const std::function<void(Launcher&)>& test);

/// Whole numbers from `least` to `most`, so that small sums of them are exact in any order.
template <typename Element>
std::vector<Element> whole_numbers(size_t count, int64_t least, int64_t most, uint64_t seed = 1) {
  std::mt19937_64 random(seed);
  std::vector<Element> values(count);
  for (Element& value : values) {
    value = static_cast<Element>(std::uniform_int_distribution<int64_t>(least, most)(random));
  }
  return values;
}

template <typename Element>
std::vector<Element> fractions(size_t count, Element least, Element most, uint64_t seed = 1) {
  std::mt19937_64 random(seed);
  std::vector<Element> values(count);
  for (Element& value : values)
    value = std::uniform_real_distribution<Element>(least, most)(random);
  return values;
}

}  // namespace systole::test
