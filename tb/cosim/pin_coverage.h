#pragma once

#include "tb/cosim/functional_coverage.h"
#include "tb/cosim/protocol_monitor.h"

namespace systole {

/// Fills the bins of an array's parameters, and of what happens at its pins.
class PinCoverage {
 public:
  PinCoverage(const RtlParameters& array, const ProtocolMonitor& monitor,
              FunctionalCoverage& coverage);

  /// Call in each cycle, before the monitor sees it.
  void sample(const ArrayInputs& in, const ArrayOutputs& out);

 private:
  void hit_if(bool seen, Bin bin, DType dtype = DType::int8) { coverage_.hit_if(seen, bin, dtype); }
  void cover_parameters();
  void cover_reset();
  void cover_beat(const ArrayInputs& in, const ArrayOutputs& out);
  void cover_tile(const ArrayInputs& in);
  void cover_refusal(const ArrayInputs& in, const ArrayOutputs& out);
  void cover_stalls(const ArrayInputs& in, const ArrayOutputs& out);

  const RtlParameters& array_;
  const ProtocolMonitor& monitor_;
  FunctionalCoverage& coverage_;

  DType previous_dtype_ = DType::int8;  ///< Of the latest beat.
  // How long each has lasted, in cycles.
  uint64_t since_beat_ = 0;
  uint64_t since_last_beat_ = UINT32_MAX;
  uint64_t preload_late_for_ = 0;
  uint64_t reset_for_ = 0;
};

}  // namespace systole
