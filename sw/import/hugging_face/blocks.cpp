#include "sw/import/hugging_face/blocks.h"

#include <fmt/core.h>

#include "sc_models/base/text.h"
#include "sw/import/hugging_face/activations.h"

namespace systole::hugging_face {

void Blocks::enter(std::optional<size_t> block) { block_ = block ? std::to_string(*block) : ""; }

void Blocks::row(std::string_view name) {
  label = {.name = block_.empty() ? std::string(name) : fmt::format("block{}.{}", block_, name),
           .stands_alone = true};
}

void Blocks::aside(std::string_view name) {
  row(name);
  label.stands_alone = false;
}

Spellings Blocks::name_of(std::string_view module, std::string_view part) const {
  return spellings_of({block_.empty() ? "" : model_.family.names.block, block_, module, part});
}

View Blocks::weights(std::string_view module, const Sizes& shape, std::string_view part) {
  const Spellings name = name_of(module, part);
  return add({.name = name.front(),
              .shape = shape,
              .origin = Origin::weights,
              .values = checkpoint_.values_of(name, shape)});
}

Dense Blocks::dense(std::string_view module, uint64_t inputs, uint64_t outputs, bool has_bias) {
  const bool lies_ready = model_.family.design.is_gpt2 && !block_.empty();
  const View matrix = lies_ready ? weights(module, {inputs, outputs})
                                 : transpose(weights(module, {outputs, inputs}), {1, 0});
  if (!has_bias) return {matrix};
  return {matrix, weights(module, {outputs}, "bias")};
}

Dense Blocks::joined(const std::vector<Dense>& parts) {
  aside("weights");
  std::vector<View> matrices;
  std::vector<View> biases;
  for (const Dense& part : parts) {
    matrices.push_back(part.weights);
    if (part.bias) biases.push_back(*part.bias);
  }
  const View matrix = concat(matrices, 1);
  if (biases.empty()) return {matrix};
  return {matrix, concat(biases, 0)};
}

Dense Blocks::columns(const Dense& whole, uint64_t first, uint64_t count) {
  const View matrix = slice(whole.weights, 1, first, count);
  if (!whole.bias) return {matrix};
  return {matrix, slice(*whole.bias, 0, first, count)};
}

View Blocks::linear(std::string_view name, const View& x, const Dense& dense, op::Finish finish) {
  row(name);
  const GemmShape gemm{x.elements() / x.shape.back(), dense.weights.shape[1], x.shape.back()};
  in_context("layer " + in_quotes(label.name), [&] { validate(gemm); });
  Sizes shape = x.shape;
  shape.back() = gemm.n;
  return reshape(product(reshape(x, {gemm.m, gemm.k}), dense.weights, finish, dense.bias), shape);
}

View Blocks::linear(std::string_view name, const View& x, std::string_view module, uint64_t outputs,
                    bool has_bias) {
  return linear(name, x, dense(module, x.shape.back(), outputs, has_bias));
}

View Blocks::norm(std::string_view name, const View& x, std::string_view module) {
  row(name);
  const bool is_rms = model_.is_like_llama();
  const View scale = weights(module, {x.shape.back()}, "weight|gamma");
  const View shift = is_rms ? number(0) : weights(module, {x.shape.back()}, "bias|beta");
  return apply_to_rows(is_rms ? Function::rms_norm : Function::layer_norm, 1,
                       {x, scale, shift, number(model_.epsilon)});
}

View Blocks::activate(std::string_view name, const View& x, std::string_view activation) {
  row(name);
  return activation_called(activation.empty() ? std::string_view(model_.activation) : activation)(
      *this, x);
}

View Blocks::sum(std::string_view name, const View& one, const View& other) {
  row(name);
  return apply(Function::add, {one, other});
}

View Blocks::counting(uint64_t first, uint64_t count) {
  return slice(ramp(first + count), 0, first, count);
}

}  // namespace systole::hugging_face
