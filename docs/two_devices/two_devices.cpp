// Two different Systole devices in a platform of our own. They share one plain memory, and each
// multiplies half of the rows of a matrix, driven from a thread of its own.

#include <tlm_utils/simple_target_socket.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <vector>

#include "sc_models/device/device.h"
#include "sc_models/spec/settings.h"
#include "sw/driver/driver.h"
#include "tb/platform/thread_host.h"

namespace {

constexpr uint64_t kRows = 100;  // Of each half.
constexpr uint64_t kCols = 60;
constexpr uint64_t kDepth = 90;
constexpr uint64_t kBytesEach = 4 << 20;

/// Knows nothing of Systole: it has blocking transport alone, and no extension.
class Memory : public sc_core::sc_module {
 public:
  std::array<tlm_utils::simple_target_socket<Memory>, 4> sockets;

  explicit Memory(const sc_core::sc_module_name& name) : sc_module(name) {
    for (auto& socket : sockets) socket.register_b_transport(this, &Memory::b_transport);
  }

 private:
  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
    const uint64_t address = payload.get_address();
    const uint64_t length = payload.get_data_length();
    if (address >= bytes_.size() || length > bytes_.size() - address) {
      return payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
    }
    if (payload.is_read()) std::copy_n(&bytes_[address], length, payload.get_data_ptr());
    if (payload.is_write()) std::copy_n(payload.get_data_ptr(), length, &bytes_[address]);
    delay += sc_core::sc_time(20, sc_core::SC_NS);
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  std::vector<uint8_t> bytes_ = std::vector<uint8_t>(2 * kBytesEach);
};

int8_t a_at(uint64_t row, uint64_t k) { return static_cast<int8_t>(row * 31 + k * 7); }
int8_t b_at(uint64_t k, uint64_t col) { return static_cast<int8_t>(k * k + col * 13); }

/// A device, and the software that drives it.
class Card : public sc_core::sc_module {
 public:
  bool is_right = false;

  Card(const sc_core::sc_module_name& name, const systole::DeviceConfig& config, uint64_t index,
       Memory& memory, sc_core::sc_signal<bool>& reset)
      : sc_module(name), index_(index), reset_(reset), device_("device", config) {
    host_.registers.bind(device_.registers);
    host_.memory.bind(memory.sockets.at(2 * index));
    device_.memory.bind(memory.sockets.at(2 * index + 1));
    host_.interrupt.bind(interrupt_);
    device_.interrupt.bind(interrupt_);
    device_.reset.bind(reset);
    SC_THREAD(run);
  }

 private:
  using SC_CURRENT_USER_MODULE = Card;  // What SC_HAS_PROCESS says, which SystemC 3 deprecates.

  void run() {
    wait(reset_.negedge_event());
    systole::Driver driver(host_, {.memory = systole::Buffer{index_ * kBytesEach, kBytesEach}});
    const auto upload = [&](uint64_t first_row, uint64_t rows, uint64_t cols, auto element) {
      std::vector<uint8_t> bytes(rows * cols);
      for (uint64_t i = 0; i < bytes.size(); ++i)
        bytes[i] = element(first_row + i / cols, i % cols);
      const systole::Buffer buffer = driver.allocate(bytes.size());
      driver.copy_to_device(buffer, bytes);
      return buffer;
    };
    const systole::Buffer a = upload(index_ * kRows, kRows, kDepth, a_at);
    const systole::Buffer b = upload(0, kDepth, kCols, b_at);
    const systole::Buffer d = driver.allocate(kRows * kCols * sizeof(int32_t));

    driver.enqueue(systole::Gemm{.shape = {kRows, kCols, kDepth}, .a = a, .b = b, .d = d});
    const systole::Counters counters = driver.wait().front();

    std::vector<int32_t> rest(kRows * kCols);
    driver.copy_from_device(d, {reinterpret_cast<uint8_t*>(rest.data()), d.bytes});
    for (uint64_t i = 0; i < rest.size(); ++i) {
      for (uint64_t k = 0; k < kDepth; ++k)
        rest[i] -= a_at(index_ * kRows + i / kCols, k) * b_at(k, i % kCols);
    }
    is_right = std::ranges::all_of(rest, [](int32_t difference) { return difference == 0; });
    std::cout << name() << ": " << counters.macs << " MACs in " << counters.cycles << " cycles, "
              << (is_right ? "right" : "WRONG") << " at " << sc_core::sc_time_stamp() << '\n';
  }

  uint64_t index_;
  sc_core::sc_signal<bool>& reset_;
  sc_core::sc_signal<bool> interrupt_{"interrupt"};
  systole::ThreadHost host_{"host"};
  systole::Device device_;
};

}  // namespace

int sc_main(int /*argc*/, char** /*argv*/) {
  systole::DeviceConfig small = systole::default_device();
  for (const char* setting : {"array.rows=8", "array.cols=8", "cores=2", "clock_mhz=700"}) {
    systole::apply_assignment(small, setting);
  }
  Memory memory("memory");
  sc_core::sc_signal<bool> reset("reset", true);
  Card first("first", systole::default_device(), 0, memory, reset);
  Card second("second", small, 1, memory, reset);

  sc_core::sc_start(10, sc_core::SC_NS);
  reset = false;
  sc_core::sc_start();
  return first.is_right && second.is_right ? 0 : 1;
}
