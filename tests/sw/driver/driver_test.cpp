#include "tb/cosim/random.h"
#include "tb/platform/platform.h"
#include "tb/reference/reference.h"
#include "tests/support/devices.h"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"

namespace systole {
namespace {

using test::download;
using test::refuses;
using test::upload;
using testing::ElementsAre;
using Bytes = std::vector<uint8_t>;

TEST(Allocator, AlignsReusesAndJoins) {
  Allocator allocator(1024);
  const Buffer a = allocator.allocate(1);
  const Buffer b = allocator.allocate(257);
  const Buffer c = allocator.allocate(256);
  EXPECT_THAT((std::vector{a.address, b.address, c.address}), ElementsAre(0, 256, 768));
  EXPECT_THAT([&] { allocator.allocate(1); }, refuses("no room"));
  allocator.free(a);
  allocator.free(c);
  EXPECT_THAT([&] { allocator.allocate(512); }, refuses("512 bytes is free"));
  EXPECT_THAT([&] { allocator.free(c); }, refuses("0x300"));
  allocator.free(b);
  EXPECT_THAT([&] { allocator.allocate(~uint64_t{0}); }, refuses("no room"));
  EXPECT_EQ(allocator.allocate(1024).address, 0);
}

TEST(Driver, AppliesTheOutputStageInOrder) {
  Platform platform(default_device());
  Driver& driver = platform.driver();
  const Buffer d = driver.allocate(4);
  driver.enqueue(
      Gemm{.shape = {1, 4, 1},
           .a = upload<int8_t>(driver, {10}),
           .b = upload<int8_t>(driver, {1, 1, -3, 100}),
           .d = d,
           .output_stage = {DType::int8, upload<int32_t>(driver, {-5, -3, 20, 0}), 0.5F, true}});
  // 2.5 and 3.5 round to even, −5 is cut off, and 500 saturates.
  EXPECT_THAT(download<int8_t>(driver, d), ElementsAre(2, 4, 0, 127));
  EXPECT_EQ(driver.wait().size(), 1);
  EXPECT_TRUE(driver.wait().empty());
}

TEST(Driver, ATemporaryGoesFromUnitToUnitWithoutTheMemory) {
  for (const bool is_temporary : {false, true}) {
    Platform platform(default_device());
    Driver& driver = platform.driver();
    const Buffer product = upload<int8_t>(driver, {0, 0, 0});
    const Buffer copy = driver.allocate(6);
    const Gemm gemm{.shape = {1, 3, 1},
                    .a = upload<int8_t>(driver, {10}),
                    .b = upload<uint8_t>(driver, {0x81, 0x07}),
                    .d = product,
                    .output_stage = {DType::int8},
                    .weights_dtype = DType::int4};
    const VectorWork work{{VectorOp::copy, 2, 3, 1, {3}}, DType::int8, {product}, copy};
    driver.enqueue(driver.compile({{gemm, is_temporary}, {work}}));
    EXPECT_THAT(download<int8_t>(driver, copy), ElementsAre(10, -80, 70, 10, -80, 70));
    EXPECT_EQ(download<int8_t>(driver, product).front(), is_temporary ? 0 : 10);
  }
}

TEST(Driver, VectorWorkComputes) {
  Platform platform(default_device());
  Driver& driver = platform.driver();
  const Buffer x = upload<float>(driver, {1, 3, -2, 2, 8, 4});
  const Buffer row = upload<float>(driver, {10, 20});
  const Buffer column = upload<float>(driver, {1, 2, 3});
  const auto run = [&](const VectorShape& shape, const std::vector<Buffer>& operands) {
    const Buffer result = driver.allocate(shape.rows * shape.cols * sizeof(float));
    driver.enqueue(driver.compile({{VectorWork{shape, DType::fp32, operands, result}}}));
    return download<float>(driver, result);
  };
  EXPECT_THAT(run({VectorOp::add, 3, 2, 1, {6, 2, 3}}, {x, row, column}),
              ElementsAre(12, 24, 10, 24, 21, 27));
  EXPECT_THAT(run({VectorOp::pool, 1, 2, 3, {6}}, {x}), ElementsAre(8, 4));
  EXPECT_THAT(run({VectorOp::norm, 3, 2, 1, {6, 2}}, {x, row}),
              testing::Pointwise(testing::FloatNear(1e-3F), {-10, 20, -10, 20, 10, -20}));
  EXPECT_THAT([&] { run({VectorOp::add, 3, 2, 1, {6, 4}}, {x, x}); }, refuses("4 elements"));
}

TEST(Driver, LaterOperationsReadWhatEarlierOnesWrote) {
  Random random(1);
  const GemmShape shape{48, 48, 48};
  const auto product = [&](const Bytes& a, const Bytes& b) {
    return reference_output(
        {.shape = shape, .a = a, .b = b, .output_dtype = DType::int8, .scale = 0x1p-9F});
  };
  const Bytes x = random.bytes(48 * 48);
  const Bytes w = random.bytes(48 * 48);
  Platform platform(test::device_with("array.rows=8 array.cols=8"));
  Driver& driver = platform.driver();
  const Buffer weights = upload(driver, w);
  const Buffer ping = upload(driver, x);
  const Buffer pong = driver.allocate(48 * 48);
  const OutputStage stage{.dtype = DType::int8, .scale = 0x1p-9F};
  driver.enqueue(Gemm{.shape = shape, .a = ping, .b = weights, .d = pong, .output_stage = stage});
  driver.enqueue(Gemm{.shape = shape, .a = weights, .b = pong, .d = ping, .output_stage = stage});
  driver.enqueue(Gemm{.shape = shape, .a = ping, .b = ping, .d = pong, .output_stage = stage});
  EXPECT_EQ(driver.wait().size(), 3);
  const Bytes second = product(w, product(x, w));
  EXPECT_EQ(download(driver, pong), product(second, second));
}

Bytes transposed(const Bytes& matrix, uint64_t rows, uint64_t cols) {
  const size_t bytes = matrix.size() / rows / cols;
  Bytes result(matrix.size());
  for (size_t i = 0; i < rows * cols; ++i) {
    std::copy_n(&matrix[i * bytes], bytes, &result[(i % cols * rows + i / cols) * bytes]);
  }
  return result;
}

/// Gives each of its columns a scale, and returns those.
std::vector<float> scale_columns(ReferenceProblem& problem, Random& random) {
  const Matrix outputs = output_matrix(problem.shape);
  std::vector<float> scales(outputs.cols);
  for (float& scale : scales) scale = static_cast<float>(random.between(1, 1000)) / 777;
  for (uint64_t row = 0; row < outputs.rows; ++row)
    problem.col_scales.insert(problem.col_scales.end(), scales.begin(), scales.end());
  return scales;
}

TEST(Driver, ScalesEachFilterOfAGroupedConvolution) {
  Random random(3);
  const ConvAxis axis{6, 3};
  const ConvShape shape{2, axis, axis, 6, 15, 3};
  ReferenceProblem problem{.shape = shape,
                           .a = random.bytes(input_matrix(shape).elements()),
                           .b = random.bytes(weight_matrix(shape).elements()),
                           .output_dtype = DType::fp32};
  Platform platform(test::device_with(test::array_of(7, 4) + "sram.kib=2"));
  Driver& driver = platform.driver();
  const Convolution convolution{
      .shape = shape,
      .input = upload(driver, problem.a),
      .weights = upload(driver, problem.b),
      .output = driver.allocate(output_matrix(shape).bytes(DType::fp32)),
      .output_stage = {.dtype = DType::fp32,
                       .col_scales = upload(driver, scale_columns(problem, random))}};
  driver.enqueue(convolution);
  EXPECT_TRUE(download(driver, convolution.output) == reference_output(problem));
}

TEST(Driver, AnyLayoutAndOutputStageGivesTheReferenceBits) {
  Random random(2);
  for (int round = 0; round < 120; ++round) {
    const GemmShape shape{random.between(1, 90), random.between(1, 90),
                          random.among({1U, 2U, 7U, 150U})};
    const DType dtype =
        random.among({DType::int8, DType::fp16, DType::bf16, DType::int16, DType::fp32});
    ReferenceProblem problem{
        // Any bit pattern, so infinities and NaN too.
        .shape = shape,
        .dtype = dtype,
        .a = random.bytes(shape.m * shape.k * bytes_of(dtype)),
        .b = random.bytes(shape.k * shape.n * bytes_of(dtype)),
        .c = random.bytes(random.between(0, 1) * shape.m * shape.n * kSumBytes),
        .bias = random.bytes(random.between(0, 1) * shape.n * kSumBytes),
        .output_dtype = kDTypes.at(random.between(0, 4)).type,
        .scale = random.among({1.0F, 1.0F, -0.37F, 1e-7F}),
        .relu = random.one_in(2)};
    Platform platform(
        test::device_with(test::array_of(7, 5) + random.among({"sram.kib=2", "sram.kib=64"})));
    Driver& driver = platform.driver();
    Gemm gemm{.shape = shape,
              .dtype = dtype,
              .transpose_a = random.one_in(2),
              .transpose_b = random.one_in(2),
              .output_stage = {problem.output_dtype, {}, problem.scale, problem.relu}};
    gemm.a = upload(driver, gemm.transpose_a ? transposed(problem.a, shape.m, shape.k) : problem.a);
    gemm.b = upload(driver, gemm.transpose_b ? transposed(problem.b, shape.k, shape.n) : problem.b);
    gemm.d = driver.allocate(shape.m * shape.n * bytes_of(problem.output_dtype));
    if (!problem.c.empty()) gemm.c = upload(driver, problem.c);
    if (gemm.c && gemm.c->bytes == gemm.d.bytes) gemm.d = *gemm.c;
    if (!problem.bias.empty()) gemm.output_stage.bias = upload(driver, problem.bias);
    if (random.one_in(3))
      gemm.output_stage.col_scales = upload(driver, scale_columns(problem, random));
    driver.enqueue(gemm);
    ASSERT_TRUE(download(driver, gemm.d) == reference_output(problem)) << round;
  }
}

TEST(Driver, RefusesWrongArgumentsAndQueuesNothing) {
  Platform platform(default_device());
  Driver& driver = platform.driver();
  const Gemm good{.shape = {4, 4, 4},
                  .a = driver.allocate(64),
                  .b = driver.allocate(16),
                  .d = driver.allocate(64)};
  const auto changed = [&](auto change) {
    return [&driver, &good, change] {
      Gemm gemm = good;
      change(gemm);
      driver.enqueue(gemm);
    };
  };
  EXPECT_THAT(changed([](Gemm& g) { g.shape.k = 5; }), refuses("weights (B) needs 20 bytes"));
  EXPECT_THAT(changed([](Gemm& g) { g.shape.k = 0; }), refuses("from 1 to"));
  EXPECT_THAT(changed([](Gemm& g) { g.d = g.a; }), refuses("overlaps the input"));
  EXPECT_THAT(changed([](Gemm& g) { g.d = {}; }), refuses("not allocated"));
  EXPECT_THAT(changed([](Gemm& g) { g.dtype = DType::tf32; }), refuses("tf32"));
  EXPECT_THAT([&] { driver.copy_to_device(good.b, Bytes(8), 9); }, refuses("needs 17 bytes"));
  driver.free(good.b);
  EXPECT_THAT(changed([](Gemm&) {}), refuses("not allocated"));
  EXPECT_TRUE(driver.wait().empty());
}

}  // namespace
}  // namespace systole
