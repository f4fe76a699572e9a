#include "sw/io/ptx_file.h"

#include <fmt/core.h>

#include <filesystem>

#include "sc_models/spec/launch.h"
#include "sw/io/input_file.h"

namespace systole {
namespace {

/// A cubin, an object file or a program; or a fat binary.
bool is_machine_code(std::string_view bytes) {
  return bytes.starts_with("\177ELF") || bytes.starts_with("\x50\xED\x55\xBA");
}

bool is_source(const std::string& path, std::string_view text) {
  const auto has = [&](std::string_view word) { return text.find(word) != std::string_view::npos; };
  return !has(".version") && (extension_of(path) == ".cu" || has("__global__"));
}

[[noreturn]] void refuse(std::string_view found) {
  throw InputError(
      fmt::format("this is {}, not PTX; make that with `nvcc -arch=sm_80 -ptx FILE.cu` or `clang++ "
                  "--cuda-device-only --cuda-gpu-arch=sm_80 -O2 -S FILE.cu -o FILE.ptx`",
                  found));
}

}  // namespace

ptx::Program read_ptx_file(const std::string& path, std::string_view entry) {
  return in_context(path, [&] {
    std::error_code absent;
    std::string start(4, '\0');
    // Before the limit on size, which a program may well pass. A pipe can be read only once.
    if (std::filesystem::is_regular_file(path, absent)) open_file(path).read(start.data(), 4);
    if (is_machine_code(start)) refuse("machine code");
    std::string bytes = read_file(path, kMostPtxBytes);
    // NVRTC ends its PTX as a C string.
    if (!bytes.empty() && bytes.find('\0') == bytes.size() - 1) bytes.pop_back();
    const std::string text = decode_text(bytes);
    if (trimmed(text).empty()) throw InputError("the file is empty");
    if (is_source(path, text)) refuse("CUDA source");
    return ptx::read_program(text, entry);
  });
}

}  // namespace systole
