#include "tb/flow/liberty.h"

#include <gmock/gmock.h>

#include "tb/flow/liberty_syntax.h"
#include "tb/os/process.h"
#include "tb/os/scratch.h"
#include "tests/support/errors.h"
#include "tests/tb/flow/tiny_cells.h"

namespace systole::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Liberty : public testing::Test {
 protected:
  CellLibrary read(const std::vector<std::string>& texts) {
    std::vector<std::string> paths;
    paths.reserve(texts.size());
    for (const std::string& text : texts)
      paths.push_back(folder.write(fmt::format("{}.lib", paths.size()), text));
    return read_liberty(paths);
  }

  ScratchFolder folder;
  TinyCells cells;
};

TEST_F(Liberty, TakesCommentsQuotesAndMissingSemicolons) {
  const LibertyNode library = parse_liberty(
      "// a { line\r\nlibrary(\"my lib\"){ note : \"a } ; /* b\" ;\r\n"
      "cell ( \"X\" ) /* } */ {\n area : 1.5 /* um2 */\n pin(A){direction:input}\n}\n"
      "define (a, b, c)\n}");
  EXPECT_EQ(library.value, "my lib");
  ASSERT_EQ(library.children.size(), 3);
  const LibertyNode& cell = library.children[1];
  EXPECT_EQ(cell.value, "X");
  EXPECT_EQ(cell.value_of("area"), "1.5");
  EXPECT_EQ(cell.children.at(1).value_of("direction"), "input");
  EXPECT_EQ(library.children[2].text, "define (a, b, c)");
}

TEST_F(Liberty, RefusesAFileThatIsCutShortAnywhere) {
  const std::string text = cells.library(cells.flip_flop());
  for (size_t size = 0; size < text.rfind('}'); ++size)
    EXPECT_THROW(parse_liberty(std::string_view(text).substr(0, size)), InputError) << size;
}

TEST_F(Liberty, NamesWhatIsWrong) {
  const auto reading = [&](const std::vector<std::string>& texts) {
    return [=, this] { read(texts); };
  };
  EXPECT_THAT(reading({"module cell; endmodule"}), refuses("0.lib", "not a Liberty file"));
  EXPECT_THAT(reading({"library (a) {\n\nword;\n}"}), refuses("line 3", "'word'"));
  EXPECT_THAT(reading({"\x1F\x8B rubbish"}), refuses("0.lib", "gzip"));
  EXPECT_THAT(reading({cells.library(cells.gates())}), refuses("no flip-flop"));
  EXPECT_THAT(reading({cells.library(cells.flip_flop())}), refuses("no buffer"));
  EXPECT_THAT(reading({cells.text() + "\n" + cells.text()}), refuses("a second library"));
  EXPECT_THAT(reading({cells.text(), cells.text()}), refuses("1.lib", "'INV' comes twice"));
  EXPECT_THAT(reading({cells.text(), TinyCells{true}.library("")}), refuses("1.lib", "units"));
  std::string nested;
  for (int level = 0; level < 100000; ++level) nested += "library (a) {";
  EXPECT_THAT(reading({nested}), refuses("too deeply"));
}

TEST_F(Liberty, TheSmallestTrueBufferDrivesTheInputs) {
  for (const TinyCells units : {TinyCells{false}, TinyCells{true}}) {
    const CellLibrary library =
        read({units.library(units.gate("DELAY", "A", "A", 0.5) + units.gates() +
                            units.gate("buf_1", "I", "(I)", 1) + units.flip_flop())});
    EXPECT_EQ(library.buffer, "buf_1");
    EXPECT_DOUBLE_EQ(library.buffer_input_ff, 2);
  }
}

TEST_F(Liberty, CellsThatCouldNotBeTimedAreLeftOut) {
  std::string without_setup = cells.flip_flop();
  without_setup.replace(without_setup.find("DFF"), 3, "FREE_DFF");
  without_setup.replace(without_setup.find("setup_"), 5, "hold");
  const CellLibrary library = read({cells.library(
      cells.gates() + cells.flip_flop() + without_setup +
      "cell (FREE_AND) { pin (A) { direction : input; } pin (Y) { direction : output; } }\n"
      "cell (FREE_TO_IGNORE) { dont_use : true; }\n")});
  EXPECT_THAT(library.cells, ElementsAre("BUF", "DFF", "INV", "NAND", "NOR"));
  EXPECT_THAT(library.merged, Not(HasSubstr("FREE")));
}

TEST_F(Liberty, SeveralFilesPlainOrGzippedMakeOneLibrary) {
  const std::string gates = folder.write("-gates", cells.library(cells.gates(), "gates"));
  const std::string registers = folder.write("it's", cells.library(cells.flip_flop(), "registers"));
  ASSERT_EQ(run_process({"gzip", registers}).status, 0);
  const CellLibrary library = read_liberty({gates, registers + ".gz"});
  EXPECT_EQ(library.name, "gates, registers");
  EXPECT_THAT(library.flip_flops, ElementsAre("DFF"));
  EXPECT_EQ(library.merged, read({cells.text()}).merged);
}

}  // namespace
}  // namespace systole::test
