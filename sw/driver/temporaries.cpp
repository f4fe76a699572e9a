#include "sw/driver/temporaries.h"

#include <map>

namespace systole {
namespace {

/// Which operation last wrote each range of the memory.
class Writers {
 public:
  struct Range {
    Extent extent;
    size_t operation;
  };

  std::vector<Range> overlapping(const Extent& extent) const {
    std::vector<Range> found;
    for (auto at = by_end_.upper_bound(extent.address);
         at != by_end_.end() && at->second.extent.overlaps(extent); ++at) {
      found.push_back(at->second);
    }
    return found;
  }

  void write(const Extent& extent, size_t operation) {
    for (const auto& [old, writer] : overlapping(extent)) {
      by_end_.erase(old.end());
      add(old.address, extent.address, writer);
      add(extent.end(), old.end(), writer);
    }
    add(extent.address, extent.end(), operation);
  }

 private:
  void add(uint64_t begin, uint64_t end, size_t operation) {
    if (begin < end) by_end_[end] = {{begin, end - begin}, operation};
  }

  std::map<uint64_t, Range> by_end_;
};

}  // namespace

std::vector<std::optional<Temporary>> trace_outputs(const std::vector<Step>& steps) {
  std::vector<std::optional<Temporary>> outputs;
  Writers writers;
  for (size_t step = 0; step < steps.size(); ++step) {
    const std::vector<const Place*> places = places_of(steps[step].operation);
    for (size_t place = 0; place + 1 < places.size(); ++place) {
      const Extent& read = places[place]->extent;
      for (const auto& [written, writer] : writers.overlapping(read)) {
        if (!written.contains(read)) outputs[writer].reset();
        if (outputs[writer]) outputs[writer]->uses.push_back({step, place});
      }
    }
    writers.write(places.back()->extent, step);
    outputs.emplace_back(Temporary{places.back()->extent, {{step, places.size() - 1}}});
  }
  for (std::optional<Temporary>& output : outputs) {
    if (output && output->uses.size() == 1) output.reset();
  }
  return outputs;
}

}  // namespace systole
