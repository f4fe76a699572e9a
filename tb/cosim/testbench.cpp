#include "tb/cosim/testbench.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "tb/cosim/beat_driver.h"
#include "tb/cosim/icarus_array.h"
#include "tb/cosim/lockstep.h"
#include "tb/cosim/pin_coverage.h"
#include "tb/cosim/protocol_monitor.h"
#include "tb/cosim/scoreboard.h"

namespace systole {
namespace {

constexpr uint64_t kProgressCycles = 256;
/// That are kept for after the last reset.
constexpr uint64_t kTilesAfterReset = 4;

class Testbench {
 public:
  Testbench(PinArray& rtl, const RtlParameters& array, Comparison comparison,
            const Stimulus& stimulus, uint64_t seed)
      : rtl_(rtl),
        array_(array),
        traffic_(stimulus.traffic),
        random_(seed),
        driver_(array, stimulus, comparison == Comparison::lockstep && array.float_stages > 1,
                random_),
        sink_(traffic_, span_cycles(array), random_),
        resets_(traffic_, random_),
        monitor_(array),
        scoreboard_(array.rows, array.cols, coverage_),
        pin_coverage_(array, monitor_, coverage_),
        in_(array.rows, array.cols) {
    in_.overlap = traffic_.overlap;
    if (comparison != Comparison::black_box)
      lockstep_.emplace(rtl, array, comparison == Comparison::lockstep_until_stall);
  }

  /// After a difference from the reference it goes on, to tell a fault from another design.
  TestOutcome run(const ShareDone& on_progress) {
    try {
      while (driver_.has_work() || !monitor_.ended().empty()) {
        run_cycle();
        if (on_progress && cycle_ % kProgressCycles == 0) on_progress(driver_.share_done());
      }
      for (uint64_t left = idle_cycles_at_end(); left > 0; --left) run_cycle();
      if (!outcome_.failure.empty()) {
        outcome_.failure +=
            ". Its results and handshakes are right, though: for an array with another timing or "
            "another inside, use --black-box";
      }
    } catch (const UnknownBits& error) {
      fail(fmt::format("{}; {}", error.what(), monitor_.describe_due()));
    } catch (const ArrayError& error) {
      fail(error.what());
    }
    if (outcome_.failure.empty()) outcome_.cycles_compared = cycle_;
    outcome_.macs_checked = scoreboard_.macs();
    outcome_.bins = coverage_.bins(array_.float_stages > 1);
    return outcome_;
  }

 private:
  void run_cycle() {
    in_.reset = resets_.resets(driver_.tiles_to_begin() >= kTilesAfterReset);
    driver_.drive(in_);
    in_.out_ready = sink_.is_ready();
    in_.overlap ^= random_.percent(traffic_.overlap_change_percent);

    PinArray& pins = lockstep_ ? *lockstep_ : rtl_;
    const ArrayOutputs& out = pins.settle(in_);
    note_difference();
    pin_coverage_.sample(in_, out);
    if (!in_.reset) check_and_follow(out);
    pins.clock(in_);
    note_difference();

    if (in_.reset) {
      monitor_.reset();
      scoreboard_.reset();
      if (resets_.is_over()) driver_.restart();
    }
    ++cycle_;
  }

  void check_and_follow(const ArrayOutputs& out) {
    if (in_.in_valid && out.in_ready) {
      const uint64_t tile = monitor_.take_beat(in_);
      if (in_.first) scoreboard_.begin_tile(tile, in_.dtype, driver_.next_preload());
      scoreboard_.take_beat(tile, in_);
    }
    monitor_.check(out);
    if (out.out_valid && monitor_.waited_cycles() == 0) {
      scoreboard_.check_row(monitor_.ended().front().number, monitor_.result_row(), out.out);
      if (!outcome_.first_result_cycle) outcome_.first_result_cycle = cycle_;
    }
    if (out.out_valid && in_.out_ready && out.out_last) resets_.count_finished_tile();
    if (out.busy && outcome_.failure.empty()) ++outcome_.busy_cycles;
    measure_latency(out);

    monitor_.clock(in_, out, driver_.is_in_long_stall() || is_ending_);
    driver_.clock(in_, out);
    sink_.clock(in_, out);
  }

  void measure_latency(const ArrayOutputs& out) {
    const bool awaits_result =
        !monitor_.ended().empty() && !out.out_valid && !driver_.is_in_long_stall();
    awaited_cycles_ = awaits_result ? awaited_cycles_ + 1 : 0;
    most_awaited_cycles_ = std::max(most_awaited_cycles_, awaited_cycles_);
  }

  /// Nothing more may come out. Without the reference, a stray row may take as long as any has.
  uint64_t idle_cycles_at_end() {
    is_ending_ = true;
    const bool is_in_step = lockstep_ && lockstep_->is_in_step();
    return array_.rows + array_.cols + (is_in_step ? 0 : 2 * most_awaited_cycles_ + 32);
  }

  void note_difference() {
    if (lockstep_ && !lockstep_->difference().empty()) fail(lockstep_->difference());
  }

  /// Only the first cause counts.
  void fail(const std::string& cause) {
    if (!outcome_.failure.empty()) return;
    outcome_.failure = fmt::format("cycle {}: {}", cycle_, cause);
    outcome_.cycles_compared = cycle_ + 1;
  }

  PinArray& rtl_;
  std::optional<Lockstep> lockstep_;
  const RtlParameters& array_;
  const Traffic& traffic_;
  Random random_;
  BeatDriver driver_;
  ResultSink sink_;
  ResetSource resets_;
  FunctionalCoverage coverage_;
  ProtocolMonitor monitor_;
  Scoreboard scoreboard_;
  PinCoverage pin_coverage_;
  ArrayInputs in_;

  TestOutcome outcome_;
  uint64_t cycle_ = 0;
  uint64_t awaited_cycles_ = 0;
  uint64_t most_awaited_cycles_ = 0;
  bool is_ending_ = false;
};

}  // namespace

TestOutcome run_testbench(PinArray& rtl, const RtlParameters& array, Comparison comparison,
                          const Stimulus& stimulus, uint64_t seed, const ShareDone& on_progress) {
  return Testbench(rtl, array, comparison, stimulus, seed).run(on_progress);
}

}  // namespace systole
