#include "tb/explore/point.h"

#include <fmt/core.h>

#include <fstream>
#include <sstream>

#include "sc_models/spec/error.h"
#include "sc_models/spec/settings.h"
#include "tb/cosim/fingerprint.h"
#include "tb/report/figures.h"
#include "tb/report/json_document.h"
#include "tb/report/records.h"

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
  if (const auto verdict = total_verdict(run); verdict && verdict->mismatches > 0) {
    return {"failed: mismatch in " + verdict->first_mismatch};
  }
  const Json total = total_record(run);
  PointResult result{"ok", total.at("cycles"), total.at("bound")};
  add_numbers(total, result.total);
  if (total.at("extrapolated").get<bool>()) result.total["extrapolated"] = 1;
  return result;
}

PointResult simulate(const DeviceConfig& device, const SweepWorkload& workload) {
  const RunOptions options = workload.options.for_device(device);
  try {
    if (const auto* shape = std::get_if<GemmShape>(&workload.work)) {
      return result_of(run_gemm(device, {.shape = *shape}, options));
    }
    const Workload network{workload.name, std::get<std::vector<Layer>>(workload.work)};
    return result_of(run_workload(device, network, options));
  } catch (const InputError& error) {
    return {fmt::format("infeasible: {}", error.what())};
  } catch (const std::bad_alloc&) {
    return {"failed: this computer ran out of memory"};
  } catch (const std::exception& error) {
    return {fmt::format("failed: {}", error.what())};
  }
}

}  // namespace

std::string hash_of_this_program() {
  std::ifstream file(kExecutable, std::ios::binary);
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot read this program");
  Fingerprint fingerprint;
  std::string block(64 * kKiB, '\0');
  while (file.read(block.data(), std::ssize(block)).gcount() > 0) {
    fingerprint.add(std::string_view(block).substr(0, file.gcount()));
  }
  return fingerprint.hex();
}

std::string plan_file_bytes(const SweepPlan& plan, const std::string& program_hash) {
  return fmt::format("{} {}\n{}", program_hash, program_stamp(), pack(plan));
}

void run_point(const fs::path& plan_file, uint64_t point) {
  const PlanFile file(plan_file);
  const size_t line_end = file.bytes.find('\n');
  std::string program_hash;
  std::string stamp;
  std::istringstream(file.bytes.substr(0, line_end)) >> program_hash >> stamp;
  if (stamp != program_stamp() && program_hash != hash_of_this_program()) {
    throw std::runtime_error("the program has changed since the sweep began");
  }

  const SweepPlan plan = unpack_plan(file.bytes.substr(line_end + 1), point);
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
  run.layers.emplace_back();
  apply_setting(run.device, "l2.kib", "1024");
  if (verify) run.layers[0].verdict = Verdict{.error = Fp64Error{.outputs = 1}};
  return result_of(run).total;
}

}  // namespace systole
