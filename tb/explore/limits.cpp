#include "tb/explore/limits.h"

#include <fmt/core.h>

#include <cmath>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"

namespace systole {
namespace {

/// `difference` as a share of `limit`, or itself if that is 0.
double share_of(double difference, double limit) {
  return limit == 0 ? difference : difference / std::abs(limit);
}

/// A share that is only the rounding of a sum is none.
double slack_of(double share) { return std::abs(share) < 1e-14 ? 0 : share; }

}  // namespace

void add_numbers(const Json& object, TotalFields& fields, const std::string& prefix) {
  if (!object.is_object()) return;
  for (const auto& field : object.items()) {
    const Json& value = field.value();
    if (value.is_number() && std::isfinite(value.get<double>()))
      fields[prefix + field.key()] = value;
    add_numbers(value, fields, prefix + field.key() + '.');
  }
}

TotalFields result_fields(const Json& result) {
  TotalFields fields;
  for (const char* part : {"total", "generation"}) {
    if (result.contains(part)) add_numbers(result[part], fields);
  }
  return fields;
}

void require_field(std::string_view field, const TotalFields& fields, std::string_view whose) {
  if (fields.contains(field)) return;
  std::vector<std::string_view> names;
  for (const auto& [name, value] : fields) names.emplace_back(name);
  throw InputError(fmt::format("{} has no numeric field {}; the nearest is {}", whose,
                               in_quotes(field), in_quotes(nearest(field, names))));
}

double Limit::slack(double figure) const {
  return slack_of(share_of(is_most ? value - figure : figure - value, value));
}

double slack_around(double earlier, double tolerance, double figure) {
  return slack_of((earlier == 0 ? 0 : tolerance) - share_of(std::abs(figure - earlier), earlier));
}

std::optional<double> parse_share(std::string_view text) {
  text = trimmed(text);
  if (!text.ends_with('%')) return parse_number(text);
  const std::optional<double> percent = parse_number(text.substr(0, text.size() - 1));
  return percent ? std::optional(*percent / 100) : std::nullopt;
}

Limit parse_limit(std::string_view field, bool is_most, std::string_view text) {
  const std::string name = lower_case(trimmed(field));
  const bool is_share =
      name.ends_with("utilisation") || name.ends_with("_efficiency") || name.ends_with("_rate");
  const std::optional<double> value = is_share ? parse_share(text) : parse_number(text);
  const auto refusal = [&](std::string_view wanted) {
    return InputError(fmt::format("the {} of {} must be {}, not {}", is_most ? "max" : "min",
                                  printable(name), wanted, in_quotes(text)));
  };
  if (!value) throw refusal("a number");
  if (is_share && *value > 1) throw refusal("a share, such as 0.9 or 90%");
  if (is_share && is_most && *value == 1) throw refusal("below 1 if it is ever to fail");
  if (!is_most && *value <= 0) throw refusal("above 0 if it is ever to fail");
  return {name, is_most, *value};
}

}  // namespace systole
