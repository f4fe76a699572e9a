#include "tests/fuzz/targets.h"

#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <sstream>

#include "sc_models/ptx/program.h"
#include "sc_models/spec/footprint.h"
#include "sc_models/spec/settings.h"
#include "sw/import/hugging_face/hugging_face.h"
#include "sw/import/onnx/onnx.h"
#include "sw/import/scalesim/topology_csv.h"
#include "sw/import/yaml/network_yaml.h"
#include "sw/io/array.h"
#include "sw/io/input_file.h"
#include "sw/io/memory_trace.h"
#include "sw/io/npy.h"
#include "sw/io/npy_file.h"
#include "sw/io/safetensors.h"
#include "sw/io/yaml_node.h"
#include "sw/ir/seeding.h"
#include "sw/workload/scalesim_config.h"

namespace systole::test {
namespace {

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

/// The path of a file in memory, until the next call.
std::string file_with(std::string_view bytes) {
  static const int file = ::memfd_create("input", MFD_CLOEXEC);
  require(::ftruncate(file, 0) == 0 &&
              ::pwrite(file, bytes.data(), bytes.size(), 0) == std::ssize(bytes),
          "the input was not written");
  return "/proc/self/fd/" + std::to_string(file);
}

/// The compiler trusts every view of a graph.
void check(Workload workload) {
  const Graph& graph = workload.graph;
  const auto fits = [&](const View& view) {
    return view.elements() > 0 && dimensions_of(view) &&
           view.offset + view.span() <= graph.tensors.at(view.tensor).elements();
  };
  for (const Node& node : graph.nodes)
    require(fits(node.output) && std::ranges::all_of(node.inputs, fits), "a view is amiss");
  seed_values(workload.graph, 1);
}

void read_csv(std::string_view bytes) { check(read_topology_csv(decode_text(bytes), {})); }

void read_yaml(std::string_view bytes) { check(read_network(parse_yaml(decode_text(bytes)), {})); }

void read_config(std::string_view bytes) {
  ImportOptions options;
  if (bytes.size() % 4 == 0) options.phase = Phase::decode;
  check(read_hugging_face(parse_yaml(decode_text(bytes)), {}, options));
}

void read_weights(std::string_view bytes) {
  for (const auto& [name, tensor] : read_safetensors({file_with(bytes)}).tensors) {
    const uint64_t count = elements_in(tensor.shape);
    if (!tensor.values || count == 0) continue;
    require(tensor.values->bytes.size() * 8 == count * bits_of(tensor.values->encoding),
            "a size is amiss");
    double last = 0;
    decode(*tensor.values, count - 1, {&last, 1});
  }
}

void read_cfg(std::string_view bytes) {
  std::vector<std::string> warnings;
  const DeviceConfig device = read_scalesim_config(decode_text(bytes), warnings);
  validate(device);
  capabilities_of(device);
}

void read_numpy(std::string_view bytes) {
  std::istringstream stream{std::string(bytes)};
  const NpyLayout layout = read_npy_layout(stream);
  require(read_npy_elements(stream, layout).size() == layout.bytes(), "elements are missing");
  if (layout.kind != 'c') read_array(file_with(bytes));
  if (layout.shape.size() != 2 || layout.bytes() == 0) return;
  const DType dtype = kDTypes.at(static_cast<uint8_t>(bytes.back()) % kDTypes.size()).type;
  read_npy(file_with(bytes), dtype, layout.shape[0], layout.shape[1]);
}

/// The length picks the batch, so that replacing it is fuzzed too.
void read_model(std::string_view bytes) {
  ImportOptions options;
  if (bytes.size() % 2 != 0) options.batch = 3;
  check(read_onnx(file_with(bytes), options));
}

void read_trace(std::string_view bytes) {
  constexpr MemoryTrace::Limits kLimits{uint64_t{1} << 33, uint64_t{1} << 40};
  MemoryTrace trace(file_with(bytes), kLimits);
  while (const std::optional<TraceRequest> request = trace.next()) {
    require(request->address < kLimits.capacity_bytes && request->cycle <= kLimits.last_cycle,
            "a limit is passed");
  }
}

/// The SIMT unit trusts every index of a program.
void read_ptx(std::string_view bytes) {
  const ptx::Program program = ptx::read_program(bytes, "");
  const auto exists = [&](ptx::Operand operand) {
    return operand < program.registers || (operand ^ ptx::kConstant) < program.constants.size();
  };
  for (const ptx::Instruction& instruction : program.instructions) {
    require(instruction.guard == ptx::kNoOperand || exists(instruction.guard), "a guard is amiss");
    for (const ptx::Operand source : instruction.read())
      require(exists(source), "a source is amiss");
    for (const ptx::Operand result : instruction.written())
      require(result < program.registers, "a result is amiss");
    for (const uint32_t target : instruction.targets)
      require(target < program.instructions.size(), "a target is amiss");
  }
}

void read_descriptor(std::string_view bytes) {
  static const Capabilities device = capabilities_of(default_device());
  Descriptor descriptor{};
  std::copy_n(bytes.begin(), std::min(bytes.size(), descriptor.size()), descriptor.begin());
  const std::variant<Command, Fault> decoded = decode(descriptor);
  const auto* command = std::get_if<Command>(&decoded);
  if (command == nullptr) throw InputError("a fault");
  const Descriptor again = encode(*command);
  require(encode(std::get<Command>(decode(again))) == again, "it changes as it is encoded");
  const Extent written = footprint_of(command->action).written;
  require(
      !fits_local_memory(command->action, device) || Extent{0, device.sram_bytes}.contains(written),
      "it writes beyond the SRAM");
}

}  // namespace

bool feed(std::string_view target, std::string_view bytes) {
  static const std::map<std::string_view, void (*)(std::string_view)> readers{
      {"csv", read_csv},       {"cfg", read_cfg},
      {"npy", read_numpy},     {"trace", read_trace},
      {"ptx", read_ptx},       {"descriptor", read_descriptor},
      {"yaml", read_yaml},     {"onnx", read_model},
      {"config", read_config}, {"safetensors", read_weights}};
  try {
    readers.at(target)(bytes);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace systole::test
