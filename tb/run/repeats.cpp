#include "tb/run/repeats.h"

#include <fmt/core.h>

#include <map>
#include <set>
#include <span>
#include <tuple>

#include "sw/compiler/loops.h"

namespace systole {
namespace {

constexpr size_t kLongestBlock = 512;
constexpr size_t kLeastBlocks = 3;

/// What the L2 holds as a block begins may change its reads by one part in this many, unheeded.
constexpr uint64_t kNegligibleParts = 16;
/// However small a tensor that it lacks, a memory could have moved about so much meanwhile.
constexpr uint64_t kMissBytes = 64 * kKiB;

/// Equal blocks of `length` layers, from `first` up to `end`.
struct Stretch {
  size_t first, length, end;
  size_t more = 0;  ///< Layers after `end` that are alike too, but make no whole block.

  /// The same blocks, taken to begin so many layers later.
  Stretch later_by(size_t layers) const {
    return {first + layers, length, end + layers - (layers > more ? length : 0)};
  }
};

/// For each of `count` layers a number, which is the same where `key_of` gives the same text.
std::vector<size_t> number_kinds(size_t count, const auto& key_of) {
  std::map<std::string, size_t> numbers;
  std::vector<size_t> kinds(count);
  for (size_t i = 0; i < count; ++i)
    kinds[i] = numbers.try_emplace(key_of(i), numbers.size()).first->second;
  return kinds;
}

/// One of a layer's inputs.
struct Operand {
  enum class From : uint8_t {
    own,     ///< Uploaded, and no earlier layer of its step reads it.
    shared,  ///< Uploaded, and one does.
    temporary,
    result,
  };
  From from;
  uint64_t address, bytes;
  size_t age;  ///< The layers since it was written.

  bool is_made() const { return from >= From::temporary; }
};

struct Traffic {
  std::vector<Operand> inputs;
  uint64_t output_bytes = 0;
};

std::vector<Traffic> traffic_of(const Executable& executable) {
  const Graph& graph = executable.schedule.graph;
  std::vector<std::optional<size_t>> written_by(graph.tensors.size());
  std::vector<bool> is_uploaded(graph.tensors.size());
  for (const Node& node : executable.schedule.preparation) is_uploaded[node.output.tensor] = true;
  std::set<std::tuple<uint64_t, TensorId, uint64_t>> read;
  std::vector<Traffic> layers;
  for (const Node& node : graph.nodes) {
    Traffic traffic{.output_bytes = bytes_moved(node, node.inputs.size(), graph)};
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const View& view = node.inputs[i];
      const Home& home = executable.homes[view.tensor];
      if (home.memory.bytes == 0) continue;
      using enum Operand::From;
      Operand::From from = home.is_temporary ? temporary : result;
      if (is_uploaded[view.tensor])
        from = read.emplace(node.label.step, view.tensor, view.offset).second ? own : shared;
      traffic.inputs.push_back({from, home.memory.address + place_of(view, graph).extent.address,
                                bytes_moved(node, i, graph),
                                layers.size() - written_by[view.tensor].value_or(0)});
    }
    written_by[node.output.tensor] = layers.size();
    layers.push_back(std::move(traffic));
  }
  return layers;
}

/// What a layer does, and how.
std::string work_of(const Executable& executable, size_t layer, const Traffic& traffic) {
  const Node& node = executable.schedule.graph.nodes[layer];
  const Mapping& mapping = executable.mappings[layer];
  std::string key =
      fmt::format("{};{};{}", describe(executable.schedule.layers[layer].shape),
                  traffic.output_bytes, executable.homes[node.output.tensor].is_temporary);
  for (const Operand& input : traffic.inputs)
    key += fmt::format(";{} {}", input.bytes, input.is_made());
  for (const View& view : node.inputs) key += describe(View{.axes = view.axes});
  key += describe(View{.axes = node.output.axes});
  for (const Place* place : places_of(mapping.operation))
    key += fmt::format("{:d}{:d}", place->is_in_srams(), place->is_scratch);
  key += fmt::format(";{} {};", mapping.is_tail, mapping.ahead ? mapping.ahead->pieces.size() : 0);
  if (const auto& ahead = mapping.weights_ahead)
    key += fmt::format("{} of {};", ahead->slices, describe(ahead->plan.tiling()));
  if (const auto* attention = std::get_if<AttentionOperation>(&mapping.operation))
    key += key_of(*attention);
  if (const std::optional<Tiling> tiling = tiling_of(mapping)) return key + describe(*tiling);
  for (const Instruction& instruction : std::get<VectorOperation>(mapping.operation).code)
    key += info(instruction.function).name;
  return key + describe(std::get<VectorPlan>(mapping.plan).tile);
}

/// Where a layer's inputs lie, as far as the L2 can tell.
std::string addresses_of(const Traffic& traffic, uint64_t line_bytes) {
  std::string key;
  for (const Operand& input : traffic.inputs) {
    if (input.from == Operand::From::own) {
      key +=
          fmt::format(";own {}", input.address % line_bytes);  // It may share a line with the last.
    } else if (input.from == Operand::From::result) {
      key += fmt::format(";result {}", input.age);
    } else {
      key += fmt::format(";{}", input.address);
    }
  }
  return key;
}

/// The first so many of a block's layers drive out of the L2, by their own weights, what it finds
/// there: 0 if it could gain little from that beside what it must read anyway, and nothing if all
/// of them do not.
std::optional<size_t> layers_to_flush_l2(std::span<const Traffic> block, uint64_t l2_bytes) {
  const uint64_t flush_bytes = 2 * l2_bytes;  // Sets fill unevenly.
  uint64_t own_bytes = 0;
  uint64_t spilled_bytes = 0;
  uint64_t gain_bytes = 0;
  size_t early_layers = 0;
  for (const Traffic& layer : block) {
    const bool is_early = own_bytes < flush_bytes;
    if (is_early) gain_bytes += std::max(layer.output_bytes, kMissBytes);
    early_layers += is_early ? 1 : 0;
    for (const Operand& input : layer.inputs) {
      if (input.from == Operand::From::own) own_bytes += input.bytes;
      if (input.is_made()) spilled_bytes += input.bytes - std::min(input.bytes, l2_bytes);
      if (input.from == Operand::From::shared && is_early) gain_bytes += input.bytes;
    }
  }
  if (own_bytes < flush_bytes) return std::nullopt;
  const bool gains_little =
      std::min(gain_bytes, l2_bytes) <= (own_bytes + spilled_bytes) / kNegligibleParts;
  return gains_little ? 0 : early_layers;
}

/// Those between `first` and `last` that `is_wanted`. At each place, the one that spares the most.
std::vector<Stretch> find_stretches(const std::vector<size_t>& kinds, size_t first, size_t last,
                                    const auto& is_wanted) {
  std::vector<Stretch> stretches;
  // For each length of block, the first layer that is known to differ from the one so far before
  // it.
  std::vector<size_t> differs_at(kLongestBlock + 1);
  for (; first < last; ++first) {
    Stretch best{first, 0, first};
    for (size_t tried = 1; tried <= kLongestBlock && first + kLeastBlocks * tried <= last;
         ++tried) {
      size_t& at = differs_at[tried];
      for (at = std::max(at, first + tried); at < last && kinds[at] == kinds[at - tried];) ++at;
      const size_t blocks = (at - first) / tried;
      if (blocks >= kLeastBlocks && first + blocks * tried - tried > best.end - best.length)
        best = {first, tried, first + blocks * tried, (at - first) % tried};
    }
    if (best.length == 0 || !is_wanted(best)) continue;
    stretches.push_back(best);
    first = best.end - 1;
  }
  return stretches;
}

}  // namespace

Repeats find_repeats(const Executable& executable, const L2Config& l2, uint64_t least_bytes) {
  const std::vector<Layer>& layers = executable.schedule.layers;
  Repeats repeats(layers.size());
  std::vector<unsigned __int128> bytes_before{0};
  for (size_t i = 0; i < layers.size(); ++i)
    bytes_before.push_back(bytes_before.back() + executable.tensor_bytes(i));
  if (bytes_before.back() < least_bytes) return repeats;

  // The first layer pays for the launch and the last is copied to the host, so both are simulated.
  const size_t last = layers.size() - 1;
  const std::vector<Traffic> traffic = traffic_of(executable);
  const auto works =
      number_kinds(layers.size(), [&](size_t i) { return work_of(executable, i, traffic[i]); });
  // A product's first weights are loaded during the layer before it, and vector work may run during
  // the product before it. Either changes both layers.
  const auto handover = [&](size_t i) {
    if (i == 0 || i > last) return std::string();
    const auto* pieces = std::get_if<VectorPlan>(&executable.mappings[i].plan);
    const bool begins_early =
        pieces == nullptr || pieces->first_band > 0 || executable.mappings[i].is_tail;
    return begins_early ? fmt::format("{} {}", works[i - 1], works[i]) : "";
  };
  // Weights that a layer asks of the L2 arrive at any time until their product has ended.
  std::vector<std::string> fed_by(layers.size());
  for (size_t i = 1; i <= last; ++i) {
    const Mapping& before = executable.mappings[i - 1];
    if (!std::holds_alternative<Operation>(before.operation)) fed_by[i] = fed_by[i - 1];
    if (before.weights_ahead) fed_by[i] = std::to_string(works[i - 1]);
  }
  const auto kinds = number_kinds(layers.size(), [&](size_t i) {
    return fmt::format("{};{};{};{}", handover(i), works[i], handover(i + 1), fed_by[i]);
  });
  const auto placed_kinds = number_kinds(layers.size(), [&](size_t i) {
    return std::to_string(kinds[i]) + addresses_of(traffic[i], l2.line_bytes);
  });

  const auto is_large = [&](const Stretch& blocks) {
    return bytes_before[blocks.end] - bytes_before[blocks.first + blocks.length] >= least_bytes;
  };
  const auto repeat = [&](const Stretch& blocks) {
    for (size_t i = blocks.first + blocks.length; i < blocks.end; ++i)
      repeats[i] = blocks.first + (i - blocks.first) % blocks.length;
  };
  for (const Stretch& blocks : find_stretches(kinds, 1, last, is_large)) {
    // The second block, since the first seems to own the weights that they share.
    const auto second = std::span(traffic).subspan(blocks.first + blocks.length, blocks.length);
    if (const std::optional<size_t> early = layers_to_flush_l2(second, l2.kib * kKiB)) {
      repeat(blocks.later_by(*early));
      continue;
    }
    // Blocks are alike only if they also use the same buffers, and the first of those warms the L2.
    for (const Stretch& placed : find_stretches(placed_kinds, blocks.first, blocks.end, is_large))
      repeat(placed.later_by(placed.length));
  }
  return repeats;
}

}  // namespace systole
