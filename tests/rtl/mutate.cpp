// Proof that the regression can fail: changes the RTL one token at a time, and counts how many of
// the changes `systole regress` catches. Arguments, if any, pick mutants by a part of their name.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "sc_models/base/thread_pool.h"
#include "tb/os/process.h"
#include "tb/verilated/rtl_sources.h"
#include "tests/rtl/mutations.h"
#include "tests/support/files.h"

namespace systole::test {
namespace {

constexpr double kLeastShareCaught = 0.95;

enum class Fate : uint8_t { caught, survived, does_not_compile };

struct Mutant {
  std::string file;
  Mutation mutation;
  Fate fate = Fate::survived;

  std::string name() const { return file + ": " + mutation.changed_line; }
};

Fate try_regression(const RtlSources& sources, const ScratchFolder& cache) {
  const ScratchFolder folder;
  for (const auto& [name, text] : sources.files) folder.write(name, text);
  const Finished run =
      run_process({"env", "SYSTOLE_CACHE=" + cache.path().string(), SYSTOLE_PROGRAM, "regress",
                   "--rtl", folder.path(), "--jobs", "1", "--fail-fast"});
  if (run.status > 2) throw std::runtime_error("the regression broke: " + run.err);
  return std::array{Fate::survived, Fate::caught, Fate::does_not_compile}.at(run.status);
}

/// survivors.txt has pairs of lines: a mutant's name, and why no test can tell it from the design.
std::map<std::string, std::string> explanations() {
  std::istringstream lines(read_bytes(source_folder() / "tests/rtl/survivors.txt"));
  std::map<std::string, std::string> reasons;
  std::string name;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("  ")) {
      reasons[name] += line + '\n';
    } else {
      name = line;
    }
  }
  return reasons;
}

bool report(const std::vector<Mutant>& mutants) {
  const std::map<std::string, std::string> reasons = explanations();
  bool all_explained = true;
  for (const Mutant& mutant : mutants) {
    if (mutant.fate != Fate::survived) continue;
    const auto reason = reasons.find(mutant.name());
    all_explained = all_explained && reason != reasons.end();
    fmt::print("{}\n{}", mutant.name(),
               reason != reasons.end() ? reason->second : "  NOT EXPLAINED\n");
  }
  const auto count = [&](Fate fate) { return std::ranges::count(mutants, fate, &Mutant::fate); };
  const auto tried = count(Fate::caught) + count(Fate::survived);
  const double share = static_cast<double>(count(Fate::caught)) / static_cast<double>(tried);
  fmt::print("\n{} of {} mutants caught ({:.1f}%); {} more do not compile and are not counted\n",
             count(Fate::caught), tried, 100 * share, count(Fate::does_not_compile));
  return all_explained && share >= kLeastShareCaught;
}

bool run(const std::vector<std::string>& filters) {
  const RtlSources sources = load_rtl();
  const ScratchFolder cache;
  if (try_regression(sources, cache) != Fate::survived) {
    throw std::runtime_error("the regression fails on the RTL as it is");
  }
  std::vector<Mutant> mutants;
  for (const auto& [file, text] : sources.files) {
    for (const Mutation& mutation : mutations_of(text)) {
      const Mutant mutant{file, mutation};
      const auto picks = [&](const std::string& part) {
        return mutant.name().find(part) != std::string::npos;
      };
      if (filters.empty() || std::ranges::any_of(filters, picks)) mutants.push_back(mutant);
    }
  }
  in_parallel(mutants.size(), available_cores(), [&](size_t index) {
    Mutant& mutant = mutants[index];
    RtlSources changed = sources;
    changed.files[mutant.file] = mutant.mutation.text;
    mutant.fate = try_regression(changed, cache);
    constexpr std::array kFates{"caught", "SURVIVED", "no build"};
    fmt::print(stderr, "[{}/{}] {:8} {}:{}: {}\n", index + 1, mutants.size(),
               kFates.at(static_cast<size_t>(mutant.fate)), mutant.file, mutant.mutation.line,
               mutant.mutation.changed_line);
  });
  return report(mutants);
}

}  // namespace
}  // namespace systole::test

int main(int argc, char** argv) {
  try {
    return systole::test::run({argv + 1, argv + argc}) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "mutate: %s\n", error.what());
    return 3;
  }
}
