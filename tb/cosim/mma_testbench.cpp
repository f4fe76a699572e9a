#include "tb/cosim/mma_testbench.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <tuple>

#include "sc_models/compute/array_pins.h"
#include "sc_models/compute/mma_lanes.h"
#include "tb/cosim/mma_coverage.h"

namespace systole {
namespace {

constexpr uint64_t kMmaProgressCycles = 256;

class MmaBench {
 public:
  MmaBench(PinMma& rtl, const MmaParameters& unit, bool is_black_box, const MmaStimulus& stimulus,
           uint64_t seed)
      : rtl_(rtl),
        unit_(unit),
        stimulus_(stimulus),
        random_(seed),
        in_(unit.shape),
        coverage_(unit) {
    if (!is_black_box) model_.emplace(unit.shape, unit.pipeline_cycles, unit.arithmetic);
  }

  TestOutcome run(const ShareDone& on_progress) {
    try {
      // Nothing more may come after the last results.
      for (uint32_t idle = 0; idle < unit_.pipeline_cycles + 4; ++outcome_.cycles_compared) {
        run_cycle();
        idle = fed_ == stimulus_.beats && owed_.empty() ? idle + 1 : 0;
        if (on_progress && outcome_.cycles_compared % kMmaProgressCycles == 0)
          on_progress(static_cast<double>(fed_) / static_cast<double>(stimulus_.beats));
      }
    } catch (const ArrayError& error) {
      outcome_.failure = fmt::format("cycle {}: {}", outcome_.cycles_compared, error.what());
    }
    outcome_.bins = coverage_.bins();
    return outcome_;
  }

 private:
  struct Owed {
    std::vector<MmaPart> beat;
    std::vector<uint32_t> results;
  };

  void run_cycle() {
    drive();
    const MmaOutputs& out = rtl_.settle(in_);
    coverage_.note_cycle(in_, out, owed_.size());
    if (in_.reset) {
      owed_.clear();
      has_offer_ = was_left_ = false;
    } else {
      check(out);
      transfer(out);
    }
    shown_ = rtl_.clock(in_);
    if (model_) model_->clock(in_);
  }

  void drive() {
    const MmaTraffic& traffic = stimulus_.traffic;
    in_.reset = random_.percent(traffic.reset_percent);
    if (stall_left_ == 0 && random_.percent(traffic.stall_percent))
      stall_left_ = random_.between(1, traffic.longest_stall);
    in_.out_ready = stall_left_ == 0;
    stall_left_ -= in_.out_ready ? 0 : 1;
    if (!has_offer_ && fed_ < stimulus_.beats && !random_.percent(traffic.bubble_percent)) offer();
    in_.in_valid = has_offer_;
  }

  /// The last beat stays on the pins while there is none, as noise.
  void offer() {
    const bool goes_on = stimulus_.chain_beats > 0 && fed_ >= stimulus_.chain_beats;
    const bool is_shown = shown_ && shown_->out_valid;
    if (goes_on && owed_.size() >= stimulus_.chain_beats + (is_shown ? 1 : 0)) return;
    stimulus_.beat(fed_, random_, in_.parts);
    has_offer_ = true;
    if (!goes_on) return;
    auto sums = chained_.front().begin();
    for (MmaPart& part : in_.parts) {
      for (uint32_t& c : part.c) c = *sums++;
    }
    chained_.pop_front();
  }

  void check(const MmaOutputs& out) {
    if (shown_ && (out.out_valid != shown_->out_valid || (out.out_valid && out.out != shown_->out)))
      throw ArrayError("the results change with the inputs, between two edges of the clock");
    if (was_left_ && !out.out_valid)
      throw ArrayError("results were withdrawn before they were taken");
    if (out.out_valid) check_results(out.out);
    if (!model_) return;
    const MmaOutputs& due = model_->settle(in_);
    for (const auto& [pin, level, due_level] :
         {std::tuple("in_ready_o", out.in_ready, due.in_ready),
          {"out_valid_o", out.out_valid, due.out_valid},
          {"busy_o", out.busy, due.busy}}) {
      if (level != due_level)
        throw ArrayError(
            fmt::format("{} is {:d} in the RTL and {:d} in the model", pin, level, due_level));
    }
  }

  void check_results(const std::vector<uint32_t>& results) const {
    if (owed_.empty()) throw ArrayError("there are results for no beat");
    const auto& [beat, due] = owed_.front();
    const auto index =
        static_cast<size_t>(std::ranges::mismatch(results, due).in1 - results.begin());
    if (index == results.size()) return;
    const size_t way = index / unit_.shape.lanes();
    const size_t lane = index % unit_.shape.lanes();
    throw ArrayError(
        fmt::format("way {}, row {}, column {} gives 'h{:08x} and should give 'h{:08x}, from {} {} "
                    "products and c = 'h{:08x}",
                    way, lane / unit_.shape.cols, lane % unit_.shape.cols, results[index],
                    due[index], beat[way].depth, info(beat[way].dtype).name, beat[way].c[lane]));
  }

  void transfer(const MmaOutputs& out) {
    const bool takes = in_.in_valid && out.in_ready;
    const bool gives = out.out_valid && in_.out_ready;
    outcome_.busy_cycles += takes || out.busy ? 1 : 0;
    if (out.out_valid && !outcome_.first_result_cycle)
      outcome_.first_result_cycle = outcome_.cycles_compared;
    was_left_ = out.out_valid && !gives;
    if (gives) retire();
    if (takes) {
      owed_.push_back({in_.parts, results_of(in_.parts, unit_.arithmetic)});
      if (stimulus_.chain_beats > 0) chained_.push_back(owed_.back().results);
      has_offer_ = false;
      ++fed_;
    }
    const bool is_awaited = in_.out_ready && (in_.in_valid || !owed_.empty());
    quiet_cycles_ = takes || gives ? 0 : quiet_cycles_ + (is_awaited ? 1 : 0);
    if (quiet_cycles_ > 1000 + 8 * unit_.pipeline_cycles)
      throw ArrayError(fmt::format("time-out: nothing has moved for {} cycles", quiet_cycles_));
  }

  void retire() {
    const auto& [beat, results] = owed_.front();
    coverage_.note_beat(beat, results);
    for (const MmaPart& part : beat) {
      outcome_.macs_checked += static_cast<uint64_t>(std::ranges::count(part.row_valid, 1) *
                                                     std::ranges::count(part.col_valid, 1)) *
                               part.depth;
    }
    owed_.pop_front();
  }

  PinMma& rtl_;
  const MmaParameters& unit_;
  const MmaStimulus& stimulus_;
  Random random_;
  std::optional<MmaLanes> model_;
  MmaInputs in_;
  std::optional<MmaOutputs> shown_;  ///< As the latest edge left them.
  std::deque<Owed> owed_;
  std::deque<std::vector<uint32_t>> chained_;  ///< Results that are yet to be a `c`.
  uint64_t fed_ = 0, quiet_cycles_ = 0;
  uint32_t stall_left_ = 0;
  bool has_offer_ = false, was_left_ = false;
  MmaCoverage coverage_;
  TestOutcome outcome_;
};

}  // namespace

TestOutcome run_mma_testbench(PinMma& rtl, const MmaParameters& unit, bool is_black_box,
                              const MmaStimulus& stimulus, uint64_t seed,
                              const ShareDone& on_progress) {
  return MmaBench(rtl, unit, is_black_box, stimulus, seed).run(on_progress);
}

}  // namespace systole
