#pragma once

#include <vector>

#include "tb/run/repeats.h"

namespace systole {

/// The layers of a run, joined by their tensors. Outputs that only later layers read share one
/// buffer, each for as long as it is needed. A layer that repeats another has its room in memory,
/// but is not simulated: its readers read that other.
class NetworkJob {
 public:
  NetworkJob(std::vector<LayerJob> jobs, Repeats repeats);

  std::vector<LayerJob>& jobs() { return jobs_; }
  const Repeats& repeats() const { return repeats_; }
  /// The layers that are simulated, in order.
  const std::vector<size_t>& simulated() const { return simulated_; }
  /// Of those; the layer itself if none reads it.
  size_t last_reader(size_t layer) const { return outputs_[layer].last_reader; }
  /// The device memory that it takes. Saturates.
  uint64_t bytes() const { return bytes_; }

  /// Of the weights and caches in that.
  uint64_t stored_bytes() const { return stored_bytes_; }

  void allocate(Driver& driver);
  /// Throws InputError, naming the layer.
  Program compile(const Driver& driver) const;
  /// Copies the inputs that `wanted(layer, source)` picks to the device.
  void upload(Driver& driver, bool values,
              const std::function<bool(size_t, const Source&)>& wanted) const;

 private:
  struct Output {
    uint64_t bytes = 0;  ///< As far as anyone reads.
    size_t last_reader = 0;
    bool is_temporary = false;
    uint64_t offset = 0;  ///< In the shared buffer.
  };

  void find_readers();
  void share_a_buffer();
  void find_shared_inputs();

  std::vector<LayerJob> jobs_;
  Repeats repeats_;
  std::vector<size_t> simulated_;
  std::vector<Output> outputs_;
  uint64_t shared_bytes_ = 0;
  uint64_t bytes_ = 0;
  uint64_t stored_bytes_ = 0;
};

}  // namespace systole
