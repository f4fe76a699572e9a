#include "tests/bench/tables.h"

#include <gtest/gtest.h>

namespace systole::bench {
namespace {

TEST(BenchTables, MeasuredRowsAreRewrittenByTheirColumnsTitles) {
  const std::string page =
      "| Run | B | A |\n|---|---|---|\n| `one` | 7 | 7 |\n| two | 7 | 7 |\n| three | 7 | 7 |\n\n"
      "| Other | A | C |\n|---|---|---|\n| four | 7 | 7 |\n";
  const Measurements measured{{"one", {{"A", 0.012345}, {"B", 1234567}}},
                              {"three", {{"A", -123.4}}},
                              {"four", {{"A", 12345.6}, {"C", 0}}}};
  EXPECT_EQ(fill_tables(page, measured),
            "| Run | B | A |\n|---|---|---|\n| `one` | 1,234,567 | 0.0123 |\n| two | 7 | 7 |\n"
            "| three | not measured | -123 |\n\n"
            "| Other | A | C |\n|---|---|---|\n| four | 12,300 | 0 |\n");
}

}  // namespace
}  // namespace systole::bench
