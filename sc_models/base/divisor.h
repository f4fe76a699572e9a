#pragma once

#include <bit>
#include <cstdint>

namespace systole {

/// A positive setting that addresses are often divided by. Most are powers of two, and then it
/// shifts instead.
class Divisor {
 public:
  struct Result {
    uint64_t quotient, remainder;
  };

  explicit Divisor(uint64_t value)
      : value_(value), shift_(std::has_single_bit(value) ? std::countr_zero(value) : -1) {}

  uint64_t value() const { return value_; }
  Result divide(uint64_t number) const {
    if (shift_ >= 0) return {number >> shift_, number & (value_ - 1)};
    return {number / value_, number % value_};
  }
  uint64_t divide_up(uint64_t number) const { return divide(number + value_ - 1).quotient; }

 private:
  uint64_t value_;
  int shift_;
};

}  // namespace systole
