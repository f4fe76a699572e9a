#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "sc_models/compute/array_pins.h"
#include "sc_models/compute/engine.h"
#include "sc_models/compute/feeder.h"

namespace systole {

/// The array at `cycle` and `rtl` fidelity: clocks a PinArray, offers it the sequencer's tiles as
/// fast as it takes them, and writes back what comes out. It knows the array's float stages and no
/// latency: all else is read from the pins. The clock stops while there is no work.
class ClockedEngine : public Engine {
 public:
  /// Called for the first MATMUL, since an array can take long to build.
  using ArrayFactory = std::function<std::unique_ptr<PinArray>()>;

  /// An array that transfers nothing for so long has hung. None needs that for its latency.
  static constexpr uint64_t kMostQuietCycles = 100'000;

  ClockedEngine(const sc_core::sc_module_name& name, const EngineContext& context,
                ArrayFactory make_array);

  void start(const Matmul& matmul, Cycle now) override;
  /// Throws ArrayError if the array hangs or gives results that were not asked for.
  Cycle tick(Cycle now) override;
  Cycle starved_cycles(Cycle /*from*/, Cycle /*to*/) const override { return starved_ ? 1 : 0; }

 private:
  struct FedTile {
    Tile tile;
    std::shared_ptr<const Operands> operands;  ///< Of its MATMUL.
  };

  bool idle() const { return in_flight_.empty() && !waiting_ && sequencer_.empty(); }
  /// Returns the next cycle that has work.
  Cycle next_after(Cycle now) const {
    return idle() && written_back_at_ <= now + 1 ? kNever : now + 1;
  }
  void queue_next_tile(Cycle now);
  void queue_preload(const Tile& tile);
  void drive_beat(const std::optional<Feeder::Offer>& offer);
  void drive_preload();
  void count_cycle(const ArrayOutputs& out, bool is_unfed, Feeder::Wait wait, Cycle now);
  void watch_for_a_hang(bool moves, Cycle now);
  void collect(const ArrayOutputs& out, Cycle now);
  /// Where PE(i, j) of a tile lies in a dense copy of its sums; nothing if the PE is left out.
  static std::optional<size_t> sum_index(const Tile& tile, size_t i, size_t j);

  ArrayConfig config_;
  Counters& counters_;
  Sequencer sequencer_;
  Feeder feeder_;
  ArrayFactory make_array_;
  std::unique_ptr<PinArray> array_;
  ArrayInputs in_;

  std::optional<Tile> waiting_;  ///< For its operands, or the sums that it goes on from.
  std::shared_ptr<Operands> latest_operands_;
  std::deque<FedTile> in_flight_;  ///< From the feeder's queue until they leave the array.
  bool starved_ = false;           ///< In the latest cycle.
  std::deque<uint32_t> preloads_;  ///< Whole array rows.
  std::vector<uint32_t> results_;
  size_t result_row_ = 0;
  Cycle written_back_at_ = 0;  ///< Of the latest tile that has left.
  uint64_t quiet_cycles_ = 0;
};

}  // namespace systole
