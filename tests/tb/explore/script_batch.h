#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "tb/explore/executor.h"
#include "tb/os/scratch.h"

namespace systole::test {

/// Items 0 to `count` − 1 of a shell script, which runs in `folder` and knows its `$item`. An
/// item's result is the file `$item.result`.
struct ScriptBatch : Batch {
  ScriptBatch(const std::filesystem::path& in, uint64_t count, const std::string& script) {
    std::filesystem::create_directories(in);
    command = {"sh", "-c", "cd \"$1\" && item=$2 && " + script, "sh", in};
    items.resize(count);
    std::iota(items.begin(), items.end(), 0);
    folder = in / "state";
    has_result = [this](uint64_t item) { return std::filesystem::exists(result_file(item)); };
    on_end = [this](uint64_t item, const std::string& failure) {
      EXPECT_TRUE(ends.emplace(item, failure).second) << item << " ended twice";
    };
    on_notice = [this](const std::string& notice) { notices += notice + "\n"; };
  }
  ScriptBatch(const ScriptBatch&) = delete;

  std::filesystem::path result_file(uint64_t item) const {
    return folder.parent_path() / (std::to_string(item) + ".result");
  }
  bool all_succeeded() const {
    return ends.size() == items.size() &&
           std::ranges::all_of(ends, [](const auto& end) { return end.second.empty(); });
  }

  std::map<uint64_t, std::string> ends;
  std::string notices;
};

}  // namespace systole::test
