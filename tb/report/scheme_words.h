#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tb/run/result.h"

namespace systole {

/// "int8 with int4 weights".
std::string types_text(const OperandTypes& types);
/// "int8/int4", as --layer-dtype takes them.
std::string types_word(const OperandTypes& types);
/// Nothing if they are the run's.
std::optional<OperandTypes> other_types_of(const Layer& layer, const RunResult& result);
/// The run's.
std::string describe_types(const RunResult& result);

/// What else decides a run's numbers, such as "dynamic scales" and "1 layer in fp16". None for a
/// run that is wide throughout.
std::vector<std::string> scheme_facts(const RunResult& result);

}  // namespace systole
