#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tb/os/output_file.h"
#include "tb/os/progress_bar.h"
#include "tb/report/json.h"
#include "tb/run/run.h"
#include "tb/verilated/rtl_sources.h"

namespace systole {

/// What a command has read, which its outputs must spare; what it has warned of, which they must
/// repeat; and how far it has come.
class Journal {
 public:
  using Words = std::vector<std::string>;

  explicit Journal(bool prints_json) : prints_json_(prints_json) {}

  void add_inputs(const Words& files) { inputs_.insert(inputs_.end(), files.begin(), files.end()); }
  /// Prints those that are new.
  void warn(const Words& warnings);
  /// Unless there are no such keys.
  void warn_that_device_replaces(const std::vector<std::string_view>& spec_keys);
  const Words& inputs() const { return inputs_; }
  const Words& warnings() const { return warnings_; }

  // These note the files that they read, and their warnings. An empty name means the default.
  DeviceConfig read_device(const std::string& name_or_path);
  RtlSources read_rtl(const std::string& folder, std::string_view part = "array");
  PreparedWorkload read_workload(RunRequest request);

  ProgressBar& bar() { return bar_; }
  auto on_progress() { return std::bind_front(&ProgressBar::show, &bar_); }
  auto on_build() { return std::bind_front(&ProgressBar::show_build, &bar_); }
  auto on_notice() { return std::bind_front(&ProgressBar::say, &bar_); }
  auto on_warning() {
    return [this](const std::string& warning) { warn({warning}); };
  }
  /// Gives a run all four.
  void follow(RunOptions& options);

  /// Commits the outputs, with result.json if they have a folder, then prints that or the table.
  void publish(Outputs& outputs, const std::function<Json()>& record,
               const std::function<std::string()>& table);
  /// Only prints.
  void print(const std::function<Json()>& record, const std::function<std::string()>& table);
  /// After either: where that was JSON, to standard error.
  void print_aside(const std::string& text) const;

 private:
  std::string document(Json record) const;

  bool prints_json_;
  Words inputs_, warnings_;
  ProgressBar bar_;
};

}  // namespace systole
