#include "sc_models/memory/hbm_channel.h"

#include <algorithm>
#include <bit>

namespace systole {
namespace {

/// A request has starved when it has sat through this many refreshes.
constexpr uint32_t kStarvationRefreshes = 8;

void hold_until(Cycle& gate, Cycle cycle) { gate = std::max(gate, cycle); }

}  // namespace

HbmChannel::HbmChannel(const HbmConfig& config, HbmLog& log, uint32_t number)
    : config_(config),
      log_(log),
      number_(number),
      reads_(config.banks),
      writes_(config.banks),
      banks_(config.banks, HbmBank(config)),
      groups_(config.banks >> config.bank_bits),
      refresh_due_(config.refresh_interval) {}

/// Flattened, since the parts of a step are too short to be worth a call.
[[gnu::flatten, gnu::noinline]] void HbmChannel::run_until_space(bool write) {
  while (!has_space(write)) step(next_active_cycle(Input::waiting), Input::waiting);
  starved_ = false;
}

[[gnu::flatten]] void HbmChannel::run_until(Cycle end, Input input) {
  for (Cycle cycle = next_active_cycle(input); cycle < end; cycle = next_active_cycle(input)) {
    if (cycle == refresh_due_) skip_idle_refreshes(end);
    step(std::max(cycle, now_), input);
  }
  hold_until(now_, end);
}

Cycle HbmChannel::earliest_column() const {
  return empty() ? kNever : next_active_cycle(Input::idle);
}

Cycle HbmChannel::next_active_cycle(Input input) const {
  const HbmRequestQueue& source = drain_moves_left_ > 0 ? writes_ : reads_;
  if ((source.banks() & ~full_banks_) != 0 || drain_is_due(input)) return now_;
  return std::max(now_, std::min(issue_gate(), refresh_due_));
}

void HbmChannel::step(Cycle cycle, Input input) {
  now_ = cycle;
  if (now_ >= refresh_due_) {
    refresh();
  } else {
    issue();
  }
  move(input);
  ++now_;
}

/// Row and column commands have a bus each, so one of each kind can issue in a cycle.
void HbmChannel::issue() {
  bool first_was_column = false;
  for (int turn = 0; turn < 2 && now_ >= issue_gate(); ++turn) {
    const std::optional<Command> command = search();
    if (!command || (turn == 1 && (command == read_or_write) == first_was_column)) return;
    first_was_column = command == read_or_write;
    if (command == precharge_row) precharge(pointer_);
    if (command == activate_row) activate(pointer_);
    if (command == read_or_write) serve_hit(pointer_);
  }
}

/// Moves the pointer to the next bank, in circular order, that has a legal command, if any does.
std::optional<HbmChannel::Command> HbmChannel::search() {
  const uint32_t to_precharge = distance_to_ready_bank<precharge_row>();
  const uint32_t to_activate = distance_to_ready_bank<activate_row>();
  const uint32_t to_column = distance_to_ready_bank<read_or_write>();
  const uint32_t nearest = std::min({to_precharge, to_activate, to_column});
  if (nearest == kHbmMostBanks) return std::nullopt;
  pointer_ = (pointer_ + 1 + nearest) % kHbmMostBanks;
  if (nearest == to_precharge) return precharge_row;
  return nearest == to_activate ? activate_row : read_or_write;
}

/// How many places lie between the pointer and the next bank that may have `command` now, on a
/// circle of kHbmMostBanks. If none may, gives that number and notes when to look again.
template <HbmChannel::Command command>
uint32_t HbmChannel::distance_to_ready_bank() {
  Candidates& candidates = candidates_[command];
  if (now_ < candidates.gate) return kHbmMostBanks;
  const uint32_t first = pointer_ + 1;
  Cycle earliest = kNever;
  for (HbmBankSet rest = std::rotr(candidates.banks, static_cast<int>(first)); rest != 0;
       rest &= rest - 1) {
    const uint32_t distance = std::countr_zero(rest);
    const Cycle cycle = legal_at<command>((first + distance) % kHbmMostBanks);
    if (cycle <= now_) return distance;
    earliest = std::min(earliest, cycle);
  }
  candidates.gate = earliest;
  return kHbmMostBanks;
}

HbmGroupGates HbmChannel::gates_of(uint32_t bank) const {
  const HbmGroupGates& own = groups_[group_of(bank)];
  return {std::max(own.activate, all_groups_.activate), std::max(own.read, all_groups_.read),
          std::max(own.write, all_groups_.write)};
}

template <HbmChannel::Command command>
inline Cycle HbmChannel::legal_at(uint32_t bank) const {
  const HbmGroupGates group = gates_of(bank);
  if (command == precharge_row) return std::max(banks_[bank].precharge_at(), precharge_gate_);
  return command == activate_row ? banks_[bank].activate_at(group) : banks_[bank].column_at(group);
}

template <HbmChannel::Command command>
void HbmChannel::enlist(uint32_t bank, bool wanted) {
  Candidates& candidates = candidates_[command];
  const HbmBankSet others = candidates.banks & ~(HbmBankSet{1} << bank);
  if (!wanted && others == candidates.banks) return;
  candidates.banks = others;
  // With no other candidate the gate can be exact, which spares a search in vain.
  if (others == 0) candidates.gate = kNever;
  if (!wanted) return;
  candidates.banks |= HbmBankSet{1} << bank;
  candidates.gate = std::min(candidates.gate, legal_at<command>(bank));
}

void HbmChannel::bank_changed(uint32_t bank) {
  const HbmBank& state = banks_[bank];
  enlist<precharge_row>(bank, state.wants_precharge());
  enlist<activate_row>(bank, state.wants_activate());
  enlist<read_or_write>(bank, state.wants_column());
}

Cycle HbmChannel::issue_gate() const {
  return std::min({candidates_[precharge_row].gate, candidates_[activate_row].gate,
                   candidates_[read_or_write].gate});
}

void HbmChannel::activate(uint32_t bank) {
  banks_[bank].activate(now_);
  std::shift_left(activate_windows_.begin(), activate_windows_.end(), 1);
  activate_windows_.back() = now_ + config_.four_activate_window;
  const Cycle gate =
      std::max(activate_windows_.front(), now_ + config_.activate_to_activate_other_group);
  hold_until(all_groups_.activate, gate);
  hold_until(groups_[group_of(bank)].activate, now_ + config_.activate_to_activate_same_group);
  hold_until(candidates_[activate_row].gate, gate);
  precharge_gate_ = now_ + config_.activate_to_any_precharge;
  bank_changed(bank);
  ++log_.counters.activates;
}

void HbmChannel::precharge(uint32_t bank) {
  banks_[bank].precharge(now_);
  bank_changed(bank);
  refresh_gate_ = now_ + config_.precharge_to_activate;
}

void HbmChannel::serve_hit(uint32_t bank) {
  if (banks_[bank].row_is_used()) ++log_.counters.row_hits;
  const HbmRequest request = banks_[bank].serve_hit(now_, gates_of(bank));
  const bool write = request.write;
  hold_columns(group_of(bank), write);
  full_banks_ &= ~(HbmBankSet{1} << bank);
  if (banks_[bank].is_idle()) busy_banks_ &= ~(HbmBankSet{1} << bank);
  bank_changed(bank);

  ++(write ? log_.counters.writes : log_.counters.reads);
  log_.finishes.push_back(
      {request.tag, number_, now_ + (write ? config_.write_to_finish : config_.read_to_finish)});
}

/// Spaces later reads and writes from the one that `group` has just had.
inline void HbmChannel::hold_columns(uint32_t group, bool write) {
  const uint32_t gap = config_.column_to_column_other_group;
  hold_until(all_groups_.read, now_ + (write ? config_.write_to_read_other_group : gap));
  hold_until(all_groups_.write, now_ + (write ? gap : config_.read_to_write));
  candidates_[read_or_write].gate = std::min(all_groups_.read, all_groups_.write);

  const auto alike = write ? &HbmGroupGates::write : &HbmGroupGates::read;
  hold_until(groups_[group].*alike, now_ + config_.column_to_column_same_group);
  if (write) hold_until(groups_[group].read, now_ + config_.write_to_read_same_group);
  if (config_.column_to_column_other_stack <= gap) return;
  for (uint32_t other = 0; other < groups_.size(); ++other) {
    if (other >> config_.group_bits == group >> config_.group_bits) continue;
    hold_until(groups_[other].*alike, now_ + config_.column_to_column_other_stack);
  }
}

/// One cycle of a refresh that is due: closes a bank, or refreshes once all are closed.
[[gnu::noinline]] void HbmChannel::refresh() {
  for (uint32_t bank = 0; bank < config_.banks; ++bank) {
    if (banks_[bank].is_open() && legal_at<precharge_row>(bank) <= now_) return precharge(bank);
  }
  if (now_ < refresh_gate_ || std::ranges::any_of(banks_, &HbmBank::is_open)) return;
  hold_until(all_groups_.activate, now_ + config_.refresh_to_activate);
  refresh_due_ += config_.refresh_interval;
  ++log_.counters.refreshes;
  ++refreshes_;
  starved_ = starved_ || has_starved_request();
}

/// An empty channel with its banks closed refreshes on time, and only the last refresh before
/// `end` leaves a trace.
void HbmChannel::skip_idle_refreshes(Cycle end) {
  if (!empty() || std::ranges::any_of(banks_, &HbmBank::is_open)) return;
  const uint64_t skipped = (end - 1 - refresh_due_) / config_.refresh_interval;
  log_.counters.refreshes += skipped;
  refresh_due_ += skipped * config_.refresh_interval;
  now_ = refresh_due_;
}

/// An endless stream could pass a request over for ever, in any of the queues.
bool HbmChannel::has_starved_request() const {
  const auto starved = [&](const HbmEntry& entry) {
    return refreshes_ - entry.refreshes_before >= kStarvationRefreshes;
  };
  for (const HbmRequestQueue* queue : {&reads_, &writes_}) {
    if (queue->size() > 0 && starved(queue->oldest(queue->banks()))) return true;
  }
  for (const HbmBank& bank : banks_) {
    for (uint32_t place = 0; place < bank.queue().size(); ++place) {
      if (starved(bank.queue()[place])) return true;
    }
  }
  return false;
}

bool HbmChannel::drain_is_due(Input input) const {
  if (writes_.size() == 0 || drain_moves_left_ > 0) return false;
  return writes_.size() == config_.hbm.write_buffer_depth ||
         (writes_.size() > config_.hbm.drain_threshold && busy_banks_ == 0) ||
         (reads_.size() == 0 && (input == Input::idle || starved_));
}

/// Moves the oldest request whose bank has room: a write during a drain, and otherwise a read.
void HbmChannel::move(Input input) {
  if (drain_is_due(input)) drain_moves_left_ = writes_.size();
  HbmRequestQueue& source = drain_moves_left_ > 0 ? writes_ : reads_;
  const HbmBankSet not_full = source.banks() & ~full_banks_;
  if (not_full == 0) return;
  if (drain_moves_left_ > 0) --drain_moves_left_;
  const HbmEntry& entry = source.oldest(not_full);
  const uint32_t bank = entry.request.bank;
  const bool wants_more = banks_[bank].push(entry);
  source.pop(bank);
  busy_banks_ |= HbmBankSet{1} << bank;
  if (banks_[bank].is_full()) full_banks_ |= HbmBankSet{1} << bank;
  if (wants_more) bank_changed(bank);
}

}  // namespace systole
