// The properties of tests/rtl/proofs, by Yosys and ABC's property-directed reachability.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tb/os/process.h"
#include "tb/verilated/rtl_sources.h"
#include "tests/support/files.h"
#include "tests/support/words.h"

namespace systole {
namespace {

struct PlantedBug {
  std::string file, find, replace;
};

struct Claim {
  std::string name;
  std::string part;        ///< Of rtl/.
  std::string parameters;  ///< Of its properties: NAME VALUE, and so on.
  std::string kinds;       ///< The first words of the assertions' labels.
  PlantedBug bug;
};

void PrintTo(const Claim& claim, std::ostream* out) { *out << claim.name; }  // NOLINT: gtest's.

RtlSources sources_for(const Claim& claim) {
  RtlSources sources = load_rtl({}, claim.part);
  if (claim.part == "array") {
    sources.files.at("systole_float_pkg.sv") =
        read_bytes(test::source_folder() / "tests/rtl/proofs/systole_float_pkg.sv");
  }
  if (const auto& [file, find, replace] = claim.bug; !file.empty()) {
    std::string& text = sources.files.at(file);
    if (text.find(find) == std::string::npos) throw std::logic_error(file + " has no " + find);
    text.replace(text.find(find), find.size(), replace);
  }
  return sources;
}

/// "proved", "refuted", or what went wrong.
std::string verdict_on(const Claim& claim) {
  const ScratchFolder folder;
  const std::string top = claim.part + "_properties";
  folder.write("properties.sv",
               read_bytes(test::source_folder() / "tests/rtl/proofs" / (top + ".sv")));
  std::string script =
      fmt::format("read_verilog -sv -defer {}\n", fmt::join(sources_for(claim).stage(folder), " "));
  script += "read_verilog -sv -formal properties.sv\nchparam";
  const std::vector<std::string> parameters = test::words_of(claim.parameters);
  for (size_t i = 0; i < parameters.size(); i += 2)
    script += fmt::format(" -set {} {}", parameters[i], parameters[i + 1]);
  script += fmt::format(" {0}\nhierarchy -top {0}; proc; flatten\n", top);
  std::string others = "c:*";
  for (const std::string& kind : test::words_of(claim.kinds)) {
    script += fmt::format("select -assert-any c:{}_*\n", kind);
    others += fmt::format(" c:{}_* %d", kind);
  }
  // Registers start with any bits. Only the costliest kind starts from zeros, which lets ABC merge
  // those that are always equal; a later reset still finds anything in them.
  script += fmt::format(
      "chformal -assert -remove {}\n"
      "opt_clean; check -assert; opt_expr; wreduce; opt_clean; memory -nordff; techmap\n"
      "opt -fast -nosdff -nodffe; dffunmap; aigmap; setundef -undriven -anyseq\n"
      "{}opt_clean; write_aiger -zinit claim.aig\n",
      others, claim.kinds == "order" ? "setundef -zero -init; " : "");
  const Finished yosys =
      run_process({"yosys", "-q", "-s", folder.write("claim.ys", script)}, folder.path());
  if (yosys.status != 0) return yosys.err;

  const Finished abc = run_process(
      {"yosys-abc", "-c", "read claim.aig; fold; strash; scleanup; scorr; dc2; pdr -y -f"},
      folder.path());
  if (abc.out.find("was asserted in frame") != std::string::npos) return "refuted";
  return abc.out.find("Property proved") != std::string::npos ? "proved" : abc.out + abc.err;
}

class Proof : public testing::TestWithParam<Claim> {};
class Refutation : public testing::TestWithParam<Claim> {};

TEST_P(Proof, HoldsForEveryInput) { EXPECT_EQ(verdict_on(GetParam()), "proved"); }
TEST_P(Refutation, IsFound) { EXPECT_EQ(verdict_on(GetParam()), "refuted"); }

constexpr const char* kHandshakes = "hold tiles rows preloads progress credits bus";
constexpr const char* kOneStage = "Rows 2 Cols 1 FloatStages 1";
constexpr const char* kTwoStages = "Rows 2 Cols 1 FloatStages 2";
constexpr const char* kCalmTwoStages = "Rows 2 Cols 1 FloatStages 2 IsCalm 1";
constexpr const char* kMmaKinds = "hold rows credits progress order";
constexpr const char* kSmallMma = "PipelineCycles 3 Registers 1";

INSTANTIATE_TEST_SUITE_P(
    Rtl, Proof,
    testing::ValuesIn(std::vector<Claim>{
        {"handshakes_2x2", "array", "Rows 2 Cols 2 FloatStages 1", kHandshakes},
        {"handshakes_2x1_2stages", "array", kTwoStages, kHandshakes},
        {"handshakes_1x2_3stages", "array", "Rows 1 Cols 2 FloatStages 3", kHandshakes},
        {"order_2x1", "array", kOneStage, "order"},
        {"order_2x1_2stages_calm", "array", kCalmTwoStages, "order"},
        {"mma", "mma", kSmallMma, kMmaKinds},
        {"mma_of_one_cycle", "mma", "PipelineCycles 1 Registers 0", kMmaKinds}}),
    testing::PrintToStringParamName());

// Too slow for every change.
INSTANTIATE_TEST_SUITE_P(
    DISABLED_Larger, Proof,
    testing::ValuesIn(std::vector<Claim>{
        {"handshakes_2x2_2stages", "array", "Rows 2 Cols 2 FloatStages 2", kHandshakes},
        {"handshakes_3x1_2stages", "array", "Rows 3 Cols 1 FloatStages 2", kHandshakes},
        {"order_2x2_calm", "array", "Rows 2 Cols 2 FloatStages 1 IsCalm 1", "order"}}),
    testing::PrintToStringParamName());

INSTANTIATE_TEST_SUITE_P(OfNever, Refutation,
                         testing::ValuesIn(std::vector<Claim>{
                             {"array", "array", kTwoStages, "never"},
                             {"calm_array", "array", kCalmTwoStages, "never"},
                             {"mma", "mma", kSmallMma, "never"}}),
                         testing::PrintToStringParamName());

Claim with_bug(const char* kind, const char* parameters, PlantedBug bug) {
  const bool is_mma = bug.file.starts_with("systole_mma");
  return {is_mma ? std::string("mma_") + kind : kind, is_mma ? "mma" : "array", parameters, kind,
          std::move(bug)};
}

constexpr const char* kPacer = "systole_pacer.sv";
constexpr const char* kResults = "systole_results.sv";
constexpr const char* kMmaResults = "systole_mma_results.sv";

INSTANTIATE_TEST_SUITE_P(
    OfAPlantedBug, Refutation,
    testing::Values(
        with_bug("hold", kOneStage, {kResults, "if (gives_row) begin", "if (out_valid_o) begin"}),
        with_bug("tiles", kTwoStages, {kPacer, "!open_q[0] && buses_free", "buses_free"}),
        with_bug("rows", kOneStage, {kResults, "out_last_o ? '0 : row_q", "row_q"}),
        with_bug("preloads", kOneStage, {kPacer, "first_gap_q == '0 && ", ""}),
        with_bug("progress", kOneStage, {kResults, "credit_q >= ", "credit_q > 2 * "}),
        with_bug("credits", kOneStage, {kPacer, " && has_credit_i", ""}),
        with_bug("bus", kTwoStages, {kPacer, "last_gap_q == '0 && ", ""}),
        with_bug("order", kCalmTwoStages, {kPacer, "LapBits'(Lap - 1)", "LapBits'(Lap)"}),
        with_bug("hold", kSmallMma, {kMmaResults, "if (gives) head_q", "if (out_valid_o) head_q"}),
        with_bug("rows", kSmallMma, {kMmaResults, "ages_q <= '0;", ""}),
        with_bug("credits", kSmallMma, {kMmaResults, "CountBits'(Places);", "'1;"}),
        with_bug("progress", kSmallMma, {kMmaResults, "PipelineCycles-1])", "PipelineCycles-2])"}),
        with_bug("order", kSmallMma, {kMmaResults, "(ages[Registers]) tail", "(takes) tail"})),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace systole
