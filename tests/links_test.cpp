// The manual's links lead to files and headings that exist, and to every page.

#include <gmock/gmock.h>

#include <cctype>
#include <set>
#include <sstream>

#include "tests/support/files.h"

namespace systole::test {
namespace {

/// As GitHub makes them.
std::set<std::string> anchors_in(const std::filesystem::path& page) {
  std::set<std::string> anchors;
  std::istringstream lines(read_bytes(page));
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with('#')) continue;
    std::string anchor;
    for (const unsigned char letter : line.substr(line.find(' ') + 1)) {
      if (letter == ' ' || letter == '-') anchor += '-';
      if (std::isalnum(letter) != 0 || letter == '_')
        anchor += static_cast<char>(std::tolower(letter));
    }
    anchors.insert(anchor);
  }
  return anchors;
}

/// Returns the files that it links to.
std::set<std::filesystem::path> check_links(const std::filesystem::path& page) {
  std::set<std::filesystem::path> files;
  const std::string text = read_bytes(page);
  for (size_t at = 0; (at = text.find("](", at)) != std::string::npos;) {
    at += 2;
    const std::string link = text.substr(at, text.find(')', at) - at);
    if (link.starts_with("https://") || link.find(' ') != std::string::npos) continue;
    const size_t mark = link.find('#');
    const std::filesystem::path file =
        mark == 0 ? page : (page.parent_path() / link.substr(0, mark)).lexically_normal();
    EXPECT_TRUE(exists(file) &&
                (mark == std::string::npos || anchors_in(file).contains(link.substr(mark + 1))))
        << page << " links to " << link;
    files.insert(file);
  }
  return files;
}

TEST(Links, AllLeadSomewhereAndTheReadmeListsEveryPage) {
  const std::set<std::filesystem::path> listed = check_links(source_folder() / "README.md");
  EXPECT_GT(listed.size(), 30);
  for (const std::filesystem::path& page :
       std::filesystem::recursive_directory_iterator(source_folder() / "docs")) {
    if (page.extension() != ".md") continue;
    EXPECT_TRUE(listed.contains(page)) << page;
    check_links(page);
  }
}

}  // namespace
}  // namespace systole::test
