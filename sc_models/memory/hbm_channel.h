#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "sc_models/memory/dram_counters.h"
#include "sc_models/memory/hbm_bank.h"
#include "sc_models/memory/hbm_config.h"
#include "sc_models/tlm/clock.h"

namespace systole {

/// What channels report.
struct HbmLog {
  struct Finish {
    uint32_t tag;
    uint32_t channel;
    Cycle cycle;
  };
  std::vector<Finish> finishes;  ///< One for each request, added when its read or write issues.
  DramCounters counters;
};

/// One channel or pseudo-channel, and its controller. A cycle accepts requests, issues up to two
/// commands, and then moves one request to its bank's queue. Only cycles in which something happens
/// are visited.
class HbmChannel {
 public:
  /// Whether a request is waiting to be accepted. If none is, writes drain early.
  enum class Input : uint8_t { idle, waiting };

  HbmChannel(const HbmConfig& config, HbmLog& log, uint32_t number = 0);

  /// Accepts a request in the first cycle from `cycle` on that has room, and returns that cycle.
  /// Cycles before `cycle` that have not yet run do so with `input_before`.
  Cycle accept(HbmRequest request, Cycle cycle, Input input_before) {
    if (now_ < cycle) run_until(cycle, input_before);
    if (starved_ || !has_space(request.write)) run_until_space(request.write);
    (request.write ? writes_ : reads_).push(request, refreshes_);
    return now_;
  }
  /// Runs the cycles before `end`.
  void run_until(Cycle end, Input input);
  /// No read or write issues before this cycle, unless more requests come. kNever when empty.
  Cycle earliest_column() const;

 private:
  /// In order of precedence within one bank.
  enum Command : uint8_t { precharge_row, activate_row, read_or_write, commands };

  /// The banks that want one kind of command.
  struct Candidates {
    HbmBankSet banks = 0;
    Cycle gate = kNever;  // None of them may have it before this cycle.
  };

  bool empty() const { return (busy_banks_ | reads_.banks() | writes_.banks()) == 0; }
  uint32_t group_of(uint32_t bank) const { return bank >> config_.bank_bits; }
  bool has_space(bool write) const {
    if (starved_) return empty();
    return write ? writes_.size() < config_.hbm.write_buffer_depth
                 : reads_.size() < config_.hbm.read_queue_depth;
  }
  void run_until_space(bool write);
  Cycle next_active_cycle(Input input) const;
  void step(Cycle cycle, Input input);

  void issue();
  std::optional<Command> search();
  template <Command command>
  uint32_t distance_to_ready_bank();
  HbmGroupGates gates_of(uint32_t bank) const;
  template <Command command>
  Cycle legal_at(uint32_t bank) const;
  template <Command command>
  void enlist(uint32_t bank, bool wanted);
  void bank_changed(uint32_t bank);
  Cycle issue_gate() const;

  void activate(uint32_t bank);
  void precharge(uint32_t bank);
  void serve_hit(uint32_t bank);
  void hold_columns(uint32_t group, bool write);

  void refresh();
  void skip_idle_refreshes(Cycle end);
  bool has_starved_request() const;

  bool drain_is_due(Input input) const;
  void move(Input input);

  const HbmConfig& config_;
  HbmLog& log_;
  uint32_t number_;
  Cycle now_ = 0;  // The first cycle that has not run.

  HbmRequestQueue reads_;
  HbmRequestQueue writes_;
  uint32_t drain_moves_left_ = 0;
  bool starved_ = false;  // Accept nothing until empty.

  std::vector<HbmBank> banks_;
  HbmBankSet busy_banks_ = 0;  // Their queues hold a request.
  HbmBankSet full_banks_ = 0;
  std::array<Candidates, commands> candidates_;
  uint32_t pointer_ = 0;

  std::vector<HbmGroupGates> groups_;
  HbmGroupGates all_groups_;
  Cycle precharge_gate_ = 0;                 // An activate holds the row command bus.
  std::array<Cycle, 4> activate_windows_{};  // When each of the last four ends; oldest first.
  Cycle refresh_due_;
  Cycle refresh_gate_ = 0;
  uint32_t refreshes_ = 0;  // Wraps, and leaves out those skipped while empty.
};

}  // namespace systole
