#include "tb/explore/point.h"

#include <fmt/core.h>

#include "sc_models/base/error.h"
#include "sc_models/spec/settings.h"
#include "tb/explore/packed_workload.h"
#include "tb/explore/serialise.h"
#include "tb/explore/sweep_folder.h"
#include "tb/os/fingerprint.h"
#include "tb/os/scratch.h"
#include "tb/report/records.h"
#include "tb/run/run.h"

namespace systole {
namespace {

namespace fs = std::filesystem;

constexpr const char* kExecutable = "/proc/self/exe";

/// While this stays the same, a point need not hash its program again.
std::string program_stamp() {
  return fmt::format("{}@{}", fs::file_size(kExecutable),
                     fs::last_write_time(kExecutable).time_since_epoch().count());
}

PointResult result_of(const RunResult& run) {
  if (const std::string mismatch = mismatch_in(run); !mismatch.empty())
    return {"failed: " + mismatch};
  const Json total = total_record(run);
  PointResult result{"ok", total.at("cycles"), total.at("bound"), fields_of(run)};
  if (total.at("extrapolated").get<bool>()) result.total["extrapolated"] = 1;
  return result;
}

PointResult simulate(const DeviceConfig& device, const SweepWorkload& workload) {
  try {
    return result_of(
        run(unpack_workload(workload.packed, workload.name), device, workload.options));
  } catch (const InputError& error) {
    // That this computer is too small says nothing about the device.
    const std::string cause = error.what();
    return {
        (cause.find("this computer's memory") == std::string::npos ? "infeasible: " : "failed: ") +
        cause};
  } catch (const std::bad_alloc&) {
    return {"failed: this computer ran out of memory"};
  } catch (const std::exception& error) {
    return {fmt::format("failed: {}", error.what())};
  }
}

}  // namespace

std::string hash_of_this_program() { return Fingerprint().add(read_bytes(kExecutable)).hex(); }

std::string plan_file_bytes(const SweepPlan& plan, const std::string& program_hash) {
  return packed(program_hash, program_stamp(), pack(plan));
}

void run_point(const fs::path& plan_file, uint64_t point) {
  const PlanFile file(plan_file);
  std::string program_hash;
  std::string stamp;
  std::string plan_bytes;
  unpack(file.bytes, program_hash, stamp, plan_bytes);
  if (stamp != program_stamp() && program_hash != hash_of_this_program()) {
    throw std::runtime_error("the program has changed since the sweep began");
  }

  const SweepPlan plan = unpack_plan(plan_bytes, point);
  if (point >= plan.size()) throw InputError(fmt::format("the sweep has no point {}", point));
  const DeviceConfig device = plan.grid.device(plan.device_of(point));
  const size_t workload = plan.workload_of(point);
  PointStore(file.out).write(PointKeys(plan, program_hash)(device, workload),
                             simulate(device, plan.workloads[workload]));
}

TotalFields possible_fields(bool verify) {
  // A run of nothing, on a device with every part that has fields of its own.
  RunResult run;
  run.device = default_device();
  run.layers.emplace_back().clipped_by_host = 0;
  run.workload.generation = Generation{.tokens = 2};
  run.stored_bytes = 1;
  apply_setting(run.device, "l2.kib", "1024");
  if (verify) run.verdicts = {{.error = Fp64Error{.outputs = 1}}};
  return result_of(run).total;
}

}  // namespace systole
