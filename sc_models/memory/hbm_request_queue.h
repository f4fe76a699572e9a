#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <vector>

#include "sc_models/base/fifo.h"
#include "sc_models/spec/hbm_settings.h"

namespace systole {

/// A read or write of one DRAM burst.
struct HbmRequest {
  uint32_t tag;  ///< Reported when it finishes.
  uint16_t row;
  uint8_t bank;
  bool write;
};

/// A request inside a channel. Both counts wrap.
struct HbmEntry {
  HbmRequest request;
  uint32_t requests_before;   ///< In its queue.
  uint32_t refreshes_before;  ///< In its channel.
};

/// A bit for each bank.
using HbmBankSet = uint64_t;
static_assert(std::numeric_limits<HbmBankSet>::digits == kHbmMostBanks);

/// The read queue or the write buffer. It keeps a list for each bank, so that requests for full
/// banks are never searched.
class HbmRequestQueue {
 public:
  explicit HbmRequestQueue(uint32_t banks) : lists_(banks) {}

  uint32_t size() const { return size_; }
  /// The banks that it holds requests for.
  HbmBankSet banks() const { return banks_; }

  /// The oldest entry for any bank of `among`, a subset of banks() that is not empty.
  const HbmEntry& oldest(HbmBankSet among) const {
    const auto age = [&](const HbmEntry* entry) { return pushed_ - entry->requests_before; };
    const HbmEntry* oldest = &lists_[std::countr_zero(among)].front();
    while ((among &= among - 1) != 0) {
      const HbmEntry* entry = &lists_[std::countr_zero(among)].front();
      if (age(entry) > age(oldest)) oldest = entry;
    }
    return *oldest;
  }

  void push(HbmRequest request, uint32_t refreshes) {
    lists_[request.bank].push({request, pushed_++, refreshes});
    banks_ |= HbmBankSet{1} << request.bank;
    ++size_;
  }

  /// Removes the oldest entry for `bank`.
  void pop(uint32_t bank) {
    lists_[bank].remove(0);
    if (lists_[bank].empty()) banks_ &= ~(HbmBankSet{1} << bank);
    --size_;
  }

 private:
  std::vector<Fifo<HbmEntry>> lists_;
  HbmBankSet banks_ = 0;
  uint32_t size_ = 0;
  uint32_t pushed_ = 0;
};

}  // namespace systole
