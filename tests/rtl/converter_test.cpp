// The core's converter against the model's arithmetic, for every pair of types and every option.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstring>
#include <deque>

#include "sc_models/numerics/epilogue.h"
#include "sc_models/numerics/widen.h"
#include "sc_models/spec/core_timing.h"
#include "tb/cosim/random.h"
#include "tb/verilated/verilate.h"
#include "tb/verilated/verilated_model.h"

namespace systole {
namespace {

constexpr size_t kConverterLanes = 2;
constexpr int kConverterSteps = 500'000;

using LaneWords = std::array<uint32_t, kConverterLanes>;

// X(name, bits), of each lane and of them all.
#define SYSTOLE_LANE_INPUTS(X) X(values, 32) X(bias, 32) X(col_scales, 32)
// clang-format off
#define SYSTOLE_STEP_INPUTS(X)                                                                   \
  X(valid, kConverterLanes) X(from, 4) X(to, 4) X(copies, 1) X(adds_bias, 1) X(negates_bias, 1)  \
  X(shifts, 1) X(scale, 32) X(scales_cols, 1) X(col_scale_type, 4) X(scales_row, 1)              \
  X(row_scale, 32) X(relu, 1) X(has_ceiling, 1) X(ceiling, 32) X(zero, 8)
// clang-format on

struct ConverterStep {
  LaneWords values{}, bias{}, col_scales{};
  uint32_t valid = 0;
  DType from{}, to{}, col_scale_type{};
  bool copies = false, adds_bias = false, negates_bias = false, shifts = false;
  bool scales_cols = false, scales_row = false, relu = false, has_ceiling = false;
  float scale = 1, row_scale = 1, ceiling = 0;
  int8_t zero = 0;
};

struct Converted {
  uint32_t bits = 0;
  bool is_clipped = false;
};

uint32_t low_bits(DType type, uint32_t word) { return word & (~0U >> (32 - info(type).bits)); }

float decoded(DType type, uint32_t element) {
  return static_cast<float>(info(type).decode(element));
}

/// Runs of equal bits make ties, carries and cancellations, which plain random ones seldom do.
uint32_t awkward_bits(Random& random) {
  const auto run = [&] { return ~0U >> random.between(0, 31); };
  const auto bit = [&] { return 1U << random.between(0, 31); };
  const uint32_t bits = random.bits();
  // NOLINTBEGIN(misc-redundant-expression): each call draws anew.
  return random.among({bits, bits & run(), bits | ~run(), bits & ~run(), bits | run(),
                       run() ^ run(), bit(), bit() ^ bit(), bit() ^ run(), 0U});
  // NOLINTEND(misc-redundant-expression)
}

uint32_t awkward_fp32(Random& random) {
  const uint32_t field =
      random.among({random.between(0, 255), random.between(100, 160), random.between(120, 136),
                    random.between(125, 129), random.among({0U, 0U, 1U, 2U, 253U, 254U, 255U})});
  return (random.bits() & 1U << 31) | field << 23 | (awkward_bits(random) & 0x7FFFFF);
}

uint32_t awkward_element(Random& random, DType type) {
  if (info(type).is_float && info(type).bits == 32) return awkward_fp32(random);
  return awkward_bits(random);
}

/// Often a power of two, which keeps the ties of what it scales.
float awkward_scale(Random& random) {
  return bits_to_float(awkward_fp32(random) & random.among({~0U, 0xFF800000U}));
}

/// Inputs that a step does not use have values too.
ConverterStep any_step(Random& random, DType from, DType to) {
  ConverterStep step{
      .valid = random.among({3U, 3U, 3U, 2U, 1U, 0U}),
      .from = from,
      .to = to,
      .col_scale_type = random.among({DType::e8m0, DType::fp16, DType::bf16, DType::fp32}),
      .copies = random.one_in(30),
      .adds_bias = random.one_in(2),
      .scales_cols = random.one_in(3),
      .scales_row = random.one_in(4),
      .relu = random.one_in(5),
      .has_ceiling = random.one_in(4),
      .scale = random.one_in(3) ? awkward_scale(random) : 1,
      .row_scale = awkward_scale(random),
      .ceiling = bits_to_float(awkward_fp32(random))};
  if (std::isnan(step.ceiling)) step.ceiling = std::copysign(INFINITY, step.ceiling);
  for (size_t lane = 0; lane < kConverterLanes; ++lane) {
    step.values[lane] = awkward_element(random, from);
    const uint32_t near = step.values[lane] + random.between(0, 4) - 2;
    step.bias[lane] = random.one_in(4) ? near ^ (random.bits() & 1U << (info(from).bits - 1))
                                       : awkward_element(random, from);
    step.col_scales[lane] = float_to_bits(awkward_scale(random));
  }
  return step;
}

DType any_type(Random& random) { return kDTypes[random.between(0, kDTypes.size() - 1)].type; }

ConverterStep store_step(Random& random) {
  const DType from = random.among({DType::int32, DType::fp32});
  ConverterStep step = any_step(random, from, any_type(random));
  step.shifts = step.adds_bias && random.one_in(2);
  if (step.shifts && from == DType::int32) step.bias = {awkward_fp32(random), awkward_fp32(random)};
  if (step.to == DType::int8) step.zero = static_cast<int8_t>(awkward_bits(random));
  if (from == DType::fp32 && random.one_in(4)) {  // Near where the type begins to clip.
    const uint32_t largest = float_to_bits(static_cast<float>(info(step.to).largest));
    step.values[0] = (largest ^ (random.bits() & 1U << 31)) + (1U << random.between(0, 22)) +
                     random.between(0, 2) - 1;
  }
  return step;
}

Converted stored(const ConverterStep& step, size_t lane) {
  const float bias = bits_to_float(step.bias[lane]);
  const float col_scale = bits_to_float(step.col_scales[lane]);
  uint32_t result = 0;
  const uint64_t clipped =
      apply_epilogue({step.from, step.to, step.scale, step.relu,
                      step.has_ceiling ? step.ceiling : INFINITY, step.zero},
                     &step.values[lane],
                     {.bias = step.adds_bias && !step.shifts ? &step.bias[lane] : nullptr,
                      .col_scales = step.scales_cols ? &col_scale : nullptr,
                      .row_scales = step.scales_row ? &step.row_scale : nullptr,
                      .shift = step.shifts ? &bias : nullptr},
                     1, 1, &result);
  return {low_bits(step.to, result), clipped != 0};
}

ConverterStep load_step(Random& random) {
  if (random.one_in(8)) {
    const DType sums = random.among({DType::int32, DType::fp32});
    ConverterStep step = any_step(random, sums, sums);
    step.adds_bias = true;
    step.scales_cols = false;
    return step;
  }
  DType from = any_type(random);
  DType to = any_type(random);
  for (; !can_rescale(from, to); to = any_type(random)) from = any_type(random);
  ConverterStep step = any_step(random, from, to);
  step.negates_bias = step.adds_bias;
  step.scales_cols = !random.one_in(4);
  if (step.col_scale_type != DType::fp32)
    step.col_scales = {awkward_bits(random), awkward_bits(random)};
  return step;
}

Converted loaded(const ConverterStep& step, size_t lane) {
  const uint32_t value = step.values[lane];
  const uint32_t bias = step.bias[lane];
  if (step.adds_bias && !step.negates_bias) {
    return {step.from == DType::int32 ? value + bias
                                      : to_fp32(bits_to_float(value) + bits_to_float(bias))};
  }
  const float scale = decoded(step.col_scale_type, step.col_scales[lane]);
  const float negated_zero = -decoded(step.from, bias);
  std::array<uint8_t, sizeof value> narrow{};
  std::memcpy(narrow.data(), &value, sizeof value);
  uint32_t result = 0;
  const uint64_t clipped = widen({step.from, step.to, step.scales_cols ? &scale : nullptr,
                                  step.adds_bias ? &negated_zero : nullptr},
                                 narrow.data(), 1, 1, reinterpret_cast<uint8_t*>(&result));
  return {result, clipped != 0};
}

RtlTop converter_top(bool widens) {
  RtlTop top{.module = "systole_converter",
             .name = widens ? "widener" : "output-stage",
             .parameters = {{"Lanes", kConverterLanes}, {"Widens", widens}},
             .port_bits = {{"clk_i", 1},
                           {"rst_ni", 1},
                           {"results_o", kConverterLanes * 32},
                           {"clipped_o", kConverterLanes}},
             .verilator_flags = {"--unroll-stmts", "1"}};
#define SYSTOLE_PORT(name, bits) top.port_bits[#name "_i"] = kConverterLanes * (bits);
  SYSTOLE_LANE_INPUTS(SYSTOLE_PORT)
#undef SYSTOLE_PORT
#define SYSTOLE_PORT(name, bits) top.port_bits[#name "_i"] = (bits);
  SYSTOLE_STEP_INPUTS(SYSTOLE_PORT)
#undef SYSTOLE_PORT
  return top;
}

class ConverterRtl {
 public:
  explicit ConverterRtl(const RtlTop& top)
      : model_(verilate(load_rtl({}, "core"), top), top, {.name = top.name}) {
    model_.port("rst_ni").set(false);
    clock({});
    model_.port("rst_ni").set(true);
  }

  void clock(const ConverterStep& step) {
#define SYSTOLE_SET(name, bits) name##_.set_bytes(&step.name);
    SYSTOLE_LANE_INPUTS(SYSTOLE_SET)
    SYSTOLE_STEP_INPUTS(SYSTOLE_SET)
#undef SYSTOLE_SET
    model_.step(false);
    model_.step(true);
  }

  Converted result(size_t lane) const {
    const auto clipped = *reinterpret_cast<const uint8_t*>(clipped_.words());
    return {results_.words()[lane], (clipped >> lane & 1) != 0};
  }

 private:
  VerilatedModel model_;
#define SYSTOLE_MEMBER(name, bits) RtlPort name##_ = model_.port(#name "_i");
  SYSTOLE_LANE_INPUTS(SYSTOLE_MEMBER)
  SYSTOLE_STEP_INPUTS(SYSTOLE_MEMBER)
#undef SYSTOLE_MEMBER
  RtlPort results_ = model_.port("results_o");
  RtlPort clipped_ = model_.port("clipped_o");
};

std::string described(const ConverterStep& step, size_t lane) {
  return fmt::format(
      "{} {:#x} to {}; bias {:#x} (adds {}, negates {}, shifts {}); scale {:a}; column's {:#x} "
      "({}, "
      "{}); row's {:a} ({}); ReLU {}; ceiling {:a} ({}); zero {}",
      info(step.from).name, step.values[lane], info(step.to).name, step.bias[lane], step.adds_bias,
      step.negates_bias, step.shifts, step.scale, step.col_scales[lane], step.scales_cols,
      info(step.col_scale_type).name, step.row_scale, step.scales_row, step.relu, step.ceiling,
      step.has_ceiling, step.zero);
}

/// Every step differs from the one before in all things.
void expect_the_models_bits(bool widens, ConverterStep (*draw)(Random&),
                            Converted (*convert)(const ConverterStep&, size_t)) {
  ConverterRtl rtl(converter_top(widens));
  Random random(1);
  std::deque<ConverterStep> under_way((widens ? kWidenCycles : kFinishCycles) - 1);
  for (int cycle = 0; cycle < kConverterSteps; ++cycle, under_way.pop_front()) {
    rtl.clock(under_way.emplace_back(draw(random)));
    const ConverterStep& step = under_way.front();
    for (size_t lane = 0; lane < kConverterLanes; ++lane) {
      Converted expected;
      if ((step.valid >> lane & 1) != 0)
        expected = step.copies ? Converted{step.values[lane]} : convert(step, lane);
      const Converted got = rtl.result(lane);
      ASSERT_EQ(got.bits, expected.bits) << described(step, lane);
      ASSERT_EQ(got.is_clipped, expected.is_clipped) << described(step, lane);
    }
  }
}

TEST(Converter, FinishesSumsAsTheModelDoes) { expect_the_models_bits(false, store_step, stored); }

TEST(Converter, WidensAndAddsAsTheModelDoes) { expect_the_models_bits(true, load_step, loaded); }

}  // namespace
}  // namespace systole
