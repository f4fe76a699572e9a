#include "tb/cosim/regression.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "sc_models/base/thread_pool.h"
#include "tb/verilated/rtl_array.h"

namespace systole {
namespace {

struct ArrayTest {
  size_t array;
  const PlannedTest* test;
};

bool is_selected(const std::string& only, const std::string& array, std::string_view test) {
  const auto matches = [&](const std::string& name) {
    return fnmatch(only.c_str(), name.c_str(), 0) == 0;
  };
  return only.empty() || matches(array) || matches(std::string(test)) ||
         matches(fmt::format("{}/{}", array, test));
}

std::vector<ArrayTest> select(const RegressionRequest& request) {
  std::vector<ArrayTest> selected;
  std::vector<std::string> array_names;
  for (size_t i = 0; i < request.arrays.size(); ++i) {
    const std::string& name = array_names.emplace_back(request.arrays[i].name());
    for (const PlannedTest& test : planned_tests()) {
      if (test.needs && !request.arrays[i].has(*test.needs)) continue;
      if (is_selected(request.only, name, test.name)) selected.push_back({i, &test});
    }
  }
  if (!selected.empty()) return selected;
  std::vector<std::string_view> test_names;
  for (const PlannedTest& test : planned_tests()) test_names.push_back(test.name);
  throw InputError(fmt::format("no case is called {}. Arrays: {}. Tests: {}",
                               in_quotes(request.only), fmt::join(array_names, ", "),
                               fmt::join(test_names, ", ")));
}

class Regression {
 public:
  explicit Regression(const RegressionRequest& request)
      : request_(request),
        selected_(select(request)),
        libraries_(request.arrays.size()),
        cases_(selected_.size() * request.seeds) {
    if (request.waves.format != WaveFormat::none && cases_.size() != 1) {
      throw InputError(fmt::format(
          "waves need a single case, not {}: choose it with --only ARRAY/TEST --seeds 1",
          cases_.size()));
    }
    if (request.code_coverage) result_.code.emplace();
    libraries_.front().path = request.library;
  }

  RegressionResult run() {
    // Stopping early should spare the builds too, so they then wait until a case needs them.
    if (!request_.stop_at_first_failure) build_all();
    in_parallel(cases_.size(), request_.jobs, [this](size_t index) {
      if (!stopped_) run_case(index);
    });
    for (std::optional<CaseResult>& ran : cases_) {
      if (ran) result_.cases.push_back(std::move(*ran));
    }
    return std::move(result_);
  }

  std::vector<RegressionPart> parts(uint64_t most_seeds) {
    build_all();
    std::vector<RegressionPart> parts;
    for (const auto& [array, test] : selected_) {
      for (uint64_t done = 0; done < request_.seeds; done += most_seeds) {
        parts.push_back({request_.arrays[array], std::string(test->name),
                         request_.first_seed + done, std::min(most_seeds, request_.seeds - done),
                         libraries_[array].path});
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

  void build_all() {
    std::vector<size_t> arrays;
    for (const ArrayTest& chosen : selected_) {
      if (arrays.empty() || arrays.back() != chosen.array) arrays.push_back(chosen.array);
    }
    const auto jobs_each =
        static_cast<unsigned>(std::max<size_t>(request_.jobs / arrays.size(), 1));
    in_parallel(arrays.size(), request_.jobs, [&](size_t i) { library(arrays[i], jobs_each); });
  }

  std::filesystem::path library(size_t array, unsigned jobs) {
    Library& built = libraries_[array];
    const std::scoped_lock lock(built.mutex);
    if (built.path.empty()) {
      built.path = verilate(request_.sources, request_.arrays[array],
                            {request_.waves.format, request_.code_coverage, jobs,
                             one_at_a_time(request_.on_build), one_at_a_time(request_.on_warning)});
    }
    return built.path;
  }

  void run_case(size_t index) {
    const auto [array_index, test] = selected_[index / request_.seeds];
    const RtlParameters& array = request_.arrays[array_index];
    const uint64_t seed = request_.first_seed + index % request_.seeds;
    const std::filesystem::path path = library(array_index, request_.jobs);

    const auto began = std::chrono::steady_clock::now();
    RtlArray rtl(path, array,
                 {request_.waves, seed,
                  fmt::format("--only {}/{} --seed {}", array.name(), test->name, seed),
                  request_.code_coverage, one_at_a_time(request_.on_warning)});
    Random random(seed);
    const Stimulus stimulus = test->stimulus(array, random);
    const TestOutcome outcome = run_testbench(rtl, array, stimulus, ~seed);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
    cases_[index] = {array.name(), std::string(test->name), seed, outcome.failure, took.count()};
    if (!outcome.failure.empty() && request_.stop_at_first_failure) stopped_ = true;

    const CodeCoverage counts = request_.code_coverage ? rtl.coverage() : CodeCoverage();
    const std::scoped_lock lock(results_mutex_);
    result_.cycles_compared += outcome.cycles_compared;
    result_.macs_checked += outcome.macs_checked;
    result_.functional += outcome.coverage;
    if (result_.code) result_.code->merge(counts);
    if (request_.on_progress) {
      request_.on_progress(fmt::format("{}/{}", array.name(), test->name),
                           static_cast<double>(++done_) / static_cast<double>(cases_.size()));
    }
  }

  struct Library {
    std::mutex mutex;
    std::filesystem::path path;
  };

  const RegressionRequest& request_;
  std::vector<ArrayTest> selected_;
  std::vector<Library> libraries_;
  std::vector<std::optional<CaseResult>> cases_;
  std::atomic<bool> stopped_ = false;
  std::mutex results_mutex_;
  RegressionResult result_;
  size_t done_ = 0;
};

}  // namespace

size_t RegressionResult::failed() const {
  return std::ranges::count_if(cases, [](const CaseResult& ran) { return !ran.failure.empty(); });
}

Covered RegressionResult::bins() const {
  Covered covered;
  for (const auto& [name, hits] : functional.bins()) {
    ++covered.points;
    if (hits == 0) covered.missed.push_back(name);
  }
  return covered;
}

RegressionResult run_regression(const RegressionRequest& request) {
  return Regression(request).run();
}

std::vector<RegressionPart> build_parts(const RegressionRequest& request, uint64_t most_seeds) {
  return Regression(request).parts(most_seeds);
}

}  // namespace systole
