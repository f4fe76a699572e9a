#include <fmt/format.h>

#include <cmath>
#include <sstream>
#include <utility>

#include "sc_models/spec/capabilities.h"
#include "sc_models/spec/core_timing.h"
#include "tb/flow/core_vectors.h"
#include "tb/flow/design.h"
#include "tb/metrics/float_clock.h"

namespace systole {
namespace {

constexpr std::string_view kCoreProtocol =
    R"(The host writes descriptors to a ring in memory, and rings the doorbell. The manual of Systole has the
registers and the descriptors, and the package `systole_spec` their layouts. The core does not hold the
vector unit: without one, tie the `vector_` inputs to 0, and give the core none of that queue's commands.

Every memory is a `systole_ram`. Give that module your macros: as it stands, it becomes flip-flops or block RAM.
)";

/// Ports that have one meaning, which the first of them states.
struct PortGroup {
  std::string_view prefix, names, meaning;
};

void add_ports(std::vector<RtlDesign::Port>& ports, std::initializer_list<PortGroup> groups) {
  for (auto [prefix, names, meaning] : groups) {
    std::istringstream words{std::string(names)};
    for (std::string name; words >> name;)
      ports.push_back({std::string(prefix) + name, std::string(std::exchange(meaning, {}))});
  }
}

std::vector<RtlDesign::Port> core_ports(bool has_peers) {
  const std::string read_meaning = fmt::format(
      "Its read of local memory, at any byte address. The data comes {} cycles later", kReadCycles);
  constexpr std::string_view kAddress = "valid_o ready_i id_o addr_o len_o size_o burst_o user_o";
  std::vector<RtlDesign::Port> ports;
  add_ports(
      ports,
      {{"", "clk_i", "The clock"},
       {"", "rst_ni", "Synchronous reset, active low. Hold it for 4 cycles"},
       {"", "irq_o", "The interrupt, a level"},
       {"s_axil_aw", "valid_i ready_o addr_i", "AXI4-Lite, for the registers: the write address"},
       {"s_axil_w", "valid_i ready_o data_i strb_i", "A whole register, or either half"},
       {"s_axil_b", "valid_o ready_i resp_o", "The write response"},
       {"s_axil_ar", "valid_i ready_o addr_i", "The read address"},
       {"s_axil_r", "valid_o ready_i data_o resp_o", "The read data"},
       {"m_axi_aw", kAddress, "AXI4, to the memory: the write address. A slave may ignore USER"},
       {"m_axi_w", "valid_o ready_i data_o strb_o last_o", "The write data"},
       {"m_axi_b", "valid_i ready_o id_i resp_i", "The write response"},
       {"m_axi_ar", kAddress, "The read address. Descriptors have ID 0, and tensors 1"},
       {"m_axi_r", "valid_i ready_o id_i data_i resp_i last_i", "The read data"},
       {"vector_", "valid_o ready_i command_o", "A descriptor for the vector unit"},
       {"vector_", "done_i fault_i", "For a cycle: it has finished one, with this fault or 0"},
       {"vector_", "pauses_i", "It waits for local memory"},
       {"vector_", "counts_i", "What it adds to each counter in this cycle"},
       {"vector_read", "_i _address_i _data_o", read_meaning},
       {"vector_write", "_i _address_i _mask_i _data_i", "Its write, with a mask bit a byte"}});
  if (!has_peers) return ports;
  add_ports(
      ports,
      {{"", "has_work_o", "The core is idle, and has descriptors to run"},
       {"", "begin_i", "For a cycle, to all cores: a submission begins"},
       {"barrier", "_o _last_o _within_layer_o", "It stands at a barrier, with these fields"},
       {"", "pass_i", "For a cycle, once all cores do: they pass it"},
       {"", "awaits_stores_i", "The barrier waits for an L2"},
       {"", "refusal_i", "Unless 0: it stops at the barrier, with this fault"},
       {"", "stopping_o", "It has a fault, or is being reset"},
       {"", "stop_i", "Another core is stopping"},
       {"", "quiet_o", "It is stopping, and nothing runs"},
       {"", "abandon_i",
        "For a cycle, once all cores are quiet: the submission ends. The host must then write "
        "`reset` in every core"}});
  return ports;
}

/// The registers report only the units that are built.
std::string capability_straps(DeviceConfig device, Unit engine) {
  device.array.enabled = engine == Unit::array;
  device.mma.enabled = engine == Unit::mma;
  device.simt.enabled = false;
  const Capabilities capabilities = capabilities_of(device);
  std::string text = "{\n";
  for (auto field = kCapabilityFields.rbegin(); field != kCapabilityFields.rend(); ++field) {
    text += fmt::format("        64'd{}{}  // {}\n", capabilities.*field->member,
                        field + 1 == kCapabilityFields.rend() ? "" : ",", field->name);
  }
  return text + "      }";
}

/// Those that are mapped: what is repeated counts for little.
uint64_t cells_of_core(const DeviceConfig& device, Unit engine) {
  constexpr uint64_t kCellsOfControl = 390'000;
  constexpr uint64_t kCellsOfBusByte = 10'000;
  constexpr uint64_t kCellsOfRowByte = 80;
  constexpr uint64_t kCellsOfFedPe = 8500;
  const uint64_t row_bytes = uint64_t{device.sram.banks} * device.sram.bank_bytes_per_cycle;
  return kCellsOfControl + kCellsOfBusByte * device.dma.bytes_per_cycle +
         kCellsOfRowByte * row_bytes +
         (engine == Unit::mma ? mma_design(device, engine, {}).rough_cells
                              : kCellsOfFedPe * device.array.rows * device.array.cols);
}

}  // namespace

RtlDesign core_design(const DeviceConfig& device, Unit engine, RtlSources sources) {
  const CoreParameters core = core_parameters(device, engine);
  require_core_in(sources);
  const auto launch_cycles =
      static_cast<uint64_t>(std::llround(device.host.launch_us * device.clock_mhz));
  RtlDesign design{
      .title = core.name() + " core",
      .sources = std::move(sources),
      .top = core.top(),
      .ports = core_ports(device.cores > 1),
      .ties = {{"capabilities_i", capability_straps(device, engine)},
               {"launch_cycles_i", fmt::format("64'd{}", launch_cycles)}},
      .protocol = std::string(kCoreProtocol),
      .vectors = [core, launch_cycles] { return core_vectors(core, launch_cycles); },
      .rough_cells = cells_of_core(device, engine),
      .way_to_less =
          "try a smaller engine, such as --set array.rows=4 --set array.cols=4, and --set "
          "dma.bytes_per_cycle=16",
      .is_large = true};
  if (device.cores == 1) {
    design.ties.insert({{"begin_i", "has_work_o"},
                        {"pass_i", "barrier_o"},
                        {"abandon_i", "quiet_o"},
                        {"awaits_stores_i", "1'b0"},
                        {"refusal_i", "4'd0"},
                        {"stop_i", "1'b0"}});
  }
  if (engine == Unit::array && design.sources.folder.empty())
    design.missed_clock = missed_clock(device);
  return design;
}

}  // namespace systole
