#include "tb/report/junit.h"

#include <fmt/core.h>

#include "tb/report/markup.h"

namespace systole {

std::string junit_xml(const std::string& suite, const std::vector<JunitCase>& cases,
                      const std::vector<std::string>& warnings) {
  std::string body;
  size_t failures = 0;
  for (const JunitCase& ran : cases) {
    body += fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}")",
                        escaped(ran.group), escaped(ran.name), ran.seconds);
    if (ran.failure.empty()) {
      body += ran.output.empty()
                  ? "/>\n"
                  : fmt::format(">\n      <system-out>{}</system-out>\n    </testcase>\n",
                                escaped(ran.output));
      continue;
    }
    ++failures;
    body += fmt::format(">\n      <failure message=\"{}\">{}</failure>\n    </testcase>\n",
                        escaped(ran.failure), escaped(ran.details));
  }
  std::string lines;
  for (const std::string& warning : warnings) lines += escaped(warning) + '\n';
  if (!lines.empty()) body += fmt::format("    <system-err>{}</system-err>\n", lines);
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"0\">\n{}  "
      "</testsuite>\n</testsuites>\n",
      escaped(suite), cases.size(), failures, body);
}

}  // namespace systole
