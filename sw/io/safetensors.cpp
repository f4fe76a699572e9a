#include "sw/io/safetensors.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>

#include "sc_models/base/text.h"
#include "sw/io/array.h"

namespace systole {
namespace {

using Json = nlohmann::json;

constexpr auto kSavedTypes = std::to_array<std::pair<std::string_view, Encoding>>({
    {"F64", Encoding::fp64},
    {"F32", Encoding::fp32},
    {"F16", Encoding::fp16},
    {"BF16", Encoding::bf16},
    {"F8_E4M3", Encoding::e4m3},
    {"F8_E5M2", Encoding::e5m2},
    {"I64", Encoding::int64},
    {"I32", Encoding::int32},
    {"I16", Encoding::int16},
    {"I8", Encoding::int8},
    {"U64", Encoding::uint64},
    {"U32", Encoding::uint32},
    {"U16", Encoding::uint16},
    {"U8", Encoding::uint8},
    {"BOOL", Encoding::uint8},
});

using Visit = std::function<void(const std::string& key, const Json& value)>;

/// Hands over the members of one object in turn and keeps none, so that memory stays small. That
/// object is the root's member `within`, or without a name the root itself.
class MemberReader {
 public:
  using Event = Json::parse_event_t;

  MemberReader(std::string_view within, Visit visit) : within_(within), visit_(std::move(visit)) {}

  bool operator()(int depth, Event event, const Json& parsed) {
    const bool is_key = event == Event::key;
    if (depth == 0 && event != Event::object_start && event != Event::object_end)
      throw InputError("its JSON is not an object");
    if (depth > kMostDepth) throw InputError("its JSON is nested too deeply");
    if (depth == 1 && is_key)
      is_wanted_ = within_.empty() ? parsed != "__metadata__" : parsed == within_;
    if (depth == 0 || !is_wanted_) return depth == 0;
    if (++events_ > kMostEvents) throw InputError("the entry " + in_quotes(key_) + " is too long");
    const bool is_start = event == Event::object_start || event == Event::array_start;
    if (depth != (within_.empty() ? 1 : 2) || is_start) return true;
    if (is_key) {
      begin_member(parsed);
    } else {
      in_context("tensor " + in_quotes(key_), [&] { visit_(key_, parsed); });
    }
    return is_key;
  }

 private:
  static constexpr int kMostDepth = 8;
  static constexpr size_t kMostEvents = 100;

  void begin_member(const std::string& key) {
    if (++members_ > kMostSavedTensors)
      throw InputError(fmt::format("it has more than the limit of {} tensors", kMostSavedTensors));
    key_ = key;
    events_ = 0;
  }

  std::string within_;
  Visit visit_;
  bool is_wanted_ = false;
  std::string key_;
  size_t members_ = 0;
  size_t events_ = 0;
};

void read_members(std::span<const uint8_t> text, std::string_view within, const Visit& visit) {
  if (text.size() > kMostHeaderBytes)
    throw InputError("its JSON is larger than the limit of " + format_bytes(kMostHeaderBytes));
  try {
    std::ignore = Json::parse(text.begin(), text.end(), MemberReader(within, visit));
  } catch (const Json::parse_error& error) {
    throw InputError(fmt::format("its JSON is damaged at byte {}", error.byte));
  } catch (const Json::out_of_range&) {
    throw InputError("its JSON has a number that is too large");
  }
}

std::vector<uint64_t> whole_numbers(const Json& entry, const std::string& key) {
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(), std::mem_fn(&Json::is_number_unsigned))) {
    throw InputError("its " + key + " must be a list of whole numbers");
  }
  return *list;
}

/// Where a tensor lies among a file's data.
struct Claim {
  uint64_t begin, end;
  const std::string* name;
};

SavedTensor tensor_in(const Json& entry, const Stored& data, Claim& claim) {
  const auto dtype = entry.find("dtype");
  if (dtype == entry.end() || !dtype->is_string()) throw InputError("it has no dtype");
  SavedTensor tensor{*dtype, whole_numbers(entry, "shape")};
  const std::vector<uint64_t> offsets = whole_numbers(entry, "data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1])
    throw InputError("its data_offsets must be a start and an end");
  claim = {offsets[0], offsets[1]};
  if (claim.end > data.bytes.size()) {
    throw InputError(
        fmt::format("it ends at byte {}, but the file has {} bytes of data, so it is cut short or "
                    "damaged; fetch it again",
                    claim.end, data.bytes.size()));
  }
  for (const auto& [name, encoding] : kSavedTypes) {
    if (name != tensor.dtype) continue;
    uint64_t bytes = bits_of(encoding) / 8;
    for (const uint64_t size : tensor.shape) bytes = saturating_product({bytes, size});
    if (bytes != claim.end - claim.begin) {
      throw InputError(fmt::format("it has {} bytes, which is not [{}] of {}",
                                   claim.end - claim.begin, fmt::join(tensor.shape, ", "), name));
    }
    tensor.values = {encoding, data.bytes.subspan(claim.begin, bytes), data.owner};
  }
  return tensor;
}

void refuse_overlaps(std::vector<Claim> claims) {
  std::erase_if(claims, [](const Claim& claim) { return claim.begin == claim.end; });
  std::ranges::stable_sort(claims, {}, &Claim::begin);
  const auto first = std::ranges::adjacent_find(
      claims, [](const Claim& one, const Claim& next) { return one.end > next.begin; });
  if (first == claims.end()) return;
  throw InputError(fmt::format("the tensors {} and {} overlap", in_quotes(*first[0].name),
                               in_quotes(*first[1].name)));
}

std::span<const uint8_t> header_of(std::span<const uint8_t> file) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  if (text.starts_with("version https://git-lfs"))
    throw InputError("this is a Git LFS pointer, not the weights; fetch them with `git lfs pull`");
  uint64_t length = 0;
  if (file.size() < sizeof length) throw InputError("the file is too short to hold a header");
  std::memcpy(&length, file.data(), sizeof length);
  if (length > file.size() - sizeof length) {
    throw InputError(fmt::format(
        "its header would take {} bytes of its {}, so it is cut short or is no safetensors file",
        length, file.size()));
  }
  return file.subspan(sizeof length, length);
}

/// Adds the file's tensors for which `is_wanted` holds.
void add_file(Safetensors& all, const std::string& path, const auto& is_wanted) {
  Stored data = map_file(path);
  const std::span<const uint8_t> header = header_of(data.bytes);
  data.bytes = data.bytes.subspan(sizeof(uint64_t) + header.size());
  all.files.push_back(path);
  std::vector<Claim> claims;
  read_members(header, "", [&](const std::string& name, const Json& entry) {
    if (!is_wanted(name)) return;
    Claim& claim = claims.emplace_back();
    const auto [place, is_new] = all.tensors.emplace(name, tensor_in(entry, data, claim));
    if (!is_new) throw InputError("it is also in " + printable(all.files[place->second.file]));
    place->second.file = all.files.size() - 1;
    claim.name = &place->first;
  });
  refuse_overlaps(std::move(claims));
}

std::string shard_in(const Json& entry) {
  if (!entry.is_string()) throw InputError("its shard must be a file's name");
  const std::filesystem::path shard = entry.get<std::string>();
  if (shard.is_absolute() || std::count(shard.begin(), shard.end(), "..") > 0)
    throw InputError("its shard " + in_quotes(shard.string()) + " lies outside the model's folder");
  return shard;
}

}  // namespace

Safetensors read_safetensors(const std::vector<std::string>& paths) {
  Safetensors all;
  for (const std::string& path : paths)
    in_context(path, [&] { add_file(all, path, [](const std::string&) { return true; }); });
  return all;
}

Safetensors read_safetensors_index(const std::string& path) {
  std::map<std::string, std::set<std::string>> shards;
  in_context(path, [&] {
    read_members(
        map_file(path).bytes, "weight_map",
        [&](const std::string& name, const Json& entry) { shards[shard_in(entry)].insert(name); });
    if (shards.empty()) throw InputError("it has no weight_map");
  });
  Safetensors all{.files = {path}};
  for (const auto& shard : shards) {
    const std::string file = std::filesystem::path(path).parent_path() / shard.first;
    const std::set<std::string>& names = shard.second;
    in_context(fmt::format("{} (the shard of {})", file, in_quotes(*names.begin())), [&] {
      add_file(all, file, [&](const std::string& name) { return names.contains(name); });
      for (const std::string& name : names) {
        if (!all.tensors.contains(name))
          throw InputError("it lacks the tensor " + in_quotes(name) +
                           ", which the index puts here");
      }
    });
  }
  return all;
}

}  // namespace systole
