#include "tb/report/outputs.h"

#include <gmock/gmock.h>

#include <cstring>
#include <numeric>

#include "sw/io/input_file.h"

namespace systole {
namespace {

using testing::ElementsAre;

std::vector<std::string> files_for(const std::vector<std::string>& names) {
  std::vector<Output> outputs;
  outputs.reserve(names.size());
  for (const std::string& name : names) outputs.push_back({name});
  return npy_file_names(outputs);
}

OutputValues output_of(const Sizes& shape, const std::vector<double>& numbers,
                       Kind kind = Kind::real, float scale = 1) {
  return {"y", shape, kind, DType::fp32, scale, store(numbers)};
}

TEST(OutputFiles, HaveSafeNames) {
  EXPECT_THAT(files_for({"present.0.key", "../../up", "/a\\b", "..", "", "\x1b[2J\n", "層"}),
              ElementsAre("present.0.key.npy", "_._.._up.npy", "_a_b.npy", "_..npy", "output.npy",
                          "_[2J_.npy", "層.npy"));
  std::string many = "a";
  for (int i = 0; i < 300; ++i) many += "層";
  const std::string cut = files_for({many}).front();
  EXPECT_LE(cut.size(), 255);
  EXPECT_EQ(valid_utf8(cut), cut);
}

TEST(OutputFiles, DifferAndPlainNamesKeepTheirOwn) {
  EXPECT_THAT(files_for({"a/b", "a_b", "a_b_2", "y", "y"}),
              ElementsAre("a_b_3.npy", "a_b.npy", "a_b_2.npy", "y.npy", "y_2.npy"));
}

TEST(OutputFiles, HoldScaledFloatsIntegersAndBooleans) {
  std::vector<double> many(10007);
  std::iota(many.begin(), many.end(), -3);
  const std::string reals = npy_file(output_of({10007}, many, Kind::real, 0.25));
  EXPECT_THAT(reals, testing::HasSubstr("f4', 'fortran_order': False, 'shape': (10007,)"));
  float last = 0;
  std::memcpy(&last, &reals[reals.size() - 4], 4);
  EXPECT_EQ(last, 10003 * 0.25);

  const std::string whole = npy_file(output_of({}, {-2147483647}, Kind::integer));
  EXPECT_THAT(whole, testing::HasSubstr("i4', 'fortran_order': False, 'shape': ()"));
  EXPECT_TRUE(whole.ends_with(std::string("\n\x01\x00\x00\x80", 5)));
  const std::string truths = npy_file(output_of({1, 2}, {0, 1}, Kind::boolean));
  EXPECT_THAT(truths, testing::HasSubstr("b1'"));
  EXPECT_TRUE(truths.ends_with(std::string("\n\x00\x01", 3)));
}

TEST(OutputLine, GivesTheAnswer) {
  EXPECT_EQ(describe(output_of({1, 3}, {0.5, 2, -1})), "y, 1 x 3: 0.5 2 -1; the largest is at 1");
  std::vector<double> scores(24);
  scores[7] = scores[12] = 1;
  EXPECT_EQ(describe(output_of({2, 12, 1, 1}, scores)),
            "y, 2 x 12 x 1 x 1: the largest of each row is at 7 0");
  EXPECT_EQ(describe(output_of({1, 2, 3, 4}, scores)), "y, 1 x 2 x 3 x 4: 0 0 0 0 0 0 0 1 0 0 ...");
  EXPECT_EQ(describe(output_of({2, 1}, {0.25, 3})), "y, 2 x 1: 0.25 3");
  EXPECT_EQ(describe(output_of({2}, {1234567, 8}, Kind::integer)), "y, 2: 1234567 8");
  EXPECT_EQ(describe(output_of({0, 4}, {})), "y, 0 x 4");
}

}  // namespace
}  // namespace systole
