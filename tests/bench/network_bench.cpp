// Whole networks: trained ones beside ONNX Runtime, and the presets beside an earlier release.

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "tests/bench/bench.h"
#include "tests/support/files.h"
#include "tests/support/words.h"

namespace systole::bench {
namespace {

namespace fs = std::filesystem;

Words followed_by(Words words, const std::string& last) {
  words.push_back(last);
  return words;
}

/// Each .npy file of `folder` is the input of its name.
Words run_in_fp16(const fs::path& model, const fs::path& folder) {
  Words words{"run", model, "--dtype", "fp16"};
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (file.extension() == ".npy")
      words.insert(words.end(), {"--input", file.stem().string() + "=" + file.string()});
  }
  return words;
}

void against_onnxruntime(benchmark::State& state, const Baselines& baselines, const char* name) {
  require(baselines.models, "the trained models");
  require(baselines.onnxruntime_python, "ONNX Runtime");
  const fs::path model = fs::path(baselines.models) / name / "model.onnx";
  const Words words = run_in_fp16(model, model.parent_path());
  const Finished values = quickest_run(words);
  const double timing_only = quickest_run(followed_by(words, "--timing-only")).cpu_seconds;
  const fs::path script = test::source_folder() / "tests/bench/models.py";
  const double theirs =
      std::stod(run_command({baselines.onnxruntime_python, script, "time", model}).out);
  state.SetIterationTime(values.cpu_seconds);
  state.counters["Peak MB"] = peak_mb(values);
  state.counters["Timing only"] = timing_only;
  state.counters["ONNX Runtime"] = theirs;
  state.counters["Added, in inferences"] = (values.cpu_seconds - timing_only) / theirs;
}

void language_model(benchmark::State& state, const Baselines& baselines) {
  require(baselines.models, "the trained models");
  const fs::path folder = fs::path(baselines.models) / "smollm2";
  const Finished finished = run_systole(run_in_fp16(folder, folder));
  state.SetIterationTime(finished.cpu_seconds);
  state.counters["Peak MB"] = peak_mb(finished);
}

void preset(benchmark::State& state, const std::string& release, const std::string& line) {
  const Finished values = quickest_run(test::words_of(line));
  state.SetIterationTime(values.cpu_seconds);
  state.counters["Peak MB"] = peak_mb(values);
  const Words timing_only = test::words_of(line + " --timing-only --json");
  state.counters["Timing only"] = against_the_release(state, release, timing_only, 9).cpu_seconds;
  state.counters["With advice"] =
      run_systole(test::words_of(line + " --timing-only --advice brief")).cpu_seconds;
}

void large_chip(benchmark::State& state, const std::string& release, const std::string& line) {
  const Words words = test::words_of(line + " --device a100 --dtype fp16 --timing-only --json");
  const Finished finished = against_the_release(state, release, words, 1);
  state.SetIterationTime(finished.cpu_seconds);
  state.counters["Peak MB"] = peak_mb(finished);
}

}  // namespace

void add_trained_model_benchmarks(const Baselines& baselines) {
  add("trained/ResNet-50, one image",
      [=](benchmark::State& state) { against_onnxruntime(state, baselines, "resnet-50"); });
  add("trained/all-MiniLM-L6-v2, 128 tokens",
      [=](benchmark::State& state) { against_onnxruntime(state, baselines, "minilm"); });
  add("trained/SmolLM2-135M, 256 tokens",
      [=](benchmark::State& state) { language_model(state, baselines); });
}

void add_preset_benchmarks(const Baselines& baselines) {
  for (const std::string line : {"gemm 1024 1024 1024", "run resnet18", "run resnet50",
                                 "run mobilenetv2", "run bert-base", "run vit-b16"}) {
    add("presets/" + line,
        [=](benchmark::State& state) { preset(state, baselines.release, line); });
  }
  for (const std::string line :
       {"gemm 4096 12288 12288", "run llama3-8b --seq 2048 --phase prefill",
        "run llama3-8b --seq 2048 --phase decode"}) {
    add("a100/" + line,
        [=](benchmark::State& state) { large_chip(state, baselines.release, line); });
  }
}

}  // namespace systole::bench
