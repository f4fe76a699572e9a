#include "tb/cli/journal.h"

#include <fmt/core.h>

#include <algorithm>

#include "tb/report/json_document.h"

namespace systole {

void Journal::warn(const Words& warnings) {
  for (const std::string& warning : warnings) {
    if (std::ranges::count(warnings_, warning) > 0) continue;
    fmt::print(stderr, "systole: warning: {}\n", warning);
    warnings_.push_back(warning);
  }
}

std::function<void(const std::string&)> Journal::warner(ProgressBar& bar) {
  return [&](const std::string& warning) {
    bar.wipe();
    warn({warning});
  };
}

void Journal::publish(Outputs& outputs, const std::function<Json()>& record,
                      const std::function<std::string()>& table) const {
  if (outputs.has_folder()) outputs.add_to_folder("result.json", document(record()));
  outputs.commit();
  print(record, table);
}

void Journal::print(const std::function<Json()>& record,
                    const std::function<std::string()>& table) const {
  write_standard_output(prints_json_ ? document(record()) : table());
}

std::string Journal::document(Json record) const {
  record["warnings"] = warnings_;
  return to_document(record);
}

}  // namespace systole
