#include "tb/os/fingerprint.h"

#include <fmt/core.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace systole {

Fingerprint& Fingerprint::add(std::string_view part) {
  const auto hash_of = [](std::string_view bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
  };
  hex_ = hash_of(hex_ + hash_of(part));
  return *this;
}

}  // namespace systole
