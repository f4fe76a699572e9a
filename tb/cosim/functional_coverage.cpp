#include "tb/cosim/functional_coverage.h"

namespace systole {
namespace {

/// A bit for each DType.
enum Types : unsigned { none = 0, integers = 1, floats = 6, bf16 = 4, all = 7 };

struct BinInfo {
  std::string_view name;
  Types types;
};

#define SYSTOLE_ROW(bin, types) BinInfo{#bin, types},
constexpr std::array kBins{SYSTOLE_BINS(SYSTOLE_ROW)};
#undef SYSTOLE_ROW

}  // namespace

Bins FunctionalCoverage::bins(bool has_several_stages) const {
  Bins counts;
  const auto end = static_cast<size_t>(has_several_stages ? Bin::count : Bin::stages_2);
  for (size_t bin = 0; bin < end; ++bin) {
    const std::string name(kBins[bin].name);
    if (kBins[bin].types == none) counts.emplace(name, hits[bin][0]);
    for (size_t type = 0; type < kOperandTypes; ++type) {
      if ((kBins[bin].types >> type & 1) == 0) continue;
      counts.emplace(name + "." + std::string(kDTypes[type].name), hits[bin][type]);
    }
  }
  return counts;
}

}  // namespace systole
