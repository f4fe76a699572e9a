#pragma once

#include <array>
#include <span>

#include "sc_models/numerics/functions.h"

// The reference's own reading of the functions, from their definitions, in FP64 with libm.
namespace systole::reference {

/// A row of each argument that a function takes.
template <typename Number>
using Rows = std::array<std::span<const Number>, 4>;

double value_of(Function function, double a, double b, double c);

/// For a function that works on rows. A reduction has one result.
void values_of(Function function, const Rows<double>& rows, std::span<double> results);

}  // namespace systole::reference
