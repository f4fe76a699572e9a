#include <fmt/core.h>

#include <initializer_list>
#include <span>
#include <string>
#include <utility>

#include "sw/import/layer_list.h"
#include "sw/io/csv.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/support/utf16.h"
#include "tests/sw/import/listing.h"

namespace systole {
namespace {

using test::layers_of;
using test::refuses;
using test::utf16;
using testing::ElementsAre;
using testing::HasSubstr;
using Cases = std::initializer_list<std::pair<std::string, std::string>>;

const std::string conv_header =
    "Layer name, IFMAP Height, IFMAP Width, Filter Height, Filter Width, Channels, Num Filter, "
    "Strides";

Workload load_csv(std::string_view bytes, std::optional<uint64_t> batch = {}) {
  return import_workload(ScratchFolder().write("net.csv", bytes), {.batch = batch});
}

std::string summary(const Workload& workload) {
  std::string text;
  for (const Layer& layer : layers_of(workload)) {
    text += fmt::format("{}: {}. ", layer.name, describe(layer.shape));
  }
  return text;
}

TEST(Topology, EveryWayOfSavingATableGivesTheSameLayers) {
  const std::string clean = "Layer,M,N,K\none,1024,16,32\ntwo,1,2,3\n";
  for (const auto& [form, bytes] : Cases{
           {"clean", clean},
           {"no header", "one,1024,16,32\ntwo,1,2,3"},
           {"last commas, CRLF", "Layer,M,N,K,\r\none,1024,16,32,\r\ntwo,1,2,3\r\n"},
           {"CR", "Layer,M,N,K\rone,1024,16,32\rtwo,1,2,3\r"},
           {"blank rows", "\n,,,\nLayer,M,N,K\n\n,,,,\none,1024,16,32\n \ntwo,1,2,3\n,,\n"},
           {"semicolons", "\uFEFFsep=;\n\"Layer\";\"M\";N;K\n\"one\";1024,0;16;\"32\"\ntwo;1;2;3"},
           {"stated separator", "sep=^\none^1024^16^32\ntwo^1^2^3"},
           {"stated comma", "SEP=,\r\none,1024,16,32\r\ntwo,1,2,3"},
           {"dense ratios", "Layer,M,N,K,Sparsity\none,1024,16,32,4:4\ntwo,1,2,3,1:1"},
           {"tabs", "Layer\tM\tN\tK\none\t1024\t16\t32\ntwo\t1\t2\t3"},
           {"tabs as padding", "one,\t1024,\t16,\t32\ntwo,\t1,\t2,\t3"},
           {"tabs on both sides", "one\t,\t1024\t,\t16\t,\t32\ntwo\t,\t1\t,\t2\t,\t3"},
           {"mixed separators", "Layer,M,N,K\none\t1024\t16\t32\n\"two,1,2,3\""},
           {"no-break spaces", "Layer,\u00A0M,N,K\none,\u00A01\u202F024,16\u00A0,32\ntwo,1,2,3"},
           {"spelt numbers", "one,\"1,024\",16.0,3.2E+01\ntwo,+1,2.00,03"},
           {"titles", "My network\nby me, today\n\nlayer, m, n, k\none,1024,16,32\ntwo,1,2,3"},
           {"comments", "# it's \"a, b\none,1024,16,32,#dw,7\n#old,4,5,6\ntwo,1,2,3 # last, 9"},
           {"other order", "K,Name,N,M (rows)\n32,one,16,1024\n3,two,2,1"},
           {"commented header", "# Layer,M,K,N\none,1024,32,16\ntwo,1,3,2"},
           {"index column", ",Layer,M,N,K\n0,one,1024,16,32\n1,two,1,2,3"},
           {"margin", ",,one,1024,16,32\n,,two,1,2,3"},
           {"spare cells", "one,1024,16,32,,99\ntwo,1,2,3,a remark"},
           {"joined files", "Layer,M,N,K\none,1024,16,32\n\uFEFFLayer,K,N,M\ntwo,3,2,1"},
           {"UTF-16LE", "\xFF\xFE" + utf16(clean)},
           {"UTF-16BE", "\xFE\xFF" + utf16(clean, std::endian::big)},
           {"notes", "ID,Layer,M,N,K,Type,MACs,Note 1,Spare\n1,one,1024,16,32,FC,9,x\n2,two,1,2,3"},
           {"Windows-1252", "# r\xE9seau\none,1024,16,32,caf\xE9\ntwo,1,2,3"},
           {"quote in a comment", "one,1024,16,32 # a, \"b\ntwo,1,2,3,\"c\""},
           {"blank cells among tabs", "Layer\t\tM\tN\tK\none\t\t1024\t16\t32\n\"two\"\t9\t1\t2\t3"},
       }) {
    SCOPED_TRACE(form);
    const Workload workload = load_csv(bytes);
    EXPECT_EQ(summary(workload), "one: 1024 x 16 x 32. two: 1 x 2 x 3. ");
    EXPECT_THAT(workload.warnings, testing::IsEmpty());
  }
}

TEST(Topology, NamesSurviveQuotesAndEncodings) {
  for (const auto& [bytes, name] : Cases{
           {R"("a; ""b"", c";1;2;3)", R"(a; "b", c)"},
           {"conv #1,1,2,3", "conv #1"},
           {"7,1,2,3", "7"},
           {"M,N,K\n1,2,3", "layer1"},
           {"café,1,2,3", "café"},
           {"caf\xE9 \x80,1,2,3", "caf\uFFFD \uFFFD"},
           {"\xFF\xFE" + utf16("caf\xE9,1,2,3"), "café"},
           {"sep=;\nfc,4,5,6,7;1;2;3", "fc,4,5,6,7"},
           {"Layer;M;N;K\nfc,4,5,6,7;1;2;3", "fc,4,5,6,7"},
           {"Layer\tM\tN\tK\nfc,4,5,6,x\t1\t2\t3", "fc,4,5,6,x"},
           {"Layer,M,N,K\nfc;4;5;6;7;x,1,2,3", "fc;4;5;6;7;x"},
           {"Layer,M,N,K\n0,1,2,3", "0"},
           {"Layer;M;N;K\nw[64,3,7,7,2];1;2;3", "w[64,3,7,7,2]"},
           {"x,y,z;1;2;3", "x,y,z"},
       }) {
    EXPECT_EQ(summary(load_csv(bytes)), name + ": 1 x 2 x 3. ");
  }
}

TEST(Topology, APlainRowSettlesTheSeparator) {
  EXPECT_EQ(summary(load_csv("a,1,2,3,4,5,6,7,8;9;9;9\nb;1;2;3")),
            "a,1,2,3,4,5,6,7,8: 9 x 9 x 9. b: 1 x 2 x 3. ");
}

TEST(Topology, TheColumnNumbersOfPandasAreNoLayer) {
  for (const auto& [bytes, layers] : Cases{
           {"0,1,2,3\na,4,5,6", "a: 4 x 5 x 6. "},
           {"# saved\n\n0,1,2,3,\na,4,5,6", "a: 4 x 5 x 6. "},
           {"0;1;2;3\nLayer;K;N;M\na;6;5;4", "a: 4 x 5 x 6. "},
           {"0,1,2,3\na,4,5,6\n0,1,2,3\nb,7,8,9", "a: 4 x 5 x 6. b: 7 x 8 x 9. "},
           {"0,1,2,3,4,5,6,7\nc,12,9,3,2,4,5,1", "c: 12x9x4, 5 filters of 3x2. "},
       }) {
    const Workload workload = load_csv(bytes);
    EXPECT_EQ(summary(workload), layers);
    EXPECT_THAT(workload.warnings, ElementsAre(HasSubstr("a header that numbers the columns")));
  }
}

TEST(Topology, TheColumnNumbersOfPandasAreNoLayerBelowATitle) {
  EXPECT_EQ(summary(load_csv("My network\n0,1,2,3\na,4,5,6")), "a: 4 x 5 x 6. ");
}

TEST(Topology, HeightAndWidthKeepTheirPlaces) {
  for (const std::string& bytes : {
           std::string("c,12,9,3,2,4,5,1"),
           conv_header + "\nc,12,9,3,2,4,5,1,",
           conv_header + ",,,Eh,Ew\n,,,,,,,,,,,\nc,12,9,3,2,4,5,1,,,10,8",
           std::string("L,IFMAP Width,IFMAP Width,Filter Height,FW,Channels,F,S\nc,12,9,3,2,4,5,1"),
           std::string("name,stride,W,H,FW,FH,# Filters,Channels\nc,1,9,12,2,3,5,4"),
       }) {
    SCOPED_TRACE(bytes);
    const Workload workload = load_csv(bytes);
    ASSERT_EQ(summary(workload), "c: 12x9x4, 5 filters of 3x2. ");
    EXPECT_EQ(std::get<ConvShape>(layers_of(workload)[0].shape).height.output(), 10);
    EXPECT_EQ(std::get<ConvShape>(layers_of(workload)[0].shape).width.output(), 8);
  }
}

TEST(Topology, EachAxisMayHaveItsOwnStride) {
  for (const std::string& bytes : {
           conv_header + ", Stride Width\nc,9,9,3,3,4,5,2,3",
           std::string("name,stride_w,stride_h,H,W,FH,FW,Channels,Filters\nc,3,2,9,9,3,3,4,5"),
       }) {
    const auto conv = std::get<ConvShape>(layers_of(load_csv(bytes)).at(0).shape);
    EXPECT_EQ(conv.height.output(), 4) << bytes;
    EXPECT_EQ(conv.width.output(), 3) << bytes;
  }
}

TEST(Topology, OutputSizeRoundsUp) {
  const auto conv = std::get<ConvShape>(layers_of(load_csv("c,224,223,7,7,3,64,2")).at(0).shape);
  EXPECT_EQ(conv.height, (ConvAxis{.input = 224, .filter = 7, .stride = 2, .pad_after = 1}));
  EXPECT_EQ(conv.width.pad_after, 0);
  EXPECT_EQ(product_of(conv), (GemmShape{110 * 109, 64, 147}));
}

TEST(Topology, ColumnsThatChangeTheWorkAreRead) {
  for (const auto& [columns, rest] : Cases{
           {"Groups, Padding\nc,9,8,3,3,4,6,1,2,1", ", padding 1, groups 2"},
           {"# groups, PAD, dilation_rate\nc,9,8,3,3,4,6,1,,0,2", ", dilation 2"},
           {"Pad W, Padding (H), Dilation X\nc,9,8,3,3,4,6,1,1,2,3", ", padding 2x1, dilation 1x3"},
           {"pad_top,pad_bottom,pad_left,pad_right\nc,9,8,3,3,4,6,1,0,1,2,3",
            ", padding 0+1 x 2+3"},
           {"Padding\nc,9,8,3,3,4,6,2,SAME", ", stride 2, padding 1+1 x 0+1"},
           {"Padding\nc,9,8,3,3,4,6,2,valid", ", stride 2"},
           {"Dilation\nc,9,8,3,3,4,6,3,2", ", stride 3, padding 0+2 x 0+0, dilation 2"},
           {"OFMAP Height, OFMAP Width\nc,9,8,3,3,4,6,1,7,6", ""},
       }) {
    const Workload workload = load_csv(fmt::format("{}, {}", conv_header, columns));
    EXPECT_EQ(summary(workload), "c: 9x8x4, 6 filters of 3x3" + rest + ". ");
    EXPECT_THAT(workload.warnings, testing::IsEmpty());
  }
  EXPECT_EQ(summary(load_csv("Layer,M,N,K,Repeats\na,1,2,3,2\nb,4,5,6")),
            "a: 1 x 2 x 3. a: 1 x 2 x 3. b: 4 x 5 x 6. ");
}

TEST(Topology, StatedPaddingRoundsDownAsFrameworksDo) {
  const Workload workload = load_csv(
      "Layer,H,W,Cin,Cout,Kernel Size,Stride,Padding,Groups\nfirst,224,224,3,64,7,2,3\n"
      "skip,56,56,64,128,1,2,0\ndw,56,56,128,128,3,1,1,128\na_DP,56,56,128,1,3,1,1,128\n"
      "b_DP,56,56,128,128,3,1,1,128\nc_DP,56,56,128,1,3,1,1");
  const std::vector<Layer> layers = layers_of(workload);
  ASSERT_EQ(layers.size(), 6);
  EXPECT_EQ(product_of(layers[0].shape), (GemmShape{112 * 112, 64, 147}));
  EXPECT_EQ(product_of(layers[1].shape).m, 28 * 28);
  for (const Layer& layer : std::span(layers).subspan(2)) {
    EXPECT_EQ(macs_of(layer.shape), 3'612'672) << layer.name;
  }
}

TEST(Topology, AColumnThatMayChangeTheWorkIsNeverIgnored) {
  for (const auto& [columns, message] : Cases{
           {"Upsample\nc,8,8,3,3,4,4,1,2", "line 1: the column 'Upsample' is not understood"},
           {",,Type\nc,8,8,3,3,4,4,1,,,pool", "its 'pool' on line 2 may change the work"},
           {"N\nc,8,8,3,3,4,4,1,16", "the column 'N' is not understood"},
           {"Padding, Pad W\nc,8,8,3,3,4,4,1,1,2", "must be one column"},
           {"Padding\nc,8,8,3,3,4,4,1,-1", "line 2: padding must be a whole number from 0"},
           {"Groups\nc,8,8,3,3,4,4,1,#REF!", "line 2: groups must be a whole number from 1"},
           {"Groups\nc,8,8,3,3,4,4,1,3", "groups must divide"},
           {"Groups\nc_DP,8,8,3,3,4,4,1,2", "the groups are not the channels"},
           {"Output Height\nc,8,8,3,3,4,4,1,8",
            "the output height is 8, but the other sizes give 6"},
       }) {
    const std::string table = fmt::format("{}, {}", conv_header, columns);
    EXPECT_THAT([&] { load_csv(table); }, refuses("net.csv: ", message));
  }
}

TEST(Topology, DepthwiseIsOneRowAndFiltersIsItsMultiplier) {
  const Workload workload = load_csv("Conv_DP,8,8,3,3,4,1,1\ndp2,8,8,3,3,4,2,1\nDPN,8,8,3,3,4,1,1");
  ASSERT_EQ(layers_of(workload).size(), 3);
  EXPECT_EQ(output_matrix(layers_of(workload)[0].shape).elements(), 144);
  EXPECT_EQ(macs_of(layers_of(workload)[0].shape), 1296);
  EXPECT_EQ(describe(layers_of(workload)[1].shape), "8x8x4, 8 filters of 3x3, groups 4");
  EXPECT_EQ(groups_of(layers_of(workload)[2].shape), 1);
}

TEST(Topology, TheBatchColumnCountsUnlessItIsReplaced) {
  const std::string conv = conv_header + ", Batch Size\nc,4,4,1,1,2,3,1,5";
  EXPECT_EQ(product_of(layers_of(load_csv(conv)).at(0).shape).m, 5 * 16);
  EXPECT_EQ(product_of(layers_of(load_csv(conv, 2)).at(0).shape).m, 2 * 16);
  EXPECT_EQ(summary(load_csv("Layer,M,N,K,batch\ng,3,4,5,7")), "g: 21 x 4 x 5. ");
}

TEST(Topology, WhatIsSkippedOrAssumedIsSaid) {
  for (const auto& [bytes, warning] : Cases{
           {"Layer,M,N,K,Sparsity\na,1,2,3,3:4\nb,1,2,3,1:4", "line 2 and 1 more: sparsity is not"},
           {"a,1,2,3,4:8", "simulated dense"},
           {"Layer,M,N,K\nEncoder,\na,1,2,3", "line 2: a row without sizes"},
           {"Schicht,Zeilen,Spalten,Tiefe\na,1,2,3", "line 1: taken for a header"},
           {"Revision,2\nLayer,M,N,K\na,1,2,3", "line 1: skipped as a title"},
           {"DPN,8,8,3,3,4,1,1", "not depthwise"},
           {"caf\xE9,1,2,3", "save the file as UTF-8"},
       }) {
    EXPECT_THAT(load_csv(bytes).warnings,
                ElementsAre(AllOf(HasSubstr("net.csv: "), HasSubstr(warning))));
  }
}

TEST(Topology, ABadRowGivesFileLineAndCause) {
  for (const auto& [row, cause] : Cases{
           {"b,1,B,3", "N must be a whole number from 1 to 2147483647, not 'B'"},
           {"b,M,N,K", "M must be a whole number"},
           {"b,#REF!,#REF!,#REF!", "M must be a whole number"},
           {"b,1,,3", "N is missing"},
           {"b,1,2", "K is missing"},
           {"b,1,2,3,4", "'4' in column 5 is a number too many"},
           {"b,0,2,3", "not '0'"},
           {"b,-1,2,3", "not '-1'"},
           {"b,1.5,2,3", "not '1.5'"},
           {"b,1,2,2147483648", "not '2147483648'"},
           {"b,1.000,2,3", "may or may not mean 1000"},
           {"b,\"1,000\",2,3", "may or may not mean 1000"},
           {"b 1 2 3", "not in columns of their own"},
           {"Total,1,2,3", "a layer or a sum"},
           {"\"b,1,2,3\nc,1,2,3", "a quote is not closed"},
           {"\"b,1,2,3\n\"c\",1,2,3", "close the quote"},
       }) {
    const std::string bytes = "Layer,M,N,K\r\na,1,2,3\r\n\r\n" + row;
    EXPECT_THAT([&] { load_csv(bytes); }, refuses("net.csv: line 4: ", cause));
  }
}

TEST(Topology, AmbiguousTablesAreRefused) {
  for (const auto& [bytes, message] : Cases{
           {"# net\nfc,4,5,6,7;1;2;3", "line 2: the separator may be ',' or ';'"},
           {"Net, v1, final\nfc,4,5,6,7;1;2;3", "line 2: '7;1;2;3' may be sizes with another"},
           {"a,4,5,6,7;1;B;3\nb,4,5,6,7;1;2;3", "line 1: '7;1;B;3' may be sizes with another"},
           {",0,1,2,3\n0,a,4,5,6", "line 1: pandas has numbered the rows and columns"},
           {"Batch,8\nLayer,M,N,K\na,1,2,3", "line 1: the batch must be a column"},
           {"sep=;\na;1;2", "line 2: K is missing"},
           {"a,1,2\nb,1,2,3", "line 1: K is missing"},
           {"c,8,8,3,3,4,1,1,2", "line 1: '2' in column 9 is a number too many"},
           {"c,8,8,3,3,4,1", "line 1: stride is missing"},
           {"c,2,2,3,3,4,1,1", "line 1: 2x2x4, 1 filter of 3x3: the filter is larger"},
           {"Layer,M,K,Columns\na,1,2,3", "line 1: 'K' is out of its usual place"},
           {"Layer,A,B,C,D,E\na,1,2,3,4,5", "line 1: the column 'D' is not understood"},
           {"Layer,M,N,K,MACs\na,1,2,3,4,6", "line 2: '6' in column 6 is a number too many"},
           {"Layer,M,N,K,Batch,Batch\na,1,2,3,4,5", "line 1: 'Batch' must be one column"},
           {"Layer,M,N,K,Sparsity\na,1,2,3,4", "line 2: sparsity must be N:M"},
           {"Layer,M,N,K\n", "no layers"},
           {"Saved,2024,5,17\nLayer,M,N,K\na,1,2,3", "line 2: the numbers above this header"},
           {"a,1,2,3\nb,1,2,3\nSumme,2,4,6", "line 3: these sizes are the sums"},
           {"Layer,M,N,K,Batch\na,1,2,3", "line 2: batch is missing"},
           {"Layer,M,N,K,Groups\na,1,2,3,4", "line 1: the column 'Groups' is not understood"},
           {"Layer,H,W,C,K,R,S,Stride\nc,8,8,4,4,3,3,1", "is out of its usual place"},
           {"ConvDP,8,8,3,3,4,1,1", "may or may not be depthwise"},
           {"a,1,2,3,\"x\" y\nb,1,2,3,\"z\"", "line 1: a quoted cell runs over the next layer"},
           {"a,1,2,3\xA0", "the file is not UTF-8"},
           {utf16("a,1,2,3"), "UTF-16 without a byte-order mark"},
           {std::string("PK\3\4\0\0", 6), "not a text file"},
       }) {
    const std::string table = bytes;
    EXPECT_THAT([&] { load_csv(table); }, refuses("net.csv: ", message));
  }
}

TEST(Topology, AnUnquotedThousandsMarkDoesNotSpillIntoASpareColumn) {
  for (const auto& [bytes, message] : Cases{
           {"Layer,M,N,K,Notes\na,12,544,64,147", "line 2: '12,544' may be one number"},
           {"Layer,M,N,K,MACs\na,64,147,1,024", "line 2: '64,147' may be one number"},
           {"Layer,M,N,K,Cycles\na,12,544,64,147\nb,1,2,3", "line 2: '12,544'"},
           {"Layer,M,N,K,ID\nb,1,2,3\na,8,1,024,64", "line 3: '1,024'"},
           {conv_header + ",Comment\nc,7,7,1,1,2,048,64,1", "into the column 'Comment'"},
       }) {
    const std::string table = bytes;
    EXPECT_THAT([&] { load_csv(table); }, refuses("net.csv: ", message));
  }
  for (const char* bytes : {
           "Layer,M,N,K,Notes\na,12,544,64,first",
           "Layer,M,N,K,MACs\na,12,544,64,417792",
           "Layer,M,N,K,FLOPs\na,12,544,64,835584",
           "Layer,M,N,K,GFLOPs\na,12,544,64,0.001",
           "Layer,M,N,K,Cycles\na,12,544,64,147",
           "Layer;M;N;K;Notes\na;12;544;64;147",
       }) {
    EXPECT_EQ(summary(load_csv(bytes)), "a: 12 x 544 x 64. ") << bytes;
  }
}

TEST(Topology, LimitsOnLayersRowsAndColumns) {
  std::string rows;
  for (size_t i = 0; i < kMaxLayers; ++i) rows += "a,1,2,3\n";
  EXPECT_EQ(load_csv(rows).graph.nodes.size(), kMaxLayers);
  EXPECT_THAT([&] { load_csv(rows + "a,1,2,3"); }, refuses("line 50001: ", "limit of 50000"));
  EXPECT_THAT([&] { load_csv(rows + rows + rows + rows + "a"); },
              refuses("line 200001: ", "limit"));
  EXPECT_THAT([] { load_csv(std::string(kMaxCsvColumns, ',') + "a"); }, refuses("1024 columns"));
}

TEST(Topology, FilesThatScaleSimShips) {
  const auto table = test::reference_data("scalesim/expected.csv");
  if (!table) GTEST_SKIP() << "needs SYSTOLE_REFERENCE_DATA";
  const std::vector<CsvRow> rows = parse_csv(read_bytes(*table));
  ASSERT_GT(rows.size(), 1);
  for (const CsvRow& row : std::span(rows).subspan(1)) {  // file, layers, macs, bad_line
    const std::string path = table->parent_path() / "topologies" / row.cell(0);
    if (!row.cell(3).empty()) {
      EXPECT_THAT([&] { import_workload(path); }, refuses(fmt::format(": line {}: ", row.cell(3))));
      continue;
    }
    const Workload workload = import_workload(path);
    uint64_t macs = 0;
    for (const Layer& layer : layers_of(workload)) macs += macs_of(layer.shape);
    EXPECT_EQ(std::to_string(layers_of(workload).size()), row.cell(1)) << path;
    EXPECT_EQ(std::to_string(macs), row.cell(2)) << path;
  }
}

}  // namespace
}  // namespace systole
