#include "sw/io/array.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "sw/io/input_file.h"
#include "sw/io/npy_file.h"

namespace systole {
namespace {

struct NpyType {
  char kind;
  Encoding encoding;
};

/// The first for an encoding is what is written.
constexpr auto kNpyTypes = std::to_array<NpyType>({
    {'f', Encoding::fp64},
    {'f', Encoding::fp32},
    {'f', Encoding::fp16},
    {'V', Encoding::bf16},
    {'V', Encoding::e4m3},
    {'f', Encoding::e5m2},
    {'i', Encoding::int64},
    {'i', Encoding::int32},
    {'i', Encoding::int16},
    {'i', Encoding::int8},
    {'u', Encoding::uint64},
    {'u', Encoding::uint32},
    {'u', Encoding::uint16},
    {'u', Encoding::uint8},
    {'b', Encoding::uint8},
});

Encoding encoding_in(const NpyLayout& layout) {
  for (const auto& [kind, encoding] : kNpyTypes) {
    if (kind == layout.kind && bits_of(encoding) == layout.element_bytes * 8) return encoding;
  }
  throw InputError("it holds complex numbers, but real ones are wanted");
}

[[noreturn]] void refuse_call(const std::string& what) {
  throw InputError("cannot " + what + " it: " + std::generic_category().message(errno));
}

}  // namespace

Stored map_file(const std::string& path, Encoding encoding) {
  // Without O_NONBLOCK, opening a pipe would wait for its writer.
  int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) refuse_call("open");
  const std::unique_ptr<int, void (*)(const int*)> closer(&file, [](const int* fd) { close(*fd); });
  struct stat status {};
  if (fstat(file, &status) != 0) refuse_call("open");
  if (S_ISDIR(status.st_mode)) throw InputError("this is a folder, not a file");
  if (!S_ISREG(status.st_mode))
    throw InputError("a pipe or a device will not do here; give a file");
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return {.encoding = encoding};
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (start == MAP_FAILED) refuse_call("map");
  return {encoding,
          {static_cast<const uint8_t*>(start), size},
          std::shared_ptr<void>(start, [size](void* mapped) { munmap(mapped, size); })};
}

Array read_array(const std::string& path) {
  return in_context(path, [&]() -> Array {
    std::ifstream file = open_file(path);
    const NpyLayout layout = read_npy_layout(file);
    // Read, not mapped: a run may save its outputs over its inputs.
    const Encoding encoding = encoding_in(layout);
    return {layout.shape, store(encoding, read_npy_elements(file, layout))};
  });
}

std::string npy_header(Encoding encoding, const std::vector<uint64_t>& shape) {
  const auto* const type = std::ranges::find(kNpyTypes, encoding, &NpyType::encoding);
  if (type == kNpyTypes.end()) throw std::logic_error("a .npy file cannot hold elements of 4 bits");
  return npy_header({type->kind, bits_of(encoding) / 8, shape});
}

}  // namespace systole
