#include <fmt/format.h>

#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "tb/reference/interpreter.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/sw/import/listing.h"

namespace systole {
namespace {

using test::layers_of;
using test::listing;
using test::refuses;
using Cases = std::initializer_list<std::pair<std::string, std::string>>;

Workload read(std::string_view text, const ImportOptions& options = {},
              const std::string& name = "net.yaml") {
  return import_workload(ScratchFolder().write(name, text), options);
}

TEST(Graph, EveryVectorLayerWithABatch) {
  EXPECT_EQ(listing(read(R"(batch: 2
layers:
  - {name: max, pool: {input: [9, 9, 4], kernel: 3, stride: 2, padding: 1}}
  - {name: halve, pool: {input: [5, 5, 4], kernel: 2}, relu: true}
  - {name: mean, pool: {input: [2, 2, 4], kernel: Global}}
  - {name: gate, activation: [4]}
  - {name: scale, elementwise: [2, 2, 4], reads: [halve, gate, weights]}
  - {name: sum, add: [2, 2, 4], reads: [halve, scale], relu: true, result: true}
  - {name: join, copy: [2, 2, 8], reads: [scale, sum]}
  - {name: norm, norm: [4, 8]}
  - {name: gelu, gelu: [4, 8], reads: join}
  - {name: odds, softmax: [4, 8], reads: []})")),
            R"(
max: pool 50 x 4, 9 steps each
halve: pool 8 x 4, 4 steps each <- max
halve: elementwise 8 x 4 <- halve
mean: pool 2 x 4, 4 steps each <- halve
gate: activation 2 x 4 <- mean
scale: elementwise 8 x 4, 2 steps each, 3 operands <- halve gate
sum: add 8 x 4, 2 steps each, 2 operands <- halve scale
join: copy 8 x 4 <- scale
norm: norm 8 x 8, 3 operands <- sum join
gelu: gelu 8 x 8 <- sum join
odds: softmax 8 x 8
)");
}

TEST(Graph, SamplesShareOnlyWeights) {
  EXPECT_EQ(listing(read(R"(layers:
  - {name: qk, gemm: [5, 16, 8]}
  - name: scores
    gemm: {m: 5, n: 5, k: 4, groups: 2}
    reads: [{layer: qk, offset: 0}, {layer: qk, offset: 40}]
  - {name: context, gemm: {m: 5, n: 4, k: 5, groups: 2}, reads: [scores, cache]}
  - {name: mix, gemm: {m: 5, n: 1, k: 4, groups: 2}, reads: [context]})",
                         {.batch = 3})),
            R"(
qk: 15 x 16 x 8
scores: 6 of 5 x 5 x 4 <- qk
context: 6 of 5 x 4 x 5 <- scores
mix: 2 of 15 x 1 x 4 <- context
)");
}

TEST(Graph, ANameIsTheNearestEarlierLayerOfThatName) {
  const Workload workload = read(R"(layers:
  - {name: input, gelu: [4]}
  - {name: x, gelu: [4]}
  - {name: x, gelu: [4], reads: [x]}
  - {name: x, add: [4], reads: [input, x]})");
  EXPECT_THAT(layers_of(workload).at(2).reads, testing::ElementsAre(1));
  EXPECT_THAT(layers_of(workload).at(3).reads, testing::ElementsAre(0, 2));
}

TEST(Graph, WithoutReadsALayerTakesAnOutputOfExactlyItsSize) {
  const std::string start =
      "batch: 2\nlayers:\n- conv: {input: [4, 4, 3], filters: 8, kernel: 1}\n";
  const auto is_linked = [&](const std::string& rest) {
    const std::vector<Layer> layers = layers_of(read(start + rest));
    return layers.back().reads == std::vector{layers.size() - 2};
  };
  EXPECT_TRUE(is_linked("- conv: {input: [4, 4, 8], filters: 1, kernel: 3}"));
  EXPECT_TRUE(is_linked("- gemm: [16, 1, 8]"));
  EXPECT_TRUE(is_linked("- gemm: [1, 1, 128]"));
  EXPECT_TRUE(is_linked("- pool: {input: [4, 4, 8], kernel: 2}\n- gemm: [1, 1, 32]"));
  EXPECT_FALSE(is_linked("- conv: {input: [2, 2, 32], filters: 1, kernel: 1}"));
  EXPECT_FALSE(is_linked("- conv: {input: [2, 2, 8], filters: 1, kernel: 1}"));
  EXPECT_FALSE(is_linked("- gemm: [2, 1, 64]"));
  EXPECT_FALSE(is_linked("- softmax: [8, 16]"));
  EXPECT_FALSE(is_linked("- gemm: [4, 8, 1]\n- gemm: [1, 1, 32]"));
}

TEST(Graph, ATopologysLayersAreLinkedLikewise) {
  EXPECT_EQ(listing(read("Layer,M,N,K\na,8,16,32\nb,8,4,16\nc,4,2,8\n", {}, "net.csv")), R"(
a: 8 x 16 x 32
b: 8 x 4 x 16 <- a
c: 4 x 2 x 8
)");
}

TEST(Graph, ATilingIsPinned) {
  EXPECT_EQ(read("layers: [{gemm: [9, 9, 9], tiling: {M: 4, k: 8.0, outer: n, swap: no}}]")
                .graph.nodes[0]
                .label.tiling,
            (Tiling{.m = 4, .k = 8, .n_outer = true, .swap = false}));
}

TEST(Graph, ABadLayerGivesFileLineAndCause) {
  for (const auto& [layer, cause] : Cases{
           {"{gelu: [4, 8], reads: [frist]}", "named 'frist'; did you mean 'first'?"},
           {"{name: me, gelu: [4, 8], reads: [me]}", "no earlier layer is named 'me'"},
           {"{gelu: [4, 8], reads: }", "must be an earlier layer's name"},
           {"{gelu: [4, 8], reads: [first, first]}", "reads must be at most 1"},
           {"{gelu: [2, 8], reads: [first]}", "32 elements, but operand 1 of 'layer2' has 16"},
           {"{gemm: [4, 8, 8], reads: [first, first]}", "operand 2 of 'layer2' has 64"},
           {"{add: [16, 8], reads: [input, first]}", "operand 2 of 'layer2' has 128"},
           {"{gelu: [2, 8], reads: [{layer: first, offset: 17}]}", "15 elements from that offset"},
           {"{gelu: [2, 8], reads: [{layer: cache, offset: 0}]}", "must be an earlier layer"},
           {"{copy: [4, 12], reads: [first, first]}", "64 elements where it has room for 48"},
           {"{add: [4, 8], gelu: [4, 8]}", "exactly one of"},
           {"{add: [4, 8], bias: true}", "only a matrix product or a convolution has a bias"},
           {"{add: [4, 8], tiling: {m: 1}}", "or a tiling"},
           {"add: 32", "add must be a list of sizes"},
           {"add: [2e9, 2e9, 2e9, 2e9]", "every size must be from 1"},
           {"pool: {input: [2, 2, 8], kernel: 3}", "the kernel is larger"},
           {"pool: {input: [2, 2, 8], kernel: all}", "or global"},
           {"pool: {input: [2, 2, 8], kernel: global, stride: 2}", "unknown key 'stride'"},
           {"{gemm: [4, 8, 8], tiling: {outer: k}}", "outer must be m or n"},
           {"{gemm: [4, 8, 8], tiling: 4}", "tiling must be a map"},
       }) {
    const std::string text = "layers:\n- {name: first, gemm: [4, 8, 2]}\n- " + layer;
    EXPECT_THAT([&] { read(text); }, refuses("net.yaml: line 3: ", cause));
  }
}

TEST(Graph, OptionsForOtherFormatsAreRefused) {
  for (const auto& file :
       Cases{{"net.yaml", "layers: [gemm: [1, 2, 3]]"}, {"net.csv", "a,1,2,3"}}) {
    const auto reading = [&](const ImportOptions& options) {
      return [&file, options] { read(file.second, options, file.first); };
    };
    EXPECT_THAT(reading({.dims = {{"n", 1}}}), refuses(file.first, "--dim", "ONNX"));
    EXPECT_THAT(reading({.skip = {"Erf"}}), refuses("--skip-op", "ONNX"));
    EXPECT_THAT(reading({.phase = Phase::prefill}), refuses("--phase", "language model"));
    EXPECT_THAT(reading({.all_logits = true}), refuses("--logits", "language model"));
    EXPECT_THAT(reading({.inputs = {{"", "x.npy"}}}), refuses("--input", "no weights"));
    EXPECT_THAT(reading({.seq = 8}), refuses("--seq", "language model"));
  }
}

TEST(Graph, EveryPresetIsOneConnectedGraph) {
  for (const std::string& name : workload_presets()) {
    const Workload workload = import_workload(name, {.batch = 3});
    const std::vector<Layer> layers = layers_of(workload);
    std::vector<bool> is_read(layers.size() - 1);
    for (const Layer& layer : layers) {
      for (const size_t earlier : layer.reads) is_read[earlier] = true;
    }
    EXPECT_THAT(is_read, testing::Each(true)) << name;
    EXPECT_EQ(workload.graph.outputs.size(), 1) << name;
    const auto is_image = [](const Tensor& tensor) {
      return tensor.origin == Origin::input && tensor.kind == Kind::real;
    };
    EXPECT_LE(std::ranges::count_if(workload.graph.tensors, is_image), 1) << name;
  }
}

TEST(Graph, AResnetBlockAddsItsShortcut) {
  EXPECT_THAT(
      listing(import_workload("resnet50"), "conv3_"),
      testing::AllOf(testing::HasSubstr("stride 2 bias <- conv2_3_add\n"),
                     testing::HasSubstr("conv3_2_add: add 784 x 512, 2 steps each, 2 operands <- "
                                        "conv3_1_add conv3_2c\n")));
}

TEST(Graph, LayersHaveAMeaningAndWhatNothingReadsIsAnOutput) {
  Graph graph = read(R"(layers:
  - {name: x, add: [2, 2, 2], relu6: true, result: true}
  - {name: y, pool: {input: [2, 2, 2], kernel: [1, 2]}, reads: x}
  - {name: y, pool: {input: [2, 2, 2], kernel: [2, 1], take: mean}, reads: x}
  - {name: y, pool: {input: [2, 2, 2], kernel: global}, reads: x, result: true}
  - {name: scaled, elementwise: [4, 2], reads: [x, y], result: true}
  - {name: joined, copy: [4, 5], reads: [x, scaled]}
  - {name: heads, gemm: {m: 2, n: 2, k: 1, groups: 2}, reads: [{layer: x, offset: 4}, {layer: x, offset: 0}]})")
                    .graph;
  for (Tensor& tensor : graph.tensors) {
    if (tensor.origin == Origin::input) tensor.values = Ramp();
  }
  std::string text = "\n";
  const auto values = interpret(graph);
  for (size_t i = 0; i < values.size(); ++i)
    text += fmt::format("{}: {:g}\n", graph.outputs[i].name, fmt::join(values[i], " "));
  EXPECT_EQ(text, R"(
x: 0 2 4 6 6 6 6 6
y: 4 6 6 6
y_2: 3 4 5 6
y_3: 4 5
scaled: 0 10 16 30 24 30 24 30
joined: 0 2 0 10 0 4 6 16 30 0 6 6 24 30 0 6 6 24 30 0
heads: 0 12 24 36 0 12 24 36
)");
}

TEST(Graph, APoolMayHaveMorePaddingThanItsKernel) {
  EXPECT_THAT(listing(read("layers: [pool: {input: [3, 3, 2], kernel: 2, padding: 3}]")),
              testing::HasSubstr("pool 16 x 2"));
}

}  // namespace
}  // namespace systole
