#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "sc_models/base/arithmetic.h"

namespace systole {

struct UnmapSlab {
  void operator()(uint8_t* slab) const;
  uint64_t bytes;
};
using Slab = std::unique_ptr<uint8_t, UnmapSlab>;

/// Zeroed memory that the host provides only as it is touched. If it `fills_up`, in huge pages.
Slab map_slab(uint64_t bytes, bool fills_up = true);

/// The contents of a memory of any size. Bytes never written read as zero and cost no host memory.
/// Not thread-safe, even for reading.
class SparseStore {
 public:
  static constexpr uint64_t kPageBytes = 64 * kKiB;

  /// It maps at most twice the pages that are in use, and no more than `capacity_bytes` need.
  /// `page_bytes` is a power of two.
  explicit SparseStore(uint64_t capacity_bytes, uint64_t page_bytes = kPageBytes)
      : page_bytes_(page_bytes), capacity_pages_(ceil_div(capacity_bytes, page_bytes)) {}
  SparseStore() = default;

  void read(uint64_t address, std::span<uint8_t> data) const;
  void write(uint64_t address, std::span<const uint8_t> data);
  /// The first byte of the page that holds `address`. A page never moves.
  uint8_t* page_at(uint64_t address);
  uint64_t page_bytes() const { return page_bytes_; }

  /// The host's address space that it takes, touched or not.
  uint64_t mapped_bytes() const { return pages_.size() * page_bytes_ + unused_.size(); }

 private:
  /// Null for a page that was never written.
  uint8_t* find_page(uint64_t start) const;
  uint8_t* add_page(uint64_t start);
  void add_slab();

  uint64_t page_bytes_ = kPageBytes;
  uint64_t capacity_pages_ = UINT64_MAX;
  std::unordered_map<uint64_t, uint8_t*> pages_;  // By their first address.
  // Pages are packed into ever larger slabs, which the host can back with huge pages.
  std::vector<Slab> slabs_;
  std::span<uint8_t> unused_;  // The rest of the last slab.
  // The spans of a burst mostly lie in one page.
  mutable uint64_t recent_start_ = 0;
  mutable uint8_t* recent_page_ = nullptr;
};

}  // namespace systole
