#include <fmt/core.h>

#include "sc_models/base/thread_pool.h"
#include "tb/cli/shared_options.h"
#include "tb/cli/wave_file.h"
#include "tb/explore/spread_regression.h"
#include "tb/report/verification.h"
#include "tb/verilated/rtl_array.h"
#include "tb/verilated/rtl_types.h"

namespace systole {
namespace {

/// A word that a shell reads back as it is.
std::string for_shell(const std::string& word) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./=";
  if (word.find_first_not_of(kPlain) == std::string::npos) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

/// The start of a command that runs this program again, on the same RTL.
std::string replay_start(const std::string& program, std::string_view command,
                         const RtlFlags& rtl) {
  return fmt::format("{} {}{}", for_shell(program), command,
                     rtl.folder.empty() ? "" : " --rtl " + for_shell(rtl.folder));
}

std::string size_flags(const ArrayConfig& array) {
  return fmt::format(" --set array.rows={} --set array.cols={}", array.rows, array.cols);
}

class CosimCommand final : public Subcommand {
 public:
  explicit CosimCommand(std::string program) : program_(std::move(program)) {}

 private:
  void declare(Flags& flags) override {
    sizes_.declare(flags);
    device_.declare(flags);
    choices_.declare_engine(flags);
    rtl_.declare(flags);
    choices_.declare_seed(flags);
    flags.path({"--out", "DIR", "Writes result.json"}, out_folder_);
  }

  ExitStatus execute(Journal& journal) const override {
    const DeviceConfig device = device_.read(journal, "cosim", "array.*");
    const ArrayConfig& array = device.array;
    const RunOptions options = choices_.read().run;
    const Arithmetic arithmetic = arithmetic_on(device, options);
    require_rtl(device, arithmetic.unit);
    require_rtl_type(arithmetic.dtype, "choose one of those with --dtype");
    const RtlSources sources = journal.read_rtl(rtl_.folder);
    CosimReport report{sizes_.read(), arithmetic.dtype, {array.rows, array.cols}};
    report.replay = fmt::format(
        "{} {} {} {} --dtype {} --seed {}{}{}", replay_start(program_, "cosim", rtl_),
        report.shape.m, report.shape.n, report.shape.k, info(arithmetic.dtype).name, options.seed,
        size_flags(array), array.overlap ? "" : " --set array.overlap=false");
    Outputs outputs(out_folder_, {"result.json"}, journal.inputs(), {{rtl_.waves_path}});

    report.outcome = with_wave_file(outputs, rtl_.waves_path, [&](const Waves& waves) {
      const BuildOptions build{.waves = waves.format,
                               .on_progress = journal.on_build(),
                               .on_warning = journal.on_warning()};
      RtlArray rtl(verilate(sources, report.array, build), report.array,
                   {.waves = waves, .seed = options.seed, .on_warning = build.on_warning});
      return run_testbench(
          rtl, report.array,
          gemm_stimulus(report.array, report.shape, arithmetic.dtype, array.overlap), options.seed,
          std::bind_front(journal.on_progress(), "co-simulating"));
    });

    journal.publish(
        outputs, [&] { return cosim_json(report); }, [&] { return cosim_table(report); });
    if (report.outcome.failure.empty()) return kDone;
    fmt::print(stderr, "systole: {}\nreproduce with: {}\n", report.outcome.failure, report.replay);
    return kCheckFailed;
  }

  std::string program_, out_folder_;
  SizeFlags sizes_;
  DeviceFlags device_;
  ChoiceFlags choices_;
  RtlFlags rtl_;
};

class RegressCommand final : public Subcommand {
 public:
  explicit RegressCommand(std::string program) : program_(std::move(program)) {}

 private:
  void declare(Flags& flags) override {
    device_.declare(flags);
    rtl_.declare(flags);
    choices_.declare_seed(flags);
    flags.word({"--seeds", "N", "Seeds for each test, from --seed up (default 1)"}, seeds_);
    executor_.declare(flags);
    flags.word({"--only", "PATTERN", "An array, a test, or ARRAY/TEST"}, only_);
    flags.toggle("--coverage", "Also measures line and toggle coverage", coverage_);
    flags.toggle("--fail-fast", "Stops at the first failure", fail_fast_);
    flags.path({"--out", "DIR", "Writes junit.xml and result.json"}, out_folder_);
  }

  void withdraw_earlier_verdict() const override {
    if (!out_folder_.empty()) withdraw_verdict(out_folder_, {device_.name});
  }

  ExitStatus execute(Journal& journal) const override {
    const ExecutorOptions executor = executor_.read(out_folder_);
    const bool is_local = executor.kind == ExecutorOptions::Kind::local;
    if (!is_local && !rtl_.waves_path.empty()) {
      throw InputError("--waves is for one case on this computer, not for --executor slurm");
    }
    RegressionRequest request{
        .sources = journal.read_rtl(rtl_.folder),
        .only = only_,
        .first_seed = choices_.read().run.seed,
        .seeds = size_from("--seeds", seeds_, kMostSeeds),
        .jobs = is_local && executor.jobs != 0 ? executor.jobs : available_cores(),
        .code_coverage = coverage_,
        .stop_at_first_failure = fail_fast_};
    RegressionReport report{.replay_start = replay_start(program_, "regress", rtl_)};
    if (!device_.name.empty() || !device_.assignments.empty()) {
      const DeviceConfig device =
          device_.read(journal, "regress", "array.@(rows|cols|dataflow|enabled)");
      require_rtl(device, RunOptions().unit_on(device));
      const ArrayConfig& array = device.array;
      request.arrays = {{array.rows, array.cols}};
      report.replay_start += size_flags(array);
    }
    Outputs outputs(out_folder_, {"junit.xml", "result.json"}, journal.inputs(),
                    {{rtl_.waves_path}});

    report.result = with_wave_file(outputs, rtl_.waves_path, [&](const Waves& waves) {
      request.waves = waves;
      request.on_build = journal.on_build();
      request.on_warning = journal.on_warning();
      request.on_progress = journal.on_progress();
      if (is_local) return run_regression(request);
      return spread_regression(request, executor, out_folder_ + "/.regress", journal.on_notice());
    });

    if (outputs.has_folder())
      outputs.add_to_folder("junit.xml", regression_junit(report, journal.warnings()));
    journal.publish(
        outputs, [&] { return regression_json(report); }, [&] { return regression_table(report); });
    return report.result.failed() == 0 ? kDone : kCheckFailed;
  }

  std::string program_, only_, out_folder_;
  std::string seeds_ = "1";
  bool coverage_ = false;
  bool fail_fast_ = false;
  DeviceFlags device_;
  ChoiceFlags choices_;
  RtlFlags rtl_;
  ExecutorFlags executor_;
};

}  // namespace

std::unique_ptr<Subcommand> cosim_command(const std::string& program) {
  return std::make_unique<CosimCommand>(program);
}
std::unique_ptr<Subcommand> regress_command(const std::string& program) {
  return std::make_unique<RegressCommand>(program);
}

}  // namespace systole
