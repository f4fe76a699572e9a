#include "tb/report/verification.h"

#include <fmt/core.h>

#include <cmath>

#include "tb/report/columns.h"

namespace systole {
namespace {

/// A table lists this many failures or coverage holes; JSON has all.
constexpr size_t kListed = 10;

/// A word that a shell reads back as it is.
std::string for_shell(const std::string& word) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./=";
  if (word.find_first_not_of(kPlain) == std::string::npos) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::string settings_for(const RtlParameters& array) {
  std::string flags =
      fmt::format(" --set array.rows={} --set array.cols={}", array.rows, array.cols);
  if (array.datapaths.size() == 1)
    flags += fmt::format(" --set array.datapaths={}", info(array.datapaths.front()).name);
  if (array.has(DType::fp16) || array.has(DType::bf16))
    flags += fmt::format(" --set array.float_stages={}", array.float_stages);
  return flags;
}

std::string settings_for(const MmaParameters& unit) {
  const MmaArithmetic& arithmetic = unit.arithmetic;
  std::string flags =
      fmt::format(" --set mma.profile={} --set mma.macs_per_cycle={} --set mma.pipeline_cycles={}",
                  name_of(arithmetic.profile), unit.macs_per_cycle(), unit.pipeline_cycles);
  for (const auto& [key, value] : {std::pair("block_length", arithmetic.block_length),
                                   {"kept_bits", arithmetic.kept_bits},
                                   {"result_bits", arithmetic.result_bits}}) {
    if (value != 0) flags += fmt::format(" --set mma.{}={}", key, value);
  }
  return arithmetic.rounding == MmaRounding::truncate ? flags
                                                      : flags + " --set mma.rounding=nearest_even";
}

std::string core_flags(const PlanChoices& choices) {
  std::string flags = " --top core";
  if (!choices.core) return flags;
  if (choices.core->engine == Unit::mma) flags += " --engine mma";
  for (const std::string& assignment : choices.core->assignments) flags += " --set " + assignment;
  return flags;
}

Row latency_row(int64_t cycles) {
  return {"latency", fmt::format("{:+} cycles, against the model's first result", cycles)};
}

std::vector<std::pair<std::string, Covered>> coverages(const RegressionResult& result) {
  std::vector<std::pair<std::string, Covered>> kinds{{"functional", result.bins()}};
  if (result.code) {
    kinds.emplace_back("line", result.code->lines());
    kinds.emplace_back("toggle", result.code->toggles());
  }
  return kinds;
}

std::string replay_of(const RegressionReport& report, const CaseResult& ran) {
  return fmt::format("{} --only {}/{} --seed {}", report.replay_start, ran.array, ran.test,
                     ran.seed);
}

}  // namespace

std::string replay_start(const std::string& program, std::string_view command,
                         const std::string& rtl_folder, const PlanChoices& choices) {
  return fmt::format("{} {}{}{}{}{}{}{}", for_shell(program), command,
                     choices.is_of_cores ? core_flags(choices) : "",
                     rtl_folder.empty() ? "" : " --rtl " + for_shell(rtl_folder),
                     choices.is_black_box ? " --black-box" : "",
                     choices.simulators == Simulators::icarus ? " --simulator icarus" : "",
                     choices.array ? settings_for(*choices.array) : "",
                     choices.mma ? " --engine mma" + settings_for(*choices.mma) : "");
}

std::string cosim_table(const CosimReport& report) {
  const TestOutcome& outcome = report.outcome;
  const auto* array = std::get_if<ArrayDut>(&report.dut);
  const bool is_black_box = array != nullptr ? array->comparison == Comparison::black_box
                                             : std::get<MmaDut>(report.dut).is_black_box;
  const std::string lockstep =
      array != nullptr ? ", every output and accumulator" : ", every output";
  std::vector<Row> rows{{"compute cycles", grouped(outcome.busy_cycles)}};
  if (array != nullptr)
    rows.push_back({"float stages", std::to_string(array->parameters.float_stages)});
  rows.push_back({"cycles compared", grouped(outcome.cycles_compared) +
                                         (is_black_box ? ", results and handshakes" : lockstep)});
  rows.push_back({"mismatches", outcome.failure.empty() ? "0" : "1, after which none are counted"});
  if (report.latency_cycles) rows.push_back(latency_row(*report.latency_cycles));
  return fmt::format("cosim {} in {} on the {} {}\n\n{}", describe(report.shape),
                     info(report.dtype).name, name_of(report.dut),
                     array != nullptr ? "array" : "unit", columns(rows, "<<"));
}

Json cosim_json(const CosimReport& report) {
  const TestOutcome& outcome = report.outcome;
  Json body{{"compute_cycles", outcome.busy_cycles},
            {"cycles_compared", outcome.cycles_compared},
            {"macs", outcome.macs_checked},
            {"mismatches", outcome.failure.empty() ? 0 : 1}};
  if (const auto* array = std::get_if<ArrayDut>(&report.dut))
    body["float_stages"] = array->parameters.float_stages;
  if (report.latency_cycles) body["latency_cycles"] = *report.latency_cycles;
  if (!outcome.failure.empty())
    body.update({{"failure", outcome.failure}, {"replay", report.replay}});
  return body;
}

std::string regression_failures(const RegressionReport& report) {
  std::string text;
  size_t listed = 0;
  for (const CaseResult& ran : report.result.cases) {
    if (ran.failure.empty()) continue;
    if (listed++ == kListed)
      return text + fmt::format("and {} more\n\n", report.result.failed() - kListed);
    text += fmt::format("FAILED {}/{}, seed {}: {}\n  reproduce with: {}\n\n", ran.array, ran.test,
                        ran.seed, ran.failure, replay_of(report, ran));
  }
  return text;
}

std::string regression_table(const RegressionReport& report) {
  const RegressionResult& result = report.result;
  std::vector<Row> rows{{"cycles compared", grouped(result.cycles_compared)},
                        {"MACs checked", grouped(result.macs_checked)}};
  if (result.latency_cycles) rows.push_back(latency_row(*result.latency_cycles));
  for (const std::string& name : result.skipped) rows.push_back({"not run", name});
  for (const auto& [kind, covered] : coverages(result)) {
    // Rounded down, so that only everything reads as 100 %.
    rows.push_back(
        {kind + " coverage", fmt::format("{} of {} ({})", covered.reached(), covered.points,
                                         percent(std::floor(1000 * covered.share()) / 1000))});
    for (size_t i = 0; i < std::min(covered.missed.size(), kListed); ++i) {
      rows.push_back({"", "missed " + covered.missed[i]});
    }
  }
  return fmt::format("{}{}\n{} passed, {} failed\n", regression_failures(report),
                     columns(rows, "<<"), result.cases.size() - result.failed(), result.failed());
}

Json regression_json(const RegressionReport& report) {
  const RegressionResult& result = report.result;
  Json coverage;
  for (const auto& [kind, covered] : coverages(result)) {
    coverage[kind] = {
        {"points", covered.points}, {"reached", covered.reached()}, {"missed", covered.missed}};
  }
  Json failures = Json::array();
  for (const CaseResult& ran : result.cases) {
    if (ran.failure.empty()) continue;
    failures.push_back({{"array", ran.array},
                        {"test", ran.test},
                        {"seed", ran.seed},
                        {"failure", ran.failure},
                        {"replay", replay_of(report, ran)}});
  }
  Json body{{"passed", result.cases.size() - result.failed()},
            {"failed", result.failed()},
            {"cycles_compared", result.cycles_compared},
            {"macs", result.macs_checked},
            {"coverage", coverage},
            {"failures", failures},
            {"skipped", result.skipped}};
  if (result.latency_cycles) body["latency_cycles"] = *result.latency_cycles;
  return body;
}

std::vector<JunitCase> regression_cases(const RegressionReport& report) {
  std::vector<JunitCase> cases;
  cases.reserve(report.result.cases.size());
  for (const CaseResult& ran : report.result.cases) {
    cases.push_back({ran.array, fmt::format("{}, seed {}", ran.test, ran.seed), ran.seconds,
                     ran.failure, "reproduce with: " + replay_of(report, ran)});
  }
  return cases;
}

std::string regression_junit(const RegressionReport& report,
                             const std::vector<std::string>& warnings) {
  return junit_xml("systole regress", regression_cases(report), warnings);
}

}  // namespace systole
