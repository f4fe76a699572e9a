#include "tb/run/layer_job.h"

#include <algorithm>

#include "sw/io/npy.h"

namespace systole {
namespace {

constexpr uint64_t kStreamsPerLayer = 8;

/// Calls `copy(offset, piece)` for each piece of a tensor, with a buffer that is left untouched.
void for_each_piece(uint64_t bytes, const Slab& staging, const auto& copy) {
  for (uint64_t offset = 0; offset < bytes; offset += kStagingBytes) {
    copy(offset, std::span(staging.get(), std::min(kStagingBytes, bytes - offset)));
  }
}

/// A batched product runs as the convolution that it equals.
Shape for_the_driver(const Shape& shape) {
  const auto* batched = std::get_if<BatchedGemmShape>(&shape);
  return batched != nullptr ? batched->as_convolution() : shape;
}

}  // namespace

Slab map_staging(uint64_t bytes) { return map_slab(std::clamp<uint64_t>(bytes, 1, kStagingBytes)); }

LayerJob::LayerJob(const Layer& layer, const Arithmetic& arithmetic, DType output_dtype,
                   uint64_t seed, uint64_t index, std::optional<DType> weights_dtype)
    : layer_(layer), arithmetic_(arithmetic), output_{output_dtype, output_matrix(layer.shape)} {
  const DType dtype = arithmetic.dtype;
  const auto add = [&](DType type, const Matrix& matrix, const Source& source) {
    const uint64_t stream = index * kStreamsPerLayer + inputs_.size() % kStreamsPerLayer;
    inputs_.push_back({type, matrix, source, SeededTensor(type, seed, stream, dtype)});
  };
  for (const Matrix& matrix : operand_matrices(layer.shape)) {
    const Source source = layer.source(inputs_.size());
    const bool may_be_narrow =
        is_product(layer.shape) && inputs_.size() == kB && source.kind == Source::Kind::weights;
    add(may_be_narrow ? weights_dtype.value_or(dtype) : dtype, matrix, source);
  }
  if (!is_product(layer.shape)) return;

  const DType sum = arithmetic.sum_dtype();
  add(sum, {}, {Source::Kind::weights});
  add(sum, {layer.bias ? 1U : 0U, output_.matrix.cols}, {Source::Kind::weights});
  if (output_dtype == sum) return;
  const auto seeded_as = [&](const Tensor& tensor) {
    return tensor.is_made() ? std::nullopt : std::optional(tensor.dtype);
  };
  scale_ = scale_for_sums(dtype, seeded_as(inputs_[kA]), seeded_as(inputs_[kB]),
                          product_of(layer.shape).k, layer.relu);
}

void LayerJob::use_files(const std::string& a_path, const std::string& b_path,
                         const std::string& c_path) {
  inputs_[kA].path = a_path;
  inputs_[kB].path = b_path;
  inputs_[kC].path = c_path;
  if (!c_path.empty()) inputs_[kC].matrix = output_.matrix;
}

void LayerJob::read_files(bool keep_unrounded) {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    Tensor& tensor = inputs_[i];
    if (tensor.path.empty()) continue;
    tensor.given = read_npy(tensor.path, tensor.dtype, tensor.matrix.rows, tensor.matrix.cols,
                            keep_unrounded && i != kC ? &tensor.unrounded : nullptr);
  }
}

uint64_t LayerJob::bytes() const {
  uint64_t total = output_.bytes();
  for (const Tensor& tensor : inputs_) total = saturating_sum({total, tensor.bytes()});
  return total;
}

Task LayerJob::task() const {
  if (!is_product(layer_.shape)) return {vector_work()};
  const Shape shape = for_the_driver(layer_.shape);
  const Tensor& a = inputs_[kA];
  const Tensor& b = inputs_[kB];
  const OutputStage stage{output_.dtype, inputs_[kBias].buffer, scale_, layer_.relu};
  if (const auto* conv = std::get_if<ConvShape>(&shape)) {
    return {Convolution{*conv, a.dtype, *a.buffer, *b.buffer, *output_.buffer, stage,
                        arithmetic_.unit, arithmetic_.float_sums, b.dtype, layer_.tiling}};
  }
  return {Gemm{.shape = std::get<GemmShape>(shape),
               .dtype = a.dtype,
               .a = *a.buffer,
               .b = *b.buffer,
               .d = *output_.buffer,
               .c = inputs_[kC].buffer,
               .output_stage = stage,
               .unit = arithmetic_.unit,
               .float_sums = arithmetic_.float_sums,
               .weights_dtype = b.dtype,
               .tiling = layer_.tiling}};
}

/// The unit passes on its first operand. That should be a whole one, and the oldest: a residual
/// connection then keeps values in range through a network of any depth.
VectorWork LayerJob::vector_work() const {
  VectorWork work{std::get<VectorShape>(layer_.shape), output_.dtype, {}, *output_.buffer};
  for (const Tensor& tensor : inputs_) work.operands.push_back(*tensor.buffer);
  const auto first =
      std::ranges::max_element(inputs_, {},
                               [&](const Tensor& tensor) {
                                 return std::pair(std::min(tensor.bytes(), output_.bytes()),
                                                  tensor.is_made() ? ~tensor.source.layer : 0);
                               }) -
      inputs_.begin();
  std::swap(work.operands.front(), work.operands[first]);
  std::swap(work.shape.operands.front(), work.shape.operands[first]);
  return work;
}

std::vector<uint8_t> LayerJob::download(Driver& driver, bool keep) const {
  if (!keep) {
    for_each_piece(output_.bytes(), map_staging(output_.bytes()),
                   [&](uint64_t offset, std::span<uint8_t> piece) {
                     driver.copy_from_device(*output_.buffer, piece, offset);
                   });
    return {};
  }
  std::vector<uint8_t> bytes(output_.bytes());
  driver.copy_from_device(*output_.buffer, bytes);
  return bytes;
}

ReferenceProblem LayerJob::problem(const MmaArithmetic& mma) const {
  const Tensor& a = inputs_[kA];
  const Tensor& b = inputs_[kB];
  const MmaDatapath datapath = arithmetic_.unit == Unit::mma
                                   ? mma_datapath(mma, a.dtype, arithmetic_.sum_dtype()).value()
                                   : MmaDatapath();
  return {layer_.shape,
          a.dtype,
          a.values(),
          b.values(),
          inputs_[kC].values(),
          inputs_[kBias].values(),
          output_.dtype,
          scale_,
          layer_.relu,
          datapath,
          a.unrounded,
          b.unrounded,
          b.dtype};
}

std::vector<uint8_t> LayerJob::Tensor::values() const {
  if (!path.empty() || is_made() || bytes() == 0) return given;
  std::vector<uint8_t> all(bytes());
  seeded.fill(0, all);
  return all;
}

void LayerJob::Tensor::upload(Driver& driver, bool values, const Slab& staging) const {
  if (!path.empty()) {
    driver.copy_to_device(*buffer, given);
    return;
  }
  for_each_piece(bytes(), staging, [&](uint64_t offset, std::span<uint8_t> piece) {
    if (values) seeded.fill(offset, piece);
    driver.copy_to_device(*buffer, piece, offset);
  });
}

}  // namespace systole
