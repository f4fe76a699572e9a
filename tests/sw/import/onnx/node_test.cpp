// ONNX's own tests of its operators, from the package libonnx-testdata.

#include <onnx/onnx_pb.h>

#include <cmath>

#include "tb/os/scratch.h"
#include "tb/run/run.h"
#include "tests/sw/import/onnx/results.h"

namespace systole::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* kNodeTests = "/usr/share/libonnx-testdata/data/node";
/// As the manual says. Those of ONNX 1.12 that are refused are mostly of unknown operators.
constexpr size_t kLeastAccepted = 731;

struct NodeTest {
  std::string name, model;
  ImportOptions options{.dtype = DType::fp16};
  std::vector<Array> outputs;
};

template <typename Message>
Message parsed(const fs::path& path) {
  Message message;
  std::ifstream file(path, std::ios::binary);
  EXPECT_TRUE(message.ParseFromIstream(&file)) << path;
  return message;
}

/// Nothing for strings, sequences and the like. The files have BF16 as integers, so `declared`
/// tells.
std::optional<Array> array_in(const fs::path& path, const onnx::ValueInfoProto& declared) {
  using enum Encoding;
  static const std::map<int, Encoding> encodings{
      {1, fp32},  {2, uint8}, {3, int8},  {4, uint16},  {5, int16},   {6, int32}, {7, int64},
      {9, uint8}, {10, fp16}, {11, fp64}, {12, uint32}, {13, uint64}, {16, bf16}};
  const auto encoding = encodings.find(declared.type().tensor_type().elem_type());
  if (encoding == encodings.end()) return std::nullopt;
  const auto tensor = parsed<onnx::TensorProto>(path);
  return Array{{tensor.dims().begin(), tensor.dims().end()},
               store(encoding->second, {tensor.raw_data().begin(), tensor.raw_data().end()})};
}

std::optional<NodeTest> node_test_in(const fs::path& folder, const fs::path& scratch) {
  NodeTest test{folder.filename().string().substr(5), folder / "model.onnx"};
  const onnx::GraphProto graph = parsed<onnx::ModelProto>(test.model).graph();
  const auto file = [&](std::string_view kind, size_t index) {
    return folder / fmt::format("test_data_set_0/{}_{}.pb", kind, index);
  };
  for (const onnx::ValueInfoProto& input : graph.input()) {
    const size_t index = test.options.inputs.size();
    const std::optional<Array> array = array_in(file("input", index), input);
    if (!array) return std::nullopt;
    test.options.inputs.push_back({input.name(), save_array(scratch / fmt::format("{}.npy", index),
                                                            array->shape, array->values)});
  }
  for (const onnx::ValueInfoProto& output : graph.output()) {
    const std::optional<Array> array = array_in(file("output", test.outputs.size()), output);
    if (!array) return std::nullopt;
    test.outputs.push_back(*array);
  }
  return test;
}

struct Tolerance {
  double relative = 0, absolute = 0;
  double of_largest = 0;  ///< Of the finite numbers that a real output should have.
};

bool agrees(const Reals& values, const Array& array, Tolerance tolerance) {
  Reals wanted(elements_in(array.shape));
  decode(array.values, 0, wanted);
  if (!is_float(array.values.encoding)) return values == wanted;
  if (array.values.encoding == Encoding::bf16) tolerance.relative = 0x1p-6;
  double largest = 0;
  for (const double value : wanted)
    largest = std::max(largest, std::isfinite(value) ? std::abs(value) : 0);
  return std::ranges::equal(values, wanted, [&](double is, double should) {
    if (!std::isfinite(should)) return is == should || (std::isnan(is) && std::isnan(should));
    return std::abs(is - should) <= tolerance.absolute + tolerance.relative * std::abs(should) +
                                        tolerance.of_largest * largest;
  });
}

/// Every test that is accepted must be right, but for `exceptions`, which must not.
void check_all(const std::function<std::vector<Reals>(Workload)>& compute,
               const Tolerance& tolerance, std::set<std::string> exceptions) {
  // ONNX has since changed these tests' outputs to those that PyTorch, ONNX Runtime and Systole
  // give.
  exceptions.insert({"resize_downsample_scales_cubic_align_corners",
                     "resize_downsample_scales_linear_align_corners"});
  const ScratchFolder scratch;
  size_t accepted = 0;
  std::set<std::string> wrong;
  for (const fs::path& folder : fs::directory_iterator(kNodeTests)) {
    const std::optional<NodeTest> test = node_test_in(folder, scratch.path());
    if (!test) continue;
    SCOPED_TRACE(test->name);
    Workload workload;
    try {
      workload = read_onnx(test->model, test->options);
    } catch (const InputError&) {
      continue;
    }
    ++accepted;
    ASSERT_EQ(workload.graph.outputs.size(), test->outputs.size());
    for (size_t i = 0; i < test->outputs.size(); ++i) {
      EXPECT_EQ(workload.graph.outputs[i].view.shape, test->outputs[i].shape);
    }
    std::vector<Reals> outputs;
    EXPECT_NO_THROW(outputs = compute(std::move(workload)));
    const auto is_right = [&](const Reals& values, const Array& array) {
      return agrees(values, array, tolerance);
    };
    if (!std::ranges::equal(outputs, test->outputs, is_right)) wrong.insert(test->name);
  }
  EXPECT_GE(accepted, kLeastAccepted);
  EXPECT_EQ(fmt::format("{}", fmt::join(wrong, " ")),
            fmt::format("{}", fmt::join(exceptions, " ")));
  std::cout << accepted << " accepted, " << accepted - wrong.size() << " right\n";
}

TEST(NodeTests, AreRightInTheInterpreter) {
  // −2.5 over its scale is a tie in FP32, but not in FP64.
  check_all([](const Workload& workload) { return interpret(workload.graph); }, {1e-3, 1e-7},
            {"dynamicquantizelinear", "dynamicquantizelinear_expanded"});
}

TEST(NodeTests, AreRightOnTheDeviceInFp16) {
  const auto on_device = [](Workload workload) {
    const RunResult result =
        run({std::move(workload), default_device(), {.dtype = DType::fp16, .verify = true}});
    EXPECT_EQ(mismatch_in(result), "");
    std::vector<Reals> outputs(result.outputs.size());
    std::ranges::transform(result.outputs, outputs.begin(), &OutputValues::numbers);
    return outputs;
  };
  check_all(on_device, {.relative = 1e-2, .of_largest = 2e-3},
            {// 10000, 10001, 10002 and 10003 are one number in FP16.
             "logsoftmax_large_number", "logsoftmax_large_number_expanded", "softmax_large_number",
             "softmax_large_number_expanded"});
}

TEST(NodeTests, OfQuantisedOperatorsAreExactOnTheIntegerDatapath) {
  const ScratchFolder scratch;
  size_t tests = 0;
  for (const fs::path& folder : fs::directory_iterator(kNodeTests)) {
    const auto is_in_name = [&](const char* word) {
      return folder.filename().string().find(word) != std::string::npos;
    };
    if (std::ranges::none_of(std::array{"quantize", "qlinear", "integer"}, is_in_name)) continue;
    NodeTest test = node_test_in(folder, scratch.path()).value();
    SCOPED_TRACE(test.name);
    ++tests;
    for (const std::optional<DType> dtype : {std::optional<DType>(), std::optional(DType::int8)}) {
      test.options.dtype = dtype;
      const RunResult result = run({WorkloadFile{test.model, test.options},
                                    default_device(),
                                    {.dtype = dtype, .verify = true}});
      EXPECT_EQ(mismatch_in(result), "");
      for (size_t i = 0; i < test.outputs.size(); ++i)
        EXPECT_TRUE(agrees(result.outputs.at(i).numbers(), test.outputs[i], {.relative = 1e-7}));
      for (const LayerProfile& row : result.layers)
        EXPECT_EQ(row.layer.types.value_or(OperandTypes()).operands, DType::int8);
    }
  }
  EXPECT_GE(tests, 17);
}

}  // namespace
}  // namespace systole::test
