#pragma once

#include "sc_models/spec/capabilities.h"
#include "sc_models/spec/footprint.h"
#include "tb/cosim/core_program.h"
#include "tb/cosim/random.h"

namespace systole {

/// Draws sound commands for a core, of awkward shapes and at awkward addresses. Each writes only
/// within `sram()` and `acc()`, and the outputs of the CoreProgram at `base`.
class RandomCommands {
 public:
  /// Look-ups take their indices from the start of the SRAM, which no command writes. So many bytes
  /// of INT32s must be there, from -kLeastTableRows up to but not including kLeastTableRows.
  static constexpr uint32_t kIndexBytes = 256;
  static constexpr uint32_t kLeastTableRows = 6;

  RandomCommands(const DeviceConfig& device, Unit engine, uint64_t base, Random& random);

  /// The ends of the two spaces. Commands crowd into those, so that they depend on each other.
  const Extent& sram() const { return sram_; }
  const Extent& acc() const { return acc_; }

  Action load() { return sound(&RandomCommands::draw_load); }
  Action gather() { return sound(&RandomCommands::draw_gather); }
  Action matmul() { return sound(&RandomCommands::draw_matmul); }
  Action store() { return sound(&RandomCommands::draw_store); }
  /// It may be no work that the vector unit could do, but the command processor takes it.
  Action vector() { return sound(&RandomCommands::draw_vector); }

  /// The model runs it, and the RTL is built without it.
  bool is_beyond_rtl(const Action& action) const;
  bool fits(const Action& action) const;

 private:
  /// Draws until a command is sound. Now and then it is moved to the very end of its space.
  Action sound(Action (RandomCommands::*draw)());
  bool is_sound(const Action& action) const;
  bool stays_in_its_region(Action action) const;

  Action draw_load();
  Action draw_gather();
  Action draw_matmul();
  Action draw_store();
  Action draw_vector();

  uint32_t size_up_to(uint32_t most);
  uint32_t place_in(const Extent& space);
  uint32_t sums_place() { return place_in(acc_.bytes > 0 ? acc_ : sram_); }
  uint64_t pitch_for(uint64_t row_bytes);
  /// Gives a LOAD or STORE its shape, and its side away from the block.
  void lay_out(auto& transfer, uint32_t element_bits, uint32_t first_col, uint64_t region);
  void add_widening(Load& load);
  WindowAxis window_axis();
  DType any_type() { return kDTypes[random_.between(0, kDTypes.size() - 1)].type; }

  DeviceConfig device_;
  Capabilities capabilities_;
  Unit engine_;
  uint64_t base_;
  Random& random_;
  Extent sram_, acc_;
  Matmul latest_matmul_;
};

}  // namespace systole
