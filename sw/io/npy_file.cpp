#include "sw/io/npy_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "sw/io/input_file.h"
#include "sw/io/yaml_node.h"

namespace systole {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr uint64_t kMaxHeaderBytes = 64 * kKiB;
/// NumPy's limit.
constexpr size_t kMostDimensions = 64;

constexpr auto kTypeCodes =
    std::to_array<std::string_view>({"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f1",
                                     "f2", "f4", "f8", "c8", "c16", "V2", "V1"});

std::string read_header_bytes(std::istream& file, size_t count) {
  std::string bytes(count, '\0');
  if (!file.read(bytes.data(), static_cast<std::streamsize>(count))) {
    throw InputError("the file is too short to hold a .npy header");
  }
  return bytes;
}

std::string read_header_text(std::istream& file) {
  const std::string start = read_header_bytes(file, kMagic.size() + 2);
  if (start.starts_with("PK")) {
    throw InputError("this is a zip archive, such as .npz; save one array with numpy.save");
  }
  if (!start.starts_with(kMagic)) throw InputError("this is not a NumPy .npy file");
  const unsigned version = static_cast<uint8_t>(start[kMagic.size()]);
  if (version < 1 || version > 3) {
    throw InputError(fmt::format("the .npy version is {}, but 1, 2 or 3 is wanted", version));
  }
  const std::string field = read_header_bytes(file, version == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, field.data(), field.size());
  if (length > kMaxHeaderBytes) {
    throw InputError("the header is larger than the limit of " + format_bytes(kMaxHeaderBytes));
  }
  return read_header_bytes(file, length);
}

/// The header is a Python dictionary, which is YAML once its tuples are lists.
YamlNode parse_header(std::string text) {
  std::ranges::replace(text, '(', '[');
  std::ranges::replace(text, ')', ']');
  YamlNode header = parse_yaml(text);
  header.expect_keys("the header", {"descr", "fortran_order", "shape"});
  return header;
}

uint64_t read_extent(const YamlNode& node) {
  std::string_view digits = node.text;
  if (digits.ends_with('L')) digits.remove_suffix(1);  // Python 2
  const std::optional<int64_t> extent = parse_whole_number(digits);
  if (!extent || *extent < 0) node.refuse("a size", "a whole number");
  return *extent;
}

void set_type(NpyLayout& layout, const std::string& descr) {
  const std::string code = descr.substr(std::min(descr.find_first_not_of("<>|="), descr.size()));
  if (std::ranges::count(kTypeCodes, code) == 0) {
    throw InputError(
        fmt::format("it holds {} of type {}, but integers or floats of up to 64 bits are wanted",
                    code.starts_with('O') ? "Python objects" : "elements",
                    descr.empty() ? "record" : in_quotes(descr)));
  }
  layout.kind = code[0];
  layout.element_bytes = std::stoi(code.substr(1));
  layout.big_endian = descr.starts_with('>');
}

void require_data(std::istream& file, uint64_t bytes) {
  const std::streamoff start = file.tellg();
  const std::streamoff end = file.seekg(0, std::ios::end).tellg();
  if (start < 0 || end < 0) throw InputError("a pipe will not do here; give a file");
  if (std::cmp_less(end - start, bytes)) {
    throw InputError(fmt::format(
        "the file is cut short: it has {} bytes of data, but {} are wanted", end - start, bytes));
  }
  file.seekg(start);
}

std::vector<uint8_t> in_c_order(const std::vector<uint8_t>& data, const NpyLayout& layout) {
  std::vector<uint8_t> result(data.size());
  for (uint64_t i = 0; i < data.size() / layout.element_bytes; ++i) {
    uint64_t place = 0;
    uint64_t rest = i;
    for (const uint64_t extent : layout.shape) {
      place = place * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(&result[place * layout.element_bytes], &data[i * layout.element_bytes],
                layout.element_bytes);
  }
  return result;
}

}  // namespace

uint64_t NpyLayout::bytes() const {
  uint64_t total = element_bytes;
  for (const uint64_t extent : shape) total = saturating_product({total, extent});
  return total;
}

NpyLayout read_npy_layout(std::istream& file) {
  const std::string text = read_header_text(file);
  NpyLayout layout{};
  std::string descr;
  in_context("the .npy header is damaged", [&] {
    const YamlNode header = parse_header(text);
    descr = header.at("descr").text;
    layout.fortran_order = header.at("fortran_order").flag();
    const YamlNode shape = header.at("shape");
    if (shape.kind != YamlNode::Kind::list || shape.size() > kMostDimensions)
      shape.refuse(shape.key, fmt::format("a tuple of up to {} sizes", kMostDimensions));
    for (const YamlNode& size : shape.children()) layout.shape.push_back(read_extent(size));
  });
  set_type(layout, descr);
  require_data(file, layout.bytes());
  return layout;
}

std::vector<uint8_t> read_npy_elements(std::istream& file, const NpyLayout& layout) {
  std::vector<uint8_t> data(layout.bytes());
  if (!file.read(reinterpret_cast<char*>(data.data()), std::ssize(data))) {
    throw InputError("cannot read its data");
  }
  const uint32_t number_bytes = layout.element_bytes / (layout.kind == 'c' ? 2 : 1);
  for (auto at = data.begin(); layout.big_endian && at != data.end(); at += number_bytes)
    std::reverse(at, at + number_bytes);
  if (layout.fortran_order) return in_c_order(data, layout);
  return data;
}

std::string npy_header(const NpyLayout& layout) {
  constexpr size_t kPrefixBytes = kMagic.size() + 4;
  constexpr size_t kAlignment = 64;
  std::string text = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 layout.kind, layout.element_bytes, fmt::join(layout.shape, ", "),
                                 layout.shape.size() == 1 ? "," : "");
  text.resize(round_up(kPrefixBytes + text.size() + 1, kAlignment) - kPrefixBytes - 1, ' ');
  text += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size()),
                                       static_cast<char>(text.size() >> 8)};
  return std::string(kMagic) + version_and_length + text;
}

}  // namespace systole
