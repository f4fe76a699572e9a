#pragma once

#include <stdexcept>

namespace systole {

/// Something that the user gave is wrong. The message names the file, line or setting, and the
/// cause. Any other exception is a failure of the machine or of Systole itself.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace systole
