#pragma once

#include <cstdint>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sc_models/base/arithmetic.h"
#include "sc_models/base/error.h"
#include "sc_models/base/text.h"

// Finding and opening what the user names. Errors leave out the file's name: in_context() adds it.
namespace systole {

inline constexpr uint64_t kMaxTextBytes = 4 * kKiB * kKiB;
/// What makes a folder a model's.
inline constexpr std::string_view kModelFile = "config.json";

/// "line 3": the context of everything inside a text file.
std::string line_label(size_t line);
[[noreturn]] void refuse_line(size_t line, std::string_view cause);

/// In lower case, with its dot.
std::string extension_of(const std::string& path);

/// In lower case, without spaces and punctuation: "vitb16" for "ViT-B/16".
std::string plain_spelling(std::string_view name);

/// Throws InputError for a folder, or a file that is absent or unreadable.
std::ifstream open_file(const std::string& path);
/// Also refuses a file that is larger than `most_bytes`.
std::string read_file(const std::string& path, uint64_t most_bytes);
/// Decoded. Also refuses a file that is blank or is larger than kMaxTextBytes.
std::string read_text_file(const std::string& path);

/// With U+FFFD in place of whatever is not UTF-8.
std::string valid_utf8(std::string_view bytes);
/// From UTF-8, or from what a byte-order mark names, to valid UTF-8 with LF line ends and ordinary
/// spaces. Throws InputError for bytes that are not text.
std::string decode_text(std::string_view bytes);

/// The names of the YAML files that are built in under `folder`.
std::vector<std::string> preset_names(std::string_view folder);
/// The text of a preset, named in any letter case or, where no file has that name, with any
/// punctuation; nothing if the name is a file's. "preset:NAME" is never a file. Throws InputError
/// for a name that is both, and, suggesting the nearest preset, for a bare word that is neither.
std::optional<std::string_view> find_preset(std::string_view folder, const std::string& name);
/// What a spec means by a name: a file from the spec's own folder, or else a preset.
std::string named_from(const std::string& spec_path, const std::string& name);

}  // namespace systole
