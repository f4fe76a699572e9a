#pragma once

#include <array>
#include <string>
#include <string_view>

#include "tb/report/json.h"
#include "tb/run/result.h"

// What programs read: JSON and CSV, with the same names in both.
namespace systole {

/// Every setting, nested by the dots of its key: a valid device file.
Json settings_record(const DeviceConfig& device);
Json run_json(const RunResult& result);
/// Its `total`, and its `generation`, which is null unless it is of a language model.
Json total_record(const RunResult& result);
Json generation_record(const RunResult& result);
/// All that it may have.
inline constexpr auto kAccuracyFields =
    std::to_array<std::string_view>({"relative_error", "sqnr_db", "agreement", "top1",
                                     "reference_top1", "perplexity", "reference_perplexity"});
Json accuracy_record(const Accuracy& accuracy);
/// The largest share that a layer clipped; null without values.
Json clipped_record(const RunResult& result);
std::string layers_csv(const RunResult& result);
/// The timeline in Chrome's trace-event JSON, which Perfetto opens.
std::string trace_json(const RunResult& result);
Json workload_json(const Workload& workload, const std::vector<Layer>& layers);
Json device_json(const DeviceConfig& device, const Arithmetic& arithmetic);
Json presets_json();

}  // namespace systole
