#include "tb/verilated/rtl_array.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "sc_models/base/arithmetic.h"
#include "sc_models/base/text.h"
#include "tb/os/file_descriptor.h"
#include "tb/os/scratch.h"
#include "tb/os/watchdog.h"
#include "tb/verilated/rtl_ports.h"
#include "tb/verilated/rtl_types.h"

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

/// The functions of shim/array_shim.cpp. A library stays loaded, since threads keep state in it.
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
    find(step, "systole_step");
    find(write_coverage, "systole_write_coverage");
  }

  void* (*open)(const char*, int) = nullptr;
  void (*close)(void*) = nullptr;
  void* (*port)(void*, const char*) = nullptr;
  const char* (*step)(void*, bool, void (*)(void*, const char*), void*) = nullptr;
  void (*write_coverage)(void*, const char*) = nullptr;
};

/// A port's storage in the model: little-endian, lane 0 first.
class Port {
 public:
  Port(void* data, size_t bits)
      : used_bytes_(ceil_div(bits, 8)), data_(static_cast<uint8_t*>(data)) {}

  bool is_high() const { return *data_ != 0; }
  const uint32_t* words() const { return reinterpret_cast<const uint32_t*>(data_); }
  void set(bool level) { *data_ = level ? 1 : 0; }
  void set_bytes(const void* bytes) { std::memcpy(data_, bytes, used_bytes_); }
  void set_bits(const std::vector<uint8_t>& lanes) {
    std::memset(data_, 0, used_bytes_);
    for (size_t lane = 0; lane < lanes.size(); ++lane) {
      data_[lane / 8] |= static_cast<uint8_t>(lanes[lane] << lane % 8);
    }
  }

 private:
  size_t used_bytes_;
  uint8_t* data_;
};

}  // namespace

struct RtlArray::Model {
  Model(const std::filesystem::path& library, const RtlParameters& parameters, const RtlRun& run)
      : rows(parameters.rows),
        cols(parameters.cols),
        bits(port_bits(parameters)),
        shim(library),
        handle(open(run), shim.close),
        watchdog(run.name),
        on_warning(run.on_warning) {}

  void* open(const RtlRun& run) const {
    void* opened = shim.open(run.waves.path.c_str(), static_cast<int>(1 + run.seed % 1000000007));
    if (opened == nullptr) throw std::runtime_error("cannot write " + printable(run.waves.path));
    return opened;
  }
  Port port(const char* name) const { return {shim.port(handle.get(), name), bits.at(name)}; }

  static void warn(void* model, const char* message) {
    Model& self = *static_cast<Model*>(model);
    if (self.warnings.contains(message)) return;
    if (self.on_warning && self.warnings.size() < kMostWarnings) {
      self.warnings.insert(message);
      self.on_warning("RTL: " + printable(trimmed(message)));
    } else {
      std::fputs(message, stderr);
    }
  }

  void step(bool clock_level, bool is_final = false) {
    clk.set(clock_level);
    watchdog.toggle();
    const char* error = shim.step(handle.get(), is_final, warn, this);
    watchdog.toggle();
    if (error != nullptr) throw ArrayError("the RTL stopped: " + printable(trimmed(error)));
  }

  size_t rows, cols;
  std::map<std::string, size_t> bits;
  Shim shim;
  std::unique_ptr<void, void (*)(void*)> handle;
  Watchdog watchdog;
  WarningListener on_warning;
  std::set<std::string> warnings;

  Port clk = port("clk_i"), rst_n = port("rst_ni"), overlap = port("overlap_i");
  Port in_valid = port("in_valid_i"), in_ready = port("in_ready_o");
  Port first = port("first_i"), last = port("last_i"), dtype = port("dtype_i");
  Port depth = port("depth_i"), wants_preload = port("wants_preload_i");
  Port row_valid = port("row_valid_i"), a = port("a_i");
  Port col_valid = port("col_valid_i"), b = port("b_i");
  Port preload_valid = port("preload_valid_i"), preload_ready = port("preload_ready_o");
  Port preload = port("preload_i");
  Port out_valid = port("out_valid_o"), out_ready = port("out_ready_i");
  Port out_last = port("out_last_o"), out = port("out_o");
  Port busy = port("busy_o"), sums = port("sums_o");
};

RtlArray::RtlArray(const std::filesystem::path& library, const RtlParameters& parameters,
                   const RtlRun& run)
    : model_(std::make_unique<Model>(library, parameters, run)),
      out_(parameters.cols),
      counts_coverage_(run.coverage) {}

RtlArray::~RtlArray() = default;

void RtlArray::power_up() {
  if (std::exchange(was_reset_, true)) return;
  ArrayInputs reset(static_cast<uint32_t>(model_->rows), static_cast<uint32_t>(model_->cols));
  reset.reset = true;
  settle(reset);
  clock(reset);
  if (counts_coverage_) coverage_at_reset_ = coverage_text();
}

const ArrayOutputs& RtlArray::settle(const ArrayInputs& in) {
  if (in.in_valid) require_rtl_type(in.dtype, "run this MATMUL at the tile or cycle fidelity");
  power_up();
  Model& pins = *model_;
  pins.rst_n.set(!in.reset);
  pins.overlap.set(in.overlap);
  pins.in_valid.set(in.in_valid);
  pins.first.set(in.first);
  pins.last.set(in.last);
  pins.dtype.set_bytes(&in.dtype);
  pins.depth.set_bytes(&in.depth);
  pins.wants_preload.set(in.wants_preload);
  pins.row_valid.set_bits(in.row_valid);
  pins.a.set_bytes(in.a.data());
  pins.col_valid.set_bits(in.col_valid);
  pins.b.set_bytes(in.b.data());
  pins.preload_valid.set(in.preload_valid);
  pins.preload.set_bytes(in.preload.data());
  pins.out_ready.set(in.out_ready);
  pins.step(false);

  out_.in_ready = pins.in_ready.is_high();
  out_.preload_ready = pins.preload_ready.is_high();
  out_.out_valid = pins.out_valid.is_high();
  out_.out_last = pins.out_last.is_high();
  out_.out.assign(pins.out.words(), pins.out.words() + pins.cols);
  out_.busy = pins.busy.is_high();
  return out_;
}

void RtlArray::clock(const ArrayInputs& /*in*/) { model_->step(true); }

std::span<const uint32_t> RtlArray::sums() {
  return {model_->sums.words(), model_->rows * model_->cols};
}

void RtlArray::finish() { model_->step(true, /*is_final=*/true); }

std::string RtlArray::coverage_text() const {
  const ScratchFolder folder;
  const std::filesystem::path file = folder.path() / "coverage.dat";
  model_->shim.write_coverage(model_->handle.get(), file.c_str());
  return read_bytes(file);
}

CodeCoverage RtlArray::coverage() const {
  return read_coverage(coverage_at_reset_, coverage_text());
}

}  // namespace systole
