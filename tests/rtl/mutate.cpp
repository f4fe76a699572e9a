// Proof that the regression can fail: changes the RTL one token at a time, and counts how many of
// the changes `systole regress` catches.
//
//   systole_mutate [--again] [--quick | --thorough] [--one-in=N] [--no-builds] [PART OF A NAME...]
//
// Names begin with their file, so `mma/` or `pacer` picks a folder or a file.
// --again      leaves out the mutants that the run before settled, and counts them as it did.
// --quick      gives no mutant the whole regression, and --thorough even the explained survivors.
// --one-in=N   tries only a share of the mutants, picked by their names alone.
// --no-builds  leaves out those that need a build of their own.

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>

#include "sc_models/base/thread_pool.h"
#include "tb/os/process.h"
#include "tb/verilated/rtl_sources.h"
#include "tests/rtl/mutant_switch.h"
#include "tests/support/files.h"

namespace systole::test {
namespace {

using Words = std::vector<std::string>;

/// A folder of rtl/. Its mutants meet these parts of the regression first, the cheapest first: a
/// build for Icarus takes a hundredth of the time of one for Verilator.
struct RtlPart {
  std::string folder;
  std::vector<Words> first_runs;  ///< Flags of `regress`.
  Words whole_run;
  double least_share_caught = 0.97;
  bool shares_builds = false;  ///< Its mutants are switched on in one build, where they can be.
};

const std::vector<RtlPart>& rtl_parts() {
  static const std::vector<RtlPart> parts{
      {"array",
       {{"--only=3x2-icarus/everything_at_once"},
        {"--only=3x2-icarus/*_hard_sums"},
        {"--only=out_of_order", "--simulator=icarus"},
        {"--only=3x5"}}},
      {"mma",
       {{"--only=mma-b200*-icarus/[rew]*"},
        {"--only=mma-*-icarus/ragged_parts"},
        {"--simulator=icarus"}}},
      {.folder = "core",
       .first_runs = {{"--top=core", "--only=core-4x4*/everything"},
                      {"--top=core", "--only=core-mma*/products"},
                      {"--top=core", "--only=core-3x5*"},
                      {"--top=core", "--only=core-[48m]*"},
                      {"--top=core", "--only=core-2x2*/all_cycles"}},
       .whole_run = {"--top=core", "--seed=2"},
       .least_share_caught = 0.85,
       .shares_builds = true}};
  return parts;
}

enum class Fate : uint8_t { caught, survived, does_not_compile };
constexpr std::array<std::string_view, 3> kFateNames{"caught  ", "SURVIVED", "no build"};

struct Mutant {
  const RtlPart* part;
  std::string file;
  Mutation mutation;
  size_t number = 0;  ///< That switches it on, or 0 if it needs a build of its own.
  Fate fate = Fate::survived;

  std::string name() const {
    return fmt::format("{}/{}: {}", part->folder, std::filesystem::path(file).filename().string(),
                       mutation.changed_line);
  }
};

/// Runs the regression with each list of flags in turn, until a case fails.
Fate try_runs(const RtlSources& sources, size_t number, const std::vector<Words>& runs,
              const ScratchFolder& cache) {
  const ScratchFolder folder;
  for (const auto& [name, text] : sources.files) folder.write(name, text);
  for (Words words : runs) {
    words.insert(words.begin(), {"env", "SYSTOLE_CACHE=" + cache.path().string(),
                                 fmt::format("{}={}", kMutantVariable, number), SYSTOLE_PROGRAM,
                                 "regress", "--rtl", folder.path(), "--jobs=1", "--fail-fast"});
    const Finished run = run_process(words);
    if (run.status > 2) throw std::runtime_error("the regression broke: " + run.err);
    if (run.status != 0) return run.status == 1 ? Fate::caught : Fate::does_not_compile;
  }
  return Fate::survived;
}

/// survivors.txt has a mutant's name, or several, and then why no test can tell it from the design.
std::map<std::string, std::string> explanations() {
  std::istringstream lines(read_bytes(source_folder() / "tests/rtl/survivors.txt"));
  std::map<std::string, std::string> reasons;
  Words names;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("  ")) {
      for (const std::string& name : names) reasons[name] += line + '\n';
    } else {
      if (!names.empty() && reasons.contains(names.back())) names.clear();
      names.push_back(line);
    }
  }
  return reasons;
}

class Campaign {
 public:
  explicit Campaign(Words arguments)
      : is_again_(std::erase(arguments, "--again") > 0),
        is_quick_(std::erase(arguments, "--quick") > 0),
        is_thorough_(std::erase(arguments, "--thorough") > 0),
        may_build_(std::erase(arguments, "--no-builds") == 0) {
    constexpr std::string_view kOneIn = "--one-in=";
    std::erase_if(arguments, [&](const std::string& word) {
      if (word.starts_with(kOneIn)) one_in_ = std::max(std::stoul(word.substr(kOneIn.size())), 1UL);
      return word.starts_with(kOneIn);
    });
    for (const RtlPart& part : rtl_parts()) add_mutants(part, arguments);
    if (mutants_.empty()) throw std::runtime_error("no mutant has such a name");
  }

  bool run() {
    std::ifstream earlier(SYSTOLE_FATES);
    for (std::string line; is_again_ && std::getline(earlier, line);)
      earlier_fates_.push_back(line);
    fates_.open(SYSTOLE_FATES, is_again_ ? std::ios::app : std::ios::trunc);
    in_parallel(mutants_.size(), available_cores(), [this](size_t index) { settle(index); });
    return report();
  }

 private:
  void add_mutants(const RtlPart& part, const Words& filters) {
    RtlSources& sources = switched_[&part] = load_rtl({}, part.folder);
    const size_t before = mutants_.size();
    for (auto& [file, text] : sources.files) {
      // The core's sources hold the engines' too, and its layouts are not written by hand.
      if (part.folder == "core" && (!file.starts_with("core/") || file.ends_with("spec.sv")))
        continue;
      SwitchedFile switched(text);
      for (const Mutation& mutation : mutations_of(text)) {
        Mutant mutant{&part, file, mutation};
        if (std::hash<std::string>()(mutant.name()) % one_in_ != 0) continue;
        const auto picks = [&](const std::string& filter) {
          return mutant.name().find(filter) != std::string::npos;
        };
        if (!filters.empty() && std::ranges::none_of(filters, picks)) continue;
        if (part.shares_builds && switched.add(mutation, mutants_.size() + 1))
          mutant.number = mutants_.size() + 1;
        if (mutant.number != 0 || may_build_) mutants_.push_back(mutant);
      }
      text = switched.text();
    }
    if (part.shares_builds) sources.files["systole_mutant_pkg.sv"] = mutant_package();
    if (mutants_.size() > before &&
        try_runs(sources, 0, runs_for(part, !is_quick_), cache_) != Fate::survived)
      throw std::runtime_error("the regression fails on rtl/" + part.folder + " as it is");
  }

  static std::vector<Words> runs_for(const RtlPart& part, bool with_all) {
    std::vector<Words> runs = part.first_runs;
    if (with_all || runs.empty()) runs.push_back(part.whole_run);
    return runs;
  }

  static std::string record(const Mutant& mutant, Fate fate) {
    return fmt::format("{} {}", kFateNames.at(static_cast<size_t>(fate)), mutant.name());
  }

  bool had_fate(const Mutant& mutant, Fate fate) const {
    return std::ranges::count(earlier_fates_, record(mutant, fate)) > 0;
  }

  void settle(size_t index) {
    Mutant& mutant = mutants_[index];
    for (const Fate fate : {Fate::caught, Fate::does_not_compile}) {
      if (had_fate(mutant, fate)) mutant.fate = fate;
    }
    if (mutant.fate != Fate::survived) return;
    RtlSources sources = switched_.at(mutant.part);
    if (mutant.number == 0) {
      sources = load_rtl({}, mutant.part->folder);
      sources.files[mutant.file] = mutant.mutation.applied_to(sources.files[mutant.file]);
    }
    const bool with_all = is_thorough_ || !(is_quick_ || reasons_.contains(mutant.name()));
    mutant.fate = try_runs(sources, mutant.number, runs_for(*mutant.part, with_all), cache_);

    const std::scoped_lock lock(mutex_);
    fates_ << record(mutant, mutant.fate) << '\n' << std::flush;
    fmt::print(stderr, "[{}/{}] {}\n", index + 1, mutants_.size(), record(mutant, mutant.fate));
  }

  bool report() const {
    bool all_explained = true;
    double least_caught = 0;
    for (const Mutant& mutant : mutants_) {
      if (mutant.fate != Fate::does_not_compile) least_caught += mutant.part->least_share_caught;
      if (mutant.fate != Fate::survived) continue;
      const auto reason = reasons_.find(mutant.name());
      all_explained = all_explained && reason != reasons_.end();
      fmt::print("{}\n{}", mutant.name(),
                 reason != reasons_.end() ? reason->second : "  NOT EXPLAINED\n");
    }
    const auto count = [&](Fate fate) { return std::ranges::count(mutants_, fate, &Mutant::fate); };
    const auto tried = count(Fate::caught) + count(Fate::survived);
    const double share = static_cast<double>(count(Fate::caught)) / static_cast<double>(tried);
    fmt::print("\n{} of {} mutants caught ({:.1f}%); {} more do not compile and are not counted\n",
               count(Fate::caught), tried, 100 * share, count(Fate::does_not_compile));
    return all_explained && static_cast<double>(count(Fate::caught)) >= least_caught;
  }

  bool is_again_, is_quick_, is_thorough_, may_build_;
  size_t one_in_ = 1;
  std::map<std::string, std::string> reasons_ = explanations();
  ScratchFolder cache_;
  std::vector<Mutant> mutants_;
  std::map<const RtlPart*, RtlSources> switched_;
  Words earlier_fates_;
  std::mutex mutex_;
  std::ofstream fates_;
};

}  // namespace
}  // namespace systole::test

int main(int argc, char** argv) {
  try {
    return systole::test::Campaign({argv + 1, argv + argc}).run() ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "mutate: %s\n", error.what());
    return 3;
  }
}
