#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "sc_models/spec/counters.h"
#include "sc_models/spec/descriptors.h"
#include "sw/compiler/allocator.h"
#include "sw/driver/bus.h"

namespace systole {

/// The device stopped a submission. The message names the commands; the device has been reset.
class DeviceFault : public std::runtime_error {
 public:
  DeviceFault(Fault cause, const std::string& message, size_t finished = 0)
      : runtime_error(message), fault(cause), finished_layers(finished) {}
  Fault fault;
  size_t finished_layers;  ///< The barriers that the submission had passed.
};

/// How far a submission has come.
struct Progress {
  size_t layers = 0;
  uint64_t macs = 0;
};

/// The host's end of the descriptor rings: writes commands, rings the doorbells, serves interrupts.
/// A submission may be any length, since the rings are refilled while the device runs.
class Ring {
 public:
  /// `memory` is divided among the device's cores, a whole number of descriptors each.
  Ring(Bus& bus, const Buffer& memory, size_t cores = 1);

  /// Waits only if the core's ring is full. Throws DeviceFault.
  void push(const Command& command, size_t core = 0);
  size_t cores() const { return positions_.size(); }
  /// Call after pushing each core's last barrier. Returns the sample of each barrier. Throws
  /// DeviceFault.
  std::vector<Counters> wait();
  /// Returns once the submission has passed so many barriers, which each core must have been given.
  /// Throws DeviceFault.
  void wait_for_barriers(size_t count);

  /// Resets the device, and forgets what was pushed.
  void restart();

  std::function<void(const Progress&)> on_progress;

 private:
  /// Counts of one core's descriptors.
  struct Position {
    uint64_t head = 0;  ///< Fetched, when last read.
    uint64_t rung = 0;
    uint64_t tail = 0;  ///< Written.
  };

  uint64_t address_of(size_t core, uint64_t descriptor) const;
  void reset_device();
  void ring_doorbells();
  /// Returns the causes that it dealt with.
  uint64_t serve_interrupt();
  void report_progress();
  [[noreturn]] void fail(Fault fault, const std::string& message);
  std::string describe_fault(Fault fault);

  Bus& bus_;
  uint64_t base_;
  uint64_t entries_;
  std::vector<Position> positions_;
  std::vector<Counters> samples_;
  uint64_t sampled_macs_ = 0;
};

/// Reads a record that registers mirror from `offset` on.
template <typename Record, size_t Count>
Record read_mirrored(Bus& bus, uint64_t offset,
                     const std::array<MirroredField<Record>, Count>& fields) {
  Record record;
  for (size_t i = 0; i < Count; ++i) {
    record.*fields[i].member = bus.read_register(offset + i * kRegisterBytes);
  }
  return record;
}

}  // namespace systole
