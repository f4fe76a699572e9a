#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tb/os/process.h"
#include "tb/os/scratch.h"
#include "tests/support/words.h"

namespace systole::test {

/// Runs the program in a folder of its own.
class Cli : public testing::Test {
 protected:
  Finished systole(const std::string& line, std::vector<std::string> words = {}) {
    words.emplace_back(SYSTOLE_PROGRAM);
    for (const std::string& word : words_of(line)) words.push_back(word);
    return run_process(words, folder.path());
  }
  nlohmann::json json_of(const std::string& line) {
    const Finished finished = systole(line + " --json");
    EXPECT_EQ(finished.status, 0) << finished.err;
    return nlohmann::json::parse(finished.out);
  }
  void expect_failure(int status, const std::string& line, const std::string& cause) {
    const Finished finished = systole(line);
    EXPECT_EQ(finished.status, status) << line;
    EXPECT_EQ(finished.out, "") << line;
    EXPECT_THAT(finished.err, testing::HasSubstr(cause)) << line;
  }
  std::string read(const std::string& name) { return read_bytes(folder.path() / name); }

  ScratchFolder folder;
};

}  // namespace systole::test
