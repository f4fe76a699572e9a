#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

// What a run's number formats cost, against the FP64 interpreter of the imported graph.
namespace systole {

/// Stands for an error or a perplexity that is not finite, so that it fails any limit.
inline constexpr double kWorstFigure = 1e15;
/// The SQNR of exact values. Its negative is that of the worst.
inline constexpr double kExactDb = 300;

/// How far some values lie from the reference's.
struct Deviation {
  uint64_t values = 0;
  double squared_errors = 0;
  double squared_values = 0;

  /// Leaves out the places where the reference is not finite.
  static Deviation of(std::span<const double> got, std::span<const double> exact);

  /// The errors' norm over the reference's; the worst if nothing was compared.
  double relative_error() const;
  double sqnr_db() const;
  Deviation& operator+=(const Deviation& other);
};

struct LayerError {
  Deviation built_up;  ///< Against the interpreter that runs freely from the network's inputs.
  Deviation own;       ///< Against the interpreter's layer on the device's values of its inputs.
};

/// One figure, from the device's outputs and from the interpreter's.
struct Grades {
  double device = 0;
  double reference = 0;
};

struct Accuracy {
  /// Of the real outputs together, or without any of the integers. A generation's is that of the
  /// scores from which its tokens are picked.
  Deviation error;
  std::optional<double> agreement;  ///< The share of the outputs' integers that are right.
  std::optional<Grades> top1, perplexity;
  std::vector<std::optional<Deviation>> outputs;  ///< Of each that has a part in `error`.
  /// Nothing for a layer that the compiler added, or that gives indices or truths.
  std::vector<std::optional<LayerError>> layers;
};

}  // namespace systole
