#include "sc_models/numerics/strided_copy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "sc_models/numerics/formats.h"

namespace systole {
namespace {

/// Calls `visit(from, to)` with the offsets of each point.
void for_each_point(std::span<const CopyAxis> axes, uint64_t from, uint64_t to, const auto& visit) {
  if (axes.empty()) return visit(from, to);
  const CopyAxis axis = axes.front();
  for (uint64_t i = 0; i < axis.size; ++i, from += axis.from_stride, to += axis.to_stride) {
    if (axes.size() == 1) {
      visit(from, to);
    } else {
      for_each_point(axes.subspan(1), from, to, visit);
    }
  }
}

/// The same points on as few axes as will do.
class CopyBox {
 public:
  explicit CopyBox(std::span<const CopyAxis> axes) {
    for (const CopyAxis& axis : axes) {
      if (axis.size == 1) continue;
      CopyAxis& last = axes_[std::max<size_t>(rank_, 1) - 1];
      if (rank_ > 0 && last.from_stride == axis.size * axis.from_stride &&
          last.to_stride == axis.size * axis.to_stride) {
        last = {last.size * axis.size, axis.from_stride, axis.to_stride};
      } else {
        axes_[rank_++] = axis;
      }
    }
  }

  std::span<const CopyAxis> axes() const { return std::span(axes_).first(rank_); }

  /// The longest axis that `suits`, or null.
  const CopyAxis* longest(const auto& suits) const {
    const CopyAxis* found = nullptr;
    for (const CopyAxis& axis : axes()) {
      if (suits(axis) && (found == nullptr || axis.size >= found->size)) found = &axis;
    }
    return found;
  }

  CopyBox without(const CopyAxis* one, const CopyAxis* other = nullptr) const {
    CopyBox rest({});
    for (const CopyAxis& axis : axes()) {
      if (&axis != one && &axis != other) rest.axes_[rest.rank_++] = axis;
    }
    return rest;
  }

 private:
  std::array<CopyAxis, kMostCopyAxes> axes_;
  size_t rank_ = 0;
};

/// Every SIMD unit has vectors of this size, so the compiler needs no help to find its shuffles.
constexpr size_t kShuffleBytes = 16;

/// A processor does not foresee a walk across long rows. These may lie past the end.
void prefetch_later_rows(const uint8_t* rows, size_t count, size_t pitch_bytes, size_t run_bytes) {
  constexpr size_t kRowsAhead = 16;
  constexpr size_t kCacheLineBytes = 64;
  for (size_t row = kRowsAhead; row < kRowsAhead + count; ++row) {
    const uintptr_t first = reinterpret_cast<uintptr_t>(rows) + row * pitch_bytes;
    for (size_t offset = 0; offset < run_bytes; offset += kCacheLineBytes)
      __builtin_prefetch(std::bit_cast<const void*>(first + offset), 0, 2);
  }
}

template <class Element>
class Copier {
 public:
  static void copy(const CopyBox& box, const uint8_t* from, uint8_t* to) {
    const auto for_each = [&](const CopyBox& rest, const auto& copy_part) {
      for_each_point(rest.axes(), 0, 0, [&](uint64_t from_offset, uint64_t to_offset) {
        copy_part(from + from_offset * kBytes, to + to_offset * kBytes);
      });
    };
    const CopyAxis* reads =
        box.longest([](auto& a) { return a.from_stride == 1 && a.size >= kSide; });
    const CopyAxis* writes =
        box.longest([](auto& a) { return a.to_stride == 1 && a.size >= kSide; });
    if (writes != nullptr && writes->from_stride <= 1) {
      for_each(box.without(writes), [&](auto in, auto out) { copy_run(*writes, in, out); });
    } else if (reads != nullptr && writes != nullptr) {
      for_each(box.without(reads, writes),
               [&](auto in, auto out) { transpose(*writes, *reads, in, out); });
    } else {
      const CopyAxis* line = box.longest([](auto&) { return true; });
      const CopyAxis axis = line != nullptr ? *line : CopyAxis();
      for_each(box.without(line), [&](auto in, auto out) { copy_line(axis, in, out); });
    }
  }

 private:
  static constexpr size_t kBytes = sizeof(Element);
  static constexpr size_t kSide = kShuffleBytes / kBytes;
  struct Row {
    using Lanes [[gnu::vector_size(kShuffleBytes)]] = Element;
    Lanes lanes;
  };
  using Square = std::array<Row, kSide>;

  static void copy_line(CopyAxis axis, const uint8_t* from, uint8_t* to) {
    for (uint64_t i = 0; i < axis.size; ++i)
      std::memcpy(to + i * axis.to_stride * kBytes, from + i * axis.from_stride * kBytes, kBytes);
  }

  static void copy_run(CopyAxis axis, const uint8_t* from, uint8_t* to) {
    if (axis.from_stride == 1) {
      std::memcpy(to, from, axis.size * kBytes);
      return;
    }
    Element element;
    std::memcpy(&element, from, kBytes);
    for (uint64_t i = 0; i < axis.size; ++i) std::memcpy(to + i * kBytes, &element, kBytes);
  }

  template <size_t First, size_t... Lane>
  static Row interleave(const Row& even, const Row& odd, std::index_sequence<Lane...> /*all*/) {
    return {
        __builtin_shufflevector(even.lanes, odd.lanes, (First + Lane / 2 + Lane % 2 * kSide)...)};
  }

  /// A perfect shuffle rotates the bits of an element's place by one, so log2(kSide) swap its row
  /// with its column.
  static void transpose_square(const uint8_t* from, size_t from_pitch, uint8_t* to,
                               size_t to_pitch) {
    constexpr auto kLanes = std::make_index_sequence<kSide>();
    Square rows;
    for (size_t i = 0; i < kSide; ++i) std::memcpy(&rows[i], from + i * from_pitch, kShuffleBytes);
    for (size_t done = 1; done < kSide; done *= 2) {
      Square mixed;
      for (size_t i = 0; i < kSide / 2; ++i) {
        mixed[2 * i] = interleave<0>(rows[i], rows[i + kSide / 2], kLanes);
        mixed[2 * i + 1] = interleave<kSide / 2>(rows[i], rows[i + kSide / 2], kLanes);
      }
      rows = mixed;
    }
    for (size_t i = 0; i < kSide; ++i) std::memcpy(to + i * to_pitch, &rows[i], kShuffleBytes);
  }

  /// The last square along each axis overlaps the one before.
  static void transpose(CopyAxis rows, CopyAxis cols, const uint8_t* from, uint8_t* to) {
    const size_t from_pitch = rows.from_stride * kBytes;
    const size_t to_pitch = cols.to_stride * kBytes;
    for (uint64_t i = 0; i < rows.size; i += kSide) {
      const uint64_t row = std::min(i, rows.size - kSide);
      prefetch_later_rows(from + row * from_pitch, kSide, from_pitch, cols.size * kBytes);
      for (uint64_t j = 0; j < cols.size; j += kSide) {
        const uint64_t col = std::min(j, cols.size - kSide);
        transpose_square(from + row * from_pitch + col * kBytes, from_pitch,
                         to + col * to_pitch + row * kBytes, to_pitch);
      }
    }
  }
};

}  // namespace

void copy_strided(size_t element_bytes, std::span<const CopyAxis> axes, const uint8_t* from,
                  uint8_t* to) {
  const CopyBox box(axes);
  if (element_bytes == 1) return Copier<uint8_t>::copy(box, from, to);
  if (element_bytes == 2) return Copier<uint16_t>::copy(box, from, to);
  Copier<uint32_t>::copy(box, from, to);
}

void unpack_strided(std::span<const CopyAxis> axes, const uint8_t* from, uint64_t first,
                    uint8_t* to) {
  for_each_point(CopyBox(axes).axes(), first, 0, [=](uint64_t nibble, uint64_t byte) {
    to[byte] = static_cast<uint8_t>(sign_extend<4>(from[nibble / 2] >> nibble % 2 * 4));
  });
}

void pack_strided(std::span<const CopyAxis> axes, const uint8_t* from, uint8_t* to,
                  uint64_t first) {
  for_each_point(CopyBox(axes).axes(), 0, first, [=](uint64_t byte, uint64_t nibble) {
    const uint64_t shift = nibble % 2 * 4;
    to[nibble / 2] =
        static_cast<uint8_t>((to[nibble / 2] & 0xF0 >> shift) | (from[byte] & 0xF) << shift);
  });
}

}  // namespace systole
