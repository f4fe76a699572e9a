#include "sw/import/onnx/onnx.h"

#include <algorithm>
#include <filesystem>

#include "sc_models/base/text.h"
#include "sw/import/onnx/model_file.h"
#include "sw/import/onnx/tracer.h"

namespace systole::onnx_reader {
namespace {

std::vector<const Node*> products_in(const Graph& graph) {
  std::vector<const Node*> products;
  for (const Node& node : graph.nodes) {
    if (uses_matrix_unit(node)) products.push_back(&node);
  }
  return products;
}

/// Where a fixed batch lies in a reshape is a guess, and a wrong one shows in the products. An
/// output for the user's own inputs must also have room for each of them.
void check_scaling(const Graph& as_filed, const Graph& rebatched, const Rebatch& batch,
                   bool has_inputs) {
  const auto check = [&](const std::string& name, uint64_t was, uint64_t is, bool may_stay) {
    require(saturating_product({was, batch.to}) == saturating_product({is, batch.from}) ||
                (may_stay && is == was),
            in_quotes(name) + " does not grow with the batch");
  };
  const std::vector<const Node*> before = products_in(as_filed);
  const std::vector<const Node*> after = products_in(rebatched);
  require(before.size() == after.size() && as_filed.outputs.size() == rebatched.outputs.size(),
          "the number of products or outputs changes");
  for (size_t i = 0; i < before.size(); ++i) {
    check(after[i]->label.name, macs_of(*before[i]), macs_of(*after[i]), true);
  }
  for (size_t i = 0; has_inputs && i < as_filed.outputs.size(); ++i) {
    const Output& output = rebatched.outputs[i];
    check(output.name, as_filed.outputs[i].view.elements(), output.view.elements(), false);
  }
}

Workload checked_trace(const Model& model, const ImportOptions& options, const GivenInputs& given) {
  Trace trace = trace_model(model, options, given);
  if (!trace.rebatch) return std::move(trace.workload);

  ImportOptions own_batch = options;
  own_batch.batch.reset();
  own_batch.inputs.clear();
  own_batch.seq.reset();
  for (const auto& [symbol, size] : trace.symbols) own_batch.dims[symbol] = size;
  in_context(rebatch_context(*trace.rebatch, given), [&] {
    check_scaling(trace_model(model, own_batch, {}).workload.graph, trace.workload.graph,
                  *trace.rebatch, !given.empty());
  });
  return std::move(trace.workload);
}

}  // namespace
}  // namespace systole::onnx_reader

namespace systole {

Workload read_onnx(const std::string& path, const ImportOptions& options) {
  using namespace onnx_reader;
  require(!options.phase,
          "--phase is for Hugging Face models; an ONNX model takes its sizes from --dim");
  require(!options.generate,
          "--generate does not apply: it is for a Hugging Face language model, not an ONNX file");
  require(!options.all_logits,
          "--logits is for Hugging Face models; an ONNX model states its outputs");
  const Model model = read_model(path);
  Workload workload = checked_trace(model, options, read_given_inputs(model.graph, options.inputs));
  for (const std::string& file : model.data_files) {
    workload.files.push_back(std::filesystem::path(model.folder) / file);
  }
  for (const InputFile& file : options.inputs) workload.files.push_back(file.path);
  return workload;
}

}  // namespace systole
