#pragma once

#include <string_view>

#include "sw/ir/builder.h"

namespace systole::hugging_face {

using Activation = View (*)(GraphBuilder& graph, const View& x);

/// By its name in Transformers; null for none.
Activation activation_called(std::string_view name);

}  // namespace systole::hugging_face
