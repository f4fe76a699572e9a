#pragma once

#include "sw/compiler/schedule.h"

// How far real numbers reach, and how far the elements that stand for them may.

namespace systole {

/// The element that stands for a tensor's range: the largest, but E5M2 has room left to overflow.
double top_of(DType format);
/// A tensor of zeros gets 1.
float scale_for(double range, double top);

/// The largest elements that quantising gives a node's operands.
struct Tops {
  double a, b;
};

/// Of a node that has its types. Integers keep so low that no sum wraps. Where it
/// has groups, or is about to, `b` is that of B once it is widened.
Tops tops_of(const Node& node, bool has_groups = false);

/// For each tensor, the largest size to expect: the calibration's, if there is one, or else what
/// seeded values will have. Throws InputError if the calibration lacks a layer that needs it.
std::vector<double> ranges_of(Schedule& schedule, const Calibration& calibration);

}  // namespace systole
