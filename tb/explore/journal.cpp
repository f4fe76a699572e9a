#include "tb/explore/journal.h"

#include <fmt/format.h>

#include <algorithm>

#include "sc_models/spec/settings.h"
#include "sw/workload/device_file.h"

namespace systole {

void Journal::warn(const Words& warnings) {
  for (const std::string& warning : warnings) {
    if (std::ranges::count(warnings_, warning) > 0) continue;
    bar_.say("warning: " + warning);
    warnings_.push_back(warning);
  }
}

void Journal::warn_that_device_replaces(const std::vector<std::string_view>& spec_keys) {
  if (spec_keys.empty()) return;
  warn({fmt::format("--device replaces the spec's `set` too: {}", fmt::join(spec_keys, ", "))});
}

DeviceConfig Journal::read_device(const std::string& name_or_path) {
  if (name_or_path.empty()) return default_device();
  Words warnings;
  DeviceConfig device = load_device(name_or_path, warnings);
  add_inputs({name_or_path});
  warn(warnings);
  return device;
}

RtlSources Journal::read_rtl(const std::string& folder, std::string_view part) {
  RtlSources sources = load_rtl(folder, part);
  if (folder.empty()) return sources;
  for (const auto& [name, text] : sources.files) add_inputs({sources.folder + '/' + name});
  return sources;
}

PreparedWorkload Journal::read_workload(RunRequest request) {
  follow(request.options);  // Calibration can take long.
  PreparedWorkload prepared = prepare(request);
  add_inputs(prepared.workload.files);
  warn(prepared.workload.warnings);
  return prepared;
}

void Journal::follow(RunOptions& options) {
  options.on_progress = on_progress();
  options.on_notice = on_notice();
  options.simulation.on_build = on_build();
  options.simulation.on_warning = on_warning();
}

void Journal::publish(Outputs& outputs, const std::function<Json()>& record,
                      const std::function<std::string()>& table) {
  const std::string json = outputs.has_folder() || prints_json_ ? document(record()) : "";
  if (outputs.has_folder()) outputs.add_to_folder("result.json", json);
  outputs.commit();
  bar_.wipe();
  write_standard_output(prints_json_ ? json : table());
}

void Journal::print(const std::function<Json()>& record,
                    const std::function<std::string()>& table) {
  bar_.wipe();
  write_standard_output(prints_json_ ? document(record()) : table());
}

void Journal::print_aside(const std::string& text) const {
  prints_json_ ? fmt::print(stderr, "{}", text) : write_standard_output(text);
}

std::string Journal::document(Json record) const {
  record["warnings"] = warnings_;
  return to_document(record);
}

}  // namespace systole
