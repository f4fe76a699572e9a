#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tb/explore/limits.h"

namespace systole {

/// The result.json of a run or a sign-off. Errors are InputError, without the file's name.
class EarlierResults {
 public:
  /// Also throws if what it records failed or has no times.
  explicit EarlierResults(const std::string& path);

  /// The figures of the run, or those of the sign-off's check of this name.
  TotalFields fields(const std::string& name, size_t namesakes_before) const;

 private:
  std::optional<TotalFields> run_;
  std::map<std::string, std::vector<TotalFields>> checks_;
};

}  // namespace systole
