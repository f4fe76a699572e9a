#pragma once

#include <span>
#include <vector>

#include "sw/compiler/compile.h"
#include "sw/driver/driver.h"

namespace systole {

/// What the host's share of a run takes, at its dearest node. Both saturate.
struct PreparationCost {
  uint64_t bytes = 0;     ///< Of the host's own tensors, which have no place on the device.
  uint64_t elements = 0;  ///< That the node goes through.
};
PreparationCost preparation_cost(const Schedule& schedule);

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
  /// Of the uploaded tensors that a layer is the first to read, the largest share that was clipped.
  double clipped_for(size_t layer) const { return clipped_by_layer_[layer]; }

  /// Runs these layers, in order, and returns the counters of each. Throws InputError, naming the
  /// layer, if an index lies outside its table.
  std::vector<Counters> run(std::span<const size_t> layers);

  /// What the routers have chosen so far; empty without values.
  const Routing& routing() const { return routing_; }

  /// One of the graph's outputs, dense and row-major in its tensor's format; empty without values.
  std::vector<uint8_t> download(const Output& output);

  /// Of a tensor's home, in the device's memory.
  uint64_t address_of(TensorId tensor) const {
    return memory_.address + executable_.homes[tensor].memory.address;
  }

 private:
  void upload(bool state);
  void note_clipped(TensorId tensor, uint64_t count);
  Sizes learn_group_ends(size_t layer);

  Driver& driver_;
  const Executable& executable_;
  bool values_;
  Buffer memory_;
  Routing routing_;
  std::vector<double> clipped_by_layer_;
};

}  // namespace systole
