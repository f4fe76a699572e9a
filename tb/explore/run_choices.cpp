#include "tb/explore/run_choices.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "sc_models/spec/settings.h"
#include "sw/io/input_file.h"
#include "tb/report/records.h"
#include "tb/run/step_samples.h"
#include "tb/verilated/rtl_types.h"

namespace systole {
namespace {

constexpr std::array<std::string_view, 2> kSumNames{"int32", "fp32"};
constexpr std::array<std::string_view, 2> kLogitsNames{"last", "all"};
constexpr std::array<std::string_view, 2> kSparsityNames{"none", "2:4"};

uint64_t seed_from(std::string_view name, const std::string& word) {
  uint64_t seed = 0;
  const char* const last = word.data() + word.size();
  const auto [end, error] = std::from_chars(word.data(), last, seed);
  if (error == std::errc() && end == last) return seed;
  if (const std::optional<int64_t> whole = parse_whole_number(word); whole >= 0) return *whole;
  throw InputError(
      fmt::format("{} must be a whole number from 0 to 2^64 - 1, not {}", name, in_quotes(word)));
}

DType dtype_from(std::string_view name, const std::string& word, bool is_stored = false) {
  std::vector<std::string_view> names;
  for (const Format& type : kDTypes) {
    if (is_multiplied(type.type) || (is_stored && type.type == DType::mxfp4))
      names.push_back(type.name);
  }
  if (!is_stored && parse_dtype(word) == DType::mxfp4)
    throw InputError(fmt::format(
        "{} cannot be mxfp4, which no engine multiplies; it is for --weights and --kv", name));
  return *parse_dtype(names[choose(name, word, names)]);
}

DType stored_dtype_from(std::string_view name, const std::string& word) {
  return dtype_from(name, word, /*is_stored=*/true);
}

LayerTypes layer_types_from(std::string_view name, const std::string& word) {
  const size_t equals = word.rfind('=');
  if (equals == std::string::npos || equals == 0) {
    throw InputError(fmt::format("{} is written PATTERN=TYPE or PATTERN=TYPE/WEIGHTS, not {}", name,
                                 in_quotes(word)));
  }
  const std::string pattern = word.substr(0, equals);
  const std::string types = word.substr(equals + 1);
  const size_t slash = types.find('/');
  if (slash == std::string::npos) return {pattern, stored_dtype_from(name, types)};
  return {pattern, dtype_from(name, types.substr(0, slash)),
          stored_dtype_from(name, types.substr(slash + 1))};
}

void set_dim(std::string_view name, std::string_view word, ImportOptions& network) {
  const size_t equals = word.rfind('=');
  if (equals == std::string_view::npos)
    throw InputError(fmt::format("{} is written NAME=VALUE, not {}", name, in_quotes(word)));
  const std::string dim(trimmed(word.substr(0, equals)));
  // A KV cache that is still empty has a size of 0.
  network.dims[dim] = size_from(fmt::format("{} {}", name, printable(dim)), word.substr(equals + 1),
                                kMaxDimension, 0);
}

InputFile input_from(std::string_view name, const std::string& word,
                     const std::filesystem::path& folder) {
  // A path may have an `=` of its own.
  std::error_code absent;
  const size_t equals =
      std::filesystem::exists(folder / word, absent) ? std::string::npos : word.find('=');
  if (word.empty() || equals == 0 || equals == word.size() - 1)
    throw InputError(fmt::format("{} is written [NAME=]FILE.npy, not {}", name, in_quotes(word)));
  if (equals == std::string::npos) return {"", folder / word};
  return {word.substr(0, equals), folder / word.substr(equals + 1)};
}

}  // namespace

size_t choose(std::string_view name, const std::string& word,
              std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, lower_case(trimmed(word)));
  if (found != names.end()) return found - names.begin();
  throw InputError(
      fmt::format("{} must be one of {}, not {}", name, fmt::join(names, ", "), in_quotes(word)));
}

uint64_t size_from(std::string_view name, std::string_view word, uint64_t most, int64_t least) {
  const std::optional<int64_t> size = parse_whole_number(word);
  if (size && *size >= least && static_cast<uint64_t>(*size) <= most) return *size;
  throw InputError(fmt::format("{} must be a whole number from {} to {}, not {}", name, least, most,
                               in_quotes(word)));
}

GemmShape shape_from(std::string_view m, std::string_view n, std::string_view k) {
  return {size_from("M", m), size_from("N", n), size_from("K", k)};
}

void Choices::set(std::string_view name, const std::string& word,
                  const std::filesystem::path& folder) {
  const std::string key = plain_spelling(name);
  if (key == "dtype") run.dtype = dtype_from(name, word);
  if (key == "weights") run.weights_dtype = stored_dtype_from(name, word);
  if (key == "kv") run.kv_dtype = stored_dtype_from(name, word);
  if (key == "layerdtype") run.layer_types.push_back(layer_types_from(name, word));
  if (key == "group") run.group = size_from(name, word);
  if (key == "scales") run.scales = static_cast<Scales>(choose(name, word, kScalesNames));
  if (key == "calibrate") run.calibration.push_back(input_from(name, word, folder));
  if (key == "sparse") run.is_sparse = choose(name, word, kSparsityNames) == 1;
  if (key == "engine") run.unit = static_cast<Unit>(choose(name, word, kUnitNames));
  if (key == "accumulate") run.float_sums = choose(name, word, kSumNames) == 1;
  if (key == "seed") run.seed = seed_from(name, word);
  if (key == "batch") network.batch = size_from(name, word);
  if (key == "phase") network.phase = static_cast<Phase>(choose(name, word, kPhaseNames));
  if (key == "seq") network.seq = size_from(name, word);
  if (key == "generate") network.generate = size_from(name, word, kMostTokens);
  if (key == "dim") set_dim(name, word, network);
  if (key == "skipop") network.skip.insert(word);
  if (key == "logits") network.all_logits = choose(name, word, kLogitsNames) == 1;
  if (key == "input") network.inputs.push_back(input_from(name, word, folder));
}

void Choices::read(const YamlNode& map, const std::filesystem::path& folder) {
  const auto take = [&](const YamlNode& entry, const std::vector<std::string>& words) {
    for (const std::string& word : words)
      in_context(line_label(entry.line), [&] { set(entry.key, word, folder); });
  };
  for (const char* key : {"dtype", "weights", "engine", "accumulate", "seed", "batch", "phase",
                          "seq", "generate", "logits", "scales", "group", "kv", "sparse"}) {
    if (const auto entry = map.find(key)) take(*entry, {entry->word()});
  }
  for (const char* key : {"dim", "skip_op", "input", "calibrate", "layer_dtype"}) {
    if (const auto entry = map.find(key)) take(*entry, entry->words());
  }
  if (const auto entry = map.find("verify")) run.verify = entry->flag();
  if (const auto entry = map.find("accuracy")) run.accuracy = entry->flag();
  if (const auto entry = map.find("labels")) {
    if (entry->word().empty()) entry->refuse("labels", "the path of a .npy file");
    run.labels_path = folder / entry->word();
  }
  if (const auto entry = map.find("extrapolate"))
    run.sample_bytes = entry->flag() ? RunOptions().sample_bytes : std::nullopt;
}

void Choices::provide(std::string_view field) {
  if (std::ranges::count(kAccuracyFields, field) > 0) run.accuracy = true;
  if (field == "clipped") counts_clipping = true;
}

std::string_view Choices::network_key() const {
  if (run.scales) return "scales";
  if (!run.calibration.empty()) return "calibrate";
  if (run.kv_dtype) return "kv";
  if (!run.layer_types.empty()) return "layer_dtype";
  return run.labels_path.empty() ? "" : "labels";
}

RunOptions Choices::for_a_gemm() const {
  RunOptions options = run;
  options.accuracy = run.measures_accuracy();
  options.scales.reset();
  options.calibration.clear();
  options.kv_dtype.reset();
  options.layer_types.clear();
  options.labels_path.clear();
  return options;
}

bool Choices::sizes_a_network() const {
  return network.batch || network.phase || network.seq || network.generate ||
         !network.dims.empty() || !network.skip.empty() || network.all_logits ||
         !network.inputs.empty();
}

void for_each_entry(const YamlNode& map, const KeyUser& use, const std::string& prefix) {
  if (map.kind != YamlNode::Kind::map) map.refuse(map.key, "a map, written {NAME: VALUE}");
  for (const YamlNode& entry : map.children()) {
    if (entry.kind == YamlNode::Kind::map) {
      for_each_entry(entry, use, prefix + entry.key + '.');
    } else {
      const std::string values = fmt::format("{}", fmt::join(entry.words(), ","));
      in_context(line_label(entry.line), [&] { use(prefix + entry.key, values); });
    }
  }
}

void require_effect(std::string_view key, uint64_t count,
                    const std::function<SettingUse(uint64_t index)>& use) {
  for (uint64_t index = 0;; ++index) {
    const auto [device, engine] = use(index);
    const std::optional<std::string> why = why_idle(key, device, engine);
    if (!why) return;
    if (index + 1 == count) throw InputError(*why);
  }
}

void require_array_rtl(const DeviceConfig& device) {
  require_output_stationary(device);
  if (const std::optional<DType> only = parse_dtype(setting_text(device, "array.datapaths")))
    require_rtl_type(*only, "set array.datapaths to one of those, or to all");
}

}  // namespace systole
