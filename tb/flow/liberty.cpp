#include "tb/flow/liberty.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "sw/io/input_file.h"
#include "tb/flow/liberty_syntax.h"
#include "tb/os/process.h"

namespace systole {
namespace {

constexpr uint64_t kMostLibertyBytes = 2 * kKiB * kKiB * kKiB;

std::string unpacked_text(const std::string& path) {
  std::string bytes = read_file(path, kMostLibertyBytes);
  if (!bytes.starts_with("\x1F\x8B")) return bytes;
  Finished gzip = run_process({"gzip", "--decompress", "--stdout", "--", path});
  if (gzip.status != 0) throw InputError(printable(trimmed(gzip.err)));
  return std::move(gzip.out);
}

std::vector<const LibertyNode*> pins_of(const LibertyNode& cell, std::string_view direction) {
  std::vector<const LibertyNode*> pins;
  for (const LibertyNode& pin : cell.children) {
    if (pin.kind == "pin" && pin.value_of("direction") == direction) pins.push_back(&pin);
  }
  return pins;
}

bool is_usable_cell(const LibertyNode& cell) {
  const auto has_delay = [](const LibertyNode* pin) { return pin->has("timing"); };
  if (cell.value_of("dont_use") == "true") return false;
  if (cell.has("ff") && cell.text.find("setup_") == std::string_view::npos) return false;
  return pins_of(cell, "input").empty() || std::ranges::all_of(pins_of(cell, "output"), has_delay);
}

/// Its only input, if the cell only repeats that.
const LibertyNode* buffered_pin(const LibertyNode& cell) {
  const auto inputs = pins_of(cell, "input");
  const auto outputs = pins_of(cell, "output");
  if (inputs.size() != 1 || outputs.size() != 1) return nullptr;
  std::string function(outputs[0]->value_of("function"));
  std::erase_if(function, [](char letter) { return letter == '(' || letter == ')'; });
  return trimmed(function) == inputs[0]->value ? inputs[0] : nullptr;
}

/// Such as "1ps 1,ff".
std::string units_of(const LibertyNode& library) {
  std::string load = lower_case(library.value_of("capacitive_load_unit"));
  std::erase_if(load, [](char letter) { return letter == ' ' || letter == '"'; });
  return fmt::format("{} {}", library.value_of("time_unit"), load);
}

double femtofarads_a_unit(const LibertyNode& library) {
  const std::string unit = lower_case(library.value_of("capacitive_load_unit"));
  return parse_number(trimmed(unit.substr(0, unit.find(',')))).value_or(1) *
         (unit.find("ff") == std::string::npos ? 1000 : 1);
}

class LibraryMerger {
 public:
  explicit LibraryMerger(CellLibrary& library) : library_(library) {}

  void add(const LibertyNode& file) {
    if (units_.empty()) units_ = units_of(file);
    if (units_ != units_of(file))
      throw InputError("its units of time or capacitance are not those of the first file");
    const bool is_first = library_.name.empty();
    library_.name += fmt::format("{}{}", is_first ? "" : ", ", file.value);
    for (const LibertyNode& part : file.children) {
      const bool is_new = parts_.insert(fmt::format("{} {}", part.kind, part.value)).second;
      if (part.kind == "cell") {
        if (!is_new)
          throw InputError(fmt::format("the cell {} comes twice; give the files of one corner",
                                       in_quotes(part.value)));
        if (is_usable_cell(part)) add_cell(part, femtofarads_a_unit(file));
      } else if (is_first || (is_new && !part.children.empty())) {
        head_ += fmt::format("{}{}\n", part.text, part.text.ends_with('}') ? "" : ";");
      }
    }
  }

  void finish() {
    if (library_.flip_flops.empty()) throw InputError("the library has no flip-flop with delays");
    if (library_.buffer.empty()) throw InputError("the library has no buffer with delays");
    library_.merged = fmt::format("library (merged) {{\n{}{}}}\n", head_, cells_);
  }

 private:
  void add_cell(const LibertyNode& cell, double ff_a_unit) {
    cells_ += fmt::format("{}\n", cell.text);
    library_.cells.emplace(cell.value);
    if (cell.has("ff")) library_.flip_flops.emplace(cell.value);
    const LibertyNode* input = buffered_pin(cell);
    if (input == nullptr) return;
    // Cells that are there to delay a signal have the same function, and other names.
    const std::pair rank(lower_case(cell.value).find("buf") == std::string::npos,
                         parse_number(cell.value_of("area")).value_or(0));
    if (buffer_rank_ && *buffer_rank_ <= rank) return;
    buffer_rank_ = rank;
    library_.buffer = cell.value;
    library_.buffer_input_ff = parse_number(input->value_of("capacitance")).value_or(0) * ff_a_unit;
  }

  CellLibrary& library_;
  std::string units_, head_, cells_;
  std::set<std::string> parts_;
  std::optional<std::pair<bool, double>> buffer_rank_;
};

}  // namespace

CellLibrary read_liberty(const std::vector<std::string>& paths) {
  CellLibrary library;
  LibraryMerger merger(library);
  for (const std::string& path : paths) {
    in_context(path,
               [&] { merger.add(parse_liberty(library.texts.emplace_back(unpacked_text(path)))); });
  }
  in_context(fmt::to_string(fmt::join(paths, ", ")), [&] { merger.finish(); });
  return library;
}

}  // namespace systole
