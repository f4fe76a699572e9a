#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>

#include <array>
#include <cstring>
#include <list>
#include <optional>

#include "sc_models/base/text.h"
#include "tb/explore/executor.h"
#include "tb/os/interruption.h"
#include "tb/os/process.h"

namespace systole {
namespace {

constexpr size_t kKeptErrorBytes = 2048;
/// Bounds the wait for a signal that came just before poll(), or to another thread.
constexpr int kLongestWaitMs = 200;

/// An item's process, with the last of its standard error.
struct Child {
  Child(std::vector<std::string> words, uint64_t number) : item(number) {
    words.push_back(std::to_string(item));
    const FileDescriptor nothing(open("/dev/null", O_WRONLY | O_CLOEXEC), "cannot open /dev/null");
    process.emplace(words, nothing.number(), errors.writer->number());
    errors.writer.reset();
  }

  /// Returns false at the end of the stream, which comes as the process ends.
  bool read_errors() {
    std::array<char, kKeptErrorBytes> bytes{};
    const ssize_t count = read(errors.reader->number(), bytes.data(), bytes.size());
    if (count <= 0) return false;
    last_errors.append(bytes.data(), count);
    last_errors.erase(0, last_errors.size() - std::min(last_errors.size(), kKeptErrorBytes));
    return true;
  }

  uint64_t item;
  Pipe errors;
  std::optional<Process> process;
  std::string last_errors;
};

/// Waits a short while at most, and reports and removes the children that have ended.
void collect(std::list<Child>& children, const Batch& batch) {
  std::vector<pollfd> streams;
  streams.reserve(children.size());
  for (const Child& child : children) streams.push_back({child.errors.reader->number(), POLLIN, 0});
  poll(streams.data(), streams.size(), kLongestWaitMs);

  auto next = children.begin();
  for (const pollfd& stream : streams) {
    const auto child = next++;
    if (stream.revents == 0 || child->read_errors()) continue;
    const int status = child->process->wait();
    const bool has_result = batch.has_result(child->item);
    // Ctrl-C reaches the children too, and is no failure of theirs.
    if (!has_result) throw_if_interrupted();
    batch.on_end(child->item, has_result ? "" : failure_reason(status, child->last_errors));
    children.erase(child);
  }
}

}  // namespace

void execute_locally(const Batch& batch, unsigned jobs) {
  std::list<Child> children;
  auto next = batch.items.begin();
  while (next != batch.items.end() || !children.empty()) {
    while (next != batch.items.end() && children.size() < jobs) {
      children.emplace_back(batch.command, *next++);
    }
    collect(children, batch);
    throw_if_interrupted();
  }
}

std::string failure_reason(int status, std::string_view standard_error) {
  constexpr std::string_view kOwnPrefix = "systole: ";
  std::string_view line = standard_error.substr(0, standard_error.find_last_not_of(" \r\n") + 1);
  line.remove_prefix(line.rfind('\n') + 1);
  if (line.starts_with(kOwnPrefix)) line.remove_prefix(kOwnPrefix.size());
  std::string words = printable(trimmed(line));

  if (const int signal = status - 128; signal > 0 && signal < NSIG) {
    return fmt::format("ended by signal {} ({}){}{}", signal, strsignal(signal),
                       words.empty() ? "" : ": ", words);
  }
  if (!words.empty()) return words;
  return fmt::format("ended with status {} and no result", status);
}

}  // namespace systole
