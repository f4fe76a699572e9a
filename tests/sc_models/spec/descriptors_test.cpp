#include "sc_models/spec/descriptors.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "sc_models/spec/footprint.h"

namespace systole {
namespace {

Fault fault_of(const Descriptor& descriptor) {
  const auto decoded = decode(descriptor);
  return std::holds_alternative<Fault>(decoded) ? std::get<Fault>(decoded) : Fault::none;
}

TEST(Descriptors, KeepEveryField) {
  const RowPattern pattern{1, {2, 3, 4}, {5, 6, uint64_t{1} << 42}, 7, 8};
  for (const Action& action : std::vector<Action>{
           Load{uint64_t{1} << 40, 2, 3, 40, 50, 4, true, 9, true, DType::int4, DType::fp16},
           Gather{1,
                  2,
                  3,
                  4,
                  5,
                  6,
                  7,
                  8,
                  {9, 10, 11, 12, 13, 14},
                  {15, 16, 17, 18, 19, 20},
                  16,
                  21,
                  true,
                  uint64_t{1} << 41},
           Matmul{1, 2, 3, 4, 5, 18, 7, 9, DType::bf16, Start::partial_sums, true, Unit::mma, true,
                  5},
           Store{1, 2, 3, 4, 5, 6, 0.25F, DType::fp32, DType::fp16, true, true, true},
           Store{.rows = 1, .cols = 1, .raw = true}, Barrier{true},
           Load{.rows = 1,
           .cols = 1,
           .pattern = pattern,
           .groups = {1, 2, 3, 4, 5, DType::e8m0, true}},
           Store{.rows = 1,
           .cols = 1,
           .add_bias = true,
           .bias_is_shift = true,
           .scale_cols = true,
           .row_run = 3,
           .first_in_run = 2,
           .ahead = 1},
           Vector{.is_tail = true}, Store{.rows = 1, .cols = 1, .ceiling = 0, .pattern = pattern},
           Vector{{1, 2, 3, 4, 5, 6, 7, 8},
                  {{{9, 10}, {}, {}, {}, {}, {11, 12}}},
                  {13, 14},
                  {uint64_t{1} << 40, 15, 2},
                  2},
           VectorCode{230, {1, 2, 3}}, Gather{.rows = 1, .cols = 1, .padding = -128},
           Store{.rows = 1, .cols = 1, .output_dtype = DType::int8, .zero = -3},
           Convolve{.pixel_bytes = 1, .pixels = 1, .rows = 1, .padding = 127},
           Convolve{1,
                    2,
                    3,
                    400,
                    uint64_t{1} << 40,
                    5,
                    6,
                    7,
                    8,
                    9,
                    10,
                    11,
                    {12, 13, 14, 15, 16, 17},
                    {18, 19, 20, 21, 22, 23},
                    DType::bf16,
                    2}}) {
    const Command command{action, {101, 102, 0xFFFFFFFF, 0xFFFFFFFE}};
    EXPECT_TRUE(std::get<Command>(decode(encode(command))) == command) << action.index();
  }
}

// Programs depend on these bytes.
TEST(Descriptors, LayoutIsFixed) {
  const Descriptor expected{3, 0, 0, 0, 10, 0, 0, 0, 11, 0, 0, 0, 12, 0, 0, 0, 1,
                            1, 0, 0, 2, 0,  0, 0, 3, 0,  0, 0, 4, 0,  0, 0, 5, 0,
                            0, 0, 6, 0, 0,  0, 7, 0, 0,  0, 3, 0, 0,  0, 2, 1, 1};
  const Matmul matmul{257, 2, 3, 4, 5, 6, 7, 3, DType::bf16, Start::addend, true};
  EXPECT_EQ(encode({matmul, {10, 11, 12}}), expected);
  for (const auto& fields : action_layouts()) {
    EXPECT_LE(fields.back().offset + fields.back().bytes, header_layout().back().offset);
  }
}

TEST(Descriptors, BlankBytesSetNoCeilingAndNoPattern) {
  Descriptor bytes{4};
  bytes[40] = bytes[44] = 1;  // Rows and columns.
  bytes[52] = 3;              // INT32 sums.
  const Store store{.rows = 1, .cols = 1, .scale = 0, .output_dtype = DType::int8};
  EXPECT_TRUE(std::get<Command>(decode(bytes)) == Command{store});
  EXPECT_EQ(encode({store}), bytes);
}

TEST(Descriptors, BadOnesAreFaults) {
  EXPECT_EQ(fault_of({}), Fault::opcode);
  EXPECT_EQ(fault_of({std::variant_size_v<Action> + 1}), Fault::opcode);
  EXPECT_EQ(fault_of(encode({Load{.rows = 0, .cols = 1}})), Fault::field);
  EXPECT_EQ(fault_of(encode({Load{.rows = 1, .cols = 1, .element_bits = 24}})), Fault::field);
  EXPECT_EQ(fault_of(encode({Gather{.rows = 1, .cols = 2}})), Fault::field);
  EXPECT_EQ(fault_of(encode({Matmul{.m = 1, .n = 1, .k = 1, .dtype = DType::mxfp4}})),
            Fault::field);
  EXPECT_EQ(fault_of(encode({Matmul{.m = 1, .n = 1, .k = 3, .group_run = 2}})), Fault::field);
  EXPECT_EQ(fault_of(encode({Store{.rows = 1, .cols = 1, .sum_dtype = DType::int8}})),
            Fault::field);
  EXPECT_EQ(fault_of(encode({Load{.rows = 1, .cols = 1, .widen_to = DType::int4}})), Fault::field);
  EXPECT_EQ(fault_of(encode(
                {Load{.rows = 1, .cols = 1, .widen_from = DType::int4, .widen_to = DType::fp16}})),
            Fault::field);
  EXPECT_EQ(fault_of(encode({Store{.rows = 1, .cols = 1, .zero = 1}})), Fault::field);
  EXPECT_EQ(fault_of(encode({Gather{.rows = 1, .cols = 1, .element_bits = 16, .padding = 1}})),
            Fault::field);
  EXPECT_EQ(fault_of(encode({VectorCode{231}})), Fault::field);
  for (const Convolve& convolve :
       {Convolve{.pixel_bytes = 1, .pixels = 0, .rows = 1},
        {.pixel_bytes = 3, .pixels = 1, .rows = 1, .groups = 4},
        {.pixel_bytes = 1, .pixels = 1, .rows = 1, .width = {.filter = 0}},
        {.pixel_bytes = 1, .pixels = 1, .rows = 1, .dtype = DType::e4m3}}) {
    EXPECT_EQ(fault_of(encode({convolve})), Fault::field);
  }
  EXPECT_EQ(fault_of(encode({Store{.rows = 1, .cols = 1, .ceiling = NAN}})), Fault::field);
  const RowPattern table{.table_rows = 1};
  EXPECT_EQ(fault_of(encode({Load{.rows = 1, .cols = 1, .on_chip = true, .pattern = table}})),
            Fault::field);
  EXPECT_EQ(fault_of(encode({Store{.rows = 1, .cols = 1, .on_chip = true, .pattern = table}})),
            Fault::field);
  Descriptor barrier = encode({Barrier{}});
  barrier[16] = 2;
  EXPECT_EQ(fault_of(barrier), Fault::field);
}

TEST(Descriptors, BadScalesAreFaults) {
  const auto load = [](DType from, DType to, GroupScales groups, Landing landing = Landing::copy) {
    return fault_of(encode({Load{.rows = 1,
                                 .cols = 1,
                                 .element_bits = static_cast<uint8_t>(info(from).bits),
                                 .widen_from = from,
                                 .widen_to = to,
                                 .landing = landing,
                                 .groups = groups}}));
  };
  using enum DType;
  EXPECT_EQ(load(mxfp4, int8, {1}), Fault::none);
  EXPECT_EQ(load(int4, int4, {1}), Fault::field);
  EXPECT_EQ(load(fp16, int8, {1}), Fault::field);
  EXPECT_EQ(load(int8, int32, {1}), Fault::field);
  EXPECT_EQ(load(int8, fp16, {.rows = 1, .cols = 0}), Fault::field);
  EXPECT_EQ(load(int8, fp16, {.rows = 1, .dtype = int8}), Fault::field);
  EXPECT_EQ(load(fp32, fp32, {1}, Landing::add_fp32), Fault::field);
  for (const Store& store : {Store{.rows = 1, .cols = 1, .raw = true, .scale_cols = true},
                             {.rows = 1, .cols = 1, .raw = true, .row_run = 1},
                             {.rows = 1, .cols = 1, .bias_is_shift = true},
                             {.rows = 1, .cols = 1, .ahead = 3}}) {
    EXPECT_EQ(fault_of(encode({store})), Fault::field);
  }
  EXPECT_EQ(fault_of(encode({Vector{.ahead = 2, .is_tail = true}})), Fault::field);
}

TEST(Footprint, HasTheScales) {
  const Load load{.rows = 5,
                  .cols = 33,
                  .element_bits = 4,
                  .transpose = true,
                  .widen_from = DType::int4,
                  .groups = {.rows = 32,
                             .first_in_group = 31,
                             .scales = 200,
                             .zeros = 300,
                             .cols = 2,
                             .has_zeros = true}};
  EXPECT_EQ(footprint_of(load).read[0], (Extent{200, uint64_t{2} * 3 * 2}));
  EXPECT_EQ(footprint_of(load).read[1], (Extent{300, uint64_t{2} * 2}));
  EXPECT_TRUE(fits_local_memory(load, {.sram_bytes = 304}));
  EXPECT_FALSE(fits_local_memory(load, {.sram_bytes = 303, .acc_bytes = 64}));
  const Store store{.bias = 200,
                    .rows = 4,
                    .cols = 5,
                    .add_bias = true,
                    .scale_cols = true,
                    .row_run = 2,
                    .first_in_run = 1};
  EXPECT_EQ(footprint_of(store).read[1], (Extent{200, uint64_t{5 + 5 + 3} * 4}));
}

TEST(Footprint, BlocksMustLieInTheirSpaces) {
  const Capabilities shared{.sram_bytes = 1024};
  const Capabilities split{.sram_bytes = 1024, .acc_bytes = 64};
  const auto matmul = [](uint32_t sums) { return Matmul{0, 16, sums, 4, 4, 4}; };
  EXPECT_TRUE(fits_local_memory(matmul(960), shared));
  EXPECT_FALSE(fits_local_memory(matmul(964), shared));
  EXPECT_FALSE(fits_local_memory(matmul(28), shared)) << "on top of B";
  EXPECT_TRUE(fits_local_memory(matmul(1024), split));
  EXPECT_FALSE(fits_local_memory(matmul(960), split));
  EXPECT_TRUE(fits_local_memory(Vector{.operands = {{{1024, 64}}}, .result = {0, 64}}, split));
  EXPECT_FALSE(fits_local_memory(Vector{.operands = {{{1020, 64}}}, .result = {0, 64}}, split));
  EXPECT_FALSE(fits_local_memory(Load{.local = 1020, .rows = 1, .cols = 8}, split));
  EXPECT_FALSE(
      fits_local_memory(Load{.rows = 1U << 31, .cols = 1U << 31, .element_bits = 32}, split))
      << "2^64 bytes";
}

TEST(Footprint, TransfersOnTheChipStayInTheSram) {
  const Capabilities device{.sram_bytes = 1024, .acc_bytes = 64};
  const auto load = [](uint64_t address, uint64_t pitch) {
    return Load{.address = address, .pitch_bytes = pitch, .rows = 3, .cols = 8, .on_chip = true};
  };
  EXPECT_TRUE(fits_local_memory(load(816, 100), device));
  EXPECT_FALSE(fits_local_memory(load(817, 100), device));
  EXPECT_FALSE(fits_local_memory(load(23, 100), device)) << "on top of its own block";
  EXPECT_FALSE(fits_local_memory(load(100, uint64_t{1} << 63), device)) << "wraps around";
  const auto gather = [](uint32_t first_row, uint64_t first_pixel) {
    return Gather{.address = 1000,
                  .pixel_bytes = 2,
                  .rows = 4,
                  .cols = 1,
                  .first_row = first_row,
                  .height = {8, 6, 3},
                  .width = {4, 4},
                  .on_chip = true,
                  .first_pixel = first_pixel};
  };
  EXPECT_TRUE(fits_local_memory(gather(4, 4), device));
  EXPECT_FALSE(fits_local_memory(gather(5, 4), device)) << "a fourth row";
  EXPECT_FALSE(fits_local_memory(gather(3, 4), device)) << "a row before the first";
  EXPECT_FALSE(fits_local_memory(
      Store{.address = 1021, .sums = 1024, .rows = 1, .cols = 1, .on_chip = true}, device));
  EXPECT_FALSE(fits_local_memory(Vector{.result = {1020, 8}}, device));
  Vector vector{.result = {0, 8}};
  vector.operands.back() = {1016, 8};
  EXPECT_TRUE(fits_local_memory(vector, device));
  ++vector.operands.back().bytes;
  EXPECT_FALSE(fits_local_memory(vector, device));
}

TEST(Footprint, OfAPatternRunsFromItsLowestRowToItsHighest) {
  std::mt19937 random(1);
  const auto below = [&](uint32_t end) { return static_cast<uint32_t>(random() % end); };
  for (int trial = 0; trial < 2000; ++trial) {
    const RowPattern pattern{
        below(50), {below(5), below(5), below(5)}, {below(99), below(99), below(99)}};
    const Load load{.address = 7,
                    .pitch_bytes = below(99),
                    .rows = 1 + below(30),
                    .cols = 3,
                    .on_chip = true,
                    .pattern = pattern};
    std::vector<uint64_t> starts(load.rows);
    for (uint32_t row = 0; row < load.rows; ++row) {
      const auto [offset_bytes, rest] = pattern.digits_of(pattern.first_row + row);
      starts[row] = 7 + offset_bytes + rest * load.pitch_bytes;
    }
    const auto [lowest, highest] = std::ranges::minmax(starts);
    ASSERT_EQ(footprint_of(load).read[0], (Extent{lowest, highest + 3 - lowest})) << trial;
  }
}

TEST(Footprint, ALookUpReadsItsIndices) {
  const RowPattern pattern{.first_row = 9, .counts = {4}, .table_rows = 5, .indices = 100};
  for (const Action& action : {Action(Load{.rows = 8, .cols = 1, .pattern = pattern}),
                               Action(Store{.rows = 8, .cols = 1, .pattern = pattern})}) {
    EXPECT_FALSE(footprint_of(action).reads({100, 8}));
    EXPECT_TRUE(footprint_of(action).reads({108, 1}));
    EXPECT_TRUE(fits_local_memory(action, {.sram_bytes = 120}));
    EXPECT_FALSE(fits_local_memory(action, {.sram_bytes = 119}));
  }
}

}  // namespace
}  // namespace systole
