#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "tb/os/scratch.h"

namespace systole {

/// Files that are slow to make, kept between runs. An entry is one file that appears by a rename,
/// so a build that fails or is killed leaves none. Any number of processes may share the cache.
class BuildCache {
 public:
  /// In $SYSTOLE_CACHE, $XDG_CACHE_HOME/systole or ~/.cache/systole. Where the last two cannot be
  /// written, in a private temporary folder.
  BuildCache();
  explicit BuildCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Makes its product in the empty folder that it is given, and returns the product's path.
  using Builder = std::function<std::filesystem::path(const ScratchFolder&)>;

  /// The path of the entry. If there is none, one caller builds it while the others wait.
  std::filesystem::path get(const std::string& name, const Builder& build) const;

 private:
  void remove_abandoned_builds() const;

  std::filesystem::path folder_;
};

}  // namespace systole
