#pragma once

#include <string_view>

#include "tb/cli/arguments.h"
#include "tb/cli/journal.h"
#include "tb/cosim/rtl_sources.h"
#include "tb/explore/executor.h"
#include "tb/platform/run.h"

// What the words of a command line mean. Each throws InputError for a word that means nothing.
namespace systole {

uint64_t size_from(std::string_view name, const std::string& word, uint64_t most = kMaxDimension,
                   int64_t least = 1);
uint64_t seed_from(const std::string& word);
DType dtype_from(const std::string& word, std::string_view flag = "--dtype");
GemmShape shape_from(const Arguments& arguments);
Unit engine_from(const Arguments& arguments, const DeviceConfig& device);
/// The workload, if there is one, gives the default type.
RunOptions options_from(const Arguments& arguments, const DeviceConfig& device,
                        const Workload& workload = {});
ExecutorOptions executor_from(const Arguments& arguments);
/// For `gemm`; pin_tilings() is for `run`.
Tiling tiling_from(const Arguments& arguments);
void pin_tilings(const Arguments& arguments, Workload& workload);

// These put their files and warnings in the journal.
DeviceConfig named_device(const Arguments& arguments, Journal& journal);
/// With --set applied.
DeviceConfig device_from(const Arguments& arguments, Journal& journal);
Workload workload_from(const Arguments& arguments, Journal& journal);
RtlSources rtl_from(const Arguments& arguments, Journal& journal);

}  // namespace systole
