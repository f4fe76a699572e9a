#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tb/report/json.h"
#include "tb/report/output_file.h"
#include "tb/report/progress_bar.h"

namespace systole {

/// What a command has read, which its outputs must spare, and what it has warned of, which they
/// must repeat.
class Journal {
 public:
  using Words = std::vector<std::string>;

  explicit Journal(bool prints_json) : prints_json_(prints_json) {}

  void add_inputs(const Words& files) { inputs_.insert(inputs_.end(), files.begin(), files.end()); }
  /// Prints those that are new.
  void warn(const Words& warnings);
  /// For warnings that come while the bar is shown.
  std::function<void(const std::string&)> warner(ProgressBar& bar);

  const Words& inputs() const { return inputs_; }
  const Words& warnings() const { return warnings_; }

  /// Commits the outputs, with result.json if they have a folder, then prints that or the table.
  void publish(Outputs& outputs, const std::function<Json()>& record,
               const std::function<std::string()>& table) const;
  /// Only prints.
  void print(const std::function<Json()>& record, const std::function<std::string()>& table) const;

 private:
  std::string document(Json record) const;

  bool prints_json_;
  Words inputs_, warnings_;
};

}  // namespace systole
