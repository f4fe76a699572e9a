#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "sc_models/compute/engine.h"
#include "sc_models/compute/mma_pace.h"
#include "sc_models/compute/mma_parts.h"

namespace systole {

/// The MMA unit at `cycle` and `rtl` fidelity: clocks a PinMma, and offers it each part of each
/// fragment when the pace allows and the sums that it goes on from are back. It does not know the
/// latency of the lanes: that is read from the pins. The clock stops while there is no work.
///
/// The pace need not be whole cycles, so each part has a span of finer time, and goes in the cycle
/// in which that ends. A part that waits for sums keeps their place within the cycle.
class ClockedMmaEngine : public Engine {
 public:
  /// Called for the first MATMUL, since a unit can take long to build.
  using UnitFactory = std::function<std::unique_ptr<PinMma>()>;

  ClockedMmaEngine(const sc_core::sc_module_name& name, const EngineContext& context,
                   UnitFactory make_unit);

  /// Throws InputError if the device's lanes cannot be built, or cannot do it.
  void start(const Matmul& matmul, Cycle now) override;
  /// Throws ArrayError if the unit hangs or gives results that were not asked for.
  Cycle tick(Cycle now) override;
  Cycle starved_cycles(Cycle from, Cycle to) const override;

 private:
  using Slots = MmaPace::Slots;
  static constexpr Slots kNotBack = ~Slots{0};

  /// MATMULs that go on from the very same sums share them, and so need no write-back in between.
  struct Sums {
    std::vector<uint32_t> values;  ///< Empty until they are read.
    std::vector<Slots> back_at;    ///< For each part, the earliest start of its next step.
  };

  struct Job {
    Matmul matmul;
    MmaParts parts;
    MmaPace::Work work;
    Cycle arrived_at;
    std::shared_ptr<Sums> sums;
    std::optional<Slots> filled_at;  ///< Known once the one before has been fed.
    size_t fed = 0, collected = 0;   ///< Parts, over all steps.
    Slots filling = 0, waited = 0;

    size_t total_parts() const { return parts.count() * work.steps; }
  };

  struct Beat {
    Cycle offered_at;
    std::vector<Slots> starts;  ///< Of the part in each way that is used.
  };

  Slots after_awaited(const Job& job) const;
  std::optional<Slots> next_start(const Job& job) const;
  void fill_beat(Cycle now);
  void feed(Job& job, Slots start, MmaPart& pins);
  void collect(Cycle now);
  void watch_for_a_hang(bool moves, Cycle now);

  MmaConfig config_;
  Counters& counters_;
  MmaPace pace_;
  UnitFactory make_unit_;
  std::unique_ptr<PinMma> unit_;
  MmaShape shape_;
  Slots part_slots_ = 0;
  MmaInputs in_{shape_};
  MmaOutputs out_{shape_};  ///< As the latest edge left them.

  std::deque<Job> jobs_;
  size_t fed_jobs_ = 0;
  Operands operands_;       ///< Of the job that is being fed.
  std::deque<Beat> beats_;  ///< The newest is on offer while `in_.in_valid` is high.
  Slots issued_ = 0;
  Cycle working_until_ = 0;
  std::array<Cycle, 2> done_at_{};  ///< Of the last two jobs that were collected, the later first.
  uint64_t quiet_cycles_ = 0;
};

}  // namespace systole
