#pragma once

#include <functional>
#include <memory>

namespace systole {

class Engine;
struct EngineContext;

using EngineFactory =
    std::function<std::unique_ptr<Engine>(const char* name, const EngineContext& context)>;

}  // namespace systole
