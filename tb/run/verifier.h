#pragma once

#include <map>

#include "tb/platform/platform.h"
#include "tb/reference/verdict.h"
#include "tb/run/network_job.h"

namespace systole {

/// Looks at each layer's output as the layer ends, in the memory or in the SRAM, and holds it to
/// the reference of the operands that the layer was really given. It costs the device no cycle.
class Verifier {
 public:
  /// Told what it is doing, and how many of the layer's MACs it has been through.
  using Progress = std::function<void(const std::string& activity, uint64_t macs)>;

  Verifier(NetworkJob& network, Platform& platform, const MmaArithmetic& mma)
      : network_(network), platform_(platform), mma_(mma) {}

  /// Call for every layer in turn, before the next has ended. The vector unit's have no verdict.
  std::optional<Verdict> check(size_t layer, const Mapping& mapping, const Progress& progress);

 private:
  std::vector<uint8_t> look_at_output(const LayerJob& job, const Mapping& mapping);
  Verdict judge(LayerJob job, std::vector<uint8_t> got, const Progress& progress) const;

  NetworkJob& network_;
  Platform& platform_;
  MmaArithmetic mma_;
  std::map<size_t, std::vector<uint8_t>> outputs_;  ///< That later layers read.
};

}  // namespace systole
