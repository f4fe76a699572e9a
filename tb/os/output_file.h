#pragma once

#include <deque>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tb/os/file_descriptor.h"

// Failures throw std::system_error, naming the file and the cause.
namespace systole {

void make_output_folder(const std::filesystem::path& folder);

/// A file that appears whole or not at all; one that was there stays untouched until then.
/// A device or a pipe is written in place.
class PendingFile {
 public:
  explicit PendingFile(const std::filesystem::path& file);
  ~PendingFile();
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;

  /// Where to write meanwhile.
  const std::filesystem::path& path() const { return partial_; }
  void commit();

 private:
  std::filesystem::path name_, target_, partial_;
};

/// Writes the parts one after another, as a PendingFile.
void write_whole(const std::filesystem::path& file, std::initializer_list<std::string_view> parts);

/// What one command writes. No file replaces an earlier one until all are written, and none
/// replaces an input.
class Outputs {
 public:
  /// A file that the user names, unless `path` is empty; and the inputs that it is meant to
  /// replace.
  struct Named {
    std::string path;
    std::vector<std::string> replaces;
  };

  /// Makes the folder, unless its name is empty, and keeps it for this command. Fails now if a file
  /// cannot be written. Throws InputError if one is an input or is given twice, if another command
  /// has the folder, or if files of an earlier run would be left in it.
  Outputs(const std::filesystem::path& folder, std::initializer_list<const char*> files,
          std::vector<std::string> inputs = {}, const std::vector<Named>& named = {});

  bool has_folder() const { return !folder_.empty(); }
  /// For a file that something else writes.
  PendingFile& begin(const std::filesystem::path& file) { return pending_.emplace_back(file); }
  void add(const std::filesystem::path& file, std::initializer_list<std::string_view> parts);
  void add_to_folder(const char* name, std::string_view text) { add(folder_ / name, {text}); }
  void commit();
  /// For a run that fails, and leaves only this file. In the folder, it replaces the earlier run.
  void commit_alone(PendingFile& file);

 private:
  bool holds(const std::filesystem::path& file) const;
  void expect(const std::filesystem::path& file, const std::vector<std::string>& replaces = {});
  void require_no_leftovers() const;
  void lock_folder();

  std::filesystem::path folder_;
  std::vector<std::string> inputs_;
  std::optional<FileDescriptor> lock_;
  std::set<std::filesystem::path> expected_;
  std::string named_in_folder_;  ///< A line each.
  std::deque<PendingFile> pending_;
};

/// So that no pass outlives a run that is refused or killed: where `folder` has a junit.xml, it and
/// result.json become NAME.withdrawn until a run into the folder succeeds. An input stays.
void withdraw_verdict(const std::filesystem::path& folder, const std::vector<std::string>& inputs);

/// Deletes what every PendingFile has written so far. It may be called in a signal handler.
void remove_pending_files();

void write_standard_output(std::string_view text);

}  // namespace systole
