#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sw/compiler/schedule.h"
#include "tb/run/request.h"

// The types and scales of a run, from what its options say and what they leave open.
namespace systole {

/// Throws InputError if the types do not suit each other. `stated` is the file's type, if any.
Precision precision_for(const RunOptions& options, std::optional<DType> stated = {});
/// Likewise, with what follows from the workload and from the types that the engine has.
Precision precision_for(const RunRequest& request, const Workload& workload);
/// The file holds the static scale of every narrow activation.
bool has_only_own_scales(const RunOptions& options, const Workload& workload);

/// Groups of weights are to have scales, even where the workload is bare.
bool asks_for_groups(const RunOptions& options);

/// Throws InputError if the types do not suit each other, or the device cannot compute in them.
Arithmetic arithmetic_on(const DeviceConfig& device, const RunOptions& options,
                         std::optional<DType> stated = {});
/// Likewise for the layers that have other types than the run, and names the first.
void require_layer_types(const DeviceConfig& device, Arithmetic arithmetic,
                         const std::vector<Layer>& layers);

/// Of options that change nothing in this schedule, or less than the user may think.
std::vector<std::string> scheme_warnings(const RunOptions& options, const Workload& workload,
                                         const Precision& precision, const Schedule& schedule);

}  // namespace systole
