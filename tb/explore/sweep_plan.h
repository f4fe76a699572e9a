#pragma once

#include <string>
#include <vector>

#include "tb/explore/sweep_grid.h"
#include "tb/run/prepare.h"

namespace systole {

struct SweepWorkload {
  std::string name;
  std::string note;            ///< How it was sized, and what was left out.
  RunOptions options;          ///< With a type. Of `simulation`, only `timing_only` is carried.
  std::string packed;          ///< What pack() made of it when it had been prepared.
  double guessed_seconds = 0;  ///< Of a point, good to a factor of ten.
  std::vector<DType> layer_dtypes;  ///< Each that some layer multiplies in.
};

/// Every workload on every device. A plan refers to no file, so it means the same on any node and
/// whatever is edited while it runs.
struct SweepPlan {
  Grid grid;
  std::vector<SweepWorkload> workloads;

  // Workloads take turns, so that the pace so far foretells the rest.
  uint64_t size() const { return saturating_product({grid.size(), workloads.size()}); }
  uint64_t device_of(uint64_t point) const { return point / workloads.size(); }
  size_t workload_of(uint64_t point) const { return point % workloads.size(); }
};

/// `options` are those that it was prepared with. Throws InputError if it has too many values.
SweepWorkload sweep_workload(PreparedWorkload prepared, const RunOptions& options);

/// Throws InputError if nothing is varied, a key is varied twice, or there are too many points.
void validate(const SweepPlan& plan);

/// Only the program that packed a plan can unpack it.
std::string pack(const SweepPlan& plan);
/// All workloads but that of `point` are left empty, so that they cost it next to no time.
SweepPlan unpack_plan(const std::string& bytes, uint64_t point);

/// Names a result by all that decides it, and by nothing else.
class PointKeys {
 public:
  PointKeys(const SweepPlan& plan, const std::string& program_hash);

  std::string operator()(const DeviceConfig& device, size_t workload) const;

 private:
  std::vector<std::string> workload_hashes_;  ///< With the options and the program.
};

}  // namespace systole
