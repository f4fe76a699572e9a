#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "sc_models/compute/array_pins.h"

namespace systole {

/// The output-stationary array, register by register: the specification of the hardware.
///
/// A flows right and B flows down. Row i and column j are fed i and j cycles late, so PE(i, j)
/// meets element k of a tile i + j + k cycles after its first beat. Flags travel with the operands:
/// `first` makes a PE take its column's preload, `last` puts its sum on the column's result bus a
/// cycle later, and it multiplies only where both operands are valid.
class PeArray : public PinArray {
 public:
  PeArray(uint32_t rows, uint32_t cols, uint32_t float_stages = 1);

  const ArrayOutputs& settle(const ArrayInputs& in) override;
  void clock(const ArrayInputs& in) override;
  std::span<const uint32_t> sums() override { return sums_; }

  /// What a PE met at the latest edge at which the array moved.
  struct Step {
    bool multiplied;
    uint16_t a, b;
    std::optional<uint32_t> preload;
  };
  Step latest_step(size_t i, size_t j) const;
  DType dtype() const { return dtype_; }

 private:
  /// A chain of registers. One of length 0 is a wire.
  class Delay {
   public:
    explicit Delay(size_t cycles) : stages_(cycles) {}
    uint32_t shift(uint32_t value) {
      if (stages_.empty()) return value;
      if (++oldest_ == stages_.size()) oldest_ = 0;
      return std::exchange(stages_[oldest_], value);
    }

   private:
    std::vector<uint32_t> stages_;
    size_t oldest_ = 0;
  };

  // An operand's 16 bits, with flags above them. Only A carries kFirst and kLast.
  static constexpr uint32_t kValid = 1U << 16;
  static constexpr uint32_t kFirst = 1U << 17;
  static constexpr uint32_t kLast = 1U << 18;

  void drain();
  void feed(const ArrayInputs& in);
  void feed_upper_halves(const ArrayInputs& in);
  template <DType Operand>
  void multiply();
  void pace(const ArrayInputs& in);

  size_t rows_, cols_;

  // Wires.
  bool advances_ = false;
  bool takes_beat_ = false;
  bool takes_preload_ = false;

  // Pacing. Each counts down to 0, a step a cycle.
  size_t first_gap_ = 0;  ///< Until R cycles have passed since a first beat.
  size_t last_gap_ = 0;   ///< Until R cycles have passed since a last beat.
  size_t wave_left_ = 0;  ///< Until the latest beat has passed the far corner.
  bool preloading_ = false;
  DType dtype_ = DType::int8;

  std::vector<Delay> a_skew_, b_skew_, preload_skew_, out_deskew_;
  std::vector<uint32_t> preload_bus_, result_bus_;  ///< One a column.
  /// One a PE, row-major: the operands that it met at the latest edge, and its accumulator.
  std::vector<uint32_t> a_, b_, sums_;
  /// Likewise the upper halves of FP32 operands, which stand still for other types.
  std::vector<Delay> a_high_skew_, b_high_skew_;
  std::vector<uint32_t> a_high_, b_high_;
  ArrayOutputs out_;
};

}  // namespace systole
