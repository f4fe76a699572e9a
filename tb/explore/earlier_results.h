#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tb/explore/limits.h"

namespace systole {

/// The result.json files that a sign-off compares with. Each is read once, for all its checks.
class EarlierResults {
 public:
  /// The figures of a run or, from a sign-off, those of its check of this name. Throws InputError,
  /// without the file's name, also if what it records failed or has no times.
  TotalFields fields(const std::string& path, const std::string& name, size_t namesakes_before);

 private:
  struct File {
    std::optional<TotalFields> run;
    std::map<std::string, std::vector<TotalFields>> checks;
  };

  static File read(const std::string& path);

  std::map<std::string, File> files_;
};

}  // namespace systole
