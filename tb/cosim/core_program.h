#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "sc_models/spec/counters.h"
#include "sc_models/spec/descriptors.h"
#include "sc_models/spec/footprint.h"
#include "sw/driver/bus.h"

namespace systole {

/// One submission to one core, as raw descriptors, with all the memory that it may touch.
struct CoreProgram {
  /// Its memory has three regions of this size: inputs, outputs and the ring.
  static constexpr uint64_t kRegionBytes = 0x10000;
  /// No memory answers from here up.
  static constexpr uint64_t kRefused = uint64_t{1} << 56;

  uint64_t base = 0;
  std::vector<uint8_t> data;  ///< The first two regions, as they begin.
  std::vector<Descriptor> descriptors;
  std::vector<Extent> local;  ///< What it sets of local memory, before all else.
  uint64_t ring_base = 0;
  uint64_t ring_entries = 0;
  uint64_t dma_limit = 0;
  bool has_lazy_host = false;  ///< It takes samples only when nothing else happens.

  uint64_t outputs() const { return base + kRegionBytes; }
};

/// What a host sees of a submission.
struct CoreOutcome {
  bool has_ended = false;
  Status status = Status::idle;
  Fault fault = Fault::none;
  uint64_t fault_command = 0, fault_other = 0;
  uint64_t interrupts = 0;  ///< All the causes that it has seen.
  std::vector<Counters> samples;
  std::vector<uint8_t> outputs;
  std::vector<uint8_t> local;  ///< The program's ranges, for whoever can look there.

  Counters total() const;
};

/// Resets the core behind `bus`, and runs the program until it ends, the core goes quiet, or it
/// `is_overdue`.
CoreOutcome play(const CoreProgram& program, Bus& bus, const std::function<bool()>& is_overdue);

/// The first way in which they differ, apart from time; empty if there is none. What a faulted
/// submission leaves in the memories depends on time.
std::string difference_between(const CoreOutcome& model, const CoreOutcome& rtl);

/// The first count of cycles that is off by over 3 % of the run or its sample, and over 20. They
/// must have no other difference.
std::string difference_in_time(const CoreOutcome& model, const CoreOutcome& rtl);

/// For example "LOAD address=4096 rows=3 ...", without the fields that are 0.
std::string describe(const Descriptor& descriptor);

}  // namespace systole
