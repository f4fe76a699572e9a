#pragma once

#include <cstdint>
#include <vector>

#include "sc_models/compute/array_pins.h"

namespace systole {

/// The output-stationary array, cycle by cycle: the specification of the hardware.
///
/// A flows right and B flows down. Row i and column j are fed i and j cycles late, so PE(i, j)
/// meets a beat i + j cycles after it entered. Flags travel with the operands: `first` makes a PE
/// start from its column's preload or from zero, `last` puts the sum on the column's result bus
/// once it is ready, and a PE multiplies only where both operands are valid. Nothing in the grid
/// ever stalls.
class PeArray : public PinArray {
 public:
  PeArray(uint32_t rows, uint32_t cols, uint32_t float_stages = 1);

  const ArrayOutputs& settle(const ArrayInputs& in) override;
  void clock(const ArrayInputs& in) override;
  std::span<const uint32_t> sums() override { return slots_[slot_].sums; }

  /// Whether a beat's step left the PE at the latest edge. Only then does its sum mean anything.
  bool has_stepped(size_t i, size_t j) const { return slots_[slot_].a[i * cols_ + j] & kBeat; }
  struct Step {
    bool multiplied;
    uint16_t a, b;
    bool is_first;
    uint32_t start;
  };
  /// What that step was.
  Step latest_step(size_t i, size_t j) const;
  DType dtype() const { return dtype_; }

 private:
  /// What entered on some lanes in each of the latest cycles.
  class History {
   public:
    History(size_t lanes, size_t cycles);
    /// Begins a cycle, and returns its lanes.
    uint64_t* push() { return &values_[(++now_ & mask_) * lanes_]; }
    const uint64_t* ago(size_t cycles) const {
      return &values_[((now_ - cycles) & mask_) * lanes_];
    }

   private:
    size_t lanes_, mask_, now_ = 0;
    std::vector<uint64_t> values_;
  };

  /// One of the S sums that each PE has under way, row-major, and its latest step.
  struct Slot {
    std::vector<uint32_t> a, b, starts, sums;
  };

  // An operand's 16 bits, with flags above them. B has only kValid. In the history, the upper half
  // of an FP32 lies above the flags.
  static constexpr uint32_t kValid = 1U << 16;
  static constexpr uint32_t kBeat = 1U << 17;
  static constexpr uint32_t kFirst = 1U << 18;
  static constexpr uint32_t kLast = 1U << 19;

  uint32_t stages(DType dtype) const;
  bool may_begin(const ArrayInputs& in) const;
  bool is_empty() const { return wave_left_ == 0 && open_slots_ == 0; }
  void drain(const ArrayInputs& in);
  void record(const ArrayInputs& in);
  void feed();
  void pace(const ArrayInputs& in);
  template <DType Operand>
  void multiply();

  size_t rows_, cols_;
  uint32_t float_stages_;
  size_t lap_cycles_;  ///< R, rounded up to whole turns of the wheel.
  size_t fifo_rows_;   ///< The fewest with which results that are taken at once never hold a tile.

  // Wires.
  bool is_muted_ = false;  ///< A lap begins, or is under way.
  bool takes_beat_ = false;
  bool takes_preload_ = false;

  // Pacing. Each counts down to 0, a step a cycle, and all but the first stand still in a lap.
  size_t lap_left_ = 0;      ///< Until the beats that a late preload row held up have come round.
  size_t first_gap_ = 0;     ///< Until R cycles have passed since a first beat.
  size_t last_gap_ = 0;      ///< Until R cycles have passed since a last beat.
  size_t wave_left_ = 0;     ///< Until the latest beat has left the far corner.
  size_t turn_left_ = 0;     ///< Until a tile that missed its turn has the next.
  uint32_t open_slots_ = 0;  ///< Bit n: an open tile's turn comes in n cycles.
  bool has_ended_ = false;   ///< A tile of this wave has had its last beat.
  bool preloading_ = false;
  DType dtype_ = DType::int8;

  History beats_;  ///< The rows' lanes, then the columns'.
  History preloads_;
  std::vector<uint32_t> preload_bus_;  ///< One a column.
  std::vector<Slot> slots_;
  size_t slot_ = 0;                        ///< Whose sums are ready, and take this cycle's step.
  std::vector<uint32_t> a_high_, b_high_;  ///< They stand still for other types than FP32.

  /// Rows of results. Each column writes its own, a cycle after the column before.
  std::vector<uint32_t> fifo_, result_bus_, result_flags_;
  std::vector<size_t> rows_written_;
  size_t rows_promised_ = 0, rows_taken_ = 0;
  ArrayOutputs out_;
};

}  // namespace systole
