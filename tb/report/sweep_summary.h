#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tb/metrics/peaks.h"

namespace systole {

/// One device on one workload. Only its area and peak are known unless its status is `ok`.
struct SweepPoint {
  std::vector<std::string> values;  ///< Of the varied keys.
  size_t workload = 0;
  std::string status;  ///< `ok`, or why there are no figures.
  uint64_t cycles = 0;
  double seconds = 0, tops = 0, peak_tops = 0, utilisation = 0, energy_pj = 0, area_mm2 = 0;
  std::string bound;
  /// No other point of its workload is as good in time, area and energy, and better in one.
  bool pareto = false;
  std::string_view dtype;
  std::optional<double> first_token_seconds, later_token_seconds;  ///< Of a language model.
  double sparse_peak_tops = 0;
  bool is_sparse = false;
  std::map<std::string_view, double> accuracy;  ///< With values: its fields, and `clipped`.
  std::optional<uint32_t> float_stages;         ///< Of its array, if it has one.
  std::optional<double> float_clock_mhz;
  /// Its floats miss their clock, and those of another point of its workload do not. So it is on no
  /// front, and is never the choice.
  bool is_passed_over = false;

  Peaks peaks() const { return {peak_tops, sparse_peak_tops, dtype, is_sparse}; }
  std::optional<double> accuracy_in(std::string_view field) const {
    return accuracy.contains(field) ? std::optional(accuracy.at(field)) : std::nullopt;
  }
  bool is_ok() const { return status == "ok"; }
  bool generates() const { return first_token_seconds && later_token_seconds; }
};

struct SweepSummary {
  std::string device;  ///< The preset or file that the keys vary.
  std::string dtype;   ///< A list, if the workloads differ.
  std::vector<std::string> workloads;
  std::vector<std::string> keys;
  std::vector<SweepPoint> points;
  std::vector<std::string_view> accuracy_fields;  ///< That some point has, in order.
  /// What else a reader must know: the other settings, and what the figures leave out.
  std::vector<std::string> notes;
};

}  // namespace systole
