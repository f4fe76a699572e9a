#include "tb/explore/journal.h"

#include <algorithm>

#include "sc_models/spec/settings.h"
#include "sw/import/device_file.h"

namespace systole {

void Journal::warn(const Words& warnings) {
  for (const std::string& warning : warnings) {
    if (std::ranges::count(warnings_, warning) > 0) continue;
    bar_.say("warning: " + warning);
    warnings_.push_back(warning);
  }
}

DeviceConfig Journal::read_device(const std::string& name_or_path) {
  if (name_or_path.empty()) return default_device();
  Words warnings;
  DeviceConfig device = load_device(name_or_path, warnings);
  add_inputs({name_or_path});
  warn(warnings);
  return device;
}

RtlSources Journal::read_rtl(const std::string& folder) {
  RtlSources sources = load_rtl(folder);
  if (folder.empty()) return sources;
  for (const auto& [name, text] : sources.files) add_inputs({sources.folder + '/' + name});
  return sources;
}

Workload Journal::read_network(const std::string& name_or_path, const WorkloadOptions& options) {
  Workload workload = read_workload(name_or_path, options);
  add_inputs(workload.files);
  warn(workload.warnings);
  return workload;
}

void Journal::follow(RunOptions& options) {
  options.on_progress = on_progress();
  options.on_notice = on_notice();
  options.simulation.on_build = on_build();
  options.simulation.on_warning = on_warning();
}

void Journal::publish(Outputs& outputs, const std::function<Json()>& record,
                      const std::function<std::string()>& table) {
  if (outputs.has_folder()) outputs.add_to_folder("result.json", document(record()));
  outputs.commit();
  print(record, table);
}

void Journal::print(const std::function<Json()>& record,
                    const std::function<std::string()>& table) {
  bar_.wipe();
  write_standard_output(prints_json_ ? document(record()) : table());
}

std::string Journal::document(Json record) const {
  record["warnings"] = warnings_;
  return to_document(record);
}

}  // namespace systole
