#include "tb/verilated/rtl_sources.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <sstream>

#include "sw/io/builtin_files.h"
#include "sw/io/input_file.h"
#include "tb/os/scratch.h"

namespace systole {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMostBytes = 64 * kKiB * kKiB;
constexpr size_t kMostEntries = 100000;

bool is_unit(const std::string& path) {
  return extension_of(path) == ".sv" || extension_of(path) == ".v";
}

bool is_header(const std::string& path) {
  return extension_of(path) == ".svh" || extension_of(path) == ".svi" ||
         extension_of(path) == ".vh";
}

bool declares_package(const std::string& text) {
  return text.find("endpackage") != std::string::npos;
}

/// A bare name is looked up in every folder, and the RTL would get whichever file came first.
void require_clear_includes(const RtlSources& sources) {
  std::map<std::string, std::string> path_of_name;
  for (const auto& [path, text] : sources.files) {
    const auto& [name, first] = *path_of_name.emplace(fs::path(path).filename(), path).first;
    const auto includes_it = [directive = "`include \"" + name + '"'](const auto& file) {
      return file.second.find(directive) != std::string::npos;
    };
    if (sources.files.at(first) != text && std::ranges::any_of(sources.files, includes_it)) {
      throw InputError(fmt::format("`include {} could mean {} or {}; move or rename one",
                                   in_quotes(name), in_quotes(first), in_quotes(path)));
    }
  }
}

/// Where a source is copied to. Verilator would expand a $NAME in it, and end it at a quote.
std::string staged_name(const std::string& path) {
  std::string name = "rtl/";
  for (const char letter : path) {
    const bool is_special = letter == '$' || letter == '"';
    name += is_special ? fmt::format("_{:x}", int{letter}) : std::string(1, letter);
  }
  return name;
}

void read_folder(RtlSources& sources) {
  if (!fs::is_directory(sources.folder)) throw InputError("there is no such folder");
  uint64_t bytes = 0;
  size_t entries = 0;
  for (fs::recursive_directory_iterator
           at(sources.folder, fs::directory_options::follow_directory_symlink),
       end;
       at != end; ++at) {
    const std::string path = at->path().lexically_relative(sources.folder);
    if (++entries > kMostEntries) throw InputError("the folder has too many files to be the RTL");
    if (at->path().filename().string().starts_with('.')) {  // Editors' and Git's own files.
      at.disable_recursion_pending();
    } else if (at->is_regular_file() && (is_unit(path) || is_header(path))) {
      bytes += at->file_size();
      if (bytes > kMostBytes) throw InputError("the RTL is over " + format_bytes(kMostBytes));
      std::string text = read_bytes(at->path());
      if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
      sources.files[path] = std::move(text);
    }
  }
  if (sources.units().empty()) throw InputError("the folder has no .sv file");
  require_clear_includes(sources);
}

}  // namespace

std::vector<std::string> RtlSources::units() const {
  std::vector<std::string> paths;
  for (const auto& [path, text] : files) {
    if (is_unit(path)) paths.push_back(path);
  }
  const auto modules = std::stable_partition(paths.begin(), paths.end(), [&](const auto& path) {
    return declares_package(files.at(path));
  });
  // A package is taken to be named as its file is. Each place gets one that uses none of the rest.
  for (auto place = paths.begin(); place != modules; ++place) {
    const auto next = std::find_if(place, modules, [&](const std::string& user) {
      return std::none_of(place, modules, [&](const std::string& used) {
        return used != user &&
               files.at(user).find(fs::path(used).stem().string() + "::") != std::string::npos;
      });
    });
    if (next != modules) std::iter_swap(place, next);
  }
  return paths;
}

std::vector<std::string> RtlSources::stage(const ScratchFolder& scratch) const {
  std::set<std::string> folders;
  for (const auto& [path, text] : files) {
    scratch.write(staged_name(path), text);
    folders.insert("-I" + fs::path(staged_name(path)).parent_path().string());
  }
  std::vector<std::string> words(folders.begin(), folders.end());
  for (const std::string& path : units()) words.push_back(staged_name(path));
  return words;
}

std::optional<std::string> RtlSources::file_of_module(std::string_view name) const {
  for (const auto& [path, text] : files) {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
      std::ranges::replace_if(
          line, [](char letter) { return letter == '#' || letter == '(' || letter == ';'; }, ' ');
      std::string keyword;
      std::string declared;
      std::istringstream(line) >> keyword >> declared;
      if (keyword == "module" && declared == name) return path;
    }
  }
  return std::nullopt;
}

RtlSources load_rtl(const std::string& folder, std::string_view part) {
  RtlSources sources{folder};
  if (folder.empty()) {
    const std::string prefix = part == "core" ? "rtl/" : fmt::format("rtl/{}/", part);
    for (const auto& [path, content] : builtin_files()) {
      if (path.starts_with(prefix)) sources.files.emplace(path.substr(prefix.size()), content);
    }
    return sources;
  }
  in_context(folder, [&] {
    try {
      read_folder(sources);
    } catch (const std::system_error& error) {
      throw InputError(error.what());
    }
  });
  return sources;
}

}  // namespace systole
