#pragma once

#include <string>
#include <string_view>

namespace systole {

/// A name for some content: 128-bit XXH3 over parts, whose boundaries count.
class Fingerprint {
 public:
  Fingerprint& add(std::string_view part);
  std::string hex() const { return hex_; }

 private:
  std::string hex_;
};

}  // namespace systole
