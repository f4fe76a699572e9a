#include "tests/rtl/mutations.h"

#include <gmock/gmock.h>

namespace systole::test {
namespace {

TEST(Mutations, ChangeOneTokenOfLogicEach) {
  const std::string text = "logic [3:0] x;\n  x <= a[i+1] && !b ? 4'd6 : '0;  // a + b\n";
  std::vector<std::string> lines;
  for (const Mutation& mutation : mutations_of(text)) lines.push_back(mutation.changed_line);
  EXPECT_THAT(lines, testing::ElementsAre(
                         "x <= a[i+1] || !b ? 4'd6 : '0;", "x <= a[i+1] && b ? 4'd6 : '0;",
                         "x <= a[i+1] && !b ? 4'd7 : '0;", "x <= a[i+1] && !b ? 4'd6 : '1;"));
  EXPECT_EQ(mutations_of(text).back().text,
            "logic [3:0] x;\n  x <= a[i+1] && !b ? 4'd6 : '1;  // a + b\n");
}

TEST(Mutations, SpareALoopsHeaderAndNotItsBody) {
  const std::vector<Mutation> all = mutations_of("for (int i = 0; i < 4; i++) x[i] = ~y[i];\n");
  ASSERT_EQ(all.size(), 1);
  EXPECT_EQ(all[0].changed_line, "for (int i = 0; i < 4; i++) x[i] = y[i];");
}

}  // namespace
}  // namespace systole::test
