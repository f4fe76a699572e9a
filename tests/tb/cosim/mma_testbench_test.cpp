// The MMA unit's RTL at its pins, and the testbench that watches them.

#include "tb/cosim/mma_testbench.h"

#include <gmock/gmock.h>

#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "sc_models/base/error.h"
#include "sc_models/compute/array_pins.h"
#include "sc_models/compute/mma_lanes.h"
#include "tb/cosim/regression.h"
#include "tb/verilated/rtl_mma.h"
#include "tests/support/edited_rtl.h"
#include "tests/support/files.h"

namespace systole {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

RegressionResult regress_mma(RegressionRequest request, PlanChoices choices = {}) {
  choices.engine = Unit::mma;
  request.duts = planned_duts(request.sources, choices);
  return run_regression(request);
}

TEST(MmaRegression, PassesWithFullCoverageOfBins) {
  const RegressionResult result = regress_mma({.sources = load_rtl(), .jobs = 2});
  for (const CaseResult& ran : result.cases)
    EXPECT_EQ(ran.failure, "") << ran.array << '/' << ran.test;
  EXPECT_THAT(result.skipped, IsEmpty());
  EXPECT_GT(result.bins().points, 100);
  EXPECT_THAT(result.bins().missed, IsEmpty());
}

// The one unit that has every module.
TEST(MmaRegression, ReachesEveryLine) {
  const RegressionResult result =
      regress_mma({.sources = load_rtl(), .only = "mma-b200-32-20/[es]*", .code_coverage = true});
  EXPECT_GT(result.code->lines().points, 50);
  EXPECT_THAT(result.code->lines().missed, IsEmpty());
}

TEST(MmaRegression, CoversTheUnitsThatTheRtlHas) {
  const auto kinds = [](const std::string& folder, const PlanChoices& choices = {}) {
    std::set<size_t> found;
    for (const Dut& dut : planned_duts(load_rtl(folder), choices)) found.insert(dut.index());
    return found;
  };
  using Kinds = std::set<size_t>;
  const std::filesystem::path rtl = test::source_folder() / "rtl";
  EXPECT_EQ(kinds(""), (Kinds{0, 1}));
  EXPECT_EQ(kinds(rtl), (Kinds{0, 1}));
  EXPECT_EQ(kinds(rtl / "array"), Kinds{0});
  EXPECT_EQ(kinds(rtl / "mma"), Kinds{1});
  EXPECT_EQ(kinds("", {.engine = Unit::array}), Kinds{0});
  EXPECT_THROW(kinds(rtl / "array", {.engine = Unit::mma}), InputError);
}

std::string first_failure_with(const std::string& file, const std::string& old,
                               const std::string& edited) {
  test::EditedRtl rtl("mma");
  rtl.replace(file, old, edited);
  return regress_mma({.sources = load_rtl(rtl.folder()),
                      .only = "mma-b200-64*",
                      .stop_at_first_failure = true},
                     {.simulators = Simulators::icarus})
      .cases.back()
      .failure;
}

TEST(MmaRegression, FindsPlantedBugs) {
  EXPECT_THAT(first_failure_with("systole_mma_adder.sv", " | CutBits'(sticky)", ""),
              HasSubstr("should give"));
  EXPECT_THAT(first_failure_with("systole_mma_results.sv", "ripe_q <= '0;", ""),
              HasSubstr("out_valid_o is X"));
  EXPECT_THAT(first_failure_with("systole_mma_results.sv", "CountBits'(Places);",
                                 "CountBits'(Places - 1);"),
              HasSubstr("in_ready_o is 0 in the RTL and 1 in the model"));
}

enum class MmaHabit : uint8_t { sound, drops_a_beat, withdraws, answers_at_once, outlives_reset };

/// Five cycles slower than it should be.
class SlowMma : public PinMma {
 public:
  SlowMma(const MmaParameters& unit, MmaHabit habit)
      : lanes_(unit.shape, unit.pipeline_cycles + 5, unit.arithmetic),
        habit_(habit),
        out_(unit.shape) {}

  const MmaOutputs& settle(const MmaInputs& in) override {
    if (habit_ == MmaHabit::answers_at_once) out_.out_valid = out_.out_valid && in.out_ready;
    return out_;
  }
  const MmaOutputs& clock(const MmaInputs& in) override {
    MmaInputs seen = in;
    seen.in_valid =
        in.in_valid && out_.in_ready && (habit_ != MmaHabit::drops_a_beat || ++beats_ != 20);
    seen.out_ready = in.out_ready && out_.out_valid;
    seen.reset = in.reset && habit_ != MmaHabit::outlives_reset;
    const bool withdraws = habit_ == MmaHabit::withdraws && out_.out_valid && !in.out_ready;
    out_ = lanes_.clock(seen);
    out_.out_valid = out_.out_valid && !withdraws;
    return out_;
  }

 private:
  MmaLanes lanes_;
  MmaHabit habit_;
  MmaOutputs out_;
  int beats_ = 0;
};

TEST(MmaTestbench, ABlackBoxMayBeSlowButNotWrong) {
  const MmaParameters unit{mma_shape(32), 4};
  const auto failure = [&](MmaHabit habit, bool is_black_box = true) {
    SlowMma slow(unit, habit);
    Random random(1);
    const MmaTest& planned = *std::ranges::find(mma_tests(), "everything_at_once", &MmaTest::name);
    return run_mma_testbench(slow, unit, is_black_box, planned.stimulus({unit, 400}, random), 1)
        .failure;
  };
  EXPECT_EQ(failure(MmaHabit::sound), "");
  EXPECT_THAT(failure(MmaHabit::sound, false), HasSubstr("in the model"));
  EXPECT_THAT(failure(MmaHabit::drops_a_beat), HasSubstr("should give"));
  EXPECT_THAT(failure(MmaHabit::withdraws), HasSubstr("withdrawn"));
  EXPECT_THAT(failure(MmaHabit::answers_at_once), HasSubstr("change with the inputs"));
  EXPECT_THAT(failure(MmaHabit::outlives_reset),
              testing::AnyOf(HasSubstr("for no beat"), HasSubstr("should give")));
}

/// The regression's build of a profile as it is.
MmaParameters unit_of(const std::string& profile) {
  const std::vector<MmaParameters> units = usual_mma_units();
  return *std::ranges::find_if(units, [&](const MmaParameters& unit) {
    return name_of(unit.arithmetic.profile) == profile;
  });
}

TEST(MmaRtl, ABeatThatTheUnitLacksFailsAnAssertion) {
  const MmaParameters unit = unit_of("v100");
  const auto offer = [&](DType dtype, uint32_t depth) {
    return [=] {
      RtlMma rtl(verilate(load_rtl({}, "mma"), unit.top()), unit);
      MmaInputs in(unit.shape);
      in.in_valid = true;
      in.parts[0].row_valid[0] = 1;
      in.parts[0].dtype = dtype;
      in.parts[0].depth = depth;
      rtl.settle(in);
      rtl.clock(in);
    };
  };
  for (const DType dtype : {DType::bf16, DType::tf32, DType::e4m3, DType::int16})
    EXPECT_THAT(offer(dtype, 1), testing::ThrowsMessage<ArrayError>(HasSubstr("type_is_built")));
  for (const uint32_t depth : {0, 17})
    EXPECT_THAT(offer(DType::fp16, depth),
                testing::ThrowsMessage<ArrayError>(HasSubstr("depth_fits")));
}

/// Runs lines of "a0 a1 ... | b0 b1 ... | c | d" through one lane.
class CaptureRig {
 public:
  explicit CaptureRig(const std::string& profile)
      : unit_(unit_of(profile)),
        rtl_(verilate(load_rtl({}, "mma"), unit_.top()), unit_),
        in_(unit_.shape) {
    in_.parts[0].row_valid[0] = in_.parts[0].col_valid[0] = 1;
  }

  /// Each beat goes on from the RTL's own result. Those of different lines follow at once.
  void expect_bits(DType dtype, const std::vector<std::string>& lines) {
    std::vector<Capture> captures(lines.size());
    std::ranges::transform(lines, captures.begin(), parse);
    const size_t depth = fragment::depth(dtype);
    for (size_t k = 0; k < captures.front()[0].size(); k += depth) run_step(dtype, k, captures);
    for (size_t i = 0; i < lines.size(); ++i)
      ASSERT_EQ(captures[i][2], captures[i][3])
          << unit_.name() << ' ' << info(dtype).name << ": " << lines[i];
  }

 private:
  using Capture = std::array<std::vector<uint32_t>, 4>;

  static Capture parse(const std::string& line) {
    Capture fields;
    size_t field = 0;
    std::istringstream words(line);
    for (std::string word; words >> word;) {
      if (word == "|") {
        ++field;
      } else {
        fields.at(field).push_back(static_cast<uint32_t>(std::stoul(word, nullptr, 16)));
      }
    }
    return fields;
  }

  void run_step(DType dtype, size_t k, std::vector<Capture>& captures) {
    MmaPart& part = in_.parts[0];
    for (size_t fed = 0, done = 0; done < captures.size();) {
      in_.in_valid = fed < captures.size();
      if (in_.in_valid) {
        const auto& [a, b, c, d] = captures[fed];
        part.dtype = dtype;
        part.depth = static_cast<uint32_t>(std::min<size_t>(fragment::depth(dtype), a.size() - k));
        for (size_t i = 0; i < part.depth; ++i) {
          set_element(part.a[0], dtype, i, a[k + i]);
          set_element(part.b[0], dtype, i, b[k + i]);
        }
        part.c[0] = c[0];
      }
      const MmaOutputs& out = rtl_.settle(in_);
      if (out.out_valid) captures[done++][2][0] = out.out[0];
      if (in_.in_valid && out.in_ready) ++fed;
      rtl_.clock(in_);
    }
  }

  MmaParameters unit_;
  RtlMma rtl_;
  MmaInputs in_;
};

TEST(MmaRtl, GivesTheBitsOfEveryCaptureOfSilicon) {
  const auto folder = test::reference_data("mma");
  if (!folder) GTEST_SKIP() << "needs $SYSTOLE_REFERENCE_DATA/mma";
  size_t results = 0;
  for (const auto& entry : std::filesystem::directory_iterator(*folder)) {
    const std::string name = entry.path().stem();  // PROFILE_FORMAT
    if (entry.path().extension() != ".txt" || name == "corner_cases") continue;
    std::vector<std::string> lines;
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);) lines.push_back(line);
    const size_t split = name.find('_');
    CaptureRig(name.substr(0, split))
        .expect_bits(parse_dtype(name.substr(split + 1)).value(), lines);
    results += lines.size();
  }
  EXPECT_EQ(results, 38'000);
}

TEST(MmaRtl, GivesTheBitsOfEveryCornerCase) {
  const auto path = test::reference_data("mma/corner_cases.txt");
  if (!path) GTEST_SKIP() << "needs $SYSTOLE_REFERENCE_DATA/mma";
  std::map<std::string, CaptureRig> rigs;
  std::ifstream file(*path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    std::string profile;
    std::string format;
    std::istringstream(line) >> profile >> format;
    rigs.try_emplace(profile, profile)
        .first->second.expect_bits(parse_dtype(format).value(), {line.substr(line.find('|') + 1)});
  }
  EXPECT_EQ(rigs.size(), 5);
}

}  // namespace
}  // namespace systole
