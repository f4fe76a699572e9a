#include "tb/explore/spread_regression.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tb/cosim/fingerprint.h"
#include "tb/cosim/scratch.h"
#include "tb/explore/point.h"
#include "tb/report/output_file.h"

namespace systole {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaseResult, array, test, seed, failure, seconds)

namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr uint64_t kMostSeedsAPart = 100;
constexpr double kGuessedCaseSeconds = 0.1;

// CBOR keeps any bytes in a message as they are, which JSON does not.
std::string encode(const json& record) {
  std::string bytes;
  json::to_cbor(record, bytes);
  return bytes;
}

json read_record(const fs::path& file) { return json::from_cbor(read_bytes(file)); }

fs::path result_file(const fs::path& plan_folder, uint64_t part_number) {
  return plan_folder / fmt::format("{}.result", part_number);
}

json plan_record(const RegressionRequest& request, const std::vector<RegressionPart>& parts) {
  json plan{{"coverage", request.code_coverage}, {"fail_fast", request.stop_at_first_failure}};
  for (const RegressionPart& part : parts) {
    plan["parts"].push_back({{"rows", part.array.rows},
                             {"cols", part.array.cols},
                             {"only", part.array.only ? json(*part.array.only) : json()},
                             {"test", part.test},
                             {"first_seed", part.first_seed},
                             {"seeds", part.seeds},
                             {"library", part.library.filename().string()}});
  }
  return plan;
}

RegressionRequest part_request(const fs::path& plan_folder, uint64_t part_number) {
  const json plan = read_record(plan_folder / "plan");
  const json& part = plan.at("parts").at(part_number);
  RtlParameters array{part.at("rows"), part.at("cols")};
  if (!part.at("only").is_null()) array.only = part.at("only").get<DType>();
  return {.arrays = {array},
          .only = array.name() + "/" + part.at("test").get<std::string>(),
          .first_seed = part.at("first_seed"),
          .seeds = part.at("seeds"),
          .code_coverage = plan.at("coverage"),
          .stop_at_first_failure = plan.at("fail_fast"),
          .library = plan_folder / part.at("library").get<std::string>()};
}

json result_record(const RegressionResult& result) {
  json record{{"cases", result.cases},
              {"cycles_compared", result.cycles_compared},
              {"macs_checked", result.macs_checked},
              {"bins", result.functional.hits()}};
  if (result.code) record["code"] = result.code->points();
  return record;
}

void add_record(RegressionResult& result, const json& record) {
  for (const json& ran : record.at("cases")) result.cases.push_back(ran.get<CaseResult>());
  result.cycles_compared += record.at("cycles_compared").get<uint64_t>();
  result.macs_checked += record.at("macs_checked").get<uint64_t>();
  result.functional += FunctionalCoverage(record.at("bins").get<FunctionalCoverage::Hits>());
  if (result.code) result.code->merge(record.at("code").get<CodeCoverage::LinesAndToggles>());
}

void copy_once(const fs::path& from, const fs::path& to) {
  if (fs::exists(to)) return;
  PendingFile copy(to);
  fs::copy_file(from, copy.path());
  copy.commit();
}

/// Makes the folder that holds all that the parts depend on, and is named after it. (A library's
/// name is a fingerprint of its RTL.)
fs::path stage(const RegressionRequest& request, const std::vector<RegressionPart>& parts,
               const fs::path& parent) {
  const fs::path running_program = "/proc/self/exe";  // Even if its file has been replaced since.
  const std::string plan = encode(plan_record(request, parts));
  fs::path folder =
      fs::absolute(parent) / Fingerprint().add(hash_of_this_program()).add(plan).hex();
  make_output_folder(folder, {"plan"});
  write_whole(folder / "plan", {plan});
  copy_once(running_program, folder / "systole");
  for (const RegressionPart& part : parts)
    copy_once(part.library, folder / part.library.filename());
  return folder;
}

struct FirstFailure : std::exception {};

bool has_failed_case(const fs::path& file) {
  RegressionResult result;
  add_record(result, read_record(file));
  return result.failed() > 0;
}

/// Runs the parts that have no result yet. Returns, by part, why any could not be run.
std::map<uint64_t, std::string> run_parts(const RegressionRequest& request,
                                          const std::vector<RegressionPart>& parts,
                                          const fs::path& plan_folder, Batch batch,
                                          const ExecutorOptions& options) {
  std::map<uint64_t, std::string> failures;
  size_t ended = 0;
  const auto report = [&](uint64_t part) {
    if (!request.on_progress) return;
    request.on_progress(parts[part].array.name() + "/" + parts[part].test,
                        static_cast<double>(ended) / static_cast<double>(parts.size()));
  };
  batch.command = {plan_folder / "systole", std::string(kRegressionPartFlag), plan_folder};
  batch.guessed_item_seconds = kGuessedCaseSeconds * static_cast<double>(parts.front().seeds);
  batch.has_result = [&](uint64_t part) { return fs::exists(result_file(plan_folder, part)); };
  const auto note_end = [&](uint64_t part, const std::string& failure) {
    ++ended;
    if (!failure.empty()) failures[part] = failure;
    if (!request.stop_at_first_failure) return;
    if (!failure.empty() || has_failed_case(result_file(plan_folder, part))) throw FirstFailure();
  };
  batch.on_end = [&](uint64_t part, const std::string& failure) {
    note_end(part, failure);
    report(part);
  };
  try {
    for (uint64_t part = 0; part < parts.size(); ++part) {
      batch.has_result(part) ? note_end(part, "") : batch.items.push_back(part);
    }
    if (batch.items.size() < parts.size()) {
      batch.on_notice(fmt::format("resuming: {} of {} parts are done",
                                  parts.size() - batch.items.size(), parts.size()));
    }
    report(0);
    execute(batch, options);
  } catch (const FirstFailure&) {
    // The executor has stopped the rest.
  }
  return failures;
}

}  // namespace

RegressionResult spread_regression(const RegressionRequest& request, const ExecutorOptions& options,
                                   const fs::path& folder,
                                   const std::function<void(const std::string&)>& on_notice) {
  const std::vector<RegressionPart> parts = build_parts(request, kMostSeedsAPart);
  const fs::path plan_folder = stage(request, parts, folder);
  const std::map<uint64_t, std::string> failures = run_parts(
      request, parts, plan_folder, {.folder = folder / "jobs", .on_notice = on_notice}, options);

  RegressionResult result;
  fs::path absent;
  if (request.code_coverage) result.code.emplace();
  for (uint64_t number = 0; number < parts.size(); ++number) {
    const RegressionPart& part = parts[number];
    if (failures.contains(number)) {
      for (uint64_t i = 0; i < part.seeds; ++i) {
        result.cases.push_back({part.array.name(), part.test, part.first_seed + i,
                                "did not finish: " + failures.at(number)});
      }
    } else if (fs::exists(result_file(plan_folder, number))) {
      add_record(result, read_record(result_file(plan_folder, number)));
    } else {
      absent = result_file(plan_folder, number);
    }
  }
  if (!absent.empty() && !(request.stop_at_first_failure && result.failed() > 0))
    throw std::runtime_error(absent.string() + " has been removed");
  std::error_code still_in_use;
  if (failures.empty()) fs::remove_all(folder, still_in_use);
  return result;
}

void run_regression_part(const fs::path& plan_folder, uint64_t part_number) {
  const RegressionResult result = run_regression(part_request(plan_folder, part_number));
  write_whole(result_file(plan_folder, part_number), {encode(result_record(result))});
}

}  // namespace systole
