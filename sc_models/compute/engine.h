#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <systemc>
#include <vector>

#include "sc_models/compute/engine_factory.h"
#include "sc_models/compute/kernel_pool.h"
#include "sc_models/compute/sequencer.h"
#include "sc_models/memory/completion.h"
#include "sc_models/memory/sram_port.h"
#include "sc_models/spec/footprint.h"

namespace systole {

/// What an engine is built from.
struct EngineContext {
  const DeviceConfig& device;
  bool timing_only;
  Counters& counters;
  SramPort& sram;  ///< The engine's own way to the SRAM.
  Completions& finished;
  size_t core = 0;
  std::shared_ptr<KernelPool> kernels = std::make_shared<KernelPool>(1);
};

/// Runs MATMULs in order, on blocks that it reads and writes through an SRAM socket.
/// It counts each cycle from a MATMUL's start to its end as compute, `sram` or `drain`.
class Engine : public sc_core::sc_module {
 public:
  /// The MATMUL may begin in cycle `now`, whose tick() is still to come.
  virtual void start(const Matmul& matmul, Cycle now) = 0;
  /// Does the work of cycle `now`, and returns the next cycle that has any.
  virtual Cycle tick(Cycle now) = 0;
  /// How many of the cycles since the last tick, `from` up to `to`, it counted as compute although
  /// it had no tile left and could have begun one. They are bubbles if another MATMUL was waiting.
  virtual Cycle starved_cycles(Cycle from, Cycle to) const = 0;
  /// A barrier has been passed, so the engine is idle.
  virtual void end_layer() {}
  Completions& finished() const { return finished_; }

 protected:
  /// Row-major: A is m × (groups · k) and B is k × (groups · n), a whole group after another.
  /// INT4 is unpacked, and a sparse B has its zeros.
  struct Operands {
    std::vector<uint8_t> a, b;
  };

  Engine(const sc_core::sc_module_name& name, const EngineContext& context);
  SramPort& sram() const { return sram_; }
  KernelPool& kernels() const { return *kernels_; }
  void read_operands(const Matmul& matmul, Operands& operands);
  /// Does each group's product: on the SRAM's own bytes by DMI where it can, and otherwise on
  /// copies.
  void compute_at_once(const Matmul& matmul, const MmaDatapath& datapath);

 private:
  struct Blocks {
    const uint8_t* a;
    const uint8_t* b;
    uint32_t* sums;
  };

  /// Nothing unless a kernel can use all three as they lie in the SRAM.
  std::optional<Blocks> blocks_in_place(const Matmul& matmul);
  void read_block(const Extent& block, size_t rows, size_t cols, DType dtype,
                  std::vector<uint8_t>& to);
  void read_sparse_b(const Matmul& matmul, const Footprint& use, std::vector<uint8_t>& to);

  bool timing_only_;
  SramPort& sram_;
  Completions& finished_;
  std::shared_ptr<KernelPool> kernels_;
  Operands operands_;
  std::vector<uint8_t> interleaved_, kept_, positions_;
  std::vector<uint32_t> sums_;
};

/// The EngineFactory of the array at `tile` fidelity, in the device's dataflow.
std::unique_ptr<Engine> make_tile_array(const char* name, const EngineContext& context);

}  // namespace systole
