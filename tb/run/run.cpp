#include "tb/run/run.h"

#include <fmt/core.h>

#include <algorithm>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "sc_models/spec/settings.h"
#include "tb/run/extrapolation.h"
#include "tb/run/memory_room.h"
#include "tb/run/verifier.h"

namespace systole {
namespace {

/// Counters have 64 bits, and this leaves them room.
constexpr uint64_t kMostMacs = uint64_t{1} << 62;
/// To verify a layer, the host holds its tensors again, and widened besides.
constexpr uint64_t kVerifyCopies = 10;

class Run {
 public:
  Run(std::string name, const DeviceConfig& device, const RunOptions& options, NetworkJob network,
      const std::optional<WaveSample>& sample)
      : result_{std::move(name), device, options},
        options_(options),
        network_(std::move(network)),
        jobs_(network_.jobs()),
        platform_(device, options.simulation, sample),
        driver_(platform_.driver()) {}

  const std::vector<LayerJob>& jobs() const { return jobs_; }

  /// Checks the run and maps it.
  Program prepare(bool keep_output) {
    if (options_.simulation.timing_only && (options_.verify || keep_output)) {
      throw InputError("a timing-only run computes no values to verify or save");
    }
    require_support(result_.device, options_.arithmetic());
    const SimulationOptions& simulation = options_.simulation;
    if (options_.unit == Unit::mma &&
        (simulation.fidelity != Fidelity::tile || simulation.uses_rtl())) {
      throw InputError(
          "the MMA unit has only the tile fidelity: cycle and rtl are models of the array");
    }
    require_room(keep_output);
    network_.allocate(driver_);
    return network_.compile(driver_);
  }

  RunResult run(bool keep_output) {
    const Program program = prepare(keep_output);
    for (LayerJob& job : jobs_) job.read_files(options_.verify);
    upload();
    simulate(program);
    result_.timeline = std::move(platform_.timeline());
    time_copies([&] { result_.output = jobs_.back().download(driver_, keep_output); });
    return std::move(result_);
  }

 private:
  void require_room(bool keep_output) {
    uint64_t largest_layer_bytes = 0;
    for (const LayerJob& job : jobs_) {
      unread_.matrix.cols = saturating_sum({unread_.matrix.cols, job.layer().unread_elements});
      largest_layer_bytes = std::max(largest_layer_bytes, job.bytes());
      macs_ = saturating_sum({macs_, macs_of(job.layer().shape)});
    }
    const std::string name = printable(result_.name);
    const uint64_t bytes = saturating_sum({network_.bytes(), unread_.bytes()});
    require_device_room(name, bytes, driver_.free_bytes(), result_.device.memory);
    if (macs_ > kMostMacs) throw InputError(name + " has more than 2^62 MACs, the limit of a run");

    if (options_.simulation.timing_only) return;
    const uint64_t copies = options_.verify ? kVerifyCopies : (keep_output ? 1 : 0);
    require_host_room(name, bytes + copies * largest_layer_bytes, "; a timing-only run keeps none");
  }

  void time_copies(const auto& copy) {
    platform_.take_copy_seconds();
    copy();
    result_.copy_seconds += platform_.take_copy_seconds();
  }

  void upload() {
    const bool values = !options_.simulation.timing_only;
    const auto is_timed = [](size_t layer, const Source& source) {
      const bool is_named = layer == 0 || source.layer != 0;
      return source.kind == Source::Kind::weights ||
             (source.kind == Source::Kind::input && is_named);
    };
    time_copies([&] {
      network_.upload(driver_, values, is_timed);
      if (unread_.bytes() == 0) return;
      unread_.buffer = driver_.allocate(unread_.bytes());
      unread_.upload(driver_, /*values=*/false, map_staging(unread_.bytes()));
    });
    // These stand in for what earlier layers or runs would have left on the device.
    if (values) network_.upload(driver_, values, std::not_fn(is_timed));
  }

  void simulate(const Program& program) {
    for (size_t i = 0; i < jobs_.size(); ++i) {
      result_.layers.push_back({.layer = jobs_[i].layer(),
                                .tensor_bytes = jobs_[i].bytes(),
                                .repeats = network_.repeats()[i]});
      if (result_.layers[i].repeats) macs_ -= macs_of(jobs_[i].layer().shape);
    }
    result_.stored_bytes = network_.stored_bytes();
    const std::vector<size_t>& simulated = network_.simulated();
    for (size_t i = 0; i < simulated.size(); ++i)
      result_.layers[simulated[i]].mapping = program.mappings()[i];

    if (options_.on_progress || options_.verify) {
      driver_.on_progress([&](const Progress& progress) {
        if (options_.verify) return verify_until(progress.layers);
        report(jobs_[simulated[std::min(progress.layers, simulated.size() - 1)]].layer().name,
               progress.macs);
      });
    }
    driver_.enqueue(program);
    const std::vector<Counters> samples = driver_.wait();
    for (size_t i = 0; i < simulated.size(); ++i) {
      LayerResult& layer = result_.layers[simulated[i]];
      layer.counters = samples.at(i);
      layer.extrapolated_macs = macs_of(layer.layer.shape) - layer.counters.macs;
    }
  }

  /// The simulation stands still meanwhile, so this is where the time goes.
  void verify_until(size_t finished_layers) {
    for (; verified_layers_ < finished_layers; ++verified_layers_) {
      LayerResult& layer = result_.layers[verified_layers_];
      layer.verdict = verifier_.check(verified_layers_, layer.mapping,
                                      [&](const std::string& activity, uint64_t macs) {
                                        report(activity, verified_macs_ + macs);
                                      });
      verified_macs_ += macs_of(layer.layer.shape);
    }
    if (finished_layers < jobs_.size()) report(jobs_[finished_layers].layer().name, verified_macs_);
  }

  void report(const std::string& activity, uint64_t macs) const {
    if (!options_.on_progress || macs_ == 0) return;
    options_.on_progress(activity, static_cast<double>(macs) / static_cast<double>(macs_));
  }

  RunResult result_;
  const RunOptions& options_;
  NetworkJob network_;
  std::vector<LayerJob>& jobs_;
  Platform platform_;
  Driver& driver_;
  Verifier verifier_{network_, platform_, result_.device.mma.arithmetic};
  LayerJob::Tensor unread_{options_.dtype, {1, 0}};  ///< The rest of every embedding table.
  uint64_t macs_ = 0;                                ///< That are simulated.
  size_t verified_layers_ = 0;
  uint64_t verified_macs_ = 0;
};

RunResult run_network(const std::string& name, const DeviceConfig& device,
                      const RunOptions& options, const NetworkJob& network, bool keep_output) {
  const auto run = [&](const std::optional<WaveSample>& sample) {
    return Run(name, device, options, network, sample).run(keep_output);
  };
  if (!options.simulation.timing_only || device.cores == 1 || !options.sample_bytes) return run({});

  RunResult result = run(WaveSample{*options.sample_bytes});
  if (std::ranges::none_of(result.layers, &LayerResult::extrapolated_macs)) return result;
  const auto is_known = [](const LayerResult& layer) {
    return layer.extrapolated_macs == 0 || is_steady(layer.counters);
  };
  if (const auto unknown = std::ranges::find_if_not(result.layers, is_known);
      unknown != result.layers.end()) {
    if (options.on_notice) {
      options.on_notice(fmt::format(
          "layer {} waits too much for memory to be extrapolated, so every wave is simulated",
          in_quotes(unknown->layer.name)));
    }
    return run({});
  }

  const RunResult shorter = run(WaveSample{*options.sample_bytes, /*is_short=*/true});
  for (size_t i = 0; i < result.layers.size(); ++i) {
    LayerResult& layer = result.layers[i];
    if (layer.extrapolated_macs == 0) continue;
    layer.counters =
        extrapolate(shorter.layers[i].counters, layer.counters, macs_of(layer.layer.shape));
  }
  return result;
}

}  // namespace

DType default_dtype(const Workload& workload) {
  const DType stated = workload.stated_dtype.value_or(DType::int8);
  return stated == DType::fp32 ? DType::fp16 : stated;
}

std::vector<std::string> run_warnings(const Workload& workload, const RunOptions& options) {
  const auto found = std::ranges::find_if(workload.layers, [](const Layer& layer) {
    return is_product(layer.shape) && layer.source(0).kind == Source::Kind::weights &&
           layer.source(1).kind != Source::Kind::weights;
  });
  if (!options.weights_dtype || found == workload.layers.end()) return {};
  return {fmt::format(
      "the engines widen only B, so weights that are a product's A, as in layer {}, stay in {}",
      in_quotes(found->name), info(options.dtype).name)};
}

RunResult run_gemm(const DeviceConfig& device, const GemmRequest& request,
                   const RunOptions& options) {
  validate(request.shape);
  LayerJob job({.name = "gemm", .shape = request.shape, .tiling = request.tiling},
               options.arithmetic(), options.arithmetic().sum_dtype(), options.seed, 0,
               options.weights_dtype);
  job.use_files(request.a_path, request.b_path, request.c_path);
  return run_network("gemm " + describe(request.shape), device, options, {{job}, Repeats(1)},
                     request.keep_output);
}

RunResult run_workload(const DeviceConfig& device, const Workload& workload,
                       const RunOptions& options) {
  if (workload.layers.empty()) throw InputError(printable(workload.name) + " has no layers");
  validate(workload);
  std::vector<LayerJob> jobs;
  for (const Layer& layer : workload.layers) {
    jobs.emplace_back(layer, options.arithmetic(), options.dtype, options.seed, jobs.size(),
                      options.weights_dtype);
  }
  const auto on_array = [&](size_t layer) {
    return layer >= jobs.size() || is_product(workload.layers[layer].shape);
  };
  if (const auto& chosen = options.simulation.rtl_layers;
      !chosen.empty() && std::ranges::none_of(chosen, on_array)) {
    throw InputError("only products run on the RTL, and the chosen layers are the vector unit's");
  }
  const SimulationOptions& simulation = options.simulation;
  const bool may_repeat = simulation.timing_only && options.sample_bytes && !simulation.uses_rtl();
  Repeats repeats(jobs.size());
  if (may_repeat && is_worth_sparing(jobs, *options.sample_bytes / 4)) {
    // Blocks of the same shapes can still differ in what they find room for in the SRAM.
    Run whole(workload.name, device, options, {jobs, repeats}, {});
    const Program program = whole.prepare(false);
    repeats = find_repeats(whole.jobs(), program.mappings(), device.l2, *options.sample_bytes / 4);
  }
  RunResult result = run_network(workload.name, device, options,
                                 {std::move(jobs), std::move(repeats)}, /*keep_output=*/false);

  for (LayerResult& layer : result.layers) {
    if (!layer.repeats) continue;
    const LayerResult& first = result.layers[*layer.repeats];
    layer.counters = first.counters;
    layer.extrapolated_macs = first.extrapolated_macs;
    layer.mapping = first.mapping;
  }
  result.workload = workload;
  result.workload.layers.clear();
  return result;
}

}  // namespace systole
