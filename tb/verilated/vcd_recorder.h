#pragma once

#include <fstream>
#include <memory>
#include <string>
#include <vector>

#include "sc_models/compute/array_pins.h"

namespace systole {

/// Records another array's pins and accumulators as VCD, under the RTL's names and with its time.
class VcdRecorder : public PinArray {
 public:
  VcdRecorder(std::unique_ptr<PinArray> array, const std::string& path);

  const ArrayOutputs& settle(const ArrayInputs& in) override;
  void clock(const ArrayInputs& in) override;
  std::span<const uint32_t> sums() override { return array_->sums(); }

 private:
  void visit_signals(const ArrayInputs& in, const ArrayOutputs& out, bool clock_level,
                     const auto& visit);
  void record(const ArrayInputs& in, const ArrayOutputs& out, bool clock_level);

  std::unique_ptr<PinArray> array_;
  std::string path_;
  std::ofstream file_;
  std::vector<std::string> values_;
  uint64_t half_cycles_ = 2;  ///< The RTL spends its first cycle in reset.
};

}  // namespace systole
