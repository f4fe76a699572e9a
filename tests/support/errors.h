#pragma once

#include <gmock/gmock.h>

#include "sc_models/base/error.h"

namespace systole::test {

/// Matches a callable that throws an InputError whose message holds every one of `parts`.
template <typename... Parts>
auto refuses(Parts... parts) {
  return testing::ThrowsMessage<InputError>(testing::AllOf(testing::HasSubstr(parts)...));
}

}  // namespace systole::test
