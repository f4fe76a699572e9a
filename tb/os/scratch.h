#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace systole {

/// A new folder whose name starts with `prefix`. It is removed with all that it holds.
class ScratchFolder {
 public:
  explicit ScratchFolder(
      const std::filesystem::path& prefix = std::filesystem::temp_directory_path() / "systole-");
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  /// Writes the bytes as they are, making folders on the way, and returns the file's path.
  std::string write(const std::string& name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

/// Throws std::system_error if the file cannot be read.
std::string read_bytes(const std::filesystem::path& file);

}  // namespace systole
