#include "tb/run/gemm_workload.h"

#include <cmath>

#include "sc_models/numerics/packing.h"
#include "sw/io/npy.h"
#include "sw/ir/builder.h"
#include "sw/ir/seeding.h"
#include "tb/run/result.h"
#include "tb/run/scheme.h"

namespace systole {
namespace {

/// The host rounds by way of FP32. Where that lands on a tie, the next FP32 number stands in, so
/// that the device still gets what one rounding gives.
Stored keeping_unrounded(std::vector<double> numbers, const Stored& rounded, const Format& format) {
  for (uint64_t i = 0; i < numbers.size(); ++i) {
    double wanted = 0;
    decode(rounded, i, {&wanted, 1});
    const auto single = static_cast<float>(numbers[i]);
    if (format.decode(format.round(single)) != wanted)
      numbers[i] = std::nextafter(single, static_cast<float>(wanted));
  }
  return store(numbers);
}

Stored read_operand(const std::string& path, const Tensor& tensor, bool keep_unrounded) {
  const DType dtype = *tensor.format;
  const uint64_t rows = tensor.shape[0];
  const uint64_t cols = tensor.shape[1];
  std::vector<double> unrounded;
  const bool is_rounded = info(dtype).is_float && info(dtype).is_operand;
  std::vector<uint8_t> bytes =
      read_npy(path, dtype, rows, cols, keep_unrounded && is_rounded ? &unrounded : nullptr);
  if (dtype == DType::int4) {
    std::vector<uint8_t> unpacked(rows * cols);
    for (uint64_t row = 0; row < rows; ++row)
      unpack_nibbles(&bytes[row * row_bytes(dtype, cols)], 0, cols, &unpacked[row * cols]);
    return store(Encoding::int8, std::move(unpacked));
  }
  // An engine ignores the low 13 bits of a TF32 word, so they must not be rounded into the rest.
  for (size_t i = 0; dtype == DType::tf32 && i < bytes.size(); i += 4) {
    bytes[i] = 0;
    bytes[i + 1] &= 0xE0;
  }
  Stored rounded = store(encoding_of(dtype), std::move(bytes));
  if (unrounded.empty()) return rounded;
  return keeping_unrounded(std::move(unrounded), rounded, info(dtype));
}

}  // namespace

Workload gemm_workload(const GemmRequest& request, const RunOptions& options) {
  const Precision precision = precision_for(options);
  validate(request.shape);
  const uint64_t m = request.shape.m;
  const uint64_t n = request.shape.n;
  const uint64_t k = request.shape.k;
  const DType sums = Arithmetic{{}, precision.dtype, precision.float_sums}.sum_dtype();
  Workload workload{.name = "gemm " + describe(request.shape), .is_bare = true};
  GraphBuilder builder;
  builder.label = {.name = "gemm", .stands_alone = true, .tiling = request.tiling};

  uint64_t stream = 0;
  const auto operand = [&](Tensor tensor, const std::string& path) {
    tensor.values = FullRange{*tensor.format, options.seed, stream++};
    if (!path.empty()) {
      // Pruning goes by the file's own numbers.
      const bool is_pruned = tensor.origin == Origin::weights && options.is_sparse == true;
      tensor.values = read_operand(path, tensor, options.interprets() || is_pruned);
      workload.files.push_back(path);
    }
    return builder.add(std::move(tensor));
  };
  const View a =
      operand({.name = "a", .shape = {m, k}, .origin = Origin::input, .format = precision.dtype},
              request.a_path);
  const View b = operand({.name = "b",
                          .shape = {k, n},
                          .origin = Origin::weights,
                          .format = asks_for_groups(options) && precision.weights_dtype
                                        ? precision.dtype
                                        : precision.weights_dtype.value_or(precision.dtype)},
                         request.b_path);
  op::Finish finish;
  std::optional<View> c;
  if (!request.c_path.empty()) {
    finish.third = op::Finish::Third::addend;
    c = operand({.name = "c", .shape = {m, n}, .origin = Origin::input, .format = sums},
                request.c_path);
  }
  if (precision.dtype == DType::int16 && !options.simulation.timing_only &&
      largest_in(builder.graph.tensor_of(a)) * largest_in(builder.graph.tensor_of(b)) *
              static_cast<double>(k) >
          info(sums).largest) {
    workload.warnings.emplace_back(
        "with operands so large, sums of int16 may pass 2^31, and then they wrap as the hardware's "
        "do");
  }
  const View d = builder.product(a, b, finish, c);
  builder.graph.tensors[d.tensor].format = sums;
  builder.output("d", d);
  workload.graph = std::move(builder.graph);
  return workload;
}

}  // namespace systole
