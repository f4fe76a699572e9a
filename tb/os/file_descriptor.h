#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace systole {

/// Owns an open file.
class FileDescriptor {
 public:
  /// Takes the result of a call such as open(), and throws if that failed.
  FileDescriptor(int result, const std::string& what) : number_(result) {
    if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  }
  ~FileDescriptor() { ::close(number_); }
  FileDescriptor(const FileDescriptor&) = delete;
  FileDescriptor& operator=(const FileDescriptor&) = delete;

  int number() const { return number_; }

 private:
  int number_;
};

}  // namespace systole
