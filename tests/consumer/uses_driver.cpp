// The driver on a Bus of one's own, with no SystemC to link.

#include <stdexcept>

#include "sw/driver/bus.h"
#include "sw/driver/driver.h"

namespace {

struct Unplugged : std::exception {};

class NoDevice : public systole::Bus {
  uint64_t read_register(uint64_t /*offset*/) override { throw Unplugged(); }
  void write_register(uint64_t /*offset*/, uint64_t /*value*/) override {}
  void read_memory(uint64_t /*address*/, std::span<uint8_t> /*bytes*/) override {}
  void write_memory(uint64_t /*address*/, std::span<const uint8_t> /*bytes*/) override {}
  Wake wait_for_interrupt() override { return Wake::never; }
};

}  // namespace

int main() {
  NoDevice bus;
  try {
    const systole::Driver driver(bus, systole::DriverOptions{.memory = systole::Buffer{0, 4096}});
  } catch (const Unplugged&) {
    return 0;
  }
  return 1;
}
