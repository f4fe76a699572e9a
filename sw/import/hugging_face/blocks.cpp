#include "sw/import/hugging_face/blocks.h"

#include <fmt/core.h>

#include "sc_models/base/text.h"
#include "sw/import/hugging_face/activations.h"

namespace systole::hugging_face {

void Blocks::enter(const Model& model, const Step& step, std::string_view prefix) {
  model_ = &model;
  step_ = step;
  prefix_ = prefix;
  block_.reset();
}

void Blocks::row(std::string_view name) {
  label = {.name = block_ ? fmt::format("{}block{}.{}", prefix_, *block_, name)
                          : fmt::format("{}{}", prefix_, name),
           .stands_alone = true,
           .step = step_.number};
}

void Blocks::aside(std::string_view name) {
  row(name);
  label.stands_alone = false;
}

View Blocks::once(const std::string& key, const std::function<View()>& make) {
  const auto found = made_.find(key);
  return found != made_.end() ? found->second : made_.emplace(key, make()).first->second;
}

View Blocks::input(const std::string& name, const Sizes& shape, Kind kind,
                   const Values& otherwise) {
  return once(name, [&] {
    return add({name, shape, kind, Origin::input, pass_.inputs.values_of(name, otherwise)});
  });
}

Spellings Blocks::name_of(std::string_view module, std::string_view part) const {
  if (!block_) return spellings_of({module, part});
  return spellings_of({model_->names.block, std::to_string(*block_), module, part});
}

View Blocks::weights(std::string_view module, const Sizes& shape, std::string_view part) {
  const Spellings name = name_of(module, part);
  return once(name.front(), [&] {
    return add({.name = name.front(),
                .shape = shape,
                .origin = Origin::weights,
                .values = checkpoint_.values_of(name, shape)});
  });
}

Dense Blocks::dense(std::string_view module, uint64_t inputs, uint64_t outputs, bool has_bias) {
  const View matrix = model_->saves_inputs_first && block_
                          ? weights(module, {inputs, outputs})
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
    biases.push_back(part.bias ? *part.bias : broadcast(number(0), {part.weights.shape[1]}));
  }
  const View matrix = concat(matrices, 1);
  if (!parts.front().bias) return {matrix};
  return {matrix, concat(biases, 0)};
}

Dense Blocks::columns(const Dense& whole, uint64_t first, uint64_t count) {
  return whole.with([&](const View& view) { return slice(view, view.rank() - 1, first, count); });
}

View Blocks::linear(std::string_view name, const View& x, const Dense& dense, op::Finish finish) {
  row(name);
  const GemmShape gemm{x.elements() / x.shape.back(), dense.weights.shape[1], x.shape.back()};
  in_context("layer " + in_quotes(label.name), [&] { validate(gemm); });
  Sizes shape = x.shape;
  shape.back() = gemm.n;
  return reshape(
      product(reshape(x, {gemm.m, gemm.k}), dense.weights, std::move(finish), dense.bias), shape);
}

View Blocks::linear(std::string_view name, const View& x, std::string_view module, uint64_t outputs,
                    bool has_bias) {
  return linear(name, x, dense(module, x.shape.back(), outputs, has_bias));
}

View Blocks::project_back(std::string_view name, const View& x, std::string_view module,
                          bool has_bias) {
  return linear(name, x, dense(module, x.shape.back(), model_->width, has_bias),
                {.scale = model_->branch_scale()});
}

Dense Blocks::norm_weights(std::string_view module, const Sizes& shape, double gain) {
  const Norm& kind = model_->norm;
  if (!kind.has_scale) return {number(gain)};
  aside("weights");
  const View saved = weights(module, shape, "weight|gamma");
  const View scale = once("scale " + describe(saved), [&] {
    return times(kind.scale_is_less_one ? apply(Function::add, {saved, number(1)}) : saved, gain);
  });
  if (!kind.has_shift) return {scale};
  return {scale, times(weights(module, shape, "bias|beta"), gain)};
}

View Blocks::norm(std::string_view name, const View& x, const Dense& weights, double held) {
  row(name);
  const View shift = weights.bias ? *weights.bias : number(0);
  return apply_to_rows(model_->norm.is_rms ? Function::rms_norm : Function::layer_norm, 1,
                       {x, weights.weights, shift, number(model_->norm.epsilon * held * held)});
}

View Blocks::norm(std::string_view name, const View& x, std::string_view module) {
  return norm(name, x, norm_weights(module, {x.shape.back()}));
}

View Blocks::stream_norm(std::string_view name, const View& x, std::string_view module) {
  if (module.empty()) return x;
  return norm(name, x, norm_weights(module, {x.shape.back()}), model_->stream_scale);
}

View Blocks::activate(std::string_view name, const View& x, std::string_view activation) {
  row(name);
  return activation_called(activation.empty() ? std::string_view(model_->activation) : activation)(
      *this, x);
}

View Blocks::sum(std::string_view name, const View& one, const View& other) {
  row(name);
  return apply(Function::add, {one, other});
}

View Blocks::times(const View& x, double factor) {
  return factor == 1 ? x : apply(Function::multiply, {x, number(factor)});
}

View Blocks::counting(uint64_t first, uint64_t count) {
  return slice(ramp(first + count), 0, first, count);
}

}  // namespace systole::hugging_face
