#include <algorithm>

#include "sc_models/ptx/instruction_set.h"
#include "sc_models/ptx/lane_arithmetic.h"

namespace systole::ptx {
namespace {

uint64_t add(uint64_t a, uint64_t b) { return a + b; }
uint64_t subtract(uint64_t a, uint64_t b) { return a - b; }
uint64_t negate(uint64_t a) { return -a; }

int64_t s32(uint64_t bits) { return static_cast<int32_t>(bits); }
uint64_t saturated(int64_t value) { return std::clamp<int64_t>(value, INT32_MIN, INT32_MAX); }
uint64_t add_saturating(uint64_t a, uint64_t b) { return saturated(s32(a) + s32(b)); }
uint64_t subtract_saturating(uint64_t a, uint64_t b) { return saturated(s32(a) - s32(b)); }

/// A part of a product.
using Product = uint64_t (*)(Integer type, uint64_t a, uint64_t b);

uint64_t low(Integer /*type*/, uint64_t a, uint64_t b) { return a * b; }
uint64_t wide(Integer type, uint64_t a, uint64_t b) { return type.extend(a) * type.extend(b); }
uint64_t high(Integer type, uint64_t a, uint64_t b) {
  if (type.bits < 64) return wide(type, a, b) >> type.bits;
  const auto unsigned_high = static_cast<uint64_t>(__uint128_t{a} * b >> 64);
  return unsigned_high - (type.is_negative(a) ? b : 0) - (type.is_negative(b) ? a : 0);
}
uint64_t low24(Integer type, uint64_t a, uint64_t b) { return wide({24, type.sign != 0}, a, b); }
uint64_t high24(Integer type, uint64_t a, uint64_t b) { return low24(type, a, b) >> 16; }

template <Product Part>
uint64_t mad(Integer type, uint64_t a, uint64_t b, uint64_t c) {
  return Part(type, a, b) + c;
}

template <Product Part>
uint64_t mad_saturating(Integer type, uint64_t a, uint64_t b, uint64_t c) {
  return add_saturating(Part(type, a, b), c);
}

/// Which way the carry flag goes. A subtraction adds the complement and 1, so it sets the flag if
/// it does not borrow. The PTX manual calls it the borrow, but nvcc's 128-bit division relies on
/// this.
enum class Carry : uint8_t { out, in, both };

/// `a + b`, `a - b` if `subtracts`, or `part(a, b) + c` if there is a `part`.
void add_with_carry(const Lanes& lanes, Carry carry, bool subtracts, Product part) {
  const Integer type(lanes.how.type);
  const size_t addend = part != nullptr ? 2 : 1;
  for_each_lane(lanes.mask, [&](size_t lane) {
    const uint64_t a = lanes.sources[0][lane];
    const __uint128_t x = (part != nullptr ? part(type, a, lanes.sources[1][lane]) : a) & type.mask;
    const uint64_t y = lanes.sources[addend][lane];
    const bool carries =
        carry == Carry::out ? subtracts : (lanes.sources[addend + 1][lane] & 1) != 0;
    const __uint128_t total = x + ((subtracts ? ~y : y) & type.mask) + carries;
    lanes.results[0][lane] = static_cast<uint64_t>(total);
    if (carry != Carry::in) lanes.results[1][lane] = total > type.mask;
  });
}

template <Carry Way, Product Part = nullptr>
void carrying(const Lanes& lanes) {
  add_with_carry(lanes, Way, false, Part);
}

template <Carry Way>
void borrowing(const Lanes& lanes) {
  add_with_carry(lanes, Way, true, nullptr);
}

uint64_t magnitude(Integer type, uint64_t a) { return (type.is_negative(a) ? -a : a) & type.mask; }

// PTX leaves division by zero open; all ones is what hardware gives. Dividing magnitudes keeps the
// lowest number over -1 from trapping the host.
uint64_t quotient(Integer type, uint64_t a, uint64_t b) {
  const uint64_t divisor = magnitude(type, b);
  if (divisor == 0) return ~uint64_t{0};
  const uint64_t result = magnitude(type, a) / divisor;
  return type.is_negative(a ^ b) ? -result : result;
}
uint64_t remainder(Integer type, uint64_t a, uint64_t b) {
  return (b & type.mask) == 0 ? ~uint64_t{0} : a - quotient(type, a, b) * b;
}

uint64_t add_distance(Integer type, uint64_t a, uint64_t b, uint64_t c) {
  return most(type, a, b) - least(type, a, b) + c;
}

template <auto Apply>
uint64_t relu(Integer type, uint64_t a, uint64_t b) {
  return most(type, Apply(type, a, b), 0);
}

template <auto Apply, Type Half>
uint64_t paired(uint64_t a, uint64_t b) {
  const Integer type(Half);
  return (Apply(type, a, b) & 0xFFFF) | Apply(type, a >> 16, b >> 16) << 16;
}

/// `c` plus the products of the `Count` parts of `a` with bytes of `b`, from `FirstByte` on.
template <uint32_t Count, uint32_t FirstByte>
uint64_t dot(const Modifiers& how, uint64_t a, uint64_t b, uint64_t c) {
  const Integer part(32 / Count, is_signed(how.type));
  const Integer byte(8, is_signed(how.source));
  for (uint32_t i = 0; i < Count; ++i) {
    c += part.extend(a >> (i * part.bits)) * byte.extend(b >> (8 * (FirstByte + i)));
  }
  return c;
}

/// The distances between the parts of `a` and `b`: each in its place, or all added to `c`.
template <uint32_t Bits, bool Adds>
uint64_t distances(uint64_t a, uint64_t b, uint64_t c) {
  const Integer part(Bits, false);
  uint64_t result = Adds ? c : 0;
  for (uint32_t shift = 0; shift < 32; shift += Bits) {
    result += (add_distance(part, a >> shift, b >> shift, 0) & part.mask) << (Adds ? 0 : shift);
  }
  return result;
}

#define SYSTOLE_NARROW "u16|u32|s16|s32"
#define SYSTOLE_INTEGERS "u16|u32|u64|s16|s32|s64"
#define SYSTOLE_WORDS "u32|u64|s32|s64"

constexpr auto kRows = std::to_array<Row>({
    {"add " SYSTOLE_INTEGERS, "d = a, b", plain<add>},
    {"add sat s32", "d = a, b", plain<add_saturating>},
    {"add u16x2|s16x2", "d = a, b", plain<paired<sum, Type::u16>>},
    {"sub " SYSTOLE_INTEGERS, "d = a, b", plain<subtract>},
    {"sub sat s32", "d = a, b", plain<subtract_saturating>},

    {"mul lo " SYSTOLE_NARROW, "d = a, b", typed<low>},
    {"mul lo u64|s64", "d = a, b", typed<low>, Pipe::alu, 3},
    {"mul hi " SYSTOLE_NARROW, "d = a, b", typed<high>},
    {"mul hi u64|s64", "d = a, b", typed<high>, Pipe::alu, 6},
    {"mul wide " SYSTOLE_NARROW, "d = a, b", typed<wide>},
    {"mad lo " SYSTOLE_NARROW, "d = a, b, c", typed<mad<low>>},
    {"mad lo u64|s64", "d = a, b, c", typed<mad<low>>, Pipe::alu, 3},
    {"mad hi " SYSTOLE_NARROW, "d = a, b, c", typed<mad<high>>},
    {"mad hi u64|s64", "d = a, b, c", typed<mad<high>>, Pipe::alu, 6},
    {"mad hi sat s32", "d = a, b, c", typed<mad_saturating<high>>},
    {"mad wide " SYSTOLE_NARROW, "d = a, b, c", typed<mad<wide>>},
    {"mul24 lo u32|s32", "d = a, b", typed<low24>},
    {"mul24 hi u32|s32", "d = a, b", typed<high24>},
    {"mad24 lo u32|s32", "d = a, b, c", typed<mad<low24>>},
    {"mad24 hi u32|s32", "d = a, b, c", typed<mad<high24>>},
    {"mad24 hi sat s32", "d = a, b, c", typed<mad_saturating<high24>>},
    {"dp4a u32|s32 u32|s32", "d = a, b, c", modified<dot<4, 0>>},
    {"dp2a lo u32|s32 u32|s32", "d = a, b, c", modified<dot<2, 0>>},
    {"dp2a hi u32|s32 u32|s32", "d = a, b, c", modified<dot<2, 2>>},

    {"div " SYSTOLE_NARROW, "d = a, b", typed<quotient>, Pipe::alu, 20},
    {"div u64|s64", "d = a, b", typed<quotient>, Pipe::alu, 70},
    {"rem " SYSTOLE_NARROW, "d = a, b", typed<remainder>, Pipe::alu, 20},
    {"rem u64|s64", "d = a, b", typed<remainder>, Pipe::alu, 70},

    {"abs s16|s32|s64", "d = a", typed<magnitude>},
    {"neg s16|s32|s64", "d = a", plain<negate>},
    {"sad " SYSTOLE_INTEGERS, "d = a, b, c", typed<add_distance>},
    {"vabsdiff2 u32 u32 u32", "d = a, b, c", plain<distances<16, false>>},
    {"vabsdiff2 u32 u32 u32 add", "d = a, b, c", plain<distances<16, true>>},
    {"vabsdiff4 u32 u32 u32", "d = a, b, c", plain<distances<8, false>>},
    {"vabsdiff4 u32 u32 u32 add", "d = a, b, c", plain<distances<8, true>>},
    {"min " SYSTOLE_INTEGERS, "d = a, b", typed<least>},
    {"min relu s32", "d = a, b", typed<relu<least>>},
    {"min u16x2", "d = a, b", plain<paired<least, Type::u16>>},
    {"min s16x2", "d = a, b", plain<paired<least, Type::s16>>},
    {"min relu s16x2", "d = a, b", plain<paired<relu<least>, Type::s16>>},
    {"max " SYSTOLE_INTEGERS, "d = a, b", typed<most>},
    {"max relu s32", "d = a, b", typed<relu<most>>},
    {"max u16x2", "d = a, b", plain<paired<most, Type::u16>>},
    {"max s16x2", "d = a, b", plain<paired<most, Type::s16>>},
    {"max relu s16x2", "d = a, b", plain<paired<relu<most>, Type::s16>>},

    {"add cc " SYSTOLE_WORDS, "d, CC = a, b", carrying<Carry::out>},
    {"addc " SYSTOLE_WORDS, "d = a, b, CC", carrying<Carry::in>},
    {"addc cc " SYSTOLE_WORDS, "d, CC = a, b, CC", carrying<Carry::both>},
    {"sub cc " SYSTOLE_WORDS, "d, CC = a, b", borrowing<Carry::out>},
    {"subc " SYSTOLE_WORDS, "d = a, b, CC", borrowing<Carry::in>},
    {"subc cc " SYSTOLE_WORDS, "d, CC = a, b, CC", borrowing<Carry::both>},
    {"mad lo cc " SYSTOLE_WORDS, "d, CC = a, b, c", carrying<Carry::out, low>},
    {"mad hi cc " SYSTOLE_WORDS, "d, CC = a, b, c", carrying<Carry::out, high>},
    {"madc lo " SYSTOLE_WORDS, "d = a, b, c, CC", carrying<Carry::in, low>},
    {"madc hi " SYSTOLE_WORDS, "d = a, b, c, CC", carrying<Carry::in, high>},
    {"madc lo cc " SYSTOLE_WORDS, "d, CC = a, b, c, CC", carrying<Carry::both, low>},
    {"madc hi cc " SYSTOLE_WORDS, "d, CC = a, b, c, CC", carrying<Carry::both, high>},
});

}  // namespace

std::span<const Row> integer_rows() { return kRows; }

}  // namespace systole::ptx
