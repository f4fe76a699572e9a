#include "tb/reference/judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "sc_models/base/text.h"
#include "tb/reference/attention_bounds.h"
#include "tb/reference/interleave.h"
#include "tb/reference/reference_formats.h"
#include "tb/reference/walk.h"

namespace systole {
namespace {

using reference::Interval;

/// Weights can be large, so they are gone through in pieces of so many elements.
constexpr uint64_t kPieceElements = 1 << 14;

uint64_t columns_of(const View& view) { return view.shape.empty() ? 1 : view.shape.back(); }

double number_in(const Tensor& tensor, uint32_t bits) {
  return reference::decode(*tensor.format, bits) * tensor.scale;
}

/// What the elements of a tensor can stand for, if numbers within `exact` are rounded into it.
Interval rounded_into(const Tensor& tensor, Interval exact) {
  if (exact.is_anything()) return exact;
  const bool keeps_bits = tensor.format == DType::int32 && tensor.scale == 1;
  const Interval scaled = exact.widened(keeps_bits ? 0 : 4 * reference::kFp32Rounding);
  const auto round = [&](double number) {
    return number_in(tensor, reference::encode(*tensor.format, number / tensor.scale));
  };
  return {round(scaled.low), round(scaled.high)};
}

template <typename Number>
void overwrite(Interpreter<Number>& interpreter, const View& view, const Tensor& holder,
               std::span<const uint32_t> elements) {
  std::vector<Number> numbers;
  for (uint64_t first = 0; first < elements.size(); first += kPieceElements) {
    numbers.resize(std::min(kPieceElements, elements.size() - first));
    for (size_t i = 0; i < numbers.size(); ++i)
      numbers[i] = Number(number_in(holder, elements[first + i]));
    interpreter.write(view, first, numbers);
  }
}

bool has_gelu(const Node& node) {
  const auto* expression = std::get_if<op::Expression>(&node.op);
  return expression != nullptr &&
         std::ranges::any_of(expression->code, [](const Instruction& step) {
           return info(step.function).op == VectorOp::gelu;
         });
}

/// Where the imported graph gives NaN it says nothing, so the compiler is free. A GELU may
/// stand for nodes whose constants the file has rounded, which can tip a quantised result.
Verdict compare_rewritten(std::span<const double> compiled, std::span<const double> imported,
                          uint64_t cols, bool allow_for_gelu = false, double step = 0) {
  double largest = 0;
  for (const double value : imported) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  // A mask's huge numbers must not loosen the bound on the others.
  const double least_bound = allow_for_gelu ? std::max(0x1p-9 * largest, step)
                                            : 0x1p-20 * std::clamp(largest, 0x1p-20, 1.0);
  Verdict verdict{.outputs = imported.size()};
  for (uint64_t i = 0; i < imported.size(); ++i) {
    const double want = imported[i];
    const double bound = least_bound + 0x1p-26 * std::abs(want);
    const bool agrees = compiled[i] == want || std::isnan(want) ||
                        (std::isfinite(want) && std::abs(compiled[i] - want) <= bound);
    if (agrees || verdict.mismatches++ > 0) continue;
    verdict.first_mismatch =
        fmt::format("row {}, column {} is {:.6g} as compiled, and {:.6g} in the imported graph",
                    i / cols, i % cols, compiled[i], want);
  }
  return verdict;
}

/// A product is gone through up to three times, the first of them bit for bit.
RowsDone in_pass(uint64_t pass, const Node& node, const Judge::Progress& progress) {
  if (!progress) return {};
  const std::string& name = node.label.name;
  const std::string activity = pass == 0 ? "verifying " + name : "comparing " + name + " with FP64";
  const uint64_t macs = macs_of(node);
  const uint64_t row_macs = macs / (node.output.elements() / columns_of(node.output));
  return [=, &progress](uint64_t rows) {
    progress(activity, (pass * macs + std::min(rows * row_macs, macs)) / 3);
  };
}

/// Keeps the first check that fails.
void add_check(Verdict& verdict, const Verdict& check) {
  if (verdict.mismatches > 0) return;
  verdict.mismatches = std::min(check.mismatches, std::max<uint64_t>(verdict.outputs, 1));
  verdict.first_mismatch = check.first_mismatch;
}

}  // namespace

Judge::Judge(const Graph& imported, const Graph& compiled, const std::vector<Node>& preparation,
             const Engine& engine, Look look)
    : imported_(imported),
      engine_(engine),
      look_(std::move(look)),
      plan_(reference::interleaved(compiled, preparation, steps_)),
      as_imported_(imported),
      as_compiled_(plan_),
      as_held_(plan_) {
  for (size_t layer = 0; layer < steps_.size(); ++layer)
    plan_.nodes[steps_[layer]].label.tiling.split =
        engine.k_parts.empty() ? 1 : engine.k_parts[layer];
  std::vector<bool> is_prepared(plan_.tensors.size());
  for (const Node& node : preparation) is_prepared[node.output.tensor] = true;
  for (const Node& node : compiled.nodes) {
    const TensorId id = node.output.tensor;
    if (!is_prepared[id] || prepared_.contains(id)) continue;
    const Tensor& tensor = plan_.tensors[id];
    prepared_[id].resize(row_bytes(*tensor.format, tensor.elements()));
    look_(id, 0, prepared_[id]);
  }
}

Verdict Judge::check(size_t layer, const Progress& progress) {
  const Node& node = plan_.nodes[steps_.at(layer)];
  const Bits got = look_at(node.output);
  Verdict verdict{.outputs = got.size()};
  add_check(verdict, check_preparation(steps_[layer]));
  const Verdict device = check_device(node, got, progress);
  const Verdict compiler = check_compiler(node, got, progress);
  add_check(verdict, compiler);
  add_check(verdict, device);
  const Node* unseen = std::exchange(unseen_, nullptr);
  if (unseen != nullptr && verdict.mismatches > 0)
    verdict.first_mismatch.insert(0,
                                  "here or in " + in_quotes(unseen->label.name) + " before it, ");
  verdict.error = compiler.error;
  ++next_step_;
  return verdict;
}

Verdict Judge::check_unseen(size_t layer, const Progress& progress) {
  unseen_ = &plan_.nodes[steps_.at(layer)];
  const Node& node = *unseen_;
  Verdict verdict{.outputs = node.output.elements()};
  add_check(verdict, check_preparation(steps_[layer]));
  as_held_.skip();
  const Bits bits = held_product(node).bits(in_pass(0, node, progress));
  overwrite(as_held_, node.output, plan_.tensor_of(node.output), bits);
  const Verdict compiler = check_compiler(node, bits, progress);
  add_check(verdict, compiler);
  verdict.error = compiler.error;
  ++next_step_;
  return verdict;
}

Verdict Judge::check_output(size_t output, std::span<const uint8_t> downloaded) {
  const View& view = plan_.outputs.at(output).view;
  const View& named = imported_.outputs.at(output).view;
  Verdict verdict{.outputs = view.elements()};
  add_check(verdict, check_preparation(plan_.nodes.size()));
  as_compiled_.run_until(plan_.nodes.size());
  as_imported_.run_until(imported_.nodes.size());

  const DType format = *plan_.tensor_of(view).format;
  if (view.shape != named.shape || downloaded.size() != row_bytes(format, view.elements())) {
    return {verdict.outputs, std::max<uint64_t>(verdict.outputs, 1),
            fmt::format("it has {} bytes as {} and should be {}", downloaded.size(),
                        describe(view.shape), describe(named.shape))};
  }
  if (view.elements() == 0) return verdict;
  add_check(verdict,
            compare_rewritten(as_compiled_.read(view), as_imported_.read(named), columns_of(view)));
  add_check(verdict,
            check_bounds(view, reference::elements_of(downloaded, format, view.elements())));
  return verdict;
}

/// Step 1, for the nodes before `end`.
Verdict Judge::check_preparation(size_t end) {
  Verdict verdict;
  while (next_step_ < end) {
    const View& view = plan_.nodes[next_step_++].output;
    const Tensor& tensor = plan_.tensor_of(view);
    as_held_.run_until(next_step_);
    if (!tensor.format) continue;
    const Bits got = look_at(view, /*as_prepared=*/true);
    if (verdict.mismatches == 0) {
      verdict = check_bounds(view, got);
      if (verdict.mismatches > 0)
        verdict.first_mismatch.insert(0, "in its operand " + in_quotes(tensor.name) + ", ");
    }
    overwrite(as_held_, view, tensor, got);
  }
  return verdict;
}

/// Step 2.
Verdict Judge::check_compiler(const Node& node, const Bits& got, const Progress& progress) {
  if (!node.source) {
    as_compiled_.run_until(next_step_ + 1);
    return {};
  }
  const Tensor& holder = plan_.tensor_of(node.output);
  const auto& [source, output] = *node.source;
  const bool has_error = uses_matrix_unit(node) && info(*holder.format).is_float;
  as_compiled_.run_until(next_step_);
  as_imported_.run_until(source);
  const bool is_unchanged = is_same_product(node, imported_.nodes[source]);

  Verdict verdict;
  if (is_unchanged && !has_error) {
    as_imported_.skip();
  } else {
    as_imported_.run_until(source + 1, in_pass(1, node, progress));
  }
  if (is_unchanged) {
    as_compiled_.skip();
  } else {
    as_compiled_.run_until(next_step_ + 1, in_pass(2, node, progress));
    verdict = compare_rewritten(as_compiled_.read(node.output), as_imported_.read(output),
                                columns_of(node.output), has_gelu(node),
                                holder.kind == Kind::integer ? 1 : 0);
  }
  if (has_error)
    verdict.error = error_against(as_imported_.read(output), got, *holder.format, holder.scale);
  overwrite(as_imported_, output, holder, got);
  overwrite(as_compiled_, node.output, holder, got);
  return verdict;
}

/// The same product of the same numbers need not be worked out to be compared.
bool Judge::is_same_product(const Node& compiled, const Node& imported) const {
  if (finish_of(compiled) == nullptr || finish_of(imported) == nullptr) return false;
  if (ragged_of(compiled) != nullptr) return false;  // Most of its weights play no part.
  const auto form_of = [](const Node& node) {
    const auto& [third, scale, relu, ceiling, sides, group, zero] = *finish_of(node);
    const reference::Convolutions all(node);
    return std::tuple(third, scale, relu, ceiling, sides, group, zero, all.each, all.padding,
                      all.count);
  };
  if (form_of(compiled) != form_of(imported) || compiled.source->output != imported.output)
    return false;
  for (size_t i = 0; i < compiled.inputs.size(); ++i) {
    const uint64_t elements = compiled.inputs[i].elements();
    for (uint64_t first = 0; first < elements; first += kPieceElements) {
      const uint64_t count = std::min(kPieceElements, elements - first);
      if (as_compiled_.read(compiled.inputs[i], first, count) !=
          as_imported_.read(imported.inputs[i], first, count)) {
        return false;
      }
    }
  }
  return true;
}

/// Step 3.
Verdict Judge::check_device(const Node& node, const Bits& got, const Progress& progress) {
  Verdict verdict;
  if (finish_of(node) != nullptr) {
    as_held_.skip();
    verdict = check_product(node, got, in_pass(0, node, progress));
  } else if (attention_of(node) != nullptr) {
    as_held_.skip();
    verdict = check_attention(node, got);
  } else {
    as_held_.run_until(next_step_ + 1);
    verdict = check_bounds(node.output, got);
  }
  overwrite(as_held_, node.output, plan_.tensor_of(node.output), got);
  return verdict;
}

Verdict Judge::check_attention(const Node& node, const Bits& got) {
  const DType format = *plan_.tensor_of(node.inputs[0]).format;
  const std::optional<MmaDatapath> datapath =
      engine_.mma ? mma_datapath(*engine_.mma, format, engine_.sum_format(format)) : std::nullopt;
  as_held_.write(node.output, 0,
                 reference::attention_bounds(node, plan_, held_inputs(node), datapath));
  return check_bounds(node.output, got);
}

Verdict Judge::check_product(const Node& node, const Bits& got, const RowsDone& rows_done) const {
  const reference::HeldProduct product = held_product(node);
  if (!product.has_sound_third())
    return {got.size(), got.size(), "what it adds has another format or scale than its sums"};
  return compare(got, product.bits(rows_done), *plan_.tensor_of(node.output).format,
                 columns_of(node.output));
}

reference::HeldProduct Judge::held_product(const Node& node) const {
  return {node, plan_, held_inputs(node),
          engine_.sum_format(*plan_.tensor_of(node.inputs[0]).format), engine_.mma};
}

reference::InputReader Judge::held_inputs(const Node& node) const {
  return [&](size_t input, uint64_t first, uint64_t count) {
    std::vector<double> numbers(count);
    std::ranges::transform(as_held_.read(node.inputs[input], first, count), numbers.begin(),
                           &Interval::low);
    return numbers;
  };
}

Verdict Judge::check_bounds(const View& view, const Bits& got) const {
  const Tensor& tensor = plan_.tensor_of(view);
  const uint64_t cols = columns_of(view);
  Verdict verdict{.outputs = got.size()};
  for (uint64_t first = 0; first < got.size(); first += kPieceElements) {
    const std::vector<Interval> exact =
        as_held_.read(view, first, std::min(kPieceElements, got.size() - first));
    for (uint64_t i = first; i < first + exact.size(); ++i) {
      if (got[i] == reference::encode(*tensor.format, exact[i - first].low / tensor.scale))
        continue;
      const double number = number_in(tensor, got[i]);
      const Interval want = rounded_into(tensor, exact[i - first]);
      if (want.holds(number) || verdict.mismatches++ > 0) continue;
      verdict.first_mismatch = fmt::format(
          "row {}, column {} is {:.9g} and should be {:.9g}{}", i / cols, i % cols, number,
          want.low, want.is_exact() ? "" : fmt::format(" to {:.9g}", want.high));
    }
  }
  return verdict;
}

Judge::Bits Judge::look_at(const View& view, bool as_prepared) const {
  const auto look = [&](TensorId tensor, uint64_t offset, std::span<uint8_t> bytes) {
    const auto kept = prepared_.find(tensor);
    if (!as_prepared || kept == prepared_.end()) return look_(tensor, offset, bytes);
    std::copy_n(&kept->second.at(offset), bytes.size(), bytes.begin());
  };
  return reference::look_at(plan_, view, 0, view.elements(), look);
}

}  // namespace systole
