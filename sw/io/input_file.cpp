#include "sw/io/input_file.h"

#include <fmt/core.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "sw/io/builtin_files.h"

namespace systole {
namespace {

namespace fs = std::filesystem;

/// What editors and spreadsheets leave in a file unseen, and what the user sees there.
constexpr std::array<std::pair<std::string_view, std::string_view>, 8> kLookAlikes{{
    {"\r\n", "\n"},
    {"\r", "\n"},
    {"\u00A0", " "},  // no-break spaces
    {"\u2007", " "},
    {"\u202F", " "},
    {"\u200B", ""},  // zero-width space
    {"\uFEFF", ""},  // byte-order mark, also where files were joined
    {"\x1A", ""},    // DOS end of file
}};

std::string as_seen(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto* const found = std::ranges::find_if(
        kLookAlikes, [&](const auto& pair) { return text.starts_with(pair.first); });
    const bool replace = found != kLookAlikes.end();
    result += replace ? found->second : text.substr(0, 1);
    text.remove_prefix(replace ? found->first.size() : 1);
  }
  return result;
}

std::string to_utf8(std::string_view bytes, const char* encoding) {
  std::string text;
  icu::UnicodeString(bytes.data(), static_cast<int32_t>(bytes.size()), encoding).toUTF8String(text);
  return text;
}

bool is_file_or_model(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) || fs::exists(path / kModelFile, ignored);
}

}  // namespace

std::string line_label(size_t line) { return fmt::format("line {}", line); }

void refuse_line(size_t line, std::string_view cause) {
  const bool is_garbled = cause.find("\uFFFD") != std::string_view::npos;
  throw InputError(fmt::format("{}: {}{}", line_label(line), cause,
                               is_garbled ? "; the file is not UTF-8, so save it as that" : ""));
}

std::string extension_of(const std::string& path) {
  return lower_case(fs::path(path).extension().string());
}

std::string plain_spelling(std::string_view name) {
  std::string plain = lower_case(name);
  std::erase_if(plain, [](unsigned char letter) { return letter == ' ' || std::ispunct(letter); });
  return plain;
}

std::ifstream open_file(const std::string& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) throw InputError("this is a folder, not a file");
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError("cannot open it: " + std::generic_category().message(errno));
  return file;
}

std::string read_file(const std::string& path, uint64_t most_bytes) {
  std::ifstream file = open_file(path);
  std::string bytes;
  std::array<char, 16 * kKiB> piece{};  // A pipe has no size to ask for.
  while (file && bytes.size() <= most_bytes) {
    file.read(piece.data(), piece.size());
    bytes.append(piece.data(), file.gcount());
  }
  if (file.bad()) throw InputError("cannot read it: " + std::generic_category().message(errno));
  if (bytes.size() > most_bytes) {
    throw InputError("the file is larger than the limit of " + format_bytes(most_bytes));
  }
  return bytes;
}

std::string read_text_file(const std::string& path) {
  std::string text = decode_text(read_file(path, kMaxTextBytes));
  if (trimmed(text).empty()) throw InputError("the file is empty");
  return text;
}

std::string valid_utf8(std::string_view bytes) {
  const bool is_ascii = std::ranges::all_of(bytes, [](unsigned char code) { return code < 0x80; });
  return is_ascii ? std::string(bytes) : to_utf8(bytes, "UTF-8");
}

std::string decode_text(std::string_view bytes) {
  UErrorCode status = U_ZERO_ERROR;
  const char* const marked = ucnv_detectUnicodeSignature(
      bytes.data(), static_cast<int32_t>(bytes.size()), nullptr, &status);
  const std::string text = to_utf8(bytes, marked != nullptr ? marked : "UTF-8");
  if (text.find('\0') == std::string::npos) return as_seen(text);
  throw InputError(
      "this is not a text file, or it is UTF-16 without a byte-order mark; save it as UTF-8 text");
}

std::vector<std::string> preset_names(std::string_view folder) {
  std::vector<std::string> names;
  for (const BuiltinFile& file : builtin_files()) {
    const fs::path path(file.path);
    if (path.parent_path() == folder && path.extension() == ".yaml") names.push_back(path.stem());
  }
  return names;
}

std::optional<std::string_view> find_preset(std::string_view folder, const std::string& name) {
  constexpr std::string_view kPrefix = "preset:";
  if (name.starts_with('.') || name.starts_with('/') || name.ends_with('/')) return std::nullopt;
  const bool is_marked = name.starts_with(kPrefix);
  const std::string word = lower_case(name.substr(is_marked ? kPrefix.size() : 0));
  const std::vector<std::string> names = preset_names(folder);
  if (!is_marked && is_file_or_model(name)) {
    if (std::ranges::count(names, word) == 0) return std::nullopt;
    throw InputError(
        fmt::format("both a preset and a file or folder have this name; write ./{0} for your own, "
                    "or {1}{0} for the preset",
                    name, kPrefix));
  }
  const auto preset = std::ranges::find(names, plain_spelling(word), plain_spelling);
  if (preset != names.end()) {
    const std::string path = fmt::format("{}/{}.yaml", folder, *preset);
    return std::ranges::find(builtin_files(), path, &BuiltinFile::path)->content;
  }
  std::error_code ignored;
  if (fs::exists(name, ignored) || name.find_first_of("./") != std::string::npos) {
    return std::nullopt;
  }
  const std::vector<std::string_view> candidates(names.begin(), names.end());
  throw InputError(fmt::format("no preset or file has this name; did you mean '{}'?",
                               nearest(word, candidates)));
}

std::string named_from(const std::string& spec_path, const std::string& name) {
  const fs::path file = fs::path(spec_path).parent_path() / name;
  return is_file_or_model(file) || file.has_extension() ? file.string() : name;
}

}  // namespace systole
