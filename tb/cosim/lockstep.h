#pragma once

#include <string>

#include "sc_models/compute/pe_array.h"
#include "tb/verilated/rtl_parameters.h"

namespace systole {

/// Drives an array and the PeArray reference with the same pins. In every cycle it compares each
/// output that has a meaning, and the sum of each PE that has taken a step. After the first
/// difference it only drives the array.
class Lockstep : public PinArray {
 public:
  /// An array that `stalls_its_own_way` is let go at its first stall, until the next reset.
  Lockstep(PinArray& rtl, const RtlParameters& parameters, bool stalls_its_own_way = false);

  const ArrayOutputs& settle(const ArrayInputs& in) override;
  void clock(const ArrayInputs& in) override;
  std::span<const uint32_t> sums() override { return rtl_.sums(); }

  /// Empty while there is none.
  const std::string& difference() const { return difference_; }
  bool is_in_step() const { return !is_let_go_ && difference_.empty(); }

 private:
  std::string compare_outputs(const ArrayInputs& in, const ArrayOutputs& got,
                              const ArrayOutputs& want) const;
  std::string describe_sum(size_t i, size_t j);

  PinArray& rtl_;
  PeArray reference_;
  size_t rows_, cols_;
  bool stalls_its_own_way_;
  bool is_let_go_ = false;
  std::string difference_;
  size_t result_row_ = 0;
};

}  // namespace systole
