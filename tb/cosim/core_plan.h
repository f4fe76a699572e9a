#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "sc_models/spec/device_config.h"
#include "sc_models/spec/units.h"
#include "tb/cosim/core_program.h"
#include "tb/cosim/random.h"

namespace systole {

/// What the RTL's surroundings do to each program, beyond random delays.
enum class Trouble : uint8_t {
  none,
  error_response,  ///< In a first run, which must fault.
  reset,           ///< By the pin or by the register, within a first run.
  timing,          ///< No delays: it is behind the bridge, and its cycles are compared too.
};

class ProgramWriter;

struct CoreTest {
  std::string_view name;
  CoreProgram (ProgramWriter::*write)();
  size_t programs;  ///< They run one after another on one core.
  Trouble trouble = Trouble::none;
};

std::span<const CoreTest> core_tests();

std::vector<CoreProgram> programs_of(const CoreTest& test, const DeviceConfig& device, Unit engine,
                                     Random& random);

}  // namespace systole
