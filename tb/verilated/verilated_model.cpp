#include "tb/verilated/verilated_model.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <cstdio>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "sc_models/base/text.h"
#include "sc_models/compute/array_pins.h"
#include "tb/os/file_descriptor.h"
#include "tb/os/scratch.h"
#include "tb/os/watchdog.h"

namespace systole {
namespace {

/// A message that shows a value may be another in every cycle.
constexpr size_t kMostWarnings = 100;

/// dlopen() expands $LIB and the like, so a path with a '$' is given by a descriptor. That stays
/// open, since the loader takes a name that it has seen for the same library.
std::string name_for_loader(const std::string& library) {
  if (library.find('$') == std::string::npos) return library;
  static std::mutex mutex;
  static std::map<std::string, FileDescriptor> opened;
  const std::scoped_lock lock(mutex);
  if (!opened.contains(library)) {
    const std::string problem = "cannot read " + printable(library);
    opened.try_emplace(library, ::open(library.c_str(), O_RDONLY | O_CLOEXEC), problem);
  }
  return fmt::format("/proc/self/fd/{}", opened.at(library).number());
}

/// The functions of shim/model_shim.cpp. A library stays loaded, since threads keep state in it.
struct Shim {
  explicit Shim(const std::filesystem::path& path) {
    void* library = dlopen(name_for_loader(path).c_str(), RTLD_NOW | RTLD_LOCAL);
    const auto find = [&]<typename Function>(Function*& function, const char* name) {
      if (library != nullptr) function = reinterpret_cast<Function*>(dlsym(library, name));
      if (function == nullptr)
        throw std::runtime_error(fmt::format("{}; delete it from the cache", dlerror()));
    };
    find(open, "systole_open");
    find(close, "systole_close");
    find(port, "systole_port");
    find(variable, "systole_variable");
    find(step, "systole_step");
    find(check_assertions, "systole_check_assertions");
    find(checkpoint, "systole_checkpoint");
    find(write_coverage, "systole_write_coverage");
  }

  void* (*open)(const char*, int) = nullptr;
  void (*close)(void*) = nullptr;
  void* (*port)(void*, const char*) = nullptr;
  void* (*variable)(void*, const char*, const char*, size_t*) = nullptr;
  const char* (*step)(void*, bool, void (*)(void*, const char*), void*) = nullptr;
  void (*check_assertions)(void*, bool) = nullptr;
  bool (*checkpoint)(void*, const char*, bool) = nullptr;
  void (*write_coverage)(void*, const char*) = nullptr;
};

}  // namespace

struct VerilatedModel::Instance {
  Instance(const std::filesystem::path& library, const RtlTop& top, const RtlRun& run)
      : port_bits(top.port_bits),
        shim(library),
        handle(open(run), shim.close),
        watchdog(run.name),
        on_warning(run.on_warning),
        counts_coverage(run.coverage) {}

  void* open(const RtlRun& run) const {
    void* opened = shim.open(run.waves.path.c_str(), static_cast<int>(1 + run.seed % 1000000007));
    if (opened == nullptr) throw std::runtime_error("cannot write " + printable(run.waves.path));
    return opened;
  }
  RtlPort port(const std::string& name) const {
    return {shim.port(handle.get(), name.c_str()), port_bits.at(name)};
  }

  static void warn(void* instance, const char* message) {
    Instance& self = *static_cast<Instance*>(instance);
    if (self.warnings.contains(message)) return;
    if (self.on_warning && self.warnings.size() < kMostWarnings) {
      self.warnings.insert(message);
      self.on_warning("RTL: " + printable(trimmed(message)));
    } else {
      std::fputs(message, stderr);
    }
  }

  void step(bool clock_level, bool is_final) {
    clk.set(clock_level);
    watchdog.toggle();
    const char* error = shim.step(handle.get(), is_final, warn, this);
    watchdog.toggle();
    if (error != nullptr) throw ArrayError("the RTL stopped: " + printable(trimmed(error)));
  }

  /// Verilator saves only to files, so this is one in memory.
  void checkpoint(bool saves) {
    if (saves) saved.emplace(memfd_create("saved", MFD_CLOEXEC), "cannot save the RTL's state");
    const std::string path = fmt::format("/proc/self/fd/{}", saved.value().number());
    if (!shim.checkpoint(handle.get(), path.c_str(), saves))
      throw std::runtime_error("cannot save or restore the RTL's state");
    if (!saves) saved.reset();
  }

  std::string coverage_text() const {
    const ScratchFolder folder;
    const std::filesystem::path file = folder.path() / "coverage.dat";
    shim.write_coverage(handle.get(), file.c_str());
    return read_bytes(file);
  }

  std::map<std::string, size_t> port_bits;
  Shim shim;
  std::unique_ptr<void, void (*)(void*)> handle;
  Watchdog watchdog;
  WarningListener on_warning;
  std::set<std::string> warnings;
  bool counts_coverage;
  std::string coverage_at_reset;
  std::optional<FileDescriptor> saved;
  RtlPort clk = port("clk_i");
};

VerilatedModel::VerilatedModel(const std::filesystem::path& library, const RtlTop& top,
                               const RtlRun& run)
    : instance_(std::make_unique<Instance>(library, top, run)) {}

VerilatedModel::~VerilatedModel() = default;

RtlPort VerilatedModel::port(const std::string& name) const { return instance_->port(name); }

std::span<uint8_t> VerilatedModel::public_variable(const std::string& scope,
                                                   const std::string& name) const {
  size_t bytes = 0;
  void* data =
      instance_->shim.variable(instance_->handle.get(), scope.c_str(), name.c_str(), &bytes);
  return {static_cast<uint8_t*>(data), bytes};
}

void VerilatedModel::step(bool clock_level) { instance_->step(clock_level, /*is_final=*/false); }

void VerilatedModel::finish() { instance_->step(true, /*is_final=*/true); }

void VerilatedModel::check_assertions(bool checks) {
  instance_->shim.check_assertions(instance_->handle.get(), checks);
}

void VerilatedModel::save() { instance_->checkpoint(/*saves=*/true); }

void VerilatedModel::restore() { instance_->checkpoint(/*saves=*/false); }

void VerilatedModel::begin_coverage() {
  if (instance_->counts_coverage) instance_->coverage_at_reset = instance_->coverage_text();
}

CodeCoverage VerilatedModel::coverage() const {
  return read_coverage(instance_->coverage_at_reset, instance_->coverage_text());
}

}  // namespace systole
