#include "tb/flow/tool.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <sstream>

#include "sc_models/base/text.h"
#include "tb/os/process.h"

namespace systole {

std::vector<std::string> ToolRun::lines_with(std::string_view text) const {
  const std::string sought = lower_case(text);
  std::vector<std::string> found;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (lower_case(line).find(sought) != std::string::npos) found.emplace_back(trimmed(line));
  }
  return found;
}

ToolRun run_tool(const std::vector<std::string>& words, const std::filesystem::path& folder,
                 const std::function<void(const std::string& log)>& watch) {
  constexpr int kWatchMs = 100;
  Pipe pipe;
  Process process(words, pipe.writer->number(), pipe.writer->number(), folder);
  pipe.writer.reset();
  ToolRun run;
  pollfd output{.fd = pipe.reader->number(), .events = POLLIN};
  for (bool is_open = true; is_open; watch(run.log)) {
    if (::poll(&output, 1, kWatchMs) <= 0) continue;
    std::array<char, 4096> bytes{};
    const ssize_t count = ::read(output.fd, bytes.data(), bytes.size());
    is_open = count > 0;
    if (is_open) run.log.append(bytes.data(), count);
  }
  run.status = process.wait();
  return run;
}

}  // namespace systole
