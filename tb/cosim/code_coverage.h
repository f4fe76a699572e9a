#pragma once

#include <map>
#include <string>
#include <vector>

namespace systole {

/// How much of something was reached, and what was not.
struct Covered {
  size_t points = 0;
  std::vector<std::string> missed;

  size_t reached() const { return points - missed.size(); }
  double share() const {
    return points == 0 ? 0 : static_cast<double>(reached()) / static_cast<double>(points);
  }
};

/// Verilator's line and toggle counts, merged by place in the source over instances and runs.
class CodeCoverage {
 public:
  using Points = std::map<std::string, bool>;
  using LinesAndToggles = std::pair<Points, Points>;

  CodeCoverage() = default;
  /// From two coverage files of one run. What the reset did to the random bits that registers start
  /// with is no toggle, so a toggle's count must have grown since.
  CodeCoverage(const std::string& at_reset, const std::string& at_end);

  void merge(const LinesAndToggles& points);
  LinesAndToggles points() const { return {lines_, toggles_}; }

  Covered lines() const { return summarise(lines_); }
  Covered toggles() const { return summarise(toggles_); }

 private:
  static Covered summarise(const Points& points);

  Points lines_, toggles_;
};

}  // namespace systole
