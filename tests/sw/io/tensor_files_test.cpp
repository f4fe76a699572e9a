#include <sys/stat.h>

#include "sw/io/array.h"
#include "sw/io/safetensors.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/support/saved_tensors.h"

namespace systole {
namespace {

using test::npy_with;
using test::refuses;
using test::safetensors_file;
using testing::ElementsAre;
using FileAndCause = std::initializer_list<std::pair<std::string, std::string>>;

std::vector<double> numbers_in(const Stored& stored) {
  std::vector<double> numbers(stored.bytes.size() * 8 / bits_of(stored.encoding));
  decode(stored, 0, numbers);
  return numbers;
}

TEST(Array, IsReadInAnyOrderAndWrittenBack) {
  const ScratchFolder folder;
  const std::string data("\0\1\0\4\0\2\0\5\0\3\xFF\xFA", 12);
  const Array array = read_array(folder.write("a.npy", npy_with(">i2", "2, 1, 3", data, true)));
  EXPECT_THAT(array.shape, ElementsAre(2, 1, 3));
  EXPECT_THAT(numbers_in(array.values), ElementsAre(1, 2, 3, 4, 5, -6));
  const std::string saved = npy_header(Encoding::fp32, {}) + test::raw_bytes(std::vector{1.5F});
  EXPECT_THAT(numbers_in(read_array(folder.write("b.npy", saved)).values), ElementsAre(1.5));
  EXPECT_THAT([&] { read_array(folder.write("c.npy", npy_with("<c8", "1,", data))); },
              refuses("c.npy: ", "complex"));
}

TEST(Array, OnlyAFileIsMapped) {
  const ScratchFolder folder;
  EXPECT_TRUE(map_file(folder.write("empty", "")).bytes.empty());
  const std::string pipe = folder.path() / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  EXPECT_THAT([&] { map_file(pipe); }, refuses("a pipe"));
  EXPECT_THAT([&] { map_file(folder.path()); }, refuses("a folder"));
}

std::string entry(std::string_view name, std::string_view dtype, std::string_view shape,
                  std::string_view offsets) {
  return fmt::format(R"("{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{}]}})", name, dtype,
                     shape, offsets);
}

TEST(Safetensors, TensorsLieAtAnyAlignmentAndOutliveTheirFile) {
  const std::string header =
      "{" + entry("b", "BF16", "1,2", "1,5") + "," + entry("a", "I8", "", "0,1") + "," +
      entry("none", "F32", "0,9", "3,3") + "," + entry("new", "F4", "2", "5,6") + "}  ";
  const Safetensors saved = read_safetensors(
      {ScratchFolder().write("m", safetensors_file(header, "\xFE\x80\x3F\x40\xC0?"))});
  EXPECT_THAT(numbers_in(saved.tensors.at("a").values.value()), ElementsAre(-2));
  EXPECT_THAT(numbers_in(saved.tensors.at("b").values.value()), ElementsAre(1, -3));
  EXPECT_THAT(saved.tensors.at("none").shape, ElementsAre(0, 9));
  EXPECT_FALSE(saved.tensors.at("new").values);
}

TEST(Safetensors, ADamagedFileGivesItsNameAndTheTensor) {
  const auto with = [](const std::string& entries) {
    return safetensors_file("{" + entries + "}", std::string(8, '\0'));
  };
  std::string sizes = "1";
  for (int i = 0; i < 1000; ++i) sizes += ",1";
  for (const auto& [bytes, cause] : FileAndCause{
           {"", "too short"},
           {"version https://git-lfs.github.com/spec/v1", "Git LFS pointer"},
           {std::string(8, '\xFF') + "{}", "its header would take 18446744073709551615 bytes"},
           {safetensors_file("{\"a\":", ""), "damaged at byte"},
           {safetensors_file("[]", ""), "not an object"},
           {safetensors_file(std::string(kMostHeaderBytes + 1, ' '), ""), "limit of 32 MiB"},
           {with("\"__metadata__\":" + std::string(100'000, '[')), "nested too deeply"},
           {with(R"("a":3)"), "tensor 'a': it has no dtype"},
           {with(entry("a", "F32", "3", "0,12")), "tensor 'a': it ends at byte 12"},
           {with(entry("a", "F32", "1", "8,4")), "tensor 'a': its data_offsets"},
           {with(entry("a", "F32", "1", "0,1e999")), "too large"},
           {with(entry("a", "F32", "-1", "0,4")), "tensor 'a': its shape"},
           {with(entry("a", "F32", "3", "0,8")), "tensor 'a': it has 8 bytes, which is not [3]"},
           {with(entry("a", "U8", "4294967296,4294967296", "0,0")), "tensor 'a': it has 0 bytes"},
           {with(entry("a", "U8", sizes, "0,1")), "'a' is too long"},
           {with(entry("a", "U8", "5", "0,5") + "," + entry("b", "U8", "4", "4,8")),
            "'a' and 'b' overlap"},
           {with(entry("a", "U8", "4", "0,4") + "," + entry("a", "U8", "4", "4,8")),
            "tensor 'a': it is also in"},
       }) {
    const ScratchFolder folder;
    const std::string path = folder.write("m.safetensors", bytes);
    EXPECT_THAT([&] { read_safetensors({path}); }, refuses("m.safetensors: ", cause));
  }
}

TEST(Safetensors, ShardsMayBeLinksButStayInTheirFolder) {
  const ScratchFolder folder;
  const std::string blob = folder.write("blobs/1", safetensors_file({{"a", {{1}, {7}}}}));
  folder.write("model/two", safetensors_file({{"b", {{1}, {8}}}, {"a", {{1}, {9}}}}));
  std::filesystem::create_symlink("../blobs/1", folder.path() / "model/one");
  const auto read = [&](const std::string& map) {
    return read_safetensors_index(folder.write(
        "model/index.json", R"({"metadata": {"a": [1]}, "weight_map": {)" + map + "}}"));
  };
  const Safetensors saved = read(R"("a": "one", "b": "two")");
  EXPECT_THAT(numbers_in(saved.tensors.at("a").values.value()), ElementsAre(7));
  EXPECT_THAT(numbers_in(saved.tensors.at("b").values.value()), ElementsAre(8));
  for (const auto& bad : FileAndCause{
           {R"("a": "../blobs/1")", "index.json: tensor 'a': its shard '../blobs/1' lies outside"},
           {R"("a": ")" + blob + '"', "lies outside"},
           {R"("a": "three")", "three (the shard of 'a'): cannot open it"},
           {R"("c": "one")", "lacks the tensor 'c'"},
           {R"("a": 1)", "tensor 'a': its shard must be"},
           {"", "no weight_map"},
       }) {
    EXPECT_THAT([&] { read(bad.first); }, refuses(bad.second));
  }
}

}  // namespace
}  // namespace systole
