#include "sc_models/numerics/matmul.h"

#include <algorithm>
#include <array>
#include <type_traits>

#include "sc_models/numerics/formats.h"
#include "sc_models/numerics/mac.h"
#include "sc_models/numerics/matmul_buffers.h"

// Highway compiles this file once for each SIMD target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sc_models/numerics/matmul.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace systole::HWY_NAMESPACE {
namespace {

template <DType Operand>
using Element = std::conditional_t<info(Operand).is_float, hwy::UnsignedFromSize<bytes_of(Operand)>,
                                   hwy::SignedFromSize<bytes_of(Operand)>>;

#if HWY_NATIVE_FMA

// Each lane owns one sum and takes k in order, so the bits are those of mac().

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<uint32_t> kU32;
constexpr hn::ScalableTag<int32_t> kI32;
constexpr hn::ScalableTag<int16_t> kI16;
constexpr hn::ScalableTag<float> kF32;
using Words = hn::Vec<decltype(kU32)>;
using Ints = hn::Vec<decltype(kI32)>;
using Floats = hn::Vec<decltype(kF32)>;

// A tile of sums is two vectors wide and fills three quarters of the vector registers.
constexpr size_t kLanes = hn::MaxLanes(kU32);
constexpr size_t kStripCols = 2 * kLanes;
constexpr size_t kTileRows = HWY_TARGET == HWY_AVX2 ? 6 : 12;
static_assert(kStripCols <= MatmulBuffers::kMaxStripCols);

/// How operands are packed: what one lane multiplies in one step.
template <DType Operand, size_t PerWord>
struct Packing {
  using Narrow = Element<Operand>;
  using Sum = std::conditional_t<info(Operand).is_float, float, int32_t>;
  static constexpr DType kOperand = Operand;
  static constexpr size_t kPerWord = PerWord;
  /// Four bytes are multiplied as unsigned by signed. A is packed 128 too high, and
  /// MatmulBuffers::excess has what that adds to the sums.
  static constexpr bool kOffsetsA = PerWord == 4;
};

/// Loads a vector without reading beyond `available` elements. The other lanes are zero.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_at_most(Tag tag, const hn::TFromD<Tag>* from, size_t available) {
  if (HWY_LIKELY(available >= hn::Lanes(tag))) return hn::LoadU(tag, from);
#if HWY_MEM_OPS_MIGHT_FAULT
  std::array<hn::TFromD<Tag>, hn::MaxLanes(Tag{})> padded{};
  std::copy_n(from, available, padded.data());
  return hn::LoadU(tag, padded.data());
#else
  return hn::MaskedLoad(hn::FirstN(tag, available), tag, from);
#endif
}

template <class P>
HWY_INLINE Ints multiply_add(Words a, Words b, Ints sums) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (P::kPerWord == 4) {  // Highway 1.0 has neither this operation nor a target for it.
    asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
    return sums;
  }
#endif
  Ints rest = hn::Zero(kI32);
  const Ints part = hn::ReorderWidenMulAccumulate(kI32, hn::BitCast(kI16, a), hn::BitCast(kI16, b),
                                                  hn::Zero(kI32), rest);
  return hn::Add(sums, hn::RearrangeToOddPlusEven(part, rest));
}

template <class P>
HWY_INLINE Floats multiply_add(Words a, Words b, Floats sums) {
  return hn::MulAdd(hn::BitCast(kF32, a), hn::BitCast(kF32, b), sums);
}

/// A vector of words from consecutive elements.
template <class P>
HWY_INLINE Words words_along(const typename P::Narrow* from, size_t available) {
  const auto narrow =
      load_at_most(hn::FixedTag<typename P::Narrow, kLanes * P::kPerWord>(), from, available);
  if constexpr (P::kOffsetsA) {
    return hn::BitCast(kU32, hn::Xor(narrow, hn::SignBit(hn::ScalableTag<int8_t>())));
  } else if constexpr (P::kOperand == DType::int8) {
    return hn::BitCast(kU32, hn::PromoteTo(kI16, narrow));
  } else if constexpr (P::kOperand == DType::int16 || P::kOperand == DType::fp32) {
    return hn::BitCast(kU32, narrow);
  } else if constexpr (P::kOperand == DType::fp16) {
    const auto halves = hn::BitCast(hn::FixedTag<hwy::float16_t, kLanes>(), narrow);
    return hn::BitCast(kU32, hn::PromoteTo(kF32, halves));
  } else {
    return hn::ShiftLeft<16>(hn::PromoteTo(kU32, narrow));
  }
}

/// A vector of words, each from one column of the next rows. Zeros stand for rows beyond `rows`.
template <class P>
HWY_INLINE Words words_down(const typename P::Narrow* from, size_t pitch, size_t rows,
                            size_t cols) {
  if constexpr (P::kPerWord == 1) {
    return words_along<P>(from, cols);
  } else {
    constexpr int kBits = 32 / P::kPerWord;
    const Words field = hn::Set(kU32, (1U << kBits) - 1);
    Words words = hn::Zero(kU32);
    for (size_t row = std::min(rows, P::kPerWord); row-- > 0;) {
      const auto narrow =
          load_at_most(hn::FixedTag<typename P::Narrow, kLanes>(), from + row * pitch, cols);
      words = hn::OrAnd(hn::ShiftLeft<kBits>(words), hn::BitCast(kU32, hn::PromoteTo(kI32, narrow)),
                        field);
    }
    return words;
  }
}

template <class P>
void pack_a(const typename P::Narrow* a, size_t pitch, size_t rows, size_t depth,
            MatmulBuffers& packed) {
  uint32_t* to = packed.a.data();
  for (size_t row = 0; row < rows; ++row, a += pitch, to += MatmulBuffers::kAPitchWords) {
    for (size_t k = 0; k < depth; k += kLanes * P::kPerWord) {
      hn::Store(words_along<P>(a + k, depth - k), kU32, to + k / P::kPerWord);
    }
  }
}

template <class P>
void pack_b(const typename P::Narrow* b, size_t pitch, size_t depth, size_t cols,
            MatmulBuffers& packed) {
  for (size_t col = 0; col < kStripCols; col += kLanes) {
    uint32_t* to = &packed.b[col];
    Ints excess = hn::Zero(kI32);
    for (size_t k = 0; k < depth; k += P::kPerWord, to += kStripCols) {
      const Words words = col < cols
                              ? words_down<P>(b + k * pitch + col, pitch, depth - k, cols - col)
                              : hn::Zero(kU32);
      hn::Store(words, kU32, to);
      if constexpr (P::kOffsetsA)
        excess = multiply_add<P>(hn::Set(kU32, 0x80808080), words, excess);
    }
    hn::Store(excess, kI32, &packed.excess[col]);
  }
}

HWY_INLINE Words to_words(Ints sums) { return hn::BitCast(kU32, sums); }

/// A sum that is NaN stays NaN, so it is enough to give it the one pattern when it is stored.
HWY_INLINE Words to_words(Floats sums) {
  const Floats nan = hn::Set(kF32, bits_to_float(kFp32Nan));
  return hn::BitCast(kU32, hn::IfThenElse(hn::IsNaN(sums), nan, sums));
}

/// The sums that the packed block of A and the packed strip of B contribute to.
struct Strip {
  uint32_t* sums;
  size_t pitch;
  size_t rows;
  size_t depth_words;
  bool accumulate;
};

/// The inner loop. Its loops over rows must unroll for the sums to stay in registers.
template <class P, size_t Rows>
HWY_NOINLINE void multiply_tile(Strip strip, size_t first_row, const MatmulBuffers& packed) {
  uint32_t* sums = strip.sums + first_row * strip.pitch;
  const uint32_t* a = &packed.a[first_row * MatmulBuffers::kAPitchWords];
  const hn::ScalableTag<typename P::Sum> tag;
  std::array<hn::Vec<decltype(tag)>, Rows> left;
  std::array<hn::Vec<decltype(tag)>, Rows> right;
  HWY_UNROLL(12)
  for (size_t row = 0; row < Rows; ++row) {
    const uint32_t* from = sums + row * strip.pitch;
    left[row] = strip.accumulate ? hn::BitCast(tag, hn::LoadU(kU32, from)) : hn::Zero(tag);
    right[row] =
        strip.accumulate ? hn::BitCast(tag, hn::LoadU(kU32, from + kLanes)) : hn::Zero(tag);
    if constexpr (P::kOffsetsA) {
      left[row] = hn::Sub(left[row], hn::Load(tag, packed.excess.data()));
      right[row] = hn::Sub(right[row], hn::Load(tag, &packed.excess[kLanes]));
    }
    if (first_row + Rows + row < strip.rows) {  // The next tile's sums.
      hwy::Prefetch(from + Rows * strip.pitch);
      hwy::Prefetch(from + Rows * strip.pitch + kLanes);
    }
  }
  for (size_t k = 0; k < strip.depth_words; ++k) {
    const Words b_left = hn::Load(kU32, &packed.b[k * kStripCols]);
    const Words b_right = hn::Load(kU32, &packed.b[k * kStripCols + kLanes]);
    HWY_UNROLL(12)
    for (size_t row = 0; row < Rows; ++row) {
      const Words a_word = hn::Set(kU32, a[row * MatmulBuffers::kAPitchWords + k]);
      left[row] = multiply_add<P>(a_word, b_left, left[row]);
      right[row] = multiply_add<P>(a_word, b_right, right[row]);
    }
  }
  HWY_UNROLL(12)
  for (size_t row = 0; row < Rows; ++row) {
    hn::StoreU(to_words(left[row]), kU32, sums + row * strip.pitch);
    hn::StoreU(to_words(right[row]), kU32, sums + row * strip.pitch + kLanes);
  }
}

/// Covers the strip from `row` down with tiles, halving their height for the rows left over.
template <class P, size_t Rows = kTileRows>
void multiply_strip(const Strip& strip, const MatmulBuffers& packed, size_t row = 0) {
  for (; row + Rows <= strip.rows; row += Rows) multiply_tile<P, Rows>(strip, row, packed);
  if constexpr (Rows > 1) multiply_strip<P, Rows / 2>(strip, packed, row);
}

/// As multiply_strip, where only the first `cols` columns exist.
template <class P>
void multiply_edge(const Strip& strip, size_t cols, MatmulBuffers& packed) {
  Strip edge = strip;
  edge.sums = packed.edge.data();
  edge.pitch = kStripCols;
  for (size_t row = 0; strip.accumulate && row < strip.rows; ++row) {
    std::copy_n(strip.sums + row * strip.pitch, cols, edge.sums + row * edge.pitch);
  }
  multiply_strip<P>(edge, packed);
  for (size_t row = 0; row < strip.rows; ++row) {
    std::copy_n(edge.sums + row * edge.pitch, cols, strip.sums + row * strip.pitch);
  }
}

template <class P>
void multiply_packed(const MatmulArgs& args, MatmulBuffers& packed) {
  constexpr size_t kPerWord = P::kPerWord;
  constexpr size_t kDepth = MatmulBuffers::kDepthWords * kPerWord;
  const auto* a = static_cast<const typename P::Narrow*>(args.a);
  const auto* b = static_cast<const typename P::Narrow*>(args.b);
  for (size_t row = 0; row < args.m; row += MatmulBuffers::kRows) {
    const size_t rows = std::min(args.m - row, MatmulBuffers::kRows);
    for (size_t k = 0; k < args.k; k += kDepth) {
      const size_t depth = std::min(args.k - k, kDepth);
      pack_a<P>(a + row * args.a_pitch + k, args.a_pitch, rows, depth, packed);
      for (size_t col = 0; col < args.n; col += kStripCols) {
        const size_t cols = std::min(args.n - col, kStripCols);
        pack_b<P>(b + k * args.b_pitch + col, args.b_pitch, depth, cols, packed);
        const Strip strip{.sums = args.sums + row * args.sums_pitch + col,
                          .pitch = args.sums_pitch,
                          .rows = rows,
                          .depth_words = (depth + kPerWord - 1) / kPerWord,
                          .accumulate = args.accumulate || k > 0};
        if (cols == kStripCols) {
          multiply_strip<P>(strip, packed);
        } else {
          multiply_edge<P>(strip, cols, packed);
        }
      }
    }
  }
}

template <DType Operand>
void multiply(const MatmulArgs& args, MatmulBuffers& packed) {
#if HWY_TARGET == HWY_AVX3
  if (Operand == DType::int8 && __builtin_cpu_supports("avx512vnni")) {
    return multiply_packed<Packing<DType::int8, 4>>(args, packed);
  }
#endif
  multiply_packed<Packing<Operand, info(Operand).is_float ? 1 : 2>>(args, packed);
}

#else

template <DType Operand>
void multiply(const MatmulArgs& args, MatmulBuffers& /*packed*/) {
  for (size_t row = 0; row < args.m; ++row) {
    const auto* a = static_cast<const Element<Operand>*>(args.a) + row * args.a_pitch;
    uint32_t* sums = args.sums + row * args.sums_pitch;
    if (!args.accumulate) std::fill_n(sums, args.n, 0);
    for (size_t k = 0; k < args.k; ++k) {
      const auto* b = static_cast<const Element<Operand>*>(args.b) + k * args.b_pitch;
      for (size_t col = 0; col < args.n; ++col) sums[col] = mac<Operand>(a[k], b[col], sums[col]);
    }
  }
}

#endif  // HWY_NATIVE_FMA

void matmul(const MatmulArgs& args, MatmulBuffers& packed) {
  switch (args.dtype) {
    // clang-format off
    case DType::int8:  return multiply<DType::int8>(args, packed);
    case DType::int16: return multiply<DType::int16>(args, packed);
    case DType::fp16:  return multiply<DType::fp16>(args, packed);
    case DType::fp32:  return multiply<DType::fp32>(args, packed);
    default:           return multiply<DType::bf16>(args, packed);
      // clang-format on
  }
}

}  // namespace
}  // namespace systole::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole {

HWY_EXPORT(matmul);

MatmulKernel::MatmulKernel() = default;
MatmulKernel::~MatmulKernel() = default;

void MatmulKernel::run(const MatmulArgs& args) {
  if (!packed_) packed_ = std::make_unique<MatmulBuffers>();
  HWY_DYNAMIC_DISPATCH(matmul)(args, *packed_);
}

}  // namespace systole
#endif  // HWY_ONCE
