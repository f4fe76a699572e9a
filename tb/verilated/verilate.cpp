#include "tb/verilated/verilate.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <sstream>

#include "sc_models/base/arithmetic.h"
#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "sc_models/base/thread_pool.h"
#include "sw/io/builtin_files.h"
#include "tb/os/fingerprint.h"
#include "tb/os/process.h"
#include "tb/verilated/build_cache.h"

// Verilator and the compiler run in the build's own folder, on relative names, so no path of the
// user's is ever parsed by a shell. Verilator's makefile is not run: it refuses a folder with a
// space.
namespace systole {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// Generated files are joined, since each unit costs a second for Verilator's headers. One unit
/// takes a small model whole; a large one is cut so that no compiler needs much memory.
constexpr uint64_t kUnitBytes = 1500 * kKiB;
/// A module for each PE gives several times this much C++.
constexpr uint64_t kLoopBytesPerMultiplier = 4 * kKiB;
/// The memory that a build needs for each multiplier, from measurement: of the built-in RTL, and of
/// one with a module for each PE, as a user's may be.
constexpr uint64_t kBuiltinBuildBytes = 6 * kKiB;
constexpr uint64_t kUsersBuildBytes = 110 * kKiB;
constexpr size_t kLongestLog = 4000;

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

std::string output_of(const Words& command) {
  try {
    const Finished finished = run_process(command);
    if (finished.status != 0) throw std::runtime_error(command.front() + " fails: " + finished.err);
    return std::string(trimmed(finished.out));
  } catch (const std::system_error& error) {
    throw std::runtime_error(fmt::format(
        "{}. RTL runs need Verilator and g++; on Debian: apt install verilator g++ zlib1g-dev",
        error.what()));
  }
}

const std::string& tool_versions() {
  static const std::string versions = output_of({"verilator", "--version"}) +
                                      output_of({"g++", "--version"}) +
                                      output_of({"g++", "-dumpmachine"});
  return versions;
}

const std::string& include_folder() {
  static const std::string folder =
      output_of({"verilator", "--getenv", "VERILATOR_ROOT"}) + "/include";
  return folder;
}

/// The lines of `text` that start with `start`.
Words lines_with(std::string_view start, const std::string& text) {
  Words found;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines >> std::ws, line);) {
    if (line.starts_with(start)) found.push_back(line);
  }
  return found;
}

std::string shim_text(const RtlTop& top) {
  std::string text = "#define PORTS";
  for (const auto& [name, bits] : top.port_bits) text += fmt::format(" PORT({})", name);
  const auto shim =
      std::ranges::find(builtin_files(), "tb/verilated/shim/model_shim.cpp", &BuiltinFile::path);
  return fmt::format("{}\n{}", text, shim->content);
}

/// The runtime's messages and stops go to the shim, not to standard output and abort().
Words compiler_flags() {
  return {"-std=c++17",        "-fPIC",          "-fvisibility=hidden", "-w",
          "-DVL_TIME_CONTEXT", "-DVL_USER_STOP", "-DVL_USER_FATAL",     "-DVL_USER_FINISH"};
}

class Build {
 public:
  Build(const RtlSources& sources, const RtlTop& top, const BuildOptions& options)
      : sources_(sources), top_(top), options_(options) {}

  fs::path library() {
    Fingerprint print = common_fingerprint();
    print.add(shim_text(top_));
    for (const std::string& word : verilator_flags()) print.add(word);
    for (const auto& [path, text] : sources_.files) print.add(path).add(text);
    const std::string name = fmt::format("{}-{}-{}", top_.module, top_.name, print.hex());
    fs::path library =
        cache_.get(name + ".so", [this](const ScratchFolder& folder) { return build(folder); });
    if (sources_.folder.empty()) return library;
    const fs::path log = cache_.get(name + ".log", [this](const ScratchFolder& folder) {
      if (!log_) generate(folder);
      return folder.write("log", *log_);
    });
    for (const std::string& line : lines_with("%Warning", read_bytes(log))) {
      if (options_.on_warning) options_.on_warning("Verilator: " + for_user(line));
    }
    return library;
  }

 private:
  struct Unit {
    std::string text;
    uint64_t bytes = 0;
    std::string_view optimisation;
  };

  static Fingerprint common_fingerprint() {
    Fingerprint print;
    for (const std::string& word : compiler_flags()) print.add(word);
    return print.add(tool_versions());
  }

  bool is_savable() const { return top_.is_savable && !options_.coverage; }

  Words verilator_flags() const {
    // The DFG optimiser would assemble sums_o in time that is quadratic in its width. Registers
    // start with random bits, to test the reset. Of two modules of one name, only one would be
    // tested.
    Words flags{"--cc",     "--assert",       "--no-timing",    "-O3",
                "-fno-dfg", "-Wno-fatal",     "-Werror-MODDUP", "--timescale",
                "1ns/1ps",  "--unroll-count", "2048",           "--expand-limit",
                "24",       "--output-split", "5000",           "--output-split-cfuncs",
                "500",      "--x-initial",    "unique"};
    flags = flags + Words{"--top-module", top_.module, "--prefix", "Vtop"} + top_.verilator_flags;
    for (const auto& [name, value] : top_.parameters)
      flags.push_back(fmt::format("-G{}={}", name, value));
    if (options_.waves != WaveFormat::none) {
      flags = flags + Words{options_.waves == WaveFormat::fst ? "--trace-fst" : "--trace",
                            "--trace-max-width", std::to_string(top_.traced_bits)};
    }
    if (is_savable()) flags.emplace_back("--savable");
    if (options_.coverage) {
      // Version 5.052 takes a temporary of its own in a counted function for an outer variable.
      flags = flags + Words{"--coverage-line", "--coverage-toggle", "--coverage-max-width",
                            std::to_string(top_.toggled_bits), "-Wno-IMPURE"};
    }
    return flags;
  }

  /// The files of Verilator's own library that the model's make fragment lists.
  static Words runtime_files(const ScratchFolder& folder) {
    Words names = lines_with("verilated", read_bytes(folder.path() / "model/Vtop_classes.mk"));
    for (std::string& name : names) name = name.substr(0, name.find(' '));
    return names;
  }

  Words libraries() const {
    if (options_.waves != WaveFormat::fst) return {};
    const std::string makefile = read_bytes(include_folder() + "/verilated.mk");
    return makefile.find("-llz4") == std::string::npos ? Words{"-lz"} : Words{"-lz", "-llz4"};
  }

  fs::path build(const ScratchFolder& folder) {
    require_host_memory();
    report(0);
    generate(folder);
    const std::vector<Unit> units = join_into_units(folder);
    const Words runtime = runtime_files(folder);
    Words objects(units.size() + runtime.size());
    size_t done = 1;
    std::mutex reporting;
    in_parallel(objects.size(), options_.jobs > 0 ? options_.jobs : available_cores(),
                [&](size_t i) {
                  objects[i] = i < runtime.size() ? runtime_object(runtime[i])
                                                  : compile(folder, units[i - runtime.size()], i);
                  const std::scoped_lock lock(reporting);
                  report(static_cast<double>(++done) / static_cast<double>(objects.size() + 2));
                });
    const Words link{"g++", "-shared", "-pthread", "-Wl,-Bsymbolic,-z,defs", "-o", "model.so"};
    run(link + objects + libraries(), folder, "does not link");
    return folder.path() / "model.so";
  }

  void require_host_memory() const {
    const uint64_t needed =
        top_.multipliers * (sources_.folder.empty() ? kBuiltinBuildBytes : kUsersBuildBytes);
    const uint64_t present = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
    if (needed <= present) return;
    throw InputError(
        fmt::format("Verilating the RTL at {} needs about {} of memory, and this computer has {}",
                    top_.name, format_bytes(needed), format_bytes(present)));
  }

  void generate(const ScratchFolder& folder) {
    const Words words = Words{"verilator"} + verilator_flags() + sources_.stage(folder);
    log_ = run(words + Words{"--Mdir", "model"}, folder, "does not compile").err;
    const std::string ports = port_errors(read_bytes(folder.path() / "model/Vtop.h"), top_);
    if (!ports.empty()) refuse("has the wrong ports", ports);
    if (!sources_.folder.empty())
      require_no_other_files(run(words + Words{"-E"}, folder, "does not compile").out);
  }

  /// The fingerprint would not notice a change in a file that is included from elsewhere.
  void require_no_other_files(const std::string& preprocessed) const {
    for (const std::string& line : lines_with("`line 1 \"", preprocessed)) {
      if (!line.ends_with("\" 1")) continue;  // The standard's mark for entering a file.
      const std::string file =
          line.substr(line.find('"') + 1, line.rfind('"') - line.find('"') - 1);
      if (!fs::path(file).lexically_normal().string().starts_with("rtl/"))
        refuse("reads a file outside that folder", in_quotes(file));
    }
  }

  /// Code that runs only at start-up is compiled apart, without optimisation, if there is much.
  /// Loops over many multipliers repay the compiler's best; code for each of them does not.
  std::vector<Unit> join_into_units(const ScratchFolder& folder) const {
    std::set<fs::path> files;
    uint64_t total_bytes = 0;
    for (const fs::directory_entry& file : fs::directory_iterator(folder.path() / "model")) {
      if (file.path().extension() != ".cpp") continue;
      files.insert(file.path());
      total_bytes += file.file_size();
    }
    const bool has_loops = total_bytes < top_.multipliers * kLoopBytesPerMultiplier;
    std::vector<Unit> units{{.text = shim_text(top_), .optimisation = has_loops ? "-O3" : "-O1"}};
    for (const bool hot : {true, false}) {
      const std::string_view optimisation = hot ? units.front().optimisation : "-O0";
      for (const fs::path& file : files) {
        const std::string name = file.filename();
        const bool is_cold = name.ends_with("Slow.cpp") || name.ends_with("Syms.cpp");
        if (hot == (is_cold && total_bytes > kUnitBytes / 8)) continue;
        if (units.back().optimisation != optimisation || units.back().bytes > kUnitBytes)
          units.push_back({.optimisation = optimisation});
        units.back().text += "#include \"" + name + "\"\n";
        units.back().bytes += fs::file_size(file);
      }
    }
    return units;
  }

  static Words compiler(const std::string& source, const std::string& object) {
    const std::string& include = include_folder();
    return Words{"g++",   "-c",       source,
                 "-o",    object,     "-isystem",
                 include, "-isystem", include + "/vltstd"} +
           compiler_flags();
  }

  std::string compile(const ScratchFolder& folder, const Unit& unit, size_t index) const {
    const std::string name = fmt::format("unit{}", index);
    folder.write(name + ".cpp", unit.text);
    run(compiler(name + ".cpp", name + ".o") +
            Words{"-Imodel", std::string(unit.optimisation),
                  fmt::format("-DSYSTOLE_SAVABLE={:d}", is_savable()),
                  fmt::format("-DVM_COVERAGE={:d}", options_.coverage),
                  fmt::format("-DVM_TRACE={:d}", options_.waves != WaveFormat::none),
                  fmt::format("-DVM_TRACE_FST={:d}", options_.waves == WaveFormat::fst)},
        folder, "gives C++ that does not compile");
    return name + ".o";
  }

  /// Verilator's own library is the same for every model, so its objects are entries too.
  std::string runtime_object(const std::string& name) const {
    const auto build = [&](const ScratchFolder& folder) {
      folder.write("runtime.cpp",
                   fmt::format("int systole_printf(const char*, ...);\n"
                               "#define VL_PRINTF systole_printf\n#include <{}.cpp>\n",
                               name));
      const Finished finished =
          run_process(compiler("runtime.cpp", "runtime.o") + Words{"-O1"}, folder.path());
      if (finished.status != 0) {
        throw std::runtime_error(
            "Verilator's library does not compile; FST needs zlib1g-dev and liblz4-dev:\n" +
            finished.err.substr(0, kLongestLog));
      }
      return folder.path() / "runtime.o";
    };
    return cache_.get(fmt::format("{}-{}.o", name, common_fingerprint().hex()), build);
  }

  Finished run(const Words& words, const ScratchFolder& folder, std::string_view problem) const {
    Finished finished = run_process(words, folder.path());
    if (finished.status == 0) return finished;
    const std::string& log = finished.err;
    const auto says = [&](std::string_view text) { return log.find(text) != std::string::npos; };
    // Warnings must not crowd the first error out.
    const std::string errors = for_user(log.substr(says("%Error") ? log.find("%Error") : 0));
    if (finished.status > 128 || says("No space left") || says("Killed")) {
      throw std::runtime_error(
          fmt::format("{} failed with status {}:\n{}", words.front(), finished.status, errors));
    }
    refuse(problem, errors);
  }

  [[noreturn]] void refuse(std::string_view problem, const std::string& detail) const {
    if (sources_.folder.empty())
      throw std::runtime_error(fmt::format("the built-in RTL {}:\n{}", problem, detail));
    throw InputError(
        fmt::format("the RTL in {} {}:\n{}", in_quotes(sources_.folder), problem, detail));
  }

  /// The start of a log, with files under the names that the user knows.
  std::string for_user(const std::string& whole_log) const {
    std::string log(trimmed(std::string_view(whole_log).substr(0, kLongestLog)));
    const std::string shown = (fs::path(sources_.folder) / "").string();
    for (size_t at = 0; (at = log.find(" rtl/", at)) != std::string::npos; at += shown.size()) {
      log.replace(at + 1, 4, shown);
    }
    return log;
  }

  void report(double share) const {
    if (options_.on_progress) options_.on_progress(top_.name, share);
  }

  const RtlSources& sources_;
  const RtlTop& top_;
  const BuildOptions& options_;
  BuildCache cache_;
  std::optional<std::string> log_;  ///< Verilator's, once it has run.
};

}  // namespace

fs::path verilate(const RtlSources& sources, const RtlTop& top, const BuildOptions& options) {
  return Build(sources, top, options).library();
}

}  // namespace systole
