#pragma once

#include <string>

#include "tb/report/json.h"
#include "tb/run/trace_replay.h"

// What `memtrace` prints.
namespace systole {

struct ReplayReport {
  std::string trace_path;
  DeviceConfig device;
  ReplayResult result;
};

std::string replay_table(const ReplayReport& report);
Json replay_json(const ReplayReport& report);

}  // namespace systole
