// Arithmetic rows over their whole range, against references that share no code with them.
#include <gtest/gtest.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <functional>
#include <random>

#include "sc_models/ptx/instruction_set.h"

namespace systole::ptx {
namespace {

using Wide = __int128_t;
using Sources = std::array<uint64_t, 4>;
using Reference = std::function<uint64_t(const Sources&)>;

/// Any bits, often near a power of two or its negative, and with anything above a narrow type.
uint64_t draw(std::mt19937_64& random) {
  const uint64_t near_power = (uint64_t{1} << random() % 64) + random() % 5 - 2;
  const std::array<uint64_t, 4> shapes{random(), random() >> random() % 64, near_power,
                                       random() % 70};
  const uint64_t value = shapes[random() % shapes.size()];
  const std::array<uint64_t, 4> above{0, 0, random() << 16, random() << 32};
  return (random() % 3 == 0 ? -value : value) ^ above[random() % above.size()];
}

/// Compares the low `bits` of results. With `every_half`, the first source has every 16-bit value.
void sweep(const std::string& opcode, uint32_t bits, const Reference& reference,
           bool every_half = false) {
  const std::vector<const Row*> rows = rows_for(words_of(opcode));
  ASSERT_EQ(rows.size(), 1) << opcode;
  const Modifiers how = modifiers_of(words_of(opcode));
  std::mt19937_64 random(1);
  std::array<std::array<uint64_t, 64>, 6> values{};
  auto& [a, b, c, e, result, spare] = values;
  for (uint64_t first = 0; first < (every_half ? 0x10000 : 0x1000); first += 64) {
    for (auto& row : values) std::ranges::generate(row, [&] { return draw(random); });
    for (size_t lane = 0; every_half && lane < 64; ++lane) a[lane] = a[lane] << 16 | (first + lane);
    rows[0]->compute(
        {how, ~0ULL, {result.data(), spare.data()}, {a.data(), b.data(), c.data(), e.data()}});
    ASSERT_EQ(std::fegetround(), FE_TONEAREST) << opcode;
    for (size_t lane = 0; lane < 64; ++lane) {
      const uint64_t expected = reference({a[lane], b[lane], c[lane], e[lane]});
      ASSERT_EQ((result[lane] ^ expected) << (64 - bits), 0)
          << opcode << std::hex << " of " << a[lane] << " " << b[lane] << " " << c[lane] << " is "
          << result[lane] << ", not " << expected;
    }
  }
}

struct IntegerType {
  std::string name;
  int bits;
  bool is_signed;

  Wide lowest() const { return is_signed ? -(Wide{1} << (bits - 1)) : 0; }
  Wide highest() const { return lowest() + (Wide{1} << bits) - 1; }
  Wide operator()(uint64_t held) const {
    const Wide value = held % (Wide{1} << bits);
    return value > highest() ? value - (Wide{1} << bits) : value;
  }
};

std::vector<IntegerType> integer_types(int narrowest) {
  std::vector<IntegerType> types;
  for (int bits = narrowest; bits <= 64; bits *= 2) {
    types.push_back({".u" + std::to_string(bits), bits, false});
    types.push_back({".s" + std::to_string(bits), bits, true});
  }
  return types;
}

TEST(SweptRows, IntegerArithmetic) {
  for (const IntegerType& type : integer_types(16)) {
    const auto binary = [&](const std::string& opcode, int bits, const auto& apply) {
      sweep(opcode + type.name, bits,
            [&](const Sources& s) { return static_cast<uint64_t>(apply(type(s[0]), type(s[1]))); });
    };
    const auto product = [](Wide a, Wide b) { return static_cast<__uint128_t>(a) * b; };
    binary("add", type.bits, std::plus());
    binary("sub", type.bits, std::minus());
    binary("mul.lo", type.bits, product);
    binary("mul.hi", type.bits, [&](Wide a, Wide b) { return product(a, b) >> type.bits; });
    if (type.bits < 64) binary("mul.wide", 2 * type.bits, product);
    binary("div", type.bits, [](Wide a, Wide b) { return b == 0 ? -1 : a / b; });
    binary("rem", type.bits, [](Wide a, Wide b) { return b == 0 ? -1 : a % b; });
    binary("min", type.bits, std::ranges::min);
    binary("max", type.bits, std::ranges::max);
    binary("setp.lt", 64, std::less());
    binary("setp.le", 64, std::less_equal());
    binary("setp.eq", 64, std::equal_to());
    binary("setp.ne", 64, std::not_equal_to());
    binary("setp.ge", 64, std::greater_equal());
    binary("setp.gt", 64, std::greater());
  }
}

/// The number whose bit `i` is `bit(i)`.
uint64_t bit_by_bit(const std::function<bool(int64_t)>& bit) {
  uint64_t result = 0;
  for (int i = 0; i < 64; ++i) result |= uint64_t{bit(i)} << i;
  return result;
}

TEST(SweptRows, Shifts) {
  for (const IntegerType& type : integer_types(16)) {
    sweep("shr" + type.name, type.bits, [&](const Sources& s) {
      return static_cast<uint64_t>(type(s[0]) >> std::min<uint64_t>(s[1] & 0xFFFFFFFF, 100));
    });
    sweep("shl.b" + std::to_string(type.bits), type.bits, [](const Sources& s) {
      const int64_t count = static_cast<uint32_t>(s[1]);
      return bit_by_bit([&](int64_t i) { return i >= count && (s[0] >> (i - count) & 1); });
    });
  }
}

TEST(SweptRows, Fields) {
  for (const IntegerType& type : integer_types(32)) {
    sweep("bfe" + type.name, type.bits, [&](const Sources& s) {
      const int64_t start = s[1] % 256;
      const int64_t length = s[2] % 256;
      const int64_t last = std::min<int64_t>(start + length, type.bits) - 1;
      const bool sign = type.is_signed && length != 0 && (s[0] >> last & 1);
      return bit_by_bit(
          [&](int64_t i) { return start + i <= last ? s[0] >> (start + i) & 1 : sign; });
    });
    sweep("bfi.b" + std::to_string(type.bits), type.bits, [](const Sources& s) {
      return bit_by_bit([&](int64_t i) {
        const uint64_t inside = i - s[2] % 256;
        return (inside < s[3] % 256 ? s[0] >> inside : s[1] >> i) & 1;
      });
    });
  }
}

TEST(SweptRows, IntegerConversions) {
  for (const IntegerType& to : integer_types(8)) {
    for (const IntegerType& from : integer_types(8)) {
      sweep("cvt" + to.name + from.name, 64, [&](const Sources& s) {
        return static_cast<uint64_t>(to(static_cast<uint64_t>(from(s[0]))));
      });
      sweep("cvt.sat" + to.name + from.name, 64, [&](const Sources& s) {
        return static_cast<uint64_t>(std::clamp(from(s[0]), to.lowest(), to.highest()));
      });
    }
  }
}

/// Its significand holds any 64-bit integer.
using Real = long double;

struct FloatType {
  std::string name;
  int bits;
  int fraction_bits;

  uint64_t sign() const { return uint64_t{1} << (bits - 1); }
  uint64_t infinity() const { return sign() - (uint64_t{1} << fraction_bits); }
  /// As if infinity were the next power of two.
  Real magnitude(uint64_t code) const {
    const uint64_t one = uint64_t{1} << fraction_bits;
    const auto field = static_cast<int>(code / one);
    const int bias = (1 << (bits - fraction_bits - 2)) - 1;
    return std::ldexp(static_cast<Real>(code % one + (field > 0 ? one : 0)),
                      std::max(field, 1) - bias - fraction_bits);
  }
  Real operator()(uint64_t held) const {
    const uint64_t code = held % sign();
    if (code > infinity()) return NAN;
    return (code == infinity() ? INFINITY : magnitude(code)) * (held & sign() ? -1 : 1);
  }
  /// Finds the two neighbours by bisection, and picks one. `mode` is as in "rn".
  uint64_t encode(Real value, char mode = 'n') const {
    if (std::isnan(value)) return sign() - 1;
    const uint64_t minus = std::signbit(value) ? sign() : 0;
    if (std::isinf(value)) return minus | infinity();
    const Real size = std::abs(value);
    uint64_t below = 0;
    for (uint64_t step = sign() / 2; step != 0; step /= 2) {
      if (below + step < infinity() && magnitude(below + step) <= size) below += step;
    }
    const Real middle = (magnitude(below) + magnitude(below + 1)) / 2;
    const bool up = mode == 'n' ? size > middle || (size == middle && below % 2 == 1)
                                : size > magnitude(below) && mode == (minus ? 'm' : 'p');
    return minus | (below + up);
  }
};

std::vector<FloatType> float_types() {
  return {{".f16", 16, 10}, {".bf16", 16, 7}, {".f32", 32, 23}, {".f64", 64, 52}};
}

Real to_whole(Real value, char mode) {
  if (mode == 'n') return value - std::remainder(value, Real{1});
  if (mode == 'z') return std::trunc(value);
  return mode == 'm' ? std::floor(value) : std::ceil(value);
}

TEST(SweptRows, IntegersToFloats) {
  for (const FloatType& to : float_types()) {
    for (const IntegerType& from : integer_types(32)) {
      for (const char mode : {'n', 'z', 'm', 'p'}) {
        sweep(std::string("cvt.r") + mode + to.name + from.name, to.bits,
              [&](const Sources& s) { return to.encode(static_cast<Real>(from(s[0])), mode); });
      }
    }
  }
}

uint64_t to_integer(const FloatType& from, const IntegerType& to, char mode, uint64_t held) {
  const Real value = from(held);
  if (std::isnan(value)) {
    return from.bits == 64 || to.bits == 64 ? static_cast<uint64_t>(to(1ULL << (to.bits - 1))) : 0;
  }
  const Real within =
      std::clamp(value, static_cast<Real>(to.lowest()), static_cast<Real>(to.highest()));
  return static_cast<uint64_t>(static_cast<Wide>(to_whole(within, mode)));
}

TEST(SweptRows, FloatsToIntegers) {
  for (const FloatType& from : float_types()) {
    for (const IntegerType& to : integer_types(8)) {
      for (const char mode : {'n', 'z', 'm', 'p'}) {
        sweep(std::string("cvt.r") + mode + "i" + to.name + from.name, 64,
              [&](const Sources& s) { return to_integer(from, to, mode, s[0]); });
      }
    }
  }
}

TEST(SweptRows, FloatsToFloats) {
  for (const FloatType& from : float_types()) {
    for (const FloatType& to : std::vector{float_types()[0], float_types()[1], float_types()[2]}) {
      for (const char mode : {'n', 'z', 'm', 'p'}) {
        sweep(
            std::string("cvt.r") + mode + to.name + from.name, to.bits,
            [&](const Sources& s) { return to.encode(from(s[0]), mode); },
            from.bits == 16 && mode == 'n');
      }
    }
  }
}

TEST(SweptRows, HalfArithmetic) {
  for (const FloatType& type : {float_types()[0], float_types()[1]}) {
    sweep(
        "add" + type.name, 16,
        [&](const Sources& s) { return type.encode(type(s[0]) + type(s[1])); }, true);
    sweep("mul" + type.name + "x2", 32, [&](const Sources& s) {
      return type.encode(type(s[0] >> 16) * type(s[1] >> 16)) << 16 |
             type.encode(type(s[0]) * type(s[1]));
    });
    sweep(
        "fma.rn" + type.name, 16,
        [&](const Sources& s) {
          const Real product = type(s[0]) * type(s[1]);
          Real addend = type(s[2]);
          // An addend too small for the sum to show can only break a tie, and so can a greater one.
          const Real least = std::isfinite(product) ? std::abs(product) * 0x1p-40L : 0;
          if (addend != 0 && std::abs(addend) < least) addend = std::copysign(least, addend);
          return type.encode(product + addend);
        },
        true);
  }
}

TEST(SweptRows, DirectedRoundingOfSingles) {
  const FloatType type = float_types()[2];
  for (const char mode : {'n', 'z', 'm', 'p'}) {
    const std::string rest = std::string(".r") + mode + type.name;
    sweep("mul" + rest, 32,
          [&](const Sources& s) { return type.encode(type(s[0]) * type(s[1]), mode); });
    sweep("div" + rest, 32,
          [&](const Sources& s) { return type.encode(type(s[0]) / type(s[1]), mode); });
    sweep("sqrt" + rest, 32,
          [&](const Sources& s) { return type.encode(std::sqrt(type(s[0])), mode); });
  }
}

TEST(SweptRows, FloatComparisons) {
  using Relation = bool (*)(Real, Real);
  const std::vector<std::pair<std::string, Relation>> relations{
      {"eq", [](Real a, Real b) { return a == b; }},
      {"ne", [](Real a, Real b) { return a < b || a > b; }},
      {"lt", [](Real a, Real b) { return a < b; }},
      {"le", [](Real a, Real b) { return a <= b; }},
      {"gt", [](Real a, Real b) { return a > b; }},
      {"ge", [](Real a, Real b) { return a >= b; }}};
  for (const FloatType& type : float_types()) {
    for (const auto& relation : relations) {
      const auto holds = [&](const Sources& s) { return relation.second(type(s[0]), type(s[1])); };
      sweep("setp." + relation.first + type.name, 64, holds);
      sweep("setp." + relation.first + "u" + type.name, 64,
            [&](const Sources& s) { return holds(s) || std::isunordered(type(s[0]), type(s[1])); });
    }
  }
}

}  // namespace
}  // namespace systole::ptx
