#pragma once

#include <string>
#include <vector>

namespace systole {

struct JunitCase {
  std::string group, name;
  double seconds = 0;
  std::string failure;  ///< Empty if it passed.
  std::string details;  ///< Shown if it failed.
  std::string output;   ///< Shown if it passed.
};

/// The XML that CI systems read.
std::string junit_xml(const std::string& suite, const std::vector<JunitCase>& cases,
                      const std::vector<std::string>& warnings);

}  // namespace systole
