#pragma once

// The functions whose reduced argument needs more bits than FP32 has. They are worked out with
// FP64's basic operations, which give the same bits everywhere, and rounded once.
namespace systole::wide {

/// With the special cases of IEEE 754's `pow`.
float power(float base, float exponent);
/// As accurate for the largest arguments as for small ones.
float sin(float angle);
float cos(float angle);

}  // namespace systole::wide
