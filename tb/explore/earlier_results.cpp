#include "tb/explore/earlier_results.h"

#include "sw/io/input_file.h"
#include "tb/report/json.h"

namespace systole {
namespace {

Json parse_without_layers(const std::string& path) {
  std::ifstream file = open_file(path);
  const auto is_wanted = [](int depth, Json::parse_event_t event, const Json& value) {
    if (depth > 32) throw InputError("it is nested more deeply than any result");
    return event != Json::parse_event_t::key || value != "layers";
  };
  return Json::parse(file, is_wanted, /*allow_exceptions=*/false);
}

/// Any device would match figures that have no time in them.
TotalFields sound_fields(const Json& result) {
  TotalFields fields = result_fields(result);
  if (!fields.contains("cycles"))
    throw InputError("it has no times: it is not the result.json of a run or a sign-off");
  if (fields.contains("mismatches") && fields.at("mismatches") > 0)
    throw InputError("it is from a run that had mismatches");
  return fields;
}

}  // namespace

EarlierResults::EarlierResults(const std::string& path) {
  const Json document = parse_without_layers(path);
  if (!document.contains("checks")) {
    run_ = sound_fields(document);
    return;
  }
  for (const Json& check : document["checks"]) {
    if (!check.contains("name") || !check["name"].is_string()) continue;
    const auto name = check["name"].get<std::string>();
    if (check.contains("passed") && check["passed"] != true)
      throw InputError("it is from a sign-off that failed, in check " + in_quotes(name));
    checks_[name].push_back(sound_fields(check));
  }
}

TotalFields EarlierResults::fields(const std::string& name, size_t namesakes_before) const {
  if (run_) return *run_;
  const auto named = checks_.find(name);
  if (named == checks_.end() || namesakes_before >= named->second.size())
    throw InputError("it has no check called " + in_quotes(name));
  return named->second[namesakes_before];
}

}  // namespace systole
