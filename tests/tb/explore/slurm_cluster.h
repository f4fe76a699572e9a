#pragma once

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <netdb.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <chrono>
#include <csignal>
#include <list>
#include <random>
#include <thread>

#include "tb/os/file_descriptor.h"
#include "tests/tb/cli/cli_fixture.h"

namespace systole::test {

/// Returns whether `condition` came to hold, after far longer than it should need.
inline bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  return true;
}

/// A server in the foreground, which ends with this object or with the test's process.
class Daemon {
 public:
  Daemon(std::vector<std::string> words, const std::filesystem::path& log) {
    std::vector<char*> argv(words.size() + 1);
    for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
    const FileDescriptor output(open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600),
                                log);
    pid_ = fork();
    if (pid_ < 0) throw std::system_error(errno, std::generic_category(), words.front());
    if (pid_ > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    dup2(output.number(), STDOUT_FILENO);
    dup2(output.number(), STDERR_FILENO);
    execv(argv[0], argv.data());
    _exit(1);
  }
  ~Daemon() {
    kill(-pid_, SIGKILL);
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;

 private:
  pid_t pid_;
};

/// Runs the program, as Cli does, beside a real Slurm of one node on loopback. Its settings, key,
/// ports and state are the test's own, and SLURM_CONF keeps every child from any other cluster.
class OnSlurm : public Cli {
 protected:
  static constexpr int kMaxArraySize = 4;

  void SetUp() override {
    for (const char* tool :
         {"/usr/sbin/munged", "/usr/sbin/slurmctld", "/usr/sbin/slurmd", "/usr/bin/sbatch"}) {
      if (!std::filesystem::exists(tool)) GTEST_SKIP() << "there is no " << tool;
    }
    // Slurm listens either on every address or on that of the host's name.
    const std::string address = host_address();
    if (!address.starts_with("127.")) GTEST_SKIP() << "this host's name does not mean loopback";

    forget_slurm_variables();
    setenv("SLURM_CONF", state_.write("slurm.conf", config(address)).c_str(), 1);
    start_munge();
    ASSERT_TRUE(eventually([&] { return std::filesystem::exists(file("munge.pid")); })) << log();
    daemons_.emplace_back(std::vector<std::string>{"/usr/sbin/slurmctld", "-D"}, file("log"));
    daemons_.emplace_back(std::vector<std::string>{"/usr/sbin/slurmd", "-D", "-N", "node"},
                          file("log"));
    is_up_ = eventually([] { return run_process({"sinfo", "-h", "-o%T"}).out == "idle\n"; });
    ASSERT_TRUE(is_up_) << log();
  }

  void TearDown() override {
    if (!is_up_) return;
    run_process({"scancel", "--partition=main"});
    EXPECT_TRUE(eventually([] { return queue().empty(); })) << queue();
    if (HasFailure()) fmt::print("{}", log());
  }

  /// A line for each task that is waiting, running or ending, in squeue's format.
  static std::string queue(const std::string& format = "%i %T") {
    return run_process({"squeue", "--noheader", "--array", "--format=" + format}).out;
  }

 private:
  std::string file(const std::string& name) const { return state_.path() / name; }
  std::string log() const { return read_bytes(file("log")); }

  static std::string host_name() {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    return name.data();
  }

  static std::string host_address() {
    const hostent* host = gethostbyname(host_name().c_str());
    return host == nullptr ? "" : inet_ntoa(*reinterpret_cast<in_addr*>(host->h_addr));
  }

  static void forget_slurm_variables() {
    std::vector<std::string> names;
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string_view text = *entry;
      for (const char* prefix : {"SLURM", "SBATCH_", "SQUEUE_", "SCANCEL_", "SINFO_"}) {
        if (text.starts_with(prefix)) names.emplace_back(text.substr(0, text.find('=')));
      }
    }
    for (const std::string& name : names) unsetenv(name.c_str());
  }

  /// A port that stays this test's alone: while `holder` is bound the system gives it to no one
  /// else, yet a server that names it may listen there.
  uint16_t reserve_port(const std::string& address) {
    const int holder =
        ports_.emplace_back(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket").number();
    const int yes = 1;
    setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    sockaddr_in place{.sin_family = AF_INET, .sin_addr = {inet_addr(address.c_str())}};
    socklen_t size = sizeof place;
    EXPECT_EQ(bind(holder, reinterpret_cast<sockaddr*>(&place), size), 0);
    getsockname(holder, reinterpret_cast<sockaddr*>(&place), &size);
    return ntohs(place.sin_port);
  }

  std::string config(const std::string& address) {
    const std::string host = host_name();
    return fmt::format(
        R"(ClusterName=test
SlurmctldHost={host}({address})
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket={state}/munge.socket
SlurmUser={user}
SlurmdUser={user}
StateSaveLocation={state}/controller
SlurmdSpoolDir={state}/node
SlurmctldPidFile={state}/slurmctld.pid
SlurmdPidFile={state}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
MpiDefault=none
MailProg=/bin/true
KillWait=2
MaxArraySize={max_array_size}
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
NodeName=node NodeHostname={host} NodeAddr={address} CPUs=8
PartitionName=main Nodes=node Default=YES
)",
        fmt::arg("host", host.substr(0, host.find('.'))), fmt::arg("address", address),
        fmt::arg("controller_port", reserve_port(address)),
        fmt::arg("node_port", reserve_port(address)), fmt::arg("state", state_.path().string()),
        fmt::arg("user", getpwuid(getuid())->pw_name), fmt::arg("max_array_size", kMaxArraySize));
  }

  void start_munge() {
    using std::filesystem::perms;
    std::random_device random;
    std::string key;
    while (key.size() < 128) key += std::to_string(random());
    std::filesystem::permissions(state_.write("munge.key", key), perms::owner_read);
    // munged insists that everyone can reach its socket.
    std::filesystem::permissions(state_.path(),
                                 perms::owner_all | perms::group_exec | perms::others_exec);
    daemons_.emplace_back(std::vector<std::string>{"/usr/sbin/munged", "--foreground",
                                                   "--key-file=" + file("munge.key"),
                                                   "--socket=" + file("munge.socket"),
                                                   "--pid-file=" + file("munge.pid"),
                                                   "--seed-file=" + file("munge.seed")},
                          file("log"));
  }

  ScratchFolder state_;
  std::list<FileDescriptor> ports_;
  std::list<Daemon> daemons_;
  bool is_up_ = false;
};

}  // namespace systole::test
