#include "sc_models/numerics/mma.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "sc_models/numerics/mma_buffers.h"
#include "sc_models/numerics/mma_operand.h"

// Highway compiles this file once for each SIMD target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sc_models/numerics/mma.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace systole::HWY_NAMESPACE {
namespace {

#if HWY_NATIVE_FMA

// Each lane owns one sum and follows mma_scalar() in FP64. That holds every product and every
// aligned sum exactly, and carries infinities and NaN by itself, so no input needs a path of its
// own. Exponents are held as powers of two: to add them is to multiply, and so is to shift.

namespace hn = hwy::HWY_NAMESPACE;
using Method = MmaDatapath::Method;

constexpr hn::ScalableTag<double> kF64;
constexpr hn::ScalableTag<uint64_t> kU64;
constexpr size_t kLanes = hn::MaxLanes(kF64);
constexpr hn::FixedTag<float, kLanes> kF32;
constexpr hn::FixedTag<uint32_t, kLanes> kU32;
using Doubles = hn::Vec<decltype(kF64)>;

// A tile of sums is one vector wide. With their scales they fill half of the vector registers.
constexpr size_t kTileRows = HWY_TARGET == HWY_AVX2 ? 4 : 8;
constexpr size_t kStripPitch = (MmaBuffers::kDepth + 1) * kLanes;
static_assert(kTileRows <= MmaBuffers::kMaxRows);

template <size_t Rows>
using Tile = std::array<Doubles, Rows>;

/// A datapath's exponents and bit counts, each as 2 to that power.
struct Rules {
  explicit Rules(const MmaDatapath& datapath)
      : block_length(datapath.block_length),
        subnormal(std::ldexp(1, subnormal_exponent(datapath))),
        least(std::ldexp(1, datapath.least_exponent)),
        kept(std::ldexp(1, static_cast<int>(datapath.kept_bits))),
        result(std::ldexp(1, static_cast<int>(datapath.result_bits))),
        truncate(datapath.rounding == MmaRounding::truncate),
        nan(nan_of(datapath)) {}

  size_t block_length;
  double subnormal, least, kept, result;
  bool truncate;
  uint32_t nan;
};

/// The leading one of each value, held between `least` and FP32's greatest. Being finite, it scales
/// an infinity to an infinity.
HWY_INLINE Doubles leading_one(Doubles values, double least) {
  const Doubles power = hn::And(values, hn::Set(kF64, HUGE_VAL));
  return hn::Min(hn::Max(power, hn::Set(kF64, least)), hn::Set(kF64, 0x1p127));
}

/// As leading_one, but zeros take no part in alignment.
HWY_INLINE Doubles power_of(Doubles values, double subnormal) {
  return hn::IfThenZeroElse(hn::Eq(values, hn::Zero(kF64)), leading_one(values, subnormal));
}

/// The quotient of two powers of two, by subtracting their exponent fields.
HWY_INLINE Doubles divide_powers(Doubles above, Doubles below) {
  const auto bias = hn::BitCast(kU64, hn::Set(kF64, 1));
  return hn::BitCast(kF64,
                     hn::Sub(hn::Add(hn::BitCast(kU64, above), bias), hn::BitCast(kU64, below)));
}

/// Rounds as IEEE arithmetic does. FP64 has more than twice the precision of any term here, so
/// rounding a sum of two to it first never changes the result.
HWY_INLINE Doubles nearest_fp32(Doubles sums) {
  return hn::PromoteTo(kF64, hn::DemoteTo(kF32, sums));
}

HWY_INLINE Doubles round_sums(const Rules& rules, Doubles sums) {
  const Doubles scale = divide_powers(hn::Set(kF64, rules.result), leading_one(sums, 0x1p-126));
  const Doubles exact = hn::Mul(sums, scale);
  const Doubles units = rules.truncate ? hn::Trunc(exact) : hn::Round(exact);
  // 2^896 times greater, FP64 overflows just where FP32 would. Adding +0 turns -0 into +0.
  const Doubles raised = hn::Mul(units, divide_powers(hn::Set(kF64, 0x1p896), scale));
  return hn::MulAdd(raised, hn::Set(kF64, 0x1p-896), hn::Zero(kF64));
}

/// The packed rows of A and one packed strip of B, from some k on.
struct Factors {
  const MmaBuffers& packed;
  size_t a_start, b_start;

  Factors from(size_t k) const { return {packed, a_start + k, b_start + k * kLanes}; }

  HWY_INLINE Doubles product(size_t row, size_t k) const {
    return multiply(packed.a.values.data(), packed.b.values.data(), row, k);
  }
  HWY_INLINE Doubles power(size_t row, size_t k) const {
    return multiply(packed.a.powers.data(), packed.b.powers.data(), row, k);
  }
  HWY_INLINE Doubles multiply(const double* a, const double* b, size_t row, size_t k) const {
    return hn::Mul(hn::Set(kF64, a[a_start + row * MmaBuffers::kDepth + k]),
                   hn::Load(kF64, b + b_start + k * kLanes));
  }
};

// The inner loops. Those over rows must unroll for a tile to stay in registers.

/// Adds `count` products to `sums`: consecutive ones, or with `Paired` those at 0, 1, 4, 5 ...
template <bool Paired, size_t Rows>
HWY_INLINE void add_aligned(const Rules& rules, Factors factors, size_t count, Tile<Rows>& sums) {
  const auto k_of = [](size_t i) { return Paired ? i / 2 * 4 + i % 2 : i; };
  Tile<Rows> scales;
  scales.fill(hn::Set(kF64, rules.least));
  for (size_t i = 0; i < count; ++i) {
    HWY_UNROLL(8)
    for (size_t row = 0; row < Rows; ++row) {
      scales[row] = hn::Max(scales[row], factors.power(row, k_of(i)));
    }
  }
  HWY_UNROLL(8)
  for (size_t row = 0; row < Rows; ++row) {
    const Doubles alignment = hn::Max(scales[row], power_of(sums[row], 0x1p-126));
    scales[row] = divide_powers(hn::Set(kF64, rules.kept), alignment);
    sums[row] = hn::Trunc(hn::Mul(sums[row], scales[row]));
  }
  for (size_t i = 0; i < count; ++i) {
    HWY_UNROLL(8)
    for (size_t row = 0; row < Rows; ++row) {
      const Doubles units = hn::Trunc(hn::Mul(factors.product(row, k_of(i)), scales[row]));
      sums[row] = hn::Add(sums[row], units);
    }
  }
  HWY_UNROLL(8)
  for (size_t row = 0; row < Rows; ++row) {
    const Doubles unit = divide_powers(hn::Set(kF64, 1), scales[row]);
    sums[row] = round_sums(rules, hn::Mul(sums[row], unit));
  }
}

/// The other methods each make one number of a block, and give it to an IEEE addition.
template <Method How, size_t Rows>
HWY_INLINE void add_to_nearest(const Rules& rules, Factors factors, Tile<Rows>& sums) {
  Tile<Rows> terms;
  terms.fill(hn::Zero(kF64));
  if constexpr (How == Method::two_fp16_blocks) {
    add_aligned<true>(rules, factors, rules.block_length / 2, terms);
    add_aligned<true>(rules, factors.from(2), rules.block_length / 2, terms);
  } else if constexpr (How == Method::integer_blocks) {
    for (size_t k = 0; k < rules.block_length; ++k) {
      HWY_UNROLL(8)
      for (size_t row = 0; row < Rows; ++row) {
        terms[row] = hn::Add(terms[row], factors.product(row, k));
      }
    }
  }
  HWY_UNROLL(8)
  for (size_t row = 0; row < Rows; ++row) {
    const Doubles term = How == Method::chain ? factors.product(row, 0) : terms[row];
    sums[row] = nearest_fp32(hn::Add(sums[row], term));
  }
}

HWY_INLINE Doubles load_sums(const uint32_t* from, size_t cols) {
  std::array<uint32_t, kLanes> edge{};
  if (cols < kLanes) std::copy_n(from, cols, edge.data());
  return hn::PromoteTo(kF64,
                       hn::BitCast(kF32, hn::LoadU(kU32, cols < kLanes ? edge.data() : from)));
}

/// A sum that is NaN stays NaN, so it is enough to give it the one pattern when it is stored.
HWY_INLINE void store_sums(Doubles sums, uint32_t nan, uint32_t* to, size_t cols) {
  const auto floats = hn::DemoteTo(kF32, sums);
  const auto bits = hn::IfThenElse(hn::RebindMask(kU32, hn::IsNaN(floats)), hn::Set(kU32, nan),
                                   hn::BitCast(kU32, floats));
  std::array<uint32_t, kLanes> edge;
  hn::StoreU(bits, kU32, cols < kLanes ? edge.data() : to);
  if (cols < kLanes) std::copy_n(edge.data(), cols, to);
}

/// The sums that the packed rows of A and the packed panel of B contribute to.
struct Band {
  uint32_t* sums;
  size_t pitch;
  size_t rows, cols, depth;
  bool accumulate;
};

/// Covers the band from `top` down with tiles, halving their height for the rows left over.
template <Method How, size_t Rows = kTileRows>
HWY_NOINLINE void multiply_band(Rules rules, Band band, const MmaBuffers& packed, size_t top = 0) {
  const bool fits = top + Rows <= band.rows;
  for (size_t col = 0; fits && col < band.cols; col += kLanes) {
    const Factors factors{packed, top * MmaBuffers::kDepth, col / kLanes * kStripPitch};
    uint32_t* corner = band.sums + top * band.pitch + col;
    Tile<Rows> sums;
    for (size_t row = 0; row < Rows; ++row) {
      sums[row] =
          band.accumulate ? load_sums(corner + row * band.pitch, band.cols - col) : hn::Zero(kF64);
    }
    for (size_t k = 0; k < band.depth; k += rules.block_length) {
      if constexpr (How == Method::aligned_blocks) {
        add_aligned<false>(rules, factors.from(k), rules.block_length, sums);
      } else {
        add_to_nearest<How>(rules, factors.from(k), sums);
      }
    }
    for (size_t row = 0; row < Rows; ++row) {
      store_sums(sums[row], rules.nan, corner + row * band.pitch, band.cols - col);
    }
  }
  if constexpr (Rows > 1)
    multiply_band<How, Rows / 2>(rules, band, packed, fits ? top + Rows : top);
}

/// Part of a row of operands, then zeros.
using Line = std::array<float, std::max(MmaBuffers::kDepth, MmaBuffers::kCols)>;

template <DType Operand>
Line widen_as(const void* matrix, size_t first, size_t count) {
  Line line{};
  for (size_t i = 0; i < count; ++i) line[i] = operand_value(Operand, matrix, first + i);
  return line;
}

/// With the type a constant, the compiler vectorises the conversion.
Line widen(DType operand, const void* matrix, size_t first, size_t count) {
  switch (operand) {
    case DType::fp16:
      return widen_as<DType::fp16>(matrix, first, count);
    case DType::bf16:
      return widen_as<DType::bf16>(matrix, first, count);
    case DType::tf32:
      return widen_as<DType::tf32>(matrix, first, count);
    case DType::e4m3:
      return widen_as<DType::e4m3>(matrix, first, count);
    case DType::e5m2:
      return widen_as<DType::e5m2>(matrix, first, count);
    default:
      return widen_as<DType::int8>(matrix, first, count);
  }
}

/// Stores the vectors of a line that hold its first `count` numbers, `pitch` apart from `at` on.
template <class Numbers>
void pack(const Line& line, size_t count, double subnormal, Numbers& to, size_t at, size_t pitch) {
  for (size_t i = 0; i < count; i += kLanes, at += pitch) {
    const Doubles values = hn::PromoteTo(kF64, hn::LoadU(kF32, &line[i]));
    hn::Store(values, kF64, &to.values[at]);
    hn::Store(power_of(values, subnormal), kF64, &to.powers[at]);
  }
}

/// All rows of A times the panel of B whose corner is at `k` and `col`.
template <Method How>
void multiply_panel(const Rules& rules, const MatmulArgs& args, size_t k, size_t depth, size_t col,
                    MmaBuffers& packed) {
  const size_t cols = std::min(args.n - col, MmaBuffers::kCols);
  const size_t padded_depth = hwy::RoundUpTo(depth, rules.block_length);
  for (size_t i = 0; i < padded_depth; ++i) {
    const Line line = widen(args.dtype, args.b, (k + i) * args.b_pitch + col, i < depth ? cols : 0);
    pack(line, cols, rules.subnormal, packed.b, i * kLanes, kStripPitch);
  }
  for (size_t row = 0; row < args.m; row += kTileRows) {
    const Band band{.sums = args.sums + row * args.sums_pitch + col,
                    .pitch = args.sums_pitch,
                    .rows = std::min(args.m - row, kTileRows),
                    .cols = cols,
                    .depth = padded_depth,
                    .accumulate = args.accumulate || k > 0};
    for (size_t i = 0; i < band.rows; ++i) {
      const Line line = widen(args.dtype, args.a, (row + i) * args.a_pitch + k, depth);
      pack(line, padded_depth, rules.subnormal, packed.a, i * MmaBuffers::kDepth, kLanes);
    }
    multiply_band<How>(rules, band, packed);
  }
}

template <Method How>
void multiply(const Rules& rules, const MatmulArgs& args, MmaBuffers& packed) {
  const size_t whole_blocks = MmaBuffers::kDepth / rules.block_length * rules.block_length;
  for (size_t col = 0; col < args.n; col += MmaBuffers::kCols) {
    for (size_t k = 0; k < args.k; k += whole_blocks) {
      multiply_panel<How>(rules, args, k, std::min(args.k - k, whole_blocks), col, packed);
    }
  }
}

void mma(const MmaDatapath& datapath, const MatmulArgs& args, MmaBuffers& packed) {
  const Rules rules(datapath);
  switch (datapath.method) {
    case Method::chain:
      return multiply<Method::chain>(rules, args, packed);
    case Method::aligned_blocks:
      return multiply<Method::aligned_blocks>(rules, args, packed);
    case Method::two_fp16_blocks:
      return multiply<Method::two_fp16_blocks>(rules, args, packed);
    case Method::integer_blocks:
      return multiply<Method::integer_blocks>(rules, args, packed);
  }
}

#else

void mma(const MmaDatapath& datapath, const MatmulArgs& args, MmaBuffers& /*packed*/) {
  mma_scalar(datapath, args);
}

#endif  // HWY_NATIVE_FMA

}  // namespace
}  // namespace systole::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole {

HWY_EXPORT(mma);

MmaKernel::MmaKernel() = default;
MmaKernel::~MmaKernel() = default;

void MmaKernel::run(const MmaDatapath& datapath, const MatmulArgs& args) {
  if (args.k == 0) return mma_scalar(datapath, args);  // Which at most clears the sums.
  MatmulArgs on_array = args;
  if (args.dtype == DType::int4) on_array.dtype = DType::int8;
  if (datapath.method == MmaDatapath::Method::chain && info(on_array.dtype).on_array)
    return array_.run(on_array);
  if (!packed_) packed_ = std::make_unique<MmaBuffers>();
  HWY_DYNAMIC_DISPATCH(mma)(datapath, args, *packed_);
}

}  // namespace systole
#endif  // HWY_ONCE
