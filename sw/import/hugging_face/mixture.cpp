#include "sw/import/hugging_face/mixture.h"

#include <string>

#include "sw/import/hugging_face/expert_weights.h"
#include "sw/import/hugging_face/routing.h"

namespace systole::hugging_face {
namespace {

/// A seeded correction is as small beside the scores as a trained one.
constexpr double kCorrectionSpread = 0.01;

/// "a|b" and "c" give "a.c|b.c".
std::string within(std::string_view module, std::string_view part) {
  std::string names;
  for (const std::string& name : spellings_of({module, part}))
    names += (names.empty() ? "" : "|") + name;
  return names;
}

std::optional<View> correction_of(Blocks& blocks, const Mixture& mixture) {
  const MixtureNames& names = mixture.names;
  if (names.correction.empty()) return std::nullopt;
  const Sizes shape{mixture.router.experts};
  const Sizes as_row{1, mixture.router.experts};
  const bool is_row =
      blocks.checkpoint().shape_of(blocks.name_of(names.module, names.correction)) == as_row;
  const View correction = blocks.weights(names.module, is_row ? as_row : shape, names.correction);
  if (auto* seeded = std::get_if<Seeded>(&blocks.graph.tensors[correction.tensor].values))
    seeded->spread = kCorrectionSpread;
  return Blocks::reshape(correction, shape);
}

View activated(Blocks& blocks, const Mixture& mixture, const View& gate, const View& up) {
  if (mixture.limit == 0)
    return blocks.apply(Function::multiply, {blocks.activate("experts_activation", gate), up});
  blocks.row("experts_activation");
  const auto with = [&](Function function, const View& x, double number) {
    return blocks.apply(function, {x, blocks.number(number)});
  };
  // As a SiLU, the gate is read once, and all of this becomes one program.
  const View steep = blocks.times(with(Function::minimum, gate, mixture.limit), mixture.steepness);
  const View opened = blocks.times(blocks.apply(Function::silu, {steep}), 1 / mixture.steepness);
  const View held =
      with(Function::maximum, with(Function::minimum, up, mixture.limit), -mixture.limit);
  return blocks.apply(Function::multiply, {opened, with(Function::add, held, 1)});
}

View routed(Blocks& blocks, const Mixture& mixture, const View& tokens) {
  const MixtureNames& names = mixture.names;
  const View logits = blocks.linear("router", tokens, within(names.module, names.router),
                                    mixture.router.experts, mixture.has_biases);
  blocks.graph.nodes.back().label.width = Width::wide;
  const ExpertWeights weights = expert_weights(blocks, mixture);
  Dispatch dispatch(blocks, mixture.router, logits, correction_of(blocks, mixture));
  const View rows = dispatch.sorted(tokens);
  const View gate = dispatch.linear("experts_gate", rows, weights.gate);
  const View up = dispatch.linear("experts_up", rows, weights.up);
  const double scale = mixture.router.scale * blocks.model().branch_scale();
  return dispatch.combined(
      dispatch.linear("experts_down", activated(blocks, mixture, gate, up), weights.down, scale));
}

View with_shared_expert(Blocks& blocks, const Mixture& mixture, const View& tokens,
                        const View& of_others) {
  const MixtureNames& names = mixture.names;
  const std::string module = within(names.module, names.shared);
  std::optional<View> share;
  if (!names.shared_share.empty()) {
    const View logit =
        blocks.linear("shared_logit", tokens, within(names.module, names.shared_share), 1, false);
    share = blocks.activate("shared_share", logit, "sigmoid");
  }
  const auto widened = [&](std::string_view name, std::string_view part) {
    return blocks.linear(name, tokens, within(module, part), mixture.shared_width, false);
  };
  const View gate = widened("shared_gate", names.gate);
  const View up = widened("shared_up", names.up);
  const View inner =
      blocks.apply(Function::multiply, {blocks.activate("shared_activation", gate), up});
  const View own = blocks.project_back("shared_down", inner, within(module, names.down), false);
  blocks.row("shared_add");
  return blocks.apply(Function::add,
                      {of_others, share ? blocks.apply(Function::multiply, {own, *share}) : own});
}

}  // namespace

View mix_experts(Blocks& blocks, const Mixture& mixture, const View& x) {
  const View tokens = Blocks::reshape(x, {x.elements() / x.shape.back(), x.shape.back()});
  View y = routed(blocks, mixture, tokens);
  if (mixture.shared_width > 0) y = with_shared_expert(blocks, mixture, tokens, y);
  return Blocks::reshape(y, x.shape);
}

}  // namespace systole::hugging_face
