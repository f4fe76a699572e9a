#include "tb/explore/run_choices.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "sc_models/spec/settings.h"
#include "sw/io/input_file.h"

namespace systole {
namespace {

constexpr std::array<std::string_view, 2> kSumNames{"int32", "fp32"};

uint64_t seed_from(std::string_view name, const std::string& word) {
  uint64_t seed = 0;
  const char* const last = word.data() + word.size();
  const auto [end, error] = std::from_chars(word.data(), last, seed);
  if (error == std::errc() && end == last) return seed;
  if (const std::optional<int64_t> whole = parse_whole_number(word); whole >= 0) return *whole;
  throw InputError(
      fmt::format("{} must be a whole number from 0 to 2^64 - 1, not {}", name, in_quotes(word)));
}

DType dtype_from(std::string_view name, const std::string& word) {
  std::vector<std::string_view> names;
  for (const Format& type : kDTypes) {
    if (type.is_operand) names.push_back(type.name);
  }
  return *parse_dtype(names[choose(name, word, names)]);
}

void set_dim(std::string_view name, std::string_view word, WorkloadOptions& network) {
  const size_t equals = word.rfind('=');
  if (equals == std::string_view::npos)
    throw InputError(fmt::format("{} is written NAME=VALUE, not {}", name, in_quotes(word)));
  const std::string dim(trimmed(word.substr(0, equals)));
  // A KV cache that is still empty has a size of 0.
  network.dims[dim] = size_from(fmt::format("{} {}", name, printable(dim)), word.substr(equals + 1),
                                kMaxDimension, 0);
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

RunOptions RunChoices::for_device(const DeviceConfig& device, const Workload& workload) const {
  RunOptions options{.dtype = dtype.value_or(default_dtype(workload)),
                     .seed = seed,
                     .verify = verify,
                     .unit = engine_on(device),
                     .float_sums = float_sums.value_or(false)};
  options.simulation.timing_only = !verify;
  if (!extrapolate) options.sample_bytes.reset();
  const Format& type = info(options.dtype);
  if (weights != options.dtype) options.weights_dtype = weights;
  if (options.weights_dtype && !can_widen(*weights, options.dtype)) {
    throw InputError(fmt::format("--weights {} must be narrower than --dtype, which is {}",
                                 info(*weights).name, type.name));
  }
  if (float_sums == false && type.is_float)
    throw InputError(fmt::format("--accumulate int32 is for integers, not {}", type.name));
  try {
    require_support(device, options.arithmetic());
  } catch (const InputError& error) {
    if (dtype || !workload.stated_dtype) throw;
    throw InputError(fmt::format("{}. The model is {}; --dtype runs it in another type",
                                 error.what(), info(*workload.stated_dtype).name));
  }
  return options;
}

void Choices::set(std::string_view name, const std::string& word) {
  const std::string key = plain_spelling(name);
  if (key == "dtype") run.dtype = dtype_from(name, word);
  if (key == "weights") run.weights = dtype_from(name, word);
  if (key == "engine") run.engine = static_cast<Unit>(choose(name, word, kUnitNames));
  if (key == "accumulate") run.float_sums = choose(name, word, kSumNames) == 1;
  if (key == "seed") run.seed = seed_from(name, word);
  if (key == "batch") network.batch = size_from(name, word);
  if (key == "phase") network.phase = static_cast<Phase>(choose(name, word, kPhaseNames));
  if (key == "seq") network.seq = size_from(name, word);
  if (key == "dim") set_dim(name, word, network);
  if (key == "skipop") network.skip.insert(word);
  network.type_is_chosen = run.dtype || run.weights;
}

void Choices::read(const YamlNode& map) {
  const auto take = [&](const YamlNode& entry, const std::vector<std::string>& words) {
    for (const std::string& word : words)
      in_context(line_label(entry.line), [&] { set(entry.key, word); });
  };
  for (const char* key :
       {"dtype", "weights", "engine", "accumulate", "seed", "batch", "phase", "seq"}) {
    if (const auto entry = map.find(key)) take(*entry, {entry->word()});
  }
  for (const char* key : {"dim", "skip_op"}) {
    if (const auto entry = map.find(key)) take(*entry, entry->words());
  }
  if (const auto entry = map.find("verify")) run.verify = entry->flag();
  if (const auto entry = map.find("extrapolate")) run.extrapolate = entry->flag();
}

bool Choices::sizes_a_network() const {
  return network.batch || network.phase || network.seq || !network.dims.empty() ||
         !network.skip.empty();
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

void require_rtl(const DeviceConfig& device, Unit engine) {
  if (engine != Unit::array) throw InputError("this is for the array: the MMA unit has no RTL");
  require_output_stationary(device);
}

}  // namespace systole
