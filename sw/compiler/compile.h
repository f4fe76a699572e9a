#pragma once

#include <map>
#include <string>
#include <vector>

#include "sw/compiler/mapping.h"
#include "sw/compiler/schedule.h"

namespace systole {

struct CompileOptions {
  Precision precision;
  Unit unit = Unit::array;
  MapperOptions mapper;
};

/// Where a tensor lies.
struct Home {
  Extent memory;  ///< From the start of the executable's; empty for the host's.
  std::optional<uint64_t> sram_address;     ///< If it stays in core 0's SRAM instead.
  bool is_temporary = false;                ///< Its memory is others' before and after its use.
  std::optional<uint64_t> striped_address;  ///< If it stays in the SRAMs of several cores.
};

/// For layers that are ragged products, the ends of their groups.
using Routing = std::map<size_t, Sizes>;

/// All that running a network on one device takes, but for its values. Descriptors are written
/// from the mappings as the device takes them, since a large network has millions.
struct Executable {
  Schedule schedule;
  std::vector<Home> homes;        ///< For each of the graph's tensors.
  std::vector<Mapping> mappings;  ///< For each layer.
  uint64_t memory_bytes = 0;
  uint64_t stored_bytes = 0;  ///< Of the weights and state that a run reads, each counted once.
  uint64_t dma_limit = 0, core_limit = 0;  ///< For those registers.

  /// Of the elements that a layer reads and writes, each counted once.
  uint64_t tensor_bytes(size_t layer) const;
  /// Has the mappings and the counts of bytes describe a run in which the routers chose so.
  void assume(const Routing& routing);
};

/// Of a node's input, or with their number of its output. A table gives only the rows that are
/// picked, and a ragged product only the groups that have rows.
uint64_t bytes_moved(const Node& node, size_t index, const Graph& graph);

/// The device memory that compile() will give a schedule. Saturates, so ask before compiling.
uint64_t memory_bytes_of(const Schedule& schedule);

/// A pure function, which needs no simulation and no values. A layer's tiling is pinned in its
/// node's label. Throws InputError, naming the layer, if one cannot run on the device.
Executable compile(Schedule schedule, const Capabilities& device, const CompileOptions& options);

/// The layers, their tilings and the memory plan, as text.
std::string describe(const Executable& executable);

}  // namespace systole
