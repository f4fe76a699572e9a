#include "tb/run/repeats.h"

#include <fmt/core.h>

#include <map>
#include <span>

#include "sw/compiler/readers.h"

namespace systole {
namespace {

constexpr size_t kLongestBlock = 512;
constexpr size_t kLeastBlocks = 3;

/// What the L2 holds as a block begins may change its reads by one part in this many, unheeded.
constexpr uint64_t kNegligibleParts = 16;

/// Equal blocks of `length` layers, from `first` up to `end`.
struct Stretch {
  size_t first, length, end;
};

/// For each of `count` layers a number, which is the same where `key_of` gives the same text.
std::vector<size_t> number_kinds(size_t count, const auto& key_of) {
  std::map<std::string, size_t> numbers;
  std::vector<size_t> kinds(count);
  for (size_t i = 0; i < count; ++i)
    kinds[i] = numbers.try_emplace(key_of(i), numbers.size()).first->second;
  return kinds;
}

/// What a layer does, and how.
std::string work_of(const LayerJob& job, const Mapping& mapping) {
  const Layer& layer = job.layer();
  std::string key =
      fmt::format("{};{};{}", describe(layer.shape), describe(layer.tiling), layer.is_result);
  for (const LayerJob::Tensor& input : job.inputs())
    key += fmt::format(";{} {}", input.bytes(), input.is_made());
  AnyOperation operation = mapping.operation;
  for (const TensorRef& operand : operands_of(operation))
    key += operand.on_chip != nullptr && *operand.on_chip ? '1' : '0';
  key += *output_of(operation).on_chip ? '1' : '0';
  if (const auto* rated = std::get_if<RatedPlan>(&mapping.plan))
    key += describe(rated->plan.tiling());
  return key;
}

/// Where a layer's inputs lie, as far as the L2 can tell.
std::string places_of(const std::vector<LayerJob>& jobs, size_t layer, uint64_t line_bytes) {
  std::string key;
  for (const LayerJob::Tensor& input : jobs[layer].inputs()) {
    if (!input.buffer) continue;
    const uint64_t address = input.buffer->address;
    if (input.is_own()) {
      key += fmt::format(";own {}", address % line_bytes);  // It may share a line with the last.
    } else if (input.is_made() && jobs[input.source.layer].layer().is_result) {
      key += fmt::format(";result {}", layer - input.source.layer);
    } else {
      key += fmt::format(";{}", address);
    }
  }
  return key;
}

/// True if a block's own weights soon drive out of the L2 what it finds there, and what it could
/// gain until then is little beside what it must read from memory anyway.
bool flushes_l2(std::span<const LayerJob> block, uint64_t l2_bytes) {
  const uint64_t flush_bytes = 2 * l2_bytes;  // Sets fill unevenly.
  uint64_t own_bytes = 0;
  uint64_t spilled_bytes = 0;
  uint64_t gain_bytes = 0;
  for (const LayerJob& job : block) {
    const bool is_early = own_bytes < flush_bytes;
    if (is_early) gain_bytes += job.output().bytes();
    for (const LayerJob::Tensor& input : job.inputs()) {
      if (input.is_own()) own_bytes += input.bytes();
      if (input.is_made()) spilled_bytes += input.bytes() - std::min(input.bytes(), l2_bytes);
      if (input.same_as && is_early) gain_bytes += input.bytes();
    }
  }
  return own_bytes >= flush_bytes &&
         std::min(gain_bytes, l2_bytes) <= (own_bytes + spilled_bytes) / kNegligibleParts;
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
        best = {first, tried, first + blocks * tried};
    }
    if (best.length == 0 || !is_wanted(best)) continue;
    stretches.push_back(best);
    first = best.end - 1;
  }
  return stretches;
}

}  // namespace

bool is_worth_sparing(const std::vector<LayerJob>& jobs, uint64_t least_bytes) {
  uint64_t bytes = 0;
  for (const LayerJob& job : jobs) bytes = saturating_sum({bytes, job.bytes()});
  return jobs.size() > kLeastBlocks && bytes >= least_bytes;
}

Repeats find_repeats(const std::vector<LayerJob>& jobs, const std::vector<Mapping>& mappings,
                     const L2Config& l2, uint64_t least_bytes) {
  // The first layer pays for the launch and the last is copied to the host, so both are simulated.
  const size_t last = jobs.size() - 1;
  const auto works =
      number_kinds(jobs.size(), [&](size_t i) { return work_of(jobs[i], mappings[i]); });
  // A product's first weights are loaded during the layer before it, which changes both.
  const auto handover = [&](size_t i) {
    const bool prefetches = i > 0 && i <= last && is_product(jobs[i].layer().shape);
    return prefetches ? fmt::format("{} {}", works[i - 1], works[i]) : "";
  };
  const auto kinds = number_kinds(jobs.size(), [&](size_t i) {
    return fmt::format("{};{};{}", handover(i), works[i], handover(i + 1));
  });
  const auto placed_kinds = number_kinds(jobs.size(), [&](size_t i) {
    return std::to_string(kinds[i]) + places_of(jobs, i, l2.line_bytes);
  });

  std::vector<unsigned __int128> bytes_before{0};
  for (const LayerJob& job : jobs) bytes_before.push_back(bytes_before.back() + job.bytes());
  const auto is_large = [&](const Stretch& blocks) {
    return bytes_before[blocks.end] - bytes_before[blocks.first + blocks.length] >= least_bytes;
  };
  Repeats repeats(jobs.size());
  const auto repeat = [&](size_t first, size_t length, size_t end) {
    for (size_t i = first + length; i < end; ++i) repeats[i] = first + (i - first) % length;
  };
  for (const auto [first, length, end] : find_stretches(kinds, 1, last, is_large)) {
    // The second block, since the first seems to own the weights that they share.
    if (flushes_l2(std::span(jobs).subspan(first + length, length), l2.kib * kKiB)) {
      repeat(first, length, end);
      continue;
    }
    // Blocks are alike only if they also use the same buffers, and the first of those warms the L2.
    for (const Stretch& placed : find_stretches(placed_kinds, first, end, is_large))
      repeat(placed.first + placed.length, placed.length, placed.end);
  }
  return repeats;
}

}  // namespace systole
