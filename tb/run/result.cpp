#include "tb/run/result.h"

#include "sc_models/base/text.h"

namespace systole {

Encoding encoding_of(DType format) {
  using enum Encoding;
  constexpr std::array kInOrderOfDType{int8, fp16, bf16, int32, fp32,
                                       int4, fp32, e4m3, e5m2,  int16};
  return kInOrderOfDType.at(static_cast<size_t>(format));
}

void OutputValues::read(uint64_t first, std::span<double> numbers) const {
  decode(elements, first, numbers);
  if (scale == 1) return;
  for (double& number : numbers) number *= scale;
}

std::vector<double> OutputValues::numbers() const {
  std::vector<double> all(elements_in(shape));
  read(0, all);
  return all;
}

void OutputValues::for_each_piece(const std::function<void(std::span<const double>)>& use) const {
  constexpr uint64_t kPieceElements = 4096;
  const uint64_t count = elements_in(shape);
  std::vector<double> piece;
  for (uint64_t first = 0; first < count; first += kPieceElements) {
    piece.resize(std::min(kPieceElements, count - first));
    read(first, piece);
    use(piece);
  }
}

std::optional<Verdict> total_verdict(const RunResult& result) {
  if (result.verdicts.empty()) return std::nullopt;
  Verdict total;
  for (size_t i = 0; i < result.verdicts.size(); ++i) {
    const Verdict& verdict = result.verdicts[i];
    if (total.mismatches == 0 && verdict.mismatches > 0) {
      total.first_mismatch =
          "layer " + in_quotes(result.layers[i].layer.name) + ": " + verdict.first_mismatch;
    }
    total.outputs += verdict.outputs;
    total.mismatches += verdict.mismatches;
    if (verdict.error) total.error = total.error.value_or(Fp64Error()) += *verdict.error;
  }
  return total;
}

std::string mismatch_in(const RunResult& result) {
  const std::optional<Verdict> verdict = total_verdict(result);
  return verdict && verdict->mismatches > 0 ? "mismatch in " + verdict->first_mismatch : "";
}

}  // namespace systole
