#include "sw/import/hugging_face/pass.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "sw/io/input_file.h"

namespace systole::hugging_face {
namespace {

constexpr uint64_t kDefaultSeq = 128;

void check_options(const Model& model, std::string_view architecture,
                   const ImportOptions& options) {
  const auto refuse_if = [](bool is_so, std::string_view flag, std::string_view why) {
    if (is_so) throw InputError(fmt::format("{} does not apply: {}", flag, why));
  };
  const bool decodes = options.phase == Phase::decode;
  if (model.head != Head::next_word) {
    const std::string why =
        fmt::format("{} generates no text",
                    model.stack == Stack::decoder ? in_quotes(architecture) : "an encoder");
    refuse_if(options.all_logits.has_value(), "--logits", why);
    refuse_if(options.generate.has_value(), "--generate", why);
    refuse_if(decodes, "--phase decode", why);
  }
  refuse_if(model.stack == Stack::vision && options.seq, "--seq",
            "image_size and patch_size decide a ViT's tokens");
  refuse_if(options.generate && options.phase, "--phase", "--generate runs both phases");
  refuse_if(options.generate && options.all_logits == true, "--logits all",
            "--generate gives tokens, not logits");
  refuse_if(decodes && !options.inputs.empty(), "--input",
            "--phase decode times one token on a cache of seeded values; leave that out to run a "
            "prompt");
}

/// The length of a stack's input, which `more` generated tokens will follow.
uint64_t fitting_length(const Model& model, std::optional<uint64_t> given, uint64_t more,
                        std::vector<std::string>& warnings) {
  const Positions& positions = model.positions;
  const uint64_t most = positions.rows - std::min(positions.rows, positions.first_row);
  const uint64_t length = given.value_or(kDefaultSeq);
  if (length + more <= most) return length;
  const std::string excess =
      fmt::format("a sequence of {}{} is longer than the {} that {} allows", length + more,
                  more > 0 ? " with the generated tokens" : "", most, positions.key);
  if (!model.has_position_table()) {
    warnings.push_back(excess);
    return length;
  }
  if (given || most <= more) {
    refuse_line(positions.line, fmt::format("{}; lower --seq{} or shorten the input, or raise that",
                                            excess, more > 0 ? " or --generate," : ""));
  }
  warnings.push_back(fmt::format("{}, so --seq is {}", excess, most - more));
  return most - more;
}

/// Sets `seq` and `source_tokens`, and gives the columns that the first step ends with.
uint64_t plan_lengths(const Model& model, bool decodes, uint64_t more, Pass& pass,
                      std::vector<std::string>& warnings) {
  const Inputs& inputs = pass.inputs;
  if (model.stack == Stack::vision)
    return pass.seq = saturating_sum({output_matrix(model.patches).rows, 1});
  if (model.stack == Stack::audio) return pass.seq = model.positions.rows;
  if (!model.encoder) return pass.seq = fitting_length(model, inputs.seq, more, warnings);

  const Model& encoder = *model.encoder;
  const bool hears = encoder.stack == Stack::audio;
  pass.seq = pass.source_tokens =
      hears ? encoder.positions.rows : fitting_length(encoder, inputs.seq, 0, warnings);
  if (decodes || model.head == Head::sample_class)
    return pass.seq = fitting_length(model, hears ? inputs.seq : pass.seq, 0, warnings);
  if (hears && inputs.seq.value_or(pass.seq) != pass.seq) {
    warnings.push_back(fmt::format("--seq acts only in decode: {} gives the encoder {} positions",
                                   encoder.positions.key, pass.seq));
  }
  return fitting_length(model, inputs.decoder_seq.value_or(1), more, warnings);
}

std::vector<Step> generation_steps(uint64_t prompt, const ImportOptions& options) {
  std::vector<uint64_t> numbers(options.only_steps.begin(), options.only_steps.end());
  if (numbers.empty()) {
    numbers.resize(options.generate.value_or(1));
    std::iota(numbers.begin(), numbers.end(), 0);
  }
  std::vector<Step> steps(numbers.size());
  std::ranges::transform(numbers, steps.begin(), [&](uint64_t number) {
    return number == 0 ? Step{.tokens = prompt} : Step{number, prompt + number - 1, 1, false};
  });
  return steps;
}

/// Where longrope changes its factors, Transformers drops its cache and runs all tokens again.
void check_keeps_its_angles(const Model& model, uint64_t prompt, uint64_t columns) {
  const auto& rotary = model.blocks.back().rotary;
  if (!rotary || !rotary->keys.given("long_factor") ||
      rotary->angles(prompt) == rotary->angles(columns)) {
    return;
  }
  throw InputError(fmt::format(
      "--generate would pass original_max_position_embeddings ({}), where the cache no longer "
      "suits the rotary positions; generate up to there, and go on with a longer prompt",
      rotary->trained_positions));
}

}  // namespace

Pass plan_pass(const Model& model, std::string_view architecture, const ImportOptions& options,
               std::vector<std::string>& warnings) {
  check_options(model, architecture, options);
  Pass pass{.generates = options.generate.has_value(),
            .all_logits = options.all_logits.value_or(options.prefers_all_logits),
            .inputs = read_inputs(model, options)};
  pass.batch = pass.inputs.batch.value_or(1);
  const bool decodes = options.phase == Phase::decode;
  const uint64_t more = options.generate.value_or(1) - 1;
  const uint64_t length = plan_lengths(model, decodes, more, pass, warnings);
  pass.columns = length + more;
  pass.steps =
      decodes ? std::vector{Step{0, length - 1, 1, false}} : generation_steps(length, options);
  if (pass.generates && !model.encoder) extend_mask(pass.inputs, length, more);
  if (options.reads_weights && !options.inputs.empty())
    check_keeps_its_angles(model, length, pass.columns);
  return pass;
}

}  // namespace systole::hugging_face
