// 2:4 sparsity, from the options down to the MMA unit, and the figures of runs that mix rates.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>

#include "tb/metrics/pe_use.h"
#include "tb/report/records.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/support/networks.h"
#include "tests/support/random_runs.h"
#include "tests/support/tensors.h"

namespace systole {
namespace {

using test::device_with;
using test::output_bytes;
using test::refuses;
using test::run_gemm;
using test::run_workload;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Numbers = std::vector<double>;

RunOptions sparse_in(DType dtype, bool is_sparse = true) {
  return {.dtype = dtype, .unit = Unit::mma, .is_sparse = is_sparse};
}

RunOptions timed(RunOptions options) {
  options.verify = false;
  options.simulation.timing_only = true;
  return options;
}

DType any_operand_type(Random& random) {
  return random.among(
      {DType::int4, DType::int8, DType::fp16, DType::bf16, DType::tf32, DType::e4m3, DType::e5m2});
}

/// With room for a fragment in any type.
std::string any_device(Random& random) {
  return test::random_settings(random) + fmt::format("sram.kib={} acc.kib=0 mma.profile={}",
                                                     random.among({12, 32, 1024}),
                                                     random.among({"ieee", "ada", "h100", "b200"}));
}

/// Of a matrix with `cols` columns. A weight goes if two of its four beat it.
Numbers pruned(const Numbers& weights, size_t cols) {
  const auto size = [&](size_t i) {
    return std::isnan(weights[i]) ? 1e300 : std::min(std::abs(weights[i]), 1e200);
  };
  Numbers result = weights;
  for (size_t i = 0; i < weights.size(); ++i) {
    const size_t first = i - i / cols % 4 * cols;
    int beaten = 0;
    for (size_t j = first; j < std::min(first + 4 * cols, weights.size()); j += cols)
      beaten += size(j) > size(i) || (size(j) == size(i) && j < i) ? 1 : 0;
    if (beaten >= 2) result[i] = 0;
  }
  return result;
}

/// From all of the type's bit patterns, or from so few that most fours have a tie.
Numbers any_numbers(Random& random, DType dtype, uint64_t count, bool has_ties, bool is_finite) {
  Numbers numbers;
  while (numbers.size() < count) {
    const auto bits = static_cast<uint32_t>(random.bits() % (uint64_t{1} << info(dtype).bits));
    const double number =
        has_ties ? random.among({0.0, 1.0, -1.0, 2.0, -2.0}) : info(dtype).decode(bits);
    if (!is_finite || std::abs(number) < 1e9) numbers.push_back(number);
  }
  return numbers;
}

/// One product whose numbers are those of its type, and whose output is its sums.
Workload product_of_numbers(const Shape& shape, DType dtype, const Numbers& a, const Numbers& b) {
  GraphBuilder builder;
  const View d = test::add_layer(builder, {"layer", shape});
  for (Tensor& tensor : builder.graph.tensors) {
    if (tensor.origin == Origin::node) continue;
    tensor.values = store(tensor.origin == Origin::input ? a : b);
    tensor.format = dtype;
  }
  builder.graph.tensors[d.tensor].format = sum_type(dtype);
  Workload workload = test::ending_in(builder, d);
  workload.is_bare = true;
  return workload;
}

TEST(Sparse, KeepsTheTwoLargestOfFourAndTheFirstOnATie) {
  const Numbers weights{1, -3, 2, 0, /**/ 5, -5, 5, -5, /**/ 4, 4, 127, -128, /**/ 1, 2, 3};
  Numbers identity(weights.size() * weights.size());
  for (size_t i = 0; i < weights.size(); ++i) identity[i * weights.size() + i] = 1;
  const Workload workload =
      product_of_numbers(GemmShape{15, 1, 15}, DType::int8, identity, weights);
  EXPECT_THAT(run_workload(default_device(), workload, sparse_in(DType::int8)).outputs[0].numbers(),
              ElementsAre(0, -3, 2, 0, 5, -5, 0, 0, 0, 0, 127, -128, 0, 2, 3));
}

TEST(Sparse, HasTheBitsOfTheDenseProductOfThePrunedWeights) {
  for (uint64_t seed = 0; seed < 200 && !HasFailure(); ++seed) {
    Random random(seed);
    const std::string settings = any_device(random);
    const DType dtype = any_operand_type(random);
    const Shape shape = test::random_shape(random);
    SCOPED_TRACE(fmt::format("seed {}: {} in {} with {}", seed, describe(shape), info(dtype).name,
                             settings));
    const Matrix weights = weight_matrix(shape);
    const bool is_finite = !random.one_in(5);
    const Numbers a = any_numbers(random, dtype, input_matrix(shape).elements(), false, is_finite);
    const Numbers b = any_numbers(random, dtype, weights.elements(), random.one_in(3), is_finite);

    RunOptions options = sparse_in(dtype);
    options.verify = is_finite;
    const RunResult sparse =
        run_workload(device_with(settings), product_of_numbers(shape, dtype, a, b), options);
    const RunResult dense = run_workload(
        device_with(settings), product_of_numbers(shape, dtype, a, pruned(b, weights.cols)),
        sparse_in(dtype, false));
    EXPECT_EQ(mismatch_in(sparse), "");
    EXPECT_TRUE(output_bytes(sparse) == output_bytes(dense));
    EXPECT_EQ(test::total_of(sparse).macs, macs_of(shape));
  }
}

/// A product or convolution, a scale for each column, a tail, and experts that read the result.
Workload any_network(Random& random) {
  GraphBuilder builder;
  const Shape shape = test::random_shape(random);
  Tiling tiling;
  if (random.one_in(3)) tiling.k = 32 * random.between(1, 3);
  View x = test::add_layer(builder, {"first", shape, random.one_in(2), false, tiling});
  const auto [rows, cols] = output_matrix(shape);
  x = builder.apply(Function::multiply, {x, test::seeded(builder, {cols})});
  x = builder.apply(Function::add, {x, test::seeded(builder, {cols})});
  builder.label = {.name = "tail"};
  x = GraphBuilder::reshape(builder.apply(Function::tanh, {x}), {rows, cols});
  builder.label = {.name = "experts"};
  const Sizes ends{rows / 3, rows / 3, rows};
  const View known = builder.add({.shape = {3},
                                  .kind = Kind::integer,
                                  .origin = Origin::constant,
                                  .values = store(Numbers(ends.begin(), ends.end()))});
  const View matrices = test::seeded(builder, {3, cols, random.between(1, 20)});
  return test::ending_in(builder,
                         builder.ragged_product(x, matrices, known, {.assumed_ends = ends}));
}

TEST(Sparse, AnyNetworkInAnyTypesIsRightAndTakesTheCyclesOfATimingOnlyRun) {
  for (uint64_t seed = 0; seed < 150 && !HasFailure(); ++seed) {
    Random random(seed);
    const std::string settings = any_device(random);
    const Workload network = any_network(random);
    RunOptions options = sparse_in(any_operand_type(random));
    options.verify = true;
    const DType weights = random.among({DType::int4, DType::mxfp4, DType::int8, DType::e4m3});
    if (random.one_in(2) && can_widen(weights, *options.dtype)) {
      options.weights_dtype = weights;
      if (weights != DType::mxfp4) options.group = random.among({0U, 4U, 12U, 64U});
    }
    if (needs_scale(*options.dtype) && random.one_in(2)) options.scales = Scales::dynamic;
    SCOPED_TRACE(fmt::format("seed {}: {}/{} in groups of {} with {}\n{}", seed,
                             info(*options.dtype).name,
                             info(options.weights_dtype.value_or(*options.dtype)).name,
                             options.group, settings, describe(network.graph)));

    const RunResult result = run_workload(device_with(settings), network, options);
    EXPECT_EQ(mismatch_in(result), "");
    Counters counters = test::total_of(result);
    counters.clipped_values = 0;
    EXPECT_EQ(counters,
              test::total_of(run_workload(device_with(settings), network, timed(options))));
    for (const LayerProfile& layer : result.layers)
      EXPECT_EQ(layer.layer.is_sparse, is_product(layer.layer.shape)) << layer.layer.name;
  }
}

TEST(Sparse, SplitsKOverCoresWithTheSameIntegers) {
  const auto result_with = [](uint64_t split) {
    RunOptions options = sparse_in(DType::int8);
    options.verify = true;
    return run_gemm(device_with("cores=3"), {.shape = {5, 7, 333}, .tiling = {.split = split}},
                    options);
  };
  const RunResult split = result_with(3);
  EXPECT_EQ(mismatch_in(split), "");
  EXPECT_EQ(output_bytes(split), output_bytes(result_with(1)));
}

/// Of one MATMUL.
Counters sparse_counters(const GemmShape& shape, const RunOptions& options) {
  const GemmRequest request{.shape = shape, .tiling = {shape.m, shape.n, shape.k}};
  return test::total_of(
      run_gemm(device_with("memory.kind=ideal mma.pipeline_cycles=1"), request, timed(options)));
}

TEST(Sparse, AFragmentIsTwiceAsDeep) {
  // A fragment is 2 cycles, and the pipeline adds 1.
  EXPECT_EQ(sparse_counters({16, 8, 32}, sparse_in(DType::fp16)).compute_cycles, 2 + 1);
  EXPECT_EQ(sparse_counters({16, 8, 33}, sparse_in(DType::fp16)).compute_cycles, 4 + 1);
  EXPECT_EQ(sparse_counters({16, 8, 128}, sparse_in(DType::int4)).compute_cycles, 2 + 1);
  EXPECT_EQ(sparse_counters({16, 8, 64}, sparse_in(DType::tf32)).compute_cycles, 8 + 1);
}

TEST(Sparse, OnlyTheKeptWeightsAndTheirPositionsMove) {
  const Counters counters = sparse_counters({3, 10, 67}, sparse_in(DType::fp16));
  const uint64_t operands = 3 * 67 * 2 + 34 * 10 * 2 + 17 * 10 / 2;
  EXPECT_EQ(counters.dram_read_bytes, operands);
  EXPECT_EQ(counters.engine_bytes, operands + 3UL * 10 * 4);
  EXPECT_EQ(counters.pruned_macs, 3 * 10 * 33);

  RunOptions narrow = sparse_in(DType::fp16);
  narrow.weights_dtype = DType::int4;
  narrow.group = 32;
  const Counters grouped = sparse_counters({1, 16, 64}, narrow);
  EXPECT_EQ(grouped.dram_read_bytes, 64 * 2 + 32 * 16 / 2 + 16 * 16 / 2 + 2 * 16 * 2);
  EXPECT_EQ(grouped.scale_operations, 32 * 16);
}

TEST(Sparse, ReadersOfOneMatrixShareItsCompressedForm) {
  const auto stored_bytes = [](int steps) {
    return run_workload(default_device(), test::steps_with_one_matrix(steps, 4, 64),
                        timed(sparse_in(DType::fp16)))
        .stored_bytes;
  };
  EXPECT_EQ(stored_bytes(1), 64 * 64 * 2 * 9 / 16);
  EXPECT_EQ(stored_bytes(3), stored_bytes(1));
}

TEST(Sparse, AProductWithoutWeightsInBStaysDense) {
  for (const auto& [origin, warning] :
       {std::pair(Origin::input, "no product"), {Origin::weights, "a product's A"}}) {
    GraphBuilder builder;
    const View a = test::seeded(builder, {4, 8}, origin);
    const Workload workload =
        test::ending_in(builder, builder.product(a, test::seeded(builder, {8, 4}, Origin::input)));
    const RunResult result = run_workload(default_device(), workload, sparse_in(DType::fp16));
    EXPECT_EQ(test::total_of(result).pruned_macs, 0);
    EXPECT_THAT(result.workload.warnings, ElementsAre(HasSubstr(warning)));
  }
}

TEST(Sparse, AccuracyIsAgainstTheUnprunedWeights) {
  RunOptions options = sparse_in(DType::fp16);
  options.verify = options.accuracy = true;
  const RunResult result =
      run_workload(default_device(), test::chain({GemmShape{32, 32, 64}}), options);
  EXPECT_EQ(mismatch_in(result), "");
  // The lesser two of four even draws have a fifth of the squares.
  EXPECT_NEAR(run_json(result)["accuracy"]["relative_error"], std::sqrt(0.2), 0.04);
}

TEST(Sparse, WhatCannotBeSparseIsRefusedWithTheWayOut) {
  const auto gemm = [](const RunOptions& options, const Tiling& tiling = {}) {
    return [=] { run_gemm(default_device(), {.shape = {8, 8, 64}, .tiling = tiling}, options); };
  };
  EXPECT_THAT(gemm({.is_sparse = true}), refuses("sparsity", "--engine mma"));
  EXPECT_THAT(gemm(sparse_in(DType::int8), {.k = 6}), refuses("multiple"));
  RunOptions grouped = sparse_in(DType::fp16);
  grouped.weights_dtype = DType::int4;
  grouped.group = 6;
  EXPECT_THAT(gemm(grouped), refuses("--group", "multiple of 4"));

  const ConvAxis axis{4, 3};
  const Workload on_lanes = test::side_by_side({{.name = "conv",
                                                 .shape = ConvShape{1, axis, axis, 4, 4, 4},
                                                 .tiling = {.on_vector_unit = true}}});
  EXPECT_THAT([&] { run_workload(default_device(), on_lanes, sparse_in(DType::int8)); },
              refuses("sparse"));

  Platform platform(default_device());
  Ring ring(platform.bus(), platform.driver().allocate(8 * kDescriptorBytes));
  ring.push(
      {Matmul{.b = 4, .sums = 16, .m = 1, .n = 1, .k = 4, .is_sparse = true, .positions = 8}});
  EXPECT_THROW(ring.wait(), DeviceFault);
}

TEST(Sparse, TheDriverTakesKeptWeightsAndPositions) {
  // One column keeps places 0, 3 and 4, and the other 1, 2 and 5, of six.
  const std::vector<uint8_t> a{1, 2, 4, 8, 16, 32};
  for (const bool transposed : {false, true}) {
    using Bytes = std::vector<uint8_t>;
    Platform platform(default_device());
    Driver& driver = platform.driver();
    Gemm gemm{
        .shape = {1, 2, 6},
        .a = test::upload(driver, a),
        .b = test::upload(
            driver, transposed ? Bytes{1, 2, 3, 99, 4, 5, 6, 99} : Bytes{1, 4, 2, 5, 3, 6, 99, 99}),
        .d = driver.allocate(8),
        .transpose_b = transposed,
        .unit = Unit::mma,
        .positions = test::upload(driver, transposed ? Bytes{0x8C, 0xD9} : Bytes{0x9C, 0xD8})};
    driver.enqueue(gemm);
    EXPECT_THAT(test::download(driver, gemm.d),
                ElementsAre(1 + 2 * 8 + 3 * 16, 0, 0, 0, 4 * 2 + 5 * 4 + 6 * 32, 0, 0, 0));
    gemm.unit = Unit::array;
    EXPECT_THAT([&] { driver.check(gemm); }, refuses("sparsity"));
  }
}

TEST(Sparse, ATopologyAsksForItLayerByLayer) {
  const ScratchFolder folder;
  const std::string path =
      folder.write("net.csv", "Layer,M,N,K,Sparsity\na,8,8,64,2:4\nb,8,8,64,4:4\n");
  const auto run_with = [&](const RunOptions& options) {
    return run({WorkloadFile{path}, default_device(), options});
  };
  const auto pruned_macs = [](const RunResult& result) {
    return std::pair(result.layers[0].counters.pruned_macs, result.layers[1].counters.pruned_macs);
  };
  const RunResult on_mma = run_with({.verify = true, .unit = Unit::mma});
  EXPECT_EQ(mismatch_in(on_mma), "");
  EXPECT_EQ(pruned_macs(on_mma), std::pair(2048UL, 0UL));
  EXPECT_THAT(on_mma.workload.warnings, ElementsAre());
  EXPECT_EQ(pruned_macs(run_with(sparse_in(DType::int8))), std::pair(2048UL, 2048UL));
  EXPECT_EQ(pruned_macs(run_with(sparse_in(DType::int8, false))), std::pair(0UL, 0UL));

  const RunResult on_array = run_with({});
  EXPECT_EQ(pruned_macs(on_array), std::pair(0UL, 0UL));
  EXPECT_THAT(on_array.workload.warnings,
              ElementsAre(AllOf(HasSubstr("simulated dense"), HasSubstr("--engine mma"))));
}

TEST(Peaks, AreStatedDenseAndSparse) {
  const Json dense =
      run_json(run_gemm(default_device(), {{8, 8, 8}}, sparse_in(DType::fp16, false)));
  EXPECT_EQ(dense["peak_tops"], 2.048);
  EXPECT_EQ(dense["sparse_peak_tops"], 4.096);
  EXPECT_DOUBLE_EQ(dense["total"]["utilisation"], dense["total"]["tops"].get<double>() / 2.048);
  const Json array = device_json(default_device(), {});
  EXPECT_EQ(array["sparse_peak_tops"], array["peak_tops"]);
}

TEST(Peaks, EachLayerHasItsOwnTypeAndRate) {
  const GemmShape shape{256, 256, 256};
  Workload workload = test::side_by_side({{"wide", shape}, {"narrow", shape}});
  workload.graph.nodes[1].label.is_sparse = true;
  const DeviceConfig device = device_with("memory.kind=ideal dma.bytes_per_cycle=512");
  const RunResult result = run_workload(
      device, workload,
      timed({.dtype = DType::fp16, .unit = Unit::mma, .layer_types = {{"narrow", DType::int8}}}));
  const Json json = run_json(result);
  EXPECT_EQ(json["peak_tops"], 4.096);
  EXPECT_EQ(json["sparse_peak_tops"], 8.192);

  const auto check = [](const Json& row, double peak_tops, double macs_pj) {
    EXPECT_DOUBLE_EQ(row["utilisation"], row["tops"].get<double>() / peak_tops);
    EXPECT_DOUBLE_EQ(row["energy_pj_by_component"]["macs"], macs_pj);
  };
  const Json& wide = json["layers"].front();
  const Json& narrow = json["layers"].back();
  EXPECT_EQ(std::pair(wide["dtype"], wide["sparse"]), std::pair(Json("fp16"), Json(false)));
  EXPECT_EQ(std::pair(narrow["dtype"], narrow["sparse"]), std::pair(Json("int8"), Json(true)));
  const double macs = real(macs_of(shape));
  check(wide, 2.048, macs * device.energy.fp16_mac_pj);
  check(narrow, 8.192, macs / 2 * device.energy.int8_mac_pj);
  check(json["total"], 8.192,
        macs * device.energy.fp16_mac_pj + macs / 2 * device.energy.int8_mac_pj);
  EXPECT_GT(narrow["utilisation"], 0.7);

  // A column's scale is one operation for each output.
  EXPECT_DOUBLE_EQ(narrow["energy_pj_by_component"]["vector"],
                   256 * 256 * device.energy.vector_operation_pj);
  // The unit is as busy with a slow MAC as with four fast ones.
  EXPECT_DOUBLE_EQ(pe_use_of(result, 1).busy_share(0, 0),
                   (macs / 1024 + macs / 4096) / json["total"]["cycles"].get<double>());
}

}  // namespace
}  // namespace systole
