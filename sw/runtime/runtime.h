#pragma once

#include <span>
#include <vector>

#include "sw/compiler/compile.h"
#include "sw/driver/driver.h"

namespace systole {

/// Runs an executable through a driver. Both must outlive it.
class Runtime {
 public:
  /// Takes the executable's device memory, for as long as the driver lives. Without `values`,
  /// copies take the same time on the link and move scratch.
  Runtime(Driver& driver, const Executable& executable, bool values);

  /// Prepares the weights, constants and inputs, and copies them to the device.
  void upload();
  /// Likewise what earlier runs would have left there.
  void upload_state();

  /// Runs these layers, in order, and returns the counters of each. Throws InputError, naming the
  /// layer, if an index lies outside its table.
  std::vector<Counters> run(std::span<const size_t> layers);

  /// One of the graph's outputs, dense and row-major in its tensor's format; empty without values.
  std::vector<uint8_t> download(const Output& output);

  /// Of a tensor's home, in the device's memory.
  uint64_t address_of(TensorId tensor) const {
    return memory_.address + executable_.homes[tensor].memory.address;
  }

 private:
  void upload(bool state);

  Driver& driver_;
  const Executable& executable_;
  bool values_;
  Buffer memory_;
};

}  // namespace systole
