#pragma once

#include <ostream>
#include <string>

#include "sc_models/spec/counters.h"
#include "sc_models/spec/settings.h"
#include "tests/support/words.h"

namespace systole {

// NOLINTNEXTLINE(readability-identifier-naming): the name that GoogleTest looks for.
inline void PrintTo(const Counters& counters, std::ostream* out) {
  for (const CounterField& field : kCounterFields) {
    *out << field.name << '=' << counters.*field.member << ' ';
  }
}

namespace test {

/// The default device with these settings, such as "array.rows=4 sram.kib=8".
inline DeviceConfig device_with(const std::string& assignments) {
  DeviceConfig device = default_device();
  for (const std::string& word : words_of(assignments)) apply_assignment(device, word);
  return device;
}

inline std::string array_of(uint64_t rows, uint64_t cols) {
  return " array.rows=" + std::to_string(rows) + " array.cols=" + std::to_string(cols) + " ";
}

/// As a timing-only run has them.
inline Counters without_values(Counters counters) {
  counters.clipped_values = 0;
  return counters;
}

inline uint64_t stall_cycles(const Counters& counters) {
  return counters.stall_launch + counters.stall_sram + counters.stall_drain + counters.stall_load +
         counters.stall_store + counters.stall_command + counters.stall_barrier;
}

}  // namespace test
}  // namespace systole
