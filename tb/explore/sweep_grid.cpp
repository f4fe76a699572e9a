#include "tb/explore/sweep_grid.h"

#include <fmt/core.h>

#include <set>

#include "sc_models/base/arithmetic.h"
#include "sc_models/base/error.h"
#include "sc_models/base/split.h"
#include "sc_models/base/text.h"
#include "sc_models/spec/settings.h"

namespace systole {
namespace {

using Words = std::vector<std::string>;

Words trimmed_parts(std::string_view text, std::string_view separator) {
  Words parts;
  for (const std::string_view part : split(text, separator)) parts.emplace_back(trimmed(part));
  return parts;
}

/// The values of a range, or the word itself. It stops just past the limit of a sweep.
Words expand(const std::string& word) {
  const size_t dots = word.find("..");
  if (dots == std::string::npos) return {word};
  const Words tail = trimmed_parts(std::string_view(word).substr(dots + 2), ":");
  const std::string stride = tail.size() > 1 ? lower_case(tail[1]) : "1";
  const bool multiplies = stride.starts_with('x');
  const auto first = parse_number(trimmed(word.substr(0, dots)));
  const auto last = parse_number(tail[0]);
  const auto step = parse_number(stride.substr(multiplies ? 1 : 0));
  if (!first || !last || !step || tail.size() > 2 || word.find("...") != std::string::npos) {
    throw InputError("a range is written like 8..64, 8..64:8 or 8..64:x2, not " + in_quotes(word));
  }
  if (*last < *first || (multiplies ? *first <= 0 || *step <= 1 : *step <= 0)) {
    throw InputError(fmt::format("the range {} must rise", in_quotes(word)));
  }

  Words values;
  for (double value = *first; values.size() <= kMaxSweepPoints;) {
    // Rounded, so that three steps of 0.1 come to 0.3.
    std::string text = fmt::format("{:.13g}", value);
    if (parse_number(text).value_or(value) > *last) break;
    values.push_back(std::move(text));
    value = multiplies ? value * *step : *first + *step * static_cast<double>(values.size());
  }
  return values;
}

Words step_of(const Words& keys, const std::string& word, DeviceConfig& scratch) {
  Words values = trimmed_parts(word, "/");
  if (values.size() == 1) values = Words(keys.size(), word);
  if (values.size() != keys.size()) {
    throw InputError(fmt::format("{} needs one value, or one for each key", in_quotes(word)));
  }
  for (size_t i = 0; i < keys.size(); ++i) {
    apply_setting(scratch, keys[i], values[i]);
    values[i] = setting_text(scratch, keys[i]);
  }
  return values;
}

}  // namespace

SweepAxis parse_axis(std::string_view keys, std::string_view values) {
  SweepAxis axis{.keys = trimmed_parts(lower_case(keys), "+")};
  DeviceConfig scratch = default_device();
  std::set<Words> seen;
  uint64_t count = 0;
  for (const std::string& entry : trimmed_parts(values, ",")) {
    const Words words = expand(entry);
    count += words.size();
    if (count > kMaxSweepPoints) {
      throw InputError(fmt::format("{} has more values than the limit of {} points",
                                   in_quotes(keys), kMaxSweepPoints));
    }
    for (const std::string& word : words) {
      Words step = step_of(axis.keys, word, scratch);
      if (seen.insert(step).second) axis.steps.push_back(std::move(step));
    }
  }
  return axis;
}

uint64_t Grid::size() const {
  uint64_t devices = 1;
  for (const SweepAxis& axis : axes) devices = saturating_product({devices, axis.steps.size()});
  return devices;
}

Words Grid::keys() const {
  Words all;
  for (const SweepAxis& axis : axes) all.insert(all.end(), axis.keys.begin(), axis.keys.end());
  return all;
}

Words Grid::values(uint64_t index) const {
  Words all;
  uint64_t stride = size();
  for (const SweepAxis& axis : axes) {
    stride /= axis.steps.size();
    const Words& step = axis.steps[index / stride % axis.steps.size()];
    all.insert(all.end(), step.begin(), step.end());
  }
  return all;
}

DeviceConfig Grid::device(uint64_t index) const {
  DeviceConfig varied = base;
  const Words names = keys();
  const Words texts = values(index);
  for (size_t i = 0; i < names.size(); ++i) apply_setting(varied, names[i], texts[i]);
  return varied;
}

}  // namespace systole
