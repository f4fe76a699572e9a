#include "tb/run/verifier.h"

#include "sw/compiler/readers.h"

namespace systole {

std::optional<Verdict> Verifier::check(size_t layer, const Mapping& mapping,
                                       const Progress& progress) {
  const LayerJob& job = network_.jobs()[layer];
  const std::vector<uint8_t>& output = outputs_[layer] = look_at_output(job, mapping);
  std::optional<Verdict> verdict;
  if (is_product(job.layer().shape)) verdict = judge(job, output, progress);
  std::erase_if(outputs_,
                [&](const auto& kept) { return network_.last_reader(kept.first) <= layer; });
  return verdict;
}

std::vector<uint8_t> Verifier::look_at_output(const LayerJob& job, const Mapping& mapping) {
  const Buffer& buffer = *job.output().buffer;
  std::vector<uint8_t> bytes(buffer.bytes);
  if (mapping.keeping == Keeping::kept) {
    AnyOperation operation = mapping.operation;
    platform_.peek_sram(0, *output_of(operation).address, bytes);
  } else {
    platform_.bus().read_memory(buffer.address, bytes);
  }
  return bytes;
}

Verdict Verifier::judge(LayerJob job, std::vector<uint8_t> got, const Progress& progress) const {
  for (LayerJob::Tensor& input : job.inputs()) {
    if (!input.is_made()) continue;
    const auto made =
        std::span(outputs_.at(input.source.layer)).subspan(input.offset_bytes(), input.bytes());
    input.given.assign(made.begin(), made.end());
  }
  got.resize(job.output().bytes());
  const Layer& layer = job.layer();
  const uint64_t row_macs = macs_of(layer.shape) / product_of(layer.shape).m;
  std::string activity = "verifying " + layer.name;
  const auto rows_done = [&](uint64_t rows) { progress(activity, rows * row_macs); };

  const ReferenceProblem problem = job.problem(mma_);
  Verdict verdict = compare(got, reference_output(problem, rows_done), job.output_dtype(),
                            job.output().matrix.cols);
  if (info(job.output_dtype()).is_float) {
    activity = "comparing " + layer.name + " with FP64";
    verdict.error = error_against(fp64_output(problem, rows_done), got, job.output_dtype());
  }
  return verdict;
}

}  // namespace systole
