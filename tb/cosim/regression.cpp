#include "tb/cosim/regression.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <utility>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "sc_models/base/thread_pool.h"
#include "tb/cosim/icarus.h"

namespace systole {
namespace {

struct DutTest {
  size_t dut;
  std::string_view test;
};

bool is_optional(const Dut& dut) {
  return std::visit([](const auto& kind) { return kind.is_optional; }, dut);
}

/// "3x5" for "3x5-4stages".
std::string without_stages(std::string name) {
  constexpr std::string_view kWord = "stages";
  const size_t word = name.find(kWord);
  if (word == std::string::npos) return name;
  const size_t dash = name.rfind('-', word);
  return name.erase(dash, word + kWord.size() - dash);
}

bool is_selected(const std::string& only, const std::string& dut, std::string_view test) {
  const auto matches = [&](const std::string& name) {
    return fnmatch(only.c_str(), name.c_str(), 0) == 0;
  };
  const auto matches_on = [&](const std::string& name) {
    return matches(name) || matches(fmt::format("{}/{}", name, test));
  };
  return only.empty() || matches(std::string(test)) || matches_on(dut) ||
         matches_on(without_stages(dut));
}

std::vector<DutTest> select(const RegressionRequest& request) {
  std::vector<DutTest> selected;
  std::vector<std::string> dut_names;
  std::vector<std::string_view> test_names;
  for (size_t i = 0; i < request.duts.size(); ++i) {
    const std::string& name = dut_names.emplace_back(name_of(request.duts[i]));
    for (const std::string_view test :
         std::visit([](const auto& dut) { return dut.tests(); }, request.duts[i])) {
      if (is_selected(request.only, name, test)) selected.push_back({i, test});
      if (std::ranges::count(test_names, test) == 0) test_names.push_back(test);
    }
  }
  // Waves are of one case, and not of one that was only thrown in.
  const auto is_extra = [&](const DutTest& chosen) {
    return is_optional(request.duts[chosen.dut]);
  };
  if (request.waves.format != WaveFormat::none && !std::ranges::all_of(selected, is_extra))
    std::erase_if(selected, is_extra);
  if (!selected.empty()) return selected;
  throw InputError(fmt::format("no case is called {}. Designs: {}. Tests: {}",
                               in_quotes(request.only), fmt::join(dut_names, ", "),
                               fmt::join(test_names, ", ")));
}

class Regression {
 public:
  /// `built`, if any, is a finished build of the request's one design.
  explicit Regression(const RegressionRequest& request, const std::filesystem::path& built = {})
      : request_(request),
        selected_(select(request)),
        builds_(request.duts.size()),
        cases_(selected_.size() * request.seeds) {
    if (request.waves.format != WaveFormat::none && cases_.size() != 1) {
      throw InputError(fmt::format(
          "waves need a single case, not {}: choose it with --only ARRAY/TEST --seeds 1",
          cases_.size()));
    }
    if (request.code_coverage) result_.code.emplace();
    builds_.front().path = built;
  }

  RegressionResult run() {
    // Stopping early should spare the builds too, so they then wait until a case needs them.
    if (!request_.stop_at_first_failure) build_all();
    in_parallel(cases_.size(), request_.jobs, [this](size_t index) {
      if (stopped_) return;
      const size_t dut = selected_[index / request_.seeds].dut;
      const std::filesystem::path built = build(dut, request_.jobs);
      if (!built.empty()) unless_skipped(dut, [&] { run_case(index, built); });
    });
    for (std::optional<CaseResult>& ran : cases_) {
      if (ran) result_.cases.push_back(std::move(*ran));
    }
    return std::move(result_);
  }

  std::vector<RegressionPart> parts(uint64_t most_seeds, RegressionResult& result) {
    build_all();
    result.add(result_);
    std::vector<RegressionPart> parts;
    for (const auto& [dut, test] : selected_) {
      if (builds_[dut].path.empty()) continue;
      for (uint64_t done = 0; done < request_.seeds; done += most_seeds) {
        parts.push_back({request_.duts[dut], std::string(test), request_.first_seed + done,
                         std::min(most_seeds, request_.seeds - done), builds_[dut].path});
      }
    }
    return parts;
  }

 private:
  template <typename Callback>
  Callback one_at_a_time(const Callback& callback) {
    if (!callback) return {};
    return [this, &callback](const auto&... values) {
      const std::scoped_lock lock(results_mutex_);
      callback(values...);
    };
  }

  /// An optional design is skipped if its simulator is missing, or refuses the RTL.
  void unless_skipped(size_t dut, const std::function<void()>& work) {
    if (!is_optional(request_.duts[dut])) {
      work();
      return;
    }
    const auto skip = [&](const std::exception& cause) {
      const std::scoped_lock lock(results_mutex_);
      if (result_.skipped.insert(name_of(request_.duts[dut])).second && request_.on_warning) {
        request_.on_warning(
            fmt::format("X is not checked (--simulator verilator does not try): {}", cause.what()));
      }
    };
    try {
      work();
    } catch (const IcarusIsMissing& cause) {
      skip(cause);
    } catch (const InputError& cause) {
      skip(cause);
    }
  }

  /// The first alone, in case the RTL is refused; then the slowest first.
  void build_all() {
    std::vector<size_t> duts;
    for (const DutTest& chosen : selected_) {
      if (duts.empty() || duts.back() != chosen.dut) duts.push_back(chosen.dut);
    }
    build(duts.front(), request_.jobs);
    const auto jobs_each = static_cast<unsigned>(std::max<size_t>(request_.jobs / duts.size(), 1));
    in_parallel(duts.size() - 1, request_.jobs,
                [&](size_t i) { build(duts[duts.size() - 1 - i], jobs_each); });
  }

  /// Empty if the design is skipped.
  std::filesystem::path build(size_t dut, unsigned jobs) {
    DutBuild& entry = builds_[dut];
    const std::scoped_lock lock(entry.mutex);
    if (entry.path.empty() && !std::exchange(entry.was_tried, true)) {
      const BuildOptions options{.waves = request_.waves.format,
                                 .coverage = request_.code_coverage,
                                 .jobs = jobs,
                                 .on_progress = one_at_a_time(request_.on_build),
                                 .on_warning = one_at_a_time(request_.on_warning)};
      const auto build_kind = [&](const auto& kind) {
        return kind.build(request_.sources, options);
      };
      unless_skipped(dut, [&] { entry.path = std::visit(build_kind, request_.duts[dut]); });
    }
    return entry.path;
  }

  void run_case(size_t index, const std::filesystem::path& built) {
    const size_t place = index / request_.seeds;
    const Dut& dut = request_.duts[selected_[place].dut];
    CaseResult ran{name_of(dut), std::string(selected_[place].test),
                   request_.first_seed + index % request_.seeds};
    const RtlRun run{request_.waves, ran.seed,
                     fmt::format("--only {}/{} --seed {}", ran.array, ran.test, ran.seed),
                     request_.code_coverage, one_at_a_time(request_.on_warning)};

    const auto began = std::chrono::steady_clock::now();
    const TestOutcome outcome =
        std::visit([&](const auto& kind) { return kind.run_test(built, ran.test, run); }, dut);
    ran.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
    ran.failure = outcome.failure;
    if (!ran.failure.empty() && request_.stop_at_first_failure) stopped_ = true;

    RegressionResult counts{.cycles_compared = outcome.cycles_compared,
                            .macs_checked = outcome.macs_checked,
                            .functional = outcome.bins,
                            .code = outcome.code};
    const bool is_first_of_dut = index % request_.seeds == 0 &&
                                 (place == 0 || selected_[place - 1].dut != selected_[place].dut);
    if (is_first_of_dut) {
      counts.latency_cycles =
          std::visit([&](const auto& kind) { return kind.latency_cycles(built); }, dut);
    }
    cases_[index] = ran;

    const std::scoped_lock lock(results_mutex_);
    result_.add(counts);
    if (request_.on_progress) {
      request_.on_progress(fmt::format("{}/{}", ran.array, ran.test),
                           static_cast<double>(++done_) / static_cast<double>(cases_.size()));
    }
  }

  struct DutBuild {
    std::mutex mutex;
    std::filesystem::path path;
    bool was_tried = false;
  };

  const RegressionRequest& request_;
  std::vector<DutTest> selected_;
  std::vector<DutBuild> builds_;
  std::vector<std::optional<CaseResult>> cases_;
  std::atomic<bool> stopped_ = false;
  std::mutex results_mutex_;
  RegressionResult result_;
  size_t done_ = 0;
};

}  // namespace

std::string name_of(const Dut& dut) {
  return std::visit([](const auto& kind) { return kind.name(); }, dut);
}

void RegressionResult::add(const RegressionResult& more) {
  cases.insert(cases.end(), more.cases.begin(), more.cases.end());
  skipped.insert(more.skipped.begin(), more.skipped.end());
  cycles_compared += more.cycles_compared;
  macs_checked += more.macs_checked;
  latency_cycles = std::max(latency_cycles, more.latency_cycles);
  for (const auto& [name, hits] : more.functional) functional[name] += hits;
  if (code && more.code) code->merge(*more.code);
}

size_t RegressionResult::failed() const {
  return std::ranges::count_if(cases, [](const CaseResult& ran) { return !ran.failure.empty(); });
}

Covered RegressionResult::bins() const {
  Covered covered{functional.size()};
  for (const auto& [name, hits] : functional) {
    if (hits == 0) covered.missed.push_back(name);
  }
  return covered;
}

void RegressionResult::require_a_case() const {
  if (cases.empty())
    throw InputError(fmt::format("no case could be run on {}", fmt::join(skipped, " or ")));
}

RegressionResult run_regression(const RegressionRequest& request) {
  RegressionResult result = Regression(request).run();
  result.require_a_case();
  return result;
}

std::vector<RegressionPart> build_parts(const RegressionRequest& request, uint64_t most_seeds,
                                        RegressionResult& result) {
  return Regression(request).parts(most_seeds, result);
}

RegressionResult run_part(RegressionRequest request, const RegressionPart& part) {
  request.duts = {part.dut};
  request.only = part.test;
  request.first_seed = part.first_seed;
  request.seeds = part.seeds;
  return Regression(request, part.built).run();
}

}  // namespace systole
