#include "tb/report/rtl_package.h"

#include <fmt/core.h>

#include <cctype>
#include <utility>

#include "sc_models/spec/capabilities.h"
#include "sc_models/spec/core_timing.h"
#include "sc_models/spec/descriptors.h"
#include "sc_models/spec/stripes.h"

namespace systole {
namespace {

/// "VECTOR_CODE" and "vector_code" both give "VectorCode".
std::string camel_case(std::string_view words) {
  std::string name;
  bool begins_word = true;
  for (const char letter : words) {
    if (letter != '_')
      name += static_cast<char>(begins_word ? std::toupper(letter) : std::tolower(letter));
    begins_word = letter == '_';
  }
  return name;
}

std::string sv_number(std::string_view name, uint64_t value) {
  return fmt::format("  localparam int {} = {};\n", name, value);
}

template <typename Code>
std::string sv_code(std::string_view name, size_t bits, Code code) {
  return fmt::format("  localparam logic [{}:0] {} = {}'h{:x};\n", bits - 1, name, bits,
                     static_cast<uint64_t>(code));
}

std::string sv_registers() {
  std::string text = "\n  // Registers, by their offsets.\n";
  for (const Register& row : kRegisters)
    text += sv_code("Reg" + camel_case(row.name), 13, row.offset);
  text += sv_code("RegCapabilities", 13, reg::kCapabilities) +
          sv_code("RegCounters", 13, reg::kCounters) + sv_code("DeviceId", 64, kDeviceId) +
          sv_number("SampleSlots", kSampleSlots) +
          sv_number("Capabilities", kCapabilityFields.size());
  text += sv_code("StatusIdle", 2, Status::idle) + sv_code("StatusRunning", 2, Status::running) +
          sv_code("StatusFaulted", 2, Status::faulted);
  text += sv_code("IrqSample", 4, irq::kSample) + sv_code("IrqRingSpace", 4, irq::kRingSpace) +
          sv_code("IrqDone", 4, irq::kDone) + sv_code("IrqFault", 4, irq::kFault);
  for (size_t code = 0; code < kFaultNames.size(); ++code)
    text += sv_code("Fault" + camel_case(kFaultNames[code]), 4, code);
  return text;
}

std::string sv_counters() {
  std::string text = "\n  // Counters, by their first bits in a vector of 64 bits each.\n";
  for (size_t place = 0; place < kCounterFields.size(); ++place)
    text += sv_number("Count" + camel_case(kCounterFields[place].name), 64 * place);
  return text + sv_number("Counters", kCounterFields.size()) +
         sv_number("CountsBits", 64 * kCounterFields.size());
}

std::string sv_fields(const std::string& prefix, const std::vector<DescriptorField>& fields) {
  std::string text;
  for (const DescriptorField& field : fields) {
    text += fmt::format("  localparam int {}{} = {};  // {} bits\n", prefix, camel_case(field.name),
                        8 * field.offset, 8 * field.bytes);
  }
  return text;
}

std::string sv_descriptors() {
  std::string text = "\n  // Descriptors' fields, by their first bits.\n" +
                     sv_number("DescriptorBytes", kDescriptorBytes) +
                     sv_fields("", header_layout());
  uint8_t opcode = 0;
  for (const std::vector<DescriptorField>& fields : action_layouts()) {
    const std::string name = camel_case(opcode_name(++opcode));
    text += '\n' + sv_code("Op" + name, 8, opcode) + sv_fields(name, fields);
  }
  return text;
}

uint64_t type_bits(auto holds) {
  uint64_t bits = 0;
  for (const Format& type : kDTypes)
    bits |= uint64_t{holds(type.type)} << static_cast<int>(type.type);
  return bits;
}

std::string sv_type_set(std::string_view name, auto holds) {
  return sv_code(name, 16, type_bits(holds));
}

std::string sv_type_pairs(std::string_view name, auto holds) {
  std::string digits;
  for (const Format& from : kDTypes)
    digits.insert(0,
                  fmt::format("{:04x}", type_bits([&](DType to) { return holds(from.type, to); })));
  return fmt::format("  localparam logic [255:0] {} = 256'h{};\n", name, digits);
}

std::string sv_types() {
  std::string text = "\n  // What their fields hold.\n" + sv_number("Types", kDTypes.size());
  uint64_t sizes = 0;
  for (const Format& type : kDTypes) {
    text += sv_code(camel_case(type.name), 4, type.type);
    sizes |= uint64_t{type.bits / 4} << 4 * static_cast<int>(type.type);
  }
  text += "  // The nibbles of each type, in 4 bits at four times its code.\n" +
          sv_code("TypeNibbles", 64, sizes) +
          "  function automatic logic [3:0] nibbles_of(input logic [3:0] code);\n"
          "    nibbles_of = TypeNibbles[{code, 2'd0}+:4];\n"
          "  endfunction\n";
  text += "  // A bit for each type's code.\n" +
          sv_type_set("FloatTypes", [](DType type) { return info(type).is_float; }) +
          sv_type_set("ArrayTypes", [](DType type) { return info(type).on_array; }) +
          sv_type_set("MultipliedTypes", is_multiplied);
  text += "  // A bit for each pair of codes, that of the narrow type above that of the wide.\n" +
          sv_type_pairs("CanWiden", can_widen) + sv_type_pairs("CanRescale", can_rescale);
  text += sv_number("MostAhead", Vector::kMostAhead) +
          sv_number("MostVectorOperands", kMostVectorOperands) +
          sv_number("LastCodeWord", VectorCode::kUnitWords - VectorCode::kWords);
  text += sv_code("LandingCopy", 8, Landing::copy) +
          sv_code("LandingAddInt32", 8, Landing::add_int32) +
          sv_code("LandingAddFp32", 8, Landing::add_fp32) + sv_code("LandingL2", 8, Landing::l2);
  text += sv_code("StartZero", 8, Start::zero) + sv_code("StartAddend", 8, Start::addend) +
          sv_code("StartPartialSums", 8, Start::partial_sums);
  text += sv_code("UnitArray", 8, Unit::array) + sv_code("UnitMma", 8, Unit::mma);
  text += sv_number("LoadQueue", kLoadQueue) + sv_number("ComputeQueue", kComputeQueue) +
          sv_number("StoreQueue", kStoreQueue) + sv_number("VectorQueue", kVectorQueue);
  return text + sv_code("StripesTag", 4, kStripesTag) +
         sv_number("StripesTagShift", kStripesTagShift);
}

std::string sv_depths() {
  std::string text = "\n  // Pipeline depths, and the sizes that bear on timing.\n";
  for (const PipelineDepth& depth : kPipelineDepths)
    text += sv_number(fmt::format("{}Cycles", depth.name), depth.cycles);
  return text + sv_number("ShortestCheckCycles", kShortestCheckCycles) +
         sv_number("FetchBatch", kFetchBatch) + sv_number("TurnRows", kTurnRows) +
         sv_number("EngineMatmuls", kEngineMatmuls) + sv_number("AxiPageBytes", kAxiPageBytes) +
         sv_number("AxiMostBeats", kAxiMostBeats);
}

}  // namespace

std::string rtl_package() {
  return "// Printed by `systole info --rtl-package` from the tables in sc_models/spec. Change "
         "those, not this.\n"
         "// verilator lint_off UNUSEDPARAM\n"
         "package systole_spec;\n" +
         sv_registers() + sv_counters() + sv_descriptors() + sv_types() + sv_depths() +
         "\nendpackage\n";
}

}  // namespace systole
